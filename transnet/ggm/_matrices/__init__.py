"""Correlation matrices."""
