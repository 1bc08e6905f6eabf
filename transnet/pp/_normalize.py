"""Counts and TPM to a log scale."""

from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from transnet._data.blocks import Block, is_dask
from transnet._data.samples import matrix, obs_column, read_blocks, read_chunks
from transnet._data.subset import subset, writable
from transnet._data.units import (
    LIBRARY_GENES,
    LIBRARY_SIZE,
    MAX_TPM_SUM,
    MIN_LIBRARY_GENES,
    Units,
    guess_units,
    has_negatives,
    row_sums,
)
from transnet._utils.checks import check_choice
from transnet._utils.messages import listing, logger, warn
from transnet._utils.terms import code, option
from transnet.pp._groups import chosen_groups


def normalize(
    adata: AnnData,
    groupby: str | None = None,
    *,
    units: Literal["auto", "counts", "tpm"] = "auto",
    library_size: str | None = None,
    keep_as: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Replace `X` by `log2(X + 1)`, after scaling counts to the median library size of their group.

    Parameters
    ----------
    adata
        Samples by genes. Sparse data stay sparse and Dask arrays stay lazy. A backed object needs `copy=True`.
    groupby
        The column of `obs` that holds the groups. Samples without a label form one more group.
    units
        `"counts"` are scaled and logged; `"tpm"`, which also suits FPKM, is only logged. `"auto"` takes whole numbers,
        and values whose sum in a sample is over 1.5 million, for counts. It leaves data as they are, with a warning,
        if they look logged: with negative values, or fractional with none above 30.
    library_size
        The column of `obs` that holds each sample's total count, or `"sum"` for the sum over the genes at hand. By
        default `obs["library_size"]`, which readers and filters keep, or else the sum, of at least 200 genes.
    keep_as
        The layer that keeps the input. By default `"counts"` or `"tpm"`.
    copy
        Return a copy instead of changing `adata`.

    Returns
    -------
    `None`, or the copy. Sets these fields:

    `X`
        The logged values.
    `layers["counts"]` or `layers["tpm"]`
        The input.
    `obs["library_size"]`, `obs["log_library_size"]`
        For counts: the totals, and their logarithm for `covariates=`.
    `uns["normalize"]`
        `units`, `groupby` and `layer`.
    """
    check_choice(units, "units", ("auto", "counts", "tpm"))
    groups = chosen_groups(adata, groupby)
    if adata.isbacked and not copy:
        raise ValueError(
            f"normalize cannot change a backed file. Select the genes first with "
            f"{code('tn.pp.select_gene_set')}, which keeps "
            f"the library sizes; or pass {option('copy', True)} to load everything; "
            "or open it with anndata.experimental.read_lazy."
        )
    rows = np.arange(adata.n_obs)
    found: Units = _guess(adata, library_size) if units == "auto" else units
    if found == "log":
        warn(
            f"X looks logged or normalised already, so normalize left it as it is. "
            f"If it is not, pass {option('units')}."
        )
        return subset(adata) if copy else None
    if units != "auto" and any(has_negatives(block) for block in read_blocks(adata, rows)):
        raise ValueError(f"X has negative values, so it does not hold {option('units', units)}.")
    if found == "tpm" and library_size is not None:
        raise ValueError(f"{option('library_size')} applies to {option('units', 'counts')} only.")
    layer = keep_as or found
    if layer in adata.layers and not _equals_x(adata, layer):
        raise ValueError(
            f"layers[{layer!r}] holds other values than X. Name another layer for the input with {option('keep_as')}."
        )
    sizes = _library_sizes(adata, library_size) if found == "counts" else np.ones(adata.n_obs)
    unlabelled = np.setdiff1d(rows, np.concatenate(list(groups.values())))
    factors = np.ones(adata.n_obs)
    for members in filter(len, [*groups.values(), unlabelled]):
        factors[members] = np.median(sizes[members]) / sizes[members]

    adata = writable(adata, copy)
    stored = matrix(adata)
    if is_dask(stored):
        meta = stored._meta.astype(_float_type(stored))
        logged = stored.map_blocks(partial(_log_dask_chunk, factors=factors), dtype=meta.dtype, meta=meta)
    else:
        logged = _log_scaled(stored, factors)
    adata.layers[layer] = stored
    # Assigning to a filled X can write into its array, which is now the layer.
    adata.X = None
    adata.X = logged
    if found == "counts":
        adata.obs[LIBRARY_SIZE], adata.obs["log_library_size"] = sizes, np.log2(sizes)
    adata.uns["normalize"] = {"units": found, "groupby": groupby or "", "layer": layer}
    logger.info(f"normalize took X for {found}, and kept it in layers[{layer!r}].")
    return adata if copy else None


def _guess(adata: AnnData, library_size: str | None) -> Units:
    units = guess_units(read_blocks(adata, np.arange(adata.n_obs)))
    if units != "tpm":
        return units
    # A few genes of estimated counts look like TPM, but their libraries do not.
    deep = LIBRARY_SIZE in adata.obs.columns and np.any(_sizes_in_obs(adata, LIBRARY_SIZE) > MAX_TPM_SUM)
    return "counts" if deep or library_size is not None else "tpm"


def _equals_x(adata: AnnData, layer: str) -> bool:
    rows = np.arange(adata.n_obs)
    pairs = zip(read_chunks(adata, rows), read_chunks(adata, rows, layer=layer), strict=True)
    return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)


def _sizes_in_obs(adata: AnnData, column: str) -> np.ndarray:
    return pd.to_numeric(obs_column(adata, column).astype(object), errors="coerce").to_numpy(float)


def _library_sizes(adata: AnnData, column: str | None) -> np.ndarray:
    if column is None:
        column = LIBRARY_SIZE if LIBRARY_SIZE in adata.obs.columns else "sum"
        summed = adata.n_vars if column == "sum" else adata.uns.get(LIBRARY_GENES, MIN_LIBRARY_GENES)
        if summed < MIN_LIBRARY_GENES:
            raise ValueError(
                f"{summed} genes are too few for library sizes: dividing by their sum would link them all. Normalise "
                f"with all genes, or name the column of obs that has the totals with {option('library_size')}. "
                f"{option('library_size', 'sum')} uses these genes anyway."
            )
    if column == "sum":
        sizes = np.concatenate([row_sums(block) for block in read_blocks(adata, np.arange(adata.n_obs))])
    else:
        sizes = _sizes_in_obs(adata, column)
    if np.any(empty := ~(np.isfinite(sizes) & (sizes > 0))):
        raise ValueError(
            f"{empty.sum()} samples have no positive library size: {listing(adata.obs_names[empty])}. Remove them "
            f"first, with {code('scanpy.pp.filter_cells(adata, min_counts=1)')} or, if they are missing, "
            f"{code('tn.pp.drop_missing')}."
        )
    return sizes


def _float_type(stored: Any) -> np.dtype:
    return np.result_type(stored.dtype, np.float32)


def _log_scaled(block: Block, factors: np.ndarray) -> Block:
    result = block.astype(_float_type(block))
    if sparse.issparse(result):
        result.sum_duplicates()
        values = result.data
        values *= np.repeat(factors, np.diff(result.indptr)) if result.format == "csr" else factors[result.indices]
    else:
        values = result
        values *= factors[:, None]
    np.log1p(values, out=values)
    values /= np.log(2)
    return result


def _log_dask_chunk(block: Block, factors: np.ndarray, block_info: Any = None) -> Block:
    return _log_scaled(block, factors[slice(*block_info[0]["array-location"][0])])
