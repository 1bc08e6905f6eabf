"""GTEx's tissues and their read counts, downloaded once and ready to be a reference."""

import os
import re
from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from anndata import AnnData

from transnet._data.samples import as_labels
from transnet._genes.lookup import Query, Source
from transnet._utils.download import cause, download, user_cache
from transnet._utils.files import FilePath
from transnet._utils.messages import listing, logger
from transnet.io._read.expression import gene_matcher
from transnet.io._read.paths import read
from transnet.io._read.request import Request

_URL = "https://storage.googleapis.com/adult-gtex/bulk-gex/v10/rna-seq/counts-by-tissue"
# The command line and R read these too, so one setting serves a whole machine.
_FOLDER_VARIABLE, _URL_VARIABLE = "TRANSNET_GTEX_DIR", "TRANSNET_GTEX_URL"
# As in the column SMTSD of release 10, so that a name can be checked before anything is downloaded.
TISSUES = (
    "Adipose - Subcutaneous",
    "Adipose - Visceral (Omentum)",
    "Adrenal Gland",
    "Artery - Aorta",
    "Artery - Coronary",
    "Artery - Tibial",
    "Bladder",
    "Brain - Amygdala",
    "Brain - Anterior cingulate cortex (BA24)",
    "Brain - Caudate (basal ganglia)",
    "Brain - Cerebellar Hemisphere",
    "Brain - Cerebellum",
    "Brain - Cortex",
    "Brain - Frontal Cortex (BA9)",
    "Brain - Hippocampus",
    "Brain - Hypothalamus",
    "Brain - Nucleus accumbens (basal ganglia)",
    "Brain - Putamen (basal ganglia)",
    "Brain - Spinal cord (cervical c-1)",
    "Brain - Substantia nigra",
    "Breast - Mammary Tissue",
    "Cells - Cultured fibroblasts",
    "Cells - EBV-transformed lymphocytes",
    "Cervix - Ectocervix",
    "Cervix - Endocervix",
    "Colon - Sigmoid",
    "Colon - Transverse",
    "Esophagus - Gastroesophageal Junction",
    "Esophagus - Mucosa",
    "Esophagus - Muscularis",
    "Fallopian Tube",
    "Heart - Atrial Appendage",
    "Heart - Left Ventricle",
    "Kidney - Cortex",
    "Kidney - Medulla",
    "Liver",
    "Lung",
    "Minor Salivary Gland",
    "Muscle - Skeletal",
    "Nerve - Tibial",
    "Ovary",
    "Pancreas",
    "Pituitary",
    "Prostate",
    "Skin - Not Sun Exposed (Suprapubic)",
    "Skin - Sun Exposed (Lower leg)",
    "Small Intestine - Terminal Ileum",
    "Spleen",
    "Stomach",
    "Testis",
    "Thyroid",
    "Uterus",
    "Vagina",
    "Whole Blood",
)
# Two swapped letters in a word of four leave this much of it.
_LEAST_LIKENESS = 0.75


def gtex(
    tissues: str | Iterable[str],
    gene_set: Query | None = None,
    *,
    source: Source | None = None,
    cache_dir: FilePath | None = None,
    url: str | None = None,
) -> AnnData:
    """Read counts of healthy human tissues, from release 10 of GTEx. Each tissue is downloaded once.

    The result can go to :func:`transnet.pp.combine` as it is. Donors gave several tissues each, so fit with
    `donor_key="donor"`.

    Parameters
    ----------
    tissues
        GTEx's names, such as `"Kidney - Cortex"` or `"kidney_cortex"`, or patterns such as `"Brain*"`.
    gene_set, source
        Load these genes only, as in :func:`transnet.pp.select_gene_set`.
    cache_dir
        The folder that holds the files, which may have been put there by hand. By default the environment variable
        `TRANSNET_GTEX_DIR`, or else the user's cache folder. Any GCT file there under a tissue's file name, such as
        `gene_reads_v10_liver.gct.gz`, is taken as that tissue, gzipped or unpacked. The donors are read from the
        samples' names, which must start as GTEx's do: `GTEX-1117F-0226` is a sample of `GTEX-1117F`.
    url
        The folder of a mirror, from which files that `cache_dir` lacks are downloaded. By default the environment
        variable `TRANSNET_GTEX_URL`, or else GTEx's own storage.

    Returns
    -------
    Samples by genes, with these fields:

    `X`
        The counts, as float32.
    `obs`
        `tissue` and `donor`.
    `var`
        `gene_symbol`. The names are Ensembl ids.
    `uns["gene_set"]`, `obs["library_size"]`, `uns["library_genes"]`, `obsm["other_genes"]`
        With `gene_set`: as in :func:`transnet.io.read_expression`.

    Examples
    --------
    The first call needs the internet.

    >>> import transnet as tn
    >>> reference = tn.datasets.gtex(["Kidney - Cortex", "Liver"])  # doctest: +SKIP
    >>> adata = tn.pp.combine({"mine": cohort, "gtex": reference}, "tissue")  # doctest: +SKIP
    """
    folder = Path(cache_dir or os.environ.get(_FOLDER_VARIABLE) or user_cache() / "gtex").expanduser()
    files = {tissue: _path(folder, tissue) for tissue in chosen_tissues(tissues)}
    # Made first, so that a mistyped gene set is refused before the download.
    request = Request(groupby="tissue", genes=gene_matcher(gene_set, source), dtype=np.float32)
    root = (url or os.environ.get(_URL_VARIABLE) or _URL).rstrip("/")
    _download_missing(list(files.values()), root)
    try:
        return read(files, request)
    except ValueError as error:
        if not any(path.name in str(error) for path in files.values()):
            raise
        raise ValueError(f"{error} The file lies in {folder}. If you delete it, it is downloaded again.") from None


def _path(folder: Path, tissue: str) -> Path:
    """Some browsers unpack what they download."""
    packed = folder / file_name(tissue)
    return unpacked if (unpacked := packed.with_suffix("")).is_file() and not packed.exists() else packed


def _download_missing(paths: list[Path], root: str) -> None:
    missing = [path for path in paths if not path.exists()]
    for done, path in enumerate(missing):
        logger.warning(f"Downloading {path.name} ({done + 1} of {len(missing)}) to {path.parent}.")
        try:
            download(f"{root}/{path.name}", path, start="#1.")
        except (OSError, ValueError) as error:
            addresses = "".join(f"\n  {root}/{one.name}" for one in missing[done:])
            raise OSError(
                f"Cannot download {path.name}: {cause(error)}. Try again, or download the following by hand into "
                f"{path.parent} (or into another folder, named in the environment variable {_FOLDER_VARIABLE}):"
                f"{addresses}"
            ) from None


def chosen_tissues(wanted: str | Iterable[str]) -> list[str]:
    """The tissues that are named, in GTEx's words or as in its files, or that fit a pattern.

    >>> chosen_tissues(["lung", "Kidney*", "Kidney_Cortex"])
    ['Kidney - Cortex', 'Kidney - Medulla', 'Lung']
    """
    chosen: set[str] = set()
    for pattern in as_labels(wanted):
        if not (fitting := [tissue for tissue in TISSUES if fnmatchcase(_as_in_files(tissue), _as_in_files(pattern))]):
            raise _mistyped(pattern)
        chosen.update(fitting)
    if not chosen:
        raise ValueError("Name at least one of GTEx's tissues, such as 'Lung', or a pattern such as 'Brain*'.")
    return sorted(chosen)


def _mistyped(pattern: str) -> ValueError:
    """Names are long, so the nearest ones are sought word by word."""
    words = {word for tissue in TISSUES for word in _as_in_files(tissue).split("_")}
    typed = re.split(r"[_*?]", _as_in_files(pattern))
    meant = {near for word in typed for near in get_close_matches(word, words, n=1, cutoff=_LEAST_LIKENESS)}
    shared = {tissue: len(meant.intersection(_as_in_files(tissue).split("_"))) for tissue in TISSUES}
    if not (most := max(shared.values())):
        return ValueError(f"Unknown GTEx tissue {pattern!r}. Choose from {listing(TISSUES, len(TISSUES))}.")
    nearest = [tissue for tissue in TISSUES if shared[tissue] == most]
    return ValueError(f"Unknown GTEx tissue {pattern!r}. Did you mean {listing(nearest)}?")


def file_name(tissue: str) -> str:
    """
    >>> file_name("Brain - Spinal cord (cervical c-1)")
    'gene_reads_v10_brain_spinal_cord_cervical_c-1.gct.gz'
    """
    return f"gene_reads_v10_{_as_in_files(tissue)}.gct.gz"


def _as_in_files(name: str) -> str:
    return "_".join(re.findall(r"[^\s()_]+", name.casefold().replace(" - ", " ")))
