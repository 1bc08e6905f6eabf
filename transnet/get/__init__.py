"""Stored results as tables, matrices and graphs."""

from transnet.get._candidates import candidates
from transnet.get._differences import differences, rewiring
from transnet.get._edges import edges, graph, hubs, known_pairs, precision
from transnet.get._enrichment import enrichment
from transnet.get._factors import factor_genes, factor_scores, factors, hidden_factors
from transnet.get._modules import module_scores, modules
from transnet.get._pair import pair
from transnet.get._reports import evaluation, sources
from transnet.get._sharing import sharing
from transnet.get._traits import traits

__all__ = [
    "candidates",
    "differences",
    "edges",
    "enrichment",
    "evaluation",
    "factor_genes",
    "factor_scores",
    "factors",
    "graph",
    "hidden_factors",
    "hubs",
    "known_pairs",
    "module_scores",
    "modules",
    "pair",
    "precision",
    "rewiring",
    "sharing",
    "sources",
    "traits",
]
