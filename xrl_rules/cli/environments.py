"""The settings that all jobs in a Gymnasium environment share, and loading the agent that such a job names."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from xrl_rules.cli.jobs import Job
from xrl_rules.cli.path_finding import RANDOM_PLAY, SHIPPED_TEACHER
from xrl_rules.errors import XrlError, errors_at
from xrl_rules.importers.sources import load

if TYPE_CHECKING:
    from xrl_rules.envs.gym.environment import Environment


@dataclass(frozen=True, kw_only=True)
class GymJob(Job):
    """A job that plays in the environment `env`. `steps` takes the place of the environment's own time limit."""

    SCOPE: ClassVar[str] = "with --env"

    env: str
    steps: int | None = None
    feature_names: list[str] | None = None
    action_names: list[str] | None = None

    def make_environment(self) -> "Environment":
        """Return the environment, with the given names for its features and actions."""
        from xrl_rules import gym

        return gym.Environment(self.env, self.feature_names, self.action_names, time_limit=self.steps)

    @property
    def horizon(self) -> int:
        """The most steps in an episode, even if the environment has no time limit."""
        from xrl_rules.learn.gym.rollouts import HORIZON

        return self.steps or HORIZON


def load_agent(source: str, environment: "Environment", *, trust_pickle: bool, normalization: Path | None) -> Any:
    """Load a policy or a teacher from a file or `module:name`. Return None if the source is "random".

    Raise `XrlError` if the agent does not fit the environment, or if a normalization is given and it is no teacher.
    """
    from xrl_rules import gym
    from xrl_rules.learn.gym.rollouts import as_agent
    from xrl_rules.learn.models.loading import is_baselines3_file, is_model

    if source == SHIPPED_TEACHER:
        raise XrlError("the shipped teacher is for path finding; give your own, or make one with xrl train --env")
    if source == RANDOM_PLAY:
        if normalization:
            raise XrlError("--normalization does not apply to random play")
        return None
    if is_model(source) or is_baselines3_file(Path(source)) or Path(source).suffix.lower() == ".npz":
        return gym.load_teacher(source, environment, normalization=normalization, trust_pickle=trust_pickle)
    if normalization:
        raise XrlError("--normalization does not apply to a policy")
    policy = load(source, trust_pickle=trust_pickle)
    with errors_at(source):
        as_agent(policy, environment)  # raises now, with the file's name, if the policy does not fit
    return policy
