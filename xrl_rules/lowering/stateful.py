"""Lowering a policy, its world and conditions about its runs to a transition system.

This module puts the parts together. `tree` lowers the policy's tick, `world` the world, and `past` the conditions that
look back.
"""

from collections.abc import Sequence

from xrl_rules.analysis.state import world_conditions
from xrl_rules.garbage_collection import collector_paused
from xrl_rules.ir import conditions
from xrl_rules.ir.conditions import NO_ACTION, Condition
from xrl_rules.ir.features import Feature
from xrl_rules.ir.policy import Policy
from xrl_rules.ir.world import WorldDescription
from xrl_rules.lowering.program import FAILURE, SUCCESS, Program
from xrl_rules.lowering.system import TransitionSystem
from xrl_rules.lowering.tree import TreeLowering
from xrl_rules.lowering.world import WorldLowering

LEAVES_RANGE = conditions.Happened("left its range", 0)  # a value of the world did; it can only be watched on its own
_NO_PLACE = -1  # of the flags that belong to no node


@collector_paused()
def lower_stateful(
    policy: Policy,
    watched: Sequence[Condition] = (),
    assumed: Condition = conditions.TRUE,
    *,
    world: WorldDescription | None = None,
    lemmas: Condition = conditions.TRUE,
    trace: bool = False,
    clocks: bool = False,
) -> TransitionSystem:
    """The transition system of any policy. Its monitor checks `assumed`, and evaluates each `watched` condition.

    In a `world`, the policy must declare the world's states and inputs as features. No watched condition but
    `LEAVES_RANGE` holds in a tick in which a sensed value is outside its range. `lemmas` are assumed in every tick but
    such a one, since they were proved without it.

    With `trace`, there are flags for what every node did, and not only for the events that the conditions name.
    With `clocks`, a timer that restarts writes its register "deadline", from a slot that stands for the time.
    """
    tests = [condition for condition in watched if condition != LEAVES_RANGE]
    lowering = TreeLowering(policy, [*tests, assumed, lemmas, *world_conditions(policy, world)], trace)
    if clocks:
        lowering.clock = lowering.new_slot(Feature("now"))
    tick = lowering.finish_program(lowering.whole_tick())
    around = WorldLowering(world, lowering) if world else None
    sense = lowering.finish_program(around.sense() if around else SUCCESS)
    change = lowering.finish_program(around.change() if around else SUCCESS)
    results = {condition: lowering.flag(_NO_PLACE, f"result {number}") for number, condition in enumerate(tests)}
    monitor = lowering.finish_program(_monitor(lowering, assumed, lemmas, results, around))
    if around:
        results[LEAVES_RANGE] = around.out_of_range

    slots = tuple(lowering.features)
    default = NO_ACTION if policy.default is None else policy.default
    world_state = around.initial_state if around else {}
    past = lowering.past.registers
    return TransitionSystem(
        sense=Program(slots, *sense, NO_ACTION),
        tick=Program(slots, *tick, default),
        monitor=Program(slots, *monitor, NO_ACTION),
        change=Program(slots, *change, NO_ACTION),
        world=world,
        input_count=len(policy.features),
        initial_state=lowering.initial_state | dict.fromkeys(past, 0.0) | world_state,
        action=lowering.action,
        last_action=lowering.last_action,
        answer=lowering.answer,
        results=[results[condition] for condition in watched],
        places=lowering.places,
        flags=lowering.flags,
        registers=lowering.registers,
        past=past,
        nearby=[*past, *lowering.nearby(), *world_state],
    )


def _monitor(
    lowering: TreeLowering,
    assumed: Condition,
    lemmas: Condition,
    results: dict[Condition, int],
    world: WorldLowering | None,
) -> int:
    """Update the operators about the past, set the result of each condition that holds, and test what is assumed."""
    assumptions = lowering.test(assumed, {}, SUCCESS, FAILURE)
    if world:
        assumptions = world.require_start(assumptions, FAILURE)
    start = lowering.test(lemmas, {}, assumptions, FAILURE)
    for condition, slot in results.items():
        start = lowering.test(condition, {}, lowering.write(slot, 1, start), start)
    if world:
        start = world.if_in_range(start, assumptions)
    return lowering.past.update_all(start)
