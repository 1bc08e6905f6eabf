"""Simulated studies of co-expression, of networks around some genes, and of marked pairs. The tests use them too.

python benchmarks/coexpression.py [--runs 40] [--first-seed 1000] [STUDY ...]

Genes correlate in small sets. A listed edge is false if the target lacks it, or has it with the other sign.
"""

import argparse
import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from borrowing import LEVELS

import transnet as tn


@dataclass(frozen=True)
class Sets:
    genes: int = 150
    others: int = 0  # genes in no set
    n_target: int = 40
    sources: tuple[int, ...] = (120,) * 5
    absent: float = 0.2  # the share of the sets that the target lacks
    donor_share: float = 0.0  # of the variance, which the same unlabelled donors carry into every group
    factors: int = 0  # hidden ones, that fade into the noise
    factor_size: float = 1.0  # the first one's standard deviation, beside a gene's own of one
    fading: float = 0.8  # the power of their rank by which they fade
    around: int = 0  # so many of the genes are asked about, and all others may be their partners
    kind: str = "coexpression"
    artefacts: int = 0  # further pairs of genes, which overlap and correlate strongly


STUDIES = {
    "a fifth absent": Sets(),
    "half absent": Sets(absent=0.5),
    "all absent": Sets(absent=1),
    "60 factors that fade": Sets(others=800, factors=60),
    "the same, 400 samples": Sets(others=800, factors=60, n_target=400, sources=(400,) * 3),
    "30 equal factors, 300 samples": Sets(others=800, factors=30, fading=0, n_target=300, sources=(300,) * 3),
    "one factor holds 80%": Sets(others=1500, factors=1, factor_size=2, n_target=100),
    "a panel of 120 genes under 3 factors": Sets(genes=120, factors=3, n_target=300, sources=(300,) * 4),
    "a panel of 120 genes under 40 factors": Sets(genes=120, factors=40, n_target=150, sources=(300,) * 4),
    "a panel of 60 genes under 3 factors": Sets(genes=60, factors=3, n_target=150, sources=(300,) * 4),
    "no sources": Sets(n_target=100, sources=()),
    "no sources, 60 factors that fade": Sets(others=800, factors=60, n_target=200, sources=()),
    "no sources or edges": Sets(absent=1, sources=()),
    "no sources or edges, 12 genes": Sets(genes=12, absent=1, sources=()),
    "half absent, the same donors without labels": Sets(absent=0.5, n_target=60, donor_share=0.6),
    "the same, 30 genes": Sets(genes=30, absent=0.5, n_target=60, donor_share=0.4),
    "around 20 of 2,600 genes": Sets(others=2450, factors=10, around=20),
    "the same, direct edges": Sets(others=2450, factors=10, around=20, n_target=80, kind="direct"),
    "around 1 of 2,600 genes": Sets(others=2450, factors=10, around=1, n_target=80),
    "no sources, beside 100 overlapping pairs": Sets(genes=60, n_target=60, sources=(), artefacts=100),
    "half absent, beside 100 overlapping pairs": Sets(genes=60, absent=0.5, artefacts=100),
}


def simulate(study: Sets, seed: int) -> tuple[AnnData, np.ndarray]:
    """The samples, and the mask of the pairs that go together in the target."""
    rng, paired = np.random.default_rng(seed), 2 * study.artefacts
    member = np.repeat(np.arange(study.genes), rng.integers(2, 7, study.genes))[: study.genes]
    loading, lacking = (
        np.sqrt(rng.uniform(0.15, 0.5, study.genes))[member],
        rng.random(study.genes)[member] < study.absent,
    )
    member = np.r_[member, study.genes + np.arange(paired) // 2, study.genes + paired + np.arange(study.others)]
    theirs = np.r_[loading, np.full(paired, 0.85), np.zeros(study.others)]
    ours, p, sizes = (
        theirs * ~np.pad(lacking, (0, paired + study.others)),
        len(member),
        (study.n_target, *study.sources),
    )

    donors = rng.normal(size=(2, max(sizes), p))
    sizes_of_factors, blocks = study.factor_size / np.arange(1, study.factors + 1) ** study.fading, []
    effects = rng.normal(size=(study.factors, p)) * sizes_of_factors[:, None]
    for k, n in enumerate(sizes):
        own, common = np.sqrt(study.donor_share) * donors[:, :n] + np.sqrt(1 - study.donor_share) * rng.normal(
            size=(2, n, p)
        )
        here = theirs if k else ours
        blocks.append(
            own * np.sqrt(1 - here**2) + common[:, member] * here + rng.normal(size=(n, study.factors)) @ effects
        )
    obs = pd.DataFrame({"tissue": np.repeat(["target", *(f"source{k}" for k in range(len(sizes) - 1))], sizes)})
    # Each artefact has a chromosome of its own, and so has each other gene.
    places = np.where((member >= study.genes) & (theirs > 0), p + member, np.arange(p))
    var = pd.DataFrame({"chromosome": places.astype(str), "start": 1000, "end": 2000}, [f"g{j}" for j in range(p)])
    return AnnData(np.vstack(blocks), obs.rename(index=str), var), (member[:, None] == member) & (
        np.outer(ours, ours) > 0
    )


def judge(study: Sets, seed: int) -> dict[str, float]:
    """Among the pairs that are not planted artefacts."""
    adata, truth = simulate(study, seed)
    asked = np.linspace(0, study.genes - 1, study.around).astype(int) if study.around else np.arange(study.genes)
    if study.others and not study.around:
        tn.pp.select_gene_set(adata, list(adata.var_names[: study.genes]))
    # The edges do not depend on the penalty, and a fixed one is quicker.
    tn.tl.network(
        adata, "tissue", target="target", penalty=1.0, around=adata.var_names[asked] if study.around else None
    )
    figures, is_asked = {}, np.isin(np.arange(len(truth)), asked)
    wanted = np.triu(truth & (is_asked | is_asked[:, None]), 1)
    for level in LEVELS:
        edges = tn.get.edges(adata, kind=study.kind, fdr=level)
        first, second = np.sort([adata.var_names.get_indexer(edges[end]) for end in ("gene_a", "gene_b")], axis=0)
        counted = wanted[first, second] | ~truth[first, second]
        true = (wanted[first, second] & (edges["partial_corr"] > 0))[counted]
        figures[f"FDR at {level}"] = (~true).sum() / max(len(true), 1)
        figures.setdefault("power", true.sum() / (wanted.sum() or np.nan))
        ends = np.r_[first[counted], second[counted]]
        false, listed = (np.bincount(ends, part, len(truth))[asked] for part in (np.tile(~true, 2), None))
        figures.setdefault("FDR of a gene", np.mean(false / np.maximum(listed, 1)))
    return figures


def repeat(name: str, seeds: range) -> pd.DataFrame:
    return pd.DataFrame([judge(STUDIES[name], seed) for seed in seeds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print("| study | FDR at 0.1 | FDR at 0.02 | of one gene's list, at 0.1 | power |\n|---|---|---|---|---|")
    for name in options.studies:
        # With few true edges each run's FDR varies much, so the mean needs more runs.
        study = STUDIES[name]
        count = options.runs * (5 if study.absent == 1 or study.genes < 50 else 1)
        runs = repeat(name, range(options.first_seed, options.first_seed + count))
        false = [f"{runs[f'FDR at {q}'].mean():.3f} ± {runs[f'FDR at {q}'].sem():.3f}" for q in LEVELS]
        false.append(f"{runs['FDR of a gene'].mean():.3f}")
        print("|", " | ".join([name, *false, f"{runs['power'].mean():.2f}".replace("nan", "")]), "|", flush=True)


if __name__ == "__main__":
    main()
