"""Recorded trajectories of any environment."""
