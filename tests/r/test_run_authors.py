import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import transnet as tn


def run(adata, code, **options):
    return tn.r.run_authors(adata, "tissue", **{"target": "target", "code": code, **options})


def last_error(code, **environment):
    """The last line that a new Python process writes to stderr."""
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    return done.stderr.splitlines()[-1]


RUN = "import transnet as tn; tn.r.run_authors(tn.datasets.simulate(n_genes=5), 'tissue', target='target')"


def test_the_equations_in_r_give_the_authors_stored_results(equations, reference):
    table = pd.read_csv(reference / "input.csv", index_col=0)
    fit = run(AnnData(table.drop(columns="tissue"), obs=table[["tissue"]]), equations)
    precision = np.loadtxt(reference / "authors_trans_clime.csv", delimiter=",")
    pairs = pd.read_csv(reference / "authors_edges.csv")
    np.testing.assert_allclose(fit.precision, precision, atol=1e-3 * precision.max())
    np.testing.assert_allclose(fit.pairs["z"], -pairs["z"], atol=1e-3 * pairs["z"].abs().max())
    columns = ["gene_a", "gene_b", "selected"]
    assert fit.pairs[columns].to_numpy().tolist() == pairs[columns].to_numpy().tolist()
    assert len(fit.edges) == 65
    assert fit.edges["z"].abs().is_monotonic_decreasing
    assert fit.fallbacks == ()


def test_options_choose_the_rows_and_genes(study, equations):
    mask = np.arange(16) < 8
    expected = run(study[study.obs["tissue"] != "source0", mask], equations)
    study.layers["log"], study.X = sparse.csr_matrix(study.X), study.X**2
    found = run(study, equations, sources="source1", layer="log", mask_var=mask)
    pd.testing.assert_frame_equal(found.precision, expected.precision)


def test_names_and_paths_stay_text(study, equations, tmp_path):
    text = "a'\"); stop(`é`) #"
    expected = run(study, equations).pairs["z"]
    study.var_names = [text, *study.var_names[1:]]
    study.obs["tissue"] = study.obs["tissue"].cat.rename_categories({"target": text})
    fit = run(study, shutil.copy(equations, tmp_path / f"{text}.R"), target=text)
    assert fit.pairs["gene_a"][0] == text
    np.testing.assert_array_equal(fit.pairs["z"], expected)


def test_the_r_session_is_neither_read_nor_changed(study, equations, real_r):
    real_r("cov <- function(...) stop('from the global environment')")
    state = "list(as.list(globalenv(), all.names = TRUE), search(), options())"
    before = real_r(state)
    try:
        run(study, equations)
        assert real_r["identical"](before, real_r(state))[0]
    finally:
        real_r("rm(cov)")


def test_it_runs_off_the_main_thread(study, equations):
    with ThreadPoolExecutor(1) as pool:
        fit = pool.submit(run, study, equations).result()
    pd.testing.assert_frame_equal(fit.pairs, run(study, equations).pairs)


def test_a_failed_programme_is_reported(study, equations):
    study.X[:, 1] = study.X[:, 0]
    with pytest.warns(UserWarning, match="'target', the clime programme failed and a ridge inverse took its place"):
        assert "clime" in run(study, equations).fallbacks


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ("lpSolve::lp", "absentSolver::lp", ImportError, "R package 'absentSolver'"),
        ("Agg <-", "Other <-", ValueError, "altered.R' does not define Agg"),
        ("Agg <-", "Agg <- )", ValueError, "Cannot read .*altered.R' as R code"),
        ("m <- length(pvalues)", "stop('no threshold')", RuntimeError, "code stopped: no threshold"),
    ],
)
def test_faults_on_the_r_side_are_named(study, altered, old, new, error, message):
    with pytest.raises(error, match=message):
        run(study, altered(old, new))


def test_missing_r_packages_are_named(altered, tmp_path):
    without = {"R_LIBS": "", "R_LIBS_USER": str(tmp_path), "R_LIBS_SITE": str(tmp_path)}
    assert "R package 'TransCLIME' is needed" in last_error(RUN, **without)
    with_fastlp = RUN.replace("target='target'", f"target='target', code={str(altered('least_l1, ', 'fastlp, '))!r}")
    assert "R package 'fastclime' is needed" in last_error(with_fastlp, **without)


def test_missing_r_is_named(real_r, tmp_path):
    assert "tn.r needs R, " in last_error(f"import os; del os.environ['R_HOME']; {RUN}", PATH=str(tmp_path), R_HOME="")


def test_an_r_that_cannot_be_loaded_is_named_with_the_remedy(real_r, tmp_path):
    assert "rpy2 cannot load the R in" in last_error(RUN, R_HOME=str(tmp_path), RPY2_CFFI_MODE="ABI")


def test_importing_transnet_needs_no_rpy2_until_it_is_used():
    assert "tn.r needs the Python package rpy2" in last_error(f"import sys; sys.modules['rpy2'] = None; {RUN}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"code": "absent.R"}, "no file 'absent.R'"),
        ({"target": "targt"}, "Did you mean 'target'"),
        ({"target": ["target", "source0"]}, "one group"),
        ({"target": None}, "one group"),
        ({"fdr": 2}, "fdr must be"),
        ({"penalty": 0}, "penalty must be"),
        ({"mask_var": np.arange(16) < 2}, "at least 3 genes"),
    ],
)
def test_bad_options_are_refused_before_r_starts(study, options, message):
    with pytest.raises(ValueError, match=message):
        run(study, **{"code": None, **options})


@pytest.mark.parametrize(
    ("rows", "value", "message"),
    [
        (slice(1), np.nan, "'g3' have missing .* in 'target'"),
        (slice(80), 0, "'g3' are constant in 'target'"),
        (slice(64), 0, "'g3' are constant in the first or the last four fifths of 'target'"),
    ],
)
def test_bad_genes_are_named_before_r_starts(study, rows, value, message):
    study.X[rows, 3] = value
    with pytest.raises(ValueError, match=message):
        run(study, None)
