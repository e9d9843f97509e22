"""Writing a py_trees module."""
