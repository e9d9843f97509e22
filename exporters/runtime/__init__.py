"""Source files that are copied into the exported Python modules."""
