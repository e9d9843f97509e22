"""Importing a scikit-learn decision tree, alone or inside a pipeline or a search.

`reader` has the entry point. `wrappers` unpacks the model into its steps and its tree, and `tree_arrays` reads the
tree. `preprocessing` follows each input feature through the steps, `domains` gives each its type and range, and
`splits` writes each split as a condition on an input feature. Only `internals` touches scikit-learn's private parts.
"""
