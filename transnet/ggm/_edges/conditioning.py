"""Pairs of genes, each given the union of its `chosen` rows of `lists`, which are padded with -1."""

import numpy as np

from transnet._utils.parallel import map_blocks, spans
from transnet.ggm._solvers import kernels

# Enough blocks to keep a cluster busy, each worth sending and under a second's work.
_BLOCKS, _PAIRS_IN_BLOCK = 64, (2500, 20_000)
# Pairs x samples. Each pair also holds its neighbours' values, so this is some tens of megabytes.
_RESIDUALS_IN_BLOCK = 100_000


def partial_correlations(
    cov: np.ndarray, lists: np.ndarray, first: np.ndarray, second: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's partial correlation and the rank of the genes that it is given."""
    width = np.clip(len(first) // _BLOCKS, *_PAIRS_IN_BLOCK)
    blocks = [(first[s], second[s], chosen[s]) for s in spans(len(first), width)]
    parts = map_blocks(_condition_block, blocks, cov, lists, (lists >= 0).sum(axis=1), label="Testing pairs")
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _condition_block(
    block: tuple[np.ndarray, ...], cov: np.ndarray, lists: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return kernels.cholesky.condition_pairs(cov, lists, lengths, *block)


def residual_blocks(pairs: np.ndarray, n: int) -> list[np.ndarray]:
    """`pairs` in parts that `pair_residuals` can hold for n samples."""
    return [pairs[span] for span in spans(len(pairs), _RESIDUALS_IN_BLOCK // n)]


def pair_residuals(
    rows: np.ndarray, lists: np.ndarray, first: np.ndarray, second: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """2 x pairs x samples: the standardised residuals whose correlation is the partial correlation."""
    given = np.sort(lists[chosen].reshape(len(chosen), chosen.shape[1] * lists.shape[1]))
    given[:, 1:][np.diff(given) == 0] = -1
    given = np.sort(given)
    given = given[:, (given >= 0).any(axis=0)]
    predictors, pair = rows.T[given] * (given >= 0)[:, :, None], rows.T[np.column_stack([first, second])]
    scatter = predictors @ predictors.mT + 1e-8 * np.eye(given.shape[1])
    residuals = pair - np.linalg.solve(scatter, predictors @ pair.mT).mT @ predictors
    return (residuals / np.sqrt((residuals**2).mean(axis=2, keepdims=True) + 1e-12)).swapaxes(0, 1)
