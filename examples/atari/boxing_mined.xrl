xrl 1
# policy hash c7156e66bc0944057c8df34b23ce50986012eddab12714a43bf1f0c1bb7a0171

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

if opponent_below - 0.58 * upper_arm <= -15.6 {
  if upper_arm - 0.18 * lower_arm <= 36.02 {
    if opponent_right - 0.38 * lower_arm + 0.3 * opponent_lower_arm > 15.65 {
      if y + 4.9 * opponent_right - 7.1 * upper_arm > 115.3 { up_right_fire (support 32, purity 0.91) }
      else { up_right (support 708, purity 0.86) }
    }
    elif opponent_right + 0.3 * upper_arm > 27 { up (support 283, purity 0.72) }
    elif upper_arm - 1.4 * lower_arm - 0.36 * opponent_upper_arm > 18 { up_left (support 37, purity 0.46) }
    elif y + 2.4 * upper_arm + 0.64 * lower_arm > 174 { down_right_fire (support 110, purity 0.69) }
    else { down_fire (support 43, purity 0.81) }
  }
  elif x - 0.6 * opponent_below - 0.61 * lower_arm > 109.1 {
    if y - 0.32 * upper_arm + 0.37 * opponent_upper_arm > 132 { up (support 27, purity 1) }
    else { up_left (support 567, purity 0.93) }
  }
  elif x - 0.24 * y - 0.86 * lower_arm > 76.8 {
    if y + 21 * opponent_below + 5.2 * upper_arm > 275 { right (support 51, purity 0.65) }
    else { stay (support 161, purity 0.86) }
  }
  elif y > 128 { up (support 71, purity 0.77) }
  elif x - 2.8 * lower_arm - 1.4 * opponent_upper_arm > 48.8 { up_left (support 81, purity 0.58) }
  else { right (support 320, purity 0.83) }
}
elif opponent_below + 4.4 * lower_arm > 108.4 {
  if opponent_lower_arm > 22 {
    if opponent_below + 0.3 * lower_arm <= 19.85 {
      if y + 14 * opponent_right - opponent_below > 297.5 { right (support 257, purity 0.86) }
      else { stay (support 182, purity 0.84) }
    }
    elif lower_arm > 30 { down_right (support 747, purity 0.96) }
    elif x - 0.48 * y + 1.6 * opponent_below > 77.38 { down_right (support 204, purity 0.71) }
    else { right (support 86, purity 0.88) }
  }
  elif y - 17 * opponent_below - 1.2 * opponent_upper_arm <= 3.5 { down (support 477, purity 0.71) }
  elif x - 1.2 * y - 1.4 * upper_arm > -50 {
    if x - 2.5 * opponent_right - 2.2 * opponent_below > 45.3 { down_fire (support 171, purity 0.87) }
    else { down_right (support 29, purity 0.69) }
  }
  elif y + 3.3 * opponent_below + 1.2 * lower_arm > 169 { right (support 63, purity 0.75) }
  else { down_right_fire (support 18, purity 0.72) }
}
elif 0.2 * opponent_below + upper_arm <= 0.9 {
  if x - 0.77 * opponent_below - 1.4 * opponent_lower_arm > 57 { down_fire (support 118, purity 0.58) }
  else { down_right_fire (support 490, purity 0.95) }
}
elif x <= 68 {
  if y + 0.36 * opponent_upper_arm > 114.4 { right (support 76, purity 0.58) }
  else { down_left (support 192, purity 0.9) }
}
elif y - 3.6 * opponent_below - 1.7 * opponent_upper_arm <= 17.05 {
  if x - 0.98 * lower_arm + 0.39 * opponent_lower_arm > 107.6 { right_fire (support 204, purity 0.9) }
  elif x - 0.25 * y - 0.98 * opponent_lower_arm > 38.2 { right_fire (support 141, purity 0.66) }
  else { right (support 51, purity 0.76) }
}
elif upper_arm - 1.4 * opponent_lower_arm <= -36 { up_right_fire (support 333, purity 0.92) }
elif opponent_right > 15 {
  if y + 2.6 * lower_arm + 2 * opponent_upper_arm > 167.5 { right (support 43, purity 0.7) }
  elif x - 3.8 * opponent_right - 1.5 * lower_arm > -21.4 { up_right_fire (support 68, purity 0.76) }
  else { up_right (support 53, purity 0.43) }
}
elif opponent_below + 0.27 * upper_arm - 0.2 * opponent_upper_arm <= 2.6 { down_fire (support 58, purity 0.52) }
elif upper_arm - lower_arm - 0.59 * opponent_upper_arm > -9 { up_fire (support 100, purity 0.65) }
else { down (support 28, purity 0.61) }
