
feature visits[moves]: int in [0, inf]

define fresh[d in moves] = visits[d] == 0
define least_visited[d in moves] = forall e in moves: blocked[e] or visits[d] <= visits[e]
define least_open[d in moves] = not pocket[d] and (forall e in moves: blocked[e] or pocket[e] or visits[d] <= visits[e])
define inviting[d in moves] = goal[d] or not pocket[d] and (forall e in moves: blocked[e] or visits[d] <= visits[e] + 1)
