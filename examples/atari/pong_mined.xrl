xrl 1
# policy hash 232bad60c6f65d46dcb5c46b4a8fd20ad3a58c1271988ff11fc918de1b76eea9

actions stay, up, down, fire, up_fire, down_fire

feature ball_x: int
feature ball_y: int
feature ball_vx: int
feature ball_vy: int
feature paddle_y: int
feature paddle_vy: int
feature opponent_y: int
feature ball_below: int

if ball_x + 9.2 * ball_vx - 0.92 * paddle_y <= -126 {
  if ball_y + 8 * ball_vy <= 64.5 {
    if 0.5 * ball_x + opponent_y <= 85 { down (support 1533, purity 0.77) }
    elif ball_x + ball_y - 26 * ball_vx > 378.5 { down (support 215, purity 0.77) }
    else { fire (support 5937, purity 0.81) }
  }
  elif ball_vx + 0.62 * ball_vy - 1.2 * paddle_vy > -12.8 {
    if ball_y + 8.4 * ball_vy + 1.8 * paddle_vy > 61.1 { down_fire (support 21077, purity 0.8) }
    else { fire (support 263, purity 0.75) }
  }
  elif ball_x + 0.7 * ball_y + 9.8 * ball_vy > 60.3 { down (support 6046, purity 0.78) }
  else { down_fire (support 764, purity 0.67) }
}
elif ball_vx + 2.2 * ball_vy + 0.076 * paddle_y > 16.4 {
  if ball_vx + 0.2 * paddle_y - 0.072 * ball_below <= 29.74 {
    if ball_vx + 0.56 * paddle_vy - 0.42 * ball_below > 10.1 {
      if ball_x + 4.3 * ball_vx - 0.8 * ball_below > 106.5 { stay (support 3585, purity 0.71) }
      else { down (support 1111, purity 0.74) }
    }
    elif ball_vy - 0.088 * paddle_vy + 0.098 * ball_below > 3.788 { down (support 6471, purity 0.72) }
    else { stay (support 512, purity 0.72) }
  }
  elif ball_vy - 0.48 * paddle_vy + 0.094 * ball_below > 4.13 {
    if ball_x + 2 * paddle_vy - 1.4 * opponent_y > -47.3 { stay (support 434, purity 0.67) }
    else { down_fire (support 7110, purity 0.78) }
  }
  elif ball_vy - 0.1 * paddle_vy + 0.042 * ball_below <= 2.608 {
    if ball_x + 8.5 * ball_vx - 0.59 * ball_below > 111.96 { up (support 2423, purity 0.74) }
    else { stay (support 330, purity 0.55) }
  }
  elif ball_x + 1.9 * paddle_vy - ball_below > 128.2 {
    if ball_x - 0.55 * ball_y - 0.85 * ball_below > 99.75 { up (support 330, purity 0.8) }
    else { stay (support 9633, purity 0.77) }
  }
  elif ball_x + 11 * ball_vx + 4 * paddle_vy > 129.5 { stay (support 819, purity 0.6) }
  else { down_fire (support 1229, purity 0.71) }
}
elif ball_x - 3.7 * ball_vx - 4.4 * paddle_vy <= 26 {
  if ball_vx + 0.06 * opponent_y - 0.17 * ball_below > 13.9 { up (support 2850, purity 0.8) }
  else { down (support 7289, purity 0.79) }
}
elif ball_vx + 0.069 * paddle_y <= -1.48 { up (support 16953, purity 0.75) }
elif ball_vx + 0.53 * ball_vy - 0.25 * paddle_y > -29.2 {
  if ball_vy - 1.7 * paddle_vy + 0.53 * ball_below <= -3.9 { up (support 3677, purity 0.68) }
  elif ball_vx - 0.26 * ball_vy - 0.34 * ball_below > 1.55 { stay (support 6494, purity 0.69) }
  elif ball_vx <= -2 { stay (support 2694, purity 0.48) }
  elif ball_x - 6.9 * ball_vy - 2.4 * paddle_y > -167.1 { down (support 785, purity 0.73) }
  else { down_fire (support 232, purity 0.69) }
}
elif paddle_y + 1.5 * paddle_vy - 0.71 * ball_below <= 126.6 {
  if ball_x - 14 * ball_vx + 4.3 * ball_vy > 135.3 { up (support 2519, purity 0.4) }
  elif ball_x - 4.5 * ball_vy - 2.4 * paddle_y > -263 { fire (support 4320, purity 0.64) }
  else { down_fire (support 272, purity 0.61) }
}
elif ball_x + 3.5 * paddle_vy > 112.2 {
  if ball_vx - 0.3 * ball_vy + 0.023 * paddle_y > -0.47 { up_fire (support 2870, purity 0.64) }
  else { down (support 1050, purity 0.62) }
}
elif ball_y + 12 * ball_vx + 4.3 * ball_vy > 45.2 { up (support 6915, purity 0.76) }
else { fire (support 622, purity 0.61) }
