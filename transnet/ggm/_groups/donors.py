"""Donors that recur among groups: who they are, and how much of one group's noise another repeats."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse, special

from transnet.ggm._arrays import spread_genes
from transnet.ggm._groups.linear import standardise

if TYPE_CHECKING:
    from transnet.ggm._groups.group import Group

UNLABELLED = -1
# Two samples this many robust standard deviations more alike than the rest are taken for one donor's.
_SAME_DONOR_Z = 4.0
# Matching inverts a samples x samples matrix.
_MOST_SAMPLES_TO_MATCH = 2000
# A correlation over fewer donors is always 1 or -1.
_LEAST_SHARED = 3
_MEDIAN_OF_ABSOLUTE_NORMAL, _SIXTH_MOMENT = special.ndtri(0.75), 15
# The bound allows for noise, and for the likeness that is lost when each group's own factors and fit are taken out.
_STANDARD_ERRORS, _UNDERSTATED = 2, 1.5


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
    """Where labels do not settle it, give a source's sample the donor of the target's sample that it closely resembles.

    This finds strong sharing only, which is enough to keep validation honest, but not to keep the FDR.
    """
    n, p = target.rows.shape
    if n > _MOST_SAMPLES_TO_MATCH or all(_labels_settle(target.donors, source.donors) for source in sources):
        return target, list(sources)
    codes = np.where(target.donors.labelled, target.donors.codes, UNLABELLED - 1 - np.arange(n))
    # Ridge regression on the target's samples discounts the resemblance that the network itself explains.
    to_slopes = np.linalg.solve(target.rows @ target.rows.T + p * np.eye(n), target.rows)
    guessed = []
    for source in sources:
        slopes = to_slopes @ source.rows.T
        alike = slopes.max(axis=0) > _SAME_DONOR_Z * np.median(np.abs(slopes)) / _MEDIAN_OF_ABSOLUTE_NORMAL
        alike &= ~source.donors.also_in(target.donors)
        guessed.append(
            replace(source, donors=Donors(np.where(alike, codes[slopes.argmax(axis=0)], source.donors.codes)))
        )
    return replace(target, donors=Donors(codes)), guessed


def _labels_settle(a: Donors, b: Donors) -> bool:
    """Labels that never match may only be spelled differently."""
    return a.knowledge is b.knowledge is Knowledge.KNOWN and bool(a.also_in(b).any())


def donor_slope(
    groups: Sequence[Group], fits: tuple[sparse.csc_array, sparse.csc_array], first: np.ndarray, second: np.ndarray
) -> np.ndarray | float:
    """For each pair, the slope of the sources' z on the target's that the labelled donors make where there is no edge.

    `groups` has the target first, and `fits` turn the target's and the sources' rows into residuals.
    """
    target, *sources = groups
    found = [donor_persistence(target, source, *fits) for source in sources]
    if not (parts := [np.sqrt(shared) * persistence for shared, persistence in found if shared]):
        return 0.0
    return sum(part[first] * part[second] for part in parts) / np.sqrt(target.size * sum(s.size for s in sources))


def most_unlabelled_slope(groups: Sequence[Group], fits: tuple[sparse.csc_array, sparse.csc_array]) -> float:
    """A bound on the slope that donors make whom no label matches. The arguments are those of `donor_slope`.

    The slope is the sum of the squared correlations of matching samples. Only they skew the correlations of all pairs
    of samples, and Hölder's inequality turns the sum of cubes into a bound on that of squares.
    """
    (target, *sources), genes = groups, spread_genes(groups[0].n_genes)
    if any(len(group.rows) > _MOST_SAMPLES_TO_MATCH or group.donors.has_others for group in groups):
        return np.inf
    own, cubes, variance = _unit_residuals(target, fits[0][:, genes]), 0.0, 0.0
    for source in sources:
        likeness = own @ _unit_residuals(source, fits[1][:, genes]).T
        likeness[target.donors.matches(source.donors)] = 0
        squares = likeness**2
        cubes += (squares * likeness).sum()
        variance += _SIXTH_MOMENT * squares.mean() ** 3 * squares.size
    matches = sum(min(len(target.rows), len(source.rows)) for source in sources)
    # Complete labels that match somewhere get the benefit of the doubt.
    complete = all(group.donors.knowledge is Knowledge.KNOWN for group in groups)
    doubt = _STANDARD_ERRORS * np.sqrt(variance)
    trusted = complete and any(_labels_settle(target.donors, source.donors) for source in sources)
    most = np.cbrt(matches * (max(cubes - doubt, 0) if trusted else max(cubes, 0) + doubt) ** 2)
    return float(_UNDERSTATED * most / np.sqrt(target.size * sum(source.size for source in sources)))


def _unit_residuals(group: Group, fit: sparse.csc_array) -> np.ndarray:
    residuals = standardise(group.rows @ fit)[0]
    return residuals / np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-12)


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
