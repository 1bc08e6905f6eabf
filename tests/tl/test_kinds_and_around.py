"""Co-expression, networks around some genes, and the marks of neighbouring and related genes."""

import logging

import anndata as ad
import borrowing
import coexpression
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import transnet as tn
from transnet._genes.relations import Related
from transnet._study import scope
from transnet.ggm import _coexpression, _pairs, _statistics

ENDS = ["gene_a", "gene_b"]
HUMAN = ["HBA1", "HBA2", "HBB", "MT-ND5", "MT-CO2", "ATP5A1", "TP53", "WRAP53", "MYC", "ACTB", "ACTG1", "LDLR"]


def chain(n=400, p=3):
    return ad.AnnData(np.random.default_rng(0).normal(size=(n, p)).cumsum(axis=1))


def named(adata, names):
    adata.var_names = [*names, *adata.var_names[len(names) :]]
    return adata


def holds(runs):
    return all(runs[f"FDR at {q}"].mean() - runs[f"FDR at {q}"].sem() <= q for q in borrowing.LEVELS)


def test_the_ends_of_a_chain_are_coexpressed_and_have_no_direct_edge():
    adata = chain()
    tn.tl.network(adata, None, fdr=0.01)
    direct, plain = (tn.get.edges(adata, kind=kind).set_index(ENDS) for kind in ("direct", "coexpression"))
    assert direct["in_both"].to_dict() == {("0", "1"): True, ("1", "2"): True}
    assert plain["in_both"].to_dict() == {("0", "1"): True, ("1", "2"): True, ("0", "2"): False}
    reference = stats.pearsonr(adata.X[:, 0], adata.X[:, 2])
    found = plain.loc[("0", "2"), ["partial_corr", "ci_low", "ci_high"]].tolist()
    assert found == pytest.approx([reference.statistic, *reference.confidence_interval()], abs=0.01)
    assert tn.get.hubs(adata, kind="coexpression")["degree"].tolist() == [2, 2, 2]
    assert tn.get.graph(adata, kind="coexpression").has_edge("0", "2")
    assert tn.get.known_pairs(adata, [("0", "2")], kind="coexpression")["n_known"].item() == 1


@pytest.mark.parametrize("method", ["pooled_clime", "glasso", "trans_clime_paper"])
def test_every_method_gives_coexpression_too(method, tissues, edge_set):
    tn.tl.network(tissues, "tissue", target="target", method=method, fdr=0.01)
    found = edge_set(tissues, kind="coexpression")
    assert len(found) > 5
    assert np.mean([len({int(gene[1:]) // 4 for gene in pair}) == 1 for pair in found]) > 0.9


@pytest.mark.parametrize(
    ("study", "runs", "least_power"),
    [
        ("a fifth absent", 8, 0.7),
        ("half absent", 8, 0.4),
        ("half absent, beside 100 overlapping pairs", 8, 0.4),
        ("60 factors that fade", 6, 0.38),
        ("the same, 400 samples", 2, 0.85),
        ("a panel of 120 genes under 40 factors", 4, 0.5),
        ("no sources", 6, 0.35),
        ("around 20 of 2,600 genes", 4, 0.45),
        ("the same, direct edges", 4, 0.3),
    ],
)
def test_the_fdr_holds_and_much_is_found(study, runs, least_power):
    found = coexpression.repeat(study, range(runs))
    assert holds(found)
    assert found["power"].mean() > least_power


@pytest.mark.parametrize(
    ("study", "runs", "removal"),
    [
        ("half absent, the same donors without labels", 6, (_statistics, "unlabelled_overlap", lambda *_: 0)),
        (
            "no sources, beside 100 overlapping pairs",
            10,
            (scope, "related_pairs", lambda names, *_: Related(len(names))),
        ),
    ],
)
def test_the_fdr_holds_with_a_safeguard_and_not_without(study, runs, removal, monkeypatch):
    assert holds(coexpression.repeat(study, range(runs)))
    monkeypatch.setattr(*removal)
    assert not holds(coexpression.repeat(study, range(runs)))


@pytest.mark.parametrize("kind", ["direct", "coexpression"])
def test_around_tests_only_those_pairs_and_its_qval_target_is_over_them(kind, tissues):
    whole = tn.get.edges(tn.tl.network(tissues, "tissue", target="target", copy=True), kind=kind, fdr=1)
    tn.tl.network(tissues, "tissue", target="target", around=["g9", "g2"])
    pairs = tn.get.edges(tissues, kind=kind, fdr=1)
    assert len(pairs) == 23 + 22
    assert set(pairs["gene_a"]) == {"g2", "g9"}
    np.testing.assert_allclose(pairs["qval_target"], stats.false_discovery_control(pairs["pval"]))
    values = dict(zip(map(frozenset, whole[ENDS].to_numpy()), whole["partial_corr"], strict=True))
    assert pairs["partial_corr"].tolist() == pytest.approx(
        [values[frozenset(e)] for e in pairs[ENDS].to_numpy()], abs=1e-6
    )
    # By chance, the one known pair that was tested is an edge as often as any tested pair.
    known = tn.get.known_pairs(tissues, [("g2", "g3"), ("g4", "g5")], kind=kind).iloc[0]
    assert known["expected"] == pytest.approx(known["n_edges"] / 45)


@pytest.fixture(scope="module")
def genome():
    adata, truth = coexpression.simulate(coexpression.Sets(others=2450, factors=3, absent=0, n_target=100), 0)
    tn.tl.network(adata, "tissue", target="target", around="g20")
    return adata, set(adata.var_names[truth[20]]) - {"g20"}


def test_one_genes_partners_are_found_explained_enriched_and_drawn(genome, tmp_path):
    adata, partners = genome
    assert set(tn.get.edges(adata, kind="coexpression", fdr=0.01)["gene_b"]) == partners
    edge = tn.get.edges(adata, fdr=1).iloc[0]
    assert tn.get.pair(adata, *edge[ENDS], steps=True)["corr"].iloc[-1] == pytest.approx(edge["partial_corr"], abs=1e-5)
    sets = {"its own": [*partners, "g20", "g500"], "another": [f"g{j}" for j in range(600, 620)]}
    row = tn.get.enrichment(adata, source=sets, of="neighbours").squeeze()
    assert row[["gene", "gene_set", "n_overlap"]].tolist() == ["g20", "its own", len(partners)]
    table = [[row["n_overlap"], row["n_partners"] - row["n_overlap"]], [2, 2600 - row["n_partners"] - 2]]
    assert row["pval"] == pytest.approx(stats.fisher_exact(table, alternative="greater").pvalue)
    ax = tn.pl.network(adata, kind="coexpression", show=False)
    assert "around g20" in ax.get_title()
    assert partners <= {text.get_text() for text in ax.texts}
    assert (
        "its own" in tn.pl.enrichment(adata, source=sets, of="neighbours", show=False).get_yticklabels()[0].get_text()
    )
    with pytest.raises(ValueError, match="no precision matrix"):
        tn.get.precision(adata)

    adata.write_h5ad(tmp_path / "a.h5ad")
    back = ad.read_h5ad(tmp_path / "a.h5ad")
    pd.testing.assert_frame_equal(tn.get.edges(back, kind="coexpression"), tn.get.edges(adata, kind="coexpression"))
    tn.io.write_network(back, tmp_path / "a.xlsx", kind="coexpression", gene_sets=sets)
    book = pd.read_excel(tmp_path / "a.xlsx", sheet_name=None)
    assert partners <= set(book["edges"]["gene_b"])
    assert book["neighbour_enrichment"]["gene_set"].tolist() == ["its own"]
    assert "Only the pairs with g20 were tested" in " ".join(book["methods"]["methods"])
    tn.io.write_network(back, tmp_path / "a.graphml", kind="coexpression")
    assert partners <= set(nx.read_graphml(tmp_path / "a.graphml")["g20"])


def test_around_holds_no_matrix_of_all_genes(genome, monkeypatch):
    shapes, gram = [], tn.ggm._group.gram

    def recorded(*given):
        shapes.append(len(product := gram(*given)))
        return product

    monkeypatch.setattr(tn.ggm._group, "gram", recorded)
    tn.tl.network(genome[0], "tissue", target="target", around=[f"g{j}" for j in range(0, 100, 10)], key_added="ten")
    assert 0 < max(shapes) < 1500


@pytest.mark.parametrize("around", [None, [f"g{j}" for j in range(0, 150, 3)]])
def test_screening_loses_no_clear_edge_of_either_kind(around, monkeypatch, edge_set):
    adata, _ = coexpression.simulate(coexpression.Sets(others=500, absent=0, n_target=150, artefacts=20), 0)
    options = {"target": "target", "around": around, "penalty": 1.0, "copy": True}
    whole = tn.tl.network(adata, "tissue", **options)
    monkeypatch.setattr(_pairs, "ALL_PAIRS_UP_TO", 240)
    for module, name in (
        (_statistics, "_KEPT_BY_SIDE"),
        (_coexpression, "_KEPT_BY_POOL"),
        (_coexpression, "_KEPT_BY_TARGET"),
    ):
        monkeypatch.setattr(module, name, 2000)
    screened = tn.tl.network(adata, "tissue", **options)
    for kind in ("direct", "coexpression"):
        assert len(tn.get.edges(screened, kind=kind, fdr=1)) < 0.8 * len(tn.get.edges(whole, kind=kind, fdr=1))
        assert set() < edge_set(whole, kind=kind, fdr=0.001) <= edge_set(screened, kind=kind)


def test_stability_is_of_both_kinds_and_keeps_to_the_genes_asked_for(tissues):
    tn.tl.network(tissues, "tissue", target="target", around="g0")
    tn.tl.stability(tissues, n_subsamples=3)
    for kind in ("direct", "coexpression"):
        stable = tn.get.edges(tissues, kind=kind, fdr=1).query("stability > 0.5")
        assert set() < set(stable["gene_b"]) <= {"g1", "g2", "g3"}


def test_a_gene_that_cannot_be_tested_is_named_with_its_reason(tissues, caplog):
    adata = named(tissues, [*HUMAN, "GARS1", "GART"])
    adata.X[adata.obs["tissue"] == "target", 8] = 0
    filtered = tn.pp.filter_genes(adata, "tissue", copy=True)
    selected = tn.pp.select_gene_set(filtered, ["TP53", "HBB"], copy=True)
    for data, options, message in (
        (adata, {"around": "MYC"}, "'MYC' are silent in 'target'"),
        (filtered, {"around": "MYC"}, r"'MYC' was filtered out by filter_genes \(constant in 'target'\)"),
        (filtered, {"around": "LDLR", "mask_var": filtered.var_names != "LDLR"}, "'LDLR' is filtered out by mask_var"),
        (selected, {"around": "LDLR"}, "filtered out with the genes outside 'the gene list'"),
        (filtered, {"around": "LDRL"}, "Unknown gene 'LDRL'. Did you mean 'LDLR'"),
        (filtered, {"around": "GARS"}, "'GARS' is an alias of 'GARS1', 'GART'"),
        (filtered, {"around": "cholesterol biosynthesis typo"}, "Unknown GO term"),
        (filtered, {"around": []}, "empty"),
        (filtered, {"around": "TP53", "method": "trans_clime_paper"}, "needs the default method"),
    ):
        with pytest.raises(ValueError, match=message):
            tn.tl.network(data, "tissue", target="target", **options)
        assert "transnet" not in data.uns
    tn.tl.network(filtered, "tissue", target="target", around=["ATP5F1A", "MYC"])
    assert filtered.uns["transnet"]["params"]["around"].tolist() == ["ATP5A1"]
    assert "Left out 1 of the 2 genes" in caplog.text
    tn.tl.network(filtered, "tissue", target="target", around="oxygen transport")
    assert filtered.uns["transnet"]["params"]["around"].tolist() == ["HBA1", "HBA2", "HBB"]


def test_human_genes_are_marked_by_any_name(tissues):
    expected = {("HBA1", "HBA2"): "nearby", ("TP53", "WRAP53"): "overlapping", ("MT-ND5", "MT-CO2"): "nearby"}
    expected |= dict.fromkeys([("HBA1", "HBB"), ("HBA2", "HBB"), ("ACTB", "ACTG1")], "same family")
    ids = {"TP53": "ENSG00000141510.16", "HBB": "HBB|3043", "ACTB": "ACTB /// g99"}
    for names in ({}, ids):
        adata = tn.tl.network(named(tissues, [names.get(g, g) for g in HUMAN]), "tissue", target="target", copy=True)
        marked = tn.get.edges(adata, fdr=1).query("relation != ''").replace({new: old for old, new in names.items()})
        assert marked.set_index(ENDS)["relation"].to_dict() == expected


def test_marked_pairs_get_their_fdr_apart_and_are_left_out_of_counts(tissues, caplog):
    caplog.set_level(logging.INFO, "transnet")
    tn.tl.network(adata := named(tissues, HUMAN), "tissue", target="target")
    pairs, edges = tn.get.edges(adata, fdr=1), tn.get.edges(adata)
    marked, bh = pairs["relation"] != "", stats.false_discovery_control
    np.testing.assert_allclose(pairs["qval_target"][~marked], bh(pairs["pval"][~marked]))
    np.testing.assert_allclose(
        pairs["qval_target"][marked], np.maximum(bh(pairs["pval"][marked]), bh(pairs["pval"])[marked])
    )
    n_marked = (edges["relation"] != "").sum()
    assert n_marked >= 3
    assert f"{len(edges) - n_marked} direct edges" in caplog.text
    assert f"beside {n_marked} and" in caplog.text
    assert [tn.get.hubs(adata, related=r)["degree"].sum() / 2 for r in (False, True)] == [
        len(edges) - n_marked,
        len(edges),
    ]
    known = [("HBA1", "HBA2"), ("HBA1", "MT-ND5")]
    assert [tn.get.known_pairs(adata, known, related=r)["n_known"].item() for r in (False, True)] == [1, 2]
    opacity = tn.pl.network(adata, show=False).collections[0].get_alpha()
    assert (np.array(opacity) < 0.3).sum() == n_marked


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("12"), st.integers(0, 12), st.integers(1, 4)), min_size=2, max_size=12))
def test_positions_in_var_mark_the_pairs_that_a_loop_finds(places):
    step, adata = 400_000, chain(25, len(places))
    adata.var[["#Chr", "start", "end"]] = [(c, start * step, (start + length) * step) for c, start, length in places]
    tn.tl.network(adata, None, penalty=1.0)
    for a, b, relation in tn.get.edges(adata, fdr=1)[[*ENDS, "relation"]].to_numpy():
        (c, start, length), (d, other, its_length) = places[int(a)], places[int(b)]
        gap = step * (max(start, other) - min(start + length, other + its_length))
        assert relation == ("" if c != d or gap >= 1e6 else "overlapping" if gap < 0 else "nearby")


def test_the_exons_of_featurecounts_are_positions():
    adata = chain(30, 4)
    adata.var["Chr"] = ["chr1;chr1", "chr1", "chrX;chrY", None]
    adata.var["Start"], adata.var["End"] = ["100;900", "500", "100;5", None], ["200;950", "600", "900;9", None]
    tn.tl.network(adata, None)
    assert tn.get.edges(adata, fdr=1).query("relation != ''")[[*ENDS, "relation"]].to_numpy().tolist() == [
        ["0", "1", "overlapping"]
    ]


@pytest.mark.parametrize(
    "names", [["Hba1", "Hba2", "Actb", "C3", "C2"], ["ACT1", "CDC28", "YBR160W", "RPL3", "YAL001C"]]
)
def test_other_organisms_are_not_marked_by_human_positions_and_are_told_once(names, caplog):
    adata = named(chain(30, 5), names)
    for _ in range(2):
        tn.tl.network(adata, None)
    assert not tn.get.edges(adata, fdr=1)["relation"].any()
    assert caplog.text.count("No pair is marked") == 1


def test_a_nearly_empty_list_gets_the_facts_and_a_next_step(tissues, caplog):
    tn.tl.network(tissues, "tissue", target="target")
    assert " try " not in caplog.text
    rng = np.random.default_rng(0)
    tn.tl.network(ad.AnnData(rng.normal(size=(30, 40))), None, fdr=0.01)
    assert (
        "all: 0 direct edges and 0 of co-expression at FDR 0.01. Few pairs stand out from chance. No source"
        in caplog.text
    )
    tn.tl.network(ad.AnnData(rng.normal(size=(50, 15)) + rng.normal(size=(50, 1))), None, fdr=0.01)
    assert "try the other list, with kind='coexpression'" in caplog.text


def test_mistaken_kinds_are_refused(tissues, reference_folder):
    tn.tl.network(tissues, "tissue", target="target")
    with pytest.raises(ValueError, match="Did you mean 'coexpression'"):
        tn.get.edges(tissues, kind="co-expression")
    with pytest.raises(ValueError, match="Name the genes whose partners"):
        tn.get.enrichment(tissues, of="neighbours")
    with pytest.raises(ValueError, match="earlier transnet, and has only direct edges"):
        tn.get.edges(ad.read_h5ad(reference_folder / "format_2.h5ad"), kind="coexpression")


def test_each_partner_of_one_gene_has_an_angle_of_its_own():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 200))
    values[:, 1:31] += values[:, :1] * np.linspace(0.9, 0.5, 30)
    tn.tl.network(adata := ad.AnnData(values), None, around="0", n_hidden=0, fdr=0.001)
    places, edges = tn.pl.layout(adata, kind="coexpression"), tn.get.edges(adata, kind="coexpression")
    x, y = (np.array([places[gene] for gene in edges["gene_b"]]) - places["0"]).T
    np.testing.assert_allclose(np.sort(np.arctan2(x, y) % (2 * np.pi)), np.arange(30) * np.pi / 15, atol=1e-6)
