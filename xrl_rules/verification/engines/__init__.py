"""The algorithms that search for a violation of a property, or prove that there is none."""
