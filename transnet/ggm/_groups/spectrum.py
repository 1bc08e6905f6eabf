"""How many components of a table stand out from noise."""

# A component must pass the largest eigenvalue of pure noise by this factor, which covers that value's own spread.

import numpy as np

MARGIN = 1.15
# Factors take at most a quarter of the samples.

SAMPLES_PER_FACTOR = 4


def most_factors(n: int, *, fixed: bool = False) -> int:
    """For n samples. A number that the user fixes may take half of them."""
    return n // (2 if fixed else SAMPLES_PER_FACTOR)


def count_spikes(values: np.ndarray, n: int, p: int, most: int, margin: float = MARGIN) -> int:
    """How many of the falling eigenvalues of a scatter of n samples and p genes pass the Marchenko-Pastur edge.

    The noise behind each is taken from it and the smaller ones.
    """
    k = np.arange(min(most, n - 1, p - 1))
    noise = np.cumsum(values[::-1])[::-1][k] / ((n - k) * (p - k))
    passing = values[k] > margin * noise * (np.sqrt(n - k) + np.sqrt(p - k)) ** 2
    return int(np.argmin(np.append(passing, False)))


class Spectrum:
    """The principal components of some rows, from the smaller of their two products."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows, self._wide = rows, rows.shape[0] <= rows.shape[1]
        values, vectors = np.linalg.eigh(rows @ rows.T if self._wide else rows.T @ rows)
        self.values, self._vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]

    def scores(self, count: int) -> np.ndarray:
        """Rows x the leading components, orthonormal."""
        vectors = self._vectors[:, :count]
        return vectors if self._wide else self._rows @ (vectors / np.sqrt(np.maximum(self.values[:count], 1e-12)))
