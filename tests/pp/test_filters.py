import logging

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import transnet as tn
from transnet._data import blocks as stored_blocks

pytestmark = pytest.mark.filterwarnings("ignore:.*zarr:UserWarning")


def tissues(seed=0):
    adata = ad.AnnData(np.random.default_rng(seed).normal(3, size=(20, 8)))
    adata.var_names, adata.obs["tissue"] = list("ABCDEFGH"), ["lung"] * 10 + ["skin"] * 10
    return adata


def test_failed_sample_does_not_cost_every_gene():
    adata = tissues()
    adata.X[3, 1:] = np.nan
    adata.X[12, 2] = np.inf
    tn.pp.drop_missing(adata, "tissue")
    assert adata.shape == (19, 7)
    assert list(adata.uns["removed_samples"]["sample"]) == ["3"]
    assert [found[0] for found in adata.uns["removed_genes"].values()] == [
        "C",
        "drop_missing",
        "with missing values",
        "skin",
    ]


def test_genes_that_a_tissue_lacks_do_not_cost_its_samples():
    adata = tissues()
    adata.X[11:, :6] = np.nan
    assert tn.pp.drop_missing(adata, "tissue", groups="lung", copy=True).shape == (20, 8)
    assert tn.pp.drop_missing(adata, "tissue", copy=True).shape == (20, 2)


def test_constant_gene_is_removed_and_reported(caplog):
    adata = tissues()
    adata.X[10:, 1] = 0.1
    assert tn.pp.filter_genes(adata, "tissue", groups="lung", copy=True).n_vars == 8
    assert tn.pp.filter_genes(adata, copy=True).n_vars == 8
    tn.pp.filter_genes(adata, "tissue")
    assert "B" not in adata.var_names
    assert "1 constant ('B'; in 'skin')" in caplog.text


def test_removals_are_seen_without_configuring_logging(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(logging.root, "handlers", [])
        tn.pp.filter_genes(ad.AnnData(np.tri(3)))
    assert "removed 1 of 3 genes" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(8))
def test_limits_agree_with_pandas(seed, monkeypatch):
    monkeypatch.setattr(stored_blocks, "CHUNK_VALUES", 200)
    rng = np.random.default_rng(seed)
    values = rng.poisson(rng.gamma(2, size=60), size=(40, 60)) * rng.uniform(0.9, 1.1, size=(40, 60))
    values[rng.random(values.shape) < 0.02] = np.nan
    adata = ad.AnnData(values)
    adata.obs["group"] = rng.integers(3, size=40)
    table, labels = adata.to_df(), adata.obs["group"]
    detected = (table > 0).where(table.notna()).astype(float)
    for option, statistic, limit in [
        ("min_expression", table.groupby(labels).mean(), 1.0),
        ("min_variance", table.groupby(labels).var(), 1.0),
        ("min_fraction", detected.groupby(labels).mean(), 0.5),
    ]:
        kept = tn.pp.filter_genes(adata, "group", copy=True, **{option: limit})
        assert list(kept.var_names) == list(table.columns[(statistic >= limit).all()])
    assert list(tn.pp.drop_missing(adata, "group", copy=True).var_names) == list(table.dropna(axis=1).columns)


@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1e8, 0), (1, 1e9)])
def test_units_do_not_matter(scale, offset):
    adata = tissues()
    adata.X[:, 0] /= 100
    adata.X = adata.X * scale + offset
    tn.pp.filter_genes(adata, "tissue", min_variance=0.01 * scale**2)
    assert list(adata.var_names) == list("BCDEFGH")


def test_lone_and_unlabelled_samples_cost_no_gene(caplog):
    adata = tissues()
    adata.obs["tissue"] = pd.Categorical(["lung"] * 18 + ["skin", None], ["lung", "skin", "unused"])
    tn.pp.filter_genes(adata, "tissue")
    assert adata.shape == (20, 8)
    assert "one sample: 'skin'" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groupby": "tissue", "min_expression": 99}, "every gene: 8 with a mean below 99"),
        ({"groupby": "tisue"}, "Did you mean 'tissue'"),
        ({"groupby": "tissue", "groups": "Lungs"}, "Did you mean 'lung'"),
        ({"groups": "lung"}, "needs groupby"),
        ({"min_fraction": 10}, "min_fraction"),
        ({"layer": "counts"}, "layer 'counts'"),
    ],
)
def test_bad_input_leaves_the_data_alone(options, message):
    adata = tissues()
    with pytest.raises(ValueError, match=message):
        tn.pp.filter_genes(adata, **options)
    assert adata.shape == (20, 8)
    assert not adata.uns


def test_records_accumulate_across_files(tmp_path):
    adata = tissues()
    adata.obs["tissue"] = ["CD4+/é x"] * 10 + ["b"] * 10
    adata.X[0, 0], adata.X[:10, 1] = np.nan, 1
    tn.pp.select_gene_set(adata, list("ABCD"))
    tn.pp.drop_missing(adata, "tissue")
    adata.write_zarr(tmp_path / "a.zarr")
    adata = ad.read_zarr(tmp_path / "a.zarr")
    tn.pp.filter_genes(adata, "tissue")
    adata.write_h5ad(tmp_path / "a.h5ad")
    uns = ad.read_h5ad(tmp_path / "a.h5ad").uns
    assert list(uns["removed_genes"]["gene"]) == ["A", "B"]
    assert list(uns["removed_genes"]["group"]) == ["CD4+/é x"] * 2
    assert list(uns["gene_set"]["missing"]) == []
