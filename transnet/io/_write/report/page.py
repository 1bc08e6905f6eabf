"""One HTML file for a reader without Python."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path

from anndata import AnnData

from transnet._data.samples import Label
from transnet._genes.lookup import Source
from transnet._utils.docs import shared_parameters
from transnet._utils.files import FilePath, replacing
from transnet._utils.garbage import rarely_collecting
from transnet.get._known import Pairs
from transnet.io._write.methods import methods
from transnet.io._write.report import findings
from transnet.io._write.report.content import page_content
from transnet.io._write.report.shown import Shown
from transnet.io._write.results import Results

# They share one scope, and the last starts the page.
_SCRIPTS = ("common.js", "tables.js", "charts.js", "graph.js", "picture.js", "gene.js", "page.js")
# Those of the installed Bokeh. The charts are made in the page, as its Python models are slow to import.
_BOKEH = ("bokeh.min.js", "bokeh-api.min.js")


@shared_parameters
def write_report(
    adata: AnnData,
    path: FilePath,
    target: Label | Sequence[Label] | None = None,
    *,
    title: str = "Gene networks",
    kind: str = "direct",
    gene_sets: Source | None = None,
    traits: str | Iterable[str] | None = None,
    known: Pairs | None = None,
    fdr: float | None = None,
    key: str = "transnet",
) -> None:
    """Write one HTML file that works offline: what was found, the networks to explore, every table, and the methods.

    It holds no expression values, and names no sample or donor: groups, and levels of a trait, that seem to be those
    are numbered, unless `target` names them (:doc:`/report`). Labels are taken for such names in these cases:

    - Their column is the `donor_key`, or has a title such as `patient`, `sample_id` or `orig.ident`.
    - They read like `Donor 7`, or contain the name of the one donor or sample that has them.
    - Each of them belongs to a single donor or sample, and there are three or more of those.
    - They are the levels of a trait, the fit had no `donor_key`, and each has three digits in a row.

    Other names cannot be recognised. The report's title and the titles of your columns are shown as you wrote them.

    No table has more than 50,000 rows, and the longest are cut further if the file would pass 15 MB. Each target keeps
    its strongest rows, and the page says how many are left out. The file appears whole or not at all.

    Parameters
    ----------
    $fitted
    path
        It ends in `.html`.
    $export_targets
    title
        The heading of the page.
    kind
        The kind of edge that the page opens with, if there are any. It holds both ``"direct"`` and ``"coexpression"``.
    $gene_sets
    $export_traits
    $known
    $export_fdr
    $networks_key

    Returns
    -------
    `None`. It writes the file, and replaces one that is there.

    Examples
    --------
    >>> import tempfile
    $example_networks
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tn.io.write_report(adata, f"{folder}/report.html")
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report is an HTML file. End {Path(path).name!r} in '.html'.")
    results = Results(adata, target, fdr, key, gene_sets, traits, known, kind=kind)
    with rarely_collecting(), replacing(path) as draft:
        write_page(results, draft, title)


def write_page(results: Results, path: Path, title: str) -> None:
    from jinja2 import Environment

    shown, parts = Shown(results), files(__package__)
    results = shown.results
    paragraphs, references = methods(results, [name for name, _ in shown.tables], shown.kinds)
    environment = Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    html = environment.from_string(parts.joinpath("page.html").read_text("utf-8")).render(
        title=title,
        of_comparisons={groups: findings.of_comparison(shown, groups) for groups in shown.comparisons},
        across_targets=findings.across_targets(shown),
        of_targets=[findings.of_target(shown, target) for target in results.targets],
        content=page_content(shown),
        paragraphs=paragraphs,
        references=references,
        parameters=results.parameters().query("parameter != 'kind'").to_numpy().tolist(),
        style=parts.joinpath("page.css").read_text("utf-8"),
        script="\n".join(parts.joinpath(name).read_text("utf-8") for name in _SCRIPTS),
        bokeh=[files("bokeh").joinpath("server", "static", "js", name).read_text("utf-8") for name in _BOKEH],
    )
    path.write_text(html, "utf-8")
