"""The third stage: pairs of genes are tested."""
