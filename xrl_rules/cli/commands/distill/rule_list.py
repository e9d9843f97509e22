"""`xrl distill --words`: a list of rules for path finding, by local search."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from xrl_rules.cli.commands.distill.common import Distillation
from xrl_rules.cli.output import progress, progress_bar, require_suffix
from xrl_rules.cli.path_finding import load_actor
from xrl_rules.cli.specs import GivenSpec
from xrl_rules.importers.sources import load


@dataclass(frozen=True, kw_only=True)
class RuleListDistillation(Distillation):
    """Learn rule lists of growing size, print the completion of each, and write the largest.

    `words` names the template whose conditions the rules may use: a shipped one, or a file.
    """

    SCOPE: ClassVar[str] = "to a rule list"

    words: str
    rules: int = 8
    conditions: int = 50
    steps: int = 4000
    curve: Path | None = None

    def run(self) -> None:
        from xrl_rules.learn.mapf.rules import LEVELS, learn_rules, template

        self.check_output(Path(self.words))
        if self.curve:
            require_suffix(self.curve, ".png")
            self.check_writable(self.curve, Path(self.words))
        teacher = load_actor(self.teacher, self.trust_pickle)
        words = template(self.words) if self.words in LEVELS else load(self.words)
        words = GivenSpec(self.spec, self.properties).attach_to(words)

        with progress_bar("refining", self.steps) as update:
            points = learn_rules(
                teacher,
                words,
                rules=self.rules,
                conditions=self.conditions,
                steps=self.steps,
                seed=self.seed,
                progress=update,
            )
        for point in points:
            progress(f"{point.size}: completion {point.completion:.3f}")
        if self.curve:
            from xrl_rules.learn.plots import save_size_curve

            save_size_curve(self.curve, [(point.size.rules, point.completion) for point in points])
        self.write(points[-1].policy)
