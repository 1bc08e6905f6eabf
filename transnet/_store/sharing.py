"""The stored comparison of all targets' edges."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from anndata import AnnData

from transnet._store.entries import Entry, holds, read_entry, write_entry
from transnet._utils.checks import check_choice
from transnet._utils.terms import code, option, record
from transnet.ggm import COEXPRESSION, DIRECT, KINDS

SHARING = "transnet_sharing"
#: So many pairs, among half as many genes, give a cosine to about 0.1.
LEAST_FOR_SIMILARITY = 50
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
    def similarity(self) -> np.ndarray | None:
        """Targets x targets: the cosine between their values. None if the pairs are too few to support one."""
        if (
            len(self.first) < LEAST_FOR_SIMILARITY
            or len(np.union1d(self.first, self.second)) < LEAST_FOR_SIMILARITY / 2
        ):
            return None
        unit = self.partial_corr / np.maximum(np.linalg.norm(self.partial_corr, axis=0), 1e-12)
        return unit.T @ unit


_ARRAYS = [field.name for field in fields(StoredSharing)[len(fields(Entry)) :]]


def sharing_kinds(adata: AnnData, key: str) -> tuple[str, ...]:
    return KINDS if COEXPRESSION in read_entry(adata, key, "sharing")[2] else (DIRECT,)


def read_sharing(adata: AnnData, key: str, kind: str = DIRECT) -> StoredSharing:
    check_choice(kind, "kind", KINDS)
    params, genes, content = read_entry(adata, key, "sharing")
    if kind not in sharing_kinds(adata, key):
        raise ValueError(
            f"{record(key)} is from an earlier transnet, and has only direct edges. Run {code('tn.tl.network')} and "
            f"{code('tn.tl.sharing')} again."
        )
    arrays: dict[str, Any] = {name: np.asarray(content.get(kind, content)[name]) for name in _ARRAYS}
    arrays |= {name: arrays[name].reshape(-1, len(params["targets"])) for name in _BY_TARGET}
    return StoredSharing(params, genes, **arrays)


def write_sharing(adata: AnnData, key: str, found: Mapping[str, StoredSharing]) -> None:
    """`found` is by kind."""
    if key in adata.uns and not holds(adata.uns[key], "sharing"):
        raise ValueError(f"{record(key)} holds something other than sharing. Choose another {option('key_added')}.")
    content = {kind: {name: getattr(one, name).ravel() for name in _ARRAYS} for kind, one in found.items()}
    write_entry(adata, key, "sharing", found[DIRECT].params, found[DIRECT].genes, content.pop(DIRECT) | content)
