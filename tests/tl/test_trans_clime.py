"""`method="trans_clime"`: the paper's estimator and test, on prepared groups."""

import numpy as np
import options
import pandas as pd
import pytest
import studies

import transnet as tn
from transnet.ggm import _methods


def fit(adata, **given):
    return tn.tl.network(adata, "tissue", **{"target": "target", "method": "trans_clime", "copy": True, **given})


def test_on_clean_data_it_is_the_published_method(edge_set):
    adata = tn.datasets.simulate("banded", n_genes=60)
    ours, published = (fit(adata, method=method) for method in ("trans_clime", "trans_clime_paper"))
    assert len(edge_set(ours) & edge_set(published)) > 0.8 * len(edge_set(ours) | edge_set(published)) > 40
    precisions = [tn.get.precision(one).to_numpy().ravel() for one in (ours, published)]
    assert np.corrcoef(precisions)[0, 1] > 0.97


def test_only_the_published_method_lists_edges_at_any_fdr(tissues):
    assert len(tn.get.edges(fit(tissues, method="trans_clime_paper", fdr=1e-300))) > 0
    for given in ({}, {"method": "trans_clime_paper", "n_hidden": "auto"}, {"method": "clime", "test": "debiased"}):
        assert tn.get.edges(fit(tissues, fdr=1e-300, **given)).empty


@pytest.mark.parametrize("method", ["trans_clime", "trans_clime_paper", "trans_clime_authors"])
def test_the_fdr_holds_under_hidden_factors_on_normal_scores(method):
    given = options.OPTIONS["auto, normal_scores"]
    assert np.mean([options.false_share(seed, 0.5, method, **given) for seed in range(5)]) < 0.12


def test_the_fdr_holds_where_the_target_lacks_edges_only_with_the_sandwich_variance(monkeypatch):
    def false_share():
        study = studies.Study("signed", absent=0.5, genes=100)
        runs = (studies.judge(study, *studies.simulate(study, seed), method="trans_clime") for seed in range(8))
        return np.mean([run["FDR"] for run in runs])

    assert false_share() < 0.11
    monkeypatch.setattr(_methods, "with_sandwich_variance", lambda debiased, *_: debiased)
    assert false_share() > 0.2


def test_it_tolerates_a_gene_that_a_source_lacks_and_genes_that_are_all_but_silent(tissues, edge_set):
    is_target = (tissues.obs["tissue"] == "target").to_numpy()
    tissues.X[tissues.obs["tissue"] == "source0", 0] = np.nan
    tissues.X[:, 20:] = 0
    tissues.X[np.flatnonzero(is_target)[[0, 0, 1, 2]], [20, 21, 22, 23]] = 1
    with pytest.warns(UserWarning, match="lack some genes"):
        found = edge_set(fit(tissues, fdr=0.01))
    assert frozenset({"g0", "g1"}) in found
    assert frozenset({"g20", "g21"}) not in found


def test_a_method_that_fails_leaves_the_others_in_an_evaluation(caplog):
    adata = tn.datasets.simulate("block", n_genes=60, n_target=24, n_sources=2)
    adata.X[:24, :30] += 30 * np.random.default_rng(0).normal(size=(24, 1))
    tn.tl.evaluate(adata, "tissue", target="target", methods=["clime", "trans_clime_authors"], n_folds=3)
    assert tn.get.evaluation(adata).set_index("method").isna().any(axis=1).to_dict() == {
        "clime": False,
        "trans_clime_authors": True,
    }
    assert "method='trans_clime_authors' failed in" in caplog.text
    labels = pd.Series([ax.get_xlabel().replace("\n", " ") for ax in tn.pl.evaluation(adata, show=False)])
    assert labels.str.contains("left in for (?:all methods|trans_clime_authors, and taken out)").all()
