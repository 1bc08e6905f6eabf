"""One CLIME fit beside HiGHS and the graphical lassos, on the banded graph with n = 150.

python benchmarks/solver.py [--genes 1000 5000] [--limit 120]

Each graphical lasso runs in a process of its own, at the penalty that gives as many nonzeros as CLIME, and is stopped
after --limit seconds. GGLasso, and R's glasso and huge (through the Rscript on the PATH), run if they are installed.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import banded, seconds

import transnet as tn

PYTHON = """
import sys, time, warnings, numpy as np
warnings.simplefilter("ignore")
cov, lam = np.fromfile(sys.argv[1]).reshape(int(sys.argv[2]), -1), float(sys.argv[3])
{setup}
fit(cov[:20, :20].copy())
start = time.perf_counter()
precision = fit(cov)
print(time.perf_counter() - start, np.count_nonzero(precision) / len(cov))
"""
R = """
a <- commandArgs(TRUE); p <- as.integer(a[2]); lam <- as.numeric(a[3])
s <- matrix(readBin(a[1], "double", p * p), p); loadNamespace("{package}")
cat("\\n", system.time(o <- {call})[["elapsed"]], sum(o != 0) / p)
"""
SKLEARN = "from sklearn.covariance import graphical_lasso\nfit = lambda s: graphical_lasso(s, lam)[1]"
GGLASSO = (
    "from gglasso.solver.single_admm_solver import block_SGL\n"
    "fit = lambda s: block_SGL(s, lam, np.eye(len(s)), verbose=False)['Theta']"
)
HUGE = 'huge::huge(s, lambda = lam, method = "glasso", verbose = FALSE)$icov[[1]]'
PEERS = {
    "scikit-learn": [sys.executable, "-c", PYTHON.format(setup=SKLEARN)],
    "GGLasso": [sys.executable, "-c", PYTHON.format(setup=GGLASSO)],
    "R glasso": ["Rscript", "-e", R.format(package="glasso", call="glasso::glasso(s, lam)$wi")],
    "R huge": ["Rscript", "-e", R.format(package="huge", call=HUGE)],
}


def problem(p: int) -> tuple[np.ndarray, float]:
    cov = np.corrcoef(banded(p, sources=0).X.T)
    return (cov + cov.T) / 2, float(np.sqrt(np.log(p) / 150))


def against_highs() -> None:
    cov, lam = problem(200)
    ours, theirs = tn.ggm.clime(cov, lam), []
    own = seconds(lambda: tn.ggm.clime(cov, lam, n_jobs=1), 10)
    highs = seconds(lambda: theirs.append(tn.ggm.clime(cov, lam, solver="cvxpy")))
    gap = np.abs(np.abs(ours).sum(axis=0) / np.abs(theirs[0]).sum(axis=0) - 1).max()
    print(f"p = 200, one thread: {own:.2g} s; HiGHS {highs:.3g} s ({highs / own:.0f}x); objectives differ by {gap:.0e}")


def against_peers(p: int, limit: float) -> None:
    cov, lam = problem(p)
    own, nonzeros = seconds(lambda: tn.ggm.clime(cov, lam), 3), np.count_nonzero(tn.ggm.clime(cov, lam))
    print(f"p = {p}: {own:.2g} s, {nonzeros / p:.1f} nonzeros a column")
    # At such sparsity, a graphical lasso keeps nearly all the pairs whose correlation exceeds its penalty.
    like = np.quantile(np.abs(cov), 1 - nonzeros / p**2)
    with TemporaryDirectory() as folder:
        cov.tofile(path := Path(folder) / "cov")
        for name, command in PEERS.items():
            try:
                done = subprocess.run(
                    [*command, path, str(p), str(like)], capture_output=True, check=True, timeout=limit
                )
            except subprocess.TimeoutExpired:
                print(f"  {name}: stopped after {limit:.0f} s", flush=True)
            except (OSError, subprocess.CalledProcessError):
                print(f"  {name}: not installed, or it failed", flush=True)
            else:
                time, density = map(float, done.stdout.split()[-2:])
                print(f"  {name}: {time:.3g} s ({time / own:.0f}x), {density:.1f} nonzeros a column", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=int, nargs="*", default=[1000, 5000])
    parser.add_argument("--limit", type=float, default=120)
    options = parser.parse_args()
    against_highs()
    for genes in options.genes:
        against_peers(genes, options.limit)
