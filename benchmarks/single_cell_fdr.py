"""False discovery rate of the documented single-cell route, on simulated counts with a known graph.

python benchmarks/single_cell_fdr.py [REPEATS]
"""

from __future__ import annotations

import logging
import sys
from itertools import product

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

import transnet as tn

DONORS, TYPES, GENES, PATHWAY, FDR = 150, 3, 400, 30, 0.1
NAMES = [f"g{k}" for k in range(GENES)]


def simulate(rng: np.random.Generator, counts_per_cell: float, spread: float) -> AnnData:
    """Poisson cells around log-normal donors. The pathway is a chain, and two hidden factors move every gene."""
    chain = np.diag(rng.choice([-0.4, 0.4], PATHWAY - 1), 1)
    cov = np.linalg.inv(np.eye(PATHWAY) + chain + chain.T)
    corr = cov / np.sqrt(np.outer(np.diag(cov), np.diag(cov)))
    base = np.concatenate([counts_per_cell * rng.lognormal(0, 0.7, PATHWAY), rng.lognormal(0, 1, GENES - PATHWAY)])
    blocks, labels = [], []
    for cell_type in range(TYPES):
        own = rng.normal(size=(DONORS, GENES))
        own[:, :PATHWAY] = rng.multivariate_normal(np.zeros(PATHWAY), corr, DONORS)
        rates = base * np.exp(0.5 * own + 0.25 * rng.normal(size=(DONORS, 2)) @ rng.normal(size=(2, GENES)))
        donors = np.repeat(np.arange(DONORS), np.ceil(rng.lognormal(np.log(60), spread, DONORS)).astype(int))
        depth = rng.lognormal(0, 0.3, (len(donors), 1))
        blocks.append(sparse.csr_matrix(rng.poisson(depth * rates[donors]), dtype=np.float32))
        labels.append(pd.DataFrame({"cell_type": f"type{cell_type}", "donor": donors}))
    obs = pd.concat(labels, ignore_index=True).rename(index=str)
    return AnnData(sparse.vstack(blocks), obs=obs, var=pd.DataFrame(index=NAMES))


def error_and_power(cells: AnnData) -> tuple[float, float]:
    bulk = tn.pp.pseudobulk(cells, "cell_type", "donor")
    tn.pp.normalize(bulk, "cell_type")
    tn.pp.select_gene_set(bulk, NAMES[:PATHWAY])
    tn.pp.filter_genes(bulk, "cell_type", groups="type0", min_fraction=0.5)
    covariates = ["log_library_size"]
    tn.tl.network(bulk, "cell_type", target="type0", donor_key="donor", covariates=covariates, fdr=FDR, n_jobs=1)
    edges = tn.get.edges(bulk)
    true = sum(abs(NAMES.index(a) - NAMES.index(b)) == 1 for a, b in zip(edges.gene_a, edges.gene_b, strict=True))
    return (len(edges) - true) / max(len(edges), 1), true / (PATHWAY - 1)


if __name__ == "__main__":
    logging.getLogger("transnet").setLevel(logging.ERROR)
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    for level, spread in product((1, 0.1), (0.5, 1.2)):
        runs = np.array([error_and_power(simulate(np.random.default_rng(k), level, spread)) for k in range(repeats)])
        (fdr, power), error = runs.mean(axis=0), runs[:, 0].std() / np.sqrt(repeats)
        print(f"{level} counts a cell, cell numbers' log sd {spread}: FDR {fdr:.2f} +- {error:.2f}, power {power:.2f}")
