xrl 1
# policy hash 46fa64667450a835fd97468d7e4e70fdf382df103660c7980de6b1eed65782ad
policy route

actions wait, north, south, west, east
group moves = north, south, west, east

feature distance: int in [0, inf]
feature goal[moves]: bool
feature blocked[moves]: bool
feature agent[moves]: int in [0, inf]
feature agent_ahead[moves]: int in [0, inf]
feature agent_left[moves]: int in [0, inf]
feature agent_right[moves]: int in [0, inf]
feature visits[moves]: int in [0, inf]
feature route[moves]: bool

define home = distance == 0
define pressed = exists e in moves: agent[e] > 1
define idle = last_action == wait
define back[d in moves] = d == north and last_action == south or d == south and last_action == north or d == west and last_action == east or d == east and last_action == west
define contested[d in moves] = agent_ahead[d] > 0 or agent_left[d] > 0 or agent_right[d] > 0
define least_visited[d in moves] = forall e in moves: blocked[e] or visits[d] <= visits[e]

forbid d in moves when blocked[d] or home and contested[d]
forbid south when agent_ahead[south] > 1
forbid west when agent_left[west] > 1 or agent_right[west] > 1
forbid east when agent_ahead[east] > 1 or agent_left[east] > 1 or agent_right[east] > 1
default wait

selector {
  when home and not pressed: wait
  choose d in moves where not idle and least_visited[d] weight 3, d in moves where not back[d] and route[d] weight 50
  choose d in moves where idle weight 50, d in moves where goal[d] weight 3
}
