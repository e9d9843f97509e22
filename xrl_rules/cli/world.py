"""The options of the commands that work in the path finding world."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from xrl_rules.cli.shared import loaded
from xrl_rules.errors import located

if TYPE_CHECKING:
    from xrl_rules.envs.mapf.instances import Instances
    from xrl_rules.learn.actors import Actor

SHIPPED = "teacher"

Subject = Annotated[
    str, Argument(help="A policy, a saved model or its weights, module:name, or 'teacher' for the shipped one.")
]
Map = Annotated[Path | None, Option(help="The map of a .scen file, if it is not beside it.")]
Seed = Annotated[int, Option(min=0, max=2**62, help="The same seed gives the same result.")]


def subject_from(source: str, trust_pickle: bool) -> "Actor":
    from xrl_rules.learn.actors import as_actor
    from xrl_rules.learn.teacher import SUFFIXES, load_teacher

    if source == SHIPPED or Path(source).suffix.lower() in SUFFIXES:
        return load_teacher(None if source == SHIPPED else source)
    policy = loaded(Path(source), trust_pickle, None)
    with located(source):
        return as_actor(policy)


def instances_from(path: Path, map: Path | None, agents: int | None, count: int | None, seed: int) -> "Instances":
    from xrl_rules.envs.mapf.formats import load_instances

    return load_instances(path, map=map, agents=agents, count=count, seed=seed)
