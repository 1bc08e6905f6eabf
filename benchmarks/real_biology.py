"""How much real biology the edges hold, beside the best ranking by correlation: figures of docs/calibration.md.

python benchmarks/real_biology.py FOLDER [--draws 3]

FOLDER holds the h5ad files that are named below, each with obs["tissue"] and obs["donor"], and `known/` with tables of
`gene_a` and `gene_b`. Each rival lists as many pairs as transnet does.
"""

import argparse
import logging
from collections.abc import Iterator
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from scipy import stats

import transnet as tn

SEEN_SAMPLES, CONFIRMING_Z = 40, 1.645
TARGETS = {
    "gtex_v10_brain13": ("Brain_Hippocampus", "Brain_Cortex", "Brain_Caudate_basal_ganglia"),
    "gtex_v10_other14": ("Pituitary", "Spleen", "Adrenal_Gland"),
    "tcga_rppa": ("COAD", "HNSC", "STAD"),
}
NORMAL_TISSUES = ("KIRC_normal", "LUAD_normal", "THCA_normal", "LIHC_normal", "PRAD_normal")
COMPLEX_GENES, NEARBY = 800, 1e6


def standardised(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(stats.zscore(np.asarray(values, float)))


def less_components(values: np.ndarray) -> np.ndarray:
    """Without one principal component for every 4 samples or 20 genes."""
    rows = standardised(values)
    scores = np.linalg.svd(rows, full_matrices=False)[0][:, : min(len(rows) // 4, rows.shape[1] // 20)]
    return standardised(rows - scores @ (scores.T @ rows))


def sphered(values: np.ndarray) -> np.ndarray:
    """With no principal component larger than the one at half of the samples, or at an eighth of the genes."""
    scores, sizes, loadings = np.linalg.svd(rows := standardised(values), full_matrices=False)
    return standardised(scores * np.minimum(sizes, sizes[min(len(rows) // 2, rows.shape[1] // 8)]) @ loadings)


YARDSTICKS = {"direct": less_components, "coexpression": sphered}


def lists(adata: ad.AnnData, target: str, genes: list[str]) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    """For each kind of edge and each method, an upper triangle with the sign of each pair that it lists."""
    names, products = pd.Index(genes), {}
    for label, prepare in {"": standardised, " less components": less_components, " sphered": sphered}.items():
        groups = adata.obs.groupby("tissue", observed=True).indices
        rows = {tissue: prepare(adata.X[at])[:, adata.var_names.get_indexer(names)] for tissue, at in groups.items()}
        for name, values in {"target": rows[target], "pooled": np.vstack(list(rows.values()))}.items():
            products[name + label] = np.triu(values.T @ values, 1)
    fit = tn.pp.select_gene_set(adata, genes, copy=True)
    tn.tl.network(fit, "tissue", target=target, donor_key="donor")
    for kind in ("direct", "coexpression"):
        edges, found = tn.get.edges(fit, kind=kind), {"transnet": np.zeros((len(names),) * 2)}
        ends = np.sort([names.get_indexer(edges[end]) for end in ("gene_a", "gene_b")], axis=0)
        found["transnet"][*ends] = np.sign(edges["partial_corr"])
        for name, product in products.items():
            found[name] = np.sign(product) * (np.abs(product) > np.sort(np.abs(product), axis=None)[-1 - len(edges)])
        yield kind, found


def confirmed(path: Path, target: str, rng: np.random.Generator) -> Iterator[dict]:
    """Pairs whose cleaned correlation is significant in unseen donors, less those with the other sign."""
    adata = ad.read_h5ad(path)
    if "min_tissue_median_tpm" in adata.var:
        adata = adata[:, adata.var["min_tissue_median_tpm"] > 1]
    donor, own = adata.obs["donor"].astype(str), adata.obs["tissue"] == target
    order = rng.permutation(donor[own].unique())
    unseen, unused = order[max(len(order) // 2, SEEN_SAMPLES) :], order[SEEN_SAMPLES:]
    seen = adata[~donor.isin(unseen) & ~(own & donor.isin(unused))].copy()
    for kind, found in lists(seen, target, list(seen.var_names)):
        z = np.arctanh(np.corrcoef(YARDSTICKS[kind](adata[own & donor.isin(unseen)].X).T).clip(-0.999, 0.999))
        z /= stats.median_abs_deviation(z, axis=None, scale="normal")
        agreeing, opposed = (
            {name: (z * one * sign > CONFIRMING_Z).sum() for name, one in found.items()} for sign in (1, -1)
        )
        # A false edge is contradicted with a chance of 5%.
        row = {"kind": kind, "edges": np.count_nonzero(found["transnet"])}
        row["at most false"] = opposed["transnet"] / stats.norm.sf(CONFIRMING_Z)
        yield row | {name: agreeing[name] - opposed[name] for name in found}


def known(folder: Path, rng: np.random.Generator) -> Iterator[dict]:
    """Known interactions among members of complexes. Ribosomes, paralogs and neighbouring genes do not count."""

    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(folder / "known" / f"{name}.tsv.gz", sep="\t", dtype={"chromosome": str})

    def mask(pairs: pd.DataFrame) -> np.ndarray:
        ends = np.sort([genes.get_indexer(pairs[end]) for end in ("gene_a", "gene_b")], axis=0)
        result = np.zeros((len(genes),) * 2, bool)
        result[*ends[:, ends[0] >= 0]] = True
        return result

    adata = ad.read_h5ad(folder / "tcga_normal_counts.h5ad")
    adata = adata[:, adata.var["min_tissue_median_cpm"] > 2].copy()
    tn.pp.normalize(adata, "tissue")
    genes = adata.var_names[adata.var_names.isin(read("corum").stack()) & ~adata.var_names.str.match("M?RP[LS]")]
    genes = pd.Index(rng.permutation(genes)[:COMPLEX_GENES])
    place = read("gene_positions").drop_duplicates("symbol").set_index("symbol").reindex(genes)
    chromosome, start = place["chromosome"].to_numpy(), place["start"].to_numpy()
    truth = mask(pd.concat(map(read, ("corum", "bioplex", "humap", "reactome")))) & ~mask(read("paralogs"))
    truth &= ~((chromosome[:, None] == chromosome) & (np.abs(start[:, None] - start) < NEARBY))
    for target in NORMAL_TISSUES:
        for kind, found in lists(adata, target, list(genes)):
            counts = {name: np.count_nonzero(truth * one) for name, one in found.items()}
            yield {"kind": kind, "edges": np.count_nonzero(found["transnet"]), **counts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    options, rng, rows = parser.parse_args(), np.random.default_rng(1000), {}
    logging.disable(logging.WARNING)
    for name, targets in TARGETS.items():
        rows[name] = [
            row for t in targets * options.draws for row in confirmed(options.folder / f"{name}.h5ad", t, rng)
        ]
    rows["known interactions"] = [row for _ in range(options.draws) for row in known(options.folder, rng)]
    print("Means for one target:")
    print(
        pd.concat({name: pd.DataFrame(runs).groupby("kind").mean() for name, runs in rows.items()}).round(1).to_string()
    )


if __name__ == "__main__":
    main()
