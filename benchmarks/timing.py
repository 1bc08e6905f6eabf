"""What the speed benchmarks share."""

from __future__ import annotations

import timeit
from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import linalg


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeats))


def banded(p: int, n_target: int = 150, n_source: int = 300, sources: int = 5) -> AnnData:
    """The paper's banded graph in every group, drawn without a genes x genes matrix."""
    root = linalg.cholesky_banded(np.array([np.full(p, 2 * 0.6**lag) for lag in range(7, -1, -1)]))
    tissue = ["target"] * n_target + [f"source{k}" for k in range(sources) for _ in range(n_source)]
    values = linalg.solve_banded((0, 7), root, np.random.default_rng(0).normal(size=(p, len(tissue))))
    return AnnData(values.T.copy(), obs=pd.DataFrame({"tissue": pd.Categorical(tissue)}).rename(index=str))
