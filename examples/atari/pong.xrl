xrl 1
# policy hash b761ad54ff0345dcf07b81cfb0ac71385a91fe8b284ccfc014b6808fee16cc30

actions stay, up, down, fire, up_fire, down_fire

feature ball_x: int
feature ball_y: int
feature ball_vx: int
feature ball_vy: int
feature paddle_y: int
feature paddle_vy: int
feature opponent_y: int
feature ball_below: int

if ball_vy + 0.22 * paddle_y > 33 {
  if ball_x + 18 * ball_vx <= 8 {
    if ball_x - 11 * ball_vy - 3 * paddle_y + 11 * paddle_vy > -466 { down (support 25722, purity 0.94) }
    elif ball_y + 8.3 * ball_vx > 64 { down_fire (support 67762, purity 0.97) }
    else { fire (support 28500, purity 0.76) }
  }
  elif ball_vy - 0.047 * paddle_y - 0.39 * paddle_vy + 0.067 * ball_below > -3.67 {
    if ball_x - 0.35 * paddle_y + 4.2 * paddle_vy - 1.3 * ball_below > 93 { stay (support 1945, purity 0.73) }
    else { down_fire (support 20997, purity 0.95) }
  }
  elif ball_y + 22 * ball_vy - 2.2 * paddle_y - 2.6 * paddle_vy > -155.5 { stay (support 31067, purity 0.88) }
  else { up (support 20092, purity 0.75) }
}
elif ball_vy - 0.24 * paddle_y > -36.4 {
  if ball_x + 1.3 * ball_y + 23 * ball_vx <= 122 { up (support 22038, purity 0.88) }
  elif ball_x - 3.6 * ball_vy - 2.5 * ball_below <= 100 { down (support 24543, purity 0.69) }
  elif ball_x - 11 * ball_vy + 5.4 * paddle_vy - 3.2 * ball_below > 180 { up (support 5928, purity 0.74) }
  else { stay (support 14086, purity 0.72) }
}
elif ball_vx + 0.029 * paddle_y - 0.021 * opponent_y > 5.04 {
  if ball_x + 2.1 * paddle_vy + 1.7 * opponent_y > 418.4 { up_fire (support 388, purity 0.88) }
  else { up (support 8923, purity 0.86) }
}
elif paddle_y + 2.7 * paddle_vy - 0.82 * ball_below > 122.8 { up_fire (support 2442, purity 0.55) }
else { fire (support 10570, purity 0.89) }
