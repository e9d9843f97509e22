"""Hill climbing for a short list of rules such as `choose d in moves where closer[d] and not pocket[d]`.

Nothing here knows the environment. A template policy gives the predicates that a rule may test: its defines and its
indexed bool features. Its own tree, its forbids and its default stay as they are, and the new rules follow its tree.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any, NamedTuple

from xrl_rules.analysis.size import size
from xrl_rules.analysis.usage import without_unused
from xrl_rules.errors import InputError
from xrl_rules.ir.conditions import TRUE, Condition, Each, Flag, Not, Ref, Use, all_of, conjuncts, negation
from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.nodes import FAIL, Choose, Node, Option, Selector, leaves
from xrl_rules.ir.policy import Policy, indexed_name
from xrl_rules.parallel import parallel_map

WEIGHTS = (1, 2, 3, 5, 10, 20, 50)
NEW_OPTION_WEIGHTS = WEIGHTS[:4]
MAX_OPTIONS = 3  # in a rule
MAX_LITERALS = 4  # in an option; a literal is a predicate or its negation
RULE_PENALTY = 0.001
LITERAL_PENALTY = 0.0002
NEGATION_PROBABILITY = 0.45
REPEAT_PROBABILITY = 0.25  # that one mutation is followed by another: some only pay together

# A mutation is listed as often as it should be drawn.
_MUTATIONS = (
    *("add literal",) * 3,
    *("drop literal", "swap literal", "change weight", "add rule") * 2,
    *("add option", "drop option", "move rule", "specialize rule"),
)

Rules = tuple[tuple[Option, ...], ...]
"""A list of rules, each given as the options of its `choose`."""

Trial = Callable[[Policy, int], float]
"""Scores a policy on the trial with this number; higher is better. It may run in a worker, so it keeps no state."""


class Stage(NamedTuple):
    """One stage of racing a candidate against the best list so far.

    The candidate plays `trials` more trials. It is dropped if its mean score is then more than `slack` behind.
    """

    trials: int
    slack: float


class _Proposal(NamedTuple):
    """A candidate list, and where the search stood just after drawing it."""

    rules: Rules
    steps_left: int
    random_state: Any


class RuleSearch:
    """A local search for the rules that, added to a template policy, give the highest score.

    Rules choose among the actions of the template's first group, and `each` stands for "every action `d` of that
    group". The whole policy has at most `most_rules` rules and `most_conditions` conditions. Raises `InputError` if the
    template has no group, no predicate over that group, or no room for a rule.

    >>> import xrl_rules as xrl
    >>> from xrl_rules.ir.nodes import Option
    >>> from xrl_rules.learn.rule_lists import RuleSearch, Stage
    >>> template = xrl.parse('''
    ...     actions stay, left, right; group moves = left, right; feature clear[moves]: bool; default stay
    ...     selector { when not clear[left] and not clear[right]: stay }''')
    >>> def chance_of_left(policy, trial_number):
    ...     explanation = xrl.Runner(policy).explain({"clear[left]": True, "clear[right]": False})
    ...     return float(dict(explanation.chances).get("left", 0))
    >>> search = RuleSearch(template, most_rules=2, most_conditions=10, seed=0)
    >>> any_move = ((Option(search.each),),)
    >>> best = search.climb(any_move, chance_of_left, [Stage(trials=1, slack=0)], steps=30)
    >>> chance_of_left(search.policy(any_move), 0), chance_of_left(search.policy(best), 0)
    (0.5, 1.0)
    """

    def __init__(self, template: Policy, most_rules: int, most_conditions: int, seed: int) -> None:
        if not template.groups:
            raise InputError("the template needs a group for its rules to choose from")
        group = template.groups[0]
        self.template = template
        self.most_conditions = most_conditions
        self.random = Random(seed)
        self.each = Each("d", group.name)
        self._max_new_rules = most_rules - len(leaves(template.root))
        self._other_actions = [action for action in range(len(template.actions)) if action not in group.actions]
        self._plain_predicates: list[Condition] = [Use(define.name) for define in template.defines if not define.each]
        self._indexed_predicates = _indexed_predicates(template)
        if self._max_new_rules < 1 or not self._indexed_predicates:
            raise InputError("the template leaves no room for a rule, or has no define or bool feature over its group")

    def policy(self, rules: Rules) -> Policy:
        """Return the template with these rules after its own, less the defines and features that it does not use."""
        root = self.template.root
        own_rules: Sequence[Node] = [root]
        if isinstance(root, Selector):
            own_rules = root.children
        elif root == FAIL:
            own_rules = []
        return without_unused(replace(self.template, root=Selector((*own_rules, *map(Choose, rules)))))

    def cost(self, rules: Rules) -> float:
        """Return the penalty for the size of a list, which is taken off each of its scores."""
        options_and_literals = sum(1 + len(conjuncts(option.where)) for rule in rules for option in rule)
        return RULE_PENALTY * len(rules) + LITERAL_PENALTY * options_and_literals

    def climb(
        self,
        rules: Rules,
        trial: Trial,
        stages: Sequence[Stage],
        steps: int,
        first_trial: int = 0,
        on_improvement: Callable[[Rules], object] = lambda _: None,
    ) -> Rules:
        """Starting from `rules`, try `steps` random mutations, and return the best list.

        A mutation is kept if it gets through all the `stages` against the best list so far, on the trials that are
        numbered from `first_trial` on. `on_improvement` is called with each list that is kept.
        """
        trial_numbers = range(first_trial, first_trial + sum(stage.trials for stage in stages))
        raw_scores = parallel_map(partial(trial, self.policy(rules)), trial_numbers)
        best_scores = [score - self.cost(rules) for score in raw_scores]
        tried = {rules}
        while steps:
            # Most mutations fail, so workers try the following ones meanwhile. When one succeeds, the search goes back
            # to where it stood at that one, so that the result does not depend on the number of workers.
            proposals: list[_Proposal] = []
            candidates = self._propose(rules, steps, set(tried), proposals)
            race = partial(_race, trial, stages, first_trial, best_scores)
            for index, scores in enumerate(parallel_map(race, candidates)):
                proposal = proposals[index]
                tried.add(proposal.rules)
                if scores:
                    break
            else:
                return rules
            rules = proposal.rules
            steps = proposal.steps_left
            best_scores = scores
            self.random.setstate(proposal.random_state)
            on_improvement(rules)
        return rules

    def _propose(
        self, rules: Rules, steps: int, tried: set[Rules], proposals: list[_Proposal]
    ) -> Iterator[tuple[Policy, float]]:
        """Yield the policy and the cost of each mutation that is new and small enough, and add it to `proposals`."""
        for steps_left in reversed(range(steps)):
            candidate = self.mutate(rules)
            if candidate in tried:
                continue
            policy = self.policy(candidate)
            if size(policy).conditions <= self.most_conditions:
                tried.add(candidate)
                proposals.append(_Proposal(candidate, steps_left, self.random.getstate()))
                yield policy, self.cost(candidate)

    def mutate(self, rules: Rules) -> Rules:
        """Return the list with one small random change, or now and then with several."""
        edited = [list(rule) for rule in rules]
        self._mutate_in_place(edited)
        kept = [rule for rule in edited if rule]
        for rule in kept:
            if len(rule) == 1:  # a weight means nothing without a second option
                rule[0] = replace(rule[0], weight=1)
        if len(kept) > self._max_new_rules:
            del kept[self.random.randrange(len(kept))]
        result = tuple(map(tuple, kept)) or rules
        return self.mutate(result) if self.random.random() < REPEAT_PROBABILITY else result

    def _mutate_in_place(self, rules: list[list[Option]]) -> None:
        random = self.random
        rule_index = random.randrange(len(rules))
        rule = rules[rule_index]
        option_index = random.randrange(len(rule))
        option = rule[option_index]
        literals = list(conjuncts(option.where))
        match random.choice(_MUTATIONS):
            case "add literal" | "swap literal" | "drop literal" as mutation:
                if literals and (mutation != "add literal" or len(literals) >= MAX_LITERALS):
                    literals.remove(random.choice(literals))
                new_literal = self._random_literal(option)  # the lists that seeds give rest on always drawing this
                if mutation != "drop literal":
                    literals.append(new_literal)
                rule[option_index] = self._with_literals(option, literals)
            case "change weight":
                rule[option_index] = replace(option, weight=random.choice(WEIGHTS))
            case "add option" if len(rule) < MAX_OPTIONS:
                rule[option_index] = replace(option, weight=random.choice(WEIGHTS))
                targets: list[int | Each] = [self.each, self.each, self.each, *self._other_actions]
                rule.append(self._random_option(random.choice(targets)))
            case "add rule":
                position = random.randint(0, len(rules))
                rules.insert(position, [self._random_option(self.each)])
            case "specialize rule":  # a narrower copy of the option goes before its rule
                narrower = [*literals[: MAX_LITERALS - 1], self._random_literal(option)]
                rules.insert(rule_index, [self._with_literals(option, narrower)])
            case "move rule":
                position = random.randrange(len(rules))
                rules.insert(position, rules.pop(rule_index))
            case _:  # "drop option", or "add option" where the rule is full
                del rule[option_index]

    def _random_literal(self, option: Option) -> Condition:
        predicates = list(self._plain_predicates)
        if isinstance(option.action, Each):
            predicates += 2 * self._indexed_predicates  # each is twice as likely as a plain one
        predicate = self.random.choice(predicates or [TRUE])
        return negation(predicate) if self.random.random() < NEGATION_PROBABILITY else predicate

    def _random_option(self, target: int | Each) -> Option:
        option = Option(target, weight=self.random.choice(NEW_OPTION_WEIGHTS))
        literal_count = self.random.randint(0, 2)
        return self._with_literals(option, [self._random_literal(option) for _ in range(literal_count)])

    def _with_literals(self, option: Option, literals: list[Condition]) -> Option:
        """Return the option under these literals, each once and in the template's order.

        Where both a predicate and its negation are given, the predicate stays.
        """
        predicates = self._plain_predicates + self._indexed_predicates
        ordered = [form for predicate in predicates for form in (predicate, negation(predicate)) if form in literals]
        consistent = [literal for literal in ordered if not (isinstance(literal, Not) and literal.operand in ordered)]
        return replace(option, where=all_of(consistent))


def _indexed_predicates(template: Policy) -> list[Condition]:
    """List the defines and the bool features that can be asked of every action `d` in the template's first group."""
    group = template.groups[0]
    predicates: list[Condition] = [
        Use(define.name, "d") for define in template.defines if define.each and define.each.group == group.name
    ]
    flags = {feature.name for feature in template.features if feature.kind is FeatureType.BOOL}
    stems = dict.fromkeys(feature.name.partition("[")[0] for feature in template.features)
    for stem in stems:
        if all(indexed_name(stem, template.actions[action]) in flags for action in group.actions):
            predicates.append(Flag(Ref(stem, "d")))
    return predicates


def _race(
    trial: Trial, stages: Sequence[Stage], first_trial: int, best_scores: list[float], candidate: tuple[Policy, float]
) -> list[float] | None:
    """Return a candidate's score on each trial, less its cost, or None as soon as it falls behind the best scores."""
    policy, cost = candidate
    scores: list[float] = []
    for stage in stages:
        start = first_trial + len(scores)
        scores += [trial(policy, number) - cost for number in range(start, start + stage.trials)]
        mean_lead = (sum(scores) - sum(best_scores[: len(scores)])) / len(scores)
        if mean_lead < -stage.slack:
            return None
    return scores
