"""Lower the z scores of pairs whose evidence lies in a few samples, as it does where most values are tied at zero.

The correlation of two rarely expressed genes counts the samples that have both, so its tail is a Poisson variable's.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from transnet.ggm._conditioning import pair_residuals
from transnet.ggm._group import Group
from transnet.ggm._parallel import map_blocks, spans

# Skewness beyond this many standard errors marks a gene, and pairs beyond this z have their residuals looked at.
_SKEWED, _PROMISING_Z = 2.5, 2.5


def temper(
    z: np.ndarray,
    linear_z: np.ndarray,
    group: Group,
    lists: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    chosen: np.ndarray,
) -> np.ndarray:
    """Bound z, for two skewed genes, by the Poisson tail with the moments of their permutation distribution.

    `linear_z` is the partial correlation over its standard deviation under permutation.
    """
    n = group.size
    skew = np.where(np.abs(group.skew) > _SKEWED * np.sqrt(6 / n), group.skew, 0)
    skewed, tempered = np.flatnonzero(skew[first] * skew[second]), z.copy()
    tempered[skewed] = _bound(z[skewed], linear_z[skewed], (skew[first[skewed]] * skew[second[skewed]]) ** 2 / n)
    if group.parts is None:
        # Given other rare genes, what is left of a gene can lie in fewer samples still, and with either sign.
        promising = skewed[np.abs(tempered[skewed]) > _PROMISING_Z]
        parts = [promising[span] for span in spans(len(promising), 100_000 // n)]
        blocks = [(first[part], second[part], chosen[part]) for part in parts]
        excess = np.concatenate(map_blocks(_excess_kurtosis, blocks, group.rows, lists, label="Checking ties"))
        tempered[promising] = _bound(tempered[promising], linear_z[promising], excess)
    return tempered


def _excess_kurtosis(block: tuple[np.ndarray, ...], rows: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """That of the residuals' correlation under permutation."""
    squares = pair_residuals(rows, lists, *block) ** 2
    return np.maximum((squares**2).mean(axis=2) - 3, 0).prod(axis=0) / len(rows)


def _bound(z: np.ndarray, linear_z: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """A Poisson variable's excess kurtosis and its squared skewness are both one over its mean."""
    mean = 1 / np.maximum(excess, 1e-6)
    tail = special.gammainc(mean + np.abs(linear_z) * np.sqrt(mean), mean)
    largest = -special.ndtri(np.minimum(tail, 0.499))
    return np.clip(z, -largest, largest)
