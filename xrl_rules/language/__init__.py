"""The policy language: text to `Policy` and back."""
