"""Every set of a collection against the genes of a result, at once."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, chain, compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from transnet._data.samples import label_text
from transnet._data.subset import table
from transnet._genes.files import distinct
from transnet._genes.lookup import GeneSet, Source, sets_of
from transnet._genes.matching import Matcher, Names
from transnet._genes.ontology import Ontology, go_id, human_ontology
from transnet._genes.symbols import SYMBOL_COLUMNS, spelling
from transnet._utils.messages import listing
from transnet._utils.terms import option

# Among the genes analysed. A smaller set cannot be significant, and only adds to the number of tests.
SMALLEST_SET = 3
# A GO term with more genes, or with more than this share of those analysed, is too broad to say anything.
_BROADEST_TERM, _BROADEST_SHARE = 500, 0.25


class Collection(NamedTuple):
    names: np.ndarray
    go_ids: np.ndarray  # empty text where a set has none
    members: sparse.csr_array  # sets x genes, of zeros and ones
    is_ontology: bool
    annotated: np.ndarray  # the mask of the genes that could have been in a set
    missing: list[list[str]]  # the names in each set that match no gene

    def only(self, kept: np.ndarray) -> "Collection":
        members, missing = self.members[np.flatnonzero(kept)], list(compress(self.missing, kept))
        return self._replace(names=self.names[kept], go_ids=self.go_ids[kept], members=members, missing=missing)

    def testable(self) -> "Collection":
        sizes, p = self.members.sum(axis=1), self.annotated.sum()
        largest = min(_BROADEST_TERM, _BROADEST_SHARE * p) if self.is_ontology else p - 1
        return self.only((sizes >= SMALLEST_SET) & (sizes <= largest))


class ResultGenes:
    """A result's genes, under their stored names and symbols, and under the ids that `var` still has for them."""

    def __init__(self, adata: AnnData, names: np.ndarray, symbols: np.ndarray | None) -> None:
        var = table(adata.var)
        var = var.loc[~var.index.duplicated(), [spelling(c) not in SYMBOL_COLUMNS for c in var]].reindex(names)
        self.labels = names if symbols is None else symbols
        self.names = Names.of(names, symbols, var)
        columns = (self.names.exact.items(), self.names.entrez.items())
        self._key = len(names), *(frozenset((name, frozenset(at)) for name, at in part) for part in columns)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ResultGenes) and self._key == other._key

    @property
    def are_human(self) -> bool:
        return self.names.by_current_symbol is not None

    def matrix(self, wanted: GeneSet) -> sparse.csr_array:
        """The set's names x these genes: one where the name is the gene's."""
        matcher = Matcher(wanted)
        if wanted.human:
            matcher.refuse_other_organism(self.names.exact)
        matches = matcher.match(self.names)
        matches.report(wanted.name, 3)
        return incidence([matches.columns[name] for name in wanted.genes], len(self.labels))


def collect(source: Source | None, genes: ResultGenes) -> Collection:
    """`None` is the packaged human GO."""
    return _human_terms(genes) if source is None else _collect(source, genes)


# A report and its figures ask about the same genes several times, and matching all of GO's takes most of a second.
@lru_cache(maxsize=1)
def _human_terms(genes: ResultGenes) -> Collection:
    return _collect(None, genes)


@lru_cache(maxsize=1)
def _studied(genes: ResultGenes) -> np.ndarray:
    """The mask of the human genes that have a GO term. Of other organisms, all genes count."""
    if not genes.are_human:
        return np.ones(len(genes.labels), bool)
    annotated = GeneSet("", list(set(chain.from_iterable(human_ontology().annotations.values()))))
    found = Matcher(annotated).match(genes.names).columns.values()
    return np.isin(np.arange(len(genes.labels)), list(chain.from_iterable(found)))


def _collect(source: Source | None, genes: ResultGenes) -> Collection:
    sets = human_ontology() if source is None else sets_of(source)[0]
    wanted = GeneSet("the gene sets", [], human=source is None)
    if isinstance(sets, Ontology):
        ids, lists = list(sets.names), [sets.annotations.get(term, []) for term in sets.names]
        names, wanted = list(sets.names.values()), replace(wanted, ids=sets.ids, synonyms=sets.synonyms)
    else:
        names, lists = [str(name) for name in sets], [_genes(name, listed) for name, listed in sets.items()]
        ids = [go_id(name) or "" for name in names]
    position = {gene: at for at, gene in enumerate(dict.fromkeys(chain.from_iterable(lists)))}
    listed = incidence(lists, len(position), position.__getitem__)
    matches = genes.matrix(replace(wanted, genes=list(position)))
    members, unmatched = (listed @ matches).sign(), set(compress(position, np.diff(matches.indptr) == 0))
    if not members.nnz:
        raise ValueError(
            f"None of the gene sets' genes is among those analysed. The sets have {listing(position, 3)}; the data "
            f"have {listing(genes.labels, 3)}. Give sets of your organism and kind of id as {option('source')}."
        )
    if isinstance(sets, Ontology):
        members = _with_descendants(sets, members)
    # A few chosen sets say nothing of which genes have been studied, but for human genes the ontology does.
    annotated = (members.sum(axis=0) > 0) | (not isinstance(sets, Ontology) and _studied(genes))
    is_ontology, missing = isinstance(sets, Ontology), [[*filter(unmatched.__contains__, some)] for some in lists]
    return Collection(np.array(names, object), np.array(ids, object), members, is_ontology, annotated, missing)


def _genes(name: object, genes: Iterable[str]) -> list[str]:
    if isinstance(genes, str) or not isinstance(genes, Iterable):
        raise ValueError(f"The gene set {name!r} must be a list of genes, not {genes!r}.")
    return distinct(label_text(gene) for gene in genes if not pd.isna(gene))


def _with_descendants(ontology: Ontology, members: sparse.csr_array) -> sparse.csr_array:
    position = {term: at for at, term in enumerate(ontology.names)}
    children = [[position[c] for c in ontology.children.get(term, ()) if c in position] for term in position]
    step, before = incidence(children, len(position)) + sparse.eye_array(len(position), format="csr"), 0
    while members.nnz > before:
        members, before = (step @ members).sign(), members.nnz
    return members


def incidence(rows: list, width: int, column_of: Callable[[Any], int] = int) -> sparse.csr_array:
    columns = np.fromiter(map(column_of, chain.from_iterable(rows)), np.int64)
    starts = np.fromiter(accumulate(map(len, rows), initial=0), np.int64)
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), width))
