xrl 1
policy mapf

actions wait, north, south, west, east
group moves = north, south, west, east

feature heading[north]: float32 in [0, 1]
feature heading[west]: float32 in [0, 1]
feature distance: int in [0, inf]
feature heading[east]: float32 in [0, 1]
feature heading[south]: float32 in [0, 1]
feature blocked_2n: bool
feature blocked_3w: bool
feature blocked_2w: bool
feature blocked_2e: bool
feature blocked_3e: bool
feature blocked_2s: bool
feature blocked_3s: bool
feature blocked[moves]: bool

forbid d in moves when blocked[d]
default wait

if distance <= 0 { wait (support 242256) }
elif heading[north] > 0.32 {
  if heading[east] > 0.16 {
    if blocked_2n { choose east weight 20, north weight 9, west weight 7, south weight 6 (support 12955) }
    else { choose north weight 24, east weight 17, west weight 5, south weight 2 (support 31093) }
  }
  elif blocked_2n { choose west weight 20, north weight 11, south weight 8, east weight 6 (support 17590) }
  elif heading[west] > 0.55 { choose west weight 20, north weight 14, east weight 4, south weight 3 (support 19562) }
  else { choose north weight 48, west weight 7, east weight 6, south weight 2 (support 19682) }
}
elif heading[east] > 0.45 {
  if blocked_2e { choose south weight 20, north weight 13, east weight 11, west weight 7 (support 17958) }
  elif heading[south] > 0.6 { choose east weight 20, south weight 20, west weight 4, north weight 3 (support 12529) }
  elif blocked_3e { choose east weight 20, south weight 8, west weight 5, north weight 5 (support 7747) }
  else { choose east weight 99, south weight 3, north weight 3, west (support 19091) }
}
elif heading[west] > 0.7 {
  if blocked_2w { choose south weight 20, north weight 10, west weight 9, east weight 5 (support 14149) }
  elif blocked_3w { choose west weight 20, south weight 13, north weight 8, east weight 7 (support 9139) }
  else { choose west weight 93, south weight 7, north weight 6, east weight 2 (support 21866) }
}
elif blocked_2s { choose west weight 20, east weight 14, south weight 11, north weight 5 (support 17967) }
elif blocked_3s { choose south weight 20, west weight 18, east weight 11, north weight 7 (support 11753) }
else { choose south weight 81, east weight 7, west weight 5, north weight 2 (support 24673) }

property no_bump: forall d in moves: never action == d and blocked[d]
