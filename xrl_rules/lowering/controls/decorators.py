"""The tick of each node that has one child, but for the loops."""

from xrl_rules.ir.controls import STATUSES, status_map
from xrl_rules.ir.nodes import Control
from xrl_rules.lowering.controls.composites import Settings
from xrl_rules.lowering.controls.steps import (
    ACTIVE,
    CHILD_STATE,
    FINISHED,
    IDLE,
    SKIP_WHILE_ACTIVE,
    STATE,
    Branch,
    Context,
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
    clear,
    only_if,
    passing_on,
    when,
)
from xrl_rules.lowering.program import FAILURE, RUNNING, SKIPPED, SUCCESS, code_of

_CHILD = Halt(0, 1)
# For the nodes that ask whether their child is running. After a skip, only the child knows.
_NOTE_RUNNING, _NOTE_NOT_RUNNING = Let("child_runs", 1), Let("child_runs", 0)
_NOTE_SKIPPED = when(CHILD_STATE, "==", ACTIVE, [_NOTE_RUNNING], [_NOTE_NOT_RUNNING])


def transparent(_: Settings, context: Context) -> Definition:
    return Definition([passing_on(0)], [_CHILD]) if context.skips else Definition([Return(SUCCESS)], [])


def mapped(node: Control) -> Definition:
    """A child that may be running while this node finishes is halted."""
    changes = status_map(node)

    def after(status: str) -> Steps:
        new = changes.get(status, status)
        is_cut_short = status in ("running", "skipped") and new not in ("running", status)
        return [*only_if(is_cut_short, _CHILD), *(SKIP_WHILE_ACTIVE if new == "skipped" else [Return(code_of(new))])]

    return Definition([Tick(0, *map(after, STATUSES))], [_CHILD])


def run_once(settings: Settings, _: Context) -> Definition:
    """It remembers its child's result for good."""
    latched = [when("result", "==", 1 + s, [Return(SKIPPED if settings["skip"] else s)]) for s in (SUCCESS, FAILURE)]
    failure = [*only_if(not settings["until_success"], Let("result", 1 + FAILURE)), Return(FAILURE)]
    tick = Tick(0, [Let("result", 1 + SUCCESS), Return(SUCCESS)], failure, [Return(RUNNING)], SKIP_WHILE_ACTIVE)
    return Definition([*latched, tick], [_CHILD], {"result": (0, 2)})


def timeout(settings: Settings, context: Context) -> Definition:
    """BehaviorTree.CPP's timer halts the child between two ticks, and the node fails when it is next ticked.

    The timer goes off once, and does nothing if the child is not running then. In version 3, `sticky`, a halt does not
    stop the timer or make the node forget it.
    """
    if settings["late"]:
        return _late_timeout()
    if not settings["seconds"]:
        return transparent(settings, context)
    stopped, armed, spent, fired = range(4)
    goes_off = when("child_runs", "==", 1, [_CHILD, _NOTE_NOT_RUNNING, Let("timer", fired)], [Let("timer", spent)])
    stop = [Let("timer", stopped), _NOTE_NOT_RUNNING]
    success, failure = ([*stop, Return(status)] for status in (SUCCESS, FAILURE))
    steps = [
        when("timer", "==", stopped, [Let("timer", armed), Restart()]),
        when("timer", "==", fired, failure),
        Tick(0, success, failure, [_NOTE_RUNNING, Return(RUNNING)], [_NOTE_SKIPPED, *SKIP_WHILE_ACTIVE]),
    ]
    halt = [_CHILD, *([_NOTE_NOT_RUNNING] if settings["sticky"] else stop)]
    before = [when("timer", "==", armed, [Branch(Expired(), [goes_off])])]
    return Definition(steps, halt, {"timer": (stopped, fired)}, before=before)


def _late_timeout() -> Definition:
    """py_trees ticks the child first, and looks at the clock only if that still runs."""
    stop = [_CHILD, Let("started", 0)]
    start = when("started", "==", 0, [Let("started", 1), Restart()])
    return Definition([start, passing_on(0, clear("started"), [Branch(Expired(), [*stop, Return(FAILURE)])])], stop)


def delay(_: Settings, __: Context) -> Definition:
    """It waits again only after its child has finished, and not after a skip."""
    fresh, waiting, over = range(3)
    success, failure = ([Let("phase", fresh), Return(status)] for status in (SUCCESS, FAILURE))
    steps = [
        when("phase", "==", fresh, [Let("phase", waiting), Restart(), Return(RUNNING)]),
        when("phase", "==", waiting, [Branch(Expired(), [Let("phase", over)], [Return(RUNNING)])]),
        Tick(0, success, failure, [Return(RUNNING)], SKIP_WHILE_ACTIVE),
    ]
    return Definition(steps, [_CHILD, Let("phase", fresh)], {"phase": (fresh, over)})


def rate(settings: Settings, context: Context) -> Definition:
    """Nav2's RateController waits only if it is ticked again without having been reset, and its child does not run."""
    if not context.kept and not context.skips[0]:
        return transparent(settings, context)
    wait = when("child_runs", "==", 0, [Branch(Expired(), [], [Return(RUNNING)])])
    success = [_NOTE_NOT_RUNNING, Restart(), Return(SUCCESS)]
    failure = [_NOTE_NOT_RUNNING, Return(FAILURE)]
    steps = [
        when(STATE, "==", IDLE, [Restart()], [wait]),
        Tick(0, success, failure, [_NOTE_RUNNING, Return(RUNNING)], [_NOTE_SKIPPED, *SKIP_WHILE_ACTIVE]),
    ]
    return Definition(steps, [_CHILD, _NOTE_NOT_RUNNING], needs_state=True)


def precondition(settings: Settings, _: Context) -> Definition:
    """Once it has let its child run, it does not ask again until the child finishes, even after a halt."""
    ask = when("open", "==", 0, [Branch(Holds(0), [Let("open", 1)], [Return(code_of(settings["otherwise"]))])])
    success, failure = ([Let("open", 0), Return(status)] for status in (SUCCESS, FAILURE))
    return Definition([ask, Tick(0, success, failure, [Return(RUNNING)], [Return(SKIPPED)])], [_CHILD])


def guard(node: Control, context: Context) -> Definition:
    """BehaviorTree.CPP's pre- and postconditions. There the guard and its child are one node, with one status.

    An idle node looks at all its conditions, a running one only at `while`, and a finished one at none.
    """
    tests = {role: Holds(at) for at, (role, _) in enumerate(node.tests)}

    def scripts(*roles: str) -> list[Step]:
        return [Run(at) for at, (role, _) in enumerate(node.scripts) if role in roles]

    success = [*scripts("on_success", "post"), Return(SUCCESS)]
    failure = [*scripts("on_failure", "post"), Return(FAILURE)]
    halt = [_CHILD, *scripts("on_halted")]
    bypass = only_if(context.kept and context.states[0], Let(CHILD_STATE, FINISHED))
    skipped: list[Step] = [Return(SKIPPED)]
    answers = {"failure_if": [*bypass, *failure], "success_if": [*bypass, *success], "skip_if": skipped}
    idle: list[Step] = [Branch(tests[role], steps) for role, steps in answers.items() if role in tests]
    running = []
    if "while" in tests:
        idle.append(Branch(tests["while"], [], [Return(SKIPPED)]))
        running.append(Branch(tests["while"], [], [*halt, Let(STATE, IDLE), Return(SKIPPED)]))
    steps = [
        when(STATE, "==", IDLE, idle, [when(STATE, "==", ACTIVE, running)]),
        Tick(0, success, failure, [Return(RUNNING)], [Let(STATE, 0, CHILD_STATE), Return(SKIPPED)]),
    ]
    return Definition(steps, halt, needs_state=True)
