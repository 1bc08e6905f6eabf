"""A later command writes only what it changes, and the folder is then as if it had been written afresh."""

import json
import multiprocessing
import os
import re
import shutil
import signal
import sys
from pathlib import Path
from zipfile import ZipFile

import anndata
import numpy as np
import pytest
from click.testing import CliRunner

import transnet as tn
from transnet.cli import main

OF_A_PAIR = {"run.json", "pairs.tsv", "pair_steps.tsv", "pairs.xlsx"}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere one process draws all figures.")


def transnet(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def write_sets(path, name):
    Path(path).write_text("".join(f"{name}{k}\t\t" + "\t".join(f"g{k + j}" for j in range(20)) + "\n" for k in (0, 20)))


@pytest.fixture(scope="module")
def full_folder(tmp_path_factory):
    """It has a result of every kind, so that each can go stale."""
    adata = tn.datasets.simulate("modules", n_genes=40, n_target=100, n_source=100, n_sources=1, divergence=0.1)
    adata.obs["age"] = adata.X[:, :20].mean(axis=1)
    adata.obs["weight"] = adata.X[:, 20:].mean(axis=1)
    adata.obs["tissue"] = adata.obs["tissue"].cat.rename_categories(["+a", "b"])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("full"))
        adata.write_h5ad("data.h5ad")
        write_sets("sets.gmt", "tree")
        Path("known.tsv").write_text("g0\tg1\n")
        shown = ["--trait", "age", "--enrich", "sets.gmt", "--known", "known.tsv", "--figures", "none"]
        transnet("run", "data.h5ad", "--out", "out", "--units", "log", "--n-hidden", "1", *shown)
        transnet("compare", "out", "+a", "b")
        transnet("evaluate", "out", "--method", "clime", "--n-folds", "2")
        transnet("candidates", "out", "--genes", "sets.gmt", "--fdr", "1")
        transnet("pair", "out", "g0", "g1", "--figures", "png")
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(full_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(full_folder / "out", "out")


def content(file):
    """Without the time of writing and the numbers that Bokeh gives its objects."""
    if file.suffix == ".xlsx":
        with ZipFile(file) as workbook:
            return {name: workbook.read(name) for name in workbook.namelist() if name != "docProps/core.xml"}
    if file.name == "run.json":
        return {name: value for name, value in json.loads(file.read_text()).items() if name != "checksums"}
    return re.sub(rb'"p\d+"', b"", file.read_bytes()) if file.suffix == ".html" else file.read_bytes()


def replaced_by(*arguments):
    before = {file.name: file.stat().st_ino for file in Path("out").iterdir()}
    transnet(*arguments)
    return {file.name for file in Path("out").iterdir() if file.stat().st_ino != before.get(file.name)}


def assert_the_folder_equals(other):
    assert sorted(os.listdir("out")) == sorted(os.listdir(other)) == sorted(content(Path("out/run.json"))["files"])
    names = set(os.listdir("out")) - {"network.h5ad"}
    assert not {name for name in names if content(Path("out", name)) != content(Path(other, name))}


def written_by(*arguments):
    """The files that a command writes, once the folder is found equal to one that is written afresh."""
    written = replaced_by(*arguments)
    transnet("report", "out", "--out", "fresh")
    assert_the_folder_equals("fresh")
    return written


def test_a_pair_writes_only_its_own_files():
    assert written_by("pair", "out", "g2", "g3") == {*OF_A_PAIR, "pair.g2_g3.png"}


@pytest.mark.parametrize(
    ("arguments", "changed"),
    [
        (["modules", "--resolution", "4", "--min-size", "3"], "traits.png"),
        (["sharing", "--fdr", "1"], "similarity.png"),
        (["compare", "+a", "b", "--fdr", "1"], "rewired_sets.tsv"),
        (["stability", "--n-subsamples", "2"], "network.graphml"),
        (["evaluate", "--method", "clime", "--n-folds", "3"], "evaluation.png"),
        (["candidates", "--genes", "g0", "--genes", "g1", "--target", "b"], "candidates.b.png"),
    ],
)
def test_a_command_writes_what_is_made_from_its_result(arguments, changed):
    written = written_by(arguments[0], "out", *arguments[1:])
    assert {changed, "network.h5ad", "report.html", "results.xlsx"} <= written
    assert written.isdisjoint(["sources.png", "factors.tsv", "hubs.png", "pairs.tsv", "pair.g0_g1.png"])


@pytest.mark.parametrize(
    ("option", "changed"),
    [
        (["--kind", "coexpression"], "pair.g0_g1.png"),
        (["--trait", "weight"], "traits.tsv"),
        (["--enrich", "other.gmt"], "hidden_factors.png"),
        (["--known", "other.tsv"], "edges.tsv"),
        (["--title", "Another"], "report.html"),
        (["--exact-names"], "sources.tsv"),
        (["--figures", "none"], "run.json"),
    ],
)
def test_an_option_writes_what_it_shows(option, changed):
    write_sets("other.gmt", "branch")
    Path("other.tsv").write_text("g20\tg21\n")
    written = written_by("pair", "out", "g0", "g1", *option)
    assert changed in written
    assert written.isdisjoint(["network.h5ad", "sources.png"])


def test_an_input_that_was_edited_is_read_again():
    write_sets("mine.gmt", "before")
    transnet("pair", "out", "g0", "g1", "--enrich", "mine.gmt")
    write_sets("mine.gmt", "after")
    assert "enrichment.tsv" in written_by("pair", "out", "g0", "g1")


def test_files_that_were_edited_or_removed_come_back(full_folder):
    Path("out/edges.tsv").write_text("edited")
    Path("out/hubs.png").unlink()
    assert replaced_by("pair", "out", "g0", "g1") == {"run.json", "edges.tsv", "hubs.png"}
    assert_the_folder_equals(full_folder / "out")


def test_results_that_were_changed_in_python_are_all_written_again():
    adata = anndata.read_h5ad("out/network.h5ad")
    tn.tl.network(adata, "tissue", n_hidden=1, fdr=0.5)
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad("out/network.h5ad")
    assert replaced_by("pair", "out", "g0", "g1") == set(os.listdir("out"))


@pytest.mark.parametrize("edit", [{"transnet_version": "0.1"}, {"checksums": {}}])
def test_a_folder_of_another_release_is_all_written_again(edit):
    Path("out/run.json").write_text(json.dumps(json.loads(Path("out/run.json").read_text()) | edit))
    assert replaced_by("pair", "out", "g0", "g1") == set(os.listdir("out"))


@pytest.mark.parametrize("command", [["modules", "--modules"], ["candidates", "--genes"]])
def test_a_table_of_the_folder_that_is_given_as_an_input_is_not_replaced(command):
    assert "is also an input" in transnet(command[0], "out", command[1], "out/modules.tsv", code=1).stderr


@on_linux
def test_figures_are_drawn_though_the_second_process_is_killed(monkeypatch, full_folder):
    command, modules = os.getpid(), tn.pl.modules

    def die_elsewhere(*arguments, **options):
        if os.getpid() != command:
            Path("killed").touch()
            signal.raise_signal(signal.SIGKILL)
        modules(*arguments, **options)

    monkeypatch.setattr(tn.pl, "modules", die_elsewhere)
    assert "modules.png" in replaced_by("report", "out", "--threads", "2")
    assert_the_folder_equals(full_folder / "out")
    assert Path("killed").exists()


@on_linux
def test_a_command_that_is_stopped_leaves_no_process_and_no_file(monkeypatch):
    before = {file.name: file.read_bytes() for file in Path("out").iterdir()}
    monkeypatch.setattr(tn.pl, "modules", lambda *_, **__: signal.pause())
    monkeypatch.setattr("transnet.cli._writing.write_page", lambda *_: signal.raise_signal(signal.SIGTERM))
    transnet("report", "out", "--threads", "2", code=1)
    assert not multiprocessing.active_children()
    assert {file.name: file.read_bytes() for file in Path("out").iterdir()} == before


def test_a_figure_that_fails_ends_the_command(monkeypatch):
    monkeypatch.setattr(tn.pl, "modules", lambda *_, **__: np.zeros(2).reshape(3))
    assert "cannot reshape" in transnet("report", "out", "--threads", "2", code=1).stderr


def test_rewired_modules_are_tested_once_and_kept_as_they_were(monkeypatch):
    transnet("report", "out", "--forget", "--figures", "none")
    fresh = Path("out/rewired_sets.tsv").read_text()
    transnet("compare", "out", "+a", "b")
    assert Path("out/rewired_sets.tsv").read_text() == fresh

    kept, plain = anndata.read_h5ad("out/network.h5ad"), anndata.read_h5ad("out/network.h5ad")
    del plain.uns["transnet_differences"]["differences"]["rewired_modules"]
    expected = tn.get.rewiring(plain, source="modules", fdr=1)
    monkeypatch.delattr("transnet.get._differences.load_together")
    assert len(expected)
    assert tn.get.rewiring(kept, source="modules", fdr=1).equals(expected)
    kept.X[0] += 1
    with pytest.raises(ValueError, match="were changed"):
        tn.get.rewiring(kept, source="modules")
