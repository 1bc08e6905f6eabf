"""What the title of a column, or the name of a row, says about it. Titles are compared as `spelling` gives them."""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile
from typing import Literal

from transnet._genes.annotation import is_human_symbol
from transnet._genes.symbols import ENSEMBL_ID, ENTREZ_COLUMNS, ID_COLUMNS, SYMBOL_COLUMNS, name_parts, spelling

Kind = Literal["genes", "samples"]

GENE_NAMES = {*SYMBOL_COLUMNS, *ID_COLUMNS, "gene", "feature", "probe", "probeid", "protein", "idref"}
SAMPLE_NAMES = {"sample", "sampleid", "samplename", "sampid", "cell", "cellid", "barcode"}
NAMES = GENE_NAMES | SAMPLE_NAMES | {"name"}
# What R and pandas call a column of row names or row numbers.
UNTITLED = {"", "x", "index", "unnamed0", "1", "column1"}
_CHROMOSOMES = {"chr", "chrom", "chromosome", "chromosomename", "seqname"}
# Columns that are no expression values even where they hold numbers.
GENE_ANNOTATIONS = GENE_NAMES | {
    *ENTREZ_COLUMNS,
    *_CHROMOSOMES,
    *("name", "description", "gid", "pid", "strand"),
    *("startposition", "endposition", "genestart", "geneend", "txstart", "txend", "position"),
    *("length", "genelength", "transcriptlength", "effectivelength", "efflength", "width", "gc", "gccontent"),
    *("basemean", "log2foldchange", "lfcse", "logfc", "logcpm", "aveexpr", "pvalue", "padj", "adjpval", "fdr"),
    *("stat", "pval", "qval", "qvalue", "log2fc", "foldchange"),
}
COVARIATES = {
    *("age", "sex", "gender", "batch", "rin", "smrin", "bmi", "pmi", "weight", "height", "time", "dose", "purity"),
    *("stage", "grade", "lane", "plate", "passage", "replicate", "treatment", "diagnosis", "status", "genotype"),
    *("survival", "depth", "years", "months", "days"),
}
SAMPLE_ANNOTATIONS = {
    *SAMPLE_NAMES,
    *COVARIATES,
    *("tissue", "group", "condition", "celltype", "cluster", "timepoint", "librarysize", "libsize"),
    *("donor", "donorid", "subject", "subjectid", "patient", "patientid"),
}
# Titles that can also name samples, and those beside which they do not: positions, and limma's and edgeR's statistics.
_IN_COMPANY = (({"start", "end"}, _CHROMOSOMES), ({"t", "b", "f", "lr"}, {"pvalue", "adjpval", "fdr"}))
# What is computed from the values or said of the assay, and the reads that no gene got.
_SUMMARY = re.compile(
    r"(row|col|column|grand|sub|overall)?(total|sum|mean|average|avg|median|min|max|minimum|maximum|iqr|range|cv"
    r"|sd|std|std?dev|sem?|stderr|standard(deviation|error)|var|variance)s?(count|read|umi|expr|expression)?"
    r"|[lu]?lo[dq]|limitofdetection|detectionlimit|missing(data)?freq"
    r"|n?(unmapped|unassigned|unaligned|notaligned|multimapping|nofeature|ambiguous?)(read|count)?"
)
# HTSeq's tallies, and MaxQuant's decoys and contaminants.
_TALLY_PREFIXES = ("__", "REV__", "CON__")
# A title of up to three letters may be a person's initials or a gene, as SE is in Arabidopsis and RIN in the tomato.
_SHORT = re.compile(r"(?!age|sex|bmi|chr)[a-z]{1,3}", re.IGNORECASE)
# Symbols of the fly.
_ALSO_GENES = ("sd", "se", "cv", "rin", "Pmi")
_UNIT = re.compile(r"(?i)\s*[(\[].*|[\W_](years?|yrs?|days?|id|score|number)$")
_NAMING = re.compile(
    r"[a-z]I[dD]|ID$|(?i:(?<![a-z])id|name|symbol|probe|feature|transcript|sample|locus|entrez|accession|gene"
    r"|^(no|nr|number|run)\W?$|animal|mouse|subject|patient|donor|individual|participant|case)"
)


def titles_names(title: str) -> bool:
    """Whether a column with this title can be expected to hold names, even if they are numbers."""
    if spelling(title) in UNTITLED | NAMES:
        return not title.isdigit()
    # With a number, as in "sample_1", it is a name itself.
    return bool(_NAMING.search(title)) and not is_numbered(title) and not is_gene(title)


def is_title(name: str, among: Kind) -> bool:
    """Whether this is the familiar title of a statistic, a tally or a description, and not a name."""
    # Most names end in a digit, and no title does.
    if name.startswith(_TALLY_PREFIXES) or name[-1:].isdigit():
        return name.startswith(_TALLY_PREFIXES)
    is_summary = bool(_SUMMARY.fullmatch(spelled := spelling(name)))
    if among == "samples":
        return is_summary or spelled in GENE_ANNOTATIONS
    return (is_summary or describes_samples(name)) and not _may_be_gene(name)


def describes_samples(title: str) -> bool:
    bare = _UNIT.sub("", title)
    return spelling(bare) in SAMPLE_ANNOTATIONS or bare.casefold() in COVARIATES


def sure_titles(names: Sequence[str], among: Kind, with_short: bool = True) -> set[str]:
    """The names that are surely no samples, or no genes. A short title needs a second sign."""
    found = {name for name in names if is_title(name, among)}
    short = set(filter(_SHORT.fullmatch, found))
    if not with_short:
        return found - short
    if among == "genes":
        outer = {names[k] for k in at_the_ends(names, found.__contains__)} if short else set()
        return (found - short) | set(filter(describes_samples, outer))
    spelled = set(map(spelling, names))
    for own, company in _IN_COMPANY:
        found |= {name for name in names if name.casefold() in own} if company & spelled else set()
    return found if are_numbered([name for name in names if name not in found]) else found - short


def at_the_ends(names: Sequence[str], is_odd: Callable[[str], bool]) -> list[int]:
    """The positions of the odd names that stand before or after all others."""
    runs = (takewhile(lambda k: is_odd(names[k]), order) for order in (range(len(names)), range(len(names))[::-1]))
    return sorted({k for run in runs for k in run})


def is_numbered(name: str) -> bool:
    return any(map(str.isdigit, name))


def are_numbered(names: Collection[str]) -> bool:
    return 2 * sum(map(is_numbered, names)) > len(names)


def _may_be_gene(title: str) -> bool:
    # A short word is seldom a title in the plural, but often a symbol, such as VARS or loqs.
    return title in _ALSO_GENES or is_gene(title) or bool(re.fullmatch("(?i)[a-z]{2,3}s", title))


def is_gene(name: str) -> bool:
    # Samples are often called C2 or F3, and so are genes.
    symbol = name_parts(name)[0].upper()
    if ENSEMBL_ID.fullmatch(symbol) or re.fullmatch(r"GENE[\W_]?\d+", symbol):
        return True
    return is_human_symbol(symbol) and not re.fullmatch(r"[A-Z]\d*", symbol)


def gene_share(names: Collection[str]) -> float:
    return sum(map(is_gene, names)) / max(len(names), 1)
