"""`xrl demo`: the main job, from a fitted tree to a proof."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import xrl_rules as xrl
from xrl_rules.cli.shared import progress, with_spec
from xrl_rules.exporters.rules import rule_lines

FEATURES = {"gap": "float32 in [0, 100]", "speed": "float32 in [0, 30]", "wet": "bool"}
SPEC = """
property brakes_when_close: always gap < 5 and speed > 10 implies action == brake
property holds_back_when_wet: never wet and speed > 20 and action == accelerate
property keeps_its_distance: always gap < speed implies action == brake
"""


def demo(
    output: Annotated[Path, Option("--output", "-o", help="The folder for the files.")] = Path("xrl-demo"),
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The seed for the training data.")] = 0,
) -> None:
    """Turn a small model into rules, a behavior tree, a picture and proofs."""
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise xrl.XrlError(f"{output}: cannot make this folder: {error.strerror}") from None
    model, rows = _driver(seed)
    tree = xrl.from_sklearn(model, feature_names=list(FEATURES), features=FEATURES)
    policy = with_spec(xrl.simplify(tree), None, [SPEC])
    print(f"1. A scikit-learn tree learned to follow a car from {len(rows):,} decisions: {xrl.size(tree)}.")
    print(f"\n2. Simplified to {xrl.size(policy)}, and compared with the tree: {xrl.diff(tree, policy)}.\n")
    print("\n".join(rule_lines(policy)))

    controller = xrl.to_py_trees(policy)
    agreed = sum(controller.tick(row) == action for row, action in zip(rows, model.predict(rows), strict=True))
    print(f"\n3. Run as a py_trees behavior tree, it agrees with scikit-learn on {agreed:,} of {len(rows):,} rows.")

    results = xrl.verify(policy)
    print(f"\n4. Three properties, decided for every input:\n\n{results}")
    for tick in (tick for result in results for tick in result.counterexample):
        print(f"\nOn the counterexample, scikit-learn says: {model.predict([list(tick.inputs.values())])[0]}")

    print("\n5. The files:")
    for name in ("policy.xrl", "rules.txt", "controller.py", "policy.smt2", "policy.dot", "policy.svg"):
        try:
            xrl.save(policy, output / name)
            print(f"   {output / name}")
        except xrl.UnsupportedError as error:
            progress(f"   {name} was left out. {error}")


def _driver(seed: int) -> tuple[Any, Any]:
    """A tree fitted to a driver who keeps a gap that grows with speed, and drives slower in the wet."""
    import numpy as np
    from sklearn.tree import DecisionTreeClassifier

    random = np.random.default_rng(seed)
    gap, speed = random.uniform(0, 100, 2000).round(), random.uniform(0, 30, 2000).round()
    wet = random.random(2000) < 0.2
    room = gap - speed * np.where(wet, 2, 1.5)
    actions = np.select([room < 0, (room > 15) & (speed < np.where(wet, 20, 27))], ["brake", "accelerate"], "hold")
    rows = np.column_stack([gap, speed, wet])
    return DecisionTreeClassifier(max_leaf_nodes=12, random_state=seed).fit(rows, actions), rows
