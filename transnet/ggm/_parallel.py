"""Run a serial function over blocks of genes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import joblib

Result = TypeVar("Result")


def map_blocks(
    function: Callable[..., Result], blocks: Sequence[Any], *shared: Any, n_jobs: int | None = None
) -> list[Result]:
    """`[function(block, *shared) for block in blocks]` on `n_jobs` threads (None: every core)."""
    with ThreadPoolExecutor(joblib.effective_n_jobs(n_jobs or -1)) as pool:
        return list(pool.map(lambda block: function(block, *shared), blocks))
