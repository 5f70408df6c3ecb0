"""Where the table lies in a grid: below its titles and descriptions, and above its notes."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.grid import Grid
from ordfuse.files.header import find_header, top_rows
from ordfuse.files.numbers import GAPS_AMONG_NUMBERS, is_number
from ordfuse.files.writing import unguarded
from ordfuse.model.columns import Codes
from ordfuse.model.provenance import Kind, Remark

ROW_NAMES = "row names"

_MOST_NOTES = 30
_NEARBY_ROWS = 100
_PROSE = re.compile(r".*[^\W\d].*")
_ROW_HEADING = re.compile(r"(.*[ _.])?(id|name|no|nr|row|subject)", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d\.?")
_CAPTION = re.compile(r"[*#†©].*|[^\W\d][\w ]*: .*", re.DOTALL)


@dataclass
class Layout:
    """The rows that are left, and what was said of the others."""

    body: Grid
    names: dict[int, str] = field(default_factory=dict)  # by the column's place
    remarks: list[Remark] = field(default_factory=list)

    def leave_out(self, kind: Kind, rows: Codes | range | list[int]) -> None:
        if len(rows):
            lines = self.body.lines[rows].tolist()
            self.remarks.append(Remark.on_lines(kind, lines, self.body.unit))
            self.body = self.body[np.delete(np.arange(len(self.body)), rows)]


def lay_out(grid: Grid, wanted: Collection[str], skip: Collection[int]) -> Layout:
    """The rows below the header that are neither empty nor text about the table."""
    layout = Layout(grid)
    if len(skip):
        if max(skip) > grid.lines[-1]:
            last = f"the last {grid.unit} is {grid.lines[-1]}"
            raise OrdfuseError(Mention("skip"), f" names {grid.unit} {max(skip)}, but {last}.")
        layout.leave_out("skipped", np.flatnonzero(np.isin(grid.lines, list(skip))))
    filled = layout.body.has_content(range(grid.width))
    if not filled.any():
        raise OrdfuseError("The file is empty.")
    layout.body = layout.body if filled.all() else layout.body[filled]
    top = top_rows(layout.body)
    at = find_header(layout.body, top, wanted)
    layout.leave_out("title", range(at))
    header, line, length = top[at], layout.body.lines[0], int(layout.body.lengths[0])
    layout.body = layout.body[1:]
    layout.leave_out("second_header", range(_descriptions(header, top[at + 1 :])))
    layout.leave_out("repeated_header", _repeats(layout.body, header))
    layout.leave_out("note", _notes(layout.body, header))
    if not len(body := layout.body):
        raise OrdfuseError(f"The file has no rows below its column names on {grid.unit} {line}.")

    if _has_row_names(body, header, length):
        header, length = [ROW_NAMES, *header[:-1]], length + 1
        layout.remarks.append(Remark("row_names"))
    _check_lengths(body, header, length)
    layout.names = {
        at: unguarded(name) or f"column {at + 1}"
        for at, name in enumerate(header)
        if name or body.has_content(range(at, at + 1)).any()
    }
    return layout


def _descriptions(header: list[str], rows: list[list[str]]) -> int:
    """How many rows below the names describe the columns, as questions or units do."""
    for at, row in enumerate(rows[:3]):
        if row[0].startswith('{"ImportId"'):  # Qualtrics
            return at + 1
    if len(rows) < 3:
        return 0
    if header[0] == "StartDate" and rows[0][0] == "Start Date":  # its workbooks have no such row
        return 1
    if not rows[0][0] and {"Response", "Open-Ended Response"} & set(rows[0]):  # SurveyMonkey
        return int(header[0].replace("_", " ").lower() == "respondent id")
    columns = [(first, rest) for first, *rest in zip(*rows, strict=True)]
    if any(first and first in rest for first, rest in columns):
        return 0
    above_numbers = [first for first, rest in columns if _holds_numbers(rest)]
    # A respondent who refused everything would repeat one word.
    words = {text for text in above_numbers if _is_word(text)}
    return int(len(words) == len(above_numbers) > 1)


def _is_word(text: str) -> bool:
    return bool(text) and text not in GAPS_AMONG_NUMBERS and not any(map(str.isdigit, text[:2]))


def _holds_numbers(texts: Collection[str]) -> bool:
    values = [text for text in texts if text and text not in GAPS_AMONG_NUMBERS]
    return bool(values) and all(map(is_number, values))


def _repeats(body: Grid, header: list[str]) -> list[int]:
    """Where files were pasted one below the other."""
    named = [at for at, name in enumerate(header) if name]
    if len(named) < 2 or not len(body):
        return []
    names = [header[at] for at in named]
    first = body.column(named[0])
    # Numbers sort before names, which rules them out far more quickly than a look-up.
    rows = np.asarray(pc.indices_nonzero(pc.greater_equal(first, min(names))), dtype=np.intp)
    spellings = pa.array([*names, *(f"\ufeff{name}" for name in names)])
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


def _notes(body: Grid, header: list[str]) -> range:
    """The last rows, if they hold a sentence and not values."""
    last = body[-_NEARBY_ROWS:]
    rows, count = last.cells(), 0
    named = sum(map(bool, header))
    while count < min(_MOST_NOTES, len(rows) - 1) and _is_note(
        rows[-1 - count], rows[: -1 - count], header, named
    ):
        count += 1
    return range(len(body) - count, len(body))


def _is_note(row: list[str], above: list[list[str]], header: list[str], named: int) -> bool:
    (at, text), *others = ((at, cell) for at, cell in enumerate(row) if cell)
    column = [cells[at] for cells in above if sum(map(bool, cells)) > 1]
    if not any(header[place] for place, _ in [(at, text), *others]):
        return not any(column)  # beside the table
    if named < 2 or text in column or not _PROSE.match(text):
        return False
    if _CAPTION.fullmatch(text) and not any(map(_CAPTION.fullmatch, column)):
        # Commas may have split it, and set a year apart.
        return not any(is_number(x) and not _YEAR.fullmatch(x) for _, x in others)
    # Alone in its row, and unlike the names or identifiers above it.
    return not others and text.count(" ") > max((x.count(" ") for x in column), default=0)


def _has_row_names(body: Grid, header: list[str], length: int) -> bool:
    """Whether the one name that the header lacks is the first, and not the last."""
    if not (body.lengths == length + 1).all() or (
        not body.quotes_names and _ROW_HEADING.fullmatch(header[0])
    ):
        return False
    if not body.has_content(range(length, length + 1)).any():  # only a trailing separator
        return False
    names = body.column(0).fill_null("").to_pylist()
    counted = names == [str(row + 1) for row in range(len(names))]
    worded = not any(map(is_number, names[:_NEARBY_ROWS]))
    return len(set(names)) == len(names) and (body.quotes_names or counted or worded)


def _check_lengths(body: Grid, header: list[str], length: int) -> None:
    """A row with a cell too many or too few has its values under the wrong names."""
    named = max(at for at, name in enumerate(header) if name) + 1
    wrong = (body.lengths < named) | body.has_content(range(length, body.width))
    if wrong.any():
        first = int(wrong.argmax())
        raise OrdfuseError(
            f"Line {body.lines[first]} does not have one cell per column: it has "
            f"{body.lengths[first]} and the header has {named}. Mend that line, leave it out with "
            "the option ",
            Mention("skip"),
            ", or name the character between cells with the option ",
            Mention("separator"),
            ".",
        )
