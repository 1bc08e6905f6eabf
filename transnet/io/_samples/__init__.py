"""The tables that describe samples and donors, and the choice of groups from them."""
