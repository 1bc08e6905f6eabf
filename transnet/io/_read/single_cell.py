"""The formats of single cells: h5ad and zarr, of which only the wanted part is loaded, 10x Genomics and loom."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem, sparse_dataset
from scipy import sparse

from transnet._data import plain
from transnet._data.blocks import matrix_part
from transnet._data.other_genes import Columns, choose
from transnet._data.samples import Genome
from transnet._data.subset import assemble, note_lost_genes
from transnet._genes.matching import GENE_SET_KEY
from transnet._utils.files import existing, suffix
from transnet._utils.messages import listing, logger
from transnet.io._read.request import Request
from transnet.io._read.tables.annotations import gene_columns

_MATRIX = re.compile(r"(.*)matrix\.mtx(\.gz)?")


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
        if None in matrices and len(columns) < whole.n_vars:
            every = Columns(matrices[None], rows, np.arange(whole.n_vars))
            others = [every._replace(columns=np.delete(every.columns, columns))]
            others += lost.parts if (lost := Genome.lost_by(whole, rows)) else ()
            note_lost_genes(adata, Genome((every,)), choose(others, adata.obs_names))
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


def is_single_cell(path: Path) -> bool:
    return suffix(path) in (".h5", ".loom", ".mtx") or (path.is_dir() and any(path.glob("*matrix.mtx*")))


def read_cells(path: Path) -> AnnData:
    path, kind = existing(path), "loom" if suffix(path) == ".loom" else "10x Genomics"
    if kind == "loom" and not find_spec("loompy"):
        raise ValueError("Reading a loom file needs loompy: pip install loompy.")
    if suffix(path) == ".h5" and h5py.is_hdf5(path):
        _refuse_other_hdf5(path)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Variable names are not unique")  # reported below, with the names
            adata = _read(path)
    except (OSError, EOFError, KeyError, ValueError, IndexError, AttributeError, TypeError) as error:
        raise ValueError(f"Cannot read {path.name} in the format of {kind}: {error}") from error
    adata.obs, adata.var = plain.frame(adata.obs), gene_columns(plain.frame(adata.var).astype(object), path.name)
    return adata


def _refuse_other_hdf5(path: Path) -> None:
    """Many programs end their files in .h5. Those of 10x have a group with barcodes."""
    with suppress(OSError), h5py.File(path, "r") as file:  # a damaged file is reported when it is read
        if not any(f"{name}/barcodes" in file for name in file):
            remedy = "End its name in .h5ad." if "obs" in file else "Save the samples that you need as a table."
            source = ", as those of ARCHS4 do" if "data/expression" in file else ""
            raise ValueError(
                f"{path.name} is an HDF5 file, but not one of 10x Genomics: it holds {listing(file) or 'nothing'}"
                f"{source}. {remedy}"
            )


def _read_loom(path: Path) -> AnnData:
    """anndata no longer reads this format."""
    import loompy

    def table(attributes: Any, *titles: str) -> pd.DataFrame:
        columns = pd.DataFrame({key: values for key, values in attributes.items() if values.ndim == 1})
        names = next((title for title in titles if title in columns), None)
        return columns.set_index(names).rename_axis(None) if names else columns.rename(index=str)

    with loompy.connect(str(path), "r") as file:
        layers = {name: file.layers[name].sparse().T.tocsr() for name in file.layers.keys()}  # noqa: SIM118
        obs, var = table(file.ca, "CellID", "obs_names"), table(file.ra, "Gene", "var_names")
        return AnnData(layers.pop(""), obs=obs, var=var, layers=layers)


def _read(path: Path) -> AnnData:
    from scipy.io import mmread

    if suffix(path) == ".loom":
        return _read_loom(path)
    if suffix(path) == ".h5":
        import scanpy as sc

        return sc.read_10x_h5(path)
    matrices = sorted(path.glob("*matrix.mtx*")) if path.is_dir() else [path]
    if len(matrices) > 1:
        raise ValueError(f"it holds {len(matrices)} matrices. Give one of them, such as {matrices[0].name}.")
    if not (found := _MATRIX.fullmatch(matrices[0].name)):
        raise ValueError("a matrix.mtx needs that name, and its barcodes.tsv and features.tsv beside it.")
    barcodes, features = (_beside(matrices[0].parent, found[1], names) for names in ("barcodes", "features|genes"))
    # Version 2 names the file of genes otherwise, and gives them no types. Either version may be gzipped.
    var = features.reindex(columns=[1, 0, 2]).set_axis(["symbol", "gene_ids", "feature_types"], axis=1)
    var = var.assign(symbol=var["symbol"].fillna(var["gene_ids"])).dropna(axis=1).set_index("symbol").rename_axis(None)
    values = sparse.csr_matrix(mmread(matrices[0]).T, dtype="float32")
    adata = AnnData(values, pd.DataFrame(index=plain.index(barcodes[0])), var)
    return adata[:, var["feature_types"].to_numpy() == "Gene Expression"].copy() if "feature_types" in var else adata


def _beside(folder: Path, prefix: str, names: str) -> pd.DataFrame:
    pattern = re.compile(rf"{re.escape(prefix)}({names})\.tsv(\.gz)?")
    if not (found := sorted(file for file in folder.iterdir() if pattern.fullmatch(file.name))):
        raise ValueError(f"there is no {prefix}{names.partition('|')[0]}.tsv beside the matrix.")
    return pd.read_csv(found[0], sep="\t", header=None, dtype=object, keep_default_na=False)
