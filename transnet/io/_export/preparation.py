"""The sentences of the methods on how the values were prepared, from what `tn.pp` recorded."""

import re
from collections.abc import Collection, Iterator

import numpy as np
from anndata import AnnData

from transnet._data.cohort import COMBINE
from transnet._data.decide_units import PSEUDOBULK
from transnet._data.subset import is_lazy, loaded
from transnet.io._export.prose import joined

_LOGGED = "transformed to log2(x + 1)"
_DONE = {
    "counts": "counts were divided by size factors{source} and " + _LOGGED,
    "tpm": f"TPM or like values were {_LOGGED}",
    "linear": f"linear values were {_LOGGED}, with any below zero set to zero",
    "log": "the values were supplied already normalised",
}
_SOURCES = {"the given factors": " that were supplied", "their sums": " from the samples' total counts"}


def preparation(adata: AnnData, targets: Collection[str]) -> Iterator[str]:
    """Names no group but `targets`, as an export holds only what was asked for."""
    records = {key: adata.uns[key] for key in (PSEUDOBULK, "normalize", COMBINE) if key in adata.uns}
    records = loaded(records) if is_lazy(adata) else records
    if PSEUDOBULK in records:
        yield "The counts of each donor's cells of one group were summed."
    if COMBINE in records:
        datasets = records[COMBINE]["datasets"]
        yield f"The data sets {joined(map(str, datasets['dataset']))} were normalised separately, and then joined."
        for name, units in zip(datasets["dataset"], datasets["units"], strict=True):
            yield f"In {name}, {' or '.join(_done(kind, '') for kind in str(units).split(', '))}."
    elif "normalize" in records:
        groups = records["normalize"]["groups"]
        labels, done = np.asarray(groups["group"]), list(map(_done, groups["units"], groups["scaling"]))
        for what in (kinds := dict.fromkeys(done)):
            alike = [label for label, own in zip(labels, done, strict=True) if own == what]
            named = [label for label in alike if label in targets]
            others = [f"{len(alike) - len(named)} other group(s)"] * (len(alike) > len(named))
            yield f"In {joined(named + others)}, {what}." if len(kinds) > 1 else f"{what[0].upper()}{what[1:]}."
    else:
        yield "The values were supplied already normalised."


def _done(units: str, scaling: str) -> str:
    source = re.sub(r"^obs\[(.*)\]$", r"the samples' column \1", scaling)
    return _DONE[units].format(source=_SOURCES.get(scaling, source and f" from {source}"))
