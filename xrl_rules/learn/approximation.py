"""Rules that approximate any classifier on a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.errors import InputError
from xrl_rules.ir.policy import Label, Policy, distinct
from xrl_rules.learn.classifiers import Classifier, inputs_of
from xrl_rules.learn.columns import Columns
from xrl_rules.learn.figures import Estimate, estimate
from xrl_rules.learn.fitting import best_tree
from xrl_rules.learn.leaves import nodes, supported
from xrl_rules.learn.players import Player
from xrl_rules.learn.tables import Declarations, columns_of, selected, table_of
from xrl_rules.learn.trees import LEAVES

HELD_OUT, LEAST_ROWS = 0.2, 10
ROWS, SWAPPED = 20_000, 0.2  # a table is filled up to so many rows, each with this share of its values from others


@dataclass(frozen=True, slots=True, eq=False)
class Approximation:
    """`fidelity` is the share of the `held_out` rows on which the rules give the model's label."""

    policy: Policy
    fidelity: Estimate
    held_out: NDArray[np.intp]

    def __str__(self) -> str:
        return f"an approximation, with fidelity {self.fidelity.text(3)} on {len(self.held_out):,} held-out rows"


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
    finish: Callable[[Policy], Policy] = lambda policy: policy,
    seed: int = 0,
) -> Approximation:
    """A tree of at most `leaves` rules. Its name says that it is an approximation, and how close.

    `finish` may change it, by a repair for example, before that is measured.
    """
    wanted, named = inputs_of(model), hasattr(data, "columns") or isinstance(data, dict)
    given = columns_of(data, wanted if wanted and not named and feature_names is None else feature_names)
    table, random = table_of(selected(given, wanted), features), np.random.default_rng(seed)
    if len(table.rows) < LEAST_ROWS:
        raise InputError(f"there are {len(table.rows)} rows, and holding some out needs at least {LEAST_ROWS}")
    classifier, columns = Classifier(model, table.features, table.rows), Columns(table.features)
    labels = classifier.labels if action_names is None else distinct(action_names, len(classifier.labels))
    held_out, training = np.split(random.permutation(len(table.rows)), [round(HELD_OUT * len(table.rows))])
    real = table.rows[training]
    rows = np.concatenate([real, _mixed(real, max(ROWS - len(real), 0), random)])
    values, targets = columns.of(rows), classifier.probabilities(rows)
    tree = best_tree(columns, values, targets, leaves, depth, terms)
    leaf = supported(tree, values[: len(real)], targets[: len(real)].argmax(axis=1))
    policy = finish(Policy(table.features, labels, nodes(tree, columns, leaf)))
    unseen = table.rows[held_out]
    ours = Player(policy, table.features, labels).probabilities(unseen)
    fidelity = estimate((ours * classifier.probabilities(unseen)).sum(axis=1))
    name = f"approximation of {type(model).__name__}, held-out fidelity {fidelity.mean:.3f}"
    return Approximation(replace(policy, name=name), fidelity, np.sort(held_out))


def _mixed(rows: NDArray[Any], count: int, random: np.random.Generator) -> NDArray[Any]:
    """The model can label any number of rows. These show where its borders lie between the real ones."""
    shape = count, rows.shape[1]
    sources = np.where(
        random.random(shape) < SWAPPED,
        random.integers(len(rows), size=shape),
        random.integers(len(rows), size=(count, 1)),
    )
    return np.take_along_axis(rows, sources, axis=0)
