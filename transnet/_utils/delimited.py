"""Lines of delimited text to cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence

# A quoted cell may go on over this many lines.
LONGEST_CELL = 100
MISSING = frozenset(["", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "-", "."])
NUMBER = re.compile(r"[-+]?(?:[\d.,]*\d[\d.,]*(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^\s;|,])"[^"]*(""[^"]*)*"(?![^\s;|,])')


def separator_of(lines: Sequence[str]) -> str:
    """The separator that gives the most lines one width. A tie goes to the tab, or to the most cells of numbers.

    >>> separator_of(["gene;a", "TP53;1,5"]), separator_of(["gene,a", "TP53|7157,1.5"]), separator_of(["TP53|7157 1 2"])
    (';', ',', ' ')
    """

    def agreement(separator: str) -> int:
        return max((count for width, count in _widths(rows, separator).items() if width > 1), default=0)

    def numbers(separator: str) -> int:
        return sum(bool(NUMBER.fullmatch(cell.strip())) for cell in rows[-1].split(separator))

    rows = _without_quoted(lines)
    agreements = {separator: agreement(separator) for separator in "\t;|, "}
    best = max("\t;|,", key=agreements.__getitem__)
    # Spaces also stand between words, so they need a clear lead.
    if 2 * agreements[best] < agreements[" "]:
        return " "
    return best if best == "\t" else max((s for s in ";|, " if agreements[s] >= agreements[best]), key=numbers)


def _without_quoted(lines: Sequence[str]) -> list[str]:
    """The rows that are not empty, with a mark for each quoted cell."""
    return _QUOTED.sub("_", "\n".join(filter(str.strip, lines))).split("\n")


def _widths(rows: Sequence[str], separator: str) -> Counter[int]:
    return Counter(len(row.split()) if separator == " " else row.count(separator) + 1 for row in rows)


def split_lines(lines: Sequence[str], separator: str, name: str) -> list[list[str]]:
    """The cells of a few rows of any widths, with single spaces between words and none around them."""
    widths = _widths(_without_quoted(lines), separator)
    rows = cells_by_line(lines, separator, max(widths, key=widths.__getitem__, default=1), name)
    return [[" ".join(cell.split()) for cell in cells] for cells in rows]


def cells_by_line(lines: Sequence[str], separator: str, width: int, name: str) -> Iterator[list[str]]:
    """The cells of each line of a table that is `width` wide. A row of several lines stands on its last."""
    end = -1
    while (start := end + 1) < len(lines):
        end = _end_of_row(lines, start, separator, width)
        yield from [[""]] * (end - start)
        row = " ".join(lines[start : end + 1])
        row = " ".join(row.split()) if separator == " " else row
        if '"' not in row:
            yield row.split(separator)
        elif _has_open_quote(row):
            yield [cell if _has_open_quote(cell) else cell.strip('" ') for cell in row.split(separator)]
        else:
            try:
                yield next(csv.reader([row], delimiter=separator, skipinitialspace=True))
            except csv.Error as error:
                raise ValueError(f"Cannot read {name} as a table: {error}.") from None


def _end_of_row(lines: Sequence[str], start: int, separator: str, width: int) -> int:
    """The line that closes a quote. One that would swallow whole rows is only text, as in 5" tip."""
    if not _has_open_quote(lines[start]) or not re.search(r'(?<![^\s;|,])"', _QUOTED.sub("_", lines[start])):
        return start
    following = range(start + 1, min(start + LONGEST_CELL, len(lines)))
    end = next((k for k in following if _has_open_quote(lines[k])), start)
    is_row = [
        line.count(separator) >= width - 1 and separator in line.strip(separator) for line in lines[start : end + 1]
    ]
    return start if any(is_row[1:-1]) or (is_row[0] and is_row[-1]) else end


def _has_open_quote(text: str) -> bool:
    return text.count('"') % 2 == 1
