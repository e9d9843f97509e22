"""`xrl distill --env`: a tree for a Gymnasium environment, by VIPER."""

from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from xrl_rules.cli.commands.distill.common import TreeDistillation
from xrl_rules.cli.environments import GymJob, load_agent
from xrl_rules.cli.output import progress_bar
from xrl_rules.cli.specs import GivenSpec, ShieldedSpec
from xrl_rules.errors import ParseError, UnsupportedError, XrlError
from xrl_rules.importers.sources import source_files
from xrl_rules.ir.nodes import FAIL
from xrl_rules.ir.policy import Policy
from xrl_rules.repairing import Setting

if TYPE_CHECKING:
    from xrl_rules.envs.gym.environment import Environment


@dataclass(frozen=True, kw_only=True)
class GymDistillation(TreeDistillation, GymJob):
    """Distill a teacher into a tree by playing in a Gymnasium environment, and print the tree's mean return."""

    terms: int = 1
    rounds: int = 20
    rows: int = 10_000
    tuning: int = 200
    normalization: Path | None = None
    world: str | None = None

    def run(self) -> None:
        self.check_output(*source_files(self.env), self.normalization, Path(self.world) if self.world else None)
        environment = self._named_as_in_spec(self.make_environment())
        teacher = load_agent(
            self.teacher, environment, trust_pickle=self.trust_pickle, normalization=self.normalization
        )
        if teacher is None:
            raise XrlError("random play has nothing to teach")
        spec = self._spec_to_meet(environment)

        from xrl_rules.learn.gym import viper

        with progress_bar("distilling", self.rounds) as update:
            tree = viper.distill(
                teacher,
                environment,
                leaves=self.leaf_limit,
                depth=self.depth,
                terms=self.terms,
                rounds=self.rounds,
                rows=self.rows,
                tuning=self.tuning,
                horizon=self.horizon,
                seed=self.seed,
                progress=lambda done, mean: update(done, f"this round's tree: {mean:.4g}"),
            )
        self.write(spec.repair(tree), measure=partial(self._describe_return, environment))

    def _named_as_in_spec(self, environment: "Environment") -> "Environment":
        """Return the environment under its own names, or numbered if the spec can be read only so."""
        if self.world or self.feature_names or self.action_names:
            return environment
        for named in (environment, environment.numbered()):
            with suppress(ParseError):
                GivenSpec(self.spec, self.properties).attach_to(_declarations(named))
                return named
        return environment

    def _spec_to_meet(self, environment: "Environment") -> GivenSpec:
        """Return the spec with the way to make it hold. Raise `XrlError` if no tree could be made to meet it.

        What cannot be repaired in one tick gets a shield in the environment's transition table, if there is one.
        """
        declarations = _declarations(environment)
        if not self.world:
            spec = GivenSpec(self.spec, self.properties)
            try:
                spec.require_repairable(declarations)
                return spec
            except (ParseError, UnsupportedError):
                if not _has_table(environment):
                    raise
        spec = ShieldedSpec(self.spec, self.properties, Setting(self.world, environment))
        spec.require_repairable(declarations)
        return spec

    def _describe_return(self, environment: "Environment", policy: Policy) -> str:
        from xrl_rules import gym

        result = gym.evaluate(policy, environment, horizon=self.horizon)
        return f"On {len(result.returns)} unseen episodes, the policy has mean return {result.return_text()}"


def _declarations(environment: "Environment") -> Policy:
    """Return a policy that has the environment's features and actions, and no rules."""
    return Policy(environment.features, environment.actions, FAIL)


def _has_table(environment: "Environment") -> bool:
    from xrl_rules.envs.gym.table import has_table

    with closing(environment.make()) as env:
        return has_table(env)
