"""The simulated studies of Li, Cai & Li (2023), section 6, and one with modules."""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import linalg

from transnet._data import plain
from transnet._utils.checks import check_whole
from transnet._utils.messages import unknown

_LEAST_EIGENVALUE = 0.1
# Twice the least size of a module that tl.modules reports.
_MODULE_SIZE = 20
# The correlation of a gene with the one that it follows: within a module, genes three steps apart still correlate.
_FOLLOWING = (0.5, 0.7)


def simulate(
    graph: Literal["banded", "block", "random", "modules"] = "banded",
    *,
    n_genes: int = 200,
    n_target: int = 150,
    n_source: int = 300,
    n_sources: int = 5,
    n_informative: int | None = None,
    divergence: float = 20.0,
    sparsity: int = 10,
    rng: int | np.random.Generator | None = 0,
) -> AnnData:
    """Gaussian samples of a target with a known network, and of sources near to it or far from it.

    A source's covariance is ``(I + D) Sigma``, symmetrised and made positive definite. A tenth of the entries of D
    are uniform within ``divergence / n_genes`` of zero for a near source. For a far one they are 0.4, added to I, as in
    the authors' code.

    Parameters
    ----------
    graph
        ``"banded"`` has seven neighbours on each side, ever weaker. ``"block"`` has cliques of four genes.
        ``"random"`` has up to `sparsity` entries in each column. These three are the paper's. ``"modules"`` has trees
        of 20 genes with hubs: each gene follows an earlier one, more likely one that others follow already.
    n_genes, n_target, n_source, n_sources
        The numbers of genes, of the target's samples, of each source's samples, and of sources.
    n_informative
        How many of the sources, the first ones, are near. `None` is all.
    divergence
        The paper's r.
    sparsity
        The paper's s.
    rng
        A seed or generator.

    Returns
    -------
    An AnnData with these fields:

    `obs["tissue"]`
        ``"target"``, ``"source0"``, ``"source1"`` and so on.
    `varp["precision"]`
        The truth: the target's precision matrix, whose nonzero entries are the edges.

    Examples
    --------
    >>> simulate(n_genes=30, n_sources=2).shape
    (750, 30)
    """
    n_genes, n_sources = check_whole(n_genes, "n_genes", 2), check_whole(n_sources, "n_sources", 0)
    n_target, n_source = check_whole(n_target, "n_target", 1), check_whole(n_source, "n_source", 1)
    n_informative = n_sources if n_informative is None else check_whole(n_informative, "n_informative", 0)
    sparsity = check_whole(sparsity, "sparsity", 1)
    if n_informative > n_sources:
        raise ValueError(f"n_informative is {n_informative}, but there are only {n_sources} sources.")
    random = np.random.default_rng(rng)
    precision = paper_precision(graph, n_genes, sparsity, random)
    cov = np.linalg.inv(precision)
    samples = {"target": draw(cov, n_target, random)}
    for k in range(n_sources):
        source_cov = source_covariance(cov, divergence if k < n_informative else None, random)
        samples[f"source{k}"] = draw(source_cov, n_source, random)

    codes = np.repeat(np.arange(len(samples)), [len(values) for values in samples.values()])
    tissue = pd.Categorical.from_codes(codes, plain.index(samples))
    obs = pd.DataFrame({"tissue": tissue}, index=plain.index(f"s{i}" for i in range(len(codes))))
    var = pd.DataFrame(index=plain.index(f"g{j}" for j in range(n_genes)))
    return AnnData(np.vstack(list(samples.values())), obs=obs, var=var, varp={"precision": precision})


def paper_precision(graph: str, p: int, sparsity: int, random: np.random.Generator) -> np.ndarray:
    gene = np.arange(p)
    lag = np.abs(gene[:, None] - gene)
    if graph == "banded":
        return np.where(lag <= 7, 2 * 0.6**lag, 0)
    if graph == "block":
        return np.where(gene[:, None] // 4 == gene // 4, 0.3 * (4 - lag), 0)
    if graph == "modules":
        return _trees(p, random)
    if graph != "random":
        raise unknown("graph", graph, ["banded", "block", "random", "modules"])
    dense = np.eye(p) + random.uniform(0, 0.8, (p, p)) / np.sqrt(lag + 1)
    dense = (dense + dense.T) / 2
    large = dense >= np.sort(dense, axis=0)[-min(sparsity, p)]
    return lift(dense * (large & large.T), below=_LEAST_EIGENVALUE)


def _trees(p: int, random: np.random.Generator) -> np.ndarray:
    """The precision matrix of genes of variance 1, each a multiple of its parent plus noise."""
    weights, degree = np.zeros((p, p)), np.zeros(p)
    for gene in np.flatnonzero(np.arange(p) % _MODULE_SIZE):
        earlier = np.arange(gene - gene % _MODULE_SIZE, gene)
        odds = np.maximum(degree[earlier], 1)
        parent = random.choice(earlier, p=odds / odds.sum())
        weights[gene, parent] = random.uniform(*_FOLLOWING)
        degree[[gene, parent]] += 1
    to_noise = (np.eye(p) - weights) / np.sqrt(1 - (weights**2).sum(axis=1, keepdims=True))
    return to_noise.T @ to_noise


def source_covariance(cov: np.ndarray, divergence: float | None, random: np.random.Generator) -> np.ndarray:
    """That of a source near to the target's `cov` or, with no `divergence`, far from it."""
    p, support = len(cov), random.random(cov.shape) < 0.1
    entries = random.uniform(-1, 1, cov.shape)
    change = (np.eye(p) + 0.4 * support if divergence is None else support * entries * divergence / p) @ cov
    return lift(cov + (change + change.T) / 2, below=0.05)


def lift(matrix: np.ndarray, below: float) -> np.ndarray:
    smallest = linalg.eigvalsh(matrix, subset_by_index=(0, 0))[0]
    return matrix + (_LEAST_EIGENVALUE - smallest) * np.eye(len(matrix)) if smallest < below else matrix


def draw(cov: np.ndarray, n: int, random: np.random.Generator) -> np.ndarray:
    return random.standard_normal((n, len(cov))) @ np.linalg.cholesky(cov).T
