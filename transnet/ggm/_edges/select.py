"""Selection rules: from z scores to q-values and edges."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from transnet._utils.checks import check_fraction

# The FDR at which the sources' pairs make up the prior, and the FDR for which the weights are chosen.
_PRIOR_LEVEL = 0.1
_DESIGN_LEVEL = 0.1
# No prior helps a pair whose own one-sided p-value is larger.
_OWN_EVIDENCE = 0.05
# Each weighting: the share of the error budget for the prior, and how steeply that falls with the rank in the sources.
_WEIGHTINGS = ((0.95, 0.0), (0.75, 0.0), (0.95, 0.5), (0.9, 1.0), (0.5, 0.5), (0.0, 0.0))
_FOLDS = 5
# Any weighting gains a few false discoveries by chance, so the first within this share of the best is taken.
_NEAR_BEST = 0.97
# The leading share of the prior whose weights are about equal, since the order of the strongest pairs says little.
_PLATEAU = 0.01
# The estimate of the prior's share of false pairs is noisy when they are few.

_LEAST_NULL_SHARE = 0.1
# That estimate takes the pairs for independent, and they are not quite.
_MARGIN = 1.15
# A weight is stored in a byte, to within 4%: from 1/32 to over a hundred million.
_CODES_PER_DOUBLING, _CODE_OF_ONE = 8, 40


def two_sided(z: np.ndarray) -> np.ndarray:
    return 2 * special.ndtr(-np.abs(z))


def benjamini_hochberg(pvalues: np.ndarray, n_tests: int | None = None) -> np.ndarray:
    """q-values. Tests beyond those given, up to `n_tests`, count as having a p-value of one.

    Parameters
    ----------
    pvalues
        One for each test that was made.
    n_tests
        The number of hypotheses, if that is more.

    Examples
    --------
    >>> benjamini_hochberg(np.array([0.01, 0.5])).tolist()
    [0.02, 0.5]
    """
    order, qvalues = np.argsort(pvalues), np.empty(len(pvalues))
    qvalues[order] = _rising_qvalues(pvalues[order], n_tests or len(pvalues))
    return qvalues


def qvalues_of(pvalues: np.ndarray, at: np.ndarray, n_tests: int) -> np.ndarray:
    """Those at some positions. For a few, this saves most of the time."""
    if len(at) == len(pvalues):
        return benjamini_hochberg(pvalues, n_tests)
    rising = np.sort(pvalues)
    return _rising_qvalues(rising, n_tests)[rising.searchsorted(pvalues[at])]


def _rising_qvalues(rising: np.ndarray, n_tests: int) -> np.ndarray:
    return np.minimum(np.minimum.accumulate((rising * n_tests / np.arange(1, len(rising) + 1))[::-1])[::-1], 1)


def weighted_pvalues(pvalues: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return pvalues * np.exp2((_CODE_OF_ONE - np.arange(256)) / _CODES_PER_DOUBLING)[codes]


def prior_codes(z: np.ndarray, prior_z: np.ndarray, n_tests: int) -> np.ndarray | None:
    """Weights for Benjamini-Hochberg that favour the pairs, and the signs, that `prior_z` finds: a byte for each.

    Each fifth of the pairs gets the weighting that makes the most discoveries in the other four, so that no pair's
    weight depends on its own z (cross-weighting: Ignatiadis & Huber 2021).
    """
    strong = np.flatnonzero(np.abs(prior_z) >= -special.ndtri(_PRIOR_LEVEL / 2))
    if not (n_prior := _discoveries(two_sided(prior_z[strong]), _PRIOR_LEVEL, n_tests)):
        return None
    strong = strong[np.argpartition(-np.abs(prior_z[strong]), n_prior - 1)[:n_prior]]
    strong = strong[np.argsort(-np.abs(prior_z[strong]))]
    agrees, rank, fold = z[strong] * prior_z[strong] > 0, np.full(len(z), n_prior), np.arange(len(z)) % _FOLDS
    rank[strong[agrees]], fold[strong] = np.flatnonzero(agrees), np.arange(n_prior) % _FOLDS
    evident = np.flatnonzero(np.abs(z) >= -special.ndtri(_OWN_EVIDENCE))
    options = [
        1 - share + share * n_tests * np.append(_prior_weights(steepness, agrees), 0)[rank[evident]]
        for share, steepness in _WEIGHTINGS
    ]
    pvalues, codes = two_sided(z[evident]), np.empty(len(z), np.uint8)
    for k in range(_FOLDS):
        here, others = fold[evident] == k, n_tests * (1 - 1 / _FOLDS)
        found = np.array([_discoveries((pvalues / weights)[~here], _DESIGN_LEVEL, others) for weights in options])
        choice = np.argmax(found >= _NEAR_BEST * found.max())
        codes[fold == k] = _code(np.array(1 - _WEIGHTINGS[choice][0]))
        codes[evident[here]] = _code(options[choice][here])
    return codes


def _code(weights: np.ndarray) -> np.ndarray:
    return np.clip(np.round(np.log2(weights) * _CODES_PER_DOUBLING) + _CODE_OF_ONE, 0, 255)


def _prior_weights(steepness: float, agrees: np.ndarray) -> np.ndarray:
    """By rank in the sources. `agrees` marks the pairs that have the sources' sign in the target."""
    profile = (np.arange(len(agrees)) + 1 + len(agrees) * _PLATEAU) ** -steepness
    profile /= profile.sum()
    # A true edge cannot be a false discovery, so only the share of the other pairs counts against the FDR. Half of
    # those have the other sign (Storey's estimate).
    null_share = max(_MARGIN * 2 * (profile[~agrees].sum() + profile[0]), _LEAST_NULL_SHARE)
    # Only one sign is favoured, which halves a pair's chance of a false discovery.
    return 2 * profile / null_share


def _discoveries(pvalues: np.ndarray, level: float, n_tests: float) -> int:
    small = pvalues[pvalues <= level]
    for _ in range(3):  # There are no more discoveries than candidates, which leaves few to sort.
        small = small[small <= level * len(small) / n_tests]
    small.sort()
    passing = np.flatnonzero(small <= level * np.arange(1, len(small) + 1) / n_tests)
    return int(passing[-1]) + 1 if len(passing) else 0


def select_edges(z: ArrayLike, fdr: float = 0.1, *, n_tests: int | None = None, step: float = 0.0) -> np.ndarray:
    """Algorithm 2 of Li, Cai & Li (equation 23): a mask of the z scores at or beyond its threshold.

    The threshold is the least t in ``[0, sqrt(2 log m - 2 log log m)]`` with
    ``2 m (1 - Phi(t)) / max(R(t), 1) <= fdr``, or else ``sqrt(2 log m)``, which rejects whatever `fdr` is.

    Parameters
    ----------
    z
        A z score for each pair, or their symmetric matrix, whose diagonal is ignored.
    n_tests
        m, if there are more pairs than those given.
    step
        Search t in steps of this size, as the authors' code does with 0.01.

    Examples
    --------
    >>> select_edges([5.0, -4.0, 0.3, 1.0, -0.2, 0.1]).tolist()
    [True, True, False, False, False, False]
    """
    check_fraction(fdr, "fdr", allow_one=True)
    size = np.abs(np.asarray(z, dtype=float))
    if np.isnan(size).any() or size.ndim not in (1, 2) or size.shape[0] != size.shape[-1]:
        raise ValueError("z must be a vector or a square matrix without missing values.")
    if size.ndim == 2:
        mask, upper = np.zeros(size.shape, bool), np.triu_indices(len(size), 1)
        mask[upper] = select_edges(size[upper], fdr, n_tests=n_tests, step=step)
        return mask | mask.T
    m = n_tests or len(size)
    if m < 2:
        return two_sided(size) <= fdr
    # The least threshold that r discoveries would justify, for r = 1, 2, ...
    thresholds = -special.ndtri(fdr * np.arange(1, len(size) + 1) / (2 * m))
    if step:
        thresholds = np.ceil(thresholds / step) * step
    justified = np.sort(size)[::-1] >= thresholds
    justified[0] = True
    valid = thresholds[justified & (thresholds <= np.sqrt(2 * np.log(m) - 2 * np.log(np.log(m))))]
    return size >= (valid.min() if len(valid) else np.sqrt(2 * np.log(m)))
