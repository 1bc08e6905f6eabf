"""An AnnData as groups of arrays."""

# These names are all that the rest of transnet uses.
# ruff: noqa: F401

from transnet._study.loading import (
    COMPARABLE,
    Loaded,
    check_memory,
    load,
    load_together,
    read_samples,
    sample_names,
    with_every_sample,
)
from transnet._study.roles import Roles, assign_roles, check_has_sources
from transnet._study.scope import GeneLists, gene_lists, genes_around, related_genes
from transnet._study.stored import changed_groups, has_data, is_outdated, origin_of, reopen, reopen_comparison
from transnet._study.study import Study
