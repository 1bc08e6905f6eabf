"""The stored tests of pairs of genes."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from transnet import ggm


def encode_tests(tests: ggm.Tests) -> dict[str, Any]:
    stored = {field.name: getattr(tests.statistics, field.name) for field in fields(tests.statistics)}
    if tests.pairs is not None:
        smallest = np.min_scalar_type(tests.n_genes)
        stored |= {"first": tests.pairs[0].astype(smallest), "second": tests.pairs[1].astype(smallest)}
    return stored if tests.prior is None else {**stored, "prior": tests.prior}


def decode_tests(stored: Mapping[str, Any], test: str, n_genes: int) -> ggm.Tests:
    kind = ggm.Statistics if "z" in stored else ggm.Partials
    statistics = kind(**{field.name: stored[field.name] for field in fields(kind)})
    pairs = (stored["first"], stored["second"]) if "first" in stored else None
    step = ggm.EDGE_TESTS[test].threshold_step
    return ggm.Tests(n_genes, pairs, statistics, stored.get("prior"), step, stored.get("qval"))


def edge_columns(found: ggm.TestedPairs, order: np.ndarray) -> dict[str, np.ndarray]:
    return {**vars(found), **positions(found.first, found.second, order)}


def positions(first: np.ndarray, second: np.ndarray, order: np.ndarray) -> dict[str, np.ndarray]:
    """Pairs of a fit's genes among the stored genes. `order` is the stored position of each gene of the fit."""
    first, second = order.astype(np.int32)[first], order.astype(np.int32)[second]
    return {"first": np.minimum(first, second), "second": np.maximum(first, second)}
