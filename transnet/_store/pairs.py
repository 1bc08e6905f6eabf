"""The stored tests of pairs of genes."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from transnet import ggm
from transnet._genes.relations import Related

# Correlations that no test rests on are stored as whole multiples of one over this, in two bytes.
_ROUNDED, _WHOLE = ("plain_corr", "source_corr"), 30_000


def encode_tests(tests: ggm.Tests) -> dict[str, Any]:
    stored = {field.name: getattr(tests.statistics, field.name) for field in fields(tests.statistics)}
    # Co-expression holds no gene fixed.
    if "n_given" in stored and not stored["n_given"].any():
        del stored["n_given"]
    if len(tests.marked):
        stored["marked"] = tests.marked
    if tests.pairs is not None:
        smallest = np.min_scalar_type(tests.n_genes)
        stored["n_pairs"] = np.bincount(tests.pairs[0], minlength=tests.n_genes).astype(np.int32)
        stored["second"] = tests.pairs[1].astype(smallest)
    if tests.ranking is not None:
        stored |= _encode_ranking(tests.ranking, len(tests.statistics.partial_corr))
    for name in _ROUNDED:
        if (corr := getattr(tests, name)) is not None:
            stored[name] = np.rint(corr.clip(-1, 1) * _WHOLE).astype(np.int16)
    if tests.borrowing is not None:
        stored["borrowing"] = tests.borrowing._asdict()
    if tests.held_fixed is not None:
        stored["held_fixed"] = tests.held_fixed._asdict()
    return {**stored, "total": tests.total}


def _encode_ranking(ranking: ggm.Ranking, n_pairs: int) -> dict[str, np.ndarray]:
    """Where most pairs have a q-value below 1, one for each takes less room than their positions do."""
    if 2 * len(ranking.at) < n_pairs:
        return {"ranked": ranking.at, "qval": ranking.qval}
    qval = np.ones(n_pairs, np.float32)
    qval[ranking.at] = ranking.qval
    return {"qval": qval}


def decode_tests(stored: Mapping[str, Any], test: str, n_genes: int) -> ggm.Tests:
    kind, total = ggm.Statistics if "z" in stored else ggm.Partials, int(stored["total"])
    stored = {"n_given": np.zeros(len(stored["partial_corr"]), np.uint8), "marked": np.empty(0, np.int32), **stored}
    statistics = kind(**{field.name: stored[field.name] for field in fields(kind)})
    pairs = (stored["first"], stored["second"]) if "first" in stored else None
    if "n_pairs" in stored:
        pairs = np.repeat(np.arange(n_genes, dtype=stored["second"].dtype), stored["n_pairs"]), stored["second"]
    ranking = None
    if "qval" in stored:
        at = stored["ranked"] if "ranked" in stored else np.arange(len(stored["qval"]))
        ranking = ggm.Ranking(at, stored["qval"])
    held_fixed = ggm.HeldFixed(**stored["held_fixed"]) if "held_fixed" in stored else None
    plain, in_sources = [stored[name] / np.float32(_WHOLE) if name in stored else None for name in _ROUNDED]
    borrowing = ggm.Borrowing(**stored["borrowing"]) if "borrowing" in stored else None
    step = ggm.EDGE_TESTS[test].threshold_step
    return ggm.Tests(
        n_genes, pairs, total, statistics, ranking, step, stored["marked"], held_fixed, plain, in_sources, borrowing
    )


def edge_columns(found: ggm.TestedPairs) -> dict[str, np.ndarray]:
    return {**vars(found), **positions(found.first, found.second)}


def positions(first: np.ndarray, second: np.ndarray) -> dict[str, np.ndarray]:
    return {"first": np.minimum(first, second).astype(np.int32), "second": np.maximum(first, second).astype(np.int32)}


def encode_related(related: Related) -> dict[str, Any]:
    stored: dict[str, Any] = {}
    if len(related.keys):
        stored["related"] = positions(*np.divmod(related.keys, related.n_genes)) | {"relation": related.relation}
    if related.stretch is not None and related.stretch.any():
        stored["stretch"] = related.stretch
    return stored


def decode_related(stored: Mapping[str, Any], n_genes: int) -> Related:
    pairs = stored.get("related", dict.fromkeys(("first", "second", "relation"), np.empty(0, int)))
    keys = pairs["first"].astype(np.int64) * n_genes + pairs["second"]
    return Related(n_genes, keys, pairs["relation"], stored.get("stretch"))
