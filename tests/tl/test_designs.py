"""Designs and units under which a default fit once went wrong without a word."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats
from scipy.spatial.distance import cdist

import transnet as tn


def named(values, **obs):
    return AnnData(values, pd.DataFrame(obs, index=[f"s{i}" for i in range(values.shape[0])]))


def every_z(adata, **options):
    tn.tl.network(adata, None, **options)
    return tn.get.edges(adata, fdr=1).sort_values(["gene_a", "gene_b"])["z"].to_numpy()


def test_samples_whose_donors_differ_are_never_merged():
    rng = np.random.default_rng(0)
    twins = np.repeat(rng.normal(size=(15, 60)), 2, axis=0) + rng.normal(0, 0.2, (30, 60))
    values, tissue = np.vstack([rng.normal(size=(40, 60)), twins]), ["mine"] * 40 + ["public"] * 30
    for donor_key, expected in (("donor", 30), (None, 15)):
        adata = named(values, tissue=tissue, donor=[f"d{k}" for k in range(70)])
        tn.tl.network(adata, "tissue", target="mine", donor_key=donor_key)
        assert tn.get.sources(adata)["n_samples"].item() == expected


def test_a_duplicate_does_not_cost_a_large_source():
    adata = tn.datasets.simulate("block", n_genes=20, n_sources=1, n_source=2100)
    adata.X[-1] = adata.X[-2]
    tn.tl.network(adata, "tissue", target="target")
    assert tn.get.sources(adata)["used"].all()


@pytest.mark.parametrize("kind", ["smoothed", "many smoothed", "copies"])
def test_samples_made_from_the_same_cells_are_refused(kind):
    rng = np.random.default_rng(2)
    cells = np.log1p(rng.poisson(rng.lognormal(0.5, 0.7, 80), (300 if kind == "smoothed" else 2400, 80)))
    if kind == "copies":
        values = np.repeat(cells[:1200], 2, axis=0) + rng.normal(0, 0.1, cells.shape)
    else:
        values = cells[cdist(cells, cells).argsort(axis=1)[:, :8]].mean(axis=1)
    with pytest.raises(ValueError, match="not independent"):
        tn.tl.network(named(values), None)


@pytest.fixture(scope="module")
def cells():
    """Eight donors. A module of 20 genes differs between them, as do genes 20 and 21. Genes 22 and 23 are linked."""
    rng, donor = np.random.default_rng(0), np.repeat(np.arange(8), 60)
    values = rng.normal(size=(480, 40))
    values[:, :20] += rng.normal(size=(480, 1)) + rng.normal(size=(8, 1))[donor]
    values[:, 20:22] += 2 * rng.normal(size=(8, 1))[donor]
    values[:, 23] += 0.5 * values[:, 22]
    return named(values, person=[f"p{k}" for k in donor])


def test_cells_of_few_donors_give_the_network_within_donors(cells):
    fit = tn.tl.network(cells, None, donor_key="person", copy=True)
    found = set(tn.get.edges(fit)[["gene_a", "gene_b"]].itertuples(index=False, name=None))
    assert ("22", "23") in found
    assert ("20", "21") not in found
    assert every_z(fit, donor_key="person") == pytest.approx(every_z(cells.copy(), covariates="person"), abs=1e-4)


@pytest.mark.parametrize("donor_key", ["person", None])
def test_a_trait_of_donors_is_tested_on_the_donors(cells, donor_key):

    fit = tn.tl.network(cells, None, donor_key=donor_key, copy=True)
    tn.tl.modules(fit)
    fit.obs["treated"] = fit.obs["person"].isin(["p0", "p2", "p5", "p6"])
    fit.obs["age"] = fit.obs["person"].str[1].astype(int) * 3.5
    tests = tn.get.traits(fit, ["treated", "age"]).query("module == 'M1'").set_index("trait")
    means = tn.get.module_scores(fit)["M1"].groupby(fit.obs["person"].to_numpy()).mean()
    treated = means.index.isin(["p0", "p2", "p5", "p6"])
    assert tests["n_samples"].tolist() == [8, 8]
    assert tests.loc["treated", "corr"] == pytest.approx(stats.pearsonr(means, treated)[0], abs=1e-5)
    assert tests.loc["treated", "pval"] >= stats.ttest_ind(means[treated], means[~treated]).pvalue - 1e-6


def test_subtypes_of_the_cases_are_no_units():
    rng, subtype = np.random.default_rng(0), np.repeat([0, 1, 2, 3], 30)
    values = rng.normal(size=(120, 40))
    values[:, :20] += subtype[:, None]
    fit = tn.tl.network(named(values, subtype=subtype.astype(str), case=subtype > 0), None, copy=True)
    tn.tl.modules(fit)
    assert tn.get.traits(fit, "case")["n_samples"].iloc[0] == 120


def test_the_papers_method_refuses_a_gene_that_is_all_but_silent():
    adata = tn.datasets.simulate("block", n_genes=12, n_sources=1)
    adata.X += 8
    adata.X[np.flatnonzero(adata.obs["tissue"] == "target")[2:], 3] = 0
    with pytest.raises(ValueError, match=r"'g3' are silent"):
        tn.tl.network(adata, "tissue", target="target", method="trans_clime_paper")


def test_a_debiased_diagonal_near_zero_makes_no_partial_correlation_of_one():
    from transnet.ggm._estimators.debias import debias, debiased_statistics

    initial = np.diag([1.99, 1.0])
    found = debiased_statistics(debias(initial, np.array([[1, 0.1], [0.1, 1]]), 100), initial.diagonal())
    assert found.partial_corr == pytest.approx(0.1, abs=0.05)
