"""Quick, seeded versions of benchmarks/calibration.py."""

import numpy as np
import pytest
import studies

import transnet as tn

# The least power of each study at 60 genes: several standard errors below its mean.
POWER = {"banded": 0.42, "block": 0.92, "random": 0.6, "signed": 0.55, "signed, half absent": 0.45}


def assert_fdr_holds(runs):
    assert runs["FDR"].mean() <= 0.1 + 2 * runs["FDR"].sem()


@pytest.mark.parametrize(
    "name", [name for name, study in studies.STUDIES.items() if study.genes <= 200 and study.absent < 1]
)
def test_the_default_holds_its_fdr(name):
    study = studies.small(name)
    # The edges do not depend on the penalty, and a fixed one is quicker.
    runs = studies.repeat(study, range(8), penalty=1.0)
    assert_fdr_holds(runs)
    assert runs["power"].mean() > POWER.get(name, 0.2)
    if study.margins in ("gaussian", "messy"):
        assert runs["coverage"].mean() > 0.92 - 2 * runs["coverage"].sem()


def test_empty_networks_rarely_have_an_edge():
    empty = [studies.small(name) for name, study in studies.STUDIES.items() if study.absent == 1]
    with_edges = []
    for study in empty:
        for seed in range(100):
            adata = studies.simulate(study, seed)[0]
            target, *sources = (adata.X[adata.obs["tissue"] == label] for label in adata.obs["tissue"].unique())
            with_edges.append(tn.ggm.calibrated_test(target, sources[:2]).qval.min() <= 0.1)
    assert np.mean(with_edges) <= 0.1 + 2 * np.sqrt(0.09 / len(with_edges))


@pytest.mark.parametrize("name", ["signed, shared donors", "half absent, shared donors"])
def test_shared_donors_need_no_key(name):
    assert_fdr_holds(studies.repeat(studies.small(name), range(12), donor_key=None, penalty=1.0))


def test_many_samples_bring_out_no_bias():
    assert_fdr_holds(
        studies.repeat(studies.small("block", genes=16, n_target=20_000, sources=0), range(8), penalty=1.0)
    )


def test_ignored_batches_break_the_fdr_unless_they_are_found_as_factors():
    study = studies.small("signed, batches", genes=100, batch=0.5)
    assert studies.repeat(study, range(3), covariates=None, n_hidden=0)["FDR"].mean() > 0.15
    assert_fdr_holds(studies.repeat(study, range(6), covariates=None))


@pytest.mark.parametrize("name", ["block", "banded, all sources far", "signed, half absent", "signed, own edges"])
def test_the_default_loses_neither_to_the_target_alone_nor_to_pooling(name):
    default, alone, pooled = (
        studies.repeat(studies.small(name), range(3), method=method).mean()
        for method in ("empirical_bayes", "clime", "pooled_clime")
    )
    assert default["error"] < min(alone["error"], pooled["error"])
    assert default["power"] > alone["power"] - 0.02


@pytest.mark.parametrize("test", ["auto", "debiased", "ant"])
@pytest.mark.parametrize("correlation", ["kendall", "spearman"])
@pytest.mark.parametrize("name", ["block, log-normal", "block, t5 tails"])
def test_copula_tests_hold_the_fdr(name, correlation, test):
    runs = studies.repeat(
        studies.small(name), range(8), correlation=correlation, test=test, method="clime", penalty=0.5
    )
    assert_fdr_holds(runs)
    assert runs["power"].mean() > 0.6


def test_copies_of_a_donors_sample_are_no_new_evidence(tissues):
    tissues.obs["donor"] = tissues.obs_names
    with pytest.warns(UserWarning, match="not unique"):
        tripled = tissues[np.tile(np.arange(tissues.n_obs), 3)].copy()
    for adata in (tissues, tripled):
        tn.tl.network(adata, "tissue", target="target", donor_key="donor")
    np.testing.assert_allclose(tn.get.edges(tripled, fdr=1)["z"], tn.get.edges(tissues, fdr=1)["z"], atol=1e-9)
