"""A colour for each gene: by its module, or by a column of `var`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._data.samples import in_memory
from transnet._utils.messages import unknown
from transnet._utils.terms import code

MODULE = "module"
NO_COLOUR = "#D0D0D0"
# Okabe and Ito's colours without the two of the edges, then Tol's muted and light ones.
CATEGORIES = (
    *("#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#332288", "#882255", "#999933", "#000000", "#EE8866", "#AA4499"),
    *("#44BB99", "#DDCC77", "#117733", "#FFAABB", "#99DDFF", "#BBCC33", "#663333", "#6699CC", "#EE3377", "#666666"),
)


class Colouring(NamedTuple):
    title: str
    colours: Sequence[np.ndarray]  # of the genes that are drawn, for each panel
    key: Any  # the colour of each category, or matplotlib's scale of numbers


def colouring(
    adata: AnnData, entry: _store.StoredNetworks, key: str, targets: Sequence[str], by: str, genes: np.ndarray
) -> Colouring:
    if by == MODULE and (modules_key := _store.derived_key(adata, "modules", entry, key)):
        found = _store.read_modules(adata, modules_key).select(targets).values()
        names = max((one.names for one in found), key=len)
        return _by_category(np.array([one.module[genes] for one in found]), names, "Module", _store.UNASSIGNED)
    if by == MODULE and by not in adata.var.columns:
        raise ValueError(f"These networks have no modules. Run {code('tn.tl.modules')} first.")
    if by not in adata.var.columns:
        raise unknown("color", by, [MODULE, *adata.var.columns])
    values = in_memory(adata.var[by]).set_axis(adata.var_names)
    is_number = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
    values, rows = values[~values.index.duplicated()].reindex(entry.genes.names), np.tile(genes, (len(targets), 1))
    if is_number:
        return _by_number(values.to_numpy(float, na_value=np.nan)[rows], by)
    column = pd.Categorical(values)
    return _by_category(column.codes[rows], list(map(str, column.categories)), by, "missing")


def category_colours(count: int) -> np.ndarray:
    """The colours of that many categories, and then that of none. Those beyond the palette have none."""
    return np.array([*CATEGORIES[:count], *[NO_COLOUR] * (max(count - len(CATEGORIES), 0) + 1)])


def _by_category(codes: np.ndarray, names: Sequence[str], title: str, none: str) -> Colouring:
    """A category beyond the palette takes a colour that no drawn gene has, the most frequent first."""
    colours, drawn = category_colours(len(names)), pd.Series(codes[codes >= 0]).value_counts().index
    spare = [colour for colour in CATEGORIES if colour not in colours[drawn]]
    for category, colour in zip(drawn[drawn >= len(CATEGORIES)], spare, strict=False):
        colours[category] = colour
    key = {names[category]: colours[category] for category in sorted(drawn) if colours[category] != NO_COLOUR}
    if (colours[codes] == NO_COLOUR).any():
        key[none if len(key) == len(drawn) else "others"] = NO_COLOUR
    return Colouring(title, list(colours[codes]), key)


def _by_number(values: np.ndarray, title: str) -> Colouring:
    from matplotlib import cm, colormaps

    scale = cm.ScalarMappable(cmap=colormaps["viridis"].with_extremes(bad=NO_COLOUR))
    return Colouring(title, [scale.to_rgba(np.ma.masked_invalid(own)) for own in values], scale)
