"""Read expression data and gene sets, and write results."""

from transnet.io._download_go import download_go
from transnet.io._read_expression import read_expression
from transnet.io._read_gene_sets import read_gene_sets
from transnet.io._read_gtex import read_gtex
from transnet.io._write_network import write_network
from transnet.io._write_report import write_report

__all__ = ["download_go", "read_expression", "read_gene_sets", "read_gtex", "write_network", "write_report"]
