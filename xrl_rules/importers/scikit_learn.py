"""A fitted scikit-learn tree as a policy that equals its `predict`."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, KeysView, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from xrl_rules.errors import LimitError, UnsupportedError, XrlError, did_you_mean
from xrl_rules.ir.bounds import opposite
from xrl_rules.ir.bulk import collector_paused
from xrl_rules.ir.conditions import FALSE, TRUE, Compare, Flag, IsMissing, Not, Ref, Test, any_of
from xrl_rules.ir.features import Feature, Kind
from xrl_rules.ir.floats import cut32, floor32
from xrl_rules.ir.nodes import Act, If, Node, Notes, When
from xrl_rules.ir.policy import MAX_NODES, Label, Policy, typed
from xrl_rules.language.reader import read_feature

Declarations = Mapping[str, str | Feature] | Iterable[Feature]

LEAF = -1
LARGEST = 3.4028235e38
# A release that adds a field, for categorical splits say, must be refused and not misread.
_NODE_FIELDS = {
    *("left_child", "right_child", "feature", "threshold", "missing_go_to_left"),
    *("impurity", "n_node_samples", "weighted_n_node_samples"),
}


def from_sklearn(
    tree: Any,
    feature_names: Sequence[str] | None = None,
    action_names: Sequence[Label] | Mapping[Any, Label] | None = None,
    missing: bool | Collection[str] | None = None,
    features: Declarations | None = None,
) -> Policy:
    """The policy of a fitted `DecisionTreeClassifier` or `ExtraTreeClassifier`.

    Names default to the model's own, else `feat0`, `feat1`, ... `action_names` follows the order of
    `classes_`, or maps each class to its name. `missing` is True, or names the features that may be missing.
    `features` declares types and ranges by name, as in `{"speed": "float32 in [0, 3]"}`; the rest are float32.
    """
    nodes = _checked_nodes(tree)
    declared = _features(_feature_names(tree, feature_names), features, missing, _met_missing(nodes))
    if any(feature.missing for feature in declared) and not tree.__sklearn_tags__().input_tags.allow_nan:
        raise UnsupportedError(f"this {type(tree).__name__} refuses missing values, so no feature can be missing")
    return Policy(declared, _labels(tree, action_names), _root(nodes, tree.tree_.value[:, 0], declared))


def _checked_nodes(tree: Any) -> Any:
    import numpy as np
    from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

    kind = type(tree).__name__
    if type(tree) not in (DecisionTreeClassifier, ExtraTreeClassifier):  # a subclass may change `predict`
        raise UnsupportedError(
            f"cannot convert a {kind} exactly: it takes a single DecisionTreeClassifier or ExtraTreeClassifier. "
            "A tree taken out of a wrapper or an ensemble does not predict what the whole does"
        )
    if not hasattr(tree, "tree_"):
        raise XrlError(f"this {kind} is not fitted; call fit first")
    if tree.n_outputs_ != 1:
        raise UnsupportedError(f"this {kind} has {tree.n_outputs_} outputs, and a policy gives one action")
    nodes = tree.tree_.__getstate__()["nodes"]
    if set(nodes.dtype.names) != _NODE_FIELDS:
        fields = ", ".join(sorted(set(nodes.dtype.names) ^ _NODE_FIELDS))
        raise UnsupportedError(f"this release of scikit-learn stores trees differently ({fields})")
    if len(nodes) > MAX_NODES:
        raise LimitError(f"the tree has {len(nodes):,} nodes, and the limit is {MAX_NODES:,}")
    splits = np.flatnonzero(nodes["left_child"] != LEAF)
    left, right, feature = (nodes[field][splits] for field in ("left_child", "right_child", "feature"))
    is_tree = np.array_equal(np.sort(np.r_[0, left, right]), np.arange(len(nodes)))
    in_order = (np.minimum(left, right) > splits).all() and not np.isnan(nodes["threshold"]).any()
    fits = ((feature >= 0) & (feature < tree.n_features_in_)).all()
    if not (is_tree and in_order and fits and tree.tree_.value.shape[2] == len(tree.classes_)):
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


def _met_missing(nodes: Any) -> set[int]:
    """Without NaN in training, missing values go to the larger child. Anything else shows that there was NaN."""
    splits = nodes[nodes["left_child"] != LEAF]
    larger_left = nodes["n_node_samples"][splits["left_child"]] > nodes["n_node_samples"][splits["right_child"]]
    shown = (splits["threshold"] == math.inf) | (splits["missing_go_to_left"].astype(bool) != larger_left)
    return set(splits["feature"][shown].tolist())


def _features(
    names: list[str], declarations: Declarations | None, missing: bool | Collection[str] | None, met: set[int]
) -> tuple[Feature, ...]:
    if not isinstance(declarations, Mapping):
        listed = list(declarations or ())
        if not all(isinstance(feature, Feature) for feature in listed):
            raise XrlError('features maps names to declarations, as in {"age": "int in [0, 120]"}')
        declarations = {feature.name: feature for feature in listed}
    if not isinstance(missing, Iterable):
        missing = names if missing else ()
    optional = {missing} if isinstance(missing, str) else set(missing)
    for name in sorted({*declarations, *optional}.difference(names), key=str):
        raise XrlError(f"the model has no feature '{name}'; {did_you_mean(str(name), names)}".strip("; "))

    def declare(at: int, name: str) -> Feature:
        domain = declarations.get(name, Feature(name, Kind.FLOAT32))
        if not isinstance(domain, str | Feature):
            raise XrlError(f"declare '{name}' with text such as \"float32 in [0, 1]\", not {domain!r}")
        feature = read_feature(name, domain) if isinstance(domain, str) else domain
        if feature.kind is Kind.FLOAT64:  # scikit-learn refuses what float32 cannot hold
            feature = replace(feature, low=max(feature.low, -LARGEST), high=min(feature.high, LARGEST))
        return replace(feature, name=name, missing=feature.missing or name in optional or at in met)

    return tuple(declare(at, name) for at, name in enumerate(names))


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


@collector_paused()
def _root(nodes: Any, shares: Any, features: tuple[Feature, ...]) -> Node:
    """Build from the leaves up. The larger subtree continues the chain, which keeps the nesting shallow."""
    left, right, feature, threshold, missing_left, support = (
        nodes[field].tolist()
        for field in ("left_child", "right_child", "feature", "threshold", "missing_go_to_left", "n_node_samples")
    )
    winners, purities = shares.argmax(axis=1).tolist(), shares.max(axis=1).tolist()
    leaves = [1] * len(nodes)
    chains: dict[int, tuple[list[When], Act]] = {}  # the arms from last to first, and the `else`

    def finished(at: int) -> Node:
        arms, otherwise = chains.pop(at)
        return If(tuple(arms[::-1]), otherwise) if arms else otherwise

    for at in reversed(range(len(nodes))):
        if left[at] == LEAF:
            mixed = () if purities[at] == 1 else tuple(shares[at].round(3).tolist())
            purity = 1.0 if purities[at] == 1 else min(round(purities[at], 3), 0.999)
            chains[at] = [], Act(winners[at], Notes(support[at], purity, mixed))
            continue
        leaves[at] = leaves[left[at]] + leaves[right[at]]
        goes_left = leaves[left[at]] <= leaves[right[at]]
        smaller, larger = (left[at], right[at]) if goes_left else (right[at], left[at])
        test = _side(features[feature[at]], threshold[at], goes_left, goes_left == missing_left[at])
        chains[at] = chains.pop(larger)
        chains[at][0].append(When(test, finished(smaller)))
    return finished(0)


def _side(feature: Feature, threshold: float, left: bool, with_missing: bool) -> Test:
    """The test for one side of a split. scikit-learn rounds its input to float32, whatever the feature's kind."""
    ref = Ref(feature.name)
    cut = floor32(threshold) if feature.kind is Kind.FLOAT32 else feature.floor(cut32(threshold))
    if feature.kind is Kind.ENUM:
        members = (float(at) for at in range(len(feature.members)) if (at <= cut) == left)
        return any_of([*(Compare(ref, "==", at) for at in members), _missing(feature, with_missing)])
    if math.isinf(cut):
        values = TRUE if (cut > 0) == left else FALSE
        return (
            Not(IsMissing(ref))
            if values == TRUE and not with_missing
            else any_of([values, _missing(feature, with_missing)])
        )
    if feature.kind is Kind.BOOL and cut == 0:
        right = any_of([Flag(ref), _missing(feature, with_missing != left)])
        return opposite(right, {feature.name: feature}) if left else right
    test = Compare(ref, "<=" if left else ">", cut)
    return any_of([test, IsMissing(ref)]) if with_missing and feature.missing else test


def _missing(feature: Feature, goes_here: bool) -> Test:
    return IsMissing(Ref(feature.name)) if goes_here and feature.missing else FALSE
