"""Which genes of the data a set names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from anndata import AnnData

from transnet._data import plain
from transnet._data.symbols import gene_ids, gene_symbols, report_dates, unversioned
from transnet._gene_sets.lookup import GeneSet
from transnet._gene_sets.ontology import human_translations
from transnet._utils import terms
from transnet._utils.messages import listing, logger
from transnet._utils.terms import code

GENE_SET_KEY = "gene_set"


class Matcher:
    """Finds the genes of a set under any of the names that the data give them."""

    def __init__(self, gene_set: GeneSet) -> None:
        self.gene_set = gene_set
        self._spellings = {unversioned(gene).upper() for gene in gene_set.genes}

    def may_match(self, names: Iterable[str]) -> bool:
        """A first sieve for a reader that sees one gene at a time."""
        spellings = {unversioned(name).upper() for name in names}
        translated = {other.upper() for name in spellings for other in human_translations().get(name, ())}
        return not self._spellings.isdisjoint(spellings | translated)

    def select(self, adata: AnnData) -> tuple[np.ndarray, dict[str, Any]]:
        """The columns of the set's genes, in the data's order, and the record for `uns`. Says what it found."""
        names = [found for found in (adata.var_names, gene_symbols(adata), gene_ids(adata)) if found is not None]
        matches = self._matches(names)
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
            report_dates((str(name) for found in names for name in found), "The data")
        if repeated:
            logger.warning(f"The data have more than one gene for {listing(repeated)}. All are kept, not merged.")
        record = {key: getattr(gene_set, key) for key in ("name", "source", "go_id", "go_release")}
        lists = {"genes": gene_set.genes, "missing": missing, "repeated": repeated}
        return columns, record | {key: plain.strings(genes) for key, genes in lists.items()}

    def _matches(self, names: Iterable[Sequence[str] | np.ndarray]) -> dict[str, set[int]]:
        exact, any_case = defaultdict(set), defaultdict(set)
        for found in names:
            for column, text in enumerate(found):
                name = unversioned(str(text).strip())
                exact[name].add(column)
                any_case[name.upper()].add(column)
        if self.gene_set.human:
            self._refuse_other_organism(exact)
        matches = {}
        for gene in self.gene_set.genes:
            name = unversioned(gene)
            # Case tells some fly genes apart, so it is ignored only where nothing matches exactly.
            matches[gene] = exact.get(name) or any_case.get(name.upper()) or set()
            if not matches[gene]:
                others = human_translations().get(name.upper(), ())
                matches[gene] = {column for other in others for column in exact.get(other, ())}
        return matches

    def _refuse_other_organism(self, names: Iterable[str]) -> None:
        alike = [name for name in names if name.upper() in self._spellings and not name.startswith("ENS")]
        foreign = [name for name in alike if name == name.capitalize() and name not in self.gene_set.genes]
        if len(foreign) > len(alike) / 2:
            raise ValueError(
                f"The data's symbols ({listing(foreign, 3)}) are not spelled as human ones, and the built-in GO table "
                f"is human. Give your organism's annotations, as in {code('source=tn.io.download_go(organism)')}."
            )
