"""Gaussian graphical models on plain arrays."""

# `__all__` is for users. The other names are all that the rest of transnet uses.
# ruff: noqa: F401

from transnet.ggm._arrays import GeneError, design_matrix, evenly, lots_of, some_genes
from transnet.ggm._candidates import Candidates, find_candidates
from transnet.ggm._check import GeneChecks
from transnet.ggm._coexpression import Coexpression
from transnet.ggm._compare import Differences, Sharing, Together, clean_together, compare_groups, share_pairs
from transnet.ggm._donors import as_clustered, without_donors
from transnet.ggm._edges import (
    COEXPRESSION,
    DIRECT,
    KINDS,
    Z_95,
    Borrowing,
    HeldFixed,
    Partials,
    Ranking,
    Statistics,
    TestedPairs,
    Tests,
    benjamini_hochberg,
    look_up,
    select_edges,
    simes,
    two_sided,
)
from transnet.ggm._estimators.debias import Debiased, debias
from transnet.ggm._estimators.estimate import Estimate, independent, prediction_loss
from transnet.ggm._estimators.glasso import PenalisedFit, glasso, multitask_glasso, scad, tune_glasso
from transnet.ggm._estimators.nodewise import AntResult, ant, ant_threshold, neighbourhoods, scaled_lasso
from transnet.ggm._estimators.published import AUTHORS_CONSTANT, aggregate, authors_stages
from transnet.ggm._estimators.table import DEFAULT_METHOD, METHODS
from transnet.ggm._explain import (
    Steps,
    cleaned_correlations,
    explain_pair,
    held_alone,
    held_with,
    readable_factors,
    without_covariates,
)
from transnet.ggm._factors import most_factors
from transnet.ggm._fit import clean, clean_prepared
from transnet.ggm._group import RANK_METHODS, UNLABELLED, Cleaned, Factors, Group, Samples, pearson
from transnet.ggm._matrices import (
    CollinearError,
    Components,
    leading_eigenvectors,
    rank_correlation,
    repair_correlation,
    taper_correlation,
    threshold_correlation,
)
from transnet.ggm._methods import (
    EDGE_TESTS,
    MIN_SOURCE_SIZE,
    MIN_TARGET_SIZE,
    TESTS,
    Network,
    Recipe,
    fit_estimate,
    fit_network,
    fit_tests,
    refitter,
)
from transnet.ggm._modules import Modules, find_modules, membership, module_scores
from transnet.ggm._on_arrays import calibrated_test, trans_clime
from transnet.ggm._pairs import ALL_PAIRS_UP_TO, Scope, count_pairs, in_one_stretch, pair_keys, with_one_of
from transnet.ggm._prepare import CORRELATIONS, normal_scores
from transnet.ggm._reduce import prepare_in_chunks
from transnet.ggm._replicates import find_replicates, levels_matter, samples_overlap
from transnet.ggm._rewiring import Change, GeneRewiring, as_one_group, rewire_genes, rewire_sets
from transnet.ggm._solvers.dantzig import InfeasibleError, clime, dantzig
from transnet.ggm._sources import SourceWeights
from transnet.ggm._stretches import NEARBY, Loci, find_stretches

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
