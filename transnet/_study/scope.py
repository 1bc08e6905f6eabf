"""Which genes and pairs an analysis is about, and which pairs are marked as related."""

import os
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from transnet._data import plain
from transnet._data.samples import read_values
from transnet._data.subset import table
from transnet._genes.lookup import GeneSet, Query, Source, is_set_name, look_up, sets_of
from transnet._genes.matching import GENE_SET_KEY, Matcher, Names
from transnet._genes.membership import ResultGenes, collect, incidence
from transnet._genes.relations import Related, related_pairs
from transnet._study.study import Study
from transnet._utils.files import suffix
from transnet._utils.messages import listing, logger, unknown
from transnet._utils.terms import code, option

# The reasons that a message gives, of all the genes that a set lacks.
_REASONS_SHOWN = 3
# Half of an ontology's terms have fewer genes, and nearly none of those could give a candidate.
_SMALLEST_TERM = 10


class GeneLists(NamedTuple):
    names: np.ndarray
    members: sparse.csr_array  # lists x the study's genes, of zeros and ones
    missing: list[list[str]]  # the names in each list that match none of those


def genes_around(study: Study, around: Query, targets: Iterable[str]) -> np.ndarray:
    """The positions of the genes, ascending. Some of a set may be missing, but not all, and none may be silent."""
    names = Names(study.adata)
    genes, _ = _find(study, names, _as_set(around, names), "around")
    for label in targets:
        values = read_values(study.adata, study.rows[label], study.columns[genes], study.layer)
        if (silent := np.ptp(values, axis=0) == 0).any():
            raise ValueError(
                f"The gene(s) {listing(study.genes.labels[genes[silent]])} are silent in {label!r}: every sample has "
                f"the same value, so they have no partners. {code('tn.pp.filter_genes')} removes such genes."
            )
    return genes


def gene_lists(study: Study, genes: Query | Mapping[str, Iterable[str]], source: Source | None) -> GeneLists:
    if source is not None and isinstance(genes, Mapping):
        raise ValueError(f"{option('genes')} holds its own lists, so leave {option('source')} out.")
    if source is None and isinstance(genes, str | os.PathLike) and suffix(genes) == ".gmt":
        genes = sets_of(genes)[0]
    is_go = isinstance(genes, str) and genes == "GO"
    if is_go or isinstance(genes, Mapping):
        return _many_lists(study, source if is_go else genes)  # type: ignore[arg-type]
    names = Names(study.adata)
    gene_set = _as_set(genes, names) if source is None else look_up(genes, source)
    found, lacking = _find(study, names, gene_set, "genes")
    return GeneLists(
        plain.strings([gene_set.name.removeprefix("the ")]), incidence([found], len(study.columns)), [lacking]
    )


def _many_lists(study: Study, source: Source | None) -> GeneLists:
    if isinstance(source, Mapping) and not source:
        raise ValueError(f"{option('genes')} holds no list.")
    genes = ResultGenes(study.adata, study.genes.names, study.genes.symbols)
    if (found := collect(source, genes)).is_ontology:
        found = found.testable()
        found = found.only(found.members.sum(axis=1) >= _SMALLEST_TERM)
        return GeneLists(found.names, found.members, [[] for _ in found.names])
    if lacking := list(dict.fromkeys(chain.from_iterable(found.missing))):
        logger.warning(f"Left out {listing(lacking)}, which the data lack. The table of the sets names them by list.")
    return GeneLists(found.names, found.members, found.missing)


def _find(study: Study, names: Names, gene_set: GeneSet, parameter: str) -> tuple[np.ndarray, list[str]]:
    """The positions of a set's genes, ascending, and the names of those that the study lacks, which are reported."""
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
        raise ValueError(f"No gene of {option(parameter)} can be tested. {reasons}")
    matches.report(gene_set.name)
    if lacking:
        logger.warning(
            f"Left out {len(lacking)} of the {len(found)} genes of {gene_set.name}: {listing(lacking)}. {reasons}"
        )
    return np.unique(np.concatenate(list(found.values()))), lacking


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
