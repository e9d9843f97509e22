"""The tick of each node that runs its children side by side."""

from xrl_rules.ir.controls import LARGEST_COUNT
from xrl_rules.lowering.controls.composites import Settings
from xrl_rules.lowering.controls.steps import (
    SKIP_WHILE_ACTIVE,
    THROW,
    Context,
    Definition,
    Halt,
    Let,
    Load,
    Return,
    Step,
    Tick,
    add_one,
    clear,
    only_if,
    when,
)
from xrl_rules.lowering.program import FAILURE, RUNNING, SUCCESS


def parallel(settings: Settings, context: Context) -> Definition:
    """py_trees ticks every child, and then any failure wins."""
    count, needs = len(context.skips), settings["needs"]
    needed = range(count) if needs in ("all", "one") else [int(number) - 1 for number in needs.split()]
    done = [] if settings["rerun"] or needs == "one" else [f"done{at}" for at in range(count)]
    stop, steps = [Halt(0, count), *clear(*done)], clear("failed", "seen")
    for at in range(count):
        seen = only_if(at in needed, Let("seen", 1))  # for "one" a success, else a child that has not
        success = seen if needs == "one" else [Let(register, 1) for register in done[at : at + 1]]
        unfinished = [] if needs == "one" else seen
        tick = Tick(at, success, [Let("failed", 1)], unfinished, unfinished)
        steps.append(when(done[at], "==", 0, [tick]) if done else tick)
    steps.append(when("failed", "==", 1, [*stop, Return(FAILURE)]))
    steps.append(when("seen", "==", int(needs == "one" and count > 0), [*stop, Return(SUCCESS)]))
    return Definition([*steps, Return(RUNNING)], stop)


class _Threshold:
    """A number of children, which a setting gives or reads from a key. A negative one counts back from all of them.

    After the `steps`, `value` is that number or the register that holds it, and `spare` the number of other children.
    The register `given` has the key's own value. A key that asks for more children than there are is an error.
    """

    def __init__(self, name: str, setting: int | str, count: int) -> None:
        self.given = f"{name}_given"
        self.steps: list[Step] = []
        self.ranges: dict[str, tuple[int, int]] = {}
        if isinstance(setting, int):
            number = _among(setting, count)
            self.value: int | str = number
            self.spare: int | str = count - number
            return
        self.value, self.spare = f"{name}_limit", f"{name}_spare"
        self.ranges = {self.given: (-LARGEST_COUNT, count), self.value: (0, count), self.spare: (0, count)}
        self.steps = [Load(self.given, setting, THROW), Let(self.value, 0), Let(self.spare, count)]
        for given in range(-count, count + 1):
            number = _among(given, count)
            self.steps.append(when(self.given, "==", given, [Let(self.value, number), Let(self.spare, count - number)]))


def _among(threshold: int, count: int) -> int:
    return threshold if threshold >= 0 else max(count + threshold + 1, 0)


def quorum(settings: Settings, context: Context) -> Definition:
    """BehaviorTree.CPP's Parallel ends as soon as its counts decide it. Version 3 counts afresh in each tick."""
    count, recount, wanted = len(context.skips), settings["recount"], settings["success"]
    to_win, to_lose = _Threshold("success", wanted, count), _Threshold("failure", settings["failure"], count)
    results = [f"result{at}" for at in range(count)]  # 1 after a success, and 2 after a failure
    stop = [Halt(0, count), *clear("successes", "failures", *results)]
    succeed, fail = [*stop, Return(SUCCESS)], [*stop, Return(FAILURE)]
    lost = [when("failures", ">", to_win.spare, fail), when("failures", "==", to_lose.value, fail)]
    won: list[Step] = [when("successes", "==" if recount else ">=", to_win.value, succeed)]

    # With a negative threshold, a child that is skipped in this tick counts as one that has succeeded.
    counts_skips = any(context.skips) and (isinstance(wanted, str) or wanted < 0)
    passed = only_if(counts_skips, add_one("passed"))
    if counts_skips:
        won_with_skips = when("passed", ">=", to_win.value, succeed)
        won.append(when(to_win.given, "<", 0, [won_with_skips]) if isinstance(wanted, str) else won_with_skips)
    may_skip = all(context.skips)
    acted = only_if(may_skip, Let("acted", 1))
    count_success, count_failure = [add_one("successes"), *passed], [add_one("failures")]

    steps = [*to_win.steps, *to_lose.steps, *only_if(recount, *clear("successes", "failures"))]
    steps += [*only_if(may_skip, Let("acted", 0)), *only_if(counts_skips, Let("passed", 0, "successes"))]
    for at, result in enumerate(results):
        success = [Let(result, 1), *acted, *only_if(not recount, *count_success)]
        failure = [Let(result, 2), *acted, *only_if(not recount, *count_failure)]
        steps.append(when(result, "==", 0, [Tick(at, success, failure, acted, passed)], acted))
        if recount:
            steps += [when(result, "==", 1, [*count_success, *won]), when(result, "==", 2, [*count_failure, *lost])]
        else:
            steps += [*won, *lost]
    steps += only_if(may_skip, when("acted", "==", 0, SKIP_WHILE_ACTIVE))
    ranges = dict.fromkeys(("successes", "failures", "passed"), (0, count)) | dict.fromkeys(results, (0, 2))
    return Definition([*steps, Return(RUNNING)], stop, ranges | to_win.ranges | to_lose.ranges)


def join(settings: Settings, context: Context) -> Definition:
    """BehaviorTree.CPP's ParallelAll waits for every child."""
    count, may_skip = len(context.skips), all(context.skips)
    to_lose = _Threshold("failure", settings["failure"], count)
    forget = clear("failures", *(f"done{at}" for at in range(count)))
    acted = only_if(may_skip, Let("acted", 1))
    steps = [*to_lose.steps, Let("busy", 0), *only_if(may_skip, Let("acted", 0))]
    for at in range(count):
        done = [Let(f"done{at}", 1), *acted]
        tick = Tick(at, done, [*done, add_one("failures")], [Let("busy", 1)])
        steps.append(when(f"done{at}", "==", 0, [tick], acted))
    steps.append(when("busy", "==", 1, [Return(RUNNING)]))
    steps += only_if(may_skip, when("acted", "==", 0, SKIP_WHILE_ACTIVE))
    steps += only_if(any(context.skips), Halt(0, count))
    steps += [when("failures", ">=", to_lose.value, [*forget, Return(FAILURE)]), *forget, Return(SUCCESS)]
    return Definition(steps, [Halt(0, count), *forget], {"failures": (0, count)} | to_lose.ranges)
