"""The sentences of the methods on how the values were prepared, from what `tn.pp` recorded."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from anndata import AnnData

from transnet._data.decide_units import PSEUDOBULK
from transnet._data.samples import COMBINE
from transnet._data.subset import is_lazy, loaded
from transnet._genes.matching import GENE_SET_KEY
from transnet._utils.messages import counted, joined
from transnet.io._write.results import Results

_LOGGED = "transformed to log2(x + 1)"
_DONE = {
    "counts": "counts were divided by size factors{source} and " + _LOGGED,
    "tpm": f"TPM or like values were {_LOGGED}",
    "linear": f"linear values were {_LOGGED}, with any below zero set to zero",
    "intensities": f"intensities were {_LOGGED}, with zeros taken as missing",
    "log": "the values were supplied already normalised",
}
_SOURCES = {"the given factors": " that were supplied", "their sums": " from the samples' total counts"}
_SOURCES |= {"their size factors": ", after their logarithm was undone,"}


def recorded(adata: AnnData, *keys: str) -> dict[str, Any]:
    """Those of the records that `uns` has, in memory."""
    records = {key: adata.uns[key] for key in keys if key in adata.uns}
    return loaded(records) if is_lazy(adata) else records


def gene_set_title(adata: AnnData) -> str:
    """The set that the genes were selected by, or "" if there was none."""
    if not (record := recorded(adata, GENE_SET_KEY).get(GENE_SET_KEY)):
        return ""
    name, source, go_id = (str(record.get(field, "")) for field in ("name", "source", "go_id"))
    if go_id:
        return f"the Gene Ontology term “{name}”" + f" ({go_id})" * (go_id not in name)
    if name == "the gene list" and not source:
        return "a supplied list"
    return f"the gene set “{name}”" + f" of {source}" * (source not in ("", name))


def selection(results: Results) -> Iterator[str]:
    """Which genes and samples were kept. Those that were not are counted, and never named."""
    adata, n_genes = results.adata, len(results.networks.genes.names)
    records = recorded(adata, GENE_SET_KEY, "removed_samples", "removed_genes")
    if gene_set := records.get(GENE_SET_KEY):
        listed, missing, release = len(gene_set["genes"]), len(gene_set["missing"]), str(gene_set["go_release"])
        yield (
            f"The genes were taken from {gene_set_title(adata)}{f', release {release}' * bool(release)}, of whose "
            f"{listed:,} genes the data had {listed - missing:,}."
        )
    for noun, where in (("sample", ""), ("gene", " that failed in at least one group")):
        if reasons := Counter(map(str, records.get(f"removed_{noun}s", {}).get("reason", ()))):
            counts = joined(f"{reason} ({count:,})" for reason, count in reasons.items())
            yield f"Filters removed {counted(reasons.total(), noun)}{where}: {counts}."
    if adata.n_vars > n_genes:
        yield f"The analysis was restricted to {n_genes:,} of the {adata.n_vars:,} genes in the data."


def normalisation(results: Results) -> Iterator[str]:
    """Of the groups, it names only the targets."""
    records = recorded(results.adata, PSEUDOBULK, "normalize", COMBINE)
    if PSEUDOBULK in records:
        yield "The counts of each donor's cells of one group were summed."
    if COMBINE in records:
        datasets = records[COMBINE]["datasets"]
        names = [results.named(str(name)) for name in datasets["dataset"]]
        yield f"The data sets {joined(names)} were normalised separately, and then joined."
        for name, units in zip(names, datasets["units"], strict=True):
            yield f"In {name}, {' or '.join(_done(kind, '') for kind in str(units).split(', '))}."
    elif "normalize" in records:
        groups = records["normalize"]["groups"]
        labels, done = np.asarray(groups["group"]), list(map(_done, groups["units"], groups["scaling"]))
        for what in (kinds := dict.fromkeys(done)):
            alike = [label for label, own in zip(labels, done, strict=True) if own == what]
            named = [results.named(label) for label in alike if label in results.targets]
            others = [f"{len(alike) - len(named)} other group(s)"] * (len(alike) > len(named))
            yield f"In {joined(named + others)}, {what}." if len(kinds) > 1 else f"{what[0].upper()}{what[1:]}."
    else:
        yield "The values were supplied already normalised."


def as_fitted(results: Results) -> Iterator[str]:
    """What the fit itself did to the values, and what it took as independent."""
    study, donor_key = results.study, results.networks.params.get("donor_key")
    targets = [label for label in results.targets if study and label in study.rows]
    if rescaled := [results.named(label) for label in targets if study and study.units(label).logged_counts]:
        yield f"In {joined(rescaled)}, the logarithm was undone, and taken again after a division by size factors."
    if donor_key is None:
        yield "No donors were named, so samples were taken as independent, and any found to be replicates averaged."
        return
    if of_cells := [results.named(label) for label in results.targets_of_cells]:
        yield (
            f"In {joined(of_cells)}, the donors ({donor_key}) were too few to be the samples, so each donor's mean was "
            "taken out, and cells were taken as independent within their donor."
        )
    if len(of_cells) < len(results.targets):
        yield f"Donors ({donor_key}) were taken as independent, and the samples of one within a group were averaged."


def _done(units: str, scaling: str) -> str:
    source = re.sub(r"^obs\[(.*)\]$", r"the samples' column \1", scaling)
    return _DONE[units].format(source=_SOURCES.get(scaling, source and f" from {source}"))
