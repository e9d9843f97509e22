xrl 1
# policy hash 729059d3d59ec80cf0b4bb688ddd64eb2bc446b6e29ada26fbb2d1cee79d6d05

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

sequence "plan: invaders at most 24" {
  selector "subgoal: invaders at most 24" {
    check invaders <= 24
    sequence "plan: invaders at most 25" {
      selector "subgoal: invaders at most 25" {
        check invaders <= 25
        if invaders - 1.8 * column_right <= 30.3 { right (support 1006, purity 0.94) }
        elif cannon_x - 5 * column_right <= 74.5 {
          if column_right - 0.03 * column_y - 0.013 * other_bomb_y <= -6.625 { fire (support 1071, purity 0.99) }
          elif cannon_x - 4.9 * column_right + 0.033 * other_bomb_right > 69.8 { fire (support 157, purity 0.85) }
          else { right_fire (support 302, purity 0.94) }
        }
        elif column_right + 0.023 * column_y + 0.018 * bomb_y <= -1.73 {
          if cannon_x + 0.3 * other_bomb_right > 72 { fire (support 56, purity 0.8) }
          else { left_fire (support 113, purity 0.98) }
        }
        elif column_right - 0.049 * bomb_right - 0.0056 * other_bomb_right <= -2.34 { fire (support 2369, purity 0.99) }
        elif column_right + 0.045 * bomb_y + 0.018 * other_bomb_y > 5.253 { right (support 89, purity 0.91) }
        else { fire (support 74, purity 0.74) }
      }
      if first_column_right - 0.32 * other_bomb_right - 0.2 * ship_right <= -52 { fire (support 294, purity 0.78) }
      elif cannon_x - 2 * column_right + 0.018 * other_bomb_y > 60.86 { left_fire (support 188, purity 0.75) }
      else { right_fire (support 73, purity 0.66) }
    }
  }
  if column_right > 9 {
    if column_right - 0.33 * column_y > -3.1 { right_fire (support 776, purity 0.93) }
    elif column_right + 0.56 * bomb_right + 0.65 * bomb_y > 152.6 { right_fire (support 87, purity 0.86) }
    else { right (support 1010, purity 0.86) }
  }
  elif column_y - 3 * last_column_right - 0.48 * bomb_y <= -170.2 {
    if cannon_x + 0.07 * column_y - 0.025 * other_bomb_y <= 44.03 { left_fire (support 658, purity 0.82) }
    elif cannon_x - 1.9 * invaders + 2.7 * column_right > 24.3 { left_fire (support 237, purity 0.53) }
    else { fire (support 660, purity 0.77) }
  }
  elif lowest_y + 0.42 * column_y + 0.084 * ship_right <= 171.2 {
    if marching_right {
      if invaders - 1.9 * column_right + 0.14 * bomb_right > 20.5 { left (support 140, purity 0.64) }
      else { right (support 1000, purity 0.87) }
    }
    elif column_right + 0.16 * other_bomb_y - 0.16 * ship_right <= -12.6 { left (support 492, purity 0.85) }
    elif column_right - 0.025 * bomb_y - 0.021 * other_bomb_y <= -0.225 { left_fire (support 617, purity 0.91) }
    elif invaders - 3.5 * column_right + 0.088 * bomb_y > 11.25 { fire (support 100, purity 0.66) }
    else { right (support 232, purity 0.7) }
  }
  elif column_right + 0.14 * column_y - 0.044 * other_bomb_y > 17.35 {
    if column_right - 0.069 * first_column_right - 0.02 * bomb_right > 9.704 { right (support 360, purity 0.84) }
    elif marching_right {
      if cannon_x - 9.3 * column_right + 0.54 * bomb_right > 102.4 { fire (support 152, purity 0.95) }
      else { right (support 266, purity 0.88) }
    }
    elif other_bomb_y + 0.39 * ship_right <= 35 { fire (support 676, purity 0.96) }
    elif column_right + 0.098 * column_y + 0.031 * ship_right > 19.09 { fire (support 694, purity 0.81) }
    elif column_y + 0.28 * bomb_y - 0.53 * other_bomb_y <= 114 { right (support 62, purity 0.87) }
    elif cannon_x + 0.57 * lowest_y + 2 * bomb_right > 171 { left (support 211, purity 0.82) }
    else { fire (support 117, purity 0.76) }
  }
  elif column_right - 0.28 * first_column_right - 0.21 * bomb_right <= 2 {
    if not marching_right { left (support 869, purity 0.88) }
    elif first_column_right - 0.052 * bomb_right - 0.035 * other_bomb_y > -13.94 { fire (support 373, purity 0.82) }
    else { left (support 313, purity 0.94) }
  }
  elif invaders + 0.066 * first_column_right + 0.14 * other_bomb_right <= 11.05 {
    if column_right - 0.23 * first_column_right + 0.24 * last_column_right > 13.1 { right (support 245, purity 0.64) }
    else { stay (support 363, purity 0.58) }
  }
  elif other_bomb_y - ship_right > 120 {
    if column_right - 0.11 * last_column_right - 0.025 * bomb_y > -1.51 { right (support 129, purity 0.7) }
    else { left (support 244, purity 0.76) }
  }
  elif invaders + 0.21 * column_y - 0.051 * ship_right > 25 { fire (support 468, purity 0.67) }
  elif shot_in_flight { left (support 203, purity 0.53) }
  else { fire (support 46, purity 1) }
}
