"""Lists and ranges as they stand in a sentence."""

from collections.abc import Collection, Iterable


def joined(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def were(names: Collection[str]) -> str:
    return "was" if len(names) == 1 else "were"


def span(values: Iterable[float]) -> str:
    low, high = (round(end(values)) for end in (min, max))
    return str(low) if low == high else f"{low} to {high}"
