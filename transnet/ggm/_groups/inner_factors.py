"""Hidden factors learnt from the network's own genes: what many genes share that no sparse network explains.

With O the precision of a sparse network fitted to the rows X, the eigenvalues of ``X O X'`` are those of pure noise,
unless there is a factor. The network and the factors are fitted in turn, the strongest factors first.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from transnet.ggm._arrays import spread_genes
from transnet.ggm._groups.group import Group, gram
from transnet.ggm._groups.hubs import hub_directions
from transnet.ggm._groups.linear import standardise
from transnet.ggm._groups.spectrum import count_spikes, most_factors
from transnet.ggm._solvers.forward import regression, select_forward, significant_gains

# With fewer genes for each, a factor cannot be told from a dense part of the network.
_GENES_PER_FACTOR = 8
# The factors of a larger set are learnt from this many of its genes.
_PANEL = 600
# A gene with many neighbours would use them as markers of a factor, and so hide it.
_MOST_NEIGHBOURS, _NOISE_LEVEL = 10, 0.15
# A round admits the new factors within this ratio of the strongest, since the network is wrong until those are out.
_STEP = 4
# The fit has settled when no factor is new, and none has grown by this ratio.
_SETTLED, _MOST_ROUNDS = 1.2, 8


class _Spikes(NamedTuple):
    scores: np.ndarray  # rows x factors, orthonormal
    strength: np.ndarray  # each one's eigenvalue over that of an ordinary direction among the genes

    def shrink(self, rows: np.ndarray) -> np.ndarray:
        """Bring each factor down to the ordinary level. Taking all of it would tie its genes together, negatively."""
        return rows - (self.scores * (1 - np.maximum(self.strength, 1) ** -0.5)) @ (self.scores.T @ rows)

    def without(self, directions: np.ndarray) -> "_Spikes":
        if not len(directions):
            return self
        rest = linalg.null_space(directions)
        strength, rotation = np.linalg.eigh(rest.T @ (self.strength[:, None] * rest))
        return _Spikes(self.scores @ rest @ rotation, strength)


def remove_inner_factors(group: Group, wanted: int | None) -> Group:
    """Take out more factors, until the group has `wanted` or, if that is None, until its genes show no more."""
    varying, known = np.flatnonzero(group.scale), group.factors.count
    rows = group.rows[:, varying[spread_genes(len(varying), _PANEL)]]
    total = min(
        most_factors(group.size + known, fixed=wanted is not None), group.size + known if wanted is None else wanted
    )
    most = min(total - known, rows.shape[1] // (_GENES_PER_FACTOR if wanted is None else 2))
    if most < 1 or (spikes := _find_spikes(rows, group.size, most, fixed=wanted is not None)) is None:
        return group
    spikes = spikes.without(hub_directions(rows, spikes.scores))
    rows, left = standardise(spikes.shrink(group.rows))
    factors = group.factors.with_more(spikes.scores, left)
    return replace(group, rows=rows, size=group.size - len(spikes.strength), scale=group.scale * left, factors=factors)


def _find_spikes(rows: np.ndarray, size: int, most: int, *, fixed: bool) -> _Spikes | None:
    p, cleaned, count, before = rows.shape[1], rows, 0, np.empty(0)
    for _ in range(_MOST_ROUNDS):
        values, vectors = _spectrum(rows, cleaned, size - count)
        if not (found := most if fixed else count_spikes(values, size - 1, p, most)):
            return None
        count = found if fixed else int((values[:found] * _STEP >= values[min(count, found - 1)]).sum())
        spikes = _Spikes(vectors[:, :count], values[:count] * (p - count) / np.abs(values[count:].sum()))
        if count <= len(before) and (values[:count] < _SETTLED * before[:count]).all():
            break
        cleaned, before = spikes.shrink(rows), values[:count]
    return spikes


def _spectrum(rows: np.ndarray, cleaned: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The falling eigenvalues and the vectors of ``X O X'``, where O is fitted to the `cleaned` rows."""
    (m, p), (standardised, scale) = rows.shape, standardise(cleaned)
    corr, genes = gram(standardised) / m, np.arange(p)
    gains = significant_gains(size, p, min(size // 4, _MOST_NEIGHBOURS), _NOISE_LEVEL)
    precision = regression(corr, select_forward(corr, genes, genes, gains))
    basis, rows = np.linalg.qr(rows / scale) if m > p else (None, rows / scale)
    product = rows @ precision @ rows.T
    values, vectors = np.linalg.eigh((product + product.T) / 2)
    return values[::-1], (vectors if basis is None else basis @ vectors)[:, ::-1]
