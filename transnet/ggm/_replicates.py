"""Samples that are not independent: copies, samples that share a label, and samples made from the same cells."""

import numpy as np
from scipy import special

from transnet.ggm._arrays import adjusted, design_matrix, dot_columns, residuals, some_genes
from transnet.ggm._edges import benjamini_hochberg
from transnet.ggm._group import Group, Samples
from transnet.ggm._pairs import count_pairs
from transnet.ggm._prepare import normal_scores, tie_chances

# Genes that are mostly zero make any two samples look alike.
_MOST_TIES = 0.5
# With fewer values above each gene's least, different samples are often equal by chance.
_LEAST_VALUES = 15
_MEDIAN_OF_SQUARED_NORMAL = special.ndtri(0.75) ** 2
# The strongest components, one for this many samples, are levelled, so that sharing a factor is no likeness.
_SAMPLES_PER_LEVELLED = 4
# Replicates correlate by at least this, and beyond chance at this FDR.
_LEAST_CORRELATION, _FDR = 0.6, 1e-3
# A few such pairs are more often samples of a rare kind, and do no harm. So under this many for each sample, they must
# be near copies.
_WIDESPREAD, _LEAST_IF_FEW = 0.08, 0.92
# The chance that labels are found to matter where they do not. That costs only power.
_LABELS_LEVEL = 0.01
# Resemblance is looked for among so many samples, and needs so many genes.
_NEIGHBOURHOOD, _GENES_TO_RESEMBLE = 1000, 20
# Clusters this large are kinds of sample, which the hidden factors take out.
_SAMPLES_PER_KIND = 25
# In standard deviations: chance makes few pairs more alike, or more unlike, than this.
_FAR = 3.0
# Samples overlap if their likeness is this skewed, adds this share to a correlation's variance, and still adds the last
# once the hidden factors are out. Single real tissues reach an excess of 0.07, and smoothed cells start at 0.26.
_MOST_SKEW, _MOST_EXCESS, _MOST_LEFT = 0.15, 0.25, 0.05


def find_replicates(samples: np.ndarray, covariates: np.ndarray | None = None) -> np.ndarray:
    """For each of samples x genes, the position of the first sample that it repeats, or else its own.

    Samples that are alike only through their covariates, as those of one time point are, repeat nothing.
    """
    from scipy.sparse.csgraph import connected_components

    samples = samples[:, np.isfinite(samples).all(axis=0)]
    ties = tie_chances(samples)
    links = _equal(samples)
    if (usable := ties <= _MOST_TIES).sum() >= _GENES_TO_RESEMBLE:
        links = _alike(samples[:, usable], design_matrix(covariates, len(samples)))
    cluster = connected_components(links, directed=False)[1]
    return np.unique(cluster, return_index=True)[1][cluster]


def _equal(samples: np.ndarray) -> np.ndarray:
    """Where nearly all values are zeros, only a copy with many other values can be told."""
    kind = np.unique(samples, axis=0, return_inverse=True)[1].ravel() if samples.size else np.arange(len(samples))
    return (kind[:, None] == kind) & (np.count_nonzero(samples - samples.min(axis=0), axis=1) >= _LEAST_VALUES)


def levels_matter(values: np.ndarray, labels: np.ndarray, given: np.ndarray) -> bool:
    """Whether samples with one label are alike, beyond what is given: by each column's F test, and Simes's rule."""
    scores, n = normal_scores(values[:, np.isfinite(values).all(axis=0)]), len(values)
    levels = labels[:, None] == np.unique(labels)
    narrow, wide = design_matrix(given, n), design_matrix(np.hstack([given, levels]), n)
    before = adjusted(scores, narrow)[0]
    after = residuals(before := before[:, before.any(axis=0)], wide)
    if not narrow.shape[1] < wide.shape[1] < n or not before.size:
        return False
    left = np.minimum(dot_columns(after, after) / n, 1)
    chances = special.betainc((n - wide.shape[1]) / 2, (wide.shape[1] - narrow.shape[1]) / 2, left)
    return bool(benjamini_hochberg(chances).min() < _LABELS_LEVEL)


def samples_overlap(samples: Samples, cleaned: Group) -> bool:
    """Whether many samples each resemble a few others, as smoothed cells, metacells and unlabelled donors do.

    What genes share makes as many pairs of samples unlike as alike. Samples that share their noise are only alike.
    """
    genes = np.flatnonzero((cleaned.scale > 0) & (tie_chances(samples.values[:_NEIGHBOURHOOD]) <= _MOST_TIES))
    if len(genes) < _GENES_TO_RESEMBLE:
        return False
    left = cleaned.rows[:, genes := genes[some_genes(cleaned.lots[genes])]]
    # Samples drawn at random from many would have left their neighbours behind.
    near = np.argsort(-left @ left[np.argsort(dot_columns(left.T, left.T))[len(left) // 2]])[:_NEIGHBOURHOOD]
    if _resemblance(left[near])[1] <= _MOST_LEFT:
        return False
    scores = adjusted(normal_scores(samples.values[:, genes]), design_matrix(samples.covariates, len(left)))[0][near]
    skew, excess = _resemblance(_levelled(_within_kinds(scores)))
    return skew > _MOST_SKEW and excess > _MOST_EXCESS


def _within_kinds(scores: np.ndarray) -> np.ndarray:
    from scipy.cluster import hierarchy

    kind = hierarchy.fcluster(hierarchy.ward(scores), max(len(scores) // _SAMPLES_PER_KIND, 1), "maxclust")
    return adjusted(scores, design_matrix(kind[:, None] == np.unique(kind), len(scores)))[0]


def _resemblance(rows: np.ndarray) -> tuple[float, float]:
    """The skew of the samples' likeness, and the sum of its squares for each sample, beyond chance."""
    likeness = _likeness(rows)[np.triu_indices(len(rows), 1)]
    likeness -= np.median(likeness)
    far = likeness[likeness**2 > _FAR**2 * np.median(likeness**2) / _MEDIAN_OF_SQUARED_NORMAL]
    likeness -= likeness.mean()
    return np.mean(likeness**3) / (likeness.std() ** 3 + 1e-300), 2 * far @ np.abs(far) / len(rows)


def _levelled(scores: np.ndarray) -> np.ndarray:
    n, p = scores.shape
    values, vectors = np.linalg.eigh(scores @ scores.T if n <= p else scores.T @ scores)
    vectors, values = vectors[:, values > 1e-9 * values[-1]], values[values > 1e-9 * values[-1]]
    levelled = np.minimum(values, values[-1 - len(values) // _SAMPLES_PER_LEVELLED])
    return vectors * np.sqrt(levelled) if n <= p else scores @ (vectors * np.sqrt(levelled / values))


def _likeness(rows: np.ndarray) -> np.ndarray:
    unit = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return unit @ unit.T


def _alike(samples: np.ndarray, design: np.ndarray) -> np.ndarray:
    n, p = samples.shape
    likeness = np.triu(_likeness(_levelled(adjusted(normal_scores(samples), design)[0])), 1)
    first, second = np.nonzero(likeness >= _LEAST_CORRELATION)
    if not len(first):
        return np.zeros((n, n), bool)
    # The chance of such a correlation, over as many independent genes as its spread shows.
    typical = np.median(likeness[np.triu_indices(n, 1)] ** 2) / _MEDIAN_OF_SQUARED_NORMAL
    dimensions = np.clip(1 / max(typical, 1e-12), 2, p)
    chance = special.betainc((dimensions - 1) / 2, 0.5, np.maximum(1 - likeness[first, second] ** 2, 0)) / 2
    real = benjamini_hochberg(chance, count_pairs(n)) <= _FDR
    if real.sum() < _WIDESPREAD * n:
        real &= likeness[first, second] >= _LEAST_IF_FEW
    links = np.zeros((n, n), bool)
    links[first[real], second[real]] = True
    return links
