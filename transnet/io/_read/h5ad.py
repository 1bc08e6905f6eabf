"""Part of an h5ad file or a zarr store, without loading the rest."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from anndata import AnnData
from anndata.io import read_elem, sparse_dataset

from transnet._data import plain
from transnet._data.blocks import blocks
from transnet._data.decide_units import library_sizes
from transnet._data.other_genes import OTHER_GENES, Columns, choose, joined
from transnet._data.size_factors import LIBRARY_SIZE
from transnet._data.subset import assemble, matrix_part
from transnet._genes.matching import GENE_SET_KEY
from transnet._utils.files import existing, suffix
from transnet._utils.messages import logger
from transnet.io._read.request import Request


def read_anndata_file(path: Path, request: Request) -> AnnData:
    with _opened(existing(path)) as store:
        slots = ("obs", "var", "uns", "obsm", "varm", "obsp", "varp")
        whole = AnnData(**{slot: read_elem(store[slot]) for slot in slots if slot in store})
        obs, rows = request.choose_samples(whole.obs, path.name)
        columns = np.arange(whole.n_vars)
        if request.genes is not None:
            columns, whole.uns[GENE_SET_KEY] = request.genes.select(whole)
        matrices = {name: _on_disk(store["layers"][name]) for name in store.get("layers", ())}
        matrices |= {None: _on_disk(store["X"])} if "X" in store else {}
        adata = assemble(whole, matrices, rows, columns)
        adata.obs, adata.var = plain.frame(obs), plain.frame(adata.var)
        needs_sizes = None in matrices and len(columns) < whole.n_vars and LIBRARY_SIZE not in obs
        if needs_sizes and (sizes := library_sizes(blocks(matrices[None], rows, np.arange(whole.n_vars)))) is not None:
            adata.obs[LIBRARY_SIZE] = sizes
        if None in matrices and len(columns) < whole.n_vars:
            rest = np.delete(np.arange(whole.n_vars), columns)
            others = [Columns(matrices[None], rows, rest)]
            if OTHER_GENES in whole.obsm:
                others.append(Columns(whole.obsm[OTHER_GENES], rows, np.arange(whole.obsm[OTHER_GENES].shape[1])))
            adata.obsm[OTHER_GENES] = joined(choose(others, adata.obs_names))
        if "raw/X" in store and request.genes is not None:
            logger.warning(f"The .raw of {path.name} holds all genes, so it was not loaded.")
        elif "raw/X" in store:
            stored = _on_disk(store["raw/X"])
            raw = matrix_part(stored, rows, np.arange(stored.shape[1]))
            adata.raw = AnnData(raw, var=plain.frame(read_elem(store["raw/var"])))
    return adata


def has_raw(path: Path) -> bool:
    with _opened(path) as store:
        return "raw/X" in store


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
    except (OSError, KeyError, RuntimeError, TypeError) as error:
        raise ValueError(f"{path.name} is damaged, or was written by a later anndata: {error}") from error
    finally:
        if isinstance(store, h5py.File):
            store.close()


def _on_disk(element: Any) -> Any:
    return element if hasattr(element, "shape") else sparse_dataset(element)
