import json
import os
import shutil
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import transnet as tn
from transnet.cli import main

FIT = {"donor_key": "donor", "covariates": "batch"}


def transnet(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def study():
    """Two planted modules, of which the first follows the age. In source1, g0 is cut off from its module."""
    adata = tn.datasets.simulate("modules", n_genes=40, n_target=100, n_source=100, n_sources=2, divergence=0.1)
    rng = np.random.default_rng(0)
    adata.X[200:, 0] = rng.normal(size=100)
    adata.obs["age"] = adata.X[:, :20].mean(axis=1) + rng.normal(0, 0.3, adata.n_obs)
    adata.obs["batch"], adata.obs["species"] = rng.normal(size=adata.n_obs), "human"
    adata.obs["donor"] = [f"d{k % 100}" for k in range(adata.n_obs)]
    return adata


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    study().write_h5ad(folder / "data.h5ad")
    (folder / "sets.gmt").write_text(
        "".join(f"tree{k}\t\t" + "\t".join(f"g{j}" for j in range(k, k + 20)) + "\n" for k in (0, 20))
    )
    (folder / "known.tsv").write_text("g0\tg1\ng20\tg21\n")
    transnet(
        *["run", folder / "data.h5ad", "--out", folder / "out", "--units", "log", "--figures", "none"],
        *["--donor-key", "donor", "--covariate", "batch", "--trait", "age", "--trait", "species"],
        *["--enrich", folder / "sets.gmt", "--known", folder / "known.tsv", "--title", "My <study>"],
    )
    return folder


@pytest.fixture
def fitted(first_run, tmp_path, monkeypatch):
    """The library's own fit, beside a copy of the run's folder as `out`."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(first_run / "out", "out")
    adata = study()
    tn.tl.network(adata, "tissue", **FIT)
    return adata


def assert_written(name, expected):
    assert len(expected)
    workbook = "out/pairs.xlsx" if name in ("pairs", "pair_steps") else "out/results.xlsx"
    for found in (pd.read_csv(f"out/{name}.tsv", sep="\t"), pd.read_excel(workbook, name)):
        assert list(found) == list(expected)
        for column in expected:
            if pd.api.types.is_numeric_dtype(expected[column]):
                np.testing.assert_allclose(found[column].astype(float), expected[column].astype(float), rtol=1e-5)
            else:
                assert ["" if pd.isna(cell) else cell for cell in found[column]] == expected[column].fillna("").tolist()
    assert sorted(json.loads(Path("out/run.json").read_text())["files"]) == sorted(os.listdir("out"))


def test_a_run_goes_on_to_the_findings(fitted, first_run):
    tn.tl.modules(fitted)
    tn.tl.sharing(fitted)
    assert_written("modules", tn.get.modules(fitted))
    assert_written("enrichment", tn.get.enrichment(fitted, source=first_run / "sets.gmt"))
    assert_written("traits", tn.get.traits(fitted, "age"))  # the constant trait did not cost the fit
    assert_written("sharing", tn.get.sharing(fitted))
    assert_written("known_pairs", tn.get.known_pairs(fitted, first_run / "known.tsv"))
    assert "My &lt;study&gt;" in Path("out/report.html").read_text("utf-8")


def test_later_commands_add_to_the_folder(fitted):
    transnet("compare", "out", "source1", "target", "--fdr", "0.5")
    transnet("compare", "out", "source1", "--fdr", "1")
    transnet("compare", "out", "target", "source1", "--fdr", "1")
    tn.tl.compare(fitted, "tissue", "source1", key_added="rest", fdr=1, **FIT)
    tn.tl.compare(fitted, "tissue", "target", "source1", fdr=1, **FIT)
    expected = pd.concat([tn.get.differences(fitted), tn.get.differences(fitted, key="rest")])
    assert_written("differences", expected)

    transnet("stability", "out/network.h5ad", "--n-subsamples", "2", "--seed", "1")
    tn.tl.stability(fitted, n_subsamples=2, rng=1)
    assert pd.read_csv("out/edges.tsv", sep="\t")["stability"].tolist() == tn.get.edges(fitted)["stability"].tolist()

    transnet("evaluate", "out", "--target", "target", "--method", "clime", "--n-folds", "2")
    tn.tl.evaluate(fitted, "tissue", target="target", methods="clime", n_folds=2, **FIT)
    assert_written("evaluation", tn.get.evaluation(fitted))

    assert "source1" in transnet("pair", "out", "g0", "g1").stdout
    transnet("modules", "out", "--min-size", "5", "--resolution", "3")
    tn.tl.modules(fitted, min_size=5, resolution=3)
    assert_written("modules", tn.get.modules(fitted))
    assert_written("traits", tn.get.traits(fitted, "age"))
    assert_written("pairs", tn.get.pair(fitted, "g0", "g1"))
    steps = tn.get.pair(fitted, "g0", "g1", steps=True)
    assert_written(
        "pair_steps", steps.assign(gene_a="g0", gene_b="g1")[["target", "gene_a", "gene_b", *steps.columns[1:]]]
    )

    transnet("report", "out", "--forget", "--figures", "none")
    assert {"traits.tsv", "pairs.tsv", "pairs.xlsx", "known_pairs.tsv"}.isdisjoint(os.listdir("out"))
    assert_written("differences", expected)


def test_a_file_from_python_and_figures_that_stay(fitted):
    tn.tl.network(adata := study()[:200].copy(), "tissue", target="target")
    adata.write_h5ad("mine.h5ad")
    before = Path("mine.h5ad").read_bytes()
    assert "--out" in transnet("modules", "mine.h5ad", code=2).stderr
    transnet("modules", "mine.h5ad", "--out", "new", "--figures", "svg", "--trait", "age")
    assert Path("mine.h5ad").read_bytes() == before
    drawn = {file.name: file.stat().st_ino for file in Path("new").glob("*.svg")}
    assert {"modules.svg", "traits.svg", "network.target.svg"} <= set(drawn)
    transnet("compare", "new", "target", "source0")
    now = {file.name: file.stat().st_ino for file in Path("new").glob("*.svg")}
    assert all(now.pop(f"{name}.target_vs_source0.svg") for name in ("differences", "rewiring", "rewired_sets"))
    assert now == drawn


def test_modules_of_ones_own_and_modules_that_borrow(fitted):
    Path("mine.csv").write_text("gene,module\n" + "".join(f"g{j},{'odd' if j % 2 else 'even'}\n" for j in range(30)))
    assert "target: 2 modules, of 30 genes" in transnet("modules", "out", "--modules", "mine.csv").stdout
    tn.tl.modules(fitted, modules="mine.csv")
    assert_written("modules", tn.get.modules(fitted))
    assert_written("traits", tn.get.traits(fitted, "age"))
    for flag, borrow in (("--borrow", True), ("--no-borrow", False)):
        transnet("modules", "out", flag)
        tn.tl.modules(fitted, borrow=borrow)
        assert_written("modules", tn.get.modules(fitted))
        assert anndata.read_h5ad("out/network.h5ad").uns["transnet_modules"]["params"]["borrow"] == borrow


def test_candidates_after_a_run(fitted):
    transnet("candidates", "out", "--genes", "g1", "--genes", "g2", "--target", "target", "--fdr", "1")
    tn.tl.candidates(fitted, "tissue", genes=["g1", "g2"], target="target", fdr=1, **FIT)
    assert_written("candidates", tn.get.candidates(fitted))
    assert_written("candidate_sets", tn.get.candidates(fitted, of="sets"))


@pytest.mark.parametrize(
    ("genes", "flags", "around"),
    [
        ("list.txt", [], ["g1", "g2", "g3"]),
        ("list.txt", ["--no-modules"], ["g1", "g2", "g3"]),
        ("list.txt", ["--around", "g9"], ["g9"]),
        ("list.txt", ["--modules"], []),
        ("list.txt", ["--method", "trans_clime_paper"], []),
        ("lists.gmt", [], []),
    ],
)
def test_a_run_finds_candidates_and_fits_only_the_pairs_of_a_single_list(fitted, first_run, genes, flags, around):
    Path("list.txt").write_text("g1\ng2\ng3\n")
    shutil.copy(first_run / "sets.gmt", "lists.gmt")
    run = ["run", first_run / "data.h5ad", "--out", "out", "--units", "log", "--figures", "none", "--target", "target"]
    run += ["--donor-key", "donor", "--covariate", "batch", "--fdr", "1"]
    said = transnet(*run, "--candidates", genes, *flags).stdout
    tn.tl.candidates(fitted, "tissue", genes=genes, target="target", fdr=1, **FIT)
    assert_written("candidates", expected := tn.get.candidates(fitted))
    assert f"target: {len(expected)} candidates" in said
    assert list(anndata.read_h5ad("out/network.h5ad").uns["transnet"]["params"].get("around", [])) == around


def test_a_run_refuses_a_list_of_one_gene_before_the_fit(fitted, first_run, monkeypatch):
    monkeypatch.delattr(tn.tl, "network")
    said = transnet("run", first_run / "data.h5ad", "--units", "log", "--candidates", "g1", code=1).stderr
    assert "--candidates needs a list with at least two genes" in said


def test_edges_of_one_gene(fitted):
    lines = transnet("edges", "out", "--gene", "g0", "--target", "target").stdout.splitlines()
    assert [line.split()[2] for line in lines[1:]] == tn.get.edges(fitted, "target", gene="g0")["gene_b"].tolist() != []


def test_no_options_but_the_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    adata = study()[:100]
    logs = np.hstack([adata.X, np.random.default_rng(0).normal(size=(100, 200))]) / 2 + 6
    counts = pd.DataFrame(np.exp(logs).round().astype(int), adata.obs_names).add_prefix("g")
    counts.T.to_csv("counts.csv", index_label="gene")
    assert "they are one group" in transnet("run", "counts.csv").stderr
    assert {"M1", "M2"} <= set(pd.read_csv("transnet_results/modules.tsv", sep="\t")["module"])
    assert "median of ratios" in Path("transnet_results/report.html").read_text("utf-8")

    anndata.AnnData(counts, pd.DataFrame({"organ": ["a", "b"] * 50}, counts.index)).write_h5ad("organs.h5ad")
    assert "such as 'organ', or pass --one-group" in transnet("run", "organs.h5ad", code=1).stderr


def test_findings_in_the_input_are_not_passed_off_as_new(fitted):
    tn.tl.compare(fitted, "tissue", "source1")
    fitted.write_h5ad("data.h5ad")
    transnet("run", "data.h5ad", "--out", "out", "--units", "log", "--figures", "none", "--no-modules", "--no-sharing")
    assert {"differences.tsv", "modules.tsv", "sharing.tsv"}.isdisjoint(os.listdir("out"))


def test_two_commands_at_once_do_not_undo_each_other(fitted, monkeypatch):
    monkeypatch.setattr(tn.tl, "stability", lambda *_, **__: transnet("compare", "out", "source1"))
    assert "Another command changed" in transnet("stability", "out", code=1).stderr
    assert "differences.tsv" in os.listdir("out")


def test_a_table_too_long_for_excel_costs_only_the_workbook(fitted, monkeypatch):
    monkeypatch.setattr("transnet.io._write.tables._SHEET_ROWS", 10)
    assert "Left out results.xlsx" in transnet("report", "out").stderr
    assert "results.xlsx" not in os.listdir("out")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "out", "Target"], "Did you mean 'target'?"),
        (["pair", "out", "g0", "nothing"], "'nothing'"),
        (["report", "out", "--trait", "Age"], "Did you mean 'age'?"),
        (["report", "out", "--enrich", "other.gmt"], "as --enrich."),
        (["sharing", "out", "--target", "target"], "or use `transnet compare`"),
        (["report", "."], "neither an h5ad file nor a folder of `transnet run`"),
        (["report", "other.h5ad", "--out", "out"], "Cannot read 'other.h5ad'"),
    ],
)
def test_bad_input_leaves_the_folder_as_it_was(fitted, arguments, message):
    for name in ("other.gmt", "other.h5ad"):
        Path(name).write_text("set\t\tx\ty\n")
    before = {file: file.read_bytes() for file in Path("out").iterdir()}
    assert message in transnet(*arguments, code=1).stderr.splitlines()[-1]
    assert {file: file.read_bytes() for file in Path("out").iterdir()} == before
