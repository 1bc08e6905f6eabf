"""What is a sample and what a gene, and which labels and ids they have."""

import bz2
import gzip
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import transnet as tn

read = tn.io.read_expression
TWO = "gene,{},{}\nTP53,1.5,2.5\nMYC,2.5,1.5\n"


def counts(n_genes=50):
    rng = np.random.default_rng(0)
    values = rng.poisson(rng.lognormal(5, 2, (n_genes, 1)), (n_genes, 4))
    return pd.DataFrame(values, pd.Index([f"g{j}" for j in range(n_genes)], name="gene"), ["A_1", "A_2", "B_1", "B_2"])


@pytest.mark.parametrize("position", [0, 4])
@pytest.mark.parametrize(
    ("title", "values"),
    [
        ("hg19_locus", np.arange(50) * 10**6 + 7),
        ("score", np.linspace(0.31, 0.7, 50)),
        ("bp", np.random.default_rng(1).integers(500, 5000, 50)),
    ],
)
def test_a_column_unlike_the_samples(save, title, values, position):
    table = counts()
    table.insert(position, title, values)
    path = save(table.to_csv())
    with pytest.raises(ValueError, match=rf"may not be samples.*columns=\['!{title}'\]"):
        read(path)
    samples = pd.DataFrame({"id": counts().columns, "tissue": "lung"})
    with pytest.warns(UserWarning, match=f"left out: '{title}'"):
        listed = read(path, samples)
    for adata in (read(path, columns="!" + title), read(path, columns=["a_*", "B_?"]), listed):
        np.testing.assert_array_equal(adata.X.T, counts())
    assert read(path, columns="*").n_obs == 5


def test_a_dataframes_columns_keep_their_types(save):
    samples = pd.DataFrame({"id": ["a", "b"], "batch": ["1", "2"], "dose": [1, 2]})
    assert read(save(TWO.format("a", "b")), samples).obs.to_dict("list") == {"batch": ["1", "2"], "dose": [1, 2]}


def test_counts_beside_fpkm(save):
    path = save(counts().add_suffix("_count").join(counts().add_suffix("_FPKM") / 7).to_csv())
    with pytest.raises(ValueError, match="more than one kind of measure"):
        read(path)
    np.testing.assert_array_equal(read(path, columns="*_count").X.T, counts())


def test_a_covariate_beside_the_genes(save):
    path = save("sample,RIN,TP53,EGFR,MYC,days in culture\na,7.5,1,2,3,4\nb,6,4,5,6,9\n")
    with pytest.raises(ValueError, match=r"columns 'days in culture' .* may not be genes"):
        read(path)
    adata = read(path, columns=["!RIN", "!days in culture"])
    assert (list(adata.var_names), list(adata.obs["RIN"])) == (["TP53", "EGFR", "MYC"], [7.5, 6])


def test_without_a_header(save):
    path = save("AT1G01010,52,7,31\nAT1G01020,61,9,0\n")
    with pytest.raises(ValueError, match=r"no header.*header=False"):
        read(path, genes_in="rows")
    assert read(path, genes_in="rows", header=False).X.T.tolist() == [[52, 7, 31], [61, 9, 0]]
    assert list(read(path, genes_in="rows", header=True).obs_names) == ["52", "7", "31"]
    assert list(read(save(TWO.format(101, 205))).obs_names) == ["101", "205"]


def test_without_row_names(save):
    assert read(save("TP53,EGFR,MYC\n310,52,7\n265,61,9\n")).X.tolist() == [[310, 52, 7], [265, 61, 9]]
    path = save("S1,S2,S3\n310,52,7\n265,61,9\n")
    with pytest.raises(ValueError, match=r"no names.*name_column=False"):
        read(path, genes_in="rows")
    assert read(path, genes_in="rows", name_column=False).shape == (3, 2)
    assert list(read(path, genes_in="rows", name_column="S1").var_names) == ["310", "265"]
    assert list(read(save("mouse,TP53,MYC\n310,52,7\n265,61,9\n")).obs_names) == ["310", "265"]


@pytest.mark.parametrize("title", ["sample", "#sample"])
def test_names_that_start_with_a_hash(save, title):
    samples = save("id,tissue\n#1,lung\nA3,skin\n#2,lung\n", "s.csv")
    adata = read(save(f"{title},TP53,EGFR\n#1,1,2\n#2,3,4\n# a remark\nA3,5,6\n"), samples)
    assert adata.obs["tissue"].to_dict() == {"#1": "lung", "#2": "lung", "A3": "skin"}


@settings(max_examples=25)
@given(notes=st.lists(st.sampled_from(['"open', 'shut"', '5" tip', '"both"', "text", '"']), min_size=3, max_size=8))
def test_stray_quotes_lose_no_row(tmp_path_factory, notes):
    path = tmp_path_factory.mktemp("quotes") / "a.tsv"
    path.write_text("gene\tdescription\ta\tb\n" + "".join(f"g{k}\t{x}\t{k}\t1\n" for k, x in enumerate(notes)))
    assert read(path).X[0].tolist() == list(range(len(notes)))


def test_points_for_thousands(save):
    path = save("gene\ta\tb\n" + "".join(f"g{k}\t{k}\t0\n" for k in range(99)) + "TP53\t11.792\t1.000\n")
    with pytest.raises(ValueError, match="thousands"):
        read(path)
    with pytest.raises(ValueError, match="thousands"):
        read({"a": save("TP53\t490\nMYC\t1.053\n", "htseq.txt")})
    assert read(path, decimal=",").X[:, -1].tolist() == [11792, 1000]
    assert read(save("gene\ta\tb\nTP53\t11.792\t987\nMYC\t1.234.567\t3\n")).X.tolist() == [[11792, 1234567], [987, 3]]
    assert read(save("gene\ta\tb\nTP53\t11.792\t0\nMYC\t1.234\t3.000\n")).X.tolist() == [[11.792, 1.234], [0, 3]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "old Excel"),
        ("a.rds", gzip.compress(b"X\n\0\0\0\3", mtime=0), "file of R"),
        ("a.txt.bz2", bz2.compress(b"gene,a\n"), "bzip2"),
        ("a.txt", gzip.compress(b"gene,a\n", mtime=0), "end its name in .gz"),
        ("a.tar.gz", b"a.txt".ljust(257, b"\0") + b"ustar", "tar archive"),
        ("a.pkl", pickle.dumps([1]), "pickle"),
        ("a.dat", b"\x07\x00\xfe", "a binary file"),
        ("a.xlsx", b"PK\x03\x04", "not a complete xlsx"),
        ("a.parquet", b"PAR1", "not a complete Parquet"),
        ("a.h5", b"\x89HDF", "format of 10x"),
    ],
)
def test_a_binary_file_is_named_for_what_it_is(save, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(save(content, name))


def test_a_workbook_with_a_broken_sheet(tmp_path):
    counts().to_excel(tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as whole, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as broken:
        for name in whole.namelist():
            broken.writestr(name, whole.read(name)[: -300 if "sheet1" in name else None])
    with pytest.raises(ValueError, match="not a complete xlsx"):
        read(tmp_path / "b.xlsx")


def test_labels_and_ids_stay_text(save):
    table = (
        "id,cluster,line,code,rin,genotype\na,1.10,1.1,12345678901234567,6,null\nb,1.2,1.10,12345678901234568,6.0,wt\n"
    )
    assert read(save(TWO.format("a", "b")), save(table, "s.csv")).obs.to_dict("list") == {
        "cluster": ["1.10", "1.2"],
        "line": ["1.1", "1.10"],
        "code": ["12345678901234567", "12345678901234568"],
        "rin": [6, 6],
        "genotype": ["null", "wt"],
    }
    flies = read(save("gene_id,symbol,a,b\nFBgn0036414,nan,1,2\nFBgn0002917,na,3,4\nFBgn01,NA,5,6\n"))
    assert list(flies.var["gene_symbol"].dropna()) == ["nan", "na"]
    assert list(read(save("gene,a,b\nnan,1,2\nna,3,4\n")).var_names) == ["nan", "na"]


def test_one_cell_of_text_among_numbers_is_reported(save):
    samples = pd.DataFrame({"id": counts().columns, "age": ["61", "90+", "45", "70"]})
    with pytest.warns(UserWarning, match=r"'age' holds numbers, but also '90\+'"):
        read(save(counts().to_csv()), samples)


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (("X101", "X7.B"), ("101", "7-B")),
        (("101", "102"), ("X101", "X102")),
        (("aln/a1.bam", "aln/a1.2.sorted.bam"), ("a1", "a1.2")),
        (("a1_Aligned.sortedByCoord.out.bam", "a2Aligned.out.bam"), ("a1", "a2")),
        (("out/a1/Aligned.out.bam", "out/a2/Aligned.out.bam"), ("a1", "a2")),
        (("X1", "1"), ("X1", "1")),
    ],
)
def test_ids_that_a_program_changed(save, names, ids):
    adata = read(save(TWO.format(*names)), save(f"sample,tissue\n{ids[1]},liver\n{ids[0]},lung\n", "s.csv"))
    assert adata.obs["tissue"].to_dict() == dict(zip(names, ["lung", "liver"], strict=True))


def test_row_numbers_are_no_ids(save):
    path = save(TWO.format(1, 2))
    with pytest.warns(UserWarning, match="not in the sample table"):
        adata = read(path, save(",animal,tissue\n1,2,liver\n2,7,lung\n", "s.csv"))
    assert adata.obs["tissue"].dropna().to_dict() == {"2": "liver"}
    samples = save(",animal,tissue\n1,m2,liver\n2,m1,lung\n", "s.csv")
    with pytest.raises(ValueError, match=r"only the row numbers.*sample_key='column_1'"):
        read(path, samples)
    assert list(read(path, samples, sample_key="column_1").obs["tissue"]) == ["liver", "lung"]


def test_aliquots_find_their_patient_or_their_sample(save):
    aliquots = [f"TCGA-ZZ-0001-{sample}A-11R-A000-07" for sample in ("01", "11")]
    path = save(TWO.format(*aliquots))
    obs = read(path, save("patient,stage\nTCGA-ZZ-0002,I\nTCGA-ZZ-0001,II\n", "s.csv")).obs
    assert obs.to_dict("list") == {"donor": ["TCGA-ZZ-0001"] * 2, "stage": ["II", "II"]}
    with pytest.warns(UserWarning, match="1 of the 2 samples"):
        obs = read(path, save("patient,sample,type\nTCGA-ZZ-0001,TCGA-ZZ-0001-11,normal\n", "s.csv")).obs
    assert obs["type"].dropna().to_dict() == {aliquots[1]: "normal"}
    samples = pd.DataFrame({"barcode": aliquots, "type": ["tumour", "normal"]})
    assert list(read(save(TWO.format("TCGA.ZZ.0001.11", "TCGA.ZZ.0001.01")), samples).obs["type"]) == [
        "normal",
        "tumour",
    ]
    with pytest.raises(ValueError, match="None of the 2 samples"):
        read(save(TWO.format("S10", "S11")), save("id,type\nS1,tumour\n", "s.csv"))
