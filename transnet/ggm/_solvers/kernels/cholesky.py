"""Many small Cholesky factorisations, plain or greedily pivoted, within one semidefinite matrix of unit diagonal."""

import numpy as np

from transnet._utils.compile import kernel, step, whole

# A variable with less than this left of its variance is a combination of those before it, as far as single
# precision can tell.
DEPENDENT = 1e-5
_DEPENDENT, _ZERO = np.float32(DEPENDENT), np.float32(0)


@step
def _factorise(lower: np.ndarray, known: int, size: int, scale: np.ndarray) -> None:
    """Factorise rows `known` to `size` in place. `scale` is one over the diagonal, or zero for a dependent row."""
    for row in range(known, size):
        for column in range(row + 1):
            rest = lower[row, column]
            for k in range(column):
                rest -= lower[row, k] * lower[column, k]
            if column == row:
                scale[row] = 1.0 / np.sqrt(rest) if rest > DEPENDENT else 0.0
            lower[row, column] = rest * scale[column]


@kernel
def solve_on_supports(
    a: np.ndarray, other: np.ndarray, share: float, ridge: float, starts: np.ndarray, index: np.ndarray, rhs: np.ndarray
) -> np.ndarray:
    """Solve M[J, J] x = b for each column (J in `index`, b in `rhs`) of a compressed sparse matrix.

    M is (1 - share) a + share other + ridge I.
    """
    longest = 0
    for j in range(len(starts) - 1):
        longest = max(longest, starts[j + 1] - starts[j])
    lower, scale, x = np.empty((longest, longest)), np.empty(longest), np.empty(len(rhs))
    for j in range(len(starts) - 1):
        first, size = starts[j], starts[j + 1] - starts[j]
        for row in range(size):
            for column in range(row + 1):
                u, v = index[first + row], index[first + column]
                lower[row, column] = (1.0 - share) * a[u, v] + share * other[u, v]
            lower[row, row] += ridge
        _factorise(lower, whole(0), size, scale)
        for row in range(size):
            rest = rhs[first + row]
            for k in range(row):
                rest -= lower[row, k] * x[first + k]
            x[first + row] = rest * scale[row]
        for row in range(size - 1, -1, -1):
            x[first + row] *= scale[row]
            for k in range(row):
                x[first + k] -= lower[row, k] * x[first + row]
    return x


@kernel
def condition_pairs(
    a: np.ndarray, lists: np.ndarray, lengths: np.ndarray, first: np.ndarray, second: np.ndarray, chosen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's normalised Schur complement given the union of the lists in its row of `chosen`, and its rank."""
    most = chosen.shape[1] * lists.shape[1] + 2
    members, lower, scale = np.empty(most, np.int64), np.empty((most, most)), np.empty(most)
    result, rank, seen = np.empty(len(first)), np.empty(len(first), np.int64), np.empty(len(a), np.int64)
    for j in range(len(a)):
        seen[j] = -1
    size = 0
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        seen[i] = seen[j] = pair
        # Successive pairs share a gene, and so the leading rows of the factor.
        before, size, known = size, 0, whole(0)
        for which in range(chosen.shape[1]):
            for at in range(lengths[chosen[pair, which]]):
                member = lists[chosen[pair, which], at]
                if seen[member] != pair:
                    seen[member] = pair
                    known += known == size and size < before and members[size] == member
                    members[size] = member
                    size += 1
        members[size], members[size + 1] = i, j
        for row in range(known, size + 2):
            for column in range(row + 1):
                lower[row, column] = a[np.uint64(members[row]), np.uint64(members[column])]
        _factorise(lower, known, size + 2, scale)
        shared, own = lower[size + 1, size], lower[size + 1, size + 1]
        variance = shared * shared + own * own
        result[pair] = shared / np.sqrt(variance) if variance > DEPENDENT else 0.0
        rank[pair] = 0
        for k in range(size):
            rank[pair] += scale[k] > 0.0
    return result, rank


@step
def _eliminate(a: np.ndarray, pivot: int, size: int, work: np.ndarray) -> None:
    """Add a row to the factor in `work`, whose last three rows are the column's remainder, the diagonal and scratch."""
    row, shared, left, column = work[size], work[-3], work[-2], a[pivot]
    for c in range(len(a)):
        row[c] = column[c]
    # Four rows to a pass. Where fewer are left, the last stands in with a weight of zero.
    for k in range(0, size, 4):
        r0, r1, r2, r3 = work[k], work[min(k + 1, size - 1)], work[min(k + 2, size - 1)], work[min(k + 3, size - 1)]
        w0, w1 = r0[pivot], r1[pivot] if k + 1 < size else _ZERO
        w2, w3 = r2[pivot] if k + 2 < size else _ZERO, r3[pivot] if k + 3 < size else _ZERO
        for c in range(len(a)):
            row[c] -= w0 * r0[c] + w1 * r1[c] + w2 * r2[c] + w3 * r3[c]
    scale = np.float32(1) / np.sqrt(left[pivot])
    loading = shared[pivot] * scale
    for c in range(len(a)):
        value = row[c] * scale
        row[c] = value
        shared[c] -= loading * value
        left[c] -= value * value


@step
def _best_pivot(work: np.ndarray, bits: np.ndarray, least: float) -> int:
    """`bits` is the last row of `work` as integers, which have the same order and whose maximum uses SIMD."""
    shared, left, gain = work[-3], work[-2], work[-1]
    for c in range(len(gain)):
        gain[c] = shared[c] * shared[c] / left[c] if left[c] > _DEPENDENT else _ZERO
    largest, best = np.int32(0), np.int32(len(gain))
    for c in range(len(gain)):
        largest = max(largest, bits[c])
    # The first of those that tie but for the last few bits, so that rounding does not choose.
    largest = np.int32(largest - 8)
    for c in range(len(gain)):
        best = min(best, np.int32(c) if bits[c] >= largest else np.int32(len(gain)))
    return whole(best) if gain[best] > least else -1  # type: ignore[arg-type]


@kernel
def select_forward(
    a: np.ndarray, columns: np.ndarray, barred: np.ndarray, given: np.ndarray, least_gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, its `given` list without `barred`, extended while the k-th removes `least_gains[k]` of the rest.

    `a` is in single precision. Lists are rows padded with -1. The share that each entry removed comes with them.
    """
    most = len(least_gains)
    lists, gains = np.empty((len(columns), most), np.int64), np.empty((len(columns), most), np.float32)
    work = np.empty((most + 3, len(a)), np.float32)
    shared, left, bits = work[-3], work[-2], work[-1].view(np.int32)
    for at in range(len(columns)):
        j, size = columns[at], whole(0)
        column, diagonal = a[j], a[j, j]
        for c in range(len(a)):
            shared[c], left[c] = column[c], diagonal
        left[j] = left[barred[at]] = 0.0
        for k in range(most):
            lists[at, k], gains[at, k] = -1, 0.0
        for k in range(given.shape[1] + most):
            if size == most or shared[j] <= DEPENDENT:
                break
            pivot = given[at, k] if k < given.shape[1] else _best_pivot(work, bits, least_gains[size] * shared[j])
            if pivot >= 0 and left[pivot] > DEPENDENT:
                lists[at, size], gains[at, size] = pivot, shared[pivot] * shared[pivot] / left[pivot] / shared[j]
                _eliminate(a, pivot, size, work)
                size += 1
            elif k >= given.shape[1]:
                break
    return lists, gains
