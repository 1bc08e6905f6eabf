"""Python's messages in the terms of R."""

import json
from collections.abc import Mapping

from transnet._utils.terms import Terms

_OPTIONS = {"groupby": "groups", "layer": "assay", "source": "gene_sets"}
# Where a function of the bridge has a name of its own for an option.
_OPTIONS_OF = {
    "prepare": {"source": "gene_set_source", "groups": "list(groups = ...)"},
    "gtex": {"source": "gene_set_source"},
    "pseudobulk": {"groups": "cell_types"},
}
_OF_NORMALIZE = ("units", "library_size")
_RECORDS = {
    "combine": "rowData() of the result",
    "transnet_modules": "the modules",
    "transnet_sharing": "the sharing",
}


class RTerms(Terms):
    expressions: Mapping[str, str] = {
        "tn.get.factors": "network_factors()",
        "tn.io.read_expression": "read.delim()",
        "tn.pl.layout": "network_layout()",
        "tn.pp.combine": "combine_datasets()",
        "tn.pp.drop_missing": "drop_missing = TRUE",
        "tn.pp.filter_genes": "filter_genes = TRUE",
        "tn.pp.normalize": "transnet() with normalize = TRUE",
        "tn.pp.pseudobulk": "pseudobulk()",
        "tn.pp.select_gene_set": "gene_set",
        "tn.tl.compare": "network_differences()",
        "tn.tl.evaluate": "network_evaluation()",
        "tn.tl.candidates": "network_candidates()",
        "tn.tl.modules": "network_modules()",
        "tn.tl.network": "transnet()",
        "tn.tl.sharing": "network_sharing()",
        "tn.tl.stability": "network_stability()",
        "adata.raw.to_adata()": "x$raw$to_adata()",
        "adata.var_names_make_unique()": "make.unique() on the names",
        "scanpy.pp.filter_cells(adata, min_counts=1)": "x[, colSums(counts) > 0]",
        "scanpy.pp.regress_out": "a regression on covariates, as by Seurat's ScaleData()",
        "source=tn.io.download_go(organism)": 'gene_set_source = c("mouse.gaf", "go-basic.obo")',
    }
    words: Mapping[str, str] = {
        "obs": "the samples' annotations",
        "obs column": "column",
        "obs[{}]": "the column {}",
        "obs_names": "colnames(x)",
        "obsm": "the samples' matrices",
        "obsm[{}]": "the matrix {}",
        "var column": "column",
        "var[{}]": "the genes' column {}",
        "var_names": "rownames(x)",
        "var_names or var[{}]": "the row names, or in a column {} of the genes' annotations",
        "uns": "the file",
        "uns[{}]": "the entry {}",
        "layers[{}]": "the assay {}",
        "The input is in layers[{}].": "",  # R's own x is not changed
        "groupby": "groups",
        "min_cells=": "min_cells = ",
        "NaN": "NA",
        # Alone, each of these is also an English word or a chromosome.
        **{f"{word} None": f"{word} NULL" for word in ("pass", "or", "to", "not")},
        **{f"not {flag}": f"not {flag.upper()}" for flag in ("True", "False")},
        **{f"X {verb}": f"x {verb}" for verb in ("looks", "has", "holds", "does", "is", "are")},
    }

    def __init__(self, function: str) -> None:
        self._function = function

    def option(self, name: str, value: object) -> str:
        name = (_OPTIONS | _OPTIONS_OF.get(self._function, {})).get(name, name)
        written = name if value is None else f"{name} = {_literal(value)}"
        if name in _OF_NORMALIZE and self._function not in ("pseudobulk", "combine"):
            return f"normalize = list({written}{' = ...' if value is None else ''})"
        return written

    def record(self, key: str) -> str:
        if self._function == "pseudobulk":
            return f"metadata() of the result, under {key}"
        return _RECORDS.get(key, f"the result's ${key}")


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"c({', '.join(map(_literal, value))})"
    return str(value).upper() if isinstance(value, bool) else json.dumps(value, ensure_ascii=False, default=str)
