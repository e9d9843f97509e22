"""Loading the agent that a command names, for path finding."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from xrl_rules.analysis.size import count_text
from xrl_rules.errors import InputError, XrlError, errors_at
from xrl_rules.importers.sources import load
from xrl_rules.importers.user_code import is_object_reference
from xrl_rules.ir.policy import Policy

if TYPE_CHECKING:
    from xrl_rules.learn.mapf.actors import Actor

SHIPPED_TEACHER = "teacher"
RANDOM_PLAY = "random"

_ASK_FOR_ENV = "without --env it plays path finding, so for a Gymnasium environment give --env ID"
_ASK_FOR_ENV_OR_DATA = f"{_ASK_FOR_ENV}; to distill a model on a table, give --data FILE"


def load_actor(source: str, trust_pickle: bool) -> "Actor":
    """Load a teacher or a policy for path finding, from a file or `module:name`, or the shipped teacher.

    If the source does not fit path finding, the `XrlError` suggests `--env`, which the user has probably forgotten.
    """
    from xrl_rules.learn.mapf.actors import as_actor
    from xrl_rules.learn.mapf.teacher import SUFFIXES, load_teacher
    from xrl_rules.learn.models.loading import is_baselines3_file, is_model, require_file

    if source == SHIPPED_TEACHER:
        return load_teacher()
    if source == RANDOM_PLAY or is_baselines3_file(Path(source)):
        raise InputError(f"{source}: this is for a Gymnasium environment; give --env ID")
    if not is_object_reference(source):
        require_file(source)
    hint = _ASK_FOR_ENV_OR_DATA if is_model(source) else _ASK_FOR_ENV
    if Path(source).suffix.lower() in SUFFIXES:
        with _add_hint(hint):
            return load_teacher(source)
    with _add_hint(hint) if is_model(source) else nullcontext():  # a mistake in policy text needs no such hint
        policy = load(source, trust_pickle=trust_pickle)
    with errors_at(source), _add_hint(hint):
        _refuse_other_observations(policy)
        return as_actor(policy)


def refuse_map_without_instances(map: Path | None, instances: Path | None) -> None:
    """Raise `XrlError` for `--map` without `--instances`: it only says where the map of a scenario is."""
    if map and not instances:
        raise XrlError("--map goes with a scenario; to generate agents on a map, give it as --instances")


@contextmanager
def _add_hint(hint: str) -> Iterator[None]:
    """Add a line with the hint to any `XrlError` from the block."""
    try:
        yield
    except XrlError as error:
        error.args = (f"{error}\nhint: {hint}",)
        raise


def _refuse_other_observations(policy: Policy) -> None:
    """Refuse a policy that is plainly for another observation, even if it calls its features `feat0` and so on."""
    from xrl_rules.envs.mapf.sensors import COLUMNS, FEATURE_COUNT

    names = [feature.name for feature in policy.features]
    if len(names) > 1 and not COLUMNS.keys() & names:
        raise InputError("none of the policy's features is in the observation of path finding")
    is_numbered = names == [f"feat{column}" for column in range(len(names))]
    if is_numbered and 0 < len(names) < FEATURE_COUNT:
        raise InputError(
            f"the policy is for an observation of {count_text(len(names), 'value')}, and the game's has {FEATURE_COUNT}"
        )
