"""One pair of genes, from its plain correlation to its partial one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._data.samples import Label
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet.get._pair import COVARIATES, FACTORS, GENES, KEPT, RANKS, explain_pair
from transnet.ggm import DIRECT
from transnet.pl._drawing.figure import (
    DARK,
    GREY,
    PALETTE,
    Canvas,
    describe,
    name_genes_beside,
    name_rows,
    room_for,
    stripe_rows,
    wrapped,
)
from transnet.pl._drawing.links import at_level

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KINDS = {
    COVARIATES: (PALETTE[4], "covariates"),
    RANKS: (GREY, "ranks and outliers"),
    FACTORS: (PALETTE[3], "hidden factors"),
    GENES: (PALETTE[2], "other genes"),
}
# The steps of one kind that are drawn apart, and the least change that earns a gene a name among several targets.
_MOST_STEPS, _NOTABLE = 6, 0.02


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
    from matplotlib.lines import Line2D

    table, steps = explain_pair(adata, gene_a, gene_b, target, kind, fdr, key)
    last = "partial correlation" if kind == DIRECT else "co-expression"
    first = table.iloc[0]
    title = " and ".join(first.get(f"symbol_{end}", first[f"gene_{end}"]) for end in "ab")
    if len(table) == 1:
        steps = _largest(steps)
        names, title = ["plain correlation", *steps["given"], last], f"{title} in {first['target']}"
        title += ", an edge that rests on the sources" * bool(first.get("borrowed"))
        canvas = Canvas(ax, (4.6 + room_for(names), 1.8 + 0.24 * len(names)))
        _draw_steps(canvas.ax, steps, np.arange(len(steps)) + 1.0, 7)
        rows = np.arange(len(steps) + 1)
        canvas.ax.vlines([first["corr"], *steps["corr"]], rows, rows + 1, colors=DARK, linewidth=0.6)
        _draw_ends(canvas.ax, table, np.array([0]), np.array([len(names) - 1]))
    else:
        names, rows = list(table["target"]), np.arange(len(table))
        canvas = Canvas(ax, (6.2 + room_for(names), 1.8 + 0.36 * len(names)))
        summed = steps.groupby(["target", "kind"], sort=False).agg({"change": "sum", "corr": "last"}).reset_index()
        shifts = [0.12 * (list(_KINDS).index(step) - 1.5) for step in summed["kind"]]
        _draw_steps(canvas.ax, summed, pd.Index(names).get_indexer(summed["target"]) + shifts, 4)
        _draw_ends(canvas.ax, table, rows - 0.18, rows + 0.18)
        _name_genes(canvas.ax, steps, names)
    canvas.ax.axvline(0, color=DARK, linewidth=0.6, zorder=0)
    name_rows(canvas.ax, names)
    describe(canvas.ax, wrapped(title, 60), "Correlation")
    level = at_level(_store.read_networks(adata, key), fdr, target)
    marks = [("D", DARK, "plain"), ("o", DARK, f"{last}, an edge {level}")]
    handles = [
        Line2D([], [], color=DARK, marker=marker, markerfacecolor=fill, linestyle="", label=label)
        for marker, fill, label in (*marks, ("o", "white", f"{last}, no edge"))
    ]
    drawn = [style for step, style in _KINDS.items() if step in set(steps["kind"])]
    handles += [Line2D([], [], color=colour, linewidth=5, label=label) for colour, label in drawn]
    canvas.legend(handles, 2, drop=30)
    return canvas.finish(show, save)


def _largest(steps: pd.DataFrame) -> pd.DataFrame:
    """With all but the first steps of each kind as one."""
    late = (steps.groupby("kind").cumcount() >= _MOST_STEPS) & (steps["given"] != KEPT)
    steps = steps.assign(given=steps["given"].mask(late, "the other " + steps["kind"]))
    return steps.groupby(["kind", "given"], sort=False).agg({"change": "sum", "corr": "last"}).reset_index()


def _draw_steps(ax: Axes, steps: pd.DataFrame, rows: np.ndarray, width: float) -> None:
    colours = [_KINDS[kind][0] for kind in steps["kind"]]
    ax.hlines(rows, steps["corr"] - steps["change"], steps["corr"], colors=colours, linewidth=width, capstyle="butt")


def _draw_ends(ax: Axes, table: pd.DataFrame, plain_rows: np.ndarray, partial_rows: np.ndarray) -> None:
    ax.scatter(table["corr"], plain_rows, s=22, marker="D", color=DARK, zorder=3)
    ax.hlines(partial_rows, table["ci_low"], table["ci_high"], colors=DARK, linewidth=0.9)
    fills = np.where(table["edge"], DARK, "white")
    ax.scatter(table["partial_corr"], partial_rows, s=30, c=fills, edgecolors=DARK, zorder=3)


def _name_genes(ax: Axes, steps: pd.DataFrame, targets: list[str]) -> None:
    genes = steps[(steps["kind"] == GENES) & (steps["change"].abs() >= _NOTABLE)]
    name_genes_beside(ax, [genes.loc[genes["target"] == label, "given"].head(3) for label in targets])
    stripe_rows(ax, len(targets))
