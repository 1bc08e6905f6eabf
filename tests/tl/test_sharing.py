import anndata as ad
import numpy as np
import pandas as pd
import pytest
from planted_edges import SPECIFIC, Tissues

import transnet as tn
from transnet.ggm import Samples, clean, share_pairs
from transnet.ggm._compare import _contrasts, _departures, _standing_out


def groups_of(adata, *, paired=True):
    parts = (adata[adata.obs["tissue"] == label] for label in adata.obs["tissue"].unique())
    samples = (Samples.of(part.X)._replace(donors=part.obs["donor"].to_numpy()) for part in parts)
    return [clean(one if paired else Samples.of(one.values), n_hidden=0) for one in samples]


@pytest.fixture(scope="module")
def fitted():
    adata = Tissues(tissues=4, samples=200, donor_share=0.5).draw(0, specific=True)
    adata.var["gene_symbol"] = adata.var_names.str.upper()
    tn.tl.network(adata, "tissue", donor_key="donor")
    tn.tl.sharing(adata)
    return adata


def test_specific_edges_are_found_with_their_tissue(fitted):
    table = tn.get.sharing(fitted).set_index(["gene_a", "gene_b"])
    assert table["stands_out"].head(6).to_dict() == SPECIFIC
    assert table["differs"].sum() <= 7
    for pair, tissue in SPECIFIC.items():
        expected = [0.5 * (f"t{k}" == tissue) for k in range(4)]
        np.testing.assert_allclose(table.filter(like="partial_corr in").loc[pair], expected, atol=0.2)
    assert table.loc[("g1", "g2"), ["symbol_a", "n_targets", "stands_out"]].tolist() == ["G1", 4, ""]


def test_the_pairs_are_those_that_are_an_edge_somewhere(fitted):
    expected = tn.get.edges(fitted).groupby(["gene_a", "gene_b"])["target"].agg("; ".join)
    assert tn.get.sharing(fitted).set_index(["gene_a", "gene_b"])["edge_in"].to_dict() == expected.to_dict()


@pytest.mark.parametrize("study", [Tissues(), Tissues(samples=30), Tissues(samples=80, donor_share=0.7, floor=0.5)])
@pytest.mark.parametrize("kind", ["direct", "coexpression"])
def test_equal_tissues_rarely_differ_though_the_most_different_pairs_were_chosen(study, kind):
    first, second, differ = *np.triu_indices(60, 1), 0
    for seed in range(20):
        groups = groups_of(study.draw(seed, specific=False))
        chosen = np.argsort(-np.ptp([(g.rows.T @ g.rows)[first, second] for g in groups], axis=0))[:40]
        differ += (share_pairs(groups, first[chosen], second[chosen], kind).qval <= 0.1).any()
    assert differ <= 3


def test_pairing_restores_the_spread_that_shared_donors_remove():
    adata, pairs = Tissues(tissues=3, donor_share=0.8).draw(0, specific=False), np.triu_indices(60, 1)
    paired, unpaired = (share_pairs(groups_of(adata, paired=p), *pairs, "direct").pval for p in (True, False))
    assert np.mean(paired < 0.2) == pytest.approx(0.18, abs=0.05)
    assert np.mean(unpaired < 0.2) < 0.05


def test_the_contrasts_give_cochrans_q_and_each_groups_departure():
    values, spread = np.array([[0.1, 0.5, 0.2, -0.1]]), np.array([[0.1, 0.2, 0.15, 0.1]])
    contrasts, weights = _contrasts(np.eye(4)[None], spread), spread[0] ** -2
    q = (weights * (values[0] - np.average(values[0], weights=weights)) ** 2).sum()
    assert values[0] @ contrasts[0] @ values[0] == pytest.approx(q)
    against_rest = (0.1 - np.average(values[0, 1:], weights=weights[1:])) / np.sqrt(0.01 + 1 / weights[1:].sum())
    assert _departures(values, contrasts)[0, 0] == pytest.approx(against_rest)


@pytest.mark.parametrize(
    ("values", "expected"), [([0, 0.6, 0, 0.6, 0], [1, 3]), ([0.5, 0.5, 0, 0.5, 0.5], [2]), ([0, -0.5], [1])]
)
def test_who_stands_out(values, expected):
    contrasts = _contrasts(np.eye(len(values))[None], np.full((1, len(values)), 0.05))
    assert np.flatnonzero(_standing_out(np.array([values]), contrasts)).tolist() == expected


def test_sharing_survives_a_file_and_a_network_without_edges(fitted, tmp_path):
    adata = tn.tl.sharing(fitted, ["t1", "t0"], fdr=1e-300, key_added="none", copy=True)
    adata.write_h5ad(tmp_path / "a.h5ad")
    back = ad.read_h5ad(tmp_path / "a.h5ad")
    pd.testing.assert_frame_equal(tn.get.sharing(back), tn.get.sharing(fitted))
    assert tn.get.sharing(back, key="none").filter(like="partial_corr in").shape == (0, 2)


def test_one_target_is_refused(fitted):
    with pytest.raises(ValueError, match="two targets or more"):
        tn.tl.sharing(fitted, "t0")


def test_marked_pairs_that_differ_do_not_lower_the_qvalues_of_the_others():
    values = np.random.default_rng(0).normal(size=(200, 6))
    values[:100, [1, 3]] += [3, 0.8] * values[:100, [0, 2]]
    qval = []
    for first_two in (["HBA1", "HBA2"], ["HBA1", "TP53"]):
        var = pd.DataFrame(index=[*first_two, "HMGCR", "SQLE", "JUN", "ALB"])
        adata = ad.AnnData(values, {"tissue": np.repeat(["tumour", "normal"], 100)}, var)
        tn.tl.network(adata, "tissue", fdr=0.001)
        tn.tl.sharing(adata)
        qval.append(tn.get.sharing(adata).set_index("gene_a")["qval_differs"]["HMGCR"])
    # By Benjamini and Hochberg, the first of a list pays twice as much as the second.
    assert qval[0] == pytest.approx(2 * qval[1], rel=1e-6, abs=0)
