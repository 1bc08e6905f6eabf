"""Which of the stored results were made from the networks that are stored now."""

import json
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

from anndata import AnnData

from transnet._data.samples import Label
from transnet._store.entries import holds, read_entry
from transnet._store.migrations import METHODS_IN_DIGESTS
from transnet._store.networks import StoredNetworks
from transnet._utils.messages import logger
from transnet._utils.terms import code, record


def keys_holding(adata: AnnData, kind: str) -> list[str]:
    return [key for key, stored in adata.uns.items() if holds(stored, kind)]


def written_by(adata: AnnData, key: str) -> str:
    """The release of transnet that stored an entry."""
    return str(adata.uns[key]["transnet_version"])


def fdr_levels(
    networks: StoredNetworks, fdr: float | None, target: Label | Iterable[Label] | None = None
) -> list[float]:
    """The FDR that was asked for, or else those of the targets' fits, ascending."""
    return sorted({one.fdr for one in networks.select(target).values()}) if fdr is None else [networks.level(fdr)]


def origin(networks: StoredNetworks, key: str) -> dict[str, Any]:
    """The parameters that tie a result to its fit: the key, and digests of the options and of each group's data."""
    params = networks.params | {"method": METHODS_IN_DIGESTS.get(method := networks.params["method"], method)}
    options = sorted((name, value) for name, value in params.items() if name != "fdr")
    data = {_digest(group) for network in networks.networks.values() for group in network.fingerprints.items()}
    return {"networks": key, "fit": _digest([*options, *networks.genes.names]), "data": sorted(data)}


def still_holds(params: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    """Whether a result with `params` is of the fit whose origin is `now`. That may since have gained targets."""
    return all(params[name] == now[name] for name in ("networks", "fit")) and set(params["data"]) <= set(now["data"])


def derived_key(adata: AnnData, kind: str, networks: StoredNetworks, key: str) -> str | None:
    """The key of the modules or the sharing of these networks. A result of an earlier fit is reported, not used."""
    stored = {name: read_entry(adata, name, kind)[0] for name in keys_holding(adata, kind)}
    if current := [name for name, params in stored.items() if still_holds(params, origin(networks, key))]:
        return min(current, key=lambda name: name != f"transnet_{kind}")
    for name in (name for name, params in stored.items() if params["networks"] == key):
        logger.warning(f"Left out {record(name)}, which is of an earlier fit. Run {code(f'tn.tl.{kind}')} again.")
    return None


def _digest(values: Iterable[object]) -> str:
    return sha256(json.dumps(list(values)).encode()).hexdigest()[:16]
