"""`transnet demo`: what the sources add where the truth is known, and the modules of real cells."""

from pathlib import Path

import click
import numpy as np
from anndata import AnnData
from scipy.sparse.csgraph import connected_components

import transnet as tn
from transnet import _store
from transnet._utils.terms import Terms, speaking
from transnet.cli._reporting import tell, writable_cache
from transnet.pl._drawing.figure import Canvas

_N_SAMPLES, _N_GENES = 50, 100
_CELL_TYPE = "CD19+ B"
# The genes were chosen to tell cell types apart, so many of them are all but absent from any one type.
_LEAST_DETECTED = 0.25
_INCHES = (11, 9)


@click.command()
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default="network.png", help="The figure.")
@writable_cache()
def demo(out: Path) -> None:
    """Try transnet on a simulated tissue and real blood cells.

    It draws both in one figure, and writes a report of each beside that.
    """
    tell("The first run compiles the solver, which can take a minute.")
    (alone, helped), cells = _simulation(), _cells()
    _draw(alone, helped, cells, out)
    reports = [out.with_suffix(f".{name}.html") for name in ("simulation", "cells")]
    tn.io.write_report(helped, reports[0], title="A simulated tissue", gene_sets=_planted(helped))
    tn.io.write_report(cells, reports[1], title="B cells of one donor's blood", traits="phase")
    click.echo(f"\nWrote {out}, and the reports {reports[0]} and {reports[1]}.")


def _simulation() -> tuple[AnnData, AnnData]:
    helped = tn.datasets.simulate("modules", n_genes=_N_GENES, n_target=_N_SAMPLES, n_source=200, n_informative=4)
    alone = helped[helped.obs["tissue"] == "target"].copy()
    click.echo(f"\nA simulation: {_N_SAMPLES} samples of a target tissue, four related tissues and an unrelated one.")
    for name, adata in (("The target alone", alone), ("With the other tissues as sources", helped)):
        tn.tl.network(adata, "tissue", target="target")
        tn.tl.modules(adata)
        click.echo(f"  {name}: {_against_truth(adata)}")
    return alone, helped


def _against_truth(adata: AnnData) -> str:
    truth, edges = np.triu(adata.varp["precision"] != 0, 1), tn.get.edges(adata)
    first, second = (adata.var_names.get_indexer(edges[end]) for end in ("gene_a", "gene_b"))
    true = (truth | truth.T)[first, second].sum()
    return f"{true} of the {truth.sum()} true edges, and {len(edges) - true} false"


def _planted(adata: AnnData) -> dict[str, list[str]]:
    count, module = connected_components(adata.varp["precision"] != 0)
    return {f"planted module {k + 1}": list(adata.var_names[module == k]) for k in range(count)}


def _cells() -> AnnData:
    adata = tn.datasets.pbmc()
    own = (adata.obs["bulk_labels"] == _CELL_TYPE).to_numpy()
    click.echo(f"\nReal data: {own.sum()} B cells of one donor, with {(~own).sum()} other blood cells as sources.")
    with speaking(Terms()):  # the demo writes no h5ad file to point to
        tn.pp.filter_genes(adata, "bulk_labels", groups=[_CELL_TYPE], min_fraction=_LEAST_DETECTED)
    tn.tl.network(adata, "bulk_labels", target=_CELL_TYPE)
    tn.tl.modules(adata)
    edges = tn.get.edges(adata)[["gene_a", "gene_b", "partial_corr", "plain_corr", "qval"]]
    click.echo(f"So few cells show only the strongest edges among their {adata.n_vars} genes:")
    click.echo(edges.to_string(index=False, float_format="{:.2g}".format))
    click.echo("Modules, which are sets of genes that rise and fall together, need fewer cells:")
    modules = tn.get.modules(adata)
    for module, genes in modules[modules["module"] != _store.UNASSIGNED].groupby("module", observed=True)["gene"]:
        click.echo(f"  {module}: {', '.join(genes[:6])} and {len(genes) - 6} more")
    return adata


def _draw(alone: AnnData, helped: AnnData, cells: AnnData, out: Path) -> None:
    import matplotlib.pyplot as plt

    figure = plt.figure(figsize=_INCHES, layout="constrained")
    simulated, real = figure.subfigures(2, 1, squeeze=False, height_ratios=(5, 3), hspace=0.04)[:, 0]
    networks, bars, positions = simulated.subplots(1, 2), real.subplots(1, 2), tn.pl.layout(helped)
    simulated.suptitle(f"A simulated tissue of {_N_SAMPLES} samples", fontweight="bold")
    real.suptitle("Real B cells: their modules, and the gene sets that are enriched in them", fontweight="bold")
    tn.pl.modules(cells, ax=bars[0], n_genes=3, show=False)
    tn.pl.enrichment(cells, ax=bars[1], n_sets=2, show=False)
    for ax, name, adata in zip(networks, ("Alone", "With five other tissues as sources"), (alone, helped), strict=True):
        tn.pl.network(adata, color="module", labels=0, isolated=True, pos=positions, ax=ax, show=False)
        ax.set_title(f"{name}\n{_against_truth(adata)}", fontsize="medium")
    Canvas(bars, _INCHES, len(bars)).finish(show=False, save=out)
    plt.close(figure)
