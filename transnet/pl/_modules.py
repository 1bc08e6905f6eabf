"""Plots of the modules: their genes and scores, their gene sets, and their traits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from anndata import AnnData

from transnet import _store, get
from transnet._data.samples import Label, as_labels
from transnet._genes.lookup import Source
from transnet._utils.checks import check_choice, check_whole
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet._utils.messages import counted
from transnet.pl._drawing import figure as draw
from transnet.pl._drawing.colouring import category_colours
from transnet.pl._drawing.figure import FONT_SIZE, Canvas, Panels
from transnet.pl._drawing.links import at_level

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In standard deviations. One odd sample would otherwise leave all the others pale.
_SCORE_LIMIT = 3
# The sets of so many genes, the most significant, fill a page.
_MOST_GENES = 15


@shared_parameters
def modules(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    kind: Literal["genes", "scores"] = "genes",
    n_genes: int = 5,
    key: str = "transnet_modules",
    ax: Panels | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes | np.ndarray:
    """Draw each target's modules, in the colours that :func:`network` gives them.

    Parameters
    ----------
    $with_modules
    $targets
    kind
        ``"genes"`` has a bar for each module's size, and its most central genes. ``"scores"`` is a heatmap of the
        modules in the samples, with like samples side by side.
    n_genes
        How many genes to name for each module.
    $key
    $panels

    Examples
    --------
    $example_modules
    >>> ax = tn.pl.modules(adata, show=False)
    """
    check_choice(kind, "kind", ("genes", "scores"))
    n_genes, entry = check_whole(n_genes, "n_genes", 0), _store.read_modules(adata, key)
    chosen = entry.select(target)
    canvas = Canvas(ax, (5.5, 1.3 + 0.22 * max(4, *(len(found.names) for found in chosen.values()))), len(chosen))
    for panel, (label, found) in zip(canvas.axes, chosen.items(), strict=True):
        summary = f"{counted(len(found.names), 'module')}, {counted((found.module < 0).sum(), 'gene')} unassigned"
        draw.describe(panel, f"{draw.wrapped(label, 45)}\n{summary}", "Genes" if kind == "genes" else "Samples")
        if not found.names:
            draw.say(panel, "No module was found")
            continue
        if kind == "genes":
            _draw_bars(panel, found, entry.genes.labels, n_genes)
        else:
            scores = found.scores[draw.clustered(found.scores)].clip(-_SCORE_LIMIT, _SCORE_LIMIT)
            draw.draw_matrix(panel, scores.T, "Score", signed=True)
            panel.set_xticks([])
        draw.name_rows(panel, found.names)
    return canvas.finish(show, save)


def _draw_bars(ax: Axes, found: _store.TargetModules, labels: np.ndarray, n_genes: int) -> None:
    sizes = np.bincount(found.module[found.module >= 0])
    ax.barh(range(len(sizes)), sizes, color=category_colours(len(sizes))[:-1])
    ax.locator_params(axis="x", integer=True, nbins=4)
    if n_genes:
        draw.name_genes_beside(ax, [labels[found.genes_of(number)[:n_genes]] for number in range(len(sizes))])


@shared_parameters
def enrichment(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    source: Source | None = None,
    *,
    of: str = "modules",
    gene: str | Iterable[str] | None = None,
    kind: str = "coexpression",
    n_sets: int = 3,
    fdr: float | None = None,
    key: str | None = None,
    ax: Panels | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes | np.ndarray:
    """Draw each module's most significant gene sets, with how many of the set's genes the module holds.

    With ``of="neighbours"``, the partners of each gene take the place of a module.

    Parameters
    ----------
    $with_modules
    $targets
    $source
    of, gene, kind
        As in :func:`transnet.get.enrichment`.
    n_sets
        The most sets to draw for a module.
    fdr
        The false discovery rate over all of a target's modules and sets. `None` is that of the network.
    key
        The key in `uns` of the modules or of the networks, if it is not the default one.
    $panels

    Examples
    --------
    $example_modules
    >>> ax = tn.pl.enrichment(adata, show=False)
    """
    n_sets = check_whole(n_sets, "n_sets", 1)
    table = get.enrichment(adata, target, source, of=of, gene=gene, kind=kind, fdr=fdr, key=key)
    entry: _store.StoredModules | _store.StoredNetworks
    if of == "modules":
        entry = _store.read_modules(adata, key or _store.MODULES)
        chosen = {label: found.names for label, found in entry.select(target).items()}
    else:
        entry = _store.read_networks(adata, key or _store.NETWORKS)
        table = table.rename(columns={"gene": "module", "factor": "module"})
        best = table.sort_values("qval", kind="stable")["module"].unique()[:_MOST_GENES].tolist()
        chosen, table = dict.fromkeys(entry.select(target), best), table[table["module"].isin(best)]
    table = table.groupby(["target", "module"]).head(n_sets)
    short = map(draw.shortened, table["gene_set"])
    table = table.assign(text=[f"{name}  {module}" for name, module in zip(short, table["module"], strict=True)])
    most = max([4, *table["target"].value_counts()])
    canvas = Canvas(ax, (3.2 + draw.room_for(table["text"]), 1.2 + 0.19 * most), len(chosen))
    for panel, (label, names) in zip(canvas.axes, chosen.items(), strict=True):
        rows = table[table["target"] == label]
        draw.describe(panel, draw.wrapped(label, 34), "\N{MINUS SIGN}log10 of the q-value")
        if rows.empty:
            draw.say(panel, f"No gene set is enriched {at_level(entry, fdr)}")
            continue
        colours = category_colours(len(names))[[names.index(module) for module in rows["module"]]]
        bars = panel.barh(range(len(rows)), -np.log10(rows["qval"].clip(lower=1e-300)), color=colours)
        shares = [f"{row.n_overlap} of {row.n_set}" for row in rows.itertuples()]
        panel.bar_label(bars, shares, padding=2, fontsize=FONT_SIZE - 2)
        panel.margins(x=0.25)
        draw.name_rows(panel, rows["text"], FONT_SIZE - 1)
    return canvas.finish(show, save)


@shared_parameters
def traits(
    adata: AnnData,
    traits: str | Iterable[str],
    target: Label | Sequence[Label] | None = None,
    *,
    fdr: float | None = None,
    key: str = "transnet_modules",
    ax: Panels | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes | np.ndarray:
    """Draw each module's correlation with each trait, and write it out where it is significant.

    Parameters
    ----------
    $with_modules
    $traits
    $targets
    fdr
        The false discovery rate of the numbers that are written. `None` is that of the network.
    $key
    $panels

    Examples
    --------
    $example_modules
    >>> ax = tn.pl.traits(adata, "bulk_labels", show=False)
    """
    entry, names = _store.read_modules(adata, key), as_labels(traits)
    chosen, level, table = entry.select(target), entry.level(fdr), get.traits(adata, names, target, key=key)
    table["column"] = [f"{row.trait}: {row.level}" if row.level else row.trait for row in table.itertuples()]
    columns = table.assign(at=[names.index(name) for name in table["trait"]]).sort_values(["at", "level"])["column"]
    columns, most = list(dict.fromkeys(columns)), max(4, *(len(found.names) for found in chosen.values()))
    size = max(3.6, 2 + 0.45 * len(columns)), 1.2 + 0.7 * draw.room_for(columns) + 0.26 * most
    canvas = Canvas(ax, size, len(chosen))
    for panel, (label, found) in zip(canvas.axes, chosen.items(), strict=True):
        rows = table[table["target"] == label]
        draw.describe(panel, f"{draw.wrapped(label, 34)}\nnumbers are significant {at_level(entry, fdr)}")
        if rows.empty:
            draw.say(panel, "No trait could be tested" if found.names else "No module was found")
            continue
        corr, qval = (
            rows.pivot(index="module", columns="column", values=name).reindex(found.names, columns=columns).to_numpy()
            for name in ("corr", "qval")
        )
        draw.draw_matrix(panel, corr, "Correlation", signed=True, limit=1)
        draw.write_cells(panel, np.where(qval <= level, corr, np.nan), ".2f", 0.45)
        draw.name_rows(panel, found.names)
        draw.name_columns(panel, columns)
    return canvas.finish(show, save)
