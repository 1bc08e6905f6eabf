"""Stage 2, for co-expression. Turn the hidden factors down, and do not take them out: sphere the samples.

    a leading principal component is multiplied by sqrt(the variance of a middling component / its own)

No component then outweighs two dozen others. A factor that moves all genes adds little to any one correlation, while a
programme of fifty genes in a genome keeps most of its own. The components are found twice, the second time with each
gene weighted by one over what the first time left of it. That is a step of Tyler's (1987) estimator of scatter. Without
it, genes that follow a factor closely would keep more of it than the others.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from transnet.ggm._arrays import dot_columns
from transnet.ggm._factors import Joined, leading_eigenpairs, loadings_on
from transnet.ggm._group import Group

# The middling component is the one at half of the samples, or at an eighth of the genes if that comes first.
_SAMPLES_PER_COMPONENT, _GENES_PER_COMPONENT = 2, 8
# But it is at most that one, or more samples would turn a programme down further, and show less of it. A later one
# serves where the variances fall by more than this power of their rank, as they do where the factors end.
_USUAL_COMPONENTS, _STEEPEST_FALL = 24, 1.5
#: Among fewer genes, what sphering leaves of a factor is as strong as an edge, so the factors are taken out.
LEAST_GENES_TO_SPHERE = 100
# A gene counts as keeping this share of its variance, so that no single gene becomes a component.
_LEAST_LEFT = 0.01
# For `_without_ordinary_loadings`: the share of the components, and of the median gene's length. A source need only
# be made no more certain of a factor than the target. In a comparison an ordinary gene must keep nothing.
_FOR_SOURCES, _FOR_COMPARING = (0.5, 0.3), (1.0, 2.0)


def sphere(prepared: Joined, without_factors: Sequence[Group], early: list[Group] | None = None) -> list[Group]:
    """Sphere these groups together. Where they show no factor, or have too few genes, `without_factors` serve.

    `early` is what `turn_down` made of them while the factors were still being counted.
    """
    if not (n_factors := without_factors[0].factors.number):
        return list(without_factors)
    if early is not None and n_factors <= _middling(prepared):
        return early
    return turn_down(prepared, n_factors) or list(without_factors)


def _middling(prepared: Joined) -> int:
    return min(prepared.size // _SAMPLES_PER_COMPONENT, prepared.rows.shape[1] // _GENES_PER_COMPONENT)


def turn_down(prepared: Joined, n_factors: int = 0) -> list[Group] | None:
    """The groups sphered, by at least so many components. None if they have too few genes."""
    groups, rows, middling = prepared.groups, prepared.rows, max(_middling(prepared), n_factors)
    if rows.shape[1] < LEAST_GENES_TO_SPHERE:
        return None

    scores, kept = _components(rows, middling)
    loadings, variance = scores.T.astype(rows.dtype) @ rows, dot_columns(rows, rows)
    left = np.maximum(variance - (1 - kept**2).astype(rows.dtype) @ loadings**2, _LEAST_LEFT * variance)
    scores, kept = _components(rows / np.sqrt(left), middling)

    parts = prepared.by_group(scores)
    removed = (1 - kept)[:, None] * loadings_on(parts, groups)
    return [_without(group, part, removed) for group, part in zip(groups, parts, strict=True)]


def as_source(sphered: Group) -> Group:
    """Sphering leaves a little of every broad factor, and many sources together would see it."""
    return _without_ordinary_loadings([sphered], *_FOR_SOURCES)[0]


def for_comparing(sphered: Sequence[Group]) -> list[Group]:
    """What sphering leaves of a broad factor that only one group has would show as a difference in every pair.

    The groups were sphered together. Each on its own would be turned down by its own size, and so differ.
    """
    return _without_ordinary_loadings(sphered, *_FOR_COMPARING)


def _without_ordinary_loadings(sphered: Sequence[Group], of_components: float, share: float) -> list[Group]:
    """Take off each gene's squared length along the leading components this share of the median gene's.

    A gene of a programme lies far along some component, and so loses next to nothing.
    """
    parts = [group.components for group in sphered if group.components is not None]
    if not parts:
        return list(sphered)
    parts = [part[:, : max(int(part.shape[1] * of_components), 1)] for part in parts]
    loadings = loadings_on(parts, sphered)
    length = dot_columns(loadings, loadings)
    kept = np.sqrt(np.maximum(1 - share * np.median(length[length > 0]) / np.maximum(length, 1e-12), 0))
    return [_without(group, part, loadings * (1 - kept)) for group, part in zip(sphered, parts, strict=True)]


def _components(rows: np.ndarray, middling: int) -> tuple[np.ndarray, np.ndarray]:
    """The orthonormal scores of the leading components, and the share of each one's standard deviation that stays."""
    is_wide = len(rows) <= rows.shape[1]
    variance, vectors = leading_eigenpairs(rows @ rows.T if is_wide else rows.T @ rows, middling + 1)
    variance = np.maximum(variance, np.finfo(np.float32).eps * variance[0])
    level = np.min(variance * np.maximum(np.arange(len(variance)) / _USUAL_COMPONENTS, 1) ** _STEEPEST_FALL)
    variance, vectors = variance[variance > level], vectors[:, variance > level]
    return vectors if is_wide else rows @ vectors.astype(rows.dtype) / np.sqrt(variance), np.sqrt(level / variance)


def _without(group: Group, scores: np.ndarray, removed: np.ndarray) -> Group:
    """`removed` is components x genes. `scores` are the group's part of those of all groups."""
    return replace(group.less(scores / group.row_scale, removed)[0], values=None, components=scores)
