"""Gymnasium environments, seen through named features."""
