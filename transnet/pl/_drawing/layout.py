"""Place a graph's genes: each connected part by its path lengths, and the parts side by side."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from transnet.pl._drawing.links import Links, as_graph, strengths

# A graph of more edges is placed by its strongest ones, and those that come out long fade.
CROWDED = 400
# Kamada and Kawai's layout is quadratic in the genes, and a larger part's branches leave most of its box empty.
# Such a part is spread over a square instead, in this many rounds.
_SPREAD_ABOVE, _SPREADING_ROUNDS = 150, 80
# A gene with so many partners, and no other edge, is drawn as a star. So many names fit round one of its rings.
_LEAST_IN_STAR, _MOST_IN_RING = 8, 24
# In lengths of an edge: round each part, and between two genes.
_MARGIN, _LEAST_GAP = 0.5, 0.7
_PAIR = np.array([[0, 0], [0.8, 0.6]])


def place(networks: Sequence[Links], genes: np.ndarray, n_genes: int) -> np.ndarray:
    """Coordinates of `genes`, and NaN for the rest. Genes are close if many networks link them strongly."""
    from scipy.sparse.csgraph import connected_components

    coordinates = np.full((n_genes, 2), np.nan)
    if not len(genes):
        return coordinates
    lengths = strengths(networks, n_genes)[genes][:, genes]
    if lengths.nnz:
        lengths.data = 1 / np.sqrt(lengths.data)
        lengths = _backbone(lengths) if lengths.nnz > 2 * CROWDED else lengths
        lengths.data = np.clip(lengths.data / np.median(lengths.data), 0.6, 2)
    part_of = connected_components(lengths, directed=False)[1]
    sizes = np.bincount(part_of)
    order, sizes = np.lexsort([part_of, -sizes[part_of]]), np.sort(sizes)[::-1]
    lengths, ends = lengths[order][:, order], np.cumsum(sizes)
    shapes = [_shape(lengths[e - n : e, e - n : e]) if n > 2 else _PAIR[:n] for n, e in zip(sizes, ends, strict=True)]
    coordinates[genes[order]] = np.vstack(_pack(shapes))
    return coordinates


def _backbone(lengths: sparse.csr_array) -> sparse.csr_array:
    """The spanning forest and the shortest edges. With all edges, every gene is a few steps from every other."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    forest, short = minimum_spanning_tree(lengths), lengths.copy()
    short.data[np.argsort(short.data)[short.shape[0] :]] = 0
    return sparse.csr_array(short.maximum(forest).maximum(forest.T))


def _shape(lengths: sparse.csr_array) -> np.ndarray:
    """The layouts of igraph that draw no random numbers, as its generator is shared by the whole process."""
    n, graph = lengths.shape[0], as_graph(lengths)
    if n > _LEAST_IN_STAR and graph.ecount() == graph.maxdegree() == n - 1:
        return _star(lengths)
    if n > _SPREAD_ABOVE:
        # A walk through the tree keeps the genes of each branch together.
        ring = graph.layout_circle(order=graph.spanning_tree("weight").dfs(0)[0])
        return _separate(_spread(np.array(ring.coords), lengths))
    points = np.array(graph.layout_kamada_kawai(weights="weight").coords)
    points -= points.mean(axis=0)
    # The long side lies flat, and each gene gets as much room in a dense part as in a sparse one.
    points = points @ np.linalg.svd(points, full_matrices=False).Vh.T
    return _separate(points * np.sqrt(n) / 2.5 / np.linalg.norm(points.std(axis=0)))


def _star(lengths: sparse.csr_array) -> np.ndarray:
    """One gene's partners clockwise round it, the strongest first, each at an angle of its own."""
    n, hub = lengths.shape[0], np.argmax(np.diff(lengths.indptr))
    partners, rank = np.argsort(lengths[[hub]].toarray()[0], kind="stable")[1:], np.arange(n - 1)
    rings = int(np.ceil(n / _MOST_IN_RING))
    angle, radius = 2 * np.pi * rank / (n - 1), np.sqrt(n) / 2 * (1 - 0.6 * (rank % rings) / rings)
    points = np.zeros((n, 2))
    # `_pack` turns the picture upside down.
    points[partners] = radius[:, None] * np.column_stack([np.sin(angle), -np.cos(angle)])
    return points


def _spread(points: np.ndarray, lengths: sparse.csr_array) -> np.ndarray:
    """Fill a square evenly, by sliced optimal transport (Rabin et al. 2011), while edges hold their genes together."""
    side, random = int(np.ceil(np.sqrt(len(points)))), np.random.default_rng(0)
    grid = np.column_stack(np.divmod(np.arange(len(points)), side)) + random.uniform(-0.3, 0.3, points.shape)
    grid -= grid.mean(axis=0)
    pull = lengths.power(-2)
    # As complex numbers, with which NumPy is several times as quick as with rows of two.
    at, grid, total = (points * grid.std() / points.std()) @ [1, 1j], grid @ [1, 1j], pull.sum(axis=1)
    for strength in np.linspace(0.6, 0.1, _SPREADING_ROUNDS):
        at += strength * (pull @ at / total - at)
        for direction in np.exp(1j * (random.uniform(0, np.pi) + np.arange(4) * np.pi / 4)):
            at *= direction.conjugate()
            at.real[at.real.argsort()] = np.sort((grid * direction.conjugate()).real)
            at *= direction
    for _ in range(3):  # mends the edges that the last transport tore
        at += 0.3 * (pull @ at / total - at)
    return np.column_stack([at.real, at.imag])


def _separate(points: np.ndarray) -> np.ndarray:
    """Push apart the genes that would cover each other."""
    from scipy.spatial import KDTree

    for _ in range(30):
        first, second = KDTree(points, balanced_tree=False).query_pairs(0.95 * _LEAST_GAP, output_type="ndarray").T
        if not len(first):
            break
        apart = points[first] - points[second]
        push = 0.3 * apart * (_LEAST_GAP / (np.linalg.norm(apart, axis=1, keepdims=True) + 1e-9) - 1)
        np.add.at(points, first, push)
        np.add.at(points, second, -push)
    return points


def _pack(shapes: list[np.ndarray]) -> list[np.ndarray]:
    """Drop each shape into the lowest gap of a box that comes out about square."""
    sizes = np.array([np.ptp(shape, axis=0) + 2 * _MARGIN for shape in shapes])
    width = max(sizes[:, 0].max(), 1.15 * np.sqrt(sizes.prod(axis=1).sum()))
    step = width / 400
    skyline, placed = np.zeros(401), []
    for shape, size in zip(shapes, sizes, strict=True):
        span = min(int(np.ceil(size[0] / step)), len(skyline))
        floors = np.lib.stride_tricks.sliding_window_view(skyline, span).max(axis=1)
        left = int(np.argmin(floors))
        placed.append((shape - shape.min(axis=0) + [left * step, floors[left]]) * [1, -1])
        skyline[left : left + span] = floors[left] + size[1]
    return placed
