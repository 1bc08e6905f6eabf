"""How the default method's time and memory grow: the figures of docs/performance.md.

python benchmarks/scale.py [--data FOLDER] [PART ...]

The parts are genes, samples, threads, start, cells and real. FOLDER holds the files that `real` names.
"""

from __future__ import annotations

import argparse
import logging
import os
import resource
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from timing import banded, seconds

import transnet as tn

START = """
import time, anndata
start = time.perf_counter()
import transnet as tn
imported = time.perf_counter()
tn.tl.network(tn.datasets.simulate(n_genes=30), "tissue", target="target")
print(f"import {imported - start:.2f} s beyond anndata, first fit {time.perf_counter() - imported:.1f} s")
"""


def fit(adata: ad.AnnData, repeats: int = 1, **options: Any) -> float:
    """The seconds of a fit, once the kernels are loaded."""
    tn.tl.network(banded(20), "tissue", target="target", correlation="normal_scores")
    return seconds(lambda: tn.tl.network(adata, "tissue", **{"target": "target", **options}), repeats)


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def in_new_process(function: Any, *arguments: Any) -> Any:
    """So that the peak memory is that of this work alone."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def one_size(p: int) -> str:
    adata = banded(p)
    time, peak, edges = fit(adata, 3 if p <= 500 else 1), peak_gigabytes(), tn.get.edges(adata)
    false = (np.abs(edges["gene_a"].astype(int) - edges["gene_b"].astype(int)) > 7).mean()
    with TemporaryDirectory() as folder:
        ad.AnnData(uns=adata.uns).write_h5ad(path := Path(folder) / "result.h5ad")
        stored = path.stat().st_size / 1e6
    return f"{time:.3g} s, {peak:.2f} GB, stored {stored:.0f} MB, {len(edges)} edges, {false:.3f} of them false"


def inversion() -> float:
    matrix = np.random.default_rng(0).normal(size=(5000, 5000))
    return seconds(lambda: np.linalg.inv(matrix), 2)


def genes() -> None:
    print(f"numpy.linalg.inv of 5,000: {in_new_process(inversion):.3g} s")
    for p in (200, 500, 2000, 5000, 20_000):
        print(f"{p} genes: {in_new_process(one_size, p)}", flush=True)


def samples() -> None:
    times = [fit(banded(1000, 150 * factor, 300 * factor)) for factor in (1, 10)]
    print(f"1,000 genes: {times[0]:.3g} s; ten times the samples {times[1]:.3g} s ({times[1] / times[0]:.1f}x)")


def threads() -> None:
    for p in (3000, 5000):
        one, two = (fit(banded(p), n_jobs=n_jobs) for n_jobs in (1, 2))
        print(f"{p} genes: one thread {one:.3g} s, two {two:.3g} s ({one / two:.2f}x)", flush=True)


def start() -> None:
    with TemporaryDirectory() as cache:
        for run in ("new installation", "later"):
            print(run, end=": ", flush=True)
            subprocess.run([sys.executable, "-c", START], env={**os.environ, "NUMBA_CACHE_DIR": cache}, check=True)


def million_cells() -> str:
    import dask.array as da

    values = da.random.default_rng(0).standard_normal((1_000_000, 500), chunks=(10_000, 500)).cumsum(axis=1)
    obs = pd.DataFrame({"tissue": pd.Categorical.from_codes(np.arange(1_000_000) // 250_000, ["target", *"abc"])})
    adata = ad.AnnData(values, obs=obs.rename(index=str))
    time, edges = fit(adata), tn.get.edges(adata)
    true = (np.abs(edges["gene_a"].astype(int) - edges["gene_b"].astype(int)) == 1).sum()
    return f"{time:.3g} s, {peak_gigabytes():.2f} GB, {true} of 499 true edges and {len(edges) - true} false"


def cells() -> None:
    print(f"a million cells x 500 genes in Dask (4 GB): {in_new_process(million_cells)}")


def real(folder: Path) -> None:
    brain = ad.read_h5ad(folder / "gtex_brain13.h5ad")
    tn.pp.filter_genes(brain, "tissue")
    each = np.mean([fit(brain, target=region, donor_key="donor") for region in brain.obs["tissue"].unique()])
    together = fit(brain, 2, target=None, donor_key="donor")
    print(f"GTEx, {brain.n_vars} genes: one region {each:.2f} s, all 13 {together:.2f} s ({together / each:.1f}x)")

    tcga, blood = (ad.read_h5ad(folder / f"{name}.h5ad") for name in ("tcga_rnaseq_paired", "pbmc_facs_counts"))
    tn.pp.normalize(blood, "tissue")
    tn.pp.filter_genes(blood, "tissue", groups="CD4+/CD25 T Reg", min_fraction=0.1)
    for adata, target, donor_key in ((tcga, "BRCA_normal", "donor"), (blood, "CD4+/CD25 T Reg", None)):
        time = fit(adata, target=target, donor_key=donor_key)
        print(f"{target}, {adata.n_vars} genes: {time:.3g} s, {len(tn.get.edges(adata))} edges", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (genes, samples, threads, start, cells)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    parts |= {"real": lambda: real(options.data)} if options.data else {}
    for name in options.parts or parts:
        parts[name]()
