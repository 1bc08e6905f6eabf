"""The one place that reads samples out of an AnnData, however its matrix is stored."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from transnet._messages import unknown

Label = str | int | float
ALL_SAMPLES = "all"
CHUNK_VALUES = 2**23


def obs_column(adata: AnnData, name: str) -> pd.Series:
    """A column of `obs`, in memory."""
    if name not in adata.obs.columns:
        raise unknown("obs column", name, adata.obs.columns)
    column = adata.obs[name]
    return column if isinstance(column, pd.Series) else column.compute().to_series()


def as_labels(labels: Label | Iterable[Label]) -> list[str]:
    """One label or several, as distinct strings."""
    several = isinstance(labels, Iterable) and not isinstance(labels, str)
    return list(dict.fromkeys(_label_text(label) for label in (labels if several else [labels])))  # type: ignore[union-attr]


def _label_text(label: object) -> str:
    # A missing label, or R, turns integer labels into floats.
    return str(int(label)) if isinstance(label, float | np.floating) and float(label).is_integer() else str(label)


def group_rows(
    adata: AnnData, groupby: str | None, groups: Label | Iterable[Label] | None = None
) -> dict[str, np.ndarray]:
    """The rows of each group that has samples, by label as text. Samples without a label are in no group."""
    if groupby is None:
        rows = {ALL_SAMPLES: np.arange(adata.n_obs)}
    else:
        column = pd.Categorical(obs_column(adata, groupby))
        rows = {_label_text(label): np.flatnonzero(column.codes == k) for k, label in enumerate(column.categories)}
        rows = {label: found for label, found in rows.items() if len(found) and label.strip()}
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
        raise ValueError("adata.X is empty. Name a layer with layer=.")
    return stored


def read_chunks(
    adata: AnnData, rows: np.ndarray, columns: np.ndarray | None = None, layer: str | None = None
) -> Iterator[np.ndarray]:
    """Yield `rows` (ascending) by `columns` as dense float64 arrays, a bounded number of values at a time."""
    stored = matrix(adata, layer)
    step = max(CHUNK_VALUES // max(adata.n_vars, 1), 1)
    for start in range(0, len(rows), step):
        chunk = stored[rows[start : start + step]]
        if columns is not None:
            chunk = chunk[:, columns]
        if hasattr(chunk, "compute"):
            chunk = chunk.compute()
        yield np.array(chunk.toarray() if sparse.issparse(chunk) else chunk, dtype=np.float64, order="C")


def read_values(
    adata: AnnData, rows: np.ndarray, columns: np.ndarray | None = None, layer: str | None = None
) -> np.ndarray:
    """`rows` (ascending) by `columns` as one dense float64 array that the caller owns."""
    return np.concatenate(list(read_chunks(adata, rows, columns, layer)))
