"""Differences in co-expression, rewired genes and sets, and the hidden factors, against planted truths."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import transnet as tn

N = 120


def two_groups(a, b, **obs):
    values, tissue = np.vstack([a, b]), ["a"] * len(a) + ["b"] * len(b)
    obs = pd.DataFrame({"tissue": tissue, **obs}, [f"s{i}" for i in range(len(values))])
    return ad.AnnData(values, obs, pd.DataFrame(index=[f"g{j}" for j in range(values.shape[1])]))


def compared(a, b, **options):
    return tn.tl.compare(two_groups(a, b), "tissue", "a", "b", copy=True, **options)


def genes(start, end):
    return [f"g{j}" for j in range(start, end)]


def test_plain_coexpression_is_fishers_test_and_says_how_each_pair_changed():
    a, b = np.random.default_rng(0).normal(size=(2, 400, 8))
    a[:, 1] += a[:, 0]
    b[:, 3] -= b[:, 2]
    a[:, 5] += a[:, 4]
    b[:, 5] -= b[:, 4]
    adata = compared(a, b, n_hidden=0)
    found = tn.get.differences(adata, kind="coexpression", fdr=0.01).set_index("gene_a")["change"]
    assert found.to_dict() == {"g0": "gained", "g2": "lost", "g4": "reversed"}
    every = tn.get.differences(adata, kind="coexpression", fdr=1).sort_values(["gene_a", "gene_b"])
    in_a, in_b = (np.corrcoef(values.T)[np.triu_indices(8, 1)] for values in (a, b))
    assert every["partial_corr_a"].to_numpy() == pytest.approx(in_a, abs=0.01)
    fisher = (np.arctanh(in_a) - np.arctanh(in_b)) / np.sqrt(2 / 397)
    assert every["z"][np.abs(fisher) < 1.9].to_numpy() == pytest.approx(fisher[np.abs(fisher) < 1.9], abs=0.15)


def test_a_gene_is_found_where_none_of_its_pairs_is():
    by_gene = by_pair = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        (a, b), shared = rng.normal(size=(2, N, 150)), rng.normal(size=(2, N, 1))
        a[:, 1:20] += 0.8 * shared[0]
        b[:, :20] += 0.8 * shared[1]
        adata = compared(a, b, n_hidden=0)
        by_gene += tn.get.rewiring(adata).query("gene == 'g0' and ci_high < 0").shape[0]
        by_pair += "g0" in set(tn.get.differences(adata, kind="coexpression")["gene_a"])
    assert by_gene >= 4
    assert by_gene > by_pair


def test_a_gene_that_trades_one_partner_for_another_is_rewired():
    a, b = np.random.default_rng(0).normal(size=(2, N, 30))
    a[:, 1] += a[:, 0]
    b[:, 2] += b[:, 0]
    assert set(tn.get.rewiring(compared(a, b), fdr=0.01)["gene"]) == {"g0", "g1", "g2"}


def test_a_set_is_split_into_what_a_factor_explains_and_what_it_does_not():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 2 * N, 600))
    a[:, :300] += rng.normal(size=(2 * N, 1))
    b[:, 500:510:2] += b[:, 501:510:2]
    sets = {"programme": genes(0, 30), "own": genes(500, 510), "still": genes(550, 570)}
    table = tn.get.rewiring(compared(a, b), source=sets, fdr=1).set_index("gene_set")
    programme, own, still = (table.loc[name] for name in sets)
    assert programme["ci_low"] < 0.5 < programme["ci_high"]
    assert programme["by_factors"] > 0.95
    assert own["by_factors"] < 0.1
    assert own["beyond_high"] < -0.2
    assert max(programme["qval"], own["qval"], own["qval_beyond"]) < 1e-4
    assert min(programme["qval_beyond"], still["qval"]) > 0.05
    modules = tn.get.rewiring(compared(a, b), source="modules")
    assert len(set(modules["genes"].iloc[0].split(", ")) ^ set(genes(0, 300))) < 10


@pytest.mark.parametrize("design", ["unequal", "paired"])
def test_fdr_holds_for_pairs_genes_and_sets_under_heavy_tails(design):
    found, sets = [], {f"set{k}": genes(10 * k, 10 * k + 15) for k in range(5)}
    for seed in range(30):
        rng = np.random.default_rng(seed)
        shared = rng.standard_t(4, (160, 12))
        values = np.repeat(shared, 5, axis=1) + rng.normal(size=(160, 60)) + rng.normal(size=(160, 1))
        if design == "paired":
            adata = two_groups(values[:80], (values[:80] + values[80:]) / np.sqrt(2), donor=list(range(80)) * 2)
        else:
            adata = two_groups(values[:30], values[30:], donor=range(160))
        tn.tl.compare(adata, "tissue", "a", "b", donor_key="donor")
        tables = tn.get.differences(adata, kind="coexpression"), tn.get.rewiring(adata)
        found.append([len(table) > 0 for table in (*tables, tn.get.rewiring(adata, source=sets))])
    assert np.sum(found, axis=0).max() <= stats.binom.ppf(0.99, 30, 0.1)


def test_the_interval_of_a_set_narrows_for_donors_in_both_groups():
    rng = np.random.default_rng(0)
    a = rng.normal(size=(N, 12)) + rng.normal(size=(N, 1))
    adata, widths = two_groups(a, a + rng.normal(0, 0.3, a.shape), donor=list(range(N)) * 2), []
    for donor_key in (None, "donor"):
        tn.tl.compare(adata, "tissue", "a", donor_key=donor_key)
        row = tn.get.rewiring(adata, source={"all": genes(0, 12)}, fdr=1).iloc[0]
        widths.append(row["ci_high"] - row["ci_low"])
    assert widths[1] < widths[0] / 2


def test_sets_that_cannot_be_tested_are_named(caplog, tmp_path):
    adata = compared(*np.random.default_rng(0).normal(size=(2, 40, 10)))
    adata.write_h5ad(tmp_path / "a.h5ad")
    sets, back = {"large": genes(0, 5), "tiny": genes(9, 14)}, ad.read_h5ad(tmp_path / "a.h5ad")
    pd.testing.assert_frame_equal(tn.get.rewiring(back, fdr=1), tn.get.rewiring(adata, fdr=1))
    assert tn.get.rewiring(back, source=sets, fdr=1)["gene_set"].tolist() == ["large"]
    assert "'tiny'" in caplog.text
    with pytest.raises(ValueError, match="'tiny'"):
        tn.get.rewiring(adata, source={"tiny": sets["tiny"]})
    adata.X[0, 0] += 1
    with pytest.raises(ValueError, match="'a' were changed"):
        tn.get.rewiring(adata, source=sets)


@pytest.fixture(scope="module")
def with_factors():
    """Three factors of like size, which principal components would mix. The second is the age."""
    rng = np.random.default_rng(0)
    values, scores = rng.normal(size=(N, 300)), rng.normal(size=(N, 3))
    values[:, :120] += np.repeat(scores, 40, axis=1) * np.where(np.arange(120) % 8 == 7, -1, 1)
    adata = two_groups(values, values[:0], age=50 + 9 * scores[:, 1], name=[f"n{i}" for i in range(N)])
    tn.tl.network(adata, "tissue")
    return adata


def test_a_planted_factor_is_recovered_with_its_genes_its_set_and_its_trait(with_factors):
    sets = {"ageing": genes(40, 80), "other": genes(200, 300)}
    table = tn.get.factors(with_factors, source=sets)
    (factor,) = table.loc[table["trait"] == "age", "factor"]
    assert table.set_index("factor")["gene_set"].to_dict() == dict.fromkeys(["F1", "F2", "F3"], "") | {factor: "ageing"}
    assert table["variance_share"].to_numpy() == pytest.approx(0.5 * 40 / 300, rel=0.25)
    assert table["over_noise"].min() > 2
    assert np.corrcoef(tn.get.factor_scores(with_factors)[factor], with_factors.obs["age"])[0, 1] > 0.95
    loadings = tn.get.factor_genes(with_factors).query("factor == @factor").set_index("gene")["loading"]
    assert set(loadings.index) == set(sets["ageing"])
    assert set(loadings.index[loadings < 0]) == set(sets["ageing"][7::8])
    assert tn.get.traits(with_factors, "age", of="factors")["factor"].iloc[0] == factor
    enriched = tn.get.enrichment(with_factors, source=sets, of="factors")
    assert enriched[["factor", "direction", "n_overlap"]].to_numpy().tolist() == [
        [factor, "up", 35],
        [factor, "down", 5],
    ]
    named = tn.get.pair(with_factors, "g40", "g41")["main_factor"].item()
    assert named.startswith(f"factor {factor[1]} ({table.set_index('factor').loc[factor, 'genes'].split(',')[0]},")


def test_factors_that_are_only_noise_are_said_to_be(caplog):
    adata = two_groups(np.random.default_rng(0).normal(size=(60, 200)), np.empty((0, 200)))
    tn.tl.network(adata, "tissue", n_hidden=3)
    assert tn.get.factors(adata)["over_noise"].max() < 2
    assert "barely stand out" in caplog.text
    tn.tl.network(adata, "tissue", n_hidden=0)
    assert tn.get.factors(adata).empty
    assert tn.get.factor_genes(adata).empty


def test_the_plots_say_what_the_tables_do(with_factors):
    ax = tn.pl.hidden_factors(with_factors, show=False)
    notes = [label.get_text() for label in ax.texts]
    assert [note.split("\n")[0] for note in notes] == tn.get.factors(with_factors)["genes"].tolist()
    assert sum("goes with age" in note for note in notes) == 1

    a, b = np.random.default_rng(0).normal(size=(2, N, 30))
    a[:, 1:6] += 1.5 * a[:, :1]
    adata, sets = compared(a, b, n_hidden=0), {"$x$": genes(0, 8), "still": genes(10, 20)}
    ranked = tn.pl.rewiring(adata, show=False)
    assert [label.get_text() for label in ranked.get_yticklabels()] == tn.get.rewiring(adata)["gene"].tolist()
    assert tn.pl.rewiring(adata, source=sets, show=False)[0].get_yticklabels()[0].get_text() == "$x$"
    for options in ({"gene": "g0"}, {"source": sets, "gene_set": "$x$"}):
        in_a, in_b = (panel.collections for panel in tn.pl.rewiring(adata, **options, show=False))
        assert np.array_equal(in_a[1].get_offsets(), in_b[1].get_offsets())
        assert min(in_a[0].get_linewidths()) > max(in_b[0].get_linewidths())


def test_similarity_is_that_of_coexpression_and_needs_enough_edges():
    rng = np.random.default_rng(0)
    values, shared = rng.normal(size=(3, N, 60)), rng.normal(size=(3, N, 15))
    values[:2] += np.repeat(shared[:2], 4, axis=2)
    values[2] += np.tile(shared[2], 4)
    for n_genes, is_drawn in ((60, True), (6, False)):
        adata = ad.AnnData(np.vstack(values)[:, :n_genes])
        adata.obs["tissue"] = np.repeat(["a", "b", "c"], N)
        tn.tl.network(adata, "tissue", n_hidden=0)
        tn.tl.sharing(adata)
        ax = tn.pl.sharing(adata, kind="similarity", show=False)
        assert bool(ax.images) == is_drawn
        if is_drawn:
            cosines = np.sort(ax.images[0].get_array().compressed())
            assert cosines[-2:].min() > 0.9 > 0.2 > cosines[:-2].max()
            assert tn.get.sharing(adata, kind="coexpression")["differs"].sum() > 150
