from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from transnet.ggm._estimators.nodewise import ant, ant_threshold, scaled_lasso
from transnet.ggm._matrices import CollinearError

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.fixture(scope="module")
def cov():
    return pd.read_csv(REFERENCE / "input.csv", index_col=0).query("tissue == 'target'").iloc[:, 1:].cov().to_numpy()


def test_agrees_with_silggm(cov):
    expected = np.loadtxt(REFERENCE / "silggm_ant_partial_corr.csv", delimiter=",")
    assert_allclose(ant(cov, 100).partial_corr, expected[np.triu_indices(40, 1)], atol=5e-3)


def test_shortcuts_agree_with_two_fresh_regressions_for_each_pair(cov):
    cov = cov[:10, :10]
    result, published = ant(cov, 100, lam0=0.15), ant(cov, 100, lam0=0.15, statistic="wald")
    for at, (i, j) in enumerate(zip(result.first, result.second, strict=True)):
        residuals = np.zeros((10, 2))
        for side, (gene, other) in enumerate([(i, j), (j, i)]):
            kept = np.delete(np.arange(10), other)
            residuals[kept, side] = scaled_lasso(cov[np.ix_(kept, kept)], 100, 0.15)[:, kept == gene].ravel()
            residuals[:, side] /= residuals[gene, side]
        (a, b), (_, c) = np.linalg.inv(residuals.T @ cov @ residuals)
        r, dof = -b / np.sqrt(a * c), 100 - 3 - (residuals.any(axis=1).sum() - 2)
        assert_allclose([result.precision[at], result.z[at]], [b, np.arctanh(r) * np.sqrt(dof)], atol=1e-5)
        assert_allclose(published.precision_se[at], np.sqrt((a * c + b * b) / 100), rtol=1e-5)
        assert_allclose(published.z[at], r * 10 / (1 - r**2), atol=1e-5)
        assert_allclose(published.partial_corr_high[at], r + 1.959964 * (1 - r**2) / 10, atol=1e-5)


def test_agrees_with_cvxpy(cov):
    assert_allclose(ant(cov[:6, :6], 20).z, ant(cov[:6, :6], 20, solver="cvxpy").z, atol=1e-3)


def test_few_genes_need_no_penalty(cov):
    assert_allclose(ant(cov[:5, :5], 100).precision, np.linalg.inv(cov[:5, :5])[np.triu_indices(5, 1)], atol=1e-5)


def test_two_genes_give_the_interval_of_scipy():
    X = np.random.default_rng(0).standard_normal((2, 30))
    result = ant(np.cov(X), 30, level=0.9)
    assert_allclose([*result.partial_corr_low, *result.partial_corr_high], stats.pearsonr(*X).confidence_interval(0.9))


@pytest.mark.parametrize("pairs", [[(5, 4), (0, 39), (4, 5), (2, 3)], [(0, 39)]])
def test_chosen_pairs_are_those_of_the_whole(cov, pairs):
    whole, chosen = ant(cov, 100), ant(cov, 100, pairs=pairs)
    z = np.zeros((40, 40))
    z[whole.first, whole.second] = whole.z
    assert_array_equal(np.column_stack([chosen.first, chosen.second]), np.sort(pairs))
    assert_allclose(chosen.z, z[chosen.first, chosen.second])


def test_errors_are_controlled_on_a_known_graph():
    rng, p, n = np.random.default_rng(0), 150, 120
    precision = np.eye(p) + 0.3 * (np.eye(p, k=1) + np.eye(p, k=-1))
    truth, root = precision[np.triu_indices(p, 1)], np.linalg.cholesky(np.linalg.inv(precision))
    edge, runs = truth != 0, []
    for _ in range(20):
        result = ant(np.cov(root @ rng.standard_normal((p, n))), n)
        found, certain = stats.false_discovery_control(result.pval) <= 0.1, ant_threshold(result)
        runs.append(
            [
                (~edge[found]).mean(),
                found[edge].mean(),
                (~edge[certain]).any(),
                ((result.precision_low <= truth) & (truth <= result.precision_high))[edge].mean(),
                ((result.partial_corr_low <= -truth) & (-truth <= result.partial_corr_high))[edge].mean(),
            ]
        )
    fdr, power, familywise, *coverage = np.mean(runs, axis=0)
    assert fdr <= 0.12
    assert power > 0.3
    assert familywise <= 0.05
    assert_allclose(coverage, 0.95, atol=0.03)


def test_threshold_is_the_published_one(cov):
    result = ant(cov, 100, statistic="wald")
    r = result.partial_corr
    expected = r**2 >= 4 * (1 + r**2) * np.log(40) / 100
    assert expected.any()
    assert_array_equal(ant_threshold(result), expected)


def test_no_degree_of_freedom_gives_no_evidence(cov):
    result = ant(cov[:8, :8], 6, lam0=0)
    assert (result.pval == 1).all()
    assert (result.partial_corr_low == -1).all()


@pytest.mark.parametrize("genes", [[0, 0], [0, 1, 2, 3, 0]])
def test_duplicate_genes_are_named(cov, genes):
    with pytest.raises(CollinearError) as caught:
        ant(cov[np.ix_(genes, genes)], 100)
    assert caught.value.columns == [0, len(genes) - 1]


@pytest.mark.parametrize(
    "arguments",
    [
        {"pairs": [(1, 1)]},
        {"pairs": [(0, 3)]},
        {"pairs": [(-1, 2)]},
        {"pairs": [(0.5, 1)]},
        {"pairs": []},
        {"level": 95},
        {"n": 3},
        {"statistic": "t"},
        {"cov": [[1]]},
    ],
)
def test_bad_input_is_named(arguments):
    with pytest.raises(ValueError, match=rf"\b{next(iter(arguments))}\b"):
        ant(**{"cov": np.eye(3), "n": 20} | arguments)
