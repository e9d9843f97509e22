"""A mined tree's figures, beside those of the unpruned tree and the baselines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from xrl_rules.analysis.size import size
from xrl_rules.envs.adapter import PolicyAdapter
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mining.baselines import cloned_network, converted_tree, flat_tree
from xrl_rules.learn.mining.measures import coverage, node_count, proxies, shared_decisions, steadiness
from xrl_rules.learn.mining.miner import Mined, MinedSubgoal
from xrl_rules.learn.statistics import Estimate, Rate, format_table

_ROW_TITLES = {
    "unranked": "coverage, unranked",
    "rules": "rules (proxy)",
    "conditions": "conditions (proxy)",
    "nodes": "nodes (proxy)",
    "depth": "depth (proxy)",
    "tests_per_decision": "tests a decision (proxy)",
    "steadiness": "same under noise",
}
_BIAS_NOTE = "The held-out episodes guided the pruning, so their figures slightly favour the mined tree."
_UNPLAYED_NOTE = "The tree was not played, and none of these figures foretells its return; give --env to measure that."


class Stability(NamedTuple):
    """The share of their subgoals, and of their decisions, that two mined trees have in common on average."""

    subgoals: float
    decisions: float


def stability(results: Sequence[Mined]) -> Stability:
    """Measure how alike two or more trees are that were mined from the same episodes with different seeds.

    The result has two means over all pairs of trees: the Jaccard similarity of their subgoals, and the share of equal
    decisions on the episodes that the first tree held out.

    >>> from xrl_rules import mining
    >>> observations = {"has_key": [False, False, True, True] * 10}
    >>> data = mining.trajectories(observations, ["seek", "seek", "open", "open"] * 10, sorted([*range(10)] * 4))
    >>> mining.stability([mining.mine(data, scorer="jump", seed=seed) for seed in range(2)])
    Stability(subgoals=1.0, decisions=1.0)
    """
    data = results[0].held_out
    names = [{subgoal.name for subgoal in mined.subgoals} for mined in results]
    probabilities = [
        PolicyAdapter(mined.policy, data.features, data.actions).probabilities(data.rows) for mined in results
    ]
    return Stability(
        subgoals=float(np.mean([_jaccard(*pair) for pair in combinations(names, 2)])),
        decisions=float(np.mean([shared_decisions(*pair) for pair in combinations(probabilities, 2)])),
    )


def _jaccard(first: set[str], second: set[str]) -> float:
    return len(first & second) / len(first | second) if first or second else 1


def baselines(mined: Mined, terms: int = 1, seed: int = 0) -> dict[str, Any]:
    """Fit three models to the episodes that a tree was mined from, to compare it with, and return them by name.

    "flat tree" is a decision tree with as many conditions as the mined tree. "converted tree" is one with as many nodes
    once it is written as a behavior tree. Both are policies. "cloned network" is a small neural network.

    >>> from xrl_rules import mining
    >>> observations = {"has_key": [False, False, True, True] * 10}
    >>> data = mining.trajectories(observations, ["seek", "seek", "open", "open"] * 10, sorted([*range(10)] * 4))
    >>> models = mining.baselines(mining.mine(data, scorer="jump"))
    >>> {name: mining.coverage(model, data).agreement for name, model in models.items()}
    {'flat tree': 1.0, 'converted tree': 1.0, 'cloned network': 1.0}
    """
    return {
        "flat tree": flat_tree(mined.training, size(mined.policy).conditions, terms),
        "converted tree": converted_tree(mined.training, node_count(mined.policy.root), terms),
        "cloned network": cloned_network(mined.training, seed),
    }


@dataclass(frozen=True, slots=True)
class Summary:
    """The figures that `xrl mine` prints. `str` gives them as text tables.

    `figures` has each model's measures on the held-out episodes, by the model's name. `returns` has each model's mean
    return, and is empty if the models were not played.
    """

    subgoals: list[MinedSubgoal]
    figures: dict[str, dict[str, float | None]]
    returns: dict[str, Estimate | Rate]
    stability: Stability | None = None

    def as_dict(self) -> dict[str, Any]:
        """Return the figures for JSON, with the key "subgoals", a key for each model, and "stability" if measured."""
        result: dict[str, Any] = {"subgoals": [subgoal._asdict() for subgoal in self.subgoals]}
        for model, figures in self.figures.items():
            result[model] = dict(figures)
        for model, mean in self.returns.items():
            result[model] |= mean.as_dict("return")
        if self.stability:
            result["stability"] = self.stability._asdict()
        return result

    def __str__(self) -> str:
        notes = _BIAS_NOTE if self.returns else f"{_BIAS_NOTE}\n{_UNPLAYED_NOTE}"
        paragraphs = [self._subgoal_table(), self._model_table(), notes]
        if self.stability:
            subgoals, decisions = self.stability
            paragraphs.append(
                f"Across seeds, {subgoals:.0%} of the subgoals and {decisions:.1%} of the decisions stay."
            )
        return "\n\n".join(paragraphs)

    def _subgoal_table(self) -> str:
        if not self.subgoals:
            return "No subgoal was found and kept, so the tree is a decision tree."
        rows = [["subgoal", "impact", "support", "return with", "return without", "guard accuracy"]]
        for name, *figures in self.subgoals:
            rows.append([name, *map(_format_figure, figures)])
        return format_table(rows)

    def _model_table(self) -> str:
        rows = [["on held-out episodes", *self.figures]]
        for measure in self.figures["mined"]:
            cells = [_format_figure(figures.get(measure)) for figures in self.figures.values()]
            rows.append([_ROW_TITLES.get(measure, measure), *cells])
        if self.returns:
            cells = [result.text(1 if abs(result.mean) > 10 else 3) for result in self.returns.values()]
            rows.append(["return in play", *cells])
        return format_table(rows)


def _format_figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"


def summary(
    mined: Mined,
    others: dict[str, Any] | None = None,
    play: Callable[[Any], Estimate | Rate] | None = None,
    stable: Stability | None = None,
) -> Summary:
    """Measure a mined tree, its unpruned form and any other models on the held-out episodes, for printing or JSON.

    `others` has further models by name, as `baselines` returns them. `play`, if given, must return a model's mean
    return. `stable` is a result of `stability` to show with the rest.

    >>> from xrl_rules import mining
    >>> observations = {"has_key": [False, False, True, True] * 10}
    >>> data = mining.trajectories(observations, ["seek", "seek", "open", "open"] * 10, sorted([*range(10)] * 4))
    >>> figures = mining.summary(mining.mine(data, scorer="jump")).figures
    >>> figures["mined"]["agreement"], figures["mined"]["rules"]
    (1.0, 2)
    """
    data = mined.held_out
    models = {"mined": mined.policy, "unpruned": mined.unpruned, **(others or {})}
    figures = {}
    returns = {}
    for name, model in models.items():
        figures[name] = coverage(model, data)._asdict()
        if isinstance(model, Policy):
            figures[name] |= proxies(model, data)._asdict()
            figures[name]["steadiness"] = steadiness(model, data)
        if play:
            returns[name] = play(model)
    return Summary(mined.subgoals, figures, returns, stable)
