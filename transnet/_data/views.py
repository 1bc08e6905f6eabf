"""The only uses of anndata's private attributes. Its public API can neither look behind a view nor change one."""

import numpy as np
from anndata import AnnData


def behind(adata: AnnData) -> tuple[AnnData, np.ndarray, np.ndarray]:
    """The object that holds the data of `adata`, and the rows and columns that `adata` has in it.

    Asking a view for its X would copy, or read from disk, all of it.
    """
    if not adata.is_view:
        return adata, np.arange(adata.n_obs), np.arange(adata.n_vars)
    whole, rows, columns = behind(adata._adata_ref)
    return whole, np.ravel(rows[adata._oidx]), np.ravel(columns[adata._vidx])


def become(adata: AnnData, contents: AnnData) -> None:
    """Change `adata` in place, as scanpy's filters do. The parent of a view and the file behind it are untouched."""
    adata._init_as_actual(contents)
