"""Policies from other libraries and from files."""
