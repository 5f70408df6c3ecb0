"""Text that a terminal shows and never obeys."""

import re
import textwrap
from collections.abc import Sequence

LINE_WIDTH = 100
_LONG_NAME = 40

# Control codes, line separators, lone surrogates, the marks that reverse the text after them, and
# the two codes that XML forbids.
_UNPRINTABLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def printable(text: str, keep: str = "") -> str:
    """`text` on one line, with control characters but those in `keep` as Python escapes."""
    pattern = f"{_UNPRINTABLE}(?<![{keep}])" if keep else _UNPRINTABLE
    return re.sub(pattern, lambda match: ascii(match.group())[1:-1], text)


def wrap(text: str, marker: str = "") -> str:
    """Break between words, with `marker` hanging before the first line."""
    return textwrap.fill(
        text,
        LINE_WIDTH,
        initial_indent=marker,
        subsequent_indent=" " * len(marker),
        break_long_words=False,
        break_on_hyphens=False,
    )


def align(header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[bool]) -> str:
    """Columns padded by their width on screen. No cell is ever cut short.

    In a table that is too wide, a long name stands on a line of its own above its rows.
    """
    from rich.cells import cell_len

    def widths_of(rows: Sequence[Sequence[str]]) -> list[int]:
        return [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]

    widths, long_names = widths_of(rows), [""] * len(rows)
    if sum(widths) + 2 * (len(widths) - 1) > LINE_WIDTH and not all(right):
        names = right.index(False)  # the first column of text
        rows = shortened = [list(row) for row in rows]
        for number, row in enumerate(shortened):
            if cell_len(row[names]) > _LONG_NAME:
                long_names[number], row[names] = row[names], ""
        widths = widths_of(rows)

    def line(cells: Sequence[str]) -> str:
        padded = []
        for cell, width, to_right in zip(cells, widths, right, strict=True):
            gap = " " * (width - cell_len(cell))
            padded.append(gap + cell if to_right else cell + gap)
        return "  ".join(padded).rstrip()

    lines = [line(header), line(["-" * width for width in widths])] if any(header) else []
    for cells, name, name_before in zip(rows, long_names, ["", *long_names], strict=False):
        if name and name != name_before:
            lines.append(wrap(name))
        lines.append(line(cells))
    return "\n".join(lines)
