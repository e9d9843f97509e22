"""Importing BehaviorTree.CPP XML, versions 3 and 4, with Nav2's control nodes. "The library" is BehaviorTree.CPP.

`loading` has the entry point. `document` parses the files, and then a tree is read in three passes:

1. `sites` expands the subtrees, and `syntax` parses the scripts in them.
2. `survey` records how each blackboard key is used, and `key_types` infers its type from that.
3. `reader` and `leaves` build the policy's nodes, with conditions and assignments from `scripts` and `matching`.
"""
