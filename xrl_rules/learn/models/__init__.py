"""Models that give actions or labels: our own networks, and those that users bring."""
