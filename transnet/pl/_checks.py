"""Plots that check a fit: its z scores, its sources, its hidden factors, one pair, and held-out samples."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

from transnet import _store, get
from transnet._data.samples import Label
from transnet._genes.lookup import Source
from transnet._utils.checks import check_choice, check_whole
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet._utils.messages import counted, joined, some_of, unknown
from transnet.get._factors import FAINT
from transnet.get._pair import COVARIATES, FACTORS, GENES, KEPT, RANKS, explain_pair
from transnet.ggm import DIRECT
from transnet.pl._drawing import figure as draw
from transnet.pl._drawing.figure import BLUE, DARK, FONT_SIZE, GREY, MARKERS, PALETTE, Canvas, Panels
from transnet.pl._drawing.links import at_level

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Beyond this z every pair is an edge, and a longer axis would hide the bulk.
_LIMIT = 8.0
_MOST_NAMED = 3
_MEANINGS = {
    "contribution": "Contribution to predicting the target",
    "similarity": "Similarity to the target",
    "weight": "Weight of each sample",
}
# The factors of one target that can be read at a glance, and those of all targets that fill a page.
_FACTORS, _FACTORS_ON_PAGE = 10, 26
_SHARE = "Share of a gene's variance (%)"
_STEPS = {
    COVARIATES: (PALETTE[4], "covariates"),
    RANKS: (GREY, "ranks and outliers"),
    FACTORS: (PALETTE[3], "hidden factors"),
    GENES: (PALETTE[2], "other genes"),
}
# The steps of one kind that are drawn apart, and the least change that earns a gene a name among several targets.
_MOST_STEPS, _NOTABLE = 6, 0.02
_VALUES = ("loss", "edges")


class Histogram(NamedTuple):
    bins: np.ndarray
    every: np.ndarray
    edges: np.ndarray
    expected: np.ndarray  # under the null
    spread: float


@shared_parameters
def calibration(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    kind: str = "direct",
    fdr: float | None = None,
    key: str = "transnet",
    ax: Panels | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes | np.ndarray:
    """Draw each target's z scores against the standard normal curve that pairs without an edge should follow.

    The *spread* in the title is the width of the scores over that of the curve, by their median absolute values. Near
    1, the test fits the data: :doc:`/checking` has the scale. Scores beyond 8 are in the outermost bars. With over
    2,000 genes only promising pairs are stored, so the plot uses the pairs of a fixed sample of the genes.

    Parameters
    ----------
    $fitted
    $targets
    $kind
    $fdr
    $key
    $panels

    Examples
    --------
    $example_networks
    >>> ax = tn.pl.calibration(adata, show=False)
    """
    entry = _store.read_networks(adata, key, kind)
    chosen = entry.select(target)
    found = {label: histogram(network, fdr) for label, network in chosen.items()}

    canvas = Canvas(ax, (4.2, 3.4) if len(found) == 1 else (2.75, 2.5), len(found))
    for panel, (label, (bins, every, edges, expected, spread)) in zip(canvas.axes, found.items(), strict=True):
        handles = [
            panel.stairs(every, bins, fill=True, color=GREY, label="all pairs"),
            panel.stairs(edges, bins, fill=True, color=PALETTE[2], label="edges"),
            *panel.plot((bins[1:] + bins[:-1]) / 2, expected, color="black", linewidth=1, label="standard normal"),
        ]
        panel.set(yscale="log", ylim=(0.5, 2 * max(every.max(), expected.max())), xlim=(-_LIMIT, _LIMIT))
        # Powers of ten and minor ticks would take as long to draw as all the rest.
        panel.yaxis.set_major_formatter("{x:,.0f}")
        panel.minorticks_off()
        draw.describe(panel, f"{label}\n{counted(every.sum(), 'pair')}, spread {spread:.2f}", "z", "Pairs")
    canvas.legend(handles, 3, drop=30)
    return canvas.finish(show, save)


def histogram(network: _store.StoredNetwork, fdr: float | None) -> Histogram:
    z, edge_z = network.unscreened_z(fdr)
    width = 0.25 if len(z) > 1000 else 0.5
    bins = np.arange(-_LIMIT, _LIMIT + width / 2, width)
    every, found = (np.histogram(some, np.r_[-np.inf, bins[1:-1], np.inf])[0] for some in (z, edge_z))
    middle = np.sort(np.abs(z))[[(len(z) - 1) // 2, len(z) // 2]]  # np.median takes several times as long
    spread = float(middle.mean() / special.ndtri(0.75))
    return Histogram(bins, every, found, len(z) * np.diff(special.ndtr(bins)), spread)


@shared_parameters
def sources(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    value: Literal["contribution", "similarity", "weight"] = "contribution",
    key: str = "transnet",
    ax: Axes | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes:
    """Draw how much each source helps, and whether it was used: bars for one target, and a matrix for several.

    For one target, the title says how many of the sources' edges it bears out, and which genes it does not.

    Parameters
    ----------
    $fitted
    $targets
    value
        The column of :func:`transnet.get.sources` to draw.
    $key
    $one_panel

    Examples
    --------
    $example_networks
    >>> ax = tn.pl.sources(adata, show=False)
    """
    table = get.sources(adata, target, key=key)
    check_choice(value, "value", table.columns.intersection(list(_MEANINGS)))
    n_targets, n_sources, names = table["target"].nunique(), table["source"].nunique(), draw.room_for(table["source"])
    if table.empty:
        canvas = draw.notice(ax, "This fit had no sources")
    elif table[value].isna().all():
        canvas = draw.notice(ax, f"This fit used {table['used'].sum()} source(s) without judging them")
    elif n_targets == 1:
        canvas = Canvas(ax, (3.8 + names, 2 + 0.24 * n_sources))
        title = _borne_out(table.iloc[0], get.sources(adata, target, genes=True, key=key))
        _draw_bars(canvas, table.sort_values(value, ascending=False), value, title)
    else:
        canvas = Canvas(ax, (2 + names + 0.3 * n_sources, 1.8 + 0.7 * names + 0.27 * n_targets))
        _draw_grid(canvas, table, value)
    return canvas.finish(show, save)


def _borne_out(row: pd.Series, genes: pd.DataFrame) -> str:
    """The target, and how far it bears its sources out."""
    if pd.isna(share := row.get("coexpression_borne_out")):
        return row["target"]
    text = f"{row['target']} bears out {share:.0%} of the sources' {row['coexpression_edges']:,.0f} co-expressed pairs"
    failed = genes.loc[~genes["borne_out"], "symbol" if "symbol" in genes else "gene"].tolist()
    return text + (f", but not those of {some_of(failed, _MOST_NAMED, 'other gene')}" if failed else "")


def _draw_bars(canvas: Canvas, table: pd.DataFrame, value: str, title: str) -> None:
    ax, judged = canvas.ax, table[value].notna()
    ax.barh(range(len(table)), table[value].fillna(0), color=np.where(table["used"], BLUE, GREY))
    ax.axvline(0, color=DARK, linewidth=0.8)
    ax.locator_params(axis="x", nbins=5)
    draw.name_rows(ax, table["source"].where(judged, table["source"] + " (left out)"))
    draw.describe(ax, title, _MEANINGS[value])
    canvas.legend([draw.key("used", BLUE, lw=6), draw.key("not used", GREY, lw=6)], 2, drop=30)


def _draw_grid(canvas: Canvas, table: pd.DataFrame, value: str) -> None:
    ax, targets = canvas.ax, list(dict.fromkeys(table["target"]))
    offered = set(table["source"])
    columns = [label for label in targets if label in offered] + sorted(offered - set(targets))
    values = table.pivot(index="target", columns="source", values=value).loc[targets, columns]
    signed = value == "contribution" or bool((table[value] < 0).any())
    draw.draw_matrix(ax, values.to_numpy(float), value.capitalize(), signed=signed)
    used = table[table["used"]]
    spots = values.columns.get_indexer(used["source"]), values.index.get_indexer(used["target"])
    ax.scatter(*spots, s=12, color="black", edgecolors="white", linewidths=0.5)
    draw.name_rows(ax, targets)
    draw.name_columns(ax, columns)
    draw.describe(ax, "A dot marks a source that was used", "Source", "Target")


@shared_parameters
def hidden_factors(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    n_factors: int | None = None,
    source: Source | None = None,
    traits: str | Iterable[str] | None = None,
    key: str = "transnet",
    ax: Axes | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes:
    """Draw the leading hidden factors: the share of variance of each, and what it seems to be.

    Beside each bar are the factor's leading genes, its best gene set and the column of `obs` that it goes with, as in
    :func:`transnet.get.factors`. A factor that barely stands out from noise is grey.

    Parameters
    ----------
    $fitted
    $targets
    n_factors
        How many to draw for each target. `None` is ten, or fewer if there are many targets.
    $source
    traits
        The columns of `obs` to try. `None` is all that can be tested.
    $key
    $one_panel

    Examples
    --------
    $example_networks
    >>> ax = tn.pl.hidden_factors(adata, show=False)
    """
    networks = _store.read_networks(adata, key).select(target)
    n_factors = None if n_factors is None else check_whole(n_factors, "n_factors", 1)
    totals = get.hidden_factors(adata, target, key=key).set_index("group").loc[list(networks)]
    if not (stored := [label for label, network in networks.items() if network.has_factors]):
        return _draw_totals(totals, ax).finish(show, save)
    table = get.factors(adata, stored, source, traits=traits, key=key)
    return draw_factors(table, totals, n_factors, ax).finish(show, save)


def draw_factors(table: pd.DataFrame, totals: pd.DataFrame, most: int | None = None, ax: Axes | None = None) -> Canvas:
    """`table` is that of `get.factors`, and `totals` has each target's row of `get.hidden_factors`."""
    table = table.groupby("target").head(most or np.clip(_FACTORS_ON_PAGE // len(totals), 1, _FACTORS))
    names = list(table["factor"] if len(totals) == 1 else table["target"] + "  " + table["factor"])
    notes = [_what_it_seems(row) for _, row in table.iterrows()]
    width = 3.4 + draw.room_for(names) + 0.85 * draw.room_for("\n".join(notes).split("\n"))
    canvas = Canvas(ax, (width, 1.2 + 0.36 * len(table)))
    colours = np.where(table["over_noise"] < FAINT, GREY, BLUE)
    canvas.ax.barh(range(len(table)), 100 * table["variance_share"], color=colours)
    draw.name_rows(canvas.ax, names)
    draw.note_beside(canvas.ax, notes)
    count, share = totals.iloc[0]
    title = f"{totals.index[0]}\n{counted(int(count), 'hidden factor')}, {share:.0%} in all"
    draw.describe(canvas.ax, title if len(totals) == 1 else "The leading hidden factors", _SHARE)
    return canvas


def _what_it_seems(factor: pd.Series) -> str:
    parts = ["barely stands out from noise"] * int(factor["over_noise"] < FAINT) + [draw.shortened(factor["gene_set"])]
    parts += [factor["trait"] and f"goes with {factor['trait']} ({factor['trait_corr']:.2f})"]
    lines = [factor["genes"] or "no gene of the network follows it", "; ".join(filter(None, parts))]
    return "\n".join(filter(None, lines))


def _draw_totals(totals: pd.DataFrame, ax: Axes | None) -> Canvas:
    """For networks that hold the number of their factors, but not the factors."""
    canvas = Canvas(ax, (4 + draw.room_for(totals.index), 1.2 + 0.24 * len(totals)))
    if not totals["n_hidden"].any():
        draw.say(canvas.ax, "This fit took out no hidden factor")
        return canvas
    bars = canvas.ax.barh(range(len(totals)), 100 * totals["variance_share"], color=BLUE)
    canvas.ax.bar_label(bars, [counted(n, "factor") for n in totals["n_hidden"]], padding=3, fontsize=FONT_SIZE - 1)
    canvas.ax.set(xlim=(0, 118), xticks=range(0, 101, 20))
    draw.name_rows(canvas.ax, totals.index)
    draw.describe(canvas.ax, "Hidden factors", _SHARE)
    return canvas


@shared_parameters
def pair(
    adata: AnnData,
    gene_a: str,
    gene_b: str,
    target: Label | Sequence[Label] | None = None,
    *,
    kind: str = "direct",
    fdr: float | None = None,
    key: str = "transnet",
    ax: Axes | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes:
    """Draw why two genes have an edge or none: their plain correlation, their partial one, and what lies between.

    One target has a row for each factor and gene that moves the correlation most. Several targets have a row each,
    with the genes that matter most named beside it.

    Parameters
    ----------
    $fitted
    $genes_of_pair
    $targets
    $kind
    $fdr
    $key
    $one_panel

    Examples
    --------
    $example_networks
    >>> ax = tn.pl.pair(adata, "g0", "g1", show=False)
    """
    table, steps = explain_pair(adata, gene_a, gene_b, target, kind, fdr, key)
    return draw_pair(table, steps, kind, at_level(_store.read_networks(adata, key), fdr, target), ax).finish(show, save)


def draw_pair(table: pd.DataFrame, steps: pd.DataFrame, kind: str, level: str, ax: Axes | None = None) -> Canvas:
    """From both tables of `get.pair`."""
    last = "partial correlation" if kind == DIRECT else "co-expression"
    first = table.iloc[0]
    title = " and ".join(first.get(f"symbol_{end}", first[f"gene_{end}"]) for end in "ab")
    if len(table) == 1:
        steps = _largest(steps)
        names, title = ["plain correlation", *steps["given"], last], f"{title} in {first['target']}"
        title += ", an edge that rests on the sources" * bool(first.get("borrowed"))
        canvas = Canvas(ax, (4.6 + draw.room_for(names), 1.8 + 0.24 * len(names)))
        _draw_steps(canvas.ax, steps, np.arange(len(steps)) + 1.0, 7)
        rows = np.arange(len(steps) + 1)
        canvas.ax.vlines([first["corr"], *steps["corr"]], rows, rows + 1, colors=DARK, linewidth=0.6)
        _draw_ends(canvas.ax, table, np.array([0]), np.array([len(names) - 1]))
    else:
        names, rows = list(table["target"]), np.arange(len(table))
        canvas = Canvas(ax, (6.2 + draw.room_for(names), 1.8 + 0.36 * len(names)))
        summed = steps.groupby(["target", "kind"], sort=False).agg({"change": "sum", "corr": "last"}).reset_index()
        shifts = [0.12 * (list(_STEPS).index(step) - 1.5) for step in summed["kind"]]
        _draw_steps(canvas.ax, summed, pd.Index(names).get_indexer(summed["target"]) + shifts, 4)
        _draw_ends(canvas.ax, table, rows - 0.18, rows + 0.18)
        _name_genes(canvas.ax, steps, names)
    canvas.ax.axvline(0, color=DARK, linewidth=0.6, zorder=0)
    draw.name_rows(canvas.ax, names)
    draw.describe(canvas.ax, title, "Correlation")
    marks = [("D", DARK, "plain"), ("o", DARK, f"{last}, an edge {level}"), ("o", "white", f"{last}, no edge")]
    handles = [draw.key(label, DARK, marker=marker, mfc=fill, linestyle="") for marker, fill, label in marks]
    handles += [draw.key(label, colour, lw=5) for step, (colour, label) in _STEPS.items() if step in set(steps["kind"])]
    canvas.legend(handles, 2, drop=30)
    return canvas


def _largest(steps: pd.DataFrame) -> pd.DataFrame:
    """With all but the first steps of each kind as one."""
    late = (steps.groupby("kind").cumcount() >= _MOST_STEPS) & (steps["given"] != KEPT)
    steps = steps.assign(given=steps["given"].mask(late, "the other " + steps["kind"]))
    return steps.groupby(["kind", "given"], sort=False).agg({"change": "sum", "corr": "last"}).reset_index()


def _draw_steps(ax: Axes, steps: pd.DataFrame, rows: np.ndarray, width: float) -> None:
    colours = [_STEPS[kind][0] for kind in steps["kind"]]
    ax.hlines(rows, steps["corr"] - steps["change"], steps["corr"], colors=colours, linewidth=width, capstyle="butt")


def _draw_ends(ax: Axes, table: pd.DataFrame, plain_rows: np.ndarray, partial_rows: np.ndarray) -> None:
    ax.scatter(table["corr"], plain_rows, s=22, marker="D", color=DARK, zorder=3)
    ax.hlines(partial_rows, table["ci_low"], table["ci_high"], colors=DARK, linewidth=0.9)
    fills = np.where(table["edge"], DARK, "white")
    ax.scatter(table["partial_corr"], partial_rows, s=30, c=fills, edgecolors=DARK, zorder=3)


def _name_genes(ax: Axes, steps: pd.DataFrame, targets: list[str]) -> None:
    genes = steps[(steps["kind"] == GENES) & (steps["change"].abs() >= _NOTABLE)]
    draw.name_genes_beside(ax, [genes.loc[genes["target"] == label, "given"].head(3) for label in targets])
    draw.stripe_rows(ax, len(targets))


@shared_parameters
def evaluation(
    adata: AnnData,
    *,
    value: Literal["loss", "edges"] | None = None,
    baseline: str | None = None,
    key: str = "transnet_evaluation",
    ax: Panels | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes | np.ndarray:
    """Draw each method's held-out loss and its share of pairs that are edges, as in figure 4 of Li, Cai & Li.

    Each panel says for which methods the hidden factors were left in, since they then make most of the edges.

    Parameters
    ----------
    $evaluated
    value
        Draw one of the two panels only. By default both, or the loss if `ax` is a single one.
    baseline
        A method whose loss is subtracted from the others'. The paper divides by it, but a loss can be zero or
        negative. Without one, bars give the standard error over the folds.
    $key
    $panels

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20)
    >>> tn.tl.evaluate(adata, "tissue", target="target", n_folds=2)
    >>> axes = tn.pl.evaluation(adata, show=False)
    """
    table = get.evaluation(adata, key=key)
    targets, methods = list(dict.fromkeys(table["target"])), list(dict.fromkeys(table["method"]))
    if value not in (*_VALUES, None):
        raise unknown("value", value, _VALUES)
    if baseline is not None and baseline not in methods:
        raise unknown("baseline", baseline, methods)
    values = [value] if value else _VALUES[: None if ax is None else np.size(np.asarray(ax, object))]
    by_method = {method: rows.set_index("target").loc[targets] for method, rows in table.groupby("method")}

    params = _store.read_table(adata, key, "evaluation").params
    with_factors = params.get("edges_with_factors", [])
    notes = {"loss": f"hidden factors {'left in' if params['n_hidden'] == 0 else 'taken out'} for all methods"}
    if 0 < len(with_factors) < len(methods):
        notes["edges"] = f"hidden factors left in for {joined(with_factors)}, and taken out for the others"

    height = 1.7 + len(targets) * max(0.25, 0.08 * len(methods))
    canvas = Canvas(ax, (3.2 + draw.room_for(targets) / len(values), height), len(values))
    shifts = 0.6 * ((np.arange(len(methods)) + 0.5) / len(methods) - 0.5)
    for panel, shown in zip(canvas.axes, values, strict=True):
        handles = []
        for method, shift, colour, marker in zip(methods, shifts, cycle(PALETTE), cycle(MARKERS)):
            rows, errors = by_method[method], None
            if shown == "edges":
                x, meaning = 100 * rows["edge_share"], "Edges (% of all pairs)"
            elif baseline is None:
                x, errors, meaning = rows["loss"], rows["loss_se"], "Held-out loss (lower is better)"
            else:
                x, meaning = rows["loss"] - by_method[baseline]["loss"], f"Held-out loss less that of {baseline}"
            y = np.arange(len(targets)) + shift
            handles.append(panel.errorbar(x, y, xerr=errors, fmt=marker, color=colour, ms=4, lw=1, label=method))
        draw.stripe_rows(panel, len(targets))
        if shown == "edges":
            panel.set_xlim(left=0, right=108 * table["edge_share"].fillna(0).max() or 1)
        panel.locator_params(axis="x", nbins=5)
        draw.name_rows(panel, targets)
        panel.tick_params(labelleft=panel is canvas.ax)
        draw.describe(panel, x="\n".join(filter(None, [meaning, notes.get(shown)])))
    canvas.legend(handles, min(len(methods), 4), drop=30)
    return canvas.finish(show, save)
