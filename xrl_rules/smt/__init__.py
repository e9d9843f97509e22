"""Programs as SMT-LIB formulas, and the solver that answers questions about them."""
