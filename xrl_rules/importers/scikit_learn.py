"""A fitted scikit-learn tree as a policy that equals its `predict`."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, KeysView, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from xrl_rules.errors import LimitError, UnsupportedError, XrlError
from xrl_rules.importers.tree_arrays import LEAF, is_sound
from xrl_rules.importers.wrappers import inexact, kind_of, stages, unfitted
from xrl_rules.ir.bulk import collector_paused
from xrl_rules.ir.conditions import TRUE, Test, Use, all_of
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Act, If, Node, Notes, When
from xrl_rules.ir.policy import MAX_NODES, Define, Label, Policy, typed

if TYPE_CHECKING:
    from xrl_rules.importers.splits import Splits

Declarations = Mapping[str, str | Feature] | Iterable[Feature]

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
    """The policy of a fitted `DecisionTreeClassifier` or `ExtraTreeClassifier`, alone, in a search or in a pipeline.

    Names default to the model's own, else `feat0`, `feat1`, ... `action_names` follows the order of
    `classes_`, or maps each class to its name. `missing` is True, or names the features that may be missing.
    `features` declares types and ranges by name, as in `{"speed": "float32 in [0, 3]"}`; "*" stands for all other
    numbers. A scaled feature is float64 unless declared, and must be float32 if the model is given float32 data.
    """
    from xrl_rules.importers.domains import Inputs
    from xrl_rules.importers.splits import Splits, known_category

    *steps, last = stages(tree) or [tree]
    nodes = _checked_nodes(last)
    first = next(stage for stage in (*steps, last) if hasattr(stage, "n_features_in_"))
    inputs = Inputs(steps, last, _feature_names(first, feature_names), features)
    declared, inner = inputs.features(missing, _met_missing(nodes)), nodes[nodes["left_child"] != LEAF]
    splits = Splits(inputs.columns, declared, zip(inner["feature"].tolist(), inner["threshold"].tolist(), strict=True))
    root = _root(nodes, last.tree_.value[:, 0], splits)
    policy = Policy(declared, _labels(last, action_names), root)
    return _only_where(policy, all_of(map(known_category, declared, inputs.sources)))


def _only_where(policy: Policy, known: Test) -> Policy:
    """The test is in every rule, so it gets a short name."""
    if known == TRUE:
        return policy
    name = "known_categories"
    while name in (*policy.actions, *(feature.name for feature in policy.features)):
        name += "_"
    return replace(policy, defines=(Define(name, known),), root=When(Use(name), policy.root))


def _checked_nodes(tree: Any) -> Any:
    if (kind := kind_of(tree)) not in ("DecisionTreeClassifier", "ExtraTreeClassifier"):
        raise inexact(
            tree,
            "that takes a single DecisionTreeClassifier or ExtraTreeClassifier, and one taken out of an ensemble or "
            "of this kind of wrapper does not predict what the whole does",
        )
    if not hasattr(tree, "tree_"):
        raise unfitted(tree)
    if tree.n_outputs_ != 1:
        raise UnsupportedError(f"this {kind} has {tree.n_outputs_} outputs, and a policy gives one action")
    nodes = tree.tree_.__getstate__()["nodes"]
    if set(nodes.dtype.names) != _NODE_FIELDS:
        fields = ", ".join(sorted(set(nodes.dtype.names) ^ _NODE_FIELDS))
        raise UnsupportedError(f"this release of scikit-learn stores trees differently ({fields})")
    if len(nodes) > MAX_NODES:
        raise LimitError(f"the tree has {len(nodes):,} nodes, and the limit is {MAX_NODES:,}")
    if not is_sound(tree) or tree.tree_.value.shape[2] != len(tree.classes_):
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
def _root(nodes: Any, shares: Any, splits: "Splits") -> Node:
    """Build from the leaves up. The larger subtree continues the chain, which keeps the nesting shallow."""
    left, right, feature, threshold, missing_left, support = (
        nodes[field].tolist()
        for field in ("left_child", "right_child", "feature", "threshold", "missing_go_to_left", "n_node_samples")
    )
    winners, purities, rounded = shares.argmax(axis=1).tolist(), shares.max(axis=1).tolist(), shares.round(3)
    pure = cache(lambda support: Notes(support, 1.0))
    leaves = [1] * len(nodes)
    chains: dict[int, tuple[list[When], Act]] = {}  # the arms from last to first, and the `else`

    def finished(at: int) -> Node:
        arms, otherwise = chains.pop(at)
        return If(tuple(arms[::-1]), otherwise) if arms else otherwise

    for at in reversed(range(len(nodes))):
        if left[at] == LEAF:
            if purities[at] == 1:
                notes = pure(support[at])
            else:
                notes = Notes(support[at], min(round(purities[at], 3), 0.999), tuple(rounded[at].tolist()))
            chains[at] = [], Act(winners[at], notes)
            continue
        leaves[at] = leaves[left[at]] + leaves[right[at]]
        goes_left = leaves[left[at]] <= leaves[right[at]]
        smaller, larger = (left[at], right[at]) if goes_left else (right[at], left[at])
        test = splits.side(feature[at], threshold[at], goes_left, bool(missing_left[at]))
        chains[at] = chains.pop(larger)
        chains[at][0].append(When(test, finished(smaller)))
    return finished(0)
