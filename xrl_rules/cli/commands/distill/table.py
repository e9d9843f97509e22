"""`xrl distill MODEL --data TABLE`: a tree that approximates any classifier."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from xrl_rules.cli.commands.distill.common import TreeDistillation
from xrl_rules.cli.output import progress
from xrl_rules.cli.specs import GivenSpec
from xrl_rules.errors import XrlError


@dataclass(frozen=True, kw_only=True)
class TableDistillation(TreeDistillation):
    """Fit a tree to a classifier's answers on the rows of a table, and print how closely it follows them."""

    SCOPE: ClassVar[str] = "to a table"

    data: Path
    terms: int = 1
    feature_names: list[str] | None = None
    action_names: list[str] | None = None
    features: dict[str, str] | None = None
    decimal: str | None = None

    def run(self) -> None:
        from xrl_rules.learn.models.classifiers import fitted_categories, fitted_column_names
        from xrl_rules.learn.models.loading import load_model, require_file
        from xrl_rules.learn.surrogate import approximate
        from xrl_rules.tables.typed import read_columns

        require_file(self.data)
        self.check_output(self.data)
        if self.decimal and self.data.suffix.lower() in (".npy", ".npz"):
            raise XrlError("--decimal does not apply to a NumPy file")
        model = load_model(self.teacher, self.trust_pickle)
        model_inputs = fitted_column_names(model)
        if model_inputs and self.feature_names not in (None, model_inputs):
            raise XrlError("--feature-names does not apply to a model that knows the names of its columns")

        names = model_inputs or self.feature_names or ()
        columns = read_columns(self.data, names, self.decimal, self.features, list(fitted_categories(model)))
        spec = GivenSpec(self.spec, self.properties)
        approximation = approximate(
            model,
            columns,
            leaves=self.leaf_limit,
            depth=self.depth,
            terms=self.terms,
            action_names=self.action_names,
            features=self.features,
            check=spec.require_repairable,
            finish=spec.repair,
            seed=self.seed,
        )
        progress(f"This is {approximation}.")
        self.write(approximation.policy)
