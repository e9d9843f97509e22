xrl 1

actions up, right, down, left

feature cell: int in [0, 47]

# The shortest way in Gymnasium's CliffWalking: one step up, along the edge of the cliff, and down to the goal.
if cell == 36 { up }
elif cell == 35 { down }
else { right }
