"""What transnet keeps in `uns`, as typed objects. No other code knows the format, which docs/stored-format.md gives."""

from transnet._store.entries import DIFFERENCES, EVALUATION, NETWORKS, Genes, check_writable
from transnet._store.networks import StoredNetwork, StoredNetworks, add_networks, new_network, read_networks
from transnet._store.tables import StoredTable, read_table, write_differences, write_table

__all__ = [
    "DIFFERENCES",
    "EVALUATION",
    "NETWORKS",
    "Genes",
    "StoredNetwork",
    "StoredNetworks",
    "StoredTable",
    "add_networks",
    "check_writable",
    "new_network",
    "read_networks",
    "read_table",
    "write_differences",
    "write_table",
]
