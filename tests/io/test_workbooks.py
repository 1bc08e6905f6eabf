"""Workbooks as Excel saves them."""

import re
from zipfile import ZipFile

import pytest
from openpyxl import Workbook
from openpyxl.chart import BarChart

import transnet as tn

read = tn.io.read_expression
MATRIX = "gene,S1,S2,S3,S4\nTP53,1,2,3,4\nMYC,4,5,6,7\n"


@pytest.fixture
def book(tmp_path):
    def write(rows, *merged):
        book = Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def test_a_merged_cell_holds_for_all_of_its_rows(book, save):
    rows = [["My study"], ["sample", "donor", "age"], ["S1", "A", 30], ["S2"], ["S3", "B", 41], ["S4"]]
    obs = read(save(MATRIX), book(rows, "A1:C1", "B3:B4", "B5:B6", "C3:C4", "C5:C6")).obs
    assert obs.to_dict("list") == {"donor": list("AABB"), "age": [30, 30, 41, 41]}


def test_a_merged_cell_holds_for_all_of_its_columns(book):
    rows = [["gene", "S1", "S2", "S3", "S4"], ["tissue", "liver", None, "lung"], ["TP53", 1, 2, 3, 4], ["MYC", *"4567"]]
    assert list(read(book(rows, "B2:C2", "D2:E2")).obs["tissue"]) == ["liver", "liver", "lung", "lung"]


def test_merged_headings_above_the_header(book, save):
    rows = [["sample", "Clinical"], [None, "age", "sex"], *([f"S{k}", 30 + k, "f"] for k in range(1, 5))]
    assert list(read(save(MATRIX), book(rows, "A1:A2", "B1:C1")).obs["age"]) == [31, 32, 33, 34]


def test_numbers_as_ids_and_escaped_characters(book, save):
    samples = book([["id", "tissue"], [101, "liver"], [102, "liver_x000D_"]])
    assert read(save("gene,101,102\nTP53,1,2\n"), samples).obs["tissue"].to_dict() == {"101": "liver", "102": "liver"}


def test_a_point_may_mark_thousands_only_in_text(book):
    assert read(book([["gene", "a", "b"], ["TP53", 11.792, 987]])).X.tolist() == [[11.792], [987]]
    path = book([["gene", "a", "b"], ["TP53", "11.792", 987]])
    with pytest.raises(ValueError, match="thousands"):
        read(path)
    assert read(path, decimal=",").X.tolist() == [[11792], [987]]


def test_an_error_is_no_missing_value(book):
    with pytest.raises(ValueError, match="line 3, column 'b': '#DIV/0!'"):
        read(book([["gene", "a", "b"], ["TP53", 1, "#N/A"], ["MYC", 3, "#DIV/0!"]]))


def test_sheets_without_a_table_are_passed_over(tmp_path):
    book = Workbook()
    book.create_chartsheet("figure").add_chart(BarChart())
    counts = book.create_sheet("counts")
    for row in (["gene", "a"], ["TP53", 1]):
        counts.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx").X.tolist() == [[1]]
    with pytest.raises(ValueError, match="no rows"):
        read(tmp_path / "a.xlsx", sheet="Sheet")


def test_a_strict_workbook(book, tmp_path):
    with ZipFile(book([["gene", "a"], ["TP53", 1]])) as parts, ZipFile(tmp_path / "strict.xlsx", "w") as strict:
        for name in parts.namelist():
            usual = rb"schemas\.openxmlformats\.org/(spreadsheetml|officeDocument)/2006"
            strict.writestr(name, re.sub(usual, rb"purl.oclc.org/ooxml/\1", parts.read(name)))
    assert read(tmp_path / "strict.xlsx").to_df().to_dict() == {"TP53": {"a": 1}}


def test_a_written_name_that_looks_like_an_escape(tissues, tmp_path):
    tissues.var_names = ["clone_x1234_a", *tissues.var_names[1:]]
    tn.tl.network(tissues, "tissue", target="target")
    tn.io.write_network(tissues, tmp_path / "a.xlsx", table="nodes")
    assert "clone_x1234_a" in tn.io.read_gene_sets(tmp_path / "a.xlsx")["a"]
