"""Stage 1. Bring a group's samples as near to independent, standardised Gaussian rows as they can come.

    row = sqrt(w) (x - what the covariates predict) / the gene's standard deviation,    w = (v + p) / (v + p d)

x is the sample's values or, unless the genes look Gaussian, the normal quantiles of their ranks. d is the sample's
squared distance from the others, over the median. The weights w undo a scale that is common to a sample's p genes.
They are those of a t distribution with v degrees of freedom, as heavy-tailed as the samples are, so Gaussian samples
keep a weight near one.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from transnet.ggm._arrays import adjusted, design_matrix, dot_columns, evenly, residuals, some_genes, standardise
from transnet.ggm._factors import without_components
from transnet.ggm._group import RANK_METHODS, Factors, Group, Samples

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


def prepare(
    samples: Samples, correlation: str = "auto", *, weigh: bool = True, weights: np.ndarray | None = None
) -> Group:
    """A gene that is constant, given the covariates, gets a column of zeros. `weights` are those of an earlier fit."""
    (n, p), others = samples.values.shape, samples.others * (tie_chances(samples.others) <= _MOST_TIES)
    values, design = np.hstack([samples.values, others]), design_matrix(samples.covariates, n)
    plain, scale = adjusted(values, design)
    size = min(n - design.shape[1], _dimensions(plain[:, scale > 0])) + 1
    if correlation == "auto":
        correlation = "pearson" if _looks_gaussian(plain[:, :p], plain[:, p:], design) else "normal_scores"
    if correlation != "pearson":
        scores = normal_scores(values)
        if (bend := Bend.of(values, scores, design)) is not None:
            scores -= bend.at(design)
        plain = adjusted(scores, design)[0] * (scale > 0)
    if weights is None:
        weights = sample_weights(plain[:, scale > 0], design) if weigh or correlation != "pearson" else np.ones(n)
    rows, basis = _weighted(plain, design, weights)
    own, unweighted = np.ascontiguousarray(rows[:, :p]), None
    if correlation in RANK_METHODS or not weigh:
        unweighted = plain[:, :p] * scale[:p] + values[:, :p].mean(axis=0) if correlation == "pearson" else plain[:, :p]
    return Group(own, rows[:, p:], size, scale[:p], correlation, samples.donors, basis, Factors.none(own), unweighted)


def _dimensions(plain: np.ndarray) -> int:
    """How many directions the samples vary in. Values that were corrected, or rebuilt from components, have lost some.

    That shows only if the genes far outnumber those that are left.
    """
    some = plain[evenly(len(plain), _FOR_RANK)][:, evenly(plain.shape[1], _FOR_RANK)]
    if some.shape[1] < _LEAST_FOR_RANK:
        return len(plain)
    variances = np.linalg.eigvalsh(some @ some.T if len(some) < some.shape[1] else some.T @ some)
    rank = int((variances > _ROUNDED_AWAY * variances.mean()).sum())
    return rank if 2 * rank <= some.shape[1] else len(plain)


def _weighted(plain: np.ndarray, design: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The standardised residuals of weighted least squares, and the basis that they are orthogonal to."""
    root = np.sqrt(weights)[:, None]
    basis = np.linalg.qr(design * root)[0]
    return standardise(residuals(plain * root, basis))[0], basis


def _looks_gaussian(own: np.ndarray, others: np.ndarray, design: np.ndarray) -> bool:
    """By the mean Jarque-Bera statistic of each set of genes, once wild samples and strong factors are allowed for.

    Those need not be Gaussian, and ranks would bend the straight line that a gene follows a factor by.
    """
    own, others = (part[:, part.any(axis=0)] for part in (own, others))
    own, others = (part[:, some_genes(part)] for part in (own, others))
    if not (plain := np.hstack([own, others])).size:
        return True
    rows = without_components(_weighted(plain, design, sample_weights(plain, design))[0])
    squares = rows**2
    statistic = len(rows) / 6 * ((squares * rows).mean(axis=0) ** 2 + ((squares**2).mean(axis=0) - 3) ** 2 / 4)
    parts = (part for part in np.split(statistic, [own.shape[1]]) if len(part))
    return all(part.mean() <= 2 + _ALLOWED_EXCESS / np.sqrt(len(part)) for part in parts)


def normal_scores(samples: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Each value's normal quantile within its gene (Blom's scores). Tied values share their mean rank.

    The ranks are among the samples themselves, or among `reference`: genes x sorted values.
    """
    if reference is None:
        n, half_ranks = len(samples), _twice_the_ranks(np.ascontiguousarray(samples.T)).T
    else:
        n, genes = reference.shape[1], zip(reference, np.ascontiguousarray(samples.T), strict=True)
        half_ranks = np.array([known.searchsorted(x) + known.searchsorted(x, "right") + 1 for known, x in genes]).T
    return special.ndtri((np.arange(1, 2 * n + 2) / 2 - 3 / 8) / (n + 1 / 4))[half_ranks - 1]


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
    pairs = len(samples) * (len(samples) - 1) // 2
    return (pairs - _run_starts(np.sort(np.ascontiguousarray(samples.T))).sum(axis=1)) / max(pairs, 1)


def _twice_the_ranks(genes: np.ndarray) -> np.ndarray:
    """As twice SciPy's `rankdata` along the rows, in a fifth of the time."""
    order, n = np.argsort(genes), genes.shape[1]
    ordered, doubled = np.take_along_axis(genes, order, axis=1), np.tile(2 * np.arange(1, n + 1), (len(genes), 1))
    tied = np.flatnonzero((ordered[:, 1:] == ordered[:, :-1]).any(axis=1))
    doubled[tied] = _run_starts(ordered[tied]) + n + 1 - _run_starts(ordered[tied, ::-1])[:, ::-1]
    ranks = np.empty_like(doubled)
    np.put_along_axis(ranks, order, doubled, axis=1)
    return ranks


def _run_starts(ordered: np.ndarray) -> np.ndarray:
    """For each entry of sorted rows, the position of the first that equals it."""
    is_new = ordered != np.roll(ordered, 1, axis=1)
    return np.maximum.accumulate(is_new * np.arange(ordered.shape[1]), axis=1)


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
    n, p = standardised.shape
    weights = np.ones(n)
    for _ in range(_REWEIGHTINGS if p else 0):
        rows, basis = _weighted(standardised, design, weights)
        if n < p:
            leverage = 1 - p * np.diag(np.linalg.inv(rows @ rows.T + p * np.eye(n)))
        else:
            leverage = distances(rows, metric(rows))
        left = 1 - (basis**2).sum(axis=1)
        if (free := left > _LEAST_LEFT).any():
            # From the fit to all other samples.
            distance = leverage[free] / (left - leverage)[free] / weights[free]
            weights[free] = Tails.of(distance, p).weights(distance)
    return weights


def metric(rows: np.ndarray) -> np.ndarray:
    # A ridge of p / n on the correlation matrix fades as samples grow, and with it any bias that the weights bring.
    return np.linalg.inv(rows.T @ rows + rows.shape[1] * np.eye(rows.shape[1]))


def distances(rows: np.ndarray, metric: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows @ metric, rows)
