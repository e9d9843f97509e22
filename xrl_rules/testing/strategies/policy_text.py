"""Random policies and specs, as text."""

from random import Random

Names = tuple[str, ...]

SMALL = """
actions stay, up, down, 7
group moves = up, down
feature n: int in [0, 2] or missing
feature k: int in [-1, 1]
feature mode: {slow, fast, "off road"}
feature free[moves]: bool
"""
FLOATS = SMALL.replace("int in [0, 2]", "float32 in [0, 2]").replace("int in [-1, 1]", "float64 in [-1, 1]")
ACTIONS = ["stay", "up", "down", "7"]
SIGNS = ["<", "<=", ">", ">=", "==", "!="]
NUMBERS = ["-1", "0", "0.1", "0.5", "1", "1.9", "2", "3"]


class Writer:
    """Writes text from a seeded generator, which gives deeper policies than a recursive strategy does."""

    def __init__(self, random: Random, arithmetic: bool = True) -> None:
        self.random, self.arithmetic, self.defines = random, arithmetic, False
        self.pick = random.choice

    def atom(self, variables: Names, extra: Names) -> str:
        pick = self.pick
        index = pick([*variables, "up", "down"])
        choices = [f"{pick('nk')} {pick(SIGNS)} {pick(NUMBERS)}" for _ in range(4)]
        choices += [f"free[{index}]"] * 2 + [
            f"n is {pick(['', 'not '])}missing",
            f"(n {pick(SIGNS)} 1 or n is missing)",
        ]
        choices += [f"mode {pick(['==', '!='])} {pick(['slow', 'fast', '`off road`'])}"]
        choices += [f"{pick(['', 'not '])}((n {pick(SIGNS)} 1 or n is missing){pick(['', ' or n is missing'])})"]
        choices += [f"{variable} {pick(['==', '!='])} up" for variable in variables]
        choices += ["ready", f"good[{index}]"] * self.defines
        choices += [f"{index} is {pick(['allowed', 'forbidden'])}"] * ("allowed" in extra)
        choices += [f"action {pick(['==', '!='])} {pick([*variables, *ACTIONS, 'none'])}"] * 6 * ("action" in extra)
        if self.arithmetic:
            left, right = pick(["n", "0.1 * n", "-n"]), pick(["k", "free[up]", "0.3 * k"])
            choices.append(f"{left} + {right} {pick(SIGNS)} {pick([*NUMBERS, 'k'])}")
        return pick(choices)

    def test(self, variables: Names = (), extra: Names = ("allowed",), depth: int = 2) -> str:
        kind = self.pick(["atom"] * 6 + ["and", "and", "or", "not", "implies", "exists", "forall"]) if depth else "atom"
        if kind == "atom":
            return self.atom(variables, extra)
        if kind in ("exists", "forall"):
            name = f"v{len(variables)}"
            return f"({kind} {name} in moves: {self.test((*variables, name), extra, depth - 1)})"
        left, right = (self.test(variables, extra, depth - 1) for _ in range(2))
        return f"not {left}" if kind == "not" else f"({left} {kind} {right})"

    def leaf(self) -> str:
        kind = self.pick(["act"] * 4 + ["choose", "prefer"])
        if kind == "act":
            return self.pick(ACTIONS)
        options = [
            self.pick([*ACTIONS, "d in moves", f"d in moves where {self.test(('d',))}", f"stay where {self.test()}"])
            + (self.pick(["", " weight 2", " weight 5"]) if kind == "choose" else "")
            for _ in range(self.random.randint(1, 3))
        ]
        return f"{kind} {', '.join(options)}"

    def node(self, depth: int, kinds: list[str]) -> str:
        kind, count = self.pick(kinds) if depth else "leaf", self.random.randint(1, 3)
        if kind == "leaf":
            return self.leaf()
        if kind == "check":
            return f"check {self.test()}"
        if kind == "when":
            return f"when {self.test()}: {self.node(depth - 1, kinds)}"
        if kind == "if":
            arms = "\nelif ".join(f"{self.test()} {{ {self.node(depth - 1, kinds)} }}" for _ in range(count))
            return f"if {arms}" + (f" else {{ {self.node(depth - 1, kinds)} }}" if self.random.random() < 0.8 else "")
        children = [self.node(depth - 1, kinds) for _ in range(count * (self.random.random() < 0.95))]
        return f"{kind} {{ {'; '.join(children)} }}"

    def policy(self, declarations: str, depth: int | None = None) -> str:
        lines = [
            declarations,
            f"define ready = {self.test(extra=())}",
            f"define good[d in moves] = {self.test(('d',), ())}",
        ]
        self.defines = True
        if self.random.random() < 0.5:
            lines += self.random.sample(
                [f"forbid d in moves when {self.test(('d',), ())}", f"forbid stay when {self.test(extra=())}"],
                self.random.randint(1, 2),
            )
        lines.append(self.pick(["", "default stay", "default up"]))
        kinds = self.pick([["if", "if", "leaf"], ["if", "when", "selector", "selector", "sequence", "check", "leaf"]])
        return "\n".join([*lines, self.node(depth or self.random.randint(1, 3), kinds)])

    def spec(self) -> str:
        assumption = self.pick(["", "", f"assume {self.test()}\n"])
        claim = self.test(("d",), ("allowed", "action"), 3)
        return f"{assumption}forall d in moves: {self.pick(['always', 'never'])} {claim} and (n is missing or true)"


TIMED = """
actions go, stop
feature a, b: bool
key k: bool
variable n: int in [0, 2] = 0
"""
PACES = [(2, "tick"), (3, "stepwise"), (2, "eager"), (-1, "stepwise")]
DECORATORS = [
    *("invert", "force_success", "force_failure", "success_is_running", "failure_is_running", "running_is_success"),
    *("running_is_failure", "pass", "map running=skipped", "run_once", "run_once skip", "run_once until_success"),
    *(f"{loop} times={times} pace={pace}" for loop in ("retry", "repeat") for times, pace in PACES),
    *("timeout seconds=9", "timeout seconds=9 late", "delay seconds=9", "rate hz=0.1", "precondition needs (a)"),
    *("guard skip_if (a)", "guard while (k) on_halted [n = 2]", "guard success_if (b) post [n = n + 1, k = true]"),
]  # fmt: skip
COMPOSITES = [
    *(f"{kind} {settings}" for kind in ("sequence", "selector") for settings in ("", "memory") * 2),
    *("sequence memory stepwise", "selector memory stepwise"),
    *("sequence memory keep=failure", "sequence memory keep=always stepwise", "parallel", "parallel needs=one"),
    *('parallel needs="2" rerun', "quorum", "quorum success=1 failure=2", "quorum success=2 failure=2 recount", "join"),
    *("if_then_else", "while_do_else", "pipeline", "round_robin", "round_robin wrap"),
]  # fmt: skip


class TimedWriter:
    """Trees with state, as text. `tasks` lists the names used."""

    def __init__(self, random: Random) -> None:
        self.random, self.pick, self.tasks = random, random.choice, list[str]()

    def test(self) -> str:
        return self.pick(["a", "not b", "k", "n < 2", "a and k", "last_action == go"])

    def node(self, depth: int) -> str:
        kind = (
            self.pick(["leaf", "decorator", "decorator", "composite", "composite", "composite", "other"])
            if depth
            else "leaf"
        )
        if kind == "leaf" and self.random.random() < 0.25:
            return self.pick([f"check {self.test()}", "set n = n + 1", "set n = 0, k = b"])
        if kind == "leaf":
            self.tasks.append(f"t{len(self.tasks)}")
            return f"task {self.tasks[-1]}"
        first = self.node(depth - 1)
        if kind == "decorator":
            return f"{self.pick(DECORATORS)} {{ {first} }}"
        if kind == "other":
            both = f"{{ {first}; {(second := self.node(depth - 1))} }}"
            chain = f"if {self.test()} {{ {first} }} else {{ when b: {second} }}"
            return self.pick([f"recovery retries=2 {both}", f"switch case (a) {both}", chain])
        others = [self.node(depth - 1) for _ in range(self.random.randint(1, 2))]
        return f"{self.pick(COMPOSITES)} {{ {'; '.join([first, *others])} }}"

    def policy(self, depth: int) -> str:
        tree = self.node(depth)
        return TIMED + self.pick([tree, tree, f"selector {{ when a and b: stop; {tree}; choose go, stop }}"])
