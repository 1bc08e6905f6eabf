"""How the kernels are compiled."""

from numba import njit

# Reordered sums let the loops use SIMD. The kernels that use these options take finite numbers only.
_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy", "fastmath": {"reassoc", "nsz", "contract", "nnan"}}

kernel = njit(**_OPTIONS)  # type: ignore[call-overload]
# A step is called from kernels alone, so it needs no Python wrapper, which saves compile time.
step = njit(**_OPTIONS, no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]
