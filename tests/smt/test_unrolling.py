"""The symbolic steps of a transition system, beside the stepper's concrete ones."""

import time
from itertools import product

import xrl_rules as xrl
from xrl_rules.lowering.stateful import lower_stateful
from xrl_rules.runner.stepper import Stepper, no_outside
from xrl_rules.smt.relaxation import Relaxation
from xrl_rules.smt.solver import Solver
from xrl_rules.smt.terms import equal, integer
from xrl_rules.smt.unrolling import Unrolling

COUNTER = xrl.parse("""
    feature up: bool; variable count: int in [0, 2] = 0; default rest
    selector { sequence { check up; set count = count + 1; choose left, right }; set count = 0 }""")
SYSTEM = lower_stateful(COUNTER)
TICKS = 3


def states_by_stepping(inputs):
    """Every state that these inputs can lead to, over all draws."""
    stepper = Stepper(SYSTEM)
    states = {stepper.initial}
    for up in inputs:
        successors = set()
        for state in states:
            slots = stepper.begin(state, [up])
            chances = stepper.tick(slots, no_outside).chances
            assert sum(chances.values()) == 1
            successors |= {stepper.finish(slots, [up], action).state for action in chances}
        states = successors
    return {tuple(state[slot] for slot in SYSTEM.initial_state) for state in states}


def test_two_runs_that_share_an_encoding_have_all_pairs_of_their_own_states():
    encoding = Relaxation(SYSTEM.slots)
    runs = Unrolling(SYSTEM, encoding), Unrolling(SYSTEM, encoding)
    for _, run in product(range(TICKS), runs):
        run.extend()
    solver = Solver(encoding, incremental=True)
    every_state = list(product(range(3), range(-1, 3)))  # the count, and the last action

    def is_reached(run, inputs, state):
        observed = (equal(tick.inputs[0][0], str(up).lower()) for tick, up in zip(run.ticks, inputs, strict=True))
        return [*observed, *map(equal, run.ticks[-1].state.values(), map(integer, state))]

    for inputs in [((True, True, True), (False, True, True)), ((False, False, True), (True, False, True))]:
        pairs = {
            (first, second)
            for first, second in product(every_state, repeat=2)
            if solver.model(
                is_reached(runs[0], inputs[0], first) + is_reached(runs[1], inputs[1], second), time.monotonic() + 60
            )
        }
        assert pairs == set(product(*map(states_by_stepping, inputs)))
