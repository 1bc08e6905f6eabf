"""Stage 3. Decide how much each source counts.

    the target's correlation of a pair = sum over the sources of w (its share of the samples) (its correlation)

The weights w are fitted to the pairs that correlate most in the pooled sources. None may be negative, and each is drawn
towards their common value, because a small target tells close sources from distant ones only roughly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from transnet.ggm._arrays import dot_columns, some_genes
from transnet.ggm._group import Group, gram, pearson, stack
from transnet.ggm._pairs import pair_keys

# The pairs are those of at most this many genes, each with this many of its strongest partners.
_MOST_GENES, _PARTNERS = 1000, 3
# A genome has strong pairs in plenty, so no more than these are looked at.
_MOST_PAIRS = 5_000_000
# Before the target is seen, a source's weight is expected to differ from the common one by this share.
_EXPECTED_DIFFERENCE = 0.4
# The z score with which the sources must predict the target for any of them to be used.
_LEAST_AGREEMENT = 2.0


@dataclass(frozen=True)
class SourceWeights:
    """One entry for each source."""

    weight: np.ndarray  # what one of its samples counts for, so that all add up to the pool's effective size
    similarity: np.ndarray  # the cosine between its and the target's correlations
    contribution: np.ndarray  # how much the log of the error in predicting those rises without it

    @classmethod
    def unjudged(cls, count: int, weight: float = 1.0) -> "SourceWeights":
        return cls(np.full(count, weight), np.full(count, np.nan), np.full(count, np.nan))

    def apply(self, sources: Sequence[Group]) -> list[Group]:
        """Those that count at all, with their weights."""
        return [replace(one, weight=weight) for one, weight in zip(sources, self.weight, strict=True) if weight > 0]


def weigh_sources(target: Group, sources: Sequence[Group]) -> SourceWeights:
    from scipy.optimize import nnls

    if not sources:
        return SourceWeights.unjudged(0)
    first, second = _strongest_pairs(sources, some_genes(target.lots, min(_MOST_GENES, _MOST_PAIRS // target.n_genes)))
    own, *each = (dot_columns(g.rows[:, first], g.rows[:, second]) / len(g.rows) for g in (target, *sources))
    sizes = np.array([source.size for source in sources])
    parts = np.transpose(each) * sizes / sizes.sum()
    pooled, weights = parts.sum(axis=1), np.zeros(len(sources))
    if pooled @ own * np.sqrt(target.size) > _LEAST_AGREEMENT * np.linalg.norm(pooled):
        common = pooled @ own / (pooled @ pooled)
        noise = max(np.std(own - common * pooled), 1 / np.sqrt(target.size))
        pull = noise / (_EXPECTED_DIFFERENCE * common) * np.sqrt(sizes / sizes.mean())
        weights = nnls(np.vstack([parts, np.diag(pull)]), np.r_[own, pull * common])[0]

    predicted = parts @ weights
    contribution = [_log_error(own, predicted - part) - _log_error(own, predicted) for part in (parts * weights).T]
    effective = (weights @ sizes) / (weights**2 @ sizes) if weights.any() else 0
    return SourceWeights(weights * effective, np.array([_cosine(own, one) for one in each]), np.array(contribution))


def _strongest_pairs(sources: Sequence[Group], genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of these genes that also correlate more than a gene's best partner would by chance."""
    p, size = sources[0].n_genes, sum(source.size for source in sources)
    strength = np.abs(
        pearson(sources, np.float32)[genes] if 2 * len(genes) > p else gram(stack(sources, np.float32), genes)
    )
    each, partners, keys = np.arange(len(genes)), genes, []
    for _ in range(_PARTNERS):
        strength[each, partners] = 0
        partners = strength.argmax(axis=1)
        keys.append(pair_keys(genes, partners, p)[strength[each, partners] > np.sqrt(2 * np.log(p) / size)])
    return np.divmod(np.unique(np.concatenate(keys)), p)


def _log_error(own: np.ndarray, predicted: np.ndarray) -> float:
    """At the best multiple of the prediction."""
    return float(np.log(1 + 1e-6 - max(_cosine(own, predicted), 0) ** 2))


def _cosine(a: np.ndarray, b: np.ndarray) -> float:
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-12))
