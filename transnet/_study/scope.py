"""Which pairs of genes a fit is about, and which of them are marked as related."""

from collections.abc import Iterable

import numpy as np

from transnet._data import plain
from transnet._data.samples import read_values
from transnet._data.subset import table
from transnet._genes.lookup import GeneSet, Query, is_set_name, look_up
from transnet._genes.matching import GENE_SET_KEY, Matcher, Names
from transnet._genes.relations import Related, related_pairs
from transnet._study.study import Study
from transnet._utils.messages import listing, logger, unknown
from transnet._utils.terms import code, option

# The reasons that a message gives, of all the genes that a set lacks.
_REASONS_SHOWN = 3


def genes_around(study: Study, around: Query, targets: Iterable[str]) -> np.ndarray:
    """The positions of the genes, ascending. Some of a set may be missing, but not all, and none may be silent."""
    names = Names(study.adata)
    gene_set = _as_set(around, names)
    if gene_set.human:
        Matcher(gene_set).refuse_other_organism(names.exact)
    matches = Matcher(gene_set).match(names)
    found = {gene: np.flatnonzero(np.isin(study.columns, list(columns))) for gene, columns in matches.columns.items()}
    lacking = [gene for gene, positions in found.items() if not len(positions)]
    reasons = " ".join(
        matches.ambiguous.get(gene) or _why_lacking(study, gene, bool(matches.columns[gene]))
        for gene in lacking[:_REASONS_SHOWN]
    )
    if len(lacking) == len(found):
        raise ValueError(f"No gene of {option('around')} can be tested. {reasons}")
    matches.report(gene_set.name)
    if lacking:
        logger.warning(
            f"Left out {len(lacking)} of the {len(found)} genes of {gene_set.name}: {listing(lacking)}. {reasons}"
        )
    genes = np.unique(np.concatenate(list(found.values())))
    for label in targets:
        values = read_values(study.adata, study.rows[label], study.columns[genes], study.layer)
        if (silent := np.ptp(values, axis=0) == 0).any():
            raise ValueError(
                f"The gene(s) {listing(study.genes.labels[genes[silent]])} are silent in {label!r}: every sample has "
                f"the same value, so they have no partners. {code('tn.pp.filter_genes')} removes such genes."
            )
    return genes


def related_genes(study: Study) -> Related:
    return related_pairs(study.genes.names, study.genes.labels, table(study.adata.var).iloc[study.columns])


def _as_set(around: Query, names: Names) -> GeneSet:
    """A single text is a gene of the data before it is anything else."""
    if isinstance(around, str) and around.strip():
        gene = GeneSet("the gene list", [around.strip()])
        if any(Matcher(gene).match(names).columns.values()) or not is_set_name(around):
            return gene
    return look_up(around)


def _why_lacking(study: Study, gene: str, is_masked: bool) -> str:
    if is_masked:
        return f"{gene!r} is filtered out by {option('mask_var')}."
    uns = study.adata.uns
    if removed := uns.get("removed_genes"):
        earlier, rows = np.unique(plain.strings(removed["gene"]), return_index=True)
        for column in Matcher(GeneSet("", [gene])).match(Names.of(earlier, None)).columns[gene]:
            step, reason, group = (str(removed[field][rows[column]]) for field in ("step", "reason", "group"))
            return f"{gene!r} was filtered out by {step} ({reason} in {group!r})."
    if GENE_SET_KEY in uns:
        return (
            f"{gene!r} is unknown, or was filtered out with the genes outside {str(uns[GENE_SET_KEY]['name'])!r}. "
            "To seek partners among all genes, select no gene set."
        )
    return str(unknown("gene", gene, study.genes.labels))
