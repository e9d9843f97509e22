# The words from which rule lists for path finding are built, and the right of way.

actions wait, north, south, west, east
group moves = north, south, west, east

feature distance: int in [0, inf]
feature heading[moves]: float32 in [0, 1]
feature goal[moves]: bool
feature blocked[moves], blocked_ahead[moves], blocked_left[moves], blocked_right[moves]: bool
feature agent[moves], agent_ahead[moves], agent_left[moves], agent_right[moves]: int in [0, inf]

define home = distance == 0
define pressed = exists e in moves: agent[e] > 1
define idle = last_action == wait
define closer[d in moves] = heading[d] > 0
define toward[d in moves] = heading[d] > 0.4
define best[d in moves] = heading[d] > 0.7
define straight[d in moves] = last_action == d
define back[d in moves] = d == north and last_action == south or d == south and last_action == north
  or d == west and last_action == east or d == east and last_action == west
define clockwise[d in moves] = d == north and last_action == west or d == east and last_action == north
  or d == south and last_action == east or d == west and last_action == south
define pocket[d in moves] = blocked_ahead[d] and blocked_left[d] and blocked_right[d] and not goal[d]
define contested[d in moves] = agent_ahead[d] > 0 or agent_left[d] > 0 or agent_right[d] > 0
define oncoming[d in moves] = agent_ahead[d] > 1

# An agent on its goal yields to all others. Among the rest, north goes before south, west and east.
forbid d in moves when blocked[d] or home and contested[d]
forbid south when agent_ahead[south] > 1
forbid west when agent_left[west] > 1 or agent_right[west] > 1
forbid east when agent_ahead[east] > 1 or agent_left[east] > 1 or agent_right[east] > 1
default wait

selector {
  when home and not pressed: wait
}
