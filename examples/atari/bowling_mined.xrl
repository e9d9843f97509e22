xrl 1
# policy hash 3d9c65174a21d1e9c6dc3e828cdd34b73830af8e82d2077a5806195f71965ff9

actions throw, curve_up, curve_down

feature ball_x: int
feature ball_y: int
feature ball_vx: int
feature ball_vy: int
feature pins: int
feature frame: int

if ball_x + 30 * pins > 367 {
  if -2 * ball_vx + ball_vy <= -5 {
    if ball_x + 6.3 * ball_y - 6.3 * frame > 1082 { curve_up (support 260, purity 1) }
    else { curve_down (support 2315, purity 0.98) }
  }
  elif ball_y + 30 * ball_vy - 110 * pins > -935 {
    if 0.1 * ball_x + ball_y > 173.9 { curve_up (support 220, purity 1) }
    elif ball_y - 5.7 * ball_vy <= 148 { throw (support 242, purity 1) }
    elif ball_x + 5 * frame > 100.5 { curve_up (support 213, purity 0.96) }
    else { throw (support 600, purity 0.97) }
  }
  elif ball_x + 2.2 * ball_y - 1.3 * frame > 415.2 {
    if -0.2 * ball_x + frame > -21.1 { curve_up (support 1773, purity 0.98) }
    else { curve_down (support 152, purity 0.87) }
  }
  elif ball_x - 10 * frame > 15 { curve_up (support 127, purity 0.94) }
  else { curve_down (support 300, purity 1) }
}
elif ball_x - 14 * ball_vx + 12 * pins > 124 {
  if ball_x + 180 * ball_vx - 52 * frame <= -1060.5 {
    if ball_x - 50 * ball_vx - 17 * pins <= 248.5 { curve_down (support 1931, purity 1) }
    elif ball_x + 150 * pins + 60 * frame > 1300 { curve_down (support 143, purity 0.91) }
    else { throw (support 459, purity 0.97) }
  }
  elif ball_x - 77 * ball_vx <= -39 {
    if ball_x - 60 * ball_vy > 86 {
      if ball_x - 1.6 * ball_y + 19 * ball_vy > -153 { throw (support 116, purity 0.9) }
      else { curve_down (support 618, purity 0.96) }
    }
    elif 0.3 * ball_x + frame > 27.4 { curve_up (support 127, purity 0.84) }
    else { throw (support 2245, purity 1) }
  }
  elif ball_x + 170 * ball_vy - 41 * frame > -185.5 { throw (support 10552, purity 1) }
  elif ball_vx - 0.46 * pins + 0.5 * frame <= -1.7 { curve_down (support 132, purity 1) }
  elif ball_y - 8.3 * frame <= 118 { throw (support 3703, purity 1) }
  elif -0.1 * ball_x + pins > -7.3 { curve_down (support 58, purity 0.88) }
  else { throw (support 171, purity 0.95) }
}
elif ball_vx - 1.1 * pins + 0.49 * frame <= -2.43 {
  if ball_x + 4.7 * ball_y + 7.5 * frame <= 853 { throw (support 1550, purity 0.98) }
  elif pins <= 1 { throw (support 143, purity 1) }
  elif 2 * ball_vy + pins <= 5.5 { curve_down (support 425, purity 1) }
  elif ball_x > 71 { curve_up (support 48, purity 1) }
  else { throw (support 125, purity 1) }
}
elif ball_x - 8.4 * ball_y - 9 * ball_vx > -1307 {
  if ball_x + 17 * ball_vy + 1.8 * frame > 118.9 { throw (support 994, purity 1) }
  elif ball_y + 10 * pins - 0.86 * frame > 168 { curve_down (support 267, purity 0.85) }
  elif -0.04 * ball_x + frame > 7.2 { curve_down (support 28, purity 1) }
  else { throw (support 216, purity 1) }
}
elif ball_x + 67 * ball_vx + 34 * frame <= -34 { throw (support 119, purity 1) }
elif ball_x - 8.1 * ball_y - 46 * pins > -1526 { curve_down (support 6231, purity 1) }
elif ball_vx > 9 { curve_down (support 399, purity 0.85) }
else { throw (support 92, purity 1) }
