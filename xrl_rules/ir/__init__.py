"""The model: immutable policies, as people read them. Their meaning is in `xrl_rules.lowering`."""
