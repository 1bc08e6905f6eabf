from functools import partial
from itertools import combinations
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, read_h5ad
from matplotlib.colors import to_hex
from matplotlib.text import Text

import transnet as tn
from transnet.pl._drawing.figure import BLUE, RED
from transnet.pl._drawing.layout import place
from transnet.pl._drawing.links import Links

A, B, C = r"$\bad{$ <a/b>", "_'b' \"é\"", "c"
HUB = r"$\hub{$ & <1>"
PLOTS = {
    "network": partial(tn.pl.network, target=A),
    "heatmap": partial(tn.pl.heatmap, target=A),
    "sources": partial(tn.pl.sources, target=A),
    "all sources": tn.pl.sources,
    "hubs": partial(tn.pl.hubs, target=A),
    "all hubs": tn.pl.hubs,
    "degrees": partial(tn.pl.degrees, target=A, others=B),
    "evaluation": partial(tn.pl.evaluation, value="loss"),
    "calibration": partial(tn.pl.calibration, target=A),
    "differences": tn.pl.differences,
    "differing graph": partial(tn.pl.differences, kind="network"),
}


def study(strength, fdr):
    """A star round gene 0 with one negative edge, and the chain 1 - 5 - 6. In B, the edge 5 - 6 has the other sign."""
    rng, blocks = np.random.default_rng(0), []
    for label in (A, B, C):
        precision = np.eye(10)
        for i, j, sign in [(0, 1, 1), (0, 2, 1), (0, 3, 1), (0, 4, -1), (1, 5, 1), (5, 6, -1 if label == B else 1)]:
            precision[i, j] = precision[j, i] = -sign * strength
        blocks.append(rng.multivariate_normal(np.zeros(10), np.linalg.inv(precision), 300))
    obs = pd.DataFrame({"tissue": pd.Categorical(np.repeat([A, B, C], 300), [A, B, C])}, map(str, range(900)))
    var = pd.DataFrame({"gene_symbol": [HUB, *(f"S{j}" for j in range(1, 10))]}, [f"id{j}" for j in range(10)])
    adata = AnnData(np.vstack(blocks), obs, var)
    tn.tl.network(adata, "tissue", fdr=fdr)
    tn.tl.compare(adata, "tissue", A, B, fdr=fdr)
    tn.tl.evaluate(adata, "tissue", target=[A, B], methods=["scaled_lasso", "clime"], n_folds=2, fdr=fdr)
    return adata


@pytest.fixture(scope="module")
def adata(tmp_path_factory):
    """As read from a file, and cut to other genes."""
    path = tmp_path_factory.mktemp("plots") / "fit.h5ad"
    study(0.4, 1e-4).write_h5ad(path)
    return read_h5ad(path)[:, [9, 3]].copy()


@pytest.fixture(scope="module")
def empty():
    adata = study(0, 1e-6)
    assert tn.get.edges(adata).empty
    assert tn.get.differences(adata).empty
    return adata


def names(ax):
    return {text.get_text(): tuple(text.xy) for text in ax.texts}


def ticks(labels):
    return [label.get_text() for label in labels]


@pytest.mark.parametrize("name", PLOTS)
def test_names_stay_text_in_a_saved_figure(adata, name, tmp_path):
    PLOTS[name](adata, save=tmp_path / "plot.svg")
    assert A in "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert not plt.get_fignums()


@pytest.mark.parametrize("name", PLOTS)
def test_an_empty_network_is_drawn_in_the_given_axes(empty, name):
    figure, ax = plt.subplots()
    assert PLOTS[name](empty, ax=ax) is ax
    figure.canvas.draw()
    assert plt.get_fignums() == [figure.number]
    assert ax.has_data() or "No edge" in ax.texts[0].get_text()


def test_edges_join_their_genes_in_the_colour_of_their_sign(adata):
    ax = tn.pl.network(adata, A)
    at, lines = {spot: name for name, spot in names(ax).items()}, ax.collections[0]
    drawn = {
        frozenset(at[tuple(end)] for end in segment): to_hex(colour).upper()
        for segment, colour in zip(lines.get_segments(), lines.get_colors(), strict=True)
    }
    edges = tn.get.edges(adata, A).itertuples()
    assert drawn == {frozenset([e.symbol_a, e.symbol_b]): RED if e.partial_corr > 0 else BLUE for e in edges}
    assert drawn[frozenset([HUB, "S4"])] == BLUE


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"gene": "S6"}, {"S5", "S6"}),
        ({"gene": "id6", "depth": 2}, {"S1", "S5", "S6"}),
        ({"gene": "S9"}, {"S9"}),
        ({"labels": 1}, {HUB}),
        ({"labels": ["S2", "id3"]}, {"S2", "S3"}),
        ({"isolated": True}, {HUB, *(f"S{j}" for j in range(1, 10))}),
    ],
)
def test_choice_of_genes(adata, options, expected):
    assert set(names(tn.pl.network(adata, A, **options))) == expected


def test_tissues_share_one_layout(adata):
    first, second, third = map(names, tn.pl.network(adata))
    assert first == second == third
    pos = tn.pl.layout(adata)
    assert names(tn.pl.network(adata, B, pos=pos))["S5"] == tuple(pos["id5"])


def test_title_admits_edges_that_are_left_out(adata):
    ax = tn.pl.network(adata, A, max_edges=2)
    assert len(ax.collections[0].get_segments()) == 2
    assert "strongest 2 of 6 edges" in ax.get_title()


def test_labels_of_a_crowded_graph_do_not_overlap():
    crowded = tn.datasets.simulate("random", n_genes=120, n_target=300, n_sources=0)
    tn.tl.network(crowded, None, method="scaled_lasso")
    ax = tn.pl.network(crowded, fdr=0.6)
    ax.figure.canvas.draw()
    boxes = [Text.get_window_extent(text).padded(-1) for text in ax.texts]
    assert len(ax.collections[0].get_segments()) > 400
    assert len(boxes) >= 20
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_layout_of_a_genome_keeps_linked_genes_close():
    chain = np.arange(3000)
    spots = place([Links.plain(chain, chain + 1, np.full(3000, 0.3))], np.arange(20_000), 20_000)
    assert len(np.unique(spots, axis=0)) == 20_000
    assert np.linalg.norm(spots[chain] - spots[chain + 1], axis=1).max() < np.ptp(spots[:, 0]) / 15


def test_heatmap_holds_the_partial_correlations(adata):
    ax = tn.pl.heatmap(adata, A)
    shown = pd.DataFrame(ax.images[0].get_array(), ticks(ax.get_yticklabels()), ticks(ax.get_xticklabels()))
    for edge in tn.get.edges(adata, A).itertuples():
        assert shown.loc[edge.symbol_b, edge.symbol_a] == pytest.approx(edge.partial_corr)
    assert shown.loc["S2", "S3"] == 0
    assert ticks(tn.pl.heatmap(adata, A, genes=["S9", "id0"]).get_yticklabels()) == ["S9", HUB]


def test_hubs_are_split_by_sign(adata):
    ax = tn.pl.hubs(adata, A, n_genes=1)
    assert ticks(ax.get_yticklabels()) == [HUB]
    assert [(to_hex(bar.get_facecolor()).upper(), bar.get_width()) for bar in ax.patches] == [(RED, 3), (BLUE, 1)]


def test_sources_match_their_table(adata):
    table = tn.get.sources(adata).set_index(["target", "source"])["similarity"]
    bars = tn.pl.sources(adata, A, value="similarity")
    assert [bar.get_width() for bar in bars.patches] == table[A][ticks(bars.get_yticklabels())].tolist()
    grid = tn.pl.sources(adata, value="similarity")
    assert ticks(grid.get_xticklabels()) == ticks(grid.get_yticklabels()) == [A, B, C]
    assert grid.images[0].get_array()[1, 2] == table[B, C]


def test_degrees_of_one_target_against_the_others(adata):
    table = tn.get.hubs(adata, fdr=0.9).pivot(index="gene", columns="target", values="degree")
    for ax, other in zip(tn.pl.degrees(adata, B, fdr=0.9), (A, C), strict=True):
        assert set(map(tuple, ax.collections[0].get_offsets())) == set(zip(table[B], table[other], strict=True))
    together = tn.pl.degrees(adata, B, ax=plt.subplots()[1])
    assert len(together.get_legend().get_texts()) == 2


def test_one_network_without_sources():
    alone = tn.datasets.simulate("block", n_genes=8, n_sources=0)
    tn.tl.network(alone, None, method="scaled_lasso")
    counts = np.bincount(tn.get.hubs(alone)["degree"])
    assert [bar.get_height() for bar in tn.pl.degrees(alone).patches] == counts.tolist()
    assert "no sources" in tn.pl.sources(alone).texts[0].get_text()


def test_evaluation_against_a_baseline(adata):
    table = tn.get.evaluation(adata).set_index("method")
    loss, edges = tn.pl.evaluation(adata, baseline="clime")
    expected = table.loc["scaled_lasso", "loss"].to_numpy() - table.loc["clime", "loss"].to_numpy()
    np.testing.assert_allclose(loss.lines[0].get_xdata().astype(float), expected)
    np.testing.assert_allclose(edges.lines[1].get_xdata().astype(float), 100 * table.loc["clime", "edge_share"])


def test_calibration_counts_only_unscreened_pairs(adata):
    every, edges = tn.pl.calibration(adata, A).patches
    assert (every.get_data().values.sum(), edges.get_data().values.sum()) == (45, 6)
    screened = adata.copy()
    screened.uns["transnet"]["networks"]["0"]["unscreened"] = np.array([0, 1, 9])
    every, edges = tn.pl.calibration(screened, A).patches
    assert (every.get_data().values.sum(), edges.get_data().values.sum()) == (3, 1)


def test_the_planted_difference_is_named(adata):
    [(name, (in_a, in_b))] = names(tn.pl.differences(adata)).items()
    assert name == "S5\N{EN DASH}S6"
    assert in_a > 0 > in_b


@pytest.mark.parametrize(
    ("plot", "options", "message"),
    [
        (tn.pl.network, {"gene": "S11"}, "Unknown gene 'S11'. Did you mean 'S1'"),
        (tn.pl.network, {"target": "cc"}, "Unknown target 'cc'"),
        (tn.pl.network, {"depth": 0}, "depth must be"),
        (tn.pl.network, {"labels": -1}, "labels must be"),
        (tn.pl.network, {"pos": {"id0": (0, 0)}}, "no coordinates for 'id1'"),
        (tn.pl.heatmap, {}, "There are 3 networks"),
        (tn.pl.sources, {"value": "use"}, "Unknown value"),
        (tn.pl.evaluation, {"baseline": "glasso"}, "Unknown baseline"),
        (tn.pl.differences, {"kind": "graph"}, "Unknown kind"),
        (tn.pl.hubs, {"save": "hubs.docx"}, "Unknown suffix for save '.docx'"),
    ],
)
def test_bad_options(adata, plot, options, message):
    with pytest.raises(ValueError, match=message):
        plot(adata, **options)
    assert not plt.get_fignums()


def test_too_few_axes(adata):
    with pytest.raises(ValueError, match="3 panel"):
        tn.pl.network(adata, ax=plt.subplots()[1])
