"""The tick of each node that runs its children side by side."""

from xrl_rules.ir.controls import LARGEST_COUNT
from xrl_rules.lowering.controls.steps import (
    SKIP_WHILE_ACTIVE,
    THROW,
    Context,
    ControlStep,
    Definition,
    Halt,
    Let,
    Load,
    Return,
    Settings,
    Tick,
    add_one,
    clear,
    only_if,
    when,
)
from xrl_rules.lowering.program import FAILURE, RUNNING, SUCCESS


def parallel(settings: Settings, context: Context) -> Definition:
    """The Parallel of py_trees. It ticks its children, then fails if any has, and succeeds once those it `needs` have.

    A child that has succeeded is not ticked again, unless the node has `rerun`.
    """
    count = context.child_count
    needs = settings["needs"]
    needs_one = needs == "one"
    needed = range(count) if needs in ("all", "one") else [int(number) - 1 for number in needs.split()]
    remembers = not settings["rerun"] and not needs_one
    done = [f"done{child}" for child in range(count)] if remembers else []
    stop = [Halt(0, count), *clear(*done)]

    # If one child is needed, `seen` says that one has succeeded. Otherwise it says that a needed child has not.
    steps = clear("failed", "seen")
    for child in range(count):
        if needs_one:
            success: list[ControlStep] = [Let("seen", 1)]
            unfinished = []
        else:
            success = [Let(done[child], 1)] if remembers else []
            unfinished = only_if(child in needed, Let("seen", 1))
        tick = Tick(child, success, failure=[Let("failed", 1)], running=unfinished, skipped=unfinished)
        steps.append(when(done[child], "==", 0, [tick]) if remembers else tick)
    seen_on_success = 1 if needs_one and count > 0 else 0
    steps.append(when("failed", "==", 1, [*stop, Return(FAILURE)]))
    steps.append(when("seen", "==", seen_on_success, [*stop, Return(SUCCESS)]))
    steps.append(Return(RUNNING))
    return Definition(steps, halt=stop)


class _Threshold:
    """A number of children, which a setting gives or reads from a key. A negative one counts back from all of them.

    After the `steps`, `value` is that number or the register that holds it, and `spare` the number of other children.
    The register `given` has the key's own value. A key that asks for more children than there are is an error.
    """

    def __init__(self, name: str, setting: int | str, count: int) -> None:
        self.given = f"{name}_given"
        self.steps: list[ControlStep] = []
        self.ranges: dict[str, tuple[int, int]] = {}
        if isinstance(setting, int):
            number = _number_of_children(setting, count)
            self.value: int | str = number
            self.spare: int | str = count - number
            return
        self.value = f"{name}_limit"
        self.spare = f"{name}_spare"
        self.ranges = {self.given: (-LARGEST_COUNT, count), self.value: (0, count), self.spare: (0, count)}
        self.steps = [Load(self.given, setting, otherwise=THROW), Let(self.value, 0), Let(self.spare, count)]
        for given in range(-count, count + 1):
            number = _number_of_children(given, count)
            self.steps.append(when(self.given, "==", given, [Let(self.value, number), Let(self.spare, count - number)]))


def _number_of_children(threshold: int, count: int) -> int:
    """How many of `count` children a threshold stands for: -1 is all of them, -2 all but one, and so on."""
    return threshold if threshold >= 0 else max(count + threshold + 1, 0)


def quorum(settings: Settings, context: Context) -> Definition:
    """BehaviorTree.CPP's Parallel, which ends as soon as enough children have succeeded or failed to decide it.

    Version 3, `recount`, counts the results afresh in each tick.
    """
    count = context.child_count
    recount = settings["recount"]
    wanted = settings["success"]
    to_win = _Threshold("success", wanted, count)
    to_lose = _Threshold("failure", settings["failure"], count)
    may_skip = all(context.skips)
    # With a negative threshold, a child that is skipped in this tick counts as one that has succeeded.
    counts_skips = any(context.skips) and (isinstance(wanted, str) or wanted < 0)

    results = [f"result{child}" for child in range(count)]  # 1 after a success, and 2 after a failure
    stop = [Halt(0, count), *clear("successes", "failures", *results)]
    succeed = [*stop, Return(SUCCESS)]
    fail = [*stop, Return(FAILURE)]
    end_if_lost = [when("failures", ">", to_win.spare, fail), when("failures", "==", to_lose.value, fail)]
    end_if_won = [when("successes", "==" if recount else ">=", to_win.value, succeed)]
    if counts_skips:
        won_with_skips = when("passed", ">=", to_win.value, succeed)
        end_if_won.append(when(to_win.given, "<", 0, [won_with_skips]) if isinstance(wanted, str) else won_with_skips)
    acted = only_if(may_skip, Let("acted", 1))  # some child was not skipped
    count_passed = only_if(counts_skips, add_one("passed"))
    count_success = [add_one("successes"), *count_passed]
    count_failure = [add_one("failures")]

    steps = [*to_win.steps, *to_lose.steps]
    if recount:
        steps += clear("successes", "failures")
    if may_skip:
        steps.append(Let("acted", 0))
    if counts_skips:
        steps.append(Let("passed", 0, source="successes"))
    for child, result in enumerate(results):
        success = [Let(result, 1), *acted]
        failure = [Let(result, 2), *acted]
        if recount:
            decide = [
                when(result, "==", 1, [*count_success, *end_if_won]),
                when(result, "==", 2, [*count_failure, *end_if_lost]),
            ]
        else:
            success += count_success
            failure += count_failure
            decide = [*end_if_won, *end_if_lost]
        tick = Tick(child, success, failure, running=acted, skipped=count_passed)
        steps.append(when(result, "==", 0, [tick], acted))
        steps += decide
    if may_skip:
        steps.append(when("acted", "==", 0, SKIP_WHILE_ACTIVE))
    steps.append(Return(RUNNING))

    ranges = dict.fromkeys(("successes", "failures", "passed"), (0, count)) | dict.fromkeys(results, (0, 2))
    return Definition(steps, halt=stop, ranges=ranges | to_win.ranges | to_lose.ranges)


def join(settings: Settings, context: Context) -> Definition:
    """BehaviorTree.CPP's ParallelAll, which waits for every child, and then fails if enough of them have failed."""
    count = context.child_count
    may_skip = all(context.skips)
    to_lose = _Threshold("failure", settings["failure"], count)
    done = [f"done{child}" for child in range(count)]
    forget = clear("failures", *done)
    acted = only_if(may_skip, Let("acted", 1))  # some child was not skipped

    steps = [*to_lose.steps, Let("busy", 0)]
    if may_skip:
        steps.append(Let("acted", 0))
    for child in range(count):
        finish = [Let(done[child], 1), *acted]
        tick = Tick(child, success=finish, failure=[*finish, add_one("failures")], running=[Let("busy", 1)])
        steps.append(when(done[child], "==", 0, [tick], acted))
    steps.append(when("busy", "==", 1, [Return(RUNNING)]))
    if may_skip:
        steps.append(when("acted", "==", 0, SKIP_WHILE_ACTIVE))
    if any(context.skips):
        steps.append(Halt(0, count))
    steps.append(when("failures", ">=", to_lose.value, [*forget, Return(FAILURE)]))
    steps += [*forget, Return(SUCCESS)]
    return Definition(steps, halt=[Halt(0, count), *forget], ranges={"failures": (0, count)} | to_lose.ranges)
