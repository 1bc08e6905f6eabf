"""The candidates of a gene list, beside the seeds that support them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store, get
from transnet._data.samples import Label
from transnet._utils.checks import check_whole
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet._utils.messages import counted
from transnet.pl._drawing import figure
from transnet.pl._drawing.figure import Canvas, Panels

# More columns could not be named on a page.
_MOST_SEEDS = 30
# In inches, and then in points squared for the closest seed.
_CELL, _LARGEST_DOT = 0.19, 90


@shared_parameters
def candidates(
    adata: AnnData,
    target: Label | None = None,
    *,
    gene_set: str | None = None,
    n_genes: int = 30,
    fdr: float | None = None,
    key: str = _store.CANDIDATES,
    ax: Panels | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Any:
    """A list's leading candidates in rows and its seeds in columns, with a dot where a seed supports a candidate.

    The list's programmes take turns to show their best candidates, so each shows as a block of dots.

    Parameters
    ----------
    $with_candidates
    $one_target
    gene_set
        The name of the list. By default the one that hangs together best.
    n_genes
        The most candidates to draw.
    $fdr
    $key
    $one_panel

    Examples
    --------
    $example_candidates
    >>> ax = tn.pl.candidates(adata, show=False)
    """
    n_genes, entry = check_whole(n_genes, "n_genes", 1), _store.read_candidates(adata, key)
    one, options = entry.single(target), dict[str, Any](fdr=fdr, key=key)
    about = get.candidates(adata, one.target, gene_set=gene_set, of="sets", **options).iloc[0]
    table = get.candidates(adata, one.target, gene_set=about["set"], **options)
    title = f"{figure.shortened(about['set'])} in {one.target}"
    together = (
        "The list hangs together" if about["qval"] <= entry.level(fdr) else "The list is not shown to hang together"
    )
    together += f" (AUROC {about['auroc']:.2f})"
    if table.empty:
        message = f"No candidate for {title}\nat an FDR of {entry.level(fdr):g}.\n{together}."
        return figure.notice(ax, message).finish(show, save)

    seeds = one.seeds_of(list(one.names).index(about["set"]))
    genes = pd.Index(entry.genes.names).get_indexer(table["gene"])
    support = one.found.support[seeds][:, genes].toarray().T
    rows = _in_turns(support, table["score"].to_numpy(), n_genes)
    columns = np.argsort(-support[rows].sum(axis=0), kind="stable")[:_MOST_SEEDS]
    columns = columns[figure.clustered(support[rows][:, columns].T, "cosine")]
    support = support[rows][:, columns]
    order = np.argsort(support**2 @ np.arange(len(columns)) / np.maximum((support**2).sum(axis=1), 1e-12))
    rows, support = rows[order], support[order]

    canvas = Canvas(ax, (max(_CELL * len(columns), 2.5) + 2.6, _CELL * len(rows) + 2))
    row, column = np.nonzero(support)
    sizes, scores = _LARGEST_DOT * support[row, column] / support.max(), table["score"].to_numpy()[rows]
    dots = canvas.ax.scatter(column, row, sizes, scores[row], cmap="viridis_r", linewidths=0)
    figure.colour_bar(canvas.ax, dots, "the candidate's score", 0.4)
    figure.stripe_rows(canvas.ax, len(rows))
    figure.name_rows(canvas.ax, entry.genes.labels[genes[rows]])
    figure.name_columns(canvas.ax, entry.genes.labels[seeds[columns]], angle=90)
    canvas.ax.set_xlim(-0.7, len(columns) - 0.3)
    shown = f"{len(rows)} of {counted(len(table), 'candidate')} at an FDR of {entry.level(fdr):g}"
    some = f"{len(columns)} of the {len(seeds)} genes" if len(columns) < len(seeds) else "the genes"
    figure.describe(canvas.ax, f"{title}\n{together}", f"{some} of the list (a larger dot is closer)", shown)
    return canvas.finish(show, save)


def _in_turns(support: np.ndarray, score: np.ndarray, count: int) -> np.ndarray:
    """So many of the rows of candidates x seeds: each time the best, by a score that falls as its seeds are shown."""
    shares = support**2 / (support**2).sum(axis=1, keepdims=True).clip(1e-12)
    shown, rows = np.zeros(support.shape[1]), list[int]()
    for _ in range(min(count, len(score))):
        worth = np.maximum(score, 1e-6) * (shares @ (1 / (1 + shown)))
        worth[rows] = -1
        rows.append(int(worth.argmax()))
        shown += support[rows[-1]] / support.max()
    return np.array(rows)
