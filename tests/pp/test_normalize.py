import anndata as ad
import numpy as np
import pytest
import scanpy as sc

import transnet as tn


def counts(genes=300):
    rng = np.random.default_rng(0)
    depth = rng.lognormal(0, 0.5, 24) * np.repeat([1, 10], 12)
    adata = ad.AnnData(rng.poisson(np.outer(depth, rng.gamma(2, 20, genes))))
    adata.obs["tissue"] = ["a"] * 12 + ["b"] * 12
    return adata


def test_plain_totals_agree_with_scanpy_in_each_group():
    adata = counts()
    tn.pp.normalize(adata, "tissue", library_size="sum")
    for rows in (slice(12), slice(12, None)):
        expected = ad.AnnData(counts().X[rows].astype(float))
        sc.pp.normalize_total(expected)
        np.testing.assert_allclose(adata.X[rows], np.log2(expected.X + 1))
    np.testing.assert_array_equal(adata.layers["counts"], counts().X, strict=True)


def test_tpm_is_only_logged_and_only_once():
    values = np.random.default_rng(0).lognormal(3, 2, size=(6, 5)).astype(np.float32)
    adata = ad.AnnData(values.copy())
    tn.pp.normalize(adata)
    with pytest.warns(UserWarning, match="logged or normalised already"):
        tn.pp.normalize(adata)
    np.testing.assert_allclose(adata.X, np.log2(values + 1), rtol=1e-5)
    np.testing.assert_array_equal(adata.layers["tpm"], values)


@pytest.mark.parametrize("scale", [1, 300.5], ids=["counts", "estimated counts"])
def test_selecting_genes_first_changes_nothing(scale):
    first = counts()
    first.X = first.X * scale
    last = tn.pp.normalize(first, "tissue", copy=True)
    tn.pp.select_gene_set(first, ["3", "9"])
    tn.pp.normalize(first, "tissue")
    assert first.uns["normalize"]["units"] == "counts"
    np.testing.assert_allclose(first.X, last.X[:, [3, 9]])


def test_few_genes_need_library_sizes():
    adata = counts(genes=20)
    with pytest.raises(ValueError, match="20 genes are too few"):
        tn.pp.normalize(adata)
    adata.obs["reads"] = 1e6
    np.testing.assert_allclose(tn.pp.normalize(adata, library_size="reads", copy=True).X, np.log2(adata.X + 1))
    assert list(tn.pp.normalize(adata, library_size="sum", copy=True).obs["library_size"]) == list(adata.X.sum(axis=1))


def test_another_layer_is_not_overwritten():
    adata = counts()
    adata.layers["counts"] = adata.X.copy()
    assert tn.pp.normalize(adata, copy=True).X.max() < 30
    adata.layers["counts"] = adata.X + 1
    with pytest.raises(ValueError, match="keep_as="):
        tn.pp.normalize(adata)
    np.testing.assert_array_equal(adata.X, counts().X)


def test_empty_sample_is_named():
    adata = counts()
    adata.X[7] = 0
    with pytest.raises(ValueError, match="library size: '7'"):
        tn.pp.normalize(adata, "tissue")
    assert "counts" not in adata.layers


def test_view_gets_the_result_and_its_parent_is_untouched():
    parent = counts()
    view = parent[:12]
    tn.pp.normalize(view)
    assert view.X.max() < 30
    assert not parent.uns
    np.testing.assert_array_equal(parent.X, counts().X)
