"""The options of the commands that work in a Gymnasium environment."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from xrl_rules.cli.shared import listed, refuse
from xrl_rules.cli.world import RANDOM, SHIPPED
from xrl_rules.errors import XrlError, located
from xrl_rules.importers.sources import load

if TYPE_CHECKING:
    from xrl_rules.envs.gym.environment import Environment

Env = Annotated[str | None, Option(metavar="ID", help="A Gymnasium id, or module:name. Without it, path finding.")]
Normalization = Annotated[Path | None, Option(help="The VecNormalize file of a Stable-Baselines3 model, or 'none'.")]
Terms = Annotated[int | None, Option(min=1, max=8, help="The most features that a test may add up. By default 1.")]


def environment_from(
    env: str, feature_names: str | None = None, action_names: str | None = None, steps: int | None = None
) -> "Environment":
    """Return the environment that the options describe. `steps` takes the place of an id's own time limit."""
    from xrl_rules import gym

    return gym.Environment(env, listed(feature_names), listed(action_names), time_limit=steps)


def agent_from(source: str, environment: "Environment", trust_pickle: bool, normalization: Path | None = None) -> Any:
    """A policy, a teacher, or None for random play."""
    from xrl_rules import gym
    from xrl_rules.learn.gym.rollouts import as_agent
    from xrl_rules.learn.models.loading import is_baselines3_file, is_model

    if source == RANDOM:
        refuse("to random play", normalization=normalization)
        return None
    if source == SHIPPED:
        raise XrlError("the shipped teacher is for path finding; give your own, or make one with xrl train --env")
    if is_model(source) or is_baselines3_file(Path(source)) or Path(source).suffix.lower() == ".npz":
        return gym.load_teacher(source, environment, normalization=normalization, trust_pickle=trust_pickle)
    refuse("to a policy", normalization=normalization)
    policy = load(source, trust_pickle=trust_pickle)
    with located(source):
        as_agent(policy, environment)
    return policy
