"""A threshold property that holds, beside Veritas and the usual Z3 encoding."""

from fractions import Fraction

import veritas
import z3
from timing import seconds, table, turns
from trees import ACTIONS, CLAIM, SHAPES, tree
from veritas.sklearn_converter import addtree_sklearn_tree

import xrl_rules as xrl

PATIENCE = 20  # seconds for Z3


def in_veritas(model):
    """Veritas keeps one number a leaf: here, whether the action is 0. Its greatest value past 0.75 must be 0."""
    ensemble = veritas.AddTree(1, veritas.AddTreeType.REGR)
    addtree_sklearn_tree(ensemble, model.tree_, lambda shares, _: float(shares[0].argmax() == 0))
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    search = config.get_search(ensemble, {0: veritas.Interval.from_lo(0.75)})
    while search.steps(100) == veritas.StopReason.NONE:
        pass
    assert search.get_solution(0).output == 0


def in_z3(model):
    """One real a feature, one `If` a split."""
    nodes, x = model.tree_, [z3.Real(f"x{at}") for at in range(model.n_features_in_)]
    left, right, feature, threshold = nodes.children_left, nodes.children_right, nodes.feature, nodes.threshold
    winners, actions, terms = nodes.value[:, 0].argmax(axis=1), [z3.IntVal(a) for a in range(ACTIONS)], {}
    for at in reversed(range(nodes.node_count)):
        if left[at] < 0:
            terms[at] = actions[winners[at]]
        else:
            terms[at] = z3.If(x[feature[at]] <= threshold[at], terms.pop(left[at]), terms.pop(right[at]))
    solver = z3.Solver()
    solver.add(terms[0] == 0, x[0] > z3.RealVal(Fraction(0.75)))
    solver.set(timeout=1000 * PATIENCE)
    assert solver.check() != z3.sat


def prove(policy):
    assert all(xrl.verify(policy, CLAIM))


def line(features, leaves):
    policy = xrl.from_sklearn(model := tree(leaves, features))
    ours, whole, peer = turns(lambda: prove(policy), lambda: prove(xrl.from_sklearn(model)), lambda: in_veritas(model))
    solver = seconds(lambda: in_z3(model), repeats=3 if leaves < 10_000 else 1)
    times = 1e3 * ours, 1e3 * whole, 1e3 * peer, 1e3 * solver if solver < PATIENCE else f"over {1e3 * PATIENCE:,.0f}"
    return features, leaves, *times, peer / ours, peer / whole


if __name__ == "__main__":
    header = ["features", "leaves", "verify, ms", "with from_sklearn", "Veritas", "nested If in Z3"]
    table([*header, "ratio", "with from_sklearn"], (line(*shape) for shape in SHAPES))
