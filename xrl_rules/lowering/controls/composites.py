"""The tick of each node that goes through its children in some order, or picks one of them."""

from typing import Any

from xrl_rules.lowering.controls.steps import (
    IDLE,
    SKIP_WHILE_ACTIVE,
    STATE,
    THROW,
    Branch,
    Context,
    Definition,
    Halt,
    Holds,
    Let,
    Return,
    Step,
    Steps,
    Tick,
    add_one,
    clear,
    only_if,
    passing_on,
    when,
)
from xrl_rules.lowering.program import FAILURE, RUNNING, SKIPPED, SUCCESS

Settings = dict[str, Any]


def series(settings: Settings, context: Context, goes_on: int) -> Definition:
    """A sequence goes on after a success, and a selector after a failure."""
    return _with_memory(settings, context, goes_on) if settings["memory"] else _reactive(context, goes_on)


def _reactive(context: Context, goes_on: int) -> Definition:
    """It starts at its first child in each tick, and halts a later one that it no longer reaches."""
    count, ends_with = len(context.skips), SUCCESS + FAILURE - goes_on
    may_skip = count > 0 and all(context.skips)
    steps = only_if(may_skip, Let("acted", 0))  # whether some child was not skipped
    for at in range(count):
        rest = Halt(at + 1, count)
        outcomes = {goes_on: only_if(may_skip, Let("acted", 1)), ends_with: [rest, Return(ends_with)]}
        steps.append(Tick(at, outcomes[SUCCESS], outcomes[FAILURE], [rest, Return(RUNNING)], [Halt(at, at + 1)]))
    steps += only_if(may_skip, when("acted", "==", 0, SKIP_WHILE_ACTIVE))
    return Definition([*steps, Return(goes_on)], [Halt(0, count)])


def _with_memory(settings: Settings, context: Context, goes_on: int) -> Definition:
    """It goes on from the child at `cursor`.

    It is skipped if it has counted as many skips as it has children. BehaviorTree.CPP clears that count only when the
    node is reset or gets to its end, so under a parent that keeps it the skips of several rounds add up.
    """
    count, keep, stepwise = len(context.skips), settings["keep"], settings["stepwise"]
    ends_with = SUCCESS + FAILURE - goes_on
    counts_skips = any(context.skips) and (all(context.skips) or context.kept)
    not_waiting = only_if(stepwise, Let("waiting", 0))  # `waiting` says that the child at the cursor is running
    rewind = [*only_if(any(context.skips), Halt(0, count)), Let("cursor", 0)]

    steps = only_if(counts_skips, when(STATE, "==", IDLE, clear("skips")))
    for at in range(count):
        pause = when("waiting", "==", 0, [Let("cursor", at + 1), Return(RUNNING)])
        outcomes = {
            goes_on: [*only_if(stepwise and at < count - 1, pause), *not_waiting],
            ends_with: [*(rewind if keep == "none" else [Let("cursor", at)]), *not_waiting, Return(ends_with)],
        }
        running = [Let("cursor", at), *only_if(stepwise, Let("waiting", 1)), Return(RUNNING)]
        skipped = [*not_waiting, *only_if(counts_skips, when("skips", "<=", count, [add_one("skips")]))]
        steps.append(when("cursor", "<=", at, [Tick(at, outcomes[SUCCESS], outcomes[FAILURE], running, skipped)]))
    steps += rewind
    steps += only_if(counts_skips, when("skips", "==", count, [*clear("skips"), *SKIP_WHILE_ACTIVE]), Let("skips", 0))

    halt = [Halt(0, count), *not_waiting, *only_if(keep != "always", Let("cursor", 0))]
    ranges = {"cursor": (0, count - 1), "skips": (0, count + 1)}
    return Definition([*steps, Return(goes_on)], halt, ranges, needs_state=keep != "none")


def arms(tests: int, context: Context) -> Definition:
    """`if` and `when`. An arm is halted when its test fails, or after an earlier one ticks."""
    count = len(context.skips)
    taken: list[Step] = [passing_on(at, [Halt(at + 1, count)], [Halt(at + 1, count)]) for at in range(count)]
    steps = [Branch(Holds(at), [taken[at]], [Halt(at, at + 1)]) for at in range(tests)]
    return Definition([*steps, *(taken[tests:] or [Return(FAILURE)])], [Halt(0, count)])


def switch(_: Settings, context: Context) -> Definition:
    """It halts the child that was running before it ticks another. One that was skipped is reset only at the end."""
    count, may_skip = len(context.skips), any(context.skips)
    forget = only_if(may_skip, Let("runner", 0))  # the number of the running child, counted from 1

    def case(at: int) -> Steps:
        if not may_skip:
            return [Halt(0, at), Halt(at + 1, count), passing_on(at)]
        leave = [when("runner", "==", other + 1, [Halt(other, other + 1)]) for other in range(count) if other != at]
        success, failure = ([Halt(0, count), *forget, Return(status)] for status in (SUCCESS, FAILURE))
        running = [Let("runner", at + 1), Return(RUNNING)]
        return [*leave, Tick(at, success, failure, running, [*forget, Return(SKIPPED)])]

    steps = [*(Branch(Holds(at), case(at)) for at in range(count - 1)), *case(count - 1)]
    return Definition(steps, [Halt(0, count), *forget], {"runner": (0, count)})


def if_then_else(_: Settings, context: Context) -> Definition:
    """It keeps to its branch while that runs. Without a third child, it does not reset a condition that fails."""
    count = len(context.skips)
    forget = [*only_if(any(context.states), Halt(0, count)), Let("cursor", 0)]
    otherwise: Steps = [Let("cursor", 2)] if count == 3 else [Return(FAILURE)]
    steps: list[Step] = [when("cursor", "==", 0, [Tick(0, [Let("cursor", 1)], otherwise, [Return(RUNNING)], THROW)])]
    steps += only_if(count == 3, when("cursor", "==", 2, [passing_on(2, forget)]))
    steps.append(passing_on(1, forget))
    halt = [Halt(0, count), Let("cursor", 0)]
    return Definition(steps, halt, {"cursor": (0, count - 1)}, needs_state=count == 2 and context.states[0])


def while_do_else(_: Settings, context: Context) -> Definition:
    """It asks again in each tick, and halts one branch before it ticks the other."""
    count = len(context.skips)
    stop = [Halt(0, count)]
    otherwise: Steps = [Halt(1, 2), passing_on(2, stop)] if count == 3 else [*stop, Return(FAILURE)]
    return Definition([Tick(0, [Halt(2, count), passing_on(1, stop)], otherwise, [Return(RUNNING)], THROW)], stop)


def pipeline(_: Settings, context: Context) -> Definition:
    """Nav2's PipelineSequence ticks earlier children again, and gets past one that runs if it has before."""
    count, may_skip = len(context.skips), all(context.skips)
    stop, acted = [Halt(0, count), Let("furthest", 0)], only_if(may_skip, Let("acted", 1))
    steps = only_if(may_skip, Let("acted", 0))
    for at in range(count):
        running = [*acted, when("furthest", "<=", at, [Let("furthest", at), Return(RUNNING)])]
        steps.append(Tick(at, acted, [*stop, Return(FAILURE)], running))
    steps += [*stop, *only_if(may_skip, when("acted", "==", 0, [Return(SKIPPED)])), Return(SUCCESS)]
    return Definition(steps, stop, {"furthest": (0, count - 1)})


def round_robin(settings: Settings, context: Context) -> Definition:
    """Nav2's RoundRobin starts after the child that last finished. Without `wrap`, its last child cannot succeed."""
    count, wraps = len(context.skips), settings["wrap"]
    reset = only_if(any(context.states), Halt(0, count))
    forget = clear("cursor", "failed")
    fail = [*reset, *forget, Return(FAILURE)]
    skip = [*reset, *forget, Let(STATE, IDLE), Return(SKIPPED)]
    all_were_skipped = only_if(all(context.skips), when("failed", "==", 0, skip))

    steps: list[Step] = [Let("tried", 0, "failed")]  # failures since the last success, and skips in this tick
    for at in [*range(count), *range(count - 1)] if wraps else range(count):
        onward = Let("cursor", (at + 1) % count)
        tried = [onward, add_one("tried"), when("tried", ">=", count, [*all_were_skipped, *fail])]
        success = [onward, Let("failed", 0), *reset, Return(SUCCESS)]
        tick = Tick(at, success, [add_one("failed"), *tried], [Return(RUNNING)], tried)
        if at == count - 1 and not wraps:
            tick = Tick(at, fail, fail, tick.running, [*tried, *fail])
        steps.append(when("cursor", "==", at, [tick]))
    ranges = {"cursor": (0, count - 1), "failed": (0, count), "tried": (0, count)}
    return Definition([*steps, *fail], [Halt(0, count), *forget], ranges, needs_state=True)
