"""The stored networks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from transnet import ggm
from transnet._data.samples import Label, as_labels
from transnet._store.entries import Entry, Genes, given, holds, positions, read_entry, write_entry
from transnet._store.tables import as_columns
from transnet._utils.messages import listing, logger, unknown

_SOURCE_COLUMNS = {
    "source": object,
    "n_samples": np.int32,
    "shared_donors": np.float64,
    "similarity": np.float64,
    "contribution": np.float64,
    "used": np.bool_,
    "note": object,
}
_PAIR_COLUMNS = ("first", "second", "partial_corr", "ci_low", "ci_high", "z", "qval", "qval_target", "stability")


@dataclass(frozen=True)
class StoredNetwork:
    """One target's network. Genes are positions among the stored genes."""

    target: str
    n_samples: int
    correlation: str
    test: str
    penalty: float
    transfer_gain: float
    _arrays: Mapping[str, Any]

    @property
    def n_genes(self) -> int:
        return len(self._arrays["scale"])

    @property
    def pairs(self) -> pd.DataFrame:
        """Every pair that was tested: `first`, `second`, and the numbers of `get.edges`."""
        stored = self._arrays["pairs"]
        return pd.DataFrame({name: stored[name] for name in _PAIR_COLUMNS if name in stored}, copy=False)

    @property
    def unscreened_pairs(self) -> pd.DataFrame:
        """A fair sample of `pairs`: those that were kept whatever their statistics."""
        pairs, genes = self.pairs, self._arrays["unscreened"]
        return pairs[np.isin(pairs["first"], genes) & np.isin(pairs["second"], genes)]

    def edges(self, fdr: float) -> pd.DataFrame:
        """The rows of `pairs` that are edges, strongest first."""
        pairs = self.pairs
        found = pairs[ggm.detected(self.test, pairs["z"].to_numpy(), pairs["qval"].to_numpy(), self.n_genes, fdr)]
        return found.sort_values("z", key=lambda z: -z.abs(), kind="stable")

    @property
    def precision(self) -> sparse.coo_array:
        """The upper triangle of the symmetrised estimate, in the units of the input."""
        stored, scale = self._arrays["precision"], self._arrays["scale"]
        first, second = stored["first"], stored["second"]
        return sparse.coo_array((stored["value"] / scale[first] / scale[second], (first, second)), (self.n_genes,) * 2)

    @property
    def sources(self) -> pd.DataFrame:
        stored = self._arrays.get("sources", {})
        return pd.DataFrame({name: np.asarray(stored.get(name, []), kind) for name, kind in _SOURCE_COLUMNS.items()})

    def with_stability(self, frequency: np.ndarray) -> Self:
        """With a frequency for each of `pairs`."""
        pairs = {**self._arrays["pairs"], "stability": frequency.astype(np.float32)}
        return replace(self, _arrays={**self._arrays, "pairs": pairs})


_FACTS = {"target": str, "n_samples": int, "correlation": str, "test": str, "penalty": float, "transfer_gain": float}


@dataclass(frozen=True)
class StoredNetworks(Entry):
    networks: dict[str, StoredNetwork]  # by target, in the order of fitting

    def select(self, target: Label | Iterable[Label] | None) -> dict[str, StoredNetwork]:
        wanted = list(self.networks) if target is None else as_labels(target)
        if not wanted:
            raise ValueError("target is empty. Name a target, or pass None for all.")
        for label in wanted:
            if label not in self.networks:
                raise unknown("target", label, self.networks)
        return {label: self.networks[label] for label in wanted}

    def single(self, target: Label | None) -> StoredNetwork:
        networks = self.select(target)
        if len(networks) > 1:
            raise ValueError(f"There are {len(networks)} networks. Pass one of {listing(networks, 15)} as target.")
        return next(iter(networks.values()))


def read_networks(adata: AnnData, key: str) -> StoredNetworks:
    params, genes, content = read_entry(adata, key, "networks")
    networks = (_decode(content[at]) for at in sorted(content, key=int))
    return StoredNetworks(params, genes, {network.target: network for network in networks})


def add_networks(
    adata: AnnData, key: str, params: Mapping[str, Any], genes: Genes, networks: Sequence[StoredNetwork]
) -> None:
    """Store networks, beside the other targets' if those have the same parameters and genes."""
    kept: dict[str, StoredNetwork] = {}
    if holds(adata.uns.get(key), "networks"):
        earlier, new = read_networks(adata, key), given(params)
        changed = [name for name in earlier.params | new if earlier.params.get(name) != new.get(name)]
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
    kept |= {network.target: network for network in networks}
    write_entry(adata, key, "networks", params, genes, {str(at): _encode(one) for at, one in enumerate(kept.values())})


def new_network(
    fit: ggm.Network, order: np.ndarray, sources: Sequence[Mapping[str, Any]], **facts: Any
) -> StoredNetwork:
    """`order` is the position among the stored genes of each gene of the fit."""
    found, estimate = fit.edges, fit.estimate
    symmetric = sparse.triu((estimate.standardised + estimate.standardised.T) / 2, format="coo")
    arrays = {
        "scale": estimate.scale[np.argsort(order)],
        "precision": {**positions(symmetric.row, symmetric.col, order), "value": symmetric.data},
        "unscreened": np.sort(order[ggm.unscreened_genes(len(order))]).astype(np.int32),
        "pairs": {
            **positions(found.first, found.second, order),
            **{name: getattr(found, name).astype(np.float32) for name in ("partial_corr", "ci_low", "ci_high")},
            **{name: getattr(found, name) for name in ("z", "qval", "qval_target")},
        },
    }
    if sources:
        arrays["sources"] = as_columns(pd.DataFrame(sources).astype(_SOURCE_COLUMNS))
    return StoredNetwork(**facts, penalty=estimate.penalty, transfer_gain=estimate.transfer_gain, _arrays=arrays)


def _decode(stored: Mapping[str, Any]) -> StoredNetwork:
    facts: dict[str, Any] = {name: kind(stored[name]) for name, kind in _FACTS.items()}
    return StoredNetwork(**facts, _arrays={name: value for name, value in stored.items() if name not in _FACTS})


def _encode(network: StoredNetwork) -> dict[str, Any]:
    return {name: kind(getattr(network, name)) for name, kind in _FACTS.items()} | dict(network._arrays)
