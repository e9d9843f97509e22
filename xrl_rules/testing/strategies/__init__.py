"""Hypothesis strategies and state machines."""
