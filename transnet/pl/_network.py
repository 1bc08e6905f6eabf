"""Plots of the networks: as graphs, as a matrix, and by their genes' numbers of edges."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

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
from transnet.pl._drawing.graph import Panel, draw_graphs, genes_that_fit
from transnet.pl._drawing.layout import place
from transnet.pl._drawing.links import (
    MAX_EDGES,
    NO_GENES,
    Links,
    at_level,
    linked,
    links_of,
    main_clusters,
    measure,
    stored_links,
    strengths,
    why_no_edge,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The most partners of a gene that can be read at the size of a page, and then fewer, for when many genes share it.
_PARTNERS = (30, 20, 14, 10, 7, 5)
# More names than this do not fit in a title.
_NAMED_IN_TITLE = 5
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
    more edges it has, and pale if it has none. The genes of a fit's `around` are highlighted.

    A page has room for about 150 genes, and a panel among several for fewer. Of a larger network, the hubs of its
    main clusters are drawn, unless `max_edges`, `pos` or `isolated` is given. The figure says what it leaves out.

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
        what fits on a page: up to 30 partners of each gene in `gene` or in the fit's `around`, and at most 5,000.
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
    named = find_genes(genes, labels) if isinstance(labels, Iterable) else NO_GENES
    naming = named if isinstance(labels, Iterable) else None if labels is None else check_whole(labels, "labels", 0)

    found, around = stored_links(entry, target, fdr), next(iter(entry.select(target).values())).around
    focus = find_genes(genes, gene) if gene is not None else NO_GENES if around is None else around
    whole = [links if gene is None else _neighbourhood(links, focus, depth, p) for links in found.values()]
    drawn, left_out, room = whole, "", genes_that_fit(len(found))
    if max_edges is None and len(focus):
        drawn, left_out = _leading_partners(whole, focus, None if gene is None else depth, p, room)
    elif max_edges is None and pos is None and not isolated:
        drawn, left_out = main_clusters(whole, p, room, named)
    drawn = [links.take(slice(most)) for links in drawn]
    shown = np.arange(p) if isolated else np.union1d(linked(drawn), NO_GENES if gene is None or left_out else focus)

    panels, centre = [], ", ".join(genes.labels[focus]) if len(focus) <= _NAMED_IN_TITLE else f"{len(focus):,} genes"
    for label, links, kept in zip(found, whole, drawn, strict=True):
        edges = counted(len(links.value), "edge" if kind == DIRECT else "co-expression edge")
        if len(kept.value) < len(links.value):
            edges = f"{'main clusters:' if left_out and not centre else 'strongest'} {len(kept.value):,} of {edges}"
        summary = f"{edges} {at_level(entry, fdr, label)}, on {len(linked([kept])):,} of {p:,} genes"
        panels.append(Panel(f"{label}{centre and f', around {centre}'}\n{summary}", kept, links))
    canvas = draw_graphs(
        ax,
        panels,
        place(drawn, shown, p) if pos is None else _given(pos, genes.names, shown),
        genes.labels,
        legend=f"{left_out}\n\n{measure(kind)}".strip(),
        why_empty="" if len(shown) else why_no_edge(entry, fdr, target),
        labels=naming,
        focus=focus,
        colouring=None if color is None else colouring(adata, entry, key, list(found), color, shown),
    )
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


def _leading_partners(
    networks: Sequence[Links], genes: np.ndarray, depth: int | None, n_genes: int, room: int
) -> tuple[list[Links], str]:
    """As many partners of each gene as there is room for, and a note if some of `genes` themselves find none.

    With a `depth`, the edges among the partners are drawn too.
    """
    most = room // (1 + _PARTNERS[-1])
    centres = genes if len(linked(networks)) <= room else _by_degree(networks, genes, n_genes)[:most]
    for partners in _PARTNERS:
        drawn = [
            _neighbourhood(one, centres, depth, partners) if depth else one.take(one.leading(centres, partners))
            for one in networks
        ]
        if len(linked(drawn)) <= room:
            break
    note = f"Drawn are the {most} of the {len(genes):,} genes that have most edges, with their leading partners."
    return drawn, note if len(centres) < len(genes) else ""


def _by_degree(networks: Sequence[Links], genes: np.ndarray, n_genes: int) -> np.ndarray:
    degree = np.sum([links.degrees(n_genes) for links in networks], axis=0)
    return genes[np.argsort(-degree[genes], kind="stable")]


def _neighbourhood(links: Links, genes: np.ndarray, depth: int, partners: int) -> Links:
    for _ in range(depth):
        genes = np.union1d(genes, links.ends[links.leading(genes, partners)])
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

    A fit with `around` tests only the pairs of those genes. They are then the columns, and their leading partners the
    rows. Among `genes`, the pairs that were not tested are grey.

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
    fitted, p = entry.single(target), len(entry.genes.names)
    max_genes, links = check_whole(max_genes, "max_genes", 2), links_of(fitted.edges(fdr))
    matrix, tested = links.matrix(p), np.arange(p) if fitted.around is None else fitted.around
    if genes is not None:
        rows = columns = find_genes(entry.genes, genes)
        if not len(rows):
            return draw.notice(ax, "No edge to draw, as the list of genes is empty.").finish(show, save)
    elif not len(links.value):
        return draw.notice(ax, why_no_edge(entry, fdr, target)).finish(show, save)
    elif fitted.around is None:
        at_hubs = np.argsort(-links.degrees(p)[links.ends].max(axis=1), kind="stable")
        chosen = pd.unique(links.ends[at_hubs].ravel())[:max_genes]
        # A gene counts as its own partner, so that two that are linked only to each other are alike.
        partners = abs(matrix[chosen][:, chosen]).toarray() + np.eye(len(chosen))
        rows = columns = chosen[draw.clustered(partners, "cosine")]
    else:
        columns = _by_degree([links], tested, p)[: max(max_genes // 4, 1)]
        leading = [links.ends[links.leading(np.array([gene]), max_genes // len(columns) - 1)] for gene in columns]
        rows = pd.unique(np.concatenate([ends[ends != gene] for gene, ends in zip(columns, leading, strict=True)]))

    is_tested = np.isin(rows, tested)[:, None] | np.isin(columns, tested)
    values = np.where(is_tested & (rows[:, None] != columns), matrix[rows][:, columns].toarray(), np.nan)
    width, height = (float(np.clip(2 + 0.11 * len(side), 3.5, 8)) for side in (columns, rows))
    canvas = Canvas(ax, (width + 0.8, height))
    title = f"edges {at_level(entry, fdr, target)}, among {len(np.union1d(rows, columns)):,} of {p:,} genes"
    draw.describe(canvas.ax, f"{fitted.target}\n{title}", "" if is_tested.all() else "Grey pairs were not tested")
    draw.draw_matrix(canvas.ax, values, measure(kind), signed=True, aspect="equal" if rows is columns else "auto")
    size = min(FONT_SIZE, 0.9 * min(np.divide(canvas.ax.bbox.size, values.T.shape)) * 72 / canvas.figure.dpi)
    if size >= _SMALLEST_FONT:
        draw.name_rows(canvas.ax, entry.genes.labels[rows], size)
        draw.name_columns(canvas.ax, entry.genes.labels[columns], size, angle=90)
    else:
        canvas.ax.set(xticks=[], yticks=[])
    return canvas.finish(show, save)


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
    strength = strengths(list(found.values()), p).sum(axis=0)
    top = np.lexsort([-strength, -degrees.sum(axis=1)])[: min(n_genes, degrees.any(axis=1).sum())]
    names, axis = entry.genes.labels[top], f"Edges {at_level(entry, fdr, target)}"

    if not len(top):
        return draw.notice(ax, why_no_edge(entry, fdr, target)).finish(show, save)
    if len(found) == 1:
        [(label, links)] = found.items()
        canvas = Canvas(ax, (3.4 + draw.room_for(names), 1.4 + 0.2 * len(top)))
        _draw_signs(canvas, links, top, p)
        draw.describe(canvas.ax, label, axis)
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
        draw.describe(canvas.ax, label, f"Degree {at_level(entry, fdr, label)}", "Genes")
        canvas.ax.locator_params(integer=True)
        return canvas.finish(show, save)

    together = ax is not None and np.size(np.asarray(ax, object)) == 1 < len(counts)
    canvas = Canvas(ax, (2.75, 2.8), 1 if together else len(counts))
    for panel in canvas.axes:
        panel.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1, zorder=0)
        panel.set(xlim=(-0.06 * top, 1.06 * top), ylim=(-0.06 * top, 1.06 * top), box_aspect=1)
        panel.locator_params(integer=True, nbins=5)
    x_label = f"Degree in {label}"
    if together:
        styles = zip(counts.items(), cycle(PALETTE), cycle(MARKERS))
        for (name, degree), colour, marker in styles:
            _scatter(canvas.ax, own, degree, colour, marker, f"{name}{_agreement(own, degree)}")
        draw.describe(canvas.ax, x=x_label, y="Degree in the other")
        canvas.legend(canvas.ax.collections[-len(counts) :], 1, drop=40)
    else:
        for panel, (name, degree) in zip(canvas.axes, counts.items(), strict=True):
            _scatter(panel, own, degree, BLUE, "o", name)
            draw.describe(panel, _agreement(own, degree).removeprefix(", "), x_label, f"Degree in {name}")
    return canvas.finish(show, save)


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray, colour: str, marker: str, label: str) -> None:
    spots, genes = np.unique([x, y], axis=1, return_counts=True)
    sizes = 14 * genes ** min(1, np.log(12) / np.log(genes.max() + 1))
    ax.scatter(
        spots[0], spots[1], s=sizes, color=colour, marker=marker, alpha=0.7, linewidths=0, label=label, clip_on=False
    )


def _agreement(x: np.ndarray, y: np.ndarray) -> str:
    return f", r = {np.corrcoef(x, y)[0, 1]:.2f}" if np.ptp(x) and np.ptp(y) else ""
