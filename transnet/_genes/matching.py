"""Which genes of the data a name means. Every function that accepts a gene's name asks here."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data import plain
from transnet._genes.annotation import (
    aliases,
    are_human,
    current_symbols,
    entrez_by_symbol,
    follow_ncbi,
    human_translations,
    is_human_symbol,
    symbols_by_id,
)
from transnet._genes.lookup import GeneSet
from transnet._genes.symbols import (
    are_entrez_ids,
    are_row_numbers,
    entrez_ids,
    gene_ids,
    known_symbols,
    report_dates,
    spellings,
)
from transnet._utils import terms
from transnet._utils.messages import listing, logger
from transnet._utils.terms import code

GENE_SET_KEY = "gene_set"
# Fly genes that differ only in case, such as Dl and dl, have no digit and at most this many letters.
_SHORT_NAME = 3


def _as_in_r(name: str) -> str:
    """What R's make.names turns a name into: HLA.A, X1700001C19Rik."""
    if name.isalnum() and not name[0].isdigit():
        return name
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
                for name in spellings(text) if not (has_numbers and text == own[column]) else ():
                    self.exact[name].add(column)
                    if name.isdecimal() and (are_ids or name != text):
                        self.entrez[name].add(column)
        self.exact, self.entrez = dict(self.exact), dict(self.entrez)
        self.as_ncbi = follow_ncbi(self.exact)
        self.by_upper_case = defaultdict(list)
        self.by_r_name = defaultdict(list)
        for name in self.exact:
            self.by_upper_case[name.upper()].append(name)
            self.by_r_name[_as_in_r(name)].append(name)

    @classmethod
    def of(cls, names: np.ndarray, symbols: np.ndarray | None, var: pd.DataFrame | None = None) -> Self:
        """The genes of a result, also under the ids that `var` has for them."""
        var = pd.DataFrame(index=names) if var is None else var
        return cls(AnnData(var=var if symbols is None else var.assign(gene_symbol=symbols)))

    @cached_property
    def by_current_symbol(self) -> dict[str, list[str]] | None:
        """The names that may mean each human gene, or None unless the data are human."""
        if not are_human(self.exact):
            return None
        found = defaultdict(list)
        for name in self.exact:
            for symbol in current_symbols(name, self.as_ncbi):
                found[symbol].append(name)
        return dict(found)

    def columns(self, names: Iterable[str]) -> set[int]:
        return {column for name in names for column in self.exact.get(name, ())}


class Matches(NamedTuple):
    columns: dict[str, set[int]]  # of each gene that was asked for
    loose: dict[str, list[str]]  # the matches that were not exact, by the way in which they were made
    ambiguous: dict[str, str]  # the genes that only an alias of several could match, each with a sentence on that

    def report(self, title: str, limit: int = 5) -> None:
        for way, pairs in self.loose.items():
            logger.warning(f"Matched {len(pairs)} genes of {title} by {way}: {listing(pairs, limit)}.")
        if doubts := list(dict.fromkeys(self.ambiguous.values())):
            logger.warning(
                f"Left {len(self.ambiguous)} genes of {title} unmatched, as their names are ambiguous. "
                + " ".join(doubts[:limit])
            )


class Matcher:
    """Finds the genes of a set under any of the names that the data give them."""

    def __init__(self, gene_set: GeneSet) -> None:
        self.gene_set = gene_set

    @cached_property
    def _spellings(self) -> set[str]:
        return {_as_in_r(name).upper() for gene in self.gene_set.genes for name in self._all_names(gene)}

    def _all_names(self, gene: str) -> Iterator[str]:
        yield from (*spellings(gene), *self.gene_set.ids.get(gene, ()), *self.gene_set.synonyms.get(gene, ()))
        for names in _translations(gene):
            yield from names
        for symbol in (symbol for part in _as_human(gene) for symbol in current_symbols(part)):
            yield from (symbol, *aliases(symbol), *human_translations().get(symbol.upper(), ()))
            yield entrez_by_symbol().get(symbol.upper(), symbol)
        # The data's symbol may itself come from an id.
        for symbol in _translations(gene)[0]:
            yield from human_translations().get(symbol.upper(), ())

    def may_match(self, names: Iterable[str]) -> bool:
        """A first sieve for a reader that sees one gene at a time."""
        return any(_as_in_r(part).upper() in self._spellings for name in names for part in spellings(name))

    def select(self, adata: AnnData) -> tuple[np.ndarray, dict[str, Any]]:
        """The columns of the set's genes, in the data's order, and the record for `uns`. Says what it found."""
        names = Names(adata)
        if self.gene_set.human:
            self.refuse_other_organism(names.exact)
        matches, loose, _ = found_genes = self.match(names)
        columns = np.array(sorted({column for found in matches.values() for column in found}), dtype=int)
        missing = [gene for gene, found in matches.items() if not found]
        repeated = [gene for gene, found in matches.items() if len(found) > 1]
        gene_set = self.gene_set
        title = f"{gene_set.go_id} ({gene_set.name})" if gene_set.go_release else gene_set.name
        found_genes.report(title)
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
        record = {key: getattr(gene_set, key) for key in ("name", "source", "go_id", "go_release")}
        lists = {"genes": gene_set.genes, "missing": missing, "repeated": repeated}
        lists["inexact"] = [pair for pairs in loose.values() for pair in pairs]
        return columns, record | {key: plain.strings(genes) for key, genes in lists.items()}

    def match(self, names: Names) -> Matches:
        genes, loose, ambiguous = self.gene_set.genes, defaultdict(list), dict[str, str]()
        matches = {
            gene: names.columns(spellings(gene)) or names.columns(self.gene_set.ids.get(gene, ())) for gene in genes
        }
        case_agrees = any(gene in names.exact and gene != gene.upper() for gene in genes)
        # A name that is another gene's own is never borrowed.
        taken, as_ncbi = {*genes, *self.gene_set.ids}, follow_ncbi(genes)
        unmatched = [gene for gene in genes if not matches[gene]]
        # Of all GO's genes, few are in a small data set. It is then quicker to ask what the data's names may mean.
        if len(unmatched) > 2 * len(names.exact):
            sieve, synonyms = Matcher(GeneSet("", list(names.exact))), self.gene_set.synonyms
            unmatched = [gene for gene in unmatched if sieve.may_match([gene, *synonyms.get(gene, ())])]
        for gene in unmatched:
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
            if not matches[gene] and names.by_current_symbol is not None:
                sure, doubt = _by_alias(gene, as_ncbi, names)
                matches[gene] = names.columns(sure)
                loose["a former symbol or an alias"] += [f"{gene} = {name}" for name in sure[:1]]
                ambiguous |= {gene: doubt} if doubt and not sure else {}
        return Matches(matches, {way: pairs for way, pairs in loose.items() if pairs}, ambiguous)

    def refuse_other_organism(self, names: Iterable[str]) -> None:
        symbols = {gene.upper() for gene in self.gene_set.genes}
        alike = [name for name in names if name.upper() in symbols]
        foreign = [name for name in alike if name == name.capitalize() and name not in self.gene_set.genes]
        if len(foreign) > len(alike) / 2:
            raise ValueError(
                f"The data's symbols ({listing(foreign, 3)}) are not spelled as human ones, and the built-in GO table "
                f"is human. Give your organism's annotations, as in {code('source=tn.io.download_go(organism)')}."
            )


def _as_human(gene: str) -> list[str]:
    """The symbols and aliases in what a user typed. They may be in lower case, unless they are numbered, as g16 is."""
    parts = (symbols_by_id().get(part, part) for part in spellings(gene))
    return [part if current_symbols(part) or re.fullmatch(r"[a-z]\d*", part) else part.upper() for part in parts]


def _by_alias(gene: str, as_ncbi: bool, names: Names) -> tuple[list[str], str]:
    """The data's names that surely mean this human gene, and a sentence on one that may mean it or another."""
    sure, doubt = [], ""
    for part in _as_human(gene):
        for symbol in (meant := current_symbols(part, as_ncbi)):
            for name in (names.by_current_symbol or {}).get(symbol, ()):
                vague, symbols = (part, meant) if len(meant) > 1 else (name, current_symbols(name, names.as_ncbi))
                if len(symbols) > 1:
                    doubt = f"{vague!r} is an alias of {listing(symbols)}."
                else:
                    sure.append(name)
    return sure, doubt


def _translations(gene: str) -> tuple[list[str], list[str]]:
    """A human gene's other symbols and Ensembl ids, and its Entrez ids."""
    others: list[str] = []
    symbols = []
    for part in spellings(gene):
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
