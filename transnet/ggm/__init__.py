"""Gaussian graphical models on plain arrays."""

# `__all__` is for users. The other names are all that the rest of transnet uses.
# ruff: noqa: F401

from transnet.ggm._arrays import GeneError, spread_genes
from transnet.ggm._edges.ant import AntResult, ant, ant_threshold
from transnet.ggm._edges.debias import Debiased, debias
from transnet.ggm._edges.differences import Differences, compare_groups
from transnet.ggm._edges.explain import condition_in_turn, given_genes
from transnet.ggm._edges.pairs import ALL_PAIRS_UP_TO, count_pairs, pair_keys, unscreened_genes
from transnet.ggm._edges.select import benjamini_hochberg, select_edges, two_sided
from transnet.ggm._edges.sharing import Sharing, share_pairs
from transnet.ggm._edges.statistics import Partials, Statistics
from transnet.ggm._edges.table import EDGE_TESTS, TESTS
from transnet.ggm._edges.tested import TestedPairs, Tests
from transnet.ggm._estimators.estimate import Estimate
from transnet.ggm._estimators.glasso import PenalisedFit, glasso, multitask_glasso, scad, tune_glasso
from transnet.ggm._estimators.loss import prediction_loss
from transnet.ggm._estimators.published import AUTHORS_CONSTANT, aggregate, authors_stages
from transnet.ggm._estimators.scaled_lasso import neighbourhoods, scaled_lasso
from transnet.ggm._estimators.table import METHODS
from transnet.ggm._fit import (
    MIN_SOURCE_SIZE,
    MIN_TARGET_SIZE,
    Network,
    Recipe,
    fit_estimate,
    fit_network,
    fit_tests,
)
from transnet.ggm._groups.donors import UNLABELLED, Donors, Knowledge, without_donors
from transnet.ggm._groups.genome_factors import learn_factors
from transnet.ggm._groups.group import RANK_METHODS, Group
from transnet.ggm._groups.inner_factors import remove_inner_factors
from transnet.ggm._groups.linear import design_matrix
from transnet.ggm._groups.prepare import CORRELATIONS, prepare
from transnet.ggm._groups.reduce import reduce_group
from transnet.ggm._groups.replicates import find_replicates
from transnet.ggm._groups.spectrum import most_factors
from transnet.ggm._matrices.correlation import CollinearError, repair_correlation
from transnet.ggm._matrices.marginal import Components, leading_eigenvectors, taper_correlation, threshold_correlation
from transnet.ggm._matrices.rank_correlation import rank_correlation
from transnet.ggm._modules import Modules, find_modules, module_scores
from transnet.ggm._solvers.dantzig import InfeasibleError, clime, dantzig
from transnet.ggm._trans_clime import calibrated_test, trans_clime

__all__ = [
    "AntResult",
    "CollinearError",
    "Components",
    "Debiased",
    "Estimate",
    "InfeasibleError",
    "PenalisedFit",
    "TestedPairs",
    "ant",
    "ant_threshold",
    "benjamini_hochberg",
    "calibrated_test",
    "clime",
    "dantzig",
    "debias",
    "glasso",
    "leading_eigenvectors",
    "multitask_glasso",
    "neighbourhoods",
    "prediction_loss",
    "rank_correlation",
    "repair_correlation",
    "scad",
    "scaled_lasso",
    "select_edges",
    "taper_correlation",
    "threshold_correlation",
    "trans_clime",
    "tune_glasso",
]
