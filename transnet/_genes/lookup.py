"""From what a user calls a gene set to its genes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from transnet._data.samples import cell_texts
from transnet._genes.files import distinct, read_sets
from transnet._genes.ontology import Ontology, go_id, human_ontology, wording
from transnet._utils.files import FilePath, suffix
from transnet._utils.messages import listing, unknown
from transnet._utils.terms import option

Query = str | os.PathLike[str] | Iterable[str]
Source = FilePath | Sequence[FilePath] | Mapping[str, Iterable[str]]
LIST_SUFFIXES = (".gmt", ".grp", ".txt", ".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class GeneSet:
    name: str
    genes: list[str]
    source: str = ""
    go_id: str = ""
    go_release: str = ""
    human: bool = False
    # From a GAF file, for all of its genes.
    ids: Mapping[str, list[str]] = field(default_factory=dict, repr=False)
    synonyms: Mapping[str, list[str]] = field(default_factory=dict, repr=False)


def look_up(query: Query, source: Source | None = None) -> GeneSet:
    if not isinstance(query, str | os.PathLike):
        if source is not None:
            raise ValueError(
                f"With {option('source')}, give the name or GO id of one of its sets, not a list of genes."
            )
        return _listed(query)
    if source is not None:
        return _from_source(str(query), source)
    if not isinstance(query, str) or _is_file(query):
        return _only_set(Path(query))
    return _from_ontology(query, human_ontology())


def is_set_name(query: str) -> bool:
    """Whether the text, which is no gene of the data, is meant as a file or a GO term."""
    if _is_file(query) or go_id(query) or " " in query.strip():
        return True
    return query.casefold() in map(str.casefold, human_ontology().names.values())


def _is_file(query: str) -> bool:
    return suffix(query) in LIST_SUFFIXES or os.path.isfile(query)


def _listed(genes: Iterable[str]) -> GeneSet:
    if not isinstance(genes, Iterable) or isinstance(genes, Mapping | pd.DataFrame):
        raise ValueError(f"A gene set is a list of genes, a GO id or name, or a file, not a {type(genes).__name__}.")
    names = distinct(cell_texts(genes))
    if not names:
        raise ValueError("The list of genes is empty.")
    return GeneSet("the gene list", names)


def _only_set(path: Path) -> GeneSet:
    sets = read_sets(path)
    if len(sets) > 1:
        raise ValueError(
            f"{path.name} holds {len(sets)} sets ({listing(sets, 3)}). Name one, with the file as {option('source')}."
        )
    [(name, genes)] = sets.items()
    return GeneSet(name, genes, path.name)


def sets_of(source: Source) -> tuple[Mapping[str, Iterable[str]], str]:
    """The sets, and the name of their file if they come from one."""
    if isinstance(source, Mapping):
        return source, ""
    paths = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not 1 <= len(paths) <= 2 or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise ValueError(f"{option('source')} takes one file, a GAF and an OBO file, or a mapping from names to genes.")
    paths.sort(key=lambda path: suffix(path) == ".obo")
    return read_sets(*paths), Path(paths[0]).name


def _from_source(query: str, source: Source) -> GeneSet:
    sets, origin = sets_of(source)
    if isinstance(sets, Ontology):
        return _from_ontology(query, sets)
    name = _set_name(query, sets)
    return GeneSet(name, _listed(sets[name]).genes, origin, go_id(name) or "")


def _set_name(query: str, sets: Mapping[str, object]) -> str:
    if query in sets:
        return query
    term = go_id(query)
    found = [name for name in sets if wording(query) in (wording(name), wording(name.partition("(GO:")[0]))]
    found = found or [name for name in sets if term and go_id(name) == term]
    if len(found) > 1:
        raise ValueError(f"{query!r} fits several gene sets: {listing(found)}. Give one of these names.")
    if not found:
        raise unknown("gene set", query, sets)
    return found[0]


def _from_ontology(query: str, ontology: Ontology) -> GeneSet:
    term = ontology.find(query)
    name, genes = ontology.names[term], ontology[term]
    if not genes:
        raise ValueError(f"No gene is annotated to {term} ({name}) in {ontology.source}. Choose a broader term.")
    human = ontology is human_ontology()
    return GeneSet(name, genes, ontology.source, term, ontology.release, human, ontology.ids, ontology.synonyms)
