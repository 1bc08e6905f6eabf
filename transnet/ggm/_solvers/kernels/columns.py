"""Passes over a group's genes, each of which is a row here, and the eigenvectors of their products."""

import numpy as np

from transnet._utils.compile import kernel


@kernel
def twice_the_ranks(genes: np.ndarray, order: np.ndarray, doubled: np.ndarray, tied_pairs: np.ndarray) -> None:
    """Fill `doubled`, in which tied values share their mean rank, and `tied_pairs`. `order` sorts each gene."""
    n = genes.shape[1]
    for gene in range(len(genes)):
        values, at, start, tied = genes[gene], order[gene], 0, 0
        for end in range(1, n + 1):
            if end == n or values[at[end]] != values[at[start]]:
                for k in range(start, end):
                    doubled[gene, at[k]] = start + end + 1
                tied += (end - start) * (end - start - 1) // 2
                start = end
        tied_pairs[gene] = tied


@kernel
def add_by_donor(genes: np.ndarray, factors: np.ndarray, at: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    """Add each value, times its gene's factor, to the column `at` of `sums`, and its square to `squares`.

    A sample whose `at` is negative is left out.
    """
    for gene in range(len(genes)):
        total = 0.0
        for sample in range(len(at)):
            if at[sample] >= 0:
                term = genes[gene, sample] * factors[gene]
                sums[gene, np.uint64(at[sample])] += term
                total += term * term
        squares[gene] += total


@kernel
def pick(
    products: np.ndarray, rows: np.ndarray, start: int, first: np.ndarray, second: np.ndarray, found: np.ndarray
) -> None:
    """Fill in the pairs of which a gene has one of the `rows` of `products`, whose columns begin with gene `start`."""
    for pair in range(len(first)):
        if rows[first[pair]] >= 0:
            found[pair] = products[rows[first[pair]], second[pair] - start]
        elif rows[second[pair]] >= 0:
            found[pair] = products[rows[second[pair]], first[pair] - start]


@kernel
def multiply_pairs(genes: np.ndarray, first: np.ndarray, second: np.ndarray, found: np.ndarray) -> None:
    for pair in range(len(first)):
        one, other, total = genes[first[pair]], genes[second[pair]], np.float32(0)
        for sample in range(len(one)):
            total += one[sample] * other[sample]
        found[pair] = total


@kernel
def keep_largest(
    tile: np.ndarray, first_gene: int, first_other: int, weights: np.ndarray, partners: np.ndarray
) -> None:
    """Put a tile of genes x others into each gene's falling `weights`, and its `partners`. No gene is its own.

    Of equal weights the earlier partner wins, so the order of the tiles does not matter.
    """
    for row in range(len(tile)):
        gene = first_gene + row
        best, whose = weights[gene], partners[gene]
        for column in range(tile.shape[1]):
            weight, other, slot = tile[row, column], first_other + column, len(best)
            if weight <= 0 or other == gene:
                continue
            while slot and (weight > best[slot - 1] or (weight == best[slot - 1] and other < whose[slot - 1])):
                slot -= 1
                if slot + 1 < len(best):
                    best[slot + 1], whose[slot + 1] = best[slot], whose[slot]
                best[slot], whose[slot] = weight, other


@kernel
def eigh(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """SciPy's keeps the other threads waiting, and NumPy's works in double precision only."""
    return np.linalg.eigh(matrix)
