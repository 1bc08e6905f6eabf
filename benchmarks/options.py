"""The FDR of the direct edges for every method with each of the other options: see docs/choosing.md.

python benchmarks/options.py [--runs 6] [--first-seed 1000] [METHOD ...]

Each cell has the mean false share in two studies: one whose target lacks half of its sources' edges, and one without
any edge. The data have three hidden factors unless the options leave those in. A star marks a cell that is more than
two standard errors above 0.1.
"""

import argparse
import logging
import warnings

import numpy as np
import pandas as pd
from anndata import AnnData
from studies import precision

import transnet as tn

GENES, OTHERS, SIZES = 50, 250, (120, 200, 200, 200)
OPTIONS = {
    "none": {},
    **{f"test={test}": {"test": test} for test in ("calibrated", "debiased", "ant")},
    **{name: {"correlation": name} for name in ("pearson", "normal_scores", "spearman", "kendall")},
    **{f"n_hidden={count}": {"n_hidden": count} for count in (0, 3, "auto")},
    "auto, normal_scores": {"n_hidden": "auto", "correlation": "normal_scores"},
    **{f"penalty={penalty}": {"penalty": penalty} for penalty in (0.25, 1.5)},
    "covariates": {"covariates": "age"},
}


def simulate(seed: int, absent: float, factors: int) -> tuple[AnnData, np.ndarray]:
    rng = np.random.default_rng(seed)
    theirs, lacking = precision("signed", GENES, rng), np.triu(rng.random((GENES, GENES)) < absent, 1)
    ours = theirs * ~(lacking | lacking.T)
    values = rng.normal(size=(sum(SIZES), GENES + OTHERS))
    for k, block in enumerate(np.split(values, np.cumsum(SIZES)[:-1])):
        block[:, :GENES] = block[:, :GENES] @ np.linalg.cholesky(np.linalg.inv(theirs if k else ours)).T
    values += rng.normal(size=(len(values), factors)) @ rng.normal(0, 0.7, (factors, values.shape[1]))
    obs = pd.DataFrame({"tissue": np.repeat(range(len(SIZES)), SIZES), "age": rng.uniform(20, 70, len(values))})
    adata = AnnData(values, obs.rename(index=str))
    return tn.pp.select_gene_set(adata, list(adata.var_names[:GENES]), copy=True), ours


def false_share(seed: int, absent: float, method: str, **options: object) -> float:
    leaves_factors = options.get("n_hidden", 0 if method.startswith("trans_clime_") else "auto") == 0
    adata, truth = simulate(seed, absent, 0 if leaves_factors else 3)
    tn.tl.network(adata, "tissue", target=0, method=method, **options)
    edges = tn.get.edges(adata)
    false = -np.sign(truth[edges["gene_a"].astype(int), edges["gene_b"].astype(int)]) != np.sign(edges["partial_corr"])
    return false.sum() / max(len(false), 1)


def cell(seeds: range, method: str, options: dict) -> str:
    try:
        runs = [pd.Series([false_share(seed, absent, method, **options) for seed in seeds]) for absent in (0.5, 1)]
    except ValueError:
        return "refused"
    return " ".join(f"{one.mean():.2f}{'*' * int(one.mean() - 2 * one.sem() > 0.1)}" for one in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=tn.ggm.METHODS)
    parser.add_argument("--runs", type=int, default=6)
    parser.add_argument("--first-seed", type=int, default=1000)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    seeds = range(given.first_seed, given.first_seed + given.runs)
    table = {one: {name: cell(seeds, one, options) for name, options in OPTIONS.items()} for one in given.methods}
    print(pd.DataFrame(table).to_string())


if __name__ == "__main__":
    main()
