import anndata as ad
import dask.array as da
import numpy as np
import pytest
from scipy import sparse

import transnet as tn
from transnet._data import blocks as stored_blocks
from transnet._data import other_genes

STORAGES = ["dense", "csr", "csc", "view", "backed", "backed csr", "dask", "lazy csr"]


def counts():
    rng = np.random.default_rng(0)
    adata = ad.AnnData(rng.poisson(rng.lognormal(0, 0.4, (24, 1)) * rng.lognormal(4, 1, 260)).astype(float))
    adata.obs["type"], adata.obs["donor"] = ["a", "b"] * 12, np.repeat(list("wxyz"), 6)
    return adata


def stored_as(storage, adata, folder):
    if storage.endswith(("csr", "csc")):
        adata.X = sparse.csr_matrix(adata.X).asformat(storage[-3:])
    if storage == "dask":
        adata.X = da.from_array(adata.X, chunks=(7, 100))
    if storage.startswith(("backed", "lazy")):
        adata.write_h5ad(path := folder / "whole.h5ad")
        return ad.read_h5ad(path, backed="r") if storage.startswith("backed") else ad.experimental.read_lazy(path)
    return adata[:, :] if storage == "view" else adata


def dense(values):
    values = values.compute() if hasattr(values, "compute") else values
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


def assert_same_genes(found, expected):
    """The columns have no names, and no promised order."""
    found, expected = (x[:, np.lexsort(x.round(6))] for x in (dense(found), dense(expected)))
    np.testing.assert_allclose(found, expected)


def cut(adata, n):
    return tn.pp.select_gene_set(adata, [str(k) for k in range(n)], copy=True)


@pytest.mark.parametrize("storage", STORAGES)
def test_two_cuts_and_normalize_keep_every_other_gene_in_the_units_of_x(storage, tmp_path, monkeypatch):
    expected = tn.pp.normalize(counts(), "type", copy=True)
    monkeypatch.setattr(stored_blocks, "CHUNK_VALUES", 1500)
    adata = cut(cut(stored_as(storage, counts(), tmp_path), 40), 10)
    assert_same_genes(adata.obsm["other_genes"], counts().X[:, 10:])
    tn.pp.normalize(adata, "type")
    assert isinstance(adata.obsm["other_genes"], da.Array) == isinstance(adata.X, da.Array)
    assert sparse.issparse(adata.obsm["other_genes"]) == sparse.issparse(adata.X)
    np.testing.assert_allclose(dense(adata.X), expected.X[:, :10])
    adata.write_h5ad(tmp_path / "cut.h5ad")
    assert_same_genes(ad.read_h5ad(tmp_path / "cut.h5ad").obsm["other_genes"], expected.X[:, 10:])


@pytest.mark.parametrize("storage", ["backed", "lazy"])
def test_a_cut_file_can_be_cut_again(storage, tmp_path):
    adata = cut(stored_as(storage, cut(counts(), 40), tmp_path), 10)
    assert_same_genes(adata.obsm["other_genes"], counts().X[:, 10:])
    np.testing.assert_allclose(
        dense(tn.pp.normalize(adata, copy=True).X), tn.pp.normalize(counts(), copy=True).X[:, :10]
    )


def test_they_stay_with_their_samples():
    whole = counts()
    whole.X[3], whole.X[5, 0] = np.nan, np.nan
    adata = tn.pp.drop_missing(cut(whole, 10)[::-1], copy=True)
    assert_same_genes(adata.obsm["other_genes"], whole[adata.obs_names, [0, *range(10, 260)]].X)


def test_the_most_widely_detected_are_kept_whatever_the_order(monkeypatch):
    monkeypatch.setattr(other_genes, "MOST_OTHER_GENES", 50)
    whole = counts()
    whole.X += 1
    whole.X[::2, 10:150] = 0
    kept = cut(whole, 10).obsm["other_genes"]
    assert kept.shape == (24, 50)
    assert kept.all()
    assert_same_genes(cut(whole[:, ::-1], 10).obsm["other_genes"], kept)


@pytest.mark.parametrize("storage", ["dense", "csr", "dask"])
@pytest.mark.parametrize("layer", [None, "counts"])
def test_pseudobulk_sums_their_counts(storage, layer, tmp_path):
    adata = cut(stored_as(storage, counts(), tmp_path), 10)
    if layer:
        tn.pp.normalize(adata, "type")
    bulk = tn.pp.pseudobulk(adata, "type", "donor", min_cells=1, layer=layer)
    expected = counts().to_df().groupby([counts().obs["type"], counts().obs["donor"]]).sum().to_numpy()
    assert_same_genes(bulk.obsm["other_genes"], expected[:, 10:])


def test_they_are_not_logged_twice_when_the_counts_are_put_back():
    adata = cut(tn.pp.normalize(counts(), copy=True), 10)
    expected, adata.X = adata.copy(), adata.layers["counts"].copy()
    tn.pp.normalize(adata)
    np.testing.assert_allclose(adata.X, expected.X)
    np.testing.assert_array_equal(adata.obsm["other_genes"], expected.obsm["other_genes"])


def test_x_that_another_tool_logged_is_not_logged_again_for_their_sake():
    adata = cut(counts(), 10)
    adata.X = np.log2(adata.X + 1)
    with pytest.warns(UserWarning, match="logged or normalised already"):
        tn.pp.normalize(adata)
    assert adata.X.max() < 25


def test_logarithms_stay_logarithms_beside_weak_genes_that_are_skewed():
    rng = np.random.default_rng(0)
    logs = np.hstack([rng.normal(6, 0.4, (80, 100)), rng.lognormal(1.5, 0.7, (80, 400)).clip(max=30)])
    tn.pp.select_gene_set(adata := ad.AnnData(logs.copy()), list(map(str, range(100))))
    with pytest.warns(UserWarning, match="looks logged"):
        tn.pp.normalize(adata)
    np.testing.assert_allclose(adata.X, logs[:, :100])
