import _thread
import signal
import threading

import anndata as ad
import confounded
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import transnet as tn
from transnet._study import loading as _load
from transnet._utils.parallel import map_threads
from transnet.ggm._estimators.table import ESTIMATORS

TARGET = slice(0, 80)


def fit(adata, **options):
    tn.tl.network(adata, "tissue", **{"target": "target", **options})
    return adata


def relabel(adata, rows, label):
    labels = adata.obs["tissue"].to_numpy(object, copy=True)
    labels[rows] = label
    adata.obs["tissue"] = pd.Categorical(labels)


def with_values(adata, values):
    return ad.AnnData(values, obs=adata.obs, var=adata.var)


CHANGES = {
    "tiny": lambda a: with_values(a, a.X * 1e-8),
    "huge": lambda a: with_values(a, a.X * 1e8),
    "one gene's units": lambda a: with_values(a, a.X * np.r_[1e6, np.ones(23)] + 50),
    "float32": lambda a: with_values(a, a.X.astype(np.float32)),
    "csr": lambda a: with_values(a, sparse.csr_matrix(a.X)),
    "csc": lambda a: with_values(a, sparse.csc_array(a.X)),
    "dask": lambda a: with_values(a, da.from_array(a.X, chunks=(50, 10))),
    "samples shuffled": lambda a: a[np.random.default_rng(0).permutation(a.n_obs)].copy(),
    "genes shuffled": lambda a: a[:, np.random.default_rng(0).permutation(a.n_vars)].copy(),
}


@pytest.mark.parametrize("method", ["empirical_bayes", "trans_clime", "trans_clime_paper"])
@pytest.mark.parametrize("change", CHANGES)
def test_units_storage_and_order_change_nothing(change, method, tissues, edge_set):
    changed = fit(CHANGES[change](tissues), method=method)
    assert edge_set(changed) == edge_set(fit(tissues, method=method))
    spread = [pd.Series(tn.get.precision(a).to_numpy().diagonal(), a.var_names) ** 0.5 for a in (changed, tissues)]
    ours, theirs = (tn.get.precision(a) / np.outer(s, s) for a, s in zip((changed, tissues), spread, strict=True))
    np.testing.assert_allclose(ours.loc[theirs.index, theirs.columns], theirs, atol=1e-3)


@pytest.mark.parametrize(("genes", "others"), [(600, 0), (40, 3100)])
def test_the_genes_names_and_order_change_nothing_where_a_sample_of_them_is_taken(genes, others):
    study = confounded.Confounded(genes=genes, others=others, n_target=50, n_source=60, sources=2, factors=100)
    adata, rng, results = confounded.simulate(study, 0)[0], np.random.default_rng(0), []
    adata.var["in_set"], adata.var["was"] = np.arange(adata.n_vars) < genes, adata.var_names
    changed = adata[:, rng.permutation(adata.n_vars)].copy()
    changed.var_names = [f"x{j}" for j in rng.permutation(adata.n_vars)]
    for one in (adata, changed):
        tn.tl.modules(fit(one, mask_var="in_set"))
        pairs, was = tn.get.edges(one, fdr=1), one.var["was"]
        ends = np.sort([was[pairs[end]].to_numpy(str) for end in ("gene_a", "gene_b")], axis=0)
        precision = tn.get.precision(one).rename(index=was, columns=was).sort_index().sort_index(axis=1)
        modules = tn.get.modules(one).set_index("gene")["module"].rename(was).sort_index()
        results.append([pairs[["z", "qval"]].set_index(list(ends)).sort_index(), precision, modules.to_frame()])
    for ours, theirs in zip(*results, strict=True):
        pd.testing.assert_frame_equal(ours, theirs, atol=1e-5)


def test_threads_seeds_layers_and_files_change_no_edge(tissues, tmp_path):
    tissues.layers["logged"] = tissues.X.copy()
    tissues.write_h5ad(tmp_path / "a.h5ad")
    expected = tn.get.edges(fit(tissues, n_jobs=1))
    assert len(expected) > 30
    tissues.X[:] = 0
    for other in (fit(ad.read_h5ad(tmp_path / "a.h5ad", backed="r")), fit(tissues, layer="logged", n_jobs=3, rng=7)):
        pd.testing.assert_frame_equal(tn.get.edges(other), expected)


@pytest.mark.parametrize("test", ["auto", "debiased", "ant"])
@pytest.mark.parametrize("method", ESTIMATORS)
def test_every_estimator_goes_with_every_test(method, test, tissues):
    edges, truth = tn.get.edges(fit(tissues, method=method, test=test)), tissues.varp["precision"]
    true = truth[tissues.var_names.get_indexer(edges["gene_a"]), tissues.var_names.get_indexer(edges["gene_b"])]
    assert (true != 0).sum() >= 18  # the strongest three of each clique
    assert (true != 0).mean() > 0.7
    assert (edges["partial_corr"][true != 0] < 0).all()
    assert np.corrcoef(tn.get.precision(tissues).to_numpy().ravel(), truth.ravel())[0, 1] > 0.8


@pytest.mark.parametrize("method", ESTIMATORS)
def test_rank_correlations_ignore_increasing_transforms(method, tissues, edge_set):
    skewed = fit(with_values(tissues, np.exp(tissues.X) - 1), method=method, correlation="kendall", penalty=0.5)
    fit(tissues, method=method, correlation="kendall", penalty=0.5)
    pd.testing.assert_frame_equal(*(tn.get.edges(data).drop(columns="plain_corr") for data in (skewed, tissues)))
    standardised = [tn.get.precision(data) * np.outer(*[data.X[TARGET].std(axis=0)] * 2) for data in (skewed, tissues)]
    np.testing.assert_allclose(*standardised, atol=1e-6)
    # Inside a clique the true entry is three quarters of the diagonal.
    assert np.mean([standardised[0].iloc[g, g + 1] / standardised[0].iloc[g, g] for g in range(0, 24, 4)]) > 0.3


def test_a_mask_equals_a_selection(tissues):
    tissues.var["kept"] = np.arange(24) % 5 > 0
    subset = fit(tn.pp.select_gene_set(tissues, list(tissues.var_names[tissues.var["kept"]]), copy=True))
    pd.testing.assert_frame_equal(tn.get.edges(fit(tissues, mask_var="kept")), tn.get.edges(subset))


def test_one_group_and_two_genes_suffice(tissues):
    pair = tissues[TARGET, :2].copy()
    tn.tl.network(pair, None)
    assert tn.get.edges(pair)["target"].tolist() == ["all"]
    assert tn.get.sources(pair).empty


def test_duplicates_and_sums_of_genes_give_a_result_or_are_named(tissues, edge_set):
    tissues.X[:, 5] = tissues.X[:, 0]
    tissues.X[:, 9] = tissues.X[:, 12] + tissues.X[:, 16]
    assert {frozenset(["g0", "g5"]), frozenset(["g20", "g21"])} <= edge_set(fit(tissues))
    assert np.isfinite(tn.get.edges(tissues, fdr=1).loc[:, "partial_corr":"qval_target"]).all(axis=None)
    for options in ({"method": "trans_clime_authors"}, {"method": "scaled_lasso"}, {"test": "ant"}):
        with pytest.raises(ValueError, match=r"'g(0|5|9|12|16)'"):
            fit(tissues, **options)


@pytest.mark.parametrize(
    ("value", "remedy"), [(3.0, "filter_genes"), (np.nan, "drop_missing"), (np.inf, "drop_missing")]
)
def test_a_gene_that_a_group_lacks_is_named_and_costs_a_target_little(value, remedy, tissues, edge_set):
    whole = edge_set(fit(tissues.copy()))
    tissues.X[80:200, 7] = value
    with pytest.warns(UserWarning, match=r"'source0'.*'g7'") as caught:
        fit(tissues)
    assert caught[0].filename == __file__
    assert len(edge_set(tissues) ^ whole) <= 4
    with pytest.raises(ValueError, match=rf"'g7'.*'source0'.*{remedy}"):
        fit(tissues, target="source0")


def test_small_groups_are_refused_as_targets_and_reported_as_sources(tissues, caplog):
    for rows, label in ((slice(80, 83), "three"), (83, "one"), (84, None)):
        relabel(tissues, rows, label)
    tissues.obs["tissue"] = tissues.obs["tissue"].cat.add_categories("unused")
    with pytest.raises(ValueError, match=r"'three'.*3 sample.*at least 20"):
        fit(tissues, target="three")
    assert "transnet" not in tissues.uns
    assert set(tn.get.edges(fit(tissues, target=None))["target"]) == {"target", "source0", "source1"}
    report = tn.get.sources(tissues, "target").set_index("source")
    assert report["used"].to_dict() == {"source0": True, "source1": True, "one": False, "three": False}
    assert "needs at least 10" in report.loc["one", "note"]
    assert "1 sample(s) without a label" in caplog.text


def test_covariates_raise_the_number_of_samples_needed(tissues):
    tissues.obsm["factors"] = np.random.default_rng(0).normal(size=(tissues.n_obs, 61))
    with pytest.raises(ValueError, match="at least 81"):
        fit(tissues, covariates="factors")


def test_a_few_samples_of_each_of_too_few_donors_are_refused(tissues):
    tissues.obs["donor"] = np.arange(tissues.n_obs) % 15
    with pytest.raises(ValueError, match=r"15 donor.*covariates"):
        fit(tissues, donor_key="donor")


@pytest.mark.parametrize("unlog", [lambda x: np.exp(x + 3).round(), lambda x: np.exp(x + 3)])
def test_unnormalised_values_are_refused(unlog, tissues):
    with pytest.raises(ValueError, match="normalize"):
        fit(with_values(tissues, unlog(tissues.X)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Targte"}, "Did you mean 'target'"),
        ({"sources": ["source0", "sorce1"]}, "Did you mean 'source1'"),
        ({"sources": "target"}, "no group but the target"),
        ({"donor_key": "tisue"}, "Did you mean 'tissue'"),
        ({"covariates": "age"}, "'age' is missing for 's3'"),
        ({"method": "transclime"}, "Did you mean 'trans_clime'"),
        ({"correlation": "Kendall"}, "Did you mean 'kendall'"),
        ({"layer": "counts"}, "layer"),
        ({"mask_var": [True]}, "mask_var"),
        ({"fdr": 10}, "fdr"),
        ({"penalty": -1}, "penalty"),
        ({"rng": "a"}, "rng"),
        ({"key_added": "a/b"}, "without '/'"),
    ],
)
def test_bad_options_are_named_and_change_nothing(options, message, tissues):
    tissues.obs["age"] = np.where(np.arange(tissues.n_obs) == 3, np.nan, 40)
    before = tissues.X.copy()
    with pytest.raises(ValueError, match=message):
        fit(tissues, **options)
    assert not tissues.uns
    np.testing.assert_array_equal(tissues.X, before)


def test_the_result_lands_on_a_view_and_not_on_its_parent(tissues):
    view = fit(fit(tissues)[::-1], target="source0")
    assert set(tn.get.edges(view)["target"]) == {"target", "source0"}
    assert set(tn.get.edges(tissues)["target"]) == {"target"}


def test_a_backed_view_is_refused_unless_it_is_copied(tissues, tmp_path):
    tissues.write_h5ad(tmp_path / "a.h5ad")
    view = ad.read_h5ad(tmp_path / "a.h5ad", backed="r")[:, :12]
    with pytest.raises(ValueError, match="copy=True"):
        fit(view)
    assert tn.get.precision(tn.tl.network(view, "tissue", target="target", copy=True)).shape == (12, 12)


def test_a_job_beyond_the_memory_is_refused(tissues, monkeypatch):
    monkeypatch.setattr(_load, "free_memory", lambda: 1e5)
    with pytest.raises(ValueError, match=r"GB of memory.*fewer genes"):
        fit(tissues)


def test_large_groups_are_reduced_in_chunks_with_the_same_result(monkeypatch, edge_set):
    adata = tn.datasets.simulate("block", n_genes=12, n_target=6000, n_source=6000, n_sources=1, divergence=0)
    whole = fit(adata.copy(), fdr=1e-4)
    monkeypatch.setattr(_load, "_VALUES_IN_MEMORY", 0)
    monkeypatch.delattr(_load, "read_samples")
    lazy = fit(with_values(adata, da.from_array(adata.X, chunks=(1000, 12))), fdr=1e-4)
    assert edge_set(lazy) == edge_set(whole)
    np.testing.assert_allclose(tn.get.precision(lazy), tn.get.precision(whole), atol=0.05)


def test_an_interrupt_stops_nested_work(request):
    # A shell's background job starts with this signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    started, pause = [], threading.Event()

    def inner(step):
        started.append(step)
        if len(started) == 5:
            _thread.interrupt_main()
        pause.wait(0.01)

    with pytest.raises(KeyboardInterrupt):
        map_threads(lambda task: map_threads(inner, range(task)), [6, 1000, 1000], n_jobs=2)
    assert len(started) < 500
