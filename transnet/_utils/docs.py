"""Text that several public functions share. A docstring names an entry as `$entry`, on a line of its own."""

from collections.abc import Callable
from inspect import cleandoc
from string import Template
from typing import TypeVar

_Function = TypeVar("_Function", bound=Callable)

# An entry's name, then the parameter and its text.
_ENTRIES = {
    "expression": ("adata", "Samples by genes: normalised expression on a log scale."),
    "fitted": ("adata", "Data on which :func:`transnet.tl.network` was run."),
    "with_modules": ("adata", "Data on which :func:`transnet.tl.modules` was run."),
    "with_candidates": ("adata", "Data on which :func:`transnet.tl.candidates` was run."),
    "compared": ("adata", "Data on which :func:`transnet.tl.compare` was run."),
    "with_sharing": ("adata", "Data on which :func:`transnet.tl.sharing` was run."),
    "evaluated": ("adata", "Data on which :func:`transnet.tl.evaluate` was run."),
    "groupby": ("groupby", "The column of `obs` that holds the groups, such as tissues or cell types."),
    "new_targets": (
        "target",
        "The group to find a network for, or several. `None` is each group that has 20 independent samples, and one\n"
        "more for each covariate.",
    ),
    "targets": ("target", "The label of a target, or several. `None` is all that were fitted."),
    "one_target": ("target", "The label of one target. It may be left out if only one was fitted."),
    "sources": ("sources", "The groups to learn from. `None` is all others."),
    "genes_of_pair": ("gene_a, gene_b", "The two genes, by name or symbol."),
    "comparison": ("a, b", "The groups of an earlier comparison, as they were passed. By default the latest one."),
    "new_fdr": ("fdr", "The false discovery rate (FDR): the share of the listed pairs that may be false, on average."),
    "fdr": ("fdr", "The false discovery rate. `None` is that of the fit, and another needs no new fit."),
    "kind": (
        "kind",
        '``"direct"`` edges, which hold the other genes fixed, or ``"coexpression"``, which does not\n'
        "(:doc:`/concepts`).",
    ),
    "related": ("related", "Also count the edges between neighbouring or related genes, which have a `relation`."),
    "donor_key": (
        "donor_key",
        "The column of `obs` that holds the donors. One donor's samples in a group are averaged, and a donor that\n"
        "is in several groups does not count as independent evidence.",
    ),
    "covariates": (
        "covariates",
        "Columns of `obs`, or keys of `obsm`, to regress out within each group. Text and categories are labels, and\n"
        "numbers are amounts, unless the column is named for a batch, plate or donor. A group may lack a covariate.",
    ),
    "layer": ("layer", "Use this layer instead of `X`."),
    "mask_var": ("mask_var", "Use only these genes: a Boolean mask, or the name of one in `var`."),
    "traits": ("traits", "A column of `obs` or several. Text and categories are tested one level against the others."),
    "source": (
        "source",
        "The gene sets: a GMT file, a GAF and an OBO file as a pair, or a mapping from names to genes. By default the\n"
        "package's human GO table.",
    ),
    "gene_sets": (
        "gene_sets",
        "The gene sets to test the modules for: the `source` of :func:`transnet.get.enrichment`.",
    ),
    "export_traits": ("traits", "Columns of `obs` to test the modules against, as :func:`transnet.get.traits` does."),
    "known": ("known", "Known pairs, as for :func:`transnet.get.known_pairs`. The edges then have the column `known`."),
    "export_targets": (
        "target",
        "A label or several. `None` is all. Sharing and differences are written only if all their groups are named.",
    ),
    "export_fdr": (
        "fdr",
        "The false discovery rate of the edges. `None` is that of the fit. Other results keep theirs.",
    ),
    "code": ("code", "The path of your copy of the authors' CLIME-opt.R. `None` uses the R package TransCLIME."),
    "penalty": ("penalty", "The constant c of the penalty ``2 c sqrt(log p / n)``, for p genes and n samples."),
    "key": ("key", "The key in `uns` under which the result was stored."),
    "networks_key": ("key", "The key in `uns` under which the networks were stored."),
    "key_added": ("key_added", "The key in `uns` under which to store the result."),
    "n_jobs": (
        "n_jobs",
        'The number of threads. `None` uses every core. Inside ``joblib.parallel_config(backend="dask")`` the\n'
        "cluster does the work.",
    ),
    "library_size": ('`obs["library_size"]`', "If `X` holds counts, their sum before any gene was removed."),
    "other_genes": ('`obsm["other_genes"]`', "Up to 3,000 of the removed genes, for size factors and hidden factors."),
    "one_group": ("target", "The label of one group."),
    "copy": ("copy", "Return a copy instead of changing `adata`."),
    "ax": ("ax", "The axes to draw in, one for each panel. By default a new figure."),
    "show": ("show", "Whether to display the figure. By default a new one is, where there is a screen or a notebook."),
    "save": (
        "save",
        "A path to write the figure to, in the format of its suffix. A new figure is then closed.\n"
        "An image is at most about 1,900 pixels a side, so use PDF or SVG for print.",
    ),
}
_TEXTS = {name: "\n    ".join([parameter, *text.splitlines()]) for name, (parameter, text) in _ENTRIES.items()}
# The last parameters of a plot with what it returns, and the first lines of an example.
_DRAWN = "\n".join([_TEXTS["ax"], _TEXTS["show"], _TEXTS["save"], "", "Returns", "-------", "The axes"])
_FOR_AUTHORS = "expression groupby one_group code sources new_fdr penalty donor_key layer mask_var"
_TEXTS |= {
    "for_authors": "\n".join(_TEXTS[name] for name in _FOR_AUTHORS.split()),
    "one_panel": f"{_DRAWN}.",
    "panels": f"{_DRAWN}, or an array of them if there are several panels.",
    "example_networks": """>>> import transnet as tn
>>> adata = tn.datasets.simulate("block", n_genes=20)
>>> tn.tl.network(adata, "tissue", target="target")""",
    "example_candidates": """>>> import transnet as tn
>>> adata = tn.datasets.pbmc()
>>> tn.tl.candidates(adata, None, genes=["NKG7", "CCL5", "CTSW", "HCST"])""",
    "example_modules": """>>> import transnet as tn
>>> adata = tn.datasets.pbmc()[:, :200].copy()
>>> tn.tl.network(adata, None)
>>> tn.tl.modules(adata)""",
}


def shared_parameters(function: _Function) -> _Function:
    if function.__doc__:  # python -OO drops docstrings
        function.__doc__ = Template(cleandoc(function.__doc__)).substitute(_TEXTS)
    return function
