import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import transnet as tn
from transnet import _store

READERS = [tn.get.edges, tn.get.hubs, tn.get.sources, tn.get.evaluation, tn.get.differences]


@pytest.mark.filterwarnings("ignore:.*[zZ]arr")
@pytest.mark.parametrize("labels", [["CD4+/CD25 T Reg", "Côlon – sigmoïde", "=1"], [10, 2, 3]])  # noqa: RUF001
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_results_survive_files_and_later_fits_join_them(labels, suffix, tissues, tmp_path):
    tissues.obs["tissue"] = tissues.obs["tissue"].cat.rename_categories(labels)
    tissues.obs["sex"], options = [0, 1] * 160, {"covariates": "sex", "sources": labels[1:]}
    tn.tl.network(tissues, "tissue", target=labels[0], **options)
    tn.tl.evaluate(tissues, "tissue", target=labels[0], methods="clime", n_folds=2)
    tn.tl.compare(tissues, "tissue", *labels[:2])
    getattr(tissues, f"write_{suffix}")(tmp_path / f"a.{suffix}")
    back = getattr(ad, f"read_{suffix}")(tmp_path / f"a.{suffix}")
    for read in (*READERS, tn.get.precision):
        pd.testing.assert_frame_equal(read(back), read(tissues))
    tn.tl.network(back, "tissue", target=labels[1], **options)
    assert tn.get.edges(back)["target"].unique().tolist() == [str(label) for label in labels[:2]]


def test_only_plain_encodings_are_written(tissues, tmp_path):
    tn.tl.network(tissues, "tissue")
    tn.tl.network(tissues, "tissue", method="clime", key_added="alone")
    tissues.write_h5ad(tmp_path / "a.h5ad")
    encodings = set()
    with h5py.File(tmp_path / "a.h5ad") as file:
        file["uns"].visititems(lambda _, item: encodings.add(item.attrs["encoding-type"]))
    assert encodings == {"dict", "array", "string-array", "string", "numeric-scalar"}


def test_other_parameters_replace_the_networks_and_say_so(tissues, caplog):
    tn.tl.network(tissues, "tissue", target="target")
    tn.tl.network(tissues, "tissue", target="source0", penalty=0.5)
    assert set(tn.get.edges(tissues)["target"]) == {"source0"}
    assert "Replaced the networks of 'target' in uns['transnet'], which had other penalty" in caplog.text


def test_names_stay_right_after_genes_are_subset(tissues):
    tn.tl.network(tissues, "tissue", target="target")
    pd.testing.assert_frame_equal(tn.get.edges(tissues[:, [9, 3, 4]].copy()), tn.get.edges(tissues))


def test_a_newer_format_is_refused(tissues):
    tn.tl.network(tissues, "tissue", target="target")
    tissues.uns["transnet"]["format_version"] += 1
    with pytest.raises(ValueError, match="Upgrade"):
        tn.get.edges(tissues)


def test_a_file_of_format_1_opens_whole(reference_folder):
    adata = ad.read_h5ad(reference_folder / "format_1.h5ad")
    assert [len(read(adata)) for read in READERS[1:4]] == [8, 2, 1]
    edges = tn.get.edges(adata)
    assert len(edges) == 12
    assert (edges["gene_a"].str[1:].astype(int) // 4 == edges["gene_b"].str[1:].astype(int) // 4).all()
    assert edges["stability"].max() == 1
    assert tn.get.precision(adata).loc["g0", "g1"] == pytest.approx(0.9, abs=0.2)
    assert len(tn.get.differences(adata, fdr=1)) == 28


def test_format_1_keeps_every_number_also_once_it_is_written_in_the_current_format(reference_folder, tmp_path):
    adata = ad.read_h5ad(reference_folder / "format_1.h5ad")
    entry = adata.uns["transnet"]
    old, target = pd.DataFrame(entry["networks"]["0"]["pairs"]), entry["networks"]["0"]["target"]
    old = old.sort_values("z", key=lambda z: -z.abs(), kind="stable", ignore_index=True)
    precision = tn.get.precision(adata)
    assert entry["format_version"] == 1

    adata = tn.datasets.simulate("block", n_genes=8, n_target=300, n_sources=2)
    adata.uns["transnet"] = entry
    tn.tl.network(adata, "tissue", target="source0", n_hidden=0)
    adata.write_h5ad(tmp_path / "a.h5ad")
    back = ad.read_h5ad(tmp_path / "a.h5ad")
    assert back.uns["transnet"]["format_version"] == 4
    new = tn.get.edges(back, target, fdr=1)
    assert new["gene_a"].tolist() == entry["genes"][old["first"]].tolist()
    numbers = old.columns.drop(["first", "second"])
    pd.testing.assert_frame_equal(new[numbers], old[numbers], check_dtype=False)
    pd.testing.assert_frame_equal(tn.get.precision(back, target), precision)


@pytest.mark.parametrize("options", [{}, {"test": "ant"}, {"method": "trans_clime_paper"}])
def test_edges_at_another_fdr_are_those_of_a_fit_at_that_fdr(options, tissues):
    strict, loose = (
        tn.tl.network(tissues, "tissue", target="target", fdr=q, copy=True, **options) for q in (0.01, 0.3)
    )
    pd.testing.assert_frame_equal(tn.get.edges(strict, fdr=0.3), tn.get.edges(loose))
    if not options:
        every = tn.get.edges(strict, fdr=1)
        listed = every.loc[every["qval"] <= 0.3, :"relation"].reset_index(drop=True)
        pd.testing.assert_frame_equal(listed, tn.get.edges(loose).loc[:, :"relation"])
        np.testing.assert_allclose(every["qval_target"], stats.false_discovery_control(every["pval"]))


def test_a_pair_takes_nine_bytes_unless_it_is_nearly_an_edge():
    adata = tn.datasets.simulate("block", n_genes=200)
    tn.tl.network(adata, "tissue", target="target", penalty=1.0)
    tests = adata.uns["transnet"]["networks"]["0"]["tests"]
    near = (tn.get.edges(adata, fdr=1)["qval"] < 1).sum()
    assert near < 600
    size = sum(array.nbytes for array in tests.values() if np.ndim(array))
    assert size == 9 * 200 * 199 // 2 + 8 * near + 8 * len(tests["tied"])


def test_the_stored_factors_are_those_that_were_planted():
    rng = np.random.default_rng(0)
    scores, loadings = rng.normal(size=80), rng.normal(size=100)
    adata = ad.AnnData(rng.normal(size=(80, 100)) + np.outer(scores, loadings))
    tn.tl.network(adata, None, penalty=1.0)
    stored = adata.uns["transnet"]["networks"]["0"]["factors"]
    assert stored["samples"].tolist() == adata.obs_names.tolist()
    assert np.corrcoef(stored["scores"], scores)[0, 1] * np.corrcoef(stored["loadings"], loadings)[0, 1] > 0.9
    assert (stored["loadings"] ** 2).mean() == pytest.approx(tn.get.hidden_factors(adata)["variance_share"].item())


def test_each_target_keeps_the_fdr_of_its_fit(tissues):
    tn.tl.network(tissues, "tissue", target="target", fdr=0.4)
    before = tn.get.edges(tissues)
    tn.tl.network(tissues, "tissue", target="source0", fdr=0.001)
    pd.testing.assert_frame_equal(tn.get.edges(tissues, "target"), before)
    assert tn.get.edges(tissues, "source0")["qval"].max() <= 0.001


@pytest.mark.parametrize("change", ["target's value", "source's value", "covariate", "swap", "renamed", "dropped"])
def test_a_network_of_changed_data_neither_joins_a_new_fit_nor_is_resampled(change, tissues, caplog):
    tissues.obs["age"] = np.arange(320) / 7
    tn.tl.network(tissues, "tissue", target="target", covariates="age")
    if change.endswith("value"):
        tissues.X[0 if "target" in change else 319, 5] += 0.01
    elif change == "covariate":
        tissues.obs.loc["s0", "age"] = 3.0
    elif change == "swap":
        tissues.X[[0, 1], 3] = tissues.X[[1, 0], 3]
    elif change == "renamed":
        tissues.obs["tissue"] = tissues.obs["tissue"].cat.rename_categories({"target": "new"})
    else:
        tissues = tissues[:200].copy()
    with pytest.raises(ValueError, match="changed, renamed or removed"):
        tn.tl.stability(tissues)
    tn.tl.network(tissues, "tissue", target="source0", covariates="age")
    assert set(tn.get.edges(tissues)["target"]) == {"source0"}
    assert "Removed the networks of 'target'" in caplog.text


def test_a_file_of_format_2_opens_whole_and_still_belongs_to_its_data(reference_folder):
    adata = ad.read_h5ad(reference_folder / "format_2.h5ad")
    assert [len(read(adata)) for read in (tn.get.edges, tn.get.modules, tn.get.sharing, tn.get.evaluation)] == [
        24,
        120,
        16,
        1,
    ]
    assert tn.get.hidden_factors(adata)["n_hidden"].tolist() == [1, 1]
    every = tn.get.edges(adata, fdr=1)
    assert len(every) == 2 * len(tn.get.differences(adata, fdr=1)) == 60 * 59
    assert every[["z", "qval", "stability"]].abs().sum().tolist() == pytest.approx(
        [2954.1924, 3492.9722, 15.6667], abs=1e-3
    )
    tn.tl.stability(adata, "target", n_subsamples=1)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_stored_file_gives_the_tables_that_its_own_release_gave(version, reference_folder, tmp_path):
    adata = ad.read_h5ad(reference_folder / f"format_{version}.h5ad")
    for name, table in {"pairs": tn.get.edges(adata, fdr=1), "sources": tn.get.sources(adata)}.items():
        expected = pd.read_csv(reference_folder / f"format_{version}_{name}.csv.gz").fillna(
            {"note": "", "relation": ""}
        )
        pd.testing.assert_frame_equal(table, expected, check_dtype=False, rtol=1e-9, atol=0)
    every = tn.get.edges(adata, fdr=1)
    listed, columns = every[every["qval"] <= 0.3].reset_index(drop=True), every.columns.drop("in_both", errors="ignore")
    pd.testing.assert_frame_equal(tn.get.edges(adata, fdr=0.3)[columns], listed[columns])


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_stored_pair_has_the_numbers_of_its_edge(version, reference_folder):
    adata = ad.read_h5ad(reference_folder / f"format_{version}.h5ad")
    network = next(iter(_store.read_networks(adata, "transnet").networks.values()))
    edges, tests = network.edges(), network.tests()
    assert sorted(network.edge_keys()) == sorted(edges.index)
    for edge in edges.head(3).itertuples():
        at = np.intersect1d(*(tests.with_genes(np.array([gene])) for gene in (edge.first, edge.second)))
        assert tests.numbers(at).z == pytest.approx([edge.z])


@pytest.mark.parametrize("version", [1, 2, 3, 4, "all pairs", "listed pairs", "no sources"])
@pytest.mark.parametrize("fdr", [None, 0.02, 0.4, 1])
def test_the_edges_of_some_genes_are_their_rows_of_the_whole_table(version, fdr, reference_folder):
    if isinstance(version, int):
        adata = ad.read_h5ad(reference_folder / f"format_{version}.h5ad")
    else:
        adata = tn.datasets.simulate("block", n_genes=30)
        options = {"listed pairs": {"around": ["g0", "g7", "g29"]}, "no sources": {"method": "clime"}}.get(version, {})
        tn.tl.network(adata, "tissue", target="target", **options)
    for kind in ["direct"] if version in (1, 2) else ["direct", "coexpression"]:
        whole, every = (tn.get.edges(adata, "target", kind=kind, fdr=level) for level in (fdr, 1))
        # At an FDR of 1 all pairs are ranked again, so this also tests the q-values that the fit stored.
        ranked = whole[["gene_a", "gene_b"]].merge(every)
        np.testing.assert_allclose(whole["qval_target"], ranked["qval_target"], rtol=1e-12)
        for genes in (adata.var_names[:1], adata.var_names[[-1, 1, 2]]):
            rows = whole[whole["gene_a"].isin(genes) | whole["gene_b"].isin(genes)].reset_index(drop=True)
            found = tn.get.edges(adata, "target", kind=kind, fdr=fdr, gene=genes)
            # pandas 3 infers its type of text only from a column that holds some.
            pd.testing.assert_frame_equal(found, rows, check_dtype=not rows.empty)


def test_a_network_of_format_2_keeps_its_numbers_and_its_method_beside_a_new_one(reference_folder, tmp_path):
    adata = ad.read_h5ad(reference_folder / "format_2.h5ad")
    before, params = tn.get.edges(adata, "target", fdr=1), adata.uns["transnet"]["params"]
    tn.tl.network(adata, params["groupby"], target="source0", donor_key=params.get("donor_key"))
    adata.write_h5ad(tmp_path / "a.h5ad")
    back = ad.read_h5ad(tmp_path / "a.h5ad")
    assert back.uns["transnet"]["format_version"] == 4
    pd.testing.assert_frame_equal(tn.get.edges(back, "target", fdr=1), before)
    tn.io.write_report(back, tmp_path / "report.html", "target")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("Ignatiadis" in page, "Stephens" in page) == (True, False)


def test_a_network_of_format_2_that_was_kept_as_it_was_in_a_later_format_opens(reference_folder):
    adata = ad.read_h5ad(reference_folder / "format_2.h5ad")
    expected, entry = tn.get.edges(adata, fdr=1), adata.uns["transnet"]
    entry["format_version"] = 3
    for network in entry["networks"].values():
        network["tests"]["total"] = 60 * 59 // 2
    pd.testing.assert_frame_equal(tn.get.edges(adata, fdr=1), expected)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_default_is_still_the_default_and_is_not_called_trans_clime(version, reference_folder, tmp_path):
    adata = ad.read_h5ad(reference_folder / f"format_{version}.h5ad")
    assert adata.uns["transnet"]["params"]["method"] == "trans_clime"
    tn.io.write_network(adata, tmp_path / "a.xlsx")
    book = pd.read_excel(tmp_path / "a.xlsx", sheet_name=None)
    assert book["parameters"].set_index(["result", "parameter"])["value"]["networks", "method"] == "empirical_bayes"
    assert "Trans-CLIME" not in " ".join(book["methods"]["methods"])
    if version > 1:
        assert {"modules", "sharing"} <= set(book)
        tn.tl.stability(adata, "target", n_subsamples=1)
        assert adata.uns["transnet"]["params"]["method"] == "empirical_bayes"
        tn.io.write_network(adata, tmp_path / "a.csv", table="modules")


@pytest.mark.parametrize("kind", ["direct", "coexpression"])
def test_the_steps_of_a_pair_of_format_3_end_at_its_stored_value(kind, reference_folder):
    adata = ad.read_h5ad(reference_folder / "format_3.h5ad")
    edge = tn.get.edges(adata, "target", kind=kind).iloc[0]
    steps = tn.get.pair(adata, edge["gene_a"], edge["gene_b"], "target", kind=kind, steps=True)
    assert steps["corr"].iloc[-1] == pytest.approx(edge["partial_corr"], abs=1e-4)


@pytest.mark.parametrize("version", [3, 4])
def test_a_stored_file_keeps_coexpression_and_a_network_around_a_gene(version, reference_folder):
    adata = ad.read_h5ad(reference_folder / f"format_{version}.h5ad")
    tables = [tn.get.edges(adata, kind="coexpression", fdr=0.5, key=key) for key in ("transnet", "around")]
    expected = pd.read_csv(reference_folder / f"format_{version}_coexpression.csv.gz").fillna({"relation": ""})
    pd.testing.assert_frame_equal(pd.concat(tables, ignore_index=True), expected, check_dtype=False)


def test_a_comparison_and_an_evaluation_do_not_outlive_their_data_unnoticed(tissues, tmp_path, caplog):
    def sheets():
        tn.tl.network(tissues, "tissue", target="target")
        tn.io.write_network(tissues, tmp_path / "a.xlsx")
        return {"differences", "evaluation"} & set(pd.read_excel(tmp_path / "a.xlsx", sheet_name=None))

    tn.tl.compare(tissues, "tissue", "target", "source0")
    tn.tl.evaluate(tissues, "tissue", target="target", n_folds=2)
    assert sheets() == {"differences", "evaluation"}
    tissues.X[-1, 0] += 1
    assert sheets() == {"differences"}
    assert "uns['transnet_evaluation'] is out of date: the data of 'source1' have changed" in caplog.text
    tissues.X[0, 0] += 1
    tn.get.differences(tissues)
    assert "uns['transnet_differences'] is out of date: the data of 'target'" in caplog.text
    assert sheets() == set()


def test_the_order_of_the_covariates_does_not_matter(tissues):
    tissues.obs["sex"], tissues.obs["age"] = list("fm") * 160, np.arange(320) % 47 / 1.3
    fits = [tn.tl.network(tissues, "tissue", covariates=c, copy=True) for c in (["age", "sex"], ["sex", "age"])]
    pd.testing.assert_frame_equal(*(tn.get.pair(fit, "g0", "g1") for fit in fits))
