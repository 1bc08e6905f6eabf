"""Stored results as tables, matrices and graphs."""

from transnet.get._edges import differences, edges
from transnet.get._nodes import graph, hubs
from transnet.get._precision import precision
from transnet.get._reports import evaluation, sources

__all__ = ["differences", "edges", "evaluation", "graph", "hubs", "precision", "sources"]
