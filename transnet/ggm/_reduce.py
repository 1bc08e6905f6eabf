"""Stage 1 for a group too large for memory: a pilot sample is prepared, and takes on the whole group's sums."""

from collections.abc import Iterable

import numpy as np
from scipy import linalg

from transnet.ggm._arrays import design_matrix, dot_columns, rounding_error, standardise
from transnet.ggm._group import Group, Measured, Samples
from transnet.ggm._prepare import Bend, Tails, distances, metric, normal_scores, prepare

# A share of a sum of squares that subtraction cannot tell from zero.
_CANCELLED = 1e-10


def prepare_in_chunks(
    some: Samples, positions: np.ndarray, chunks: Iterable[np.ndarray], covariates: np.ndarray, correlation: str
) -> tuple[Measured, Group]:
    """The whole group, whose own and other genes come side by side in `chunks`. `some` are those at `positions`."""
    pilot, values = prepare(some, correlation), np.hstack([some.values, some.others])
    pilot_rows, (n, p) = np.hstack([pilot.rows, pilot.others], dtype=float), (len(covariates), values.shape[1])
    design = design_matrix(covariates, n)
    reference = None if pilot.correlation == "pearson" else np.sort(np.ascontiguousarray(values.T))

    bend = None if reference is None else Bend.of(values, normal_scores(values), design[positions])

    def scores(samples: np.ndarray, their_design: np.ndarray) -> np.ndarray:
        ranked = samples if reference is None else normal_scores(samples, reference)
        return ranked if bend is None else ranked - bend.at(their_design)

    own, q, centre = scores(values, design[positions]), design.shape[1], values.mean(axis=0)
    slopes = np.linalg.lstsq(design[positions], own)[0]
    unit = standardise(own - design[positions] @ slopes, rounding_error(own))[1]
    unit[unit == 0] = 1
    # A gene outside the network that the pilot dropped stays out.
    unit[pilot.n_genes :][~pilot.others.any(axis=0)] = np.inf
    inverse = metric(pilot_rows, p)
    tails = Tails.of(distances((own - design[positions] @ slopes) / unit, inverse), int(np.isfinite(unit).sum()))

    raw_scatter = np.zeros((pilot.n_genes, pilot.n_genes))
    scatter, raw_cross, raw_squares, start = np.zeros((q + p, q + p)), np.zeros((q, p)), np.zeros(p), 0
    for chunk in chunks:
        here, shifted = design[start : start + len(chunk)], chunk - centre
        rows = (scores(chunk, here) - here @ slopes) / unit
        weighted = np.hstack([here, rows]) * np.sqrt(tails.weights(distances(rows, inverse)))[:, None]
        scatter += weighted.T @ weighted
        raw_cross += here.T @ shifted
        raw_squares += dot_columns(shifted, shifted)
        raw_scatter += shifted[:, : pilot.n_genes].T @ shifted[:, : pilot.n_genes]
        start += len(chunk)

    left = raw_squares - dot_columns(raw_cross, raw_cross)
    scale = np.sqrt(np.where(left > _CANCELLED * raw_squares, left, 0) / n)
    scale[(scale <= rounding_error(values)) | np.isinf(unit)] = 0
    scatter = scatter[q:, q:] - scatter[q:, :q] @ np.linalg.solve(scatter[:q, :q], scatter[:q, q:])
    whole = standardise(_nearest_with_scatter(pilot_rows, scatter))[0] * (scale > 0)
    rows, others = np.hsplit(whole.astype(pilot.rows.dtype, order="F"), [pilot.n_genes])
    # The first column of the design is the intercept.
    measured, sums = Measured.of(some), raw_cross[0, : pilot.n_genes]
    raw = standardise(_nearest_with_scatter(measured.rows, raw_scatter - np.outer(sums, sums)))[0]
    measured = measured._replace(rows=(raw / np.sqrt(len(raw))).astype(np.float32))
    return measured, pilot.with_rows(rows, others=others, size=n - q + 1, scale=scale[: pilot.n_genes])


def _nearest_with_scatter(rows: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """The rows with exactly that scatter which are nearest to `rows`, up to scale (Procrustes)."""
    values, vectors = np.linalg.eigh(scatter)
    root = vectors * np.sqrt(np.maximum(values, 0))
    return linalg.polar(rows @ root)[0] @ root.T
