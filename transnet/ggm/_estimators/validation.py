"""Judge and combine candidate estimates on held-out samples of the target."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from transnet._utils.parallel import map_tasks
from transnet.ggm._arrays import gene_order, residuals, standardise
from transnet.ggm._donors import with_likely_donors, without_donors
from transnet.ggm._group import Group, stack
from transnet.ggm._solvers.refit import own_entries

# A few weights are chosen for all genes at once, which a few folds of a sample of genes settle.
FOLDS = 4
_GENES_PER_FOLD, _MANY_GENES = 60, 500
# With more genes, a fold looks only at each of its own genes' strongest partners, in the target and in all groups.
_MOST_GENES, _PARTNERS = 2000, 12

# From the target, the sources, some of their genes and the number in the whole fit, those genes' columns of each.
Candidates = Callable[[Group, list[Group], np.ndarray, int], list[sparse.csc_array]]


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
    genes = np.resize(gene_order(target.rows)[rng.permutation(p)], (count, min(p, _GENES_PER_FOLD * FOLDS // count)))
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
    return replace(group.subset(keep), rows=standardise(rows)[0], size=m - k)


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
    scores = ((test.rows @ sparse.hstack(fits)).reshape(len(test.rows), len(fits), -1) * np.sqrt(relative)).swapaxes(
        0, 1
    )
    flat = scores.reshape(len(fits), -1)
    return HeldOutLoss(flat @ flat.T / flat.shape[1], diagonals @ relative / len(genes))
