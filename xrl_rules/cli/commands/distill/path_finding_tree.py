"""`xrl distill` with no option that picks another job: a tree for path finding, by DAgger."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from xrl_rules.cli.commands.distill.common import TreeDistillation, require_dataset, sample_dataset
from xrl_rules.cli.commands.evaluate import GeneratedMapsEvaluation
from xrl_rules.cli.output import progress_bar
from xrl_rules.cli.path_finding import load_actor
from xrl_rules.cli.specs import PathFindingSpec
from xrl_rules.ir.policy import Policy


@dataclass(frozen=True, kw_only=True)
class PathFindingTreeDistillation(TreeDistillation):
    """Distill a teacher into a tree that never takes a blocked move, and print the tree's completion.

    The decisions in the dataset `data`, if it is given, take the place of the first round's.
    """

    SCOPE: ClassVar[str] = "to a path finding tree"

    data: Path | None = None
    rounds: int = 8
    tuning: int = 400

    def run(self) -> None:
        from xrl_rules.learn.mapf import dagger

        if self.data:
            require_dataset(self.data, self.teacher)
        self.check_output(self.data)
        teacher = load_actor(self.teacher, self.trust_pickle)
        spec = PathFindingSpec(self.spec, self.properties)
        spec.require_repairable(dagger.blank_policy())

        decisions = sample_dataset(self.data, self.seed) if self.data else None
        with progress_bar("distilling", self.rounds) as update:
            tree = dagger.distill(
                teacher,
                leaves=self.leaf_limit,
                depth=self.depth,
                rounds=self.rounds,
                tuning=self.tuning,
                decisions=decisions,
                seed=self.seed,
                progress=lambda done, mean: update(done, f"this round's tree: {mean:.3f}"),
            )
        self.write(spec.repair(tree), measure=self._describe_completion)

    def _describe_completion(self, policy: Policy) -> str:
        """Measure the policy on the maps that `xrl evaluate` generates by default, and return a sentence about it."""
        from xrl_rules.learn.mapf.evaluate import evaluate

        maps = GeneratedMapsEvaluation(source=self.teacher).make_instances()
        completion = evaluate(policy, maps)["completion"]
        return f"On {len(maps)} unseen maps, the policy has completion {completion.text(3)}"
