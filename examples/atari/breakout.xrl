xrl 1
# policy hash 22d46751cad5c0438f483e766276fae01fb352be595eee9961020bd01f6e95ea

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

if ball_y + 2.5 * ball_vx + 1.6 * ball_right <= 104.6 {
  if ball_x + 1.7 * ball_y - 0.49 * bricks <= 76 { fire (support 30766, purity 1) }
  elif paddle_vx + ball_right > -29.5 {
    if ball_vx - ball_vy <= -7 { left (support 9352, purity 0.69) }
    elif ball_x - 2.5 * ball_vy > 93.5 {
      if paddle_vx - 0.35 * ball_right - 0.21 * bricks <= -20.575 { stay (support 4061, purity 0.8) }
      elif ball_x - 1.6 * ball_y - 2.1 * bricks > -269.8 { left (support 4894, purity 0.8) }
      else { fire (support 3264, purity 0.85) }
    }
    elif paddle_vx > 10 {
      if ball_vy - 2.9 * paddle_vx - 1.7 * ball_right - 0.34 * bricks > -20.8 { left (support 1141, purity 0.37) }
      else { right (support 2820, purity 0.56) }
    }
    elif ball_x + 0.7 * ball_y - 1.4 * ball_vy + 1.2 * paddle_vx <= 119.7 { fire (support 5878, purity 0.89) }
    elif ball_vy - ball_right - 0.26 * bricks > -13.8 { fire (support 4159, purity 0.75) }
    else { stay (support 1473, purity 0.63) }
  }
  elif ball_vy + 0.13 * paddle_x + 0.85 * paddle_vx - 0.25 * bricks <= -10 {
    if ball_x - 14 * ball_vy + 1.9 * paddle_vx - 0.67 * bricks > 211.2 { left (support 1955, purity 0.67) }
    elif ball_y - 1.7 * ball_vx + 7.9 * ball_vy + 3.2 * paddle_vx > 161.1 { left (support 1943, purity 0.8) }
    else { fire (support 32477, purity 0.94) }
  }
  elif ball_vx - 1.2 * ball_vy - 0.72 * paddle_vx <= -10.2 { left (support 4150, purity 0.84) }
  elif ball_x + ball_y - 1.4 * ball_vx + 0.35 * bricks > 309.7 { fire (support 215, purity 0.89) }
  elif ball_y - 5 * ball_vx - 0.79 * paddle_x + 2.9 * bricks > 278.8 {
    if ball_y + 3.3 * ball_vy - 0.6 * ball_right - 0.46 * bricks > 131.95 { left (support 2114, purity 0.82) }
    else { fire (support 5174, purity 0.86) }
  }
  elif ball_vx + 0.26 * ball_vy + 0.47 * ball_right + 0.12 * bricks > -5 { fire (support 1981, purity 0.92) }
  elif ball_y + 0.7 * paddle_x + 1.9 * paddle_vx - 0.35 * bricks > 156.35 { left (support 3967, purity 0.81) }
  else { fire (support 2136, purity 0.92) }
}
elif ball_x - 0.6 * ball_y - 12 * ball_vx - 3.6 * ball_right <= -52 {
  if ball_y - 20 * ball_vx - 5.8 * ball_vy - 0.83 * ball_right <= -100.78 {
    if ball_y + 0.4 * paddle_x + 0.66 * paddle_vx + 1.6 * ball_right > 116.5 { right (support 11464, purity 0.91) }
    else { fire (support 830, purity 0.87) }
  }
  elif ball_x - ball_y - 8.4 * ball_vy > 44 {
    if ball_y - 3.8 * paddle_vx + 2.7 * ball_right > 212 { stay (support 9650, purity 0.85) }
    elif ball_x + 0.49 * paddle_x + 2 * paddle_vx - 2.1 * bricks > 25 { left (support 3073, purity 0.73) }
    else { stay (support 4527, purity 0.63) }
  }
  elif paddle_x + 0.48 * bricks > 146.5 {
    if ball_y + 4.2 * ball_vy - 3.1 * paddle_vx + 2.2 * ball_right > 212.3 { right (support 3967, purity 0.82) }
    else { fire (support 9631, purity 0.79) }
  }
  elif ball_vx - 0.35 * ball_vy + 0.14 * ball_right <= 2.605 {
    if ball_y + 0.83 * paddle_vx - 1.5 * ball_right + 0.3 * bricks > 226.4 { left (support 524, purity 0.77) }
    elif ball_y + 2.5 * paddle_vx + 1.7 * ball_right <= 89.7 { fire (support 261, purity 0.85) }
    elif ball_y + 1.4 * ball_vx + 2 * ball_right > 193.6 { right (support 1380, purity 0.72) }
    else { stay (support 7052, purity 0.85) }
  }
  elif ball_y + 9 * ball_vy - 7.8 * paddle_vx <= 22 { right (support 6177, purity 0.69) }
  elif ball_y + 5.9 * ball_vy - 0.94 * paddle_x + 1.2 * ball_right <= 87.04 { stay (support 14871, purity 0.73) }
  elif paddle_vx - 1.3 * ball_right <= 2.3 { right (support 12414, purity 0.78) }
  elif ball_y + 6.4 * ball_vy - 2 * ball_right > 174 { stay (support 6981, purity 0.83) }
  else { right (support 1656, purity 0.84) }
}
elif ball_y - 8.5 * paddle_vx + 6.2 * ball_right > 235 {
  if ball_y + 0.27 * paddle_x <= 176 {
    if ball_x - 8.4 * ball_vx <= 42 { fire (support 61, purity 0.66) }
    elif ball_y + 0.52 * paddle_x + 7.2 * ball_right + 0.5 * bricks > 171 { stay (support 24226, purity 0.91) }
    else { fire (support 284, purity 0.76) }
  }
  elif ball_vx + ball_vy - 0.25 * paddle_x > -33 {
    if ball_y + 1.8 * ball_vx + 0.84 * ball_vy + 1.2 * ball_right > 186.8 { right (support 1830, purity 0.7) }
    else { stay (support 7251, purity 0.88) }
  }
  elif ball_vy - 1.2 * paddle_vx + ball_right - 0.61 * bricks > -32 { stay (support 1821, purity 0.84) }
  else { fire (support 2277, purity 0.87) }
}
elif -ball_vx + ball_vy > 7 {
  if ball_vy + 1.6 * paddle_vx - 2.2 * ball_right > 7.2 { left (support 12775, purity 0.8) }
  elif paddle_x + 0.6 * bricks > 158 { fire (support 3680, purity 0.72) }
  elif ball_x + ball_y - 6.6 * ball_vy - 0.52 * paddle_x > 87.8 { stay (support 10818, purity 0.77) }
  else { left (support 1261, purity 0.83) }
}
elif ball_vx + ball_vy - 0.26 * paddle_x <= -28.8 {
  if ball_y - 2.6 * ball_vx - 0.45 * paddle_x + 1.2 * bricks > 192 { fire (support 13807, purity 0.91) }
  else { left (support 4230, purity 0.69) }
}
elif paddle_x - 3.9 * paddle_vx - 1.6 * ball_right <= 36.6 { right (support 5243, purity 0.59) }
elif ball_x - 4.7 * paddle_vx > 70.5 { fire (support 12375, purity 0.76) }
elif ball_y + 1.3 * ball_vy - 0.7 * ball_right + 0.14 * bricks > 198.8 { left (support 1394, purity 0.55) }
else { stay (support 11103, purity 0.69) }
