import shutil
import subprocess

import anndata as ad
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import transnet as tn


def with_globin(seed, mean=5, n=30, p=400):
    """Counts of which the last gene takes 10 to 70%, and the true depth."""
    rng = np.random.default_rng(seed)
    depth, share = rng.lognormal(0, 0.4, n), rng.uniform(0.1, 0.7, n)
    counts = rng.poisson(depth[:, None] * rng.lognormal(mean, 1, p) * rng.lognormal(0, 0.25, (n, p)))
    counts[:, -1] = counts.sum(axis=1) * share / (1 - share)
    return ad.AnnData(counts), depth


def factors(adata, *arguments, **options):
    return tn.pp.normalize(adata, *arguments, copy=True, **options).obs["size_factor"].to_numpy()


def r_with_deseq2():
    # Debian's Bioconductor packages belong to Debian's R, which another R may hide on the path.
    check = "quit(status = !nzchar(system.file(package = 'DESeq2')))"
    found = (path for name in ("/usr/bin/Rscript", "Rscript") if (path := shutil.which(name)))
    return next((path for path in found if not subprocess.run([path, "-e", check], check=False).returncode), None)


def test_the_median_of_ratios_agrees_with_deseq2(tmp_path):
    if (rscript := r_with_deseq2()) is None:
        pytest.skip("needs R with DESeq2")
    adata = with_globin(0, mean=3)[0]
    adata.obs["tissue"] = ["a", "b"] * 15
    assert (adata.X == 0).any()
    np.savetxt(tmp_path / "counts.txt", adata.X.T)
    script = (
        "x <- as.matrix(read.table('counts.txt')); f <- DESeq2::estimateSizeFactorsForMatrix;"
        "cat(sprintf('%.12f', rbind(f(x[, c(TRUE, FALSE)]), f(x[, c(FALSE, TRUE)]))))"
    )
    printed = subprocess.run([rscript, "-e", script], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    np.testing.assert_allclose(factors(adata, "tissue"), np.array(printed.split(), float), rtol=1e-9)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([0, 2, 6]), st.booleans(), st.booleans())
def test_a_dominant_transcript_does_not_move_the_factors(seed, mean, as_sparse, cut_first):
    adata, depth = with_globin(seed, mean)
    adata.obs["library_size"] = adata.X.sum(axis=1)
    assert np.std(np.log(adata.obs["library_size"] / depth)) > 0.2
    adata.X = sparse.csr_matrix(adata.X) if as_sparse else adata.X
    if cut_first:
        tn.pp.select_gene_set(adata, ["1", "2"])
    assert np.std(np.log(factors(adata) / depth)) < 0.08


def test_single_cells_agree_with_scanpy_without_highly_expressed_genes():
    adata = with_globin(0, mean=-0.5, p=2000)[0]
    adata.X = sparse.csr_matrix(adata.X.astype(float))
    found = tn.pp.normalize(adata, copy=True)
    sc.pp.normalize_total(adata, exclude_highly_expressed=True)
    sc.pp.log1p(adata, base=2)
    np.testing.assert_allclose(found.X.toarray(), adata.X.toarray())


def test_own_factors_are_used():
    adata, depth = with_globin(0)
    expected = np.log2(adata.X / depth[:, None] + 1)
    adata.obs["mine"] = depth
    for own in ("mine", depth, list(depth), adata.obs["mine"][::-1]):
        np.testing.assert_allclose(tn.pp.normalize(adata, size_factors=own, copy=True).X, expected)
    np.testing.assert_allclose(factors(adata, size_factors=depth * 3e7), depth / np.median(depth))
    adata.obs["sizeFactor"] = depth
    np.testing.assert_allclose(factors(adata[:, :5]), depth)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size_factors": [1, 2]}, "each of the 30 samples"),
        ({"size_factors": [0] + [1] * 29}, "no positive size factor: '0'"),
        ({"size_factors": pd.Series(1.0, [f"x{i}" for i in range(30)])}, "name every sample"),
        ({"size_factors": "absent"}, "Unknown obs column"),
        ({"size_factors": [1] * 30, "library_size": "sum"}, "not both"),
        ({"size_factors": [1] * 30, "units": "tpm"}, "applies to units='counts'"),
    ],
)
def test_bad_factors_are_refused(options, message):
    adata = with_globin(0)[0]
    with pytest.raises(ValueError, match=message):
        tn.pp.normalize(adata, **options)
    np.testing.assert_array_equal(adata.X, with_globin(0)[0].X)


def test_a_large_set_cut_by_indexing_is_not_scaled_by_its_own_genes():
    adata = with_globin(0, p=2000)[0]
    adata.obs["library_size"] = totals = adata.X.sum(axis=1)
    np.testing.assert_allclose(factors(adata[:, :300]), totals / np.median(totals))


def test_a_lazy_matrix_is_not_read_again_for_each_group():
    def reads(n_groups):
        adata, seen = with_globin(0)[0], []
        expected = factors(ad.AnnData(adata.X, {"type": np.arange(30) % n_groups}), "type")
        adata.obs["type"] = np.arange(30) % n_groups
        chunks = da.from_array(adata.X, chunks=(10, -1))
        adata.X = chunks.map_blocks(lambda x: seen.append(1) or x, meta=adata.X[:0, :0])
        np.testing.assert_allclose(factors(adata, "type"), expected)
        return len(seen)

    assert 0 < reads(5) == reads(1)
