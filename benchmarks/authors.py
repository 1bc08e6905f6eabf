"""Agreement with the authors' R code, and speed against it, on the paper's setting and optionally on GTEx brain.

python benchmarks/authors.py CLIME-opt.R [--gtex brain.h5ad] [--repeats 3]

Times are the least elapsed seconds of fit and test, after a first run. Their code is serial. See docs/calibration.md.
"""

from __future__ import annotations

import argparse
import timeit
from typing import Any

from anndata import AnnData, read_h5ad

import transnet as tn


def our_seconds(adata: AnnData, repeats: int, **options: Any) -> float:
    def fit_and_test() -> None:
        tn.tl.network(fitted, "tissue", **options)
        tn.get.edges(fitted)

    fitted = adata.copy()
    return min(timeit.repeat(fit_and_test, number=1, repeat=3 * repeats))


def report(name: str, adata: AnnData, target: str, code: str, repeats: int) -> None:
    check = tn.r.cross_check(adata, "tissue", target=target, code=code)
    again = (tn.r.run_authors(adata, "tissue", target=target, code=code).seconds for _ in range(repeats - 1))
    theirs = min([check.seconds["authors"], *again])
    print(f"\n## {name}: {adata.n_vars} genes, {adata.n_obs} samples\n\n{check}\n")
    print(f"| fit and test | one thread | every core |\n|---|---|---|\n| the authors' code | {theirs:.3g} s | |")
    for method in ("trans_clime_authors", "trans_clime", "empirical_bayes"):
        times = (our_seconds(adata, repeats, target=target, method=method, n_jobs=n_jobs) for n_jobs in (1, None))
        print(f'| `method="{method}"` |', *(f"{ours:.2g} s ({theirs / ours:.3g}x) |" for ours in times), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("code", help="your copy of the authors' CLIME-opt.R")
    parser.add_argument("--gtex", help="an h5ad of log-scale GTEx brain samples, with their regions in obs['tissue']")
    parser.add_argument("--repeats", type=int, default=3, help="runs of their code; ours gets three times as many")
    arguments = parser.parse_args()
    report("The paper's setting", tn.datasets.simulate("banded"), "target", arguments.code, arguments.repeats)
    if arguments.gtex:
        brain = read_h5ad(arguments.gtex)
        tn.pp.select_gene_set(brain, "GO:0021953")
        tn.pp.filter_genes(brain, "tissue", min_expression=0.5)
        amygdala = next(region for region in brain.obs["tissue"].unique() if "Amygdala" in region)
        report("GTEx amygdala", brain, amygdala, arguments.code, arguments.repeats)
