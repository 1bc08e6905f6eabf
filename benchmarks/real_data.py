"""Checks on real data, where the truth is made by shuffling: figures of docs/calibration.md.

python benchmarks/real_data.py DATA.h5ad [TARGET ...]

DATA has obs["tissue"] and obs["donor"]. Up to 140 of the genes that vary in every tissue are used.
By default the targets are the four smallest tissues that have 40 samples.
"""

from __future__ import annotations

import logging
import sys

import anndata as ad
import numpy as np

import transnet as tn

SHUFFLES = 3


def edges(adata: ad.AnnData, target: str, **options: object) -> set[tuple[str, str]]:
    table = tn.get.edges(tn.tl.network(adata, "tissue", target=target, donor_key="donor", copy=True, **options))
    return set(zip(table["gene_a"], table["gene_b"], strict=True))


def known_false(adata: ad.AnnData, target: str, rng: np.random.Generator) -> float:
    """The share of edges between two halves of the genes, once one half is shuffled across the target's samples."""
    spiked, rows = adata.copy(), np.flatnonzero(adata.obs["tissue"] == target)
    half = rng.permutation(adata.n_vars) % 2 == 0
    spiked.X[np.ix_(rows, half)] = spiked.X[np.ix_(rng.permutation(rows), half)]
    shuffled, found = set(adata.var_names[half]), edges(spiked, target)
    return sum((a in shuffled) != (b in shuffled) for a, b in found) / max(len(found), 1)


def main() -> None:
    logging.disable(logging.WARNING)
    adata, targets, rng = ad.read_h5ad(sys.argv[1]), sys.argv[2:], np.random.default_rng(0)
    sizes = adata.obs["tissue"].value_counts(ascending=True)
    targets = targets or sizes.index[sizes >= 40][:4].tolist()
    tn.pp.drop_missing(adata, "tissue")
    tn.pp.filter_genes(adata, "tissue")
    adata = adata[:, np.sort(rng.permutation(adata.n_vars)[:140])].copy()
    tn.tl.evaluate(adata, "tissue", target=targets, donor_key="donor")
    print(tn.get.evaluation(adata).groupby("method")[["loss", "n_edges"]].mean().round(3))
    print("known false", np.mean([known_false(adata, t, rng) for t in targets for _ in range(SHUFFLES)]).round(3))
    print("edges that another seed changes", sum(len(edges(adata, t) ^ edges(adata, t, rng=1)) for t in targets))


if __name__ == "__main__":
    main()
