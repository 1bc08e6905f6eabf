"""A group's samples before and after they are prepared, and the correlation matrices made of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import blas

from transnet._utils.parallel import map_threads, spans
from transnet.ggm._arrays import less, squared_lengths, standardise, varying
from transnet.ggm._matrices import rank_correlation, repair_correlation

RANK_METHODS: tuple[Literal["spearman", "kendall"], ...] = ("spearman", "kendall")
#: The donor of a sample whose donor is unknown.
UNLABELLED = -1
# A strip of a product takes under a second, and is wide enough for BLAS to run at full speed.
_PRODUCTS_IN_STRIP, _STRIP_WIDTHS = 5e9, (32, 256)
# With so few rows, it is quicker to multiply twice than to mirror a strip.
_FEW_ROWS = 150
# So few genes can afford double precision, whose rounding leaves no trace of the samples' order.
_FEW_GENES = 500
# Up to so many genes, a group's products take little more memory than its rows.
_MOST_TO_KEEP = 1500
# A gene is a factor's if it has this share of the largest loading, and is this many standard errors from none.
_LEADING, _FOLLOWING_Z = 0.5, 3.0


class Samples(NamedTuple):
    """A row for each independent sample. All are finite."""

    values: np.ndarray  # the network's genes
    others: np.ndarray  # genes outside the network, which show the hidden factors too
    covariates: np.ndarray
    donors: np.ndarray  # a number that other groups share, or UNLABELLED

    @classmethod
    def of(cls, values: np.ndarray) -> Samples:
        return cls(values, values[:, :0], values[:, :0], np.full(len(values), UNLABELLED))

    def subset(self, keep: np.ndarray) -> Samples:
        return Samples(*(part[keep] for part in self))


class Factors(NamedTuple):
    """The hidden factors that were taken out of a group."""

    scores: np.ndarray  # rows x factors
    loadings: np.ndarray  # genes x factors: a factor made the product of two genes' entries of their correlation

    @classmethod
    def none(cls, rows: np.ndarray) -> Factors:
        return cls(rows[:, :0].copy(), rows[:0].T.copy())

    @property
    def number(self) -> int:
        return self.scores.shape[1]

    @property
    def names(self) -> list[str]:
        return [f"F{k + 1}" for k in range(self.number)]

    def genes_of(self, k: int) -> np.ndarray:
        """The genes that follow a factor, up or down, the closest first."""
        size, noise = np.abs(self.loadings[:, k]), np.sqrt(np.maximum(1 - (self.loadings**2).sum(axis=1), 0))
        genes = np.flatnonzero(
            (size >= _LEADING * size.max()) & (size * np.sqrt(len(self.scores)) > _FOLLOWING_Z * noise)
        )
        return genes[np.argsort(-size[genes], kind="stable")]

    @property
    def shares(self) -> np.ndarray:
        """Each one's share of a gene's variance, on average."""
        return (self.loadings**2).sum(axis=0) / max(self.loadings.any(axis=1).sum(), 1)

    @property
    def over_noise(self) -> np.ndarray:
        """How many times more each one varies than the strongest pattern that noise makes (Marchenko and Pastur)."""
        p, noise = len(self.loadings), max(1 - self.shares.sum(), np.finfo(float).eps)
        return (1 + p * self.shares / noise) / (1 + np.sqrt(p / max(len(self.scores), 1))) ** 2


@dataclass(frozen=True, eq=False)
class Group:
    """The mean square of each column of `rows` is one, or zero for a gene that the group lacks."""

    rows: np.ndarray  # centred, free of covariates, weighted and standardised
    others: np.ndarray  # the same for the genes outside the network
    size: int  # independent samples, less what covariates and factors took; more than the rows if it was reduced
    scale: np.ndarray  # each gene's standard deviation in the units of the input
    correlation: str  # the choice made
    donors: np.ndarray
    basis: np.ndarray  # orthonormal columns over the rows: the mean, the covariates and the factors that are out
    factors: Factors
    lots: np.ndarray  # as `lots_of` gives them, after stage 1
    values: np.ndarray | None = None  # the samples unweighted, for rank correlations and the published methods
    doubt: float = 0.0  # the variance that a correlation has from factors that were learnt from few genes
    weight: float = 1.0  # how much each of its samples counts when groups are pooled
    components: np.ndarray | None = None  # if it was sphered, the scores of those that were turned down
    scatter: np.ndarray | None = None  # the products of its genes, if they are kept

    @property
    def n_genes(self) -> int:
        return self.rows.shape[1]

    @property
    def has_factors(self) -> bool:
        """Whether hidden factors were taken out or turned down."""
        return bool(self.factors.number) or self.components is not None

    def with_rows(self, rows: np.ndarray, **changes: Any) -> Group:
        return replace(self, rows=rows, scatter=None, **changes)

    def with_scatter(self) -> Group:
        """For a group that is pooled many times over, with other weights each time."""
        return (
            replace(self, scatter=gram(self.rows.astype(np.float32, copy=False)))
            if _FEW_GENES < self.n_genes <= _MOST_TO_KEEP
            else self
        )

    def less(self, scores: np.ndarray, loadings: np.ndarray) -> tuple[Group, np.ndarray]:
        """Standardised again without their product, and the share of each gene's scale that is left.

        `loadings` has a column for each of the network's genes, and then for the others.
        """
        parts = zip((self.rows, self.others), np.hsplit(loadings, [self.n_genes]), strict=True)
        (rows, left), (others, _) = (standardise(less(part, scores, own * varying(part))) for part, own in parts)
        return self.with_rows(rows, others=others, scale=self.scale * left), left

    @property
    def row_scale(self) -> float:
        """The root of how many samples each row stands for, which is more than one if the group was reduced."""
        return float(np.sqrt(max(self.size / len(self.rows), 1)))

    @property
    def row_weight(self) -> float:
        """What a row counts for when groups are pooled."""
        return float(self.weight * self.size / len(self.rows))

    @property
    def root_weights(self) -> np.ndarray:
        """A column in proportion to the root of each sample's weight: the first of the basis."""
        return self.basis[:, :1] * np.sign(self.basis[0, 0])

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes

    def subset(self, keep: np.ndarray) -> Group:
        """The rows in the mask `keep`, on the whole group's scale."""
        if keep.all():
            return self
        rows, values = self.rows.T.compress(keep, axis=1).T, None if self.values is None else self.values[keep]
        parts = {"others": self.others[keep], "donors": self.donors[keep], "basis": rows[:, :0], "values": values}
        return self.with_rows(rows, size=round(self.size * float(keep.mean())), **parts)

    def of_genes(self, genes: np.ndarray) -> Group:
        if np.array_equal(genes, np.arange(self.n_genes)):
            return self
        values = None if self.values is None else self.values[:, genes]
        return self.with_rows(self.rows[:, genes], scale=self.scale[genes], lots=self.lots[genes], values=values)

    def without_genes(self, lacking: np.ndarray) -> Group:
        """`lacking` is a mask over the own genes and then the others."""
        own, others = np.split(~lacking, [self.n_genes])
        return self.with_rows(self.rows * own, scale=self.scale * own, others=self.others * others)

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A random fold for each row that depends on neither the order of the rows nor the genes' units."""
        rank = np.argsort(np.argsort(squared_lengths(self.rows) + self.rows.sum(axis=1, dtype=float)))
        return rng.permutation(len(rank))[rank] % count


class Measured(NamedTuple):
    """A group's values as they were given."""

    rows: np.ndarray  # the network's genes, centred and of length one, so that their products are plain correlations
    mean: np.ndarray  # of each of those genes, and then of the others
    sd: np.ndarray

    @classmethod
    def of(cls, samples: Samples) -> Measured:
        means = [part.mean(axis=0) for part in samples[:2]]
        centred = (part - mean for part, mean in zip(samples[:2], means, strict=True))
        (rows, sd), (_, other_sd) = map(standardise, centred)
        unit = np.divide(rows, np.sqrt(len(rows)), out=np.empty_like(rows, np.float32))
        return cls(unit, np.concatenate(means), np.r_[sd, other_sd])


@dataclass(frozen=True, eq=False)
class Cleaned:
    """A group at each stage of its cleaning."""

    measured: Measured
    prepared: np.ndarray  # the rows after stage 1
    without_factors: Group  # for direct edges, and for the precision matrix
    sphered: Group  # for co-expression
    as_source: Group  # for that of other groups

    @classmethod
    def as_it_is(cls, group: Group) -> Cleaned:
        return cls(Measured.of(Samples.of(group.rows)), group.rows, group, group, group)

    @property
    def nbytes(self) -> int:
        return self.prepared.nbytes + self.without_factors.nbytes + self.sphered.nbytes


class Evidence(NamedTuple):
    """A correlation matrix, in single precision, and the number of independent samples behind it."""

    corr: np.ndarray
    size: int
    left_out: int = 0  # genes that were looked at too, and did not make the shortlist that the matrix is of

    @classmethod
    def of(cls, groups: Sequence[Group]) -> Evidence:
        return cls(pearson(groups, np.float32), total_size(groups))

    @property
    def candidates(self) -> int:
        return len(self.corr) + self.left_out


def total_size(groups: Sequence[Group]) -> int:
    return round(sum(group.weight * group.size for group in groups))


def stack(groups: Sequence[Group], dtype: DTypeLike = float) -> np.ndarray:
    """All rows, with each group counting by its size and weight, and each column of length one (or zero)."""
    weights, exact = [group.row_weight for group in groups], np.result_type(dtype, groups[0].rows)
    squares = sum(w * np.einsum("ij,ij->j", g.rows, g.rows, dtype=exact) for g, w in zip(groups, weights, strict=True))
    to_unit, ends = 1 / np.sqrt(np.where(squares, squares, 1)), np.cumsum([len(group.rows) for group in groups])
    rows = np.empty((ends[-1], groups[0].n_genes), dtype, "F")
    for group, weight, part in zip(groups, weights, np.split(rows, ends[:-1]), strict=True):
        np.multiply(group.rows, (np.sqrt(weight) * to_unit).astype(exact), out=part)
    return rows


def pearson(groups: Sequence[Group], dtype: DTypeLike = float) -> np.ndarray:
    """The pooled correlation of the rows."""
    if np.dtype(dtype) == float:
        product = gram(stack(groups))
    elif all(group.scatter is not None for group in groups):
        product = _from_scatters(groups)
    else:
        product = gram(unit_columns(groups)).astype(dtype, copy=False)
    np.fill_diagonal(product, 1)
    return product


def _from_scatters(groups: Sequence[Group]) -> np.ndarray:
    total = np.zeros((groups[0].n_genes,) * 2, np.float32)
    for group in groups:
        assert group.scatter is not None
        blas.saxpy(group.scatter.ravel(), total.ravel(), a=group.row_weight)
    to_unit = 1 / np.sqrt(np.where(np.diag(total), np.diag(total), 1))
    total *= to_unit
    total *= to_unit[:, None]
    return total


def unit_columns(groups: Sequence[Group]) -> np.ndarray:
    """The stacked rows, in single precision if the genes are many."""
    return stack(groups, precision_for(groups[0].n_genes))


def precision_for(n_genes: int) -> type[np.floating]:
    """Single precision halves the memory and the time, and errs far less than any sample does."""
    return np.float32 if n_genes > _FEW_GENES else np.float64


def correlation(groups: Sequence[Group], dtype: DTypeLike = float) -> np.ndarray:
    """The pooled correlation of the kind that the groups were prepared for."""
    method = groups[0].correlation
    if method not in RANK_METHODS:
        return pearson(groups, dtype)
    pooled, weight = np.zeros((groups[0].n_genes,) * 2), np.zeros(groups[0].n_genes)
    for group in groups:
        assert group.values is not None
        varying, size = np.flatnonzero(np.ptp(group.values, axis=0) > 0), group.weight * group.size
        if len(varying) > 1 and len(group.values) > 2:
            pooled[np.ix_(varying, varying)] += size * rank_correlation(group.values[:, varying], method)
            weight[varying] += size
    root = np.sqrt(np.maximum(weight, 1))
    pooled /= np.outer(root, root)
    np.fill_diagonal(pooled, 1)
    return repair_correlation(pooled).astype(dtype, copy=False)


def gram(rows: np.ndarray, genes: np.ndarray | None = None) -> np.ndarray:
    """`rows[:, genes].T @ rows`. For all genes it is made in strips, to use our threads and to be interruptible."""
    if genes is not None and len(genes) < rows.shape[1]:
        # Symmetry halves the work.
        return rows[:, genes].T @ rows if 2 * len(genes) < rows.shape[1] else gram(rows)[genes]
    product = np.empty((rows.shape[1],) * 2, rows.dtype)
    strips = spans(len(product), int(np.clip(_PRODUCTS_IN_STRIP // rows.size, *_STRIP_WIDTHS)))
    map_threads(_fill_strip, strips, rows, product, label="Correlations")
    return product


def _fill_strip(strip: slice, rows: np.ndarray, product: np.ndarray) -> None:
    block = rows[:, strip]
    if len(rows) <= _FEW_ROWS:
        np.matmul(block.T, rows, out=product[strip])
        return
    product[strip, strip] = block.T @ block
    product[strip.stop :, strip] = np.matmul(block.T, rows[:, strip.stop :], out=product[strip, strip.stop :]).T
