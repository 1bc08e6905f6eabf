"""The z scores against their null distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from anndata import AnnData
from scipy import special

from transnet import _store
from transnet._data.samples import Label
from transnet._utils.files import FilePath
from transnet.pl._drawing.figure import GREY, PALETTE, Canvas, Panels, counted, describe, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Beyond this z every pair is an edge, and a longer axis would hide the bulk.
_LIMIT = 8.0


def calibration(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    fdr: float | None = None,
    key: str = "transnet",
    ax: Panels | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes | np.ndarray:
    """Draw each target's z scores against the standard normal curve that pairs without an edge should follow.

    The *spread* in the title is the median absolute z over that of the null. Near 1, the test fits the data. Well
    above 1, the network is dense or something ties all genes together, such as a batch; below 1, the test is cautious.
    Scores beyond 8 are in the outermost bars. With over 2,000 genes only promising pairs are stored, so the plot uses
    the pairs of a fixed sample of the genes.

    The parameters are those of :func:`transnet.get.edges`.
    """
    entry = _store.read_networks(adata, key)
    scores = {}
    for label, network in entry.select(target).items():
        pairs = network.unscreened_pairs
        scores[label] = pairs["z"].to_numpy(), pairs.index.isin(network.edges(entry.level(fdr)).index)

    canvas = Canvas(ax, (4.2, 3.4) if len(scores) == 1 else (3.2, 2.7), len(scores), 3 if len(scores) <= 9 else 4)
    for panel, (label, (z, is_edge)) in zip(canvas.axes, scores.items(), strict=True):
        width = 0.25 if len(z) > 1000 else 0.5
        bins = np.arange(-_LIMIT, _LIMIT + width / 2, width)
        every, edges = (np.histogram(np.clip(some, -_LIMIT, _LIMIT), bins)[0] for some in (z, z[is_edge]))
        x = np.linspace(-_LIMIT, _LIMIT, 321)
        expected = len(z) * (special.ndtr(x + width / 2) - special.ndtr(x - width / 2))
        handles = [
            panel.stairs(every, bins, fill=True, color=GREY, label="all pairs"),
            panel.stairs(edges, bins, fill=True, color=PALETTE[2], label="edges"),
            *panel.plot(x, expected, color="black", linewidth=1, label="standard normal"),
        ]
        panel.set(yscale="log", ylim=(0.5, 2 * max(every.max(), expected.max())), xlim=(-_LIMIT, _LIMIT))
        spread = np.median(np.abs(z)) / special.ndtri(0.75)
        describe(panel, f"{wrapped(label, 34)}\n{counted(len(z), 'pair')}, spread {spread:.2f}", "z", "Pairs")
    canvas.legend(handles, 3, drop=30)
    return canvas.finish(show, save)
