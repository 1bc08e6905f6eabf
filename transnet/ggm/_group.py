"""A group's samples before and after they are prepared, and the correlation matrices made of them."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import blas

from transnet._utils.parallel import map_threads, spans
from transnet.ggm._arrays import dot_columns, standardise
from transnet.ggm._matrices import rank_correlation, repair_correlation

RANK_METHODS: tuple[Literal["spearman", "kendall"], ...] = ("spearman", "kendall")
#: The donor of a sample whose donor is unknown.
UNLABELLED = -1
# A strip of a product takes under a second, and is wide enough for BLAS to run at full speed.
_PRODUCTS_IN_STRIP, _STRIP_WIDTHS = 5e9, (32, 256)
# With so few rows, it is quicker to multiply twice than to mirror a strip.
_FEW_ROWS = 150
# So few genes can afford sums in double precision, whose rounding leaves no trace of the samples' order.
_FEW_GENES = 500
# Up to so many genes, a group's products take little more memory than its rows. They are kept by the id of those.
_MOST_TO_KEEP = 1500
_scatters: dict[int, np.ndarray] = {}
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
    values: np.ndarray | None = None  # the samples unweighted, for rank correlations and the published methods
    doubt: float = 0.0  # the variance that a correlation has from factors that were learnt from few genes
    weight: float = 1.0  # how much each of its samples counts when groups are pooled
    components: np.ndarray | None = None  # if it was sphered, the scores of those that were turned down

    @property
    def n_genes(self) -> int:
        return self.rows.shape[1]

    @property
    def has_factors(self) -> bool:
        """Whether hidden factors were taken out or turned down."""
        return bool(self.factors.number) or self.components is not None

    @property
    def genome(self) -> np.ndarray:
        """The rows of the network's genes, and then of the others."""
        return np.hstack([self.rows, self.others]) if self.others.size else self.rows

    def with_genome(self, genome: np.ndarray) -> Group:
        rows, others = np.hsplit(genome, [self.n_genes])
        return replace(self, rows=np.ascontiguousarray(rows), others=others.copy())

    def less(self, part: np.ndarray) -> tuple[Group, np.ndarray]:
        """Standardised again without this part of its genome, and the share of each gene's scale that is left."""
        genome = self.genome
        genome, left = standardise((genome - part) * genome.any(axis=0))
        return replace(self.with_genome(genome), scale=self.scale * left[: self.n_genes]), left[: self.n_genes]

    @property
    def row_scale(self) -> float:
        """The root of how many samples each row stands for, which is more than one if the group was reduced."""
        return float(np.sqrt(max(self.size / len(self.rows), 1)))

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
        rows, values = self.rows[keep], None if self.values is None else self.values[keep]
        parts = {"others": self.others[keep], "donors": self.donors[keep], "basis": rows[:, :0], "values": values}
        return replace(self, rows=rows, size=round(self.size * float(keep.mean())), **parts)

    def of_genes(self, genes: np.ndarray) -> Group:
        if np.array_equal(genes, np.arange(self.n_genes)):
            return self
        values = None if self.values is None else self.values[:, genes]
        return replace(self, rows=self.rows[:, genes], scale=self.scale[genes], values=values)

    def without_genes(self, lacking: np.ndarray) -> Group:
        """`lacking` is a mask over the own genes and then the others."""
        own, others = np.split(~lacking, [self.n_genes])
        return replace(self, rows=self.rows * own, scale=self.scale * own, others=self.others * others)

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A random fold for each row that depends on neither the order of the rows nor the genes' units."""
        rank = np.argsort(np.argsort(np.einsum("ij,ij->i", self.rows, self.rows) + self.rows.sum(axis=1)))
        return rng.permutation(len(rank))[rank] % count


class Measured(NamedTuple):
    """A group's values as they were given."""

    rows: np.ndarray  # the network's genes, centred and of length one, so that their products are plain correlations
    mean: np.ndarray  # of each of those genes, and then of the others
    sd: np.ndarray

    @classmethod
    def of(cls, samples: Samples) -> Measured:
        mean = (values := np.hstack([samples.values, samples.others])).mean(axis=0)
        rows, sd = standardise(values - mean)
        return cls((rows[:, : samples.values.shape[1]] / np.sqrt(len(rows))).astype(np.float32), mean, sd)


@dataclass(frozen=True, eq=False)
class Cleaned:
    """A group at each stage of its cleaning."""

    measured: Measured
    prepared: np.ndarray  # the rows after stage 1
    without_factors: Group  # for direct edges, and for the precision matrix
    sphered: Group  # for co-expression

    @classmethod
    def as_it_is(cls, group: Group) -> Cleaned:
        return cls(Measured.of(Samples.of(group.rows)), group.rows, group, group)

    @property
    def nbytes(self) -> int:
        return self.prepared.nbytes + self.without_factors.nbytes + self.sphered.nbytes


class Evidence(NamedTuple):
    """A correlation matrix and the number of independent samples behind it.

    Single precision halves its memory and time, and errs far less than any sample does.
    """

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
    weights = [group.weight * group.size / len(group.rows) for group in groups]
    squares = sum(w * dot_columns(g.rows, g.rows) for g, w in zip(groups, weights, strict=True))
    to_unit, ends = 1 / np.sqrt(np.where(squares, squares, 1)), np.cumsum([len(group.rows) for group in groups])
    rows = np.empty((ends[-1], groups[0].n_genes), dtype)
    for group, weight, part in zip(groups, weights, np.split(rows, ends[:-1]), strict=True):
        np.multiply(group.rows, np.sqrt(weight) * to_unit, out=part)
    return rows


def pearson(groups: Sequence[Group], dtype: DTypeLike = float) -> np.ndarray:
    """The pooled correlation of the rows."""
    if np.dtype(dtype) == float:
        product = gram(stack(groups))
    elif len(groups) > 1 and _FEW_GENES < groups[0].n_genes <= _MOST_TO_KEEP:
        product = _from_scatters(groups)
    else:
        product = gram(unit_columns(groups)).astype(dtype, copy=False)
    np.fill_diagonal(product, 1)
    return product


def _from_scatters(groups: Sequence[Group]) -> np.ndarray:
    """A source is pooled many times over, with other weights each time, so its own products are kept with its rows."""
    total = np.zeros((groups[0].n_genes,) * 2, np.float32)
    for group in groups:
        if (scatter := _scatters.get(key := id(group.rows))) is None:
            scatter = _scatters[key] = (rows := group.rows.astype(np.float32)).T @ rows
            weakref.finalize(group.rows, _scatters.pop, key, None)
        blas.saxpy(scatter.ravel(), total.ravel(), a=group.weight * group.size / len(group.rows))
    to_unit = 1 / np.sqrt(np.where(np.diag(total), np.diag(total), 1))
    total *= np.outer(to_unit, to_unit)
    return total


def unit_columns(groups: Sequence[Group]) -> np.ndarray:
    """The stacked rows, in single precision if the genes are many."""
    return stack(groups, np.float32 if groups[0].n_genes > _FEW_GENES else float)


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
