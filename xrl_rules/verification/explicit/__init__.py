"""The explicit-state engine, which lists every reachable state of a finite system. Importing its modules loads numba.

`exploration` builds the graph of states, with the compiled loop in `expansion`. `graphs` has the algorithms on such
graphs, and `engine` answers questions about properties with them.
"""
