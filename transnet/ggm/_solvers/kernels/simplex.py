"""The parametric dual simplex for one column, on a working set of coordinates.

For a symmetric A, it follows the solutions of these two programmes as lam falls:

    minimise  sum w |x|                subject to  |b - A x| <= lam w
    maximise  b'y - lam sum w |y|      subject to  |A y| <= w

A basis has two sides of equal size: the support J, where x is not zero, and the tight constraints I, where y is not.
"""

from typing import NamedTuple

import numpy as np

from transnet._utils.compile import allocating_step, step, whole
from transnet.ggm._solvers.kernels import inverse as inv

SOLVED, INFEASIBLE, FULL, FAILED = 0, 1, 2, 3

_FAR = 1e300
_SMALLEST_PIVOT = 1e-9
_TIE = 1e-12
_DRIFT = 1e-10
# Events this near to a wanted penalty are rounding errors, as when many entries reach zero together with lam.
_SLACK = 2e-10
# Steps without progress before Bland's rule, which cannot cycle, takes over from the largest pivot.
_PATIENCE = 50


class Side(NamedTuple):
    """The support with x, or the tight constraints with y."""

    member: np.ndarray  # positions in the working set
    sign: np.ndarray
    value: np.ndarray
    rate: np.ndarray  # how `value` changes along the current step
    rows: np.ndarray  # the members' rows of A
    product: np.ndarray  # A x - b, or A y
    product_rate: np.ndarray
    free: np.ndarray  # 1 where the product is not held at its bound by the other side


# The primal and the dual side, the inverse of the basis, and scratch.
Space = tuple[Side, Side, np.ndarray, np.ndarray]


class Record(NamedTuple):
    """The basis at each penalty."""

    lam: np.ndarray  # as asked for, or where the path ended
    size: np.ndarray
    support: np.ndarray
    x: np.ndarray
    tight: np.ndarray
    y: np.ndarray


@allocating_step
def new_record(n_lams: int, capacity: int) -> Record:
    shape = (n_lams, capacity)
    sizes, support, tight = np.empty(n_lams, np.int64), np.empty(shape, np.int64), np.empty(shape, np.int64)
    return Record(np.empty(n_lams), sizes, support, np.empty(shape), tight, np.empty(shape))


@allocating_step
def new_space(capacity: int, width: int) -> Space:
    inverse, work = np.empty((capacity + 1, capacity + 1)), np.empty((3, max(width, capacity + 1)))
    return _new_side(capacity + 1, width), _new_side(capacity + 1, width), inverse, work


@allocating_step
def _new_side(capacity: int, width: int) -> Side:
    sign, value, rate = np.empty(capacity), np.empty(capacity), np.empty(capacity)
    product, product_rate, free = np.empty(width), np.empty(width), np.empty(width)
    for c in range(width):
        product[c], free[c] = 0.0, 1.0
    rows = np.empty((capacity, width))
    return Side(np.empty(capacity, np.int64), sign, value, rate, rows, product, product_rate, free)


@step
def _place(side: Side, at: int, member: int, sign: float, a: np.ndarray, working: np.ndarray) -> None:
    side.member[at], side.sign[at], side.value[at] = member, sign, 0.0
    row = working[member]
    for c in range(len(working)):
        side.rows[at, c] = a[row, np.uint64(working[c])]


@step
def _move(side: Side, to: int, at: int) -> None:
    side.member[to], side.sign[to], side.value[to] = side.member[at], side.sign[at], side.value[at]
    for c in range(len(side.product)):
        side.rows[to, c] = side.rows[at, c]


@step
def _advance(side: Side, size: int, length: float) -> None:
    for k in range(size):
        side.value[k] += length * side.rate[k]
    for c in range(len(side.product)):
        side.product[c] += length * side.product_rate[c]


@step
def _first_event(
    side: Side, size: int, w: np.ndarray, bound: float, closing: float, bland: bool, work: np.ndarray
) -> tuple[float, int, int, float]:
    """How far the side can go while the bounds `bound * w` on its product close in at the rate `closing * w`.

    Returns that length and either the slot whose value reaches zero, or the position that reaches a bound and the
    bound's sign. Of events that tie it takes the fastest, which is the largest pivot (Harris's ratio test).
    """
    width, product, rate, free = len(w), side.product, side.product_rate, side.free
    largest = closing * _SMALLEST_PIVOT
    for k in range(size):
        largest = max(largest, abs(side.rate[k]))
    floor = _SMALLEST_PIVOT * max(largest, 1.0 - closing)

    # `work` holds speed over distance, so that the nearest event is a maximum, and absent ones are zero.
    nearest = 0.0
    for c in range(width):
        edge, pace, margin = bound * w[c], closing * w[c], _TIE * bound * w[c] + 1e-30
        up, down = (pace + rate[c]) * free[c], (pace - rate[c]) * free[c]
        up, down = (up if up > floor else 0.0), (down if down > floor else 0.0)
        above, below = max(edge - product[c], 0.0) + margin, max(edge + product[c], 0.0) + margin
        upward = up * below > down * above
        work[c] = (up if upward else down) / (above if upward else below)
    for c in range(width):
        nearest = max(nearest, work[c])
    for k in range(size):
        if -side.sign[k] * side.rate[k] > floor:
            nearest = max(nearest, abs(side.rate[k]) / (max(side.sign[k] * side.value[k], 0.0) + 1e-30))
    if nearest == 0.0:
        return _FAR, -1, -1, 0.0

    reach = (1.0 + 1e-13) / nearest
    best, length, slot, position, sign = -_FAR, 0.0, -1, -1, 0.0
    for k in range(size):
        speed, distance = -side.sign[k] * side.rate[k], max(side.sign[k] * side.value[k], 0.0)
        merit = -float(side.member[k] + width * closing) if bland else speed
        if speed > floor and distance <= reach * speed and merit > best:
            best, length, slot = merit, distance / speed, k
    for c in range(width):
        if work[c] > 1e-3 * nearest:
            for direction in (1.0, -1.0):
                speed = closing * w[c] + direction * rate[c]
                distance = max(bound * w[c] - direction * product[c], 0.0)
                merit = -float(c + width * (1.0 - closing)) if bland else speed
                if speed > floor and distance <= reach * speed and merit > best:
                    best, length, slot, position, sign = merit, distance / speed, -1, c, direction
    return length, slot, position, sign


@step
def _primal_direction(
    primal: Side, dual: Side, inverse: np.ndarray, size: int, w: np.ndarray, work: np.ndarray
) -> float:
    """Set the rates of x as lam falls, and return how far they miss their equations."""
    for k in range(size):
        work[k] = dual.sign[k] * w[dual.member[k]]
    inv.times(inverse, size, work, primal.rate)
    inv.combine(primal.rows, size, primal.rate, primal.product_rate, len(w))
    drift = 0.0
    for k in range(size):
        drift = max(drift, abs(primal.product_rate[dual.member[k]] / work[k] - 1.0))
    return drift


@step
def _refine(
    primal: Side, dual: Side, inverse: np.ndarray, size: int, b: np.ndarray, w: np.ndarray, lam: float, work: np.ndarray
) -> None:
    """One round of iterative refinement of x and y, which overwrites the rates."""
    for k in range(size):
        at = dual.member[k]
        work[k] = b[at] - lam * dual.sign[k] * w[at]
        for m in range(size):
            work[k] -= primal.rows[m, at] * primal.value[m]
    inv.times(inverse, size, work, primal.rate)
    for k in range(size):
        at = primal.member[k]
        work[k] = primal.sign[k] * w[at]
        for m in range(size):
            work[k] -= dual.rows[m, at] * dual.value[m]
    inv.combine(inverse, size, work, dual.rate, size)
    for k in range(size):
        primal.value[k] += primal.rate[k]
        dual.value[k] += dual.rate[k]
    inv.combine(primal.rows, size, primal.value, primal.product, len(w))
    inv.combine(dual.rows, size, dual.value, dual.product, len(w))
    for c in range(len(w)):
        primal.product[c] -= b[c]


@step
def _refactorise(primal: Side, dual: Side, inverse: np.ndarray, size: int, work: np.ndarray) -> bool:
    for k in range(size):
        for m in range(size):
            inverse[k, m] = dual.rows[k, primal.member[m]]
    return inv.invert(inverse, size, work)


@step
def _dual_direction(primal: Side, dual: Side, inverse: np.ndarray, size: int, leaving: int, work: np.ndarray) -> int:
    """Set the rates of y once the support's slot `leaving` is zero or, if that is -1, slot `size` is newly tight."""
    if leaving >= 0:
        for k in range(size):
            dual.rate[k] = -primal.sign[leaving] * inverse[leaving, k]
        moving = size
    else:
        for k in range(size):
            work[k] = -dual.sign[size] * dual.rows[size, primal.member[k]]
        inv.combine(inverse, size, work, dual.rate, size)
        dual.rate[size] = dual.sign[size]
        moving = size + 1
    inv.combine(dual.rows, moving, dual.rate, dual.product_rate, len(dual.product))
    return moving


@step
def _exchange(
    dual: Side, inverse: np.ndarray, size: int, leaving: int, released: int, entering: int, work: np.ndarray
) -> None:
    """Update the inverse of A[I, J] for one of the four kinds of pivot."""
    column, row, spare = work[0], work[1], work[2]
    if entering >= 0:
        for k in range(size):
            spare[k] = dual.rows[k, entering]
        inv.times(inverse, size, spare, column)
    if leaving < 0:
        for k in range(size):
            row[k] = -dual.sign[size] * dual.rate[k]
        if entering >= 0:
            inv.grow(inverse, size, column, row, dual.sign[size] * dual.product_rate[entering])
        else:
            inv.replace_row(inverse, size, released, row, spare)
    elif entering >= 0:
        inv.replace_column(inverse, size, leaving, column, spare)
    else:
        inv.shrink(inverse, size, released, leaving, column, row)


@step
def _note(record: Record, at: int, lam: float, primal: Side, dual: Side, size: int, working: np.ndarray) -> None:
    record.lam[at], record.size[at] = lam, size
    for k in range(size):
        record.support[at, k], record.x[at, k] = working[primal.member[k]], primal.value[k]
        record.tight[at, k], record.y[at, k] = working[dual.member[k]], dual.value[k]


@step
def follow_path(
    a: np.ndarray, working: np.ndarray, b: np.ndarray, w: np.ndarray, lams: np.ndarray, record: Record, space: Space
) -> int:
    """Record the solution at each of the falling `lams`. `b` and `w` are already cut to the working set.

    If the path ends early, because it is infeasible or outgrows the record, its last point fills the rest.
    """
    width, capacity = len(working), record.x.shape[1]
    primal, dual, inverse, work = space
    scratch, widest = work[0], 0.0
    lam, size, done, stalled, status = lams[0], whole(0), whole(0), 0, FAILED
    for c in range(width):
        primal.product[c] = -b[c]
        lam, widest = max(lam, abs(b[c]) / w[c]), max(widest, w[c])

    for _ in range(10_000 + 50 * capacity * capacity):
        if _primal_direction(primal, dual, inverse, size, w, scratch) > _DRIFT:
            if not _refactorise(primal, dual, inverse, size, scratch):
                size = whole(0)
                break
            _refine(primal, dual, inverse, size, b, w, lam, scratch)
            _primal_direction(primal, dual, inverse, size, w, scratch)
        fall, leaving, tightening, side = _first_event(primal, size, w, lam, 1.0, stalled > _PATIENCE, scratch)
        if lam - fall <= lams[done] * (1.0 + 1e-11) + _SLACK / widest:
            _advance(primal, size, lam - lams[done])
            lam = lams[done]
            _refine(primal, dual, inverse, size, b, w, lam, scratch)
            _note(record, done, lam, primal, dual, size, working)
            done += 1
            if done == len(lams):
                return SOLVED
            continue
        _advance(primal, size, fall)
        lam -= fall

        if leaving >= 0:
            dual.free[primal.member[leaving]] = 1.0
        else:
            _place(dual, size, tightening, -side, a, working)
        moving = _dual_direction(primal, dual, inverse, size, leaving, scratch)
        rise, released, entering, sign = _first_event(dual, moving, w, 1.0, 0.0, stalled > _PATIENCE, scratch)
        if rise == _FAR or (size == capacity and leaving < 0 and entering >= 0):
            status = INFEASIBLE if rise == _FAR else FULL
            break
        _advance(dual, moving, rise)
        stalled = stalled + 1 if fall <= _TIE * lam and rise <= _TIE else 0

        _exchange(dual, inverse, size, leaving, released, entering, work)
        if leaving < 0:
            primal.free[tightening] = 0.0
        if entering >= 0:
            _place(primal, leaving if leaving >= 0 else size, entering, sign, a, working)
            dual.free[entering] = 0.0
            size = moving
        else:
            primal.free[dual.member[released]] = 1.0
            _move(dual, released, moving - 1)
            size = moving - 1
            if leaving >= 0:
                _move(primal, leaving, size)

    _refine(primal, dual, inverse, size, b, w, lam, scratch)
    for at in range(done, len(lams)):
        _note(record, at, lam, primal, dual, size, working)
    return status
