"""Rules that approximate any classifier on a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.analysis.size import written_tests
from xrl_rules.analysis.usage import Mentions
from xrl_rules.errors import InputError
from xrl_rules.ir.nodes import FAIL
from xrl_rules.ir.policy import Label, Policy, distinct
from xrl_rules.learn.models.binding import Player
from xrl_rules.learn.models.classifiers import Classifier, inputs_of
from xrl_rules.learn.statistics import Rate, rate
from xrl_rules.learn.trees.columns import Columns
from xrl_rules.learn.trees.grow import LEAVES
from xrl_rules.learn.trees.leaves import nodes, supported
from xrl_rules.learn.trees.tao import best_tree
from xrl_rules.tables.typed import Declarations, columns_of, selected, table_of

HELD_OUT, LEAST_ROWS = 0.2, 10
ROWS, SWAPPED = 20_000, 0.2  # a table is filled up to so many rows, each with this share of its values from others
PROBED_ROWS = 10_000  # to find the features that move the model


@dataclass(frozen=True, slots=True, eq=False)
class Approximation:
    """`fidelity` is the share of the `held_out` rows on which the rules give the model's label.

    `omitted` has each feature that moves the model and is not in the rules, with the share of the model's decisions
    that change when that feature alone takes another of its values. The largest share comes first.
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
    """A tree of at most `leaves` rules. Its name says that it is an approximation, and how close.

    `check` gets a policy with only the declarations, and may raise an error before the tree is fitted.
    `finish` may change the tree, by a repair for example, before that is measured.
    """
    wanted, named = inputs_of(model), hasattr(data, "columns") or isinstance(data, dict)
    given = columns_of(data, wanted if wanted and not named and feature_names is None else feature_names)
    table, random = table_of(selected(given, wanted), features), np.random.default_rng(seed)
    if len(table.rows) < LEAST_ROWS:
        raise InputError(f"there are {len(table.rows)} rows, and holding some out needs at least {LEAST_ROWS}")
    classifier, columns = Classifier(model, table.features, table.rows), Columns(table.features)
    labels = classifier.labels if action_names is None else distinct(action_names, len(classifier.labels))
    check(Policy(table.features, labels, FAIL))
    held_out, training = np.split(random.permutation(len(table.rows)), [round(HELD_OUT * len(table.rows))])
    real = table.rows[training]
    rows = np.concatenate([real, _mixed(real, max(ROWS - len(real), 0), random)])
    values, targets = columns.of(rows), classifier.probabilities(rows)
    tree = best_tree(columns, values, targets, leaves, depth, terms)
    leaf = supported(tree, values[: len(real)], targets[: len(real)].argmax(axis=1))
    policy = finish(Policy(table.features, labels, nodes(tree, columns, leaf)))
    unseen = table.rows[held_out]
    ours = Player(policy, table.features, labels).probabilities(unseen)
    fidelity = rate((ours * classifier.probabilities(unseen)).sum(axis=1))
    name = f"approximation of {type(model).__name__}, held-out fidelity {fidelity.mean:.3f}"
    omitted = _omitted(policy, classifier, random.permutation(table.rows), random)
    return Approximation(replace(policy, name=name), fidelity, np.sort(held_out), omitted)


def _omitted(
    policy: Policy, classifier: Classifier, rows: NDArray[Any], random: np.random.Generator
) -> dict[str, float]:
    """Measure how far each feature that the rules do not read moves the model, on the first of the rows."""
    read = Mentions(policy, written_tests(policy)).features
    sample = rows[:PROBED_ROWS]
    labels = classifier.predict(sample)
    shares = {}
    for at, feature in enumerate(classifier.features):
        if feature.name not in read:
            changed = sample.copy()
            changed[:, at] = _other_values(rows[:, at], random)[:PROBED_ROWS]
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


def _mixed(rows: NDArray[Any], count: int, random: np.random.Generator) -> NDArray[Any]:
    """The model can label any number of rows. These show where its borders lie between the real ones."""
    shape = count, rows.shape[1]
    sources = np.where(
        random.random(shape) < SWAPPED,
        random.integers(len(rows), size=shape),
        random.integers(len(rows), size=(count, 1)),
    )
    return np.take_along_axis(rows, sources, axis=0)
