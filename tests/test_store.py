import anndata as ad
import h5py
import pandas as pd
import pytest

import transnet as tn

READERS = [tn.get.edges, tn.get.hubs, tn.get.sources, tn.get.evaluation, tn.get.differences]


@pytest.mark.filterwarnings("ignore:.*[zZ]arr")
@pytest.mark.parametrize("labels", [["CD4+/CD25 T Reg", "Côlon – sigmoïde", "=1"], [10, 2, 3]])  # noqa: RUF001
@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_results_survive_files_and_later_fits_join_them(labels, suffix, tissues, tmp_path):
    tissues.obs["tissue"] = tissues.obs["tissue"].cat.rename_categories(labels)
    tissues.obs["sex"], options = [0, 1] * 160, {"covariates": "sex", "sources": labels[1:]}
    tn.tl.network(tissues, "tissue", target=labels[0], **options)
    tn.tl.evaluate(tissues, "tissue", target=labels[0], methods="clime", n_folds=2)
    tn.tl.compare(tissues, "tissue", *labels[:2])
    getattr(tissues, f"write_{suffix}")(tmp_path / f"a.{suffix}")
    back = getattr(ad, f"read_{suffix}")(tmp_path / f"a.{suffix}")
    for read in (*READERS, tn.get.precision):
        pd.testing.assert_frame_equal(read(back), read(tissues))
    tn.tl.network(back, "tissue", target=labels[1], **options)
    assert tn.get.edges(back)["target"].unique().tolist() == [str(label) for label in labels[:2]]


def test_only_plain_encodings_are_written(tissues, tmp_path):
    tn.tl.network(tissues, "tissue")
    tn.tl.network(tissues, "tissue", method="clime", key_added="alone")
    tissues.write_h5ad(tmp_path / "a.h5ad")
    encodings = set()
    with h5py.File(tmp_path / "a.h5ad") as file:
        file["uns"].visititems(lambda _, item: encodings.add(item.attrs["encoding-type"]))
    assert encodings == {"dict", "array", "string-array", "string", "numeric-scalar"}


def test_other_parameters_replace_the_networks_and_say_so(tissues, caplog):
    tn.tl.network(tissues, "tissue", target="target")
    tn.tl.network(tissues, "tissue", target="source0", penalty=0.5)
    assert set(tn.get.edges(tissues)["target"]) == {"source0"}
    assert "Replaced the networks of 'target' in uns['transnet'], which had other penalty" in caplog.text


def test_names_stay_right_after_genes_are_subset(tissues):
    tn.tl.network(tissues, "tissue", target="target")
    pd.testing.assert_frame_equal(tn.get.edges(tissues[:, [9, 3, 4]].copy()), tn.get.edges(tissues))


def test_a_newer_format_is_refused(tissues):
    tn.tl.network(tissues, "tissue", target="target")
    tissues.uns["transnet"]["format_version"] += 1
    with pytest.raises(ValueError, match="Upgrade"):
        tn.get.edges(tissues)


def test_a_file_of_format_1_opens_whole(reference_folder):
    adata = ad.read_h5ad(reference_folder / "format_1.h5ad")
    assert [len(read(adata)) for read in READERS[1:4]] == [8, 2, 1]
    edges = tn.get.edges(adata)
    assert len(edges) == 12
    assert (edges["gene_a"].str[1:].astype(int) // 4 == edges["gene_b"].str[1:].astype(int) // 4).all()
    assert edges["stability"].max() == 1
    assert tn.get.precision(adata).loc["g0", "g1"] == pytest.approx(0.9, abs=0.2)
    assert len(tn.get.differences(adata, fdr=1)) == 28
