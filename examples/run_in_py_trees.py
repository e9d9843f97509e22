"""Run a policy as a py_trees behavior tree, with behaviours of your own that move a lift."""

from pathlib import Path

import py_trees

import xrl_rules as xrl

lift = {"floor": 1, "wanted": 4}


class Motor(py_trees.behaviour.Behaviour):
    """It is ticked whenever the policy gives its action."""

    def __init__(self, floors):
        super().__init__("motor")
        self.floors = floors

    def update(self):
        lift["floor"] += self.floors
        return py_trees.common.Status.RUNNING


policy = xrl.load(Path(__file__).with_name("lift.xrl"))
controller = xrl.to_py_trees(policy, bindings={"up": Motor(1), "down": Motor(-1)})

for door_open in (True, False, False, False, False):
    action = controller.tick({"gap": lift["wanted"] - lift["floor"], "door_open": door_open})
    print(f"{action:<4}  now on floor {lift['floor']}")

assert lift["floor"] == lift["wanted"]
print(py_trees.display.ascii_tree(controller.root))
