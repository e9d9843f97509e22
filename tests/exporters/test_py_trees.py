"""Stock py_trees is the oracle for import and for export; the runner is, for the nodes that py_trees lacks."""

import operator
import subprocess
import sys
from pathlib import Path
from random import Random

import py_trees
import pytest
from hypothesis import given
from hypothesis import strategies as st
from py_trees import behaviours, composites, decorators
from py_trees.blackboard import Blackboard
from py_trees.common import ComparisonExpression, OneShotPolicy, ParallelPolicy, Status

import xrl_rules as xrl
from xrl_rules.testing.strategies.inputs import stateful_writers

OUTCOMES = ["success", "failure", "running"]


@pytest.fixture(autouse=True)
def empty_blackboard():
    Blackboard.clear()


class World:
    """Seeded answers for tasks, some of which also write keys. It logs calls and halts."""

    def __init__(self, seed, write):
        self.random, self.write, self.ticked, self.halted = Random(seed), write, [], []

    def __call__(self, name):
        self.ticked.append(name)
        if self.random.random() < 0.3:
            self.write(
                *self.random.choice(
                    [("x", 0), ("x", 1.5), ("mode", "fast"), ("mode", "odd"), ("k", True), ("k", False)]
                )
            )
        return self.random.choice(OUTCOMES)


class Leaf(py_trees.behaviour.Behaviour):
    def __init__(self, name, world):
        super().__init__(name)
        self.world = world

    def update(self):
        return Status(self.world(self.name).upper())

    def terminate(self, new_status):
        if new_status == Status.INVALID and self.status == Status.RUNNING:
            self.world.halted.append(self.name)


def stock_tree(random, world, depth, names):
    pick, name = random.choice, f"n{next(names)}"
    kind = pick(["leaf", "decorator", "composite", "composite"]) if depth else "leaf"
    if kind == "leaf" and random.random() < 0.6:
        return Leaf(name, world)
    if kind == "leaf":
        number = ComparisonExpression("x", pick([0, 1.5]), pick([operator.lt, operator.ge, operator.eq, operator.ne]))
        text = ComparisonExpression("/mode", "fast", pick([operator.eq, operator.ne]))
        return pick([
            lambda: behaviours.CheckBlackboardVariableValue(name, pick([number, text])),
            lambda: behaviours.WaitForBlackboardVariableValue(name, number),
            lambda: behaviours.CheckBlackboardVariableValues(name, [number, text], pick([operator.and_, operator.or_])),
            lambda: behaviours.CheckBlackboardVariableExists(name, "mode"),
            lambda: behaviours.WaitForBlackboardVariable(name, "mode"),
            lambda: behaviours.SetBlackboardVariable(name, "x", 1, overwrite=True),
            lambda: behaviours.UnsetBlackboardVariable(name, "x"),
            lambda: pick([behaviours.Success, behaviours.Failure, behaviours.Running])(name),
        ])()  # fmt: skip
    if kind == "decorator":
        child = stock_tree(random, world, depth - 1, names)
        simple = "Inverter RunningIsFailure RunningIsSuccess FailureIsSuccess FailureIsRunning SuccessIsFailure"
        simple += " SuccessIsRunning PassThrough Count"
        return pick([
            lambda: getattr(decorators, pick(simple.split()))(name, child),
            lambda: pick([decorators.Retry, decorators.Repeat])(name, child, pick([-1, 0, 1, 2, 3])),
            lambda: decorators.Condition(name, child, pick([Status.SUCCESS, Status.FAILURE, Status.RUNNING])),
            lambda: decorators.OneShot(name, child, pick(list(OneShotPolicy))),
            lambda: decorators.Timeout(name + pick(["", " now"]), child, 1e6),
            lambda: decorators.EternalGuard(name, child, lambda: world(f"{name}?") != "failure"),
        ])()  # fmt: skip
    children = [stock_tree(random, world, depth - 1, names) for _ in range(pick([0, 1, 2, 2, 3, 3]))]
    if random.random() < 0.7:
        return pick([composites.Sequence, composites.Selector])(name, pick([False, True]), children)
    policies = [ParallelPolicy.SuccessOnAll(pick([False, True])), ParallelPolicy.SuccessOnOne()]
    policies += [ParallelPolicy.SuccessOnSelected(children[-2:], pick([False, True]))] * bool(children)
    return composites.Parallel(name, pick(policies), children)


def without_guards(halted, root):
    """A guard's function cannot be halted, so stock py_trees does not say when the task that stands for it is."""
    guards = {f"{node.name}?" for node in root.iterate() if type(node) is decorators.EternalGuard}
    return [name for name in halted if name not in guards]


@given(st.integers(0, 2**32))
def test_an_imported_tree_and_its_export_tick_as_the_original_does(seed):
    Blackboard.clear()
    world = World(seed, Blackboard.set)
    root = stock_tree(Random(seed), world, 4, iter(range(999)))
    for node in root.iterate():
        node.duration = -1 if node.name.endswith("now") else 1e6
    policy = xrl.from_py_trees(root)
    assert xrl.parse(xrl.export(policy, "xrl")) == policy
    runner, controller = xrl.Runner(policy), xrl.to_py_trees(policy, namespace="exported")
    ours = World(seed, runner.blackboard.__setitem__)
    exported = World(seed, lambda key, value: Blackboard.storage.__setitem__(f"/exported/{key}", value))
    for node in controller.root.iterate():
        node.duration = -1 if node.name.endswith("now") else 1e6
    for _ in range(15):
        world.ticked, world.halted = [], []
        root.tick_once()
        expected = world.ticked, world.halted, root.status.value.lower()
        tick = runner.tick({}, ours, timers=lambda name: name.endswith("now"))
        assert (tick.ticked, without_guards(tick.halted, root), tick.status) == expected
        controller.tick(tasks=exported)
        assert (
            controller.ticked,
            without_guards(controller.halted, root),
            controller.root.status.value.lower(),
        ) == expected


@given(stateful_writers, st.integers(0, 2**32), st.booleans())
def test_every_kind_of_node_ticks_in_py_trees_as_in_the_runner(writer, seed, expired):
    text = writer.policy(3)
    policy = xrl.parse(text.replace("seconds=9", "seconds=1e-12").replace("hz=0.1", "hz=2e9") if expired else text)
    assert xrl.parse(xrl.export(policy, "xrl")) == policy
    runner, controller, random = xrl.Runner(policy, seed), xrl.to_py_trees(policy, seed), Random(seed)
    ours, theirs = World(seed, runner.blackboard.__setitem__), World(seed, controller.blackboard.__setitem__)
    for number in range(25):
        observation = {name: random.random() < 0.5 for name in "abk"[: 2 if number % 3 else 3]}
        tick = runner.tick(observation, ours, timers=lambda _: expired)
        assert (controller.tick(observation, theirs), controller.status) == (tick.action, tick.status)
        assert (controller.ticked, controller.halted) == (tick.ticked, tick.halted)


def test_stock_nodes_are_used_wherever_they_mean_the_same():
    text = "sequence memory { retry times=2 { task A }; parallel { invert { task B } }; recovery { task C; task D } }"
    classes = [type(node) for node in xrl.to_py_trees(xrl.parse(text)).root.iterate() if node.children]
    assert classes[:3] + classes[4:] == [
        decorators.Retry,
        decorators.Inverter,
        composites.Parallel,
        composites.Sequence,
    ]
    assert classes[3].__name__ == "Recovery1"


def test_tasks_are_bound_by_name_or_type_and_halted():
    world = World(0, lambda *_: None)
    world.random.choice = lambda options: options[-1]
    policy = xrl.parse(
        "feature near: bool; sequence { check not near; parallel { task Move as left; task Move as right } }"
    )
    controller = xrl.to_py_trees(policy, bindings={"left": Leaf("own", world), "Move": lambda: Leaf("made", world)})
    controller.tick({"near": False})
    controller.tick({"near": True})
    assert world.ticked == world.halted == ["own", "made"]
    with pytest.raises(ValueError, match="'left' has no binding"):
        xrl.to_py_trees(policy).tick([False])


def test_a_module_with_state_needs_only_py_trees(tmp_path):
    xrl.save(
        xrl.parse("variable n: int in [0, 1] = 0; selector { round_robin { set n = n + 1; task A }; go }"),
        tmp_path / "m.py",
    )
    script = "import sys; sys.modules['xrl_rules'] = None; import m; c = m.Controller()\n"
    script += "for _ in 'ab': print(c.tick(tasks=lambda name: 'success'))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "None\ngo\n"


class Custom(composites.Sequence):
    pass


def test_what_is_not_known_is_a_task_or_is_refused_by_name():
    dynamic = behaviours.CheckBlackboardVariableValue("dynamic", ComparisonExpression("x", lambda: 1, operator.eq))
    shadowed = behaviours.CheckBlackboardVariableValue("shadowed", ComparisonExpression("name", "bob", operator.eq))
    policy = xrl.from_py_trees(composites.Sequence("all", False, [dynamic, shadowed, behaviours.Periodic("beat", 2)]))
    assert xrl.Runner(policy).tick({}, lambda _: "success").ticked == ["dynamic", "shadowed", "beat"]
    for node in (Custom("mine", True), decorators.ForEach("each", behaviours.Success("s"), "a", "b")):
        with pytest.raises(xrl.UnsupportedError, match=f"{type(node).__name__} '{node.name}'"):
            xrl.from_py_trees(node)


FACTORY = """
import operator, py_trees
def make():
    def ready(name):
        check = py_trees.common.ComparisonExpression("ok", True, operator.eq)
        return py_trees.behaviours.CheckBlackboardVariableValue(name, check)
    task = py_trees.behaviours.Periodic
    return py_trees.composites.Sequence("root", False, [task("Plan", 1), ready("ready"), task("Drive", 1)])
"""


def test_a_task_may_write_a_key_unless_it_is_stable(cli):
    Path("robot_tree.py").write_text(FACTORY)
    claim = ["-p", "always ticked(Drive) implies ok and ok is not missing"]
    code, out, _ = cli("verify", "robot_tree:make", *claim)
    assert code == 1 and "Plan success (sets ok = true)" in out
    code, out, _ = cli("verify", "robot_tree.py:make", "--stable", "ok", *claim)
    assert code == 0 and "stable (no task writes it): ok" in out
    assert "has no 'absent'" in cli("convert", "robot_tree:absent")[2]


def test_a_factory_cannot_pass_for_a_proof_or_be_overwritten(cli):
    Path("quits.py").write_text("def make():\n    print('bye')\n    raise SystemExit(0)")
    assert cli("verify", "quits.py:make", "-p", "always false")[:2] == (2, "")
    assert "would lose it" in cli("convert", "quits:make", "-o", "quits.py")[2]


def test_a_key_that_holds_none_is_outside_the_proof_and_refused():
    policy = xrl.from_py_trees(behaviours.CheckBlackboardVariableExists("there", "mode"))
    assert any("None or NaN" in line for line in xrl.verify(policy, "never false")[0].assumptions)
    runner = xrl.Runner(policy)
    runner.blackboard["mode"] = None
    Blackboard.set("mode", None)
    for tick in (runner.tick, xrl.to_py_trees(policy, namespace="/").tick):
        with pytest.raises(ValueError, match="None or NaN"):
            tick()


ARMING = xrl.parse("""
    feature press: bool; stable key armed: bool = false
    selector { sequence { check press; set armed = true; hold }; when armed: fire; hold }""")


@pytest.mark.parametrize(("options", "seen_by_other"), [({}, "hold"), ({"namespace": "team"}, "fire")])
def test_controllers_share_keys_only_under_a_namespace(options, seen_by_other):
    first, second = xrl.to_py_trees(ARMING, **options), xrl.to_py_trees(ARMING, **options)
    first.tick({"press": True})
    assert second.tick({"press": False}) == seen_by_other
    xrl.to_py_trees(ARMING, **options)
    assert first.tick({"press": False}) == "fire"
    assert Blackboard.storage == ({"/team/armed": True} if options else {})


def test_a_reset_forgets_the_keys_as_in_the_runner():
    policy = xrl.parse("key seen: bool or missing; if seen is missing { search } else { follow }")
    controller = xrl.to_py_trees(policy)
    assert controller.tick({"seen": True}) == controller.tick({}) == "follow"
    controller.reset()
    assert controller.tick({}) == "search"


def test_a_behaviour_that_uses_a_key_on_the_shared_blackboard_needs_a_namespace():
    policy = xrl.parse("key found: bool or missing; sequence { task Look; if found { grab } else { wait } }")
    bindings = {"Look": lambda: behaviours.SetBlackboardVariable("look", "found", True, overwrite=True)}
    with pytest.raises(ValueError, match="'look' uses the key 'found'.*namespace="):
        xrl.to_py_trees(policy, bindings=bindings)
    assert xrl.to_py_trees(policy, bindings=bindings, namespace="/").tick() == "grab"


@pytest.mark.parametrize("namespace", [None, "/"])
def test_a_key_with_a_dot_in_its_name_is_read_as_it_was_given(namespace):
    policy = xrl.parse("key `pose.x`: int or missing; if `pose.x` > 0 { back } else { ahead }")
    assert xrl.to_py_trees(policy, namespace=namespace).tick({"pose.x": 1}) == "back"


def test_a_skipped_condition_gives_the_default_and_the_tasks_are_still_halted():
    policy = xrl.parse("""feature on, skip: bool; default stop
        sequence { check on; parallel { task Drive; if_then_else { guard skip_if (skip) { task A }; task B } } }""")
    controller = xrl.to_py_trees(policy)
    assert (controller.tick([True, True], lambda _: "running"), controller.status) == ("stop", "error")
    controller.tick([False, True])
    assert (controller.status, controller.halted) == ("failure", ["Drive"])
