"""How the methods compare on held-out samples."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING, Literal

import numpy as np
from anndata import AnnData

from transnet import _store, get
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet._utils.messages import joined, unknown
from transnet.pl._drawing.figure import (
    MARKERS,
    PALETTE,
    Canvas,
    Panels,
    describe,
    name_rows,
    room_for,
    stripe_rows,
    wrapped,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_VALUES = ("loss", "edges")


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
        notes["edges"] = wrapped(f"hidden factors left in for {joined(with_factors)}, and taken out for the others", 45)

    height = 1.7 + len(targets) * max(0.25, 0.08 * len(methods))
    canvas = Canvas(ax, (3.2 + room_for(targets) / len(values), height), len(values))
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
        stripe_rows(panel, len(targets))
        if shown == "edges":
            panel.set_xlim(left=0, right=108 * table["edge_share"].fillna(0).max() or 1)
        panel.locator_params(axis="x", nbins=5)
        name_rows(panel, targets)
        panel.tick_params(labelleft=panel is canvas.ax)
        describe(panel, x="\n".join(filter(None, [meaning, notes.get(shown)])))
    canvas.legend(handles, min(len(methods), 4), drop=30)
    return canvas.finish(show, save)
