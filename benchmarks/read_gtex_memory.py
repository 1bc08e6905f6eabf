"""Peak memory and time of reading the brain from a generated file of GTEx v8's shape. Linux only.

python benchmarks/read_gtex_memory.py [GENES]

It reads all genes, and then a gene set with its sample of the other genes.
"""

from __future__ import annotations

import gzip
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

GENES, SAMPLES, BRAIN_SAMPLES = 56_200, 17_382, 2_642
DISTINCT_ROWS = 50
READ = """
import resource, sys, time
import transnet as tn
gene_set = [f"GENE{k}" for k in range(0, 5000, 30)] if sys.argv[3] == "set" else None
start, processor = time.perf_counter(), time.process_time()
adata = tn.io.read_gtex(sys.argv[1], sys.argv[2], tissues="Brain*", gene_set=gene_set)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
print(f"{adata.n_obs} samples x {adata.n_vars} genes ({adata.X.nbytes / 1e9:.2f} GB)", end=": ")
print(f"{time.perf_counter() - start:.1f} s, {time.process_time() - processor:.1f} s of processor time", end=", ")
print(f"peak memory {peak / 1e9:.2f} GB")
"""


def generate(folder: Path, n_genes: int) -> tuple[Path, Path]:
    rng = np.random.default_rng(0)
    samples = [f"GTEX-{k // 18:05d}-{k % 18:04d}-SM-{k:05d}" for k in range(SAMPLES)]
    tissues = np.where(rng.permutation(SAMPLES) < BRAIN_SAMPLES, "Brain - Cortex", "Lung")
    expression, attributes = folder / "gene_tpm.gct.gz", folder / "SampleAttributesDS.txt"
    attributes.write_text("SAMPID\tSMTSD\n" + "".join(f"{a}\t{b}\n" for a, b in zip(samples, tissues, strict=True)))
    values = rng.lognormal(size=(DISTINCT_ROWS, SAMPLES)) * (rng.random((DISTINCT_ROWS, SAMPLES)) < 0.55)
    # Gzip members can be concatenated, so each distinct row is compressed once.
    rows = [gzip.compress(("\t".join(f"{value:.4g}" for value in row) + "\n").encode()) for row in values]
    with expression.open("wb") as file:
        header = "\t".join(["Name", "Description", *samples])
        file.write(gzip.compress(f"#1.2\n{n_genes}\t{SAMPLES}\n{header}\n".encode()))
        for k in range(n_genes):
            file.write(gzip.compress(f"ENSG{k:011d}.1\tGENE{k}\t".encode()) + rows[k % DISTINCT_ROWS])
    return expression, attributes


if __name__ == "__main__":
    n_genes = int(sys.argv[1]) if sys.argv[1:] else GENES
    with TemporaryDirectory() as scratch:
        paths = generate(Path(scratch), n_genes)
        print(f"{n_genes} x {SAMPLES}, {paths[0].stat().st_size / 1e9:.1f} GB gzipped", flush=True)
        for genes in ("all", "set"):
            subprocess.run([sys.executable, "-c", READ, *paths, genes], check=True)
