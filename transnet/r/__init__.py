"""Run the Trans-CLIME authors' R code through rpy2, and check transnet against it. R starts on first use."""

from transnet.r._cross_check import CrossCheck, cross_check
from transnet.r._run_authors import AuthorsFit, run_authors

__all__ = ["AuthorsFit", "CrossCheck", "cross_check", "run_authors"]
