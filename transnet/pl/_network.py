"""Plots of the networks: as graphs, as a matrix, and by their genes' numbers of edges."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy import sparse

from transnet import _store
from transnet._data.samples import Label
from transnet._utils.checks import check_whole
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet._utils.messages import counted, listing
from transnet._utils.terms import code
from transnet.get._tables import find_genes
from transnet.ggm import DIRECT
from transnet.pl._drawing import figure as draw
from transnet.pl._drawing.colouring import colouring
from transnet.pl._drawing.figure import BLUE, FONT_SIZE, GREY, MARKERS, PALETTE, RED, Canvas, Panels
from transnet.pl._drawing.graph import Panel, draw_graphs, graph_size
from transnet.pl._drawing.layout import place
from transnet.pl._drawing.links import Links, at_level, measure, stored_links

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More edges than this cover the page.
MAX_EDGES = 5000
# So many partners of one gene can be read at the size of a page.
_PARTNERS = 30
# More names than this do not fit in a title.
_NAMED_IN_TITLE = 5
# Among more genes than this, only those that the network is around are named.
_MOST_NAMED = 400
# In points. Smaller names cannot be read in print.
_SMALLEST_FONT = 4


@shared_parameters
def network(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    gene: str | Iterable[str] | None = None,
    depth: int = 1,
    color: str | None = None,
    labels: int | str | Iterable[str] | None = None,
    isolated: bool = False,
    pos: Mapping[str, ArrayLike] | None = None,
    max_edges: int | None = None,
    kind: str = "direct",
    fdr: float | None = None,
    key: str = "transnet",
    ax: Panels | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes | np.ndarray:
    """Draw each target's network, all in one layout.

    Positive partial correlations are red and negative ones blue, wider the larger they are. An edge is dashed if it
    is `borrowed`: it rests almost wholly on the sources. It is faint if it has a `relation`. A gene is larger the
    more of the drawn edges it has, and pale if it has none. The genes of a fit's `around` are highlighted. A graph of
    over 400 edges is placed by its strongest ones, and those that come out long fade.

    Parameters
    ----------
    $fitted
    $targets
    gene
        Draw only the neighbourhood of this gene, or these, by name or symbol.
    depth
        How many edges away from `gene` the neighbourhood reaches.
    color
        ``"module"`` colours the genes by the modules of :func:`transnet.tl.modules`. Any other name is a column of
        `var`, of numbers or of categories.
    labels
        The genes to name, or a number of hubs. By default as many as there is room for, the hubs first.
    isolated
        Also draw the genes that have no edge in any panel.
    pos
        Coordinates by gene name, as from :func:`layout`, so that separate figures agree.
    max_edges
        Draw at most this many of a target's edges, the strongest. The title says if some are left out. `None` is
        5,000, and the best 30 partners of each gene that is named in `gene` or in the fit's `around`.
    $kind
    $fdr
    $key
    $panels

    Examples
    --------
    $example_networks
    >>> adata.var["clique"] = [f"clique {gene // 4}" for gene in range(20)]
    >>> ax = tn.pl.network(adata, color="clique", show=False)
    """
    entry = _store.read_networks(adata, key, kind)
    genes, p = entry.genes, len(entry.genes.names)
    depth = check_whole(depth, "depth", 1)
    most = MAX_EDGES if max_edges is None else check_whole(max_edges, "max_edges", 1)
    named = find_genes(genes, labels) if isinstance(labels, Iterable) else labels
    if labels is not None and not isinstance(labels, Iterable):
        labels = check_whole(labels, "labels", 0)

    found = stored_links(entry, target, fdr)
    focus = find_genes(genes, [] if gene is None else gene)
    around, partners = next(iter(entry.select(target).values())).around, _PARTNERS if max_edges is None else p
    if gene is not None:
        drawn = [_neighbourhood(links, focus, depth, partners) for links in found.values()]
        found = {label: _neighbourhood(links, focus, depth, p) for label, links in found.items()}
    else:
        drawn = [links if around is None else _leading(links, around, partners) for links in found.values()]
    drawn = [links.take(slice(most)) for links in drawn]
    title = "" if gene is None else _around(genes.labels[focus])
    if gene is None and around is not None:
        focus, title = np.intersect1d(around, _linked(drawn)), _around(genes.labels[around])
    shown = np.arange(p) if isolated else np.union1d(_linked(drawn), focus)
    named = focus if named is None and len(focus) > 1 and len(shown) > _MOST_NAMED else named
    coordinates = place(drawn, shown, p) if pos is None else _given(pos, genes.names, shown)

    panels = []
    for (label, links), kept in zip(found.items(), drawn, strict=True):
        edges = counted(len(links.value), "edge" if kind == DIRECT else "co-expression edge")
        edges = edges if len(links.value) == len(kept.value) else f"strongest {len(kept.value):,} of {edges}"
        summary = f"{edges} {at_level(entry, fdr, label)}, on {len(_linked([kept])):,} of {p:,} genes"
        heading = f"{label}{title}"
        panels.append(
            Panel(f"{draw.wrapped(heading, 45)}\n{summary}", kept, colouring(adata, entry, key, label, color))
        )
    canvas = Canvas(ax, graph_size(coordinates, len(panels)), len(panels))
    draw_graphs(canvas, panels, coordinates, genes.labels, legend=measure(kind), labels=named, focus=focus)
    return canvas.finish(show, save)


@shared_parameters
def layout(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    kind: str = "direct",
    fdr: float | None = None,
    key: str = "transnet",
) -> dict[str, np.ndarray]:
    """Place the genes by the edges of these targets together, for `pos=` of :func:`network` or for networkx.

    Parameters
    ----------
    $fitted
    $targets
    $kind
    $fdr
    $key

    Returns
    -------
    The coordinates of every gene, by name. Genes without an edge fill the space that is left.

    Examples
    --------
    $example_networks
    >>> ax = tn.pl.network(adata, pos=tn.pl.layout(adata), show=False)
    """
    entry = _store.read_networks(adata, key, kind)
    names = entry.genes.names
    drawn = [links.take(slice(MAX_EDGES)) for links in stored_links(entry, target, fdr).values()]
    return dict(zip(names, place(drawn, np.arange(len(names)), len(names)), strict=True))


def _around(names: np.ndarray) -> str:
    return f", around {', '.join(names) if len(names) <= _NAMED_IN_TITLE else counted(len(names), 'gene')}"


def _linked(networks: Sequence[Links]) -> np.ndarray:
    return np.unique(np.vstack([links.ends for links in networks]))


def _leading(links: Links, genes: np.ndarray, partners: int) -> Links:
    """The edges that are among the first so many of any of these genes."""
    ends = pd.Series(links.ends.ravel())
    ends = ends[ends.isin(genes)]
    return links.take(np.unique(ends.index[ends.groupby(ends).cumcount() < partners] // 2))


def _neighbourhood(links: Links, genes: np.ndarray, depth: int, partners: int) -> Links:
    for _ in range(depth):
        genes = np.union1d(genes, _leading(links, genes, partners).ends)
    return links.within(genes)


def _given(pos: Mapping[str, ArrayLike], names: np.ndarray, shown: np.ndarray) -> np.ndarray:
    coordinates = np.full((len(names), 2), np.nan)
    for gene in shown:
        coordinates[gene] = pos.get(names[gene], np.nan)
    if len(lacking := shown[~np.isfinite(coordinates[shown]).all(axis=1)]):
        raise ValueError(
            f"pos has no coordinates for {listing(names[lacking])}. {code('tn.pl.layout')} gives them for all genes."
        )
    return coordinates


@shared_parameters
def heatmap(
    adata: AnnData,
    target: Label | None = None,
    *,
    genes: Iterable[str] | None = None,
    max_genes: int = 60,
    kind: str = "direct",
    fdr: float | None = None,
    key: str = "transnet",
    ax: Axes | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes:
    """Draw the partial correlations of one target's edges, with linked genes side by side. Other pairs are white.

    Parameters
    ----------
    $fitted
    $one_target
    genes
        These genes, by name or symbol, in this order.
    max_genes
        Without `genes`, take the hubs and their neighbours, up to this many. Names too small to read are left out.
    $kind
    fdr
        The false discovery rate. `None` is that of the fit, and 1 shows every pair.
    $key
    $one_panel

    Examples
    --------
    $example_networks
    >>> ax = tn.pl.heatmap(adata, show=False)
    """
    entry = _store.read_networks(adata, key, kind)
    label, p = entry.single(target).target, len(entry.genes.names)
    max_genes = check_whole(max_genes, "max_genes", 2)
    links = stored_links(entry, label, fdr)[label]
    matrix = links.matrix(p)
    if genes is None:
        at_hubs = np.argsort(-links.degrees(p)[links.ends].max(axis=1), kind="stable")
        shown = pd.unique(links.ends[at_hubs].ravel())[:max_genes]
        shown = shown[_clustered(matrix[shown][:, shown])] if len(shown) else shown
    else:
        shown = find_genes(entry.genes, genes)

    side = float(np.clip(2 + 0.11 * len(shown), 4, 9))
    canvas = Canvas(ax, (side + 0.8, side))
    draw.describe(
        canvas.ax,
        f"{draw.wrapped(label, 45)}\nedges {at_level(entry, fdr, label)}, among {len(shown):,} of {p:,} genes",
    )
    if not len(shown):
        draw.say(canvas.ax, "No edge to draw")
        return canvas.finish(show, save)
    values = matrix[shown][:, shown].toarray()
    np.fill_diagonal(values, np.nan)
    draw.draw_matrix(canvas.ax, values, measure(kind), signed=True, aspect="equal")
    size = min(FONT_SIZE, 0.9 * min(canvas.ax.bbox.size) * 72 / canvas.figure.dpi / len(shown))
    if size >= _SMALLEST_FONT:
        draw.name_rows(canvas.ax, entry.genes.labels[shown], size)
        draw.name_columns(canvas.ax, entry.genes.labels[shown], size, angle=90)
    else:
        canvas.ax.set(xticks=[], yticks=[])
    return canvas.finish(show, save)


def _clustered(matrix: sparse.csr_array) -> np.ndarray:
    """An order by path length, where a strong edge is a short step."""
    from scipy.sparse.csgraph import dijkstra

    steps = abs(matrix)
    steps.data = 1 / steps.data
    distances = dijkstra(steps)[np.triu_indices(matrix.shape[0], 1)]
    distances[np.isinf(distances)] = 2 * np.max(distances, where=np.isfinite(distances), initial=1)
    return draw.leaf_order(distances, matrix.shape[0])


@shared_parameters
def hubs(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    n_genes: int = 15,
    kind: str = "direct",
    related: bool = False,
    fdr: float | None = None,
    key: str = "transnet",
    ax: Axes | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes:
    """Draw the genes with the most edges: bars by sign for one target, and a matrix for several.

    Parameters
    ----------
    $fitted
    $targets
    n_genes
        How many genes to draw.
    $kind
    $related
    $fdr
    $key
    $one_panel

    Examples
    --------
    $example_networks
    >>> ax = tn.pl.hubs(adata, show=False)
    """
    entry = _store.read_networks(adata, key, kind)
    n_genes = check_whole(n_genes, "n_genes", 1)
    found, p = stored_links(entry, target, fdr, related=related), len(entry.genes.names)
    degrees = np.column_stack([links.degrees(p) for links in found.values()])
    strength = np.sum([abs(links.matrix(p)).sum(axis=0) for links in found.values()], axis=0)
    top = np.lexsort([-strength, -degrees.sum(axis=1)])[: min(n_genes, degrees.any(axis=1).sum())]
    names, axis = entry.genes.labels[top], f"Edges {at_level(entry, fdr, target)}"

    if not len(top):
        return draw.notice(ax, f"No edge {at_level(entry, fdr, target)}").finish(show, save)
    if len(found) == 1:
        [(label, links)] = found.items()
        canvas = Canvas(ax, (3.4 + draw.room_for(names), 1.4 + 0.2 * len(top)))
        _draw_signs(canvas, links, top, p)
        draw.describe(canvas.ax, draw.wrapped(label, 45), axis)
    else:
        slanted = 0.7 * draw.room_for(found)
        canvas = Canvas(ax, (2 + max(draw.room_for(names), slanted) + 0.32 * len(found), 1 + slanted + 0.24 * len(top)))
        draw.draw_matrix(canvas.ax, degrees[top], axis, signed=False)
        draw.write_cells(canvas.ax, degrees[top], "d", 0.6 * degrees[top].max())
        draw.name_columns(canvas.ax, found)
    draw.name_rows(canvas.ax, names)
    return canvas.finish(show, save)


def _draw_signs(canvas: Canvas, links: Links, genes: np.ndarray, p: int) -> None:
    positive, negative = (links.take(signs).degrees(p)[genes] for signs in (links.value > 0, links.value <= 0))
    bars = [
        canvas.ax.barh(range(len(genes)), positive, color=RED, label="positive"),
        canvas.ax.barh(range(len(genes)), negative, left=positive, color=BLUE, label="negative"),
    ]
    canvas.ax.locator_params(axis="x", integer=True)
    canvas.legend(bars, 2, drop=30)


@shared_parameters
def degrees(
    adata: AnnData,
    target: Label | None = None,
    *,
    others: Label | Sequence[Label] | None = None,
    kind: str = "direct",
    related: bool = False,
    fdr: float | None = None,
    key: str = "transnet",
    ax: Panels | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes | np.ndarray:
    """Draw each gene's degree in one target against its degree in the others, as in figure 5 of Li, Cai & Li.

    A point is larger the more genes it stands for, and r is the correlation of the degrees. Networks that borrow
    from each other look more alike than independent ones would. With one network, draw the histogram of its degrees.

    Parameters
    ----------
    $fitted
    target
        The one on the x axis. By default the first.
    others
        The targets on the y axes, each in a panel, or together if `ax` is a single one. `None` is all others.
    $kind
    $related
    $fdr
    $key
    $panels

    Examples
    --------
    $example_networks
    >>> ax = tn.pl.degrees(adata, show=False)
    """
    entry = _store.read_networks(adata, key, kind)
    label = next(iter(entry.networks)) if target is None else entry.single(target).target
    names = [name for name in entry.select(others) if name != label]
    found = stored_links(entry, [label, *names], fdr, related=related)
    counts = {name: links.degrees(len(entry.genes.names)) for name, links in found.items()}
    top, own = np.max(list(counts.values()), initial=1), counts.pop(label)

    if not counts:
        canvas = Canvas(ax, (4, 3))
        canvas.ax.bar(range(top + 1), np.bincount(own, minlength=top + 1), color=BLUE)
        draw.describe(canvas.ax, draw.wrapped(label, 45), f"Degree {at_level(entry, fdr, label)}", "Genes")
        canvas.ax.locator_params(integer=True)
        return canvas.finish(show, save)

    together = ax is not None and np.size(np.asarray(ax, object)) == 1 < len(counts)
    canvas = Canvas(ax, (2.7, 2.8), 1 if together else len(counts), columns=3 if len(counts) <= 9 else 4)
    for panel in canvas.axes:
        panel.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1, zorder=0)
        panel.set(xlim=(-0.06 * top, 1.06 * top), ylim=(-0.06 * top, 1.06 * top), box_aspect=1)
        panel.locator_params(integer=True, nbins=5)
    x_label = draw.wrapped(f"Degree in {label}", 34)
    if together:
        styles = zip(counts.items(), cycle(PALETTE), cycle(MARKERS))
        for (name, degree), colour, marker in styles:
            _scatter(canvas.ax, own, degree, colour, marker, f"{name}{_agreement(own, degree)}")
        draw.describe(canvas.ax, x=x_label, y="Degree in the other")
        canvas.legend(canvas.ax.collections[-len(counts) :], 1, drop=40)
    else:
        for panel, (name, degree) in zip(canvas.axes, counts.items(), strict=True):
            _scatter(panel, own, degree, BLUE, "o", name)
            draw.describe(
                panel, _agreement(own, degree).removeprefix(", "), x_label, draw.wrapped(f"Degree in {name}", 30)
            )
    return canvas.finish(show, save)


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray, colour: str, marker: str, label: str) -> None:
    spots, genes = np.unique([x, y], axis=1, return_counts=True)
    sizes = 14 * genes ** min(1, np.log(12) / np.log(genes.max() + 1))
    ax.scatter(
        spots[0], spots[1], s=sizes, color=colour, marker=marker, alpha=0.7, linewidths=0, label=label, clip_on=False
    )


def _agreement(x: np.ndarray, y: np.ndarray) -> str:
    return f", r = {np.corrcoef(x, y)[0, 1]:.2f}" if np.ptp(x) and np.ptp(y) else ""
