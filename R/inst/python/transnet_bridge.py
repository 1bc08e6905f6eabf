"""The Python half of the R package. It takes and returns only what reticulate converts the same way everywhere."""

from __future__ import annotations

import json
import logging
import warnings
from collections.abc import Mapping
from io import BytesIO
from logging.handlers import BufferingHandler
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem, write_elem
from scipy import sparse

import transnet as tn
from transnet._store import read_networks
from transnet._utils.terms import Terms, speaking

KEY = "transnet"


class RTerms(Terms):
    expressions: Mapping[str, str] = {
        "tn.pp.normalize": "transnet() with normalize = TRUE",
        "tn.pp.drop_missing": "drop_missing = TRUE",
        "tn.pp.filter_genes": "filter_genes = TRUE",
        "tn.pp.select_gene_set": "gene_set",
        "adata.var_names_make_unique()": "make.unique() on the names",
        "source=tn.io.download_go(organism)": 'gene_set_source = c("mouse.gaf", "go-basic.obo")',
    }

    def option(self, name: str, value: object) -> str:
        name = {"source": "gene_set_source", "layer": "assay"}.get(name, name)
        written = str(value).upper() if isinstance(value, bool) else json.dumps(value)
        return name if value is None else f"{name} = {written}"

    def record(self, key: str) -> str:
        return f"the result's ${key}"


def call(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Run a function of this module, and return what it said, so that R can signal that as its own conditions."""
    logger, log = logging.getLogger("transnet"), BufferingHandler(capacity=10**6)
    log.setLevel(logging.WARNING)
    logger.addHandler(log)
    with warnings.catch_warnings(record=True) as caught, speaking(RTerms()):
        warnings.simplefilter("default", UserWarning)
        try:
            outcome = {"value": globals()[name](**arguments)}
        except ValueError as error:
            outcome = {"error": str(error)}
        except Exception as error:
            outcome = {"error": f"{type(error).__name__}: {error}"}
        finally:
            logger.removeHandler(log)
    messages = [record.getMessage() for record in log.buffer]
    return outcome | {"messages": messages, "warnings": [str(warning.message) for warning in caught]}


def from_matrix(values: Any, obs: dict, var: dict, samples: list[str], genes: list[str]) -> AnnData:
    """`values` has genes in rows."""
    return AnnData(values.T, obs=_frame(obs, samples), var=_frame(var, genes))


def from_anndata(source: AnnData | str, layer: str | None) -> AnnData:
    """An object of our own, which the steps may change. It shares the matrix, which they never write to."""
    adata = tn.io.read_expression(source) if isinstance(source, str) else source.to_memory()
    if layer is not None and layer not in adata.layers:
        raise ValueError(f"Unknown assay {layer!r}. The layers are {[name for name in adata.layers if name]}.")
    values = adata.X if layer is None else adata.layers[layer]
    return AnnData(values, obs=adata.obs.copy(), var=adata.var.copy(), obsm=dict(adata.obsm))


def axes(adata: AnnData) -> dict[str, np.ndarray]:
    return _columns({"samples": adata.obs_names, "genes": adata.var_names, "columns": adata.obs.columns})


def fit(adata: AnnData, obs: dict, var: dict, groupby: str | None, steps: dict, options: dict) -> dict[str, Any]:
    for table, columns in ((adata.obs, obs), (adata.var, var)):
        for name, column in dict(columns).items():
            table[name] = _column(column)
    for step, arguments in dict(steps).items():
        grouping = {} if step == "select_gene_set" else {"groupby": groupby}
        getattr(tn.pp, step)(adata, **grouping, **dict(arguments))
    tn.tl.network(adata, groupby, **options)
    return _result(adata)


def read(path: str, key: str) -> dict[str, Any]:
    with h5py.File(path, "r") as file:
        adata = AnnData(uns=read_elem(file["uns"]) if "uns" in file else {})
    tn.get.sources(adata, key=key)  # says which keys hold networks, if this one does not
    adata.uns[KEY] = adata.uns[key]
    return _result(adata)


def table(stored: bytes, name: str, target: list[str], fdr: float) -> dict[str, np.ndarray]:
    return _columns(getattr(tn.get, name)(_unpack(stored), target, fdr=fdr))


def draw(stored: bytes, target: str, inches: list[float], dpi: float, options: dict) -> np.ndarray:
    """The picture as rows x columns x RGB, from 0 to 1."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(inches[0], inches[1]), dpi=dpi, layout="constrained")
    canvas = FigureCanvasAgg(figure)
    tn.pl.network(_unpack(stored), target, ax=figure.add_subplot(), **dict(options))
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3] / 255


def simulate(options: dict) -> dict[str, np.ndarray]:
    adata = tn.datasets.simulate(**dict(options))
    labels = {"genes": adata.var_names, "samples": adata.obs_names, "groups": adata.obs["tissue"]}
    return {"x": np.transpose(adata.X), "precision": np.asarray(adata.varp["precision"]), **_columns(labels)}


def _result(adata: AnnData) -> dict[str, Any]:
    entry = read_networks(adata, KEY)
    networks, names = entry.networks.values(), ("target", "n_samples", "correlation", "test", "penalty")
    facts = {name: [getattr(network, name) for network in networks] for name in names}
    tables = {name: getattr(tn.get, name)(adata) for name in ("edges", "hubs", "sources")} | {"targets": facts}
    tables |= {name: adata.uns[name] for name in ("removed_genes", "removed_samples") if name in adata.uns}
    return {
        "tables": {name: _columns(columns) for name, columns in tables.items()},
        "genes": np.asarray(entry.genes.names, str),
        "params": entry.params,
        "precision": [_triplets(network.precision) for network in networks],
        "stored": _pack(adata.uns[KEY]),
    }


def _pack(entry: dict) -> bytearray:
    with h5py.File(buffer := BytesIO(), "w") as file:
        write_elem(file, KEY, entry)
    return bytearray(buffer.getbuffer())


def _unpack(stored: bytes) -> AnnData:
    with h5py.File(BytesIO(stored), "r") as file:
        return AnnData(uns={KEY: read_elem(file[KEY])})


def _triplets(upper: sparse.coo_array) -> dict[str, np.ndarray]:
    return _columns({"i": upper.row + 1, "j": upper.col + 1, "x": upper.data})


def _frame(columns: dict, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: _column(column) for name, column in dict(columns).items()}, index=pd.Index(names))


def _column(column: Any) -> Any:
    return pd.Categorical.from_codes(column["codes"], column["levels"]) if isinstance(column, dict) else column.copy()


def _columns(columns: Any) -> dict[str, np.ndarray]:
    """In the types that R has: text, logical, integer and double."""
    types: dict[str, type] = {"b": np.bool_, "i": np.int32, "f": np.float64}
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    return {name: array.astype(types.get(array.dtype.kind, str)) for name, array in arrays.items()}
