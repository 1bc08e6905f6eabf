"""The default estimator, and the two that it must not lose to: CLIME on the target alone, and on everything pooled."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from transnet.ggm._estimators.estimate import Estimate
from transnet.ggm._estimators.validation import HeldOutLoss, cross_validate
from transnet.ggm._groups.group import Group, correlation, total_size
from transnet.ggm._solvers.path import solve_path, unit_columns
from transnet.ggm._solvers.refit import penalty_level, refit, refit_on_blends, rescale

# The constants c of the penalties that validation chooses among. They bracket the authors' 0.5.
_OWN_CONSTANTS = (0.7, 0.5, 0.35, 0.25)
_TRANSFER_CONSTANTS = (1.0, 0.7, 0.5, 0.35)
_CLIME_CONSTANTS = (1.2, 1.0, 0.8, 0.7, 0.6, 0.5, 0.42, 0.35, 0.3, 0.25, 0.2)
# The extra weight of the target's covariance in the refits of the transferred supports.
_TARGET_SHARES = (0.0, 0.5, 0.9)
# A path's cost grows with the cube of its support, and n samples cannot fit a large one. So a column has a few
# entries and one more for every ten samples, up to a third of the samples and a limit.
_FREE_ENTRIES, _SAMPLES_PER_ENTRY, _LARGEST_SUPPORT = 12, 10, 60
# From a penalty of one the solution is zero, and no multiple of that is an estimate.
_LARGEST_PENALTY = 0.95
# A gain in held-out loss that does not pay for following a path further.
_NEGLIGIBLE = 1e-3


def fit_trans_clime(
    target: Group, sources: Sequence[Group], penalty: float | None, rng: np.random.Generator
) -> Estimate:
    """The blend of target-only and transferred fits that predicts held-out samples of the target best."""
    own = np.array(_OWN_CONSTANTS if penalty is None else [penalty])
    transferred = np.array(() if not sources else _TRANSFER_CONSTANTS if penalty is None else [penalty])
    loss = cross_validate(partial(_candidates, own, transferred), target, sources, rng)

    constant = np.r_[np.repeat(own, 2), np.repeat(transferred, len(_TARGET_SHARES))]
    is_own = np.arange(len(constant)) < 2 * len(own)
    kept = _drop_small_penalties(loss, constant, is_own)
    weights = loss.best_weights(kept)
    own, transferred = (np.unique(constant[kept & family])[::-1] for family in (is_own, ~is_own))
    fits = _candidates(own, transferred, target, list(sources), np.arange(target.n_genes))
    blend = sum(weight * fit for weight, fit in zip(weights[kept], fits, strict=True) if weight > 0)
    # The least loss is minus the precision reached, so this is the share of residual variance that the sources remove.
    gain = max(1 - loss.of(loss.best_weights(is_own)) / loss.of(weights), 0.0) if sources else 0.0
    return Estimate(sparse.csc_array(blend), target.scale, float(np.average(constant, weights=weights)), gain)


def fit_clime(target: Group, sources: Sequence[Group], penalty: float | None, rng: np.random.Generator) -> Estimate:
    """CLIME on the target and any sources, pooled, with the penalty that predicts the target best."""
    if penalty is None:
        loss = cross_validate(partial(_pooled_fits, np.array(_CLIME_CONSTANTS)), target, sources, rng)
        penalty = _CLIME_CONSTANTS[loss.best_candidate()]
    (fit,) = _pooled_fits(np.array([penalty]), target, list(sources), np.arange(target.n_genes))
    return Estimate(fit, target.scale, penalty)


def _candidates(
    own: np.ndarray, transferred: np.ndarray, target: Group, sources: list[Group], genes: np.ndarray
) -> list[sparse.csc_array]:
    """For each own constant, CLIME and its refit. Then for each transferred one, the refits of its support."""
    target_cov, identity = _ridged([target]), unit_columns(target.n_genes, genes)
    own_path, fits = _path(target_cov, identity, own, target.size), []
    for fit in own_path:
        fits += [rescale(fit, genes, target_cov), refit(fit, genes, target_cov)]
    if len(transferred):
        pooled_cov = _ridged([target, *sources])
        for fit in _path(pooled_cov, identity, transferred, total_size([target, *sources])):
            # The target's sparsest fit corrects the divergence: it adds the strong edges that the sources lack.
            support = abs(fit) + abs(own_path[0])
            fits += refit_on_blends(support, genes, pooled_cov, target_cov, _TARGET_SHARES)
    return fits


def _pooled_fits(
    constants: np.ndarray, target: Group, sources: list[Group], genes: np.ndarray
) -> list[sparse.csc_array]:
    groups = [target, *sources]
    cov = _ridged(groups)
    fits = _path(cov, unit_columns(target.n_genes, genes), constants, total_size(groups))
    return [rescale(fit, genes, cov) for fit in fits]


def _ridged(groups: list[Group]) -> np.ndarray:
    """The paper's ``S + I / n``, which makes every penalty feasible."""
    cov = correlation(groups)
    np.fill_diagonal(cov, 1 + 1 / total_size(groups))
    return cov


def _path(cov: np.ndarray, rhs: sparse.csc_array, constants: np.ndarray, n: int) -> list[sparse.csc_array]:
    lams = np.minimum(penalty_level(constants, len(cov), n), _LARGEST_PENALTY)
    most = min(n // 3, _FREE_ENTRIES + n // _SAMPLES_PER_ENTRY, _LARGEST_SUPPORT)
    return solve_path(cov, rhs, lams, max_support=max(most, 2)).certified()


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
