"""Simulated studies with a known network, and the figures that judge a fit. The tests use them too."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from anndata import AnnData

import transnet as tn
from transnet.datasets._simulate import draw, lift, paper_precision, source_covariance


@dataclass(frozen=True)
class Study:
    graph: str
    genes: int = 200
    n_target: int = 150
    n_source: int = 300
    sources: int = 5
    far: int = 0  # sources that are far from the target
    absent: float = 0.0  # the share of the sources' edges that the target lacks
    own: float = 0.0  # the share of genes with a strong edge that the sources lack
    donor_share: float = 0.0  # the share of variance that a donor carries into each tissue
    tail_df: float | None = None  # multivariate t
    margins: str = "gaussian"  # or "messy", "lognormal", "floored", "rounded", "rare"
    batch: float = 0.0  # the spread of a batch's effect on each gene


STUDIES = {
    "banded": Study("banded"),
    "banded, 2 of 5 sources far": Study("banded", far=2),
    "banded, all sources far": Study("banded", far=5),
    "block": Study("block"),
    "block, 2 of 5 sources far": Study("block", far=2),
    "block, all sources far": Study("block", far=5),
    "random": Study("random"),
    "signed": Study("signed"),
    "scale-free": Study("scale-free"),
    "chain": Study("chain"),
    "signed, half absent": Study("signed", absent=0.5),
    "block, 30% absent": Study("block", absent=0.3),
    "signed, own edges": Study("signed", own=0.5),
    "empty": Study("signed", absent=1.0),
    "block, own means and units": Study("block", margins="messy"),
    "block, t5 tails": Study("block", tail_df=5),
    "block, log-normal": Study("block", margins="lognormal"),
    "signed, log-normal t5": Study("signed", tail_df=5, margins="lognormal"),
    "signed, 40% at a floor": Study("signed", margins="floored"),
    "block, rounded": Study("block", margins="rounded"),
    "empty, 95% zeros": Study("signed", absent=1.0, margins="rare"),
    "empty, 95% zeros, 40 samples": Study("signed", absent=1.0, margins="rare", n_target=40),
    "signed, batches": Study("signed", batch=1.0),
    "signed, shared donors": Study("signed", donor_share=0.5, n_source=150),
    "half absent, shared donors": Study("signed", absent=0.5, donor_share=0.7, n_source=150),
    "banded, 30 genes": Study("banded", genes=30),
    "signed, 30 genes, t3": Study("signed", genes=30, tail_df=3),
    "block, 30% absent, 30 samples": Study("block", absent=0.3, n_target=30),
    "chain, 20 samples": Study("chain", n_target=20),
    "scale-free, 30 samples": Study("scale-free", n_target=30),
    "signed, 2,000 genes": Study("signed", genes=2000),
}


def small(name: str, **changes: Any) -> Study:
    return replace(STUDIES[name], **{"genes": min(STUDIES[name].genes, 60), **changes})


def precision(graph: str, p: int, rng: np.random.Generator) -> np.ndarray:
    if graph == "signed":
        upper = np.triu(rng.random((p, p)) < 4 / p, 1) * rng.uniform(0.2, 0.5, (p, p)) * rng.choice([-1, 1], (p, p))
        return lift(upper + upper.T, below=np.inf) + 0.2 * np.eye(p)
    if graph == "scale-free":
        tree = nx.to_numpy_array(nx.barabasi_albert_graph(p, 1, seed=int(rng.integers(2**31))))
        upper = np.triu(tree * rng.uniform(0.5, 1, (p, p)))
        laplacian = np.diag((upper + upper.T).sum(axis=0) + 0.3) - upper - upper.T
        return laplacian / np.sqrt(np.outer(np.diag(laplacian), np.diag(laplacian)))
    if graph == "chain":
        return np.linalg.inv(0.8 ** np.abs(np.subtract.outer(np.arange(p), np.arange(p)))).round(9)
    return paper_precision(graph, p, 10, rng)


def simulate(study: Study, seed: int) -> tuple[AnnData, np.ndarray]:
    """The samples, with `tissue`, `donor` and `batch` in obs, and the target's precision (before any skew or ties)."""
    rng, p = np.random.default_rng(seed), study.genes
    shared = precision(study.graph, p, rng)
    dropped = np.triu(rng.random((p, p)) < study.absent, 1)
    truth = shared * ~(dropped | dropped.T)
    if study.absent:
        added = lift(truth, below=0.1) - truth
        truth, shared = truth + added, shared + added
    for i, j in rng.permutation(p)[: 2 * int(study.own * p / 2)].reshape(-1, 2):
        link = np.sqrt(np.diag(shared)[[i, j]]) * [1, rng.choice([-1, 1])]
        truth[np.ix_([i, j], [i, j])] += np.outer(link, link)

    cov, tissues = np.linalg.inv(shared), {"target": (np.linalg.inv(truth), study.n_target)}
    for k in range(study.sources):
        tissues[f"source{k}"] = (source_covariance(cov, 20.0 if k >= study.far else None, rng), study.n_source)
    donors, blocks, labels = rng.standard_normal((max(study.n_target, study.n_source), p)), [], []
    for tissue, (tissue_cov, n) in tissues.items():
        values = np.sqrt(1 - study.donor_share) * draw(tissue_cov, n, rng)
        values += np.sqrt(study.donor_share) * donors[:n] @ np.linalg.cholesky(tissue_cov).T
        if study.tail_df:
            values *= np.sqrt((study.tail_df - 2) / rng.chisquare(study.tail_df, (n, 1)))
        batch = rng.integers(3, size=n)
        values += study.batch * rng.standard_normal((3, p))[batch]
        if study.margins == "messy":
            units = np.exp(rng.normal(0, 0.5, p))
            values = values * units + rng.normal(8, 2, p)
            truth = truth / np.outer(units, units) if tissue == "target" else truth
        blocks.append(_distort(values, study.margins))
        labels += [(tissue, f"d{i}" if study.donor_share else f"{tissue}-{i}", f"b{batch[i]}") for i in range(n)]
    obs = pd.DataFrame(labels, columns=["tissue", "donor", "batch"], index=[f"s{i}" for i in range(len(labels))])
    var = pd.DataFrame(index=[f"g{j}" for j in range(p)])
    return AnnData(np.vstack(blocks), obs=obs.astype("category"), var=var), truth


def _distort(values: np.ndarray, margins: str) -> np.ndarray:
    if margins == "lognormal":
        return np.exp(values / values.std(axis=0)) - 1
    if margins in ("floored", "rare"):
        return np.maximum(values - np.quantile(values, 0.4 if margins == "floored" else 0.95, axis=0), 0)
    return np.round(2 * values / values.std(axis=0)) / 2 if margins == "rounded" else values


def judge(study: Study, adata: AnnData, truth: np.ndarray, **options: Any) -> dict[str, float]:
    """Fit at an FDR of 0.1. The error is the squared Frobenius error for each gene, where the true diagonal is one."""
    options = {"donor_key": "donor", "covariates": "batch" if study.batch else None, **options}
    fitted = tn.tl.network(adata, "tissue", target="target", copy=True, **options)
    root, genes = np.sqrt(np.diag(truth)), adata.var_names
    partial = -truth / np.outer(root, root)
    edges, pairs = tn.get.edges(fitted), tn.get.edges(fitted, fdr=1)
    found, tested = (partial[genes.get_indexer(t["gene_a"]), genes.get_indexer(t["gene_b"])] for t in (edges, pairs))
    covered = ((pairs["ci_low"] <= tested) & (tested <= pairs["ci_high"]))[tested != 0]
    error = ((tn.get.precision(fitted).to_numpy() / np.outer(root, root) + partial) ** 2).sum() / len(truth)
    true_edges = np.count_nonzero(np.triu(truth, 1))
    return {
        "FDR": (found == 0).sum() / max(len(found), 1),
        "power": (found != 0).sum() / true_edges if true_edges else np.nan,
        # After a change of margins the values have no known precision matrix.
        "error": error if study.margins in ("gaussian", "messy") else np.nan,
        "coverage": covered.mean(),
    }


def repeat(study: Study, seeds: range, **options: Any) -> pd.DataFrame:
    return pd.DataFrame([judge(study, *simulate(study, seed), **options) for seed in seeds])
