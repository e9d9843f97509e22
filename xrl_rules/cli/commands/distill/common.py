"""The settings and the steps that the jobs of `xrl distill` share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from xrl_rules.analysis.size import size
from xrl_rules.cli.jobs import Job
from xrl_rules.cli.output import print_policy, progress
from xrl_rules.cli.path_finding import SHIPPED_TEACHER
from xrl_rules.errors import XrlError, errors_at
from xrl_rules.exporters import format_of, save
from xrl_rules.files import refuse_overwriting, require_folder
from xrl_rules.importers.file_kinds import refuse_other_kinds
from xrl_rules.importers.sources import source_files
from xrl_rules.ir.policy import Policy

if TYPE_CHECKING:
    from xrl_rules.learn.mapf.decisions import Decisions

LEAVES = 16
DATASET_ROWS = 1_000_000  # the most decisions that are taken from a path finding dataset


@dataclass(frozen=True, kw_only=True)
class Distillation(Job):
    """The settings that every job of `xrl distill` takes."""

    teacher: str = SHIPPED_TEACHER
    output: Path | None = None
    spec: Path | None = None
    properties: tuple[str, ...] = ()
    seed: int = 0
    trust_pickle: bool = False

    def check_output(self, *inputs: Path | None) -> None:
        """Raise `XrlError` if the policy's file has no known format or no folder, or would replace an input."""
        if self.output:
            format_of(self.output, None)
            self.check_writable(self.output, *inputs)

    def check_writable(self, path: Path, *inputs: Path | None) -> None:
        """Raise `XrlError` if the file has no folder, or would replace the teacher, the spec or one of the inputs."""
        require_folder(path)
        refuse_overwriting(path, *source_files(self.teacher), self.spec, *inputs)

    def write(self, policy: Policy, measure: Callable[[Policy], str] | None = None) -> None:
        """Write or print the policy. Then print what `measure` says of it, so that an error in play loses nothing."""
        if self.output:
            save(policy, self.output)
        else:
            print_policy(policy)
        if measure:
            progress(measure(policy))
        if self.output:
            progress(f"wrote {self.output}: {size(policy)}")


@dataclass(frozen=True, kw_only=True)
class TreeDistillation(Distillation):
    """The settings of a job that grows a decision tree."""

    leaves: int | None = None
    depth: int | None = None

    @property
    def leaf_limit(self) -> int | None:
        """The most leaves, or None if the user limited the depth alone."""
        if self.leaves is None and self.depth is None:
            return LEAVES
        return self.leaves


def require_dataset(data: Path, teacher: str) -> None:
    """Raise `XrlError` unless `data` is a path finding dataset. The message says what a table would need."""
    from xrl_rules.learn.mapf.dataset import is_dataset
    from xrl_rules.learn.models.loading import require_file

    require_file(data)
    if not is_dataset(data):
        with errors_at(teacher):
            refuse_other_kinds(Path(teacher))
        raise XrlError(f"{data} is not a dataset from xrl record, and for a table {teacher} must be a saved classifier")


def sample_dataset(data: Path, seed: int) -> "Decisions":
    """Return a sample of the decisions that a path finding dataset holds for training."""
    from xrl_rules.learn.mapf.dataset import Dataset

    return Dataset(data).sample("train", DATASET_ROWS, seed)
