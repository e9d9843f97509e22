
feature visits[moves]: int in [0, inf]

define fresh[d in moves] = visits[d] == 0
define worn[d in moves] = visits[d] > 2
define least_visited[d in moves] = forall e in moves: blocked[e] or visits[d] <= visits[e]
define least_of_open[d in moves] = forall e in moves: blocked[e] or pocket[e] or visits[d] <= visits[e]
