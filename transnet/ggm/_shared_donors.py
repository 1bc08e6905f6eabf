"""How much of the target's noise the sources repeat, because they come from the same donors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from transnet.ggm._group import Group, panel, total_size
from transnet.ggm._pairs import PairStatistics, among, unscreened_genes

# Two samples this many robust standard deviations more alike than the rest are taken for one donor's.
_SAME_DONOR_Z = 4.0
_MOST_SAMPLES_TO_MATCH = 2000


def null_correlation(
    target: Group,
    sources: Sequence[Group],
    target_fit: sparse.csc_array,
    source_fit: sparse.csc_array,
    statistics: PairStatistics,
    source_z: np.ndarray,
) -> np.ndarray | float:
    """The slope of the sources' z on the target's where there is no edge: by pair if the donors are known."""
    first, second = statistics.first, statistics.second
    if target.donors is None:
        unscreened = among(unscreened_genes(target.n_genes), first, second)
        return bulk_slope(statistics.z[unscreened], source_z[unscreened])
    slope = np.zeros(len(first))
    for source in sources:
        shared, persistence = donor_persistence(target, source, target_fit, source_fit)
        if shared:
            slope += shared * persistence[first] * persistence[second]
    return slope / np.sqrt(target.size * total_size(sources))


def guess_donors(target: Group, sources: Sequence[Group]) -> tuple[Group, list[Group]]:
    """Where donors are unknown, give a source's sample that of the target's sample which it closely resembles.

    This finds strong sharing only, which is enough to keep validation honest, but not to keep the FDR.
    """
    n, p = target.rows.shape
    if target.donors is not None or target.parts is not None or n > _MOST_SAMPLES_TO_MATCH or not sources:
        return target, list(sources)
    # Ridge regression on the target's samples discounts the resemblance that the network itself explains.
    to_slopes = np.linalg.solve(target.rows @ target.rows.T + p * np.eye(n), target.rows)
    guessed = []
    for source in sources:
        slopes = to_slopes @ source.rows.T
        alike = slopes.max(axis=0) > _SAME_DONOR_Z * np.median(np.abs(slopes)) / 0.6745
        guessed.append(replace(source, donors=np.where(alike & (source.parts is None), slopes.argmax(axis=0), -1)))
    return replace(target, donors=np.arange(n)), guessed


def shared_rows(a: Group, b: Group) -> tuple[np.ndarray, np.ndarray]:
    """The rows, in each group, of the donors known to be in both."""
    if a.donors is None or b.donors is None:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    return np.intersect1d(a.donors, b.donors, return_indices=True)[1:]


def donor_persistence(a: Group, b: Group, a_fit: sparse.csc_array, b_fit: sparse.csc_array) -> tuple[int, np.ndarray]:
    """How many donors the groups share, and the correlation of each gene's residuals in the two over those donors."""
    in_a, in_b = shared_rows(a, b)
    if len(in_a) < 3:
        return 0, np.zeros(a.n_genes)
    left, right = a.rows[in_a] @ a_fit, b.rows[in_b] @ b_fit
    length = np.linalg.norm(left, axis=0) * np.linalg.norm(right, axis=0)
    return len(in_a), _shrink(np.einsum("ij,ij->j", left, right) / np.maximum(length, 1e-12), len(in_a))


def _shrink(correlations: np.ndarray, n: int) -> np.ndarray:
    """Move the genes' correlations towards their mean by the share of their spread that is sampling noise."""
    noise, mean = np.mean((1 - correlations**2) ** 2) / n, correlations.mean()
    return mean + max(1 - noise / (correlations.var() + 1e-12), 0) * (correlations - mean)


def design_effect(groups: Sequence[Group]) -> float:
    """How many times larger the variance of a pooled correlation is because donors recur among the groups."""
    known = [(group.donors, group.rows[:, panel(group.n_genes)]) for group in groups if group.donors is not None]
    if len(known) < 2:
        return 1.0
    donors, rows = (np.concatenate(part) for part in zip(*known, strict=True))
    by_donor = sparse.csr_array(
        (np.ones(len(donors)), (np.unique(donors, return_inverse=True)[1], np.arange(len(donors))))
    )
    recurrences = (by_donor.sum(axis=1) ** 2).sum() - len(donors)
    if not recurrences:
        return 1.0
    persistence = (((by_donor @ rows) ** 2).sum(axis=0) - (rows**2).sum(axis=0)) / recurrences
    return float(1 + recurrences / total_size(groups) * np.mean(np.minimum(persistence**2, 1)))


def bulk_slope(z: np.ndarray, source_z: np.ndarray) -> float:
    """The slope over the bulk of the pairs, from robust spreads of the sum and difference. True edges only raise it."""
    spread, source_spread = np.median(np.abs(z)), np.median(np.abs(source_z))
    if min(spread, source_spread) == 0:
        return 0.0
    together, apart = (np.median(np.abs(source_z / source_spread + sign * z / spread)) ** 2 for sign in (1, -1))
    return float(max((together - apart) / (together + apart + 1e-12), 0) * source_spread / spread)
