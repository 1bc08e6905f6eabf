"""The one judge of units: what a group's values are, from its own samples and from what earlier steps recorded.

Counts are whole, or at least as noisy as Poisson's. On a linear scale a gene's values are skewed to the right.
Logarithms are small, and not skewed except near zero, so it is the highest genes that tell.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from anndata import AnnData
from scipy import special

from transnet._data.blocks import Block, dense, has_negatives, row_sums
from transnet._data.other_genes import shuffled
from transnet._data.samples import COMBINE, DATASET, Genome, numbers_in_obs, obs_column, rows_by_label
from transnet._data.size_factors import LEAST_GENOME, LIBRARY_SIZE, MIN_LIBRARY_GENES, factors_of, rise_with

KINDS = ("counts", "tpm", "linear", "intensities", "log")
UNCLEAR = ""
# The keys in `uns` of the steps that leave logarithms, and of the one that leaves counts.
LOGGED_RECORDS, PSEUDOBULK = ("log1p", "normalize", COMBINE), "pseudobulk"
# The reasons that leave no doubt that counts are undivided.
WHOLE, STATED = "whole numbers", "as stated"
_OUR_OWN = "normalised before"

# A decision needs no more of a group than this. With fewer samples than the last, a gene's skew is mostly chance.
_MOST_SAMPLES, _MOST_GENES, _LEAST_SAMPLES = 200, 4000, 8
# Fewer genes than this say too little.
_LEAST_GENES = 5
# No logarithm of a measurement is larger, and no gene of a sample has more reads.
_MAX_LOG, _MAX_COUNT = 64, 3e7
# TPM sum to a million, so fractional values with a sum well above are estimated counts, as from RSEM or Salmon.
_MAX_TPM_SUM = 1.5e6
# RSEM and Salmon give whole numbers for genes whose reads map once. Rounding to one decimal makes only a tenth whole.
_WHOLE_SHARE = 0.2
# Sums that differ by less than this share were scaled to one total.
_SAME_SUM = 0.005
# Libraries differ in depth by more than this (the standard deviation of the logarithm); normalised samples do not.
_FLAT_DEPTH = 0.05
# A few genes that move together by this much, at values that are high for TPM, may be following the depth.
_DEPTH_LIKE, _HIGH_FOR_TPM = 0.15, 100
# Below this mean, log(x + 1) is nearly x and so as skewed, and counts are nearly Poisson.
_WEAK_GENE = 3
# The variance over the mean is at least 1 for counts, and so many weak genes show it to be below the second.
_TOO_EVEN, _NEARLY_POISSON, _LEAST_WEAK_GENES = 0.5, 2.5, 20
# The skew that shows a linear scale where the size of the values speaks for one too, and where it does not.
_SOME_SKEW, _PLAIN_SKEW = 0.25, 0.6
# The logarithms of well-expressed genes vary by less than this share of their mean.
_STEADY = 0.15
# On a linear scale the highest genes are this many times the typical one.
_LINEAR_SPAN = 5
# Counts are known behind logarithms by so many small ones that come out this nearly whole, in so many samples.
_SMALL_COUNTS, _LEAST_SMALL, _NEARLY_WHOLE, _SAMPLES_TO_UNLOG = (1.5, 100), 50, 0.01, 20
# An intensity does not fall to zero from above this without passing the values between.
_FAR_FROM_ZERO = 1000


class LoggedCounts(NamedTuple):
    """log(count / divisor + 1) of a whole genome, without our size factors.

    Xena has no divisor, which keeps the depth. That of scanpy and Seurat is the total, which a few genes can sway.
    """

    base: float
    is_divided: bool


class Units(NamedTuple):
    kind: str  # one of `KINDS`, or `UNCLEAR`
    reason: str
    is_unlogged: bool = False  # which may be plain even where the kind is not
    # Another tool may have logged X and not the other genes, or the user may have put the counts back in X.
    others: str = "as X"  # or "logged" or "unlogged"
    logged_counts: LoggedCounts | None = None
    zeros_are_missing: bool = False


class _Look(NamedTuple):
    """Some of a group's samples."""

    values: np.ndarray  # of some of the genes
    totals: np.ndarray  # over all genes
    library: np.ndarray | None = None  # from obs
    recorded: str = UNCLEAR

    @property
    def many_genes(self) -> bool:
        return self.values.shape[1] >= MIN_LIBRARY_GENES

    @property
    def whole_share(self) -> float:
        count = np.count_nonzero(is_positive := self.values > 0)
        return np.count_nonzero(is_positive & (self.values == np.floor(self.values))) / count if count else 1.0

    def beside(self, other: "_Look") -> "_Look":
        return self._replace(values=np.hstack([self.values, other.values]), totals=self.totals + other.totals)


def decide(adata: AnnData, rows: np.ndarray, layer: str | None = None) -> Units:
    return decide_each(adata, [rows], layer)[0]


def decide_each(adata: AnnData, groups: Iterable[np.ndarray], layer: str | None = None) -> list[Units]:
    """The units of each group of rows, in one pass over the data."""
    some = [np.sort(rows[shuffled(adata.obs_names[rows])[:_MOST_SAMPLES]]) for rows in groups]
    everyone = np.arange(adata.n_obs)
    sizes = numbers_in_obs(adata, LIBRARY_SIZE) if LIBRARY_SIZE in adata.obs.columns else np.zeros(adata.n_obs)
    was_logged = layer is None and any(key in adata.uns for key in LOGGED_RECORDS)
    recorded = "log" if was_logged else "counts" if PSEUDOBULK in adata.uns else UNCLEAR
    lost = Genome.lost_by(adata, everyone)
    rests = [None] * len(some) if lost is None else _looks(lost, some)
    decided = []
    for rows, own, rest in zip(some, _looks(Genome.of(adata, everyone, layer), some), rests, strict=True):
        own = own._replace(library=sizes[rows] if np.all(sizes[rows] > 0) else None, recorded=recorded)
        found = _judge(own) if rest is None else _judge_with_others(own, rest, layer is not None)
        whole = own.beside(rest) if rest is not None and found.others == "as X" else own
        decided.append(_settled(found, whole, _treatments(adata, rows) if layer is None else []))
    return decided


def size_factors_behind(adata: AnnData, rows: np.ndarray, layer: str | None, found: Units) -> np.ndarray:
    """What a group's logged counts are to be divided by, once they are unlogged."""
    assert found.logged_counts is not None
    logs = Genome.whole(adata, rows, layer, with_lost=found.others == "as X")
    return factors_of(logs._replace(base=found.logged_counts.base))


def library_sizes(blocks: Iterable[Block]) -> np.ndarray | None:
    """The sum of each row, or None unless the rows are unlogged values of many genes. One block tells."""
    sums: list[np.ndarray] = []
    for block in blocks:
        if not sums and (block.shape[1] < MIN_LIBRARY_GENES or has_negatives(block)):
            return None
        if not sums and _judge(_look([_piece(block[:_MOST_SAMPLES])])).kind == "log":
            return None
        sums.append(row_sums(block))
    return np.concatenate(sums)


def _treatments(adata: AnnData, rows: np.ndarray) -> list[tuple[str, str]]:
    """The units and reasons that `normalize` or `combine` recorded for these rows; all, if the labels have changed."""
    if isinstance(record := adata.uns.get("normalize"), Mapping):
        table, column, field = record.get("groups", {}), str(record.get("groupby")), "group"
    else:
        table, column, field = adata.uns.get(COMBINE, {}).get("datasets", {}), DATASET, DATASET
    found = list(zip_longest(*(np.asarray(table.get(name, ())) for name in (field, "units", "reason")), fillvalue=""))
    labels = rows_by_label(obs_column(adata, column).iloc[rows]) if column in adata.obs.columns else {}
    return [(units, reason) for _, units, reason in [one for one in found if one[0] in labels] or found]


def _settled(found: Units, look: _Look, treatments: list[tuple[str, str]]) -> Units:
    """Stated logarithms are final. So are our own, unless unlogged values have taken their place."""
    others = "unlogged" if found.others == "unlogged" else "as X"
    if any("log" in units and STATED in reason for units, reason in treatments):
        return Units("log", STATED, others=others)
    if found.kind == "log" and any(units != "log" or _OUR_OWN in reason for units, reason in treatments):
        return Units("log", _OUR_OWN, others=others)
    return _with_zeros(_with_counts_behind(found, look), look)


def _looks(genome: Genome, groups: list[np.ndarray]) -> Iterator[_Look]:
    pieces: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in groups]
    for k, block in genome.by_group(groups):
        pieces[k].append(_piece(block))
    return map(_look, pieces)


def _piece(block: Block) -> tuple[np.ndarray, np.ndarray]:
    return dense(block[:, :: -(-block.shape[1] // _MOST_GENES)]).copy(), row_sums(block)


def _look(pieces: list[tuple[np.ndarray, np.ndarray]]) -> _Look:
    values, totals = (np.concatenate(some, dtype=np.float64) for some in zip(*pieces, strict=True))
    if (is_finite := np.isfinite(values)).all():
        return _Look(values, totals)
    return _Look(np.where(is_finite, values, np.nan)[:, is_finite.any(axis=0)], totals)


def _judge_with_others(own: _Look, rest: _Look, in_layer: bool) -> Units:
    found, others = _judge(own), _judge(rest._replace(recorded=own.recorded))
    was_logged = own.recorded == "log"
    were_counts = others.reason == WHOLE and own.whole_share < _WHOLE_SHARE
    if found.is_unlogged and others.kind == "log" and (was_logged or in_layer or found.reason == WHOLE):
        return found._replace(others="logged")
    if found.is_unlogged and were_counts:
        return found._replace(others="unlogged")
    if not found.is_unlogged and others.is_unlogged:
        # Weak genes are skewed on any scale, so small fractions among the others show nothing.
        if found.kind == "log" and not were_counts and np.nanmax(rest.values) <= _MAX_LOG:
            return found
        if was_logged or were_counts or np.any(own.values < 0):
            return found._replace(others="unlogged")
        # A logarithm varies far less beside its mean than what it was taken of.
        own_sd, their_sd = (_relative_sd(_highest(look.values)) for look in (own, rest))
        if found.kind == "log" and rest.many_genes and own_sd < their_sd / 2:
            unclear = "the values could be logarithms, but those of the genes that were cut away are not"
            return Units(UNCLEAR, unclear, others="unlogged")
    return _judge(own.beside(rest))


def _judge(look: _Look) -> Units:
    values = look.values
    least, largest = np.nanmin(values, initial=0), np.nanmax(values, initial=0)
    if least == largest:
        return Units(look.recorded or "counts", "every value is zero or missing")
    if least < 0:
        if _means(values).max() > _MAX_LOG:
            return Units(UNCLEAR, f"some values are negative, but others, up to {largest:.3g}, are no logarithms")
        return Units("log", "some values are negative")
    are_whole = look.whole_share == 1
    if are_whole and largest <= _MAX_LOG and _too_even(_highest(values)):
        return Units(UNCLEAR, "small whole numbers that vary less than counts do, as rounded logarithms would")
    if are_whole and largest < _MAX_COUNT:
        return Units("counts", WHOLE, is_unlogged=True)
    if largest > _MAX_LOG:
        if _may_be_scaled_logarithms(look, _highest(values)):
            return Units(UNCLEAR, f"values up to {largest:.3g} are no logarithms, but not skewed as counts or TPM are")
        return _linear_kind(look)._replace(is_unlogged=True)
    if look.recorded == "log":
        return Units("log", "an earlier step logged them")
    return _judge_small_fractions(look, _highest(values), largest)


def _judge_small_fractions(look: _Look, high: np.ndarray, largest: float) -> Units:
    """Mostly logarithms, but cells' corrected counts and the TPM of weak genes are as small."""
    if len(high) < _LEAST_SAMPLES or not high.size:
        return Units("log", f"fractions up to {largest:.3g}")
    skew, means, is_even = _skew(high), _means(high), _too_even(high)
    if skew < (_PLAIN_SKEW if is_even else _SOME_SKEW) or _relative_sd(high) < _STEADY:
        return Units("log", f"fractions up to {largest:.3g} that vary as logarithms do")
    is_plain = look.many_genes or (len(means) >= _LEAST_GENES and skew > _PLAIN_SKEW)
    # Genes that most samples lack are skewed on any scale.
    if is_plain and np.median(means) > _WEAK_GENE and np.nanmedian(high) > 0 and not is_even:
        return _linear_kind(look)._replace(is_unlogged=True)
    return Units(UNCLEAR, f"skewed fractions up to {largest:.3g} could be weakly expressed genes, logged or not")


def _may_be_scaled_logarithms(look: _Look, high: np.ndarray) -> bool:
    """For large values. The highest gene is not asked, as it may be in units of its own."""
    if np.median(look.values[look.values > 0]) > _MAX_COUNT:
        return _skew(high) < _PLAIN_SKEW
    means = np.sort(_means(look.values))
    are_apart = len(means) > 1 and means[-2] > max(_LINEAR_SPAN * np.median(means), _MAX_LOG / _LINEAR_SPAN)
    are_counts = look.recorded == "counts" or look.whole_share >= _WHOLE_SHARE
    return not (are_apart or are_counts or len(high) < _LEAST_SAMPLES or _skew(high) >= _SOME_SKEW)


def _linear_kind(look: _Look) -> Units:
    """Estimated counts, which still carry the depth of sequencing, or values that were scaled."""
    library = look.totals if look.library is None else look.library
    if look.whole_share == 1:
        return Units("counts", WHOLE)
    if _same(look.totals) or (_same(library) and library.max() < _MAX_TPM_SUM):
        return Units("tpm", "every sample has the same sum")
    if look.recorded == "counts":
        return Units("counts", "sums of cells")
    if look.whole_share >= _WHOLE_SHARE:
        return Units("counts", "many values are whole, as in estimated counts")
    levels, is_deep = _levels(look.values), np.median(look.totals) > _MAX_TPM_SUM
    if (spread := np.log(levels).std()) < _FLAT_DEPTH:
        return Units("linear" if is_deep else "tpm", "fractions at the same level in every sample")
    if look.many_genes and is_deep:
        return Units("counts", "fractions whose sums are too large for TPM")
    varying = look.values[:, _varying(look.values)[0]]
    if _too_even(varying[:, : max(varying.shape[1] // 10, 1)], least_genes=1):
        return Units("tpm", "weak genes vary less than counts can")
    if look.library is not None and len(levels) >= _LEAST_SAMPLES and np.log(library).std() > _FLAT_DEPTH:
        if rise_with(levels, library):
            return Units("counts", f"fractions that rise with obs[{LIBRARY_SIZE!r}]")
        return Units("linear", f"fractions that do not rise with obs[{LIBRARY_SIZE!r}]")
    weak = _dispersion(varying[:, _means(varying) < _WEAK_GENE])
    if len(weak) >= _LEAST_WEAK_GENES and _TOO_EVEN < np.median(weak) < _NEARLY_POISSON:
        return Units("counts", "fractions that vary as counts do")
    if not (look.many_genes or is_deep or (spread > _DEPTH_LIKE and np.nanmedian(look.values) > _HIGH_FOR_TPM)):
        return Units("tpm", "fractions too large for logarithms, with no sign of sequencing depth")
    return Units(UNCLEAR, "fractions whose level differs between samples could be estimated counts or FPKM")


def _with_counts_behind(found: Units, look: _Look) -> Units:
    """Unlogged, the values are whole numbers, or whole multiples of each sample's lowest."""
    logs, shares = np.nan_to_num(look.values[:_SAMPLES_TO_UNLOG]), {}
    if found.is_unlogged or not look.many_genes or logs.min() < 0 or logs.max() > _MAX_LOG or look.whole_share == 1:
        return found
    for base in (2, np.e, 10):
        linear = np.expm1(logs * np.log(base))
        lowest = linear.min(axis=1, where=linear > 0, initial=np.inf, keepdims=True)
        # Rounded TPM are multiples of their lowest too, but it is the same in most samples.
        may_be_divided = len(np.unique(lowest)) > len(lowest) / 2 and (
            logs.shape[1] >= LEAST_GENOME or _same(linear.sum(axis=1))
        )
        for is_divided in (False, True)[: 1 + may_be_divided]:
            with np.errstate(over="ignore"):  # Cufflinks writes values near the least float.
                counts = linear / lowest if is_divided else linear
            small = counts[(counts > _SMALL_COUNTS[0]) & (counts < _SMALL_COUNTS[1])]
            if len(small) >= _LEAST_SMALL:
                shares[LoggedCounts(base, is_divided)] = np.mean(np.abs(small - small.round()) < _NEARLY_WHOLE)
    if max(shares.values(), default=0) < _WHOLE_SHARE:
        return found
    return found._replace(kind="log", reason="logarithms of counts", logged_counts=max(shares, key=shares.__getitem__))


def _with_zeros(found: Units, look: _Look) -> Units:
    """The programs of mass spectrometry write 0 for a protein that they did not identify."""
    with_zeros = look.values[:, (look.values == 0).any(axis=0)]
    rest = with_zeros[np.abs(with_zeros) > 0]
    far = np.log2(_FAR_FROM_ZERO) if found.kind == "log" else _FAR_FROM_ZERO
    if not (found.is_unlogged or found.kind == "log") or not len(rest) or np.quantile(rest, 0.01) <= far:
        return found
    if found.kind == "counts" and np.nanmax(look.values) < _MAX_COUNT:
        return found._replace(kind=UNCLEAR, reason="zeros far below all other values could be counts, or not measured")
    return found._replace(reason=f"{found.reason}, with zeros for missing values", zeros_are_missing=True)


def _means(genes: np.ndarray) -> np.ndarray:
    """NumPy's `nanmean` is slow, so it gets only the genes that need it."""
    gaps = np.isnan(means := genes.mean(axis=0))
    means[gaps] = np.nanmean(genes[:, gaps], axis=0)
    return means


def _means_and_sds(genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centred = genes - (means := _means(genes))
    return means, np.sqrt(_means(np.square(centred, out=centred)))


def _varying(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the genes that vary, from the lowest mean to the highest, and those means."""
    means, sds = _means_and_sds(values)
    genes = np.flatnonzero(sds > np.finfo(np.float32).tiny)
    return genes[np.argsort(means[genes])], np.sort(means[genes])


def _highest(values: np.ndarray, share: float = 0.5) -> np.ndarray:
    """That share of the genes that are not weak or, failing that, the highest few."""
    genes, means = _varying(values)
    return values[:, genes[-max(int(share * np.sum(means > _WEAK_GENE)), _LEAST_GENES) :]]


def _skew(genes: np.ndarray) -> float:
    """That of the typical gene."""
    means, sds = _means_and_sds(genes)
    scores = (genes - means) / sds
    return float(np.median(_means(scores**2 * scores))) if genes.size else 0.0


def _relative_sd(genes: np.ndarray) -> float:
    means, sds = _means_and_sds(genes)
    return float(np.median(sds / means)) if genes.size else 0.0


def _dispersion(genes: np.ndarray) -> np.ndarray:
    """The variance over the mean: 1 for Poisson counts."""
    return np.nanvar(genes, axis=0, ddof=1) / _means(genes)


def _too_even(genes: np.ndarray, least_genes: int = _LEAST_GENES) -> bool:
    """Whether the typical gene varies less than so many Poisson counts all but ever do."""
    n, p = genes.shape
    return p >= least_genes and np.median(_dispersion(genes)) < min(_TOO_EVEN, special.chdtri(n - 1, 0.999) / (n - 1))


def _levels(values: np.ndarray) -> np.ndarray:
    """Each sample's median of ratios."""
    if not (logs := np.log1p(_highest(values, share=1))).size:
        return np.ones(len(values))
    return np.exp(np.median(np.nan_to_num(logs - _means(logs)), axis=1))


def _same(totals: np.ndarray) -> bool:
    return len(totals) > 1 and bool(np.ptp(totals) < _SAME_SUM * np.median(totals))
