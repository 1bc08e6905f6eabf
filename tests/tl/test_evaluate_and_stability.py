import anndata as ad
import numpy as np
import pytest

import transnet as tn


def test_the_loss_lies_above_the_truths_and_falls_with_transfer(tissues, tmp_path):
    methods = ["empirical_bayes", "clime", "trans_clime_authors"]
    tn.tl.evaluate(tissues, "tissue", target="target", methods=methods)
    tissues.write_h5ad(tmp_path / "a.h5ad")
    table = tn.get.evaluation(ad.read_h5ad(tmp_path / "a.h5ad")).set_index("method")
    target = tissues.X[:80]
    spread = target.std(axis=0)
    floor = tn.ggm.prediction_loss(tissues.varp["precision"] * np.outer(spread, spread), np.corrcoef(target.T))
    assert floor < table.loc["empirical_bayes", "loss"] < floor + 0.06
    assert table["loss"].idxmin() == "empirical_bayes"
    for method in methods:
        tn.tl.network(tissues, "tissue", target="target", method=method)
        assert table.loc[method, "n_edges"] == len(tn.get.edges(tissues))


def test_sources_that_copy_the_targets_donors_do_not_flatter_the_loss():
    values = np.random.default_rng(0).normal(size=(60, 20))
    adata = ad.AnnData(np.tile(values, (6, 1)))
    adata.obs["tissue"], adata.obs["donor"] = np.repeat(list("abcdef"), 60), np.tile(np.arange(60), 6)
    tn.tl.evaluate(adata, "tissue", target="a", methods="pooled_clime", donor_key="donor")
    assert tn.get.evaluation(adata)["loss"].item() >= 0.5


def test_strong_edges_are_stable_and_non_edges_are_not(tissues):
    tn.tl.network(tissues, "tissue", target=["target", "source0"])
    reordered = tissues[:, ::-1].copy()
    tn.tl.stability(reordered, "target", n_subsamples=10)
    pairs = tn.get.edges(reordered, "target", fdr=1)
    assert (pairs["stability"][pairs["z"].abs() > 5] == 1).all()
    assert pairs["stability"][pairs["z"].abs() < 0.5].max() <= 0.1
    assert pairs["stability"].between(0.1, 0.9).any()
    assert "stability" not in tn.get.edges(reordered, "source0")


def test_stability_needs_the_data_of_the_fit(tissues):
    tn.tl.network(tissues, "tissue", target="target")
    for part, message in ((tissues[:, 1:], "'g0' were removed"), (tissues[1:], "'target' were changed")):
        with pytest.raises(ValueError, match=message):
            tn.tl.stability(part)
    with pytest.raises(ValueError, match="fewer than the 20"):
        tn.tl.stability(tissues, fraction=0.1)


@pytest.mark.parametrize(("n_groups", "fdr"), [(4, 0.1), (1, 0.4)])
def test_stability_among_many_genes_is_that_of_testing_every_pair_again(n_groups, fdr, monkeypatch):
    adata = tn.datasets.simulate("banded", n_genes=560, n_target=80, n_source=120)[: 120 * n_groups - 40].copy()
    tn.tl.network(adata, "tissue", target="target", fdr=fdr)
    screened = tn.tl.stability(adata, n_subsamples=4, copy=True)
    monkeypatch.setattr("transnet.ggm._subsamples._FAIR_PAIRS", 10**9)
    tn.tl.stability(adata, n_subsamples=4)
    for kind in ("direct", "coexpression"):
        found, exact = (tn.get.edges(one, kind=kind)["stability"] for one in (screened, adata))
        assert (doubtful := exact < 1).sum() > 10
        assert (found - exact)[doubtful].abs().mean() < 0.05
        assert found[~doubtful].mean() > 0.99
