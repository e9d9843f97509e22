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
feature blocked_2w: bool
feature blocked_2e: bool
feature blocked_2s: bool
feature blocked[moves]: bool

forbid d in moves when blocked[d]
default wait

if distance <= 0 { wait (support 149338) }
elif heading[south] > 0.3 {
  if heading[west] > 0.1 {
    if blocked_2s { choose west weight 30, south weight 19, north weight 18, east weight 17 (support 9516) }
    elif heading[west] > 0.65 { choose west weight 50, south weight 41, east weight 10, north weight 9 (support 9884) }
    else { choose south weight 99, west weight 27, east weight 14, north weight 10, wait (support 9645) }
  }
  elif blocked_2s { choose east weight 30, south weight 21, north weight 19, west weight 16, wait (support 10890) }
  elif heading[east] <= 0.66 { choose south weight 50, east weight 10, west weight 6, north weight 5, wait (support 11451) }
  elif blocked_2e { choose south weight 25, east weight 8, west weight 7, north weight 5 (support 2550) }
  else { choose east weight 99, south weight 57, north weight 10, west weight 8, wait (support 6806) }
}
elif heading[east] > 0 {
  if heading[north] > 0.68 {
    if blocked_2n { choose east weight 30, north weight 20, south weight 19, west weight 17, wait (support 6347) }
    else { choose north weight 99, east weight 37, west weight 15, south weight 11, wait (support 13130) }
  }
  elif blocked_2e { choose east weight 20, north weight 19, west weight 15, south weight 14, wait (support 8153) }
  else { choose east weight 99, north weight 17, south weight 13, west weight 7, wait (support 14471) }
}
elif heading[north] > 0.67 {
  if blocked_2n { choose west weight 30, north weight 26, south weight 20, east weight 17, wait (support 8273) }
  else { choose north weight 50, west weight 14, east weight 6, south weight 5, wait (support 14662) }
}
elif blocked_2w { choose north weight 30, west weight 29, east weight 23, south weight 21, wait weight 4 (support 8658) }
else { choose west weight 99, north weight 25, south weight 14, east weight 10, wait weight 4 (support 16232) }

property no_bump: forall d in moves: never action == d and blocked[d]
