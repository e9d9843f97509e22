"""Proofs: properties of one policy, the difference of two, and the simplification that rests on both."""
