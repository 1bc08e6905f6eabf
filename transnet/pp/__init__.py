"""Prepare expression data for a network."""

from transnet.pp._combine import combine
from transnet.pp._filters import drop_missing, filter_genes, select_gene_set
from transnet.pp._normalize import normalize
from transnet.pp._pseudobulk import pseudobulk

__all__ = ["combine", "drop_missing", "filter_genes", "normalize", "pseudobulk", "select_gene_set"]
