"""A fit in terms that a reader can follow: its hidden factors, and the steps from a plain correlation to a partial."""

from typing import NamedTuple

import numpy as np

from transnet.ggm._arrays import adjusted, design_matrix, standardise
from transnet.ggm._edges import HeldFixed
from transnet.ggm._group import Factors, Group, Samples, pearson
from transnet.ggm._neighbours import Neighbours, select_for_target, shortlist, shortlisted_evidence
from transnet.ggm._pairs import Scope
from transnet.ggm._prepare import prepare

# The rotation has settled when its criterion gains less than this share. Real tissues take about 40 turns.
_SETTLED, _MOST_TURNS = 1e-5, 200


class Steps(NamedTuple):
    prepared: float  # the correlation after stage 1
    factors: dict[int, float]  # what is left of it as each factor goes, in turn
    genes: dict[int, float]  # and as each neighbour is held fixed
    of_factors: Factors


def readable_factors(group: Group) -> Factors:
    """The same factors, turned so that each has genes of its own (Kaiser's varimax), with the largest first.

    Components mix cell types and programmes, since each is made to take as much as it can. Turning changes no edge.
    """
    (scores, loadings), rotation, criterion = group.factors, np.eye(group.factors.number), 0.0
    if not group.factors.number:
        return group.factors
    by_factor = loadings.T.astype(group.rows.dtype, order="C")
    for _ in range(_MOST_TURNS):
        turned = rotation.T.astype(by_factor.dtype) @ by_factor
        squares = turned * turned
        squares -= squares.mean(axis=1, keepdims=True)
        turned *= squares
        left, sizes, right = np.linalg.svd((by_factor @ turned.T).astype(float))
        rotation, before, criterion = left @ right, criterion, sizes.sum()
        if criterion <= before * (1 + _SETTLED):
            break
    turned = loadings @ rotation
    # Each rises with the gene that follows it most.
    signs = np.where(turned.max(axis=0) < -turned.min(axis=0), -1, 1)
    rotation = (rotation * signs)[:, np.argsort(-(turned**2).sum(axis=0))]
    unweighted = scores @ rotation / group.root_weights
    return Factors(standardise(unweighted - unweighted.mean(axis=0))[0], loadings @ rotation)


def held_with(pair: np.ndarray, held_fixed: HeldFixed | None) -> np.ndarray | None:
    """The pair and then the genes that a fit held fixed for it, if it did."""
    if held_fixed is None or not np.isin(pair, held_fixed.genes).all():
        return None
    listed, neighbours = held_fixed.genes.astype(int), Neighbours.unpacked(held_fixed)
    ends = listed.searchsorted(np.sort(pair))
    lists = neighbours.lists[neighbours.rows_for_pairs(ends[:1], ends[1:])]
    return np.r_[pair, listed[np.setdiff1d(lists, [-1, *ends])]]


def held_alone(pair: np.ndarray, target: Group) -> np.ndarray:
    """The same, as the target would choose them without sources."""
    listed = shortlist(target, [], Scope(np.sort(pair)))
    ends, own = listed.searchsorted(pair), shortlisted_evidence([target], listed)
    return np.r_[pair, listed[np.setdiff1d(select_for_target(own, None, ends, ends[::-1].copy()), [-1, *ends])]]


def without_covariates(values: np.ndarray, covariates: np.ndarray) -> float:
    """Pearson's correlation of two columns."""
    return float(adjusted(values, design_matrix(covariates, len(values)))[0].prod(axis=1).mean())


def cleaned_correlations(
    samples: Samples, genes: np.ndarray, correlation: str, weights: np.ndarray, factors: Factors
) -> np.ndarray:
    """Those of a few genes without the hidden factors, from the weights and the loadings that a fit found."""
    some = samples._replace(values=samples.values[:, genes], others=samples.others[:, :0])
    left = pearson([prepare(some, correlation, weights=weights)]) - factors.loadings[genes] @ factors.loadings[genes].T
    return left / np.sqrt(np.outer(np.diag(left), np.diag(left)))


def explain_pair(genes: np.ndarray, after: np.ndarray, readable: Factors) -> Steps:
    """For the first two genes, from the correlations of all once they are cleaned.

    Within a stage, the factor or gene that moves the correlation most comes first.
    """
    loadings = readable.loadings[genes[:2]]
    left = np.sqrt(1 - (loadings**2).sum(axis=1))
    scatter, factors = after[:2, :2] * np.outer(left, left) + loadings @ loadings.T, {}
    prepared = float(_correlation(scatter))
    while waiting := [k for k in range(loadings.shape[1]) if k not in factors]:
        best, scatter = _largest_move(scatter, loadings[:, waiting])
        factors[waiting[best]] = float(_correlation(scatter))

    scatter, given = after, {}
    while waiting := [at for at in range(2, len(genes)) if genes[at] not in given]:
        pivots = np.diag(scatter)[waiting]
        best, scatter = _largest_move(scatter, scatter[:, waiting] / np.sqrt(np.where(pivots > 1e-9, pivots, np.inf)))
        given[int(genes[waiting[best]])] = float(_correlation(scatter))
    return Steps(prepared, factors, given, readable)


def _largest_move(scatter: np.ndarray, parts: np.ndarray) -> tuple[int, np.ndarray]:
    """The column of `parts` whose square, taken from `scatter`, changes the correlation most, and what it leaves."""
    options = scatter[:2, :2, None] - parts[:2, None] * parts[None, :2]
    best = int(np.argmax(np.abs(_correlation(options) - _correlation(scatter))))
    return best, scatter - np.outer(parts[:, best], parts[:, best])


def _correlation(scatter: np.ndarray) -> np.ndarray:
    return scatter[0, 1] / np.sqrt(np.maximum(scatter[0, 0], 1e-9) * np.maximum(scatter[1, 1], 1e-9))
