"""`xrl demo`: from a neural teacher to a few rules that are proved never to collide."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import xrl_rules as xrl
from xrl_rules.cli.shared import progress
from xrl_rules.cli.world import Seed
from xrl_rules.exporters.rules import rule_lines

if TYPE_CHECKING:
    from xrl_rules.learn.mapf.teacher import Teacher

_SAFE_FILES = ("safe.xrl", "safe.txt", "safe.py", "safe.smt2", "safe.svg")
_PLAIN_FILES = ("plain.xrl", "plain.svg", "plain.html", "counterexample.png")
FILES = (*_PLAIN_FILES, *_SAFE_FILES, "route.xrl", "episode.gif", "report.html")


def demo(
    output: Annotated[Path, Option("--output", "-o", help="The folder for the files.")] = Path("xrl-demo"),
    seed: Seed = 0,
) -> None:
    """Distil the shipped teacher, refute the plain tree, prove the safe one, and run the rule lists."""
    from xrl_rules.envs.mapf.instances import generate
    from xrl_rules.learn.mapf.evaluate import evaluate
    from xrl_rules.learn.mapf.teacher import load_teacher

    _prepare(output)
    progress("The first run also compiles the simulator, which takes a little while.")
    teacher = load_teacher()
    plain, safe = _plain(teacher, output, seed), _safe(teacher, output, seed)
    lists = _rule_lists(output, seed)
    _drive(lists["route"], output, seed)

    print("\n7. The share of 8 agents that reach their goals, on 100 new maps of 40x40 with 30% of the cells walls:")
    maps = generate(100, 40, 0.3, 8, [seed, 1])
    subjects: dict[str, xrl.Policy | Teacher] = {"teacher": teacher, "plain tree": plain, "safe tree": safe, **lists}
    for name, subject in subjects.items():
        print(f"   {name:<10}  {evaluate(subject, maps)['completion'].text(2)}")
    print("   This is measured, not proved; and trail and route sense more than the teacher does.")
    print("\n8. Open report.html for route, and plain.html for the counterexample. The files:")
    print(*(f"   {output / name}" for name in FILES if (output / name).exists()), sep="\n")


def _prepare(folder: Path) -> None:
    """Use a new folder, or one that holds nothing but an earlier demo's files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        others = [path.name for path in folder.iterdir() if path.name not in FILES and path.name[0] not in "._"]
    except OSError as error:
        raise xrl.XrlError(f"{folder}: cannot use this folder: {error.strerror}") from None
    if others and any((folder / name).exists() for name in FILES):
        raise xrl.XrlError(f"{folder}: it holds other work, and the demo would replace files there; choose another")


def _save(policy: xrl.Policy, *paths: Path) -> None:
    for path in paths:
        try:
            xrl.save(policy, path)
        except xrl.UnsupportedError as error:
            progress(f"{path.name} was left out. {error}")


def _plain(teacher: "Teacher", folder: Path, seed: int) -> xrl.Policy:
    from xrl_rules.learn.mapf.dagger import plain_tree, teacher_decisions

    policy = xrl.simplify(plain_tree(teacher_decisions(teacher, seed=seed)).policy)
    print("1. A neural network steers agents across a grid. A plain tree of depth 4 imitates it:\n")
    print(*rule_lines(policy), sep="\n")
    result = xrl.report(policy, folder / "plain.html", world="mapf", title="The plain tree", seed=seed).results[0]
    print(f"\n2. Does it never move into an obstacle?\n\n{result.summary()}")
    if result.scene is not None:
        result.scene.save(folder / "counterexample.png")
    _save(policy, folder / "plain.xrl", folder / "plain.svg")
    return policy


def _safe(teacher: "Teacher", folder: Path, seed: int) -> xrl.Policy:
    from xrl_rules.learn.mapf.dagger import distill

    policy = distill(teacher, leaves=8, rounds=2, rows=40_000, maps=15, tuning=0, seed=seed)
    print(
        f"\n3. The safe tree knows which moves are blocked, and draws among the others:\n\n{xrl.export(policy, 'xrl')}"
    )
    print(f"4. On every map and for every draw:\n\n{xrl.verify(policy, world='mapf')[0].summary()}")
    _save(policy, *(folder / name for name in _SAFE_FILES))
    return policy


def _rule_lists(folder: Path, seed: int) -> dict[str, xrl.Policy]:
    from xrl_rules.learn.mapf.rules import LEVELS, shipped

    lists = {level: shipped(level) for level in LEVELS}
    print("\n5. Three rule lists from xrl distill --words, for any map and any number of agents:")
    for level, policy in lists.items():
        if level == "route":
            results = xrl.report(policy, folder / "report.html", world="mapf", seed=seed).results
        else:
            results = xrl.verify(policy, world="mapf")
        print(f"\n{level}: {xrl.size(policy)}", *(result.summary() for result in results), sep="\n")
    print(f"\n{xrl.export(lists['route'], 'xrl')}")
    _save(lists["route"], folder / "route.xrl")
    return lists


def _drive(policy: xrl.Policy, folder: Path, seed: int) -> None:
    import numpy as np

    from xrl_rules.envs.mapf.binding import action_number, column, sensing_of
    from xrl_rules.envs.mapf.drawing import save_animation
    from xrl_rules.envs.mapf.instances import generate
    from xrl_rules.envs.mapf.simulator import HORIZON, Simulator

    instance, columns = generate(1, 16, 0.15, 8, [seed, 2]), [column(feature.name) for feature in policy.features]
    controllers = [xrl.to_py_trees(policy, seed, stream=agent) for agent in range(instance.agents)]
    simulator, positions, bumps, conflicts = Simulator(instance, sensing_of(policy)), [instance.starts[0]], 0, 0
    while len(simulator.active) and len(positions) <= HORIZON:
        pairs = zip(controllers, simulator.observe()[:, columns], strict=True)
        outcome = simulator.step([action_number(controller.tick(row)) for controller, row in pairs])
        bumps, conflicts = bumps + outcome.bumps.sum(), conflicts + outcome.conflicts.sum()
        positions.append(simulator.positions[0])
    arrived = f"{simulator.on_goal.sum()} of {instance.agents} agents home in {len(positions) - 1} steps"
    print(f"6. As py_trees behavior trees, route brings {arrived}, with {bumps} bumps and {conflicts} conflicts.")
    save_animation(folder / "episode.gif", instance.obstacles[0], np.array(positions), instance.goals[0])
