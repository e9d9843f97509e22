xrl 1
# policy hash e5ef9247510a68fb4a848a6ad57f71b0f1e07fc08854e706f831fd76d770d0d3

actions throw, curve_up, curve_down

feature ball_x: int
feature ball_y: int
feature ball_vx: int
feature ball_vy: int
feature pins: int
feature frame: int

if ball_vy - 0.83 * pins <= -9 { curve_down (support 2637, purity 0.88) }
elif ball_x <= 67 {
  if ball_vx + 0.44 * frame <= -1.5 {
    if ball_vx - pins > -10.5 { throw (support 2450, purity 1) }
    else { curve_down (support 708, purity 0.44) }
  }
  elif ball_vx <= -2 { curve_down (support 2901, purity 0.82) }
  elif ball_vx - 1.4 * pins > -5.3 { curve_down (support 3250, purity 0.94) }
  else { throw (support 7374, purity 0.95) }
}
elif pins - 0.18 * frame > 8.3 {
  if ball_x - 47 * ball_vy > 75 { curve_up (support 6101, purity 0.48) }
  else { throw (support 1330, purity 0.62) }
}
elif -3 * ball_vx + frame > 20.5 {
  if ball_x - 39 * pins > -20 { throw (support 167, purity 0.95) }
  else { curve_down (support 938, purity 1) }
}
elif ball_x - 100 * ball_vx > -69 { throw (support 10059, purity 0.89) }
elif ball_x + 1.4 * frame > 118.3 { throw (support 2121, purity 0.64) }
elif ball_x - 0.61 * ball_y > 16 { throw (support 8, purity 0.5) }
else { curve_down (support 3913, purity 0.85) }
