"""The second stage: the precision matrix is estimated."""
