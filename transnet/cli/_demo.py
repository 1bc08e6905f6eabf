"""`transnet demo`: a first network, from embedded data."""

from pathlib import Path

import click

import transnet as tn
from transnet.cli._reporting import tell


@click.command()
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default="network.png", help="The figure.")
def demo(out: Path) -> None:
    """Find a network of immune genes in embedded blood cells, print its edges and draw it."""
    adata, target = tn.datasets.pbmc(), "CD14+ Monocyte"
    tell(f"Selecting the immune genes of {adata.n_obs} blood cells")
    tn.pp.select_gene_set(adata, "immune system process")
    tell(f"Fitting {adata.n_vars} genes in {target} cells, with the other cell types as sources")
    tell("  The first run compiles the solver, which can take a minute.")
    tn.tl.network(adata, "bulk_labels", target=target)
    edges = tn.get.edges(adata)[["gene_a", "gene_b", "partial_corr", "qval", "qval_target"]]
    click.echo(edges.to_string(index=False, float_format="{:.2g}".format))
    tn.pl.network(adata, show=False, save=out)
    tell(f"Drew {len(edges)} edges in {out}.")
