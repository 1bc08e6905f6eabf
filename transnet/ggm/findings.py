"""The mathematics of what follows a network: modules, sharing among groups, and one pair."""

# ruff: noqa: F401

from transnet.ggm._edges.explain import condition_in_turn, given_genes
from transnet.ggm._edges.sharing import Sharing, share_pairs
from transnet.ggm._modules import Modules, find_modules, module_scores
