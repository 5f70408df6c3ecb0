"""Where the table lies in a grid: below its titles and descriptions, and above its notes."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.grid import Grid
from ordfuse.files.layout.header import find_header, top_rows
from ordfuse.files.layout.prose import description_rows, note_rows
from ordfuse.files.request import Request
from ordfuse.files.values.apostrophes import unguarded
from ordfuse.files.values.numbers import is_number
from ordfuse.model.data.columns import Codes
from ordfuse.model.data.provenance import Kind, Remark

ROW_NAMES = "row names"

_ROW_HEADING = re.compile(r"(.*[ _.])?(id|name|no|nr|row|subject)", re.IGNORECASE)


@dataclass
class Layout:
    """The rows that are left, and the remarks on those that were left out."""

    body: Grid
    names: dict[int, str] = field(default_factory=dict)  # by the column's position
    remarks: list[Remark] = field(default_factory=list)

    def leave_out(self, kind: Kind, rows: Codes | range | list[int]) -> None:
        if len(rows):
            lines = self.body.lines[rows].tolist()
            self.remarks.append(Remark.on_lines(kind, lines, self.body.unit))
            self.body = self.body[np.delete(np.arange(len(self.body)), rows)]


def find_table(grid: Grid, request: Request) -> Layout:
    """The columns' names, and the rows below them that are neither empty nor about the table."""
    layout = Layout(grid)
    if len(skip := request.options.skip):
        if max(skip) > grid.lines[-1]:
            last = f"the last {grid.unit} is {grid.lines[-1]}"
            raise OrdfuseError(Mention("skip"), f" names {grid.unit} {max(skip)}, but {last}.")
        layout.leave_out("skipped", np.flatnonzero(np.isin(grid.lines, list(skip))))
    filled = layout.body.has_content(range(grid.width))
    if not filled.any():
        raise OrdfuseError("The file is empty.")
    if not filled.all():
        layout.body = layout.body[filled]

    top = top_rows(layout.body)
    titles = find_header(layout.body, top, request.named)
    layout.leave_out("title", range(titles))
    header, line, length = top[titles], layout.body.lines[0], int(layout.body.lengths[0])
    layout.body = layout.body[1:]
    layout.leave_out("second_header", description_rows(layout.body, top[titles:], request))
    layout.leave_out("repeated_header", _repeated_headers(layout.body, header))
    layout.leave_out("note", note_rows(layout.body, header))
    body = layout.body
    if not len(body):
        raise OrdfuseError(f"The file has no rows below its column names on {grid.unit} {line}.")

    if _has_row_names(body, header, length):
        header, length = [ROW_NAMES, *header[:-1]], length + 1
        layout.remarks.append(Remark("row_names"))
    _check_lengths(body, header, length)
    for position, name in enumerate(header):
        if name or body.has_content(range(position, position + 1)).any():
            layout.names[position] = unguarded(name) or f"column {position + 1}"
    return layout


def _repeated_headers(body: Grid, header: list[str]) -> list[int]:
    """The rows that repeat the header, as where files were pasted one below the other."""
    named = [position for position, name in enumerate(header) if name]
    if len(named) < 2 or not len(body):
        return []
    names = [header[position] for position in named]
    # Numbers sort before names, which rules them out far more quickly than a look-up.
    may_be_name = pc.greater_equal(body.column(named[0]), min(names))
    rows = np.asarray(pc.indices_nonzero(may_be_name), dtype=np.intp)
    spellings = pa.array([*names, *(f"\ufeff{name}" for name in names)])  # after a byte-order mark
    rows = rows[np.asarray(pc.is_in(body[rows].column(named[0]), spellings), dtype=np.bool_)]
    repeats = []
    for row, cells in zip(rows.tolist(), body[rows].cells(), strict=True):
        if cells == header:
            repeats.append(row)
        elif sorted(cells) == sorted(header) and 2 * len(rows) < len(body):
            raise OrdfuseError(
                f"{body.unit.capitalize()} {body.lines[row]} has the column names in another "
                "order. Give the rows below it the order of those above."
            )
    return repeats


def _has_row_names(body: Grid, header: list[str], length: int) -> bool:
    """Whether the header, of `length` cells, lacks just the first name, as R writes it."""
    has_heading = not body.quotes_names and _ROW_HEADING.fullmatch(header[0])
    if has_heading or not (body.lengths == length + 1).all():
        return False
    if not body.has_content(range(length, length + 1)).any():  # only a trailing separator
        return False
    names = body.column(0).fill_null("").to_pylist()
    are_row_numbers = names == [str(row + 1) for row in range(len(names))]
    are_words = not any(map(is_number, names[:100]))
    return len(set(names)) == len(names) and (body.quotes_names or are_row_numbers or are_words)


def _check_lengths(body: Grid, header: list[str], length: int) -> None:
    """Refuse a row with a cell too many or too few, whose values are under the wrong names."""
    width = max(position for position, name in enumerate(header) if name) + 1
    wrong = (body.lengths < width) | body.has_content(range(length, body.width))
    if wrong.any():
        first = int(wrong.argmax())
        raise OrdfuseError(
            f"Line {body.lines[first]} does not have one cell per column: it has "
            f"{body.lengths[first]} and the header has {width}. Mend that line, leave it out with ",
            Mention("skip"),
            ", or name the character between cells with the option ",
            Mention("separator"),
            ".",
        )
