import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData
from scipy import sparse

import transnet as tn


def looks_unlogged(values):
    try:
        tn.tl.network(AnnData(values), None, around="0")
    except ValueError as error:
        return "normalize" in str(error)
    return False


def ten_genes(seed):
    """Counts, and the depth of each sample."""
    rng = np.random.default_rng(seed)
    depth = rng.lognormal(0, 0.4, (80, 1))
    return rng.poisson(depth * rng.lognormal(5, 1.5, 10) * rng.lognormal(0, 0.4, (80, 10))).astype(float), depth


UNLOGGED = {
    "counts": lambda counts, depth: counts,
    "shallow counts": lambda counts, depth: np.random.default_rng(0).poisson(counts / 200).astype(float),
    "estimated counts": lambda counts, depth: counts * 0.97,
    "divided counts": lambda counts, depth: counts / depth,
    "tpm": lambda counts, depth: counts / depth / 4,
}
LOGGED = {
    "logged": lambda logs: logs,
    "rounded": np.round,
    "times 1e8": lambda logs: (logs * 1e8).astype(np.float32),
    "one gene in other units": lambda logs: logs * np.r_[1000, np.ones(9)],
    "intensities": lambda logs: logs + 25,
    "residuals": lambda logs: logs - logs.mean(axis=0),
    "constant": np.ones_like,
}


@pytest.mark.parametrize("kind", UNLOGGED)
def test_ten_unlogged_genes_are_recognised(kind):
    assert all(looks_unlogged(UNLOGGED[kind](*ten_genes(seed))) for seed in range(10))


@pytest.mark.parametrize("kind", LOGGED)
def test_logarithms_never_look_unlogged(kind):
    for counts, depth in map(ten_genes, range(10)):
        assert not looks_unlogged(LOGGED[kind](np.log2(counts / depth + 1)))


def named(values, **obs):
    return AnnData(values, pd.DataFrame(obs, index=[f"s{i}" for i in range(values.shape[0])]))


def every_z(adata, **options):
    tn.tl.network(adata, None, **options)
    return tn.get.edges(adata, fdr=1).sort_values(["gene_a", "gene_b"])["z"].to_numpy()


def counts(rng, n=150, p=400, mean=5.0):
    depth = rng.lognormal(0, 0.5, (n, 1))
    return rng.poisson(depth * rng.lognormal(mean, 1, p) * rng.lognormal(0, 0.25, (n, p))).astype(float)


@pytest.mark.parametrize("target_sum", [1e4, None])
@pytest.mark.parametrize("select_first", [False, True])
def test_cells_logged_by_scanpy_give_the_edges_of_their_counts(target_sum, select_first):
    """Two independent genes take most of the counts, so dividing by the total would tie them together."""
    rng = np.random.default_rng(0)
    values = counts(rng, 400, 1100, -1)
    values[:, :2] = rng.poisson(values.sum(axis=1, keepdims=True) * rng.lognormal(0, 0.7, (400, 2)))
    ours, theirs = named(sparse.csr_matrix(values)), named(sparse.csr_matrix(values, dtype=np.float32))
    tn.pp.normalize(ours)
    sc.pp.normalize_total(theirs, target_sum=target_sum)
    sc.pp.log1p(theirs)
    mask = np.arange(1100) < 30
    if select_first:
        tn.pp.select_gene_set(theirs, list(theirs.var_names[mask]))
    before = theirs.X.copy()
    expected, got = every_z(ours, mask_var=mask), every_z(theirs, mask_var=None if select_first else mask)
    assert got == pytest.approx(expected, abs=0.1)
    assert abs(got[0]) < 3
    assert (before != theirs.X).nnz == 0


@pytest.mark.parametrize("log", [np.log2, np.log, np.log10])
def test_logged_counts_lose_their_depth_as_counts_do(log):
    values = counts(np.random.default_rng(0))
    expected, logged = tn.pp.normalize(named(values), copy=True), named(log(values + 1).round(5))
    mask = np.arange(400) < 10
    assert every_z(logged, mask_var=mask) == pytest.approx(every_z(expected, mask_var=mask), abs=0.05)
    tn.pp.normalize(logged)
    assert np.allclose(logged.X, expected.X, atol=1e-3)


def test_rounded_tpm_are_no_logged_counts():
    values = counts(np.random.default_rng(0), p=1200, mean=1)
    logs = np.log2(
        (values / values.sum(axis=1, keepdims=True) * 99 + np.random.default_rng(1).uniform(size=1200)).round(2) + 1
    )
    adata = named(logs.copy())
    with pytest.warns(UserWarning, match="left it as it is"):
        tn.pp.normalize(adata)
    assert np.array_equal(adata.X, logs)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("is_logged", [False, True])
def test_zeros_among_intensities_are_missing_values(store, is_logged):
    rng = np.random.default_rng(0)
    logs, gaps = rng.normal(23, 2, 300) + rng.normal(0, 0.8, (40, 300)), rng.uniform(size=(40, 300)) < 0.01
    adata = named(store(np.where(gaps, 0, logs if is_logged else 2**logs)))
    with pytest.raises(ValueError, match="normalize"):
        tn.tl.network(adata, None)
    tn.pp.normalize(adata)
    assert np.array_equal(np.isnan(adata.X), gaps)


def test_stated_logarithms_are_fitted_whatever_they_look_like():
    adata = named(counts(np.random.default_rng(0), p=10))
    tn.pp.normalize(adata, units="log")
    assert len(every_z(adata)) == 45


def abundant_genes_with_true_zeros():
    rng = np.random.default_rng(0)
    values = rng.negative_binomial(10, 10 / (10 + rng.lognormal(9.5, 0.7, 300)), (40, 300)).astype(float)
    values[:20, 0] = 0
    return values


@pytest.mark.parametrize("units", ["counts", "tpm", "linear", "log"])
def test_zeros_in_stated_units_are_values_for_normalize_and_the_fit(units):
    values = abundant_genes_with_true_zeros()
    adata = named(np.log2(values + 1) if units == "log" else values)
    tn.pp.normalize(adata, units=units)
    assert np.array_equal(adata.X == 0, values == 0)
    assert np.isfinite(every_z(adata, mask_var=np.arange(300) < 5)).sum() == 10


def test_zeros_among_what_could_be_counts_need_their_units():
    adata = named(values := abundant_genes_with_true_zeros())
    with pytest.raises(ValueError, match=r"could be counts, or not measured.*units='intensities'"):
        tn.pp.normalize(adata)
    tn.pp.normalize(adata, units="intensities")
    np.testing.assert_allclose(adata.X, np.where(values == 0, np.nan, np.log2(values + 1)))


@pytest.mark.parametrize("units", ["log", "tpm"])
@pytest.mark.parametrize("step", ["normalize", "combine"])
def test_the_fit_does_not_scale_what_was_stated_to_need_no_scaling(units, step, caplog):
    values = counts(np.random.default_rng(0), n=60)
    adata = named(np.log2(values + 1) if units == "log" else values, tissue=["a"] * 60)
    if step == "normalize":
        tn.pp.normalize(adata, units=units)
    else:
        adata = tn.pp.combine({"mine": adata, "public": adata}, units=units)[:60].copy()
    tn.tl.network(adata, None, mask_var=np.arange(400) < 2)
    assert tn.get.edges(adata, fdr=1)["plain_corr"].item() == pytest.approx(
        np.corrcoef(np.log2(values[:, :2].T + 1))[0, 1], abs=1e-4
    )
    assert "logged counts" not in caplog.text


def test_logged_counts_beside_counts_are_scaled_by_the_fit_which_says_so(caplog):
    values = counts(np.random.default_rng(0), n=60)
    adata = named(np.vstack([values, np.log2(values + 1)]), tissue=["raw"] * 60 + ["logged"] * 60)
    tn.pp.normalize(adata, "tissue")
    tn.tl.network(adata, "tissue", mask_var=np.arange(400) < 2)
    raw, logged = (tn.get.edges(adata, target, fdr=1)["plain_corr"].item() for target in ("raw", "logged"))
    assert logged == pytest.approx(raw, abs=1e-3)
    assert "'logged' are logged counts" in caplog.text
    assert "'raw' are logged counts" not in caplog.text


def test_counts_put_back_after_normalize_are_refused():
    adata = tn.pp.normalize(named(counts(np.random.default_rng(0), n=40)), copy=True)
    adata.X = adata.layers["counts"]
    with pytest.raises(ValueError, match="look like counts"):
        tn.tl.network(adata, None)


def test_own_size_factors_stay_through_combine_and_the_fit():
    rng = np.random.default_rng(0)
    values, factors = counts(rng, n=60, p=1100, mean=2), rng.lognormal(0, 0.5, 60)
    mine = tn.pp.normalize(named(values), size_factors=factors, copy=True)
    adata = tn.pp.combine({"mine": mine, "public": named(values)})
    tn.tl.network(adata, "dataset", target="mine", mask_var=np.arange(1100) < 2)
    expected = np.corrcoef(np.log2(values[:, :2].T / factors + 1))[0, 1]
    assert tn.get.edges(adata, fdr=1)["plain_corr"].item() == pytest.approx(expected, abs=1e-4)
