import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import transnet as tn

SYMBOLS = ["TP53", "MYC", "EGFR", "KIT"]
IDS = ["ENSG00000141510", "ENSG00000136997", "ENSG00000146648", "ENSG00000157404"]


def logged(genes, n=12, seed=0, var=None, **obs):
    values = np.random.default_rng(seed).normal(5, 1, (n, len(genes)))
    return ad.AnnData(values, pd.DataFrame(obs, [f"s{i}" for i in range(n)]), pd.DataFrame(var, genes))


def counts(n, genes, seed):
    rng = np.random.default_rng(seed)
    adata = logged([f"g{j}" for j in genes], n, tissue=["a", "b"] * (n // 2))
    adata.X = rng.poisson(rng.lognormal(0, 0.4, (n, 1)) * rng.lognormal(5, 1, len(genes))).astype(float)
    return adata


@pytest.mark.parametrize("storage", ["dense", "sparse", "view", "backed", "lazy"])
def test_each_data_set_is_normalised_in_its_own_units(storage, tmp_path):
    mine, public = logged([f"g{j}" for j in range(250)], tissue="mine"), counts(20, range(400, 9, -1), 1)
    expected, before = tn.pp.normalize(public, "tissue", copy=True), public.X.copy()
    public.copy().write_h5ad(tmp_path / "public.h5ad")
    stored = {
        "dense": lambda: public,
        "sparse": lambda: ad.AnnData(sparse.csc_matrix(public.X), public.obs, public.var),
        "view": lambda: public[:, ::-1],
        "backed": lambda: ad.read_h5ad(tmp_path / "public.h5ad", backed="r"),
        "lazy": lambda: ad.experimental.read_lazy(tmp_path / "public.h5ad"),
    }[storage]()
    tn.pp.combine({"mine": mine, "public": stored}, "tissue").write_h5ad(tmp_path / "both.h5ad")
    both = ad.read_h5ad(tmp_path / "both.h5ad")
    np.testing.assert_array_equal(both.X[:12], mine.X)
    np.testing.assert_allclose(both.X[12:, 10:], expected[:, mine.var_names[10:]].X)
    assert np.isnan(both.X[12:, :10]).all()
    only_theirs = expected[:, ~expected.var_names.isin(mine.var_names)].X
    np.testing.assert_allclose(np.sort(both.obsm["other_genes"][12:]), np.sort(only_theirs))
    assert np.isnan(both.obsm["other_genes"][:12]).all()
    assert list(both.uns["combine"]["datasets"]["n_shared"]) == [250, 240]
    assert list(both.uns["combine"]["datasets"]["units"]) == ["log", "counts"]
    np.testing.assert_array_equal(public.X, before)
    assert list(public.obs) == ["tissue"]


def test_sparse_data_sets_stay_sparse_and_an_earlier_cut_is_carried():
    mine, public = counts(10, range(300), 0), counts(20, range(300, 0, -1), 1)
    expected = [tn.pp.normalize(adata, "tissue", copy=True) for adata in (mine, public)]
    mine.X, public.X = sparse.csr_matrix(mine.X), sparse.csr_matrix(public.X)
    tn.pp.select_gene_set(mine, ["g0", "g1", "g2"])
    both = tn.pp.combine({"mine": mine, "public": public}, "tissue")
    np.testing.assert_allclose(both.X[:10].toarray(), expected[0].X[:, :3])
    np.testing.assert_allclose(both.X[10:].toarray(), np.c_[np.zeros(20), expected[1][:, ["g1", "g2"]].X])
    np.testing.assert_allclose(both.obsm["other_genes"][:10, :297].toarray(), expected[0].X[:, 3:])
    assert list(both.uns["gene_set"]["genes"]) == ["g0", "g1", "g2"]


NAMINGS = {
    "symbols": (SYMBOLS, None),
    "ids": (IDS, None),
    "versions": ([f"{name}.7" for name in IDS], None),
    "other versions with symbols": ([f"{name}.12" for name in IDS], {"gene_symbol": SYMBOLS}),
    "symbols with Entrez ids": (["TP53|7157", "MYC|4609", "EGFR|1956", "KIT|3815"], None),
    "Entrez ids": (["7157", "4609", "1956", "3815"], None),
    "ids joined to symbols": ([f"{a}.3_{b}" for a, b in zip(IDS, SYMBOLS, strict=True)], None),
    "row numbers": (list("0123"), {"gene_name": SYMBOLS}),
    "lower case": ([name.lower() for name in SYMBOLS], None),
}


@pytest.mark.parametrize("own", NAMINGS)
def test_genes_find_each_other_under_any_name(own):
    mine = logged(NAMINGS[own][0], var=NAMINGS[own][1])
    for names, var in NAMINGS.values():
        public = logged(names, seed=1, var=var)
        turned = public[:, ::-1].copy()
        turned.var_names = names if names[0] == "0" else turned.var_names
        np.testing.assert_array_equal(tn.pp.combine({"mine": mine, "public": turned}).X[12:], public.X)


def test_a_name_that_stands_for_two_genes_matches_neither(caplog):
    public = logged(["p1", "p2", "p3", "p4"], var={"gene_symbol": ["TP53", "TP53", "MYC", "KIT"]})
    both = tn.pp.combine({"mine": logged(SYMBOLS), "public": public})
    assert list(both.var["in_public"]) == [False, True, False, True]
    assert "stands for several genes: 'TP53'" in caplog.text


def test_a_cohort_of_ids_gets_the_symbols_of_the_reference():
    public = logged(IDS[:3], var={"gene_symbol": SYMBOLS[:3]})
    both = tn.pp.combine({"mine": logged(IDS), "public": public})
    assert list(both.var["gene_symbol"][:3]) == SYMBOLS[:3]


def test_equal_labels_are_kept_apart_unless_told_otherwise():
    mine = logged(SYMBOLS, tissue="kidney", donor=range(12), age=40, big=10**17 + 1, dataset="old")
    public = logged(SYMBOLS, SMTSD=["kidney", "lung"] * 6, SUBJ=[str(k) for k in range(6, 18)], age="40-49")
    data, columns = {"mine": mine, "gtex": public}, {"mine": "tissue", "gtex": "SMTSD"}
    donors = {"mine": "donor", "gtex": "SUBJ"}
    obs = tn.pp.combine(data, columns, donor_key=donors).obs
    assert dict(obs["tissue"].value_counts()) == {"kidney": 12, "gtex:kidney": 6, "lung": 6}
    assert obs["donor"].nunique() == obs.index.nunique() == 24
    assert list(obs["dataset"]) == ["mine"] * 12 + ["gtex"] * 12
    assert list(obs.iloc[0][["age", "big", "dataset_before"]]) == ["40", str(10**17 + 1), "old"]
    assert list(obs.iloc[-1][["age", "SMTSD"]]) == ["40-49", "lung"]
    obs = tn.pp.combine(data, columns, donor_key=donors, merge_groups=True, shared_donors=True).obs
    assert (obs["tissue"].nunique(), obs["donor"].nunique()) == (2, 18)
    assert tn.pp.combine({"a": mine, "b": mine}, "tissue").obs["donor"].nunique() == 24


def test_a_cohort_without_groups_is_one():
    both = tn.pp.combine({"mine": logged(SYMBOLS), "public": logged(SYMBOLS, tissue="lung")}, "tissue")
    assert list(both.obs["tissue"].unique()) == ["mine", "lung"]


def test_bad_input_names_the_data_set():
    mine, public = logged(SYMBOLS, tissue="x"), logged(SYMBOLS, SMTSD=["a", "b"] * 6)
    with pytest.raises(ValueError, match="In 'public': Unknown obs column 'tissue'"):
        tn.pp.combine({"mine": mine, "public": public}, "tissue")
    with pytest.raises(ValueError, match="'public' shares 0 genes"):
        tn.pp.combine({"mine": mine, "public": logged(["a", "b"])})
    with pytest.raises(ValueError, match="two or more"):
        tn.pp.combine([mine, public])
    with pytest.raises(ValueError, match="'pubic'"):
        tn.pp.combine({"mine": mine, "public": public}, units={"pubic": "log"})
    public.X = public.X * 100
    with pytest.raises(ValueError, match="In 'public': The units of X are unclear"):
        tn.pp.combine({"mine": mine, "public": public})
    np.testing.assert_array_equal(tn.pp.combine({"mine": mine, "public": public}, units="log").X[12:], public.X)


@pytest.mark.filterwarnings("ignore:The source.*lack some genes")
def test_a_gene_that_the_reference_lacks_stays_in_the_network(tissues):
    own = tissues.obs["tissue"] == "target"
    public = tissues[~own, 2:].copy()
    public.X[0], public.X[:, 5] = np.nan, 1
    adata = tn.pp.combine({"mine": tissues[own], "public": public}, "tissue")
    tn.pp.select_gene_set(adata, list(tissues.var_names[:20]))
    tn.pp.drop_missing(adata, "tissue")
    tn.pp.filter_genes(adata, "tissue")
    assert adata.shape == (tissues.n_obs - 1, 20)
    tn.tl.network(adata, "tissue", target="target")
    assert tissues.var_names[0] in set(tn.get.edges(adata)[["gene_a", "gene_b"]].to_numpy().ravel())
    assert tn.get.sources(adata)["used"].any()
    assert tn.pp.filter_genes(adata, "tissue", groups=adata.obs["tissue"].unique(), copy=True).n_vars == 17
