xrl 1
policy trail

actions wait, north, south, west, east
group moves = north, south, west, east

feature distance: int in [0, inf]
feature heading[moves]: float32 in [0, 1]
feature goal[moves]: bool
feature blocked[moves]: bool
feature blocked_ahead[moves]: bool
feature blocked_left[moves]: bool
feature blocked_right[moves]: bool
feature agent[moves]: int in [0, inf]
feature agent_ahead[moves]: int in [0, inf]
feature agent_left[moves]: int in [0, inf]
feature agent_right[moves]: int in [0, inf]
feature visits[moves]: int in [0, inf]

define home = distance == 0
define pressed = exists e in moves: agent[e] > 1
define idle = last_action == wait
define closer[d in moves] = heading[d] > 0
define toward[d in moves] = heading[d] > 0.4
define best[d in moves] = heading[d] > 0.7
define straight[d in moves] = last_action == d
define back[d in moves] = d == north and last_action == south or d == south and last_action == north or d == west and last_action == east or d == east and last_action == west
define clockwise[d in moves] = d == north and last_action == west or d == east and last_action == north or d == south and last_action == east or d == west and last_action == south
define pocket[d in moves] = blocked_ahead[d] and blocked_left[d] and blocked_right[d] and not goal[d]
define contested[d in moves] = agent_ahead[d] > 0 or agent_left[d] > 0 or agent_right[d] > 0
define oncoming[d in moves] = agent_ahead[d] > 1
define least_open[d in moves] = not pocket[d] and (forall e in moves: blocked[e] or pocket[e] or visits[d] <= visits[e])
define inviting[d in moves] = goal[d] or not pocket[d] and (forall e in moves: blocked[e] or visits[d] <= visits[e] + 1)

forbid d in moves when blocked[d] or home and contested[d]
forbid south when agent_ahead[south] > 1
forbid west when agent_left[west] > 1 or agent_right[west] > 1
forbid east when agent_ahead[east] > 1 or agent_left[east] > 1 or agent_right[east] > 1
default wait

selector {
  when home and not pressed: wait
  choose wait where home and idle
  choose d in moves where best[d] and not back[d] and not clockwise[d] and inviting[d]
  choose d in moves where closer[d] and least_open[d]
  choose d in moves where straight[d] and least_open[d] weight 20, d in moves where least_open[d] weight 5, d in moves where toward[d] and oncoming[d] weight 3
}
