"""The one place that owns what transnet keeps in `uns`. docs/stored-format.md describes it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from transnet import _plain
from transnet._messages import listing, logger, unknown
from transnet._samples import Label, as_labels
from transnet._subset import is_lazy, loaded
from transnet.ggm._differences import Differences
from transnet.ggm._network import Network
from transnet.ggm._pairs import unscreened_genes

FORMAT_VERSION = 1
NETWORKS, EVALUATION, DIFFERENCES = "transnet", "transnet_evaluation", "transnet_differences"
_WRITERS = {"networks": "tn.tl.network", "evaluation": "tn.tl.evaluate", "differences": "tn.tl.compare"}
_SOURCE_COLUMNS = {
    "source": object,
    "n_samples": np.int32,
    "shared_donors": np.float64,
    "similarity": np.float64,
    "contribution": np.float64,
    "used": np.bool_,
    "note": object,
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
    """One key of `uns`."""

    params: dict[str, Any]
    genes: Genes
    content: Mapping[str, Any]

    @property
    def networks(self) -> dict[str, Mapping[str, Any]]:
        """By target, in the order of fitting."""
        return {str(self.content[at]["target"]): self.content[at] for at in sorted(self.content, key=int)}

    def select(self, target: Label | Iterable[Label] | None) -> dict[str, Mapping[str, Any]]:
        networks = self.networks
        wanted = list(networks) if target is None else as_labels(target)
        if not wanted:
            raise ValueError("target is empty. Name a target, or pass None for all.")
        for label in wanted:
            if label not in networks:
                raise unknown("target", label, networks)
        return {label: networks[label] for label in wanted}

    def single(self, target: Label | None) -> Mapping[str, Any]:
        networks = self.select(target)
        if len(networks) > 1:
            raise ValueError(f"There are {len(networks)} networks. Pass one of {listing(networks, 15)} as target.")
        return next(iter(networks.values()))


def check_writable(adata: AnnData, key: str, *, copy: bool = False) -> None:
    """Fail now, rather than after a long fit."""
    if not isinstance(key, str) or not key or "/" in key:
        raise ValueError(f"The key in uns must be text without '/', which h5ad reads as a path, not {key!r}.")
    if adata.isbacked and adata.is_view and not copy:
        raise ValueError("A view of a backed AnnData cannot hold a result. Pass copy=True, or use .to_memory() first.")


def read(adata: AnnData, key: str, kind: str = "networks") -> Entry:
    stored = adata.uns.get(key)
    if not _holds(stored, kind):
        others = [name for name, value in adata.uns.items() if _holds(value, kind)]
        hint = f"Pass key= as one of {listing(others)}." if others else f"Run {_WRITERS[kind]} first."
        raise ValueError(f"uns[{key!r}] holds no {kind}. {hint}")
    stored = loaded(stored) if is_lazy(adata) else stored
    if stored["format_version"] > FORMAT_VERSION:
        raise ValueError(f"uns[{key!r}] is from the newer transnet {stored['transnet_version']}. Upgrade to read it.")
    symbols = _plain.strings(stored["symbols"]) if "symbols" in stored else None
    params = {name: np.asarray(value).tolist() for name, value in stored["params"].items()}
    return Entry(params, Genes(_plain.strings(stored["genes"]), symbols), stored[kind])


def write(adata: AnnData, key: str, kind: str, params: Mapping[str, Any], genes: Genes, content: Mapping) -> None:
    """Store a new entry. A parameter that is None or empty is left out."""
    entry = {
        "format_version": FORMAT_VERSION,
        "transnet_version": version("transnet"),
        "params": {name: _plain.strings(v) if isinstance(v, list) else v for name, v in _given(params).items()},
        "genes": genes.names,
        kind: content,
    }
    adata.uns[key] = entry if genes.symbols is None else {**entry, "symbols": genes.symbols}


def add_networks(
    adata: AnnData, key: str, params: Mapping[str, Any], genes: Genes, networks: Sequence[Mapping[str, Any]]
) -> None:
    """Store networks, beside the other targets' if those have the same parameters and genes."""
    kept: dict[str, Mapping[str, Any]] = {}
    if _holds(adata.uns.get(key), "networks"):
        earlier, given = read(adata, key), _given(params)
        changed = [name for name in earlier.params | given if earlier.params.get(name) != given.get(name)]
        changed += [] if np.array_equal(earlier.genes.names, genes.names) else ["genes"]
        if changed:
            logger.warning(
                f"Replaced the networks of {listing(earlier.networks)} in uns[{key!r}], which had other "
                f"{', '.join(changed)}. Use key_added to keep both."
            )
        else:
            kept = earlier.networks
    elif key in adata.uns:
        logger.warning(f"Replaced uns[{key!r}], which held no networks.")
    kept |= {network["target"]: network for network in networks}
    write(adata, key, "networks", params, genes, {str(at): network for at, network in enumerate(kept.values())})


def encode_network(
    network: Network, order: np.ndarray, facts: Mapping[str, Any], sources: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """`order` is the position among the stored genes of each gene of the fit."""
    found, estimate = network.statistics, network.estimate
    symmetric = sparse.triu((estimate.standardised + estimate.standardised.T) / 2, format="coo")
    return {
        **facts,
        "penalty": float(estimate.penalty),
        "transfer_gain": float(estimate.transfer_gain),
        "scale": estimate.scale[np.argsort(order)],
        "precision": {**_positions(symmetric.row, symmetric.col, order), "value": symmetric.data},
        "unscreened": np.sort(order[unscreened_genes(len(order))]).astype(np.int32),
        "pairs": {
            **_positions(found.first, found.second, order),
            **{name: getattr(found, name).astype(np.float32) for name in ("partial_corr", "ci_low", "ci_high")},
            "z": found.z,
            "qval": network.qval,
            "qval_target": network.qval_target,
        },
        **({"sources": _table(sources)} if sources else {}),
    }


def encode_differences(found: Differences, order: np.ndarray) -> dict[str, np.ndarray]:
    partial = {name: getattr(found, name).astype(np.float32) for name in ("partial_corr_a", "partial_corr_b")}
    return {**_positions(found.first, found.second, order), **partial, "z": found.z, "qval": found.qval}


def source_columns(network: Mapping[str, Any]) -> dict[str, np.ndarray]:
    stored = network.get("sources") or _table([])
    return {name: np.asarray(stored[name], kind) for name, kind in _SOURCE_COLUMNS.items()}


def _table(sources: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    return {name: np.array([source[name] for source in sources], kind) for name, kind in _SOURCE_COLUMNS.items()}


def _positions(first: np.ndarray, second: np.ndarray, order: np.ndarray) -> dict[str, np.ndarray]:
    first, second = order.astype(np.int32)[first], order.astype(np.int32)[second]
    return {"first": np.minimum(first, second), "second": np.maximum(first, second)}


def _given(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None and value != []}


def _holds(stored: object, kind: str) -> bool:
    return isinstance(stored, Mapping) and "format_version" in stored and kind in stored
