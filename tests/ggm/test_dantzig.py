import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import transnet as tn
from transnet.ggm import InfeasibleError, clime, dantzig
from transnet.ggm._solvers.dantzig import solve_path, unit_columns
from transnet.ggm._solvers.kernels import simplex

KINDS = ["plain", "wide", "duplicates", "equal", "indefinite", "integer", "rectangular", "units", "blocks"]


def matrix(kind, p, rng):
    x = rng.normal(size=(max(p // 2, 2) if kind == "wide" else 3 * p, p))
    if kind == "duplicates":
        x[:, -1], x[:, p // 2] = x[:, 0], -x[:, 0]
    if kind == "units":
        x *= 10 ** rng.uniform(-2, 2, p)
    if kind == "equal":
        return np.where(np.eye(p), 1, rng.choice([-0.05, 0.25, 0.5, 1.0]))
    if kind == "indefinite":
        return x[:p] + x[:p].T
    if kind == "integer":
        return np.sign(x[:p] + x[:p].T).round()
    if kind == "rectangular":
        return rng.integers(-1, 2, (rng.integers(1, 2 * p), p)).astype(float)
    return np.kron(np.eye(p // 4 + 1), 0.5 + 0.5 * np.eye(4)) if kind == "blocks" else x.T @ x / len(x)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25)
@given(p=st.integers(2, 25), seed=st.integers(0, 10**6), lam=st.sampled_from([0, 0.02, 0.1, 0.25, 0.5, 1]))
def test_agrees_with_cvxpy_on_optimum_and_on_feasibility(kind, p, seed, lam):
    rng = np.random.default_rng(seed)
    a = matrix(kind, p, rng)
    b = [np.eye(len(a))[0], rng.normal(size=len(a)), rng.integers(-1, 2, len(a))][seed % 3]
    try:
        expected = dantzig(a, b, lam, solver="cvxpy")
    except InfeasibleError:
        with pytest.raises(InfeasibleError):
            dantzig(a, b, lam)
        return
    x = dantzig(a, b, lam)
    assert np.abs(a @ x - b).max() <= lam + 1e-7
    assert np.abs(x).sum() == pytest.approx(np.abs(expected).sum(), rel=1e-6, abs=1e-8)


@pytest.mark.parametrize(("n", "lam"), [(60, 0.3), (600, 0.04)])
def test_working_sets_give_the_optimum_of_the_whole_programme(n, lam):
    x = tn.datasets.simulate(n_genes=320, n_target=n, n_sources=0).X
    cov, b = np.corrcoef(x.T), np.eye(320)[:, [0, 160]]
    np.testing.assert_allclose(dantzig(cov, b, lam), dantzig(cov, b, lam, solver="cvxpy"), atol=1e-6)


def test_a_grid_in_any_order_equals_single_solves_on_any_number_of_threads():
    cov, lams = matrix("plain", 120, np.random.default_rng(0)), [0.1, 0.4, 0.05, 0.1]
    together = clime(cov, lams, n_jobs=2)
    np.testing.assert_allclose(together, [clime(cov, lam, n_jobs=1) for lam in lams], atol=1e-10)
    assert np.count_nonzero(together[2]) > 2 * np.count_nonzero(together[1])


def test_no_penalty_gives_the_inverse_even_when_ill_conditioned():
    cov = 0.9999 ** np.abs(np.subtract.outer(np.arange(40), np.arange(40)))
    np.testing.assert_allclose(clime(cov, 0), np.linalg.inv(cov), atol=1e-4)


@pytest.mark.parametrize("scale", [1e-16, 1e16])
def test_the_scale_of_the_matrix_does_not_matter(scale):
    cov = matrix("plain", 12, np.random.default_rng(1))
    np.testing.assert_allclose(clime(cov * scale, 0.1) * scale, clime(cov, 0.1), atol=1e-10)


def test_an_infeasible_penalty_names_the_least_that_works():
    with pytest.raises(InfeasibleError, match=r"Column 0 is infeasible at the penalty 0\.2.*at least 0\.5\."):
        clime(np.ones((2, 2)), 0.2)
    assert np.abs(clime(np.ones((2, 2)), 0.5)).sum() == pytest.approx(1)


def test_a_path_cut_at_a_support_size_ends_on_an_exact_solution():
    cov = matrix("plain", 30, np.random.default_rng(2))
    path = solve_path(cov, unit_columns(30, np.array([3])), np.array([0.001]), max_support=5)
    assert path.solutions[0].nnz == 5
    expected = dantzig(cov, np.eye(30)[3], path.reached[0], solver="cvxpy")
    np.testing.assert_allclose(path.solutions[0].toarray()[:, 0], expected, atol=1e-6)


@pytest.mark.parametrize("spoil", ["nothing", "x", "y", "gap"])
def test_the_certificate_rejects_a_wrong_answer(spoil):
    from transnet.ggm._solvers.kernels.dantzig import _certify, _press

    x, y = {"nothing": (0.9, 1.0), "x": (0.8, 1.0), "y": (1.0, 1.0 / 0.9), "gap": (1.0, 1.0)}[spoil]
    first = np.zeros((1, 1), int)
    record = simplex.Record(np.array([0.1]), np.array([1]), first, np.array([[x]]), first, np.array([[y]]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(_certify.py_func.__globals__, "_press", _press.py_func)
        assert _certify.py_func(np.eye(2), np.eye(2)[0], np.ones(2), record, np.empty(2)) == (spoil == "nothing")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: clime([[1, np.nan], [0, 1]], 0.1), "row 0, column 1"),
        (lambda: clime(np.ones((2, 3)), 0.1), "square"),
        (lambda: clime(np.eye(2), -1), "lam"),
        (lambda: clime(np.eye(2), 0.1, solver="cvx"), "cvxpy"),
        (lambda: clime(np.eye(2), 0.1, n_jobs=0), "n_jobs"),
        (lambda: dantzig(np.eye(2), np.eye(3), 0.1), "rows"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
