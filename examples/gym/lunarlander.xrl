xrl 1
# policy hash efb73380c9548f099bba45274fa42786f4f6d0e0ab1207faafd813689c51ecb8

actions coast, left_engine, main_engine, right_engine

feature x: float32
feature y: float32
feature vx: float32
feature vy: float32
feature angle: float32
feature angular_velocity: float32
feature left_leg: float32
feature right_leg: float32

if y + 1.3 * vy + 0.47 * left_leg > 0.401 {
  if x + 1.5 * vx - 2 * angle > 0.27 { left_engine (support 12226, purity 0.88) }
  elif x - 1.1 * angle - 0.23 * left_leg > 0.002 {
    if vx - 0.55 * vy - 0.7 * angular_velocity > -0.128 { left_engine (support 3179, purity 0.68) }
    else { coast (support 1370, purity 0.68) }
  }
  elif vx + 0.48 * vy - 1.9 * angular_velocity > -0.429 { coast (support 74750, purity 0.78) }
  else { right_engine (support 5894, purity 0.73) }
}
elif vx - 1.4 * angle - 2.1 * angular_velocity > 0.032 {
  if y + vy - 0.51 * angle <= -0.134 { main_engine (support 22593, purity 0.76) }
  elif x + 0.37 * vy - 0.32 * angle > -0.334 { left_engine (support 30046, purity 0.68) }
  else { main_engine (support 16501, purity 0.56) }
}
elif y + 3.1 * vy - 0.53 * left_leg > -0.778 { right_engine (support 64686, purity 0.61) }
elif x - 0.65 * angle + 0.83 * left_leg > 0.018 { main_engine (support 12987, purity 0.71) }
elif vx - 0.65 * vy - 0.65 * angle > 0.544 { main_engine (support 8014, purity 0.7) }
else { right_engine (support 16292, purity 0.63) }
