"""Gene sets: where they come from, and which genes of the data they name."""
