"""Plots of how groups differ: in single pairs, in the wiring of genes and sets, and over all targets."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store, get
from transnet._data.samples import Label
from transnet._genes.lookup import Source
from transnet._utils.checks import check_choice, check_whole
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet._utils.messages import counted, unknown
from transnet._utils.terms import option
from transnet.get._differences import compared_sets, comparison_key
from transnet.get._tables import find_genes
from transnet.ggm import COEXPRESSION, DIRECT, pearson
from transnet.pl._drawing import figure as draw
from transnet.pl._drawing.figure import BLUE, DARK, FONT_SIZE, GREY, RED, Canvas, Panels
from transnet.pl._drawing.graph import Panel, draw_graphs, genes_that_fit, label_points
from transnet.pl._drawing.layout import place
from transnet.pl._drawing.links import MAX_EDGES, NO_GENES, Links, at_level, linked, main_clusters, measure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KINDS = ("scatter", "network")
# More links for each gene that is drawn make a hairball.
_LINKS_PER_GENE = 2.5
# More names than this do not fit on a page.
_MOST_PAIRS_NAMED = 120


@shared_parameters
def differences(
    adata: AnnData,
    a: Label | None = None,
    b: Label | None = None,
    *,
    kind: Literal["scatter", "network"] = "scatter",
    edges: str = "direct",
    labels: int | None = None,
    fdr: float | None = None,
    key: str = "transnet_differences",
    ax: Axes | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes:
    """Draw the edges that differ between the groups of :func:`transnet.tl.compare`.

    Parameters
    ----------
    $compared
    $comparison
    kind
        ``"scatter"`` has each tested pair's partial correlation in one group against that in the other, coloured if
        they differ. ``"network"`` has the pairs that differ as a graph, or their main clusters if they are many.
    edges
        ``"direct"`` or ``"coexpression"``.
    labels
        How many of the strongest pairs to name, by default 10, or in a graph how many hubs.
    $fdr
    $key
    $one_panel

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20)
    >>> tn.tl.compare(adata, "tissue", "target", "source0")
    >>> ax = tn.pl.differences(adata, show=False)
    """
    check_choice(kind, "kind", _KINDS)
    if labels is not None:
        labels = check_whole(labels, "labels", 0)
    key = comparison_key(adata, a, b, key)
    entry, table = _store.read_comparison(adata, key), get.differences(adata, kind=edges, fdr=fdr, key=key)
    genes, position = entry.genes, pd.Index(entry.genes.names).get_indexer
    links = Links.plain(position(table["gene_a"]), position(table["gene_b"]), table["difference"].to_numpy())
    title = f"{counted(len(table), 'difference')} {at_level(entry, fdr)}"
    name = measure(edges) if edges == DIRECT or entry.params["n_factors"] else "Correlation"

    if kind == "network":
        drawn, left_out = main_clusters([links], len(genes.names), genes_that_fit(1))
        title += f", of which {len(drawn[0].value):,} are drawn" if len(drawn[0].value) < len(table) else ""
        canvas = draw_graphs(
            ax,
            [Panel(title, drawn[0], links)],
            place(drawn, linked(drawn), len(genes.names)),
            genes.labels,
            legend=f"{left_out}\n\n{name} in {entry.params['a']} less that in {entry.params['b']}".strip(),
            why_empty="No edge differs between the two groups by more than chance would make it.",
            labels=labels,
        )
    else:
        canvas, points = Canvas(ax, (5, 5.4)), table[["partial_corr_a", "partial_corr_b"]].to_numpy()
        _draw_scatter(canvas, entry, edges, points, title, name)
        names = map("\N{EN DASH}".join, genes.labels[links.ends[: 10 if labels is None else labels]])
        label_points(canvas.ax, points, np.full(len(points), 3), dict(enumerate(names)), 7, np.empty((0, 2, 2)))
    return canvas.finish(show, save)


def _draw_scatter(
    canvas: Canvas, entry: _store.StoredComparison, edges: str, points: np.ndarray, title: str, name: str
) -> None:
    ax, a, b = canvas.ax, entry.params["a"], entry.params["b"]
    x, y = entry.pairs(edges)[["partial_corr_a", "partial_corr_b"]].to_numpy().T
    # One dot for all pairs that would cover each other, as there can be millions.
    dots = np.unique(np.round((x + 1j * y) * 400)) / 400
    handles = [ax.scatter(dots.real, dots.imag, s=6, color=GREY, linewidths=0, rasterized=True, label="other pairs")]
    higher, is_crowded = points[:, 0] > points[:, 1], len(points) > MAX_EDGES
    for rows, colour, marker, group in ((higher, RED, "o", a), (~higher, BLUE, "s", b)):
        label = draw.wrapped(f"higher in {group}", 24)
        style: dict[str, Any] = {"color": colour, "marker": marker, "linewidths": 0, "rasterized": is_crowded}
        handles.append(ax.scatter(points[rows, 0], points[rows, 1], 6 if is_crowded else 22, label=label, **style))
    ax.axline((0, 0), slope=1, color=DARK, linestyle="--", linewidth=0.8)
    limits = min(x.min(), y.min(), 0) - 0.1, max(x.max(), y.max(), 0) + 0.1
    ax.set(xlim=limits, ylim=limits, box_aspect=1)
    draw.describe(ax, title, f"{name} in {a}", f"{name} in {b}")
    canvas.legend(handles, 3, drop=30)
    canvas.settle()


@shared_parameters
def rewiring(
    adata: AnnData,
    a: Label | None = None,
    b: Label | None = None,
    source: Source | None = None,
    *,
    gene: str | None = None,
    gene_set: str | None = None,
    n_top: int = 20,
    fdr: float | None = None,
    key: str = "transnet_differences",
    ax: Panels | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes | np.ndarray:
    """Rank the rewired genes or sets of :func:`transnet.get.rewiring`, or draw one of them in both groups.

    Each change is a dot with its 95% interval, filled if it is significant. Sets have two panels: the change in all,
    and the change beyond the hidden factors.

    Parameters
    ----------
    $compared
    $comparison
    source
        `None` for genes, or the sets as :func:`transnet.get.rewiring` takes them.
    gene
        Draw this gene and its partners in each group, on one layout, with the hidden factors turned down.
    gene_set
        Draw the genes of this set of `source` in each group, on one layout, with the hidden factors in.
    n_top
        How many genes or sets to rank, or how many genes to draw.
    $fdr
    $key
    $panels

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20)
    >>> tn.tl.compare(adata, "tissue", "target", "source0")
    >>> ax = tn.pl.rewiring(adata, show=False)
    >>> axes = tn.pl.rewiring(adata, gene="g0", show=False)
    """
    n_top, key = check_whole(n_top, "n_top", 1), comparison_key(adata, a, b, key)
    entry = _store.read_comparison(adata, key)
    if (gene is not None and (source is not None or gene_set is not None)) or (gene_set is not None and source is None):
        raise ValueError(
            f"Pass {option('gene')} alone, or {option('gene_set')} with the {option('source')} that has it."
        )
    if gene is not None:
        canvas = _draw_gene(entry, int(find_genes(entry.genes, [gene])[0]), n_top, ax)
    elif gene_set is not None and source is not None:
        canvas = _draw_set(adata, entry, source, gene_set, n_top, ax)
    else:
        canvas = draw_ranking(get.rewiring(adata, source=source, fdr=fdr, key=key), entry, n_top, fdr, ax)
    return canvas.finish(show, save)


def draw_ranking(
    table: pd.DataFrame, entry: _store.Entry, n_top: int = 20, fdr: float | None = None, ax: Panels | None = None
) -> Canvas:
    of_sets, level, n_found = "gene_set" in table, entry.level(fdr), len(table)
    title = f"{counted(n_found, 'rewired set' if of_sets else 'rewired gene')} {at_level(entry, fdr)}"
    table = table.dropna(subset="difference").reset_index(drop=True)
    if of_sets:
        # The few sets that change beyond the factors are seldom those that change most.
        beyond = table[table["qval_beyond"] <= level].nsmallest(n_top // 2, "qval_beyond").index
        table = table.loc[beyond.union(table.index.difference(beyond)[: n_top - len(beyond)])]
    title += f", of which the leading {n_top} are drawn" if n_found > n_top else ""
    table = table.head(n_top)
    names = list(map(draw.shortened, table["gene_set" if of_sets else "symbol" if "symbol" in table else "gene"]))
    width = (6.4 if of_sets else 3.8) + draw.room_for(names) * 1.15
    canvas = Canvas(ax, (width / (1 + of_sets), 1.6 + 0.2 * max(len(names), 3)), 1 + of_sets)
    axis = f"Coherence in {entry.params['a']} less that in {entry.params['b']}"
    if table.empty:
        for panel in canvas.axes:
            draw.say(panel, f"{title}: no change stands out from chance." if panel is canvas.ax else "")
        return canvas
    _draw_intervals(canvas.ax, table[["difference", "ci_low", "ci_high"]].to_numpy(), table["qval"] <= level)
    draw.name_rows(canvas.ax, names, FONT_SIZE - 1)
    draw.describe(canvas.ax, f"{title}\nThe change in all" if of_sets else title, axis)
    if of_sets:
        beside, is_beyond = canvas.axes[1], table["qval_beyond"] <= level
        _draw_intervals(beside, table[["beyond_factors", "beyond_low", "beyond_high"]].to_numpy(), is_beyond)
        draw.name_rows(beside, [""] * len(names))
        draw.describe(beside, "Filled dots are significant\nBeyond the hidden factors", axis)
        limits = [*canvas.ax.get_xlim(), *beside.get_xlim()]
        for panel in canvas.axes:
            panel.set_xlim(min(limits), max(limits))
    return canvas


def _draw_intervals(ax: Axes, values: np.ndarray, is_significant: pd.Series) -> None:
    (centre, low, high), rows = values.T, np.arange(len(values))
    colours = np.where(centre > 0, RED, BLUE)
    ax.axvline(0, color=DARK, linewidth=0.6)
    ax.hlines(rows, low, high, colors=colours.tolist(), linewidth=1)
    ax.scatter(centre, rows, s=26, c=np.where(is_significant, colours, "white"), edgecolors=colours.tolist(), zorder=3)


def _draw_gene(entry: _store.StoredComparison, gene: int, n_top: int, ax: Panels | None) -> Canvas:
    pairs = entry.pairs(COEXPRESSION)
    pairs = pairs[(pairs["first"] == gene) | (pairs["second"] == gene)]
    values = pairs[["partial_corr_a", "partial_corr_b"]].to_numpy(float).T
    first, second = pairs[["first", "second"]].to_numpy(np.int64).T
    legend = measure(COEXPRESSION) if entry.params["n_factors"] else "Correlation"
    return _draw_both(entry, entry.genes.labels[gene], first, second, values, n_top, legend, np.array([gene]), ax)


def _draw_set(
    adata: AnnData, entry: _store.StoredComparison, source: Source, name: str, n_top: int, ax: Panels | None
) -> Canvas:
    groups, names, sets = compared_sets(adata, entry, source)
    if name not in names:
        raise unknown("gene set with three measured genes:", name, names)
    genes = np.sort(sets[names.index(name)])
    within = [group.of_genes(genes) for group in groups.plain]
    corr = np.array([pearson(within[:1]), pearson(within[1:])])
    central = np.sort(np.argsort(-(corr**2).sum(axis=(0, 1)), kind="stable")[:n_top])
    first, second = central[np.array(np.triu_indices(len(central), 1))]
    title = draw.shortened(name) + (f", its {n_top} most linked genes" if len(genes) > n_top else "")
    most, values = int(_LINKS_PER_GENE * len(central)), corr[:, first, second]
    return _draw_both(entry, title, genes[first], genes[second], values, most, "Correlation", NO_GENES, ax)


def _draw_both(
    entry: _store.Entry,
    title: str,
    first: np.ndarray,
    second: np.ndarray,
    values: np.ndarray,
    most: int,
    legend: str,
    focus: np.ndarray,
    ax: Panels | None,
) -> Canvas:
    """The pairs that are strongest in either group, each drawn in both, however weak it is in the other."""
    # The largest correlation that chance makes among so many pairs.
    least = np.sqrt(2 * np.log(max(len(first), 2)) / min(entry.params["size_a"], entry.params["size_b"]))
    strength = np.abs(values).max(axis=0)
    kept = np.argsort(-strength, kind="stable")[: min(most, (strength > least).sum())]
    links = [Links.plain(first[kept], second[kept], own[kept]) for own in values]
    coordinates = place(links, np.union1d(links[0].ends, focus), len(entry.genes.names))
    panels = [Panel(f"{title} in {entry.params[side]}", own, own) for side, own in zip("ab", links, strict=True)]
    why = "No correlation in either group is larger than chance would make it."
    return draw_graphs(ax, panels, coordinates, entry.genes.labels, legend=legend, why_empty=why, focus=focus)


@shared_parameters
def sharing(
    adata: AnnData,
    *,
    kind: Literal["edges", "similarity"] = "edges",
    edges: str = "direct",
    gene: str | Iterable[str] | None = None,
    max_pairs: int = 60,
    fdr: float | None = None,
    key: str = "transnet_sharing",
    ax: Axes | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes:
    """Draw the result of :func:`transnet.tl.sharing`, with like targets side by side.

    Parameters
    ----------
    $with_sharing
    kind
        ``"edges"`` is a heatmap of pairs by targets: above, the pairs that most clearly differ, with a dot for each
        target that stands out; below, the strongest pairs that are not shown to differ. ``"similarity"`` has, for each
        two targets, the cosine between their co-expression over all its edges, if those are at least 50.
    edges
        The kind in the heatmap: ``"direct"`` or ``"coexpression"``.
    gene
        Draw only the pairs of this gene, or these.
    max_pairs
        The most pairs to draw. Up to two thirds of them are pairs that differ, or more if there are too few others.
    fdr
        The false discovery rate of the pairs that differ. `None` is that of the networks.
    $key
    $one_panel

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20, n_sources=2)
    >>> tn.tl.network(adata, "tissue")
    >>> tn.tl.sharing(adata)
    >>> ax = tn.pl.sharing(adata, show=False)
    """
    check_choice(kind, "kind", ("edges", "similarity"))
    if kind == "similarity":
        entry = _store.read_sharing(adata, key, _store.sharing_kinds(adata, key)[-1])
        return _draw_similarity(entry, ax).finish(show, save)
    max_pairs, entry = check_whole(max_pairs, "max_pairs", 1), _store.read_sharing(adata, key, edges)
    pairs, level = entry.order, entry.level(fdr)
    if gene is not None:
        wanted = find_genes(entry.genes, gene)
        pairs = pairs[np.isin(entry.first[pairs], wanted) | np.isin(entry.second[pairs], wanted)]
    if not len(pairs):
        why = "No edge to compare, as no target has one" + ("." if gene is None else " of these genes.")
        return draw.notice(ax, why).finish(show, save)

    columns = draw.clustered(entry.partial_corr.T, "cosine")
    targets = [entry.targets[k] for k in columns]
    differing, others = pairs[entry.qval[pairs] <= level], pairs[entry.qval[pairs] > level]
    title = f"{len(differing):,} of {counted(len(pairs), 'pair')} differ {at_level(entry, fdr)}"
    differing = differing[: max(max_pairs - len(others), max_pairs - max_pairs // 3)]
    others = others[np.argsort(-np.abs(entry.partial_corr[others].mean(axis=1)))][: max_pairs - len(differing)]
    rows = np.r_[differing[draw.clustered(entry.partial_corr[differing], "correlation")], others]
    names = [f"{a}\N{EN DASH}{b}" for a, b in entry.genes.labels[np.c_[entry.first[rows], entry.second[rows]]]]
    width = 2 + max(draw.room_for(names), 0.7 * draw.room_for(targets)) + max(0.3 * len(targets), 1.5)
    canvas = Canvas(ax, (width, 1.6 + 0.7 * draw.room_for(targets) + 0.135 * min(len(rows), _MOST_PAIRS_NAMED)))
    draw.draw_matrix(canvas.ax, entry.partial_corr[np.ix_(rows, columns)], measure(edges), signed=True)
    _mark(canvas.ax, entry.stands_out[np.ix_(rows[: len(differing)], columns)], names)
    draw.describe(
        canvas.ax, title + ("\nabove the line; a dot marks a target that stands out" if len(differing) else "")
    )
    draw.name_columns(canvas.ax, targets)
    return canvas.finish(show, save)


def _mark(ax: Axes, stands_out: np.ndarray, names: list[str]) -> None:
    if len(stands_out):
        row, column = np.nonzero(stands_out)
        size = 10 * min(1, _MOST_PAIRS_NAMED / len(names)) ** 2
        ax.scatter(column, row, s=size, color="black", edgecolors="white", linewidths=size / 25)
        for colour, width in (("white", 4), (DARK, 1.2)):
            ax.axhline(len(stands_out) - 0.5, color=colour, linewidth=width)
    if len(names) <= _MOST_PAIRS_NAMED:
        draw.name_rows(ax, names, FONT_SIZE - 2)
    else:
        ax.set_yticks([])


def _draw_similarity(entry: _store.StoredSharing, given: Axes | None) -> Canvas:
    pairs, room, side = counted(len(entry.first), "edge"), draw.room_for(entry.targets), 0.36 * len(entry.targets)
    if (similarity := entry.similarity) is None:
        return draw.notice(given, f"With {pairs} in all, there is no telling how alike the targets are")
    order = draw.clustered(entry.partial_corr.T, "cosine")
    canvas = Canvas(given, (2.4 + room + side, 1.4 + 0.7 * room + side))
    ax, similarity, targets = canvas.ax, similarity[np.ix_(order, order)], [entry.targets[k] for k in order]
    np.fill_diagonal(similarity, np.nan)
    draw.draw_matrix(ax, similarity, "Cosine", signed=bool(np.nanmin(similarity) < 0), aspect="equal")
    draw.write_cells(ax, similarity, ".2f", 0.6 * np.nanmax(np.abs(similarity)))
    draw.name_rows(ax, targets)
    draw.name_columns(ax, targets)
    draw.describe(ax, f"Similarity over {pairs}")
    return canvas
