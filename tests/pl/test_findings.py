from functools import partial
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex
from planted_modules import Planted

import transnet as tn
from transnet.pl._drawing.layout import place
from transnet.pl._drawing.links import Links

ODD = r"$\bad{$ <a>"
SETS = {ODD: [f"S{j}" for j in range(1, 12)]}
PLOTS = {
    "modules": partial(tn.pl.modules, target=ODD),
    "scores": partial(tn.pl.modules, target=ODD, kind="scores"),
    "enrichment": partial(tn.pl.enrichment, target=ODD, source=SETS),
    "traits": partial(tn.pl.traits, traits=ODD, target=ODD),
    "sharing": tn.pl.sharing,
    "similarity": partial(tn.pl.sharing, kind="similarity"),
    "pair": partial(tn.pl.pair, gene_a="S1", gene_b="S2", target=ODD),
    "pairs": partial(tn.pl.pair, gene_a="S1", gene_b="S2"),
    "hidden factors": tn.pl.hidden_factors,
    "by column": partial(tn.pl.network, target=ODD, color=ODD),
}


def study(loadings, fdr):
    adata = Planted(sizes=(20, 12), genes=50, n_target=100, sources=2, loadings=loadings).draw(0)
    adata.X[:, 33] += 3 * loadings[0] * adata.X[:, 34] * (adata.obs["tissue"] == "target")
    adata.X[:, 35] += 3 * loadings[0] * adata.X[:, 36]
    adata.obs["tissue"] = adata.obs["tissue"].cat.rename_categories({"target": ODD})
    adata.var["gene_symbol"], adata.var[ODD] = [f"S{j}" for j in range(50)], [ODD, None] * 25
    adata.obs[ODD] = adata.X[:, 0]
    tn.tl.network(adata, "tissue", fdr=fdr)
    tn.tl.modules(adata)
    tn.tl.sharing(adata)
    return adata


@pytest.fixture(scope="module")
def adata():
    return study((0.7, 0.8), 0.1)


@pytest.fixture(scope="module")
def empty():
    return study((0, 0), 1e-9)


def ticks(labels):
    return [label.get_text() for label in labels]


@pytest.mark.parametrize("name", PLOTS)
def test_names_stay_text(adata, name, tmp_path):
    if name == "similarity":
        tn.tl.sharing(adata := adata.copy(), fdr=1)
    PLOTS[name](adata, save=tmp_path / "plot.svg")
    assert ODD in "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())


@pytest.mark.parametrize("name", PLOTS)
def test_nothing_found_is_drawn_in_the_given_axes(empty, name):
    figure, ax = plt.subplots()
    assert PLOTS[name](empty, ax=ax) is ax
    assert plt.get_fignums() == [figure.number]
    assert ax.has_data() or " no " in f" {ax.texts[0].get_text().lower()}"


def test_a_module_has_one_colour_in_both_plots(adata):
    table, bars = tn.get.modules(adata, ODD).set_index("symbol")["module"], tn.pl.modules(adata, ODD)
    names = ticks(bars.get_yticklabels())
    assert [bar.get_width() for bar in bars.patches] == table.value_counts()[names].tolist()
    colours = {name: to_hex(bar.get_facecolor()) for name, bar in zip(names, bars.patches, strict=True)}
    ax = tn.pl.network(adata, ODD, color="module", isolated=True)
    dots = dict(zip(map(tuple, ax.collections[1].get_offsets()), ax.collections[1].get_facecolors(), strict=True))
    assert len(ax.texts) == 50
    for text in ax.texts:
        assert to_hex(dots[tuple(text.xy)]) == colours.get(table[text.get_text()], "#d0d0d0")


def test_edges_that_rest_on_the_sources_are_dashed():
    tn.tl.network(adata := tn.datasets.simulate("block", n_genes=40, n_target=25), "tissue", target="target")
    dashed = [dashes is not None for _, dashes in tn.pl.network(adata).collections[0].get_linestyle()]
    assert 0 < sum(dashed) == (tn.get.edges(adata)["pval"] > 0.05).sum() < len(dashed)


def test_the_sharing_heatmap_holds_the_table(adata):
    ax, table = tn.pl.sharing(adata), tn.get.sharing(adata)
    table.index = table["symbol_a"] + "\N{EN DASH}" + table["symbol_b"]
    rows, columns = ticks(ax.get_yticklabels()), ticks(ax.get_xticklabels())
    np.testing.assert_allclose(ax.images[0].get_array(), table.loc[rows, [f"partial_corr in {c}" for c in columns]])
    assert [columns.index(ODD), rows.index("S33\N{EN DASH}S34")] in ax.collections[0].get_offsets().tolist()


def test_traits_are_written_where_they_are_significant(adata):
    table = tn.get.traits(adata, ODD, ODD).query("qval <= 0.1")
    assert 0 < len(table) == len(ax_texts := PLOTS["traits"](adata).texts)
    assert sorted(ticks(ax_texts)) == sorted(f"{corr:.2f}" for corr in table["corr"])


def test_a_large_tree_fills_its_box():
    children = np.arange(1, 600)
    parents = (np.random.default_rng(0).random(599) * children).astype(int)
    spots = place([Links.plain(parents, children, np.full(599, 0.3))], np.arange(600), 600)
    assert (np.histogram2d(*spots.T, bins=10)[0] > 0).mean() > 0.9
    assert np.median(np.linalg.norm(spots[parents] - spots[children], axis=1)) < np.ptp(spots[:, 0]) / 12


def test_an_unknown_colour(adata, tissues):
    tn.tl.network(tissues, "tissue", target="target")
    for data, color, message in ((adata, "gene_symbo", "Did you mean"), (tissues, "module", "Run tn.tl.modules")):
        with pytest.raises(ValueError, match=message):
            tn.pl.network(data, color=color)
