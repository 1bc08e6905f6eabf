import anndata
import numpy as np
import pandas as pd
import pytest

import transnet as tn


def methods(adata, tmp_path, **options):
    tn.tl.network(adata, "tissue", target="target", mask_var=np.arange(adata.n_vars) < 6, **options)
    adata.write_h5ad(tmp_path / "saved.h5ad")
    tn.io.write_network(anndata.read_h5ad(tmp_path / "saved.h5ad"), tmp_path / "results.xlsx")
    return pd.read_excel(tmp_path / "results.xlsx", "methods")["methods"][0]


@pytest.fixture
def counts():
    adata = tn.datasets.simulate("block", n_genes=240, n_target=30, n_source=30, n_sources=1, divergence=1)
    adata.X = np.exp(adata.X / 2 + 6).round()
    adata.obs["depth"] = adata.X.sum(axis=1)
    return adata


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "Counts were divided by size factors from the median of ratios and transformed to log2(x + 1)."),
        ({"library_size": "depth"}, "size factors from the samples' column 'depth' and"),
        ({"size_factors": np.ones(60)}, "size factors that were supplied and"),
        ({"units": "tpm"}, "TPM or like values were transformed to log2(x + 1)."),
        ({"units": {"target": "counts", "source0": "tpm"}}, "In 1 other group(s), TPM or like"),
    ],
)
def test_the_methods_say_how_the_values_were_normalised(counts, tmp_path, options, words):
    tn.pp.normalize(counts, "tissue", **options)
    assert words in methods(counts, tmp_path)


def test_values_that_transnet_did_not_normalise(counts, tmp_path):
    logged = anndata.AnnData(np.log(counts.X), counts.obs)
    assert "The values were supplied already normalised." in methods(logged, tmp_path)
    tn.pp.normalize(counts, "tissue")
    counts.layers["own"] = logged.X
    assert "size factors" not in methods(counts, tmp_path, layer="own")


def test_combined_data_sets(counts, tmp_path):
    public = counts[30:].copy()
    public.X = np.log(public.X)
    text = methods(tn.pp.combine({"mine": counts[:30].copy(), "public": public}, "tissue"), tmp_path)
    assert "In mine, counts were divided by size factors and" in text
    assert "In public, the values were supplied already normalised." in text
