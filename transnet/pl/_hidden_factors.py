"""The hidden factors of each group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from anndata import AnnData

from transnet import get
from transnet._data.samples import Label
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet.pl._drawing.figure import BLUE, FONT_SIZE, Canvas, counted, describe, name_rows, room_for, say

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@shared_parameters
def hidden_factors(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    key: str = "transnet",
    ax: Axes | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes:
    """Draw the share of variance that each group's hidden factors account for, with their number.

    Parameters
    ----------
    $fitted
    $targets
    $key
    $ax
    $show
    $save

    Returns
    -------
    The axes.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20)
    >>> tn.tl.network(adata, "tissue", target="target")
    >>> ax = tn.pl.hidden_factors(adata, show=False)
    """
    table = get.hidden_factors(adata, target, key=key)
    canvas = Canvas(ax, (4 + room_for(table["group"]), 1.2 + 0.24 * len(table)))
    if not table["n_hidden"].any():
        say(canvas.ax, "This fit took out no hidden factor")
        return canvas.finish(show, save)
    bars = canvas.ax.barh(range(len(table)), 100 * table["variance_share"], color=BLUE)
    canvas.ax.bar_label(bars, [counted(n, "factor") for n in table["n_hidden"]], padding=3, fontsize=FONT_SIZE - 1)
    canvas.ax.set(xlim=(0, 118), xticks=range(0, 101, 20))
    name_rows(canvas.ax, table["group"])
    describe(canvas.ax, "Hidden factors", "Share of a gene's variance (%)")
    return canvas.finish(show, save)
