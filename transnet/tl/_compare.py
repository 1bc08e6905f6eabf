"""Test which edges differ between two groups."""

from collections.abc import Iterable

from anndata import AnnData
from numpy.typing import ArrayLike

from transnet import _store
from transnet._data.samples import Label, as_labels
from transnet._data.subset import writable
from transnet._utils.checks import check_choice, check_fraction
from transnet._utils.parallel import threads
from transnet.ggm import CORRELATIONS, RANK_METHODS, Recipe, compare_groups
from transnet.tl._inputs.load import load
from transnet.tl._inputs.memory import check_memory
from transnet.tl._inputs.roles import assign_roles
from transnet.tl._inputs.study import Study

# The test needs each sample's residuals, which rank correlations do not have.
_CORRELATIONS = tuple(name for name in CORRELATIONS if name not in RANK_METHODS)


def compare(
    adata: AnnData,
    groupby: str,
    a: Label,
    b: Label,
    *,
    fdr: float = 0.1,
    correlation: str = "auto",
    donor_key: str | None = None,
    covariates: str | Iterable[str] | None = None,
    layer: str | None = None,
    mask_var: str | ArrayLike | None = None,
    key_added: str = "transnet_differences",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test each pair's difference in partial correlation between the groups `a` and `b`, with FDR control.

    Each group's partial correlation comes from its own samples alone, so no network need be fitted first.
    With `donor_key` the test is paired where the groups share donors. The other parameters are those of
    :func:`network`.

    Returns
    -------
    `None`, or the copy. Sets `uns[key_added]`, which :func:`transnet.get.differences` and
    :func:`transnet.pl.differences` read.
    """
    check_choice(correlation, "correlation", _CORRELATIONS)
    check_fraction(fdr, "fdr", allow_one=True)
    labels = as_labels([a, b])
    if len(labels) < 2:
        raise ValueError(f"a and b are both {labels[0]!r}. Name two groups.")
    study = Study(adata, groupby, donor_key=donor_key, covariates=covariates, layer=layer, mask_var=mask_var)
    _store.check_writable(adata, key_added, copy=copy)
    roles, recipe = assign_roles(study, labels, None, uses_sources=False), Recipe(correlation=correlation)
    check_memory(study, roles, recipe, keep_samples=True)
    with threads(n_jobs):
        loaded = load(study, roles, recipe, keep_samples=True)
        group_a, group_b = (loaded.groups[label] for label in labels)
        if group_a.correlation != group_b.correlation:
            group_a, group_b = (loaded.samples[label].prepare(correlation="normal_scores") for label in labels)
        found = compare_groups(group_a, group_b)
    params = {**study.params, "a": labels[0], "b": labels[1], "fdr": float(fdr), "correlation": group_a.correlation}
    adata = writable(adata, copy)
    _store.write_differences(adata, key_added, params, study.genes, found, study.order)
    return adata if copy else None
