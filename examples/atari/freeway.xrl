xrl 1
# policy hash 2fc4c54e0c3b0bb6d29d728a21bd7341036e7b79ed75e77d4ed09d2293cb3cce

actions stay, up, down

feature y: int
feature lane: int
feature into_lane: int
feature stunned: bool
feature car_behind: int
feature car_here: int
feature car_next: int
feature car_after_next: int

if car_next > 9 {
  if not stunned { up (support 45196, purity 0.99) }
  elif car_here - 1.7 * car_after_next <= -8 { up (support 7299, purity 0.92) }
  elif car_next + 0.83 * car_after_next > 29.8 { up (support 240, purity 1) }
  else { stay (support 3408, purity 1) }
}
elif lane + 0.48 * car_behind > 15.4 {
  if car_next + car_after_next > 8.5 {
    if car_next + 0.75 * car_after_next > 18.2 { up (support 380, purity 0.93) }
    else { stay (support 3798, purity 0.82) }
  }
  elif stunned { stay (support 291, purity 0.87) }
  else { up (support 426, purity 0.86) }
}
elif car_behind - 1.4 * car_after_next <= -27 {
  if car_next > 7 { up (support 96, purity 0.95) }
  else { stay (support 1299, purity 0.96) }
}
elif car_behind + 0.17 * car_here <= 22.3 {
  if car_next <= -11 { up (support 1061, purity 0.99) }
  elif y > 127 { up (support 1598, purity 0.97) }
  elif into_lane + 0.44 * car_here <= 10.7 { up (support 904, purity 0.98) }
  elif stunned { stay (support 196, purity 0.9) }
  else { up (support 1966, purity 0.94) }
}
elif stunned {
  if into_lane + 0.56 * car_next <= 9.96 { up (support 3556, purity 0.88) }
  elif car_after_next > 16 { down (support 1072, purity 0.59) }
  else { stay (support 876, purity 0.99) }
}
elif into_lane + 1.7 * car_after_next <= 36.85 { up (support 2915, purity 0.95) }
elif into_lane + 1.7 * car_next <= 10.2 { up (support 3198, purity 0.84) }
elif y - 21 * car_next > -6 { down (support 1764, purity 0.52) }
else { up (support 243, purity 0.85) }
