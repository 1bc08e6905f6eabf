"""Stage 2, for direct edges. Take out the hidden factors: what many genes share that no sparse network explains.

    X = scores loadings' + E,    where the precision matrix O of E is sparse

Without a factor, X O X' has the eigenvalues of pure noise, so each one beyond those is a factor. O and the factors are
fitted in turn, on the network's genes and the others together. A factor is then turned down until it varies no more
than noise does, because taking all of it would tie its genes together, negatively.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from transnet.ggm._arrays import (
    are_rare,
    design_matrix,
    dot_columns,
    gene_lots,
    less,
    residuals,
    squared_lengths,
    standardise,
    varying,
)
from transnet.ggm._donors import independent_size
from transnet.ggm._group import Factors, Group, gram
from transnet.ggm._solvers import kernels
from transnet.ggm._solvers.forward import regression, select_forward, significant_gains

# A component must pass the largest eigenvalue of pure noise by this ratio, which covers that value's own spread.
_MARGIN = 1.15
# Until the network is fitted, it takes this ratio, which edges alone seldom reach.
_FIRST_MARGIN = 3.0
# Each factor costs the test a sample. And with fewer genes for each, or in all, it cannot be told from a network.
_SAMPLES_PER_FACTOR, _GENES_PER_FACTOR, _LEAST_GENES = 4, 5, 20
# Among more genes, edges are a small part of any component, and O is taken as diagonal: each gene's own noise.
_MOST_GENES_WITH_EDGES = 500
# A gene with more neighbours would use them as markers of a factor, and so hide it.
_NEIGHBOURS, _GENES_PER_NEIGHBOUR = (3, 10), 12
# The chance that a gene gets a neighbour in O by noise alone. Factors are counted beside all likely edges, so as not
# to take those for factors. They are fitted beside the sure ones only, since they strengthen any edge that is in O.
_LIKELY_EDGES, _SURE_EDGES = 0.15, 3e-4
# The fit has settled when no eigenvalue has changed by this share. Without edges, a few rounds are enough.
_SETTLED, _MOST_ROUNDS, _FEW_ROUNDS = 0.03, 12, 4
# A gene counts as keeping this share of its variance, so that no single gene becomes a factor.
_LEAST_NOISE = 0.01
# A hub holds this share of what is known about some factor, genes follow it with this z score, and given the hub they
# share less than this, in units of one gene's noise.
_HUB_LEVERAGE, _FOLLOWING_Z, _SHARED_BESIDE_HUB = 0.15, 3.5, 0.6
# Two hubs whose directions differ by less than this share free only one.
_SAME_DIRECTION = 0.3
# Samples are in batches if joining the two nearest clusters costs this many times more than any join before. Fewer
# batches than that are found as components.
_BATCH_GAP, _LEAST_BATCHES = 1.7, 5
# Clustering compares all pairs of samples, so it is left to groups with room for at most this many factors.
_MOST_BATCHES = 500
# Beyond this size, eigenvectors are always found in single precision, in a third of the time.
_SMALL = 500
# It keeps the root of a scatter defined where a gene is a copy of another.
_JITTER = 1e-10


class Joined(NamedTuple):
    """Groups that are to lose the same factors.

    Eigenvectors magnify the rounding of sums, so samples and genes are put in an order that follows from their values.
    """

    groups: Sequence[Group]
    rows: np.ndarray  # those of all groups, in the genes that can show a factor
    n_own: int  # how many of those genes are the network's, which come first
    size: int  # independent samples
    orders: list[np.ndarray]  # of each group's rows

    @classmethod
    def of(cls, groups: Sequence[Group]) -> Self:
        p, orders = groups[0].n_genes, [np.argsort(squared_lengths(group.rows)) for group in groups]
        rows = np.empty((sum(map(len, orders)), p + groups[0].others.shape[1]), groups[0].rows.dtype, "F")
        for group, order, part in zip(groups, orders, _split(rows, orders), strict=True):
            for genes, place in zip((group.rows, group.others), np.hsplit(part, [p]), strict=True):
                np.multiply(genes.T.take(order, axis=1).T, group.row_scale, out=place)
        # A gene that is mostly zero would make its few samples a factor. Among normal scores, only such ties make long
        # tails. Among other values a rare factor may.
        is_telling = varying(rows) if groups[0].correlation == "pearson" else ~are_rare(rows)
        is_telling[p:] &= np.all([varying(group.others) for group in groups], axis=0)
        genes = np.lexsort([gene_lots(rows), np.arange(rows.shape[1]) >= p])
        return cls(
            groups, rows[:, genes[is_telling[genes]]], int(is_telling[:p].sum()), independent_size(groups), orders
        )

    def by_group(self, scores: np.ndarray) -> list[np.ndarray]:
        """Each group's part, in the order of its own rows."""
        return [part[np.argsort(order)] for part, order in zip(_split(scores, self.orders), self.orders, strict=True)]


def _split(rows: np.ndarray, orders: list[np.ndarray]) -> list[np.ndarray]:
    return np.split(rows, np.cumsum(list(map(len, orders)))[:-1])


def remove_factors(joined: Joined, wanted: int | None = None) -> list[Group]:
    """Take the same factors out of these groups: `wanted` of them or, if that is None, as many as they show."""
    (groups, rows, n_own, size, orders), p = joined, joined.rows.shape[1]
    each = zip(_split(rows, orders), groups, strict=True)
    batches = linalg.block_diag(*(_batches(part, g.size) if wanted is None else part[:, :0] for part, g in each))
    count = batches.shape[1]
    if wanted is None:
        most = _room(size - _SAMPLES_PER_FACTOR * count, p, len(groups))
    else:
        most = min(wanted, most_factors(size, fixed=True), p // 2)
    rest = standardise(residuals(rows, batches))[0] if count or groups[1:] or groups[0].row_scale > 1 else rows
    scores, kept = _components(rest, n_own, size - count, most, take_all=wanted is not None)

    both, counts = np.hstack([batches, scores]), np.array([max(group.size, len(group.rows)) for group in groups])
    parts, cleaned = joined.by_group(both), []
    loadings = loadings_on(parts, groups)
    for group, part, share in zip(groups, parts, counts / counts.sum(), strict=True):
        taken = linalg.block_diag(np.eye(count), _beyond_noise(part[:, count:] / np.sqrt(share), kept))
        found = _without(group, part, taken @ loadings / group.row_scale, np.r_[np.zeros(count), kept])
        # That is the variance of an entry of a random projection on the group's share of the factors' directions.
        cleaned.append(replace(found, doubt=float((part[:, count:] ** 2).sum()) / max(p, 1) ** 2))
    return cleaned


def loadings_on(scores: Sequence[np.ndarray], groups: Sequence[Group]) -> np.ndarray:
    """Factors x all genes, from each group's part of the orthonormal scores."""
    each = ((part.T.astype(g.rows.dtype) * g.row_scale, g) for part, g in zip(scores, groups, strict=True))
    return reduce(np.add, (np.hstack([part @ group.rows, part @ group.others]) for part, group in each))


def _beyond_noise(scores: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Factors x factors: what to take out of one group. For a group that is cleaned alone, it is 1 - `kept`.

    A factor may be strong in one of several groups only, and each is to be left with as much of it as noise has.
    """
    strength, directions = np.linalg.eigh((scores / kept).T @ (scores / kept))
    return (directions * (1 - np.maximum(strength, 1) ** -0.5)) @ directions.T * kept / kept[:, None]


def most_factors(n: int, *, fixed: bool = False) -> int:
    """For n samples. A number that the user fixes may take half of them."""
    return n // (2 if fixed else _SAMPLES_PER_FACTOR)


def without_components(rows: np.ndarray) -> np.ndarray:
    """A rough and quick stand-in for this stage."""
    m, p = rows.shape
    values, vectors = leading_eigenpairs(rows @ rows.T if m <= p else rows.T @ rows, most := _room(m, p))
    vectors = vectors[:, : _count_spikes(values, m * p, m - 1, p) if most else 0]
    return standardise(residuals(rows, vectors) if m <= p else residuals(rows.T, vectors).T)[0]


def _room(size: int, p: int, groups: int = 1) -> int:
    """Each of several groups may have factors of its own."""
    return min(most_factors(size), groups * p // _GENES_PER_FACTOR, p // 2) if p >= _LEAST_GENES else 0


def _components(rows: np.ndarray, n_own: int, size: int, most: int, *, take_all: bool) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal scores, and the share of each one's standard deviation that is to stay. Own genes come first."""
    (m, p), before = rows.shape, np.empty(0)
    if most < 1:
        return rows[:, :0], before
    # Many rows have the same spectrum as a square root of their scatter.
    root = _root_of_scatter(rows) if m > p else rows / m**0.5
    hubs, with_edges = dict[int, np.ndarray](), n_own <= _MOST_GENES_WITH_EDGES
    # What the factors leave: each gene's variance, and the values of those that may have edges.
    cleaned, noise = root[:, :0], (variance := dot_columns(root, root))
    for turn in range(_MOST_ROUNDS if with_edges else _FEW_ROUNDS):
        # A network would explain a strong factor away, by the genes that mark it. So the first turn is without one.
        spectrum = partial(_spectrum, root, cleaned, noise, size - len(before), most)
        values, scores, total = spectrum(_SURE_EDGES)
        if take_all:
            count = int((values > 0).sum())
        else:
            likely, _, likely_total = spectrum(_LIKELY_EDGES) if cleaned.size else (values, scores, total)
            count = _count_spikes(likely, likely_total, size - 1, p, _MARGIN if turn else _FIRST_MARGIN)
        values, scores = values[:count], scores[:, :count]
        strength = values * (p - count) / abs(total - values.sum())
        # Without edges, a hub changes no later turn but for its own weight.
        may_have_hubs = count and not take_all and (with_edges or turn == _FEW_ROUNDS - 1)
        if may_have_hubs and (hubs := _hubs(root, scores, n_own, size, list(hubs))):
            others = linalg.null_space(np.array(list(hubs.values())), rcond=_SAME_DIRECTION)
            strength, rotation = np.linalg.eigh(others.T @ (strength[:, None] * others))
            scores = scores @ others @ rotation
        kept = np.maximum(strength, 1) ** -0.5
        if (
            (with_edges or not count)
            and turn
            and len(strength) == len(before)
            and np.allclose(strength, before, rtol=_SETTLED)
        ):
            break
        loadings, linked, before = scores.T.astype(root.dtype) @ root, n_own * with_edges, strength
        noise = variance - (1 - kept**2).astype(root.dtype) @ loadings**2
        cleaned = less(root[:, :linked], scores * (1 - kept), loadings[:, :linked])
    if m > p:
        scores = (rows @ linalg.solve_triangular(root, (scores / m**0.5).astype(root.dtype))).astype(float)
    return scores, kept


def _root_of_scatter(rows: np.ndarray) -> np.ndarray:
    scatter = gram(rows.astype(float, copy=False)) / len(rows)
    scatter[np.diag_indices(len(scatter))] += _JITTER
    return np.linalg.cholesky(scatter).T.astype(rows.dtype)


def _spectrum(
    root: np.ndarray, cleaned: np.ndarray, noise: np.ndarray, size: int, most: int, level: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The leading eigenvalues and vectors of X O X', and the sum of all. O has edges among the genes of `cleaned`."""
    lengths, weights, linked = np.sqrt(np.maximum(noise, 1e-12)), 1 / np.maximum(noise, _LEAST_NOISE), cleaned.shape[1]
    if linked <= 1:
        product = (half := root * np.sqrt(weights)) @ half.T
    else:
        weighted = root * weights
        unit, genes = cleaned / lengths[:linked], np.arange(linked)
        longest = min(size // _SAMPLES_PER_FACTOR, int(np.clip(linked // _GENES_PER_NEIGHBOUR, *_NEIGHBOURS)))
        corr = (unit.T @ unit).astype(np.float32)
        fit = regression(corr, select_forward(corr, genes, genes, significant_gains(size, linked, longest, level)))
        weighted[:, :linked] = root[:, :linked] / lengths[:linked] @ (fit + fit.T) / (2 * lengths[:linked])
        product = weighted @ root.T
    return *leading_eigenpairs(product, most), float(np.trace(product))


def leading_eigenpairs(product: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues, falling, and their vectors."""
    is_exact, count = product.dtype == float and len(product) <= _SMALL, max(count, 1)
    values, vectors = (
        np.linalg.eigh(product) if is_exact else kernels.columns.eigh(np.asarray(product, np.float32, "C"))
    )
    return values[::-1][:count].astype(float), vectors[:, ::-1][:, :count].astype(float)


def _count_spikes(values: np.ndarray, total: float, n: int, p: int, margin: float = _MARGIN) -> int:
    """How many of the leading eigenvalues of a scatter of n samples and p genes pass the Marchenko-Pastur edge.

    The noise behind each is taken from it and the smaller ones. `total` is the sum of all.
    """
    k = np.arange(len(values))
    noise = (total - np.cumsum(values) + values) / ((n - k) * (p - k))
    return int(np.argmin(np.append(values > margin * noise * (np.sqrt(n - k) + np.sqrt(p - k)) ** 2, False)))


def _hubs(unit: np.ndarray, scores: np.ndarray, n_own: int, size: int, suspects: list[int]) -> dict[int, np.ndarray]:
    """For each hub, the combination of the scores that is the hub's own variation, and so no hidden factor.

    Both move many genes. But a hub is one of the genes, and once it is known its followers share nothing more.
    """
    loadings, found = unit.T @ (scores := scores.astype(unit.dtype)), {}
    z = loadings * np.sqrt(size / np.maximum(1 - (loadings**2).sum(axis=1), _LEAST_NOISE / 10))[:, None]
    basis, triangle = np.linalg.qr(z)
    leverage = (basis[:n_own] ** 2).sum(axis=1)
    tried = list({*suspects, *np.argsort(-leverage)[: min(scores.shape[1], (leverage > _HUB_LEVERAGE).sum())]})
    if not tried:
        return {}
    directions = _sparsest_directions(basis, triangle, tried).astype(unit.dtype)
    rest = less(unit, scores, loadings.T).T
    for gene, direction, following in zip(tried, directions, directions @ z.T, strict=True):
        genes = np.r_[gene, np.setdiff1d(np.flatnonzero(np.abs(following) > _FOLLOWING_Z), gene)]
        if len(genes) <= 3:
            continue
        beyond = (rest[genes] + np.outer(loadings[genes] @ direction, scores @ direction)).T
        hub = beyond[:, :1] / np.linalg.norm(beyond[:, 0])
        left, noise = standardise(residuals(beyond[:, 1:], hub))
        slopes = hub[:, 0] @ beyond[:, 1:] / np.where(noise > 0, noise, np.inf)
        if np.mean((left @ slopes) ** 2) < (1 + _SHARED_BESIDE_HUB) * (slopes @ slopes):
            found[gene] = direction
    return found


def _sparsest_directions(basis: np.ndarray, triangle: np.ndarray, genes: list[int]) -> np.ndarray:
    """For each gene, the unit combination of factors on which it loads, and few others do, by Cauchy's reweighting.

    The z scores of the loadings are ``basis @ triangle``. All genes take their conjugate gradient steps together.
    """
    wanted, to_factors = basis[genes].T, np.linalg.pinv(triangle)
    found, basis = wanted.astype(np.float32), basis.astype(np.float32)
    for _ in range(2 * _FEW_ROUNDS - 1):
        weights = 1 / (1 + (basis @ found / np.linalg.norm(to_factors @ found, axis=0).astype(np.float32)) ** 2 / 2)
        step = left = (wanted - basis.T @ (weights * (basis @ found))).astype(np.float32)
        for _ in range(_FEW_ROUNDS):
            image, before = basis.T @ (weights * (basis @ step)), dot_columns(left, left) + 1e-30
            length = before / (dot_columns(step, image) + 1e-20)
            found, left = found + length * step, left - length * image
            step = left + dot_columns(left, left) / before * step
    return ((directions := to_factors @ found) / np.linalg.norm(directions, axis=0)).T


def _batches(rows: np.ndarray, size: int) -> np.ndarray:
    """The scores of clusters that the samples clearly fall into, if there are too few genes to find them as components.

    A sample's batch is known exactly, however many batches there are, so they need no room among the genes.
    """
    from scipy.cluster import hierarchy

    (m, p), most = rows.shape, most_factors(size)
    if size > m or p < _LEAST_GENES or not max(_LEAST_BATCHES, p // _GENES_PER_FACTOR) <= most <= _MOST_BATCHES:
        return rows[:, :0]
    tree = hierarchy.ward(rows)
    costs = tree[: -most - 1 : -1, 2] ** 2
    gaps = costs[_LEAST_BATCHES - 2 : -1] / np.maximum(costs[_LEAST_BATCHES - 1 :], 1e-12)
    if gaps.max() < _BATCH_GAP:
        return rows[:, :0]
    batch = hierarchy.fcluster(tree, _LEAST_BATCHES + np.argmax(gaps), "maxclust")
    contrasts = design_matrix(np.eye(batch.max() + 1)[batch], m)[:, 1:]
    rest = standardise(residuals(rows, contrasts))[0]
    # Slices of a smooth factor leave much of it behind.
    if _count_spikes(leading_eigenpairs(rest.T @ rest, 1)[0], rest.size, size - batch.max(), p, _FIRST_MARGIN):
        return rows[:, :0]
    return contrasts @ np.linalg.svd(contrasts.T @ rows, full_matrices=False)[0]


def _without(group: Group, scores: np.ndarray, removed: np.ndarray, kept: np.ndarray) -> Group:
    """`removed` is factors x genes. `scores` are the group's part of those of all groups."""
    if not len(kept):
        return group
    group, left = group.less(scores, removed)
    rows, removed = group.rows, removed[:, : group.n_genes]
    loadings = removed.T * np.sqrt((1 + kept) / np.maximum(1 - kept, 1e-12) / len(rows))
    factors, values = Factors(scores, loadings), group.values
    if values is not None:
        unweighted = standardise(rows / group.root_weights)[0]
        # Normal scores have no units of their own to keep.
        values = unweighted * values.std(axis=0) * (left if group.correlation == "pearson" else 1) + values.mean(axis=0)
    size, basis = group.size - round((scores**2).sum()), np.linalg.qr(np.hstack([group.basis, scores]))[0]
    return replace(group, size=size, basis=basis, factors=factors, values=values)
