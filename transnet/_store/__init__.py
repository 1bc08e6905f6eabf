"""What transnet keeps in `uns`, as typed objects. No other code knows the format, which docs/stored-format.md gives."""

# These names are all that the rest of transnet uses.
# ruff: noqa: F401

from transnet._store.candidates import CANDIDATES, StoredCandidates, TargetCandidates, read_candidates, write_candidates
from transnet._store.comparisons import (
    SHARING,
    StoredComparison,
    StoredSharing,
    add_rewired_modules,
    describe_groups,
    read_comparison,
    read_comparisons,
    read_sharing,
    sharing_kinds,
    write_comparison,
    write_sharing,
)
from transnet._store.derived import derived_key, fdr_levels, keys_holding, origin, written_by
from transnet._store.entries import (
    DIFFERENCES,
    EVALUATION,
    NETWORKS,
    Entry,
    Genes,
    StoredTable,
    check_writable,
    positions_now,
    read_table,
    write_table,
)
from transnet._store.modules import (
    MODULES,
    UNASSIGNED,
    StoredModules,
    TargetModules,
    add_modules,
    numbered,
    read_modules,
)
from transnet._store.networks import (
    StoredNetwork,
    StoredNetworks,
    add_networks,
    encode_fit,
    new_network,
    read_networks,
    without_samples,
)
from transnet._store.pairs import rests_on_sources
