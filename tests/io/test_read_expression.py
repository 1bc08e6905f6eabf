import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from scipy import sparse

import transnet as tn
from transnet.io._read.tables import sources

pytestmark = pytest.mark.filterwarnings("ignore:.*zarr:UserWarning")

CLEAN = "gene,s1,s2,s3\nTP53,1.5,2,1422.25\nSOX2,NA,0,6\n"
VALUES = [[1.5, np.nan], [2, 0], [1422.25, 6]]
GCT = (
    "#1.2\n3\t3\nName\tDescription\tGTEX-A-1\tGTEX-A-2\tGTEX-B-1\n"
    "ENSG00000141510.16\tTP53\t1\t2\t3\nENSG00000181449.3\tSOX2\t10\t20\t30\nENSG00000163631.1\tALB\t100\t200\t300\n"
)
ATTRIBUTES = (
    "SAMPID\tSMRIN\tSMTSD\nGTEX-B-1\t7.5\tBrain - Cortex\nGTEX-C-1\t\tSkin\n"
    "GTEX-A-2\t6\tLung\nGTEX-A-1\t\tBrain - Caudate (basal ganglia)\n"
)


SAME_TABLE = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "european": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1422", "1.422"),
    "thousands": CLEAN.replace("1422.25", '"1,422.25"'),
    "title and empty rows": "Study 7, second run\n,,,\n" + CLEAN.replace("\nS", "\n\nS") + ",,,\n",
    "two header rows": "Genes,Controls,,Cases\n" + CLEAN,
    "spaces and trailing separators": CLEAN.replace(",", " , ").replace("\n", ",\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "one trailing separator": CLEAN.replace(".25", ".25,,"),
    "remarks": "# a, b, c, d\n" + CLEAN.replace("\nS", '\n# checked, twice, by, me\n#say "when\nS') + "#end",
    "padded quotes": CLEAN.replace("s2", ' "s2" ').replace("TP53", ' "TP53"'),
    "aligned": "gene   s1  s2  s3\n TP53  1.5 2   1422.25 \nSOX2   NA  0   6\n",
    "spaces and a remark": CLEAN.replace(",", " ") + "# it is done\n",
    "a cell of two lines": 'gene,note,s1,s2,s3\nTP53,"a,\nb",1.5,2,1422.25\nSOX2,c,NA,0,6\n',
    "a title of two lines": 'gene,"my\nnote",s1,s2,s3\nTP53,a,1.5,2,1422.25\nSOX2,c,NA,0,6\n',
    "stray quotes": 'gene,note,s1,s2,s3\nTP53,"putative,1.5,2,1422.25\nSOX2,unit B",NA,0,6\n',
    "filtered row numbers": ",gene,s1,s2,s3\n17,TP53,1.5,2,1422.25\n4,SOX2,NA,0,6\n",
    "statistics": "gene,StartPosition,s1,s2,s3,padj\nTP53,7661779,1.5,2,1422.25,0.1\nSOX2,181711925,NA,0,6,1\n",
    "a row of units": CLEAN.replace("\nT", "\ngene_id,normalized_count,normalized_count,normalized_count\nT"),
    "total": CLEAN + "Total,1.5,2,1428.25\n",
    "R write.table": '"s1" "s2" "s3"\n"TP53" 1.5 2 1422.25\n"SOX2" NA 0 6\n',
    "R write.csv": '"","gene","s1","s2","s3"\n"1","TP53",1.5,2,1422.25\n"2","SOX2",NA,0,6\n',
    "names last": "s1,s2,s3,Gene\n1.5,2,1422.25,TP53\n,0,6,SOX2\n",
    "genes in columns": ",TP53,SOX2,tissue\ns1,1.5,,a\ns2,2,0,b\ns3,1422.25,6,b\n",
    "featureCounts": "# v2\nGeneid\tChr\tLength\ts1\ts2\ts3\nTP53\t17;17\t9\t1.5\t2\t1422.25\nSOX2\t3\t8\t\t0\t6\n",
    "bed": "#chr\tstart\tend\tid\ts1\ts2\ts3\n17\t1\t2\tTP53\t1.5\t2\t1422.25\n3\t4\t5\tSOX2\tNA\t0\t6\n",
    "gct from a spreadsheet": "#1.2,,,,\n2,3,,,\nNAME,Description,s1,s2,s3\nTP53,na,1.5,2,1422.25\nSOX2,na,,0,6\n",
    "gct 1.3 from GTEx": "#1.3\n2\t4\t0\t0\nid\tName\ts1\ts2\ts3\n0\tTP53\t1.5\t2\t1422.25\n1\tSOX2\t\t0\t6\n",
}


@pytest.mark.parametrize("form", SAME_TABLE)
@pytest.mark.parametrize("block", [1, 2**20])
def test_one_table_however_it_is_saved(save, form, block, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block)
    adata = tn.io.read_expression(save(SAME_TABLE[form], "data.txt.gz"))
    assert (list(adata.obs_names), list(adata.var_names)) == (["s1", "s2", "s3"], ["TP53", "SOX2"])
    np.testing.assert_array_equal(adata.X, VALUES)


@pytest.mark.parametrize("seed", range(8))
def test_what_pandas_writes_is_read_back_exactly(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 200)
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(70, 9)) * 10.0 ** rng.integers(-9, 9, size=9)
    values[rng.random(values.shape) < 0.1] = np.nan
    table = pd.DataFrame(values, [f"=r<{k}" for k in range(70)], [f'é "{k}", $;' for k in range(9)])
    separator, decimal = [(",", "."), ("\t", "."), (";", ","), ("\t", ",")][seed % 4]
    (table.T if seed > 3 else table).to_csv(tmp_path / "a.csv", sep=separator, decimal=decimal)
    found = tn.io.read_expression(tmp_path / "a.csv", genes_in="rows" if seed > 3 else "columns").to_df()
    assert (list(found.index), list(found.columns)) == (list(table.index), list(table.columns))
    np.testing.assert_array_equal(found, values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",0,", ",#DIV/0!,"), "line 3, column 's2': '#DIV/0!'"),
        (CLEAN[:-3], "line 3 .* 3 cells, not 4.* cut short"),
        (CLEAN.replace("s2", "s1"), "one name: 's1'"),
        (CLEAN.partition("\n")[2], "no header"),
        ("gene;a;b\nTP53;1.234;17\nSOX2;3;4\n", "'1.234' may be a fraction or a number of thousands"),
        ("id,a,b\nx,1,2\ny,3,4\n", "genes_in="),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "no rows"),
        ("probe_1,12,25,31\nprobe_2,3,4,5\n", "no header"),
        ("1,12,25,31\n2,3,4,5\n", "no header"),
        ("case_1,case_2,case_3\n310,52,7\n265,61,9\n", "no names"),
        (CLEAN.replace(",s3", "").replace("NA", "1"), "lack a name"),
        ("gene,exons,M_1,M_2,M_3\nTP53,11,0.11,-0.21,0.05\nMYC,3,0.41,0.02,-0.15\n", "'exons' .* may not be samples"),
        (GCT.replace("3\t3", "56200\t3"), "declares 56200 genes but has 3"),
        ("#1.2\n1\t3\na\tb\tc\tDescription\tName\n1\t2\t3\tna\tTP53\n", "declares 3 samples but has 1"),
        (GCT[:-9], "cut short.* declares 3 genes"),
        (GCT.replace("3\t3", "3\t4"), "declares 4 samples but has 3"),
    ],
)
def test_bad_file_names_the_cause(save, text, message):
    with pytest.raises(ValueError, match=message):
        tn.io.read_expression(save(text))


def test_broken_download(save):
    path = save(GCT, "a.gct.gz")
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(ValueError, match="cut short"):
        tn.io.read_expression(path)
    with pytest.warns(UserWarning, match="declares 9 genes but has 3"):
        assert tn.io.read_expression(save(GCT.replace("3\t3", "9\t3")), allow_truncated=True).n_vars == 3


def test_gct_13_describes_its_samples(save):
    text = "#1.3\n2\t2\t1\t2\nid\tsymbol\ta\tb\ntissue\tna\tlung\tskin\nage\tna\t30\t41\n7\tX\t1\t2\n9\tY\t3\t4\n"
    adata = tn.io.read_expression(save(text), groupby="tissue", groups="skin")
    assert adata.obs.to_dict("index") == {"b": {"tissue": "skin", "age": 41}}
    assert adata.var["gene_symbol"].to_dict() == {"7": "X", "9": "Y"}
    assert adata.X.tolist() == [[2, 4]]


def test_spreadsheet_with_a_date_and_a_repeated_symbol(tmp_path, caplog):
    book = Workbook()
    for row in [["My study"], [], ["Gene", "a", "b"], ["X", 1, 2], ["X", 3, None], [pd.Timestamp("2020-09-02"), 5, 6]]:
        book.active.append(row)
    book.create_sheet("notes", 0).append(["Read me"])
    book.save(tmp_path / "a.xlsx")
    with pytest.warns(UserWarning, match="repeats the genes 'X'"):
        adata = tn.io.read_expression(tmp_path / "a.xlsx")
    np.testing.assert_array_equal(adata.X, [[1, 5], [2, 6]])
    assert adata.var_names[0] == "X"
    assert "look like dates" in caplog.text


@pytest.mark.parametrize(
    "table",
    [
        "Tissues\n\ntissue;RIN;id\nb;7,5;s3\na;NA;s1\nb;6;s2\nc;1;s9\n",
        '"tissue" "RIN"\n"s3" "b" 7.5\n"s1" "a" NA\n"s2" "b" 6\n',
        "id,tissue,RIN\nS3,b,7.5\nS1,a,\nS2,b,6\nS2,b,6\n",
        pd.DataFrame({"tissue": list("bab"), "RIN": [7.5, None, 6]}, ["s3", "s1", "s2"]),
    ],
)
def test_sample_table_is_joined_by_id(save, table):
    adata = tn.io.read_expression(save(CLEAN), save(table, "s.csv") if isinstance(table, str) else table)
    assert list(adata.obs["tissue"]) == list("abb")
    np.testing.assert_array_equal(adata.obs["RIN"], [np.nan, 6, 7.5])


def test_sample_table_that_does_not_fit(save):
    with pytest.warns(UserWarning, match="1 of the 3 samples .* 's2'"):
        adata = tn.io.read_expression(save(CLEAN), save("id,donor\ns1,007\ns3,7\n", "s.csv"))
    assert list(adata.obs["donor"].dropna()) == ["007", "7"]
    with pytest.warns(UserWarning, match="differ only in case"):
        tn.io.read_expression(save(CLEAN), save("id,tissue\ns1,Lung\ns2,lung\ns3,skin\n", "s.csv"))
    with pytest.raises(ValueError, match="None of the 3 samples"):
        tn.io.read_expression(save(CLEAN), save("id,tissue\nx,a\n", "s.csv"))
    with pytest.raises(ValueError, match="disagree for 's1'"):
        tn.io.read_expression(save(CLEAN), save("id,tissue\ns1,a\ns1,b\n", "s.csv"))


def test_gtex_by_pattern_and_gene_set(save, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 5)
    paths = save(GCT, "reads.gct.gz"), save(ATTRIBUTES, "attributes.txt")
    adata = tn.io.read_gtex(*paths, tissues="brain*", gene_set=["SOX2", "GFAP"])
    assert adata.X.tolist() == [[10], [30]]
    assert list(adata.obs["donor"]) == ["GTEX-A", "GTEX-B"]
    assert list(adata.obs["tissue"].cat.categories) == ["Brain - Caudate (basal ganglia)", "Brain - Cortex"]
    assert list(adata.obs["library_size"]) == [111, 333]
    assert adata.var["gene_symbol"].to_dict() == {"ENSG00000181449.3": "SOX2"}
    assert list(adata.uns["gene_set"]["missing"]) == ["GFAP"]
    with pytest.raises(ValueError, match="3 genes are too few"):
        tn.pp.normalize(adata)
    with pytest.raises(ValueError, match="Did you mean 'Lung'"):
        tn.io.read_gtex(*paths, tissues=["Brain*", "Lungs"])
    with pytest.raises(ValueError, match="None of the 1 genes"):
        tn.io.read_gtex(*paths, gene_set=["GFAP"])


def test_one_file_for_each_tissue(save):
    head = "#chr\tstart\tend\tgene_id\tGTEX-A\tGTEX-B\n"
    files = {
        "Lung": save(head + "1\t1\t2\tENSG01.1\t1\t2\n1\t3\t4\tENSG02.1\t3\t4\n", "lung.bed"),
        "Skin/leg": save(head + "X\t5\t6\tENSG03.1\t5\t6\n1\t1\t2\tENSG01.2\t7\t8\n", "skin.bed"),
    }
    adata = tn.io.read_expression(files)
    np.testing.assert_array_equal(adata.X, [[1, 3, np.nan], [2, 4, np.nan], [7, np.nan, 5], [8, np.nan, 6]])
    assert list(adata.obs["donor"]) == ["GTEX-A", "GTEX-B"] * 2
    assert list(adata.obs["tissue"]) == ["Lung"] * 2 + ["Skin/leg"] * 2
    assert adata.obs_names.is_unique
    one = tn.io.read_expression(files, gene_set=["ENSG03"])
    np.testing.assert_array_equal(one.X.ravel(), [np.nan, np.nan, 5, 6])
    assert list(one.obs["library_size"]) == [4, 6, 12, 14]


def test_result_is_written_without_nullable_strings(save, tmp_path):
    adata = tn.io.read_gtex(save(GCT), save(ATTRIBUTES.replace("SMRIN", "a/b"), "s.txt"), gene_set=["SOX2", "ALB"])
    tn.pp.normalize(adata, library_size="sum")
    adata.write_zarr(tmp_path / "a.zarr")
    adata.write_h5ad(tmp_path / "a.h5ad")
    encodings = set()
    with h5py.File(tmp_path / "a.h5ad") as file:
        file.visititems(lambda _, element: encodings.add(element.attrs.get("encoding-type")))
    assert "string-array" in encodings
    assert not encodings & {"nullable-string-array", "null"}


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_part_of_an_anndata_file(tmp_path, form, suffix):
    values = np.random.default_rng(0).poisson(2, size=(6, 200))
    whole = ad.AnnData(form(values), layers={"twice": form(2 * values)}, obsm={"X_hidden": values[:, :2]})
    whole.obs["type"], whole.uns["units"], whole.raw = [1, 2, 3] * 2, "UMI", ad.AnnData(form(values))
    path = tmp_path / f"a.{suffix}"
    getattr(whole, f"write_{suffix}")(path)
    part = tn.io.read_expression(path, groupby="type", groups=[3, 1], gene_set=["150", "7"])
    rows = values[[0, 2, 3, 5]]
    np.testing.assert_array_equal(part.to_df(), rows[:, [7, 150]])
    np.testing.assert_array_equal(part.to_df("twice"), 2 * rows[:, [7, 150]])
    np.testing.assert_array_equal(part.obsm["X_hidden"], rows[:, :2])
    assert list(part.obs["library_size"]) == list(rows.sum(axis=1))
    assert part.uns["units"] == "UMI"
    assert tn.io.read_expression(path).raw.X.sum() == values.sum()


@pytest.mark.parametrize("form", ["rows", "columns", "tissues", "h5ad"])
def test_a_gene_set_keeps_the_most_detected_other_genes(tmp_path, form, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 300)
    for module in ("_data.other_genes", "io._read.tables.matrix"):
        monkeypatch.setattr(f"transnet.{module}.MOST_OTHER_GENES", 10)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 999, (6, 90)), list("abcdef"), [f"gene{j}" for j in range(90)])
    table.iloc[::2, 30:] = 0
    kept = []
    for part in (table, table.iloc[:, rng.permutation(90)]):
        path = tmp_path / ("a.h5ad" if form == "h5ad" else "a.csv")
        if form == "h5ad":
            ad.AnnData(part).write_h5ad(path)
        elif form == "tissues":
            part[:2].T.to_csv(path)
            part[2:].T[::-1].to_csv(tmp_path / "b.csv")
        else:
            (part.T if form == "rows" else part).to_csv(path)
        paths = [path, tmp_path / "b.csv"] if form == "tissues" else path
        adata = tn.io.read_expression(paths, gene_set=["gene3", "gene70"])
        assert (sorted(adata.var_names), list(adata.var.columns)) == (["gene3", "gene70"], [])
        kept.append(set(map(tuple, adata.obsm["other_genes"].T)))
    assert kept[0] == kept[1]
    assert len(kept[0]) == 10
    assert kept[0] < set(map(tuple, table.iloc[:, :30].drop(columns="gene3").to_numpy().T))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_few_columns_of_a_large_file(save, monkeypatch, ending):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 400)
    monkeypatch.setattr(sources, "LARGE_FILE_BYTES", 0)
    table = pd.DataFrame(np.random.default_rng(0).lognormal(size=(80, 12)).round(2)).add_prefix("s").add_prefix("g", 0)
    table[table < 0.3] = np.nan
    text = table.to_csv(index_label="gene", lineterminator=ending).replace("g30", '"g30"').replace("g50", "\ng50")
    for columns in (["s0", "s7"], ["s3", "s11"]):
        pd.testing.assert_frame_equal(
            tn.io.read_expression(save(text), columns=columns).to_df().T,
            table[columns],
            check_index_type=False,
            check_column_type=False,
        )
    for broken, message in (("g70,1,", "line 73 .* 14 cells"), ("g70", "line 73 .* 12 cells")):
        with pytest.raises(ValueError, match=message):
            tn.io.read_expression(save(text.replace("g70,", broken)), columns="s0")
