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


def named(values, **obs):
    samples, genes = ([f"{letter}{k}" for k in range(count)] for letter, count in zip("sg", values.shape, strict=True))
    return ad.AnnData(values, pd.DataFrame(obs, samples), pd.DataFrame(index=genes))


def labels(adata, *, donor_key=None, **options):
    tn.tl.network(adata, None, donor_key=donor_key, around="g0")
    tn.tl.modules(adata, **options)
    return tn.get.modules(adata).set_index("gene")["module"][adata.var_names]


def test_a_genomes_modules_are_its_programmes_and_not_its_broad_factors():
    rng, truth = np.random.default_rng(0), np.r_[np.repeat(np.arange(20), 30), np.full(1900, -1)]
    values = rng.normal(size=(70, 2500)) + rng.normal(size=(70, 6)) @ rng.normal(0, 0.8, (6, 2500))
    values[:, :600] += 1.5 * np.repeat(rng.normal(size=(70, 20)), 30, axis=1)
    found = labels(named(values))
    assert recovery(pd.factorize(found.where(found != "unassigned"))[0], truth)["mean overlap"] > 0.85
    assert (found[600:] != "unassigned").mean() < 0.05


def test_a_genome_keeps_a_large_module_that_stands_alone():
    adata = Planted(sizes=(700, 60), genes=2500, sources=0).draw(0)
    assert best_overlap(found_in(*groups(adata)), np.arange(2500) < 700) > 0.8


def series(rng, genes):
    values = rng.normal(size=(50, genes))
    for i in range(1, 50):
        values[i] = 0.7 * values[i - 1] + 0.7 * values[i]
    return values


def over_controls(rng, genes):
    values = rng.normal(size=(8, 7, genes))
    return (values[:, 1:] - values[:, :1]).reshape(48, genes)


def regressed(rng, genes):
    values, design = rng.normal(size=(70, genes)), rng.normal(size=(70, 30))
    return values - design @ np.linalg.lstsq(design, values)[0]


@pytest.mark.parametrize("genes", [150, 600, 2200])
@pytest.mark.parametrize("dependent", [series, over_controls, regressed])
def test_dependent_samples_give_no_module_but_the_true_one(dependent, genes):
    values = dependent(np.random.default_rng(genes), genes + 1)
    assert (labels(named(values[:, :-1])) == "unassigned").all()
    values[:, :25] += 1.5 * values[:, -1:]
    found = labels(named(values[:, :-1]))
    assert set(found) == {"M1", "unassigned"}
    assert (found[:25] == "M1").mean() > 0.9
    assert (found[25:] == "M1").mean() < 0.06


def test_the_ranks_of_pearson_residuals_give_no_module():
    rng = np.random.default_rng(2)
    counts = rng.poisson(rng.lognormal(0, 0.6, (500, 1)) * rng.lognormal(-1, 0.7, 200))
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    assert (labels(named((counts - expected) / np.sqrt(expected))) == "unassigned").all()


def test_values_rebuilt_from_components_count_by_their_rank(caplog):
    u, s, v = np.linalg.svd(np.random.default_rng(1).normal(size=(400, 200)), full_matrices=False)
    tn.tl.network(adata := named(u[:, :40] * s[:40] @ v[:40]), None)
    assert len(tn.get.edges(adata)) + len(tn.get.edges(adata, kind="coexpression")) <= 3
    assert "so they count as 41" in caplog.text
    with pytest.raises(ValueError, match="rank of only 11"):
        tn.tl.network(named(u[:, :10] * s[:10] @ v[:10]), None)


def test_a_response_within_donors_is_a_module_and_duplicates_make_none():
    rng, after, donor = np.random.default_rng(3), np.tile([0, 1], 30), np.repeat(np.arange(30), 2).astype(str)
    values = np.repeat(rng.normal(size=(30, 80)), 2, axis=0) + rng.normal(0, 0.3, (60, 80))
    assert (labels(named(values, donor=donor), donor_key="donor") == "unassigned").all()
    values[:, :20] += 2.5 * after[:, None]
    found = labels(adata := named(values, donor=donor, after=after), donor_key="donor")
    assert best_overlap((found == "M1").to_numpy() - 1, np.arange(80) < 20) > 0.8
    assert tn.get.traits(adata, "after")["pval"].min() < 1e-6


def test_several_targets_find_their_modules_apart():
    both, alone = SMALL.draw(0), SMALL.draw(0)[:40].copy()
    for adata, target in ((both, ["target", "source0"]), (alone, "target")):
        tn.tl.network(adata, "tissue", target=target)
        tn.tl.modules(adata)
    pd.testing.assert_frame_equal(tn.get.modules(both, "target"), tn.get.modules(alone))


def own_modules(form, colours, adata, folder):
    table = colours.rename("Module").rename_axis("Gene").reset_index()
    if form == "var":
        adata.var["wgcna"] = colours
        return "wgcna"
    if form in ("csv", "xlsx"):
        path = folder / f"modules.{form}"
        table.to_csv(path, sep=";") if form == "csv" else table.to_excel(path, startrow=2)
        return path
    lists = {name: list(genes) for name, genes in colours.index.groupby(colours).items()}
    return {"series": colours[::-1], "table": table, "lists": lists, "labels": colours.to_dict()}[form]


@pytest.mark.parametrize("form", ["var", "series", "table", "lists", "labels", "csv", "xlsx"])
def test_modules_of_ones_own_serve_scores_traits_enrichment_and_rewiring(fitted, form, tmp_path):
    adata = fitted.copy()
    colours = adata.var["module"].map({0: "blue", 1: "tan", 2: "blue"}).fillna("grey")
    tn.tl.modules(adata, "target", modules=own_modules(form, colours, adata, tmp_path))
    found = tn.get.modules(adata).set_index("gene")["module"][adata.var_names]
    assert found.tolist() == colours.replace("grey", "unassigned").tolist()
    values = adata[:40, colours == "tan"].to_df()
    mean = ((values - values.mean()) / values.std()).mean(axis=1)
    np.testing.assert_allclose(tn.get.module_scores(adata)["tan"], mean / mean.std())
    adata.obs["level"] = mean
    assert tn.get.traits(adata, "level")["module"].iloc[0] == "tan"
    assert tn.get.enrichment(adata, source={"x": values.columns[:9]})["module"].tolist() == ["tan"]
    if form == "var":
        tn.tl.compare(adata, "tissue", "target", "source0")
        assert set(tn.get.rewiring(adata, source="modules", fdr=1)["gene_set"]) == {"blue", "tan"}
        tn.io.write_network(adata, tmp_path / "all.xlsx")
        tn.io.write_report(adata, tmp_path / "all.html")


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ("nope", "Unknown file, or column"),
        ({"a": ["g1", "g2"], "b": ["g2"]}, "'g2' in more than one"),
        ({"a": ["x"]}, "no fitted gene"),
        (["a", "b"], "each gene's name"),
        (pd.DataFrame({"gene": ["g1"]}), "'gene' and 'module'"),
        (pd.DataFrame({"gene": ["g1"], "module": "a", "target": "other"}), "lacks 'target'"),
    ],
)
def test_mistakes_in_ones_own_modules_are_named(fitted, modules, message):
    with pytest.raises(ValueError, match=message):
        tn.tl.modules(fitted, modules=modules)


def test_annotate_copies_a_targets_results_by_name(tmp_path):
    fitted = tn.datasets.simulate("block", n_genes=60, n_sources=2)
    tn.tl.network(fitted, "tissue", target=["target", "source0"])
    tn.tl.modules(fitted, modules={"M1": ["g0", "g7", "g8"], "M2": ["g20", "g21"]})
    adata = fitted[::-1, 5:].copy()
    tn.tl.annotate(adata, "source0", in_obs="M1")
    adata.write_h5ad(tmp_path / "a.h5ad")
    adata = ad.read_h5ad(tmp_path / "a.h5ad")
    edges = tn.get.edges(fitted, "source0", kind="coexpression")
    edges = edges[edges[["gene_a", "gene_b"]].isin(adata.var_names).all(axis=1)]
    a, b = (adata.var_names.get_indexer(edges[end]) for end in ("gene_a", "gene_b"))
    matrix = adata.varp["transnet_coexpression"].toarray()
    assert np.count_nonzero(matrix) == 2 * len(edges) > 40
    np.testing.assert_array_equal([matrix[a, b], matrix[b, a]], [edges["partial_corr"]] * 2)
    expected = tn.get.modules(fitted, "source0").set_index("gene")["module"]
    assert adata.var["transnet_module"].tolist() == expected[adata.var_names].tolist()
    scores = tn.get.module_scores(fitted, "source0").reindex(adata.obs_names)
    np.testing.assert_array_equal(adata.obsm["transnet_modules"], scores)
    np.testing.assert_array_equal(adata.obs["transnet_M1"], scores["M1"])
    with pytest.raises(ValueError, match="Unknown module"):
        tn.tl.annotate(fitted, "target", in_obs="M99")
    assert "transnet_direct" not in fitted.varp


@pytest.mark.parametrize(("cell_types", "genes"), [(".*", 200), ("CD19. B", 424)])
def test_cells_keep_their_faint_modules(cell_types, genes):
    adata = tn.datasets.pbmc()
    adata = adata[adata.obs["bulk_labels"].str.fullmatch(cell_types).to_numpy(bool), :genes].copy()
    tn.tl.network(adata, None)
    tn.tl.modules(adata)
    assert tn.get.module_scores(adata).shape[1] >= 3
