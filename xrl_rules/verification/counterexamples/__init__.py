"""Replaying what a search found, and shrinking it until it is easy to read."""
