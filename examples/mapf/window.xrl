xrl 1
policy window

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

define home = distance == 0
define pressed = exists e in moves: agent[e] > 1
define idle = last_action == wait
define closer[d in moves] = heading[d] > 0
define toward[d in moves] = heading[d] > 0.4
define straight[d in moves] = last_action == d
define back[d in moves] = d == north and last_action == south or d == south and last_action == north or d == west and last_action == east or d == east and last_action == west
define pocket[d in moves] = blocked_ahead[d] and blocked_left[d] and blocked_right[d] and not goal[d]
define contested[d in moves] = agent_ahead[d] > 0 or agent_left[d] > 0 or agent_right[d] > 0

forbid d in moves when blocked[d] or home and contested[d]
forbid south when agent_ahead[south] > 1
forbid west when agent_left[west] > 1 or agent_right[west] > 1
forbid east when agent_ahead[east] > 1 or agent_left[east] > 1 or agent_right[east] > 1
default wait

selector {
  when home and not pressed: wait
  choose d in moves where closer[d] and straight[d] and not pocket[d]
  choose d in moves where toward[d] and not back[d] and not blocked_ahead[d]
  choose wait where home and idle
  choose d in moves where not back[d] and not pocket[d]
  choose d in moves where toward[d] and not straight[d]
}
