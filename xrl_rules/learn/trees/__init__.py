"""Fitting decision trees to labelled rows, and turning them into policies."""
