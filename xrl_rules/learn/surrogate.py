"""A surrogate tree: rules that approximate any classifier on a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.size import written_conditions
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.envs.adapter import PolicyAdapter
from xrl_rules.errors import InputError
from xrl_rules.ir.nodes import FAIL
from xrl_rules.ir.policy import Label, Policy, require_distinct_labels
from xrl_rules.learn.models.classifiers import Classifier, fitted_column_names
from xrl_rules.learn.statistics import Rate, rate
from xrl_rules.learn.trees.columns import ColumnEncoder
from xrl_rules.learn.trees.grow import LEAVES
from xrl_rules.learn.trees.leaves import leaves_with_support, to_policy_nodes
from xrl_rules.learn.trees.tao import best_tree
from xrl_rules.tables.typed import Declarations, Table, columns_of, select_columns, table_of

HELD_OUT_SHARE = 0.2
MIN_ROWS = 10
TRAINING_ROWS = 20_000  # a smaller table is filled up to this with synthetic rows
SWAPPED_SHARE = 0.2  # of a synthetic row's values, which come from other rows than the one that it copies
PROBED_ROWS = 10_000  # to find the features that move the model


@dataclass(frozen=True, slots=True, eq=False)
class Approximation:
    """The result of `approximate`: a policy that imitates a classifier, and how closely it does.

    `held_out` has the positions of the rows that were not used for fitting, and `fidelity` is the share of them on
    which the rules give the model's label. `omitted` has each feature that moves the model but is not in the rules,
    with the share of the model's decisions that change when that feature alone changes, largest first.

    >>> import numpy as np
    >>> from xrl_rules import mining
    >>> rows = np.random.default_rng(0).integers(0, 10, (100, 2))
    >>> result = mining.approximate(lambda rows: rows[:, 0] > 4, rows)
    >>> print(result)
    an approximation, with fidelity 1.000 (0.832 to 1.000) on 20 held-out rows
    >>> result.omitted
    {}
    """

    policy: Policy
    fidelity: Rate
    held_out: NDArray[np.intp]
    omitted: dict[str, float]

    def __str__(self) -> str:
        summary = f"an approximation, with fidelity {self.fidelity.text(3)} on {len(self.held_out):,} held-out rows"
        if not self.omitted:
            return summary
        shares = ", ".join(f"{name} {100 * share:.3g}%" for name, share in self.omitted.items())
        return (
            f"{summary}.\nThe rules leave out features that move the model, so the rules say nothing of their effect. "
            f"Another value of one alone changes this share of the model's decisions: {shares}"
        )


def approximate(
    model: Any,
    data: Any,
    *,
    leaves: int | None = LEAVES,
    depth: int | None = None,
    terms: int = 1,
    feature_names: Sequence[str] | None = None,
    action_names: Sequence[Label] | None = None,
    features: Declarations = None,
    check: Callable[[Policy], object] = lambda _: None,
    finish: Callable[[Policy], Policy] = lambda policy: policy,
    seed: int = 0,
) -> Approximation:
    """Fit a decision tree that imitates a classifier on a table, and measure it on a held-out fifth of the rows.

    `model` is anything with `predict`, a torch module, or a function of an array of rows. `data` is an array, a data
    frame or a mapping of columns, and `features` may declare the columns' types. The tree has at most `leaves` leaves
    and `depth` levels, and each of its tests adds up at most `terms` features. The policy's name says that it is an
    approximation, and how close.

    `check` gets a policy with only the declarations, and may raise an error before anything is fitted. `finish` may
    change the fitted policy, by a repair for example, before it is measured. Raises `InputError` for fewer than ten
    rows, or for data that the model does not take.

    >>> import numpy as np
    >>> import xrl_rules as xrl
    >>> from xrl_rules import mining
    >>> rows = np.random.default_rng(0).integers(0, 10, (100, 2))
    >>> result = mining.approximate(
    ...     lambda rows: rows[:, 0] > 4, rows, feature_names=["gap", "speed"], action_names=["brake", "go"]
    ... )
    >>> xrl.Runner(result.policy).act({"gap": 2, "speed": 7})
    'brake'
    """
    random = np.random.default_rng(seed)
    table = _input_table(model, data, feature_names, features)
    classifier = Classifier(model, table.features, table.rows)
    labels = (
        classifier.labels if action_names is None else require_distinct_labels(action_names, len(classifier.labels))
    )
    declarations = Policy(table.features, labels, FAIL)
    check(declarations)

    held_out, training = np.split(random.permutation(len(table.rows)), [round(HELD_OUT_SHARE * len(table.rows))])
    real_rows = table.rows[training]
    real_count = len(real_rows)
    rows = np.concatenate([real_rows, _synthetic_rows(real_rows, max(TRAINING_ROWS - real_count, 0), random)])
    columns = ColumnEncoder(table.features)
    values = columns.encode(rows)
    targets = classifier.probabilities(rows)
    tree = best_tree(columns, values, targets, leaves=leaves, depth=depth, terms=terms)
    make_leaf = leaves_with_support(tree, values[:real_count], targets[:real_count].argmax(axis=1))
    policy = finish(replace(declarations, root=to_policy_nodes(tree, columns, make_leaf)))

    unseen = table.rows[held_out]
    probabilities = PolicyAdapter(policy, table.features, labels).probabilities(unseen)
    fidelity = rate((probabilities * classifier.probabilities(unseen)).sum(axis=1))
    name = f"approximation of {type(model).__name__}, held-out fidelity {fidelity.mean:.3f}"
    omitted = _omitted_features(policy, classifier, random.permutation(table.rows), random)
    return Approximation(replace(policy, name=name), fidelity, np.sort(held_out), omitted)


def _input_table(model: Any, data: Any, feature_names: Sequence[str] | None, features: Declarations) -> Table:
    """Return the columns of the data that the model takes. Unnamed columns get the model's names, if it has any."""
    model_inputs = fitted_column_names(model)
    data_has_names = hasattr(data, "columns") or isinstance(data, dict)
    if feature_names is None and model_inputs and not data_has_names:
        feature_names = model_inputs
    table = table_of(select_columns(columns_of(data, feature_names), model_inputs), features)
    if len(table.rows) < MIN_ROWS:
        raise InputError(f"there are {len(table.rows)} rows, and holding some out needs at least {MIN_ROWS}")
    return table


def _omitted_features(
    policy: Policy, classifier: Classifier, shuffled_rows: NDArray[Any], random: np.random.Generator
) -> dict[str, float]:
    """Return the permutation importance to the model of each feature that the rules do not read, unless it is 0."""
    features_read = FreeVariables(policy, written_conditions(policy)).features
    sample = shuffled_rows[:PROBED_ROWS]
    labels = classifier.predict(sample)
    shares = {}
    for at, feature in enumerate(classifier.features):
        if feature.name not in features_read:
            changed = sample.copy()
            changed[:, at] = _other_values(shuffled_rows[:, at], random)[:PROBED_ROWS]
            shares[feature.name] = float(np.mean(classifier.predict(changed) != labels))
    return {name: shares[name] for name in sorted(shares, key=lambda name: -shares[name]) if shares[name]}


def _other_values(column: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
    """Give each row the value of a random row among those whose value differs. A constant column stays as it is."""
    ordered = np.sort(column)
    first_equal = np.searchsorted(ordered, column, "left")
    equals = np.searchsorted(ordered, column, "right") - first_equal
    if equals[0] == len(column):
        return column
    drawn = random.integers(len(column) - equals)
    return ordered[np.where(drawn < first_equal, drawn, drawn + equals)]


def _synthetic_rows(rows: NDArray[Any], count: int, random: np.random.Generator) -> NDArray[Any]:
    """Return `count` copies of random rows, each with some of its values taken from other rows.

    The model can label any number of rows, and these show where its decision boundaries lie between the real ones.
    """
    shape = count, rows.shape[1]
    is_swapped = random.random(shape) < SWAPPED_SHARE
    donors = random.integers(len(rows), size=shape)
    originals = random.integers(len(rows), size=(count, 1))
    return np.take_along_axis(rows, np.where(is_swapped, donors, originals), axis=0)
