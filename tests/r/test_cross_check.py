import numpy as np
import pytest

import transnet as tn


def check(adata, code, **options):
    return tn.r.cross_check(adata, "tissue", target="target", code=code, **options)


def pairs(table):
    return set(zip(table["gene_a"], table["gene_b"], strict=True))


@pytest.mark.parametrize("options", [{}, {"penalty": 0.3, "fdr": 0.3, "sources": "source1"}, {"donor_key": "donor"}])
def test_every_stage_agrees_with_the_equations(study, equations, options):
    study.obs["donor"] = np.arange(study.n_obs) % 70
    study.X = study.X * np.linspace(0.7, 1.4, 16) + 3
    found = check(study, equations, tolerance=1e-6, **options)  # z is stored in single precision
    assert found.table["verdict"].to_dict() == dict.fromkeys(
        ["clime", "transfer", "aggregation", "z", "edges"], "agrees"
    )
    assert found.agrees
    assert len(found.authors.edges) > 5
    assert all(found.seconds[side] > 0 for side in ("authors", "transnet"))
    assert not study.uns


def test_it_shows_how_the_default_differs(study, equations):
    found = check(study, equations)
    tn.tl.network(study, "tissue", target="target")
    default, theirs = pairs(tn.get.edges(study)), pairs(found.authors.edges)
    assert default != theirs
    for side, expected in {"both": default & theirs, "authors": theirs - default, "default": default - theirs}.items():
        assert pairs(found.edges[found.edges["found_by"] == side]) == expected
    assert f"finds {len(default & theirs)} of their {len(theirs)} edges, and {len(default - theirs)}" in repr(found)


@pytest.mark.parametrize(
    ("stage", "old", "new"),
    [
        ("clime", "c(b + level, b - level)", "c(b + level * 1.05, b - level * 1.05)"),
        ("transfer", "diag(genes) + t(divergence)", "diag(genes) + divergence"),
        ("aggregation", "loss[, 2] < loss[, 1]", "loss[, 2] > loss[, 1]"),
        ("z", "estimate^2) / nrow(samples)", "estimate^2) / (nrow(samples) - 1)"),
        ("edges", "<= level * max", "<= level / 10 * max"),
    ],
)
def test_wrong_code_fails_at_its_stage(study, altered, stage, old, new):
    study.X[80:, 0] += 2 * study.X[80:, 5]  # so that the divergence is not zero
    found = check(study, altered(old, new))
    *earlier, wrong = found.table.loc[:stage].itertuples()
    assert not found.agrees
    assert (wrong.verdict, wrong.note) == ("differs", "")
    assert all(row.verdict == "agrees" for row in earlier)
    later = found.table.iloc[max(len(earlier) + 1, 2) :]
    assert ((later["verdict"] == "agrees") | (later["note"] == "only through an earlier stage")).all()


def test_a_threshold_tipped_within_the_tolerance_is_a_near_tie(study, altered):
    code = altered("(debiased / sqrt(variance))[pairs]", "(0.6 * debiased / sqrt(variance))[pairs]")
    loose, strict = check(study, code, tolerance=0.7), check(study, code)
    assert loose.table.loc["edges", "verdict"] == "near tie"
    assert loose.agrees
    assert strict.table.loc["edges", ["verdict", "note"]].tolist() == ["differs", "only through an earlier stage"]


def test_a_fallback_is_a_verdict_and_not_an_agreement(study, equations):
    study.X[:80, 1] = study.X[:80, 0]
    with pytest.warns(UserWarning, match="ridge inverse"):
        found = check(study, equations)
    assert found.table["verdict"].tolist() == ["fallback"] + 4 * ["not compared"]
    assert "ridge inverse" in found.table.loc["clime", "note"]
    assert "transnet refused" in found.table.loc["transfer", "note"]
    assert not found.agrees


def test_the_default_is_the_users_own_fit_with_the_other_genes(study, equations):
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(study.n_obs, 1))
    study.X = study.X + 2 * factor
    study.obsm["other_genes"] = rng.normal(size=(study.n_obs, 300)) + factor * rng.normal(size=300)
    found = check(study, equations).edges
    tn.tl.network(study, "tissue", target="target")
    assert tn.get.hidden_factors(study)["n_hidden"].min() > 0
    assert pairs(found[found["found_by"] != "authors"]) == pairs(tn.get.edges(study))
