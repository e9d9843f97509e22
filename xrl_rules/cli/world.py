"""The options of the commands that work in the path finding world."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from xrl_rules.analysis.size import counted
from xrl_rules.errors import InputError, XrlError, located
from xrl_rules.importers.sources import load
from xrl_rules.importers.user_code import is_name
from xrl_rules.ir.policy import Policy

if TYPE_CHECKING:
    from xrl_rules.envs.mapf.instances import Instances
    from xrl_rules.learn.mapf.actors import Actor

SHIPPED, RANDOM = "teacher", "random"
ASK_FOR_ENV = "without --env it plays path finding, so for a Gymnasium environment give --env ID"
ASK_FOR_ENV_OR_DATA = f"{ASK_FOR_ENV}; to distill a model on a table, give --data FILE"

Subject = Annotated[
    str, Argument(help="A policy, a saved model or its weights, module:name, or 'teacher' for the shipped one.")
]
Map = Annotated[Path | None, Option(help="The map of a .scen file, if it is not beside it.")]
Seed = Annotated[int, Option(min=0, max=2**62, help="The same seed gives the same result.")]


def subject_from(source: str, trust_pickle: bool) -> "Actor":
    """Load a teacher or a policy for path finding. If it does not fit the game, the error asks for `--env`."""
    from xrl_rules.learn.mapf.actors import as_actor
    from xrl_rules.learn.mapf.teacher import SUFFIXES, load_teacher
    from xrl_rules.learn.models.loading import is_baselines3_file, is_model, require_file

    if source == SHIPPED:
        return load_teacher()
    if source == RANDOM or is_baselines3_file(Path(source)):
        raise InputError(f"{source}: this is for a Gymnasium environment; give --env ID")
    if not is_name(source):
        require_file(source)
    hint = ASK_FOR_ENV_OR_DATA if is_model(source) else ASK_FOR_ENV
    if Path(source).suffix.lower() in SUFFIXES:
        with _hinting(hint):
            return load_teacher(source)
    with _hinting(hint) if is_model(source) else nullcontext():  # a slip in policy text has no need of the hint
        policy = load(source, trust_pickle=trust_pickle)
    with located(source), _hinting(hint):
        _refuse_other_observations(policy)
        return as_actor(policy)


@contextmanager
def _hinting(hint: str) -> Iterator[None]:
    try:
        yield
    except XrlError as error:
        error.args = (f"{error}\nhint: {hint}",)
        raise


def _refuse_other_observations(policy: Policy) -> None:
    """Refuse a policy that is plainly for another observation, even if it calls its features `feat0` and so on."""
    from xrl_rules.envs.mapf.sensors import COLUMNS, WIDTH

    names = [feature.name for feature in policy.features]
    if len(names) > 1 and not COLUMNS.keys() & names:
        raise InputError("none of the policy's features is in the observation of path finding")
    if 0 < len(names) < WIDTH and names == [f"feat{at}" for at in range(len(names))]:
        raise InputError(
            f"the policy is for an observation of {counted(len(names), 'value')}, and the game's has {WIDTH}"
        )


def instances_from(path: Path, map: Path | None, agents: int | None, count: int | None, seed: int) -> "Instances":
    from xrl_rules.envs.mapf.formats import load_instances

    return load_instances(path, map=map, agents=agents, count=count, seed=seed)
