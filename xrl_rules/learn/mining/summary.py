"""A mined tree's figures, beside those of the unpruned tree and the baselines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from xrl_rules.analysis.size import size
from xrl_rules.ir.policy import Policy
from xrl_rules.learn.mining.baselines import cloned_network, converted_tree, flat_tree
from xrl_rules.learn.mining.measures import coverage, node_count, proxies, steadiness
from xrl_rules.learn.mining.miner import Milestone, Mined
from xrl_rules.learn.models.binding import Player
from xrl_rules.learn.statistics import Estimate, Rate, aligned


class Stability(NamedTuple):
    """Means over pairs of trees: the share of their subgoals that both have, and of the decisions that are the same."""

    subgoals: float
    decisions: float


def stability(results: Sequence[Mined]) -> Stability:
    """Of trees that were mined with different seeds, on the steps that the first one held out."""
    data = results[0].held_out
    names = [{subgoal.name for subgoal in mined.subgoals} for mined in results]
    chances = [Player(mined.policy, data.features, data.actions).probabilities(data.rows) for mined in results]
    return Stability(
        float(np.mean([len(a & b) / len(a | b) if a | b else 1 for a, b in combinations(names, 2)])),
        float(np.mean([np.minimum(a, b).sum(axis=1).mean() for a, b in combinations(chances, 2)])),
    )


def baselines(mined: Mined, terms: int = 1, seed: int = 0) -> dict[str, Any]:
    """Fitted to the same steps: two policies of the mined tree's size, and a network."""
    return {
        "flat tree": flat_tree(mined.training, size(mined.policy).conditions, terms),
        "converted tree": converted_tree(mined.training, node_count(mined.policy.root), terms),
        "cloned network": cloned_network(mined.training, seed),
    }


@dataclass(frozen=True, slots=True)
class Summary:
    subgoals: list[Milestone]
    figures: dict[str, dict[str, float | None]]
    returns: dict[str, Estimate | Rate]
    stability: Stability | None = None

    def as_dict(self) -> dict[str, Any]:
        steady = {"stability": self.stability._asdict()} if self.stability else {}
        models = {model: dict(figures) for model, figures in self.figures.items()}
        for model, mean in self.returns.items():
            models[model] |= mean.as_dict("return")
        return {"subgoals": [subgoal._asdict() for subgoal in self.subgoals], **models, **steady}

    def __str__(self) -> str:
        heads = ["subgoal", "impact", "support", "return with", "return without", "guard accuracy"]
        found = [[subgoal.name, *map(_text, subgoal[1:])] for subgoal in self.subgoals]
        parts = [
            aligned([heads, *found]) if found else "No subgoal was found and kept, so the tree is a decision tree."
        ]
        models = self.figures.values()
        rows = [[_TITLES.get(name, name), *(_text(own.get(name)) for own in models)] for name in self.figures["mined"]]
        if self.returns:
            cells = [own.text(1 if abs(own.mean) > 10 else 3) for own in self.returns.values()]
            rows.append(["return in play", *cells])
        parts.append(aligned([["on held-out episodes", *self.figures], *rows]))
        parts.append(_BIAS if self.returns else f"{_BIAS}\n{_UNPLAYED}")
        if self.stability:
            parts.append(
                "Across seeds, {:.0%} of the subgoals and {:.1%} of the decisions stay.".format(*self.stability)
            )
        return "\n\n".join(parts)


_TITLES = {name: f"{name.replace('_', ' ')} (proxy)" for name in ("rules", "conditions", "nodes", "depth")} | {
    "tests_per_decision": "tests a decision (proxy)",
    "unranked": "coverage, unranked",
    "steadiness": "same under noise",
}
_BIAS = "The held-out episodes guided the pruning, so their figures slightly favour the mined tree."
_UNPLAYED = "The tree was not played, and none of these figures foretells its return; give --env to measure that."


def summary(
    mined: Mined,
    others: dict[str, Any] | None = None,
    play: Callable[[Any], Estimate | Rate] | None = None,
    stable: Stability | None = None,
) -> Summary:
    """`others` come from `baselines`. `play` gives a model's return."""
    data = mined.held_out
    figures, returns = {}, {}
    for name, model in {"mined": mined.policy, "unpruned": mined.unpruned, **(others or {})}.items():
        own = coverage(model, data)._asdict()
        if isinstance(model, Policy):
            own |= proxies(model, data)._asdict() | {"steadiness": steadiness(model, data)}
        figures[name] = own
        if play:
            returns[name] = play(model)
    return Summary(mined.subgoals, figures, returns, stable)


def _text(value: float | None) -> str:
    return "" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"
