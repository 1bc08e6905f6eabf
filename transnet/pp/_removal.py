"""Remove genes and samples, and say which and why."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from transnet._data import plain
from transnet._data.subset import replace, subset
from transnet._utils.messages import listing, logger
from transnet._utils.terms import option, record


class Cause(NamedTuple):
    reason: str
    group: str


def remove(adata: AnnData, step: str, genes: dict[int, Cause], samples: dict[int, Cause], copy: bool) -> AnnData | None:
    """Remove `genes` and `samples`, given by position."""
    if len(samples) == adata.n_obs:
        raise ValueError(f"{step} would remove every sample: {_summary(samples, adata.obs_names)}.")
    if len(genes) == adata.n_vars:
        raise ValueError(
            f"{step} would remove every gene: {_summary(genes, adata.var_names)}. "
            f"Relax its limits, or look at fewer groups with {option('groups')}."
        )
    if not genes and not samples:
        logger.info(f"{step} removed nothing.")
        return subset(adata) if copy else None
    rows, columns = np.delete(np.arange(adata.n_obs), list(samples)), np.delete(np.arange(adata.n_vars), list(genes))
    kept = subset(adata, rows, columns)
    for kind, causes, names in (("sample", samples, adata.obs_names), ("gene", genes, adata.var_names)):
        if causes:
            key = f"removed_{kind}s"
            reasons, groups = zip(*causes.values(), strict=True)
            new = {kind: names[list(causes)], "step": [step] * len(causes), "reason": reasons, "group": groups}
            earlier = kept.uns.get(key, {})
            kept.uns[key] = {field: plain.strings([*earlier.get(field, ()), *new[field]]) for field in new}
            logger.warning(
                f"{step} removed {len(causes)} of {len(names)} {kind}s: {_summary(causes, names)}. See {record(key)}."
            )
    if copy:
        return kept
    replace(adata, kept)
    return None


def _summary(causes: dict[int, Cause], names: pd.Index) -> str:
    by_reason = defaultdict(list)
    for position, cause in causes.items():
        by_reason[cause.reason].append(position)
    parts = []
    for reason, positions in by_reason.items():
        groups = [group for group, _ in Counter(causes[position].group for position in positions).most_common()]
        parts.append(f"{len(positions)} {reason} ({listing(names[positions])}; in {listing(groups, 3)})")
    return "; ".join(parts)
