"""A fitted scikit-learn tree as a policy that equals its `predict`."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, KeysView, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from xrl_rules.errors import LimitError, UnsupportedError, XrlError
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.importers.sklearn.tree_arrays import Split, columns_with_gaps, reachable_nodes, splits_of
from xrl_rules.importers.sklearn.wrappers import TREES, inexact, kind_of, stages, unfitted
from xrl_rules.ir.conditions import TRUE, Condition, Use, all_of
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Act, If, Node, Notes, When
from xrl_rules.ir.policy import MAX_NODES, Define, Label, Policy, typed

if TYPE_CHECKING:
    from xrl_rules.importers.sklearn.splits import Splits

Declarations = Mapping[str, str | Feature] | Iterable[Feature]

# The fields of a node whose meaning is known here. A release that adds another must be refused and not misread.
_NODE_FIELDS = {
    *("left_child", "right_child", "feature", "threshold", "missing_go_to_left", "split_kind", "left_cat_bitset"),
    *("impurity", "n_node_samples", "weighted_n_node_samples"),
}


@collector_paused()
def from_sklearn(
    tree: Any,
    feature_names: Sequence[str] | None = None,
    action_names: Sequence[Label] | Mapping[Any, Label] | None = None,
    missing: bool | Collection[str] | None = None,
    features: Declarations | None = None,
) -> Policy:
    """The policy of a fitted `DecisionTreeClassifier` or `ExtraTreeClassifier`, alone, in a search or in a pipeline.

    Names default to the model's own, else `feat0`, `feat1`, ... `action_names` follows the order of
    `classes_`, or maps each class to its name. `missing` is True, or names the features that may be missing.
    `features` declares types and ranges by name, as in `{"speed": "float32 in [0, 3]"}`; "*" stands for all other
    numbers. A scaled feature has the type that the model was fitted on, unless it is declared.
    """
    from xrl_rules.importers.sklearn.categorical import with_left_codes
    from xrl_rules.importers.sklearn.domains import Inputs
    from xrl_rules.importers.sklearn.splits import Splits, known_category

    *steps, last = stages(tree) or [tree]
    nodes = _checked_nodes(last)
    splits = with_left_codes(last, splits_of(last.tree_, nodes))
    first = next(stage for stage in (*steps, last) if hasattr(stage, "n_features_in_"))
    inputs = Inputs(steps, last, list(splits.values()), _feature_names(first, feature_names), features)
    declared = inputs.features(missing, columns_with_gaps(last.tree_, splits))
    root = _root(last.tree_, nodes, splits, Splits(inputs.columns, declared, splits.values()))
    policy = Policy(declared, _labels(last, action_names), root)
    return _only_where(policy, all_of(map(known_category, declared, inputs.sources)))


def _only_where(policy: Policy, known: Condition) -> Policy:
    """The test is in every rule, so it gets a short name."""
    if known == TRUE:
        return policy
    name = "known_categories"
    while name in (*policy.actions, *(feature.name for feature in policy.features)):
        name += "_"
    return replace(policy, defines=(Define(name, known),), root=When(Use(name), policy.root))


def _checked_nodes(tree: Any) -> list[int]:
    """The numbers of the tree's nodes, each after its parent. This raises if the tree cannot be imported."""
    if (kind := kind_of(tree)) not in TREES:
        raise inexact(
            tree,
            "that takes a single DecisionTreeClassifier or ExtraTreeClassifier, and one taken out of an ensemble or "
            "of this kind of wrapper does not predict what the whole does",
        )
    if not hasattr(tree, "tree_"):
        raise unfitted(tree)
    if tree.n_outputs_ != 1:
        raise UnsupportedError(f"this {kind} has {tree.n_outputs_} outputs, and a policy gives one action")
    if unknown := sorted(set(tree.tree_.__getstate__()["nodes"].dtype.names) - _NODE_FIELDS):
        raise UnsupportedError(
            "the installed scikit-learn stores trees in a way that this release of xrl-rules does not "
            f"know ({', '.join(unknown)}); upgrade xrl-rules, or use an earlier scikit-learn"
        )
    if tree.tree_.node_count > MAX_NODES:
        raise LimitError(f"the tree has {tree.tree_.node_count:,} nodes, and the limit is {MAX_NODES:,}")
    nodes = reachable_nodes(tree)
    if nodes is None or tree.tree_.value.shape[2] != len(tree.classes_):
        raise XrlError(f"this {kind} is damaged: its nodes do not form a tree over its features and classes")
    return nodes


def _feature_names(tree: Any, given: Sequence[str] | None) -> list[str]:
    if isinstance(given, Set | Mapping) and not isinstance(given, KeysView):
        raise XrlError("feature_names is a list, in the order of the model's columns")
    own = [str(name) for name in getattr(tree, "feature_names_in_", ())]
    if given is None:
        names = own or [f"feat{at}" for at in range(tree.n_features_in_)]
    else:
        names = [str(name) for name in ([given] if isinstance(given, str) else given)]
    if len(names) != tree.n_features_in_:
        raise XrlError(f"there are {len(names)} feature names, but the model has {tree.n_features_in_} features")
    if names != own and sorted(names) == sorted(own):
        raise XrlError(f"the feature names are the model's own in another order; its order is {', '.join(own)}")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise XrlError(f"two features are called '{twice[0]}'")
    return names


def _labels(tree: Any, names: Sequence[Label] | Mapping[Any, Label] | None) -> tuple[Label, ...]:
    given = classes = tree.classes_.tolist()
    if names is not None and hasattr(names, "keys"):
        if unnamed := [label for label in classes if label not in names]:
            raise XrlError(f"action_names has no name for the class {unnamed[0]!r}")
        given = [names[label] for label in classes]
    elif names is not None:
        given = list(names)
    if len(given) != len(classes):
        listed = ", ".join(map(repr, classes[:20]))
        raise XrlError(f"there are {len(given)} action names, but the model has {len(classes)} classes: {listed}")
    labels = tuple(label.item() if hasattr(label, "item") else label for label in given)
    for label in labels:
        if type(label) not in (bool, int, float, str, bytes) or label in (math.inf, -math.inf) or label != label:
            raise UnsupportedError(f"the label {label!r} is not a bool, a finite number, a string or bytes")
    if len(set(map(typed, labels))) < len(labels):
        raise XrlError("two classes have the same action name")
    return labels


def _root(tree: Any, nodes: list[int], splits: dict[int, Split], tests: "Splits") -> Node:
    """The tree as nested `If` nodes, built from the leaves up.

    The larger subtree of each split continues the chain of arms, which keeps the nesting shallow.
    """
    left, right = tree.children_left.tolist(), tree.children_right.tolist()
    leaves = [node for node in nodes if node not in splits]
    # For each subtree that is built so far: its arms from last to first, and its `else`.
    chains: dict[int, tuple[list[When], Act]] = {node: ([], act) for node, act in _acts(tree, leaves)}
    leaf_count = [1] * tree.node_count

    def finished(node: int) -> Node:
        arms, otherwise = chains.pop(node)
        return If(tuple(arms[::-1]), otherwise) if arms else otherwise

    for node, split in reversed(splits.items()):
        leaf_count[node] = leaf_count[left[node]] + leaf_count[right[node]]
        goes_left = leaf_count[left[node]] <= leaf_count[right[node]]
        smaller, larger = (left[node], right[node]) if goes_left else (right[node], left[node])
        chains[node] = chains.pop(larger)
        chains[node][0].append(When(tests.side(split, goes_left), finished(smaller)))
    return finished(0)


def _acts(tree: Any, leaves: list[int]) -> Iterator[tuple[int, Act]]:
    """Each leaf with its action, and with notes on the training rows that reached it.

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
    rounded = shares.round(3)
    pure = cache(lambda support: Notes(support, 1.0))
    for at, leaf in enumerate(leaves):
        if not has_shares[at]:
            notes = Notes(supports[at])
        elif purities[at] == 1:
            notes = pure(supports[at])
        else:
            notes = Notes(supports[at], min(round(purities[at], 3), 0.999), tuple(rounded[at].tolist()))
        yield leaf, Act(winners[at], notes)
