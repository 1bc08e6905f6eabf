"""A group's samples, ready for any method, and the correlation matrices made of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import linalg

from transnet._utils.parallel import map_threads, spans
from transnet.ggm._groups.donors import Donors
from transnet.ggm._groups.linear import residuals, standardise
from transnet.ggm._matrices.correlation import repair_correlation
from transnet.ggm._matrices.rank_correlation import rank_correlation

RANK_METHODS: tuple[Literal["spearman", "kendall"], ...] = ("spearman", "kendall")
# A strip of a product takes under a second, and is wide enough for BLAS to run at full speed.
_PRODUCTS_IN_STRIP, _STRIP_WIDTHS = 5e9, (32, 256)


@dataclass(frozen=True, eq=False)
class HiddenFactors:
    """Those that were taken out of a group."""

    scores: np.ndarray  # rows x factors
    left: np.ndarray  # the share of each gene's variance, given the covariates, that they leave

    @property
    def count(self) -> int:
        return self.scores.shape[1]

    @property
    def share(self) -> float:
        """Of a gene's variance, on average."""
        return float(1 - self.left[self.left > 0].mean()) if self.count and self.left.any() else 0.0

    def with_more(self, scores: np.ndarray, scale: np.ndarray) -> HiddenFactors:
        return HiddenFactors(np.hstack([self.scores, scores]), self.left * scale**2)


@dataclass(frozen=True, eq=False)
class Group:
    """The mean square of each column of `rows` is one, or zero for a gene that the group lacks."""

    rows: np.ndarray  # centred, free of covariates, weighted and standardised
    size: int  # independent samples, less what covariates took; more than the rows if the group was reduced
    scale: np.ndarray  # each gene's standard deviation in the units of the input
    correlation: str  # the choice made
    donors: Donors
    factors: HiddenFactors
    basis: np.ndarray  # orthonormal columns over the rows: the mean, the covariates and the factors that are out
    values: np.ndarray | None = None  # the samples unweighted, for rank correlations and the published methods

    @property
    def n_genes(self) -> int:
        return self.rows.shape[1]

    @property
    def skew(self) -> np.ndarray:
        return np.einsum("ij,ij,ij->j", self.rows, self.rows, self.rows) / len(self.rows)

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes

    def subset(self, keep: np.ndarray) -> Group:
        """The rows in the mask `keep`, on the whole group's scale."""
        if keep.all():
            return self
        values, size = None if self.values is None else self.values[keep], round(self.size * float(keep.mean()))
        donors, factors = self.donors.subset(keep), replace(self.factors, scores=self.factors.scores[keep])
        rows, basis = self.rows[keep], np.empty((keep.sum(), 0))
        return replace(self, rows=rows, size=size, donors=donors, factors=factors, basis=basis, values=values)

    def independent(self) -> Group:
        """With a row for each degree of freedom, as near as can be to the samples' own (Theil's residuals).

        Taking out factors makes the rows depend on each other, so held-out ones would flatter an overfitted estimate.
        """
        m, k = self.basis.shape
        if k < 2 or self.size >= m or self.values is not None:
            return self
        keep = ~np.isin(np.arange(m), linalg.qr(self.basis.T, mode="r", pivoting=True)[1][:k])
        vectors, cosines, _ = np.linalg.svd(self.basis[keep], full_matrices=False)
        rows = residuals(self.rows, self.basis)[keep]
        rows += (vectors * ((1 - cosines**2) ** -0.5 - 1)) @ (vectors.T @ rows)
        # What was left of a factor lies along its scores, and is spread over all rows.
        spread = np.linalg.qr(np.random.default_rng(0).standard_normal((m - k, k)))[0]
        rows += spread[np.argsort(np.argsort(rows.sum(axis=1)))] @ (self.basis.T @ self.rows)
        return replace(self.subset(keep), rows=standardise(rows)[0], size=m - k)

    def of_genes(self, genes: np.ndarray) -> Group:
        values, factors = (
            None if self.values is None else self.values[:, genes],
            replace(self.factors, left=self.factors.left[genes]),
        )
        return replace(self, rows=self.rows[:, genes], scale=self.scale[genes], factors=factors, values=values)

    def without_genes(self, lacking: np.ndarray) -> Group:
        kept = ~lacking
        return replace(self, rows=self.rows * kept, scale=self.scale * kept)

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A random fold for each row that depends on neither the order of the rows nor the genes' units."""
        rank = np.argsort(np.argsort(np.einsum("ij,ij->i", self.rows, self.rows) + self.rows.sum(axis=1)))
        return rng.permutation(len(rank))[rank] % count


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


def with_partners(groups: Sequence[Group], genes: np.ndarray, count: int) -> np.ndarray:
    """`genes` and, for each, the `count` that correlate most with it in the first group, and in all together."""
    ranked = (np.argpartition(-np.abs(rows[:, genes].T @ rows), count) for rows in (groups[0].rows, stack(groups)))
    return np.union1d(genes, [partners[:, :count] for partners in ranked])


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
    return int(np.clip(_PRODUCTS_IN_STRIP // (n * p), *_STRIP_WIDTHS))


def _fill_strip(strip: slice, rows: np.ndarray, product: np.ndarray) -> None:
    block = rows[:, strip]
    product[strip, strip] = block.T @ block
    beside = block.T @ rows[:, strip.stop :]
    product[strip, strip.stop :] = beside
    product[strip.stop :, strip] = beside.T
