"""Advancing a transition system by one step. The runner, replay and the test harness all do it through `Stepper`."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, Protocol

from xrl_rules.ir.features import FeatureType
from xrl_rules.ir.floats import round32
from xrl_rules.lowering.program import NO_RULE, SUCCESS, Ask, Halted, Write
from xrl_rules.lowering.system import TransitionSystem
from xrl_rules.runner.interpreter import PAUSED, REFUSED, Interpreter, step

State = tuple[float, ...]
"""A system between two steps: a value for each slot, which is 0 except in the state variables."""

Respond = Callable[[int, Ask | Halted], int]
"""The outside's part in a tick. It gets each call and halt, after its position in the program, and answers a call."""


class Slots(Protocol):
    """The values of a step in progress, by slot. A list will do."""

    def __getitem__(self, slot: int, /) -> float: ...

    def __setitem__(self, slot: int, value: float, /) -> None: ...


class TickResult(NamedTuple):
    """How a tick ended: its status, the action that was drawn, and the rule that gave it.

    `chances` has the probability of each action that could have been drawn. If the status is `REFUSED`, an input was
    outside its domain, and `action` is that input's slot.
    """

    status: int
    action: int
    rule: int
    chances: dict[int, Fraction]


class Transition(NamedTuple):
    """The end of a step: the next state, whether the assumptions held, and which watched conditions did."""

    state: State
    meets_assumptions: bool
    true_conditions: list[int]


class Stepper:
    """Takes the steps of a transition system: `begin`, in a world `sense`, then `tick`, then `finish`.

    It keeps no state itself. So a caller can go back to any earlier state, follow several systems side by side, or
    finish one tick with each of its possible actions to get all successors:

    >>> import xrl_rules as xrl
    >>> from xrl_rules.lowering.stateful import lower_stateful
    >>> system = lower_stateful(xrl.parse("choose left weight 3, right weight 1"))
    >>> stepper = Stepper(system)
    >>> slots = stepper.begin(stepper.initial)
    >>> for action, chance in stepper.tick(slots, no_outside).chances.items():
    ...     print(chance, stepper.finish(slots, [], action).state[system.last_action])
    3/4 0
    1/4 1
    """

    def __init__(self, system: TransitionSystem) -> None:
        self.system = system
        self.interpreter = Interpreter(system.tick)
        self._monitor = Interpreter(system.monitor)
        self._sense = Interpreter(system.sense)
        self._change = Interpreter(system.change)
        every_slot = range(len(system.slots))
        self.initial: State = tuple(system.initial_state.get(slot, 0.0) for slot in every_slot)
        self._no_inputs = [0.0] * system.input_count
        self._scratch = [slot for slot in every_slot[system.input_count :] if slot not in system.initial_state]

    def begin(self, state: State, inputs: Sequence[float] = ()) -> list[float]:
        """The slots of a step that starts in this state, with these inputs."""
        slots = list(state)
        slots[: len(inputs)] = inputs
        return slots

    def sense(self, slots: list[float]) -> bool:
        """Let the world fill in the inputs that it determines. Gives False if it has no such step.

        That is so if the inputs of a first step are not a start, and after a value has left its range.
        """
        status, _, _, _ = self._run(self._sense, slots, no_outside, 0, [], None)
        return status == SUCCESS

    def tick(
        self, slots: Slots, respond: Respond, random: int = 0, copy: Callable[[int, int], None] | None = None
    ) -> TickResult:
        """Run the policy, which reads and writes the slots. `random` is the number that a `choose` draws with.

        If `copy(target, source)` is given, it carries out each write that only copies one slot to another.
        """
        offers = [0] * self.interpreter.most_offers
        status, action, rule, offered = self._run(self.interpreter, slots, respond, random, offers, copy)
        chances = {} if status == REFUSED else self.interpreter.chances(action, offers[:offered])
        return TickResult(status, action, rule, chances)

    def finish(self, slots: list[float], inputs: Sequence[float], action: int) -> Transition:
        """End the step with this action. `inputs` are those that the tick began with. The slots are not changed."""
        system = self.system
        slots = slots.copy()
        slots[: len(inputs)] = inputs  # the tick may have written keys, and a spec sees them as they were before
        slots[system.action] = action
        status, _, _, _ = self._run(self._monitor, slots, no_outside, 0, [], None)
        if system.world:
            self._run(self._change, slots, no_outside, 0, [], None)
        true_conditions = [number for number, slot in enumerate(system.results) if slots[slot]]

        slots[system.last_action] = action
        slots[: system.input_count] = self._no_inputs
        for slot in self._scratch:
            slots[slot] = 0.0
        return Transition(tuple(slots), status == SUCCESS, true_conditions)

    def with_last_action(self, state: State, action: int) -> State:
        """The same state, but as if the step that led to it had ended with this action."""
        slots = list(state)
        slots[self.system.last_action] = action
        return tuple(slots)

    def _run(
        self,
        interpreter: Interpreter,
        slots: Slots,
        respond: Respond,
        random: int,
        offers: list[int],
        copy: Callable[[int, int], None] | None,
    ) -> tuple[int, int, int, int]:
        """Run a program to its end, as `step` does, and carry out each effect at which `step` pauses."""
        program = interpreter.program
        position = program.entry
        action = program.default
        rule = NO_RULE
        offered = 0
        scratch = interpreter.new_scratch()
        while True:
            status, action, new_rule, newly_offered, value = step(
                interpreter.cells, position, slots, action, random, offers, scratch
            )
            rule = new_rule or rule
            offered = newly_offered or offered
            if status > PAUSED:
                return status, action, rule, offered
            position = PAUSED - status
            effect = program.code[position]
            if not isinstance(effect, Write):
                assert isinstance(effect, Ask | Halted)
                slots[self.system.answer] = respond(position, effect)
            elif copy and effect.copied is not None:
                copy(effect.target, effect.copied)
            else:
                is_float32 = program.features[effect.target].kind is FeatureType.FLOAT32
                slots[effect.target] = round32(value) if is_float32 else value
            position = effect.then


def stateless_tick(interpreter: Interpreter, inputs: Any, random: int = 0) -> TickResult:
    """The whole step of a program that has no state and calls nothing, on inputs that are read by position."""
    offers = [0] * interpreter.most_offers
    status, action, rule, offered, _ = step(
        interpreter.cells, interpreter.entry, inputs, interpreter.default, random, offers, interpreter.new_scratch()
    )
    return TickResult(status, action, rule, {} if status == REFUSED else interpreter.chances(action, offers[:offered]))


def no_outside(_position: int, _event: Ask | Halted) -> int:
    """The `Respond` for a program that calls no task and has no timer."""
    return 0
