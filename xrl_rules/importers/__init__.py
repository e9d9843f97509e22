"""Reading policies from files and from other libraries.

`sources` picks the reader for a path. The readers are in the packages `sklearn`, `btcpp` (BehaviorTree.CPP XML) and
`pytrees`. Policy text is read by `xrl_rules.language`.
"""
