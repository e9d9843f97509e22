"""Shields: forbids that keep a policy safe in a finite world, found by solving the safety game."""
