"""Stage 1. Bring a group's samples as near to independent, standardised Gaussian rows as they can come.

    row = sqrt(w) (x - what the covariates predict) / the gene's standard deviation,    w = (v + p) / (v + p d)

x is the sample's values or, unless the genes look Gaussian, the normal quantiles of their ranks. d is the sample's
squared distance from the others, over the median. The weights w undo a scale that is common to a sample's p genes.
They are those of a t distribution with v degrees of freedom, as heavy-tailed as the samples are, so Gaussian samples
keep a weight near one.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import special
from scipy.linalg import lapack

from transnet._utils.parallel import spans
from transnet.ggm._arrays import (
    adjusted,
    design_matrix,
    dot_columns,
    evenly,
    gene_lots,
    lots_of,
    residuals,
    side_by_side,
    some_genes,
    standardise,
    varying,
)
from transnet.ggm._factors import without_components
from transnet.ggm._group import RANK_METHODS, Factors, Group, Samples, precision_for
from transnet.ggm._pairs import count_pairs
from transnet.ggm._solvers import kernels

CORRELATIONS = ("auto", "pearson", "normal_scores", *RANK_METHODS)
# The Jarque-Bera statistic has a mean of 2 on Gaussian data. A mean over p genes may exceed that by this over sqrt(p):
# its standard deviation is 2, but its tail is long and genes are correlated.
_ALLOWED_EXCESS = 15.0
# A gene outside the network that is seen in few samples would make those samples a factor. This is the chance of a tie
# at 90% zeros.
_MOST_TIES = 0.81
# The fewest degrees of freedom of the t distribution. They matter only with few genes.
_HEAVIEST_TAIL = 4.0
_REWEIGHTINGS = 2
# A distance counts as at least this share of the typical one, and the typical one as this share of the mean, so that
# identical samples do not take all the weight.
_NEAREST = 0.1
# A sample of which the covariates leave less than this has no distance to speak of.
_LEAST_LEFT = 1e-6
# Predictions that agree to so many digits are ties, and a curve that departs less than that from a line is none.
_DIGITS, _LEAST_BEND = 8, 1e-3
# The rank is that of at most so many samples and genes, and needs so many genes. A direction with this share of the
# mean variance holds only what rounding left.
_FOR_RANK, _LEAST_FOR_RANK, _ROUNDED_AWAY = 600, 50, 1e-4
# So many values are sorted at a time, which stay in the processor's cache.
_VALUES_IN_CACHE = 50_000


def prepare(
    samples: Samples, correlation: str = "auto", *, weigh: bool = True, weights: np.ndarray | None = None
) -> Group:
    """A gene that is constant, given the covariates, gets a column of zeros. `weights` are those of an earlier fit."""
    (n, p), values = samples.values.shape, side_by_side(samples.values, samples.others)
    values[:, p:] *= tie_chances(values[:, p:]) <= _MOST_TIES
    # Rank correlations and the published methods need the samples as they were, and are checked against other programs.
    design, keeps_values = design_matrix(samples.covariates, n), correlation in RANK_METHODS or not weigh
    (plain, scale), precision = adjusted(values, design), np.float64 if keeps_values else precision_for(p)
    size = min(n - design.shape[1], _dimensions(plain, np.flatnonzero(scale))) + 1
    if correlation == "auto":
        correlation = "pearson" if _looks_gaussian(plain, p, design, precision) else "normal_scores"
    if correlation != "pearson":
        scores = normal_scores(values)
        if (bend := Bend.of(values, scores, design)) is not None:
            scores -= bend.at(design)
        scores[:, scale == 0] = 0
        plain = adjusted(scores, design)[0]
    if weights is None:
        weights = sample_weights(plain, design) if weigh or correlation != "pearson" else np.ones(n)
    rows, basis = _weighted(plain, design, weights.astype(precision))
    lots, rows, unweighted = lots_of(rows[:, :p]), rows.astype(precision, copy=False), None
    if keeps_values:
        unweighted = plain[:, :p] * scale[:p] + values[:, :p].mean(axis=0) if correlation == "pearson" else plain[:, :p]
    own, others = np.hsplit(rows, [p])
    return Group(own, others, size, scale[:p], correlation, samples.donors, basis, Factors.none(own), lots, unweighted)


def _dimensions(plain: np.ndarray, genes: np.ndarray) -> int:
    """How many directions the samples vary in. Values that were corrected, or rebuilt from components, have lost some.

    That shows only if the genes far outnumber those that are left.
    """
    some = plain[:, genes[evenly(len(genes), _FOR_RANK)]][evenly(len(plain), _FOR_RANK)]
    if some.shape[1] < _LEAST_FOR_RANK:
        return len(plain)
    variances = np.linalg.eigvalsh(some @ some.T if len(some) < some.shape[1] else some.T @ some)
    rank = int((variances > _ROUNDED_AWAY * variances.mean()).sum())
    return rank if 2 * rank <= some.shape[1] else len(plain)


def _weighted(plain: np.ndarray, design: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The standardised residuals of weighted least squares, and the basis that they are orthogonal to."""
    root = np.sqrt(weights, dtype=float)[:, None]
    basis = np.linalg.qr(design * root)[0]
    return standardise(residuals(plain * root.astype(plain.dtype), basis))[0], basis


def _looks_gaussian(plain: np.ndarray, n_own: int, design: np.ndarray, precision: DTypeLike) -> bool:
    """By the mean Jarque-Bera statistic of each set of genes, once wild samples and strong factors are allowed for.

    Those need not be Gaussian, and ranks would bend the straight line that a gene follows a factor by.
    """
    genes, lots = np.flatnonzero(varying(plain)), gene_lots(plain)
    own, others = (part[some_genes(lots[part])] for part in np.split(genes, [genes.searchsorted(n_own)]))
    if not (plain := plain[:, np.r_[own, others]].astype(precision, copy=False)).size:
        return True
    rows = without_components(_weighted(plain, design, sample_weights(plain, design))[0])
    squares = rows**2
    skew, kurtosis = (dot_columns(squares, powers) / len(rows) for powers in (rows, squares))
    statistic = len(rows) / 6 * (skew**2 + (kurtosis - 3) ** 2 / 4)
    parts = (part for part in np.split(statistic, [len(own)]) if len(part))
    return all(part.mean() <= 2 + _ALLOWED_EXCESS / np.sqrt(len(part)) for part in parts)


def normal_scores(samples: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Each value's normal quantile within its gene (Blom's scores). Tied values share their mean rank.

    The ranks are among the samples themselves, or among `reference`: genes x sorted values.
    """
    if reference is None:
        n, half_ranks = len(samples), _ranked(samples)[0]
    else:
        n, genes = reference.shape[1], zip(reference, np.ascontiguousarray(samples.T), strict=True)
        half_ranks = np.array([known.searchsorted(x) + known.searchsorted(x, "right") + 1 for known, x in genes])
    return special.ndtri((np.arange(2 * n + 2).clip(1) / 2 - 3 / 8) / (n + 1 / 4))[half_ranks].T


class Bend(NamedTuple):
    """The curve that ranks make of a straight line in the covariates. Genes would share it, and so look linked.

    Each gene's is a multiple of the normal scores of what the covariates predict of its values.
    """

    slopes: np.ndarray  # the design's columns x genes
    predicted: np.ndarray  # genes x sorted predictions
    multiples: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, scores: np.ndarray, design: np.ndarray) -> Self | None:
        """None if the covariates are the levels of one label, or absent: those fit any curve."""
        if len(np.unique(design.round(_DIGITS), axis=0)) <= design.shape[1]:
            return None
        slopes = np.linalg.lstsq(design, standardise(values - values.mean(axis=0))[0])[0]
        predicted, basis = np.round(design @ slopes, _DIGITS), design_matrix(design[:, 1:], len(design))
        curve, size = adjusted(normal_scores(predicted), basis)
        multiples = dot_columns(curve, scores) / len(scores) / np.where(size > _LEAST_BEND, size, np.inf)
        return cls(slopes, np.sort(predicted.T), multiples)

    def at(self, design: np.ndarray) -> np.ndarray:
        return self.multiples * normal_scores(np.round(design @ self.slopes, _DIGITS), self.predicted)


def tie_chances(samples: np.ndarray) -> np.ndarray:
    """For each gene, the chance that two different samples have the same value."""
    return _ranked(samples)[1] / max(count_pairs(len(samples)), 1)


def _ranked(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Genes x samples: twice SciPy's `rankdata`, in a tenth of its time. And each gene's pairs of tied samples."""
    genes = np.ascontiguousarray(samples.T, float)
    doubled, tied_pairs = np.empty(genes.shape, np.int64), np.empty(len(genes), np.int64)
    for span in spans(len(genes), _VALUES_IN_CACHE // max(len(samples), 1)):
        kernels.columns.twice_the_ranks(genes[span], np.argsort(genes[span]), doubled[span], tied_pairs[span])
    return doubled, tied_pairs


class Tails(NamedTuple):
    """The distribution of squared distances over p genes."""

    typical: float
    heaviness: float  # p / v

    @classmethod
    def of(cls, distance: np.ndarray, p: int) -> Self:
        typical = float(max(np.median(distance), _NEAREST * distance.mean(), np.finfo(float).tiny))
        # The log of a chi-square with d degrees of freedom has the variance trigamma(d / 2), or about 2 / d.
        excess = np.log(np.maximum(distance / typical, _NEAREST)).var() - special.polygamma(1, p / 2)
        return cls(typical, p * float(np.clip(excess / 2, 0, 1 / _HEAVIEST_TAIL)))

    def weights(self, distance: np.ndarray) -> np.ndarray:
        return (1 + self.heaviness) / (1 + self.heaviness * np.maximum(distance / self.typical, _NEAREST))


def sample_weights(standardised: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The distance is Mahalanobis's, so that a sample far along a strong direction of covariance is not wild."""
    weights, p = np.ones(n := len(standardised)), int(varying(standardised).sum())
    for turn in range(_REWEIGHTINGS if p else 0):
        rows, basis = _weighted(standardised, design, weights) if turn else (standardised, design)
        if n < p:
            root = lapack.dtrtri(np.linalg.cholesky(rows @ rows.T + p * np.eye(n)).T)[0].T
            leverage = 1 - p * dot_columns(root, root)
        else:
            leverage = distances(rows, metric(rows, p).astype(rows.dtype))
        left = 1 - (basis**2).sum(axis=1)
        if (free := left > _LEAST_LEFT).any():
            # From the fit to all other samples.
            distance = leverage[free] / (left - leverage)[free] / weights[free]
            weights[free] = Tails.of(distance, p).weights(distance)
    return weights


def metric(rows: np.ndarray, p: int) -> np.ndarray:
    # A ridge of p / n on the correlation matrix fades as samples grow, and with it any bias that the weights bring.
    return np.linalg.inv(rows.T @ rows + p * np.eye(rows.shape[1]))


def distances(rows: np.ndarray, metric: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows @ metric, rows)
