"""Gene sets from files, and the current release of the Gene Ontology."""

import re
from collections.abc import Mapping
from pathlib import Path

from transnet._genes.files import read_sets
from transnet._utils.download import cause, download, user_cache
from transnet._utils.files import FilePath, replacing
from transnet._utils.messages import logger, unknown
from transnet._utils.terms import option

# The name of each organism's file, and its name in the releases before June 2026.
ANNOTATIONS = {
    "human": ("HUMAN-uniprot", "goa_human"),
    "mouse": ("MOUSE-mod", "mgi"),
    "rat": ("RAT-mod", "rgd"),
    "zebrafish": ("DANRE-mod", "zfin"),
    "fly": ("DROME-mod", "fb"),
    "worm": ("CAEEL-mod", "wb"),
    "yeast": ("YEAST-mod", "sgd"),
}
# Cloud storage answers "forbidden" for a file that it lacks.
_ABSENT = (403, 404)


def read_gene_sets(path: FilePath, ontology: FilePath | None = None) -> Mapping[str, list[str]]:
    """Read gene sets, for `source=` of :func:`transnet.pp.select_gene_set`.

    Parameters
    ----------
    path
        A `.gmt` file, as from MSigDB or Enrichr; a `.gaf` file of GO annotations for any organism; or any other file
        as one list of genes: GRP, plain text, or a table or xlsx file with a column such as `gene` or `symbol`.
        It may be gzipped. A vector as R prints it is a list too. A table that also has a column titled `term`,
        `gs_name`, `gene_set` or `pathway` gives a set for each term.
    ontology
        The OBO file that goes with a GAF file. By default the terms of the package's own GO release. Genes of newer
        terms then count for no broader term.

    Returns
    -------
    The genes of each set, by name. For a GAF file the names are GO ids, a term has the genes of its descendants by
    `is_a` and `part_of`, and `NOT` annotations are skipped.

    Examples
    --------
    >>> import pathlib, tempfile, transnet as tn
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "mine.txt")
    ...     _ = path.write_text("TP53, MYC")
    ...     tn.io.read_gene_sets(path)
    {'mine': ['TP53', 'MYC']}
    """
    return read_sets(path, ontology)


def download_go(
    organism: str = "human",
    *,
    cache_dir: FilePath | None = None,
    refresh: bool = False,
    url: str = "https://current.geneontology.org",
) -> tuple[Path, Path]:
    """Download the current Gene Ontology with an organism's annotations, or find them in the cache.

    Parameters
    ----------
    organism
        `"human"`, `"mouse"`, `"rat"`, `"zebrafish"`, `"fly"`, `"worm"` or `"yeast"`, or the name of a file in GO's
        `annotations/gaf` folder, such as `"ECOLI-uniprot"`.
    cache_dir
        Where to keep the files. By default the user's cache folder.
    refresh
        Download again. Otherwise the cached release is used for good, so that an analysis can be repeated.
    url
        The root of a GO release, such as `"https://release.geneontology.org/2024-01-17"`, or of a mirror. Releases
        before June 2026 have another layout, and serve only the seven organisms above.

    Returns
    -------
    The paths of the GAF and the OBO file: the pair that `source=` of :func:`transnet.pp.select_gene_set` takes.

    Examples
    --------
    The first call needs the internet.

    >>> import transnet as tn
    >>> mouse_go = tn.io.download_go("mouse")  # doctest: +SKIP
    >>> sets = tn.io.read_gene_sets(*mouse_go)  # doctest: +SKIP
    """
    name, former = ANNOTATIONS.get(organism.casefold(), (organism.removesuffix(".gaf.gz"), None))
    if not re.fullmatch(r"\w+-\w+", name):
        raise unknown("organism", organism, ANNOTATIONS)
    root = url.rstrip("/")
    cache = Path(user_cache() if cache_dir is None else cache_dir).expanduser()
    # Each organism has its own copy of the ontology, so that a pair is always of one release.
    folder = cache / re.sub(r"\W+", "_", root.partition("://")[2]) / name
    gaf, obo = folder / f"{name}.gaf.gz", folder / "go-basic.obo"
    if refresh or not (gaf.exists() and obo.exists()):
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(gaf) as new_gaf, replacing(obo) as new_obo:
            older = f"{root}/annotations/{former}.gaf.gz" if former else None
            _fetch(f"{root}/annotations/gaf/{gaf.name}", new_gaf, "!", older)
            _fetch(f"{root}/ontology/{obo.name}", new_obo, "format-version")
    logger.info(f"GO is cached in {folder}.")
    return gaf, obo


def _fetch(url: str, path: Path, start: str, older_url: str | None = None) -> None:
    logger.warning(f"Downloading {url}")
    try:
        download(url, path, start)
    except ValueError as error:
        raise ValueError(f"{url} is not a GO file: {cause(error)}.") from error
    except OSError as error:
        answer = getattr(error, "response", None)
        if older_url and answer is not None and answer.status_code in _ABSENT:
            return _fetch(older_url, path, start)
        raise OSError(
            f"Cannot download {url}: {cause(error)}. Human GO terms also work offline, without {option('source')}."
        ) from error
