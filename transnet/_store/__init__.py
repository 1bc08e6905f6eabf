"""What transnet keeps in `uns`, as typed objects. No other code knows the format, which docs/stored-format.md gives."""

from transnet._store.comparisons import (
    StoredComparison,
    describe_groups,
    read_comparison,
    read_comparisons,
    write_comparison,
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
    read_table,
    write_table,
)
from transnet._store.modules import MODULES, UNASSIGNED, StoredModules, TargetModules, add_modules, read_modules
from transnet._store.networks import (
    StoredNetwork,
    StoredNetworks,
    add_networks,
    new_network,
    read_networks,
    rests_on_sources,
    without_samples,
)
from transnet._store.sharing import SHARING, StoredSharing, read_sharing, sharing_kinds, write_sharing

__all__ = [
    "DIFFERENCES",
    "EVALUATION",
    "MODULES",
    "NETWORKS",
    "SHARING",
    "UNASSIGNED",
    "Entry",
    "Genes",
    "StoredComparison",
    "StoredModules",
    "StoredNetwork",
    "StoredNetworks",
    "StoredSharing",
    "StoredTable",
    "TargetModules",
    "add_modules",
    "add_networks",
    "check_writable",
    "derived_key",
    "describe_groups",
    "fdr_levels",
    "keys_holding",
    "new_network",
    "origin",
    "read_comparison",
    "read_comparisons",
    "read_modules",
    "read_networks",
    "read_sharing",
    "read_table",
    "rests_on_sources",
    "sharing_kinds",
    "without_samples",
    "write_comparison",
    "write_sharing",
    "write_table",
    "written_by",
]
