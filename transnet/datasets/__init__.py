"""Data to try transnet on."""

from transnet.datasets._pbmc import pbmc
from transnet.datasets._simulate import simulate

__all__ = ["pbmc", "simulate"]
