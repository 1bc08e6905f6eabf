"""GTEx's read counts, downloaded once and ready to be a reference."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from anndata import AnnData

from transnet._genes.lookup import Query, Source
from transnet._utils.download import cause, download, user_cache
from transnet._utils.files import FilePath
from transnet._utils.messages import logger
from transnet.datasets._gtex_tissues import chosen_tissues, file_name
from transnet.io._read.expression import gene_matcher
from transnet.io._read.paths import read
from transnet.io._read.request import Request

_URL = "https://storage.googleapis.com/adult-gtex/bulk-gex/v10/rna-seq/counts-by-tissue"
# The command line and R read these too, so one setting serves a whole machine.
_FOLDER_VARIABLE, _URL_VARIABLE = "TRANSNET_GTEX_DIR", "TRANSNET_GTEX_URL"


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
