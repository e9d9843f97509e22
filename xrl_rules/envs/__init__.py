"""The environments that policies act in: path finding, Gymnasium, and the choice of a world for proofs."""
