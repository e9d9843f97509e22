"""The tick of each node that tries a child again. The number of tries is a setting, or is read from a key."""

from xrl_rules.errors import LimitError, UnsupportedError
from xrl_rules.ir.controls import LARGEST_COUNT, MOST_ROUNDS
from xrl_rules.ir.policy import MAX_NODES
from xrl_rules.lowering.controls.steps import (
    IDLE,
    SKIP_WHILE_ACTIVE,
    STATE,
    THROW,
    Context,
    ControlStep,
    Definition,
    Halt,
    Let,
    Load,
    Return,
    Settings,
    Steps,
    Tick,
    add_one,
    clear,
    only_if,
    other_outcome,
    when,
)
from xrl_rules.lowering.program import FAILURE, RUNNING, SKIPPED, SUCCESS

_FOR_EVER = -1  # as the number of tries


def loop(settings: Settings, _: Context, again: int) -> Definition:
    """A `retry` or a `repeat`. It ticks its child anew after the status `again`, up to `times` in all.

    With the pace "tick" there is one try a tick; with "stepwise" a second one if the first was running already; and
    with "eager" all within one tick. A child that is skipped is reset, and the count stays. Raises `UnsupportedError`
    for an eager loop without an end.
    """
    times = settings["times"]
    pace = settings["pace"]
    from_key = isinstance(times, str)
    stepwise = pace == "stepwise"
    if not from_key and times != _FOR_EVER and times <= 0:
        return Definition([Return(again)], halt=[])
    if times == _FOR_EVER and pace == "eager":
        raise UnsupportedError("it can loop for ever within one tick")

    # The register `waiting` says that the child is running.
    start_waiting = only_if(stepwise, Let("waiting", 1))
    stop_waiting = only_if(stepwise, Let("waiting", 0))
    clear_count = only_if(times != _FOR_EVER, Let("count", 0))
    give_up = [*clear_count, Return(again)]

    steps: list[ControlStep] = []
    count_try: list[ControlStep] = []
    if from_key:
        # If the key has fallen to the count, the loop ends without halting a child that still runs.
        steps += [Load("times", times, otherwise=THROW), _if_count_reaches_key(give_up)]
        count_try.append(when("count", "<", LARGEST_COUNT, [add_one("count")]))
        if again == FAILURE and stepwise:
            count_try.append(Load("times", times, otherwise=()))
        count_try.append(_if_count_reaches_key([*stop_waiting, *give_up]))
        least, most = (0, MOST_ROUNDS) if pace == "eager" else (-LARGEST_COUNT, LARGEST_COUNT)
        ranges = {"count": (0, most), "times": (least, most)}
    else:
        if times != _FOR_EVER:
            count_try += [add_one("count"), when("count", ">=", times, [*stop_waiting, *give_up])]
        ranges = {"count": (0, times)}
    if stepwise:
        count_try.append(when("waiting", "==", 0, [Return(RUNNING)], stop_waiting))

    ends_with = other_outcome(again)
    after = {again: count_try, ends_with: [*clear_count, *stop_waiting, Return(ends_with)]}
    tick = Tick(
        0,
        success=after[SUCCESS],
        failure=after[FAILURE],
        running=[*start_waiting, Return(RUNNING)],
        skipped=[Halt(0, 1), *stop_waiting, *SKIP_WHILE_ACTIVE],
    )
    steps += _unroll([tick], _tries_in_one_tick(pace, times))
    steps.append(Return(RUNNING))
    return Definition(steps, halt=[Halt(0, 1), *clear_count, *stop_waiting], ranges=ranges, needs_state=from_key)


def _if_count_reaches_key(steps: Steps) -> ControlStep:
    return when("times", "!=", _FOR_EVER, [when("count", ">=", "times", steps)])


def _tries_in_one_tick(pace: str, times: int | str) -> int:
    if pace == "eager":
        return MOST_ROUNDS if isinstance(times, str) else times
    return 2 if pace == "stepwise" and times != 1 else 1


def recovery(settings: Settings, context: Context) -> Definition:
    """Nav2's RecoveryNode: after a failure of the first child, tick the second, and if that succeeds try again.

    If the second is skipped, the node fails and keeps its count of `tries`.
    """
    retries = settings["retries"]
    from_key = isinstance(retries, str)
    forget = clear("recovering", "tries")
    succeed = [*forget, Return(SUCCESS)]
    fail = [*forget, Return(FAILURE)]
    running = [Return(RUNNING)]
    skip = [Halt(0, 1), *forget, Let(STATE, IDLE), Return(SKIPPED)]

    start_recovering = [when("tries", ">=", "retries" if from_key else retries, fail), Let("recovering", 1)]
    attempt = Tick(0, success=succeed, failure=start_recovering, running=running, skipped=skip)
    recover = Tick(
        1,
        success=[add_one("tries"), Let("recovering", 0)],
        failure=fail,
        running=running,
        skipped=[Halt(1, 2), Let("recovering", 0), Return(FAILURE)],
    )
    one_round = [when("recovering", "==", 0, [attempt]), recover]

    steps: list[ControlStep] = []
    most_retries = retries
    rounds = retries
    if from_key:
        # The key can fall below the count of tries between two ticks.
        fail_if_beyond = when("tries", ">", "retries", [Halt(0, 2), *fail])
        steps += [Load("retries", retries, otherwise=THROW), fail_if_beyond]
        one_round.append(fail_if_beyond)
        most_retries = MOST_ROUNDS
        rounds = MOST_ROUNDS + 1
    steps += _unroll(one_round, rounds)
    steps.append(Tick(0, success=succeed, failure=fail, running=running, skipped=skip))

    ranges = {"tries": (0, rounds), "retries": (0, most_retries)}
    return Definition(steps, halt=[Halt(0, 2), *forget], ranges=ranges, needs_state=context.skips[1])


def _unroll(steps: list[ControlStep], times: int) -> list[ControlStep]:
    if times > MAX_NODES:
        raise LimitError(f"a loop of {times:,} rounds within one tick passes the limit of {MAX_NODES:,} nodes")
    return steps * times
