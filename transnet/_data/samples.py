"""The one place that reads samples out of an AnnData, however its matrix is stored."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from transnet._data.blocks import Block, blocks
from transnet._data.views import behind
from transnet._utils.messages import unknown
from transnet._utils.terms import option

Label = str | int | float
ALL_SAMPLES = "all"


def in_memory(column: Any) -> pd.Series:
    """A column of `obs` or `var` as a Series, also where `read_lazy` left it on disk."""
    return column if isinstance(column, pd.Series) else column.compute().to_series()


def obs_column(adata: AnnData, name: str) -> pd.Series:
    """A column of `obs`, in memory."""
    if name not in adata.obs.columns:
        raise unknown("obs column", name, adata.obs.columns)
    return in_memory(adata.obs[name])


def as_labels(labels: Label | Iterable[Label]) -> list[str]:
    """One label or several, as distinct strings."""
    several = isinstance(labels, Iterable) and not isinstance(labels, str)
    return list(dict.fromkeys(_label_text(label) for label in (labels if several else [labels])))  # type: ignore[union-attr]


def _label_text(label: object) -> str:
    # A missing label, or R, turns integer labels into floats.
    return str(int(label)) if isinstance(label, float | np.floating) and float(label).is_integer() else str(label)


def rows_by_label(labels: pd.Series) -> dict[str, np.ndarray]:
    column = pd.Categorical(labels)
    rows = {_label_text(label): np.flatnonzero(column.codes == k) for k, label in enumerate(column.categories)}
    return {label: found for label, found in rows.items() if len(found) and label.strip()}


def group_rows(
    adata: AnnData, groupby: str | None, groups: Label | Iterable[Label] | None = None
) -> dict[str, np.ndarray]:
    """The rows of each group that has samples, by label as text. Samples without a label are in no group."""
    rows = {ALL_SAMPLES: np.arange(adata.n_obs)} if groupby is None else rows_by_label(obs_column(adata, groupby))
    if groups is None:
        return rows
    wanted = as_labels(groups)
    for label in wanted:
        if label not in rows:
            raise unknown(f"group in obs[{groupby!r}]:", label, rows)
    return {label: rows[label] for label in wanted}


def matrix(adata: AnnData, layer: str | None = None) -> Any:
    """`X` or a layer, as it is stored."""
    if layer is not None:
        if layer not in adata.layers:
            raise unknown("layer", layer, [name for name in adata.layers if name is not None])
        return adata.layers[layer]
    if (stored := adata.X) is None:
        raise ValueError(f"adata.X is empty. Name a layer with {option('layer')}.")
    return stored


def read_blocks(
    adata: AnnData, rows: np.ndarray, columns: np.ndarray | None = None, layer: str | None = None
) -> Iterator[Block]:
    """Yield `rows` by `columns`, some rows at a time, in the stored type. Sparse data come as CSR."""
    whole, stored_rows, stored_columns = behind(adata)
    return blocks(
        matrix(whole, layer), stored_rows[rows], stored_columns if columns is None else stored_columns[columns]
    )


def read_chunks(
    adata: AnnData, rows: np.ndarray, columns: np.ndarray | None = None, layer: str | None = None
) -> Iterator[np.ndarray]:
    """Yield `rows` by `columns` as dense float64 arrays, a bounded number of values at a time."""
    for block in read_blocks(adata, rows, columns, layer):
        yield np.asarray(block.toarray() if sparse.issparse(block) else block, dtype=np.float64, order="C")


def read_values(
    adata: AnnData, rows: np.ndarray, columns: np.ndarray | None = None, layer: str | None = None
) -> np.ndarray:
    """`rows` by `columns` as one dense float64 array that the caller owns."""
    return np.concatenate(list(read_chunks(adata, rows, columns, layer)))
