"""The compiled loop that takes every possible step of a transition system from each state in turn.

A step begins with all its inputs `UNSET`, and runs the system's programs with the runner's interpreter. When that meets
an unset slot, the loop pushes a *pick* on a stack, and goes on from there once with each option for the slot. So an
input that a step does not read costs nothing. The answers of tasks and the policy's draw are picks too.

A *frame* holds the slots of the step so far, then the values that the keys had before the tick, and at its end the
five numbers that the negative constants below name. The stack has one frame for each pick, to go back to.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from xrl_rules.lowering.program import NOWHERE, SUCCESS
from xrl_rules.runner.interpreter import PAUSED, REFUSED, step
from xrl_rules.runner.kernel import inlined, kernel
from xrl_rules.verification.explicit.states import StateSet, number_of, unpack

SENSE, TICK, MONITOR, CHANGE = range(4)  # the phases of a step, which each have a program
WRITE, TASK, TIMER, HALT = range(4)  # the kinds of effect

# Both are outside every domain, so the interpreter refuses to read them.
UNSET = math.inf
REWRITTEN = -math.inf  # a key that a task may have changed

NUMERATOR = -1  # of the chance of the draws so far
DENOMINATOR = -2
CHANCE = -3  # their quotient, once the step has ended
OFFERED = -4  # how many actions the policy draws from
LAST_CALL = -5  # the position of the latest call or halt of a task, or look at a timer
FRAME_TAIL = 5

# How `_run` ends, if not with the slot that it needs a value for.
ENDED = -1
REJECTED = -2

EFFECT = np.dtype([("kind", np.int32), ("target", np.int32), ("then", np.int32)])
MENU = np.dtype([("first", np.int64), ("count", np.int64), ("total_weight", np.float64)])
PICK = np.dtype(
    [(name, np.int64) for name in ("slot", "menu", "option", "count", "phase", "at", "call")] + [("value", np.float64)]
)
CURSOR = np.dtype(
    [(name, np.int64) for name in ("source", "states", "choices", "edges", "depth", "stuck_at")]
    + [(name, np.bool_) for name in ("choice_has_edge", "choice_was_rejected", "draws_are_biased")],
    align=True,
)


class Machine(NamedTuple):
    """A transition system as arrays.

    Attributes:
        cells: The interpreter's cells, by phase.
        effects: The `EFFECT` at each position, by phase.
        entries: The position at which each phase starts.
        blank: The frame with which a step begins, but for the state variables.
        menus: Where in `values` and `weights` the options of each slot are. The last menu is that of a timer.
            Its total weight is 0 unless the slot is drawn at random.
        values: The options of all menus.
        weights: The weight of each option.
        before: For each input, the place in a frame of its value before the tick. Only for a key is that another one.
        keys: The slots of the keys.
        open_keys: Those that a task may write.
        before_draws: By phase, the inputs that have to be picked before anything is drawn, followed by `NOWHERE`.
        results: The slot of each watched condition.
        recorded: The places in a frame whose values are kept with each edge.
        action: The slot of the action.
        last_action: The slot of the previous action.
        answer: The slot of a task's or a timer's answer.
    """

    cells: Any
    effects: Any
    entries: Any
    blank: Any
    menus: Any
    values: Any
    weights: Any
    before: Any
    keys: Any
    open_keys: Any
    before_draws: Any
    results: Any
    recorded: Any
    action: int
    last_action: int
    answer: int


class Stack(NamedTuple):
    """Where a search stands. `cursor` is an array of one `CURSOR`, and `offers` and `scratch` are the interpreter's."""

    cursor: Any
    picks: Any
    frames: Any
    offers: Any
    scratch: Any


class Edges(NamedTuple):
    """The arrays that the search fills, which `exploration.Graph` describes."""

    first_choice: Any
    first_edge: Any
    targets: Any
    labels: Any
    recorded: Any


@kernel
def expand(machine: Machine, stack: Stack, states: StateSet, edges: Edges, moves: int, last_edge: int) -> bool:
    """Go on with the search for so many moves, or until it has added `last_edge`. Gives whether it is complete.

    A move adds at most one state, one choice and one edge, for which the arrays must have room. If a slot has too many
    options, or the stack is full, the search stops with that slot as the cursor's `stuck_at`.
    """
    return _expand(machine, stack, states, edges, moves, last_edge)


@inlined
def _expand(machine: Machine, stack: Stack, states: StateSet, edges: Edges, moves: int, last_edge: int) -> bool:
    cursor = stack.cursor[0]
    for _ in range(moves):
        if cursor.depth == 0:
            if cursor.source + 1 >= cursor.states > 0:
                return True
            _begin_next_state(machine, stack, states, edges)
            phase = SENSE
            at = machine.entries[SENSE]
        else:
            pick = stack.picks[cursor.depth - 1]
            pick.option += 1
            if pick.option == pick.count:
                cursor.depth -= 1
                continue
            _take_option(machine, stack, pick)
            phase = pick.phase
            at = pick.at

        frame = stack.frames[cursor.depth]
        outcome, phase, at = _run(machine, frame, stack, phase, at)
        if outcome == ENDED:
            _add_edge(machine, cursor, frame, states, edges)
        elif outcome == REJECTED:
            cursor.choice_was_rejected = True
        else:
            _push_pick(machine, stack, outcome, phase, at)
        cursor.draws_are_biased |= cursor.choice_has_edge & cursor.choice_was_rejected
        if cursor.edges > last_edge or cursor.stuck_at != NOWHERE:
            break
    return False


@inlined
def _begin_next_state(machine: Machine, stack: Stack, states: StateSet, edges: Edges) -> None:
    cursor = stack.cursor[0]
    frame = stack.frames[0]
    _copy(machine.blank, frame)
    if cursor.states == 0:
        number_of(states, 0, frame)
        cursor.states = 1
    cursor.source += 1
    unpack(states, cursor.source, frame)
    edges.first_choice[cursor.source] = cursor.choices
    cursor.choice_has_edge = False
    cursor.choice_was_rejected = False


@inlined
def _run(machine: Machine, frame: Any, stack: Stack, phase: int, at: int) -> tuple[int, int, int]:
    """Go on with a step. Gives `ENDED`, `REJECTED` or the slot that needs a value, and where to go on from then."""
    while True:
        if phase == MONITOR and frame[machine.action] == UNSET:
            return machine.action, phase, at
        default = int(frame[machine.action])
        status, action, _, offered, value = step(
            machine.cells[phase], at, frame, default, 0, stack.offers, stack.scratch
        )
        if status == REFUSED:
            return action, phase, at
        frame[machine.action] = action
        if offered:
            frame[OFFERED] = offered

        if status <= PAUSED:
            effect = machine.effects[phase, PAUSED - status]
            at = effect.then
            if effect.kind == WRITE:
                frame[effect.target] = value
                continue
            frame[LAST_CALL] = PAUSED - status
            if effect.kind != TIMER:
                for key in machine.open_keys:
                    frame[key] = REWRITTEN
            if effect.kind != HALT:
                return machine.answer, phase, at
            continue

        if phase == CHANGE:
            return ENDED, phase, at
        if phase == TICK:
            for key in machine.keys:
                frame[key] = frame[machine.before[key]]
            if frame[OFFERED]:
                frame[machine.action] = UNSET
        elif status != SUCCESS:
            return REJECTED, phase, at
        elif phase == SENSE:
            for key in machine.keys:
                frame[machine.before[key]] = frame[key]
        phase += 1
        at = machine.entries[phase]


@inlined
def _push_pick(machine: Machine, stack: Stack, slot: int, phase: int, at: int) -> None:
    """Start to try the options for a slot. Inputs come before draws, so that none is picked in view of a draw."""
    cursor = stack.cursor[0]
    frame = stack.frames[cursor.depth]
    is_from_outside = slot == machine.answer or frame[slot] == REWRITTEN
    if _is_drawn(machine, slot):
        for other in machine.before_draws[phase]:
            if other == NOWHERE:
                break
            if frame[machine.before[other]] == UNSET:
                slot = other
                break

    pick = stack.picks[cursor.depth]
    pick.slot = slot
    pick.call = int(frame[LAST_CALL]) if is_from_outside else NOWHERE
    is_timer = slot == machine.answer and machine.effects[TICK, pick.call].kind == TIMER
    pick.menu = len(machine.menus) - 1 if is_timer else slot
    pick.count = int(frame[OFFERED]) if slot == machine.action else machine.menus[pick.menu].count
    pick.option = -1
    pick.phase = phase
    pick.at = at
    cursor.depth += 1
    cursor.draws_are_biased |= frame[DENOMINATOR] > 1 and not _is_drawn(machine, slot)
    if pick.count == 0 or cursor.depth == len(stack.frames):
        cursor.stuck_at = slot


@inlined
def _is_drawn(machine: Machine, slot: int) -> bool:
    is_drawn: bool = slot == machine.action or machine.menus[slot].total_weight > 0
    return is_drawn


@inlined
def _take_option(machine: Machine, stack: Stack, pick: Any) -> None:
    """Go back to the frame of the topmost pick, and give its slot the option that it is at."""
    cursor = stack.cursor[0]
    frame = stack.frames[cursor.depth]
    _copy(stack.frames[cursor.depth - 1], frame)
    if pick.slot == machine.action:
        offer = machine.cells[TICK, stack.offers[pick.option]]
        pick.value = offer.index
        weight = offer.number
        total_weight = 0.0
        for other in range(pick.count):
            total_weight += machine.cells[TICK, stack.offers[other]].number
    else:
        menu = machine.menus[pick.menu]
        pick.value = machine.values[menu.first + pick.option]
        weight = machine.weights[menu.first + pick.option]
        total_weight = menu.total_weight

    if total_weight:
        frame[NUMERATOR] *= weight
        frame[DENOMINATOR] *= total_weight
    else:
        cursor.choice_has_edge = False
        cursor.choice_was_rejected = False
    if pick.call != NOWHERE or frame[pick.slot] == UNSET:  # else the tree has written the key since
        frame[pick.slot] = pick.value
    if pick.call == NOWHERE and pick.slot < len(machine.before):
        frame[machine.before[pick.slot]] = pick.value


@inlined
def _add_edge(machine: Machine, cursor: Any, frame: Any, states: StateSet, edges: Edges) -> None:
    edge = cursor.edges
    cursor.edges += 1
    if not cursor.choice_has_edge:
        cursor.choice_has_edge = True
        edges.first_edge[cursor.choices] = edge
        cursor.choices += 1

    label = 0
    for bit in range(len(machine.results)):
        label |= int(frame[machine.results[bit]]) << bit
    edges.labels[edge] = label
    frame[CHANCE] = frame[NUMERATOR] / frame[DENOMINATOR]
    for column in range(len(machine.recorded)):
        edges.recorded[edge, column] = frame[machine.recorded[column]]

    frame[machine.last_action] = frame[machine.action]
    target = number_of(states, cursor.states, frame)
    edges.targets[edge] = target
    if target == cursor.states:
        cursor.states += 1


@inlined
def _copy(source: Any, target: Any) -> None:
    for place in range(len(source)):
        target[place] = source[place]
