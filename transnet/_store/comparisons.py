"""The stored comparisons: of two groups, and of all targets' edges."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._genes.relations import Related
from transnet._store.entries import Entry, Genes, as_columns, given, holds, read_entry, write_entry
from transnet._store.pairs import decode_related, encode_related, positions
from transnet._utils.checks import check_choice
from transnet._utils.messages import logger
from transnet._utils.terms import code, option, record
from transnet.ggm import COEXPRESSION, DIRECT, KINDS, Differences, GeneRewiring

# Two comparisons that agree on this many pairs are of the same data.
_ENOUGH_PAIRS = 10_000
_COLUMNS = ("first", "second", "partial_corr_a", "partial_corr_b", "z", "qval")
SHARING = "transnet_sharing"
#: So many pairs, among half as many genes, give a cosine to about 0.1.
LEAST_FOR_SIMILARITY = 50
_BY_TARGET = ("partial_corr", "is_edge", "stands_out")


@dataclass(frozen=True)
class StoredComparison(Entry):
    _content: Mapping[str, Any]

    @property
    def kinds(self) -> tuple[str, ...]:
        return KINDS if COEXPRESSION in self._content else (DIRECT,)

    def pairs(self, kind: str = DIRECT) -> pd.DataFrame:
        """Every pair that was tested."""
        check_choice(kind, "kind", KINDS)
        columns = self._content if kind == DIRECT else self._part(kind)
        return pd.DataFrame({name: np.asarray(columns[name]) for name in _COLUMNS}, copy=False)

    @property
    def rewiring(self) -> pd.DataFrame:
        """A row for each gene."""
        return pd.DataFrame({name: np.asarray(column) for name, column in self._part("rewiring").items()})

    @property
    def rewired_modules(self) -> pd.DataFrame | None:
        """A row for each module of the groups together, if those tests were kept."""
        stored = self._content.get("rewired_modules")
        return None if stored is None else pd.DataFrame(as_columns({name: stored[name] for name in stored["columns"]}))

    @property
    def related(self) -> Related:
        return decode_related(self._content, len(self.genes.names))

    def _part(self, part: str) -> Mapping[str, Any]:
        if part not in self._content:
            raise ValueError(
                f"The comparison of {describe_groups(self.params)} is from an earlier transnet, and has only direct "
                f"edges. Run {code('tn.tl.compare')} again."
            )
        return self._content[part]


def read_comparison(adata: AnnData, key: str) -> StoredComparison:
    return StoredComparison(*read_entry(adata, key, "differences"))


def read_comparisons(adata: AnnData, key: str) -> dict[str, StoredComparison]:
    """The comparison at `key` and the earlier ones that made room for it, the latest first."""
    earlier = (f"{key}_{number}" for number in sorted(_numbers(adata, key), reverse=True))
    keys = [key, *(name for name in earlier if holds(adata.uns.get(name), "differences"))]
    return {name: read_comparison(adata, name) for name in keys}


def write_comparison(
    adata: AnnData,
    key: str,
    params: Mapping[str, Any],
    genes: Genes,
    found: Mapping[str, Differences],
    rewired: GeneRewiring,
    related: Related,
) -> None:
    if holds(adata.uns.get(key), "differences"):
        earlier = read_comparison(adata, key)
        is_repeat = earlier.params == given(params) and np.array_equal(earlier.genes.names, genes.names)
        if not (is_repeat and np.allclose(earlier.pairs()["z"][:_ENOUGH_PAIRS], found[DIRECT].z[:_ENOUGH_PAIRS])):
            kept = f"{key}_{max(_numbers(adata, key), default=0) + 1}"
            logger.warning(f"Moved the earlier comparison, of {describe_groups(earlier.params)}, to {record(kept)}.")
            adata.uns[kept] = adata.uns[key]
    content = _encode(found[DIRECT]) | {COEXPRESSION: _encode(found[COEXPRESSION])}
    content["rewiring"] = {"n_partners": rewired.n_partners, **rewired.change._asdict(), "qval": rewired.qval}
    write_entry(adata, key, "differences", params, genes, content | encode_related(related))


def add_rewired_modules(adata: AnnData, key: str, table: pd.DataFrame) -> None:
    # An h5ad file forgets the order of the columns.
    adata.uns[key]["differences"]["rewired_modules"] = as_columns({**table, "columns": table.columns})


def describe_groups(params: Mapping[str, Any]) -> str:
    return f"{params['a']!r} with {params['b']!r}"


def _encode(found: Differences) -> dict[str, Any]:
    numbers = {name: getattr(found, name).astype(np.float32) for name in _COLUMNS[2:]}
    return positions(found.first, found.second) | numbers


def _numbers(adata: AnnData, key: str) -> list[int]:
    return [int(found[1]) for name in adata.uns if (found := re.fullmatch(rf"{re.escape(key)}_([0-9]+)", str(name)))]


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
