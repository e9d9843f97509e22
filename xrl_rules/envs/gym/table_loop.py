"""A policy in the world of a Gymnasium environment's own transition table."""

from dataclasses import dataclass, replace
from typing import Any

from xrl_rules.analysis.state import depends_on_tree
from xrl_rules.analysis.usage import FreeVariables
from xrl_rules.envs.gym.binding import Binding, value_of, values_text
from xrl_rules.envs.gym.closed_loop import EnvironmentLoop, fulfilment
from xrl_rules.envs.gym.environment import Environment
from xrl_rules.envs.gym.probabilities import DECIMALS, common_draw
from xrl_rules.envs.gym.table import require_table
from xrl_rules.envs.gym.table_conformance import load_table, require_followed
from xrl_rules.envs.gym.table_world import table_world
from xrl_rules.errors import errors_at
from xrl_rules.ir.policy import Policy, Property
from xrl_rules.language.printer import domain_text
from xrl_rules.verification.results import Result
from xrl_rules.verification.worlds.base import Limits, Obligation, Premise

_AFTER_THE_END = "this also counts what the policy does after an episode has terminated"


@dataclass(frozen=True)
class TableLoop(EnvironmentLoop):
    """The world is made from the table, and results speak only of the environment's own names."""

    repeats_after_the_end = True

    @classmethod
    def of(cls, policy: Policy, environment: Environment) -> "TableLoop":
        """Raises `XrlError` unless the environment has a table that it follows, and the policy can act in it."""
        with errors_at(environment.name):
            with environment.make() as env:
                require_table(env)  # before the policy is bound, as this is the more basic fault
            binding = Binding(policy, environment)
            table = load_table(binding)
            draw = common_draw(dict.fromkeys(row.chances for rows in table.rows.values() for row in rows))
            description, extended = table_world(policy, binding, table, draw)
            findings = require_followed(table, binding)
        caveats = [
            f"{environment.name} follows its table, as it did in {findings.extent}",
            "no time limit cuts an episode; once it has terminated, ticks go on with the same observation and reward 0",
        ]
        if len(table.starts) > 1:
            caveats.append(f"an episode starts in any of {len(table.starts):,} states, and a chance is for the worst")
        if not draw.is_exact:
            caveats.append(f"the table's probabilities are rounded to {DECIMALS} decimals")
        return cls(extended, description, binding, table, findings, tuple(caveats))

    @property
    def hidden(self) -> frozenset[str]:
        return self.description.names

    def obligations(self, limits: Limits) -> tuple[list[Obligation], Premise]:
        """A tick without an action takes the table's state out of range, so the premise is that of the ranges."""
        obligations, ranges = super().obligations(limits)
        claim = "the policy has an action for each observation, and every value is within its declared range"
        can_act = replace(ranges.obligation, name="can_act", claim=claim)
        doubt = "no run breaks it while the policy can act, and the environment cannot step without an action"
        return obligations, Premise(can_act, doubt, is_implicit=True)

    def confront(self, result: Result) -> Result:
        """The result, with only the environment's own names in its counterexample."""
        result = super().confront(self._with_real_observation(result))
        if result and any(map(self._awaits_the_policy, self.claims_of(result))):
            result = replace(result, warnings=(*result.warnings, _AFTER_THE_END))
        ticks = [
            replace(
                tick,
                inputs={name: value for name, value in tick.inputs.items() if name not in self.hidden},
                notable=tuple(name for name in tick.notable if name not in self.hidden),
            )
            for tick in result.counterexample
        ]
        return replace(result, counterexample=ticks)

    def _with_real_observation(self, result: Result) -> Result:
        """The result, with the table's values in its last tick where the policy's domains could not hold them."""
        if not result.counterexample:
            return result
        assert self.table is not None
        *earlier, last = result.counterexample
        state: Any = last.inputs[self.description.states[0].name]
        for feature in self.policy.features:
            if feature.name in self.description.shown:
                value = feature.stored(self.table.observations[state][self.binding.columns[feature.name]])
                if not feature.contains(value):
                    inputs = last.inputs | {feature.name: value_of(feature, value)}
                    last = replace(last, inputs=inputs, notable=(*last.notable, feature.name), action=None)
                    reason = f"{values_text([feature], [value])} is outside its domain, {domain_text(feature)}"
                    result = replace(result, reason=reason)
        return replace(result, counterexample=[*earlier, last])

    def _awaits_the_policy(self, claim: Property) -> bool:
        """Whether the claim waits for something that the policy does, which it may do only after the episode's end."""
        awaited = fulfilment(claim)
        if awaited is None:
            return False
        read = FreeVariables(self.policy, [awaited])
        reads_memory = any(variable.name in read.features for variable in self.policy.variables)
        return bool(read.actions) or reads_memory or depends_on_tree(self.policy, awaited)
