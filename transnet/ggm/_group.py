"""A group's samples, ready for any method, and the correlation matrices made of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from transnet.ggm._correlation import repair_correlation
from transnet.ggm._parallel import map_threads, spans
from transnet.ggm._rank_correlation import rank_correlation

RANK_METHODS: tuple[Literal["spearman", "kendall"], ...] = ("spearman", "kendall")


@dataclass(frozen=True, eq=False)
class Group:
    """The mean square of each column of `rows` is one, or zero for a gene that the group lacks."""

    rows: np.ndarray  # centred, free of covariates, weighted and standardised
    size: int  # independent samples, less the degrees of freedom that covariates took
    scale: np.ndarray  # each gene's standard deviation in the units of the input
    skew: np.ndarray  # of the columns of `rows`
    correlation: str  # the choice made
    donors: np.ndarray | None = None  # a code for each row, which other groups share
    values: np.ndarray | None = None  # the samples unweighted, for rank correlations and the published methods
    parts: np.ndarray | None = None  # where `rows` only stand for many samples, the share of those that each is from

    @property
    def n_genes(self) -> int:
        return self.rows.shape[1]

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes

    def subset(self, keep: np.ndarray) -> Group:
        """The rows in the mask `keep`, on the whole group's scale."""
        if keep.all():
            return self
        donors, values, parts = (None if a is None else a[keep] for a in (self.donors, self.values, self.parts))
        size = round(self.size * float(keep.mean()))
        return replace(self, rows=self.rows[keep], size=size, donors=donors, values=values, parts=parts)

    def without_genes(self, lacking: np.ndarray) -> Group:
        kept = ~lacking
        return replace(self, rows=self.rows * kept, scale=self.scale * kept, skew=self.skew * kept)

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A random fold for each row that depends on neither the order of the rows nor the genes' units."""
        if self.parts is not None:
            return self.parts % count
        rank = np.argsort(np.argsort(np.einsum("ij,ij->i", self.rows, self.rows) + self.rows.sum(axis=1)))
        return rng.permutation(len(rank))[rank] % count


def without_donors(groups: Sequence[Group], donors: np.ndarray | None) -> list[Group]:
    """The groups without those donors' rows. One that is left with no correlation to give is dropped."""
    rest = (g if donors is None or g.donors is None else g.subset(~np.isin(g.donors, donors)) for g in groups)
    return [group for group in rest if group.size > 1]


def total_size(groups: Sequence[Group]) -> int:
    return sum(group.size for group in groups)


def stack(groups: Sequence[Group]) -> np.ndarray:
    """All rows, with each group weighted by its size and each column of length one (or zero)."""
    weights = [group.size / len(group.rows) for group in groups]
    squares = sum(w * np.einsum("ij,ij->j", g.rows, g.rows) for g, w in zip(groups, weights, strict=True))
    to_unit, ends = 1 / np.sqrt(np.where(squares, squares, 1)), np.cumsum([len(group.rows) for group in groups])
    rows = np.empty((ends[-1], groups[0].n_genes))
    for group, weight, part in zip(groups, weights, np.split(rows, ends[:-1]), strict=True):
        np.multiply(group.rows, np.sqrt(weight) * to_unit, out=part)
    return rows


def pearson(groups: Sequence[Group]) -> np.ndarray:
    """The pooled correlation of the rows."""
    product = gram(stack(groups))
    np.fill_diagonal(product, 1)
    return product


def correlation(groups: Sequence[Group]) -> np.ndarray:
    """The pooled correlation of the kind that the groups were prepared for."""
    method = groups[0].correlation
    if method not in RANK_METHODS:
        return pearson(groups)
    pooled, weight = np.zeros((groups[0].n_genes,) * 2), np.zeros(groups[0].n_genes)
    for group in groups:
        assert group.values is not None
        varying = np.flatnonzero(np.ptp(group.values, axis=0) > 0)
        if len(varying) > 1 and len(group.values) > 2:
            pooled[np.ix_(varying, varying)] += group.size * rank_correlation(group.values[:, varying], method)
            weight[varying] += group.size
    root = np.sqrt(np.maximum(weight, 1))
    pooled /= np.outer(root, root)
    np.fill_diagonal(pooled, 1)
    return repair_correlation(pooled)


def gram(rows: np.ndarray) -> np.ndarray:
    """`rows.T @ rows`, in strips, so that it uses our threads and can be interrupted."""
    n, p = rows.shape
    product = np.empty((p, p))
    map_threads(_fill_strip, spans(p, strip_width(n, p)), rows, product, label="Correlations")
    return product


def strip_width(n: int, p: int) -> int:
    return int(np.clip(5e9 // (n * p), 32, 256))


def _fill_strip(strip: slice, rows: np.ndarray, product: np.ndarray) -> None:
    block = rows[:, strip]
    product[strip, strip] = block.T @ block
    beside = block.T @ rows[:, strip.stop :]
    product[strip, strip.stop :] = beside
    product[strip.stop :, strip] = beside.T


def panel(p: int, most: int = 300) -> np.ndarray:
    """Evenly spaced genes that stand for all of them where a mean over genes is wanted."""
    return np.arange(p) if p <= most else np.linspace(0, p - 1, most).round().astype(np.int64)
