xrl 1
# policy hash a4e3664329cf72028ca39185c4c08448259f72176fb4776a26ec07a8f767b412

actions stay, fire, right, left, right_fire, left_fire

feature cannon_x: int
feature shot_in_flight: bool
feature invaders: int
feature marching_right: bool
feature lowest_y: int
feature column_right: int
feature column_y: int
feature first_column_right: int
feature last_column_right: int
feature bomb_right: int
feature bomb_y: int
feature other_bomb_right: int
feature other_bomb_y: int
feature ship_right: int

if invaders + 5.8 * column_right > 59.2 {
  if first_column_right > 22 {
    if column_y - 1.9 * first_column_right <= 31.3 { right_fire (support 1525, purity 0.96) }
    elif bomb_right + 0.67 * other_bomb_right > 47.5 { right_fire (support 1260, purity 0.81) }
    else { right (support 718, purity 0.84) }
  }
  elif column_right - 0.59 * first_column_right > 3.9 { right (support 8241, purity 0.78) }
  elif column_y - 14 * last_column_right > -1098 { fire (support 2008, purity 0.58) }
  elif bomb_right - 0.28 * other_bomb_y > -10 { right_fire (support 278, purity 0.82) }
  else { left_fire (support 256, purity 0.58) }
}
elif marching_right {
  if column_right - 0.099 * last_column_right <= -6.7 {
    if column_right + 0.03 * last_column_right > -4.5 {
      if invaders + 44 * column_right <= -70.5 { fire (support 26055, purity 0.84) }
      elif bomb_y - 0.73 * other_bomb_right > 141 { fire (support 220, purity 0.46) }
      elif invaders + 0.2 * bomb_y > 31.5 { right_fire (support 1542, purity 0.8) }
      else { right (support 178, purity 0.75) }
    }
    elif column_right + 0.2 * other_bomb_y <= -14.9 { left (support 333, purity 0.9) }
    elif column_right + 0.23 * column_y > 17.26 { fire (support 1838, purity 0.52) }
    elif not shot_in_flight { left_fire (support 328, purity 0.19) }
    elif lowest_y - last_column_right > 101.5 { left (support 564, purity 0.54) }
    else { left_fire (support 984, purity 0.75) }
  }
  elif column_right - 0.1 * bomb_right > -2.45 {
    if shot_in_flight { right (support 5841, purity 0.9) }
    elif column_right - 0.068 * last_column_right > 0.7 { right (support 946, purity 0.85) }
    else { fire (support 820, purity 0.78) }
  }
  elif last_column_right + 0.2 * bomb_y > 87 { right_fire (support 268, purity 1) }
  elif cannon_x + 0.68 * bomb_right > 104 {
    if column_right - 0.065 * other_bomb_right > -4.8 { right (support 4861, purity 0.93) }
    elif column_y + 0.45 * bomb_y > 153 { fire (support 441, purity 0.73) }
    else { left (support 984, purity 0.47) }
  }
  elif not shot_in_flight { fire (support 294, purity 0.91) }
  elif invaders - 0.1 * other_bomb_y > 5.7 { fire (support 2059, purity 0.78) }
  else { right (support 1114, purity 0.78) }
}
elif column_right + 0.06 * column_y <= 6.94 {
  if last_column_right + 0.35 * other_bomb_y > 33 {
    if column_y - 1.7 * first_column_right > 142.3 { left (support 1478, purity 0.92) }
    else { left_fire (support 6195, purity 0.69) }
  }
  elif last_column_right + 0.51 * bomb_y <= 64 { left (support 855, purity 0.96) }
  elif lowest_y > 113 { left (support 682, purity 0.78) }
  elif shot_in_flight { left (support 517, purity 0.84) }
  else { left_fire (support 107, purity 0.95) }
}
elif last_column_right > 45 {
  if other_bomb_right > 96 { fire (support 2235, purity 0.68) }
  else { left_fire (support 1357, purity 0.83) }
}
elif column_right - 0.061 * first_column_right > 7.68 {
  if invaders + 0.72 * bomb_right > 26.1 {
    if column_y - 0.21 * other_bomb_y <= 41.9 { left_fire (support 123, purity 0.8) }
    elif other_bomb_right + ship_right > 8 { fire (support 1004, purity 0.73) }
    else { left (support 115, purity 0.7) }
  }
  elif not shot_in_flight { fire (support 593, purity 0.95) }
  elif column_right + 0.13 * other_bomb_y > 3.5 { right (support 1679, purity 0.76) }
  else { left (support 142, purity 0.35) }
}
elif column_y + 0.86 * other_bomb_right <= 157 {
  if lowest_y + 0.6 * column_y <= 184 { left_fire (support 1473, purity 0.62) }
  elif shot_in_flight { left (support 4052, purity 0.61) }
  else { fire (support 541, purity 0.96) }
}
elif first_column_right + 5.3 * bomb_right <= -90 { fire (support 1259, purity 0.86) }
elif cannon_x + 0.69 * ship_right <= 132.2 { fire (support 3343, purity 0.73) }
elif column_right + 0.1 * column_y > 16.9 { fire (support 2150, purity 0.81) }
else { left (support 1968, purity 0.68) }
