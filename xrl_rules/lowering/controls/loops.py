"""The tick of each node that tries a child again. The number of tries is a setting, or is read from a key."""

from xrl_rules.errors import LimitError, UnsupportedError
from xrl_rules.ir.controls import LARGEST_COUNT, MOST_ROUNDS
from xrl_rules.ir.policy import MAX_NODES
from xrl_rules.lowering.controls.composites import Settings
from xrl_rules.lowering.controls.steps import (
    IDLE,
    SKIP_WHILE_ACTIVE,
    STATE,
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
from xrl_rules.lowering.program import FAILURE, RUNNING, SKIPPED, SUCCESS

FOR_EVER = -1


def loop(settings: Settings, _: Context, again: int) -> Definition:
    """`retry` goes again after a failure, and `repeat` after a success, up to `times` in all.

    The pace is one try a tick; or one, but two if the first was running already; or all within one tick. A child that
    is skipped is reset, and the count stays.
    """
    times, pace = settings["times"], settings["pace"]
    from_key, stepwise = isinstance(times, str), pace == "stepwise"
    if not from_key and times != FOR_EVER and times <= 0:
        return Definition([Return(again)], [])
    if times == FOR_EVER and pace == "eager":
        raise UnsupportedError("it can loop for ever within one tick")
    not_waiting = only_if(stepwise, Let("waiting", 0))  # `waiting` says that the child is running
    restart = only_if(times != FOR_EVER, Let("count", 0))
    exhausted = [*restart, Return(again)]

    start: list[Step] = []
    if from_key:
        # If the key has fallen to the count, the loop ends without halting a child that still runs.
        is_over = when("times", "!=", FOR_EVER, [when("count", ">=", "times", exhausted)])
        start = [Load("times", times, THROW), is_over]
        reload = only_if(again == FAILURE and stepwise, Load("times", times, ()))
        counted = [when("count", "<", LARGEST_COUNT, [add_one("count")]), *reload]
        counted.append(when("times", "!=", FOR_EVER, [when("count", ">=", "times", [*not_waiting, *exhausted])]))
        least, most = (0, MOST_ROUNDS) if pace == "eager" else (-LARGEST_COUNT, LARGEST_COUNT)
        ranges = {"count": (0, most), "times": (least, most)}
    else:
        counted = only_if(times > 0, add_one("count"), when("count", ">=", times, [*not_waiting, *exhausted]))
        ranges = {"count": (0, times)}
    counted += only_if(stepwise, when("waiting", "==", 0, [Return(RUNNING)], not_waiting))

    outcomes = {again: counted, SUCCESS + FAILURE - again: [*restart, *not_waiting, Return(SUCCESS + FAILURE - again)]}
    running = [*only_if(stepwise, Let("waiting", 1)), Return(RUNNING)]
    tick = Tick(0, outcomes[SUCCESS], outcomes[FAILURE], running, [Halt(0, 1), *not_waiting, *SKIP_WHILE_ACTIVE])
    tries = {"tick": 1, "stepwise": 1 if times == 1 else 2, "eager": MOST_ROUNDS if from_key else times}[pace]
    steps = [*start, *_unrolled([tick], tries), Return(RUNNING)]
    return Definition(steps, [Halt(0, 1), *restart, *not_waiting], ranges, needs_state=from_key)


def recovery(settings: Settings, context: Context) -> Definition:
    """Nav2's RecoveryNode: after a failure of the first child, tick the second, and if that succeeds try again.

    If the second is skipped, the node fails and keeps its count of `tries`.
    """
    retries = settings["retries"]
    from_key = isinstance(retries, str)
    most = MOST_ROUNDS if from_key else retries
    forget = clear("recovering", "tries")
    fail, running = [*forget, Return(FAILURE)], [Return(RUNNING)]
    skip = [Halt(0, 1), *forget, Let(STATE, IDLE), Return(SKIPPED)]

    failed = [when("tries", ">=", "retries" if from_key else retries, fail), Let("recovering", 1)]
    attempt = when("recovering", "==", 0, [Tick(0, [*forget, Return(SUCCESS)], failed, running, skip)])
    give_up = [Halt(1, 2), Let("recovering", 0), Return(FAILURE)]
    recover = Tick(1, [add_one("tries"), Let("recovering", 0)], fail, running, give_up)
    beyond = only_if(from_key, when("tries", ">", "retries", [Halt(0, 2), *fail]))
    start = [Load("retries", retries, THROW), *beyond] if from_key else []

    rounds = _unrolled([attempt, recover, *beyond], most + from_key)
    steps = [*start, *rounds, Tick(0, [*forget, Return(SUCCESS)], fail, running, skip)]
    ranges = {"tries": (0, most + from_key), "retries": (0, most)}
    return Definition(steps, [Halt(0, 2), *forget], ranges, needs_state=context.skips[1])


def _unrolled(steps: list[Step], times: int) -> list[Step]:
    if times > MAX_NODES:
        raise LimitError(f"a loop of {times:,} rounds within one tick passes the limit of {MAX_NODES:,} nodes")
    return steps * times
