"""Candidates from gene lists, and the modules of a genome: the figures of docs/calibration.md.

python benchmarks/gene_lists.py FOLDER

FOLDER holds tcga_normal_counts.h5ad, and the known sets of partners.py in known/.
"""

import logging
import sys
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from partners import TARGETS, known_sets
from real_biology import standardised

import transnet as tn

SETS, SEEDS, FIRST, PLANTED = 50, 15, 100, 60


def candidates(adata: ad.AnnData, target: str, lists: dict[str, np.ndarray]) -> ad.AnnData:
    named = {name: adata.var_names[genes] for name, genes in lists.items()}
    return tn.tl.candidates(adata, "tissue", target=target, genes=named, donor_key="donor", copy=True)


def recall(adata: ad.AnnData, target: str, sets: list[np.ndarray], rng: np.random.Generator) -> dict[str, float]:
    """Half of a set is the list. The rival is the mean correlation with it in the target."""
    halves = [np.split(rng.permutation(sets[k]), [min(len(sets[k]) // 2, SEEDS)]) for k in rng.permutation(len(sets))]
    halves = dict(zip(map(str, range(SETS)), halves, strict=False))
    fit = candidates(adata, target, {name: given for name, (given, _) in halves.items()})
    table, plain = tn.get.candidates(fit, fdr=1), standardised(np.asarray(adata[adata.obs["tissue"] == target].X))
    rows = []
    for name, (given, rest) in halves.items():
        score = plain[:, given].sum(axis=1) @ plain
        score[given] = -np.inf
        tops = adata.var_names.get_indexer(table.loc[table["set"] == name, "gene"][:FIRST]), np.argsort(-score)[:FIRST]
        rows.append([np.isin(top, rest).sum() / min(len(rest), FIRST) for top in tops])
    return dict(zip(["transnet", "plain correlation"], np.mean(rows, axis=0), strict=True))


def false_candidates(adata: ad.AnnData, target: str, rng: np.random.Generator) -> dict[str, float]:
    """Lists drawn by lot; and a programme that is planted in real genes, each shuffled within every tissue."""
    drawn = {str(k): rng.choice(adata.n_vars, SEEDS, replace=False) for k in range(100)}
    by_lot = tn.get.candidates(candidates(adata, target, drawn), of="sets")["n_candidates"] > 0
    adata, programmes = adata.copy(), rng.permutation(adata.n_vars)[: 5 * PLANTED].reshape(5, -1)
    for rows in adata.obs.groupby("tissue", observed=True).indices.values():
        for genes in programmes:
            values = rng.permuted(adata.X[np.ix_(rows, genes)], axis=0)
            adata.X[np.ix_(rows, genes)] = values + 0.8 * values.std(axis=0) * rng.normal(size=(len(rows), 1))
    table = tn.get.candidates(candidates(adata, target, {str(k): one[:SEEDS] for k, one in enumerate(programmes)}))
    true = [table.loc[table["set"] == str(k), "gene"].isin(adata.var_names[one]) for k, one in enumerate(programmes)]
    return {
        "lists by lot with a candidate": by_lot.mean(),
        "planted: FDR": np.mean([(~found).sum() / max(len(found), 1) for found in true]),
        "planted: power": np.mean([found.sum() / (PLANTED - SEEDS) for found in true]),
    }


def modules(adata: ad.AnnData, target: str) -> np.ndarray:
    """Genes x modules."""
    fit = tn.tl.network(adata, "tissue", target=target, around="HMGCR", donor_key="donor", copy=True)
    tn.tl.modules(fit)
    labels = tn.get.modules(fit).set_index("gene")["module"][adata.var_names]
    return pd.get_dummies(labels).drop(columns="unassigned").to_numpy(float)


def main(folder: Path) -> None:
    whole, known = ad.read_h5ad(folder / "tcga_normal_counts.h5ad"), known_sets(folder / "known")
    tn.pp.normalize(whole, "tissue")
    rng, by_family, by_target = np.random.default_rng(0), [], []
    for target in TARGETS:
        adata = tn.pp.filter_genes(whole, "tissue", groups=target, min_expression=1, copy=True)
        members = modules(adata, target)
        by_target.append({"modules": members.shape[1], **false_candidates(adata, target, rng)})
        for family, sets in known.items():
            sets = [
                genes
                for genes in (np.flatnonzero(adata.var_names.isin(one)) for one in sets)
                if 10 <= len(genes) <= 200
            ]
            f1 = np.mean(
                [(2 * members[genes].sum(axis=0) / (len(genes) + members.sum(axis=0))).max() for genes in sets]
            )
            by_family.append({"family": family, **recall(adata, target, sets, rng), "F1 of the best module": f1})
    print(pd.DataFrame(by_family).groupby("family", sort=False).mean().round(3).to_string())
    print(pd.DataFrame(by_target).mean().round(3).to_string())


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(Path(sys.argv[1]))
