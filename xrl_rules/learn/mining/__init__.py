"""Behavior trees mined from trajectories (Wan et al., Mental Model Alignment)."""
