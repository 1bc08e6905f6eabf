"""The stored networks."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from transnet import ggm
from transnet._data import plain
from transnet._data.samples import Label
from transnet._genes.relations import RELATIONS, Related
from transnet._store.entries import Entry, Genes, as_columns, chosen, given, holds, read_entry, write_entry
from transnet._store.pairs import StoredTests, decode_related, edge_columns, encode_related, encode_tests, keys_of
from transnet._utils.checks import check_choice, check_fraction
from transnet._utils.messages import listing, logger
from transnet._utils.parallel import map_threads
from transnet._utils.terms import code, option, record

_SOURCE_COLUMNS = {
    "source": object,
    "n_samples": np.int32,
    "shared_donors": np.float64,
    "weight": np.float64,
    "similarity": np.float64,
    "contribution": np.float64,
    "used": np.bool_,
    "note": object,
}
_GROUP_COLUMNS = {"group": object, "n_hidden": np.int32, "variance_share": np.float64, "fingerprint": object}
_PAIR_COLUMNS = [field.name for field in fields(ggm.TestedPairs)]


@dataclass(frozen=True)
class StoredNetwork:
    """One target's network. Genes are positions among the stored genes."""

    target: str
    n_samples: int
    correlation: str
    test: str
    fdr: float
    penalty: float
    transfer_gain: float
    _arrays: Mapping[str, Any]
    #: The kind of edge that this is a view of.
    kind: str = ggm.DIRECT
    has_donors: bool = False  # whether the fit was told them

    @property
    def n_genes(self) -> int:
        return len(self._arrays["scale"])

    @property
    def kinds(self) -> tuple[str, ...]:
        return ggm.KINDS if ggm.COEXPRESSION in self._arrays else (ggm.DIRECT,)

    def of_kind(self, kind: str) -> Self:
        check_choice(kind, "kind", ggm.KINDS)
        if kind not in self.kinds:
            raise ValueError(
                f"The network of {self.target!r} is from an earlier transnet, and has only direct edges. "
                f"Run {code('tn.tl.network')} to fit again."
            )
        return replace(self, kind=kind)

    @property
    def around(self) -> np.ndarray | None:
        """The genes whose pairs were tested, unless all were."""
        return self._arrays["around"].astype(np.int64) if "around" in self._arrays else None

    @property
    def related(self) -> Related:
        return decode_related(self._arrays, self.n_genes)

    def checked_genes(self, asked: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Each `gene` with a `partner` in the sources, and whether the target bears it out, the least first."""
        checks = ggm.GeneChecks(**self._arrays.get("checks", dict.fromkeys(ggm.GeneChecks._fields, np.empty(0, int))))
        asked = self.around if asked is None else asked
        at = np.flatnonzero(checks.has_partners & (asked is None or np.isin(checks.genes, asked)))
        z = checks.z[at].astype(float)
        checks = ggm.GeneChecks(*(column[at[np.argsort(z)]] for column in checks))
        borne_out = checks.borrows_from <= self.fdr
        return {"gene": checks.genes, "partner": checks.partner, "z": np.sort(z), "borne_out": borne_out}

    @property
    def borrowing(self) -> ggm.Borrowing | None:
        return self.tests().borrowing

    @property
    def has_plain_corr(self) -> bool:
        """Where they are absent, so are the turned-down factors: co-expression is then without the hidden factors."""
        return "plain_corr" in self._arrays["tests"]

    @property
    def sample_weights(self) -> np.ndarray | None:
        """Those of the rows of the factors' scores."""
        return self._arrays.get("factors", {}).get("weights")

    def unscreened_z(self, fdr: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The z of the pairs that were kept whatever their statistics, a fair sample; and of the edges among them."""
        tests, genes = self.tests(), self._arrays["unscreened"]
        z = tests.statistics.quick_z if isinstance(tests.statistics, ggm.Partials) else tests.statistics.z
        edges = tests.positions(self._level(fdr))
        fair, own = (np.isin(np.arange(self.n_genes), some) for some in (genes, self._arrays.get("around", genes)))
        if fair.all():
            return z, z[edges]
        first, second = tests.genes_at(tests.positions(1))
        is_fair = (own[first] & fair[second]) | (own[second] & fair[first])
        return z[is_fair], z[edges[is_fair[edges]]]

    def edges(self, fdr: float | None = None, *, related: bool = True, genes: np.ndarray | None = None) -> pd.DataFrame:
        """By key, `first`, `second` and the numbers of `get.edges`, best first: all edges, or those of some genes."""
        level, tests = self._level(fdr), self.tests()
        at = tests.positions(level, genes)
        columns = tests.columns(at)
        keys, rows = keys_of(columns, self.n_genes), np.argsort(-tests.strength(at, columns["z"]), kind="stable")
        if (stable := self._own.get("stability")) is not None:
            found = pd.Series(stable["value"], keys_of(stable, self.n_genes)).reindex(keys, fill_value=0).to_numpy()
            columns = {name: columns.pop(name) for name in _PAIR_COLUMNS} | {"stability": found} | columns
        for other in (self.of_kind(kind) for kind in self.kinds if kind != self.kind):
            relation = decode_related(self._arrays, self.n_genes, genes).of(keys)
            theirs = other.edge_keys(self.fdr if level == 1 else level, genes) if len(keys) else keys
            columns["relation"] = np.array(RELATIONS, object)[relation]
            columns["in_both"] = ggm.look_up(theirs, theirs, keys, -1) >= 0
            rows = rows if related else rows[relation[rows] == 0]
        return pd.DataFrame({name: column[rows] for name, column in columns.items()}, keys[rows], copy=False)

    def edge_keys(self, fdr: float | None = None, genes: np.ndarray | None = None) -> np.ndarray:
        """The `pair_keys` of the edges, which take less time than their table."""
        tests = self.tests()
        return tests.keys_at(tests.positions(self._level(fdr), genes))

    def _level(self, fdr: float | None) -> float:
        return self.fdr if fdr is None else check_fraction(fdr, "fdr", allow_one=True)

    def counts(self, fdr: float | None = None) -> tuple[int, int]:
        """The edges that are not marked, and those that are."""
        keys = self.edge_keys(fdr)
        marked = int(np.count_nonzero(self.related.of(keys)))
        return len(keys) - marked, marked

    @property
    def _own(self) -> Mapping[str, Any]:
        return self._arrays if self.kind == ggm.DIRECT else self._arrays[self.kind]

    def tests(self) -> StoredTests:
        test = self.test if self.kind == ggm.DIRECT else "calibrated"
        stored = self._own["tests"]
        # Where both kinds have all pairs, only the direct edges hold their plain correlations.
        if self.has_plain_corr:
            stored = {"plain_corr": self._arrays["tests"]["plain_corr"], **stored}
        return StoredTests.decode(stored, test, self.n_genes)

    @property
    def factors(self) -> pd.DataFrame:
        """The number of hidden factors of the target and of each source, and their share of the variance."""
        return _frame(self._arrays["groups"], _GROUP_COLUMNS).drop(columns="fingerprint")

    @property
    def has_factors(self) -> bool:
        """Whether the target's factors are stored, and not only their number."""
        return "factors" in self._arrays

    @property
    def own_factors(self) -> tuple[ggm.Factors, np.ndarray | None]:
        """The target's factors, and the samples of their scores. Where those were stripped, the scores are zero."""
        if not self.has_factors and self.factors["n_hidden"].iloc[0]:
            raise ValueError(
                f"The network of {self.target!r} is from an earlier transnet, which did not store its hidden factors. "
                f"Run {code('tn.tl.network')} to fit again."
            )
        stored = self._arrays.get("factors", {"loadings": [], "scores": [], "samples": []})
        loadings = np.reshape(stored["loadings"], (self.n_genes, len(stored["loadings"]) // self.n_genes)).astype(float)
        if "samples" not in stored:
            return ggm.Factors(np.zeros((self.n_samples, loadings.shape[1])), loadings), None
        scores = np.reshape(stored["scores"], (len(stored["samples"]), loadings.shape[1])).astype(float)
        return ggm.Factors(scores, loadings), plain.strings(stored["samples"])

    @property
    def fingerprints(self) -> dict[str, str]:
        """Those of the groups' data at the time of the fit, or "" where that is unknown."""
        return dict(zip(self._arrays["groups"]["group"], self._arrays["groups"]["fingerprint"], strict=True))

    @property
    def precision(self) -> sparse.coo_array:
        """The upper triangle of the symmetrised estimate, in the units of the input."""
        if "precision" not in self._arrays:
            raise ValueError(f"A fit with {option('around')} estimates no precision matrix. Fit without that option.")
        stored, scale = self._arrays["precision"], self._arrays["scale"]
        first, second = stored["first"].astype(np.int32), stored["second"].astype(np.int32)
        return sparse.coo_array((stored["value"] / scale[first] / scale[second], (first, second)), (self.n_genes,) * 2)

    @property
    def sources(self) -> pd.DataFrame:
        """`weight` may be absent."""
        return _frame(self._arrays.get("sources", dict.fromkeys(_SOURCE_COLUMNS, ())), _SOURCE_COLUMNS)

    def with_stability(self, keys: np.ndarray, frequency: np.ndarray, kind: str) -> Self:
        """With a frequency for the pairs that have those keys (`ggm.pair_keys`), and zero for the others."""
        first, second = (side.astype(np.int32) for side in np.divmod(keys, self.n_genes))
        added = {"stability": {"first": first, "second": second, "value": frequency.astype(np.float32)}}
        return replace(
            self, _arrays={**self._arrays, **(added if kind == ggm.DIRECT else {kind: self._arrays[kind] | added})}
        )


def _frame(stored: Mapping[str, Any], kinds: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({name: np.asarray(stored[name], kind) for name, kind in kinds.items() if name in stored})


# The fields before `_arrays`, with their types.
_FACTS: dict[str, Any] = {field.name: field.type for field in fields(StoredNetwork)[:7]}


@dataclass(frozen=True)
class StoredNetworks(Entry):
    networks: dict[str, StoredNetwork]  # by target, in the order of fitting
    kind: str = ggm.DIRECT  # that of the networks that are selected

    def select(self, target: Label | Iterable[Label] | None) -> dict[str, StoredNetwork]:
        return {label: network.of_kind(self.kind) for label, network in chosen(self.networks, target).items()}

    def single(self, target: Label | None) -> StoredNetwork:
        networks = self.select(target)
        if len(networks) > 1:
            raise ValueError(f"There are {len(networks)} networks. Pass one of {listing(networks, 15)} as target.")
        return next(iter(networks.values()))


def read_networks(adata: AnnData, key: str, kind: str = ggm.DIRECT) -> StoredNetworks:
    params, genes, content = read_entry(adata, key, "networks")
    networks = (_decode(content[at], "donor_key" in params) for at in sorted(content, key=int))
    return StoredNetworks(params, genes, {network.target: network for network in networks}, kind)


def add_networks(
    adata: AnnData,
    key: str,
    params: Mapping[str, Any],
    genes: Genes,
    networks: Sequence[StoredNetwork],
    changed_groups: Callable[[StoredNetwork], list[str]],
) -> None:
    """Store networks, beside the other targets' if those have the same genes, data and parameters but for the FDR."""
    kept: dict[str, StoredNetwork] = {}
    if holds(adata.uns.get(key), "networks"):
        earlier, new = read_networks(adata, key), given(params)
        changed = [name for name in earlier.params | new if earlier.params.get(name) != new.get(name) and name != "fdr"]
        changed += [] if np.array_equal(earlier.genes.names, genes.names) else ["genes"]
        if changed:
            other = ", ".join(f"genes for {option('around')}" if name == "around" else name for name in changed)
            logger.warning(
                f"Replaced the networks of {listing(earlier.networks)} in {record(key)}, which had other "
                f"{other}. Use {option('key_added')} to keep both."
            )
        else:
            refitted = {network.target for network in networks}
            stale = [label for label, one in earlier.networks.items() if label not in refitted and changed_groups(one)]
            kept = {label: network for label, network in earlier.networks.items() if label not in stale}
            if stale:
                logger.warning(f"Removed the networks of {listing(stale)} from {record(key)}: their data have changed.")
    elif key in adata.uns:
        logger.warning(f"Replaced {record(key)}, which held no networks.")
    kept |= {network.target: network for network in networks}
    write_entry(adata, key, "networks", params, genes, {str(at): _encode(one) for at, one in enumerate(kept.values())})


def without_samples(stored: Mapping[str, Any]) -> dict[str, Any]:
    """An entry of networks as it is stored, less all that it says of single samples."""

    def stripped(network: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**network, "factors": {"loadings": network["factors"]["loadings"]}} if "factors" in network else network

    return {**stored, "networks": {at: stripped(network) for at, network in stored["networks"].items()}}


def encode_fit(
    fit: ggm.Network, target: ggm.Group, around: np.ndarray | None, related: Related, test: str, fdr: float
) -> dict[str, Any]:
    """What `new_network` takes of a fit. It is half the size, and needs no more of the data than the cleaned target."""
    scale = target.scale
    estimate, smallest = fit.estimate, np.min_scalar_type(len(scale))
    parts = [partial(encode_tests, fit.tests[kind], fdr) for kind in ggm.KINDS]
    factors, direct, coexpression = map_threads(operator.call, [partial(ggm.readable_factors, target), *parts])
    arrays: dict[str, Any] = {
        "scale": scale if estimate is None else estimate.scale,
        "unscreened": fit.unscreened.astype(np.int32),
        "tests": direct,
        "pairs": edge_columns(StoredTests.decode(direct, test, len(scale)).edges(fdr)),
        ggm.COEXPRESSION: {"tests": coexpression},
    }
    if estimate is not None:
        symmetric = sparse.triu((estimate.standardised + estimate.standardised.T) / 2, format="coo")
        first, second = symmetric.row.astype(smallest), symmetric.col.astype(smallest)
        arrays["precision"] = {"first": first, "second": second, "value": symmetric.data}
    if around is not None:
        arrays["around"] = around.astype(np.int32)
    arrays |= encode_related(related)
    if fit.checks is not None and fit.tests[ggm.COEXPRESSION].borrowing is not None:
        arrays["checks"] = {
            name: column.astype(np.int32 if column.dtype.kind == "i" else np.float32)
            for name, column in fit.checks._asdict().items()
        }
    if factors.number:
        arrays["factors"] = {name: matrix.astype(np.float32).ravel() for name, matrix in factors._asdict().items()}
        arrays["factors"]["weights"] = len(target.rows) * target.root_weights[:, 0] ** 2
    return arrays | {name: getattr(estimate, name, np.nan) for name in ("penalty", "transfer_gain")}


def new_network(
    encoded: Mapping[str, Any],
    sources: Sequence[Mapping[str, Any]],
    groups: Sequence[tuple],
    samples: Iterable[str],
    **facts: Any,
) -> StoredNetwork:
    """`groups` has the target first, and `samples` name the target's rows."""
    stored = {**encoded, **facts}
    stored["groups"] = as_columns(pd.DataFrame(groups, columns=list(_GROUP_COLUMNS)).astype(_GROUP_COLUMNS))
    if "factors" in stored:
        stored["factors"] = {"samples": plain.strings(list(samples)), **stored["factors"]}
    if sources:
        stored["sources"] = as_columns(pd.DataFrame(sources).astype(_SOURCE_COLUMNS))
    return _decode(stored, has_donors=False)


def _decode(stored: Mapping[str, Any], has_donors: bool) -> StoredNetwork:
    facts: dict[str, Any] = {name: kind(stored[name]) for name, kind in _FACTS.items()}
    arrays = {name: value for name, value in stored.items() if name not in _FACTS}
    return StoredNetwork(**facts, _arrays=arrays, has_donors=has_donors)


def _encode(network: StoredNetwork) -> dict[str, Any]:
    facts = {name: kind(getattr(network, name)) for name, kind in _FACTS.items()}
    return {**facts, **network._arrays, "tests": dict(network._arrays["tests"])}
