import gzip
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import transnet as tn

OBO = """format-version: 1.2
data-version: releases/2024-01-17
ontology: go

[Term]
id: GO:0000001
name: root process
alt_id: GO:0000011

[Term]
id: GO:0000002
name: child
is_a: GO:0000001 ! root process

[Term]
id: GO:0000003
name: part
alt_id: GO:0000013
relationship: part_of GO:0000002 ! child

[Term]
id: GO:0000004
name: regulator
relationship: regulates GO:0000001 ! root process

[Term]
id: GO:0000005
name: obsolete old process
is_obsolete: true
replaced_by: GO:0000001

[Term]
id: GO:0000006
name: obsolete vague process
is_obsolete: true
consider: GO:0000002
"""
ANNOTATED = [("Aa", "", 1), ("Bb", "", 2), ("Cc", "", 13), ("Dd", "", 4), ("Ee", "NOT|", 2)]
GAF = "!gaf-version: 2.2\n" + "".join(
    f"MGI\tMGI:1\t{gene}\t{negation}involved_in\tGO:{term:07d}" + "\tx" * 10 + "\t\t\n"
    for gene, negation, term in ANNOTATED
)


def selected(gene_set, source=None):
    adata = ad.AnnData(np.ones((1, 5)))
    adata.var_names = [gene for gene, _, _ in ANNOTATED]
    return tn.pp.select_gene_set(adata, gene_set, source=source, copy=True)


@pytest.fixture
def release(tmp_path):
    gaf, obo = tmp_path / "annotations/gaf/MOUSE-mod.gaf.gz", tmp_path / "ontology/go-basic.obo"
    for path, content in ((gaf, gzip.compress(GAF.encode())), (obo, OBO.encode())):
        path.parent.mkdir(parents=True)
        path.write_bytes(content)
    return gaf, obo


@pytest.fixture
def url(release, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("term", ["GO:0000001", "GO:0000011", "GO:0000005", "Root process", "old process"])
def test_go_follows_is_a_and_part_of_and_skips_not(release, term):
    for source in (release, release[::-1], tn.io.read_gene_sets(*release)):
        adata = selected(term, source)
        assert list(adata.var_names) == ["Aa", "Bb", "Cc"]
        assert (adata.uns["gene_set"]["go_id"], adata.uns["gene_set"]["go_release"]) == ("GO:0000001", "2024-01-17")


@pytest.mark.parametrize("term", ["GO:0000006", "vague process", "obsolete vague process"])
def test_obsolete_term_without_a_successor(release, term):
    with pytest.raises(ValueError, match=r"see GO:0000002.*obsolete"):
        selected(term, release)


@pytest.mark.parametrize("comment", ["\t! ", "!", ' {source="x"}  ! '])
def test_an_obo_comment_however_it_is_set_off(release, comment):
    release[1].write_text(OBO.replace(" ! ", comment).replace("\n\n", "\n").replace("name: child", r"name: a\! b"))
    assert list(selected("root process", release).var_names) == ["Aa", "Bb", "Cc"]
    assert list(selected("a! b", release).var_names) == ["Bb", "Cc"]


def test_gaf_alone_uses_the_packaged_terms(release):
    # "mitochondrion inheritance" and "mitochondrial genome maintenance" are kinds of "mitochondrion organization".
    assert tn.io.read_gene_sets(release[0])["GO:0007005"] == ["Aa", "Bb"]


def test_gmt_by_name_and_by_go_id(tmp_path):
    path = tmp_path / "sets.gmt"
    path.write_text("GOBP_CELL_CYCLE\thttp://x\tAa\tBb\tAa\r\n\r\nglia fate (GO:0021781)\t\tCc,1.0\tZz\t\r\n")
    assert tn.io.read_gene_sets(path) == {"GOBP_CELL_CYCLE": ["Aa", "Bb"], "glia fate (GO:0021781)": ["Cc", "Zz"]}
    assert list(selected("gobp cell cycle", path).var_names) == ["Aa", "Bb"]
    for query in ("GO:0021781", "Glia fate"):
        assert list(selected(query, str(path)).uns["gene_set"]["missing"]) == ["Zz"]
    with pytest.raises(ValueError, match="Did you mean 'GOBP_CELL_CYCLE'"):
        selected("CELL_CYCLE", path)
    with pytest.raises(ValueError, match="holds 2 sets"):
        selected(path)


@pytest.mark.parametrize(
    "text",
    [
        "Aa\nBb\n",
        "\ufeff# mine\r\n Aa \r\n\r\nBb\r\nAa",
        "Aa, Bb",
        "MY_SET\n> What it is, in words.\nAa\nBb\n",
        "MY_SET\n# https://example.org/MY_SET\nAa\nBb\n",
        'My genes\nscore;Symbol\n0,5;"Aa"\n1;Bb\n',
        '"","x"\n"1","Aa"\n"2","Bb"\n',
        '"x"\n"1" "Aa"\n"2" "Bb"\n',
        '"gene" "score"\n"1" "Aa" 0.5\n"2" "Bb" 1\n',
        "x\nAa\nBb\n",
        ",0\n0,Aa\n1,Bb\n",
        '[1] "Aa"\n[2] "Bb"\n',
        'genes <- c("Aa",\n  "Bb")',
        "['Aa', 'Bb']",
        "Aa\t1.5\nBb\t7157\n",
        "Aa,Bb\nAa\n",
        "Aa,,\nBb,,\n",
        "Gene symbol\nAa\nBb\n",
        "Gene name\tApproved symbol\nSET domain 2\tAa\nMET regulator\tBb\n",
        pytest.param("Aa,Bb," * 30_000, id="one long line"),
    ],
)
def test_one_list_however_it_is_typed(tmp_path, text):
    (tmp_path / "mine.grp").write_bytes(text.encode())
    assert list(tn.io.read_gene_sets(tmp_path / "mine.grp").values()) == [["Aa", "Bb"]]
    assert list(selected(str(tmp_path / "mine.grp")).var_names) == ["Aa", "Bb"]


def test_download_is_cached_until_refreshed(url, release, tmp_path):
    download = partial(tn.io.download_go, "mouse", cache_dir=tmp_path / "cache", url=url)
    assert list(selected("child", download()).var_names) == ["Bb", "Cc"]
    release[1].write_text(OBO.replace("2024-01-17", "2025-02-06"))
    assert selected("child", download()).uns["gene_set"]["go_release"] == "2024-01-17"
    assert selected("child", download(refresh=True)).uns["gene_set"]["go_release"] == "2025-02-06"


def test_a_release_in_the_layout_before_june_2026(url, release, tmp_path):
    release[0].rename(tmp_path / "annotations/mgi.gaf.gz")
    source = tn.io.download_go("mouse", cache_dir=tmp_path / "cache", url=url)
    assert list(selected("child", source).var_names) == ["Bb", "Cc"]


def test_failed_download_keeps_the_cached_pair(url, release, tmp_path):
    download = partial(tn.io.download_go, "mouse", cache_dir=tmp_path / "cache", url=url)
    gaf, obo = download()
    release[0].write_bytes(gzip.compress(b"!new\nnew\n"))
    release[1].write_text("<html>\nLog in\n")
    with pytest.raises(ValueError, match="not a GO file"):
        download(refresh=True)
    release[1].unlink()
    with pytest.raises(OSError, match="404"):
        download(refresh=True)
    assert set(gaf.parent.iterdir()) == {gaf, obo}
    assert (gzip.decompress(gaf.read_bytes()).decode(), obo.read_text()) == (GAF, OBO)
    with pytest.raises(ValueError, match="Did you mean 'mouse'"):
        tn.io.download_go("mous", cache_dir=tmp_path, url=url)


def test_a_list_in_a_workbook(tmp_path):
    pd.DataFrame({"score": [1, 2], "Gene": ["Aa", "Bb"]}).to_excel(tmp_path / "mine.xlsx")
    assert list(selected(str(tmp_path / "mine.xlsx")).var_names) == ["Aa", "Bb"]


@pytest.mark.parametrize("separator", ["\t", ",", " "])
def test_descriptions_are_no_genes(save, separator):
    text = "SETD2|SET domain containing\nMACC1|MET transcriptional regulator\n"
    with pytest.raises(ValueError, match="which column"):
        tn.io.read_gene_sets(save(text.replace("|", separator)))


def test_ids_and_synonyms_of_a_gaf(save):
    line = "DB\t{}\t{}\t\tGO:{}\tREF:1\tIMP\t\tP\t\t{}\tgene\ttaxon:7227\t20200101\tDB\n"
    rows = [
        ("FBgn1", "N", "0021953", "CG1"),
        ("FBgn2", "Cdk", "0021953", "CG2|shared"),
        ("FBgn3", "Delta", "0021953", "w|shared"),
        ("FBgn4", "w", "0000001", ""),
        ("FBgn5", "delta", "0000001", ""),
    ]
    source = save("".join(line.format(*row) for row in rows), "fly.gaf")
    data = save("gene,a,b\n" + "".join(f"{gene},1,2\n" for gene in ("FBgn1", "CG2", "w", "shared", "delta")))
    adata = tn.io.read_expression(data, gene_set="GO:0021953", source=source)
    assert (list(adata.var_names), list(adata.uns["gene_set"]["inexact"])) == (["FBgn1", "CG2"], ["Cdk = CG2"])


@pytest.mark.parametrize("header", ["term\tgene", "gs_name,gene_symbol", "Pathway;Gene"])
def test_a_table_of_terms_and_genes_is_a_set_for_each_term(header, save):
    rows = "DNA repair|BRCA1\ncycle|CDK4\ndna Repair|BARD1\n".replace("|", next(c for c in header if c in "\t,;"))
    assert dict(tn.io.read_gene_sets(save(f"{header}\n{rows}"))) == {
        "DNA repair": ["BRCA1", "BARD1"],
        "cycle": ["CDK4"],
    }


def test_a_list_of_genes_named_as_in_depmap(save):
    assert tn.io.read_gene_sets(save("gene\nTP53 (7157)\nMYC (4609)\n"))["data"] == ["TP53(7157)", "MYC(4609)"]


@pytest.mark.parametrize(
    "names",
    [
        ["TP53", "ATP5A1", "HLA.A", "C11ORF1", "MT-ND5"],
        ["ENSG00000141510.16", "ENSG00000136997", "ENSG00000206503"],
        ["TP53|7157", "?|4609", "HLA-A|3105"],
    ],
)
def test_a_large_set_finds_the_genes_that_its_members_find_alone(names):
    data = ad.AnnData(np.ones((1, len(names))), var=pd.DataFrame(index=names))
    genes = ["tp53", "7157", "ENSG00000136997", "MYC", "HLA-A", "ATP5F1A", "C11orf1", "ND5"]
    unknown = [f"none{k}" for k in range(100)]
    few, many = (tn.pp.select_gene_set(data, some, copy=True) for some in (genes, genes + unknown))
    assert list(few.var_names) == list(many.var_names) == names
    assert [*few.uns["gene_set"]["missing"], *unknown] == list(many.uns["gene_set"]["missing"])
