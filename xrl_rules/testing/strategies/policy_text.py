"""Writing random policies and specs as text, from a seeded generator.

That gives deeper policies than a recursive Hypothesis strategy does. An entry that is repeated in a list of choices is
drawn more often.
"""

from random import Random

Names = tuple[str, ...]

# Two sets of declarations with the same names: one whose inputs are few enough to list, and one with floats.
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


class PolicyWriter:
    """Writes random policies without state, and specs for them. With `arithmetic`, tests may compare terms.

    The texts use the names that `SMALL` declares. In the methods, `variables` are the action variables in scope, and
    `extra` says which further tests may occur: "allowed" for `is allowed`, and "action" for `action == ...`.
    """

    def __init__(self, random: Random, arithmetic: bool = True) -> None:
        self.random = random
        self.pick = random.choice
        self.arithmetic = arithmetic
        self._has_defines = False
        self._lets: list[str] = []

    def policy(self, declarations: str, depth: int | None = None) -> str:
        """Return a policy: declarations, lets, defines, maybe forbids and a default, and a tree up to this depth."""
        lines = [declarations]
        self._lets = []
        for name in ("gap", "load") if self.arithmetic else ():
            lines.append(f"let {name} = {self.term(depth=self.pick([0, 1, 1]))}")
            self._lets.append(name)
        lines += [f"define ready = {self.test(extra=())}", f"define good[d in moves] = {self.test(('d',), extra=())}"]
        self._has_defines = True
        if self.random.random() < 0.5:
            forbids = [
                f"forbid d in moves when {self.test(('d',), extra=())}",
                f"forbid stay when {self.test(extra=())}",
            ]
            lines += self.random.sample(forbids, self.random.randint(1, 2))
        lines.append(self.pick(["", "default stay", "default up"]))
        decision_tree = ["if", "if", "leaf"]
        behavior_tree = ["if", "when", "selector", "selector", "sequence", "check", "leaf"]
        kinds = self.pick([decision_tree, behavior_tree])
        lines.append(self._node(depth or self.random.randint(1, 3), kinds))
        return "\n".join(lines)

    def spec(self) -> str:
        """Return one property of a single tick, sometimes after an assumption."""
        assumption = self.pick(["", "", f"assume {self.test()}\n"])
        claim = self.test(("d",), extra=("allowed", "action"), depth=3)
        return f"{assumption}forall d in moves: {self.pick(['always', 'never'])} {claim} and (n is missing or true)"

    def test(self, variables: Names = (), extra: Names = ("allowed",), depth: int = 2) -> str:
        """Return a condition, with operators nested up to this depth."""
        kind = self.pick(["atom"] * 6 + ["and", "and", "or", "not", "implies", "exists", "forall"]) if depth else "atom"
        if kind == "atom":
            return self._atom(variables, extra)
        if kind in ("exists", "forall"):
            name = f"v{len(variables)}"
            return f"({kind} {name} in moves: {self.test((*variables, name), extra, depth - 1)})"
        left = self.test(variables, extra, depth - 1)
        right = self.test(variables, extra, depth - 1)
        return f"not {left}" if kind == "not" else f"({left} {kind} {right})"

    def term(self, variables: Names = (), depth: int = 2) -> str:
        """Return a term, with sums, products and brackets nested up to this depth."""
        if not depth:
            flag = f"free[{self.pick([*variables, 'up'])}]"
            return self.pick(["n", "k", "-k", flag, self.pick(NUMBERS), *self._lets])
        left = self.term(variables, depth - 1)
        right = self.term(variables, self.random.randrange(depth))
        return f"{self.pick(['', '-'])}({left} {self.pick('+-**')} {right})"

    def _atom(self, variables: Names, extra: Names) -> str:
        pick = self.pick
        move = pick([*variables, "up", "down"])
        choices = [f"{pick('nk')} {pick(SIGNS)} {pick(NUMBERS)}" for _ in range(4)]
        choices += [
            f"free[{move}]",
            f"free[{move}]",
            f"n is {pick(['', 'not '])}missing",
            f"(n {pick(SIGNS)} 1 or n is missing)",
            f"mode {pick(['==', '!='])} {pick(['slow', 'fast', '`off road`'])}",
            f"{pick(['', 'not '])}((n {pick(SIGNS)} 1 or n is missing){pick(['', ' or n is missing'])})",
        ]
        choices += [f"{variable} {pick(['==', '!='])} up" for variable in variables]
        if self._has_defines:
            choices += ["ready", f"good[{move}]"]
        allowed_test = f"{move} is {pick(['allowed', 'forbidden'])}"
        if "allowed" in extra:
            choices.append(allowed_test)
        action_test = f"action {pick(['==', '!='])} {pick([*variables, *ACTIONS, 'none'])}"
        if "action" in extra:
            choices += [action_test] * 6
        if self.arithmetic:
            left = pick(["n", "0.1 * n", "-n"])
            right = pick(["k", "free[up]", "0.3 * k"])
            choices.append(f"{left} + {right} {pick(SIGNS)} {pick([*NUMBERS, 'k'])}")
            choices.append(f"{self.term(variables, pick([0, 1, 2]))} {pick(SIGNS)} {self.term(variables, 0)}")
        return pick(choices)

    def _node(self, depth: int, kinds: list[str]) -> str:
        kind = self.pick(kinds) if depth else "leaf"
        count = self.random.randint(1, 3)
        if kind == "leaf":
            return self._leaf()
        if kind == "check":
            return f"check {self.test()}"
        if kind == "when":
            return f"when {self.test()}: {self._node(depth - 1, kinds)}"
        if kind == "if":
            arms = [f"{self.test()} {{ {self._node(depth - 1, kinds)} }}" for _ in range(count)]
            text = "if " + "\nelif ".join(arms)
            if self.random.random() < 0.8:
                text += f" else {{ {self._node(depth - 1, kinds)} }}"
            return text
        has_children = self.random.random() < 0.95
        children = [self._node(depth - 1, kinds) for _ in range(count)] if has_children else []
        return f"{kind} {{ {'; '.join(children)} }}"

    def _leaf(self) -> str:
        kind = self.pick(["act"] * 4 + ["choose", "prefer"])
        if kind == "act":
            return self.pick(ACTIONS)
        options = []
        for _ in range(self.random.randint(1, 3)):
            guarded = [f"d in moves where {self.test(('d',))}", f"stay where {self.test()}"]
            option = self.pick([*ACTIONS, "d in moves", *guarded])
            if kind == "choose":
                option += self.pick(["", " weight 2", " weight 5"])
            options.append(option)
        return f"{kind} {', '.join(options)}"


STATEFUL_DECLARATIONS = """
actions go, stop
feature a, b: bool
key k: bool
variable n: int in [0, 2] = 0
let room = (2 - n) * (a + b)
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


class StatefulPolicyWriter:
    """Writes random behavior trees with state. `tasks` lists the names of the tasks written so far."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.pick = random.choice
        self.tasks: list[str] = []

    def policy(self, depth: int) -> str:
        """Return a policy with a tree up to this depth, which sometimes stands between two rules with actions."""
        tree = self._node(depth)
        with_actions = f"selector {{ when a and b: stop; {tree}; choose go, stop }}"
        return STATEFUL_DECLARATIONS + self.pick([tree, tree, with_actions])

    def test(self) -> str:
        """Return a condition on the features, the key, the variable or the last action."""
        return self.pick(["a", "not b", "k", "n < 2", "a and k", "room > n", "last_action == go"])

    def _node(self, depth: int) -> str:
        kinds = ["leaf", "decorator", "decorator", "composite", "composite", "composite", "pair"]
        kind = self.pick(kinds) if depth else "leaf"
        if kind == "leaf":
            return self._leaf()
        first = self._node(depth - 1)
        if kind == "decorator":
            return f"{self.pick(DECORATORS)} {{ {first} }}"
        if kind == "pair":
            second = self._node(depth - 1)
            both = f"{{ {first}; {second} }}"
            chain = f"if {self.test()} {{ {first} }} else {{ when b: {second} }}"
            return self.pick([f"recovery retries=2 {both}", f"switch case (a) {both}", chain])
        others = [self._node(depth - 1) for _ in range(self.random.randint(1, 2))]
        return f"{self.pick(COMPOSITES)} {{ {'; '.join([first, *others])} }}"

    def _leaf(self) -> str:
        if self.random.random() < 0.25:
            return self.pick([f"check {self.test()}", "set n = n + 1", "set n = 0, k = b", "set n = room"])
        name = f"t{len(self.tasks)}"
        self.tasks.append(name)
        return f"task {name}"
