"""Rewriting a policy into another, with a proof of what the rewrite keeps."""
