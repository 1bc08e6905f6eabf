"""An estimate of a precision matrix: how it is made positive definite, and judged on held-out samples."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.linalg import lapack

from transnet._utils.parallel import map_tasks
from transnet.ggm._arrays import as_square, dot_columns, gene_order, residuals, standardise
from transnet.ggm._donors import with_likely_donors, without_donors
from transnet.ggm._group import Group, stack
from transnet.ggm._solvers.forward import own_entries

# A few weights are chosen for all genes at once, which a few folds of a sample of genes settle.
FOLDS = 4
_GENES_PER_FOLD, _MANY_GENES = 60, 500
# With more genes, a fold looks only at each of its own genes' strongest partners, in the target and in all groups.
_MOST_GENES, _PARTNERS = 2000, 12

# From the target, the sources, some of their genes and the number in the whole fit, those genes' columns of each.
Candidates = Callable[[Group, list[Group], np.ndarray, int], list[sparse.csc_array]]


@dataclass(frozen=True)
class Estimate:
    """An estimate of the target's precision matrix."""

    #: For genes of unit variance, column by column as estimated: not symmetric.
    standardised: sparse.csc_array
    #: The genes' standard deviations.
    scale: np.ndarray
    #: The constant c of the penalty ``2 c sqrt(log p / n)``. For a blend of fits, their weighted mean.
    penalty: float
    #: The share of the held-out residual variance that the sources remove, where the method measures that.
    transfer_gain: float = np.nan

    @property
    def precision(self) -> np.ndarray:
        """The estimate in the units of the input."""
        return self.standardised.toarray() / self.scale / self.scale[:, None]


# With a unit diagonal, an eigenvalue below the first is raised to the second.
_LEAST, _RAISED = 0.002, 0.01
# Lanczos's method is the quicker beyond this many genes. Its tolerance is well below the least eigenvalue allowed.
_MOST_DENSE, _TOLERANCE = 300, 1e-4
_AT_ONCE, _ROUNDS = 8, 10


def penalty_level(constant: float | np.ndarray, p: int, n: int) -> np.ndarray:
    """``2 c sqrt(log p / n)``"""
    return 2 * np.asarray(constant) * np.sqrt(np.log(p) / n)


def make_definite(estimate: sparse.csc_array) -> sparse.csc_array:
    """The estimate, with as much added to its diagonal as makes its symmetric part positive definite."""
    diagonal = np.where(estimate.diagonal() > 0, estimate.diagonal(), 1)
    unit = sparse.diags_array(diagonal**-0.5)
    symmetric, added = sparse.csr_array(unit @ (estimate + estimate.T) @ unit / 2), np.zeros(len(diagonal))
    # Most estimates need nothing, which a factorisation shows sooner than the eigenvalues do.
    if len(diagonal) <= _MOST_DENSE and not lapack.dpotrf(symmetric.toarray() - _LEAST * np.eye(len(diagonal)))[1]:
        return estimate
    for rounds_left in range(_ROUNDS, -1, -1):
        values, vectors = _least_eigenpairs(symmetric + sparse.diags_array(added))
        if values.min() >= _LEAST:
            break
        # A direction that is too low usually lies in a few genes. In the end, all are raised.
        squares = vectors**2 / (vectors**4).sum(axis=0)
        added += (squares * np.maximum(_RAISED - values, 0)).max(axis=1) if rounds_left else _RAISED - values.min()
    return sparse.csc_array(estimate + sparse.diags_array(added * diagonal)) if added.any() else estimate


def _least_eigenpairs(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    from scipy.sparse.linalg import eigsh

    if (p := matrix.shape[0]) <= _MOST_DENSE:
        return linalg.eigh(matrix.toarray(), subset_by_index=[0, min(_AT_ONCE, p) - 1])
    # The tolerance is relative, so the spectrum is moved away from zero.
    start = np.random.default_rng(0).standard_normal(p)
    values, vectors = eigsh(matrix + sparse.eye_array(p), _AT_ONCE, which="SA", v0=start, tol=_TOLERANCE)
    return values - 1, vectors


def prediction_loss(precision: ArrayLike, test_cov: ArrayLike, *, floor: float = 0.01) -> float:
    """Equation 24 of Li, Cai & Li: ``(tr(S O+) - log det O+) / 2p``.

    O+ is the symmetrised estimate with its eigenvalues raised to `floor`, which suits genes of unit variance.

    Parameters
    ----------
    precision
        The estimate.
    test_cov
        The covariance S of samples that the estimate has not seen.
    floor
        The least eigenvalue.

    Examples
    --------
    >>> prediction_loss(np.eye(3), np.eye(3))
    0.5
    """
    estimate, cov = as_square(precision, "precision"), as_square(test_cov, "test_cov")
    if estimate.shape != cov.shape:
        raise ValueError(f"precision has {len(estimate)} genes, but test_cov has {len(cov)}.")
    symmetric = (estimate + estimate.T) / 2
    # Mostly no eigenvalue is below the floor, which a factorisation shows far sooner.
    with suppress(np.linalg.LinAlgError):
        np.linalg.cholesky(symmetric - floor * np.eye(len(cov)))
        return float(np.vdot(cov, symmetric) / 2 / len(cov) - np.log(np.diag(np.linalg.cholesky(symmetric))).mean())
    values, vectors = np.linalg.eigh(symmetric)
    values = np.maximum(values, floor)
    return float(np.mean(dot_columns(vectors, cov @ vectors) * values - np.log(values)) / 2)


class HeldOutLoss(NamedTuple):
    """The column loss (equation 12) of the candidates' sum with weights w is ``w' quadratic w - 2 w' linear``."""

    quadratic: np.ndarray
    linear: np.ndarray

    def of(self, weights: np.ndarray) -> float:
        return float(weights @ self.quadratic @ weights - 2 * weights @ self.linear)

    def best_candidate(self) -> int:
        return int(np.argmin(np.diag(self.quadratic) - 2 * self.linear))

    def best_weights(self, allowed: np.ndarray) -> np.ndarray:
        """The non-negative weights of least loss on the candidates in the mask `allowed`."""
        from scipy.optimize import nnls

        quadratic = self.quadratic[np.ix_(allowed, allowed)]
        # Candidates are often equal, and the ridge shares the weight between those.
        root = np.linalg.cholesky(quadratic + 1e-6 * np.diag(np.diag(quadratic) + 1e-6))
        weights = np.zeros(len(allowed))
        weights[allowed] = nnls(root.T, np.linalg.solve(root, self.linear[allowed]), maxiter=1000)[0]
        return weights


def cross_validate(
    candidates: Candidates, target: Group, sources: Sequence[Group], rng: np.random.Generator
) -> HeldOutLoss:
    """Validate each fold on its own sample of genes. Held-out donors leave the sources too, labelled or not."""
    target, *sources = with_likely_donors(target, sources)
    target = independent(target)
    p, folds = target.n_genes, target.folds(FOLDS, rng)
    # With many genes a fold's correlations cost more than its columns, so half of the folds take twice the columns.
    count = FOLDS if p <= _MANY_GENES else FOLDS // 2
    genes = np.resize(gene_order(target.lots)[rng.permutation(p)], (count, min(p, _GENES_PER_FOLD * FOLDS // count)))
    tasks = [(folds == fold, genes[fold]) for fold in range(count)]
    parts = map_tasks(_validate_fold, tasks, candidates, target, list(sources), genes=p, label="Tuning")
    return HeldOutLoss(*(np.mean(part, axis=0) for part in zip(*parts, strict=True)))


def independent(group: Group) -> Group:
    """With a row for each degree of freedom, as near as can be to the samples' own (Theil's residuals).

    Taking out factors makes the rows depend on each other, so held-out ones would flatter an overfitted estimate.
    """
    m, k = group.basis.shape
    if k < 2 or group.size >= m or group.values is not None:
        return group
    keep = ~np.isin(np.arange(m), linalg.qr(group.basis.T, mode="r", pivoting=True)[1][:k])
    vectors, cosines, _ = np.linalg.svd(group.basis[keep], full_matrices=False)
    rows = residuals(group.rows, group.basis)[keep]
    rows += (vectors * ((1 - cosines**2) ** -0.5 - 1)) @ (vectors.T @ rows)
    # What was left of a factor lies along its scores, and is spread over all rows.
    along = group.basis[:, k - group.factors.number :].T @ group.rows
    spread = np.linalg.qr(np.random.default_rng(0).standard_normal((m - k, len(along))))[0]
    along *= np.where((along**3).sum(axis=1, keepdims=True) < 0, -1, 1)
    rows += spread[np.argsort(np.argsort(rows.sum(axis=1)))] @ along
    return group.subset(keep).with_rows(standardise(rows)[0], size=m - k)


def _with_partners(groups: Sequence[Group], genes: np.ndarray) -> np.ndarray:
    """`genes` and, for each, those that correlate most with it in the first group, and in all together."""
    ranked = (np.argpartition(-np.abs(rows[:, genes].T @ rows), _PARTNERS) for rows in (groups[0].rows, stack(groups)))
    return np.union1d(genes, [partners[:, :_PARTNERS] for partners in ranked])


def _validate_fold(
    task: tuple[np.ndarray, np.ndarray], candidates: Candidates, target: Group, sources: list[Group]
) -> HeldOutLoss:
    held_out, genes = task
    test = target.subset(held_out)
    groups, p = [target.subset(~held_out), *without_donors(sources, test.donors)], target.n_genes
    if p > _MOST_GENES:
        kept = _with_partners(groups, genes)
        test, *groups = (group.of_genes(kept) for group in (test, *groups))
        genes = np.searchsorted(kept, genes)
    fits = candidates(groups[0], groups[1:], genes, p)
    diagonals = np.array([own_entries(fit, genes) for fit in fits])
    # Each gene's loss is taken relative to its precision, so that a few well-predicted genes do not decide.
    relative = 1 / np.maximum(np.median(diagonals, axis=0), 1)
    scores = (test.rows @ sparse.hstack(fits)).reshape(len(test.rows), len(fits), -1) * np.sqrt(relative)
    flat = scores.swapaxes(0, 1).reshape(len(fits), -1)
    return HeldOutLoss(flat @ flat.T / flat.shape[1], diagonals @ relative / len(genes))
