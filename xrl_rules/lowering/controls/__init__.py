"""The tick of each kind of control node, defined once in a small language of steps."""
