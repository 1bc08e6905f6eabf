"""Counts and TPM to a log scale."""

from collections.abc import Mapping

import numpy as np
from anndata import AnnData
from numpy.typing import ArrayLike

from transnet._data import plain
from transnet._data.decide_units import decide
from transnet._data.samples import COMBINE, Label, matrix, read_chunks
from transnet._data.subset import raw_of, writable
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import logger, warn
from transnet._utils.terms import code, option
from transnet.pp._scaling import Request, Scaling, apply_scaling, choose_scaling


@shared_parameters
def normalize(
    adata: AnnData,
    groupby: str | None = None,
    *,
    units: str | Mapping[Label, str] = "auto",
    size_factors: str | ArrayLike | None = None,
    library_size: str | None = None,
    keep_as: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Replace `X` by `log2(X + 1)`, after dividing counts by their sample's size factor.

    Units that you state are obeyed. Otherwise each group is judged by its own samples, and the decision is reported and
    recorded for the fit. Logged groups are left as they are, and unclear ones refused. These are the signs:

    - Counts are whole numbers. Estimated counts have fractions, and are recognised if a fifth of the values above zero
      are whole, if samples differ in depth and sum to over 1.5 million, if weak genes are as noisy as counts, or if the
      values rise with `obs["library_size"]`.
    - TPM have the same sum or level in every sample, or weak genes that are less noisy than counts can be.
    - Logarithms have negative values, or fractions up to 64 whose highest genes are not skewed. Data that are all
      `log(count + 1)` still have their depth, and are scaled.
    - Zeros are missing values, as in mass spectrometry, where nearly all other values of their genes are above 1,000,
      or above 10 as logarithms. Among what could be counts, such zeros are unclear.

    Size factors are DESeq2's median of ratios within the group, if at least 100 genes are counted in every sample with
    a geometric mean of 5 or more. Sparser counts, such as single cells', are scaled by their totals without the genes
    that take over 5%, and over 20 counts, of some sample. Both use `obsm["other_genes"]` too, so genes may be selected
    first. Both need 1,000 genes, or 200 that hold at least half of the counts in any `obs["library_size"]`. With fewer
    genes that column is used instead, and without it the counts are refused.

    Parameters
    ----------
    adata
        Samples by genes. Sparse data stay sparse and Dask arrays stay lazy. A backed object needs `copy=True`.
    groupby
        The column of `obs` that holds the groups. Samples without a label form one more group.
    units
        `"counts"` are scaled and logged. `"tpm"`, which also suits FPKM and normalised counts, is only logged.
        `"linear"` is logged with negative values set to zero, as arrays need. `"intensities"` is the same with zeros
        as missing values, as mass spectrometry needs. `"log"` is left alone, also by the fit. `"auto"` decides from
        the values. A mapping gives the units of the groups that it names.
    size_factors
        Your own factors, to divide the counts by: a column of `obs`, or a number for each sample. Those that do not
        lie around 1, such as edgeR's effective library sizes, are first divided by their group's median. A column
        named `size_factor`, `size_factors` or `sizeFactor` is used without being named.
    library_size
        Scale by plain totals instead: the column of `obs` that holds them, or `"sum"` for the sum over the genes at
        hand. `obs["library_size"]` is used by default where too few genes are left for size factors.
    keep_as
        The layer that keeps the input. By default it is named for the units, or `"input"` if the groups differ.
    $copy

    Returns
    -------
    `None`, or the copy. Sets `uns["normalize"]` and, unless every group is logged already, the other fields:

    `X`, `obsm["other_genes"]`
        The logged values.
    `layers["counts"]`, or the layer that `keep_as` describes
        The input.
    `obs["size_factor"]`, `obs["library_size"]`, `obs["log_library_size"]`
        For counts: what they were divided by, their plain totals, and the totals' logarithm for `covariates=`.
    `uns["normalize"]`
        `units` (`"mixed"` if the groups differ), `groupby`, `layer`, and `groups`: the arrays `group`, `units`,
        `reason` and `scaling`.
    `uns["log1p"]`
        The base, 2, for scanpy.

    Examples
    --------
    >>> import numpy as np
    >>> import transnet as tn
    >>> from anndata import AnnData
    >>> adata = AnnData(np.outer([1, 2, 4], np.arange(100, 400)))
    >>> tn.pp.normalize(adata)
    >>> adata.obs["size_factor"].round(3).tolist()
    [0.5, 1.0, 2.0]
    """
    if adata.isbacked and not copy:
        raise ValueError(
            f"normalize cannot change a backed file. Select the genes first with "
            f"{code('tn.pp.select_gene_set')}, which keeps "
            f"the library sizes; or pass {option('copy', True)} to load everything; "
            "or open it with anndata.experimental.read_lazy."
        )
    scaling = choose_scaling(adata, groupby, Request(units, library_size, size_factors))
    if not scaling.changes and units == "auto":
        _warn_logged(adata, scaling)
    kinds = {treatment.units for treatment in scaling.groups.values()}
    found = kinds.pop() if len(kinds) == 1 else "mixed"
    layer = keep_as or ("input" if found in ("mixed", "log") or scaling.steps.bases.any() else found)
    if scaling.changes and layer in adata.layers and not _equals_x(adata, layer):
        raise ValueError(
            f"layers[{layer!r}] holds other values than X. Name another layer for the input with {option('keep_as')}."
        )

    adata = writable(adata, copy)
    treatments = zip(("units", "reason", "scaling"), zip(*scaling.groups.values(), strict=True), strict=True)
    groups = {"group": plain.strings(scaling.groups)} | {field: plain.strings(texts) for field, texts in treatments}
    record = {"units": found, "groupby": groupby or "", "layer": layer * scaling.changes, "groups": groups}
    if scaling.changes:
        adata.layers[layer] = matrix(adata)
        apply_scaling(adata, scaling)
        adata.uns.update({"normalize": record} | ({"log1p": {"base": 2}} if scaling.steps.to_log.any() else {}))
        logger.warning(f"normalize took {scaling.describe()}. The input is in layers[{layer!r}].")
    elif units != "auto" or not {"normalize", COMBINE}.intersection(adata.uns):
        adata.uns["normalize"] = record
    return adata if copy else None


def _warn_logged(adata: AnnData, scaling: Scaling) -> None:
    reason = next(iter(scaling.groups.values())).reason
    raw, hint = raw_of(adata), ""
    if raw is not None and decide(raw, np.arange(raw.n_obs)).kind == "counts":
        hint = f" The counts are in .raw: to start from them, normalise {code('adata.raw.to_adata()')}."
    warn(
        f"X looks logged or normalised already ({reason}), so normalize left it as it is. "
        f"If it is not, pass {option('units')}.{hint}"
    )


def _equals_x(adata: AnnData, layer: str) -> bool:
    rows = np.arange(adata.n_obs)
    pairs = zip(read_chunks(adata, rows), read_chunks(adata, rows, layer=layer), strict=True)
    return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)
