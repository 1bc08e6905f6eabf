"""What a reader of one gene's partners should know: what the hidden factors hold of it, and whether it could borrow."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from transnet._store import Genes, StoredNetwork
from transnet._utils.messages import logger
from transnet.get._tables import leading_genes
from transnet.ggm import COEXPRESSION

_MOST_OF_THE_VARIANCE = 0.5
# So many genes get a note of each kind, and so many name a factor.
_MOST_NOTES, _NAMING_GENES = 3, 5


class Note(NamedTuple):
    text: str
    is_pressing: bool  # whether the gene's list is likely to lack much


def gene_notes(network: StoredNetwork, genes: Genes, asked: np.ndarray) -> list[Note]:
    return [*_on_factors(network, genes, asked), *_on_borrowing(network, genes, asked)]


def log_gene_notes(network: StoredNetwork, genes: Genes, asked: np.ndarray) -> None:
    for note in gene_notes(network, genes, asked):
        (logger.warning if note.is_pressing else logger.info)(f"{network.target}: {note.text}")


def _on_factors(network: StoredNetwork, genes: Genes, asked: np.ndarray) -> Iterator[Note]:
    if not network.has_factors:
        return
    factors = network.own_factors[0]
    held = asked[(factors.loadings[asked] ** 2).sum(axis=1) > _MOST_OF_THE_VARIANCE]
    for gene in held[np.argsort(-np.abs(factors.loadings[held]).max(axis=1), kind="stable")][:_MOST_NOTES]:
        shares = factors.loadings[gene] ** 2
        k = int(shares.argmax())
        leading = leading_genes(factors, k, genes, _NAMING_GENES)
        text = (
            f"Hidden factors hold {shares.sum():.0%} of the variance of {genes.labels[gene]}, and "
            f"{factors.names[k]}{leading and f' ({leading})'} alone holds {shares[k]:.0%}. Genes that share only "
            "a broad factor with it are not among its partners, but among that factor's genes."
        )
        partners = network.of_kind(COEXPRESSION).edge_keys(genes=np.array([gene]))
        yield Note(text, shares[k] > _MOST_OF_THE_VARIANCE or not len(partners))


def _on_borrowing(network: StoredNetwork, genes: Genes, asked: np.ndarray) -> Iterator[Note]:
    checked = network.checked_genes(asked)
    for gene in genes.labels[checked["gene"][~checked["borne_out"]][:_MOST_NOTES]]:
        text = (
            f"These samples do not show that {gene} goes with the partners that it has in the sources, so it borrows "
            "no co-expression from them. Any partners that it has here rest on these samples alone."
        )
        yield Note(text, True)
