"""Part of an AnnData as an object of its own, however the whole is stored."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data import plain
from transnet._data.blocks import blocks, is_dask, stack
from transnet._data.samples import read_blocks
from transnet._data.units import LIBRARY_SIZE, library_sizes
from transnet._data.views import become, behind
from transnet._utils.messages import logger


def is_lazy(adata: AnnData) -> bool:
    """Whether `read_lazy` made this object."""
    return not isinstance(adata.obs, pd.DataFrame)


def table(annotations: Any) -> pd.DataFrame:
    """A copy in memory of `obs` or `var`."""
    return annotations.copy() if isinstance(annotations, pd.DataFrame) else plain.frame(annotations.to_memory())


def subset(adata: AnnData, rows: np.ndarray | None = None, columns: np.ndarray | None = None) -> AnnData:
    """A copy of `rows` by `columns`. Dask matrices stay lazy; of a backed one, only this part is loaded.

    Counts that lose genes get `obs["library_size"]`, so that they can still be normalised.
    """
    rows = np.arange(adata.n_obs) if rows is None else rows
    columns = np.arange(adata.n_vars) if columns is None else columns
    on_disk = adata.isbacked or is_lazy(adata)
    part = _on_disk_subset(adata, rows, columns) if on_disk else adata[rows, :][:, columns].copy()
    needs_sizes = len(columns) < adata.n_vars and part.X is not None and LIBRARY_SIZE not in part.obs
    if needs_sizes and (sizes := library_sizes(read_blocks(adata, rows))) is not None:
        part.obs[LIBRARY_SIZE] = sizes
    return part


def replace(adata: AnnData, contents: AnnData) -> None:
    """Change `adata` in place, and say so if that loads a backed one."""
    if adata.isbacked:
        raw = ", and its .raw stays there" if adata.raw is not None else ""
        logger.warning(
            f"Loaded the {contents.n_obs} samples x {contents.n_vars} genes that remain into memory. "
            f"{adata.filename.name} is unchanged{raw}."
        )
    become(adata, contents)


def writable(adata: AnnData, copy: bool) -> AnnData:
    """The object to write results to: a copy, or `adata` itself once it is no view."""
    if copy:
        return subset(adata)
    if adata.is_view or is_lazy(adata):
        replace(adata, subset(adata))
    return adata


def assemble(
    annotations: AnnData, matrices: Mapping[str | None, Any], rows: np.ndarray, columns: np.ndarray
) -> AnnData:
    """`rows` by `columns` of `annotations`, with only that part of `matrices` read: X under None, and the layers."""
    part = annotations[rows, :][:, columns].copy()
    for layer, stored in matrices.items():
        if layer is None:
            part.X = matrix_part(stored, rows, columns)
        else:
            part.layers[layer] = matrix_part(stored, rows, columns)
    return part


def _on_disk_subset(adata: AnnData, rows: np.ndarray, columns: np.ndarray) -> AnnData:
    # anndata allows no view of a backed view, so the annotations are cut from the parent.
    whole, all_rows, all_columns = behind(adata)
    slots = {slot: loaded(getattr(whole, slot)) for slot in ("obs", "var", "uns", "obsm", "varm")}
    has_x = "X" in whole.file if whole.isbacked else whole.X is not None
    matrices = {**whole.layers, **({None: whole.X} if has_x else {})}
    annotations = AnnData(obsp=dict(whole.obsp), varp=dict(whole.varp), **slots)
    part = assemble(annotations, matrices, all_rows[rows], all_columns[columns])
    if whole.raw is not None and not whole.isbacked:
        part.raw = AnnData(whole.raw.X[all_rows[rows]], var=table(whole.raw.var))
    return part


def loaded(value: Any) -> Any:
    """An annotation in memory. `read_lazy` leaves even the arrays in `uns` on disk."""
    if hasattr(value, "iloc"):
        return table(value)
    if isinstance(value, Mapping):
        return {key: loaded(item) for key, item in value.items()}
    return value.compute() if is_dask(value) else value


def matrix_part(stored: Any, rows: np.ndarray, columns: np.ndarray) -> Any:
    if not is_dask(stored):
        return stack(list(blocks(stored, rows, columns)))
    if not np.array_equal(columns, np.arange(stored.shape[1])):
        stored = stored[:, columns]
    return stored if np.array_equal(rows, np.arange(stored.shape[0])) else stored[rows]
