"""The stored tests of pairs of genes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property, reduce
from typing import Any

import numpy as np

from transnet import ggm
from transnet._genes.relations import Related

# Correlations that no test rests on are stored as whole multiples of one over this, in two bytes.
_ROUNDED, _WHOLE = ("plain_corr", "source_corr"), 30_000
# A pair counts for at least its correlation in the target less this many standard errors, whatever the sources show.
_SURE_ERRORS = 3.0
# To compare millions of pairs with each of so many genes is quicker than to look them up in a table.
_FEW_GENES = 20


def encode_tests(tests: ggm.Tests, fdr: float) -> dict[str, Any]:
    stored = {field.name: getattr(tests.statistics, field.name) for field in fields(tests.statistics)}
    # Co-expression holds no gene fixed.
    if "n_given" in stored and not stored["n_given"].any():
        del stored["n_given"]
    if len(tests.marked):
        stored["marked"] = tests.marked
    if tests.pairs is not None:
        stored["n_pairs"] = np.bincount(tests.pairs[0], minlength=tests.n_genes).astype(np.int32)
        stored["second"] = tests.pairs[1].astype(np.min_scalar_type(tests.n_genes))
    if (ranking := tests.ranking) is not None:
        everywhere = np.ones(len(tests.statistics.partial_corr), np.float32)
        everywhere[ranking.at] = ranking.qval
        # Where most pairs have a q-value below 1, one for each takes less room than their positions do.
        are_few = 2 * len(ranking.qval) < len(everywhere)
        stored |= {"ranked": ranking.at, "qval": ranking.qval} if are_few else {"qval": everywhere}
    for name in _ROUNDED:
        if (corr := getattr(tests, name)) is not None:
            stored[name] = np.rint(corr.clip(-1, 1) * _WHOLE).astype(np.int16)
    for name in ("borrowing", "held_fixed"):
        if (part := getattr(tests, name)) is not None:
            stored[name] = part._asdict()
    if fdr < 1:
        at = tests.positions(fdr)
        bits = np.packbits(np.bincount(at, minlength=len(stored["partial_corr"])), bitorder="little")
        stored["edges"] = {"fdr": fdr, "bits": bits, "qval_target": tests.target_qvalues(at)}
    return {**stored, "total": tests.total}


@dataclass(frozen=True, eq=False)
class StoredTests(ggm.Tests):
    """Only the pairs that are asked for are decoded, and those that were edges in the fit need no ranking."""

    stored: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def decode(cls, stored: Mapping[str, Any], test: str, n_genes: int) -> "StoredTests":
        kind = ggm.Statistics if "z" in stored else ggm.Partials
        stored = {"n_given": np.broadcast_to(np.uint8(0), len(stored["partial_corr"])), **stored}
        return cls(
            n_genes,
            pairs=(stored["first"], stored["second"]) if "first" in stored else None,
            total=int(stored["total"]),
            statistics=kind(**{field.name: stored[field.name] for field in fields(kind)}),
            ranking=ggm.Ranking(stored.get("ranked"), stored["qval"]) if "qval" in stored else None,
            threshold_step=ggm.EDGE_TESTS[test].threshold_step,
            marked=stored.get("marked", np.empty(0, np.int32)),
            held_fixed=ggm.HeldFixed(**stored["held_fixed"]) if "held_fixed" in stored else None,
            borrowing=ggm.Borrowing(**stored["borrowing"]) if "borrowing" in stored else None,
            stored=stored,
        )

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(np.r_[0, self.stored["n_pairs"]]) if "n_pairs" in self.stored else super().starts

    def genes_at(self, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, second = super().genes_at(at)
        return first, self.stored["second"][at].astype(np.int64) if "n_pairs" in self.stored else second

    def with_genes(self, genes: np.ndarray) -> np.ndarray:
        """The ascending positions of the tested pairs that have one of these genes."""
        if self.pairs is not None:
            return np.flatnonzero(_has_one_of(genes, *self.pairs))
        starts, earlier = self.starts, np.arange(self.n_genes)
        as_first = [np.arange(starts[gene], starts[gene + 1]) for gene in genes]
        if "second" in self.stored:
            as_second = [np.flatnonzero(_has_one_of(genes, self.stored["second"][: starts[genes.max(initial=0)]]))]
        else:
            as_second = [starts[:gene] + gene - earlier[:gene] - 1 for gene in genes]
        found = np.sort(np.concatenate([earlier[:0], *as_first, *as_second]))
        return found[np.diff(found, prepend=-1) > 0]

    def positions(self, fdr: float, genes: np.ndarray | None = None) -> np.ndarray:
        """With `genes`, those of their edges alone."""
        if (listed := self.stored.get("edges")) and listed["fdr"] == fdr:
            bits = listed["bits"]
        else:
            is_edge = np.zeros(len(self.statistics.partial_corr), bool)
            is_edge[super().positions(fdr)] = True
            bits = np.packbits(is_edge, bitorder="little")
        if genes is None:
            return np.flatnonzero(np.unpackbits(bits, bitorder="little").view(bool))
        theirs = self.with_genes(genes)
        return theirs[(bits[theirs >> 3] >> (theirs & 7)) & 1 > 0]

    def target_qvalues(self, at: np.ndarray) -> np.ndarray:
        if not len(at):
            return np.empty(0)
        if listed := self.stored.get("edges"):
            byte, bit = np.divmod(at, 8)
            from_here = listed["bits"][byte] >> bit
            if (from_here & 1).all():
                # An edge's place in the list is the number of edges before it.
                up_to = np.cumsum(np.bitwise_count(listed["bits"]), dtype=np.int32)
                return listed["qval_target"][up_to[byte] - np.bitwise_count(from_here)]
        return super().target_qvalues(at)

    def columns(self, at: np.ndarray) -> dict[str, np.ndarray]:
        """The genes and the numbers of `get.edges`."""
        columns = edge_columns(self.numbers(at))
        if "plain_corr" in self.stored:
            columns |= {name: self._rounded(name, at).astype(float) for name in _ROUNDED}
            columns["borrowed"] = rests_on_sources(columns) & ("source_corr" in self.stored)
        return columns

    def strength(self, at: np.ndarray, z: np.ndarray) -> np.ndarray:
        """What a list is ordered by: the mean correlation in the target and in the sources, or else the size of z."""
        if self.borrowing is None or "source_corr" not in self.stored or not isinstance(self.statistics, ggm.Partials):
            return np.abs(z)
        own, weight = self.statistics.partial_corr[at].astype(float), self.borrowing.weight
        together = (1 - weight) * np.abs(own) + weight * self._rounded("source_corr", at) * np.sign(own)
        return np.maximum(together, np.abs(own) - _SURE_ERRORS * (1 - own**2) / np.sqrt(self.statistics.dof(at)))

    def _rounded(self, name: str, at: np.ndarray) -> np.ndarray:
        return self.stored[name][at] / np.float32(_WHOLE) if name in self.stored else np.full(len(at), np.nan)


def rests_on_sources(edges: Any) -> np.ndarray:
    """The pairs of a table that the sources helped, and whose interval in the target has room for zero."""
    return np.asarray((edges["qval"] < edges["qval_target"]) & (abs(edges["z"]) < ggm.Z_95))


def _has_one_of(genes: np.ndarray, *ends: np.ndarray) -> np.ndarray:
    """The mask of the pairs with one of these genes at any of the `ends`."""
    kind: Any = "sort" if len(genes) <= _FEW_GENES else "table"
    return reduce(np.logical_or, (np.isin(end, genes.astype(end.dtype), kind=kind) for end in ends))


def edge_columns(found: ggm.TestedPairs) -> dict[str, np.ndarray]:
    return {**vars(found), **positions(found.first, found.second)}


def positions(first: np.ndarray, second: np.ndarray) -> dict[str, np.ndarray]:
    return {"first": np.minimum(first, second).astype(np.int32), "second": np.maximum(first, second).astype(np.int32)}


def encode_related(related: Related) -> dict[str, Any]:
    stored: dict[str, Any] = {}
    if len(related.keys):
        first, second = np.array(np.divmod(related.keys, related.n_genes), np.min_scalar_type(related.n_genes))
        stored["related"] = {"first": first, "second": second, "relation": related.relation}
    if related.stretch is not None and related.stretch.any():
        stored["stretch"] = related.stretch
    return stored


def decode_related(stored: Mapping[str, Any], n_genes: int, genes: np.ndarray | None = None) -> Related:
    """With `genes`, only their pairs are listed."""
    pairs = stored.get("related", dict.fromkeys(("first", "second", "relation"), np.empty(0, int)))
    if genes is not None:
        theirs = np.flatnonzero(_has_one_of(genes, pairs["first"], pairs["second"]))
        pairs = {name: column[theirs] for name, column in pairs.items()}
    return Related(n_genes, keys_of(pairs, n_genes), pairs["relation"], stored.get("stretch"))


def keys_of(pairs: Mapping[str, np.ndarray], n_genes: int) -> np.ndarray:
    return pairs["first"].astype(np.int64) * n_genes + pairs["second"]
