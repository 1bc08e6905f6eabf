"""Hidden factors learnt from genes outside the network. They hold none of its noise, so they are plain covariates."""

from collections.abc import Callable
from functools import cache

import numpy as np

from transnet.ggm._arrays import spread_genes
from transnet.ggm._groups.linear import adjusted, design_matrix, residuals, standardise
from transnet.ggm._groups.scores import looks_gaussian, normal_scores, tie_chances
from transnet.ggm._groups.spectrum import Spectrum, count_spikes, most_factors
from transnet.ggm._groups.weights import residual_weights, sample_weights

# With fewer genes a component is mostly their noise, or their own links to the network.
_LEAST_GENES = 50
# A gene that is seen in few samples would make those samples a factor. This is the chance of a tie at 90% zeros.
_MOST_TIES = 0.81
# The genes' noise, the samples' weights and the factors depend on each other, and settle within this many rounds.
_ROUNDS = 3
# A gene counts as keeping at least this share of its standard deviation, so that no single gene becomes a factor.
_LEAST_NOISE = 0.1


def learn_factors(
    genes: np.ndarray, covariates: np.ndarray, count: int | None, correlation: str
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """The factors of samples x genes, and the function that gives other samples'. `count` None lets the data decide."""
    usable = np.flatnonzero(np.isfinite(genes).all(axis=0) & (tie_chances(genes) <= _MOST_TIES))
    if len(usable) < _LEAST_GENES:
        return genes[:, :0], lambda samples: samples[:, :0]
    values, design = genes[:, usable], design_matrix(covariates, len(genes))
    as_they_are = correlation == "pearson"
    if correlation == "auto":
        as_they_are = looks_gaussian(_components(values[:, spread_genes(len(usable))], design, count, _ROUNDS - 1)[1])
    scores = values if as_they_are else normal_scores(values)
    loadings, reference = _components(scores, design, count)[0], cache(lambda: np.sort(values.T))

    def factors(samples: np.ndarray) -> np.ndarray:
        finite = np.nan_to_num(samples[:, usable], posinf=0, neginf=0)
        return (finite if as_they_are else normal_scores(finite, reference())) @ loadings

    return scores @ loadings, factors


def _components(
    values: np.ndarray, design: np.ndarray, wanted: int | None, rounds: int = _ROUNDS
) -> tuple[np.ndarray, np.ndarray]:
    """Genes x factors, and the standardised rows that those leave. A gene counts by the inverse of its own noise."""
    plain, scale = adjusted(values, design)
    weights, noise = sample_weights(plain[:, spread_genes(plain.shape[1])], design), np.ones(plain.shape[1])
    for _ in range(rounds):
        root = np.sqrt(weights)[:, None]
        basis = np.linalg.qr(design * root)[0]
        rows = residuals(plain * root, basis) / noise
        spectrum, n = Spectrum(rows), len(plain) - design.shape[1]
        count = (
            count_spikes(spectrum.values, n, len(noise), most_factors(n + 1))
            if wanted is None
            else min(wanted, most_factors(n + 1, fixed=True), len(noise) // 2)
        )
        scores = spectrum.scores(count)
        loadings = rows.T @ scores / (noise * np.where(scale > 0, scale, np.inf))[:, None]
        rest, left = standardise(residuals(rows, scores))
        noise = np.maximum(noise * left, _LEAST_NOISE)
        weights = residual_weights(rest, np.hstack([basis, scores]), weights)
        if not count:
            break
    return loadings, rest
