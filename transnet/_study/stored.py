"""The data behind a stored fit, which must not have changed since."""

from collections.abc import Sequence

from anndata import AnnData

from transnet._store import Entry, StoredComparison, StoredNetwork, StoredNetworks
from transnet._study.study import Study
from transnet._utils.messages import listing, logger
from transnet._utils.terms import code, record
from transnet.ggm import Recipe


def reopen(adata: AnnData, entry: StoredNetworks) -> tuple[Study, Recipe]:
    """The study and the recipe of the fit."""
    again, params = f"Run {code('tn.tl.network')} to fit again.", entry.params
    if gone := sorted(set(entry.genes.names) - set(adata.var_names)):
        raise ValueError(f"The gene(s) {listing(gone)} were removed after the fit. {again}")
    recipe = Recipe(params["method"], params["test"], params["correlation"], params.get("penalty"), params["n_hidden"])
    study = _study_of(adata, entry)
    if changed := dict.fromkeys(group for one in entry.networks.values() for group in changed_groups(study, one)):
        raise ValueError(f"The data of {listing(changed)} were changed, renamed or removed after the fit. {again}")
    return study, recipe


def reopen_comparison(adata: AnnData, entry: StoredComparison) -> tuple[Study, Recipe]:
    """The study and the recipe of a comparison that has fingerprints."""
    again, params = f"Run {code('tn.tl.compare')} again.", entry.params
    if not has_data(adata, entry):
        raise ValueError(f"Gene sets are tested on the samples, and some that were compared are gone. {again}")
    study = _study_of(adata, entry)
    if changed := _changed_since(study, entry):
        raise ValueError(f"The data of {listing(changed)} were changed, renamed or removed since. {again}")
    return study, Recipe(correlation=params["correlation"], n_hidden=params["n_hidden"])


def has_data(adata: AnnData, entry: Entry) -> bool:
    """Whether there are still samples with values for the genes of a result."""
    has_values = "layer" in entry.params or adata.X is not None
    return bool(adata.n_obs) and has_values and set(entry.genes.names) <= set(adata.var_names)


def _changed_since(study: Study, entry: Entry) -> list[str]:
    known = zip(entry.params["groups"], entry.params["fingerprints"], strict=True)
    return [label for label, was in known if label not in study.rows or study.fingerprint(label) != was]


def origin_of(study: Study, labels: Sequence[str]) -> dict[str, list[str]]:
    """The parameters that tie a comparison or an evaluation to its data."""
    return {"groups": list(labels), "fingerprints": [study.fingerprint(label) for label in labels]}


def is_outdated(adata: AnnData, entry: Entry, key: str) -> bool:
    """Whether the data that a comparison or an evaluation was made from have changed, which is then reported.

    Without the values or the fingerprints there is no telling.
    """
    params = entry.params
    if "fingerprints" not in params or not has_data(adata, entry):
        return False
    try:
        changed = _changed_since(_study_of(adata, entry), entry)
    except ValueError:  # a column or the values are gone
        return False
    if changed:
        logger.warning(
            f"{record(key)} is out of date: the data of {listing(changed)} have changed since. Run it again."
        )
    return bool(changed)


def _study_of(adata: AnnData, entry: Entry) -> Study:
    options = {name: entry.params.get(name) for name in ("groupby", "donor_key", "covariates", "layer")}
    return Study(adata, **options, mask_var=adata.var_names.isin(entry.genes.names), order=entry.genes.names)


def changed_groups(study: Study, network: StoredNetwork) -> list[str]:
    """The network's groups that are no longer as they were. Without a fingerprint, only the target's size tells."""

    def is_same(label: str, fingerprint: str) -> bool:
        if fingerprint:
            return study.fingerprint(label) == fingerprint
        return label != network.target or study.count(label) == network.n_samples

    return [
        label for label, known in network.fingerprints.items() if label not in study.rows or not is_same(label, known)
    ]
