"""The last step of `transnet run`: the files of the results."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Final

import anndata
import h5py
import pandas as pd
from anndata import AnnData

import transnet as tn
from transnet._data import plain
from transnet._data.symbols import known_symbols
from transnet._utils.messages import listing

_H5AD, _GRAPHML = "network.h5ad", "network.graphml"
_TABLES: Final = ("edges", "nodes", "sources")
DATA_FILES = (_H5AD, _GRAPHML, *(f"{table}.tsv" for table in _TABLES))
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def drawings(options: SimpleNamespace, stems: Mapping[str, str]) -> dict[str, Callable[..., Any]]:
    """The plot for each file name."""
    if options.figures == "none":
        return {}
    plots: dict[str, Callable[..., Any]] = {"sources": tn.pl.sources, "hubs": tn.pl.hubs}
    for label, stem in stems.items():
        plots[f"network.{stem}"] = partial(tn.pl.network, target=label)
        plots[f"calibration.{stem}"] = partial(tn.pl.calibration, target=label)
    return {f"{name}.{options.figures}": plot for name, plot in plots.items()}


def check_exportable(adata: AnnData, groups: Iterable[str]) -> None:
    """Refuse now what could not be written after the fit."""
    symbols = known_symbols(adata)
    names = dict.fromkeys([*adata.var_names, *([] if symbols is None else symbols), *groups])
    if refused := [name for name in names if _NOT_IN_XML.search(name)]:
        raise ValueError(f"{_GRAPHML} cannot hold the control characters in {listing(refused)}. Rename them.")
    tables = {slot: {k: v for k, v in getattr(adata, slot).items() if hasattr(v, "iloc")} for slot in ("obsm", "varm")}
    _as_h5ad(AnnData(obs=adata.obs.copy(), var=adata.var.copy(), uns=dict(adata.uns), **tables))


def write_results(adata: AnnData, options: SimpleNamespace, stems: Mapping[str, str], folder: Path) -> None:
    (folder / _H5AD).write_bytes(_as_h5ad(adata))
    for table in _TABLES:
        tn.io.write_network(adata, folder / f"{table}.tsv", table=table, escape_formulas=not options.exact_names)
    tn.io.write_network(adata, folder / _GRAPHML)
    for name, draw in drawings(options, stems).items():
        draw(adata, show=False, save=folder / name)


def _as_h5ad(adata: AnnData) -> bytes:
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
        raise ValueError(f"{_H5AD} cannot hold the data's annotations: {error}") from error
    return content.getvalue()


def _with_plain_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _with_plain_text(item) for name, item in value.items()}
    if isinstance(value, pd.DataFrame):
        return plain.frame(value)
    return plain.categories(value) if isinstance(getattr(value, "dtype", None), pd.StringDtype) else value
