"""The diagnostics of a fit on real tissues, and where something is wrong: the scales of docs/calibration.md.

python benchmarks/typical_fits.py DATA.h5ad [DATA.h5ad ...]

Each file has obs["tissue"] and obs["donor"]. Its four largest tissues are fitted on 200 genes, drawn at random from the
better expressed half. The manual's figures are from gtex_v10_brain13, gtex_v10_other14, tcga_normal_counts and
mouse_liver_wgcna.
"""

from __future__ import annotations

import logging
import sys
import warnings

import anndata as ad
import numpy as np
import pandas as pd
from scipy.special import ndtri

import transnet as tn

N_GENES, N_TARGETS, SMALLER_TARGETS = 200, 4, (20, 40, 80, 160)


def prepare(path: str, rng: np.random.Generator) -> ad.AnnData:
    adata = ad.read_h5ad(path)
    tn.pp.normalize(adata, "tissue")
    tn.pp.filter_genes(adata, "tissue")
    expressed = adata.var_names[np.argsort(adata.X.mean(axis=0))[adata.n_vars // 2 :]]
    tn.pp.select_gene_set(adata, list(rng.choice(expressed, N_GENES, replace=False)))
    return adata


def diagnose(adata: ad.AnnData, target: str, **options: object) -> dict[str, float]:
    fit = tn.tl.network(adata, "tissue", target=target, donor_key="donor", copy=True, **options)
    edges, sources, factors = tn.get.edges(fit), tn.get.sources(fit), tn.get.hidden_factors(fit).iloc[0]
    return {
        "samples": (adata.obs["tissue"] == target).sum(),
        "edges": len(edges),
        "median_partial_corr": edges["partial_corr"].abs().median(),
        "needed_sources": (edges["qval_target"] > 0.1).mean(),
        "spread": tn.get.edges(fit, fdr=1)["z"].abs().median() / ndtri(0.75),
        "n_hidden": factors["n_hidden"],
        "variance_share": factors["variance_share"],
        "best_contribution": sources["contribution"].max(),
        "best_similarity": sources["similarity"].max(),
        "transfer_gain": sources["transfer_gain"].max(),
    }


def shuffled(adata: ad.AnnData, rows: pd.Series, rng: np.random.Generator) -> ad.AnnData:
    """A copy in which each gene is shuffled by itself among these samples, which leaves them no network."""
    adata, chosen = adata.copy(), rows.to_numpy()
    adata.X[chosen] = rng.permuted(adata.X[chosen], axis=0)
    return adata


def main() -> None:
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore", UserWarning)
    rng, rows = np.random.default_rng(0), {}
    for path in sys.argv[1:]:
        adata = prepare(path, rng)
        for target in adata.obs["tissue"].value_counts().index[:N_TARGETS]:
            own = adata.obs["tissue"] == target
            rows["default", target] = diagnose(adata, target)
            rows["n_hidden=0", target] = diagnose(adata, target, n_hidden=0)
            rows["shuffled sources", target] = diagnose(shuffled(adata, ~own, rng), target)
            rows["shuffled target", target] = diagnose(shuffled(adata, own, rng), target)
            if own.sum() >= max(SMALLER_TARGETS):
                for n in SMALLER_TARGETS:
                    kept = ~own | adata.obs_names.isin(rng.choice(adata.obs_names[own], n, replace=False))
                    rows[f"{n} samples", target] = diagnose(adata[kept].copy(), target)
    table = pd.DataFrame(rows).T
    print(table.loc["default"].round(3).to_string())
    print(table.groupby(level=0).agg(["min", "median", "max"]).T.round(3).to_string())


if __name__ == "__main__":
    main()
