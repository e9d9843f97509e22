"""The tick of each node that goes through its children in some order, or picks one of them."""

from xrl_rules.lowering.controls.steps import (
    IDLE,
    SKIP_WHILE_ACTIVE,
    STATE,
    THROW,
    Branch,
    Context,
    ControlStep,
    Definition,
    Halt,
    Holds,
    Let,
    Return,
    Settings,
    Steps,
    Tick,
    add_one,
    clear,
    only_if,
    other_outcome,
    tick_and_return,
    when,
)
from xrl_rules.lowering.program import FAILURE, RUNNING, SKIPPED, SUCCESS


def series(settings: Settings, context: Context, goes_on: int) -> Definition:
    """A sequence or a selector. It goes on to its next child after the status `goes_on`, `SUCCESS` for a sequence."""
    return _with_memory(settings, context, goes_on) if settings["memory"] else _reactive(context, goes_on)


def _reactive(context: Context, goes_on: int) -> Definition:
    """A sequence or a selector that starts at its first child in each tick, and halts any that it no longer reaches."""
    count = context.child_count
    ends_with = other_outcome(goes_on)
    may_skip = count > 0 and all(context.skips)

    steps: list[ControlStep] = []
    if may_skip:
        steps.append(Let("acted", 0))  # whether some child was not skipped
    for child in range(count):
        halt_later = Halt(child + 1, count)
        after = {goes_on: only_if(may_skip, Let("acted", 1)), ends_with: [halt_later, Return(ends_with)]}
        running = [halt_later, Return(RUNNING)]
        steps.append(Tick(child, after[SUCCESS], after[FAILURE], running, skipped=[Halt(child, child + 1)]))
    if may_skip:
        steps.append(when("acted", "==", 0, SKIP_WHILE_ACTIVE))
    steps.append(Return(goes_on))
    return Definition(steps, halt=[Halt(0, count)])


def _with_memory(settings: Settings, context: Context, goes_on: int) -> Definition:
    """A sequence or a selector that resumes at the child in its register `cursor`.

    It is skipped if it has counted as many skips as it has children. BehaviorTree.CPP clears that count only when the
    node is reset or gets to its end, so under a parent that keeps it the skips of several rounds add up.
    """
    count = context.child_count
    keep = settings["keep"]
    stepwise = settings["stepwise"]
    ends_with = other_outcome(goes_on)
    counts_skips = any(context.skips) and (all(context.skips) or context.kept)

    # The register `waiting` says that the child at the cursor is running.
    start_waiting = only_if(stepwise, Let("waiting", 1))
    stop_waiting = only_if(stepwise, Let("waiting", 0))
    count_skip = only_if(counts_skips, when("skips", "<=", count, [add_one("skips")]))
    rewind = only_if(any(context.skips), Halt(0, count))
    rewind.append(Let("cursor", 0))

    steps: list[ControlStep] = []
    if counts_skips:
        steps.append(when(STATE, "==", IDLE, clear("skips")))
    for child in range(count):
        stay = [Let("cursor", child)]
        pause = when("waiting", "==", 0, [Let("cursor", child + 1), Return(RUNNING)])
        move_cursor = rewind if keep == "none" else stay
        after = {
            goes_on: [*only_if(stepwise and child < count - 1, pause), *stop_waiting],
            ends_with: [*move_cursor, *stop_waiting, Return(ends_with)],
        }
        running = [*stay, *start_waiting, Return(RUNNING)]
        tick = Tick(child, after[SUCCESS], after[FAILURE], running, skipped=[*stop_waiting, *count_skip])
        steps.append(when("cursor", "<=", child, [tick]))
    steps += rewind
    if counts_skips:
        steps.append(when("skips", "==", count, [Let("skips", 0), *SKIP_WHILE_ACTIVE]))
        steps.append(Let("skips", 0))
    steps.append(Return(goes_on))

    halt = [Halt(0, count), *stop_waiting]
    if keep != "always":
        halt.append(Let("cursor", 0))
    ranges = {"cursor": (0, count - 1), "skips": (0, count + 1)}
    return Definition(steps, halt, ranges, needs_state=keep != "none")


def arms(condition_count: int, context: Context) -> Definition:
    """An `if` or a `when`. The first children each have a condition, and one further child is the `else`.

    A child is halted when its condition is false, or after an earlier child has ticked.
    """
    count = context.child_count

    def take(child: int) -> Tick:
        halt_later = [Halt(child + 1, count)]
        return tick_and_return(child, finished=halt_later, running=halt_later)

    steps: list[ControlStep] = [Branch(Holds(arm), [take(arm)], [Halt(arm, arm + 1)]) for arm in range(condition_count)]
    has_else = count > condition_count
    steps.append(take(count - 1) if has_else else Return(FAILURE))
    return Definition(steps, halt=[Halt(0, count)])


def switch(_: Settings, context: Context) -> Definition:
    """A `switch` ticks the child of the first case that holds, or else its last child.

    It halts the child that was running before it ticks another. One that was skipped is reset only at the end.
    """
    count = context.child_count
    may_skip = any(context.skips)
    forget = only_if(may_skip, Let("runner", 0))  # the number of the running child, counted from 1

    def take(child: int) -> Steps:
        if not may_skip:
            return [Halt(0, child), Halt(child + 1, count), tick_and_return(child)]
        others = [other for other in range(count) if other != child]
        halt_runner = [when("runner", "==", other + 1, [Halt(other, other + 1)]) for other in others]
        tick = Tick(
            child,
            success=[Halt(0, count), *forget, Return(SUCCESS)],
            failure=[Halt(0, count), *forget, Return(FAILURE)],
            running=[Let("runner", child + 1), Return(RUNNING)],
            skipped=[*forget, Return(SKIPPED)],
        )
        return [*halt_runner, tick]

    steps: list[ControlStep] = [Branch(Holds(case), take(case)) for case in range(count - 1)]
    steps += take(count - 1)
    return Definition(steps, halt=[Halt(0, count), *forget], ranges={"runner": (0, count)})


def if_then_else(_: Settings, context: Context) -> Definition:
    """An `if_then_else` ticks its first child to choose a branch, and keeps to the branch for as long as that runs.

    Without a third child, it does not reset a first child that fails.
    """
    count = context.child_count
    has_else = count == 3
    forget = only_if(any(context.states), Halt(0, count))
    forget.append(Let("cursor", 0))

    on_failure = Let("cursor", 2) if has_else else Return(FAILURE)
    choose = Tick(0, success=[Let("cursor", 1)], failure=[on_failure], running=[Return(RUNNING)], skipped=THROW)
    steps: list[ControlStep] = [when("cursor", "==", 0, [choose])]
    if has_else:
        steps.append(when("cursor", "==", 2, [tick_and_return(2, finished=forget)]))
    steps.append(tick_and_return(1, finished=forget))

    halt = [Halt(0, count), Let("cursor", 0)]
    return Definition(steps, halt, ranges={"cursor": (0, count - 1)}, needs_state=not has_else and context.states[0])


def while_do_else(_: Settings, context: Context) -> Definition:
    """A `while_do_else` ticks its first child in each tick to choose a branch, and halts the other branch first."""
    count = context.child_count
    stop = [Halt(0, count)]
    do_branch = [Halt(2, count), tick_and_return(1, finished=stop)]
    else_branch = [Halt(1, 2), tick_and_return(2, finished=stop)] if count == 3 else [*stop, Return(FAILURE)]
    choose = Tick(0, success=do_branch, failure=else_branch, running=[Return(RUNNING)], skipped=THROW)
    return Definition([choose], halt=stop)


def pipeline(_: Settings, context: Context) -> Definition:
    """Nav2's PipelineSequence ticks earlier children again, and gets past a running child that it has passed before."""
    count = context.child_count
    may_skip = all(context.skips)
    stop = [Halt(0, count), Let("furthest", 0)]
    acted = only_if(may_skip, Let("acted", 1))  # some child was not skipped

    steps = only_if(may_skip, Let("acted", 0))
    for child in range(count):
        wait_if_furthest = when("furthest", "<=", child, [Let("furthest", child), Return(RUNNING)])
        steps.append(Tick(child, success=acted, failure=[*stop, Return(FAILURE)], running=[*acted, wait_if_furthest]))
    steps += stop
    if may_skip:
        steps.append(when("acted", "==", 0, [Return(SKIPPED)]))
    steps.append(Return(SUCCESS))
    return Definition(steps, halt=stop, ranges={"furthest": (0, count - 1)})


def round_robin(settings: Settings, context: Context) -> Definition:
    """Nav2's RoundRobin starts after the child that last finished. Without `wrap`, its last child cannot succeed."""
    count = context.child_count
    wraps = settings["wrap"]
    reset = only_if(any(context.states), Halt(0, count))
    forget = clear("cursor", "failed")
    fail = [*reset, *forget, Return(FAILURE)]
    skip = [*reset, *forget, Let(STATE, IDLE), Return(SKIPPED)]
    skip_unless_failed = only_if(all(context.skips), when("failed", "==", 0, skip))

    order = list(range(count))
    if wraps:
        order += range(count - 1)  # a round that starts at a later child goes on from the first
    steps: list[ControlStep] = [
        Let("tried", 0, source="failed")
    ]  # failures since the last success, and skips in this tick
    for child in order:
        advance = Let("cursor", (child + 1) % count)
        try_next = [advance, add_one("tried"), when("tried", ">=", count, [*skip_unless_failed, *fail])]
        if child == count - 1 and not wraps:
            tick = Tick(child, success=fail, failure=fail, running=[Return(RUNNING)], skipped=[*try_next, *fail])
        else:
            tick = Tick(
                child,
                success=[advance, Let("failed", 0), *reset, Return(SUCCESS)],
                failure=[add_one("failed"), *try_next],
                running=[Return(RUNNING)],
                skipped=try_next,
            )
        steps.append(when("cursor", "==", child, [tick]))
    steps += fail

    ranges = {"cursor": (0, count - 1), "failed": (0, count), "tried": (0, count)}
    return Definition(steps, halt=[Halt(0, count), *forget], ranges=ranges, needs_state=True)
