xrl 1
policy lift

actions hold, up, down

feature gap: int in [-9, 9]
feature door_open: bool

if door_open or gap == 0 { hold }
elif gap > 0 { up }
else { down }
