"""What every entry of `uns` has, whatever its kind: a version, parameters and genes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data import plain
from transnet._data.samples import Label, as_labels
from transnet._data.subset import is_lazy, loaded
from transnet._store.migrations import migrated
from transnet._utils.checks import check_fraction
from transnet._utils.messages import listing, unknown
from transnet._utils.terms import code, option, record

FORMAT_VERSION = 4
NETWORKS, EVALUATION, DIFFERENCES = "transnet", "transnet_evaluation", "transnet_differences"
_Result = TypeVar("_Result")
_WRITERS = {
    "networks": "tn.tl.network",
    "evaluation": "tn.tl.evaluate",
    "differences": "tn.tl.compare",
    "modules": "tn.tl.modules",
    "sharing": "tn.tl.sharing",
    "candidates": "tn.tl.candidates",
}


@dataclass(frozen=True)
class Genes:
    """The genes of a result, in the order of `var`. Pairs and matrices refer to them by position."""

    names: np.ndarray
    symbols: np.ndarray | None

    @property
    def labels(self) -> np.ndarray:
        return self.names if self.symbols is None else self.symbols


@dataclass(frozen=True)
class Entry:
    params: dict[str, Any]
    genes: Genes

    def level(self, fdr: float | None) -> float:
        """The FDR that was asked for, or else that of the fit."""
        return check_fraction(self.params["fdr"] if fdr is None else fdr, "fdr", allow_one=True)


def chosen(
    results: Mapping[str, _Result], target: Label | Iterable[Label] | None, kind: str = ""
) -> dict[str, _Result]:
    """The results of these targets, or of all."""
    wanted = list(results) if target is None else as_labels(target)
    if not wanted:
        raise ValueError("target is empty. Name a target, or pass None for all.")
    for label in wanted:
        if label not in results:
            raise unknown(f"target with {kind}:" if kind else "target", label, results)
    return {label: results[label] for label in wanted}


def the_only(results: Mapping[str, _Result], target: Label | None, kind: str) -> _Result:
    """The result of this target, which may be left out if there is no other."""
    found = chosen(results, target, kind)
    if len(found) > 1:
        raise ValueError(f"{len(found)} targets have {kind}. Pass one of {listing(found, 15)} as target.")
    return next(iter(found.values()))


def positions_now(names: np.ndarray, now: pd.Index, axis: str, then: np.ndarray | None = None) -> np.ndarray:
    """Where stored genes or samples are now, or -1. They may share names as long as they are where they were `then`."""
    if then is not None and then.max() < len(now) and (now[then] == names).all():
        return then
    known = np.flatnonzero(now.isin(names))
    if now[known].has_duplicates:
        raise ValueError(f"{axis} repeats {listing(now[known][now[known].duplicated()])}. Make the names unique.")
    return np.append(known, -1)[now[known].get_indexer(names)]


def check_writable(adata: AnnData, key: str, *, copy: bool = False) -> None:
    """Fail now, rather than after a long fit."""
    if not isinstance(key, str) or not key or "/" in key:
        raise ValueError(f"The key in uns must be text without '/', which h5ad reads as a path, not {key!r}.")
    if adata.isbacked and adata.is_view and not copy:
        raise ValueError("A view of a backed AnnData cannot hold a result. Pass copy=True, or use .to_memory() first.")


def read_entry(adata: AnnData, key: str, kind: str) -> tuple[dict[str, Any], Genes, Mapping[str, Any]]:
    """The parameters, the genes and the content."""
    stored = adata.uns.get(key)
    if not holds(stored, kind):
        others = [name for name, value in adata.uns.items() if holds(value, kind)]
        hint = f"Pass {option('key')} as one of {listing(others)}." if others else f"Run {code(_WRITERS[kind])} first."
        raise ValueError(f"{record(key)} holds no {kind}. {hint}")
    stored = loaded(stored) if is_lazy(adata) else stored
    if stored["format_version"] > FORMAT_VERSION:
        raise ValueError(f"{record(key)} is from the newer transnet {stored['transnet_version']}. Upgrade to read it.")
    stored = migrated(stored)
    symbols = plain.strings(stored["symbols"]) if "symbols" in stored else None
    params = {name: np.asarray(value).tolist() for name, value in stored["params"].items()}
    return params, Genes(plain.strings(stored["genes"]), symbols), stored[kind]


def write_entry(adata: AnnData, key: str, kind: str, params: Mapping[str, Any], genes: Genes, content: Mapping) -> None:
    entry = {
        "format_version": FORMAT_VERSION,
        "transnet_version": version("transnet"),
        "params": {name: plain.strings(v) if isinstance(v, list) else v for name, v in given(params).items()},
        "genes": genes.names,
        kind: content,
    }
    adata.uns[key] = entry if genes.symbols is None else {**entry, "symbols": genes.symbols}


def given(params: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that are None or empty, which h5ad cannot hold."""
    return {name: value for name, value in params.items() if value is not None and value != []}


def holds(stored: object, kind: str) -> bool:
    return isinstance(stored, Mapping) and "format_version" in stored and kind in stored


@dataclass(frozen=True)
class StoredTable(Entry):
    table: pd.DataFrame


def read_table(adata: AnnData, key: str, kind: str) -> StoredTable:
    params, genes, columns = read_entry(adata, key, kind)
    return StoredTable(params, genes, pd.DataFrame(as_columns(columns), copy=False))


def write_table(adata: AnnData, key: str, kind: str, params: Mapping[str, Any], genes: Genes, table: Any) -> None:
    write_entry(adata, key, kind, params, genes, as_columns(table))


def as_columns(table: Any) -> dict[str, np.ndarray]:
    """Numbers as they are, and text as plain strings."""
    arrays = {name: np.asarray(column) for name, column in table.items()}
    return {name: array if array.dtype.kind in "biuf" else plain.strings(array) for name, array in arrays.items()}
