"""Quick, seeded versions of benchmarks/confounded.py, and each guard against data that are not as they seem."""

from dataclasses import replace

import anndata as ad
import confounded
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import studies
from scipy import sparse

import transnet as tn
from transnet._study import loading as _load

SMALL = confounded.Confounded(genes=24, others=150, n_target=80, n_source=80, sources=1, factors=3)
# The least power: several standard errors below each study's mean.
POWER = {
    "30 factors, 90% of the variance": 0.5,
    "no gap": 0.25,
    "no gap, cliques": 0.65,
    "no gap, 40 samples a tissue": 0.4,
    "set alone, 4 factors": 0.45,
    "set alone, 4 factors, hubs": 0.55,
    "set alone, an error of normalisation": 0.38,
    "counts, one transcript takes half": 0.8,
    "each sample twice": 0.3,
    "shared donors, unlabelled in the target": 0.35,
}


def fit(adata, **options):
    tn.tl.network(adata, "tissue", **{"target": "target", "penalty": 1.0, **options})
    return adata


def z(adata):
    return tn.get.edges(adata, fdr=1).sort_values(["gene_a", "gene_b"])["z"].to_numpy()


def n_hidden(adata):
    return tn.get.hidden_factors(adata)["n_hidden"].tolist()


@pytest.fixture
def genome():
    adata = confounded.simulate(SMALL, 0)[0]
    adata.var["in_set"] = np.arange(adata.n_vars) < SMALL.genes
    return adata


@pytest.mark.parametrize("name", POWER)
def test_the_default_holds_its_fdr(name):
    runs = confounded.repeat(name, range(4))
    assert runs["FDR"].mean() < 0.12
    assert runs["power"].mean() > POWER[name]


def test_the_factors_would_break_it():
    assert confounded.repeat("no gap", range(2), n_hidden=0)["FDR"].mean() > 0.4


def test_the_planted_factors_are_counted_with_their_share(genome):
    table = tn.get.hidden_factors(fit(genome, mask_var="in_set"))
    assert table["n_hidden"].tolist() == [3, 3]
    planted = confounded.simulate(replace(SMALL, share=0), 0)[0].X[:80, :24].var(axis=0) / genome.X[:80, :24].var(
        axis=0
    )
    assert table["variance_share"].iloc[0] == pytest.approx(1 - planted.mean(), abs=0.05)


@pytest.mark.parametrize("count", [0, 1, 6])
def test_a_number_of_factors_is_kept_to(count, genome):
    assert n_hidden(fit(genome, mask_var="in_set", n_hidden=count)) == [count, count]


@pytest.mark.parametrize(("value", "message"), [(41, "room for 40"), (-1, "whole number"), ("all", "'auto' or")])
def test_a_bad_number_of_factors_is_refused(value, message, genome):
    with pytest.raises(ValueError, match=message):
        fit(genome, n_hidden=value)


def test_published_methods_keep_the_factors_unless_asked(genome):
    options = {"mask_var": "in_set", "method": "trans_clime_paper", "penalty": 0.5}
    assert n_hidden(fit(genome, **options)) == [0, 0]
    assert n_hidden(fit(genome, n_hidden="auto", **options)) == [3, 3]


@pytest.mark.parametrize("storage", ["mask", "sparse", "dask", "backed", "shuffled"])
def test_the_rest_of_the_genome_serves_however_it_is_stored(storage, genome, tmp_path):
    genes = list(genome.var_names[: SMALL.genes])
    expected = z(fit(tn.pp.select_gene_set(genome, genes, copy=True)))
    if storage == "backed":
        genome.write_h5ad(tmp_path / "a.h5ad")
        genome = ad.read_h5ad(tmp_path / "a.h5ad", backed="r")
    elif storage == "shuffled":
        genome = genome[::-1, np.r_[:24, 173:23:-1]].copy()
    elif storage != "mask":
        genome.X = sparse.csr_array(genome.X) if storage == "sparse" else da.from_array(genome.X, (50, 60))
    if storage != "mask":
        tn.pp.select_gene_set(genome, genes)
    np.testing.assert_allclose(z(fit(genome, mask_var="in_set")), expected, atol=1e-4)


def test_a_factor_that_is_a_covariate_is_not_counted_again(genome):
    genome.obs["quality"] = np.random.default_rng(1).normal(size=genome.n_obs)
    before = z(fit(genome, mask_var="in_set", covariates="quality"))
    genome.X += 3 * np.outer(genome.obs["quality"], np.random.default_rng(2).normal(size=genome.n_vars))
    assert n_hidden(fit(genome, mask_var="in_set", covariates="quality")) == [3, 3]
    np.testing.assert_allclose(z(genome), before, atol=1e-4)


def test_reduced_groups_keep_their_factors_and_their_donors(monkeypatch):
    study = replace(SMALL, genes=40, others=400, n_target=2100, n_source=2100, donor_share=0.7)
    monkeypatch.setattr(_load, "_VALUES_IN_MEMORY", 0)
    monkeypatch.setattr(_load, "_PILOT_SAMPLES", 400)
    monkeypatch.delattr(_load, "read_samples")
    runs = pd.DataFrame([confounded.judge(study, seed) for seed in range(5)])
    assert runs["FDR"].mean() < 0.13
    assert runs["power"].mean() > 0.95


@pytest.mark.parametrize("blank", [["target"], ["source0", "source1"], []])
def test_faulty_donor_labels_are_no_worse_than_none(blank):
    study, false = studies.small("half absent, shared donors"), []
    for seed in range(8):
        adata, truth = studies.simulate(study, seed)
        tissue, donor = adata.obs["tissue"].astype(str), adata.obs["donor"].astype(str)
        adata.obs["donor"] = donor.where(~tissue.isin(blank)) if blank else donor + tissue
        false.append(studies.judge(study, adata, truth, penalty=1.0)["FDR"])
    assert np.mean(false) < 0.14


@pytest.mark.parametrize("copies", [np.r_[:320, :80], np.r_[:320, 7], np.r_[:320, :80, :80]])
def test_copies_count_once_and_are_named(copies, tissues, caplog):
    repeated = ad.AnnData(
        tissues.X[copies], tissues.obs.iloc[copies].reset_index(drop=True).rename(index=str), tissues.var
    )
    np.testing.assert_allclose(z(fit(repeated)), z(fit(tissues)), atol=1e-5)
    assert f"'{copies[320]} and 320'" in caplog.text


def test_a_target_of_too_few_samples_but_for_its_copies_is_refused(tissues):
    with pytest.raises(ValueError, match="replicates are counted as one"):
        tn.tl.network(ad.AnnData(np.tile(tissues.X[:15], (2, 1))), None)


def test_numbered_batches_are_labels_and_ages_are_numbers(tissues):
    rng = np.random.default_rng(0)
    tissues.obs["batch"], tissues.obs["age"] = rng.integers(1, 9, 320), rng.integers(20, 80, 320)
    tissues.X += rng.normal(size=(9, 24))[tissues.obs["batch"]] + np.outer(tissues.obs["age"], rng.normal(size=24)) / 30
    tissues.obs["named"], tissues.obs["exact"] = "b" + tissues.obs["batch"].astype(str), tissues.obs["age"] + 0.5
    for whole, meant in (("batch", "named"), ("age", "exact")):
        np.testing.assert_allclose(z(fit(tissues, covariates=whole)), z(fit(tissues, covariates=meant)), atol=1e-5)


def test_a_covariate_that_a_group_lacks_is_skipped_there(tissues):
    tissues.obs["age"] = np.where(tissues.obs["tissue"] == "target", np.arange(320) / 7, np.nan)
    tissues.obs["filled"] = tissues.obs["age"].fillna(0)
    np.testing.assert_allclose(z(fit(tissues, covariates="age")), z(fit(tissues, covariates="filled")))


def test_residuals_of_sparse_counts_are_refused_and_the_counts_own_logarithms_are_not():
    rng = np.random.default_rng(0)
    depth = rng.lognormal(7, 0.4, 300)
    adata = ad.AnnData(np.log1p(rng.poisson(depth[:, None] * np.full(30, 4e-4)) / depth[:, None] * 1e4))
    adata.obs["total_counts"], adata.obs["tissue"] = depth, "target"
    fit(adata, covariates="total_counts")
    design = np.column_stack([np.ones(300), depth])
    adata.X = (adata.X - design @ np.linalg.lstsq(design, adata.X)[0]).astype(np.float32)
    with pytest.raises(ValueError, match=r"regress_out.*'total_counts'"):
        fit(adata)


def test_twelve_independent_genes_give_an_edge_no_more_often_than_the_exact_test():
    from scipy import stats

    ours, exact = 0, 0
    for values in np.random.default_rng(0).normal(size=(500, 120, 12)):
        r = np.corrcoef(values.T)[np.triu_indices(12, 1)]
        exact += stats.false_discovery_control(2 * stats.t.sf(np.abs(r) * np.sqrt(118 / (1 - r**2)), 118)).min() <= 0.1
        ours += tn.ggm.calibrated_test(values).qval.min() <= 0.1
    assert ours <= 1.15 * exact


def test_one_close_source_does_not_push_out_the_others():
    adata = studies.simulate(studies.Study("block", genes=80, n_target=50, n_source=50, sources=10, absent=0.4), 0)[0]
    both = studies.simulate(studies.Study("block", genes=80, n_target=100, sources=0, absent=0.4), 0)[0]
    adata.X[:100] = both.X
    used = [
        tn.get.sources(fit(adata, sources=offered))["used"] for offered in (None, [f"source{k}" for k in range(1, 10)])
    ]
    assert used[0].sum() > used[1].sum() > 4


def test_each_method_has_its_own_edges_and_lists_the_sources_that_it_used(tissues):
    fits = [
        fit(tissues.copy(), method=m, penalty=None)
        for m in ("empirical_bayes", "pooled_clime", "multitask_glasso", "clime")
    ]
    assert len({tuple(tn.get.edges(one, fdr=1)["qval"]) for one in fits}) == 4
    assert tn.get.sources(fits[1])["used"].all()


def test_one_group_is_evaluated_with_the_methods_that_need_no_source(genome):
    tn.tl.evaluate(target := genome[:80].copy(), None, mask_var="in_set", n_folds=2)
    assert tn.get.evaluation(target)["method"].tolist() == ["empirical_bayes", "clime"]


def test_factors_do_not_flatter_the_held_out_loss():
    adata = confounded.simulate(replace(SMALL, graph="empty", factors=15, decay=0, share=0.9, others=400), 0)[0]
    tn.tl.evaluate(adata, "tissue", target="target", methods="scaled_lasso", mask_var=np.arange(424) < 24)
    # No estimate beats the identity on independent genes.
    assert tn.get.evaluation(adata)["loss"].item() > 0.5


def test_estimates_that_are_all_but_zero_are_not_taken_for_residuals():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((60, 30)) < 0.8, 1e-7 * rng.random((60, 30)), rng.uniform(1, 6, (60, 30)))
    adata = ad.AnnData(values, obs={"depth": rng.normal(size=60)})
    tn.tl.network(adata, None)
    assert len(tn.get.edges(adata)) <= 1
