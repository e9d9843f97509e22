
feature route[moves]: bool

define held_up = forall e in moves: blocked[e] or not route[e]
