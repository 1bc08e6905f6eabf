"""The default estimator, and the two that it must not lose to: CLIME on the target alone, and on everything pooled.

After the plan of Trans-CLIME, each column is fitted to all groups pooled, corrected by the target, and blended with
fits to the target alone by held-out loss. A column's genes are found by forward selection, which is as accurate as
CLIME's linear programme here, and quicker.
"""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from transnet.ggm._estimators.estimate import Estimate, HeldOutLoss, cross_validate, make_definite, penalty_level
from transnet.ggm._group import Group, correlation, total_size
from transnet.ggm._solvers.dantzig import solve_path, unit_columns
from transnet.ggm._solvers.forward import nested_lists, refit, refit_on_blends, rescale, support

# The constants c that validation chooses among: a gene joins a column if its partial correlation passes the penalty.
# The first leaves the diagonal alone, and so shrinks the blend.
_OWN_CONSTANTS, _TRANSFER_CONSTANTS = (np.inf, 0.9, 0.7, 0.5, 0.3), (1.0, 0.7, 0.5, 0.35)
# Among more genes, the last of each costs most of the fit and adds next to nothing.
_MANY_GENES = 500
_CLIME_CONSTANTS = (1.2, 1.0, 0.8, 0.7, 0.6, 0.5, 0.42, 0.35, 0.3, 0.25, 0.2)
# The extra weight of the target's covariance in the refits of the transferred supports.
_TARGET_SHARES = (0.0, 0.5, 0.9)
# A path's cost grows with the cube of its support, and n samples cannot fit a large one. So a column has a few
# entries and one more for every ten samples, up to a third of the samples and a limit.
_FREE_ENTRIES, _SAMPLES_PER_ENTRY, _LARGEST_SUPPORT = 12, 10, 60
# Forward selection picks better genes than the programme does, so it needs fewer.
_LARGEST_SELECTED = 40
# Its work is the genes times the square of the support, which this bounds from 2,500 genes.
_WORK_PER_COLUMN = 4e6
# From a penalty of one the solution is zero, and no multiple of that is an estimate.
_LARGEST_PENALTY = 0.95
# A gain in held-out loss that does not pay for following a path further.
_NEGLIGIBLE = 1e-3


def fit_blend(target: Group, sources: Sequence[Group], penalty: float | None, rng: np.random.Generator) -> Estimate:
    """The blend of target-only and transferred fits that predicts held-out samples of the target best."""
    p = target.n_genes
    own, transferred = (
        constants[: -1 if p > _MANY_GENES else None] if penalty is None else [penalty]
        for constants in (_OWN_CONSTANTS, _TRANSFER_CONSTANTS)
    )
    offered = [_Candidate(c, None) for c in dict.fromkeys([np.inf, *own])]
    offered += [_Candidate(c, share) for c in transferred for share in _TARGET_SHARES if sources]
    candidates = partial(_candidates, offered[1].constant)
    loss = cross_validate(partial(candidates, offered), target, sources, rng)

    constant, is_own = np.array([one.constant for one in offered]), np.array([one.share is None for one in offered])
    weights = loss.best_weights(_drop_small_penalties(loss, constant, is_own))
    fits = candidates(list(compress(offered, weights)), target, list(sources), np.arange(p), p)
    blend = sparse.csc_array(sum(weight * fit for weight, fit in zip(weights[weights > 0], fits, strict=True)))
    # The least loss is minus the precision reached, so this is the share of residual variance that the sources remove.
    gain = max(1 - loss.of(loss.best_weights(is_own)) / loss.of(weights), 0.0) if sources else 0.0
    typical = np.average(constant.clip(max=constant[1:].max()), weights=weights)
    return Estimate(make_definite(blend), target.scale, float(typical), gain)


def fit_clime(target: Group, sources: Sequence[Group], penalty: float | None, rng: np.random.Generator) -> Estimate:
    """CLIME on the target and any sources, pooled, with the penalty that predicts the target best."""
    if penalty is None:
        loss = cross_validate(partial(_pooled_fits, _CLIME_CONSTANTS), target, sources, rng)
        penalty = _CLIME_CONSTANTS[loss.best_candidate()]
    (fit,) = _pooled_fits([penalty], target, list(sources), np.arange(target.n_genes), target.n_genes)
    return Estimate(fit, target.scale, penalty)


class _Candidate(NamedTuple):
    constant: float
    share: float | None  # the extra weight of the target in the refit; None is a fit to the target alone


def _candidates(
    correcting: float, wanted: list[_Candidate], target: Group, sources: list[Group], genes: np.ndarray, p: int
) -> list[sparse.csc_array]:
    """The columns of `genes`. The own candidates come first, and constants fall."""
    target_cov, constants = _ridged([target]), [c.constant for c in wanted if c.share is None]
    own = _supports(target_cov, genes, {correcting, *constants}, p, target.size)
    fits = [refit(own[constant], genes, target_cov) for constant in constants]
    if transferred := [c for c in wanted if c.share is not None]:
        pooled_cov, n = _ridged([target, *sources]), total_size([target, *sources])
        for constant, found in _supports(pooled_cov, genes, {c.constant for c in transferred}, p, n).items():
            shares = [c.share or 0.0 for c in transferred if c.constant == constant]
            # A sparse fit to the target corrects the divergence: it adds the strong edges that the sources lack.
            fits += refit_on_blends(found + own[correcting], genes, pooled_cov, target_cov, shares)
    return fits


def _supports(
    cov: np.ndarray, genes: np.ndarray, constants: set[float], p: int, n: int
) -> dict[float, sparse.csc_array]:
    """For each constant, from the largest."""
    most = min(_largest_support(n), _LARGEST_SELECTED, int(np.sqrt(_WORK_PER_COLUMN / p)))
    falling = sorted(constants, reverse=True)
    found = nested_lists(cov, genes, [min(float(penalty_level(c, p, n)), 2) ** 2 for c in falling], most)
    return {constant: support(lists, len(cov)) for constant, lists in zip(falling, found, strict=True)}


def _pooled_fits(
    constants: Sequence[float], target: Group, sources: list[Group], genes: np.ndarray, p: int
) -> list[sparse.csc_array]:
    cov = _ridged([target, *sources]).astype(float)
    cov = (cov + cov.T) / 2  # The solver's certificate is finer than the rounding of single precision.
    n = total_size([target, *sources])
    lams = np.minimum(penalty_level(np.array(constants), p, n), _LARGEST_PENALTY)
    path = solve_path(cov, unit_columns(len(cov), genes), lams, max_support=_largest_support(n))
    return [rescale(fit, genes, cov) for fit in path.certified()]


def _ridged(groups: list[Group]) -> np.ndarray:
    """The paper's ``S + I / n``, which makes every penalty feasible."""
    cov = correlation(groups, np.float32)
    np.fill_diagonal(cov, 1 + 1 / total_size(groups))
    return cov


def _largest_support(n: int) -> int:
    return max(min(n // 3, _FREE_ENTRIES + n // _SAMPLES_PER_ENTRY, _LARGEST_SUPPORT), 2)


def _drop_small_penalties(loss: HeldOutLoss, constant: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    """The candidates left when each family has shed its smallest penalties, the costly ones, at a negligible loss."""
    kept = np.ones(len(constant), bool)
    bearable = loss.of(loss.best_weights(kept)) + _NEGLIGIBLE
    for family in (is_own, ~is_own):
        for smallest in np.unique(constant[family])[:-1]:
            fewer = kept & ~(family & (constant == smallest))
            if loss.of(loss.best_weights(fewer)) > bearable:
                break
            kept = fewer
    return kept
