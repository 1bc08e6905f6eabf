"""How much known biology a gene's first partners hold, and the FDR of one gene's list: see docs/calibration.md.

python benchmarks/partners.py FOLDER [--genes 100] [--seed 1000]

FOLDER holds tcga_normal_counts.h5ad, and in `known/` the sets of genes that are named below.
"""

import argparse
import gzip
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from real_biology import sphered, standardised

import transnet as tn

TARGETS, FIRST = ("THCA_normal", "PRAD_normal", "HNSC_normal", "LUSC_normal", "KIRP_normal"), 20


def known_sets(folder: Path) -> dict[str, list[list[str]]]:
    def read(name: str) -> list[list[str]]:
        with gzip.open(folder / f"{name}.gmt.gz", "rt") as lines:
            return [line.rstrip("\n").split("\t")[2:] for line in lines]

    members = pd.read_csv(folder / "corum_complex_members.tsv.gz", sep="\t").groupby("complex_row")["gene"].agg(list)
    complexes = [genes for genes in members if not any(str(gene).startswith(("RPL", "RPS")) for gene in genes)]
    return {"cell types": read("cell_types"), "pathways": read("pathways"), "complexes": complexes}


def partners(adata: ad.AnnData, target: str, genes: np.ndarray) -> list[pd.Series]:
    """For each gene, the correlations of its partners by their position, best first."""
    fit = tn.tl.network(adata, "tissue", target=target, around=adata.var_names[genes], donor_key="donor", copy=True)
    edges = tn.get.edges(fit, kind="coexpression")
    a, b = (adata.var_names.get_indexer(edges[end]) for end in ("gene_a", "gene_b"))
    return [pd.Series(edges["partial_corr"].to_numpy(), a + b - gene)[(a == gene) | (b == gene)] for gene in genes]


def measure(adata: ad.AnnData, target: str, sets: dict, count: int, rng: np.random.Generator) -> Iterator[dict]:
    rows = adata.obs.groupby("tissue", observed=True).indices
    pooled = standardised(np.vstack([sphered(adata.X[at]) for at in rows.values()]))
    rivals = {"plain correlation": standardised(adata.X[rows[target]]), "pooled and sphered": pooled}
    for family, some in sets.items():
        member = np.array([adata.var_names.isin(genes) for genes in some])
        asked = rng.permutation(np.flatnonzero(member.any(axis=0)))[:count]
        for gene, found in zip(asked, partners(adata, target, asked), strict=True):
            tops = {name: np.argsort(-values[:, gene] @ values)[1 : FIRST + 1] for name, values in rivals.items()}
            tops["transnet"] = found.index[found > 0][:FIRST]
            is_known = member[member[:, gene]].any(axis=0)
            yield {"study": family, "listed": len(found), **{name: is_known[top].sum() for name, top in tops.items()}}

        shuffled, own = adata.copy(), np.ix_(rows[target], asked[: count // 2])
        shuffled.X[own] = rng.permuted(shuffled.X[own], axis=0)
        for found in partners(shuffled, target, asked)[: count // 2]:
            yield {"study": "shuffled: any partner", "listed": len(found), "transnet": float(len(found) > 0)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--genes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1000)
    options, rows = parser.parse_args(), []
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    adata, rng = ad.read_h5ad(options.folder / "tcga_normal_counts.h5ad"), np.random.default_rng(options.seed)
    tn.pp.normalize(adata, "tissue")
    for target in TARGETS:
        expressed = tn.pp.filter_genes(adata, "tissue", groups=target, min_expression=1, copy=True)
        rows += measure(expressed, target, known_sets(options.folder / "known"), options.genes, rng)
    table = pd.DataFrame(rows).groupby("study")
    print(table.mean().assign(listed=table["listed"].median()).round(2).to_string())


if __name__ == "__main__":
    main()
