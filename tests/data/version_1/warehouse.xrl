xrl 1
# policy hash 7235bd2dc372531d3a4f0711879b9ac805ccb26637eacfb90208b718f057b184
policy warehouse

actions stop, ahead, left, right
group turns = left, right
group moves = ahead, left, right

feature speed: float32 in [0, 2]
feature range: float32 in [0, 30] or missing
feature zone: {aisle, dock}
feature occupied[moves]: bool

define too_close = range - 1.5 * speed < 0.5 or range is missing

forbid d in moves when occupied[d]
default stop

selector {
  when too_close: stop
  when zone == aisle: ahead
  choose ahead weight 4, d in turns
}

property no_collision: forall d in moves: never action == d and occupied[d]
property stops_blind: always range is missing implies action == stop
property no_turn_in_aisle: forall d in turns: never zone == aisle and action == d
