"""Which genes of the data a set names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from anndata import AnnData

from transnet._data import plain
from transnet._data.human_genes import entrez_by_symbol, is_human_symbol, symbols_by_id
from transnet._data.symbols import (
    are_entrez_ids,
    are_row_numbers,
    entrez_ids,
    gene_ids,
    known_symbols,
    name_parts,
    report_dates,
    unversioned,
)
from transnet._gene_sets.lookup import GeneSet
from transnet._gene_sets.ontology import human_translations
from transnet._utils import terms
from transnet._utils.messages import listing, logger
from transnet._utils.terms import code

GENE_SET_KEY = "gene_set"
# Fly genes that differ only in case, such as Dl and dl, have no digit and at most this many letters.
_SHORT_NAME = 3


def _parts(name: str) -> list[str]:
    return [unversioned(part) for part in dict.fromkeys([name, *name_parts(name)]) if part not in ("", "?")]


def _as_in_r(name: str) -> str:
    """What R's make.names turns a name into: HLA.A, X1700001C19Rik."""
    return re.sub(r"^(?=\d+\D)", "X", re.sub(r"[^\w.]", ".", name))


class Names:
    """The columns of the data that go by each name."""

    def __init__(self, adata: AnnData) -> None:
        own = plain.strings(str(name).strip() for name in adata.var_names)
        described = [found for found in (known_symbols(adata), gene_ids(adata)) if found is not None]
        entrez = entrez_ids(adata)
        self.exact: dict[str, set[int]] = defaultdict(set)
        # Numbers that are known to be Entrez ids, and so may be translated.
        self.entrez: dict[str, set[int]] = defaultdict(set)
        # Beside real names, row numbers would only be mistaken for Entrez ids.
        has_numbers = are_row_numbers(list(own)) and bool(described)
        for found in [*([] if has_numbers else [own]), *described, *([] if entrez is None else [entrez])]:
            are_ids = found is entrez or are_entrez_ids(list(found))
            for column, text in enumerate(found):
                for name in _parts(text) if not (has_numbers and text == own[column]) else ():
                    self.exact[name].add(column)
                    if name.isdecimal() and (are_ids or name != text):
                        self.entrez[name].add(column)
        self.exact, self.entrez = dict(self.exact), dict(self.entrez)
        self.by_upper_case = defaultdict(list)
        self.by_r_name = defaultdict(list)
        for name in self.exact:
            self.by_upper_case[name.upper()].append(name)
            self.by_r_name[_as_in_r(name)].append(name)

    def columns(self, names: Iterable[str]) -> set[int]:
        return {column for name in names for column in self.exact.get(name, ())}


class Matcher:
    """Finds the genes of a set under any of the names that the data give them."""

    def __init__(self, gene_set: GeneSet) -> None:
        self.gene_set = gene_set

    @cached_property
    def _spellings(self) -> set[str]:
        return {_as_in_r(name).upper() for gene in self.gene_set.genes for name in self._all_names(gene)}

    def _all_names(self, gene: str) -> Iterator[str]:
        yield from (*_parts(gene), *self.gene_set.ids.get(gene, ()), *self.gene_set.synonyms.get(gene, ()))
        for names in _translations(gene):
            yield from names
        # The data's symbol may itself come from an id.
        for symbol in _translations(gene)[0]:
            yield from human_translations().get(symbol.upper(), ())

    def may_match(self, names: Iterable[str]) -> bool:
        """A first sieve for a reader that sees one gene at a time."""
        return any(_as_in_r(part).upper() in self._spellings for name in names for part in _parts(name))

    def select(self, adata: AnnData) -> tuple[np.ndarray, dict[str, Any]]:
        """The columns of the set's genes, in the data's order, and the record for `uns`. Says what it found."""
        names = Names(adata)
        if self.gene_set.human:
            self.refuse_other_organism(names.exact)
        matches, loose = self.match(names)
        columns = np.array(sorted({column for found in matches.values() for column in found}), dtype=int)
        missing = [gene for gene, found in matches.items() if not found]
        repeated = [gene for gene, found in matches.items() if len(found) > 1]
        gene_set = self.gene_set
        title = f"{gene_set.go_id} ({gene_set.name})" if gene_set.go_release else gene_set.name
        if not len(columns):
            raise ValueError(
                f"None of the {len(matches)} genes of {title} is in the data. The set has {listing(matches, 3)}; "
                f"the data have {listing(adata.var_names, 3)}. Symbols belong in var_names or var['gene_symbol']."
            )
        if missing:
            release = f" in GO release {gene_set.go_release}" if gene_set.go_release else ""
            logger.warning(
                f"Found {len(matches) - len(missing)} of the {len(matches)} genes of {title}{release}. "
                f"The data lack {listing(missing)}: see 'missing' in {terms.record(GENE_SET_KEY)}."
            )
            report_dates(missing, "The gene set")
            report_dates((str(name) for name in names.exact), "The data")
        if repeated:
            logger.warning(f"The data have more than one gene for {listing(repeated)}. All are kept, not merged.")
        for way, pairs in loose.items():
            logger.warning(f"Matched {len(pairs)} genes of {title} by {way}: {listing(pairs)}.")
        record = {key: getattr(gene_set, key) for key in ("name", "source", "go_id", "go_release")}
        lists = {"genes": gene_set.genes, "missing": missing, "repeated": repeated}
        lists["inexact"] = [pair for pairs in loose.values() for pair in pairs]
        return columns, record | {key: plain.strings(genes) for key, genes in lists.items()}

    def match(self, names: Names) -> tuple[dict[str, set[int]], dict[str, list[str]]]:
        """The columns of each gene, and the matches that were not exact, by the way in which they were made."""
        genes, loose = self.gene_set.genes, defaultdict(list)
        matches = {
            gene: names.columns(_parts(gene)) or names.columns(self.gene_set.ids.get(gene, ())) for gene in genes
        }
        case_agrees = any(gene in names.exact and gene != gene.upper() for gene in genes)
        # A name that is another gene's own is never borrowed.
        taken = {*genes, *self.gene_set.ids}
        for gene in (gene for gene in genes if not matches[gene]):
            in_any_case = names.by_upper_case.get(gene.upper(), ())
            ways = {
                "the names that R gives them": names.by_r_name.get(_as_in_r(gene), ()),
                "ignoring case": in_any_case if all(_is_same(gene, name, case_agrees) for name in in_any_case) else (),
                "a synonym": [name for name in self.gene_set.synonyms.get(gene, ()) if name in names.exact],
            }
            for way, found in ways.items():
                if not matches[gene] and len(found) == 1 and found[0] not in taken:
                    matches[gene] = names.exact[found[0]]
                    loose[way].append(f"{gene} = {found[0]}")
            if not matches[gene]:
                others, numbers = _translations(gene)
                by_number = {column for number in numbers for column in names.entrez.get(number, ())}
                matches[gene] = names.columns(others) or by_number
        return matches, loose

    def refuse_other_organism(self, names: Iterable[str]) -> None:
        symbols = {gene.upper() for gene in self.gene_set.genes}
        alike = [name for name in names if name.upper() in symbols]
        foreign = [name for name in alike if name == name.capitalize() and name not in self.gene_set.genes]
        if len(foreign) > len(alike) / 2:
            raise ValueError(
                f"The data's symbols ({listing(foreign, 3)}) are not spelled as human ones, and the built-in GO table "
                f"is human. Give your organism's annotations, as in {code('source=tn.io.download_go(organism)')}."
            )


def _translations(gene: str) -> tuple[list[str], list[str]]:
    """A human gene's other symbols and Ensembl ids, and its Entrez ids."""
    others: list[str] = []
    symbols = []
    for part in _parts(gene):
        symbol = symbols_by_id().get(part)
        others += [symbol] if symbol and part.isdecimal() else []
        others += human_translations().get((symbol if symbol and part.isdecimal() else part).upper(), ())
        symbols.append(symbol or part)
    return others, [entrez_by_symbol()[symbol] for symbol in map(str.upper, symbols) if symbol in entrez_by_symbol()]


def _is_same(gene: str, name: str, case_agrees: bool) -> bool:
    """Whether two names that differ only in case are one gene. `case_agrees` if others of the set need no leeway."""
    if len(gene) > _SHORT_NAME or any(letter.isdigit() for letter in gene):
        return True
    return len(gene) > 1 and is_human_symbol(gene.upper()) and (gene.isupper() or name.isupper() or not case_agrees)
