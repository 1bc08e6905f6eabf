"""Scale and log the samples of a matrix, however it is stored."""

from functools import partial
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from transnet._data.blocks import Block, is_dask
from transnet._data.decide_units import numbers_in_obs
from transnet._data.other_genes import OTHER_GENES
from transnet._data.samples import matrix
from transnet._data.units import LIBRARY_SIZE, SIZE_FACTOR
from transnet.pp._scaling import Scaling


def apply_scaling(adata: AnnData, scaling: Scaling) -> None:
    """Give `adata` a new `X` and new other genes, and the size factors in `obs`. The old matrices are unchanged."""
    factors = np.nan_to_num(scaling.factors, nan=1)
    logged = _logged(matrix(adata), factors, scaling.to_log)
    # Assigning to a filled X can write into its array, which may be a layer too.
    adata.X = None
    adata.X = logged
    if OTHER_GENES in adata.obsm:
        factors = np.where(scaling.others_to_log, factors, 1)
        adata.obsm[OTHER_GENES] = _logged(adata.obsm[OTHER_GENES], factors, scaling.others_to_log)
    if (counted := np.isfinite(scaling.factors)).any():
        for column, values in ((LIBRARY_SIZE, scaling.totals), (SIZE_FACTOR, scaling.factors)):
            before = numbers_in_obs(adata, column) if column in adata.obs.columns else np.nan
            adata.obs[column] = np.where(counted, values, before)
        adata.obs["log_library_size"] = np.log2(np.where(scaling.totals > 0, scaling.totals, np.nan))


def _logged(stored: Any, factors: np.ndarray, chosen: np.ndarray) -> Any:
    if not is_dask(stored):
        return _log_block(stored, factors, chosen)
    meta = stored._meta.astype(_float_type(stored))
    return stored.map_blocks(partial(_log_dask_chunk, factors=factors, chosen=chosen), dtype=meta.dtype, meta=meta)


def _float_type(stored: Any) -> np.dtype:
    return np.result_type(stored.dtype, np.float32)


def _log_block(block: Block, factors: np.ndarray, chosen: np.ndarray) -> Block:
    result = block.astype(_float_type(block))
    if sparse.issparse(result):
        result.sum_duplicates()
        values = result.data
        factors, chosen = (
            np.repeat(by_row, np.diff(result.indptr)) if result.format == "csr" else by_row[result.indices]
            for by_row in (factors, chosen)
        )
    else:
        values, factors, chosen = result, factors[:, None], chosen[:, None]
    values /= factors
    np.maximum(values, 0, out=values, where=chosen)
    np.log1p(values, out=values, where=chosen)
    np.divide(values, np.log(2), out=values, where=chosen)
    return result


def _log_dask_chunk(block: Block, factors: np.ndarray, chosen: np.ndarray, block_info: Any = None) -> Block:
    rows = slice(*block_info[0]["array-location"][0])
    return _log_block(block, factors[rows], chosen[rows])
