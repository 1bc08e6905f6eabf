"""The genes and gene sets that are wired otherwise in one group than in another."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store, get
from transnet._data.samples import Label
from transnet._genes.lookup import Source
from transnet._utils.checks import check_whole
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet._utils.messages import counted, unknown
from transnet._utils.terms import option
from transnet.get._differences import compared_sets, comparison_key
from transnet.get._tables import find_genes
from transnet.ggm import COEXPRESSION, pearson
from transnet.pl._drawing.figure import (
    BLUE,
    DARK,
    FONT_SIZE,
    RED,
    Canvas,
    Panels,
    describe,
    name_rows,
    room_for,
    say,
    shortened,
    wrapped,
)
from transnet.pl._drawing.graph import Panel, draw_graphs, graph_size
from transnet.pl._drawing.layout import place
from transnet.pl._drawing.links import Links, at_level, measure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More links for each gene that is drawn make a hairball.
_LINKS_PER_GENE = 2.5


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
    of_sets, level = "gene_set" in table, entry.level(fdr)
    title = f"{counted(len(table), 'rewired set' if of_sets else 'rewired gene')} {at_level(entry, fdr)}"
    table = table.dropna(subset="difference").reset_index(drop=True)
    if of_sets:
        # The few sets that change beyond the factors are seldom those that change most.
        beyond = table[table["qval_beyond"] <= level].nsmallest(n_top // 2, "qval_beyond").index
        table = table.loc[beyond.union(table.index.difference(beyond)[: n_top - len(beyond)])]
    table = table.head(n_top)
    names = list(map(shortened, table["gene_set" if of_sets else "symbol" if "symbol" in table else "gene"]))
    width = (6.4 if of_sets else 3.8) + room_for(names) * 1.15
    canvas = Canvas(ax, (width / (1 + of_sets), 1.6 + 0.2 * max(len(names), 3)), 1 + of_sets)
    axis = wrapped(f"Coherence in {entry.params['a']} less that in {entry.params['b']}", 32 if of_sets else 50)
    if table.empty:
        for panel in canvas.axes:
            say(panel, title if panel is canvas.ax else "")
        return canvas
    _draw_intervals(canvas.ax, table[["difference", "ci_low", "ci_high"]].to_numpy(), table["qval"] <= level)
    name_rows(canvas.ax, names, FONT_SIZE - 1)
    describe(canvas.ax, f"{title}\nThe change in all" if of_sets else title, axis)
    if of_sets:
        beside, is_beyond = canvas.axes[1], table["qval_beyond"] <= level
        _draw_intervals(beside, table[["beyond_factors", "beyond_low", "beyond_high"]].to_numpy(), is_beyond)
        name_rows(beside, [""] * len(names))
        describe(beside, "Filled dots are significant\nBeyond the hidden factors", axis)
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
    title = shortened(name) + (f", its {n_top} most linked genes" if len(genes) > n_top else "")
    most, values = int(_LINKS_PER_GENE * len(central)), corr[:, first, second]
    return _draw_both(entry, title, genes[first], genes[second], values, most, "Correlation", np.empty(0, int), ax)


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
    links = [Links(first[kept], second[kept], own[kept]) for own in values]
    coordinates = place(links, np.union1d(links[0].ends, focus), len(entry.genes.names))
    canvas = Canvas(ax, graph_size(coordinates, 2), 2)
    panels = [Panel(f"{title}\nin {entry.params[side]}", own) for side, own in zip("ab", links, strict=True)]
    draw_graphs(canvas, panels, coordinates, entry.genes.labels, legend=legend, focus=focus)
    return canvas
