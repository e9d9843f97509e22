"""Random terms as text, which Python itself evaluates. That shares nothing with the reader, not even the tree."""

import ast
import math


def random_term(random, names, numbers, depth):
    """Chains of operators, with and without brackets and signs."""
    if not depth or random.random() < 0.15:
        return random.choice(["", "", "", "-"]) + random.choice([*names, *names, *numbers])
    text = ""
    for _ in range(random.randint(2, 3)):
        operand = random_term(random, names, numbers, random.randrange(depth))
        if random.random() < 0.6:
            operand = f"{random.choice(['', '', '-'])}({operand})"
        text += f" {random.choice('+-***')} {operand}" if text else operand
    return text


class _AsFloats(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.copy_location(ast.Constant(float(node.value)), node)


def evaluator(lets, text):
    """A function from the values of the features to the value of the text. `lets` maps names to their terms."""
    source = "".join(f"{name} = {term}\n" for name, term in {**lets, "result": text}.items())
    code = compile(_AsFloats().visit(ast.parse(source)), "<term>", "exec")

    def evaluate(values):
        names = {name: math.nan if value is None else float(value) for name, value in values.items()}
        exec(code, {}, names)
        return names["result"]

    return evaluate


def let_lines(lets):
    return "".join(f"let {name} = {term}\n" for name, term in lets.items())


def random_lets(random, names, numbers):
    lets = {}
    for name in ("p", "q"):
        lets[name] = random_term(random, [*names, *lets], numbers, random.randrange(2))
    return lets
