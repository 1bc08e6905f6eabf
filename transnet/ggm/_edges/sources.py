"""Choose the sources that help to predict the target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from transnet._utils.parallel import map_threads
from transnet.ggm._arrays import spread_genes
from transnet.ggm._edges.neighbours import Evidence, select_neighbours
from transnet.ggm._groups.group import Group, with_partners

# The z score with which the best set must predict the target for any source to be used.
_LEAST_AGREEMENT = 2.0
# The standard errors by which a larger set may be worse than the best.
_TOLERANCE = 2.0
# It takes this many samples to pick out a partial correlation of 0.25 among thousands of pairs.
_ENOUGH_SAMPLES = 300
# With more genes, neighbours are looked for among each gene's strongest partners, which spares two large matrices.
_MOST_GENES, _PARTNERS = 3000, 6


@dataclass(frozen=True)
class SourceReport:
    """One entry for each source."""

    similarity: np.ndarray  # the cosine between its and the target's correlations of neighbouring genes
    contribution: np.ndarray  # how much the target's loss rises without it
    used: np.ndarray

    @classmethod
    def unjudged(cls, count: int) -> SourceReport:
        return cls(np.full(count, np.nan), np.full(count, np.nan), np.ones(count, bool))


def choose_sources(target: Group, sources: Sequence[Group]) -> SourceReport:
    """Rank the sources by their contribution, and keep the largest leading set that is as good as the best.

    A set is judged by the target's prediction error under regressions of genes on their neighbours that are fitted
    to that set alone. The target is thus held out without being split, and nothing here is random.
    """
    if not sources:
        return SourceReport.unjudged(0)
    genes = spread_genes(target.n_genes)
    if target.n_genes > _MOST_GENES:
        kept = with_partners([target, *sources], genes, _PARTNERS)
        target, *sources = (group.of_genes(kept) for group in (target, *sources))
        genes = np.searchsorted(kept, genes)
    lists = select_neighbours(Evidence.of([target]), Evidence.of(sources), genes, genes)
    members = np.column_stack([genes, lists[:, (lists >= 0).any(axis=0)]])
    own, *theirs = map_threads(_local_covariances, [target, *sources], members)
    scatter = np.array([source.size * cov for source, cov in zip(sources, theirs, strict=True)])

    contribution, used = _contributions(scatter, own), np.zeros(len(sources), bool)
    sizes = np.array([source.size for source in sources])
    # One close source predicts best, but has too few samples to find edges with. So the rest are judged without it.
    while sizes[used].sum() < _ENOUGH_SAMPLES and len(rest := np.flatnonzero(~used)):
        ranking = _contributions(scatter[rest], own) if used.any() else contribution
        order = rest[np.argsort(-ranking, kind="stable")]
        if not (count := _leading_set(scatter[order], own, target.size)):
            break
        used[order[:count]] = True
    similarity = np.array([_cosine(own[:, 0, 1:], cov[:, 0, 1:]) for cov in theirs])
    return SourceReport(similarity, contribution, used)


def _contributions(scatter: np.ndarray, own: np.ndarray) -> np.ndarray:
    everything = scatter.sum(axis=0)
    return (
        np.array([_predict(everything - part, own)[0].mean() for part in scatter]) - _predict(everything, own)[0].mean()
    )


def _leading_set(scatter: np.ndarray, own: np.ndarray, size: int) -> int:
    """The most leading sources that are as good as the best such set, or none if even that fails the target."""
    losses, agreement = zip(*(_predict(pooled, own) for pooled in np.cumsum(scatter, axis=0)), strict=True)
    best = np.argmin(np.mean(losses, axis=1))
    excess = np.array(losses) - losses[best]
    last = np.flatnonzero(excess.mean(axis=1) <= _TOLERANCE * excess.std(axis=1) / np.sqrt(len(own)))[-1]
    return int(last) + 1 if agreement[best] * np.sqrt(size) > _LEAST_AGREEMENT else 0


def _local_covariances(group: Group, members: np.ndarray) -> np.ndarray:
    """The covariance matrix of each row of `members`, with zeros for its padding."""
    genes, at = np.unique(members, return_inverse=True)
    rows = group.rows[:, genes] * (genes >= 0)
    return (rows.T @ rows)[at[:, :, None], at[:, None, :]] / len(rows)


def _predict(scatter: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, float]:
    """Each gene's log residual variance in the target, and the predictions' agreement with it for one sample."""
    ridge = np.eye(scatter.shape[1] - 1)
    slopes = np.linalg.solve(scatter[:, 1:, 1:] + ridge, scatter[:, 1:, :1])[:, :, 0]
    shared = np.einsum("jk,jk->j", slopes, own[:, 0, 1:])
    variance = np.einsum("jk,jkl,jl->j", slopes, own[:, 1:, 1:], slopes)
    total = variance.sum() + 1e-12
    # Sources whose edges are only partly the target's are judged at the strength that suits them.
    strength = np.clip(shared.sum() / total, 0, 1)
    loss = np.log(np.maximum(1 - 2 * strength * shared + strength**2 * variance, 1e-3))
    # Each pair is met from both of its genes, which doubles the variance.
    return loss, shared.sum() / np.sqrt(2 * total)


def _cosine(a: np.ndarray, b: np.ndarray) -> float:
    return float((a * b).sum() / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-12))
