"""The meaning of a policy: one tick of it as a loop-free program."""
