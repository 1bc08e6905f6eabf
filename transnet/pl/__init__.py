"""Plots of stored results.

Every plot takes these options:

`ax`
    The axes to draw in, or one for each panel. By default a new figure.
`show`
    Whether to display the figure. By default a new figure is displayed where there is a screen or a notebook.
`save`
    A path to write the figure to, in the format of its suffix. A new figure is then closed.

It returns its axes, or an array of them if it has several panels.
"""

from transnet.pl._calibration import calibration
from transnet.pl._degrees import degrees
from transnet.pl._differences import differences
from transnet.pl._enrichment import enrichment
from transnet.pl._evaluation import evaluation
from transnet.pl._heatmap import heatmap
from transnet.pl._hidden_factors import hidden_factors
from transnet.pl._hubs import hubs
from transnet.pl._modules import modules
from transnet.pl._network import layout, network
from transnet.pl._pair import pair
from transnet.pl._sharing import sharing
from transnet.pl._sources import sources
from transnet.pl._traits import traits

__all__ = [
    "calibration",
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
    "sharing",
    "sources",
    "traits",
]
