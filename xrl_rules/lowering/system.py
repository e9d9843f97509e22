"""The transition system: a policy, its world and the conditions that are watched, as something that takes steps."""

from dataclasses import dataclass

from xrl_rules.analysis.places import Place, name_of
from xrl_rules.ir.controls import has_unknown_time
from xrl_rules.ir.features import Feature
from xrl_rules.ir.nodes import Task
from xrl_rules.ir.world import WorldDescription
from xrl_rules.lowering.program import Program


@dataclass(frozen=True, slots=True)
class TransitionSystem:
    """State variables with their initial values, inputs, and the four programs that make one step.

    Every value lives in a numbered slot. The inputs come first, in the order of the policy's features. The state
    variables keep their values from step to step. Every other slot is 0 when a step begins.

    A step has five parts. Without a world, `sense` and `change` do nothing.

    1. `sense` overwrites the inputs that the world determines. It fails if the world has no such step.
    2. `tick` runs the policy. It may call tasks, write keys and offer several actions, of which one is taken.
    3. `monitor` evaluates the watched conditions. It sees the action, and the inputs as they were before the tick.
       It succeeds if the assumptions hold.
    4. `change` sees the same, and writes the world's next state.
    5. The action is stored as `last_action`.

    `runner.stepper.Stepper` carries this out on numbers, `smt.unrolling.Unrolling` on symbols, and
    `verification.explicit.expansion` on every input in turn.

    Attributes:
        sense: The program that gives the policy its observation.
        tick: The program of the policy.
        monitor: The program of the watched conditions and the assumptions.
        change: The program of the world's `next` statements.
        world: The world that `sense` and `change` come from, if there is one.
        input_count: How many of the first slots are inputs.
        initial_state: The value of each state variable after a reset, by slot.
        action: The slot in which the monitor finds the action.
        last_action: The slot of the previous step's action.
        answer: The slot that receives the outcome of a task, or whether a timer has expired.
        results: For each watched condition, the slot that is 1 at the end of a step in which the condition holds.
        places: The nodes of the policy's tree, in reading order.
        flags: The slot that is set to 1 when an event happens, by the node's place and the event's name.
        registers: The slots in which nodes keep their memory, by the node's place and the register's name.
        past: The slots in which `previously`, `once`, `since` and `count` keep their memory.
        nearby: The state variables that most likely matter to the watched conditions. It includes `past`.
    """

    sense: Program
    tick: Program
    monitor: Program
    change: Program
    world: WorldDescription | None
    input_count: int
    initial_state: dict[int, float]
    action: int
    last_action: int
    answer: int
    results: list[int]
    places: list[Place]
    flags: dict[tuple[int, str], int]
    registers: dict[tuple[int, str], int]
    past: list[int]
    nearby: list[int]

    @property
    def slots(self) -> tuple[Feature, ...]:
        """The name and the domain of each slot."""
        return self.tick.features

    @property
    def programs(self) -> tuple[Program, ...]:
        """The programs of a step, in the order in which they run."""
        return self.sense, self.tick, self.monitor, self.change

    @property
    def deadlines(self) -> dict[int, int]:
        """The slot that each timer writes when it restarts, by place. It is empty unless lowered with `clocks`."""
        return {place: slot for (place, name), slot in self.registers.items() if name == "deadline"}

    @property
    def unknown_timers(self) -> list[str]:
        """The names of the timers that no clock can answer for. It is empty unless lowered with `clocks`."""
        return [
            self.caller_name(place) for place in sorted(self.deadlines) if has_unknown_time(self.places[place].node)
        ]

    def is_task(self, place: int) -> bool:
        """Whether the node at this place is a task. Any other node that asks the outside is a timer."""
        return isinstance(self.places[place].node, Task)

    def caller_name(self, place: int) -> str:
        """The name by which users' callbacks know the task or the timer at this place."""
        node = self.places[place].node
        return name_of(node) or getattr(node, "kind", "")
