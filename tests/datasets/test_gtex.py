import gzip
import socket

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import transnet as tn

CORTEX, MEDULLA = "gene_reads_v10_kidney_cortex.gct.gz", "gene_reads_v10_kidney_medulla.gct.gz"


@pytest.fixture
def closed_port(monkeypatch):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


def test_tissues_are_downloaded_once_and_come_with_their_donors(storage, counts):
    adata = tn.datasets.gtex("kidney*")
    expected = pd.concat([counts["Kidney - Cortex"], counts["Kidney - Medulla"]], axis=1)
    np.testing.assert_array_equal(adata.X, expected.T)
    assert adata.X.dtype == np.float32
    assert (list(adata.obs_names), list(adata.var_names)) == (list(expected.columns), list(expected.index))
    assert adata.obs["tissue"].tolist() == ["Kidney - Cortex"] * 40 + ["Kidney - Medulla"] * 40
    assert adata.obs["donor"].tolist() == [f"GTEX-D{k}" for k in range(40)] * 2
    assert adata.var["gene_symbol"].iloc[3] == "GENE3"
    assert tn.datasets.gtex(["Kidney_Cortex", "Kidney - Cortex"]).n_obs == 40
    assert storage.requested == sorted(file.name for file in storage.cache.iterdir()) == [CORTEX, MEDULLA]


def test_a_gene_set_keeps_the_library_sizes_and_other_genes(storage, counts):
    adata = tn.datasets.gtex("Kidney - Cortex", ["GENE1", "GENE5"])
    np.testing.assert_array_equal(adata.X, counts["Kidney - Cortex"].iloc[[1, 5]].T)
    np.testing.assert_array_equal(adata.obs["library_size"], counts["Kidney - Cortex"].sum())
    assert adata.obsm["other_genes"].shape == (40, 298)


def test_the_result_is_a_reference_as_it_is(storage, counts):
    cohort = AnnData(counts["cohort"].T.astype(float))
    adata = tn.pp.combine({"mine": cohort, "gtex": tn.datasets.gtex("Kidney*")}, "tissue")
    assert list(adata.uns["combine"]["datasets"]["units"]) == ["counts", "counts"]
    tn.tl.network(adata, "tissue", target="mine", donor_key="donor", mask_var=np.arange(adata.n_vars) < 20)
    assert set(tn.get.sources(adata)["source"]) == {"Kidney - Cortex", "Kidney - Medulla"}


@pytest.mark.parametrize(
    ("tissue", "ending"),
    [
        ("Adipose - Visceral (Omentum)", "adipose_visceral_omentum"),
        ("Brain - Anterior cingulate cortex (BA24)", "brain_anterior_cingulate_cortex_ba24"),
        ("Brain - Spinal cord (cervical c-1)", "brain_spinal_cord_cervical_c-1"),
        ("Cells - EBV-transformed lymphocytes", "cells_ebv-transformed_lymphocytes"),
        ("Skin - Not Sun Exposed (Suprapubic)", "skin_not_sun_exposed_suprapubic"),
    ],
)
def test_files_are_asked_for_by_gtexs_names(storage, tissue, ending):
    with pytest.raises(OSError, match="the server answered 404"):
        tn.datasets.gtex(tissue)
    assert storage.requested == [f"gene_reads_v10_{ending}.gct.gz"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["Kidney*", "hipocampus"],), "Did you mean 'Brain - Hippocampus'"),
        (("Kidney",), "Did you mean 'Kidney - Cortex', 'Kidney - Medulla'"),
        (("Brian*",), "Did you mean 'Brain - "),
        (([],), "at least one"),
        (("Kidney*", "GO:9999999"), "GO:9999999"),
    ],
)
def test_a_mistake_is_refused_before_any_download(storage, arguments, message):
    with pytest.raises(ValueError, match=message):
        tn.datasets.gtex(*arguments)
    assert not storage.requested


@pytest.mark.parametrize(
    ("spoil", "length_is_declared", "cause"),
    [
        (lambda whole: whole[:-500], True, "cut off"),
        (lambda whole: whole[:-4], False, "cut off"),
        (lambda whole: b"", False, "something else"),
        (lambda whole: b"<html>Please log in</html>", False, "something else"),
        (lambda whole: whole[:900] + bytes(8) + whole[908:], True, "something else"),
    ],
)
def test_a_spoilt_download_is_not_kept(storage, spoil, length_is_declared, cause):
    whole = storage.files[MEDULLA]
    storage.files[MEDULLA] = spoil(whole)
    if not length_is_declared:
        del storage.lengths[MEDULLA]
    with pytest.raises(OSError, match=cause) as raised:
        tn.datasets.gtex("Kidney*")
    assert CORTEX not in str(raised.value)
    assert [file.name for file in storage.cache.iterdir()] == [CORTEX]
    storage.files[MEDULLA] = whole
    assert tn.datasets.gtex("Kidney*").n_obs == 80


@pytest.mark.parametrize("fault", [503, 429, "cut off", "encoded"])
def test_a_download_outlasts_a_fault_of_the_server(storage, counts, fault):
    storage.faults.append(fault)
    np.testing.assert_array_equal(tn.datasets.gtex("Kidney - Cortex").X, counts["Kidney - Cortex"].T)
    assert gzip.decompress((storage.cache / CORTEX).read_bytes()) == gzip.decompress(storage.files[CORTEX])


@pytest.mark.parametrize("length", [0, 600])
def test_a_damaged_file_in_the_cache_is_located(storage, length):
    storage.cache.mkdir()
    (storage.cache / CORTEX).write_bytes(storage.files[CORTEX][:length])
    with pytest.raises(ValueError, match="delete it") as raised:
        tn.datasets.gtex("Kidney - Cortex")
    assert str(storage.cache) in str(raised.value)


def test_without_a_network_the_message_says_which_files_to_put_where(storage, closed_port, tmp_path):
    folder = tmp_path / "by hand"
    with pytest.raises(OSError, match="no connection") as raised:
        tn.datasets.gtex("Kidney*", cache_dir=folder, url=closed_port)
    advice, *addresses = str(raised.value).splitlines()
    assert str(folder) in advice
    assert [address.strip() for address in addresses] == [f"{closed_port}/{name}" for name in (CORTEX, MEDULLA)]
    (folder / CORTEX).write_bytes(storage.files[CORTEX])
    (folder / MEDULLA).with_suffix("").write_bytes(gzip.decompress(storage.files[MEDULLA]))
    assert tn.datasets.gtex("Kidney*", cache_dir=folder, url=closed_port).n_obs == 80
