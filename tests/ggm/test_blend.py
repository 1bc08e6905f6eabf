"""The steps of the default estimate of the precision matrix."""

import numpy as np
import pytest
import studies
from scipy import sparse

from transnet.ggm import Samples, clean
from transnet.ggm._estimators import blend
from transnet.ggm._estimators.estimate import HeldOutLoss, cross_validate, make_definite
from transnet.ggm._solvers.forward import refit_on_blends, rescale


def test_refits_are_least_squares_on_the_blended_covariance(rng):
    a, b = (np.corrcoef(rng.normal(size=(6, 30))) for _ in range(2))
    estimate, genes = sparse.csc_array(np.array([[0.3, 0, 0, 1, 0, -0.2]]).T), np.array([3])
    (fit,) = refit_on_blends(estimate, genes, a, b, [0.25])
    expected = np.linalg.inv((0.75 * a + 0.25 * b)[np.ix_([0, 3, 5], [0, 3, 5])])[1]
    np.testing.assert_allclose(fit.toarray()[[0, 3, 5], 0], expected)
    assert (a @ rescale(estimate, genes, a))[3, 0] == pytest.approx(1)


def test_the_blend_has_the_least_loss_of_all_non_negative_ones(rng):
    import cvxpy as cp

    scores = rng.normal(size=(5, 40))
    loss, weights = HeldOutLoss(scores @ scores.T / 40, rng.normal(size=5)), cp.Variable(5, nonneg=True)
    least = cp.Problem(cp.Minimize(cp.quad_form(weights, loss.quadratic) - 2 * weights @ loss.linear)).solve()
    assert loss.of(loss.best_weights(np.ones(5, bool))) == pytest.approx(least, abs=1e-5)


def test_validation_keeps_held_out_donors_from_the_sources_and_finds_the_truth(groups, rng):
    target, sources, truth = groups(studies.small("signed, shared donors"))
    standardised = truth * np.outer(target.scale, target.scale)

    def candidates(training, rest, genes, p):
        assert len(training.rows) < len(target.rows)
        assert all(set(source.donors) == set(training.donors) for source in rest)
        return [sparse.csc_array(m[:, genes]) for m in (np.eye(60), standardised, 1.5 * standardised)]

    assert cross_validate(candidates, target, sources, rng).best_candidate() == 1


@pytest.mark.parametrize("p", [10, 400])
def test_an_indefinite_estimate_is_raised_where_it_must_be(p):
    matrix = np.eye(p) + 0.3 * np.eye(p, k=1)
    matrix[:3, :3] = [[1, -0.7, -0.7], [-0.7, 1, -0.7], [-0.7, -0.5, 1]]
    raised = make_definite(sparse.csc_array(matrix)).toarray()
    assert np.linalg.eigvalsh(matrix + matrix.T)[0] < 0 < np.linalg.eigvalsh(raised + raised.T)[0] < 0.1
    np.testing.assert_allclose(raised[6:], matrix[6:], atol=1e-3)


def test_shared_donors_without_labels_do_not_flatter_the_estimate():
    study = studies.STUDIES["half absent, shared donors"]
    adata, truth = studies.simulate(study, 0)
    labelled, unlabelled = (studies.judge(study, adata, truth, **o)["error"] for o in ({}, {"donor_key": None}))
    assert unlabelled < 1.2 * labelled


def test_clime_is_certified_where_rounding_leaves_the_correlations_unequal_to_their_mirror(monkeypatch, rng):
    exact = blend.correlation
    monkeypatch.setattr(blend, "correlation", lambda *given: exact(*given) + np.float32(2e-7) * np.tri(40, k=-1))
    target = clean(Samples.of(rng.normal(size=(60, 40)).cumsum(axis=1)), n_hidden=0)
    rounded = blend.fit_clime(target, [], 0.3, rng).standardised.toarray()
    monkeypatch.undo()
    np.testing.assert_allclose(rounded, blend.fit_clime(target, [], 0.3, rng).standardised.toarray(), atol=0.01)
