"""Each safeguard of the default method has a study that holds with it, and fails without it.

The studies are seeded, so the figures are the same in every run. docs/calibration.md has longer runs.
"""

from functools import cache

import borrowing
import confounded
import numpy as np
import pandas as pd
import pytest
import studies
from anndata import AnnData
from planted_edges import Tissues

import transnet as tn
from transnet.ggm import (
    _compare,
    _donors,
    _factors,
    _group,
    _neighbours,
    _null,
    _posterior,
    _prepare,
    _ranking,
    _statistics,
)

NO_LABELS = [(_donors.Pool, name, lambda pool, *_: 0 * pool.squares) for name in ("shared_with", "repeated")]
NO_DOUBT = property(lambda _: 0, lambda *_: None)
# The study, its number of runs, and what takes the safeguard away.
KEEP_THE_FDR = {
    "stronger edges are a kind": ("absent or twice as strong", 10, [(_posterior, "_GAINS", np.ones(3))]),
    "a pseudocount of absent edges": ("a quarter absent, 25 genes", 40, [(_posterior, "_PSEUDO_ABSENT", 0)]),
    "donor labels": ("half absent, the donor decides a fifth of the genes", 12, NO_LABELS),
    "the bulk's slope": ("half absent, the same donors without labels", 6, [(_statistics, "bulk_slope", lambda *_: 0)]),
    "the bulk's spread": ("40 genes under 12 smooth factors", 16, [(_null, "bulk_spread", lambda *_, **__: 1)]),
    "doubt of factors from few genes": ("24 genes under 3 factors", 24, [(_group.Group, "doubt", NO_DOUBT)]),
    "long tails": ("40 genes under 12 smooth factors", 16, [(_null, "_TAILS", 0)]),
}


def holds(runs):
    """At both levels, within one standard error."""
    return all((runs[f"FDR at {q}"].mean() - runs[f"FDR at {q}"].sem()) <= q for q in borrowing.LEVELS)


@cache
def with_every_safeguard(study, count):
    return borrowing.repeat(study, range(count))


@pytest.mark.parametrize("safeguard", KEEP_THE_FDR)
def test_the_fdr_holds_with_a_safeguard_and_not_without(safeguard, monkeypatch):
    study, count, removals = KEEP_THE_FDR[safeguard]
    assert holds(with_every_safeguard(study, count))
    for removal in removals:
        monkeypatch.setattr(*removal)
    assert not holds(borrowing.repeat(study, range(count)))


@pytest.mark.parametrize(
    ("study", "least_power"),
    [
        ("the same network", 0.78),
        ("the same, 20 samples", 0.6),
        ("the same, eight sources of 40", 0.5),
        ("a quarter absent", 0.5),
        ("the weakest absent", 0.8),
        ("absent or reversed", 0.15),
        ("40 genes under 4 strong factors", 0.4),
    ],
)
def test_a_small_target_finds_much_and_keeps_its_fdr(study, least_power):
    runs = with_every_safeguard(study, 8)
    assert holds(runs)
    assert runs["power"].mean() > max(least_power, runs["power of the target alone"].mean())


def test_a_gene_that_lost_its_direct_edges_seldom_borrows_them(monkeypatch):
    def share_with_edges():
        found = []
        for seed in range(6):
            adata = tn.datasets.simulate("block", n_genes=120, n_target=30, rng=seed)
            adata.X[:30, ::8] = np.random.default_rng(seed).permuted(adata.X[:30, ::8], axis=0)
            tn.tl.network(adata, "tissue", target="target", penalty=1.0)
            found.append(adata.var_names[::8].isin(tn.get.edges(adata)[["gene_a", "gene_b"]].stack()))
        return np.mean(found)

    checked = share_with_edges()
    monkeypatch.setattr(_ranking, "chance_of_losing_edges", lambda scores, mixture, n_genes: np.zeros(n_genes))
    assert checked < 0.6 * share_with_edges()


def false_share(t_of_present, ratio, absent, level):
    """Over many small sets of z scores, where the sources have 150 edges of z = 4 to 9 among 5,000 pairs."""
    rng, shares = np.random.default_rng(0), []
    for _ in range(80):
        edge = np.r_[rng.uniform(4, 9, 150) * rng.choice([-1, 1], 150), np.zeros(4850)]
        own = t_of_present(edge) * (rng.random(5000) > absent)
        t, s = own + rng.normal(size=5000), edge + rng.normal(size=5000)
        qval = _posterior.Posterior.fit(_posterior.Scores(*np.zeros((2, len(t)), int), t, s), ratio, 5000).qvalues(t, s)
        listed = np.flatnonzero(qval <= level)
        shares.append((own[listed] * t[listed] <= 0).sum() / max(len(listed), 1))
    return np.mean(shares)


@pytest.mark.parametrize(
    ("name", "without", "study"),
    [
        ("_MARGIN", 1, (lambda edge: 0.3 * edge, 0.15, 0.4, 0.1)),
        ("_LEAST_PRESENT", 0, (lambda edge: 0.26 * edge, 0.03, 0.5, 0.1)),
        ("_LEAST_REVERSED", 0, (lambda edge: 0.24 * edge, 0.1, 0.5, 0.1)),
    ],
)
def test_the_model_holds_the_fdr_with_a_safeguard_and_not_without(name, without, study, monkeypatch):
    with_it = false_share(*study)
    monkeypatch.setattr(_posterior, name, without)
    assert with_it <= study[-1] < false_share(*study)


def simulated(name, count, **changes):
    return lambda: studies.repeat(studies.small(name, **changes), range(count), penalty=1.0).mean()


@pytest.mark.parametrize(
    ("figures", "removal"),
    [
        (simulated("empty, 95% zeros", 6), (_statistics, "bound_for_ties", lambda found, *_: found)),
        (
            simulated("empty, 95% zeros, 40 samples", 14, genes=200),
            (_factors, "are_rare", lambda rows: np.zeros(rows.shape[1], bool)),
        ),
        (
            simulated("scale-free", 12, sources=0, n_target=50),
            (_neighbours.Neighbours, "rows_for_pairs", lambda self, *genes: np.column_stack(genes)),
        ),
    ],
    ids=["ties", "rare genes make no factor", "lists without the partner"],
)
def test_other_studies_hold_the_fdr_with_a_safeguard_and_not_without(figures, removal, monkeypatch):
    assert figures()["FDR"] <= 0.1
    monkeypatch.setattr(*removal)
    assert figures()["FDR"] > 0.11


@pytest.mark.parametrize(
    ("figures", "removal", "power"),
    [
        (
            lambda: borrowing.repeat("40 genes in 12 unrecorded batches", range(6)).mean(),
            (_factors, "_BATCH_GAP", 99),
            0.5,
        ),
        (lambda: confounded.repeat("set alone, 4 factors, hubs", range(2)).mean(), (_factors, "_HUB_LEVERAGE", 1), 0.9),
        (
            lambda: confounded.repeat("set alone, an error of normalisation", range(1)).mean(),
            (_factors, "_MOST_GENES_WITH_EDGES", 0),
            0.46,
        ),
        (lambda: confounded.repeat("no gap", range(2)).mean(), (_factors, "_MARGIN", np.inf), 0.5),
        (lambda: borrowing.repeat("the same, 20 samples", range(4)).mean(), (_neighbours, "_MISLEADING_Z", 1e9), 0.7),
        (simulated("block, t5 tails", 4), (_prepare, "_REWEIGHTINGS", 0), 0.94),
        (simulated("block, log-normal", 2), (_prepare, "_ALLOWED_EXCESS", np.inf), 0.9),
    ],
    ids=[
        "batches",
        "hubs",
        "the network among the factors",
        "factors",
        "the sources' own neighbours",
        "weights",
        "normal scores",
    ],
)
def test_power_needs_a_step(figures, removal, power, monkeypatch):
    assert figures()["power"] > power
    monkeypatch.setattr(*removal)
    assert figures()["power"] < power


def test_halves_of_one_group_differ_only_if_each_has_its_own_factors_taken_out(monkeypatch):
    def share_that_differs():
        found = []
        for seed in range(12):
            rng = np.random.default_rng(seed)
            loadings = rng.normal(size=(25, 100)) * (rng.random((25, 100)) < 0.15)
            values = rng.normal(size=(600, 100)) + rng.normal(size=(600, 25)) @ loadings
            adata = AnnData(values, pd.DataFrame({"half": ["a", "b"] * 300}).rename(index=str))
            tn.tl.compare(adata, "half", "a", "b")
            found.append(len(tn.get.differences(adata)) > 0)
        return np.mean(found)

    assert share_that_differs() <= 2 / 12
    together = _compare.remove_factors
    monkeypatch.setattr(
        _compare, "remove_factors", lambda all_, n: [together(all_.of([one]), n)[0] for one in all_.groups]
    )
    assert share_that_differs() >= 5 / 12


def test_equal_tissues_with_factors_of_their_own_seldom_differ_unless_those_are_trusted(monkeypatch):
    chain = np.flatnonzero(np.arange(1, 60) % 5)
    studies = (np.split(Tissues(factors=3).draw(seed, specific=False).X, 5) for seed in range(50))
    cleaned = [tn.ggm.clean_together(list(map(tn.ggm.Samples.of, one)), "auto", None).cleaned for one in studies]

    def share_that_differ():
        tested = (tn.ggm.share_pairs(groups, chain, chain + 1, kind) for groups in cleaned for kind in tn.ggm.KINDS)
        return np.mean([found.qval.min() <= 0.1 for found in tested])

    assert share_that_differ() <= 0.1
    monkeypatch.setattr(_compare, "widening", lambda z, _: _null.bulk_spread(z))
    assert share_that_differ() > 0.15
