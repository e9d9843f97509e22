xrl 1
# policy hash 5a48d1f30a18ac3072f6da720196516f9a8361cb29a5a342fd330bc76a85cf66

actions advance, retreat, hold, attack_nearest, attack_weakest

feature melee: bool
feature nearest_alive: bool
feature nearest_in_range: bool
feature weakest_alive: bool
feature weakest_in_range: bool
feature allies: int in [-10, 10]
feature enemies: int in [-10, 10]
feature advantage: int in [-10, 10]
feature enemies_in_range: int in [-10, 10]
feature attackers: int in [-10, 10]
feature health: float32
feature cooldown: float32
feature nearest_distance: float32
feature nearest_health: float32
feature weakest_distance: float32
feature weakest_health: float32
feature wall_distance: float32

forbid attack_nearest when not nearest_alive or not nearest_in_range
forbid attack_weakest when not weakest_alive or not weakest_in_range
default hold

if not nearest_in_range { advance (support 11331, purity 1) }
elif cooldown - 0.0039 * weakest_health <= 0.8 {
  if allies - 0.02 * nearest_health + 0.48 * wall_distance > 9.01 {
    if advantage + 0.66 * enemies_in_range - 3.9 * cooldown > -1.91 { attack_nearest (support 39570, purity 0.97) }
    elif enemies_in_range - 0.01 * health + 0.0079 * weakest_health > 1.182 { attack_nearest (support 587, purity 0.66) }
    else { advance (support 1026, purity 0.89) }
  }
  elif advantage + 0.014 * health > 2.54 {
    if allies - 0.035 * nearest_health + 0.73 * wall_distance > 9.187 { attack_nearest (support 5896, purity 0.95) }
    elif advantage + 0.012 * health + 0.14 * nearest_distance > 3.2786 { attack_nearest (support 1455, purity 0.77) }
    else { attack_weakest (support 1196, purity 0.81) }
  }
  elif allies - 0.021 * nearest_health + 0.43 * wall_distance <= 7.4 { attack_weakest (support 7357, purity 0.87) }
  elif advantage + 0.14 * attackers + 0.0072 * health > 1.68 { attack_nearest (support 1782, purity 0.78) }
  elif allies + 0.84 * enemies_in_range + 0.47 * attackers > 9 { attack_nearest (support 1512, purity 0.88) }
  elif enemies_in_range - 0.029 * health + 0.02 * nearest_health > -0.471 { attack_weakest (support 3430, purity 0.75) }
  else { attack_nearest (support 408, purity 0.68) }
}
elif advantage - 2.4 * cooldown + 0.059 * nearest_health <= 0.93 {
  if enemies_in_range - 0.015 * health + 3.4 * cooldown > 5.222 { hold (support 5948, purity 0.84) }
  elif allies - 0.31 * enemies + 0.028 * health <= 4.77 { hold (support 970, purity 0.83) }
  elif enemies - 2 * advantage - 1.4 * enemies_in_range > 1 { advance (support 169, purity 0.8) }
  else { attack_nearest (support 858, purity 0.81) }
}
elif advantage + 0.024 * health - 2.4 * cooldown > 0.273 {
  if enemies + 1.5 * cooldown - 0.02 * weakest_health <= 4.11 { attack_nearest (support 2522, purity 0.82) }
  elif attackers - 2.6 * cooldown + 0.022 * weakest_health > 1.1754 { attack_nearest (support 494, purity 0.76) }
  else { advance (support 815, purity 0.71) }
}
elif health - 1.4 * weakest_health - 36 * wall_distance <= -529.9 {
  if health - 36 * cooldown + 17 * nearest_distance > 86.7 { attack_nearest (support 979, purity 0.75) }
  elif advantage + 0.036 * health + 0.47 * nearest_distance > 6.56768 { attack_nearest (support 112, purity 0.73) }
  else { retreat (support 1852, purity 0.82) }
}
elif attackers - 0.048 * health - weakest_distance <= -6.32507 { advance (support 1562, purity 0.68) }
elif advantage - 0.46 * cooldown + 0.0081 * weakest_health > 0.441 {
  if nearest_health + 1.1 * weakest_health - 32 * wall_distance > -338.4 { retreat (support 789, purity 0.71) }
  else { hold (support 112, purity 0.7) }
}
elif cooldown - 0.0046 * nearest_health - 0.0082 * weakest_health > 0.2593 { hold (support 1142, purity 0.68) }
else { attack_nearest (support 246, purity 0.52) }

property nearest_is_fit: never action == attack_nearest and not (nearest_alive and nearest_in_range)
property weakest_is_fit: never action == attack_weakest and not (weakest_alive and weakest_in_range)
