"""The gene sets that modules, or the partners of a gene, hold more of than chance gives."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

from transnet import _store
from transnet._data import plain
from transnet._data.samples import Label
from transnet._genes.lookup import Source
from transnet._genes.membership import Collection, ResultGenes, collect, incidence
from transnet._utils.checks import check_choice
from transnet._utils.docs import shared_parameters
from transnet._utils.terms import option
from transnet.get._tables import find_genes, stacked
from transnet.ggm import benjamini_hochberg

# A set repeats a better one if they share this much of their genes in the module (Jaccard), or it has this much in it.
_ALIKE, _CONTAINED = 0.5, 0.8
# The largest factors move half of the genome a little. The genes that follow them most closely say what they are.
_MOST_OF_A_FACTOR = 200
_RENAMED = {
    "neighbours": {"module": "gene", "n_module": "n_partners"},
    "factors": {"module": "factor", "n_module": "n_genes"},
}


@shared_parameters
def enrichment(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    source: Source | None = None,
    *,
    of: str = "modules",
    gene: str | Iterable[str] | None = None,
    kind: str = "coexpression",
    fdr: float | None = None,
    redundant: bool = False,
    key: str | None = None,
) -> pd.DataFrame:
    """The gene sets that each module, factor or gene's partners hold more of than the other annotated genes do.

    Parameters
    ----------
    adata
        Data on which :func:`transnet.tl.modules` was run or, for factors and partners,
        :func:`transnet.tl.network`.
    $targets
    $source
    of
        ``"modules"``; ``"factors"`` for the genes that rise with each hidden factor, and those that fall with it; or
        ``"neighbours"`` for the partners of each gene of the fit's `around`. Partners that have a
        `relation` are left out, as a gene's own family would always be enriched.
    gene
        Test the partners of this gene, or of each of these. A fit without `around` needs that.
    kind
        The edges that make a partner: ``"coexpression"``, which gives most, or ``"direct"``.
    fdr
        The false discovery rate over all of a target's modules and sets. `None` is that of the network.
    redundant
        Also list the sets whose genes in the module are nearly those of a more significant set. A set counts as such
        if the two share at least 50% of their combined genes there, or if the better one holds at least 80% of its
        genes there.
    key
        The key in `uns` of the modules or of the networks, if it is not the default one.

    Returns
    -------
    A table with these columns:

    `target`, `module`, `gene_set`, `go_id`
        The module, the set's name, and its GO id if it has one.
    `n_overlap`, `n_module`, `n_set`, `fold`
        Of the annotated genes that were analysed, those in both, in the module and in the set; and the overlap over
        that of chance.
    `pval`, `qval`
        The hypergeometric test, and the least FDR at which the set is listed (Benjamini-Hochberg).
    `n_similar`
        How many significant sets were left out because they repeat this one.
    `genes`
        Those in both, the most central first.

    For partners, `gene` and `n_partners` take the place of `module` and `n_module`. For factors, `factor`,
    `direction` (``"up"`` or ``"down"``) and `n_genes` do.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.pbmc()[:, :200].copy()
    >>> tn.tl.network(adata, None)
    >>> tn.tl.modules(adata)
    >>> sets = {"mine": tn.get.modules(adata)["gene"].head(8)}
    >>> tn.get.enrichment(adata, source=sets)[["module", "gene_set", "n_overlap"]].to_numpy().tolist()
    [['M1', 'mine', 8]]
    """
    check_choice(of, "of", ("modules", "factors", "neighbours"))
    if gene is not None and of != "neighbours":
        raise ValueError(f"{option('gene')} goes with {option('of', 'neighbours')}.")
    if of == "neighbours":
        entry, lists = _partners(adata, target, gene, kind, key)
    else:
        entry, lists = (_modules if of == "modules" else _factors)(adata, target, key)
    sets = collect(source, ResultGenes(adata, entry.genes.names, entry.genes.symbols)).testable()
    table = stacked([_enriched(*found, sets, entry.genes, entry.level(fdr), redundant) for found in lists])
    if of == "factors":
        table.insert(2, "direction", plain.strings(name.split()[1] for name in table["module"]))
        table["module"] = plain.strings(name.split()[0] for name in table["module"])
    return table.rename(columns=_RENAMED.get(of, {}))


class _Lists(NamedTuple):
    """Named lists of genes in one target, each with its most central gene first."""

    target: str
    names: Sequence[str]
    genes: list[np.ndarray]


def _modules(
    adata: AnnData, target: Label | Sequence[Label] | None, key: str | None
) -> tuple[_store.Entry, list[_Lists]]:
    entry = _store.read_modules(adata, _store.MODULES if key is None else key)
    chosen = entry.select(target).values()
    return entry, [_Lists(one.target, one.names, list(map(one.genes_of, range(len(one.names))))) for one in chosen]


def _factors(
    adata: AnnData, target: Label | Sequence[Label] | None, key: str | None
) -> tuple[_store.Entry, list[_Lists]]:
    entry, lists = _store.read_networks(adata, _store.NETWORKS if key is None else key), []
    for label, network in entry.select(target).items():
        found, sides = network.own_factors[0], dict[str, np.ndarray]()
        for k, name in enumerate(found.names):
            rises = found.loadings[genes := found.genes_of(k)[:_MOST_OF_A_FACTOR], k] > 0
            sides |= {f"{name} up": genes[rises], f"{name} down": genes[~rises]}
        lists.append(_Lists(label, list(sides), list(sides.values())))
    return entry, lists


def _partners(
    adata: AnnData, target: Label | Sequence[Label] | None, gene: str | Iterable[str] | None, kind: str, key: str | None
) -> tuple[_store.Entry, list[_Lists]]:
    entry, lists = _store.read_networks(adata, _store.NETWORKS if key is None else key, kind), []
    for label, network in entry.select(target).items():
        genes = network.around if gene is None else find_genes(entry.genes, gene)
        if genes is None:
            raise ValueError(
                f"Name the genes whose partners to test with {option('gene')}, or fit with {option('around')}."
            )
        ends = network.edges(related=False)[["first", "second"]].to_numpy(np.int64)
        partners = [ends[(ends == one).any(axis=1)].sum(axis=1) - one for one in genes]
        lists.append(_Lists(label, list(entry.genes.labels[genes]), partners))
    return entry, lists


def _enriched(
    target: str,
    names: Sequence[str],
    lists: list[np.ndarray],
    sets: Collection,
    genes: _store.Genes,
    fdr: float,
    redundant: bool,
) -> pd.DataFrame:
    lists = [some[sets.annotated[some]] for some in lists]
    p, inside = sets.annotated.sum(), incidence(lists, len(genes.names)).T
    overlaps = (sets.members @ inside).tocoo()
    (of_set, module), n_tests = overlaps.coords, len(sets.names) * sum(len(one) > 0 for one in lists)
    counts = overlaps.data, sets.members.sum(axis=1)[of_set], inside.sum(axis=0)[module]
    n_overlap, n_set, n_module = np.array(counts, np.int64)
    # A p-value is at least the chance of just that overlap, which rules out nearly all sets with no tail to sum.
    may_pass = benjamini_hochberg(_chance_of_exactly(n_overlap, n_set, n_module, p), n_tests) <= fdr
    of_set, module, n_overlap, n_set, n_module = (one[may_pass] for one in (of_set, module, n_overlap, n_set, n_module))
    pval = _chance_of_overlap(n_overlap, n_set, n_module, p)
    qval = benjamini_hochberg(pval, n_tests)

    order = np.lexsort([of_set, n_set, pval, module])
    order, listed, similar, named = order[qval[order] <= fdr], [], list[int](), []
    for number in np.unique(module[order]):
        rows, central = order[module[order] == number], lists[number]
        hits = sets.members[of_set[rows]][:, central].toarray()
        repeats = dict.fromkeys(range(len(rows)), 0) if redundant else _distinct(hits)
        listed += rows[list(repeats)].tolist()
        similar += repeats.values()
        named += [", ".join(genes.labels[central[hits[row] > 0]]) for row in repeats]
    columns = {
        "module": plain.strings(names)[module],
        "gene_set": sets.names[of_set],
        "go_id": sets.go_ids[of_set],
        **{"n_overlap": n_overlap, "n_module": n_module, "n_set": n_set, "fold": n_overlap * p / (n_set * n_module)},
        **{"pval": pval, "qval": qval},
    }
    table = pd.DataFrame({name: values[listed] for name, values in columns.items()})
    table.insert(0, "target", np.full(len(table), target, object))
    return table.assign(n_similar=np.array(similar, int), genes=plain.strings(named))


def _chance_of_overlap(overlap: np.ndarray, a: np.ndarray, b: np.ndarray, p: int) -> np.ndarray:
    """The hypergeometric chance that a and b of p genes share as many or more. SciPy's takes ten times as long."""
    terms = np.minimum(a, b) - overlap + 1
    row = np.repeat(np.arange(len(terms)), terms)
    shared = overlap[row] + np.arange(len(row)) - (np.cumsum(terms) - terms)[row]
    return np.bincount(row, _chance_of_exactly(shared, a[row], b[row], p), len(terms)).clip(max=1)


def _chance_of_exactly(shared: np.ndarray, a: np.ndarray, b: np.ndarray, p: int) -> np.ndarray:
    log_factorial = special.gammaln(np.arange(p + 1) + 1)
    margins = sum(log_factorial[count] for count in (a, p - a, b, p - b)) - log_factorial[p]
    cells = sum(log_factorial[count] for count in (shared, a - shared, b - shared, p - a - b + shared))
    return np.exp(margins - cells).clip(max=1)


def _distinct(hits: np.ndarray) -> dict[int, int]:
    """The rows that repeat no earlier row, each with the number of later ones that repeat it."""
    sizes, waiting, kept = hits.sum(axis=1), np.arange(len(hits)), {}
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        shared, own = hits[waiting] @ hits[best], sizes[waiting]
        repeats = (shared >= _ALIKE * (own + sizes[best] - shared)) | (shared >= _CONTAINED * own)
        kept[int(best)], waiting = int(repeats.sum()), waiting[~repeats]
    return kept
