"""A short text that changes when a group's values do, but not with the order of its samples."""

import numpy as np

# Odd multipliers and a shift that mix all bits (those of SplitMix64).
_STEP, _MIXER, _SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9), np.uint64(31)


def digest(rows: np.ndarray, places: np.ndarray, covariates: np.ndarray) -> int:
    """That of some rows, with their genes moved to these `places`. The digests of a group's chunks add up."""
    count = len(places) + covariates.shape[1]
    multipliers = _mix(np.arange(1, count + 1, dtype=np.uint64) * _STEP) | np.uint64(1)
    parts = (rows, multipliers[places]), (covariates, multipliers[len(places) :])
    of_genes, of_covariates = (np.einsum("ij,j->i", _bits(values), by_column) for values, by_column in parts)
    return int(_mix(of_genes + of_covariates + _STEP).sum())


def _bits(values: np.ndarray) -> np.ndarray:
    """Single precision is all that counts."""
    with np.errstate(over="ignore"):
        single = np.add(values, 0.0, out=np.empty(values.shape, np.float32))  # which makes -0 into 0
    return np.fmax(single, -np.inf, out=single).view(np.uint32)  # which makes NaN into minus infinity


def as_text(digests: int) -> str:
    return f"{digests % 2**64:016x}"


def _mix(numbers: np.ndarray) -> np.ndarray:
    numbers = (numbers ^ (numbers >> _SHIFT)) * _MIXER
    return numbers ^ (numbers >> _SHIFT)
