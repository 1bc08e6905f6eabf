"""Gaussian graphical models on plain arrays."""

from transnet.ggm._ant import AntResult, ant, ant_threshold
from transnet.ggm._correlation import CollinearError, repair_correlation
from transnet.ggm._dantzig import InfeasibleError, clime, dantzig
from transnet.ggm._debias import Debiased, debias
from transnet.ggm._estimate import Estimate
from transnet.ggm._glasso import PenalisedFit, glasso, multitask_glasso, scad, tune_glasso
from transnet.ggm._loss import prediction_loss
from transnet.ggm._marginal import Components, leading_eigenvectors, taper_correlation, threshold_correlation
from transnet.ggm._rank_correlation import rank_correlation
from transnet.ggm._scaled_lasso import neighbourhoods, scaled_lasso
from transnet.ggm._select import benjamini_hochberg, select_edges
from transnet.ggm._trans_clime import trans_clime

__all__ = [
    "AntResult",
    "CollinearError",
    "Components",
    "Debiased",
    "Estimate",
    "InfeasibleError",
    "PenalisedFit",
    "ant",
    "ant_threshold",
    "benjamini_hochberg",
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
