"""Test which edges differ between two groups, or between one and the rest."""

from collections.abc import Iterable
from typing import Literal

from anndata import AnnData
from numpy.typing import ArrayLike

from transnet import _store
from transnet._data.samples import Label, as_labels
from transnet._data.subset import writable
from transnet._study import (
    COMPARABLE,
    Study,
    assign_roles,
    load_together,
    origin_of,
    related_genes,
)
from transnet._utils.checks import check_choice, check_fraction
from transnet._utils.docs import shared_parameters
from transnet._utils.messages import listing, logger
from transnet._utils.parallel import threads
from transnet.ggm import COEXPRESSION, DIRECT, MIN_TARGET_SIZE, Recipe, compare_groups, rewire_genes

REST = "rest"


@shared_parameters
def compare(
    adata: AnnData,
    groupby: str,
    a: Label,
    b: Label | None = None,
    *,
    fdr: float = 0.1,
    correlation: str = "auto",
    n_hidden: int | Literal["auto"] = "auto",
    donor_key: str | None = None,
    covariates: str | Iterable[str] | None = None,
    layer: str | None = None,
    mask_var: str | ArrayLike | None = None,
    key_added: str = "transnet_differences",
    n_jobs: int | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Test which edges of each kind, and which genes, differ between the groups `a` and `b`, with FDR control.

    Each group's correlations come from its own samples alone, so no network need be fitted first.
    With `donor_key` the test is paired where the groups share donors. :doc:`/method` has the method.

    Parameters
    ----------
    $expression
    $groupby
    a
        The label of a group.
    b
        That of another. `None` is all other groups that are large enough to be targets, each standardised on its own
        and then pooled. They are called ``"rest"``.
    $new_fdr
    correlation
        ``"auto"`` takes normal scores, which are ranks on a bell curve, unless all groups look Gaussian.
    n_hidden
        The number of hidden factors, which are learnt from the groups together and taken out of all or, for
        co-expression, turned down. ``"auto"`` lets the data decide, and 0 turns this off, so that co-expression is the
        plain correlation.
    $donor_key
    $covariates
    $layer
    $mask_var
    $key_added
    $n_jobs
    $copy

    Returns
    -------
    `None`, or the copy. Sets `uns[key_added]`, which :func:`transnet.get.differences`,
    :func:`transnet.get.rewiring` and their plots read. An earlier comparison moves to that key with a number, where
    they find it by its groups.

    Examples
    --------
    >>> import transnet as tn
    >>> adata = tn.datasets.simulate("block", n_genes=20)
    >>> tn.tl.compare(adata, "tissue", "target", "source0")
    >>> len(tn.get.differences(adata, fdr=1))
    190
    """
    check_choice(correlation, "correlation", COMPARABLE)
    check_fraction(fdr, "fdr", allow_one=True)
    recipe, labels = Recipe(correlation=correlation, n_hidden=n_hidden), as_labels([a] if b is None else [a, b])
    if b is not None and len(labels) < 2:
        raise ValueError(f"a and b are both {labels[0]!r}. Name two groups.")
    study = Study(adata, groupby, donor_key=donor_key, covariates=covariates, layer=layer, mask_var=mask_var)
    _store.check_writable(adata, key_added, copy=copy)
    assign_roles(study, labels, None, uses_sources=False)
    rest = _rest(study, labels[0]) if b is None else []
    with threads(n_jobs), study.naming_genes():
        groups = load_together(study, labels + rest, recipe)
        related = related_genes(study).in_groups(groups.sphered)
        found = compare_groups(groups, related.scope())
        rewired = rewire_genes(groups.narrow, found[COEXPRESSION])
    first, *others = groups.cleaned
    params = {**study.params, "a": labels[0], "b": REST if rest else labels[1], "rest": rest, "fdr": float(fdr)}
    params |= {"correlation": first.correlation, "n_hidden": recipe.n_hidden} | origin_of(study, labels + rest)
    params |= {"size_a": first.size, "size_b": sum(group.size for group in others), "n_factors": first.factors.number}
    adata = writable(adata, copy)
    _store.write_comparison(adata, key_added, params, study.genes, found, rewired, related)
    counts = [int((one.qval <= fdr).sum()) for one in (found[DIRECT], found[COEXPRESSION], rewired)]
    logger.info("{} direct edges, {} of co-expression and {} genes differ.".format(*counts))
    return adata if copy else None


def _rest(study: Study, a: str) -> list[str]:
    others = [label for label in study.rows if label != a]
    rest = [label for label in others if study.count(label) >= MIN_TARGET_SIZE + study.lost_to_covariates(label)]
    if not rest:
        raise ValueError(f"There is no group beside {a!r} with the {MIN_TARGET_SIZE} independent samples to compare.")
    if small := [label for label in others if label not in rest]:
        logger.warning(f"Left out {listing(small)}: a group needs {MIN_TARGET_SIZE} independent samples.")
    return rest
