import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted_modules import Planted, best_overlap, recovery

import transnet as tn
from transnet.ggm import Recipe, Samples, find_modules

SMALL = Planted(sizes=(40, 30, 20, 25), genes=180, sources=2, loadings=(0.5, 0.8))


def found_in(target, *sources, **options):
    options = {"min_size": 10, "resolution": 1.0, "seed": 0, **options}
    own, *others = (Recipe(n_hidden=0).clean_for_tests(Samples.of(values)) for values in (target, *sources))
    return find_modules(own, others, **options).module


def groups(adata):
    return [adata[adata.obs["tissue"] == label].X for label in dict.fromkeys(adata.obs["tissue"])]


@pytest.fixture(scope="module")
def fitted():
    adata = SMALL.draw(0)
    tn.tl.network(adata, "tissue", target=["target", "source0"])
    tn.tl.modules(adata, borrow=True)
    return adata


def test_planted_modules_are_found_under_the_genes_own_names(fitted):
    table = tn.get.modules(fitted, "target").set_index("gene").loc[fitted.var_names]
    found = pd.factorize(table["module"].where(table["module"] != "unassigned"))[0]
    scores = recovery(found, fitted.var["module"].to_numpy())
    assert min(scores["mean overlap"], scores["own module"]) > 0.85
    assert best_overlap(found, np.arange(180) >= 155) < 0.1  # the module that only the sources have
    assert (table["membership"].isna() == (table["module"] == "unassigned")).all()


def test_scores_and_membership_follow_their_definitions(fitted):
    values, genes = fitted[fitted.obs["tissue"] == "target"].to_df(), tn.get.modules(fitted, "target")
    scores = tn.get.module_scores(fitted, "target")
    assert genes["module"].value_counts()[scores.columns].is_monotonic_decreasing
    for name, rows in genes[genes["module"] != "unassigned"].groupby("module"):
        mean = ((values - values.mean()) / values.std())[rows["gene"]].mean(axis=1)
        pd.testing.assert_series_equal(scores[name], mean / mean.std(), check_names=False, check_index_type=False)
        np.testing.assert_allclose(rows["membership"], values[rows["gene"]].corrwith(mean), atol=0.06)


def test_sources_help_and_unrelated_ones_do_no_harm():
    def ari(study, borrow):
        runs = [study.draw(seed) for seed in range(3)]
        found = [found_in(*groups(adata)[: None if borrow else 1]) for adata in runs]
        return np.mean([recovery(one, runs[0].var["module"].to_numpy())["ARI"] for one in found])

    alone = ari(Planted(), False)
    assert ari(Planted(), True) > alone + 0.08
    assert ari(Planted(unrelated_sources=4), True) > alone - 0.03


@settings(max_examples=25)
@given(st.integers(20, 150), st.integers(2, 500), st.integers(0, 3), st.sampled_from([0, 0.7]), st.integers(0, 10**6))
def test_noise_has_no_modules(n, p, n_sources, donor_share, seed):
    rng = np.random.default_rng(seed)
    noise = np.sqrt(donor_share) * rng.normal(size=(n, p)) + np.sqrt(1 - donor_share) * rng.normal(
        size=(n_sources + 1, n, p)
    )
    assert (found_in(*noise) == -1).all()


def test_a_target_of_noise_does_not_inherit_its_sources_modules():
    _, *sources = groups(Planted().draw(0))
    assert (found_in(np.random.default_rng(0).normal(size=(40, 1000)), *sources) == -1).all()


def test_one_even_module_stays_whole_unless_the_resolution_is_raised():
    target = groups(Planted(sizes=(300, 20), genes=400, sources=0, loadings=(0.7, 0.7)).draw(0))[0]
    assert len(set(found_in(target)[:300]) - {-1}) == 1
    assert found_in(target, resolution=4).max() > 1


def test_a_batch_that_is_a_covariate_makes_no_module():
    rng, batch = np.random.default_rng(0), np.arange(60) % 2
    adata = ad.AnnData(rng.normal(size=(60, 40)) + 2 * np.outer(batch, np.arange(40) < 20), obs={"batch": batch})
    for covariates, expected in ((None, {"M1", "unassigned"}), ("batch", {"unassigned"})):
        tn.tl.network(adata, None, covariates=covariates)
        tn.tl.modules(adata)
        assert set(tn.get.modules(adata)["module"]) == expected
    assert tn.get.module_scores(adata).shape == (60, 0)
    assert tn.get.enrichment(adata, source={"some": ["0", "1", "2"]}).empty


def test_order_and_units_do_not_matter(fitted):
    rng = np.random.default_rng(0)
    other = SMALL.draw(0)[rng.permutation(fitted.n_obs)][:, rng.permutation(180)].copy()
    other.X *= rng.uniform(0.5, 2, 180)
    tn.tl.network(other, "tissue", target="target")
    tn.tl.modules(other, n_jobs=1)
    tables = (tn.get.modules(a, "target").sort_values("gene", ignore_index=True) for a in (fitted, other))
    pd.testing.assert_frame_equal(*tables, atol=1e-4)


def test_modules_survive_a_file_and_later_targets_join_them(fitted, tmp_path, caplog):
    fitted.write_h5ad(tmp_path / "a.h5ad")
    back = ad.read_h5ad(tmp_path / "a.h5ad")
    tn.tl.modules(back, "source0", borrow=True)
    pd.testing.assert_frame_equal(tn.get.modules(back), tn.get.modules(fitted))
    pd.testing.assert_frame_equal(tn.get.module_scores(back, "target"), tn.get.module_scores(fitted, "target"))
    tn.tl.modules(back, "source0", min_size=25)
    assert set(tn.get.modules(back)["target"]) == {"source0"}
    assert "Replaced the modules of 'target', 'source0'" in caplog.text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: tn.tl.modules(a, min_size=1), "min_size must be"),
        (lambda a: tn.tl.modules(a, resolution=0), "resolution must be"),
        (lambda a: tn.tl.modules(a, "source1"), "Unknown target"),
        (lambda a: tn.tl.modules(a, key_added="transnet"), "other than modules"),
        (lambda a: tn.tl.modules(SMALL.draw(0)), "tn.tl.network"),
        (tn.get.module_scores, "Pass one of 'target', 'source0'"),
    ],
)
def test_mistakes_are_named(fitted, call, message):
    with pytest.raises(ValueError, match=message):
        call(fitted)
