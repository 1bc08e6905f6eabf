"""Donors that recur among groups: who they are, and how much of one group's noise another repeats."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse, special

from transnet.ggm._arrays import spread_genes

if TYPE_CHECKING:
    from transnet.ggm._groups.group import Group

UNLABELLED = -1
# Two samples this many robust standard deviations more alike than the rest are taken for one donor's.
_SAME_DONOR_Z = 4.0
# Matching inverts a samples x samples matrix.
_MOST_SAMPLES_TO_MATCH = 2000
# A correlation over fewer donors is always 1 or -1.
_LEAST_SHARED = 3
_MEDIAN_OF_ABSOLUTE_NORMAL = special.ndtri(0.75)


class Knowledge(Enum):
    KNOWN = auto()
    PARTLY_KNOWN = auto()
    UNKNOWN = auto()


@dataclass(frozen=True, eq=False)
class Donors:
    """The donors of a group's rows."""

    codes: np.ndarray  # for each row a number that other groups share, or UNLABELLED
    has_others: bool = False  # whether the group has samples beyond these rows

    @classmethod
    def unknown(cls, count: int) -> Donors:
        return cls(np.full(count, UNLABELLED))

    @property
    def labelled(self) -> np.ndarray:
        return self.codes != UNLABELLED

    @property
    def knowledge(self) -> Knowledge:
        if not self.labelled.any():
            return Knowledge.UNKNOWN
        return Knowledge.KNOWN if self.labelled.all() and not self.has_others else Knowledge.PARTLY_KNOWN

    def subset(self, keep: np.ndarray) -> Donors:
        return replace(self, codes=self.codes[keep])

    def among_others(self) -> Donors:
        return replace(self, has_others=True)

    def also_in(self, other: Donors) -> np.ndarray:
        """The mask of the rows whose donor is known to be in `other`."""
        return self.labelled & np.isin(self.codes, other.codes)

    def matches(self, other: Donors) -> tuple[np.ndarray, np.ndarray]:
        """The rows, here and in `other`, of the donors known to be in both."""
        codes, here, there = np.intersect1d(self.codes, other.codes, return_indices=True)
        return here[codes != UNLABELLED], there[codes != UNLABELLED]


def without_donors(groups: Sequence[Group], donors: Donors) -> list[Group]:
    """The groups without those donors' rows. One that is left with no correlation to give is dropped."""
    return [rest for group in groups if (rest := group.subset(~group.donors.also_in(donors))).size > 1]


def guess_donors(target: Group, sources: Sequence[Group]) -> tuple[Group, list[Group]]:
    """Where donors are unknown, give a source's sample that of the target's sample which it closely resembles.

    This finds strong sharing only, which is enough to keep validation honest, but not to keep the FDR.
    """
    n, p = target.rows.shape
    if target.donors.knowledge is not Knowledge.UNKNOWN or n > _MOST_SAMPLES_TO_MATCH or not sources:
        return target, list(sources)
    # Ridge regression on the target's samples discounts the resemblance that the network itself explains.
    to_slopes = np.linalg.solve(target.rows @ target.rows.T + p * np.eye(n), target.rows)
    guessed = []
    for source in sources:
        slopes = to_slopes @ source.rows.T
        alike = slopes.max(axis=0) > _SAME_DONOR_Z * np.median(np.abs(slopes)) / _MEDIAN_OF_ABSOLUTE_NORMAL
        guessed.append(replace(source, donors=Donors(np.where(alike, slopes.argmax(axis=0), UNLABELLED))))
    return replace(target, donors=Donors(np.arange(n))), guessed


def null_slope(
    groups: Sequence[Group],
    fits: tuple[sparse.csc_array, sparse.csc_array],
    pairs: tuple[np.ndarray, np.ndarray],
    fair_z: tuple[np.ndarray, np.ndarray],
) -> np.ndarray | float:
    """The slope of the sources' z on the target's where there is no edge: for each of `pairs` if donors are known.

    `groups` has the target first. `fits` turn the target's and the sources' rows into residuals, and `fair_z` are
    their z scores over a fair sample of pairs.
    """
    (target, *sources), (first, second) = groups, pairs
    if target.donors.knowledge is Knowledge.UNKNOWN or target.donors.has_others:
        return bulk_slope(*fair_z)
    slope = np.zeros(len(first))
    for source in sources:
        shared, persistence = donor_persistence(target, source, *fits)
        if shared:
            slope += shared * persistence[first] * persistence[second]
    return slope / np.sqrt(target.size * sum(source.size for source in sources))


def donor_persistence(a: Group, b: Group, a_fit: sparse.csc_array, b_fit: sparse.csc_array) -> tuple[int, np.ndarray]:
    """How many donors the groups share, and the correlation of each gene's residuals in the two over those donors."""
    in_a, in_b = a.donors.matches(b.donors)
    if len(in_a) < _LEAST_SHARED:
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
    genes, labelled = (
        spread_genes(groups[0].n_genes),
        [g for g in groups if g.donors.knowledge is not Knowledge.UNKNOWN],
    )
    known = [(g.donors.codes[g.donors.labelled], g.rows[np.ix_(g.donors.labelled, genes)]) for g in labelled]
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
    return float(1 + recurrences / sum(group.size for group in groups) * np.mean(np.minimum(persistence**2, 1)))


def bulk_slope(z: np.ndarray, source_z: np.ndarray) -> float:
    """The slope over the bulk of the pairs, from robust spreads of the sum and difference. True edges only raise it."""
    spread, source_spread = np.median(np.abs(z)), np.median(np.abs(source_z))
    if min(spread, source_spread) == 0:
        return 0.0
    together, apart = (np.median(np.abs(source_z / source_spread + sign * z / spread)) ** 2 for sign in (1, -1))
    return float(max((together - apart) / (together + apart + 1e-12), 0) * source_spread / spread)
