"""Speed of the single-study methods, in processor seconds on one thread, and the error rates of ANT.

python benchmarks/single_study.py [ant] [kendall] [glasso] [errors]

R's SILGGM and glasso are timed too if the Rscript on the PATH has them.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.linalg import toeplitz
from scipy.stats import false_discovery_control
from threadpoolctl import threadpool_limits

from transnet.ggm import ant, ant_threshold, glasso, multitask_glasso, rank_correlation, scaled_lasso, tune_glasso

NOT_INSTALLED = 3
R_TIMER = """
args <- commandArgs(TRUE)
if (!requireNamespace(args[1], quietly = TRUE)) quit(status = {missing})
library(args[1], character.only = TRUE)
x <- as.matrix(read.table(args[2]))
seconds <- system.time(capture.output(result <- {call}))
write(c(seconds[[1]] + seconds[[2]], result), args[2], ncolumns = 1)
"""

rng = np.random.default_rng(0)


def precision_of(graph: str, p: int) -> np.ndarray:
    lag = np.arange(p)
    if graph == "banded":
        return toeplitz(2 * 0.6**lag * (lag <= 7))
    if graph == "block":
        return np.kron(np.eye(p // 4), toeplitz([1.2, 0.9, 0.6, 0.3]))
    if graph == "empty":
        return np.eye(p)
    edges = np.triu(rng.random((p, p)) < 4 / p, 1) * rng.uniform(0.2, 0.5, (p, p)) * rng.choice([-1, 1], (p, p))
    edges += edges.T
    return edges + (0.3 - np.linalg.eigvalsh(edges)[0]) * np.eye(p)


def sample(precision: np.ndarray, n: int) -> np.ndarray:
    return rng.standard_normal((n, len(precision))) @ np.linalg.cholesky(np.linalg.inv(precision)).T


def timed(label: str, call: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    print(f"{label}: {np.median(times):.3g} s")
    return float(np.median(times))


def compare_with_r(package: str, call: str, x: np.ndarray, ours: np.ndarray, our_seconds: float) -> None:
    """Run `call` on the matrix `x` in R, and compare its time and off-diagonal entries with ours."""
    if not shutil.which("Rscript"):
        print(f"  not compared with {package}: there is no Rscript on the PATH")
        return
    with TemporaryDirectory() as folder:
        script, table = Path(folder, "time.R"), Path(folder, "x.txt")
        script.write_text(R_TIMER.format(call=call, missing=NOT_INSTALLED))
        np.savetxt(table, x)
        run = subprocess.run(["Rscript", script, package, table])
        if run.returncode == NOT_INSTALLED:
            print(f"  not compared with {package}: this R does not have it")
            return
        run.check_returncode()
        output = np.loadtxt(table)
    seconds, theirs = output[0], output[1:].reshape(x.shape[1], -1)[np.triu_indices(x.shape[1], 1)]
    difference = np.abs(theirs - ours).max()
    print(f"  R's {package}: {seconds:.3g} s, {seconds / our_seconds:.0f} times as long; differs by {difference:.1g}")


def time_ant() -> None:
    X = sample(precision_of("banded", 1000), 150)
    X /= X.std(axis=0)
    timed("scaled_lasso, p = 1000, n = 150", lambda: scaled_lasso(np.cov(X.T), 150, n_jobs=1))
    seconds = timed("ant, p = 1000, n = 150", lambda: ant(np.cov(X.T), 150, n_jobs=1))
    ours = ant(np.cov(X.T), 150, n_jobs=1).partial_corr
    compare_with_r("SILGGM", 'SILGGM(x, method = "B_NW_SL")$partialCor', X, ours, seconds)


def time_kendall() -> None:
    for n, repeats in (300, 3), (2500, 1):
        timed(f"kendall, p = 2000, n = {n}", partial(rank_correlation, rng.random((n, 2000)), n_jobs=1), repeats)


def time_glasso() -> None:
    for p, lam in (200, 0.2), (200, 0.05), (1000, 0.2):
        corr = np.corrcoef(sample(precision_of("banded", p), 150).T)
        seconds = timed(f"glasso, p = {p}, n = 150, penalty {lam}", partial(glasso, corr, lam))
        ours = glasso(corr, lam)[np.triu_indices(p, 1)]
        compare_with_r("glasso", f"glasso(x, {lam}, penalize.diagonal = FALSE)$wi", corr, ours, seconds)
    sizes = [150] + [300] * 5
    corrs = [np.corrcoef(sample(precision_of("banded", 200), n).T) for n in sizes]
    for method in "glasso", "scad":
        timed(f"{method} with BIC, p = 200, n = 150", partial(tune_glasso, corrs[0], 150, method=method))
    timed("multitask_glasso with BIC, p = 200, 6 groups", partial(multitask_glasso, corrs, sizes))


def ant_errors(p: int = 200, n: int = 150, runs: int = 100) -> None:
    print(f"ant, p = {p}, n = {n}, {runs} runs: FDR and power of Benjamini-Hochberg at 0.1;")
    print("share of edges in their 95% intervals; share of runs with a false edge after ant_threshold")
    for graph in "banded", "block", "signed", "empty":
        rates: dict[str, list[list[float]]] = {"fisher": [], "wald": []}
        for _ in range(runs):
            precision = precision_of(graph, p)
            cov, sd = np.cov(sample(precision, n).T), np.sqrt(np.diag(precision))
            truth = -(precision / np.outer(sd, sd))[np.triu_indices(p, 1)]
            edge = truth != 0
            for statistic, rows in rates.items():
                result = ant(cov, n, statistic=statistic, n_jobs=1)
                found = false_discovery_control(result.pval) <= 0.1
                covered = (result.partial_corr_low <= truth) & (truth <= result.partial_corr_high)
                shares = [part.sum() / max(len(part), 1) for part in (~edge[found], found[edge], covered[edge])]
                rows.append([*shares, (ant_threshold(result) & ~edge).any()])
        for statistic, rows in rates.items():
            print(f"  {graph:7}{statistic:7}", *(f"{rate:.3f}" for rate in np.mean(rows, axis=0)))


if __name__ == "__main__":
    parts = {"ant": time_ant, "kendall": time_kendall, "glasso": time_glasso, "errors": ant_errors}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    ant(np.eye(2), 9), glasso(np.eye(2), 1), rank_correlation(np.eye(2))  # compile before timing
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            rng = np.random.default_rng(0)
            parts[name]()
