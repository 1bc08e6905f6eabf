"""Modules: sets of genes that rise and fall together in the target, found with help from any sources.

Each gene is linked to its nearest genes, and Leiden's method splits that graph. No genes x genes matrix is held for a
genome. A *broad* module grows from such a core by a blend of the target's and the sources' plain correlations.

Hidden factors, and samples that depend on each other, make all genes vary along the same few directions, and any method
cuts that cloud into broad modules. So one whose score the other genes follow too must show once the samples are
sphered. Among few genes it must then still hold links. In a genome the sphered links are the graph, and its *fine*
modules, of about one cell type or pathway each, take such a module's place.
"""

import random
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special

from transnet._utils.parallel import map_threads, spans
from transnet.ggm._arrays import dot_columns, evenly, gene_order, residuals
from transnet.ggm._coexpression import Coexpression
from transnet.ggm._edges import benjamini_hochberg
from transnet.ggm._factors import Joined
from transnet.ggm._group import Cleaned, Group
from transnet.ggm._pairs import ALL_PAIRS_UP_TO
from transnet.ggm._prepare import tie_chances
from transnet.ggm._solvers import kernels
from transnet.ggm._sphere import LEAST_GENES_TO_SPHERE, as_source, turn_down

UNASSIGNED = -1
# As in scanpy's graph of cells.
_NEIGHBOURS = 15
# The links that a gene gets from noise alone. Well below one, they join no large set of genes.
_CHANCE_LINKS = 0.2
# The most that the sources count for. The target keeps the rest, so that a module of its own shows.
_MOST_BORROWED = 0.6
# A gene borrows that much if its correlations in the target and in the sources have this cosine, which noise lowers.
_FULL_AGREEMENT = 0.3
# Correlation profiles over this many genes tell how alike two groups are.
_PROFILE_GENES = 500
# Two modules are one if the correlation between their genes is this share of that within them, unless their
# difference varies this many times more than noise can make it. One strong factor makes all modules correlate.
_SAME_MODULE, _DISTINCT = 0.9, 1.5
# The FDR of the genes that join a module, were the modules known beforehand.
_FALSE_MEMBERS = 0.05
# A member must also follow its module in the target alone, by this z score.
_OWN_EVIDENCE = 1.0
# A module's leading eigenvalue in the target must be this many times the largest that noise gives.
_ABOVE_NOISE = 1.3
# The same for the genes that are left over, which were not chosen for their correlations; and the most such modules.
_FAINT_ABOVE_NOISE, _MOST_FAINT = 1.1, 10
# The z score with which a gene must follow such a component to start its module.
_SEED_Z = 2.0
# In a genome, Leiden's resolution is one for so many linked genes, so a module's size does not grow with their number.
_LINKED_PER_RESOLUTION = 1000
# A member of a genome's module follows it in the target by this z score.
_MEMBER_Z = 2.0
# Up to this many times the variance of noise, the other genes do not follow a module's score.
_AS_NOISE = 1.5
# The chance of a tie in a gene that is zero in a fifth of the samples.
_MOST_TIES = 0.04
# Few genes move after this many rounds.
_ROUNDS = 2
# The numbers of so many genes with as many others stay in the processor's cache.
_GENES_IN_STRIP = 384
# igraph has one random generator for the whole process.
_igraph_generator = threading.Lock()


@dataclass(frozen=True)
class Modules:
    module: np.ndarray  # for each gene: 0 for the largest module, and so on, or UNASSIGNED
    membership: np.ndarray  # the gene's correlation with its module's score in the target, or NaN
    borrowed: float  # the sources' mean share of the blend


@dataclass(frozen=True)
class _Blend:
    """Columns of length one, whose products are correlations."""

    own: np.ndarray
    pooled: np.ndarray
    share: np.ndarray  # the sources' part in each gene's correlations
    sizes: tuple[float, float]
    overlap: float = 0.0  # the correlation between the target's and the sources' noise, which shared donors bring

    def error(self, share: np.ndarray) -> np.ndarray:
        """The standard error of a blended correlation of unrelated genes."""
        own, pooled = (1 - share) / np.sqrt(self.sizes[0]), share / np.sqrt(self.sizes[1])
        return np.sqrt(own**2 + pooled**2 + 2 * self.overlap * own * pooled)

    def beyond_chance(self, genes: np.ndarray, others: slice) -> np.ndarray:
        """Genes x others: the blended correlations, or zero where noise could make them."""
        share = self.share[genes, None].astype(np.float32)
        own, pooled = (columns[:, genes].T @ columns[:, others] for columns in (self.own, self.pooled))
        corr = (1 - share) * own + share * pooled
        return corr * (corr > _chance_z(len(self.share), _CHANCE_LINKS) * self.error(share))


def find_modules(
    target: Cleaned, sources: Sequence[Cleaned], *, min_size: int, resolution: float, seed: int
) -> Modules:
    """The groups are cleaned with their hidden factors left in."""
    # Leiden's method depends on the order of the genes.
    own, order = target.without_factors, gene_order(target.without_factors.lots)
    blend = _blend(own.of_genes(order), [source.without_factors.of_genes(order) for source in sources])
    if own.n_genes > ALL_PAIRS_UP_TO:
        fine = _fine_modules(_coexpression(order, target, sources), min_size, resolution, seed)
        broad = _grow(blend, fine, min_size, resolution)
        broad = _only(broad, ~_followed_by_others(blend, broad))
        module = _tidy(np.where(broad == UNASSIGNED, fine, broad + fine.max() + 1), min_size)
    else:
        cores = _leiden(_links(own.n_genes, blend.beyond_chance, symmetric=False), resolution, seed)
        module = _grow(blend, _tidy(cores, min_size // 2), min_size, resolution)
        # The parts that a high resolution makes of one module follow each other, and are judged together.
        whole = _merge(blend, module, 1) if resolution > 1 else module
        if (doubtful := _followed_by_others(blend, whole)).any() and _can_be_judged(target):
            whole = _only(whole, ~doubtful | _hold_links(_coexpression(order, target, sources), whole))
            module = _tidy(np.where(whole == UNASSIGNED, UNASSIGNED, module), min_size)
    # Ranks alone can tie genes together: those of the residuals of zeros all follow the sequencing depth.
    module = _drop_noise(target.measured.rows[:, order], own.size, module)[np.argsort(order)]
    return Modules(module, membership(own, module), float(blend.share.mean()))


def membership(target: Group, module: np.ndarray) -> np.ndarray:
    """Each gene's correlation with the mean of its module, or NaN."""
    unit, found, inside = _unit(target.rows), np.full(len(module), np.nan), np.flatnonzero(module != UNASSIGNED)
    found[inside] = dot_columns(unit[:, inside], _unit(unit @ _members(module))[:, module[inside]])
    return found


def _coexpression(order: np.ndarray, target: Cleaned, sources: Sequence[Cleaned]) -> Coexpression:
    def sphered(one: Cleaned) -> Cleaned:
        [group] = turn_down(Joined.of([one.without_factors])) or [one.without_factors]
        return replace(one, without_factors=group, sphered=group, as_source=as_source(group))

    own, *theirs = map_threads(sphered, [target, *sources])
    return Coexpression.among(order, own, theirs)


def _fine_modules(coexpression: Coexpression, min_size: int, resolution: float, seed: int) -> np.ndarray:
    own, size = _unit(coexpression.target.rows), coexpression.target.size
    chance = _chance_z(own.shape[1], _CHANCE_LINKS)

    def strength(genes: np.ndarray, others: slice) -> np.ndarray:
        z, in_target = coexpression.closeness(genes, others)
        return (z - chance) * (in_target > _OWN_EVIDENCE)

    links = _links(own.shape[1], strength, symmetric=True)
    linked = len(np.union1d(links.row, links.col))
    module = _tidy(_leiden(links, resolution * linked / _LINKED_PER_RESOLUTION, seed), min_size)
    if (inside := np.flatnonzero(module != UNASSIGNED)).size:
        following = _following(own, _members(module))[inside, module[inside]]
        module[inside[following * np.sqrt(size) <= _MEMBER_Z]] = UNASSIGNED
    return _tidy(module, min_size)


def _grow(blend: _Blend, cores: np.ndarray, min_size: int, resolution: float) -> np.ndarray:
    """Broad modules, from these cores and from what they leave."""
    module = _refine(blend, cores, min_size, resolution)
    for _ in range(_MOST_FAINT):
        seeded = _seed_faint(blend, module)
        seeded = module if seeded is module else _refine(blend, seeded, min_size, resolution)
        if seeded.max() <= module.max():
            break
        module = seeded
    return module


def _followed_by_others(blend: _Blend, module: np.ndarray) -> np.ndarray:
    """For each module, whether the genes outside it vary along its score more than noise does."""
    members = _members(module)
    squares = (blend.own.T @ _unit(blend.own @ members)) ** 2 * (blend.sizes[0] - 1)
    return dot_columns(squares, 1 - members) > _AS_NOISE * (1 - members).sum(axis=0)


def _can_be_judged(target: Cleaned) -> bool:
    """How the samples depend on each other shows only if the genes outnumber them.

    The modules of sparse counts are too faint to show after sphering, and a step that mixes samples leaves no zeros.
    """
    own = target.without_factors
    has_enough = own.n_genes >= max(LEAST_GENES_TO_SPHERE, own.size)
    return has_enough and bool(np.median(tie_chances(target.measured.rows)) <= _MOST_TIES)


def _hold_links(coexpression: Coexpression, module: np.ndarray) -> np.ndarray:
    """For each module, whether its genes have more links in it than chance gives them in all, however it was chosen."""
    members, z = _members(module), coexpression.closeness(np.arange(len(module)))[0]
    np.fill_diagonal(z, 0)
    return dot_columns(members, (z > _chance_z(len(module), 1)) @ members) > members.sum(axis=0)


def _chance_z(p: int, links: float) -> float:
    """The z score at which noise gives each of p genes so many links."""
    return -float(special.ndtri(links / p))


def module_scores(chunks: Callable[[], Iterable[np.ndarray]], module: np.ndarray) -> np.ndarray:
    """Samples x modules: the mean of each module's standardised genes, with a mean of zero and a variance of one.

    `chunks` gives the samples some rows at a time, as they may not fit in memory.
    """
    origin = next(iter(chunks()))[0].copy()
    sums = [(len(chunk), (chunk - origin).sum(axis=0), ((chunk - origin) ** 2).sum(axis=0)) for chunk in chunks()]
    n, total, squares = (sum(part) for part in zip(*sums, strict=True))
    weights = _members(module) / np.sqrt(np.maximum(squares - total**2 / n, np.finfo(float).tiny))[:, None]
    scores = np.vstack([(chunk - origin) @ weights for chunk in chunks()])
    return _unit(scores - scores.mean(axis=0)) * np.sqrt(n - 1)


def _blend(target: Group, sources: Sequence[Group]) -> _Blend:
    """A source counts by its size and its likeness, and a gene borrows as far as its correlations agree with theirs."""
    own, some = _unit(target.rows).astype(np.float32), evenly(target.n_genes, _PROFILE_GENES)
    parts = [_unit(source.rows).astype(np.float32) for source in sources]
    pattern = _profiles(own[:, some], np.arange(len(some))).reshape(-1, 1)
    likeness = [_cosines(pattern, _profiles(part[:, some], np.arange(len(some))).reshape(-1, 1))[0] for part in parts]
    sizes = np.array([source.size for source in sources])
    weights = sizes * np.maximum(likeness, 0) ** 2
    if not weights.any():
        return _Blend(own, own[:0], np.zeros(target.n_genes), (target.size, 1))
    weights /= weights.sum()
    pooled = _unit(np.vstack([part * np.float32(np.sqrt(w)) for part, w in zip(parts, weights, strict=True) if w]))
    in_target, in_sources = _profiles(own, some), _profiles(pooled, some)
    agreement = _cosines(in_target, in_sources)
    # Most pairs of genes are unrelated, or else links are far beyond chance. How often their signs agree gives this.
    overlap = max(np.sin(np.pi / 2 * np.sign(in_target[:, some] * in_sources[:, some]).mean()), 0)
    # The sources may all have the same donors, so together they count for no more than one of them.
    size = float(weights @ sizes)
    most = min(_MOST_BORROWED, 1 / (1 + target.size * (weights**2 / sizes).sum()))
    return _Blend(own, pooled, most * np.clip(agreement / _FULL_AGREEMENT, 0, 1), (target.size, size), overlap)


def _profiles(unit: np.ndarray, some: np.ndarray) -> np.ndarray:
    """Each gene's correlations with `some` genes, other than itself."""
    profiles = unit[:, some].T @ unit
    profiles[np.arange(len(some)), some] = 0
    return profiles


def _links(p: int, strength: Callable[[np.ndarray, slice], np.ndarray], *, symmetric: bool) -> sparse.coo_array:
    """The upper triangle of the graph that links each gene to its nearest, where `strength` is positive."""
    weights, partners = np.zeros((p, _NEIGHBOURS), np.float32), np.zeros((p, _NEIGHBOURS), np.int64)
    strips, lock = spans(p, _GENES_IN_STRIP), threading.Lock()

    def offer(tile: np.ndarray, genes: slice, others: slice) -> None:
        tile = np.ascontiguousarray(tile, np.float32)
        with lock:
            kernels.columns.keep_largest(tile, genes.start, others.start, weights, partners)

    def search(genes: slice) -> None:
        for others in (others for others in strips if not symmetric or others.start >= genes.start):
            offer(tile := strength(np.arange(genes.start, genes.stop), others), genes, others)
            if symmetric and others != genes:
                offer(tile.T, others, genes)

    map_threads(search, strips, label="Finding nearest genes")
    gene, slot = np.nonzero(weights)
    links = sparse.csr_array((weights[gene, slot], (gene, partners[gene, slot])), shape=(p, p))
    return sparse.triu(links + links.T, format="coo")


def _leiden(links: sparse.coo_array, resolution: float, seed: int) -> np.ndarray:
    import igraph

    if not links.nnz:
        return np.full(links.shape[0], UNASSIGNED)
    graph = igraph.Graph(links.shape[0], np.column_stack([links.row, links.col]))
    with _igraph_generator:
        igraph.set_random_number_generator(random.Random(seed))
        try:
            found = graph.community_leiden("modularity", links.data.tolist(), resolution=resolution, n_iterations=5)
        finally:
            igraph.set_random_number_generator(random)
    return np.array(found.membership)


def _refine(blend: _Blend, module: np.ndarray, min_size: int, resolution: float) -> np.ndarray:
    for _ in range(_ROUNDS):
        module = _merge(blend, module, resolution)
        module = _drop_noise(blend.own, blend.sizes[0], _tidy(_reassign(blend, module), min_size))
    return module


def _seed_faint(blend: _Blend, module: np.ndarray) -> np.ndarray:
    """Start a module from the unassigned genes' leading component, if that is beyond noise.

    Many weakly correlated genes show there, though no single pair of them is linked.
    """
    genes, scores = np.flatnonzero(module == UNASSIGNED), blend.own @ _members(module)
    dof = blend.sizes[0] - 1 - scores.shape[1]
    if len(genes) < 2 or dof < blend.sizes[0] / 2:
        return module
    rest = _unit(residuals(blend.own[:, genes], np.linalg.qr(scores)[0]))
    _, singular, directions = np.linalg.svd(rest, full_matrices=False)
    if singular[0] ** 2 < _FAINT_ABOVE_NOISE * (1 + np.sqrt(len(genes) / dof)) ** 2:
        return module
    corr, seeded = singular[0] * directions[0], module.copy()
    seeded[genes[corr * np.sign((corr**3).sum()) * np.sqrt(dof) > _SEED_Z]] = module.max() + 1
    return seeded


def _merge(blend: _Blend, module: np.ndarray, resolution: float) -> np.ndarray:
    """Join modules that follow one signal. Leiden's method cuts a large module up, however even it is."""
    members, module = _members(module), module.copy()
    share, sizes = blend.share.mean(), members.sum(axis=0, dtype=float)
    own, pooled = blend.own @ members, blend.pooled @ members
    total = (1 - share) * own.T @ own + share * pooled.T @ pooled - np.diag(sizes)
    for _ in range(len(sizes) - 1):
        mean, size = total / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1), np.maximum(sizes, 1)
        within = np.sqrt(np.outer(*[np.diag(mean).clip(1e-6, 1 - 1e-6)] * 2))
        # The variance of the difference between two modules, over what it would be without a signal of its own.
        contrast = 1 + 2 * (within - mean) / (1 - within) / (1 / size + 1 / size[:, None])
        noise = (1 + np.sqrt(size + size[:, None]) * blend.error(share)) ** 2
        closeness = np.triu(mean / within, 1) * (contrast * resolution < _DISTINCT * noise)
        kept, gone = np.unravel_index(np.argmax(closeness), closeness.shape)
        if closeness[kept, gone] < _SAME_MODULE:
            break
        module[module == gone] = kept
        for sums in (total, total.T, sizes):
            sums[kept] += sums[gone]
            sums[gone] = 0
    return _tidy(module, 2)


def _reassign(blend: _Blend, module: np.ndarray) -> np.ndarray:
    """Each gene joins the module whose other genes it follows best, if it follows any beyond chance."""
    members = _members(module)
    if not members.shape[1]:
        return module
    own, share = _following(blend.own, members), blend.share[:, None]
    corr = (1 - share) * own + share * _following(blend.pooled, members)
    best, genes = corr.argmax(axis=1), np.arange(len(module))
    pvalues = members.shape[1] * special.ndtr(-np.arctanh(corr[genes, best].clip(0, 0.99)) / blend.error(blend.share))
    beyond_chance = benjamini_hochberg(pvalues) <= _FALSE_MEMBERS
    in_target = own[genes, best] * np.sqrt(blend.sizes[0]) > _OWN_EVIDENCE
    return np.where(beyond_chance & in_target, best, UNASSIGNED)


def _following(unit: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Genes x modules: the correlation with the sum of the module's genes, the gene itself left out."""
    sums = unit @ members
    products, itself = unit.T @ sums, members * unit.any(axis=0, keepdims=True).T
    squares = (sums**2).sum(axis=0) - 2 * itself * products + itself
    return (products - itself) / np.sqrt(np.maximum(squares, 1e-6))


def _drop_noise(own: np.ndarray, size: float, module: np.ndarray) -> np.ndarray:
    """Without the modules that the target's own samples do not show, by Marchenko and Pastur's bound."""
    members = _members(module)
    sizes = members.sum(axis=0)
    variance = ((own @ members) ** 2).sum(axis=0) / sizes
    return _only(module, variance > _ABOVE_NOISE * (1 + np.sqrt(sizes / size)) ** 2)


def _only(module: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return _tidy(np.where(np.isin(module, np.flatnonzero(kept)), module, UNASSIGNED), 2)


def _tidy(module: np.ndarray, min_size: int) -> np.ndarray:
    """Numbered from the largest, without the small ones."""
    sizes = np.bincount(module[module != UNASSIGNED])
    order = np.argsort(-sizes, kind="stable")[: (sizes >= max(min_size, 2)).sum()]
    number = np.full(len(sizes) + 1, UNASSIGNED)
    number[order] = np.arange(len(order))
    return number[module]


def _members(module: np.ndarray) -> np.ndarray:
    return (module[:, None] == np.arange(module.max() + 1)).astype(np.float32)


def _unit(columns: np.ndarray) -> np.ndarray:
    return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-12)


def _cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return dot_columns(_unit(a), _unit(b))
