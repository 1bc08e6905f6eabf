"""Why two genes have an edge, or none."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store, ggm
from transnet._data.samples import Label
from transnet._study import Study, assign_roles, load, read_samples, reopen
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import listing
from transnet._utils.parallel import map_threads, threads
from transnet.get._tables import find_genes, leading_genes, pair_columns
from transnet.ggm import two_sided

STEP_KINDS = COVARIATES, RANKS, FACTORS, GENES = "covariates", "ranks", "factors", "genes"
KEPT = "what co-expression keeps of the factors"
_NAMING_GENES = 3
_TEST = ["partial_corr", "ci_low", "ci_high", "z", "qval", "qval_target", "source_corr"]


@shared_parameters
def pair(
    adata: AnnData,
    gene_a: str,
    gene_b: str,
    target: Label | Sequence[Label] | None = None,
    *,
    kind: str = "direct",
    steps: bool = False,
    fdr: float | None = None,
    key: str = "transnet",
) -> pd.DataFrame:
    """Two genes' plain and partial correlation in each target, and what accounts for the gap between them.

    Unlike the other tables, this one reads the expression values again, so they must be those of the fit.

    Parameters
    ----------
    $fitted
    $genes_of_pair
    $targets
    $kind
    steps
        Instead give a row for each thing that is taken out, in turn: `target`, `kind` (``"covariates"``, ``"ranks"``,
        ``"factors"`` or ``"genes"``), `given` (its name), the `change` in the correlation, and the `corr` that is left.
        Within a kind the one that changes most comes first. Things that are alike could take each other's place.
        Co-expression only turns the factors down, so its last step puts back what it keeps of them.
    $fdr
    $key

    Returns
    -------
    A table with these columns:

    `target`, `gene_a`, `gene_b`, `corr`
        The group, the genes and any symbols, and Pearson's correlation in the group's independent samples.
    `by_covariates`, `by_ranks`, `by_factors`, `by_genes`
        How much of `corr` goes with each, in this order. `by_ranks` is the effect of normal scores and of giving
        outlying samples less weight. With the default test, `partial_corr` is what is left.
    `partial_corr`, `ci_low`, `ci_high`, `z`, `pval`, `qval`, `qval_target`, `source_corr`, `borrowed`, `edge`
        The stored test, as in :func:`edges`, and whether the pair is an edge. Beyond 2,000 genes a weak pair is not
        stored, and has only its `partial_corr`.
    `n_hidden`, `main_factor`
        The number of hidden factors, and the one that accounts for most, with its leading genes.
    `given`
        The genes that were conditioned on, the one that matters most first: none for co-expression. The published
        tests condition on all genes; these are then those that the default test would take in the target alone.

    Examples
    --------
    $example_networks
    >>> tn.get.pair(adata, "g0", "g1")["edge"].tolist()
    [True]
    """
    return explain_pair(adata, gene_a, gene_b, target, kind, fdr, key)[bool(steps)]


def explain_pair(
    adata: AnnData,
    gene_a: str,
    gene_b: str,
    target: Label | Sequence[Label] | None,
    kind: str,
    fdr: float | None,
    key: str,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables of `pair`."""
    entry = _store.read_networks(adata, key, kind)
    networks, ends = entry.select(target), np.array([_one_gene(entry.genes, gene) for gene in (gene_a, gene_b)])
    if ends[0] == ends[1]:
        raise ValueError(f"gene_a and gene_b are both {entry.genes.labels[ends[0]]!r}. Name two genes.")
    study, recipe = reopen(adata, entry)
    with threads(None), study.naming_genes():
        found = map_threads(_explain, list(networks.values()), study, recipe, entry.genes, ends, fdr)
    rows, steps = zip(*found, strict=True)
    table = pd.DataFrame(rows)
    table.insert(table.columns.get_loc("z") + 1, "pval", two_sided(table["z"].to_numpy()))
    return table, pd.concat(steps, ignore_index=True)


def _explain(
    network: _store.StoredNetwork,
    study: Study,
    recipe: ggm.Recipe,
    genes: _store.Genes,
    ends: np.ndarray,
    fdr: float | None,
) -> tuple[dict, pd.DataFrame]:
    """One target's row, and its steps."""
    samples, test = read_samples(study, network.target)[0], _stored_test(network, ends, fdr)
    values, covariates = samples.values[:, ends], samples.covariates
    found, value = _after_preparing(network, study, recipe, samples, ends, test["partial_corr"])

    def named(k: int) -> str:
        leading = leading_genes(found.of_factors, k, genes, _NAMING_GENES)
        return f"factor {k + 1}" + (leading and f" ({leading})")

    rows = [(COVARIATES, "covariates", ggm.without_covariates(values, covariates))] * bool(covariates.size)
    rows += [(RANKS, "ranks and outliers", found.prepared)]
    rows += [(FACTORS, named(k), left) for k, left in found.factors.items()]
    rows += [(GENES, genes.labels[gene], left) for gene, left in found.genes.items()]
    rows += [(FACTORS, KEPT, value)] * (_is_sphered(network) and bool(found.factors))
    steps, corr = pd.DataFrame(rows, columns=["kind", "given", "corr"]), np.corrcoef(values.T)[0, 1]
    steps.insert(2, "change", np.diff(steps["corr"], prepend=corr))
    steps.insert(0, "target", network.target)

    row = {"target": network.target, **pair_columns(genes, *ends), "corr": corr}
    row |= {f"by_{kind}": 0 - steps["change"][steps["kind"] == kind].sum() for kind in STEP_KINDS}
    row |= test | {"n_hidden": found.of_factors.number}
    row["main_factor"] = next(iter(steps["given"][steps["kind"] == FACTORS]), "")
    row["given"] = ", ".join(steps["given"][steps["kind"] == GENES])
    return row | ({"partial_corr": steps["corr"].iloc[-1]} if np.isnan(row["partial_corr"]) else {}), steps


def _is_sphered(network: _store.StoredNetwork) -> bool:
    return network.kind == ggm.COEXPRESSION and network.has_plain_corr


def _after_preparing(
    network: _store.StoredNetwork,
    study: Study,
    recipe: ggm.Recipe,
    samples: ggm.Samples,
    ends: np.ndarray,
    value: float,
) -> tuple[ggm.Steps, float]:
    """The steps from stage 1 on, from what the fit stored or else from the target, cleaned again.

    `value` is the stored co-expression, which is worked out and returned if it is missing.
    """
    genes = ends if network.kind == ggm.COEXPRESSION else ggm.held_with(ends, network.tests().held_fixed)
    weights = network.sample_weights
    if genes is not None and weights is not None and len(weights) == len(samples.values) and not np.isnan(value):
        factors = network.own_factors[0]
        after = ggm.cleaned_correlations(samples, genes, network.correlation, weights, factors)
        return ggm.explain_pair(genes, after, factors), value
    roles = assign_roles(study, [network.target], None, uses_sources=False)
    cleaned = load(study, roles, recipe).cleaned[network.target]
    group, sphered = cleaned.without_factors, cleaned.sphered
    genes = ggm.held_alone(ends, group) if genes is None else genes
    steps = ggm.explain_pair(genes, ggm.pearson([group.of_genes(genes)]), ggm.readable_factors(group))
    return steps, float(ggm.pearson([sphered.of_genes(ends)])[0, 1]) if np.isnan(value) else value


def _one_gene(genes: _store.Genes, gene: str) -> int:
    found = find_genes(genes, [gene])
    if len(found) > 1 and gene not in genes.names:
        raise ValueError(f"{gene!r} is the symbol of {listing(genes.names[found])}. Name one of those.")
    return int(min(found, key=lambda at: genes.names[at] != gene))


def _stored_test(network: _store.StoredNetwork, ends: np.ndarray, fdr: float | None) -> dict[str, float]:
    tests, key = network.tests(), ends.min() * network.n_genes + ends.max()
    at = tests.with_genes(ends[:1])
    found, is_edge = tests.columns(at[tests.keys_at(at) == key]), key in network.edge_keys(fdr, ends[:1])
    numbers = {name: next(iter(found[name]), np.nan) for name in _TEST if name in found}
    return numbers | ({"borrowed": is_edge and found["borrowed"][0]} if "borrowed" in found else {}) | {"edge": is_edge}
