"""How the kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import njit

# Reordered sums let the loops use SIMD. The kernels that use these options take finite numbers only.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "nsz", "contract", "nnan"}}

_STEP_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

# numba compiles a step once more for each literal that it is called with. These hide a literal from it.
whole: Callable[[int], int] = np.int64  # type: ignore[assignment]
flag: Callable[[bool], bool] = np.bool_  # type: ignore[assignment]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    return _compile(function, _OPTIONS)


def step(function: Function) -> Function:
    """A step is called from kernels alone, so it needs no Python wrapper, which saves compile time."""
    return _compile(function, {**_STEP_OPTIONS, "_nrt": False})


def allocating_step(function: Function) -> Function:
    """A step that makes arrays. Only it needs to count references, which is slow to compile."""
    return _compile(function, _STEP_OPTIONS)


def _compile(function: Function, options: dict[str, Any]) -> Function:
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:
        # Neither the install nor the home folder can be written, as in a container.
        return njit(**options)(function)
