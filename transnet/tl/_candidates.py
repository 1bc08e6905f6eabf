"""From a list of genes to the others that go with it."""

from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from transnet import _store
from transnet._data import plain
from transnet._data.samples import Label, as_labels
from transnet._data.subset import writable
from transnet._genes.lookup import Query, Source
from transnet._genes.relations import Related
from transnet._study import GeneLists, Loaded, Study, assign_roles, gene_lists, load, origin_of, related_genes
from transnet._utils.checks import check_fraction
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import counted, listing, logger
from transnet._utils.parallel import threads
from transnet._utils.terms import option, record
from transnet.ggm import Coexpression, Recipe, find_candidates

# One gene's partners are those of `around`.
_FEWEST_SEEDS = 2


@shared_parameters
def candidates(
    adata: AnnData,
    groupby: str | None,
    *,
    genes: Query | Mapping[str, Iterable[str]],
    target: Label | Iterable[Label] | None = None,
    sources: Label | Iterable[Label] | None = None,
    source: Source | None = None,
    fdr: float = 0.1,
    donor_key: str | None = None,
    covariates: str | Iterable[str] | None = None,
    layer: str | None = None,
    mask_var: str | ArrayLike | None = None,
    key_added: str = _store.CANDIDATES,
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find the genes that are co-expressed with a list of genes, more than with a list that is drawn by lot.

    It needs no earlier fit. Give it a whole genome, and not a selected gene set, as the other genes are both the
    candidates and the yardstick. :doc:`/candidates` explains the result.

    Parameters
    ----------
    $expression
    groupby
        The column of `obs` that holds the tissues or cell types. `None` takes all samples as one group.
    genes
        A list of genes, a file of them or a GO term, as :func:`transnet.pp.select_gene_set` takes them. Or many
        lists: a mapping from names to genes, a GMT file, or ``"GO"`` for the terms of the human Gene Ontology
        that have 10 to 500 of the genes.
        Genes that are unknown, filtered out or silent in the target are left out, and named.
    $new_targets
    $sources
    source
        The collection in which `genes` is the name of one set, as for :func:`transnet.pp.select_gene_set`.
    fdr
        The false discovery rate of each list's candidates that :func:`transnet.get.candidates` gives by default.
    $donor_key
    $covariates
    $layer
    $mask_var
    $key_added
    $n_jobs
    $copy

    Returns
    -------
    `None`, or the copy. Sets `uns[key_added]`, which :func:`transnet.get.candidates` and
    :func:`transnet.pl.candidates` read. It replaces earlier candidates under that key.

    Examples
    --------
    $example_candidates
    >>> "GNLY" in tn.get.candidates(adata)["gene"].tolist()
    True
    """
    check_fraction(fdr, "fdr", allow_one=True)
    study = Study(adata, groupby, donor_key=donor_key, covariates=covariates, layer=layer, mask_var=mask_var)
    _store.check_writable(adata, key_added, copy=copy)
    sources = None if sources is None else sorted(as_labels(sources))
    roles, lists, related = assign_roles(study, target, sources), gene_lists(study, genes, source), related_genes(study)
    _check_enough(lists.members.sum(axis=1), lists.missing, "among those of the data")
    with threads(n_jobs), study.naming_genes():
        loaded = load(study, roles, Recipe(), allow_gaps=True)
        found = [_of_target(study, loaded, label, lists, related) for label in roles.targets]
    params = {**study.params, "sources": sources, "fdr": float(fdr), **origin_of(study, list(loaded.cleaned))}
    adata = writable(adata, copy)
    _store.write_candidates(adata, key_added, params, study.genes, found)
    logger.info(f"Added the candidates of {counted(len(found[0].names), 'list')} to {record(key_added)}.")
    return adata if copy else None


def _of_target(study: Study, loaded: Loaded, label: str, lists: GeneLists, related: Related) -> _store.TargetCandidates:
    target, sources = loaded.cleaned[label], [loaded.cleaned[source] for source in loaded.roles.sources(label)]
    varies = target.without_factors.scale > 0
    members, missing = lists.members.multiply(varies).tocsr(), [list(names) for names in lists.missing]
    members.eliminate_zeros()
    lost = (lists.members - members).tocoo()
    for number, gene in zip(lost.row, lost.col, strict=True):
        missing[number].append(study.genes.labels[gene])
    if lost.nnz:
        silent = listing(study.genes.labels[np.unique(lost.col)])
        logger.warning(f"Left out {silent} in {label!r}: silent there, or with missing values.")
    kept = (sizes := members.sum(axis=1)) >= _FEWEST_SEEDS
    _check_enough(sizes, missing, f"that vary in {label!r}")
    if not kept.all():
        logger.warning(
            f"Left out the list(s) {listing(lists.names[~kept])} in {label!r}: fewer than two genes are left."
        )
    members, genes = members[np.flatnonzero(kept)], np.flatnonzero(varies)
    members.sort_indices()
    scope = related.in_groups([target.sphered]).scope()
    found = find_candidates(Coexpression.among(genes, target, sources), genes, members, scope)
    left_out = plain.strings(map(", ".join, compress(missing, kept)))
    return _store.TargetCandidates(label, plain.strings(lists.names[kept]), left_out, members, len(genes), found)


def _check_enough(sizes: np.ndarray, missing: list[list[str]], where: str) -> None:
    if sizes.max(initial=0) < _FEWEST_SEEDS:
        lacking = list(dict.fromkeys(name for names in missing for name in names))
        left_out = f" It had to leave out {listing(lacking)}." if lacking else ""
        raise ValueError(
            f"{option('genes')} needs a list with at least two genes {where}.{left_out} For the partners of one gene, "
            f"fit a network with {option('around')}."
        )
