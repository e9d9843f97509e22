"""The chance of reaching a goal in a graph of states, for the worst or the best choices.

`process` makes a Markov decision process of the graph, and takes out what the graph alone settles. `bounds` encloses
the rest in floats: `sweeps` and `elimination` search for bounds, and `equations` checks them. `exact` computes in
fractions. `reachability` puts them together, and `chance` has the result as users see it.
"""
