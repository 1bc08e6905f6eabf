"""Fit, compare and judge networks."""

from transnet.tl._annotate import annotate
from transnet.tl._candidates import candidates
from transnet.tl._compare import compare
from transnet.tl._evaluate import evaluate
from transnet.tl._modules import modules
from transnet.tl._network import network
from transnet.tl._sharing import sharing
from transnet.tl._stability import stability

__all__ = ["annotate", "candidates", "compare", "evaluate", "modules", "network", "sharing", "stability"]
