"""Searching for a short list of rules such as `choose d in moves where closer[d] and not pocket[d]`.

Nothing here knows the environment. A template policy gives the words: its defines and its indexed bool features.
Its own tree, its forbids and its default stay as they are, and the rules that are found follow its tree.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any, NamedTuple

from xrl_rules.analysis.size import size
from xrl_rules.analysis.usage import trimmed
from xrl_rules.errors import InputError
from xrl_rules.ir import conditions as c
from xrl_rules.ir.conditions import Condition, Each, all_of, conjuncts, negation
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.nodes import FAIL, Choose, Option, Selector, leaves
from xrl_rules.ir.policy import Policy, indexed
from xrl_rules.parallel import parallel_map

WEIGHTS = (1, 2, 3, 5, 10, 20, 50)
MOST_OPTIONS, MOST_WORDS = 3, 4
RULE_PENALTY, WORD_PENALTY = 0.001, 0.0002

Rules = tuple[tuple[Option, ...], ...]
Trial = Callable[[Policy, int], float]
"""A score to raise, on the trial with this number. It may run in a worker, so it keeps no state."""


class Stage(NamedTuple):
    """A candidate goes on if, on these trials, it is no further behind than `slack`."""

    trials: int
    slack: float


class _Proposal(NamedTuple):
    """A candidate, and where the search stood once it was drawn."""

    rules: Rules
    steps_left: int
    random_state: Any


def _raced(
    trial: Trial, stages: Sequence[Stage], first: int, best: list[float], candidate: tuple[Policy, float]
) -> list[float] | None:
    """The candidate's scores less its cost, unless it falls behind the best."""
    (policy, cost), scores = candidate, list[float]()
    for stage in stages:
        scores += [trial(policy, first + len(scores) + at) - cost for at in range(stage.trials)]
        if (sum(scores) - sum(best[: len(scores)])) / len(scores) < -stage.slack:
            return None
    return scores


class RuleSearch:
    def __init__(self, template: Policy, most_rules: int, most_conditions: int, seed: int) -> None:
        if not template.groups:
            raise InputError("the template needs a group for its rules to choose from")
        self.template, self.most_conditions, self.random = template, most_conditions, Random(seed)
        self.room = most_rules - len(leaves(template.root))
        group = template.groups[0]
        self.each = Each("d", group.name)
        self.others = [action for action in range(len(template.actions)) if action not in group.actions]
        flags = {feature.name for feature in template.features if feature.kind is FeatureType.BOOL}
        families = dict.fromkeys(feature.name.partition("[")[0] for feature in template.features)
        self.plain: list[Condition] = [c.Use(define.name) for define in template.defines if define.each is None]
        self.words: list[Condition] = [
            *(
                c.Use(define.name, "d")
                for define in template.defines
                if define.each and define.each.group == group.name
            ),
            *(
                c.Flag(c.Ref(name, "d"))
                for name in families
                if all(indexed(name, template.actions[a]) in flags for a in group.actions)
            ),
        ]
        if self.room < 1 or not self.words:
            raise InputError("the template leaves no room for a rule, or has no define or bool feature over its group")

    def policy(self, rules: Rules) -> Policy:
        """It keeps only the defines and features that it uses."""
        template = self.template
        first = (
            template.root.children if isinstance(template.root, Selector) else [template.root] * (template.root != FAIL)
        )
        return trimmed(replace(template, root=Selector((*first, *map(Choose, rules)))))

    def cost(self, rules: Rules) -> float:
        words = sum(1 + len(conjuncts(option.where)) for rule in rules for option in rule)
        return RULE_PENALTY * len(rules) + WORD_PENALTY * words

    def climb(
        self,
        rules: Rules,
        trial: Trial,
        stages: Sequence[Stage],
        steps: int,
        first: int,
        seen: Callable[[Rules], object],
    ) -> Rules:
        """Try small changes, and keep each that is better on the trials from number `first` on, less its cost."""
        trials = range(first, first + sum(stage.trials for stage in stages))
        best = [score - self.cost(rules) for score in parallel_map(partial(trial, self.policy(rules)), trials)]
        tried = {rules}
        while steps:
            # Most changes fail, so workers try those that follow meanwhile. One that succeeds takes the search back.
            proposals = list[_Proposal]()
            candidates = self._candidates(rules, steps, set(tried), proposals)
            for at, scores in enumerate(parallel_map(partial(_raced, trial, stages, first, best), candidates)):
                tried.add(proposals[at].rules)
                if scores:
                    (rules, steps, state), best = proposals[at], scores
                    self.random.setstate(state)
                    seen(rules)
                    break
            else:
                break
        return rules

    def _candidates(
        self, rules: Rules, steps: int, tried: set[Rules], proposals: list[_Proposal]
    ) -> Iterator[tuple[Policy, float]]:
        """Changes that are new and small enough, each with its cost. They are also noted in `proposals`."""
        for steps_left in reversed(range(steps)):
            candidate = self.changed(rules)
            if candidate not in tried and size(policy := self.policy(candidate)).conditions <= self.most_conditions:
                tried.add(candidate)
                proposals.append(_Proposal(candidate, steps_left, self.random.getstate()))
                yield policy, self.cost(candidate)

    def changed(self, rules: Rules) -> Rules:
        """One change, or now and then a few: some only pay together."""
        pick, edited = self.random.choice, [list(rule) for rule in rules]
        at = self.random.randrange(len(edited))
        rule, which = edited[at], self.random.randrange(len(edited[at]))
        option, words = rule[which], list(conjuncts(rule[which].where))
        match pick(
            ["add word"] * 3
            + ["drop word", "swap word", "weigh", "new rule"] * 2
            + ["new option", "drop", "move", "split"]
        ):
            case "add word" | "swap word" | "drop word" as change:
                if words and (change != "add word" or len(words) >= MOST_WORDS):
                    words.remove(pick(words))
                rule[which] = self._worded(option, words + [self._word(option)] * (change != "drop word"))
            case "weigh":
                rule[which] = replace(option, weight=pick(WEIGHTS))
            case "new option" if len(rule) < MOST_OPTIONS:
                rule[which] = replace(option, weight=pick(WEIGHTS))
                rule.append(self._option(pick([self.each] * 3 + [*self.others])))
            case "new rule":
                edited.insert(self.random.randint(0, len(edited)), [self._option(self.each)])
            case "split":
                edited.insert(at, [self._worded(option, [*words[: MOST_WORDS - 1], self._word(option)])])
            case "move":
                edited.insert(self.random.randrange(len(edited)), edited.pop(at))
            case _:
                del rule[which]
        kept = [rule if len(rule) > 1 else [replace(rule[0], weight=1)] for rule in edited if rule]
        if len(kept) > self.room:
            del kept[self.random.randrange(len(kept))]
        result = tuple(map(tuple, kept)) or rules
        return self.changed(result) if self.random.random() < 0.25 else result

    def _word(self, option: Option) -> Condition:
        word = self.random.choice(self.plain + self.words * 2 * isinstance(option.action, Each) or [c.TRUE])
        return negation(word) if self.random.random() < 0.45 else word

    def _option(self, target: int | Each) -> Option:
        option = Option(target, weight=self.random.choice(WEIGHTS[:4]))
        return self._worded(option, [self._word(option) for _ in range(self.random.randint(0, 2))])

    def _worded(self, option: Option, words: list[Condition]) -> Option:
        """Each word once, in the template's order."""
        kept = [form for word in self.plain + self.words for form in (word, negation(word)) if form in words]
        return replace(
            option, where=all_of(word for word in kept if not (isinstance(word, c.Not) and word.operand in kept))
        )
