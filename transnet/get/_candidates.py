"""The candidates of gene lists, and whether each list hangs together."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

from transnet import _store
from transnet._data import plain
from transnet._data.samples import Label, as_labels
from transnet._utils.checks import check_choice
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import unknown
from transnet._utils.terms import option
from transnet.get._tables import find_genes, gene_columns, stacked
from transnet.ggm import benjamini_hochberg


@shared_parameters
def candidates(
    adata: AnnData,
    target: Label | Sequence[Label] | None = None,
    *,
    gene_set: str | Iterable[str] | None = None,
    gene: str | Iterable[str] | None = None,
    of: str = "genes",
    fdr: float | None = None,
    key: str = _store.CANDIDATES,
) -> pd.DataFrame:
    """The genes that go with each list, best first. The genes of a list are its *seeds*.

    Parameters
    ----------
    $with_candidates
    $targets
    gene_set
        Only the list of this name, or these lists.
    gene
        Read the result the other way: the lists that this gene, or each of these, goes with. The FDR is then over
        the lists. A list of which the gene is a seed is not among them.
    of
        ``"genes"`` for the candidates, or ``"sets"`` for a row on each list that says whether it hangs together.
    fdr
        The false discovery rate among one list's candidates. `None` is that of :func:`transnet.tl.candidates`.
        At 1, each list has its first 1,000 genes, which is all that are kept.
    $key

    Returns
    -------
    A table with these columns:

    `target`, `set`, `gene`
        The list's name, and the candidate with any `symbol`.
    `score`
        How much more closely the gene is co-expressed with the seeds than with other genes. Zero is no more.
    `qval`
        The least FDR at which the gene is listed. The null is a list that is drawn by lot, and the target's own samples
        must bear the gene out, so a gene with a high score can have a poor q-value.
    `seeds`
        The seeds that are among the gene's closest partners, the closest first.

    For ``"sets"``, every list has a row, the most coherent first, with these after `target` and `set`:

    `n_genes`, `missing`
        The number of seeds, and the names that were left out.
    `auroc`
        The share of the other genes that a seed outscores when it is left off the list, on average. Chance gives 0.5.
    `qval`
        The least FDR, over the lists, at which this one hangs together.
    `n_candidates`, `recovered`
        The number of candidates, and the seeds that the rest of the list finds again, both at `fdr`.

    Examples
    --------
    $example_candidates
    >>> tn.get.candidates(adata).columns.tolist()
    ['target', 'set', 'gene', 'score', 'qval', 'seeds']
    >>> bool(tn.get.candidates(adata, of="sets")["auroc"].item() > 0.8)
    True
    """
    check_choice(of, "of", ("genes", "sets"))
    if gene is not None and of == "sets":
        raise ValueError(f"{option('gene')} goes with {option('of', 'genes')}.")
    entry, tables = _store.read_candidates(adata, key), []
    level, genes = entry.level(fdr), None if gene is None else find_genes(entry.genes, gene)
    for one in entry.select(target).values():
        lists = _lists(one, gene_set)
        if of == "sets":
            table = (
                _coherence(one, entry.genes, level).iloc[lists].sort_values(["qval", "auroc"], ascending=[True, False])
            )
        else:
            qval = _over_genes(one, lists) if genes is None else _over_lists(one, genes)[lists]
            table = _listed(one, entry.genes, lists, qval, level)
            if genes is not None:
                table = table.sort_values(["gene", "qval", "score"], ascending=[True, True, False])
        table.insert(0, "target", np.full(len(table), one.target, object))
        tables.append(table)
    return stacked(tables)


def _lists(one: _store.TargetCandidates, wanted: str | Iterable[str] | None) -> np.ndarray:
    names = one.names if wanted is None else as_labels(wanted)
    if strays := sorted(set(names) - set(one.names)):
        raise unknown("gene set", strays[0], one.names)
    return np.flatnonzero(pd.Index(one.names).isin(names))


def _borne_out(qval: np.ndarray, own_z: np.ndarray) -> np.ndarray:
    """The sources alone make no candidate: it is listed only at an FDR that its p-value in the target passes."""
    return np.maximum(qval, special.ndtr(-own_z))


def _over_genes(one: _store.TargetCandidates, lists: np.ndarray) -> np.ndarray:
    """These lists x their kept genes: the q-values, or NaN where a row has run out of genes."""
    qval = np.full(one.found.pval[lists].shape, np.nan)
    for row, number in zip(qval, lists, strict=True):
        pval = one.found.pval[number, one.found.gene[number] >= 0]
        row[: len(pval)] = benjamini_hochberg(pval, one.n_tested - len(one.seeds_of(number)))
    return _borne_out(qval, one.found.own_z[lists])


def _over_lists(one: _store.TargetCandidates, genes: np.ndarray) -> np.ndarray:
    """All lists x their kept genes: the q-values of each of these genes over the lists, and NaN for other genes."""
    qval = np.full(one.found.pval.shape, np.nan)
    for gene in genes:
        at = np.nonzero(one.found.gene == gene)
        qval[at] = _borne_out(benjamini_hochberg(one.found.pval[at], len(qval)), one.found.own_z[at])
    return qval


def _listed(
    one: _store.TargetCandidates, genes: _store.Genes, lists: np.ndarray, qval: np.ndarray, fdr: float
) -> pd.DataFrame:
    row, rank = np.nonzero(is_listed := qval <= fdr)
    number, seeds = lists[row], []
    for k in np.flatnonzero(is_listed.any(axis=1)):
        own = one.seeds_of(lists[k])
        support = one.found.support[own][:, one.found.gene[lists[k], is_listed[k]]].tocsc()
        column = np.repeat(np.arange(support.shape[1]), np.diff(support.indptr))
        names = genes.labels[own[support.indices[np.lexsort([-support.data, column])]]].tolist()
        seeds += [", ".join(names[start:stop]) for start, stop in pairwise(support.indptr.tolist())]
    columns = {"set": one.names[number]}
    columns |= {name: values[one.found.gene[number, rank]] for name, values in gene_columns(genes).items()}
    columns |= {"score": one.found.score[number, rank].astype(float), "qval": qval[row, rank]}
    return pd.DataFrame(columns | {"seeds": plain.strings(seeds)})


def _coherence(one: _store.TargetCandidates, genes: _store.Genes, fdr: float) -> pd.DataFrame:
    """A list's p-value is Simes's, over its seeds. Those with most support say whether the target bears it out."""
    rows, numbers = [], np.arange(len(one.names))
    for number in range(len(numbers)):
        outscored, pval, own_z = one.found.seeds[:, one.span_of(number)].astype(float)
        qval, weights = benjamini_hochberg(pval), -np.log(pval)
        recovered = [at for at in np.argsort(-outscored) if _borne_out(qval[at], own_z[at]) <= fdr]
        named = ", ".join(genes.labels[one.seeds_of(number)[recovered]])
        rows.append((outscored.mean(), qval.min(), weights @ own_z / (weights.sum() or 1), named))
    auroc, pval, own_z, recovered_genes = map(np.array, zip(*rows, strict=True))
    columns = {"set": one.names, "n_genes": np.diff(one.lists.indptr), "auroc": auroc}
    columns |= {"qval": _borne_out(benjamini_hochberg(pval), own_z)}
    columns |= {"n_candidates": (_over_genes(one, numbers) <= fdr).sum(axis=1)}
    return pd.DataFrame(columns | {"recovered": plain.strings(recovered_genes), "missing": one.missing})
