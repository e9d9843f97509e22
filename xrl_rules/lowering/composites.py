"""The tick of each node that has several children.

Each function takes the node's settings, and for each child whether it can be skipped.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from xrl_rules.errors import LimitError
from xrl_rules.ir.policy import MAX_NODES
from xrl_rules.lowering.program import ERROR, FAILURE, RUNNING, SKIPPED, SUCCESS
from xrl_rules.lowering.steps import (
    Branch,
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
    when,
)

Settings = dict[str, Any]
Skips = Sequence[bool]


def passing_on(child: int, finished: Steps = (), running: Steps = ()) -> Tick:
    """Tick the child and return its status, after some more steps."""
    success, failure, skipped = ([*finished, Return(status)] for status in (SUCCESS, FAILURE, SKIPPED))
    return Tick(child, success, failure, [*running, Return(RUNNING)], skipped)


def unrolled(times: int) -> range:
    if times > MAX_NODES:
        raise LimitError(f"a loop of {times:,} rounds within one tick passes the limit of {MAX_NODES:,} nodes")
    return range(times)


def series(settings: Settings, skips: Skips, goes_on: int) -> Definition:
    """A sequence goes on after a success, and a selector after a failure."""
    count, memory, keep, stepwise = len(skips), settings["memory"], settings["keep"], settings["stepwise"]
    acted = ["acted"] * (count > 0 and all(skips))  # some child was not skipped
    waiting = ["waiting"] * (stepwise or keep == "failure")  # a child is running
    forget = clear(*["cursor"] * memory, *waiting, *acted)
    steps: list[Step] = [] if memory else clear(*acted)
    for at in range(count):
        stay: list[Step] = [Let("cursor", at)] if memory else [Halt(at + 1, count)]
        passed: list[Step] = [Let(register, 1) for register in acted]
        if stepwise and at < count - 1:
            passed.append(when("waiting", "==", 0, [Let("cursor", at + 1), Return(RUNNING)]))
        passed += clear(*waiting)
        if keep == "none":
            ended = [*(forget if memory else stay), Return(SUCCESS + FAILURE - goes_on)]
        else:
            ended = [
                *stay,
                *clear(*waiting),
                *(Let(r, int(at > 0)) for r in acted),
                Return(SUCCESS + FAILURE - goes_on),
            ]
        running = [*stay, *(Let(register, 1) for register in waiting), Return(RUNNING)]
        tick = Tick(at, *((passed, ended) if goes_on == SUCCESS else (ended, passed)), running, clear(*waiting))
        steps.append(when("cursor", "<=", at, [tick]) if memory else tick)
    steps += [when(register, "==", 0, [*forget, Return(SKIPPED)]) for register in acted]
    halted: dict[str, Steps] = {
        "none": forget,
        "failure": [when("waiting", "==", 1, forget)],
        "always": [*clear(*waiting), *(when("cursor", ">", 0, [Let(register, 1)]) for register in acted)],
    }
    return Definition([*steps, *forget, Return(goes_on)], [Halt(0, count), *halted[keep]], {"cursor": count - 1})


def arms(tests: int, skips: Skips) -> Definition:
    """`if` and `when`. An arm is halted when its test fails, or after an earlier one ticks."""
    count = len(skips)
    taken: list[Step] = [passing_on(at, *[[Halt(at + 1, count)]] * 2) for at in range(count)]
    steps = [Branch(Holds(at), [taken[at]], [Halt(at, at + 1)]) for at in range(tests)]
    return Definition([*steps, *(taken[tests:] or [Return(FAILURE)])], [Halt(0, count)])


def switch(_: Settings, skips: Skips) -> Definition:
    count = len(skips)
    *cases, default = ([Halt(0, at), Halt(at + 1, count), passing_on(at)] for at in range(count))
    return Definition([*(Branch(Holds(at), case) for at, case in enumerate(cases)), *default], [Halt(0, count)])


def parallel(settings: Settings, skips: Skips) -> Definition:
    """py_trees ticks every child, and then any failure wins."""
    count, needs = len(skips), settings["needs"]
    needed = range(count) if needs in ("all", "one") else [int(number) - 1 for number in needs.split()]
    done = [] if settings["rerun"] or needs == "one" else [f"done{at}" for at in range(count)]
    stop, steps = [Halt(0, count), *clear(*done)], clear("failed", "seen")
    for at in range(count):
        seen: list[Step] = [Let("seen", 1)] * (at in needed)  # for "one" a success, else a child that has not
        success = seen if needs == "one" else [Let(register, 1) for register in done[at : at + 1]]
        unfinished = [] if needs == "one" else seen
        tick = Tick(at, success, [Let("failed", 1)], unfinished, unfinished)
        steps.append(when(done[at], "==", 0, [tick]) if done else tick)
    steps.append(when("failed", "==", 1, [*stop, Return(FAILURE)]))
    steps.append(when("seen", "==", int(needs == "one" and count > 0), [*stop, Return(SUCCESS)]))
    return Definition([*steps, Return(RUNNING)], stop)


def _threshold(value: int, count: int) -> int:
    """A negative number counts back from all of the children."""
    return value if value >= 0 else max(count + value + 1, 0)


def quorum(settings: Settings, skips: Skips) -> Definition:
    """BehaviorTree.CPP's Parallel ends as soon as its counts decide it. Version 3 counts afresh in each tick."""
    count, recount = len(skips), settings["recount"]
    successes, failures = (_threshold(settings[name], count) for name in ("success", "failure"))
    skips_count = settings["success"] < 0 and any(skips)
    stop = [Halt(0, count), *clear("successes", "failures", *(f"result{at}" for at in range(count)))]
    succeed, fail = [*stop, Return(SUCCESS)], [*stop, Return(FAILURE)]
    won = [when("passed" if skips_count else "successes", "==" if recount else ">=", successes, succeed)]
    lost = [when("failures", ">", count - successes, fail), when("failures", "==", failures, fail)]
    steps = [*clear(*["successes", "failures"] * recount, "acted"), *[Let("passed", 0, "successes")] * skips_count]
    for at in range(count):
        result, passed = f"result{at}", [add_one("passed")] * skips_count
        success, failure = [add_one("successes"), *passed], [add_one("failures")]
        acted = [Let("acted", 1)] * all(skips)
        outcomes = [
            [Let(result, 1), *acted, *success * (not recount)],
            [Let(result, 2), *acted, *failure * (not recount)],
        ]
        steps.append(when(result, "==", 0, [Tick(at, outcomes[0], outcomes[1], acted, passed)], acted))
        steps += (
            [when(result, "==", 1, [*success, *won]), when(result, "==", 2, [*failure, *lost])]
            if recount
            else won + lost
        )
    steps += [when("acted", "==", 0, [Return(SKIPPED)])] * all(skips)
    registers = dict.fromkeys(("successes", "failures", "passed"), count) | {f"result{at}": 2 for at in range(count)}
    return Definition([*steps, Return(RUNNING)], stop, registers)


def join(settings: Settings, skips: Skips) -> Definition:
    """BehaviorTree.CPP's ParallelAll waits for every child."""
    count = len(skips)
    stop, acted = clear("failures", *(f"done{at}" for at in range(count))), [Let("acted", 1)]
    steps = clear("busy", "acted")
    for at in range(count):
        done = [Let(f"done{at}", 1), *acted]
        steps.append(
            when(f"done{at}", "==", 0, [Tick(at, done, [*done, add_one("failures")], [Let("busy", 1)])], acted)
        )
    steps.append(when("busy", "==", 1, [Return(RUNNING)]))
    steps += [when("acted", "==", 0, [Return(SKIPPED)])] * all(skips)
    steps.append(when("failures", ">=", _threshold(settings["failure"], count), [*stop, Return(FAILURE)]))
    return Definition([*steps, *stop, Return(SUCCESS)], [Halt(0, count), *stop], {"failures": count})


def if_then_else(_: Settings, skips: Skips) -> Definition:
    """It keeps to its branch while that runs."""
    count, forget = len(skips), clear("cursor")
    otherwise: Steps = [Let("cursor", 2)] if count == 3 else [Return(FAILURE)]
    steps = [
        when("cursor", "==", 0, [Tick(0, [Let("cursor", 1)], otherwise, [Return(RUNNING)], [Return(ERROR)])]),
        when("cursor", "==", 1, [passing_on(1, forget)], [passing_on(2, forget)] if count == 3 else [Return(ERROR)]),
    ]
    return Definition(steps, [Halt(0, count), *forget], {"cursor": count - 1})


def while_do_else(_: Settings, skips: Skips) -> Definition:
    """It asks again in each tick, and halts one branch before it ticks the other."""
    stop = [Halt(0, len(skips))]
    otherwise: Steps = [Halt(1, 2), passing_on(2, stop)] if len(skips) == 3 else [*stop, Return(FAILURE)]
    tick = Tick(0, [Halt(2, len(skips)), passing_on(1, stop)], otherwise, [Return(RUNNING)], [Return(ERROR)])
    return Definition([tick], stop, keeps=[0])


def pipeline(_: Settings, skips: Skips) -> Definition:
    """Nav2's PipelineSequence ticks earlier children again, and gets past one that runs if it has before."""
    count = len(skips)
    stop, acted, steps = [Halt(0, count), Let("furthest", 0)], [Let("acted", 1)] * all(skips), clear("acted")
    for at in range(count):
        running = [*acted, when("furthest", "<=", at, [Let("furthest", at), Return(RUNNING)])]
        steps.append(Tick(at, acted, [*stop, Return(FAILURE)], running))
    steps += [*stop, *[when("acted", "==", 0, [Return(SKIPPED)])] * all(skips), Return(SUCCESS)]
    return Definition(steps, stop, {"furthest": count - 1}, keeps=range(count))


def recovery(settings: Settings, _: Skips) -> Definition:
    """Nav2's RecoveryNode: after a failure of the first child, tick the second, and if that succeeds try again."""
    retries, forget = settings["retries"], clear("recovering", "tries", "busy")
    running, fail = [Let("busy", 1), Return(RUNNING)], [*forget, Return(FAILURE)]
    failed = [when("tries", ">=", retries, fail), Let("recovering", 1)]
    attempt = Tick(0, [*forget, Return(SUCCESS)], failed, running, [*forget, Return(SKIPPED)])
    recover = Tick(
        1, [add_one("tries"), Let("recovering", 0)], fail, running, [*clear("recovering", "busy"), Return(FAILURE)]
    )
    steps = [step for _ in unrolled(retries) for step in (when("recovering", "==", 0, [attempt]), recover)]
    last = replace(attempt, failure=fail)
    return Definition([*steps, last], [Halt(0, 2), when("busy", "==", 1, forget)], {"tries": retries})


def round_robin(settings: Settings, skips: Skips) -> Definition:
    """Nav2's RoundRobin starts after the child that last finished. Without `wrap`, its last child always fails it."""
    count, forget = len(skips), clear("cursor", "failed", "busy")
    fail: list[Step] = [*forget, Return(FAILURE)]
    exhausted = [when("failed", "==", 0, [*forget, Return(SKIPPED)])] * all(skips) + fail
    steps: list[Step] = [Let("tried", 0, "failed")]
    for at in [*range(count), *range(count - 1)] if settings["wrap"] else range(count):
        onward = [Let("cursor", (at + 1) % count)]
        skipped = [*onward, add_one("tried"), when("tried", ">=", count, exhausted)]
        success = [*onward, *clear("failed", "busy"), Return(SUCCESS)]
        tick = Tick(at, success, [add_one("failed"), *skipped], [Let("busy", 1), Return(RUNNING)], skipped)
        if at == count - 1 and not settings["wrap"]:
            tick = Tick(at, fail, fail, tick.running, fail)
        steps.append(when("cursor", "==", at, [tick]))
    registers = {"cursor": count - 1, "failed": count, "tried": count}
    return Definition([*steps, *fail], [Halt(0, count), when("busy", "==", 1, forget)], registers)
