"""The stored candidates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from anndata import AnnData
from scipy import sparse

from transnet._data import plain
from transnet._data.samples import Label
from transnet._store.entries import Entry, Genes, chosen, holds, read_entry, the_only, write_entry
from transnet._utils.terms import option, record
from transnet.ggm import Candidates

CANDIDATES = "transnet_candidates"
_OF_EACH_LIST = ("gene", "score", "pval", "own_z")


@dataclass(frozen=True)
class TargetCandidates:
    target: str
    names: np.ndarray  # of the lists
    missing: np.ndarray  # for each list, the names of its genes that were left out, as one text
    lists: sparse.csr_array  # lists x genes
    n_tested: int  # the genes that vary in the target
    found: Candidates

    def seeds_of(self, number: int) -> np.ndarray:
        return self.lists.indices[self.span_of(number)]

    def span_of(self, number: int) -> slice:
        """Where a list's genes are among the entries of all lists."""
        return slice(*self.lists.indptr[number : number + 2])


@dataclass(frozen=True)
class StoredCandidates(Entry):
    targets: dict[str, TargetCandidates]

    def select(self, target: Label | Iterable[Label] | None) -> dict[str, TargetCandidates]:
        return chosen(self.targets, target, "candidates")

    def single(self, target: Label | None) -> TargetCandidates:
        return the_only(self.targets, target, "candidates")


def read_candidates(adata: AnnData, key: str) -> StoredCandidates:
    params, genes, content = read_entry(adata, key, "candidates")
    found = (_decode(content[at], len(genes.names)) for at in sorted(content, key=int))
    return StoredCandidates(params, genes, {one.target: one for one in found})


def write_candidates(
    adata: AnnData, key: str, params: Mapping[str, Any], genes: Genes, found: Sequence[TargetCandidates]
) -> None:
    if key in adata.uns and not holds(adata.uns[key], "candidates"):
        raise ValueError(f"{record(key)} holds something other than candidates. Choose another {option('key_added')}.")
    write_entry(adata, key, "candidates", params, genes, {str(at): _encode(one) for at, one in enumerate(found)})


def _encode(one: TargetCandidates) -> dict[str, Any]:
    matrices = {"lists": one.lists, "support": one.found.support}
    stored = {name: getattr(one, name) for name in ("target", "names", "missing", "n_tested")}
    stored |= {name: getattr(one.found, name).ravel() for name in (*_OF_EACH_LIST, "seeds")}
    return stored | {name: {"data": m.data, "indices": m.indices, "indptr": m.indptr} for name, m in matrices.items()}


def _decode(stored: Mapping[str, Any], p: int) -> TargetCandidates:
    names, missing = (plain.strings(np.atleast_1d(stored[name])) for name in ("names", "missing"))
    lists, support = (
        sparse.csr_array(tuple(stored[name][part] for part in ("data", "indices", "indptr")), (rows, p))
        for name, rows in (("lists", len(names)), ("support", p))
    )
    best = {name: np.reshape(stored[name], (len(names), -1)) for name in _OF_EACH_LIST}
    found = Candidates(**best, seeds=np.reshape(stored["seeds"], (-1, lists.nnz)), support=support)
    return TargetCandidates(str(stored["target"]), names, missing, lists, int(stored["n_tested"]), found)
