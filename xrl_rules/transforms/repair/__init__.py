"""Removing the unsafe actions of a policy, and filling the gaps that this leaves."""
