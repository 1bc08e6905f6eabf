"""Optimisation problems, without statistics."""
