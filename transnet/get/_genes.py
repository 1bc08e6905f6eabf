"""Find and name the genes of a stored result."""

from collections.abc import Iterable

import numpy as np

from transnet._data.samples import as_labels
from transnet._data.symbols import unversioned
from transnet._store import Genes
from transnet._utils.messages import unknown


def find_genes(genes: Genes, wanted: str | Iterable[str]) -> np.ndarray:
    """The positions of genes that are given by name or by symbol, in the order given."""
    found: list[int] = []
    for gene in as_labels(wanted):
        matches = np.flatnonzero((genes.names == gene) | (genes.labels == gene))
        if not len(matches):
            matches = np.flatnonzero([unversioned(name) == unversioned(gene) for name in genes.names])
        if not len(matches):
            raise unknown("gene", gene, [*genes.labels, *genes.names])
        found += matches.tolist()
    return np.array(list(dict.fromkeys(found)), int)


def gene_columns(genes: Genes) -> dict[str, np.ndarray]:
    """The columns that name each gene in a table."""
    return {"gene": genes.names, **({} if genes.symbols is None else {"symbol": genes.symbols})}


def pair_columns(genes: Genes, first: np.ndarray, second: np.ndarray) -> dict[str, np.ndarray]:
    """The columns that name each pair."""
    ends = {"a": first, "b": second}
    return {f"{kind}_{end}": names[at] for kind, names in gene_columns(genes).items() for end, at in ends.items()}
