"""Trans-CLIME as the paper states it, and as its authors' R code computes it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from transnet._utils.parallel import map_threads
from transnet.ggm._arrays import GeneError, are_rare, dot_columns
from transnet.ggm._donors import independent_size
from transnet.ggm._estimators.estimate import Estimate, independent, penalty_level, prediction_loss
from transnet.ggm._group import RANK_METHODS, Group, pearson
from transnet.ggm._matrices import rank_correlation, repair_correlation
from transnet.ggm._solvers.dantzig import clime, dantzig

AUTHORS_CONSTANT = 0.5
_FOLDS = 5
_PAPER_CONSTANTS = np.linspace(0.3, 1.2, 10)


class Stages(NamedTuple):
    """The estimates that one split of the target gives."""

    clime: np.ndarray
    transfer: np.ndarray
    aggregated: np.ndarray


def fit_paper(target: Group, sources: Sequence[Group], penalty: float | None, rng: np.random.Generator) -> Estimate:
    """Equations 9 to 12. Values as they were given are put in units of the target's standard deviations.

    Prepared groups, which keep no values, are each in their own.
    """
    target = independent(target)
    kind, p, folds = target.correlation, target.n_genes, target.folds(_FOLDS, rng)
    if target.values is None:
        samples, source_cov, source_n = target.rows, pearson(sources), independent_size(sources)
    else:
        samples, sizes = target.values / _spread(target), [len(source.rows) for source in sources]
        covs = [_covariance(_values(source) / _spread(target), kind, ddof=0) for source in sources]
        source_cov, source_n = np.average(covs, axis=0, weights=sizes), sum(sizes)
    # The loss of a rare gene is that of one or two samples, and would decide the constant for all.
    usual = ~are_rare(samples) | (target.values is not None and kind == "pearson")
    judged = samples[:, usual] if usual.sum() > 1 else samples
    constant = _validated_constant(judged, folds, kind) if penalty is None else penalty
    training, held_out = samples[folds > 0], samples[folds == 0]
    n = len(training)

    own = _paper_clime(training, constant, kind)
    rhs = _rhs(own, source_cov, 2 * _mean_l1_norm(own) * np.sqrt(np.log(p) / n))
    transferred = dantzig(source_cov + np.eye(p) / source_n, rhs, penalty_level(constant, p, source_n))
    estimate = aggregate(own, transferred, _covariance(held_out, kind, ddof=0))
    return Estimate(sparse.csc_array(estimate), target.scale, constant)


def fit_authors(target: Group, sources: Sequence[Group], penalty: float | None, rng: np.random.Generator) -> Estimate:
    """The mean of the fits on the first and on the last four fifths of the target's rows."""
    constant = AUTHORS_CONSTANT if penalty is None else penalty
    stacked = np.vstack([_values(source) for source in sources])
    first, last = authors_stages(_values(target), stacked, constant, target.correlation)
    standardised = (first.aggregated + last.aggregated) / 2 * np.outer(_spread(target), _spread(target))
    return Estimate(sparse.csc_array(standardised), target.scale, constant)


def authors_stages(target: np.ndarray, sources: np.ndarray, constant: float, kind: str = "pearson") -> list[Stages]:
    """The stages of both of the authors' splits, from the target's samples and the sources' stacked samples."""
    n, p = target.shape
    fitted, source_cov = round(n * 4 / 5), _covariance(sources, kind, ddof=1)

    splits = [np.arange(n) < fitted, np.arange(n) >= n - fitted]
    owns = [authors_programme(_covariance(target[rows], kind, ddof=1), np.eye(p), constant, fitted) for rows in splits]
    first, last = (_rhs(own, source_cov, _mean_l1_norm(own) * np.sqrt(np.log(p) / fitted)) for own in owns)
    # Where neither split finds a divergence, both have the same programme.
    differing = np.flatnonzero((first != last).any(axis=0))
    genes = np.r_[np.arange(p), differing]
    solved = authors_programme(source_cov, np.hstack([first, last[:, differing]]), constant, len(sources), genes)
    transfers = [solved[:, :p], solved[:, :p].copy()]
    transfers[1][:, differing] = solved[:, p:]
    return [
        Stages(own, transfer, aggregate(own, transfer, _covariance(target[~rows], kind, ddof=1)))
        for own, transfer, rows in zip(owns, transfers, splits, strict=True)
    ]


def authors_programme(
    cov: np.ndarray, rhs: np.ndarray, constant: float, n: int, genes: np.ndarray | None = None
) -> np.ndarray:
    """Solve on the correlation matrix with `rhs` unchanged, return to the units of `cov`, and rescale the columns.

    `genes` is the gene of each column of `rhs`, by default all in order.
    """
    spread, genes = np.sqrt(np.diag(cov)), np.arange(len(cov)) if genes is None else genes
    if (spread == 0).any():
        raise GeneError(int(np.argmin(spread)), "is constant in the four fifths of the target that are fitted")
    units = np.outer(spread, spread)
    try:
        solution = dantzig(cov / units, rhs, penalty_level(constant, len(cov), n)) / units[:, genes]
    except GeneError as error:
        raise type(error)(int(genes[error.column]), error.problem) from None
    reached = dot_columns(cov[:, genes], solution)
    if (reached == 0).any():
        raise GeneError(int(genes[np.argmin(np.abs(reached))]), "gets an estimate of zero. Use a smaller penalty")
    return solution * (rhs[genes, np.arange(len(genes))] / reached)


def _paper_clime(samples: np.ndarray, constants: float | np.ndarray, kind: str) -> np.ndarray:
    n, p = samples.shape
    return clime(_covariance(samples, kind, ddof=0) + np.eye(p) / n, penalty_level(constants, p, n))


def _validated_constant(samples: np.ndarray, folds: np.ndarray, kind: str) -> float:
    losses = np.zeros(len(_PAPER_CONSTANTS))
    for fold in range(_FOLDS):
        test_cov = _covariance(samples[folds == fold], kind, ddof=0)
        fits = _paper_clime(samples[folds != fold], _PAPER_CONSTANTS, kind)
        losses += map_threads(prediction_loss, list(fits), test_cov)
    return float(_PAPER_CONSTANTS[np.argmin(losses)])


def _rhs(own: np.ndarray, source_cov: np.ndarray, level: float) -> np.ndarray:
    """``I + D'``, where the divergence D (equation 10) is how far `source_cov` is from inverting the `own` estimate."""
    excess = source_cov @ own - np.eye(len(own))
    return np.eye(len(own)) + excess - np.clip(excess, -level, level)


def aggregate(own: np.ndarray, transferred: np.ndarray, held_out_cov: np.ndarray) -> np.ndarray:
    """Equation 12: each column v from the estimate with the smaller ``v' S v - 2 v_j``."""
    losses = [dot_columns(fit, held_out_cov @ fit) - 2 * np.diag(fit) for fit in (own, transferred)]
    return np.where(losses[0] <= losses[1], own, transferred)


def _mean_l1_norm(estimate: np.ndarray) -> float:
    return float(np.abs(estimate).sum(axis=0).mean())


def _covariance(samples: np.ndarray, kind: str, *, ddof: int) -> np.ndarray:
    if kind not in RANK_METHODS:
        return np.cov(samples, rowvar=False, ddof=ddof)
    spread, varying = samples.std(axis=0, ddof=ddof), np.ptp(samples, axis=0) > 0
    corr = np.eye(len(spread))
    corr[np.ix_(varying, varying)] = repair_correlation(rank_correlation(samples[:, varying], kind))
    return corr * np.outer(spread, spread)


def _spread(group: Group) -> np.ndarray:
    """That of the values, which are standardised unless they are the input's own."""
    return group.scale if group.correlation == "pearson" else np.ones(group.n_genes)


def _values(group: Group) -> np.ndarray:
    assert group.values is not None
    return group.values
