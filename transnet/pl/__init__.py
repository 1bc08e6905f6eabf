"""Plots of stored results."""

from transnet.pl._candidates import candidates
from transnet.pl._checks import calibration, evaluation, hidden_factors, pair, sources
from transnet.pl._differences import differences, rewiring, sharing
from transnet.pl._modules import enrichment, modules, traits
from transnet.pl._network import degrees, heatmap, hubs, layout, network

__all__ = [
    "calibration",
    "candidates",
    "degrees",
    "differences",
    "enrichment",
    "evaluation",
    "heatmap",
    "hidden_factors",
    "hubs",
    "layout",
    "modules",
    "network",
    "pair",
    "rewiring",
    "sharing",
    "sources",
    "traits",
]
