"""Converting a fitted scikit-learn tree to a policy that gives the same answers as its `predict`."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, KeysView, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from xrl_rules.errors import UnsupportedError, XrlError
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.importers.sklearn.tree_arrays import Split, columns_trained_with_nan, importable_nodes, read_splits
from xrl_rules.importers.sklearn.wrappers import flatten_steps
from xrl_rules.ir.conditions import TRUE, Condition, Use, all_of
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Act, If, Node, Notes, When
from xrl_rules.ir.policy import Define, Label, Policy, label_key

if TYPE_CHECKING:
    from xrl_rules.importers.sklearn.splits import SplitConditions

Declarations = Mapping[str, str | Feature] | Iterable[Feature]


@collector_paused()
def from_sklearn(
    tree: Any,
    feature_names: Sequence[str] | None = None,
    action_names: Sequence[Label] | Mapping[Any, Label] | None = None,
    missing: bool | Collection[str] | None = None,
    features: Declarations | None = None,
) -> Policy:
    """Convert a fitted `DecisionTreeClassifier` or `ExtraTreeClassifier` to a policy that equals its `predict`.

    The tree may stand alone, in a search, or at the end of a pipeline of scalers, imputers and encoders. The rules are
    written on the model's own inputs, in their original units.

    - `feature_names` lists the inputs in order. It defaults to the model's own names, or else `feat0`, `feat1`, ...
    - `action_names` follows the order of `classes_`, or maps each class to its name.
    - `missing` names the features that may be missing, or is True for all that the model accepts as missing.
    - `features` declares types and ranges by name, as in `{"speed": "float32 in [0, 3]"}`, where "*" stands for all
      other numeric features. A scaled feature that is not declared has the type that the model was fitted on.

    Raises `UnsupportedError` if the model cannot be converted exactly, and `XrlError` if an option does not fit it.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> import xrl_rules as xrl
    >>> model = DecisionTreeClassifier().fit([[1.0], [2.0], [8.0], [9.0]], [0, 0, 1, 1])
    >>> policy = xrl.from_sklearn(model, feature_names=["gap"], action_names=["brake", "cruise"])
    >>> xrl.Runner(policy).act({"gap": 4.5})
    'brake'
    """
    # These modules load NumPy and scikit-learn, which would slow down `import xrl_rules`.
    from xrl_rules.importers.sklearn.categorical import with_left_codes
    from xrl_rules.importers.sklearn.domains import ModelInputs
    from xrl_rules.importers.sklearn.splits import SplitConditions, is_known_category

    *steps, estimator = flatten_steps(tree) or [tree]
    nodes = importable_nodes(estimator)
    arrays = estimator.tree_
    splits = with_left_codes(estimator, read_splits(arrays, nodes))

    first_step = next(step for step in (*steps, estimator) if hasattr(step, "n_features_in_"))
    names = _feature_names(first_step, feature_names)
    inputs = ModelInputs(steps, estimator, list(splits.values()), names=names, declarations=features)
    policy_features = inputs.features(missing, columns_trained_with_nan(arrays, splits))

    conditions = SplitConditions(inputs.columns, policy_features, splits.values())
    root = _nested_rules(arrays, nodes, splits, conditions)
    policy = Policy(policy_features, _action_labels(estimator, action_names), root)
    known_categories = all_of(map(is_known_category, policy_features, inputs.raw_features))
    return _restrict_to_known_categories(policy, known_categories)


def _restrict_to_known_categories(policy: Policy, known_categories: Condition) -> Policy:
    """Make the policy give no action where the condition fails. It shows in every rule, so it gets a short name."""
    if known_categories == TRUE:
        return policy
    taken = (*policy.actions, *(feature.name for feature in policy.features))
    name = "known_categories"
    while name in taken:
        name += "_"
    return replace(policy, defines=(Define(name, known_categories),), root=When(Use(name), policy.root))


def _feature_names(first_step: Any, given: Sequence[str] | None) -> list[str]:
    """Return a name for each of the model's input columns, after checking any that the caller gave."""
    if isinstance(given, Set | Mapping) and not isinstance(given, KeysView):
        raise XrlError("feature_names is a list, in the order of the model's columns")
    count = first_step.n_features_in_
    own_names = [str(name) for name in getattr(first_step, "feature_names_in_", ())]
    if given is None:
        names = own_names or [f"feat{position}" for position in range(count)]
    elif isinstance(given, str):
        names = [str(given)]
    else:
        names = [str(name) for name in given]
    if len(names) != count:
        raise XrlError(f"there are {len(names)} feature names, but the model has {count} features")
    if names != own_names and sorted(names) == sorted(own_names):
        raise XrlError(f"the feature names are the model's own in another order; its order is {', '.join(own_names)}")
    repeated = [name for name, uses in Counter(names).items() if uses > 1]
    if repeated:
        raise XrlError(f"two features are called '{repeated[0]}'")
    return names


def _action_labels(estimator: Any, names: Sequence[Label] | Mapping[Any, Label] | None) -> tuple[Label, ...]:
    """Return the label of each class as a plain Python value, after checking any names that the caller gave."""
    classes = estimator.classes_.tolist()
    if names is None:
        given = classes
    elif hasattr(names, "keys"):
        unnamed = [label for label in classes if label not in names]
        if unnamed:
            raise XrlError(f"action_names has no name for the class {unnamed[0]!r}")
        given = [names[label] for label in classes]
    else:
        given = list(names)
    if len(given) != len(classes):
        listed = ", ".join(map(repr, classes[:20]))
        raise XrlError(f"there are {len(given)} action names, but the model has {len(classes)} classes: {listed}")
    labels = tuple(label.item() if hasattr(label, "item") else label for label in given)
    for label in labels:
        is_finite_float = type(label) is float and math.isfinite(label)
        if not is_finite_float and type(label) not in (bool, int, str, bytes):
            raise UnsupportedError(f"the label {label!r} is not a bool, a finite number, a string or bytes")
    if len(set(map(label_key, labels))) < len(labels):
        raise XrlError("two classes have the same action name")
    return labels


def _nested_rules(tree: Any, nodes: list[int], splits: dict[int, Split], conditions: "SplitConditions") -> Node:
    """Build the tree as nested `If` nodes, from the leaves up.

    At each split the smaller subtree becomes an arm, and the larger one continues the `elif` chain. That keeps the
    nesting shallow even if the tree is deep.
    """
    left_children = tree.children_left.tolist()
    right_children = tree.children_right.tolist()
    leaves = [node for node in nodes if node not in splits]
    # For each subtree that is built so far: its arms from last to first, and its `else`.
    chains: dict[int, tuple[list[When], Act]] = {leaf: ([], action) for leaf, action in _leaf_actions(tree, leaves)}
    leaf_counts = [1] * tree.node_count

    def close_chain(node: int) -> Node:
        arms, otherwise = chains.pop(node)
        return If(tuple(arms[::-1]), otherwise) if arms else otherwise

    for node, split in reversed(splits.items()):
        left = left_children[node]
        right = right_children[node]
        leaf_counts[node] = leaf_counts[left] + leaf_counts[right]
        left_is_smaller = leaf_counts[left] <= leaf_counts[right]
        smaller, larger = (left, right) if left_is_smaller else (right, left)
        chains[node] = chains.pop(larger)
        arms, _ = chains[node]
        arms.append(When(conditions.for_side(split, left_is_smaller), close_chain(smaller)))
    return close_chain(0)


def _leaf_actions(tree: Any, leaves: list[int]) -> Iterator[tuple[int, Act]]:
    """Yield the number of each leaf with its action, which has notes on the training rows that reached the leaf.

    The weights of a leaf's classes are counts or fractions, depending on the release that fitted the tree. Negative
    sample weights can leave some below zero. Then the classes have no shares, and only the support is noted.
    """
    import numpy as np

    weights = tree.value[leaves, 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = abs(weights / weights.sum(axis=1, keepdims=True))
    has_shares = ((weights >= 0) & np.isfinite(shares)).all(axis=1).tolist()
    winners = weights.argmax(axis=1).tolist()
    supports = tree.n_node_samples[leaves].tolist()
    purities = shares.max(axis=1).tolist()
    rounded_shares = shares.round(3)
    pure_notes = cache(lambda support: Notes(support, 1.0))
    for index, leaf in enumerate(leaves):
        if not has_shares[index]:
            notes = Notes(supports[index])
        elif purities[index] == 1:
            notes = pure_notes(supports[index])
        else:
            purity = min(round(purities[index], 3), 0.999)  # an impure leaf must not round to a pure one
            notes = Notes(supports[index], purity, tuple(rounded_shares[index].tolist()))
        yield leaf, Act(winners[index], notes)
