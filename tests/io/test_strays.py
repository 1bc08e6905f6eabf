"""Rows and columns that are no samples or genes, and tables that hold no matrix of expression."""

import h5py
import numpy as np
import pandas as pd
import pytest

import transnet as tn

read = tn.io.read_expression
GENES = ["TP53", "MDM2", "MYC", "EGFR", "GRB2", "BRCA1", "BARD1", "CDK4", "CCND1", "KIT", "VARS", "MAX"]
SAMPLES = [f"S{i}" for i in range(8)]
AGES = [34, 71, 58, 45, 62, 39, 80, 53]


@pytest.fixture
def table():
    """Genes by samples."""
    values = np.random.default_rng(0).normal(np.linspace(4, 11, len(GENES)), 0.4, (8, len(GENES))).round(2)
    return pd.DataFrame(values.T, GENES, SAMPLES)


@pytest.fixture(params=["rows", "columns"])
def written(request, save):
    """Saves genes by samples either way round."""
    if request.param == "rows":
        return lambda table: save(table.to_csv(index_label="gene"))
    return lambda table: save(table.T.to_csv(index_label="sample"))


def assert_is(adata, table):
    assert (list(adata.var_names), list(adata.obs_names)) == (list(table.index), list(table.columns))
    np.testing.assert_array_equal(adata.X.T, table)


def with_row(table, name, cells, first):
    row = pd.DataFrame([cells], [name], table.columns, object)
    return pd.concat([row, table] if first else [table, row])


@pytest.mark.parametrize("title", ["Mean", "median", "SD", "Max", "rowSums", "Std. Dev.", "LOD", "logFC", "length"])
def test_a_statistic_is_no_sample(table, written, title):
    assert_is(read(written(table.assign(**{title: table.mean(axis=1)}))), table)


@pytest.mark.parametrize("title", ["unmapped", "Unassigned reads", "Average", "CON__P02768", "RIN", "Age (years)"])
def test_a_tally_or_a_covariate_is_no_gene(table, written, title):
    assert_is(read(written(with_row(table, title, AGES, first=False))), table)


def test_what_stands_before_the_genes_describes_the_samples(table, written):
    path = written(with_row(with_row(table, "smoker", ["yes", "no"] * 4, first=True), "age", AGES, first=True))
    assert_is(adata := read(path), table)
    assert adata.obs.to_dict("list") == {"age": AGES, "smoker": ["yes", "no"] * 4}
    assert_is(read(path, groupby="smoker", groups="no"), table.iloc[:, 1::2])


@pytest.mark.parametrize(("title", "first"), [("score", True), ("days in culture", False), ("visits", False)])
def test_an_unknown_word_among_the_genes_is_refused(table, written, title, first):
    with pytest.raises(ValueError, match=f"'{title}' .* may not be genes"):
        read(written(with_row(table, title, AGES, first)))


def test_rows_that_are_genes_after_all(table, save):
    for genes in ([*GENES[:-1], "tdTomato"], ["sd", "se", "cv", "rin", "Max", *"abcdefg"]):
        assert_is(read(save((renamed := table.set_axis(genes)).to_csv(index_label="gene"))), renamed)
    path = save(with_row(table, "score", AGES, first=True).to_csv(index_label="gene"))
    assert read(path, name_column="gene").n_vars == len(GENES) + 1


@pytest.mark.parametrize(("title", "how"), [("Mittelwert", "mean"), ("spread", "std"), ("mean_of_S1_S2", "max")])
def test_a_statistic_under_an_unknown_title(table, written, title, how):
    path = written(table.assign(**{title: table.agg(how, axis=1).round(2)}))
    with pytest.raises(ValueError, match=f"'{title}' .* may not be samples"):
        read(path)


def test_the_mean_of_a_group_and_a_blank(table, written):
    with pytest.raises(ValueError, match=r"'treated', 'water' .* may not be samples"):
        read(written(table.assign(treated=table.iloc[:, 4:].mean(axis=1).round(2), water=table["S0"] / 9)))


def test_a_row_of_groups_above_the_names(save):
    adata = read(save("group,ctl,ctl,trt\ngene,a,b,c\nTP53,1,2,3\nMYC,4,5,6\n"))
    assert adata.obs["group"].to_dict() == {"a": "ctl", "b": "ctl", "c": "trt"}
    assert adata.X.T.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_the_sample_table_knows_a_dog_named_max(table, written):
    table = table.rename(columns={"S7": "Max"})
    assert_is(read(written(table), pd.DataFrame({"dog": table.columns, "breed": "pug"})), table)


@pytest.mark.parametrize(
    "names",
    [
        ["Start", *(f"Week{k}" for k in range(6)), "End"],
        ["AB", "SD", "MT", "CV", "SE", "GC", "Mean", "length"],
        [f"{level}_{k}" for level in ("low", "average") for k in range(4)],
        ["control", *SAMPLES[1:]],
    ],
)
def test_what_the_user_names_is_a_sample(table, written, names):
    path = written(table := table.set_axis(names, axis=1))
    assert_is(read(path, pd.DataFrame({"sample": names, "tissue": "skin"})), table)
    with pytest.raises(ValueError, match=r"may not be samples.*(columns|name_column)="):
        read(path)


def test_a_title_or_a_pattern_takes_any_column(table, save):
    path = save((table := table.rename(columns={"S0": "Mean", "S1": "SD"})).to_csv(index_label="gene"))
    for columns in (list(table), ["*", "Mean", "SD"], ["M*", "S*"]):
        assert_is(read(path, columns=columns), table)


def test_a_column_that_is_set_aside_is_reported_with_its_option(table, save, caplog):
    assert_is(read(save(table.assign(length=900).to_csv(index_label="gene"))), table)
    assert "columns=['*', 'length']" in caplog.text


def test_what_the_sample_table_lacks_is_left_out(table, written):
    path = written(table.assign(Mittelwert=table.mean(axis=1)))
    with pytest.warns(UserWarning, match="left out: 'S7', 'Mittelwert'"):
        assert_is(read(path, pd.DataFrame({"sample": SAMPLES[:7], "tissue": "skin"})), table.iloc[:, :7])


def test_samples_named_as_the_positions_are(save):
    path = save("Geneid,Chr,Start,End,a,b,c\nTP53,17,5,9,1,2,3\nMYC,8,5,9,3,4,5\n")
    samples = pd.DataFrame({"id": list("abc"), "time": ["Start", "Middle", "End"]})
    assert list(read(path).obs_names) == list("abc")
    with pytest.warns(UserWarning, match="left out: 'Start', 'End'"):
        assert list(read(path, samples).obs_names) == list("abc")


@pytest.mark.parametrize("gene", ["SE", "RIN", "CV", "Sum"])
def test_a_short_title_between_genes_is_a_gene(table, written, gene):
    genes = ["AGO1", "DCL1", "FLC", "HYL1", "PHYB", gene, "SOC1", "TOC1", "WUS"]
    assert_is(read(written(table := table[:9].set_axis(genes))), table)


def test_a_short_title_after_the_genes_is_refused(table, written):
    with pytest.raises(ValueError, match=r"'SE' .* may not be genes"):
        read(written(with_row(table, "SE", AGES, first=False)))


def test_name_column_takes_a_short_title_for_a_gene(table, save, caplog):
    path = save((table := table.set_axis(["RIN", *GENES[1:-1], "PMI"])).to_csv(index_label="gene"))
    assert_is(read(path), table[1:-1])
    assert caplog.text.count("name_column=") == 2
    assert_is(read(path, name_column="gene"), table)


def test_name_column_makes_no_sample_of_a_statistic(table, save):
    assert_is(read(save(table.assign(SD=0.4).T.to_csv(index_label="sample")), name_column="sample"), table)


def test_the_flys_words_are_genes(table, written):
    genes = ["abd-A", *(f"CG{k}" for k in range(1000, 1009)), "white", "zipper"]
    assert_is(read(written(table := table.set_axis(genes))), table)


@pytest.mark.parametrize("alternating", [True, False])
@pytest.mark.parametrize("kind", ["p-values", "beads"])
def test_a_second_value_for_each_sample(table, written, kind, alternating):
    rng = np.random.default_rng(0)
    second = rng.uniform(size=table.shape) if kind == "p-values" else rng.integers(5, 40, table.shape)
    both = table.join(pd.DataFrame(second, GENES).add_prefix("Det_"))
    with pytest.raises(ValueError, match=r"'Det_0', 'Det_1'.* may not be samples: they hold (numbers from 0|whole)"):
        read(written(both.iloc[:, np.arange(16).reshape(2, 8).T.ravel()] if alternating else both))


def test_tumours_and_normals_in_turn_are_samples(table, written):
    table.columns = [f"{kind}{k}" for k in range(4) for kind in "TN"]
    table.iloc[:, ::2] *= 2
    assert_is(read(written(table)), table)


def test_an_id_may_spell_a_statistic(table, written):
    table.columns = [f"GTEX-A-{code}" for code in ("48FDR", "AVG12", "CPM3A", "TPM7C", "12345", "A2345", "B2345", "C")]
    assert_is(read(written(table)), table)


def test_of_several_probes_the_highest_is_kept(save):
    path = save(
        "probe,Gene,a,b\n1_at,TP53,1,2\n2_at,MYC,9,NA\n3_at,TP53,5,4\n4_at,MYC,1,1\n5_at,---,1,1\n6_at,---,1,2\n"
    )
    with pytest.warns(UserWarning, match="repeats the genes 'TP53', 'MYC', as"):
        assert list(read(path).var_names) == ["3_at", "4_at", "5_at", "6_at"]
    with pytest.warns(UserWarning, match="repeats the genes 'TP53', as"):
        assert read(path, gene_set=["TP53"]).to_df().to_dict("list") == {"3_at": [5, 4]}
    with pytest.warns(UserWarning, match="repeats the genes"):
        assert read(path, name_column="Gene")[:, "TP53"].X.tolist() == [[5], [4]]
    assert read(path, name_column="probe").n_vars == 6
    assert read(save("gene_id,symbol,a,b\nENSG01,TBCE,1,2\nENSG02,TBCE,3,4\n")).n_vars == 2


def test_a_matrix_of_correlations(table, save):
    for square in (table.corr(), table.T.corr()):
        with pytest.raises(ValueError, match="same names for its rows and its columns"):
            read(save(square.to_csv()))


@pytest.mark.parametrize("order", ["Assay", "SampleID"])
@pytest.mark.parametrize("columns", [["SampleID", "Panel", "Assay", "NPX"], ["Assay", "SampleID", "NPX"]])
def test_a_row_for_each_value(save, order, columns):
    pairs = pd.MultiIndex.from_product([[f"A{i}" for i in range(70)], GENES[:3]], names=["SampleID", "Assay"])
    long = pairs.to_frame(index=False).assign(Panel="Oncology", NPX=1.5).sort_values(order)
    with pytest.raises(ValueError, match="long table, with a row for each pair of"):
        read(save(long[columns].to_csv(index=False)))


def test_formats_that_are_not_read_are_named(save, tmp_path):
    text = "<Header>\nFileVersion,1.7\n</Header>\n<Code_Summary>\nCodeClass,Name,Count\nEndogenous,TP53,5\n"
    for path in (file := save(text, "run/a.RCC"), file.parent):
        with pytest.raises(ValueError, match="NanoString"):
            read(path)
    with h5py.File(tmp_path / "a.h5", "w") as store:
        store["data/expression"], store["meta/genes/symbol"] = [[1]], [b"TP53"]
    with pytest.raises(ValueError, match=r"not one of 10x Genomics: it holds 'data', 'meta', as those of ARCHS4"):
        read(tmp_path / "a.h5")


def test_maxquants_protein_groups(save):
    path = save(
        "Protein IDs\tGene names\tPeptide counts (all)\tIntensity\tLFQ intensity a\tLFQ intensity b\tid\n"
        "P1;P2\tTP53\t7;2\t90\t40\t50\t0\nP3\tMYC\t3\t70\t30\t40\t1\nREV__P4\t\t1\t3\t1\t2\t2\n"
    )
    with pytest.raises(ValueError, match=r"'Peptide counts \(all\)', 'Intensity' .* more than one kind of measure"):
        read(path)
    assert read(path, columns="LFQ*").X.tolist() == [[40, 30], [50, 40]]


def test_a_word_among_numbers_is_not_blamed_on_decimal_marks(save):
    with pytest.raises(ValueError, match=r"^(?!.*decimal).*'ND' is not a number.*the row 'MYC'"):
        read(save("gene,a,b\nTP53,1.5,2\nMYC,ND,3\n"))


@pytest.mark.parametrize(("separator", "name"), [(" ", "TP53|7157"), (",", "TP53|7157"), (" ", "HBA1;HBA2")])
def test_a_name_may_hold_another_separator(save, separator, name):
    adata = read(save(f"a b\n{name} 1.5 2\n{name}1 3 4\n".replace(" ", separator)), genes_in="rows")
    assert adata.to_df()[name].to_dict() == {"a": 1.5, "b": 2}
