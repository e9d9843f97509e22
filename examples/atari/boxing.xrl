xrl 1
# policy hash 0e466718aee37e1c824eeb8522d8fff011e731c04fe99e81c59c4a92d7357f34

actions stay, fire, up, right, left, down, up_right, up_left, down_right, down_left, up_fire, right_fire, left_fire, down_fire, up_right_fire, up_left_fire, down_right_fire, down_left_fire

feature x: int
feature y: int
feature opponent_right: int
feature opponent_below: int
feature opponent_distance: int
feature upper_arm: int
feature lower_arm: int
feature opponent_upper_arm: int
feature opponent_lower_arm: int

if opponent_below + 0.17 * lower_arm > 11 {
  if opponent_lower_arm > 28 {
    if opponent_right - 0.67 * opponent_below - 0.23 * lower_arm <= -5 { down_right (support 5992, purity 0.97) }
    elif y - 9.1 * opponent_below - 4.5 * lower_arm > -135.2 {
      if x - 0.26 * y - 0.71 * lower_arm > 66.1 { right_fire (support 916, purity 0.71) }
      else { right (support 3453, purity 0.74) }
    }
    elif x - 0.5 * y + 1.1 * opponent_below > 66.5 { down_right (support 2396, purity 0.7) }
    elif x - 0.46 * y + 0.49 * lower_arm > 64.8 { down_right (support 1829, purity 0.88) }
    else { right (support 727, purity 0.95) }
  }
  elif x <= 60 {
    if y + 0.45 * opponent_upper_arm > 122.6 { down_right_fire (support 33, purity 0.52) }
    elif opponent_right - 0.51 * opponent_below > 32.66 { up_right (support 411, purity 0.94) }
    else { down_left (support 1686, purity 0.97) }
  }
  elif upper_arm - 0.55 * lower_arm <= -14.2 {
    if x - 0.61 * y - 2 * opponent_right > -4.2 { down (support 1385, purity 0.66) }
    elif y - 3.6 * opponent_below > 112.7 { right (support 285, purity 0.7) }
    else { down_right (support 795, purity 0.71) }
  }
  elif lower_arm > 38 {
    if y - 6 * opponent_below - 0.43 * opponent_upper_arm > 34.4 { up (support 1253, purity 0.67) }
    else { down (support 1960, purity 0.86) }
  }
  elif opponent_right - 0.41 * upper_arm + 0.59 * lower_arm > 20.3 { down (support 2263, purity 0.76) }
  elif y + 1.6 * upper_arm - opponent_upper_arm > 123 { up_fire (support 290, purity 0.38) }
  else { down (support 342, purity 0.84) }
}
elif upper_arm - 0.84 * lower_arm > 19 {
  if upper_arm + 0.4 * opponent_upper_arm <= 47.8 {
    if opponent_below - 0.54 * opponent_lower_arm <= -22.3 { up_right (support 4818, purity 0.91) }
    elif opponent_below - 0.27 * upper_arm > -9 {
      if opponent_upper_arm > 37 { right (support 265, purity 0.57) }
      else { up_fire (support 758, purity 0.76) }
    }
    elif x - 2 * y - 2 * lower_arm > -159.5 { up_left (support 1076, purity 0.61) }
    else { up (support 419, purity 0.5) }
  }
  elif x - 0.71 * opponent_below - 0.65 * lower_arm > 108 {
    if y + 0.19 * opponent_below - 0.1 * upper_arm <= 124 { up_left (support 6857, purity 0.82) }
    elif y + 0.05 * opponent_below - 0.24 * upper_arm > 119.8 { up (support 823, purity 0.93) }
    else { up_left (support 204, purity 0.95) }
  }
  elif y - 1.6 * opponent_upper_arm - 2 * opponent_lower_arm <= -13 { right (support 3988, purity 0.76) }
  elif y + 7.8 * opponent_right > 239.6 { up (support 792, purity 0.76) }
  elif x - 1.3 * lower_arm + 0.35 * opponent_lower_arm > 90.5 { up_left (support 489, purity 0.6) }
  else { right (support 796, purity 0.67) }
}
elif x + 13 * upper_arm - 13 * lower_arm <= 57 {
  if x - 1.1 * opponent_lower_arm <= 63 {
    if x - 2 * lower_arm > 46 { down_right_fire (support 5382, purity 0.91) }
    elif opponent_right + 0.4 * opponent_lower_arm > 27.5 { right (support 2134, purity 0.62) }
    else { down_right_fire (support 456, purity 0.8) }
  }
  elif y + 2 * opponent_below + 0.91 * lower_arm > 166.4 { right (support 871, purity 0.73) }
  elif x - 0.6 * y - 2.5 * opponent_right <= -13.75 {
    if opponent_right + 1.7 * opponent_below - 0.37 * opponent_upper_arm > 12.4 { up_right (support 492, purity 0.37) }
    else { down_right_fire (support 518, purity 0.53) }
  }
  elif opponent_below - 0.76 * upper_arm + 0.52 * opponent_upper_arm > -2 { down_fire (support 2513, purity 0.77) }
  elif x - 0.58 * y - 1.2 * upper_arm > 18.5 { down_fire (support 800, purity 0.89) }
  else { down_right_fire (support 613, purity 0.78) }
}
elif opponent_below - 0.12 * lower_arm > 0.08 {
  if opponent_upper_arm + 1.6 * opponent_lower_arm > 86 {
    if x - 0.84 * y + 2.2 * opponent_below > 26 { right_fire (support 1840, purity 0.94) }
    elif x - 2.4 * opponent_below > 60 { up_right_fire (support 2909, purity 0.94) }
    else { down_right_fire (support 208, purity 0.75) }
  }
  elif opponent_right + 0.35 * opponent_upper_arm <= 26.3 { up_right_fire (support 1113, purity 0.4) }
  elif opponent_right - 0.12 * opponent_upper_arm > 22.4 { up_right (support 610, purity 0.56) }
  else { right_fire (support 1325, purity 0.7) }
}
elif x - 2.3 * lower_arm > 48.5 {
  if opponent_right + 0.17 * opponent_lower_arm <= 17.2 { down_fire (support 1215, purity 0.56) }
  elif x - 1.6 * opponent_below + 2.2 * upper_arm > 151 { up_right (support 1268, purity 0.91) }
  else { up_right_fire (support 1394, purity 0.7) }
}
elif opponent_right + 0.2 * opponent_lower_arm <= 18.6 { down_right_fire (support 752, purity 0.63) }
elif y + 1.4 * upper_arm > 178.7 { up (support 1394, purity 0.62) }
elif opponent_distance - 0.59 * lower_arm + 0.23 * opponent_lower_arm > 3.5 { up_right (support 1920, purity 0.61) }
else { up (support 1486, purity 0.79) }
