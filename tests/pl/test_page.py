"""Figures of more than a page holds: what they draw, and what they say that they leave out."""

from functools import partial
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from anndata import AnnData
from matplotlib.colors import to_hex
from matplotlib.text import Text

import transnet as tn

N_PROGRAMMES, SIZE = 60, 12
KIND = {"kind": "coexpression"}
SETS = {f"set {k}": [f"P{k}G{j}" for j in range(SIZE)] for k in range(N_PROGRAMMES)}


def programmes():
    """Each is tighter than the one before, and its first gene follows it most closely. The age follows the first."""
    rng = np.random.default_rng(0)
    scores, loadings = rng.normal(size=(400, N_PROGRAMMES, 1)), np.linspace(1, 2, N_PROGRAMMES)[:, None].repeat(SIZE, 1)
    loadings[:, 0] *= 3
    adata = AnnData((scores * loadings + rng.normal(size=(400, N_PROGRAMMES, SIZE))).reshape(400, -1))
    adata.var_names, adata.obs["age"] = np.concatenate(list(SETS.values())), scores[:, 0, 0]
    return adata


@pytest.fixture(scope="module")
def whole():
    tn.tl.network(adata := programmes(), None, n_hidden=0, fdr=1e-6)
    tn.tl.modules(adata)
    return adata


@pytest.fixture(scope="module")
def around():
    tn.tl.network(adata := programmes(), None, around=[genes[0] for genes in SETS.values()], n_hidden=0, fdr=1e-6)
    return adata


def names(ax):
    return {text.get_text() for text in ax.texts}


def ticks(labels):
    return [label.get_text() for label in labels]


def words(ax):
    texts = [ax.title, *ax.texts, *(legend.get_title() for legend in ax.figure.legends)]
    return " ".join(" ".join(ticks(texts)).split())


@pytest.mark.parametrize(
    "plot",
    [
        partial(tn.pl.network, color="module", **KIND),
        partial(tn.pl.heatmap, **KIND),
        tn.pl.modules,
        partial(tn.pl.modules, kind="scores"),
        partial(tn.pl.enrichment, source=SETS),
        partial(tn.pl.traits, traits="age"),
    ],
)
def test_a_figure_fits_a_page_and_no_name_covers_another(whole, plot, tmp_path):
    ax = plot(whole, save=tmp_path / "plot.png")
    assert max(plt.imread(tmp_path / "plot.png").shape) < 2000
    assert max(ax.figure.get_size_inches()) < 11.7
    ax.figure.draw_without_rendering()
    texts = ax.get_yticklabels() or ax.texts
    assert len(texts) >= 40
    assert not any(
        a.overlaps(b) for a, b in combinations([Text.get_window_extent(text).padded(-1) for text in texts], 2)
    )


def test_a_large_network_shows_its_tightest_clusters_and_their_hubs(whole):
    ax = tn.pl.network(whole, **KIND)
    drawn = {int(name[1:].partition("G")[0]) for name in names(ax)}
    assert min(drawn) >= 40
    assert {f"P{k}G0" for k in drawn} <= names(ax)
    assert f"the {len(drawn)} main clusters of {N_PROGRAMMES}" in words(ax)
    assert f"{len(ax.collections[0].get_segments())} of {len(tn.get.edges(whole, **KIND)):,}" in words(ax)


def test_what_the_user_asks_for_is_drawn_beyond_the_main_clusters(whole):
    assert names(tn.pl.network(whole, labels=["P0G5"], **KIND)) == {"P0G5"}
    n_edges = len(tn.get.edges(whole, **KIND))
    for options in ({"max_edges": n_edges}, {"isolated": True}, {"pos": tn.pl.layout(whole, **KIND)}):
        assert len(tn.pl.network(whole, labels=0, **options, **KIND).collections[0].get_segments()) == n_edges


def test_the_key_has_the_modules_that_are_drawn_each_in_a_colour_of_its_own(whole):
    ax, module_of = tn.pl.network(whole, color="module", **KIND), tn.get.modules(whole).set_index("gene")["module"]
    legend, dots = ax.figure.legends[-1], ax.collections[1]
    key = dict(zip(ticks(legend.get_texts()), (to_hex(dot.get_color()) for dot in legend.legend_handles), strict=True))
    colour_at = dict(zip(map(tuple, dots.get_offsets()), map(to_hex, dots.get_facecolors()), strict=True))
    assert {module_of[text.get_text()]: colour_at[tuple(text.xy)] for text in ax.texts} == key
    assert len(set(key.values())) == len(key)


def test_of_many_modules_the_leading_ones_are_drawn(whole):
    n_modules = len(tn.get.traits(whole, "age"))
    assert f"40 largest of {n_modules} modules" in words(tn.pl.modules(whole))
    assert f"leading 40 of {len(tn.get.enrichment(whole, source=SETS))} sets" in words(
        tn.pl.enrichment(whole, source=SETS)
    )
    ax = tn.pl.traits(whole, "age")
    assert f"40 leading of {n_modules} modules" in words(ax)
    assert set(ticks(ax.get_yticklabels())) == set(tn.get.traits(whole, "age").nsmallest(40, "pval")["module"])
    assert len(tn.pl.modules(whole, ax=plt.subplots(figsize=(5, 2))[1]).patches) < 15


def test_around_a_long_list_the_leading_partners_are_named_too(around):
    ax, edges = tn.pl.network(around, **KIND), tn.get.edges(around, **KIND)
    listed = {name for name in names(ax) if name.endswith("G0")}
    assert f"the {len(listed)} of the 60 genes" in words(ax)
    for gene in listed:
        assert set(edges[(edges["gene_a"] == gene) | (edges["gene_b"] == gene)].iloc[0][["gene_a", "gene_b"]]) <= names(
            ax
        )


def test_a_heatmap_around_a_list_does_not_draw_untested_pairs_like_zeros(around):
    ax = tn.pl.heatmap(around, **KIND)
    assert all(name.endswith("G0") for name in ticks(ax.get_xticklabels()))
    ax = tn.pl.heatmap(around, genes=["P0G0", "P0G1", "P0G2", "P1G1"], **KIND)
    values = ax.images[0].get_array()
    assert (values[0, 1] > 0.5, values[0, 3], values.mask[1:, 1:].all()) == (True, 0, True)
    assert "not tested" in ax.get_xlabel()


@pytest.mark.parametrize("plot", [tn.pl.network, tn.pl.heatmap, tn.pl.hubs])
def test_a_plot_of_nothing_names_the_level_and_the_list_that_has_edges(plot):
    rng = np.random.default_rng(0)
    adata = AnnData(rng.normal(size=(60, 100)) + np.outer(rng.normal(size=60), np.arange(100) < 30) * 2)
    tn.tl.network(adata, None, around="0", n_hidden=0, fdr=1e-6)
    assert tn.get.edges(adata).empty
    said = words(plot(adata))
    assert "No edge at FDR 1e-06" in said
    assert f"kind='coexpression' has {len(tn.get.edges(adata, **KIND))} edges" in said
