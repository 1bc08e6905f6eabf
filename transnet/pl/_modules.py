"""Plots of the modules: their genes and scores, their gene sets, and their traits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Sized
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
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
from transnet.pl._drawing.figure import FONT_SIZE, MOST_ROWS, Canvas, Panels
from transnet.pl._drawing.links import at_level

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In standard deviations. One odd sample would otherwise leave all the others pale.
_SCORE_LIMIT = 3
# In inches: two panels with long names beside them fit across a page.
_HALF_PAGE = 5.5
_NO_MODULE = "No module was found: too few genes rise and fall together."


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
    """Draw each target's modules, the 20 largest in the colours that :func:`network` gives them.

    A page has room for the 40 largest, and a panel among many for fewer.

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
    canvas = Canvas(ax, (_HALF_PAGE, _height(len(found.names) for found in chosen.values())), len(chosen))
    for panel, (label, found) in zip(canvas.axes, chosen.items(), strict=True):
        names = found.names[: canvas.rows_that_fit()]
        summary = f"{_part('largest', names, found.names)}, {counted((found.module < 0).sum(), 'gene')} unassigned"
        draw.describe(panel, f"{label}\n{summary}", "Genes" if kind == "genes" else "Samples")
        if not names:
            draw.say(panel, _NO_MODULE)
            continue
        if kind == "genes":
            members = [entry.genes.labels[found.genes_of(number)] for number in range(len(names))]
            panel.barh(range(len(names)), list(map(len, members)), color=category_colours(len(names))[:-1])
            panel.locator_params(axis="x", integer=True, nbins=4)
            draw.name_genes_beside(panel, [genes[:n_genes] for genes in members])
        else:
            scores = found.scores[:, : len(names)]
            scores = scores[draw.clustered(scores)].clip(-_SCORE_LIMIT, _SCORE_LIMIT)
            draw.draw_matrix(panel, scores.T, "Score", signed=True)
            panel.set_xticks([])
        draw.name_rows(panel, names, FONT_SIZE - 1)
    return canvas.finish(show, save)


def _height(rows_of_panels: Iterable[int]) -> float:
    return 1.2 + 0.21 * min(max([4, *rows_of_panels]), MOST_ROWS)


def _part(which: str, drawn: Sized, every: Sized) -> str:
    return f"the {len(drawn)} {which} of " * (len(drawn) < len(every)) + counted(len(every), "module")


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
        The most sets to draw for a module. Where a page is too short, each module's best set comes first.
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
    entry = (
        _store.read_modules(adata, key or _store.MODULES)
        if of == "modules"
        else _store.read_networks(adata, key or _store.NETWORKS)
    )
    return draw_enrichment(table, entry, target, n_sets, fdr, ax).finish(show, save)


def draw_enrichment(
    table: pd.DataFrame,
    entry: _store.StoredModules | _store.StoredNetworks,
    target: Label | Sequence[Label] | None = None,
    n_sets: int = 3,
    fdr: float | None = None,
    ax: Panels | None = None,
) -> Canvas:
    """`table` is that of `get.enrichment`."""
    of_modules = isinstance(entry, _store.StoredModules)
    table = table.rename(columns={"gene": "module", "factor": "module"})
    table = table.assign(rank=table.groupby(["target", "module"]).cumcount()).query("rank < @n_sets")
    short = map(draw.shortened, table["gene_set"])
    table["text"] = [f"{name}  {module}" for name, module in zip(short, table["module"], strict=True)]
    chosen = entry.select(target)
    width = 3.2 + draw.room_for(table["text"]) if len(chosen) == 1 else _HALF_PAGE
    canvas = Canvas(ax, (width, _height(table["target"].value_counts())), len(chosen))
    for panel, (label, found) in zip(canvas.axes, chosen.items(), strict=True):
        every = table[table["target"] == label]
        rows = every[every.index.isin(every.sort_values(["rank", "qval"]).index[: canvas.rows_that_fit()])]
        note = f"\nthe leading {len(rows)} of {len(every):,} sets" * (len(rows) < len(every))
        draw.describe(panel, label + note, "\N{MINUS SIGN}log10 of the q-value")
        names = found.names if isinstance(found, _store.TargetModules) else list(rows["module"].unique())
        if rows.empty:
            draw.say(
                panel, f"No gene set is enriched {at_level(entry, fdr)}." if names or not of_modules else _NO_MODULE
            )
            continue
        colours = category_colours(len(names))[pd.Index(names).get_indexer(rows["module"])]
        bars = panel.barh(range(len(rows)), -np.log10(rows["qval"].clip(lower=1e-300)), color=colours)
        shares = [f"{row.n_overlap} of {row.n_set}" for row in rows.itertuples()]
        panel.bar_label(bars, shares, padding=2, fontsize=FONT_SIZE - 2)
        panel.margins(x=0.25)
        draw.name_rows(panel, rows["text"], FONT_SIZE - 1)
    return canvas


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

    Of more modules than a page has room for, those that go most clearly with a trait are drawn.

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
    columns, height = list(dict.fromkeys(columns)), _height(len(found.names) for found in chosen.values())
    slanted = 0.7 * draw.room_for(columns)
    canvas = Canvas(ax, (max(3.6, 2 + 0.45 * len(columns)), height + slanted), len(chosen))
    for panel, (label, found) in zip(canvas.axes, chosen.items(), strict=True):
        rows = table[table["target"] == label]
        leading = rows.sort_values(["qval", "pval"])["module"].unique()[: canvas.rows_that_fit(0.8 + slanted)]
        drawn = [name for name in found.names if name in leading]
        note = f"{_part('leading', drawn, found.names)}\n" * (0 < len(drawn) < len(found.names))
        draw.describe(panel, f"{label}\n{note}numbers are significant {at_level(entry, fdr)}")
        if rows.empty:
            draw.say(panel, "No trait could be tested in these samples." if found.names else _NO_MODULE)
            continue
        corr, qval = (
            rows.pivot(index="module", columns="column", values=name).reindex(drawn, columns=columns).to_numpy()
            for name in ("corr", "qval")
        )
        draw.draw_matrix(panel, corr, "Correlation", signed=True, limit=1)
        draw.write_cells(panel, np.where(qval <= level, corr, np.nan), ".2f", 0.45)
        draw.name_rows(panel, drawn, FONT_SIZE - 1)
        draw.name_columns(panel, columns)
    return canvas.finish(show, save)
