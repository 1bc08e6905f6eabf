"""Notes for the reader of a fit, or of one gene's partners. They state what is known, and guess at no cause."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from transnet._store import Genes, StoredNetwork
from transnet._utils.messages import counted, logger
from transnet._utils.terms import code, option
from transnet.get._tables import leading_genes
from transnet.ggm import COEXPRESSION, KINDS

# So many genes get a note of each kind, and so many name a factor.
_MOST_NOTES, _NAMING_GENES = 3, 5
# A list with fewer edges than this for each gene is nearly empty.
_FEW_FOR_A_GENE = 0.1
# Hidden factors that hold this share of the variance, of one gene or of all, are worth a look.
_MOST_OF_THE_VARIANCE = 0.5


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
        coexpression, is_one_factor = network.of_kind(COEXPRESSION), shares[k] > _MOST_OF_THE_VARIANCE
        yield Note(text, is_one_factor or not len(coexpression.edge_keys(genes=np.array([gene]))))


def _on_borrowing(network: StoredNetwork, genes: Genes, asked: np.ndarray) -> Iterator[Note]:
    checked = network.checked_genes(asked)
    for gene in genes.labels[checked["gene"][~checked["borne_out"]][:_MOST_NOTES]]:
        text = (
            f"These samples do not show that {gene} goes with the partners that it has in the sources, so it borrows "
            "no co-expression from them. Any partners that it has here rest on these samples alone."
        )
        yield Note(text, True)


def describe_counts(network: StoredNetwork) -> str:
    (direct, marked), (coexpressed, also_marked) = (network.of_kind(kind).counts() for kind in KINDS)
    text = f"{network.target}: {counted(direct, 'direct edge')} and {coexpressed:,} of co-expression"
    text += f" at FDR {network.fdr:g}"
    apart = f", beside {marked:,} and {also_marked:,} between neighbouring or related genes"
    return text + apart if marked or also_marked else text


def report_outcome(networks: list[StoredNetwork], genes: Genes) -> None:
    """Each target's counts, what to try for the first with a nearly empty list, and notes on the genes asked for."""
    advised = False
    for network in networks:
        least = _FEW_FOR_A_GENE * (network.n_genes if network.around is None else len(network.around))
        few = [network.of_kind(kind).counts()[0] < least for kind in KINDS]
        if any(few) and not advised:
            logger.warning(f"{describe_counts(network)}. {what_to_try(network, *few)}")
            advised = True
        else:
            logger.info(f"{describe_counts(network)}.")
        if network.around is not None:
            log_gene_notes(network, genes, network.around)


def what_to_try(network: StoredNetwork, few_direct: bool, few_coexpressed: bool) -> str:
    if few_direct and not few_coexpressed:
        return (
            "Few pairs stay linked once the hidden factors and their other partners are held fixed, so try the other "
            f"list, with {option('kind', COEXPRESSION)}."
        )
    share, facts = network.factors["variance_share"].iloc[0], []
    tries = [f"{option('fdr', 0.2)} for candidates to follow up"] * (network.fdr < 0.2)
    if not network.sources["used"].any():
        facts.append("No source was used.")
        tries.append(f"adding related tissues with {code('tn.pp.combine')}")
    if network.around is None and share > _MOST_OF_THE_VARIANCE:
        facts.append(f"Hidden factors hold {share:.0%} of these genes' variance: see {code('tn.get.factors')}.")
        tries.append(f"seeking their partners in the whole genome, with {option('around')}")
    advice = [f"You could try {', or '.join(tries)}."] * bool(tries)
    return " ".join(["Few pairs stand out from chance.", *facts, *advice])
