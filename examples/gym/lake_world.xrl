xrl 1
world lake

state row, col: int in [0, 3]
random slip: int in [-1, 1]

start row == 0 and col == 0

sense cell = 4 * row + col

define hole = row == 1 and (col == 1 or col == 3) or row == 2 and col == 3 or row == 3 and col == 0
define goal = row == 3 and col == 3

define go_left = action == left and slip == 0 or action == down and slip == -1 or action == up and slip == 1
define go_down = action == down and slip == 0 or action == right and slip == -1 or action == left and slip == 1
define go_right = action == right and slip == 0 or action == up and slip == -1 or action == down and slip == 1
define go_up = action == up and slip == 0 or action == left and slip == -1 or action == right and slip == 1

next row = row when hole or goal
next col = col when hole or goal
next row = row - 1 when go_up and row > 0
next row = row + 1 when go_down and row < 3
next col = col + 1 when go_right and col < 3
next col = col - 1 when go_left and col > 0

property reach: chance(eventually goal) >= 0.82
