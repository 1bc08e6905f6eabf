"""Part of an h5ad file or a zarr store, without loading the rest."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from anndata import AnnData
from anndata.io import read_elem, sparse_dataset

from transnet import _plain
from transnet._counts import LIBRARY_SIZE, library_sizes
from transnet._gene_sets.matching import RECORD
from transnet._messages import logger
from transnet._storage import blocks, stack
from transnet._text import existing, suffix
from transnet.io._request import Request


def read_anndata_file(path: Path, request: Request) -> AnnData:
    with _opened(existing(path)) as store:
        slots = ("obs", "var", "uns", "obsm", "varm", "obsp", "varp")
        whole = AnnData(**{slot: read_elem(store[slot]) for slot in slots if slot in store})
        obs, rows = request.choose_samples(whole.obs, path.name)
        columns = np.arange(whole.n_vars)
        if request.genes is not None:
            columns, whole.uns[RECORD] = request.genes.select(whole)
        adata = whole[rows, :][:, columns].copy()
        adata.obs, adata.var = _plain.frame(obs), _plain.frame(adata.var)
        for name in store.get("layers", ()):
            adata.layers[name] = stack(list(blocks(_on_disk(store["layers"][name]), rows, columns)))
        if "X" in store:
            stored = _on_disk(store["X"])
            adata.X = stack(list(blocks(stored, rows, columns)))
            needs_sizes = len(columns) < whole.n_vars and LIBRARY_SIZE not in obs
            if needs_sizes and (sizes := library_sizes(blocks(stored, rows, np.arange(whole.n_vars)))) is not None:
                adata.obs[LIBRARY_SIZE] = sizes
        if "raw/X" in store and request.genes is not None:
            logger.warning(f"The .raw of {path.name} holds all genes, so it was not loaded.")
        elif "raw/X" in store:
            stored = _on_disk(store["raw/X"])
            raw = stack(list(blocks(stored, rows, np.arange(stored.shape[1]))))
            adata.raw = AnnData(raw, var=_plain.frame(read_elem(store["raw/var"])))
    return adata


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import zarr

    try:
        store: Any = zarr.open_group(path, mode="r") if suffix(path) == ".zarr" else h5py.File(path, "r")
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot read {path.name}: {error}") from error
    try:
        if "obs" not in store or "encoding-type" not in store["obs"].attrs:
            raise ValueError(f"{path.name} is not in anndata's current format. Read and write it again with anndata.")
        yield store
    finally:
        if isinstance(store, h5py.File):
            store.close()


def _on_disk(element: Any) -> Any:
    return element if hasattr(element, "shape") else sparse_dataset(element)
