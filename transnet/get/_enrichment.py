"""The gene sets that modules hold more of than chance gives."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet import _store
from transnet._data import plain
from transnet._data.samples import Label
from transnet._gene_sets.lookup import Source
from transnet._gene_sets.membership import Collection, ResultGenes, collect
from transnet._utils.docs import shared_parameters
from transnet.get._stacked import stacked
from transnet.ggm import benjamini_hochberg

# Among the genes analysed. A smaller set cannot be significant, and only adds to the number of tests.
_SMALLEST_SET = 3
# A GO term with more genes, or with more than this share of those analysed, is too broad to say anything.
_BROADEST_TERM, _BROADEST_SHARE = 500, 0.25
# A set repeats a better one if they share this much of their genes in the module (Jaccard), or it has this much in it.
_ALIKE, _CONTAINED = 0.5, 0.8


@shared_parameters
def enrichment(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    source: Source | None = None,
    *,
    fdr: float | None = None,
    redundant: bool = False,
    key: str = "transnet_modules",
) -> pd.DataFrame:
    """The gene sets that are enriched in each module, against all the genes that were analysed.

    Parameters
    ----------
    $with_modules
    $targets
    $source
    fdr
        The false discovery rate over all of a target's modules and sets. `None` is that of the network.
    redundant
        Also list the sets whose genes in the module are nearly those of a more significant set.
    $key

    Returns
    -------
    A table with these columns:

    `target`, `module`, `gene_set`, `go_id`
        The module, the set's name, and its GO id if it has one.
    `n_overlap`, `n_module`, `n_set`, `fold`
        The genes in both, in the module, and in the set among those analysed; and the overlap over that of chance.
    `pval`, `qval`
        The hypergeometric test, and the least FDR at which the set is listed (Benjamini-Hochberg).
    `n_similar`
        How many significant sets were left out because they repeat this one.
    `genes`
        Those in both, the most central first.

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
    entry = _store.read_modules(adata, key)
    chosen, level, genes = entry.select(target), entry.level(fdr), entry.genes
    sets = _testable(collect(source, ResultGenes(adata, genes.names, genes.symbols)))
    return stacked([_enriched(found, sets, genes, level, redundant) for found in chosen.values()])


def _testable(sets: Collection) -> Collection:
    sizes, p = sets.members.sum(axis=1), sets.members.shape[1]
    largest = min(_BROADEST_TERM, _BROADEST_SHARE * p) if sets.is_ontology else p - 1
    keep = np.flatnonzero((sizes >= _SMALLEST_SET) & (sizes <= largest))
    return sets._replace(names=sets.names[keep], go_ids=sets.go_ids[keep], members=sets.members[keep])


def _enriched(
    found: _store.TargetModules, sets: Collection, genes: _store.Genes, fdr: float, redundant: bool
) -> pd.DataFrame:
    from scipy.stats import hypergeom

    p, inside = len(found.module), found.module[:, None] == np.arange(len(found.names))
    overlaps = (sets.members @ inside).astype(int)
    of_set, module = np.nonzero(overlaps)
    counts = np.column_stack([overlaps[of_set, module], sets.members.sum(axis=1)[of_set], inside.sum(axis=0)[module]])
    n_overlap, n_set, n_module = counts.astype(np.int64).T
    _, first, same = np.unique((n_overlap * (p + 1) + n_set) * (p + 1) + n_module, True, True)
    pval = hypergeom.sf(n_overlap[first] - 1, p, n_set[first], n_module[first])[same]
    qval = benjamini_hochberg(pval, overlaps.size)

    order = np.lexsort([n_set, pval, module])
    order, listed, similar, named = order[qval[order] <= fdr], [], list[int](), []
    for number in np.unique(module[order]):
        rows, central = order[module[order] == number], found.genes_of(number)
        hits = sets.members[of_set[rows]][:, central].toarray()
        repeats = dict.fromkeys(range(len(rows)), 0) if redundant else _distinct(hits)
        listed += rows[list(repeats)].tolist()
        similar += repeats.values()
        named += [", ".join(genes.labels[central[hits[row] > 0]]) for row in repeats]
    columns = {
        "module": plain.strings(found.names)[module],
        "gene_set": sets.names[of_set],
        "go_id": sets.go_ids[of_set],
        **{"n_overlap": n_overlap, "n_module": n_module, "n_set": n_set, "fold": n_overlap * p / (n_set * n_module)},
        **{"pval": pval, "qval": qval},
    }
    table = pd.DataFrame({name: values[listed] for name, values in columns.items()})
    table.insert(0, "target", np.full(len(table), found.target, object))
    return table.assign(n_similar=np.array(similar, int), genes=plain.strings(named))


def _distinct(hits: np.ndarray) -> dict[int, int]:
    """The rows that repeat no earlier row, each with the number of later ones that repeat it."""
    sizes, waiting, kept = hits.sum(axis=1), np.arange(len(hits)), {}
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        shared, own = hits[waiting] @ hits[best], sizes[waiting]
        repeats = (shared >= _ALIKE * (own + sizes[best] - shared)) | (shared >= _CONTAINED * own)
        kept[int(best)], waiting = int(repeats.sum()), waiting[~repeats]
    return kept
