"""Lower the z scores of pairs whose evidence lies in a few samples, as it does where most values are tied at zero.

The correlation of two rarely expressed genes counts the samples that have both, so its tail is a Poisson variable's.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from transnet._utils.parallel import map_blocks
from transnet.ggm._edges.conditioning import pair_residuals, residual_blocks
from transnet.ggm._edges.statistics import Partials
from transnet.ggm._groups.group import Group

# Skewness beyond this many standard errors marks a gene, and pairs beyond this z have their residuals looked at.
_SKEWED, _PROMISING_Z = 2.5, 2.5


def bound_for_ties(
    found: Partials, group: Group, lists: np.ndarray, first: np.ndarray, second: np.ndarray, chosen: np.ndarray
) -> Partials:
    """Bound z, for two skewed genes, by the Poisson tail with the moments of their permutation distribution."""
    n, skew = group.size, group.skew
    is_skewed = np.abs(skew) > _SKEWED * np.sqrt(6 / n)
    at = np.flatnonzero(is_skewed[first] & is_skewed[second])
    # The partial correlation over its standard deviation under permutation.
    linear_z = found.partial_corr[at] * np.sqrt(found.dof(at))
    z = _bound(found.z[at], linear_z, (skew[first[at]] * skew[second[at]]) ** 2 / n)
    # Given other rare genes, what is left of a gene can lie in fewer samples still, and with either sign.
    promising = np.flatnonzero(np.abs(z) > _PROMISING_Z)
    blocks = [(first[part], second[part], chosen[part]) for part in residual_blocks(at[promising], len(group.rows))]
    excess = np.concatenate(map_blocks(_excess_kurtosis, blocks, group.rows, lists, label="Checking ties")) / n
    z[promising] = _bound(z[promising], linear_z[promising], excess)
    lowered = z != found.z[at]
    return replace(found, tied=at[lowered].astype(np.int32), tied_z=z[lowered].astype(np.float32))


def _excess_kurtosis(block: tuple[np.ndarray, ...], rows: np.ndarray, lists: np.ndarray) -> np.ndarray:
    """That of the residuals' correlation under permutation, times the number of samples."""
    squares = pair_residuals(rows, lists, *block) ** 2
    return np.maximum((squares**2).mean(axis=2) - 3, 0).prod(axis=0)


def _bound(z: np.ndarray, linear_z: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """A Poisson variable's excess kurtosis and its squared skewness are both one over its mean."""
    mean = 1 / np.maximum(excess, 1e-6)
    tail = special.gammainc(mean + np.abs(linear_z) * np.sqrt(mean), mean)
    largest = -special.ndtri(np.minimum(tail, 0.499))
    return np.clip(z, -largest, largest)
