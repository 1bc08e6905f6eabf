"""From an AnnData and options to prepared groups."""
