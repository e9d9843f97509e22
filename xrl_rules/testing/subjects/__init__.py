"""Adapters that let the harness tick whatever is under test."""
