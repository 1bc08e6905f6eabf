"""Simulated studies with hidden factors, counts, replicates and faulty donor labels. The tests use them too.

python benchmarks/confounded.py [--runs 20] [--first-seed 1000] [STUDY ...]

Each is fitted by the README's route: normalize (for counts), select_gene_set, network.
"""

import argparse
import logging
import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from anndata import AnnData
from studies import precision

import transnet as tn


@dataclass(frozen=True)
class Confounded:
    graph: str = "signed"
    genes: int = 100
    others: int = 1000  # genes outside the set
    n_target: int = 120
    n_source: int = 200
    sources: int = 4
    factors: int = 0
    decay: float = 1.5  # the k-th factor's variance is as k ** -decay, so with many there is no gap before the noise
    share: float = 0.6  # of a gene's variance, on average
    own_loadings: bool = False  # whether each tissue's factors move other genes
    depth: float = 0.0  # the spread of an error that is common to a sample's genes
    counts: bool = False
    replicates: int = 1  # of each of the target's samples
    donor_share: float = 0.0  # the share of variance that a donor carries into each tissue, unlabelled in the target


STUDIES = {
    "10 factors": Confounded(factors=10),
    "30 factors, 90% of the variance": Confounded(factors=30, decay=1, share=0.9, n_target=180, own_loadings=True),
    "no gap": Confounded(factors=100),
    "no gap, slow decay": Confounded(factors=100, decay=1),
    "no gap, cliques": Confounded("block", factors=100),
    "no gap, hubs": Confounded("hubs", factors=100),
    "no gap, 40 samples a tissue": Confounded("block", factors=100, n_target=40, n_source=40, sources=10),
    "no gap, 30 genes": Confounded(genes=30, factors=100),
    "no gap, no sources": Confounded("block", factors=100, sources=0),
    "no gap, no edges": Confounded("empty", factors=100),
    "set alone, 4 factors": Confounded(genes=200, others=0, factors=4, share=0.4),
    "set alone, 4 factors, hubs": Confounded("hubs", genes=200, others=0, factors=4, share=0.4),
    "set alone, no gap": Confounded(genes=200, others=0, factors=100),
    "set alone, 50 genes, 3 factors": Confounded(genes=50, others=0, factors=3, share=0.4),
    "set alone, an error of normalisation": Confounded("banded", genes=200, others=0, depth=0.15),
    "counts, one transcript takes half": Confounded("block", counts=True),
    "each sample twice": Confounded(others=0, n_target=60, replicates=2),
    "shared donors, unlabelled in the target": Confounded(others=0, n_source=120, donor_share=0.5),
}


def _precision(graph: str, p: int, rng: np.random.Generator) -> np.ndarray:
    if graph != "hubs":
        return np.eye(p) if graph == "empty" else precision(graph, p, rng)
    slopes, driven = np.eye(p), np.flatnonzero(np.arange(p) % 20)
    slopes[driven, driven - driven % 20] = rng.uniform(0.6, 1, len(driven)) * rng.choice([-1, 1], len(driven))
    return slopes.T @ slopes


def simulate(study: Confounded, seed: int) -> tuple[AnnData, np.ndarray]:
    """The samples, and the mask of the true edges among the first `study.genes` genes."""
    rng, p, width = np.random.default_rng(seed), study.genes, study.genes + study.others
    truth = _precision(study.graph, p, rng)
    cov = np.linalg.inv(truth)
    root = np.linalg.cholesky(cov / np.sqrt(np.outer(np.diag(cov), np.diag(cov))))
    variances = np.arange(1.0, study.factors + 1) ** -study.decay
    sizes = np.sqrt(variances / max(variances.sum(), 1) * study.share / (1 - study.share))[:, None]
    loadings, means = sizes * rng.standard_normal((study.factors, width)), rng.lognormal(5, 1, width)
    donors, blocks, tables = rng.standard_normal((max(study.n_target, study.n_source), width)), [], []
    for k, n in enumerate([study.n_target] + [study.n_source] * study.sources):
        values = np.sqrt(study.donor_share) * donors[:n] + np.sqrt(1 - study.donor_share) * rng.normal(size=(n, width))
        values[:, :p] = values[:, :p] @ root.T
        if study.own_loadings:
            loadings = sizes * rng.standard_normal(loadings.shape)
        values += rng.standard_normal((n, study.factors)) @ loadings + study.depth * rng.standard_normal((n, 1))
        if study.counts:
            values = means * np.exp(values / 2)
            values[:, -1] = values.sum(axis=1) * rng.uniform(0.3, 2, n)
            values = rng.poisson(values * rng.lognormal(0, 0.4, (n, 1))).astype(float)
        if study.replicates > 1 and not k:
            values = np.repeat(values, study.replicates, axis=0)
            values += 0.3 * rng.standard_normal(values.shape)
        donor = [f"d{i}" if k and study.donor_share else "" for i in range(len(values))]
        blocks.append(values)
        tables.append(pd.DataFrame({"tissue": f"source{k}" if k else "target", "donor": donor}))
    obs, var = (
        pd.concat(tables, ignore_index=True).rename(index=str),
        pd.DataFrame(index=[f"g{j}" for j in range(width)]),
    )
    return AnnData(np.vstack(blocks), obs=obs, var=var), np.triu(truth != 0, 1)


def judge(study: Confounded, seed: int, **options: object) -> dict[str, float]:
    adata, truth = simulate(study, seed)
    if study.counts:
        tn.pp.normalize(adata, "tissue")
    if study.others:
        tn.pp.select_gene_set(adata, list(adata.var_names[: study.genes]))
    # The edges do not depend on the penalty, and a fixed one is quicker.
    tn.tl.network(adata, "tissue", target="target", donor_key="donor", penalty=1.0, **options)
    edges = tn.get.edges(adata)
    true = truth[adata.var_names.get_indexer(edges["gene_a"]), adata.var_names.get_indexer(edges["gene_b"])]
    return {"FDR": (~true).sum() / max(len(true), 1), "power": true.sum() / truth.sum() if truth.any() else np.nan}


def repeat(name: str, seeds: range, changes: dict | None = None, **options: object) -> pd.DataFrame:
    return pd.DataFrame([judge(replace(STUDIES[name], **changes or {}), seed, **options) for seed in seeds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    print("| study | FDR | power | FDR with `n_hidden=0` |\n|---|---|---|---|")
    for name in options.studies:
        # Without true edges each run's FDR is 0 or 1, so the mean needs more runs.
        count = options.runs * (5 if STUDIES[name].graph == "empty" else 1)
        seeds = range(options.first_seed, options.first_seed + count)
        runs, plain = repeat(name, seeds), repeat(name, seeds[:5], n_hidden=0)
        cells = [f"{v.mean():.3f} ± {v.sem():.3f}" if v.notna().any() else "" for _, v in runs.items()]
        print("|", " | ".join([name, *cells, f"{plain['FDR'].mean():.2f}"]), "|", flush=True)


if __name__ == "__main__":
    main()
