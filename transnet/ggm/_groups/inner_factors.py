"""Hidden factors learnt from the network's own genes: what many genes share that no sparse network explains.

With O the precision of a sparse network fitted to the rows X, the eigenvalues of ``X O X'`` are those of pure noise,
unless there is a factor. The network and the factors are fitted in turn, the strongest factors first.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from transnet.ggm._arrays import spread_genes
from transnet.ggm._groups.group import Group, stack, total_size
from transnet.ggm._groups.hubs import hub_directions
from transnet.ggm._groups.linear import standardise
from transnet.ggm._groups.spectrum import MARGIN, count_spikes, most_factors
from transnet.ggm._solvers.forward import regression, select_forward, significant_gains

# With fewer genes for each, or in all, a factor cannot be told from a dense part of the network.
_GENES_PER_FACTOR, _LEAST_GENES = 8, 20
# The factors of a larger set are learnt from this many of its genes.
_PANEL = 400
# A gene with many neighbours would use them as markers of a factor, and so hide it.
_MOST_NEIGHBOURS, _GENES_PER_NEIGHBOUR, _SAMPLES_PER_NEIGHBOUR = 10, 6, 4
_LEAST_NEIGHBOURS = 4
# A round admits the new factors within this ratio of the strongest, since the network is wrong until those are out.
_STEP = 4
# The fit has settled when no factor is new, and none has grown by this ratio.
_SETTLED, _MOST_ROUNDS = 1.2, 8
# It gives duplicate genes a root.
_JITTER = 1e-9


class _Search(NamedTuple):
    margin: float  # over the largest eigenvalue of noise
    level: float  # the chance that a gene gets a neighbour by noise alone


_IN_ONE_GROUP = _Search(MARGIN, 0.15)
# Many samples make the markers of even a weak factor significant. And a false factor costs no samples here.
_IN_ALL_SOURCES = _Search(1.05, 0.05)


class _Spikes(NamedTuple):
    scores: np.ndarray  # rows x factors, orthonormal
    filter: np.ndarray  # genes x factors: it turns rows into their scores
    strength: np.ndarray  # each one's eigenvalue over that of an ordinary direction among the genes

    @property
    def taken(self) -> np.ndarray:
        """What brings each factor down to the ordinary level. Taking all would tie its genes together, negatively."""
        return 1 - np.maximum(self.strength, 1) ** -0.5

    def shrink(self, rows: np.ndarray) -> np.ndarray:
        return rows - (self.scores * self.taken) @ (self.scores.T @ rows)

    def without(self, directions: np.ndarray) -> "_Spikes":
        if not len(directions):
            return self
        rest = linalg.null_space(directions)
        strength, rotation = np.linalg.eigh(rest.T @ (self.strength[:, None] * rest))
        return _Spikes(self.scores @ rest @ rotation, self.filter @ rest @ rotation, strength)


def remove_inner_factors(group: Group, wanted: int | None) -> Group:
    """Take out more factors, until the group has `wanted` or, if that is None, until its genes show no more."""
    known, fixed = group.factors.count, wanted is not None
    total = most_factors(group.size + known, fixed=fixed)
    most = (total if wanted is None else min(total, wanted)) - known
    if (
        spikes := _find_spikes(group.rows[:, _panel(group.scale)], group.size, most, _IN_ONE_GROUP, fixed=fixed)
    ) is None:
        return group
    rows, left = standardise(spikes.shrink(group.rows))
    factors = group.factors.with_more(spikes.scores, left)
    size, basis = group.size - len(spikes.strength), np.linalg.qr(np.hstack([group.basis, spikes.scores]))[0]
    return replace(group, rows=rows, size=size, scale=group.scale * left, factors=factors, basis=basis)


def remove_shared_factors(groups: Sequence[Group]) -> list[Group]:
    """Take out of the target, which comes first, and of the sources the factors that only the pooled sources show.

    Those matter most: the sources would confirm the false edges that they make in the target. The target has no say
    in them, or a factor that it lacks would stay in the sources, and bias both alike.
    """
    if len(groups) < 2 or not any(group.factors.count for group in groups):
        return list(groups)
    panel, size = _panel(np.min([group.scale for group in groups], axis=0)), total_size(groups[1:])
    rows = stack(groups[1:])
    if (spikes := _find_spikes(rows[:, panel] * np.sqrt(len(rows)), size, most_factors(size), _IN_ALL_SOURCES)) is None:
        return list(groups)
    loadings = (spikes.scores * spikes.taken).T @ rows * np.sqrt(len(rows))
    cleaned = (standardise((g.rows - g.rows[:, panel] @ spikes.filter @ loadings) * (g.scale > 0)) for g in groups)
    return [replace(g, rows=rows, scale=g.scale * left) for g, (rows, left) in zip(groups, cleaned, strict=True)]


def _panel(scale: np.ndarray) -> np.ndarray:
    varying = np.flatnonzero(scale)
    return varying[spread_genes(len(varying), _PANEL)]


def _find_spikes(rows: np.ndarray, size: int, most: int, search: _Search, *, fixed: bool = False) -> _Spikes | None:
    m, p = rows.shape
    if (most := min(most, p // (2 if fixed else _GENES_PER_FACTOR))) < 1 or (p < _LEAST_GENES and not fixed):
        return None
    # A square root of the scatter has the same spectrum as many rows.
    root = rows if m <= p else linalg.cholesky(rows.T @ rows + _JITTER * m * np.eye(p))
    cleaned, count, before = root, 0, np.empty(0)
    for _ in range(_MOST_ROUNDS):
        values, vectors, precision = _spectrum(root, cleaned, size - count, search.level)
        if not (found := most if fixed else count_spikes(values, size - 1, p, most, search.margin)):
            return None
        found = min(found, int((values > 0).sum()))
        count = found if fixed else int((values[:found] * _STEP >= values[min(count, found - 1)]).sum())
        to_scores = precision @ (root.T @ vectors[:, :count]) / values[:count]
        spikes = _Spikes(vectors[:, :count], to_scores, values[:count] * (p - count) / np.abs(values[count:].sum()))
        if count <= len(before) and (values[:count] < _SETTLED * before[:count]).all():
            break
        cleaned, before = spikes.shrink(root), values[:count]
    if m > p:
        spikes = spikes._replace(scores=rows @ spikes.filter)
    return spikes.without(hub_directions(rows, spikes.scores))


def _spectrum(
    rows: np.ndarray, cleaned: np.ndarray, size: int, level: float
) -> tuple[np.ndarray, np.ndarray, sparse.csc_array]:
    """The falling eigenvalues and the vectors of ``X O X'``, and O, which is fitted to the `cleaned` rows."""
    (m, p), (standardised, scale) = rows.shape, standardise(cleaned)
    corr, genes = standardised.T @ standardised / m, np.arange(p)
    most = min(size // _SAMPLES_PER_NEIGHBOUR, max(p // _GENES_PER_NEIGHBOUR, _LEAST_NEIGHBOURS), _MOST_NEIGHBOURS)
    precision = regression(corr, select_forward(corr, genes, genes, significant_gains(size, p, most, level)))
    to_unit = sparse.diags_array(1 / np.where(scale > 0, scale, np.inf))
    precision = to_unit @ (precision + precision.T) @ to_unit / 2
    values, vectors = np.linalg.eigh(rows @ precision @ rows.T)
    return values[::-1], vectors[:, ::-1], precision
