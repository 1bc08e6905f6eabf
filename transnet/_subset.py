"""Part of an AnnData as an object of its own, however the whole is stored."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _plain
from transnet._counts import LIBRARY_SIZE, library_sizes
from transnet._messages import logger
from transnet._samples import locate, read_blocks
from transnet._storage import is_dask, stack


def is_lazy(adata: AnnData) -> bool:
    """Whether `read_lazy` made this object."""
    return not isinstance(adata.obs, pd.DataFrame)


def table(annotations: Any) -> pd.DataFrame:
    """A copy in memory of `obs` or `var`."""
    return annotations.copy() if isinstance(annotations, pd.DataFrame) else _plain.frame(annotations.to_memory())


def subset(adata: AnnData, rows: np.ndarray | None = None, columns: np.ndarray | None = None) -> AnnData:
    """A copy of `rows` by `columns`. Dask matrices stay lazy; of a backed one, only this part is loaded.

    Counts that lose genes get `obs["library_size"]`, so that they can still be normalised.
    """
    rows = np.arange(adata.n_obs) if rows is None else rows
    columns = np.arange(adata.n_vars) if columns is None else columns
    part = _assemble(adata, rows, columns) if adata.isbacked or is_lazy(adata) else adata[rows, :][:, columns].copy()
    needs_sizes = len(columns) < adata.n_vars and part.X is not None and LIBRARY_SIZE not in part.obs
    if needs_sizes and (sizes := library_sizes(read_blocks(adata, rows))) is not None:
        part.obs[LIBRARY_SIZE] = sizes
    return part


def replace(adata: AnnData, contents: AnnData) -> None:
    """Change `adata` in place, as scanpy's filters do. The parent of a view and the file behind it are untouched."""
    if adata.isbacked:
        raw = ", and its .raw stays there" if adata.raw is not None else ""
        logger.warning(
            f"Loaded the {contents.n_obs} samples x {contents.n_vars} genes that remain into memory. "
            f"{adata.filename.name} is unchanged{raw}."
        )
    adata._init_as_actual(contents)


def writable(adata: AnnData, copy: bool) -> AnnData:
    """The object to write results to: a copy, or `adata` itself once it is no view."""
    if copy:
        return subset(adata)
    if adata.is_view or is_lazy(adata):
        replace(adata, subset(adata))
    return adata


def _assemble(adata: AnnData, rows: np.ndarray, columns: np.ndarray) -> AnnData:
    whole = adata._adata_ref if adata.is_view else adata
    has_x = "X" in whole.file if whole.isbacked else whole.X is not None
    # anndata allows no view of a backed view, so the annotations are cut from the parent.
    parent_rows = np.ravel(np.arange(whole.n_obs)[adata._oidx])[rows] if adata.is_view else rows
    parent_columns = np.ravel(np.arange(whole.n_vars)[adata._vidx])[columns] if adata.is_view else columns
    slots = {slot: loaded(getattr(whole, slot)) for slot in ("uns", "obsm", "varm")}
    annotations = AnnData(
        obs=table(whole.obs), var=table(whole.var), obsp=dict(whole.obsp), varp=dict(whole.varp), **slots
    )
    part = annotations[parent_rows, :][:, parent_columns].copy()
    if has_x:
        part.X = _matrix_part(adata, rows, columns, None)
    for layer in whole.layers:
        if layer is not None:
            part.layers[layer] = _matrix_part(adata, rows, columns, layer)
    if whole.raw is not None and not whole.isbacked:
        part.raw = AnnData(whole.raw.X[parent_rows], var=table(whole.raw.var))
    return part


def loaded(value: Any) -> Any:
    """An annotation in memory. `read_lazy` leaves even the arrays in `uns` on disk."""
    if isinstance(value, Mapping) and not hasattr(value, "iloc"):
        return {key: loaded(item) for key, item in value.items()}
    if hasattr(value, "iloc") and hasattr(value, "to_memory"):
        return table(value)
    return value.compute() if is_dask(value) else value


def _matrix_part(adata: AnnData, rows: np.ndarray, columns: np.ndarray, layer: str | None) -> Any:
    stored, stored_rows, stored_columns = locate(adata, layer)
    if not is_dask(stored):
        return stack(list(read_blocks(adata, rows, columns, layer)))
    if not np.array_equal(stored_columns[columns], np.arange(stored.shape[1])):
        stored = stored[:, stored_columns[columns]]
    return stored if np.array_equal(stored_rows[rows], np.arange(stored.shape[0])) else stored[stored_rows[rows]]
