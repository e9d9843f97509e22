"""The "py_trees" export: a Python module that builds the policy as a py_trees behavior tree.

`writer` puts the module together, and `tree` prints the functions that build the tree. A control node is a stock
py_trees class where one means the same (`stock_nodes`), and otherwise a generated class (`control_classes`).
"""
