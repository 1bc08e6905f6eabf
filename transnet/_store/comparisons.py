"""The stored comparisons of two groups."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._genes.relations import Related
from transnet._store.entries import Entry, Genes, given, holds, read_entry, write_entry
from transnet._store.pairs import decode_related, encode_related, positions
from transnet._utils.checks import check_choice
from transnet._utils.messages import logger
from transnet._utils.terms import code, record
from transnet.ggm import COEXPRESSION, DIRECT, KINDS, Differences, GeneRewiring

# Two comparisons that agree on this many pairs are of the same data.
_ENOUGH_PAIRS = 10_000
_COLUMNS = ("first", "second", "partial_corr_a", "partial_corr_b", "z", "qval")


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


def describe_groups(params: Mapping[str, Any]) -> str:
    return f"{params['a']!r} with {params['b']!r}"


def _encode(found: Differences) -> dict[str, Any]:
    numbers = {name: getattr(found, name).astype(np.float32) for name in _COLUMNS[2:]}
    return positions(found.first, found.second) | numbers


def _numbers(adata: AnnData, key: str) -> list[int]:
    return [int(found[1]) for name in adata.uns if (found := re.fullmatch(rf"{re.escape(key)}_([0-9]+)", str(name)))]
