"""The tick of each node that has one child. Those that try their child again are in `loops`."""

from xrl_rules.ir.controls import status_map
from xrl_rules.ir.nodes import Control
from xrl_rules.lowering.controls.steps import (
    ACTIVE,
    CHILD_STATE,
    FINISHED,
    IDLE,
    SKIP_WHILE_ACTIVE,
    STATE,
    Branch,
    Context,
    ControlStep,
    Definition,
    Expired,
    Halt,
    Holds,
    Let,
    Restart,
    Return,
    RunScript,
    Settings,
    Steps,
    Tick,
    clear,
    only_if,
    tick_and_return,
    when,
)
from xrl_rules.lowering.program import FAILURE, RUNNING, SKIPPED, SUCCESS, code_of

_HALT_CHILD = Halt(0, 1)
# The register `child_runs` is for the nodes that ask whether their child is running.
_NOTE_RUNNING = Let("child_runs", 1)
_NOTE_NOT_RUNNING = Let("child_runs", 0)
_NOTE_SKIPPED = when(CHILD_STATE, "==", ACTIVE, [_NOTE_RUNNING], [_NOTE_NOT_RUNNING])  # only the child knows


def transparent(_: Settings, context: Context) -> Definition:
    """A node such as `pass`, which returns the status of its child. Without a child, it succeeds."""
    if context.child_count == 0:
        return Definition([Return(SUCCESS)], halt=[])
    return Definition([tick_and_return(0)], halt=[_HALT_CHILD])


def change_status(node: Control) -> Definition:
    """A node such as `invert` or `map`, which returns another status than its child does.

    If the node finishes while its child may be running, the child is halted.
    """
    changes = status_map(node)

    def after(status: str) -> Steps:
        new_status = changes.get(status, status)
        steps: list[ControlStep] = []
        if status in ("running", "skipped") and new_status not in ("running", status):
            steps.append(_HALT_CHILD)
        steps += SKIP_WHILE_ACTIVE if new_status == "skipped" else [Return(code_of(new_status))]
        return steps

    tick = Tick(0, after("success"), after("failure"), after("running"), after("skipped"))
    return Definition([tick], halt=[_HALT_CHILD])


def run_once(settings: Settings, _: Context) -> Definition:
    """A `run_once` ticks its child until that finishes. From then on it repeats the result, or is skipped."""
    stored = {SUCCESS: 1 + SUCCESS, FAILURE: 1 + FAILURE}  # the values of the register `result`, which starts at 0
    steps: list[ControlStep] = []
    for status, value in stored.items():
        steps.append(when("result", "==", value, [Return(SKIPPED if settings["skip"] else status)]))
    store_failure = only_if(not settings["until_success"], Let("result", stored[FAILURE]))
    tick = Tick(
        0,
        success=[Let("result", stored[SUCCESS]), Return(SUCCESS)],
        failure=[*store_failure, Return(FAILURE)],
        running=[Return(RUNNING)],
        skipped=SKIP_WHILE_ACTIVE,
    )
    return Definition([*steps, tick], halt=[_HALT_CHILD], ranges={"result": (0, 2)})


def timeout(settings: Settings, context: Context) -> Definition:
    """A `timeout`. BehaviorTree.CPP's timer halts the child between two ticks, and the node fails at its next tick.

    The timer goes off once, and does nothing if the child is not running then. In version 3, `sticky`, a halt does not
    stop the timer or make the node forget it.
    """
    if settings["late"]:
        return _late_timeout()
    if not settings["seconds"]:
        return transparent(settings, context)
    stopped, armed, spent, fired = range(4)  # the values of the register `timer`

    stop = [Let("timer", stopped), _NOTE_NOT_RUNNING]
    fail = [*stop, Return(FAILURE)]
    steps = [
        when("timer", "==", stopped, [Let("timer", armed), Restart()]),
        when("timer", "==", fired, fail),
        _tick_and_note_running(success=[*stop, Return(SUCCESS)], failure=fail),
    ]
    halt = [_HALT_CHILD, _NOTE_NOT_RUNNING] if settings["sticky"] else [_HALT_CHILD, *stop]

    fire = [_HALT_CHILD, _NOTE_NOT_RUNNING, Let("timer", fired)]
    go_off = when("child_runs", "==", 1, fire, [Let("timer", spent)])
    before = [when("timer", "==", armed, [Branch(Expired(), [go_off])])]
    return Definition(steps, halt, ranges={"timer": (stopped, fired)}, before=before)


def _late_timeout() -> Definition:
    """The timeout of py_trees, which ticks the child first, and looks at the clock only if the child still runs."""
    stop = [_HALT_CHILD, Let("started", 0)]
    start = when("started", "==", 0, [Let("started", 1), Restart()])
    fail_if_expired = Branch(Expired(), [*stop, Return(FAILURE)])
    return Definition([start, tick_and_return(0, finished=clear("started"), running=[fail_if_expired])], halt=stop)


def _tick_and_note_running(success: Steps, failure: Steps) -> Tick:
    """Tick the child. If it does not finish, set `child_runs` and return its status."""
    running = [_NOTE_RUNNING, Return(RUNNING)]
    return Tick(0, success, failure, running, skipped=[_NOTE_SKIPPED, *SKIP_WHILE_ACTIVE])


def delay(_settings: Settings, _context: Context) -> Definition:
    """A `delay` runs until its timer expires, and then ticks its child. A skip of the child starts no new wait."""
    fresh, waiting, over = range(3)  # the values of the register `phase`
    start_afresh = Let("phase", fresh)
    steps = [
        when("phase", "==", fresh, [Let("phase", waiting), Restart(), Return(RUNNING)]),
        when("phase", "==", waiting, [Branch(Expired(), [Let("phase", over)], [Return(RUNNING)])]),
        Tick(
            0,
            success=[start_afresh, Return(SUCCESS)],
            failure=[start_afresh, Return(FAILURE)],
            running=[Return(RUNNING)],
            skipped=SKIP_WHILE_ACTIVE,
        ),
    ]
    return Definition(steps, halt=[_HALT_CHILD, start_afresh], ranges={"phase": (fresh, over)})


def rate(settings: Settings, context: Context) -> Definition:
    """Nav2's RateController waits only if it is ticked again without having been reset, and its child does not run."""
    if not context.kept and not context.skips[0]:
        return transparent(settings, context)
    wait = when("child_runs", "==", 0, [Branch(Expired(), yes=[], no=[Return(RUNNING)])])
    success = [_NOTE_NOT_RUNNING, Restart(), Return(SUCCESS)]
    failure = [_NOTE_NOT_RUNNING, Return(FAILURE)]
    steps = [when(STATE, "==", IDLE, [Restart()], [wait]), _tick_and_note_running(success, failure)]
    return Definition(steps, halt=[_HALT_CHILD, _NOTE_NOT_RUNNING], needs_state=True)


def precondition(settings: Settings, _: Context) -> Definition:
    """A `precondition` ticks its child if its condition holds, and else returns the status `otherwise`.

    Once it has let its child run, it does not ask again until the child finishes, even after a halt.
    """
    refuse = Return(code_of(settings["otherwise"]))
    ask = when("open", "==", 0, [Branch(Holds(0), [Let("open", 1)], [refuse])])
    tick = Tick(
        0,
        success=[Let("open", 0), Return(SUCCESS)],
        failure=[Let("open", 0), Return(FAILURE)],
        running=[Return(RUNNING)],
        skipped=[Return(SKIPPED)],
    )
    return Definition([ask, tick], halt=[_HALT_CHILD])


def guard(node: Control, context: Context) -> Definition:
    """BehaviorTree.CPP's pre- and postconditions. There the guard and its child are one node, with one status.

    An idle node looks at all its conditions, a running one only at `while`, and a finished one at none.
    """
    conditions = {role: Holds(position) for position, (role, _) in enumerate(node.tests)}

    def scripts(*roles: str) -> list[ControlStep]:
        return [RunScript(position) for position, (role, _) in enumerate(node.scripts) if role in roles]

    success = [*scripts("on_success", "post"), Return(SUCCESS)]
    failure = [*scripts("on_failure", "post"), Return(FAILURE)]
    halt = [_HALT_CHILD, *scripts("on_halted")]

    finish_child = only_if(context.kept and context.states[0], Let(CHILD_STATE, FINISHED))
    instead_of_child: dict[str, Steps] = {
        "failure_if": [*finish_child, *failure],
        "success_if": [*finish_child, *success],
        "skip_if": [Return(SKIPPED)],
    }
    if_idle = [Branch(conditions[role], steps) for role, steps in instead_of_child.items() if role in conditions]
    if_running = []
    if "while" in conditions:
        if_idle.append(Branch(conditions["while"], yes=[], no=[Return(SKIPPED)]))
        if_running.append(Branch(conditions["while"], yes=[], no=[*halt, Let(STATE, IDLE), Return(SKIPPED)]))

    skipped = [Let(STATE, 0, source=CHILD_STATE), Return(SKIPPED)]
    steps = [
        when(STATE, "==", IDLE, if_idle, [when(STATE, "==", ACTIVE, if_running)]),
        Tick(0, success, failure, running=[Return(RUNNING)], skipped=skipped),
    ]
    return Definition(steps, halt, needs_state=True)
