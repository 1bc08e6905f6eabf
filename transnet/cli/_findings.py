"""The commands that go on from saved networks."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pandas as pd
from click import option

import transnet as tn
from transnet import _store
from transnet._study import COMPARABLE
from transnet._utils.messages import counted
from transnet.cli._presentation import KIND
from transnet.cli._reporting import tell
from transnet.cli._run_options import FDR_RANGE, SEED, auto_or_number, one_or_all
from transnet.cli._saved import RESULTS, folder_options, read_saved, updating
from transnet.get._differences import keep_rewired_modules
from transnet.ggm import KINDS, METHODS
from transnet.tl._compare import REST

_TARGETS = option("--target", multiple=True, help="A target that was fitted; repeat. By default all.")
_FDR = option("--fdr", type=FDR_RANGE, help="The false discovery rate. By default that of the fit.")
_N_HIDDEN = option("--n-hidden", callback=auto_or_number, help="Hidden factors in each group: 'auto', or a number.")
_OF_A_PAIR = (
    *("target", "corr", "by_covariates", "by_ranks", "by_factors", "by_genes"),
    *("partial_corr", "qval", "edge", "borrowed", "main_factor", "given"),
)
# An edge that is found in fewer subsamples than this is more often missed than found.
_STABLE = 0.5
# The files have the other rows.
_MOST_PRINTED = 20


@click.command()
@RESULTS
@option(
    "--genes", multiple=True, required=True, help="A gene; repeat. Or a file of genes, a GMT file, a GO term or GO."
)
@_TARGETS
@_FDR
@folder_options
def candidates(genes: tuple[str, ...], target: tuple[str, ...], fdr: float | None, **options: Any) -> None:
    """Find the genes that go with a list of genes.

    The groups, donors and covariates are those of the fit. `run --around` with one gene makes such a fit quickly.
    """
    with updating(options, ["candidates"], genes) as saved:
        entry = saved.networks
        tn.tl.candidates(
            saved.adata,
            genes=one_or_all(genes),
            target=list(entry.select(target or None)),
            sources=entry.params.get("sources"),
            fdr=_store.fdr_levels(entry, fdr)[0],
            **saved.as_fitted(),
        )
    _show(tn.get.candidates(saved.adata, of="sets").drop(columns=["recovered", "missing"]).head(_MOST_PRINTED))
    _show(tn.get.candidates(saved.adata).head(_MOST_PRINTED))


@click.command()
@RESULTS
@_TARGETS
@option("--min-size", type=click.IntRange(3), default=10, help="The fewest genes that make a module.")
@option("--resolution", type=click.FloatRange(0, min_open=True), default=1.0, help="Higher gives smaller modules.")
@option(
    "--modules", "given", help="Your own, to use instead: a table of 'gene' and 'module', or a column of the genes."
)
@option("--borrow/--no-borrow", default=None, help="Whether the sources help. By default only a single target.")
@SEED
@folder_options
def modules(
    target: tuple[str, ...],
    min_size: int,
    resolution: float,
    given: str | None,
    borrow: bool | None,
    seed: int,
    **options: Any,
) -> None:
    """Find modules: sets of genes that rise and fall together."""
    with updating(options, ["modules"], [given]) as saved:
        how: dict[str, Any] = {"min_size": min_size, "resolution": resolution, "rng": seed}
        tn.tl.modules(saved.adata, target or None, modules=given, borrow=borrow, **how)
    for label, found in _store.read_modules(saved.adata, _store.MODULES).select(target or None).items():
        click.echo(f"{label}: {len(found.names)} modules, of {(found.module >= 0).sum()} genes")


@click.command()
@RESULTS
@_TARGETS
@_FDR
@folder_options
def sharing(target: tuple[str, ...], fdr: float | None, **options: Any) -> None:
    """Test which edges differ among the targets."""
    with updating(options, ["sharing"]) as saved:
        tn.tl.sharing(saved.adata, target or None, fdr=fdr)
    differs = tn.get.sharing(saved.adata, kind=saved.shown.kind)["differs"]
    click.echo(f"{differs.sum()} of {len(differs)} pairs differ")


@click.command()
@RESULTS
@click.argument("a")
@click.argument("b", required=False)
@_FDR
@_N_HIDDEN
@folder_options
def compare(a: str, b: str | None, fdr: float | None, n_hidden: Any, **options: Any) -> None:
    """Test which edges, genes and modules differ between the groups A and B.

    With --enrich, its gene sets are tested in place of the modules.

    Without B, A is compared with all other groups together. The genes, donors and covariates are those of the fit.
    """
    with updating(options, ["differences"]) as saved:
        adata, entry = saved.adata, saved.networks
        if (fitted := saved.as_fitted())["groupby"] is None:
            raise ValueError("These samples were fitted as one group. Run `transnet run` with --groupby to compare.")
        # The tables would otherwise list each of these groups' pairs twice.
        for key in _store.keys_holding(adata, "differences"):
            earlier = _store.read_comparison(adata, key).params
            if {earlier["a"], earlier["b"]} == {a, b or REST}:
                tell(f"  Replacing the earlier comparison of {_store.describe_groups(earlier)}.")
                del adata.uns[key]
        correlation = entry.params["correlation"] if entry.params["correlation"] in COMPARABLE else "normal_scores"
        fdr = _store.fdr_levels(entry, fdr)[0]
        n_hidden = entry.params["n_hidden"] if n_hidden is None else n_hidden
        tn.tl.compare(adata, a=a, b=b, fdr=fdr, correlation=correlation, n_hidden=n_hidden, **fitted)
        if not saved.shown.enrich:
            keep_rewired_modules(adata, _store.DIFFERENCES)
    direct, coexpressed = (len(tn.get.differences(adata, kind=kind)) for kind in KINDS)
    click.echo(
        f"{a} and {b or 'the rest'}: {counted(direct, 'direct edge')}, {coexpressed:,} of co-expression and "
        f"{counted(len(tn.get.rewiring(adata)), 'gene')} differ at FDR {fdr:g}"
    )


@click.command()
@RESULTS
@_TARGETS
@option("--n-subsamples", type=click.IntRange(1), default=50, help="The number of refits.")
@option("--fraction", type=click.FloatRange(0, 1, True, True), default=0.8, help="The share of the samples in each.")
@SEED
@folder_options
def stability(target: tuple[str, ...], n_subsamples: int, fraction: float, seed: int, **options: Any) -> None:
    """Add how often each edge is found again in subsamples."""
    with updating(options, ["stability"]) as saved:
        tn.tl.stability(saved.adata, target or None, n_subsamples=n_subsamples, fraction=fraction, rng=seed)
    for label in saved.networks.select(target or None):
        stable = tn.get.edges(saved.adata, label, kind=saved.shown.kind)["stability"] >= _STABLE
        click.echo(f"{label}: {stable.sum()} of {len(stable)} edges in at least half of the subsamples")


@click.command()
@RESULTS
@_TARGETS
@option("--method", "methods", multiple=True, type=click.Choice(METHODS), help="A method to compare; repeat.")
@option("--n-folds", type=click.IntRange(2), default=5, help="The parts into which a target's samples are split.")
@_FDR
@_N_HIDDEN
@SEED
@folder_options
def evaluate(
    target: tuple[str, ...],
    methods: tuple[str, ...],
    n_folds: int,
    fdr: float | None,
    n_hidden: Any,
    seed: int,
    **options: Any,
) -> None:
    """Compare methods by how well they predict held-out samples.

    By default they are empirical_bayes, clime and, if there are sources, pooled_clime.
    """
    with updating(options, ["evaluation"]) as saved:
        entry = saved.networks
        is_stated = n_hidden is not None or entry.params["n_hidden"] == "auto"
        tn.tl.evaluate(
            saved.adata,
            target=list(entry.select(target or None)),
            sources=entry.params.get("sources"),
            methods=methods or None,
            n_folds=n_folds,
            fdr=_store.fdr_levels(entry, fdr)[0],
            n_hidden=n_hidden if is_stated else entry.params["n_hidden"],
            rng=seed,
            **saved.as_fitted(),
        )
    _show(tn.get.evaluation(saved.adata))


@click.command()
@RESULTS
@click.argument("gene_a")
@click.argument("gene_b")
@folder_options
def pair(gene_a: str, gene_b: str, **options: Any) -> None:
    """Explain two genes' plain and partial correlation."""
    with updating(options, []) as saved:
        if {gene_a, gene_b} not in map(set, saved.shown.pairs):
            saved.shown = replace(saved.shown, pairs=[*saved.shown.pairs, (gene_a, gene_b)])
        table, _ = saved.results.explained(gene_a, gene_b)
    _show(table.filter(_OF_A_PAIR))


@click.command()
@RESULTS
@option("--gene", "genes", multiple=True, help="Only the edges of this gene; repeat.")
@_TARGETS
@KIND
@_FDR
def edges(results: Path, genes: tuple[str, ...], target: tuple[str, ...], kind: str, fdr: float | None) -> None:
    """Print one gene's edges, or those at another FDR."""
    _show(tn.get.edges(read_saved(results), target or None, kind=kind, gene=genes or None, fdr=fdr))


@click.command()
@RESULTS
@option("--forget", is_flag=True, help="Drop the pairs, --trait, --enrich and other such options of earlier commands.")
@folder_options
def report(forget: bool, **options: Any) -> None:
    """Write the report, the tables and the figures again.

    Use it to show the other kind of edge, to add traits, gene sets or known pairs, or for
    an h5ad file that was fitted in Python or R.
    """
    with updating(options, None, forget=forget):
        pass


def _show(table: pd.DataFrame) -> None:
    click.echo("No rows." if table.empty else table.to_string(index=False, float_format="{:.3g}".format))
