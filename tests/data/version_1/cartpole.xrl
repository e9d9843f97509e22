xrl 1
# policy hash d8239c5af0a03d546aa6ee7210d50eebc0b0341abbc5cf117384b8a0c1bc69aa

actions left, right

feature position: float32
feature velocity: float32
feature angle: float32
feature angular_velocity: float32

if angle + 0.1 * angular_velocity > 0.0062 { right (support 72423, purity 0.89) }
elif position + 7.5 * angle > 0.3 { right (support 13976, purity 0.8) }
else { left (support 92285, purity 0.83) }
