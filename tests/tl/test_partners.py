"""A gene's co-expressed partners: that programmes stay, that the FDR holds for one list, and what a reader is told."""

import logging

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import transnet as tn
from transnet.ggm import _check, _coexpression, _posterior

ENDS = ["gene_a", "gene_b"]
PROGRAMME = [f"g{j}" for j in range(30)]


def genome(n=50, p=2200, sources=(60,) * 4, programmes=10, seed=0):
    """Programmes of 30 genes each, the first the strongest, under 20 broad factors that all groups share."""
    rng = np.random.default_rng(seed)
    loadings, sizes = rng.normal(size=(20, p)) / np.arange(1, 21)[:, None] ** 0.8, (n, *sources)
    values = 8 + rng.normal(size=(sum(sizes), p)) + rng.normal(size=(sum(sizes), 20)) @ loadings
    scores = rng.normal(size=(sum(sizes), programmes)) * np.linspace(3, 1, programmes)
    values[:, : 30 * programmes] += np.repeat(scores, 30, axis=1)
    obs = pd.DataFrame({"tissue": np.repeat(["target", *(f"source{k}" for k in range(len(sources)))], sizes)})
    return ad.AnnData(values, obs.rename(index=str), pd.DataFrame(index=[f"g{j}" for j in range(p)]))


def fit(adata, **options):
    return tn.tl.network(adata, "tissue", target="target", penalty=1.0, copy=True, **options)


def partners(adata, gene, **options):
    edges = tn.get.edges(adata, kind="coexpression", gene=gene, **options)
    return edges.set_index(edges["gene_a"].where(edges["gene_a"] != gene, edges["gene_b"]))


@pytest.fixture(scope="module")
def whole():
    return fit(genome())


def test_a_programme_that_is_a_hidden_factor_keeps_its_edges(whole):
    in_factors = tn.get.factor_genes(whole).query("gene in @PROGRAMME")["factor"].value_counts()
    assert in_factors.iloc[0] == 30
    found = partners(whole, "g0").index
    assert set(found[:29]) == set(PROGRAMME[1:])
    assert len(found) < 36


def test_a_genes_partners_are_the_same_in_any_company(whole):
    expected = partners(whole, "g200")
    assert len(expected) > 20
    for around in ("g200", ["g200", "g201", "g5", "g900"]):
        found = partners(fit(whole, around=around), "g200")
        assert found.index.tolist() == expected.index.tolist()
        np.testing.assert_allclose(found["qval"], expected["qval"], atol=1e-4)


def test_a_gene_that_left_its_programme_borrows_no_partners(monkeypatch, caplog):
    adata, left = genome(), [f"g{j}" for j in range(0, 300, 5)]
    adata.X[:50, :300:5] = np.random.default_rng(1).permuted(adata.X[:50, :300:5], axis=0)

    def share_with_partners(fitted):
        return np.isin(left, tn.get.edges(fitted, kind="coexpression")[ENDS]).mean()

    fitted = fit(adata, around=adata.var_names[:300])
    assert share_with_partners(fitted) <= 0.1
    checked = tn.get.sources(fitted, genes=True).set_index("gene")["borne_out"]
    assert checked[left].mean() <= 0.15 < 0.95 < checked.drop(left).mean()
    assert "so it borrows no co-expression" in caplog.text
    # A fifth of the genes left, and took 36% of the pairs with them.
    assert tn.get.sources(fitted)["coexpression_borne_out"].iloc[0] == pytest.approx(0.64, abs=0.12)
    assert "but not those of g" in tn.pl.sources(fitted, show=False).get_title().replace("\n", " ")
    monkeypatch.setattr(_check.GeneChecks, "least_qvalues", lambda _, n_genes, **__: np.zeros((2, n_genes)))
    assert share_with_partners(fit(adata, around=adata.var_names[:300])) > 0.15


@pytest.mark.parametrize("count", [17, 18, 30])
def test_a_selected_programme_is_not_its_own_null(count):
    adata = tn.pp.select_gene_set(genome(sources=()), PROGRAMME[:count], copy=True)
    assert len(tn.get.edges(fit(adata), kind="coexpression")) > 0.9 * count * (count - 1) / 2


def test_more_samples_and_another_number_of_factors_lose_no_programme():
    adata = genome(n=400, p=1200, sources=())
    counts = [len(partners(fit(adata[:n].copy(), around="g0"), "g0").filter(PROGRAMME, axis=0)) for n in (100, 400)]
    assert counts == [29, 29]
    few, many = (partners(fit(adata[:100].copy(), around="g0", n_hidden=k), "g0") for k in (2, 10))
    assert few.index.tolist() == many.index.tolist()


def test_a_source_counts_only_for_the_genes_that_it_expresses(monkeypatch):
    adata = genome(n=25, sources=(60,) * 8)
    adata.X[85:, 270:300] = np.random.default_rng(1).normal(1, 0.3, (420, 30))

    def in_sources():
        return partners(fit(adata, around="g270"), "g270", fdr=1)["source_corr"][adata.var_names[271:300]].mean()

    weighed = in_sources()
    monkeypatch.setattr(_coexpression, "_FREE_SHORTFALL", np.inf)
    assert weighed > 2 * in_sources() > 0


@pytest.mark.parametrize("kind", ["direct", "coexpression"])
@pytest.mark.parametrize("around", [None, ["g7", "g3"]])
def test_the_table_shows_the_plain_correlation_and_the_sources(kind, around, tissues):
    edges = tn.get.edges(fit(tissues, around=around, n_hidden=0), kind=kind, fdr=1)
    groups = tissues.to_df().groupby(tissues.obs["tissue"], observed=True)
    at = [tissues.var_names.get_indexer(edges[end]) for end in ENDS]
    np.testing.assert_allclose(edges["plain_corr"], groups.get_group("target").corr().to_numpy()[*at], atol=1e-4)
    if kind == "coexpression":
        pooled = np.mean([groups.get_group(source).corr() for source in ("source0", "source1")], axis=0)
        np.testing.assert_allclose(edges["source_corr"], pooled[*at], atol=0.03)
    alone = tn.get.edges(fit(tissues, method="clime"), kind=kind, fdr=1)
    assert alone["source_corr"].isna().all()
    assert not alone["borrowed"].any()


def test_partners_come_best_first_by_the_target_and_the_sources_together():
    adata = genome(n=25)
    listed = partners(fit(adata, around="g290"), "g290", fdr=1)
    is_true = listed.index.isin(adata.var_names[270:300])
    assert is_true[:29].sum() > is_true[np.argsort(-listed["z"].abs().to_numpy())][:29].sum() + 5


@pytest.mark.parametrize("kind", ["direct", "coexpression"])
@pytest.mark.parametrize("genes", [("g0", "g1"), ("g40", "g1000")])
def test_the_steps_of_a_pair_end_at_its_kinds_value(kind, genes, whole):
    row, steps = (tn.get.pair(whole, *genes, kind=kind, steps=steps) for steps in (False, True))
    stored = tn.get.edges(fit(whole, around=genes[0]), kind=kind, fdr=1).set_index(ENDS)["partial_corr"]
    if kind == "coexpression":
        assert row["partial_corr"].item() == pytest.approx(stored[genes], abs=1e-4)
    assert steps["corr"].iloc[-1] == pytest.approx(row["partial_corr"].item(), abs=1e-4)
    assert row["by_covariates"].item() == 0
    assert "covariates" not in set(steps["kind"])
    assert (row["corr"] - row.filter(like="by_").sum(axis=1)).item() == pytest.approx(steps["corr"].iloc[-1])


def test_a_gene_that_a_factor_holds_is_named_with_that_factor(whole, caplog):
    caplog.set_level(logging.INFO, "transnet")
    factor = tn.get.factor_genes(whole).query("gene == 'g0'")["factor"].iloc[0]
    leading = tn.get.factors(whole).set_index("factor").loc[factor, "genes"]
    for ask in (lambda: fit(whole, around="g0"), lambda: partners(whole, "g0")):
        caplog.clear()
        ask()
        assert f"of the variance of g0, and {factor} ({leading}) alone holds" in caplog.text


def test_the_pairs_of_a_stretch_that_moves_together_are_marked_in_that_target_alone():
    adata = genome(n=100, p=1000, sources=(100,), programmes=1)
    adata.X[:100, 400:450] += np.random.default_rng(1).normal(size=(100, 1))
    # The programme's genes lie on different chromosomes.
    order = np.r_[np.arange(30) * 33, np.setdiff1d(np.arange(1000), np.arange(30) * 33)]
    adata.var["chromosome"], adata.var["start"] = (order // 200).astype(str), order % 200 * 2_000_000
    adata.var["end"] = adata.var["start"] + 1000
    tn.tl.network(adata, "tissue", penalty=1.0)
    tn.tl.compare(adata, "tissue", "target", "source0")
    edges = tn.get.edges(adata, kind="coexpression", fdr=1).set_index("target")
    in_arm = edges[ENDS].isin(adata.var_names[420:445]).all(axis=1) & (edges.index == "target")
    assert edges["relation"].astype(bool).sum() < 70 * 69 / 2
    assert set(edges.loc[in_arm, "relation"]) == {"same stretch"}
    assert not edges.loc["source0", "relation"].any()
    assert not edges.loc[edges[ENDS].isin(PROGRAMME).all(axis=1), "relation"].any()
    differing = tn.get.differences(adata, kind="coexpression", fdr=1).set_index(ENDS)
    assert differing.loc[("g425", "g440"), "relation"] == "same stretch"


@pytest.mark.parametrize("effect", ["straight", "two", "exponential"])
def test_genes_that_follow_a_skewed_covariate_are_not_linked(effect):
    rng = np.random.default_rng(0)
    values, obs = rng.gamma(4, size=(250, 100)) - 2, pd.DataFrame(rng.lognormal(size=(250, 2)), columns=["a", "b"])
    if effect == "exponential":
        obs = np.log(obs)
        values[:, :8] = np.exp(rng.normal(size=(250, 8)) + obs[["a"]].to_numpy())
    else:
        values[:, :8] += 4 * obs[["a"]].to_numpy() + 3 * obs[["b"]].to_numpy() * (effect == "two")
    adata = ad.AnnData(values, obs.rename(index=str))
    tn.tl.network(adata, None, covariates=["a", "b"], penalty=1.0)
    assert len(tn.get.edges(adata, kind="coexpression")) <= 1
    row = tn.get.pair(adata, "0", "1", kind="coexpression").iloc[0]
    residuals = values[:, :2] - (design := np.c_[np.ones(250), obs]) @ np.linalg.lstsq(design, values[:, :2])[0]
    assert row["corr"] - row["by_covariates"] == pytest.approx(np.corrcoef(residuals.T)[0, 1])


def test_covariates_and_factors_may_take_over_half_of_the_samples():
    adata = genome(n=116, p=400, sources=(), programmes=1)
    adata.obs["patient"] = [f"p{i // 2}" for i in range(116)]
    tn.tl.network(adata, None, covariates="patient")
    assert tn.get.hidden_factors(adata)["n_hidden"].item() > 2
    assert tn.get.precision(adata).notna().all(axis=None)


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_the_mean_loss_of_a_genes_list_equals_a_loops(seed):
    rng = np.random.default_rng(seed)
    ends, counted = np.array(np.triu_indices(20, 1)), rng.random(20) < 0.7
    t, s = rng.normal(size=(2, 190)) + np.outer([3, 6], (ends[0] < 2) | (rng.random(190) < 0.1))
    fitted = _posterior.Posterior.fit(_posterior.Scores(*ends, t, s), 0.5, 190, counted)
    (at, losses), expected = fitted.mixture.losses(t, s), []
    for listed in (losses <= largest for largest in fitted.losses):
        lists = [losses[listed & (ends[:, at] == gene).any(axis=0)] for gene in np.flatnonzero(counted)]
        expected.append(max(losses[listed].mean(), np.mean([one.mean() for one in lists if len(one)] or 0)))
    assert len(expected) > 5
    np.testing.assert_allclose(fitted.means, np.maximum.accumulate(expected))
    by_lines = np.minimum(1.2 * np.interp(losses, np.r_[0, fitted.losses], np.r_[0, fitted.means]), 1)
    np.testing.assert_allclose(fitted.qvalues(t, s)[at], by_lines)


def test_a_genes_own_p_value_is_its_least_q_value_by_scipy():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 80)) + 0.5 * rng.normal(size=(60, 1))
    corr = np.corrcoef(values.T) - np.eye(80)
    pvalues = [stats.pearsonr(values[:, [j]], np.delete(values, j, axis=1)).pvalue for j in range(80)]
    np.testing.assert_allclose(
        _check._simes(corr, 58, 1), stats.false_discovery_control(pvalues, axis=1).min(axis=1), rtol=0.02
    )


def test_a_plot_leads_with_each_genes_best_partners():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 200))
    values[:, 1:61] += values[:, :1] * np.linspace(1.5, 0.5, 60)
    tn.tl.network(adata := ad.AnnData(values), None, around="0", n_hidden=0, fdr=0.001)
    ax = tn.pl.network(adata, kind="coexpression", show=False)
    assert "strongest 30 of 60" in ax.get_title()
    assert {text.get_text() for text in ax.texts} == {"0", *partners(adata, "0").index[:30]}
    assert "strongest" not in tn.pl.network(adata, kind="coexpression", max_edges=60, show=False).get_title()
