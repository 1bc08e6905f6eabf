"""Plumbing that knows nothing of genes."""
