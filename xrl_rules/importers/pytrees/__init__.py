"""Importing a py_trees tree."""
