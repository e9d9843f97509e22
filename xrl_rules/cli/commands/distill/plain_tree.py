"""`xrl distill --plain`: the paper's tree for path finding."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from xrl_rules.cli.commands.distill.common import TreeDistillation, require_dataset, sample_dataset
from xrl_rules.cli.path_finding import SHIPPED_TEACHER, load_actor
from xrl_rules.cli.specs import PathFindingSpec
from xrl_rules.errors import XrlError

PLAIN_DEPTH = 4


@dataclass(frozen=True, kw_only=True)
class PlainTreeDistillation(TreeDistillation):
    """Fit one tree, with one action a leaf and no mask, to a teacher's decisions or to those in the dataset `data`."""

    SCOPE: ClassVar[str] = "with --plain"

    plain: bool
    data: Path | None = None

    @property
    def depth_limit(self) -> int | None:
        """The greatest depth, or None if the user limited the leaves alone."""
        if self.leaves is None and self.depth is None:
            return PLAIN_DEPTH
        return self.depth

    def run(self) -> None:
        from xrl_rules.learn.mapf import dagger

        if self.data:
            require_dataset(self.data, self.teacher)
        if self.data and self.teacher != SHIPPED_TEACHER:
            raise XrlError(f"with --plain and --data the tree is fitted to the dataset alone; leave out {self.teacher}")
        self.check_output(self.data)
        spec = PathFindingSpec(self.spec, self.properties)
        spec.require_repairable(dagger.blank_policy())

        if self.data:
            decisions = sample_dataset(self.data, self.seed)
        else:
            teacher = load_actor(self.teacher, self.trust_pickle)
            decisions = dagger.teacher_decisions(teacher, seed=self.seed)
        tree = dagger.plain_tree(decisions, depth=self.depth_limit, leaves=self.leaves).policy
        self.write(spec.repair(tree))
