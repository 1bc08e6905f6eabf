"""Fit, compare and judge networks."""

from transnet.tl._compare import compare
from transnet.tl._evaluate import evaluate
from transnet.tl._network import network
from transnet.tl._stability import stability

__all__ = ["compare", "evaluate", "network", "stability"]
