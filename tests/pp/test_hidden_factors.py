import anndata as ad
import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.decomposition import PCA

import transnet as tn
from transnet.pp import _hidden_factors


def confounded(samples=60):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(samples, 2)) * [2, 1] @ rng.normal(size=(2, 220)) + rng.normal(size=(samples, 220))
    adata = ad.AnnData(values)
    adata.obs["tissue"] = ["a", "b"] * (samples // 2)
    return adata


@pytest.mark.parametrize(("samples", "exact_values"), [(60, 2**25), (500, 2**25), (120, 0)])
def test_factors_agree_with_scikit_learn(samples, exact_values, monkeypatch):
    monkeypatch.setattr(_hidden_factors, "MAX_EXACT_VALUES", exact_values)
    adata = confounded(samples)
    tn.pp.hidden_factors(adata, "tissue", n_factors=2)
    for k in (0, 1):
        pca = PCA(2, whiten=True, svd_solver="full")
        expected = pca.fit_transform(zscore(adata.X[k::2]))
        np.testing.assert_allclose(np.abs(adata.obsm["X_hidden"][k::2]), np.abs(expected), atol=1e-6)
        np.testing.assert_allclose(adata.uns["hidden_factors"]["variance_ratio"][k], pca.explained_variance_ratio_)


def test_units_and_order_do_not_matter():
    rng, adata = np.random.default_rng(1), confounded()
    rows = rng.permutation(60)
    other = adata[rows, ::-1].copy()
    other.X = other.X * 10.0 ** rng.integers(-8, 3, size=220)
    expected, found = (tn.pp.hidden_factors(data, "tissue", copy=True).obsm["X_hidden"] for data in (adata, other))
    np.testing.assert_allclose(found, expected[rows], atol=1e-8)


def test_gaps_small_groups_and_unlabelled_samples(caplog, tmp_path):
    adata = confounded()
    adata.obs["tissue"] = ["a/b"] * 55 + ["few"] * 3 + ["one", None]
    adata.X[0, 0], adata.X[:, 1], adata.X[:, 2] = np.nan, 4, np.nan
    tn.pp.hidden_factors(adata, "tissue", n_factors=3.0)
    tn.pp.select_gene_set(adata, ["5"])
    adata.write_h5ad(tmp_path / "a.h5ad")
    factors = ad.read_h5ad(tmp_path / "a.h5ad").obsm["X_hidden"]
    np.testing.assert_allclose(np.cov(factors[:55].T), np.eye(3), atol=1e-10)
    assert list(np.count_nonzero(factors[55:], axis=1)) == [1, 1, 1, 0, 0]
    assert "'few', 'one'" in caplog.text


def test_selecting_genes_first_gives_the_same_factors():
    cut = tn.pp.select_gene_set(confounded(), ["1", "2"], copy=True)
    expected, found = (tn.pp.hidden_factors(data, "tissue", copy=True).obsm["X_hidden"] for data in (confounded(), cut))
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_wrong_order_of_steps_is_refused():
    cut = tn.pp.select_gene_set(confounded(), ["1", "2"], copy=True)
    del cut.obsm["other_genes"]
    with pytest.raises(ValueError, match="before the set is selected"):
        tn.pp.hidden_factors(cut)
    with pytest.raises(ValueError, match="normalize"):
        tn.pp.hidden_factors(ad.AnnData(np.eye(300)))


def test_factors_remove_the_edges_that_confounders_make():
    adata = confounded(400)
    adata.X[:, 1] += adata.X[:, 0]
    tn.pp.hidden_factors(adata)
    tn.pp.select_gene_set(adata, [str(k) for k in range(10)])

    def strong_pairs(values):
        precision = np.linalg.inv(np.cov(values.T))[:10, :10]
        partial = precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
        return np.argwhere(np.triu(np.abs(partial), 1) > 0.2).tolist()

    assert len(strong_pairs(adata.X)) > 3
    assert strong_pairs(np.hstack([adata.X, adata.obsm["X_hidden"]])) == [[0, 1]]
