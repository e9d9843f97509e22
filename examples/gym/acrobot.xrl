xrl 1
# policy hash 85c770040a333688b7b600aeebf2950e7c7603b3bb23b113626f70df1146bb21

actions negative, zero, positive

feature cos_upper: float32
feature sin_upper: float32
feature cos_lower: float32
feature sin_lower: float32
feature upper_velocity: float32
feature lower_velocity: float32

if sin_upper + 1.3 * cos_upper - 0.25 * upper_velocity + 0.52 * lower_velocity > 1.37 { positive (support 25341, purity 0.96) }
else { negative (support 39696, purity 0.82) }
