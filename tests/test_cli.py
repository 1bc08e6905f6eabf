import json
import os
import re
import resource
import signal
import subprocess
import sys

import anndata
import h5py
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import transnet as tn
from transnet.cli import main

LABELS = ["../T reg", "t/reg", "Liver"]
GENES = [f"g{j}" for j in range(8)]
RUN = ["run", "data.h5ad", "--out", "out", "--units", "log", "--figures", "none"]


@pytest.fixture(autouse=True)
def adata(tmp_path, monkeypatch):
    """Each test runs in a folder that holds these data as data.h5ad."""
    monkeypatch.chdir(tmp_path)
    adata = tn.datasets.simulate("block", n_genes=8, n_target=60, n_source=60, n_sources=2, divergence=0.1)
    adata.obs["tissue"] = adata.obs["tissue"].cat.rename_categories(LABELS)
    adata.write_h5ad("data.h5ad")
    return adata


def transnet(*arguments, code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def written_edges():
    return pd.read_csv("out/edges.tsv", sep="\t", dtype={"relation": str}).fillna({"relation": ""})


def counts_with_other_genes(adata):
    rng = np.random.default_rng(0)
    logs = np.hstack([adata.X / 3, rng.normal(0, 0.3, (adata.n_obs, 220))]) + rng.normal(6, 0.5, (adata.n_obs, 1))
    return pd.DataFrame(rng.poisson(np.exp(logs)), adata.obs_names, [*GENES, *(f"other{j}" for j in range(220))])


def test_run_writes_what_the_library_finds(adata, tmp_path):
    result = transnet(*RUN, "--target", LABELS[0], "--target", LABELS[1], "--fdr", "0.05", "--figures", "svg")
    tn.tl.network(adata, "tissue", target=LABELS[:2], fdr=0.05)
    expected = tn.get.edges(adata)
    pd.testing.assert_frame_equal(written_edges(), expected)
    pd.testing.assert_frame_equal(tn.get.edges(anndata.read_h5ad("out/network.h5ad")), expected)
    assert nx.read_graphml("out/network.graphml").size() == len(expected) > 0
    assert f"t/reg: {(expected['target'] == 't/reg').sum()} direct edges" in result.stdout

    record = json.loads((tmp_path / "out/run.json").read_text())
    assert sorted(record["files"]) == sorted(os.listdir("out"))
    assert len({found["stem"].casefold() for found in record["targets"]}) == 2
    for found in record["targets"]:
        assert found["target"] in (tmp_path / f"out/network.{found['stem']}.svg").read_text(encoding="utf-8")
    assert sorted(os.listdir()) == ["data.h5ad", "out"]


def test_h5ad_has_no_strings_that_r_refuses(adata):
    adata.uns["notes"] = pd.DataFrame({"text": pd.array(["a", "b"], "string")}, ["x", "y"])
    adata.obsm["notes"] = adata.obs.astype("string")
    adata.raw = adata
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad("data.h5ad")
    transnet(*RUN, "--target", "Liver")
    encodings = set()
    with h5py.File("out/network.h5ad") as file:
        file.visititems(lambda _, element: encodings.add(element.attrs.get("encoding-type")))
    assert "string-array" in encodings
    assert "nullable-string-array" not in encodings


def test_counts_with_a_sample_table_and_hidden_factors(adata, tmp_path):
    counts_with_other_genes(adata).T.to_csv("counts.csv")
    adata.obs.rename(columns={"tissue": "organ"}).to_csv("samples.csv", index_label="id")
    (tmp_path / "sets.gmt").write_text("\t".join(["MINE", "", *GENES]) + "\nREST\t\tother1\tother2\n")
    transnet(
        *["run", "counts.csv", "--samples", "samples.csv", "--groupby", "organ", "--target", "Liver", "--out", "out"],
        *["--gene-set", "MINE", "--gene-set-source", "sets.gmt", "--n-hidden", "2", "--figures", "none"],
    )
    expected = tn.io.read_expression("counts.csv", "samples.csv")
    tn.pp.normalize(expected, "organ")
    tn.pp.select_gene_set(expected, GENES)
    tn.tl.network(expected, "organ", target="Liver", n_hidden=2)
    pd.testing.assert_frame_equal(written_edges(), tn.get.edges(expected))


def test_n_hidden_reaches_the_fit(adata):
    counts_with_other_genes(adata).to_csv("counts.csv")
    pd.Series(GENES).to_csv("genes.txt", index=False)
    command = ["run", "counts.csv", *RUN[2:4], *RUN[6:], "--one-group", "--genes-in", "columns"]
    transnet(*command, "--gene-set", "genes.txt", "--n-hidden", "2", "--fdr", "1")
    expected = tn.io.read_expression("counts.csv", genes_in="columns")
    tn.pp.normalize(expected)
    tn.pp.select_gene_set(expected, GENES)
    tn.tl.network(expected, None, n_hidden=2, fdr=1)
    pd.testing.assert_frame_equal(written_edges(), tn.get.edges(expected))


def test_gtex_files(adata, tmp_path):
    ids = [f"GTEX-D{k % 60}-{k}-SM" for k in range(adata.n_obs)]
    tpm = pd.DataFrame(2 ** (adata.X.T + 6), pd.MultiIndex.from_arrays([GENES] * 2, names=["Name", "Description"]), ids)
    (tmp_path / "tpm.gct").write_text(f"#1.2\n8\t{len(ids)}\n" + tpm.to_csv(sep="\t", lineterminator="\n"))
    tissues = np.repeat(["Brain - A", "Brain - B", "Liver"], 60)
    pd.DataFrame({"SAMPID": ids, "SMTSD": tissues}).to_csv("attributes.txt", sep="\t", index=False)
    transnet("run", "tpm.gct", "--gtex-attributes", "attributes.txt", "--group", "brain*", *RUN[2:4], *RUN[6:])
    result = anndata.read_h5ad("out/network.h5ad")
    np.testing.assert_allclose(result.X, np.log2(tpm.T[:120] + 1), rtol=1e-5)
    assert tn.get.sources(result)["shared_donors"].tolist() == [60, 60]


def test_a_file_for_each_tissue_where_a_source_lacks_a_gene(adata):
    adata[:60].to_df().to_csv("Lung.v8.csv", index_label="sample")
    adata[60:120, 1:].to_df().to_csv("Skin.v8.csv", index_label="sample")
    result = transnet("run", "Lung.v8.csv", "Skin.v8.csv", *RUN[2:], "--target", "Lung")
    assert "g0" in set(written_edges()["gene_a"])
    assert "Warning: The source(s) 'Skin' lack some genes" in result.stderr


def test_pseudobulk_of_a_layer(adata):
    counts = counts_with_other_genes(adata)
    obs = adata.obs.assign(person=[f"p{k % 60}" for k in range(adata.n_obs)])
    cells = anndata.AnnData(counts, obs)[np.repeat(np.arange(adata.n_obs), 10)].to_df()
    obs = obs.loc[cells.index].set_axis([f"cell{k}" for k in range(len(cells))])
    layers = {"counts": cells.to_numpy()}
    anndata.AnnData(np.log1p(cells.to_numpy()), obs, counts.T[[]], layers=layers).write_h5ad("data.h5ad")
    pd.Series(GENES).to_csv("genes.txt", index=False, header=False)
    transnet(
        *RUN[:4], *RUN[6:], "--layer", "counts", "--pseudobulk", "--donor-key", "person", "--gene-set", "genes.txt"
    )
    result = anndata.read_h5ad("out/network.h5ad")
    assert sorted(result.obs["library_size"]) == sorted(10 * counts.sum(axis=1))
    assert list(result.var_names) == GENES


def test_a_file_for_each_sample(adata, tmp_path):
    counts = counts_with_other_genes(adata)[:24]
    os.mkdir("star")
    for name, row in counts.iterrows():
        rows = "".join(f"{gene}\t{x}\t0\t{x // 2}\n" for gene, x in row.items())
        (tmp_path / f"star/{name}.ReadsPerGene.out.tab").write_text("N_unmapped\t9\t9\t9\n" + rows)
    (tmp_path / "genes.txt").write_text("\n".join(GENES))
    transnet("run", "star", *RUN[2:4], *RUN[6:], "--one-group", "--gene-set", "genes.txt", "--columns", "*second")
    result = anndata.read_h5ad("out/network.h5ad")
    np.testing.assert_array_equal(result.to_df("counts").loc[counts.index], counts[GENES] // 2)
    assert result.obsm["other_genes"].shape == (24, 220)


def test_a_refusal_names_the_flags_that_get_past_it(adata):
    table = adata[:30].to_df()
    table.insert(0, "RIN_before", np.linspace(5, 9, 30))
    table.to_csv("a.csv", index_label="sample")
    command = ["run", "a.csv", *RUN[2:], "--one-group"]
    assert "--columns '!RIN_before'" in transnet(*command, code=1).stderr
    transnet(*command, "--columns", "!RIN_before")
    assert list(anndata.read_h5ad("out/network.h5ad").var_names) == GENES


@pytest.mark.parametrize("flags", [[], ["--one-group"]])
def test_a_cohort_of_counts_and_a_logged_reference(adata, tmp_path, flags):
    counts_with_other_genes(adata)[:60].T.to_csv("mine.csv")
    public = adata[60:, 1:].copy()
    public.obs = public.obs.rename(columns={"tissue": "organ"})
    public.write_h5ad("public.h5ad")
    (tmp_path / "genes.txt").write_text("\n".join(GENES))
    command = ["run", "mine.csv", *RUN[2:4], *RUN[6:], "--genes-in", "rows", "--gene-set", "genes.txt", *flags]
    assert "--reference-groupby" in transnet(*command, "--reference", "public.h5ad", code=1).stderr
    transnet(*command, "--reference", "public.h5ad", "--reference-groupby", "organ")
    mine = tn.io.read_expression("mine.csv", genes_in="rows", gene_set=GENES)
    expected = tn.pp.combine({"cohort": mine, "public": public}, "organ")
    with pytest.warns(UserWarning, match="lack some genes"):
        tn.tl.network(expected, "organ", target="cohort")
    pd.testing.assert_frame_equal(written_edges(), tn.get.edges(expected))


@pytest.mark.parametrize("flags", [["--library-size", "sum"], ["--group-units", "all", "counts"]])
def test_a_cohort_that_was_scaled_as_stated_is_not_scaled_again_beside_a_reference(adata, flags):
    counts_with_other_genes(adata)[:60].T.to_csv("mine.csv")
    adata[60:].copy().write_h5ad("public.h5ad")
    command = ["run", "mine.csv", *RUN[2:4], *RUN[6:], "--genes-in", "rows", "--no-modules", "--around", "g0", *flags]
    transnet(*command, "--one-group")
    alone = anndata.read_h5ad("out/network.h5ad").to_df()[GENES]
    transnet(*command, "--one-group", "--reference", "public.h5ad", "--reference-units", "log")
    np.testing.assert_allclose(anndata.read_h5ad("out/network.h5ad").to_df()[GENES][:60], alone, rtol=1e-5)


def test_counts_in_raw(adata):
    counts = counts_with_other_genes(adata)
    adata.raw, adata.uns["log1p"] = anndata.AnnData(counts), {"base": 2}
    adata.write_h5ad("data.h5ad")
    pd.Series(GENES).to_csv("genes.txt", index=False)
    transnet(*RUN[:4], *RUN[6:], "--use-raw", "--gene-set", "genes.txt", "--target", "Liver")
    np.testing.assert_array_equal(anndata.read_h5ad("out/network.h5ad").layers["counts"], counts[GENES])


def test_what_would_fail_later_fails_before_the_fit(adata, monkeypatch):
    adata.obs["age"] = pd.Categorical(["90+", *map(str, range(1, adata.n_obs))])
    adata.write_h5ad("data.h5ad")
    assert "also '90+'" in transnet(*RUN, "--covariate", "age", code=1).stderr
    monkeypatch.delattr(tn.tl, "network")
    adata.var_names = ["g\x07", *GENES[1:]]
    adata.write_h5ad("data.h5ad")
    assert "control characters" in transnet(*RUN, code=1).stderr


def test_a_failed_write_ends_in_one_line(monkeypatch):
    limits, fit = resource.getrlimit(resource.RLIMIT_FSIZE), tn.tl.network

    def fit_and_fill_the_disk(*arguments, **options):
        fit(*arguments, **options)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))

    monkeypatch.setattr(tn.tl, "network", fit_and_fill_the_disk)
    try:
        result = transnet(*RUN, "--target", "Liver", code=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.stderr.splitlines()[-1] == "Error: Cannot write to 'out': File too large."
    assert not os.listdir("out")


def test_one_group_with_no_edge(tmp_path):
    transnet(*RUN, "--one-group", "--method", "scaled_lasso", "--fdr", "1e-300", "--figures", "pdf")
    assert written_edges().empty
    assert (tmp_path / "out/network.all.pdf").read_bytes().startswith(b"%PDF")


def test_a_rerun_removes_stale_outputs_and_nothing_else(tmp_path):
    transnet(*RUN, "--target", "Liver", "--figures", "svg")
    (tmp_path / "out/notes.txt").write_text("mine")
    record = json.loads((tmp_path / "out/run.json").read_text())
    (tmp_path / "out/run.json").write_text(json.dumps(record | {"files": [*record["files"], "../data.h5ad"]}))
    transnet(*RUN, "--target", "t/reg")
    assert not list(tmp_path.glob("out/*.svg"))
    assert (tmp_path / "out/notes.txt").read_text() == "mine"
    assert (tmp_path / "data.h5ad").exists()


def test_networks_in_the_input_are_not_passed_off_as_new(adata):
    tn.tl.network(adata, "tissue", target="t/reg")
    adata.write_h5ad("data.h5ad")
    transnet(*RUN, "--target", "Liver")
    assert set(written_edges()["target"]) == {"Liver"}


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_input_is_never_overwritten(tmp_path, link):
    before = (tmp_path / "data.h5ad").read_bytes()
    os.mkdir("out")
    link(tmp_path / "data.h5ad", "out/network.h5ad")
    assert "is also an input" in transnet(*RUN, "--overwrite", code=1).stderr
    assert contents(tmp_path / "out") == {"network.h5ad": before}


def test_no_output_inside_a_zarr_input():
    os.mkdir("data.zarr")
    assert "inside the input" in transnet("run", "data.zarr", "--out", "data.zarr/obs", code=1).stderr
    assert not os.listdir("data.zarr")


def test_other_files_need_overwrite_and_links_are_not_followed(tmp_path):
    (tmp_path / "precious.tsv").write_text("mine")
    os.mkdir("out")
    os.symlink(tmp_path / "precious.tsv", "out/edges.tsv")
    assert "--overwrite" in transnet(*RUN, code=1).stderr
    transnet(*RUN, "--target", "Liver", "--overwrite")
    assert (tmp_path / "precious.tsv").read_text() == "mine"
    assert not written_edges().empty


def test_a_terminated_run_leaves_the_earlier_one(tmp_path, monkeypatch):
    transnet(*RUN, "--target", "Liver")
    before = contents(tmp_path / "out")
    monkeypatch.setattr("transnet.cli._writing.write_graphml", lambda *_, **__: signal.raise_signal(signal.SIGTERM))
    transnet(*RUN, "--target", "t/reg", code=1)
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--target", "liver"], 1, "Did you mean 'Liver'?"),
        (["--groupby", "tisue"], 1, "Did you mean 'tissue'?"),
        (["--donor-key", "donor"], 1, "Unknown column of the samples 'donor'"),
        (["--covariate", "age"], 1, "Unknown covariate 'age'"),
        (["--units", "counts"], 1, "does not hold --units 'counts'"),
        (["--fdr", "10"], 2, "--fdr"),
        (["--samples", "absent.csv"], 2, "does not exist"),
        (["--out", "data.h5ad"], 2, "is a file"),
        (["--out", "data.h5ad/out"], 1, "not a writable folder"),
        (["--n-hidden", "2.5"], 2, "neither 'auto' nor a whole number"),
        (["--reference-units", "tpm"], 2, "needs --reference"),
        (["--use-raw"], 1, "that has .raw"),
        (["--pseudobulk"], 2, "needs --groupby and --donor-key"),
        (["--one-group", "--target", "Liver"], 2, "does not go with"),
    ],
)
def test_bad_input_ends_in_one_line(arguments, code, message):
    result = transnet(*RUN, *arguments, code=code)
    last = result.stderr.splitlines()[-1]
    assert last.startswith("Error: ")
    assert message in last
    assert "Usage" not in result.stderr
    assert os.listdir() == ["data.h5ad"]


def test_demo(tmp_path):
    said = transnet("demo").stdout
    assert any("HLA-DRB1" in line and "HLA-DRB5" in line for line in said.splitlines())
    assert "CD3" not in said.replace("CD37", "")
    alone, helped = (map(int, found) for found in re.findall(r"(\d+) of the 95 true edges, and (\d+) false", said))
    (true, false), true_alone = helped, next(alone)
    assert true > 2 * true_alone
    assert false < 0.2 * true
    assert "planted module 1" in (tmp_path / "network.simulation.html").read_text("utf-8")
    assert "endoplasmic reticulum" in (tmp_path / "network.cells.html").read_text("utf-8")
    assert (tmp_path / "network.png").read_bytes().startswith(b"\x89PNG")


def test_the_module_starts_without_the_plotting_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "transnet", "--version"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert tn.__version__ in result.stdout
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert imported & {"transnet.pl", "matplotlib", "networkx", "scanpy"} == {"transnet.pl"}


def test_around_and_kind_reach_the_fit_and_a_later_command_switches_the_list(adata):
    result = transnet(*RUN, "--target", LABELS[2], "--around", "g1", "--around", "g6", "--kind", "coexpression")
    tn.tl.network(adata, "tissue", target=LABELS[2], around=["g1", "g6"])
    direct, plain = tn.get.edges(adata), tn.get.edges(adata, kind="coexpression")
    pd.testing.assert_frame_equal(written_edges(), plain)
    assert f"{len(direct)} direct edges and {len(plain)} of co-expression" in result.output
    assert not os.path.exists("out/modules.tsv")
    transnet("report", "out", "--kind", "direct")
    pd.testing.assert_frame_equal(written_edges(), direct)
    shown = transnet("edges", "out", "--kind", "coexpression", "--gene", "g1").output
    assert all(f"{value:.3g}" in shown for value in plain["partial_corr"][plain["gene_a"] == "g1"])
    assert "Unknown gene 'g77'" in transnet(*RUN, "--around", "g77", code=1).output


@pytest.mark.parametrize("failing", [1, 4, 12, 16])
def test_a_run_that_is_stopped_while_it_moves_its_files_leaves_the_earlier_ones(failing, tmp_path, monkeypatch):
    transnet(*RUN, "--target", "Liver")
    before, moves, replace = contents(tmp_path / "out"), [], os.replace

    def move(source, destination):
        replace(source, destination)
        moves.extend(path for path in (source, destination) if path.parent.name == "out")
        if len(moves) == failing:
            moves.append("only once")
            signal.raise_signal(signal.SIGHUP)

    monkeypatch.setattr(os, "replace", lambda *paths: move(*map(type(tmp_path), paths)))
    earlier = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    transnet(*RUN, "--target", "t/reg", code=1)
    signal.signal(signal.SIGHUP, earlier)
    assert contents(tmp_path / "out") == before
