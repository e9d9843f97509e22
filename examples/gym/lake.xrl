xrl 1

# For FrozenLake-v1, whose cells are numbered by rows from 0 at the start to 15 at the goal.

actions left, down, right, up

feature cell: int in [0, 15]

if cell == 13 { right }
elif cell == 9 or cell == 14 { down }
elif cell == 8 or cell >= 1 and cell <= 3 { up }
else { left }
