"""Python's records as the bytes of an HDF5 file, which R can save and hand back in any later version."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import h5py
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem, write_elem

from transnet_bridge.convert import from_r_table, texts, to_r_column


def pack(entries: Mapping[str, Any]) -> bytearray:
    with h5py.File(buffer := BytesIO(), "w") as file:
        for key, entry in entries.items():
            write_elem(file, key, entry)
    return bytearray(buffer.getbuffer())


def unpack(packed: bytes) -> dict[str, Any]:
    with h5py.File(BytesIO(packed), "r") as file:
        return {key: read_elem(file[key]) for key in file}


def pack_data(adata: AnnData) -> bytearray:
    tables = {"obs": table_entry(adata.obs), "var": table_entry(adata.var)}
    obsm = {key: table_entry(one) if isinstance(one, pd.DataFrame) else one for key, one in adata.obsm.items()}
    return pack({"X": adata.X, "obsm": _numbered(obsm), "uns": dict(adata.uns), **tables})


def unpack_data(packed: bytes) -> AnnData:
    parts = unpack(packed)
    obsm = {key: entry_table(one) if isinstance(one, dict) else one for key, one in _named(parts["obsm"]).items()}
    return AnnData(parts["X"], entry_table(parts["obs"]), entry_table(parts["var"]), parts["uns"], obsm=obsm)


def table_entry(table: pd.DataFrame) -> dict[str, Any]:
    return {"index": texts(table.index), **_numbered({name: to_r_column(column) for name, column in table.items()})}


def entry_table(entry: Mapping[str, Any]) -> pd.DataFrame:
    return from_r_table(_named(entry), list(entry["index"]))


def _numbered(values: Mapping[Any, Any]) -> dict[str, Any]:
    """HDF5 would read a slash in a user's name as a path."""
    return {"names": texts(values), **{str(at): value for at, value in enumerate(values.values())}}


def _named(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {name: entry[str(at)] for at, name in enumerate(entry["names"])}
