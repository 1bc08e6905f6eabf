"""Rows and columns of numbers that may be no samples or no genes. They are refused until the user says which are."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from transnet.io._read.request import Request
from transnet.io._read.tables import titles

# The positions of the doubtful names, and the reason.
Doubt = tuple[list[int], str]

_AMOUNTS = "count|[fr]pkm|tpm|cpm|coverage|lfq|ibaq|intensity|abundance|peptide"
_STATISTICS = (
    r"mean|average|avg|median|std(?:ev|err)?|variance|log2?[\W_]?f(?:c|old)|fold[\W_]?change"
    r"|detection|[pq][\W_]?val(?:ue)?|padj|fdr"
)
_MEASURE = re.compile(rf"(?i)(?<![a-z])(?:({_AMOUNTS})|(?<!\d)({_STATISTICS}))(?:[\W_]?change)?s?(?![a-z])")
# No sample is this many times larger than a typical one, as positions and ids are.
_LARGER = 100
# It takes this many different values to tell what kind of number a column holds, and names to tell their organism.
_FEWEST_VALUES, _ENOUGH_NAMES = 5, 200
# A word or several, as opposed to a symbol or a tag such as egfp.
_WORDS = re.compile(r"[A-Za-z]([a-z]{4,}|[a-z]*([ _.][A-Za-z][a-z]+)+)")


def doubtful(
    names: Sequence[str], kind: titles.Kind, values: Callable[[], np.ndarray], request: Request
) -> Doubt | None:
    """None if there is no doubt, or if the sample table settles it. `values` gives some genes by the samples."""
    if len(names) < 2 or (kind == "samples" and any(map(request.lists, names))):
        return None
    return _unlike_the_genes(names) if kind == "genes" else _unlike_the_samples(names, values())


def other_rows(names: Sequence[str], kind: titles.Kind, request: Request) -> set[str]:
    """The names that are surely no genes or no samples, and that the user has not stated to be."""
    found = titles.sure_titles(names, kind, with_short=kind == "samples" or request.name_column is None)
    return {name for name in found if kind == "genes" or not request.lists(name)}


def _unlike_the_samples(names: Sequence[str], values: np.ndarray) -> Doubt | None:
    # Names that differ only in numbers and capitals are ids of one series.
    series, measures = [re.sub(r"[A-Z\d]+", "A", name) for name in names], list(map(_MEASURE.search, names))
    amounts = [found[1].casefold() for found in measures if found and found[1]]
    measured = [found[found.lastindex or 0].casefold() if found else "" for found in measures]
    main = _commonest(amounts) or ("" if "" in measured else measured[0])
    # Ids of random letters, as GTEx's are, spell such words by chance.
    of_ids = {own for own, measure in zip(series, measured, strict=True) if not measure and own.isupper()}
    if odd := [k for k, measure in enumerate(measured) if measure not in ("", main) and series[k] not in of_ids]:
        return odd, "the table holds more than one kind of measure"
    if odd := [k for k, name in enumerate(names) if titles.is_title(name, "samples")]:
        return odd, "such titles also stand for statistics or descriptions"
    # GTEX-WHSE is of one series with GTEX-1117F, but FC is not with S1.
    numbered = {own for own, name in zip(series, names, strict=True) if titles.is_numbered(name)} - {"A"}
    odd = [k for k, name in enumerate(names) if not titles.is_numbered(name) and series[k] not in numbered]
    if odd and titles.are_numbered(names):
        return odd, "the other names have a number"
    kinds = _kinds_of_number(values)
    usual = _commonest(kinds)
    regular = {own for own, kind in zip(series, kinds, strict=True) if kind == usual}
    odd = [k for k, kind in enumerate(kinds) if kind not in ("", usual) and series[k] not in regular]
    return (odd, f"they hold {kinds[odd[0]]}, and the others {usual}") if odd else None


def _kinds_of_number(values: np.ndarray) -> list[str]:
    """For each column; empty where it has too few values to tell."""
    values = np.nan_to_num(values, posinf=0, neginf=0)
    sizes = np.abs(values).mean(axis=0)
    kinds = {
        "far larger numbers": sizes > _LARGER * max(np.quantile(sizes, 0.75, method="lower"), 1),
        "": (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0) + 1 < _FEWEST_VALUES,
        "whole numbers": (values % 1 == 0).all(axis=0),
        "numbers from 0 to 1": ((values >= 0) & (values <= 1)).all(axis=0) & (np.quantile(values, 0.75) > 1),
    }
    return np.select(list(kinds.values()), list(kinds), "fractions").tolist()


def _commonest(words: Sequence[str]) -> str:
    counts = Counter(filter(None, words))
    return max(counts, key=counts.__getitem__, default="")


def _unlike_the_genes(names: Sequence[str]) -> Doubt | None:
    """Titles before or after the genes. A plain word is one among human or mouse genes, but the fly's are words."""
    some = names[:: len(names) // _ENOUGH_NAMES + 1]
    are_known, are_upper = 2 * titles.gene_share(some) > 1, 2 * sum(map(str.isupper, some)) > len(some)

    def is_odd(name: str) -> bool:
        words = re.split(r"[\W_]+", name.casefold())
        is_covariate = len(words) > 1 and not titles.is_numbered(name) and not titles.COVARIATES.isdisjoint(words)
        is_word = are_known and bool(_WORDS.fullmatch(name)) and (are_upper or name.islower() or " " in name)
        return titles.is_title(name, "genes") or ((is_word or is_covariate) and not titles.is_gene(name))

    odd = titles.at_the_ends(names, is_odd)
    return (odd, "they stand before or after the genes, and read as titles") if odd else None
