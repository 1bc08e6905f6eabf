"""Prepare expression data for a network."""

from transnet.pp._combine import combine
from transnet.pp._filters import drop_missing, filter_genes
from transnet.pp._normalize import normalize
from transnet.pp._pseudobulk import pseudobulk
from transnet.pp._select_gene_set import select_gene_set

__all__ = ["combine", "drop_missing", "filter_genes", "normalize", "pseudobulk", "select_gene_set"]
