import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats

import transnet as tn

DONOR = np.arange(80) // 2


def blom(values):
    return stats.norm.ppf((stats.rankdata(values) - 3 / 8) / (len(values) + 1 / 4))


def row(adata, trait, module="M1"):
    return tn.get.traits(adata, trait).set_index("module").loc[module]


def test_a_trait_is_tested_between_donors_given_the_covariates(with_modules):
    scores, age = tn.get.module_scores(with_modules), np.random.default_rng(0).normal(size=40)
    means = scores["M1"].groupby(DONOR).mean().to_numpy()
    age = np.where(np.arange(40) < 4, np.nan, age + means)
    with_modules.obs["age"] = age[DONOR]

    def pvalue(trait, score):
        design = np.column_stack([trait[::2], np.ones(36), np.arange(4, 40) % 3 == 0])
        slopes, [squares] = np.linalg.lstsq(design, score.reshape(-1, 2).mean(axis=1))[:2]
        return 2 * stats.t.sf(abs(slopes[0] / np.sqrt(squares / 33 * np.linalg.inv(design.T @ design)[0, 0])), 33)

    values = age[DONOR][8:], scores["M1"].to_numpy()[8:]
    for adata in (with_modules, with_modules[::-1].copy()):
        found = row(adata, "age")
        assert (found["n_samples"], found["level"], found["corr"] > 0) == (36, "", True)
        assert found["pval"] == pytest.approx(max(pvalue(*values), pvalue(*map(blom, values))))


def test_a_trait_that_varies_within_donors_gets_the_paired_test(with_modules):
    with_modules.obs["dose"], scores = ["control", "treated"] * 40, tn.get.module_scores(with_modules)["M1"]
    found, expected = row(with_modules, "dose"), stats.ttest_rel(scores[1::2], scores[::2])
    assert (found["level"], found["n_samples"], np.sign(found["corr"])) == ("treated", 40, np.sign(expected.statistic))
    assert found["pval"] == pytest.approx(max(expected.pvalue, stats.ttest_rel(*blom(scores).reshape(-1, 2).T).pvalue))


def test_a_covariate_that_varies_within_donors_is_taken_out_of_the_paired_test(with_modules):
    rng = np.random.default_rng(0)
    with_modules.obs["quality"] = quality = np.tile([0, 1], 40) + rng.normal(0, 0.3, 80)
    with_modules.obs["dose"] = ["control", "treated"] * 40
    with_modules.X[:, :30] += 4 * quality[:, None]
    pvalues = []
    for covariates in (None, "quality"):
        tn.tl.network(with_modules, "tissue", donor_key="donor", covariates=covariates)
        tn.tl.modules(with_modules)
        pvalues.append(row(with_modules, "dose")["pval"])
    assert pvalues[0] < 1e-10 < 0.05 < pvalues[1]


def test_levels_and_missing_labels(with_modules):
    with_modules.obs["stage"] = pd.Categorical(np.array(["I", "II", "III", None])[DONOR % 4], ["I", "II", "III", "IV"])
    with_modules.obs["smokes"] = DONOR % 2 == 0
    table = tn.get.traits(with_modules, ["stage", "smokes"])
    assert table.groupby("level")["n_samples"].first().to_dict() == {"I": 30, "II": 30, "III": 30, "True": 40}
    np.testing.assert_allclose(table["qval"], stats.false_discovery_control(table["pval"]))


@pytest.mark.parametrize(
    ("trait", "message"),
    [
        ("batch", "covariates account for it"),
        ("tissue", "constant"),
        ("age", "'90\\+' are not numbers"),
        ("ag", "mean 'age'"),
    ],
)
def test_traits_that_cannot_be_tested(with_modules, trait, message):
    with_modules.obs["age"] = [*map(str, range(79)), "90+"]
    with pytest.raises(ValueError, match=message):
        tn.get.traits(with_modules, trait)


def test_removed_samples_are_named(with_modules):
    with pytest.raises(ValueError, match="'s0', were removed"):
        tn.get.traits(with_modules[1:], "donor")


def best_test(signal, trait):
    values = np.random.default_rng(1).normal(size=(len(signal), 60))
    values[:, :20] += signal[:, None]
    tn.tl.network(adata := AnnData(values, obs={"trait": trait}), None, penalty=1.0)
    tn.tl.modules(adata)
    return tn.get.traits(adata, "trait").iloc[0]


def test_one_extreme_sample_makes_no_association():
    signal, trait = np.random.default_rng(2).normal(size=(2, 60))
    signal[0], trait[0] = 7, 40
    found = best_test(signal, trait)
    assert found["corr"] > 0.5
    assert found["pval"] > 0.05


def test_subtypes_that_are_coded_as_numbers_are_tested_as_levels_too():
    subtype = np.arange(80) % 4
    found = best_test(2.0 * np.isin(subtype, [1]) + np.random.default_rng(0).normal(0, 0.5, 80), subtype)
    assert (found["level"], found["pval"] < 1e-8) == ("1", True)


@pytest.mark.parametrize("code", [-999, 9999, -99])
def test_a_code_for_a_missing_value_is_refused(code, with_modules):
    with_modules.obs["bmi"] = np.where(DONOR % 9, 20 + DONOR / 3, code)
    with pytest.raises(ValueError, match=f"trait 'bmi' has the value {code}"):
        tn.get.traits(with_modules, "bmi")
    with pytest.raises(ValueError, match=f"covariate 'bmi' has the value {code}"):
        tn.tl.network(with_modules, "tissue", covariates="bmi")
    with_modules.obs["age"] = 60 + DONOR
    assert len(tn.get.traits(with_modules, "age"))


@pytest.mark.parametrize("of", ["modules", "factors"])
@pytest.mark.parametrize(("donor_key", "n_samples"), [(None, 10), ("animal", 100)])
def test_the_units_of_a_trait_are_guessed_only_if_no_donors_are_named(of, donor_key, n_samples, caplog):
    rng, cage = np.random.default_rng(0), np.arange(100) // 10
    values = rng.normal(size=(100, 200))
    values[:, :120] += (rng.normal(size=10)[cage] + rng.normal(size=100))[:, None]
    adata = AnnData(values, obs={"animal": np.arange(100), "cage": cage, "treated": cage < 5})
    tn.tl.network(adata, None, donor_key=donor_key, n_hidden=1, penalty=1.0)
    tn.tl.modules(adata)
    assert set(tn.get.traits(adata, "treated", of=of)["n_samples"]) == {n_samples}
    assert ("tested on the levels of 'cage'" in caplog.text) == (donor_key is None)
