"""Facts about a policy, found by reading its tree: its size, its rules, what it uses and whether it has state."""
