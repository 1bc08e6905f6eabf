"""Prepare a group too large for memory: a pilot sample is prepared as usual, and takes on the whole group's sums."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import linalg

from transnet.ggm._groups import weights
from transnet.ggm._groups.group import Group
from transnet.ggm._groups.linear import design_matrix, rounding_error, standardise
from transnet.ggm._groups.scores import normal_scores

# A share of a sum of squares that subtraction cannot tell from zero.
_CANCELLED = 1e-10


def reduce_group(
    pilot: Group, values: np.ndarray, positions: np.ndarray, chunks: Iterable[np.ndarray], covariates: np.ndarray
) -> Group:
    """The whole group, whose finite samples come in `chunks`. `pilot` was prepared from `values`, at `positions`."""
    n, p = len(covariates), pilot.n_genes
    design, reference = design_matrix(covariates, n), None
    if pilot.correlation != "pearson":
        reference = np.sort(np.ascontiguousarray(values.T))

    def scores(samples: np.ndarray) -> np.ndarray:
        return samples if reference is None else normal_scores(samples, reference)

    own, q, centre = scores(values), design.shape[1], values.mean(axis=0)
    slopes = np.linalg.lstsq(design[positions], own)[0]
    unit = standardise(own - design[positions] @ slopes, rounding_error(own))[1]
    unit[unit == 0] = 1
    metric = weights.metric(pilot.rows)
    tails = weights.Tails.of(weights.distances((own - design[positions] @ slopes) / unit, metric), p)

    scatter, raw_cross, raw_squares, start = np.zeros((q + p, q + p)), np.zeros((q, p)), np.zeros(p), 0
    for chunk in chunks:
        here, shifted = design[start : start + len(chunk)], chunk - centre
        rows = (scores(chunk) - here @ slopes) / unit
        weight = tails.weights(weights.distances(rows, metric))
        weighted = np.hstack([here, rows]) * np.sqrt(weight)[:, None]
        scatter += weighted.T @ weighted
        raw_cross += here.T @ shifted
        raw_squares += np.einsum("ij,ij->j", shifted, shifted)
        start += len(chunk)

    left = raw_squares - np.einsum("ij,ij->j", raw_cross, raw_cross)
    scale = np.sqrt(np.where(left > _CANCELLED * raw_squares, left, 0) / n)
    scale[scale <= rounding_error(values)] = 0
    scatter = scatter[q:, q:] - scatter[q:, :q] @ np.linalg.solve(scatter[:q, :q], scatter[:q, q:])
    rows = standardise(_nearest_with_scatter(pilot.rows, scatter))[0] * (scale > 0)
    return replace(pilot, rows=rows, size=n - q + 1, scale=scale, donors=pilot.donors.among_others())


def _nearest_with_scatter(rows: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """The rows with exactly that scatter which are nearest to `rows`, up to scale (Procrustes)."""
    values, vectors = np.linalg.eigh(scatter)
    root = vectors * np.sqrt(np.maximum(values, 0))
    return linalg.polar(rows @ root)[0] @ root.T
