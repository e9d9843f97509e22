xrl 1
# policy hash 3b1542641e52945b36c798697aff7594d8c74f630dc653947d77ef36d3deabd7

actions stay, up, down

feature y: int
feature lane: int
feature into_lane: int
feature stunned: bool
feature car_behind: int
feature car_here: int
feature car_next: int
feature car_after_next: int

if lane + 0.99 * car_next + 0.83 * car_after_next > 28.3 { up (support 22402, purity 1) }
elif lane + 0.35 * car_behind + 0.042 * car_next > 12.81 {
  if car_next + 2 * car_after_next <= 27.5 {
    if stunned { stay (support 325, purity 1) }
    else { up (support 470, purity 0.96) }
  }
  elif into_lane + 6.4 * car_behind - 1.3 * car_next > 125.35 { stay (support 2181, purity 0.98) }
  elif y - car_here - 0.15 * car_next > 65.6 { up (support 61, purity 1) }
  else { stay (support 38, purity 1) }
}
elif into_lane + 1.8 * car_next + 2.4 * car_after_next > 57.7 {
  if lane + 0.29 * car_next > 5.2 { up (support 645, purity 0.99) }
  elif car_behind + 0.96 * car_next + 5 * car_after_next > 123.4 {
    if stunned {
      if y > 162 { up (support 316, purity 1) }
      else { down (support 50, purity 0.98) }
    }
    elif lane - 0.92 * into_lane - 0.34 * car_next > -3.2 { up (support 185, purity 1) }
    elif y - 20 * car_here - 7.4 * car_next > -319 { down (support 439, purity 0.89) }
    else { up (support 99, purity 0.98) }
  }
  elif y - 8 * car_behind <= -28 { down (support 215, purity 0.96) }
  elif into_lane + 0.39 * car_behind + 0.5 * car_after_next <= 25.3 { stay (support 722, purity 0.98) }
  elif lane - 0.46 * into_lane - 1.7 * car_next <= -6.7 { down (support 195, purity 0.67) }
  elif y - 11 * into_lane - 40 * car_here > -505 { up (support 58, purity 1) }
  elif stunned { up (support 33, purity 0.76) }
  else { stay (support 384, purity 0.99) }
}
elif lane + 0.14 * car_behind - 0.1 * car_next <= 1.6 {
  if stunned { stay (support 1184, purity 0.99) }
  elif car_next - 2.9 * car_after_next > 7 { up (support 716, purity 0.97) }
  else { stay (support 354, purity 0.99) }
}
elif y - 8.3 * into_lane - 8.5 * car_next > 97 { up (support 3793, purity 1) }
elif stunned { stay (support 621, purity 0.9) }
elif car_behind + 0.28 * car_here + 0.5 * car_after_next <= 31.8 { up (support 3599, purity 1) }
elif lane + 0.5 * into_lane + 1.2 * car_next > 6.25 {
  if into_lane + 1.1 * car_next + 1.2 * car_after_next > 30.05 {
    if into_lane + 1.4 * car_here - 3 * car_after_next > -26.5 { stay (support 350, purity 1) }
    else { up (support 40, purity 0.95) }
  }
  elif into_lane - 2 * car_here + 3.3 * car_next > -14.2 { stay (support 35, purity 1) }
  else { up (support 295, purity 1) }
}
elif y - 5 * car_next <= 112.5 { stay (support 71, purity 1) }
elif into_lane - 7.5 * car_behind + 2.5 * car_next <= -141.8 { up (support 872, purity 1) }
elif into_lane + 3 * car_behind > 66.5 { stay (support 67, purity 1) }
else { up (support 68, purity 1) }
