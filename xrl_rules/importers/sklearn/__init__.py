"""Importing a scikit-learn decision tree, alone or inside a pipeline or a search."""
