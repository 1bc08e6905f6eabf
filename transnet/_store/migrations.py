"""Earlier formats as the current one. The user's own entry is left as it is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from transnet._data import plain
from transnet._store.pairs import decode_tests, edge_columns
from transnet.ggm import DEFAULT_METHOD, count_pairs

_STATISTICS = ("partial_corr", "ci_low", "ci_high", "z")
# Before format 4, this was the name of the default.
_FORMER_DEFAULT = "trans_clime"
#: Modules and sharing hold a digest of their fit's options, which must not change with a method's name.
METHODS_IN_DIGESTS = {DEFAULT_METHOD: _FORMER_DEFAULT, _FORMER_DEFAULT: "trans_clime of format 4"}


def migrated(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    version = stored["format_version"]
    stored = _from_format_1(stored) if version == 1 else stored
    if version < 4 and stored["params"].get("method") == _FORMER_DEFAULT:
        stored = {**stored, "params": {**stored["params"], "method": DEFAULT_METHOD}}
    if version == 2 and "networks" in stored:
        networks = {
            at: {**one, "tests": _tests(one["tests"], len(one["scale"]))} for at, one in stored["networks"].items()
        }
        return {**stored, "networks": networks}
    return stored


def _tests(old: Mapping[str, Any], p: int) -> dict[str, Any]:
    """Before format 3 the FDR was always over all pairs."""
    return {**old, "total": count_pairs(p)}


def _from_format_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 knew no hidden factors, and kept every column for every pair."""
    params, entry = {**stored["params"], "n_hidden": 0}, dict(stored)
    if "networks" in stored:
        networks = {at: _network(network, float(params["fdr"])) for at, network in stored["networks"].items()}
        entry["networks"] = networks
        # These two methods had the default's test.
        if params["test"] == "auto" and params["method"] in ("pooled_clime", "multitask_glasso"):
            params["test"] = "calibrated"
    return {**entry, "params": params}


def _network(old: Mapping[str, Any], fdr: float) -> dict[str, Any]:
    pairs, p = old["pairs"], len(old["scale"])
    labels = plain.strings([old["target"], *old.get("sources", {}).get("source", [])])
    zeros = np.zeros(len(labels))
    new = {**old, "fdr": fdr}
    new["groups"] = {
        "group": labels,
        "n_hidden": zeros,
        "variance_share": zeros,
        "fingerprint": plain.strings([""] * len(labels)),
    }
    new["tests"] = _tests({name: pairs[name] for name in ("first", "second", *_STATISTICS, "qval")}, p)
    new["pairs"] = edge_columns(decode_tests(new["tests"], str(old["test"]), p).edges(fdr))
    if "stability" in pairs:
        found = pairs["stability"] > 0
        new["stability"] = {
            "first": pairs["first"][found],
            "second": pairs["second"][found],
            "value": pairs["stability"][found],
        }
    return new
