xrl 1
world shaft

state floor, wanted: int in [0, 9]
state door_open: bool
input call: int in [0, 9]

start not door_open

sense gap = wanted - floor

next floor = floor + 1 when action == up
next floor = floor - 1 when action == down
next door_open = true when floor == wanted and not door_open
next door_open = false
next wanted = call when door_open

property shut_in_motion: never door_open and action != hold
property arrives: eventually floor == wanted
