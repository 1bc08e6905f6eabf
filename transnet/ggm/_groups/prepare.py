"""Bring a group's samples as near to independent, standardised Gaussian rows as they can come."""

import numpy as np

from transnet.ggm._groups.donors import Donors
from transnet.ggm._groups.group import RANK_METHODS, Group
from transnet.ggm._groups.linear import adjusted, design_matrix
from transnet.ggm._groups.scores import looks_gaussian, normal_scores
from transnet.ggm._groups.weights import sample_weights, weighted_residuals

CORRELATIONS = ("auto", "pearson", "normal_scores", *RANK_METHODS)


def prepare(
    samples: np.ndarray,
    *,
    covariates: np.ndarray | None = None,
    donors: Donors | None = None,
    correlation: str = "auto",
    weigh: bool = True,
) -> Group:
    """Prepare finite samples x genes. A gene that is constant, given the covariates, gets a column of zeros."""
    design = design_matrix(covariates, len(samples))
    plain, scale = adjusted(samples, design)
    if correlation in ("auto", "pearson"):
        rows = weighted_residuals(plain, design, sample_weights(plain, design)) if weigh else plain
        if correlation == "auto":
            correlation = "pearson" if looks_gaussian(rows) else "normal_scores"
    if correlation != "pearson":
        plain = adjusted(normal_scores(samples), design)[0] * (scale > 0)
        rows = weighted_residuals(plain, design, sample_weights(plain, design))
    values = None
    if correlation in RANK_METHODS or not weigh:
        values = plain * scale + samples.mean(axis=0) if correlation == "pearson" else plain
    size = len(samples) - design.shape[1] + 1
    return Group(rows, size, scale, correlation, donors or Donors.unknown(len(samples)), values)
