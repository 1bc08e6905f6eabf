"""The error rate and the power of `tl.sharing`: the figures of docs/calibration.md.

python benchmarks/sharing.py
python benchmarks/sharing.py DATA.h5ad [TISSUE ...]

With tissues named, it splits each one's donors at random into four groups, which are equal by construction. With none,
it fits all, and counts the edges whose value in the table of sharing has the other sign (docs/differences.md).
"""

from __future__ import annotations

import logging
import sys

import anndata as ad
import numpy as np
import pandas as pd
from planted_edges import SPECIFIC, Tissues

import transnet as tn

STUDIES = {
    "separate donors": Tissues(),
    "shared donors": Tissues(donor_share=0.6),
    "shared donors, 40% at a floor": Tissues(donor_share=0.6, floor=0.4),
    "3 hidden factors": Tissues(factors=3),
    "40 samples": Tissues(samples=40),
}
RUNS, SPLITS, GENES = 40, 10, 150


def shared(adata: ad.AnnData) -> pd.DataFrame:
    # A set penalty skips the tuning of the precision matrix, which changes no edge.
    tn.tl.network(adata, "tissue", penalty=1, donor_key="donor")
    tn.tl.sharing(adata)
    return tn.get.sharing(adata)


def simulated(study: Tissues) -> dict[str, float]:
    equal = [shared(study.draw(seed, specific=False))["differs"].any() for seed in range(RUNS)]
    power, false, named = [], [], []
    for seed in range(RUNS // 4):
        found = shared(study.draw(seed, specific=True)).query("differs")
        owner = pd.Series([SPECIFIC.get(pair) for pair in zip(found["gene_a"], found["gene_b"], strict=True)])
        power.append(owner.notna().sum() / len(SPECIFIC))
        false.append(owner.isna().sum() / max(len(found), 1))
        named += list((owner.to_numpy() == found["stands_out"].to_numpy())[owner.notna()])
    return {
        "equal runs that differ": np.mean(equal),
        "power": np.mean(power),
        "FDR": np.mean(false),
        "named": np.mean(named) if named else np.nan,
    }


def split(adata: ad.AnnData, tissue: str, seed: int) -> bool:
    rng, part = np.random.default_rng(seed), adata[adata.obs["tissue"] == tissue].copy()
    part.obs["tissue"] = rng.permutation(part.n_obs) % 4
    tn.pp.filter_genes(part, "tissue")
    tn.pp.select_gene_set(part, rng.permutation(part.var_names)[:GENES])
    return shared(part)["differs"].any()


def other_sign(adata: ad.AnnData, kind: str) -> pd.Series:
    """The sizes in the table of sharing of the edges that have the other sign there, and NaN for the other edges."""
    pair = ["gene_a", "gene_b"]
    values = tn.get.sharing(adata, kind=kind).set_index(pair).filter(like="partial_corr in ")
    values = values.rename(columns=lambda title: title.removeprefix("partial_corr in ")).stack()
    edges = tn.get.edges(adata, kind=kind).set_index([*pair, "target"])["partial_corr"]
    there = values.loc[edges.index]
    return there.abs().where(there.to_numpy() * edges.to_numpy() < 0)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    if len(sys.argv) == 2:
        data = ad.read_h5ad(sys.argv[1])
        tn.pp.filter_genes(data, "tissue", min_expression=1)
        shared(data)
        for kind in ("direct", "coexpression"):
            sizes = other_sign(data, kind)
            print(f"{kind}: {sizes.notna().mean():.1%} have the other sign, with a median size of {sizes.median():.2f}")
    elif sys.argv[1:]:
        data = ad.read_h5ad(sys.argv[1])
        differ = [split(data, tissue, seed) for tissue in sys.argv[2:] for seed in range(SPLITS)]
        print("random quarters with a difference:", sum(differ), "of", len(differ))
    else:
        print(pd.DataFrame({name: simulated(study) for name, study in STUDIES.items()}).T.round(2).to_string())
