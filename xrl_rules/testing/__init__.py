"""Property-based tests of policies."""
