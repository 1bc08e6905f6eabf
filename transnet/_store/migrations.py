"""Earlier formats as the current one, less the parts that they never had. The user's own entry is left as it is."""

from collections import UserDict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from transnet._data import plain
from transnet._store.pairs import StoredTests, edge_columns, positions
from transnet.ggm import DEFAULT_METHOD, benjamini_hochberg, count_pairs, two_sided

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
    if "networks" in stored:
        # A later format may hold networks of format 2 as they were, beside those that were added.
        stored = {**stored, "networks": {at: _from_format_2(one) for at, one in stored["networks"].items()}}
    return stored


def _from_format_2(network: Mapping[str, Any]) -> Mapping[str, Any]:
    if "total" in network["tests"] and "prior" not in network["tests"] and "order" not in network:
        return network
    return {name: value for name, value in network.items() if name != "order"} | {"tests": _TestsOfFormat2(network)}


class _TestsOfFormat2(UserDict):
    """They are converted when first used, since that ranks every pair, and most readers need one target or none."""

    def __init__(self, network: Mapping[str, Any]) -> None:
        self._network = network

    @cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        network, p = self._network, len(self._network["scale"])
        tests = {**network["tests"], "total": count_pairs(p)}
        if "order" in network:  # the stored position of each gene, which the tests numbered otherwise
            ends = (tests["first"], tests["second"]) if "first" in tests else np.triu_indices(p, 1)
            tests |= positions(*(network["order"][end] for end in ends))
        if (prior := tests.pop("prior", None)) is not None:  # the code of a weight for each p-value
            pval = two_sided(StoredTests.decode(tests, str(network["test"]), p).statistics.z)
            tests["qval"] = benjamini_hochberg(pval * np.exp2((40 - np.arange(256)) / 8)[prior], tests["total"])
        return tests


def _from_format_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 knew no hidden factors, and kept every column for every pair."""
    params, entry = {**stored["params"], "n_hidden": 0}, dict(stored)
    if "networks" in stored:
        networks = {
            at: _network_of_format_1(network, float(params["fdr"])) for at, network in stored["networks"].items()
        }
        entry["networks"] = networks
        # These two methods had the default's test.
        if params["test"] == "auto" and params["method"] in ("pooled_clime", "multitask_glasso"):
            params["test"] = "calibrated"
    return {**entry, "params": params}


def _network_of_format_1(old: Mapping[str, Any], fdr: float) -> dict[str, Any]:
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
    new["tests"] = {name: pairs[name] for name in ("first", "second", *_STATISTICS, "qval")} | {"total": count_pairs(p)}
    new["pairs"] = edge_columns(StoredTests.decode(new["tests"], str(old["test"]), p).edges(fdr))
    if "stability" in pairs:
        found = pairs["stability"] > 0
        new["stability"] = {
            "first": pairs["first"][found],
            "second": pairs["second"][found],
            "value": pairs["stability"][found],
        }
    return new
