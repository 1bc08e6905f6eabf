"""What a fit says of its result. It states what is known, and guesses at no cause."""

from transnet._store import Genes, StoredNetwork
from transnet._utils.messages import logger
from transnet._utils.terms import code, option
from transnet.get._gene_notes import log_gene_notes
from transnet.ggm import COEXPRESSION, KINDS

# A list with fewer edges than this for each gene is nearly empty.
_FEW_FOR_A_GENE = 0.1
# Hidden factors that hold this share of the variance are worth a look.
_MOST_OF_THE_VARIANCE = 0.5


def describe_counts(network: StoredNetwork) -> str:
    (direct, marked), (coexpressed, also_marked) = (network.of_kind(kind).counts() for kind in KINDS)
    text = f"{network.target}: {direct:,} direct edges and {coexpressed:,} of co-expression at FDR {network.fdr:g}"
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
