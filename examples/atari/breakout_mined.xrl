xrl 1
# policy hash 32997b4c65cd4daf17bb8c32633100f49d2e287683c807618d9d6a9b06cae695

actions stay, fire, right, left

feature ball_in_play: bool
feature ball_x: int
feature ball_y: int
feature ball_vx: int
feature ball_vy: int
feature paddle_x: int
feature paddle_vx: int
feature ball_right: int
feature bricks: int

if ball_x - 2.4 * ball_right > 94.5 {
  if ball_vx - 0.91 * ball_vy - 0.59 * paddle_vx <= -5.8 {
    if ball_y - 2.4 * ball_vx - 1.7 * ball_right > 174.15 {
      if ball_vy + 0.39 * paddle_vx - 0.047 * ball_right > 7.96 { left (support 3208, purity 0.79) }
      elif ball_y - 0.57 * ball_right - 0.83 * bricks <= 75.085 { fire (support 1075, purity 0.71) }
      elif ball_vy + 0.072 * paddle_vx - 0.14 * ball_right > 4.262 { left (support 2013, purity 0.71) }
      else { fire (support 820, purity 0.64) }
    }
    elif ball_x - 7.4 * ball_vx > 79 {
      if ball_vx - 2 * ball_vy + 0.2 * paddle_x > 0.5 { fire (support 2507, purity 0.68) }
      else { left (support 326, purity 0.57) }
    }
    elif ball_y - 1.3 * ball_vy - ball_right > 115.4 { stay (support 1104, purity 0.71) }
    else { right (support 226, purity 0.61) }
  }
  elif ball_x - 0.98 * paddle_x + 1.3 * paddle_vx <= -25.9 {
    if ball_y + 7 * ball_vy - 0.92 * ball_right <= 209.2 { fire (support 16855, purity 0.79) }
    elif ball_y + 2.4 * paddle_vx - 0.41 * ball_right > 142.955 { left (support 1280, purity 0.67) }
    else { fire (support 1975, purity 0.74) }
  }
  elif ball_x - 7 * ball_vx - 1.4 * paddle_vx > 42.9 {
    if ball_y + 5.6 * ball_vy + 1.7 * ball_right <= 220.55 { fire (support 12981, purity 0.7) }
    elif ball_y - 11 * paddle_vx + 3.9 * ball_right > 164.7 { right (support 816, purity 0.73) }
    else { fire (support 169, purity 0.7) }
  }
  elif ball_y + 6.6 * paddle_vx + 2.4 * ball_right <= 74.3 { fire (support 760, purity 0.55) }
  elif ball_y + 2.1 * paddle_x - 6.3 * paddle_vx > 189.1 { stay (support 2339, purity 0.65) }
  elif ball_y + 11 * ball_vy - 2 * ball_right > 144.5 { stay (support 369, purity 0.75) }
  else { right (support 316, purity 0.72) }
}
elif ball_vx - 0.57 * ball_vy <= -6 {
  if ball_vx - 0.77 * paddle_vx + 0.77 * ball_right > -4.6 { stay (support 9797, purity 0.7) }
  elif ball_y + 10 * ball_vy - 2.4 * ball_right > 224.1 { left (support 2466, purity 0.73) }
  else { stay (support 1256, purity 0.57) }
}
elif ball_y + 8.4 * ball_vy - 0.84 * paddle_x <= 43.8 {
  if paddle_x - 2 * paddle_vx + 0.18 * ball_right <= 35.8 {
    if ball_x + 0.5 * ball_y + 1.1 * ball_vx > 81.75 { right (support 447, purity 0.79) }
    else { fire (support 114, purity 0.7) }
  }
  elif ball_y - 1.1 * ball_vx + 0.7 * bricks > 222.65 { fire (support 806, purity 0.57) }
  elif ball_x + 0.5 * ball_y + 0.64 * paddle_vx > 93.1 { stay (support 8092, purity 0.73) }
  else { fire (support 356, purity 0.77) }
}
elif ball_vy - 0.57 * paddle_vx + 0.6 * ball_right > 12.9 { right (support 4526, purity 0.7) }
elif ball_vy + 0.17 * paddle_x - 0.37 * paddle_vx <= -1.245 { right (support 2407, purity 0.72) }
elif ball_vx - 0.47 * paddle_vx + 0.6 * ball_right > 7.05 {
  if ball_y + 3.1 * ball_vy - 1.9 * paddle_x <= -15.45 { fire (support 789, purity 0.63) }
  elif ball_y + 7.3 * ball_vy - 1.1 * paddle_x > 78.1 { right (support 1711, purity 0.68) }
  else { stay (support 956, purity 0.61) }
}
elif ball_y + 2.5 * paddle_vx + 1.6 * ball_right <= 95.95 { fire (support 554, purity 0.74) }
elif ball_y + 0.65 * ball_vy - ball_right > 199.5 { left (support 341, purity 0.52) }
elif ball_y - 3.3 * ball_vx - 1.8 * paddle_vx <= 88.7 { right (support 499, purity 0.68) }
elif ball_vx + ball_vy - 0.49 * paddle_x > -39.9 { stay (support 4633, purity 0.7) }
else { fire (support 493, purity 0.62) }
