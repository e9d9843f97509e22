xrl 1
# policy hash 28530c43a387ea9024338cf1ba24bd9717af6890a23498ebd1789877dfc323b7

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

if not nearest_in_range {
  if health + 1.9 * nearest_distance + 4.7 * wall_distance > 110.36 { hold (support 2672, purity 1) }
  elif health + 1.6 * weakest_distance + 6 * wall_distance > 123.275 { hold (support 211, purity 0.95) }
  else { advance (support 3593, purity 0.99) }
}
elif allies + 0.12 * health - 14 * cooldown <= -0.454 {
  if enemies_in_range - 0.082 * health + 3.5 * cooldown > 1.69 {
    if health - 60 * cooldown - 0.069 * nearest_health <= -11.26 { retreat (support 597, purity 0.92) }
    elif advantage - 0.07 * weakest_health + 0.65 * wall_distance > 6.09 { attack_weakest (support 65, purity 0.94) }
    else { retreat (support 28, purity 0.79) }
  }
  elif enemies + 9.7 * enemies_in_range - 9.7 * cooldown > 6.745 { attack_weakest (support 376, purity 0.85) }
  elif cooldown - 0.0085 * nearest_health - 0.2 * wall_distance > -2.334 { advance (support 432, purity 0.81) }
  else { attack_weakest (support 68, purity 0.74) }
}
elif allies + 1.2 * enemies_in_range - 0.12 * weakest_health <= -0.6 {
  if health - 120 * cooldown > 9.03 { attack_nearest (support 1065, purity 0.99) }
  elif enemies - 1.5 * cooldown + 0.28 * wall_distance <= 3.69 { advance (support 57, purity 0.88) }
  elif allies + 1.6 * cooldown - 0.12 * nearest_health > -2.734 { attack_weakest (support 380, purity 0.94) }
  elif enemies_in_range - 0.058 * health + 4.8 * cooldown > 0.8 { attack_weakest (support 67, purity 0.87) }
  else { attack_nearest (support 87, purity 0.99) }
}
elif enemies - 0.14 * health + 2.4 * cooldown > -3.91 {
  if enemies + 1.4 * enemies_in_range - 6.9 * cooldown > 0.6 { attack_weakest (support 4418, purity 0.99) }
  elif allies - 2.9 * cooldown + 2.1 * wall_distance > 24.88 { attack_weakest (support 187, purity 0.95) }
  else { advance (support 37, purity 0.92) }
}
elif enemies_in_range + 2.3 * cooldown - 0.05 * weakest_health > -0.007 {
  if cooldown - 0.12 * nearest_distance - 0.19 * wall_distance > -2.414 { advance (support 22, purity 1) }
  else { attack_weakest (support 314, purity 0.97) }
}
elif allies - 0.11 * weakest_health + 0.12 * wall_distance > 0.77 { attack_weakest (support 18, purity 1) }
else { attack_nearest (support 95, purity 0.97) }

property nearest_is_fit: never action == attack_nearest and not (nearest_alive and nearest_in_range)
property weakest_is_fit: never action == attack_weakest and not (weakest_alive and weakest_in_range)
