"""Fits, and what is read, computed, drawn and written from them.

R holds a fit as bytes: `stored` has Python's results, and `data` the prepared samples. A later analysis is a table
with bytes of its own, which R hands back among the fit's `parts`. A comparison needs no fit, and has its own `data`.
"""

import os
from hashlib import sha256
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem

import transnet as tn
from transnet import _store
from transnet._data.other_genes import OTHER_GENES
from transnet._study import reopen_comparison
from transnet._utils.messages import listing, logger
from transnet.ggm import COEXPRESSION, DIRECT
from transnet_bridge.convert import from_r_table, invoke, texts, to_r_table
from transnet_bridge.data import REMOVED, from_anndata, removed
from transnet_bridge.records import entry_table, pack, pack_data, table_entry, unpack, unpack_data

# Each analysis: its function in `tl`, that of its table in `get`, and its key in `uns`.
_ANALYSES = {
    "modules": ("modules", "modules", _store.MODULES),
    "sharing": ("sharing", "sharing", _store.SHARING),
    "stability": ("stability", "edges", _store.NETWORKS),
    "differences": ("compare", "differences", _store.DIFFERENCES),
    "candidates": ("candidates", "candidates", _store.CANDIDATES),
    "evaluation": ("evaluate", "evaluation", _store.EVALUATION),
}
_ALSO_AS_FITTED = {
    "differences": ("n_hidden", "correlation"),
    "evaluation": ("n_hidden", "sources"),
    "candidates": ("sources",),
}
# The key in `stored` of the genes' annotations.
_VAR = "var"
# The key in the `uns` of `data` of each target's hidden factors, with the scores that `stored` lacks.
_SCORED = "transnet_scored_factors"
# The tables and plots that need an analysis, those that read the samples again, and those that say more with them.
_BUILT_ON = dict.fromkeys(("modules", "module_scores", "enrichment", "traits"), "modules") | {"sharing": "sharing"}
_READ_SAMPLES = ("pair", "traits", "factor_scores", "factor_traits", "compared_sets")
_USE_SAMPLES = ("factors", "hidden_factors", "export")


def fit(adata: AnnData, groupby: str | None, options: dict, keep_data: bool) -> dict[str, Any]:
    invoke(tn.tl.network, adata, groupby, options=options)
    return _result(adata, {_store.NETWORKS: adata.uns.pop(_store.NETWORKS)}, keep_data)


def read(path: str, key: str, keep_data: bool) -> dict[str, Any]:
    if not h5py.is_hdf5(path):
        raise ValueError(f"{path!r} is not an h5ad file. A fit that saveRDS() wrote is read with readRDS().")
    with h5py.File(path, "r") as file:
        found = AnnData(var=read_elem(file["var"]), uns=read_elem(file["uns"]) if "uns" in file else {})
    networks = _store.read_networks(found, key)
    entries = {_store.NETWORKS: found.uns[key]}
    if key == _store.NETWORKS:  # modules and sharing are tied to their networks' key
        derived = {kind: _store.derived_key(found, kind, networks, key) for kind in ("modules", "sharing")}
        entries |= {_ANALYSES[kind][2]: found.uns[name] for kind, name in derived.items() if name}
    return _result(from_anndata(path, networks.params.get("layer")) if keep_data else found, entries, keep_data)


def table(fit: dict, name: str, options: dict) -> dict[str, Any]:
    found = invoke(getattr(tn.get, name), _open(fit, *_needs(name, options)), options=options)
    if name in ("module_scores", "factor_scores"):
        return {"samples": texts(found.index), "scores": to_r_table(found)}
    return to_r_table(found)


def layout(fit: dict, options: dict) -> dict[str, Any]:
    places = invoke(tn.pl.layout, _open(fit, "layout"), options=options)
    return {"genes": texts(places), "xy": np.array(list(places.values()))}


def analyse(fit: dict, kind: str, options: dict) -> dict[str, Any]:
    """Modules, sharing or stability. Those that came from Python stay unless an option would change them."""
    adata, options = _open(fit), dict(options)
    chosen = {"kind": options.pop("kind")} if kind == "sharing" else {"target": options.get("target")}
    is_stored = kind != "stability" and _ANALYSES[kind][2] in adata.uns
    if is_stored and kind == "sharing":
        is_stored = chosen["kind"] in _store.sharing_kinds(adata, _store.SHARING)
    if not is_stored or set(options) - set(chosen):
        adata = _open(fit, samples=True)
        for key in (_store.MODULES, _store.SHARING):
            adata.uns.pop(key, None)
        _run(adata, kind, options)
        adata.uns[_store.NETWORKS] = _store.without_samples(adata.uns[_store.NETWORKS])
    return _analysis(adata, kind, **chosen) | {"fit": _identity(fit)}


def analyse_data(
    adata: AnnData, groupby: str | None, kind: str, options: dict, keep_data: bool = False
) -> dict[str, Any]:
    """Differences, evaluation or candidates, which need no fit."""
    options = dict(options)
    # R does not tell one text, such as a file or a GO term, from a list of one.
    if isinstance(genes := options.get("genes"), list) and len(genes) == 1:
        options["genes"] = os.path.expanduser(genes[0])
    chosen = {"kind": options.pop("kind", DIRECT)} if kind == "differences" else {}
    _run(adata, kind, options, groupby)
    found = _analysis(adata, kind, **chosen)
    params = adata.uns.pop(_ANALYSES[kind][2])["params"]
    return found | {"data": _pack_samples(adata, params) if keep_data else None}


def analyse_as_fitted(fit: dict, kind: str, options: dict) -> dict[str, Any]:
    """The same, on a fit's data and with its options."""
    adata = _open(fit, samples=True)
    entry = _store.read_networks(adata, _store.NETWORKS)
    names = ["fdr", "donor_key", "covariates", *_ALSO_AS_FITTED[kind]]
    fitted = {name: entry.params[name] for name in names if name in entry.params}
    fitted["mask_var"] = adata.var_names.isin(entry.genes.names)
    if kind != "differences":
        fitted["target"] = list(entry.networks)
    return analyse_data(adata, entry.params.get("groupby"), kind, fitted | dict(options))


def write(fit: dict, name: str, needs: list[str], path: str, options: dict) -> None:
    adata, wanted = _open(fit, "export", *needs), dict(options).get("table")
    if not _has_compared_samples(adata):
        advice = "network_rewiring() gives them, and write.csv() writes them."
        problem = f"rewired gene sets, as the fit does not hold the data that were compared. {advice}"
        if wanted == "rewired_sets":
            raise ValueError(f"Cannot write the {problem}")
        if name == "write_report" or (wanted is None and path.lower().endswith(".xlsx")):
            logger.warning(f"Left out the {problem}")
        # With the fit's values, Python would take the comparison to be out of date.
        adata.X = None
    invoke(getattr(tn.io, name), adata, path, options=options)


def _has_compared_samples(adata: AnnData) -> bool:
    """In R a comparison is a value of its own, which need not be of this fit's data."""
    try:
        for key in _store.keys_holding(adata, "differences"):
            if COEXPRESSION in (entry := _store.read_comparison(adata, key)).kinds:
                reopen_comparison(adata, entry)
    except ValueError:
        return False
    return True


def draw(fit: dict, name: str, inches: list[float], dpi: float, vector: bool, options: dict) -> dict[str, Any]:
    """A plot for a device of this size."""
    import matplotlib.pyplot as plt

    from transnet_bridge.drawing import as_pixels, as_shapes

    adata = _open(fit, *_needs(name, options))
    before = set(plt.get_fignums())
    try:
        with plt.ioff():
            drawn = invoke(getattr(tn.pl, name), adata, options=options, show=False)
        figure = np.ravel(drawn)[0].figure
        return as_shapes(figure) if vector else as_pixels(figure, inches, dpi)
    finally:
        for number in set(plt.get_fignums()) - before:
            plt.close(number)


def _needs(name: str, options: dict) -> list[str]:
    """The tables that a table or a plot reads."""
    given = dict(options)
    if name == "rewiring":
        return ["compared_sets"] * ("source" in given)
    if name in ("traits", "factors", "hidden_factors") and "traits" in given:
        return ["traits" if name == "traits" and given.get("of", "modules") == "modules" else "factor_traits"]
    return [name] * (given.get("of", "modules") == "modules") + ["modules"] * (given.get("color") == "module")


def _open(fit: dict, *needs: str, samples: bool = False) -> AnnData:
    """The fit as Python had it, with what the functions named in `needs` read. Lacking analyses are run now."""
    entries = {} if fit["stored"] is None else unpack(fit["stored"])
    kinds = [part["kind"] for part in fit["parts"]]
    for at, (kind, part) in enumerate(zip(kinds, fit["parts"], strict=True)):
        if fit["stored"] is not None and part["fit"] not in (None, _identity(fit)):
            raise ValueError(f"The result of network_{kind}() is of another fit. Run it on this one.")
        if (earlier := kinds[:at].count(kind)) and kind != "differences":
            raise ValueError(f"Give one result of network_{kind}(), not {kinds.count(kind)}.")
        key = _ANALYSES[kind][2]
        entries[f"{key}_{earlier}" if earlier else key] = stored = unpack(part["stored"])[key]
        # These need not be of this fit's data. Only a comparison that can test gene sets goes back to its samples.
        if kind != "differences" or COEXPRESSION not in _store.read_comparison(AnnData(uns={key: stored}), key).kinds:
            stored["params"].pop("fingerprints", None)
    var = entry_table(entries.pop(_VAR)) if _VAR in entries else None
    lacking = {_BUILT_ON[name] for name in needs if name in _BUILT_ON and _ANALYSES[_BUILT_ON[name]][2] not in entries}
    reading = _READ_SAMPLES + (() if fit["data"] is None else _USE_SAMPLES)
    if not (samples or lacking or set(needs) & set(reading)):
        return AnnData(var=var, uns=entries)
    if fit["data"] is None:
        holder, maker = ("fit", "transnet() or read_networks()")
        if fit["stored"] is None:
            holder, maker = "comparison", "network_differences()"
        raise ValueError(
            f"This needs the samples, which the {holder} does not hold. Run {maker} again, with keep_data = TRUE."
        )
    adata = unpack_data(fit["data"])
    adata.uns.update(entries)
    scored = adata.uns.pop(_SCORED, {})
    if fit["stored"] is None:
        return adata
    for at, factors in scored.items():
        adata.uns[_store.NETWORKS]["networks"][at]["factors"] = factors
    if layer := _store.read_networks(adata, _store.NETWORKS).params.get("layer"):
        adata.layers[layer] = adata.X
    if "traits" in fit:
        _join_traits(adata, from_r_table(**fit["traits"]))
    for kind in lacking:
        _run(adata, kind, {})
    return adata


def _join_traits(adata: AnnData, traits: pd.DataFrame) -> None:
    if not adata.obs_names.isin(traits.index).any():
        raise ValueError(
            f"The row names of traits must be those of the samples, such as {listing(adata.obs_names, 3)}, "
            f"but are {listing(traits.index, 3)}."
        )
    params = _store.read_networks(adata, _store.NETWORKS).params
    used = [params.get("groupby"), params.get("donor_key"), *params.get("covariates", ())]
    if taken := [name for name in traits if name in used]:
        raise ValueError(f"The fit uses its own {listing(taken)}. Give that column of traits another name.")
    adata.obs[traits.columns] = traits.reindex(adata.obs_names)


def _run(adata: AnnData, kind: str, options: dict, *arguments: Any) -> None:
    invoke(getattr(tn.tl, _ANALYSES[kind][0]), adata, *arguments, options=options)


def _analysis(adata: AnnData, kind: str, /, **chosen: Any) -> dict[str, Any]:
    _, getter, key = _ANALYSES[kind]
    found = getattr(tn.get, getter)(adata, **chosen)
    return {"table": to_r_table(found), "stored": pack({key: adata.uns[key]}), "steps": _steps(adata)}


def _identity(fit: dict) -> str:
    return sha256(fit["stored"]).hexdigest()


def _steps(adata: AnnData) -> dict[str, Any]:
    """What the preparing steps recorded."""
    gene_set = {name: texts(np.atleast_1d(value)) for name, value in adata.uns.get("gene_set", {}).items()}
    return {"removed": removed(adata), "gene_set": gene_set}


def _result(adata: AnnData, entries: dict[str, Any], keep_data: bool) -> dict[str, Any]:
    # All that R holds of single samples is in `data`, which users drop before they share a fit.
    whole = entries[_store.NETWORKS]["networks"]
    adata.uns[_SCORED] = {at: network["factors"] for at, network in whole.items() if "factors" in network}
    entries = entries | {_store.NETWORKS: _store.without_samples(entries[_store.NETWORKS])}
    fitted = AnnData(uns=entries)
    entry = _store.read_networks(fitted, _store.NETWORKS)
    networks, names = entry.networks.values(), ("target", "n_samples", "correlation", "test", "penalty", "fdr")
    tables = {name: getattr(tn.get, name)(fitted) for name in ("edges", "hubs", "sources", "hidden_factors")}
    tables["targets"] = {name: [getattr(network, name) for network in networks] for name in names}
    if all(COEXPRESSION in one.kinds for one in networks):
        tables[COEXPRESSION] = tn.get.edges(fitted, kind=COEXPRESSION)
    estimates = [one.precision for one in networks if one.around is None]
    triplets = [{"i": upper.row + 1, "j": upper.col + 1, "x": upper.data} for upper in estimates]
    var = adata.var[adata.var_names.isin(entry.genes.names)]
    return {
        "tables": {name: to_r_table(columns) for name, columns in tables.items()},
        "steps": _steps(adata),
        "genes": texts(entry.genes.names),
        "params": entry.params,
        "precision": [to_r_table(columns) for columns in triplets],
        "stored": pack(entries | {_VAR: table_entry(var)}),
        "data": _pack_samples(adata, entry.params) if keep_data else None,
    }


def _pack_samples(adata: AnnData, params: dict[str, Any]) -> bytearray:
    """Only what later analyses read."""
    obsm = {key: adata.obsm[key] for key in (OTHER_GENES, *params.get("covariates", ())) if key in adata.obsm}
    uns = {key: value for key, value in adata.uns.items() if key not in REMOVED}
    return pack_data(AnnData(adata.X, adata.obs, adata.var, uns, obsm=obsm))
