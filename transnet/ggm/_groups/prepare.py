"""Bring a group's samples as near to independent, standardised Gaussian rows as they can come."""

from dataclasses import replace

import numpy as np

from transnet.ggm._arrays import spread_genes
from transnet.ggm._groups.donors import Donors
from transnet.ggm._groups.group import RANK_METHODS, Group, HiddenFactors
from transnet.ggm._groups.inner_factors import remove_inner_factors
from transnet.ggm._groups.linear import adjusted, design_matrix, residuals, standardise
from transnet.ggm._groups.scores import looks_gaussian, normal_scores
from transnet.ggm._groups.weights import sample_weights, weighted_residuals

CORRELATIONS = ("auto", "pearson", "normal_scores", *RANK_METHODS)


def prepare(
    samples: np.ndarray,
    *,
    covariates: np.ndarray | None = None,
    factors: np.ndarray | None = None,
    donors: Donors | None = None,
    correlation: str = "auto",
    weigh: bool = True,
    n_hidden: int | None = 0,
) -> Group:
    """Prepare finite samples x genes. A gene that is constant, given the covariates, gets a column of zeros.

    `factors` are the hidden ones learnt from other genes. The samples' own genes give more, until there are
    `n_hidden` or, if that is None, as many as they show.
    """
    n = len(samples)
    covariates, factors = (np.empty((n, 0)) if given is None else given for given in (covariates, factors))
    design = design_matrix(np.hstack([covariates, factors]), n)
    plain, scale = adjusted(samples, design)
    whole = adjusted(samples, design_matrix(covariates, n))[1] if factors.size else scale
    if correlation == "auto":
        some = plain[:, spread_genes(plain.shape[1])]
        is_gaussian = looks_gaussian(weighted_residuals(some, design, sample_weights(some, design)) if weigh else some)
        correlation = "pearson" if is_gaussian else "normal_scores"
    if correlation != "pearson":
        plain = adjusted(normal_scores(samples), design)[0] * (scale > 0)
    weights = sample_weights(plain, design) if weigh or correlation != "pearson" else np.ones(n)
    basis = np.linalg.qr(design * np.sqrt(weights)[:, None])[0]
    rows = standardise(residuals(plain * np.sqrt(weights)[:, None], basis))[0]
    hidden = HiddenFactors(factors, (scale / np.where(whole > 0, whole, 1)) ** 2)
    group = Group(rows, n - design.shape[1] + 1, scale, correlation, donors or Donors.unknown(n), hidden, basis)
    group = remove_inner_factors(group, n_hidden)
    if correlation not in RANK_METHODS and weigh:
        return group
    if group.factors.count > hidden.count:
        plain = standardise(group.rows / np.sqrt(weights)[:, None])[0]
    return replace(group, values=plain * group.scale + samples.mean(axis=0) if correlation == "pearson" else plain)
