import anndata as ad
import numpy as np
import pytest
import studies
from planted_edges import SPECIFIC, Tissues

import transnet as tn


def two_groups(seed, *, planted=0, donor_share=0.0, distort=lambda x: x):
    """Cliques of four among 40 genes. In group b, the first `planted` cliques lack the edge of their first pair."""
    rng, precision = np.random.default_rng(seed), studies.precision("block", 40, None) + 0.8 * np.eye(40)
    other, first = precision.copy(), 4 * np.arange(planted)
    other[first, first + 1] = other[first + 1, first] = 0
    noise = np.sqrt(donor_share) * rng.normal(size=(200, 40)) + np.sqrt(1 - donor_share) * rng.normal(size=(2, 200, 40))
    values = [x @ np.linalg.cholesky(np.linalg.inv(m)).T for x, m in zip(noise, (precision, other), strict=True)]
    adata = ad.AnnData(distort(np.vstack(values)))
    adata.obs["group"], adata.obs["donor"] = np.repeat(["a", "b"], 200), np.tile(np.arange(200), 2)
    return adata


def compare(adata, **options):
    return tn.get.differences(tn.tl.compare(adata, "group", "a", "b", copy=True, **options), fdr=1)


@pytest.mark.parametrize("distort", [lambda x: x, lambda x: np.maximum(x - 0.6, 0), lambda x: x**3])
@pytest.mark.parametrize("donor_share", [0, 0.7])
def test_equal_networks_rarely_differ(distort, donor_share):
    runs = [compare(two_groups(s, donor_share=donor_share, distort=distort), donor_key="donor") for s in range(30)]
    assert sum((table["qval"] <= 0.1).any() for table in runs) <= 6
    assert np.mean([table["z"].std() for table in runs]) == pytest.approx(0.97, abs=0.06)


def test_planted_differences_are_found_and_pairing_helps():
    adata = two_groups(0, planted=8, donor_share=0.7)
    paired, unpaired = compare(adata, donor_key="donor"), compare(adata)
    top = paired.head(8)
    assert set(zip(top["gene_a"], top["gene_b"], strict=True)) == {(str(g), str(g + 1)) for g in range(0, 32, 4)}
    assert top["qval"].max() < 0.01
    assert top["difference"].mean() == pytest.approx(-0.9 / 2, abs=0.08)
    assert top["z"].mean() < 1.15 * unpaired.head(8)["z"].mean()


def test_a_group_is_not_compared_with_itself():
    with pytest.raises(ValueError, match="two groups"):
        tn.tl.compare(two_groups(0), "group", "a", "a")


def test_screening_beyond_2000_genes_keeps_an_edge_of_either_group():
    values = np.random.default_rng(0).normal(size=(200, 2100))
    values[:100, 1001] += 2 * values[:100, 11]
    values[100:, 2002] += 2 * values[100:, 22]
    table = compare(ad.AnnData(values, obs={"group": np.repeat(["a", "b"], 100)}))
    assert len(table) < 0.8 * 2100 * 2099 / 2
    assert {(a, b, z > 0) for a, b, z in table.head(2)[["gene_a", "gene_b", "z"]].to_numpy()} == {
        ("11", "1001", True),
        ("22", "2002", False),
    }


@pytest.mark.parametrize("donor_share", [0, 0.7])
def test_one_group_against_the_rest(donor_share):
    def against_rest(seed, specific):
        adata = Tissues(tissues=4, donor_share=donor_share).draw(seed, specific=specific)
        adata.X[adata.obs["tissue"] == "t3"] += np.arange(60) % 3  # pooling must not turn means into edges
        tn.tl.compare(adata, "tissue", "t0", donor_key="donor")
        return tn.get.differences(adata, fdr=1)

    equal = [against_rest(seed, False) for seed in range(8)]
    assert sum((table["qval"] <= 0.1).any() for table in equal) <= 2
    assert np.mean([table["z"].std() for table in equal]) == pytest.approx(0.98, abs=0.05)
    top = against_rest(0, True).head(2)
    assert [SPECIFIC.get(pair) for pair in zip(top["gene_a"], top["gene_b"], strict=True)] == ["t0", "t0"]
    assert (top["qval"].max() < 0.05, set(top["group_b"])) == (True, {"rest"})


def test_a_second_comparison_keeps_the_first(caplog):
    adata, tables = Tissues(tissues=3).draw(0, specific=True), {}
    for b in ("t1", "t2", "t2", None):
        tn.tl.compare(adata, "tissue", "t0", b)
        tables[b] = tn.get.differences(adata, fdr=1)
        assert set(tables[b]["group_b"]) == {b or "rest"}
    assert "Moved the earlier comparison, of 't0' with 't1', to uns['transnet_differences_1']" in caplog.text
    assert len(adata.uns) == 3
    for b, table in tables.items():
        assert tn.get.differences(adata, "t0", b, fdr=1).equals(table)
    with pytest.raises(ValueError, match="There are: 't0' with 'rest'; 't0' with 't2'"):
        tn.get.differences(adata, "t1", "t0")


def test_hidden_factors_that_differ_are_no_difference():
    adata = Tissues(tissues=2, factors=4, genes=150).draw(0, specific=False)
    spread = {}
    for n_hidden in ("auto", 0):
        tn.tl.compare(adata, "tissue", "t0", "t1", n_hidden=n_hidden)
        spread[adata.uns["transnet_differences"]["params"]["n_hidden"]] = tn.get.differences(adata, fdr=1)["z"].std()
    assert spread["auto"] < 1.03 < spread[0]


def coexpression_differences(a, b):
    adata = ad.AnnData(np.vstack([a, b]), {"tissue": np.repeat(["a", "b"], [len(a), len(b)])})
    tn.tl.compare(adata, "tissue", "a", "b")
    table = tn.get.differences(adata, kind="coexpression")
    return table[["gene_a", "gene_b"]].to_numpy(int)


def under_factors(rng, n, genes=500, factors=14):
    effects = rng.normal(size=(factors, genes)) / np.arange(1, factors + 1)[:, None] ** 0.8
    return 1.5 * rng.normal(size=(n, factors)) @ effects + rng.normal(size=(n, genes))


def test_a_lost_programme_shows_where_each_group_has_broad_factors_of_its_own():
    rng, found = np.random.default_rng(0), []
    for _ in range(3):
        a, b = under_factors(rng, 110), under_factors(rng, 110)
        b[:, :10] += 1.5 * rng.normal(size=(110, 1))
        a[:, :10] += 1.5 * rng.normal(size=(110, 10))
        found += list((coexpression_differences(a, b) < 10).all(axis=1))
    assert sum(found) > 0.25 * 3 * 45  # Sphering alone shows a tenth.
    assert np.mean(found) > 0.85


def test_a_strong_programme_does_not_differ_between_a_small_and_a_large_part_of_one_tissue():
    rng = np.random.default_rng(0)
    values = under_factors(rng, 440)
    values[:, :30] += 3 * rng.normal(size=(440, 1))
    assert len(coexpression_differences(values[:40], values[40:])) <= 1
