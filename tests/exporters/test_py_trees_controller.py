"""The controller of the py_trees export for a policy without state: what it needs, shares and binds."""

import subprocess
import sys

import py_trees
import pytest
from py_trees.common import Status

import xrl_rules as xrl

ROVER = xrl.parse("""
    policy rover; feature gap: float32; feature wall: bool; forbid go when wall; default wait
    selector { when gap < 1.9: stop; when gap < 50: go }""")


def test_the_py_trees_module_needs_only_py_trees(tmp_path):
    xrl.save(ROVER, tmp_path / "rover.py")
    script = "import sys; sys.modules.update(xrl_rules=None, numpy=None); import rover;"
    script += "print(rover.Controller().tick([1.8, 0]))"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("stop\n", "")


def test_composites_are_stock_and_controllers_share_nothing():
    clients = len(py_trees.blackboard.Blackboard.clients)
    first, second = xrl.to_py_trees(ROVER), xrl.to_py_trees(ROVER)
    composites = {type(node) for node in first.root.iterate() if node.children}
    assert composites == {py_trees.composites.Selector, py_trees.composites.Sequence}
    first.observe({"gap": 0})
    second.observe({"gap": 9, "wall": False})
    py_trees.composites.Parallel(
        "both", py_trees.common.ParallelPolicy.SuccessOnAll(), [first.root, second.root]
    ).tick_once()
    assert (first.conclude(), second.conclude()) == ("stop", "go")
    assert len(py_trees.blackboard.Blackboard.clients) == clients
    with pytest.raises(ValueError, match="no value for the feature 'gap'"):
        first.tick({})


class Motor(py_trees.behaviour.Behaviour):
    def __init__(self, name, log, answer=Status.RUNNING):
        super().__init__(name)
        self.log, self.answer = log, answer

    def setup(self, **arguments):
        self.log.append(f"setup {self.name} {arguments}")

    def update(self):
        self.log.append(self.name)
        return self.answer

    def terminate(self, new_status):
        self.log.append(f"end {self.name}")


def test_a_bound_behaviour_runs_while_its_action_is_given():
    log = []
    controller = xrl.to_py_trees(ROVER, bindings={"go": Motor("drive", log), "wait": lambda: Motor("idle", log)})
    controller.setup(port=3)
    assert [controller.tick(row) for row in ([9, 0], [9, 0], [9, 1], [0, 0])] == ["go", "go", "wait", "stop"]
    assert log == [
        "setup drive {'port': 3}",
        "setup idle {'port': 3}",
        "drive",
        "drive",
        "end drive",
        "idle",
        "end idle",
    ]


@pytest.mark.parametrize(
    ("bindings", "message"),
    [({"og": None}, "the actions are"), ({"go": 3}, "py_trees behaviour"), ({"go": Motor("m", [], None)}, "no status")],
)
def test_a_bad_binding_is_named(bindings, message):
    with pytest.raises(ValueError, match=message):
        xrl.to_py_trees(ROVER, bindings=bindings).tick([9, 0])
