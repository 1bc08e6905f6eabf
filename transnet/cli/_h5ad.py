"""The data with their results as an h5ad file that R can read too."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import anndata
import h5py
import pandas as pd
from anndata import AnnData

from transnet._data import plain

H5AD = "network.h5ad"


def as_h5ad(adata: AnnData) -> bytes:
    """The file is made in memory, because HDF5 crashes the process when a write to a full disk fails."""
    # R's readers refuse the encoding that pandas 3's strings would get.
    for slot in (adata.uns, adata.obsm, adata.varm):
        slot.update(_with_plain_text(slot))
    adata.obs, adata.var = plain.frame(adata.obs), plain.frame(adata.var)
    content = BytesIO()
    try:
        with h5py.File(content, "w") as file, anndata.settings.override(allow_write_nullable_strings=False):
            anndata.io.write_elem(file, "/", adata)
            # They also refuse the marks of absent elements.
            for name in [name for name in file if file[name].attrs.get("encoding-type") == "null"]:
                del file[name]
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{H5AD} cannot hold the data's annotations: {error}") from error
    return content.getvalue()


def _with_plain_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _with_plain_text(item) for name, item in value.items()}
    if isinstance(value, pd.DataFrame):
        return plain.frame(value)
    return plain.categories(value) if isinstance(getattr(value, "dtype", None), pd.StringDtype) else value
