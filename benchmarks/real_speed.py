"""Time the main calls on real data, beside another checkout and beside peers: the speed table of docs/calibration.md.

python benchmarks/real_speed.py FOLDER [--baseline CHECKOUT] [--repeats N] [WORK ...]

FOLDER holds gtex_v10_brain13.h5ad and tcga_normal_counts.h5ad. Each figure comes from a new process, whose
kernels are loaded. It is the least of the repeats, in which the checkouts take turns. GeneNet and WGCNA need those
packages in the Rscript on the path, or in the one that the variable GENENET_RSCRIPT or WGCNA_RSCRIPT names:
conda-forge has r-genenet, and Debian has r-cran-wgcna.
"""

import argparse
import json
import logging
import os
import resource
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata as ad
import numpy as np
import pandas as pd
from timing import seconds

import transnet as tn

REGION = "Brain_Amygdala"


def one_region(adata: ad.AnnData) -> None:
    tn.tl.network(adata, "tissue", target=REGION, donor_key="donor")


def all_regions(adata: ad.AnnData) -> None:
    tn.tl.network(adata, "tissue", donor_key="donor")


def kidney(adata: ad.AnnData, **options: str) -> None:
    tn.tl.network(adata, "tissue", target="KIRC_normal", **options)


def candidates(adata: ad.AnnData, genes: str | list[str]) -> None:
    tn.tl.candidates(adata, "tissue", target="KIRC_normal", genes=genes)


# What must have run before, and the call that is timed.
WORK: dict[str, tuple[Callable | None, Callable]] = {
    "one region": (None, one_region),
    "13 regions": (None, all_regions),
    "stability": (one_region, tn.tl.stability),
    "evaluate": (None, lambda adata: tn.tl.evaluate(adata, "tissue", target=REGION, donor_key="donor")),
    "compare": (None, lambda adata: tn.tl.compare(adata, "tissue", REGION, donor_key="donor")),
    "pair": (all_regions, lambda adata: tn.get.pair(adata, "MBP", "PLP1")),
    "modules": (all_regions, tn.tl.modules),
    "modules of one region": (one_region, tn.tl.modules),
    "report": (all_regions, lambda adata: tn.io.write_report(adata, "report.html")),
    "workbook": (all_regions, lambda adata: tn.io.write_network(adata, "network.xlsx")),
    "genome": (None, kidney),
    "around": (None, lambda adata: kidney(adata, around="HMGCR")),
    "genome's partners": (kidney, lambda adata: tn.get.edges(adata, kind="coexpression", gene="HMGCR")),
    "genome's modules": (lambda adata: kidney(adata, around="HMGCR"), tn.tl.modules),
    "candidates": (None, lambda adata: candidates(adata, ["HMGCR", "SQLE", "IDI1", "FDFT1"])),
    "candidates of GO": (None, lambda adata: candidates(adata, "GO")),
}
PEERS = ("GeneNet", "WGCNA")


def read(work: str, folder: Path) -> ad.AnnData:
    if work.startswith(("genome", "around", "candidates")):
        adata = ad.read_h5ad(folder / "tcga_normal_counts.h5ad")
        tn.pp.normalize(adata, "tissue")
        tn.pp.filter_genes(adata, "tissue", min_expression=3)
    else:
        adata = ad.read_h5ad(folder / "gtex_v10_brain13.h5ad")
        tn.pp.select_gene_set(adata, list(adata.var_names[adata.var["min_tissue_median_tpm"] > 1]))
    return adata


def measure(work: str, folder: Path) -> dict[str, float]:
    small = tn.datasets.simulate(n_genes=30)
    first = seconds(lambda: tn.tl.network(small, "tissue", target="target"))
    if work == "first fit":
        return {"seconds": first}
    adata = read(work, folder)
    if work in PEERS:
        np.savetxt("values.txt", adata.X[(adata.obs["tissue"] == REGION).to_numpy()])
        rscript = os.environ.get(f"{work.upper()}_RSCRIPT", "Rscript")
        printed = subprocess.check_output([rscript, Path(__file__).with_name("peers.R"), work, "values.txt"])
        return {"seconds": float(printed.split()[-1])}
    before, call = WORK[work]
    if before is not None:
        before(adata)
    time = seconds(lambda: call(adata))
    figures = {"seconds": time, "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6}
    adata.write_h5ad("result.h5ad")
    return figures | {"h5ad MB": Path("result.h5ad").stat().st_size / 1e6}


def in_checkout(checkout: Path, work: str, folder: Path) -> dict[str, float]:
    with TemporaryDirectory() as empty:
        environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
        environment |= {"NUMBA_CACHE_DIR": empty} if work == "first fit" else {}
        command = [sys.executable, Path(__file__).resolve(), folder.resolve(), work, "--here"]
        return json.loads(subprocess.check_output(command, env=environment, cwd=empty))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", nargs="*", default=[*WORK, "first fit", *PEERS])
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    ad.settings.allow_write_nullable_strings = True
    for work in options.work:
        if options.here:
            print(json.dumps(measure(work, options.folder)))
            continue
        checkouts = [Path(__file__).resolve().parents[1]]
        if options.baseline and work not in PEERS and not work.startswith("candidates"):
            checkouts.append(options.baseline)
        rounds = [[in_checkout(one, work, options.folder) for one in checkouts] for _ in range(options.repeats)]
        now, *earlier = (pd.DataFrame(repeats).min() for repeats in zip(*rounds, strict=True))
        print(f"{work}:", ", ".join(f"{value:.3g} {name}" for name, value in now.items()), flush=True)
        for then in earlier:
            print("  baseline:", ", ".join(f"{value:.3g} {name}" for name, value in then.items()), end="; ")
            print(f"{then['seconds'] / now['seconds']:.2f} times as long", flush=True)


if __name__ == "__main__":
    main()
