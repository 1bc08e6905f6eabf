"""The stored comparison of all targets' edges."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from anndata import AnnData

from transnet._store.entries import Entry, holds, read_entry, write_entry
from transnet._utils.terms import option, record

SHARING = "transnet_sharing"
_BY_TARGET = ("partial_corr", "is_edge", "stands_out")


@dataclass(frozen=True)
class StoredSharing(Entry):
    first: np.ndarray
    second: np.ndarray
    pval: np.ndarray
    qval: np.ndarray
    # Pairs x targets.
    partial_corr: np.ndarray
    is_edge: np.ndarray
    stands_out: np.ndarray

    @property
    def targets(self) -> list[str]:
        return self.params["targets"]

    @property
    def order(self) -> np.ndarray:
        """The pairs, with the clearest differences first."""
        return np.lexsort([self.pval, self.qval])

    @property
    def similarity(self) -> np.ndarray:
        """Targets x targets: the cosine between their partial correlations."""
        unit = self.partial_corr / np.maximum(np.linalg.norm(self.partial_corr, axis=0), 1e-12)
        return unit.T @ unit


_ARRAYS = [field.name for field in fields(StoredSharing)[len(fields(Entry)) :]]


def read_sharing(adata: AnnData, key: str) -> StoredSharing:
    params, genes, content = read_entry(adata, key, "sharing")
    arrays: dict[str, Any] = {name: np.asarray(content[name]) for name in _ARRAYS}
    arrays |= {name: arrays[name].reshape(-1, len(params["targets"])) for name in _BY_TARGET}
    return StoredSharing(params, genes, **arrays)


def write_sharing(adata: AnnData, key: str, found: StoredSharing) -> None:
    if key in adata.uns and not holds(adata.uns[key], "sharing"):
        raise ValueError(f"{record(key)} holds something other than sharing. Choose another {option('key_added')}.")
    content: Mapping[str, np.ndarray] = {name: getattr(found, name).ravel() for name in _ARRAYS}
    write_entry(adata, key, "sharing", found.params, found.genes, content)
