"""A group's hidden factors, from the genes outside the network."""

from collections.abc import Callable

import numpy as np

from transnet._data.units import looks_unlogged
from transnet.ggm import Recipe, learn_factors, spread_genes
from transnet.tl._inputs.study import Study

# The factors of a larger group are learnt from this many of its samples, and from fewer genes, to bound the work.
_MOST_SAMPLES, _MOST_VALUES = 2000, 2_000_000
# Enough genes to tell the units by.
_GENES_FOR_UNITS = 100


def genome_factors(study: Study, label: str, recipe: Recipe) -> np.ndarray:
    """Independent samples x factors."""
    n = study.count(label)
    if recipe.n_hidden == 0 or not study.n_other_genes:
        return np.empty((n, 0))
    genes = spread_genes(study.n_other_genes, _MOST_VALUES // min(n, _MOST_SAMPLES))
    if n <= _MOST_SAMPLES or n < len(study.rows[label]):
        values = study.per_donor(label, study.other_chunks(label, genes))
        return _learn(values, study.covariates(label), recipe)[0]
    some = study.pilot(label, _MOST_SAMPLES)
    _, factors = _learn(np.vstack(list(study.other_chunks(label, genes, some))), study.covariates(label)[some], recipe)
    return np.vstack([factors(chunk) for chunk in study.other_chunks(label, genes)])


def _learn(
    values: np.ndarray, covariates: np.ndarray, recipe: Recipe
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    # Another package's normalisation leaves the other genes as they were.
    finite = values[:, np.isfinite(values).all(axis=0)]
    unlogged = looks_unlogged(finite[:, spread_genes(finite.shape[1], _GENES_FOR_UNITS)])

    def logged(samples: np.ndarray) -> np.ndarray:
        return np.log1p(np.maximum(samples, 0)) if unlogged else samples

    own, factors = learn_factors(logged(values), covariates, recipe.fixed_factors, recipe.preparation["correlation"])
    return own, lambda samples: factors(logged(samples))
