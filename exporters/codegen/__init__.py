"""Writing a lowered program as plain Python or C."""
