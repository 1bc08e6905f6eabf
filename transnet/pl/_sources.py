"""What each source gave to each target."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import get
from transnet._data.samples import Label
from transnet._utils.checks import check_choice
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet._utils.messages import some_of
from transnet.pl._drawing.figure import (
    BLUE,
    DARK,
    GREY,
    Canvas,
    describe,
    draw_matrix,
    name_columns,
    name_rows,
    notice,
    room_for,
    wrapped,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 3
_MEANINGS = {
    "contribution": "Contribution to predicting the target",
    "similarity": "Similarity to the target",
    "weight": "Weight of each sample",
}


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
    n_targets, n_sources, names = table["target"].nunique(), table["source"].nunique(), room_for(table["source"])
    if table.empty:
        canvas = notice(ax, "This fit had no sources")
    elif table[value].isna().all():
        canvas = notice(ax, f"This fit used {table['used'].sum()} source(s) without judging them")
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
    return wrapped(text + (f", but not those of {some_of(failed, _MOST_NAMED, 'other gene')}" if failed else ""), 45)


def _draw_bars(canvas: Canvas, table: pd.DataFrame, value: str, title: str) -> None:
    from matplotlib.patches import Patch

    ax, judged = canvas.ax, table[value].notna()
    ax.barh(range(len(table)), table[value].fillna(0), color=np.where(table["used"], BLUE, GREY))
    ax.axvline(0, color=DARK, linewidth=0.8)
    ax.locator_params(axis="x", nbins=5)
    name_rows(ax, table["source"].where(judged, table["source"] + " (left out)"))
    describe(ax, title, _MEANINGS[value])
    canvas.legend([Patch(color=BLUE, label="used"), Patch(color=GREY, label="not used")], 2, drop=30)


def _draw_grid(canvas: Canvas, table: pd.DataFrame, value: str) -> None:
    ax, targets = canvas.ax, list(dict.fromkeys(table["target"]))
    offered = set(table["source"])
    columns = [label for label in targets if label in offered] + sorted(offered - set(targets))
    values = table.pivot(index="target", columns="source", values=value).loc[targets, columns]
    signed = value == "contribution" or bool((table[value] < 0).any())
    draw_matrix(ax, values.to_numpy(float), value.capitalize(), signed=signed)
    used = table[table["used"]]
    spots = values.columns.get_indexer(used["source"]), values.index.get_indexer(used["target"])
    ax.scatter(*spots, s=12, color="black", edgecolors="white", linewidths=0.5)
    name_rows(ax, targets)
    name_columns(ax, columns)
    describe(ax, "A dot marks a source that was used", "Source", "Target")
