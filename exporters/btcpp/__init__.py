"""The "btcpp" export: BehaviorTree.CPP XML.

`writer` puts the document together, and `elements` turns each node into an element, with help from `ports`,
`switches` and `set_blackboard`. Conditions and assignments become text in the library's scripting language, through
`scripts`, `expressions` and `requirements`. `keys` names the blackboard's entries.
"""
