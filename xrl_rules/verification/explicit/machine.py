"""A transition system, laid out in the arrays that the compiled search reads."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrl_rules.lowering.program import FAILURE, NOWHERE, RUNNING, SUCCESS, Ask, Halted, Program, Write
from xrl_rules.lowering.system import TransitionSystem
from xrl_rules.runner.blocks import cell_array
from xrl_rules.runner.interpreter import Interpreter
from xrl_rules.verification.explicit import expansion
from xrl_rules.verification.explicit.expansion import Machine, Stack
from xrl_rules.verification.explicit.options import Options, input_options, slots_read

MAX_PICKS = 1000  # in one step

_NO_OPTIONS = Options(np.empty(0))
_TASK_OPTIONS = Options(np.array([SUCCESS, FAILURE, RUNNING], np.float64))
_TIMER_OPTIONS = Options(np.array([0.0, 1.0]))


def build_machine(system: TransitionSystem, recorded: Sequence[int], inputs_first: bool) -> Machine:
    """The arrays for a system. With `inputs_first`, a step picks every input that it can read before it draws."""
    inputs = system.slots[: system.input_count]
    keys = [slot for slot, feature in enumerate(inputs) if feature.role != "feature"]
    before = np.arange(system.input_count)
    before[keys] = len(system.slots) + np.arange(len(keys))

    blank = np.zeros(len(system.slots) + len(keys) + expansion.FRAME_TAIL)
    blank[: system.input_count] = blank[before] = expansion.UNSET
    blank[list(system.initial_state)] = list(system.initial_state.values())
    blank[system.action] = system.tick.default
    blank[[expansion.NUMERATOR, expansion.DENOMINATOR]] = 1

    options = input_options(system, recorded) + [_NO_OPTIONS] * (len(system.slots) - system.input_count)
    options[system.answer] = _TASK_OPTIONS
    options.append(_TIMER_OPTIONS)
    menus = np.zeros(len(options), expansion.MENU)
    menus["count"] = [len(values) for values, _ in options]
    menus["first"] = np.cumsum(menus["count"]) - menus["count"]
    menus["total_weight"] = [0 if weights is None else weights.sum() for _, weights in options]

    free = {slot for slot in range(system.input_count) if inputs_first and options[slot].weights is None}
    phases = range(len(system.programs))
    before_draws = [_slots([*sorted(free & slots_read(*system.programs[phase:])), NOWHERE]) for phase in phases]
    return Machine(
        cells=_padded([cell_array(Interpreter(program)) for program in system.programs]),
        effects=_padded([_effects(system, program) for program in system.programs]),
        entries=_slots(program.entry for program in system.programs),
        blank=blank,
        menus=menus,
        values=np.concatenate([values for values, _ in options]),
        weights=np.concatenate([np.zeros(len(values)) if weights is None else weights for values, weights in options]),
        before=_slots(before),
        keys=_slots(keys),
        open_keys=_slots(slot for slot in keys if inputs[slot].role == "key"),
        before_draws=_padded(before_draws),
        results=_slots(system.results),
        recorded=_slots(recorded),
        action=system.action,
        last_action=system.last_action,
        answer=system.answer,
    )


def new_stack(machine: Machine) -> Stack:
    """The stack of a search that has found no state yet."""
    cursor = np.zeros(1, expansion.CURSOR)
    cursor["source"] = -1
    cursor["stuck_at"] = NOWHERE
    picks = np.zeros(MAX_PICKS, expansion.PICK)
    frames = np.empty((MAX_PICKS, len(machine.blank)))
    cell_count = machine.cells.shape[1]  # no program needs more room than that
    return Stack(cursor, picks, frames, offers=np.zeros(cell_count, np.int32), scratch=np.zeros(cell_count))


def _effects(system: TransitionSystem, program: Program) -> NDArray[Any]:
    effects = np.zeros(len(program.code), expansion.EFFECT)
    for position, effect in enumerate(program.code):
        match effect:
            case Write(target, _, then):
                effects[position] = expansion.WRITE, target, then
            case Ask(place, then):
                effects[position] = expansion.TASK if system.is_task(place) else expansion.TIMER, NOWHERE, then
            case Halted(_, then):
                effects[position] = expansion.HALT, NOWHERE, then
    return effects


def _slots(slots: Iterable[int]) -> NDArray[np.int64]:
    return np.fromiter(slots, np.int64)


def _padded(rows: list[NDArray[Any]]) -> NDArray[Any]:
    """Arrays of one type and any lengths, as the rows of one array."""
    padded = np.zeros((len(rows), max(map(len, rows))), rows[0].dtype)
    for row, values in zip(padded, rows, strict=True):
        row[: len(values)] = values
    return padded
