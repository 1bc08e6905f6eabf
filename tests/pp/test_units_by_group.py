import warnings

import anndata as ad
import numpy as np
import pytest
import scanpy as sc
from scipy import sparse

import transnet as tn


def library(seed, mean=5.0, n=60, p=400, sd=1.0):
    """Counts of genes that share nothing but the depth of sequencing, and that depth."""
    rng = np.random.default_rng(seed)
    depth = rng.lognormal(0, 0.5, (n, 1))
    return rng.poisson(depth * rng.lognormal(mean, sd, p) * rng.lognormal(0, 0.25, (n, p))).astype(float), depth


def blurred(counts):
    """Nothing stays whole."""
    return counts * np.random.default_rng(0).uniform(0.85, 1, counts.shape)


def slope_on(depth, values):
    return np.polyfit(np.log2(depth[:, 0]), np.median(values - values.mean(axis=0), axis=1), 1)[0]


def units_of(values, **obs):
    return tn.pp.normalize(ad.AnnData(values, obs or None), copy=True).uns["normalize"]["units"]


SEEDS = pytest.mark.parametrize("seed", range(3))


@SEEDS
@pytest.mark.parametrize("mean", [3, 6, 9])
def test_estimated_counts_of_any_depth_are_scaled(seed, mean):
    counts, depth = library(seed, mean)
    counts[:, ::2] *= 0.93
    adata = tn.pp.normalize(ad.AnnData(counts), copy=True)
    assert abs(slope_on(depth, adata.X)) < 0.08


@SEEDS
def test_counts_without_a_whole_value_are_told_by_their_sums_spread_or_library(seed):
    assert units_of(blurred(library(seed, 9)[0])) == "counts"
    assert units_of(blurred(library(seed, 2, sd=2)[0])) == "counts"
    counts = blurred(library(seed)[0])
    assert units_of(counts, library_size=counts.sum(axis=1)) == "counts"
    assert units_of(counts[:, :20], library_size=counts.sum(axis=1)) == "counts"
    with pytest.raises(ValueError, match=r"estimated counts or FPKM.*units='counts'"):
        units_of(counts)


@SEEDS
@pytest.mark.parametrize("genes", [20, 400])
@pytest.mark.parametrize("scaled", ["by size factors", "to a million"])
def test_scaled_values_are_not_scaled_again_by_a_library_size(seed, genes, scaled):
    counts, depth = library(seed, 9)
    totals = counts.sum(axis=1)
    values = (counts / depth if scaled == "by size factors" else counts / totals[:, None] * 1e6)[:, :genes]
    adata = tn.pp.normalize(ad.AnnData(values, {"library_size": totals, "sizeFactor": depth[:, 0]}), copy=True)
    np.testing.assert_allclose(adata.X, np.log2(values + 1))


@SEEDS
def test_fpkm_whose_level_varies_are_only_logged(seed):
    counts, depth = library(seed, 5, sd=2)
    assert units_of(counts / depth**0.7 / 60) == "tpm"


@SEEDS
@pytest.mark.parametrize("genes", [12, 300])
def test_log_intensities_above_30_are_left_alone(seed, genes):
    values = np.random.default_rng(seed).normal(np.linspace(18, 37, genes), 0.8, (25, genes))
    with pytest.warns(UserWarning, match="logged or normalised already"):
        np.testing.assert_array_equal(tn.pp.normalize(ad.AnnData(values.copy()), copy=True).X, values)


@SEEDS
def test_linear_arrays_with_negatives_need_their_units(seed):
    values = library(seed)[0] + np.random.default_rng(seed).normal(0, 20, (60, 400))
    adata = ad.AnnData(values.copy())
    with pytest.raises(ValueError, match=r"some values are negative.*units='linear'"):
        tn.pp.normalize(adata)
    with pytest.raises(ValueError, match="negative values"):
        tn.pp.normalize(adata, units="tpm")
    tn.pp.normalize(adata, units="linear")
    np.testing.assert_allclose(adata.X, np.log2(values.clip(0) + 1))


def test_rounded_logarithms_are_not_taken_for_counts():
    with pytest.raises(ValueError, match="rounded logarithms"):
        units_of(np.log2(library(0)[0] + 1).round())


@pytest.mark.parametrize("stored", [np.array, sparse.csr_matrix, sparse.csc_array])
def test_each_group_has_its_own_units(stored, caplog, tmp_path):
    counts = library(0)[0]
    values, tissue = counts.copy(), np.array(["counts", "log", "tpm"] * 20)
    values[1::3] = np.log2(counts[1::3] + 1) - 5
    values[2::3] *= 1e6 / counts[2::3].sum(axis=1, keepdims=True)
    adata = ad.AnnData(stored(values), {"tissue": tissue})
    tn.pp.normalize(adata, "tissue")
    found = adata.to_df().to_numpy()
    np.testing.assert_allclose(found[::3], tn.pp.normalize(ad.AnnData(counts[::3]), copy=True).X)
    np.testing.assert_array_equal(found[1::3], values[1::3])
    np.testing.assert_allclose(found[2::3], np.log2(values[2::3] + 1))
    assert "'log' for logged already (some values are negative)" in caplog.text
    adata.write_h5ad(tmp_path / "a.h5ad")
    assert list(ad.read_h5ad(tmp_path / "a.h5ad").uns["normalize"]["groups"]["units"]) == ["counts", "log", "tpm"]


def test_units_can_be_stated_for_one_group():
    counts = library(0)[0]
    adata = ad.AnnData(counts.copy(), {"tissue": [1, 2] * 30})
    with pytest.raises(ValueError, match="Unknown group in units: '3'"):
        tn.pp.normalize(adata, "tissue", units={3: "tpm"})
    tn.pp.normalize(adata, "tissue", units={2: "tpm"})
    np.testing.assert_allclose(adata.X[1::2], np.log2(counts[1::2] + 1))
    assert adata.obs["size_factor"].notna().tolist() == [True, False] * 30


def test_scanpy_undoes_the_logarithm_with_the_right_base():
    adata = tn.pp.normalize(ad.AnnData(library(0)[0]), copy=True)
    expected = (adata.layers["counts"] / adata.obs[["size_factor"]].to_numpy()).mean(axis=0)
    sc.pp.highly_variable_genes(adata)
    np.testing.assert_allclose(np.expm1(adata.var["means"]), expected, rtol=1e-4)


def cells(seed):
    obs = {"type": "T", "donor": np.repeat(list("abcdefghij"), 20)}
    return ad.AnnData(library(seed, -1, n=200)[0], ad.AnnData(np.zeros((200, 0))).obs.assign(**obs))


@SEEDS
def test_corrected_counts_of_cells_are_counts_and_their_logarithms_are_not(seed):
    adata = cells(seed)
    adata.X = blurred(adata.X).clip(0, 25)
    assert units_of(adata.X) == "counts"
    bulk = tn.pp.pseudobulk(tn.pp.select_gene_set(adata, list(adata.var_names[:30]), copy=True), "type", "donor")
    np.testing.assert_allclose(bulk.X[0], adata.X[:20, :30].sum(axis=0))
    assert tn.pp.normalize(bulk, copy=True).uns["normalize"]["units"] == "counts"
    sc.pp.normalize_total(adata)
    with pytest.warns(UserWarning, match="logged or normalised already"):
        tn.pp.normalize(ad.AnnData(np.log1p(adata.X)))


def test_counts_put_back_in_x_overrule_the_record_of_a_logarithm():
    adata = tn.pp.normalize(ad.AnnData(library(0)[0]), copy=True)
    expected, adata.X = adata.X.copy(), adata.layers["counts"].copy()
    tn.pp.normalize(adata)
    np.testing.assert_allclose(adata.X, expected)


@pytest.mark.parametrize("storage", ["memory", "view", "backed"])
def test_counts_in_raw_are_summed(storage, tmp_path):
    adata = cells(0)
    expected = tn.pp.pseudobulk(adata, "type", "donor")
    adata.X = sparse.csr_matrix(adata.X)
    adata.raw = adata.copy()
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    adata = adata[:, :50].copy()
    with pytest.warns(UserWarning, match=r"The counts are in \.raw"):
        tn.pp.normalize(adata)
    adata.write_h5ad(tmp_path / "a.h5ad")
    stored = {"memory": adata, "view": adata[::-1], "backed": ad.read_h5ad(tmp_path / "a.h5ad", backed="r")}[storage]
    np.testing.assert_array_equal(tn.pp.pseudobulk(stored, "type", "donor").X, expected.X)
    some = tn.pp.pseudobulk(tn.pp.select_gene_set(adata, ["3", "7"], copy=True), "type", "donor")
    np.testing.assert_allclose(tn.pp.normalize(some, copy=True).X, tn.pp.normalize(expected, copy=True).X[:, [3, 7]])
    with pytest.raises(ValueError, match="look logged"):
        tn.pp.pseudobulk(stored, "type", "donor", use_raw=False)


def test_tpm_of_a_few_genes_that_one_tissue_hardly_expresses_are_not_left_as_logarithms():
    values = np.random.default_rng(0).lognormal(np.linspace(0, 4, 10), 0.4, (60, 10))
    values[30:] /= 20
    adata = ad.AnnData(values.copy(), {"tissue": ["high"] * 30 + ["low"] * 30})
    with pytest.raises(ValueError, match=r"units of 'low' are unclear.*units='tpm'"):
        tn.pp.normalize(adata, "tissue")
    np.testing.assert_allclose(tn.pp.normalize(adata, "tissue", units={"low": "tpm"}, copy=True).X, np.log2(values + 1))
    adata.X[30:] = np.log2(values[:30] + 1)
    np.testing.assert_allclose(tn.pp.normalize(adata, "tissue", copy=True).X[30:], np.log2(values[:30] + 1))


@pytest.mark.parametrize("beside", [lambda x: x, blurred, lambda x: x / 60, lambda x: np.log2(x + 1) - 5])
@pytest.mark.parametrize("own", [lambda x: x, lambda x: x / 60, lambda x: np.log2(x / 60 + 1)])
def test_a_group_is_judged_by_its_own_samples(own, beside):
    values = own(library(0, 5, sd=2, n=12)[0])
    adata = ad.AnnData(np.vstack([values, beside(library(1, 9)[0])]), {"tissue": ["own"] * 12 + ["other"] * 60})
    tn.pp.normalize(adata, "tissue", units={"other": "linear"})
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_allclose(adata.X[:12], tn.pp.normalize(ad.AnnData(values), copy=True).X)


def test_cells_that_were_divided_by_their_size_factors_are_not_divided_again():
    counts, depth = library(0, -1, n=200)
    rough = depth * np.random.default_rng(1).lognormal(0, 0.2, depth.shape)
    adata = tn.pp.normalize(ad.AnnData(counts / rough, {"size_factors": rough[:, 0]}), copy=True)
    totals = (2**adata.X - 1).sum(axis=1)
    assert abs(np.polyfit(np.log(depth[:, 0]), np.log(totals), 1)[0]) < 0.1


@SEEDS
def test_a_few_selected_tpm_are_told_from_their_logarithms_by_the_other_genes(seed):
    counts, depth = library(seed, 6, n=24, sd=1.5)
    whole = ad.AnnData(counts / depth / 20)
    small = list(whole.var_names[(whole.X.max(axis=0) < 60) & (whole.X.min(axis=0) > 8)][:8])
    adata = tn.pp.select_gene_set(whole, small, copy=True)
    np.testing.assert_allclose(tn.pp.normalize(adata, copy=True).X, np.log2(adata.X + 1))
    adata.X = np.log2(adata.X + 1)
    with pytest.raises(ValueError, match="could be logarithms, but those of the genes that were cut away are not"):
        tn.pp.normalize(adata)
