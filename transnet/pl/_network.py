"""The network as a graph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from transnet import _store
from transnet._data.samples import Label
from transnet._utils.checks import check_whole
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath
from transnet._utils.messages import counted, listing
from transnet._utils.terms import code
from transnet.get._tables import find_genes
from transnet.ggm import DIRECT
from transnet.pl._drawing.colouring import colouring
from transnet.pl._drawing.figure import Canvas, Panels, wrapped
from transnet.pl._drawing.graph import Panel, draw_graphs, graph_size
from transnet.pl._drawing.layout import place
from transnet.pl._drawing.links import Links, at_level, measure, stored_links

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More edges than this cover the page.
MAX_EDGES = 5000
# So many partners of one gene can be read at the size of a page.
_PARTNERS = 30
# More names than this do not fit in a title.
_NAMED_IN_TITLE = 5
# Among more genes than this, only those that the network is around are named.
_MOST_NAMED = 400


@shared_parameters
def network(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    gene: str | Iterable[str] | None = None,
    depth: int = 1,
    color: str | None = None,
    labels: int | str | Iterable[str] | None = None,
    isolated: bool = False,
    pos: Mapping[str, ArrayLike] | None = None,
    max_edges: int | None = None,
    kind: str = "direct",
    fdr: float | None = None,
    key: str = "transnet",
    ax: Panels | None = None,
    show: bool | None = None,
    save: FilePath | None = None,
) -> Axes | np.ndarray:
    """Draw each target's network, all in one layout.

    Positive partial correlations are red and negative ones blue, wider the larger they are. An edge is dashed if it
    is `borrowed`: it rests almost wholly on the sources. It is faint if it has a `relation`. A gene is larger the
    more of the drawn edges it has, and pale if it has none. The genes of a fit's `around` are highlighted. A graph of
    over 400 edges is placed by its strongest ones, and those that come out long fade.

    Parameters
    ----------
    $fitted
    $targets
    gene
        Draw only the neighbourhood of this gene, or these, by name or symbol.
    depth
        How many edges away from `gene` the neighbourhood reaches.
    color
        ``"module"`` colours the genes by the modules of :func:`transnet.tl.modules`. Any other name is a column of
        `var`, of numbers or of categories.
    labels
        The genes to name, or a number of hubs. By default as many as there is room for, the hubs first.
    isolated
        Also draw the genes that have no edge in any panel.
    pos
        Coordinates by gene name, as from :func:`layout`, so that separate figures agree.
    max_edges
        Draw at most this many of a target's edges, the strongest. The title says if some are left out. `None` is
        5,000, and the best 30 partners of each gene that is named in `gene` or in the fit's `around`.
    $kind
    $fdr
    $key
    $panels

    Examples
    --------
    $example_networks
    >>> adata.var["clique"] = [f"clique {gene // 4}" for gene in range(20)]
    >>> ax = tn.pl.network(adata, color="clique", show=False)
    """
    entry = _store.read_networks(adata, key, kind)
    genes, p = entry.genes, len(entry.genes.names)
    depth = check_whole(depth, "depth", 1)
    most = MAX_EDGES if max_edges is None else check_whole(max_edges, "max_edges", 1)
    named = find_genes(genes, labels) if isinstance(labels, Iterable) else labels
    if labels is not None and not isinstance(labels, Iterable):
        labels = check_whole(labels, "labels", 0)

    found = stored_links(entry, target, fdr)
    focus = find_genes(genes, [] if gene is None else gene)
    around, partners = next(iter(entry.select(target).values())).around, _PARTNERS if max_edges is None else p
    if gene is not None:
        drawn = [_neighbourhood(links, focus, depth, partners) for links in found.values()]
        found = {label: _neighbourhood(links, focus, depth, p) for label, links in found.items()}
    else:
        drawn = [links if around is None else _leading(links, around, partners) for links in found.values()]
    drawn = [links.take(slice(most)) for links in drawn]
    title = "" if gene is None else _around(genes.labels[focus])
    if gene is None and around is not None:
        focus, title = np.intersect1d(around, _linked(drawn)), _around(genes.labels[around])
    shown = np.arange(p) if isolated else np.union1d(_linked(drawn), focus)
    named = focus if named is None and len(focus) > 1 and len(shown) > _MOST_NAMED else named
    coordinates = place(drawn, shown, p) if pos is None else _given(pos, genes.names, shown)

    panels = []
    for (label, links), kept in zip(found.items(), drawn, strict=True):
        edges = counted(len(links.value), "edge" if kind == DIRECT else "co-expression edge")
        edges = edges if len(links.value) == len(kept.value) else f"strongest {len(kept.value):,} of {edges}"
        summary = f"{edges} {at_level(entry, fdr, label)}, on {len(_linked([kept])):,} of {p:,} genes"
        heading = f"{label}{title}"
        panels.append(Panel(f"{wrapped(heading, 45)}\n{summary}", kept, colouring(adata, entry, key, label, color)))
    canvas = Canvas(ax, graph_size(coordinates, len(panels)), len(panels))
    draw_graphs(canvas, panels, coordinates, genes.labels, legend=measure(kind), labels=named, focus=focus)
    return canvas.finish(show, save)


@shared_parameters
def layout(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    kind: str = "direct",
    fdr: float | None = None,
    key: str = "transnet",
) -> dict[str, np.ndarray]:
    """Place the genes by the edges of these targets together, for `pos=` of :func:`network` or for networkx.

    Parameters
    ----------
    $fitted
    $targets
    $kind
    $fdr
    $key

    Returns
    -------
    The coordinates of every gene, by name. Genes without an edge fill the space that is left.

    Examples
    --------
    $example_networks
    >>> ax = tn.pl.network(adata, pos=tn.pl.layout(adata), show=False)
    """
    entry = _store.read_networks(adata, key, kind)
    names = entry.genes.names
    drawn = [links.take(slice(MAX_EDGES)) for links in stored_links(entry, target, fdr).values()]
    return dict(zip(names, place(drawn, np.arange(len(names)), len(names)), strict=True))


def _around(names: np.ndarray) -> str:
    return f", around {', '.join(names) if len(names) <= _NAMED_IN_TITLE else counted(len(names), 'gene')}"


def _linked(networks: Sequence[Links]) -> np.ndarray:
    return np.unique(np.vstack([links.ends for links in networks]))


def _leading(links: Links, genes: np.ndarray, partners: int) -> Links:
    """The edges that are among the first so many of any of these genes."""
    ends = pd.Series(links.ends.ravel())
    ends = ends[ends.isin(genes)]
    return links.take(np.unique(ends.index[ends.groupby(ends).cumcount() < partners] // 2))


def _neighbourhood(links: Links, genes: np.ndarray, depth: int, partners: int) -> Links:
    for _ in range(depth):
        genes = np.union1d(genes, _leading(links, genes, partners).ends)
    return links.within(genes)


def _given(pos: Mapping[str, ArrayLike], names: np.ndarray, shown: np.ndarray) -> np.ndarray:
    coordinates = np.full((len(names), 2), np.nan)
    for gene in shown:
        coordinates[gene] = pos.get(names[gene], np.nan)
    if len(lacking := shown[~np.isfinite(coordinates[shown]).all(axis=1)]):
        raise ValueError(
            f"pos has no coordinates for {listing(names[lacking])}. {code('tn.pl.layout')} gives them for all genes."
        )
    return coordinates
