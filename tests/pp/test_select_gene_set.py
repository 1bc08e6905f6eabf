from importlib.resources import files

import anndata as ad
import numpy as np
import pytest

import transnet as tn

SOX2, LHX6 = "ENSG00000181449", "ENSG00000106852"


def selected(names, gene_set, symbols=None, **options):
    adata = ad.AnnData(np.ones((2, len(names))))
    adata.var_names = names
    if symbols:
        adata.var["gene_symbols"] = symbols
    tn.pp.select_gene_set(adata, gene_set, **options)
    return adata


@pytest.mark.parametrize("term", ["GO:0021953", " go_0021953", "Central nervous system neuron differentiation"])
def test_go_term_has_its_descendants_but_not_its_regulators(term):
    # Bioconductor lists 174 genes; B2M and HES5 are among them only through "regulates".
    adata = selected(["ALB", "LHX6", "B2M", "HES5", "DCC"], term)
    record = adata.uns["gene_set"]
    assert list(adata.var_names) == ["LHX6", "DCC"]
    assert (record["go_id"], record["go_release"]) == ("GO:0021953", "2022-07-01")
    assert (len(record["genes"]), len(record["missing"])) == (172, 170)


def test_alternative_id_finds_its_term():
    assert selected(["SOX9"], "GO:0019952").uns["gene_set"]["go_id"] == "GO:0000003"


def test_the_tables_are_compact_and_carry_their_credit():
    folder = files("transnet._genes").joinpath("data")
    assert sum(len(file.read_bytes()) for file in folder.iterdir()) < 3.5e6
    assert "Marc Carlson" in folder.joinpath("NOTICE").read_text("utf-8")
    assert "Artistic License 2.0" in folder.joinpath("Artistic-2.0").read_text("utf-8")


def test_symbols_and_ids_find_each_other():
    assert list(selected(["x", f"{LHX6}.15"], "GO:0021953").var_names) == [f"{LHX6}.15"]
    assert list(selected(["x", "SOX2"], [f"{SOX2}.3"]).var_names) == ["SOX2"]
    assert list(selected(["x", f"{SOX2}.4"], [f"{SOX2}.3"]).var_names) == [f"{SOX2}.4"]
    assert list(selected(["x", "y"], [" sox2", None], symbols=["ALB", "SOX2"]).var_names) == ["y"]


def test_dots_and_case_tell_other_genes_apart():
    assert list(selected(["AL627309.1", "AL627309.2", "dl", "Dl"], ["AL627309.2", "Dl"]).var_names) == [
        "AL627309.2",
        "Dl",
    ]


def test_collisions_and_dates_are_reported(caplog):
    names = ["ENSG00000182378.14", "ENSG00000182378.14_PAR_Y", "2-Sep"]
    adata = selected(names, ["PLCXD1", "SEPT2"])
    assert list(adata.var_names) == names[:2]
    assert list(adata.uns["gene_set"]["repeated"]) == ["PLCXD1"]
    assert "lack 'SEPT2'" in caplog.text
    assert "look like dates: '2-Sep'" in caplog.text


@pytest.mark.parametrize(
    ("names", "gene_set", "message"),
    [
        (["DCC"], "GO:0000005", "obsolete ribosomal chaperone"),
        (["DCC"], "GO:002195", "Did you mean 'GO:002195"),
        (["DCC"], "neuron differentiatio", "Did you mean 'neuron differentiation'"),
        (["ALB"], "GO:0021953", "None of the 172 genes"),
        (["Dcc", "Lhx6"], "GO:0021953", "table is human"),
        (["DCC"], [], "empty"),
        (["DCC"], "typo.gmt", "no file 'typo.gmt'"),
    ],
)
def test_refusals(names, gene_set, message):
    with pytest.raises(ValueError, match=message):
        selected(names, gene_set)


@pytest.mark.parametrize("gene", ["SOX2", "sox2", f"{SOX2}.3", "6657", 6657.0, "SOX2|6657"])
@pytest.mark.parametrize(
    "names",
    [
        ["ALB", "SOX2"],
        ["ENSG00000163631", SOX2],
        ["213", "6657"],
        ["?|100130426", "SOX2|6657"],
        ["ALB (213)", "SOX2 (6657)"],
        ["ENSG00000163631.1_ALB", f"{SOX2}.1_SOX2"],
    ],
)
def test_any_name_of_a_gene_finds_any_other(tmp_path, names, gene):
    (tmp_path / "a.csv").write_text(f"gene,a\n{names[0]},1\n{names[1]},2\n")
    assert list(selected(names, [gene]).var_names) == names[1:]
    assert tn.io.read_expression(tmp_path / "a.csv", gene_set=[gene]).X.tolist() == [[2]]


def test_row_numbers_are_no_entrez_ids():
    numbers = list(map(str, range(7000)))
    assert list(selected(numbers, ["6657"], symbols=["SOX2", *(f"g{k}" for k in numbers[1:])]).var_names) == ["0"]
    with pytest.raises(ValueError, match="None of the 1 genes"):
        selected(numbers, ["SOX2"])


def test_inexact_matches_are_reported_and_pick_no_other_gene(caplog):
    names = ["HLA.DRB1", "X1700001C19Rik", "C9ORF72", "dl", "h", "N"]
    adata = selected(names, ["HLA-DRB1", "1700001C19Rik", "C9orf72", "Dl", "H", "N"])
    assert list(adata.var_names) == [*names[:3], "N"]
    assert "ignoring case: 'C9orf72 = C9ORF72'" in caplog.text
    assert len(adata.uns["gene_set"]["inexact"]) == 3


def test_a_selection_by_ids_gets_its_symbols():
    adata = selected([f"{SOX2}.3", "x", "y"], ["SOX2", "x"])
    assert list(adata.var["gene_symbol"]) == ["SOX2", "x"]


@pytest.mark.parametrize(
    ("own", "asked"),
    [
        ("ATP5A1", "ATP5F1A"),
        ("ATP5F1A", "atp5a1"),
        ("ATP5A1", "ENSG00000152234"),
        ("ENSG00000152234", "ATP5A1"),
        ("MT-ND5", "ND5"),
        ("CYTB", "MT-CYB"),
        ("KIAA2026", "BRD10"),
        ("DNAAF19", "CCDC103"),
        ("DDR1 /// MIR4640", "MIR4640"),
        ("HBA1;HBA2", "HBA1"),
        ("HBA2", "HBA1; HBA2"),
    ],
)
def test_every_function_finds_a_gene_by_a_former_or_a_joined_symbol(own, asked, tissues, tmp_path):
    assert list(selected(["TP53", own, "MYC"], [asked]).var_names) == [own]
    adata = tissues[:, :4].copy()
    adata.var_names = [own, "TP53", "MYC", "KIT"]
    adata.to_df().T.to_csv(tmp_path / "a.csv")
    assert list(tn.io.read_expression(tmp_path / "a.csv", gene_set=[asked]).var_names) == [own]
    tn.tl.network(adata, "tissue", target="target", around=asked)
    assert set(tn.get.edges(adata, gene=asked, fdr=1)["gene_a"]) == {own}
    assert tn.get.edges(adata, known=[(asked, "TP53")], fdr=1)["known"].sum() == 1
    reference = tissues[:, :4].copy()
    reference.var_names, reference.obs["tissue"] = [asked.upper(), "TP53", "MYC", "KIT"], "public"
    joined = tn.pp.combine({"ours": adata, "public": reference}, "tissue", units="log")
    assert np.isfinite(joined.X).all()


def test_an_alias_of_several_genes_is_reported_and_never_guessed(caplog):
    assert list(selected(["GARS", "TP53", "MYC"], ["GARS1", "TP53"]).var_names) == ["TP53"]
    assert list(selected(["GARS1", "TP53", "MYC"], ["GARS", "TP53"]).var_names) == ["TP53"]
    assert caplog.text.count("'GARS' is an alias of 'GARS1', 'GART'") == 2


@pytest.mark.parametrize(
    ("alias", "nuclear", "mitochondrial"), [("COX2", "PTGS2", "MT-CO2"), ("COX1", "PTGS1", "MT-CO1")]
)
def test_ncbis_name_of_a_mitochondrial_gene_is_an_alias(alias, nuclear, mitochondrial, caplog):
    assert list(selected([nuclear, mitochondrial, "TP53"], [alias, "TP53"]).var_names) == ["TP53"]
    assert f"'{alias}' is an alias of '{mitochondrial}', '{nuclear}'" in caplog.text
    for asked in (nuclear, mitochondrial):
        assert list(selected([alias, "TP53", "MYC"], [asked, "TP53"]).var_names) == ["TP53"]
    # Beside ND5, it is NCBI's name.
    assert list(selected([nuclear, mitochondrial, "MT-ND5"], [alias, "ND5"]).var_names) == [mitochondrial, "MT-ND5"]
    assert list(selected([nuclear, alias, "ND5"], "GO:0006119").var_names) == [alias, "ND5"]
