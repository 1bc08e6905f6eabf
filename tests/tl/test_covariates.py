"""A covariate is what the type of its column says."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import transnet as tn

BATCH = np.repeat(np.arange(30), 5)


def every_z(values, **obs):
    adata = AnnData(values, pd.DataFrame(obs, index=[f"s{i}" for i in range(len(values))]))
    tn.tl.network(adata, None, covariates=list(obs))
    return tn.get.edges(adata, fdr=1).sort_values(["gene_a", "gene_b"])["z"].to_numpy()


@pytest.fixture(scope="module")
def in_batches():
    rng = np.random.default_rng(1)
    return rng.normal(size=(150, 10)) + rng.normal(size=(30, 1))[BATCH]


@pytest.mark.parametrize("first", [0, 1])
def test_integers_that_count_up_are_amounts(in_batches, first):
    assert every_z(in_batches, day=BATCH + first) == pytest.approx(every_z(in_batches, day=BATCH / 10), abs=1e-4)


@pytest.mark.parametrize("obs", [{"batch": BATCH}, {"seq_batch": 7.0 * BATCH + 100}, {"PlateID": BATCH + 2001}])
def test_numbers_of_batches_are_labels_and_that_is_said(in_batches, obs, caplog):
    assert every_z(in_batches, **obs) == pytest.approx(every_z(in_batches, day=BATCH.astype(str)), abs=1e-4)
    assert "taken for labels" in caplog.text


def test_categories_of_numbers_are_labels(in_batches):
    indicators = {f"is_{k}": (k == BATCH).astype(float) for k in range(30)}
    expected = every_z(in_batches, **indicators)
    assert every_z(in_batches, day=pd.Categorical(BATCH)) == pytest.approx(expected, abs=1e-4)
    assert every_z(in_batches, day=[str(k or "pilot") for k in BATCH]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("obs", [{"dose": BATCH.astype(float)}, {"age": BATCH + 20}, {"run_time": BATCH + 5}])
def test_numbers_are_amounts_whatever_the_genes_do(in_batches, obs):
    assert every_z(in_batches, **obs) == pytest.approx(every_z(in_batches, amount=BATCH / 7), abs=1e-4)


@pytest.mark.parametrize(("others", "nines"), [((60, 75), 99), ((18, 30), 99), ((2500, 3500), 999), ((90, 400), 999)])
def test_a_plausible_run_of_nines_is_a_value(in_batches, others, nines):
    amounts = np.r_[nines, np.random.default_rng(0).integers(*others, 149)]
    assert every_z(in_batches, age=amounts) == pytest.approx(every_z(in_batches, age=amounts / 7), abs=1e-4)


@pytest.mark.parametrize(("others", "code"), [((60, 75), 999), ((60, 75), -99), ((0, 4), 99), ((2500, 3500), -999)])
def test_a_code_for_a_missing_value_is_refused(in_batches, others, code):
    with pytest.raises(ValueError, match=f"value {code}, far from all others"):
        every_z(in_batches, age=np.r_[code, np.random.default_rng(0).integers(*others, 149)])


def test_amounts_with_one_cell_of_text_are_refused(in_batches):
    with pytest.raises(ValueError, match=r"holds numbers, but also '90\+'"):
        every_z(in_batches, age=["90+", *map(str, BATCH[1:] + 40)])
