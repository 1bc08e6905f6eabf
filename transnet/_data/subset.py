"""Part of an AnnData as an object of its own, however the whole is stored."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data import plain
from transnet._data.blocks import is_dask, matrix_part
from transnet._data.decide_units import library_sizes
from transnet._data.other_genes import OTHER_GENES, Columns, choose, joined
from transnet._data.samples import Genome
from transnet._data.size_factors import LIBRARY_SIZE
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

    Unlogged data that lose genes get `obs["library_size"]`, so that they can still be normalised, and a sample
    of the lost genes stays in `obsm`.
    """
    rows = np.arange(adata.n_obs) if rows is None else rows
    columns = np.arange(adata.n_vars) if columns is None else columns
    on_disk = adata.isbacked or is_lazy(adata)
    part = _on_disk_subset(adata, rows, columns) if on_disk else adata[rows, :][:, columns].copy()
    if len(columns) < adata.n_vars and part.X is not None:
        others = [some._replace(rows=some.rows[rows]) for some in outside(adata, columns)]
        note_lost_genes(part, Genome.of(adata, rows), others)
    return part


def note_lost_genes(part: AnnData, before: Genome, others: list[Columns]) -> None:
    """Keep the sample of the `others` and, if they are unlogged, the sums of the genes that there were `before`."""
    if LIBRARY_SIZE not in part.obs and (sizes := library_sizes(before.blocks())) is not None:
        part.obs[LIBRARY_SIZE] = sizes
    part.obsm[OTHER_GENES] = joined(others)


def raw_of(adata: AnnData) -> AnnData | None:
    """`.raw` as an object of its own, without a copy of its matrix."""
    whole, rows, _ = behind(adata)
    if whole.raw is None:
        return None
    raw = AnnData(whole.raw.X, obs=pd.DataFrame(index=plain.index(whole.obs_names)), var=table(whole.raw.var))
    return raw[rows] if adata.is_view else raw


def outside(
    adata: AnnData, columns: np.ndarray, layer: str | None = None, *, lost_before: bool = True
) -> list[Columns]:
    """A sample of the genes beyond `columns`: those of `adata`, and those that it lost before."""
    everyone, rest = np.arange(adata.n_obs), np.delete(np.arange(adata.n_vars), columns)
    # Those lost before come last, because the first cut is often of poorly measured genes.
    lost = Genome.lost_by(adata, everyone) if lost_before else None
    return choose(Genome.of(adata, everyone, layer, rest).parts + (lost.parts if lost else ()), adata.obs_names)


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
    slots = {slot: loaded(getattr(whole, slot)) for slot in ("obs", "var", "uns", "varm")}
    slots["obsm"] = {key: value if key == OTHER_GENES else loaded(value) for key, value in whole.obsm.items()}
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
