"""`xrl demo`: from a neural teacher to a few rules that are proved never to collide."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import xrl_rules as xrl
from xrl_rules.cli import options
from xrl_rules.cli.output import progress
from xrl_rules.exporters.rules import rule_lines

if TYPE_CHECKING:
    from xrl_rules.learn.mapf.teacher import Teacher

WORLD = "mapf"

_SAFE_FILES = ("safe.xrl", "safe.txt", "safe.py", "safe.smt2", "safe.svg")
_PLAIN_FILES = ("plain.xrl", "plain.svg", "plain.html", "counterexample.png")
FILES = (*_PLAIN_FILES, *_SAFE_FILES, "route.xrl", "episode.gif", "report.html")


@click.command()
@options.output("The folder for the files.", default=Path("xrl-demo"))
@options.seed
def demo(output: Path, seed: int) -> None:
    """Distil the shipped teacher, refute the plain tree, prove the safe one, and run the rule lists."""
    from xrl_rules.learn.mapf.teacher import load_teacher

    _prepare_folder(output)
    progress("The first run also compiles the simulator, which takes a little while.")
    teacher = load_teacher()
    plain_tree = _refute_plain_tree(teacher, output, seed)
    safe_tree = _prove_safe_tree(teacher, output, seed)
    rule_lists = _prove_rule_lists(output, seed)
    _play_as_behavior_trees(rule_lists["route"], output, seed)
    _compare_completion({"teacher": teacher, "plain tree": plain_tree, "safe tree": safe_tree, **rule_lists}, seed)

    print("\n8. Open report.html for route, and plain.html for the counterexample. The files:")
    for name in FILES:
        if (output / name).exists():
            print(f"   {output / name}")


def _prepare_folder(folder: Path) -> None:
    """Make the folder. Raise `XrlError` if the demo would replace a file in a folder that also holds other work."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        others = [path.name for path in folder.iterdir() if path.name not in FILES and path.name[0] not in "._"]
    except OSError as error:
        raise xrl.XrlError(f"{folder}: cannot use this folder: {error.strerror}") from None
    if others and any((folder / name).exists() for name in FILES):
        raise xrl.XrlError(f"{folder}: it holds other work, and the demo would replace files there; choose another")


def _save_if_supported(policy: xrl.Policy, *paths: Path) -> None:
    """Write each export, and pass over those that cannot be made here, such as a picture without Graphviz."""
    for path in paths:
        try:
            xrl.save(policy, path)
        except xrl.UnsupportedError as error:
            progress(f"{path.name} was left out. {error}")


def _refute_plain_tree(teacher: "Teacher", folder: Path, seed: int) -> xrl.Policy:
    """Steps 1 and 2: fit a tree without the mask of blocked moves, show that it bumps into walls, and return it."""
    from xrl_rules.learn.mapf.dagger import plain_tree, teacher_decisions

    decisions = teacher_decisions(teacher, seed=seed)
    policy = xrl.simplify(plain_tree(decisions).policy)
    print("1. A neural network steers agents across a grid. A plain tree of depth 4 imitates it:\n")
    print(*rule_lines(policy), sep="\n")

    report = xrl.report(policy, folder / "plain.html", world=WORLD, title="The plain tree", seed=seed)
    result = report.results[0]
    print(f"\n2. Does it never move into an obstacle?\n\n{result.summary()}")
    if result.scene is not None:
        result.scene.save(folder / "counterexample.png")
    _save_if_supported(policy, folder / "plain.xrl", folder / "plain.svg")
    return policy


def _prove_safe_tree(teacher: "Teacher", folder: Path, seed: int) -> xrl.Policy:
    """Steps 3 and 4: distill a tree with the mask of blocked moves, prove that it never bumps, and return it."""
    from xrl_rules.learn.mapf.dagger import distill

    policy = distill(teacher, leaves=8, rounds=2, rows=40_000, maps=15, tuning=0, seed=seed)
    print("\n3. The safe tree knows which moves are blocked, and draws among the others:\n")
    print(xrl.export(policy, "xrl"))

    result = xrl.verify(policy, world=WORLD)[0]
    print(f"4. On every map and for every draw:\n\n{result.summary()}")
    _save_if_supported(policy, *(folder / name for name in _SAFE_FILES))
    return policy


def _prove_rule_lists(folder: Path, seed: int) -> dict[str, xrl.Policy]:
    """Step 5: prove the shipped rule lists, and return them by name."""
    from xrl_rules.learn.mapf.rules import LEVELS, shipped_rules

    rule_lists = {level: shipped_rules(level) for level in LEVELS}
    print("\n5. Three rule lists from xrl distill --words, for any map and any number of agents:")
    for level, policy in rule_lists.items():
        if level == "route":
            results = xrl.report(policy, folder / "report.html", world=WORLD, seed=seed).results
        else:
            results = xrl.verify(policy, world=WORLD)
        print(f"\n{level}: {xrl.size(policy)}")
        for result in results:
            print(result.summary())
    print(f"\n{xrl.export(rule_lists['route'], 'xrl')}")
    _save_if_supported(rule_lists["route"], folder / "route.xrl")
    return rule_lists


def _play_as_behavior_trees(route: xrl.Policy, folder: Path, seed: int) -> None:
    """Step 6: play one episode with the py_trees export, and animate it."""
    from xrl_rules.envs.mapf.drawing import save_animation
    from xrl_rules.envs.mapf.instances import generate
    from xrl_rules.envs.mapf.py_trees_episode import play_with_py_trees

    instance = generate(count=1, size=16, density=0.15, agents=8, seed=[seed, 2])
    episode = play_with_py_trees(route, instance, seed)
    print(
        f"6. As py_trees behavior trees, route brings {episode.arrived} of {instance.agents} agents home "
        f"in {episode.steps} steps, with {episode.bumps} bumps and {episode.conflicts} conflicts."
    )
    save_animation(folder / "episode.gif", instance.obstacles[0], episode.positions, instance.goals[0])


def _compare_completion(agents: "dict[str, xrl.Policy | Teacher]", seed: int) -> None:
    """Step 7: measure each policy and the teacher on the same new maps."""
    from xrl_rules.envs.mapf.instances import generate
    from xrl_rules.learn.mapf.evaluate import evaluate

    print("\n7. The share of 8 agents that reach their goals, on 100 new maps of 40x40 with 30% of the cells walls:")
    maps = generate(count=100, size=40, density=0.3, agents=8, seed=[seed, 1])
    for name, agent in agents.items():
        completion = evaluate(agent, maps)["completion"]
        print(f"   {name:<10}  {completion.text(2)}")
    print("   This is measured, not proved; and trail and route sense more than the teacher does.")
