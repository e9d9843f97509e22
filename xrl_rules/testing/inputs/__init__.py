"""Choosing the inputs that the harness tries."""
