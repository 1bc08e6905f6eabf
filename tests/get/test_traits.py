import numpy as np
import pandas as pd
import pytest
from scipy import stats

import transnet as tn

DONOR = np.arange(80) // 2


def row(adata, trait, module="M1"):
    return tn.get.traits(adata, trait).set_index("module").loc[module]


def test_a_trait_is_tested_between_donors_given_the_covariates(with_modules):
    scores, age = tn.get.module_scores(with_modules), np.random.default_rng(0).normal(size=40)
    means = scores["M1"].groupby(DONOR).mean().to_numpy()
    age = np.where(np.arange(40) < 4, np.nan, age + means)
    with_modules.obs["age"] = age[DONOR]
    design = np.column_stack([age, np.ones(40), np.arange(40) % 3 == 0])[4:]
    slopes, [squares] = np.linalg.lstsq(design, means[4:])[:2]
    t = slopes[0] / np.sqrt(squares / 33 * np.linalg.inv(design.T @ design)[0, 0])
    for adata in (with_modules, with_modules[::-1].copy()):
        found = row(adata, "age")
        assert (found["n_samples"], found["level"], found["corr"] > 0) == (36, "", True)
        assert found["pval"] == pytest.approx(2 * stats.t.sf(abs(t), 33))


def test_a_trait_that_varies_within_donors_gets_the_paired_test(with_modules):
    with_modules.obs["dose"], scores = ["control", "treated"] * 40, tn.get.module_scores(with_modules)["M1"]
    found, expected = row(with_modules, "dose"), stats.ttest_rel(scores[1::2], scores[::2])
    assert (found["level"], found["n_samples"], np.sign(found["corr"])) == ("treated", 40, np.sign(expected.statistic))
    assert found["pval"] == pytest.approx(expected.pvalue)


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
