"""The tick of each node that has one child."""

from xrl_rules.errors import UnsupportedError
from xrl_rules.ir.controls import STATUSES, status_map
from xrl_rules.ir.nodes import Control
from xrl_rules.lowering.composites import Settings, Skips, passing_on, unrolled
from xrl_rules.lowering.program import FAILURE, RUNNING, SKIPPED, SUCCESS, code_of
from xrl_rules.lowering.steps import (
    Branch,
    Definition,
    Expired,
    Halt,
    Holds,
    Let,
    Restart,
    Return,
    Run,
    Step,
    Steps,
    Tick,
    add_one,
    clear,
    when,
)

_CHILD = Halt(0, 1)


def transparent(_: Settings, skips: Skips) -> Definition:
    return Definition([passing_on(0)], [_CHILD]) if skips else Definition([Return(SUCCESS)], [])


def mapped(node: Control) -> Definition:
    """A child that runs while this node finishes is halted."""
    changes = status_map(node)
    success, failure, running, skipped = (code_of(changes.get(status, status)) for status in STATUSES)
    halts: Steps = [] if running == RUNNING else [_CHILD]
    tick = Tick(0, [Return(success)], [Return(failure)], [*halts, Return(running)], [Return(skipped)])
    return Definition([tick], [_CHILD])


def loop(settings: Settings, _: Skips, again: int) -> Definition:
    """`retry` goes again after a failure, and `repeat` after a success, up to `times` in all; -1 is for ever.

    The pace is one try a tick; or one, but two if the first was running already; or all within one tick.
    """
    times, pace = settings["times"], settings["pace"]
    if times == 0 or times < -1:
        return Definition([Return(again)], [])
    if times < 0 and pace == "eager":
        raise UnsupportedError("it can loop for ever within one tick")
    waiting = ["waiting"] * (pace == "stepwise")
    forget = clear(*["count"] * (times > 0), *waiting)
    counted: list[Step] = [add_one("count"), when("count", ">=", times, [*forget, Return(again)])] * (times > 0)
    counted += [when(register, "==", 0, [Return(RUNNING)], clear(register)) for register in waiting]
    other = [*forget, Return(SUCCESS + FAILURE - again)]
    running = [*(Let(register, 1) for register in waiting), Return(RUNNING)]
    tick = Tick(0, *((counted, other) if again == SUCCESS else (other, counted)), running, [*forget, Return(SKIPPED)])
    tries = [tick for _ in unrolled({"tick": 1, "stepwise": 1 if times == 1 else 2, "eager": times}[pace])]
    return Definition([*tries, Return(RUNNING)], [_CHILD, *forget], {"count": times})


def run_once(settings: Settings, _: Skips) -> Definition:
    """It remembers its child's result for good."""
    latched = [when("result", "==", 1 + s, [Return(SKIPPED if settings["skip"] else s)]) for s in (SUCCESS, FAILURE)]
    failure = [*[Let("result", 1 + FAILURE)] * (not settings["until_success"]), Return(FAILURE)]
    tick = Tick(0, [Let("result", 1 + SUCCESS), Return(SUCCESS)], failure, [Return(RUNNING)], [Return(SKIPPED)])
    return Definition([*latched, tick], [_CHILD], {"result": 2})


def timeout(settings: Settings, skips: Skips) -> Definition:
    """BehaviorTree.CPP looks at the clock before it ticks the child; py_trees, `late`, after."""
    if not settings["seconds"] and not settings["late"]:
        return transparent(settings, skips)
    stop = [_CHILD, Let("started", 0)]
    check = [Branch(Expired(), [*stop, Return(FAILURE)])]
    start = when("started", "==", 0, [Let("started", 1), Restart()], () if settings["late"] else check)
    return Definition([start, passing_on(0, clear("started"), check if settings["late"] else ())], stop)


def delay(_: Settings, __: Skips) -> Definition:
    steps = [
        when("phase", "==", 0, [Let("phase", 1), Restart(), Return(RUNNING)]),
        when("phase", "==", 1, [Branch(Expired(), [Let("phase", 2)], [Return(RUNNING)])]),
        passing_on(0, clear("phase")),
    ]
    return Definition(steps, [_CHILD, *clear("phase")], {"phase": 2})


def rate(kept: bool) -> Definition:
    """Nav2's RateController waits only under a parent that ticks it again without resetting it."""
    if not kept:
        return Definition([passing_on(0)], [_CHILD])
    steps = [
        when("phase", "==", 0, [Restart()]),
        when("phase", "==", 2, [Branch(Expired(), [], [Return(RUNNING)])]),
        Let("phase", 2),
        Tick(0, [Restart(), Return(SUCCESS)], [Return(FAILURE)], [Let("phase", 1), Return(RUNNING)], [Return(SKIPPED)]),
    ]
    return Definition(steps, [_CHILD, *clear("phase")], {"phase": 2})


def precondition(settings: Settings, _: Skips) -> Definition:
    """Once it has let its child run, it does not ask again until the child finishes, even after a halt."""
    ask = when("open", "==", 0, [Branch(Holds(0), [Let("open", 1)], [Return(code_of(settings["otherwise"]))])])
    success, failure = ([Let("open", 0), Return(status)] for status in (SUCCESS, FAILURE))
    return Definition([ask, Tick(0, success, failure, [Return(RUNNING)], [Return(SKIPPED)])], [_CHILD])


def guard(node: Control, kept: bool) -> Definition:
    """BehaviorTree.CPP's pre- and postconditions. Phase 0 is idle, 1 running, and 2 finished but not reset."""
    tests = {role: Holds(at) for at, (role, _) in enumerate(node.tests)}

    def scripts(*roles: str) -> list[Step]:
        return [Run(at) for at, (role, _) in enumerate(node.scripts) if role in roles]

    success = [*scripts("on_success", "post"), Let("phase", 2 * kept), Return(SUCCESS)]
    failure = [*scripts("on_failure", "post"), Let("phase", 2 * kept), Return(FAILURE)]
    stop = [_CHILD, when("phase", "==", 1, scripts("on_halted")), Let("phase", 0)]
    bypasses: dict[str, Steps] = {"failure_if": failure, "success_if": success, "skip_if": [Return(SKIPPED)]}
    idle = [Branch(tests[role], steps) for role, steps in bypasses.items() if role in tests]
    running = []
    if "while" in tests:
        idle.append(Branch(tests["while"], [], [Return(SKIPPED)]))
        running.append(Branch(tests["while"], [], [*stop, Return(SKIPPED)]))
    tick = Tick(0, success, failure, [Let("phase", 1), Return(RUNNING)], [Let("phase", 0), Return(SKIPPED)])
    steps = [when("phase", "==", 0, idle, [when("phase", "==", 1, running)]), tick]
    return Definition(steps, stop, {"phase": 2}, keeps=[0] * kept)
