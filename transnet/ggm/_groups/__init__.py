"""The first stage: each group's samples are prepared on their own."""
