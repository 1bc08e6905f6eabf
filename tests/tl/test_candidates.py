import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import transnet as tn
from transnet.ggm._candidates import truncated_product_pvalues

LARGE, SMALL = [f"g{j}" for j in range(60)], [f"g{j}" for j in range(60, 76)]


def study(seed=0, genes=1500):
    """Two programmes under five broad factors, in a target of 40 samples and two sources."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(200, genes)) + rng.normal(size=(200, 5)) @ rng.normal(0, 0.5, (5, genes))
    values[:, :60] += 1.5 * rng.normal(size=(200, 1))
    values[:, 60:76] += 1.5 * rng.normal(size=(200, 1))
    obs = pd.DataFrame({"tissue": np.repeat(["t", "a", "b"], [40, 80, 80])}, [f"s{i}" for i in range(200)])
    return ad.AnnData(values + 8, obs, pd.DataFrame(index=[f"g{j}" for j in range(genes)]))


def found(adata, genes, **options):
    tn.tl.candidates(adata, "tissue", target="t", genes=genes)
    return tn.get.candidates(adata, **options)


@pytest.fixture(scope="module")
def many():
    rng, adata = np.random.default_rng(1), study()
    drawn = {f"lot{k}": rng.choice(adata.var_names, 12, replace=False) for k in range(100)}
    found(adata, {"large": LARGE[:10], "small": SMALL[:6], **drawn})
    return adata


def test_each_programme_of_a_list_gets_its_candidates_with_its_own_seeds():
    table = found(adata := study(), [*LARGE[:12], *SMALL[:6]]).set_index("gene")
    assert table.index.isin(LARGE).sum() > 40
    assert table.index.isin(SMALL).sum() >= 8
    assert table.index.isin(LARGE + SMALL).mean() > 0.9
    assert table["score"].is_monotonic_decreasing
    for genes in (LARGE, SMALL):
        assert table.loc[table.index.isin(genes), "seeds"].str.split(", ").str[0].isin(genes).all()
    drawn = [label.get_text() for label in tn.pl.candidates(adata, n_genes=9, show=False).get_yticklabels()]
    assert set(drawn) & set(LARGE)
    assert set(drawn) & set(SMALL)


def test_lists_drawn_by_lot_have_no_candidates_and_do_not_hang_together(many):
    sets = tn.get.candidates(many, of="sets").set_index("set")
    assert set(sets.index[:2]) == {"large", "small"}
    assert (sets[:2]["auroc"] > 0.97).all()
    assert (sets[:2]["qval"] < 0.01).all()
    assert set(sets.loc["small", "recovered"].split(", ")) == set(SMALL[:6])
    assert (sets[2:]["n_candidates"] > 0).mean() <= 0.1
    assert (sets[2:]["qval"] <= 0.1).sum() <= 1
    assert sets[2:]["auroc"].mean() == pytest.approx(0.5, abs=0.04)


def test_a_list_has_the_same_candidates_alone_and_among_many(many):
    alone, among = found(study(), SMALL[:6], fdr=1), tn.get.candidates(many, gene_set="small", fdr=1)
    assert len(alone) == 1000
    pd.testing.assert_frame_equal(alone[:50].drop(columns="set"), among[:50].drop(columns="set"), atol=1e-4)


def test_read_the_other_way_a_gene_goes_with_its_programmes_list(many):
    table = tn.get.candidates(many, gene=["g70", "g30", "g900"], fdr=0.05)
    assert table.groupby("gene")["set"].first().to_dict() == {"g30": "large", "g70": "small"}


def test_the_sources_alone_make_no_candidate():
    adata, rng = study(), np.random.default_rng(0)
    adata.X[:40, 30:60] = rng.permuted(adata.X[:40, 30:60], axis=0)
    genes = found(adata, LARGE[:10])["gene"]
    assert genes.isin(LARGE[10:30]).sum() >= 18
    assert genes.isin(LARGE[30:]).sum() <= 4
    adata.X[:40, :30] = rng.permuted(adata.X[:40, :30], axis=0)
    assert found(adata, LARGE[:10], of="sets")["qval"].item() > 0.1


def test_neighbours_are_no_evidence():
    adata = study()
    assert found(adata, SMALL[:6])["gene"].isin(SMALL).sum() >= 8
    start = np.arange(adata.n_vars) * 10**7
    start[60:76] = start[60] + np.arange(16) * 1000
    adata.var[["chromosome", "start", "end"]] = pd.DataFrame({"c": "1", "s": start, "e": start + 10}, adata.var_names)
    assert found(adata, SMALL[:6]).empty
    assert tn.get.candidates(adata, of="sets")["recovered"].item() == ""
    assert "No candidate" in tn.pl.candidates(adata, show=False).texts[0].get_text()


@pytest.mark.parametrize("as_mapping", [False, True])
def test_unknown_filtered_and_silent_genes_are_named_and_left_out(as_mapping, caplog):
    adata, genes = study(genes=400), [*SMALL[:8], "nope"]
    adata.X[:40, [60, 300]] = 0
    tn.tl.candidates(
        adata, "tissue", target="t", genes={"a": genes} if as_mapping else genes, mask_var=adata.var_names != "g61"
    )
    [about] = tn.get.candidates(adata, of="sets").itertuples()
    assert (about.n_genes, set(about.missing.split(", "))) == (6, {"g60", "g61", "nope"})
    assert all(repr(name) in caplog.text for name in ("g60", "g61", "nope"))
    table = tn.get.candidates(adata, fdr=1)
    assert set(table["gene"][:8]) == set(SMALL[8:])
    assert len(table) == 400 - 9


def test_a_gmt_file_gives_every_set_and_the_result_survives_a_file(tmp_path, caplog):
    sets = {"small": SMALL[:6], "one": ["g0", "nope"], "large": LARGE[:9]}
    (path := tmp_path / "a.gmt").write_text(
        "".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items())
    )
    table = found(adata := study(), path)
    assert table["set"].unique().tolist() == ["small", "large"]
    assert "Left out the list(s) 'one'" in caplog.text
    adata.write_h5ad(tmp_path / "a.h5ad")
    pd.testing.assert_frame_equal(tn.get.candidates(ad.read_h5ad(tmp_path / "a.h5ad")), table)


def test_go_terms_of_immunity_hang_together_in_blood():
    tn.tl.candidates(adata := tn.datasets.pbmc(), None, genes="GO")
    assert "antigen" in tn.get.candidates(adata, of="sets")["set"][:10].str.cat()


@pytest.mark.parametrize(
    ("genes", "message"),
    [
        ("g1", "at least two genes"),
        (["g1", "nope"], r"at least two genes.*'nope'"),
        (["g1", "g2"], r"vary in 't'.*'g2'"),
        ({"a": ["g1"], "b": ["g3"]}, "at least two genes"),
        (["no", "nope"], "No gene of genes="),
        ({}, "holds no list"),
    ],
)
def test_too_few_genes_are_refused(genes, message):
    (adata := study(genes=100)).X[:40, 2] = 1
    with pytest.raises(ValueError, match=message):
        found(adata, genes)
    assert not adata.uns


def test_a_collection_is_not_ignored_beside_lists_of_ones_own():
    with pytest.raises(ValueError, match="leave source= out"):
        tn.tl.candidates(study(genes=100), "tissue", genes={"own": ["g0", "g1"]}, source={"other": ["g2", "g3"]})


@settings(max_examples=15)
@given(st.integers(2, 300), st.sampled_from([0.02, 0.2]), st.integers(0, 10**6))
def test_the_truncated_products_pvalues_are_those_of_simulation(size, tau, seed):
    drawn = np.maximum(np.log(tau / np.random.default_rng(seed).random((20_000, size))), 0).sum(axis=1)
    at = np.quantile(drawn, [0.97, 0.99])
    np.testing.assert_allclose(truncated_product_pvalues(at, size, tau), [0.03, 0.01], rtol=0.3)
