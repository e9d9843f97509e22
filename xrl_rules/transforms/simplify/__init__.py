"""Rewriting a policy into an equivalent one with fewer rules and conditions."""
