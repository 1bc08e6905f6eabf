"""Prepare a group too large for memory in one pass, keeping only rows that have its sums of squares and products."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import special

from transnet.ggm._group import Group
from transnet.ggm._prepare import REWEIGHTINGS, prepare, rounding_error, standardise, tail_weights, typical_distance
from transnet.ggm._validation import FOLDS


class _Transform:
    """The scores and sample weights of `prepare`, learnt from a pilot sample so that they apply chunk by chunk."""

    def __init__(self, pilot: np.ndarray, design: np.ndarray, correlation: str) -> None:
        self.sorted = None if correlation == "pearson" else np.sort(np.ascontiguousarray(pilot.T))
        scores, (n, p) = self._scores(pilot), pilot.shape
        root = np.ones((n, 1))
        for _ in range(REWEIGHTINGS):
            self.slopes = np.linalg.lstsq(design * root, scores * root)[0]
            residuals = scores - design @ self.slopes
            rows, scale = standardise(residuals * root, floor=rounding_error(scores))
            self.scale = np.where(scale > 0, scale, np.maximum(np.abs(scores[0]), 1))
            self.metric = np.linalg.inv(rows.T @ rows / n + p / n * np.eye(p))
            distance = self._distance(residuals / self.scale)
            self.typical = typical_distance(distance)
            root = np.sqrt(tail_weights(distance, self.typical, p))[:, None]
        self.recentring = np.linalg.lstsq(design * root, residuals / self.scale * root)[0]

    def __call__(self, samples: np.ndarray, design: np.ndarray) -> np.ndarray:
        """The weighted design and standardised samples, side by side."""
        rows = (self._scores(samples) - design @ self.slopes) / self.scale
        weights = tail_weights(self._distance(rows), self.typical, rows.shape[1])
        return np.hstack([design, rows - design @ self.recentring]) * np.sqrt(weights)[:, None]

    def _distance(self, rows: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", rows @ self.metric, rows)

    def _scores(self, samples: np.ndarray) -> np.ndarray:
        if self.sorted is None:
            return samples
        m = self.sorted.shape[1]
        table = special.ndtri((np.arange(2 * m + 1) + 1) / (2 * m + 2))
        pairs = zip(self.sorted, np.ascontiguousarray(samples.T), strict=True)
        return np.array([table[known.searchsorted(x, "left") + known.searchsorted(x, "right")] for known, x in pairs]).T


def reduce_group(
    chunks: Iterable[np.ndarray], covariates: np.ndarray, pilot: np.ndarray, pilot_rows: np.ndarray, correlation: str
) -> Group:
    """As `prepare`, for finite samples that come in `chunks`. `pilot` is those at the positions `pilot_rows`."""
    n, p = len(covariates), pilot.shape[1]
    if correlation == "auto":
        correlation = prepare(pilot, covariates=covariates[pilot_rows]).correlation
    design = np.column_stack([np.ones(n), standardise(covariates - covariates.mean(axis=0))[0]])
    transform, centre, q = _Transform(pilot, design[pilot_rows], correlation), pilot.mean(axis=0), design.shape[1]

    scatter, cubes = np.zeros((FOLDS, q + p, q + p)), np.zeros(p)
    raw_cross, raw_squares, start = np.zeros((q, p)), np.zeros(p), 0
    for chunk in chunks:
        here = design[start : start + len(chunk)]
        rows = transform(chunk, here)
        for part in range(FOLDS):
            some = rows[(part - start) % FOLDS :: FOLDS]
            scatter[part] += some.T @ some
        genes, shifted = rows[:, q:], chunk - centre
        cubes += np.einsum("ij,ij,ij->j", genes, genes, genes)
        raw_cross += here.T @ shifted
        raw_squares += np.einsum("ij,ij->j", shifted, shifted)
        start += len(chunk)

    slopes, _, rank, _ = np.linalg.lstsq(design.T @ design, raw_cross, rcond=1e-10)
    left = raw_squares - np.einsum("ij,ij->j", slopes, raw_cross)
    scale = np.sqrt(np.where(left > 1e-10 * raw_squares, left, 0) / n)
    scale[scale <= rounding_error(pilot)] = 0
    rows = standardise(_residual_roots(scatter, q))[0] * (scale > 0)
    skew = cubes / n / np.maximum(np.diag(scatter.sum(axis=0))[q:] / n, 1e-12) ** 1.5
    return Group(rows, n - int(rank) + 1, scale, skew, correlation, parts=np.repeat(np.arange(FOLDS), p))


def _residual_roots(scatter: np.ndarray, q: int) -> np.ndarray:
    """For each part, p rows with the scatter of the genes' residuals on the first q columns."""
    total = scatter.sum(axis=0)
    to_residuals = np.vstack([-np.linalg.lstsq(total[:q, :q], total[:q, q:], rcond=1e-10)[0], np.eye(len(total) - q)])
    roots = []
    for part in scatter:
        values, vectors = np.linalg.eigh(to_residuals.T @ part @ to_residuals)
        roots.append((vectors * np.sqrt(np.maximum(values, 0))).T)
    return np.vstack(roots)
