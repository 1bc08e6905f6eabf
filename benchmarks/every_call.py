"""Time every public call through Python, the command line and R, on a small study and on a large one.

python benchmarks/every_call.py [--only python cli r] [--sizes small large]

The studies are counts of real human genes with planted programmes. The small one has 300 genes and 240 samples. The
large one has 2,000 genes and 3,200 samples, ten times the values of a usual gene set in a few tissues. The slowest
calls come first. Downloads and the cross-check with the authors' code are left out. R needs the package installed.
"""

import argparse
import logging
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from timing import seconds

import transnet as tn
from transnet._genes.annotation import human_genes

# Genes, tissues and donors.
SIZES = {"small": (300, 3, 80), "large": (2000, 8, 400)}
NOT_TIMED = {"io.download_go", "datasets.gtex"}
_GENES_IN_PROGRAMME = 20
Calls = Iterator[tuple[str, Callable]]


def write_study(p: int, tissues: int, donors: int) -> list[str]:
    """As counts.gct and samples.tsv, with programmes.gmt. It returns the genes."""
    rng, n = np.random.default_rng(0), tissues * donors
    genes = list(rng.choice(sorted(set(human_genes()["symbols"])), p, replace=False))
    logs = rng.normal(size=(n, p // _GENES_IN_PROGRAMME)).repeat(_GENES_IN_PROGRAMME, axis=1) + rng.normal(size=(n, p))
    logs[:, 1::2] += logs[:, ::2]
    counts = rng.poisson(np.exp(rng.normal(6, 1, p) + logs / 4 + rng.normal(0, 0.3, (n, 1))))
    tissue, donor = np.divmod(np.arange(n), donors)
    samples = pd.DataFrame({"tissue": [f"T{k}" for k in tissue], "donor": [f"GTEX-{k}" for k in donor]})
    samples.index = (samples["donor"] + "-" + samples["tissue"]).rename("SAMPID")
    samples.assign(SMTSD=samples["tissue"], age=rng.uniform(20, 80, donors)[donor]).to_csv("samples.tsv", sep="\t")
    table = pd.DataFrame(counts.T, pd.MultiIndex.from_arrays([genes] * 2, names=["Name", "Description"]), samples.index)
    Path("counts.gct").write_text(f"#1.2\n{p}\t{n}\n" + table.to_csv(sep="\t"))
    sets = np.reshape(genes, (-1, _GENES_IN_PROGRAMME))
    Path("programmes.gmt").write_text("".join(f"P{k}\t\t" + "\t".join(one) + "\n" for k, one in enumerate(sets)))
    return genes


def python_calls(genes: list[str]) -> Calls:
    adata = tn.io.read_expression("counts.gct", "samples.tsv")
    halves = {name: adata[adata.obs["tissue"].eq("T0") == is_own].copy() for name, is_own in (("a", 1), ("b", 0))}
    cells, pair, by_donor = adata.copy(), (*genes[:2], "T0"), {"donor_key": "donor"}
    cells.obs["patient"] = cells.obs["donor"].str[-1]
    yield "io.read_expression", partial(tn.io.read_expression, "counts.gct", "samples.tsv")
    yield "io.read_gtex", partial(tn.io.read_gtex, "counts.gct", "samples.tsv")
    yield "io.read_gene_sets", partial(tn.io.read_gene_sets, "programmes.gmt")
    yield "datasets.pbmc", tn.datasets.pbmc
    yield "datasets.simulate", partial(tn.datasets.simulate, n_genes=len(genes))
    yield "pp.combine", partial(tn.pp.combine, halves, "tissue")
    yield "pp.pseudobulk", partial(tn.pp.pseudobulk, cells, "tissue", "patient", min_cells=1)
    # The arguments after the data, in an order that works.
    steps: dict[str, tuple] = {
        "pp.normalize": ("tissue",),
        "pp.drop_missing": ("tissue",),
        "pp.filter_genes": ("tissue",),
        "pp.select_gene_set": (genes,),
        "tl.network": ("tissue", by_donor | {"target": ["T0", "T1"]}),
        "tl.modules": (),
        "tl.annotate": ("T0",),
        "tl.candidates": ("tissue", by_donor | {"target": "T0", "genes": genes[:8]}),
        "tl.sharing": (),
        "tl.stability": ("T0",),
        "tl.compare": ("tissue", "T0", by_donor),
        "tl.evaluate": ("tissue", by_donor | {"target": "T0"}),
        "io.write_network": ("network.xlsx",),
        "io.write_report": ("report.html",),
    }
    special = {"pair": pair, "traits": ("age", "T0"), "known_pairs": ("programmes.gmt",)}
    special |= {"enrichment": ("T0", "programmes.gmt")} | dict.fromkeys(("evaluation", "sharing", "differences"), ())
    special |= {"rewiring": ({"source": "programmes.gmt"},)}
    for module in ("get", "pl"):
        steps |= {f"{module}.{name}": special.get(name, ("T0",)) for name in getattr(tn, module).__all__}
    for name, arguments in steps.items():
        options = arguments[-1] if arguments and isinstance(arguments[-1], dict) else {}
        function = getattr(getattr(tn, name.partition(".")[0]), name.partition(".")[2])
        yield name, partial(function, adata, *arguments[: len(arguments) - bool(options)], **options)


def commands(genes: list[str]) -> Calls:
    run = "run counts.gct --samples samples.tsv --groupby tissue --donor-key donor --target T0 --target T1 --out out"
    later = ["report out", "edges out", f"pair out {genes[0]} {genes[1]}", "modules out", "sharing out"]
    later.append("candidates out --genes programmes.gmt")
    for line in ["--help", run, *later, "compare out T0", "stability out --target T0", "evaluate out --target T0"]:
        command = [sys.executable, "-m", "transnet", *line.split()]
        yield line.split()[0], partial(subprocess.run, command, check=True, capture_output=True)


def time_route(route: str, genes: list[str]) -> dict[str, float]:
    if route == "r":
        dict(commands(genes))["run"]()  # for R to read
        lines = subprocess.check_output(["Rscript", Path(__file__).with_name("every_call.R")], text=True).splitlines()
        return {name: float(time) for name, time in map(str.split, lines)}
    times = {}
    for name, call in (python_calls if route == "python" else commands)(genes):
        times[name] = seconds(call)
        plt.close("all")
    public = {f"{m}.{name}" for m in ("io", "datasets", "pp", "tl", "get", "pl") for name in getattr(tn, m).__all__}
    if route == "python" and (left_out := public - NOT_TIMED - set(times)):
        raise SystemExit(f"Add {sorted(left_out)} to this script.")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=["python", "cli", "r"])
    parser.add_argument("--sizes", nargs="+", default=list(SIZES))
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    plt.switch_backend("agg")
    tn.tl.evaluate(tn.datasets.simulate(n_genes=20), "tissue", target="target")  # compiles the kernels
    if "r" in options.only:  # The R package has its own copy of them.
        with TemporaryDirectory() as scratch, chdir(scratch):
            time_route("r", write_study(*SIZES["small"]))
    for route in options.only:
        times = {}
        for size in options.sizes:
            with TemporaryDirectory() as scratch, chdir(scratch):
                times[size] = time_route(route, write_study(*SIZES[size]))
        print(
            pd.DataFrame(times).sort_values(size, ascending=False).round(2).rename_axis(route).to_string(), flush=True
        )


if __name__ == "__main__":
    main()
