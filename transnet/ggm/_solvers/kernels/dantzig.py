"""Solve columns of a Dantzig programme on growing working sets, and certify each answer on all coordinates."""

import numpy as np

from transnet._utils.compile import allocating_step, kernel, step, whole
from transnet.ggm._solvers.kernels.simplex import FAILED, FULL, INFEASIBLE, Record, follow_path, new_record, new_space

_TOLERANCE = 1e-8
_ROUNDING = 1e-14
_FIRST_WORKING_SET = 96
_FIRST_CAPACITY = 48


@step
def _press(
    a: np.ndarray,
    members: np.ndarray,
    values: np.ndarray,
    size: int,
    w: np.ndarray,
    bound: float,
    product: np.ndarray,
    pressure: np.ndarray,
) -> bool:
    """Add A @ values to `product`, raise `pressure` to the share of each bound in use, and tell if all bounds hold."""
    allowance = _TOLERANCE / 10
    for k in range(size):
        row, value = members[k], values[k]
        allowance += _ROUNDING * abs(value)
        for c in range(len(w)):
            product[c] += value * a[row, c]
    broken = 0
    for c in range(len(w)):
        share = abs(product[c]) / (bound * w[c] * (1.0 + _TOLERANCE) + allowance)
        pressure[c] = max(pressure[c], share)
        broken += share > 1.0
    return broken == 0


@allocating_step
def _certify(a: np.ndarray, b: np.ndarray, w: np.ndarray, record: Record, pressure: np.ndarray) -> bool:
    """Whether every recorded x and y is feasible on all coordinates, with no gap between their objectives."""
    product, optimal = np.empty(len(b)), True
    for c in range(len(b)):
        pressure[c] = 0.0
    for at in range(len(record.lam)):
        lam, size = record.lam[at], record.size[at]
        for c in range(len(b)):
            product[c] = -b[c]
        optimal &= _press(a, record.support[at], record.x[at], size, w, lam, product, pressure)
        for c in range(len(b)):
            product[c] = 0.0
        optimal &= _press(a, record.tight[at], record.y[at], size, w, 1.0, product, pressure)
        gap, magnitude = 0.0, 0.0
        for k in range(size):
            tight, y = record.tight[at, k], record.y[at, k]
            gap += w[record.support[at, k]] * abs(record.x[at, k]) - b[tight] * y + lam * w[tight] * abs(y)
            magnitude += abs(b[tight] * y)
        optimal &= abs(gap) <= _TOLERANCE * magnitude
    return optimal


@allocating_step
def _widen(working: np.ndarray, pressure: np.ndarray, wanted: int) -> np.ndarray:
    """The working set with the coordinates nearest to their bounds added, to make about `wanted`, or all of them."""
    p, low, high = len(pressure), 0.0, 1.0
    for c in range(p):
        high = max(high, pressure[c])
    for member in working:
        pressure[member] = 2.0 * high
    count = p
    for _ in range(30 if 3 * wanted < p else 0):
        middle, above = (low + high) / 2, 0
        for c in range(p):
            above += pressure[c] >= middle
        if above < wanted:
            high = middle
        else:
            low, count = middle, above
        if 4 * count <= 5 * wanted:
            break
    wider, filled = np.empty(count, np.int64), 0
    for c in range(p):
        if pressure[c] >= low:
            wider[filled] = c
            filled += 1
    return wider


@allocating_step
def _cut(values: np.ndarray, working: np.ndarray) -> np.ndarray:
    part = np.empty(len(working))
    for c in range(len(working)):
        part[c] = values[working[c]]
    return part


@allocating_step
def _first_working_set(a: np.ndarray, b: np.ndarray, w: np.ndarray, pressure: np.ndarray) -> np.ndarray:
    start = 0
    for c in range(len(b)):
        if abs(b[c]) > abs(b[start]):
            start = c
    for c in range(len(b)):
        pressure[c] = max(abs(a[start, c] * b[start]), abs(b[c])) / w[c]
    return _widen(np.empty(0, np.int64), pressure, whole(_FIRST_WORKING_SET))


@kernel
def solve_columns(
    a: np.ndarray, rhs: np.ndarray, w: np.ndarray, lams: np.ndarray, max_support: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Solve for each row b of `rhs`, at each penalty in its row of `lams`.

    Returns each one's status and least penalty reached, then the solutions, packed in the order (b, penalty):
    their sizes, their coordinates and their values.
    """
    count, n_lams = lams.shape
    status, reached, sizes = np.empty(count, np.int64), np.empty(count), np.empty((count, n_lams), np.int64)
    index, values = np.empty(count * n_lams * max_support, np.int64), np.empty(count * n_lams * max_support)
    p, pressure, filled = len(w), np.empty(len(w)), 0
    # This loop is not a step of its own, as each level of calls above `follow_path` optimises that once more.
    for j in range(count):
        b, capacity = rhs[j], min(_FIRST_CAPACITY, max_support)
        working = _first_working_set(a, b, w, pressure)
        while True:
            record, space = new_record(n_lams, capacity), new_space(capacity, len(working))
            status[j] = follow_path(a, working, _cut(b, working), _cut(w, working), lams[j], record, space)
            certified = _certify(a, b, w, record, pressure) and status[j] != FAILED
            if not certified or status[j] == INFEASIBLE:
                # Only the whole programme can show that there is no solution.
                if len(working) == p:
                    status[j] = status[j] if certified else FAILED
                    break
                working = _widen(working, pressure, p if certified else len(working) * 3 // 2)
            elif status[j] != FULL or capacity == max_support:
                break
            if status[j] == FULL:
                capacity = min(3 * capacity, max_support)
        reached[j] = record.lam[n_lams - 1]
        for at in range(n_lams):
            sizes[j, at] = record.size[at]
            for k in range(record.size[at]):
                index[filled], values[filled] = record.support[at, k], record.x[at, k]
                filled += 1
    return status, reached, sizes, index[:filled], values[:filled]
