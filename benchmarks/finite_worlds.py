"""Worlds of any size for `chances.py`. Each is written twice: for xrl-rules, and in the PRISM language for Storm."""

from typing import NamedTuple


class Case(NamedTuple):
    """A policy in a world that has one property, and the same model and question for Storm."""

    name: str
    policy: str
    world: str
    prism: str
    formula: str


def walk(side, forwards=4):
    """A drifting walk across a square with scattered pits: a Markov chain that is one large loop."""
    last = side - 1
    total = 2 * forwards + 2
    policy = f"actions right, down, left, up; choose right weight {forwards}, down weight {forwards}, left, up"
    moves = {
        "right": (f"x < {last}", "x", "+", 7),
        "down": (f"y < {last}", "y", "+", 13),
        "left": ("x > 0", "x", "-", 7),
        "up": ("y > 0", "y", "-", 13),
    }
    lines = [
        f"world walk; state x, y: int in [0, {last}]; state mark: int in [0, 1008]",  # mark is 7x + 13y modulo 1009
        "start x == 0 and y == 0 and mark == 0",
        f"define goal = x == {last} and y == {last}; define over = mark == 500 or goal",
        "next x = x when over; next y = y when over; next mark = mark when over",
    ]
    for action, (free, state, sign, step) in moves.items():
        edge = f"mark >= {1009 - step}" if sign == "+" else f"mark < {step}"
        back = "-" if sign == "+" else "+"
        lines += [
            f"next {state} = {state} {sign} 1 when action == {action} and {free}",
            f"next mark = mark {back} {1009 - step} when action == {action} and {free} and {edge}",
            f"next mark = mark {sign} {step} when action == {action} and {free}",
        ]
    prism = f"""dtmc
        formula over = mod(7*x + 13*y, 1009) = 500 | (x = {last} & y = {last});
        module walk
          x: [0..{last}] init 0; y: [0..{last}] init 0;
          [] !over -> {forwards}/{total}: (x'=min(x+1, {last})) + {forwards}/{total}: (y'=min(y+1, {last}))
                    + 1/{total}: (x'=max(x-1, 0)) + 1/{total}: (y'=max(y-1, 0));
          [] over -> true;
        endmodule"""
    world = "\n".join([*lines, "chance(eventually goal) >= 0.01"])
    return Case("walk among pits", policy, world, prism, f"P=? [F x = {last} & y = {last}]")


def pursuit(side, speed=6):
    """A robot crosses a square while a guard hunts it: a decision process, in which the guard's moves are inputs."""
    last = side - 1
    policy = f"""actions east, south
        feature x, y, gx, gy: int in [0, {last}]
        if x == {last} {{ south }} elif y == {last} {{ east }} elif gx - x > gy - y {{ south }} else {{ east }}"""
    world = f"""world pursuit
        state x, y, gx, gy: int in [0, {last}]
        input way: {{e, s, w, n}}
        random turn: {{robot, guard, west_wind, north_wind}} weights {speed} 2 1 1
        start x == 0 and y == 0 and gx == {last} and gy == 0
        define caught = x == gx and y == gy
        define goal = x == {last} and y == {last} and not caught
        define on = not caught and not goal
        next x = x + 1 when turn == robot and action == east and on
        next x = x - 1 when turn == west_wind and x > 0 and on
        next y = y + 1 when turn == robot and action == south and on
        next y = y - 1 when turn == north_wind and y > 0 and on
        next gx = gx + 1 when turn == guard and way == e and gx < {last} and on
        next gx = gx - 1 when turn == guard and way == w and gx > 0 and on
        next gy = gy + 1 when turn == guard and way == s and gy < {last} and on
        next gy = gy - 1 when turn == guard and way == n and gy > 0 and on
        chance(eventually goal) >= 0.01"""
    total = speed + 4
    guard_moves = [f"(gx'=min(gx+1, {last}))", f"(gy'=min(gy+1, {last}))", "(gx'=max(gx-1, 0))", "(gy'=max(gy-1, 0))"]
    commands = "\n".join(
        f"""[] on -> {speed}/{total}: (x'=south ? x : x+1) & (y'=south ? y+1 : y) + 2/{total}: {move}
                   + 1/{total}: (x'=max(x-1, 0)) + 1/{total}: (y'=max(y-1, 0));"""
        for move in guard_moves
    )
    prism = f"""mdp
        formula caught = x = gx & y = gy;
        formula goal = x = {last} & y = {last} & !caught;
        formula on = !caught & !goal;
        formula south = x = {last} | (y != {last} & gx - x > gy - y);
        module pursuit
          x: [0..{last}] init 0; y: [0..{last}] init 0; gx: [0..{last}] init {last}; gy: [0..{last}] init 0;
          {commands}
          [] !on -> true;
        endmodule
        label "goal" = goal;"""
    return Case("pursuit by a guard", policy, world, prism, 'Pmin=? [F "goal"]')


def queues(room, ticks=500, service=3):
    """One server for three queues: a Markov chain, asked about a limited number of ticks."""
    full = room - 1
    first = room // 2
    total = 3 + service
    policy = f"""actions serve_a, serve_b, serve_c
        feature a, b, c: int in [0, {full}]
        if a > {full * 3 // 4} {{ serve_a }} elif b >= c and b > 0 {{ serve_b }}
        elif c > 0 {{ serve_c }} else {{ serve_a }}"""
    changes = "\n".join(
        f"""next {queue} = {queue} + 1 when event == to_{queue} and not overflow
            next {queue} = {queue} - 1 when event == served and action == serve_{queue}
                and {queue} > 0 and not overflow"""
        for queue in "abc"
    )
    world = f"""world queues
        state a, b, c: int in [0, {full}]
        random event: {{to_a, to_b, to_c, served}} weights 1 1 1 {service}
        start a == {first} and b == {first} and c == {first}
        define overflow = a == {full} or b == {full} or c == {full}
        {changes}
        chance(eventually overflow within {ticks}) <= 0.5"""
    prism = f"""dtmc
        formula overflow = a = {full} | b = {full} | c = {full};
        formula at_b = a <= {full * 3 // 4} & b >= c & b > 0;
        formula at_c = a <= {full * 3 // 4} & !at_b & c > 0;
        module queues
          a: [0..{full}] init {first}; b: [0..{full}] init {first}; c: [0..{full}] init {first};
          [] !overflow -> 1/{total}: (a'=a+1) + 1/{total}: (b'=b+1) + 1/{total}: (c'=c+1)
              + {service}/{total}: (a'=at_b | at_c ? a : max(a-1, 0)) & (b'=at_b ? b-1 : b) & (c'=at_c ? c-1 : c);
          [] overflow -> true;
        endmodule
        label "overflow" = overflow;"""
    return Case("three queues", policy, world, prism, f'P=? [F<={ticks} "overflow"]')
