"""Where the table lies in a grid: below its titles and descriptions, and above its notes."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.files.grid import Grid
from ordfuse.files.layout.header import find_header, top_rows
from ordfuse.files.request import Request
from ordfuse.files.values.apostrophes import unguarded
from ordfuse.files.values.numbers import GAPS_AMONG_NUMBERS, is_number
from ordfuse.model.data.answer_codes import is_no_answer
from ordfuse.model.data.columns import Codes
from ordfuse.model.data.labels import meant_by, spelling_key
from ordfuse.model.data.provenance import Kind, Remark

ROW_NAMES = "row names"

_MOST_NOTES = 30
_NEARBY_ROWS = 100
_PROSE = re.compile(r".*[^\W\d].*")
_ROW_HEADING = re.compile(r"(.*[ _.])?(id|name|no|nr|row|subject)", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d\.?")
_DIGIT = re.compile(r"\d")
_CAPTION = re.compile(r"©|((data )?sources?|(foot)?notes?|quelle|fuente|fonte) ?: ", re.IGNORECASE)
_SENTENCE = re.compile(r"([*#]+ |[†‡]).*|\S+ .+ [a-z]{3,}\.", re.DOTALL)  # or a footnote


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


def lay_out(grid: Grid, request: Request) -> Layout:
    """The rows below the header that are neither empty nor text about the table."""
    layout, skip = Layout(grid), request.options.skip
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
    at = find_header(layout.body, top, request.named)
    layout.leave_out("title", range(at))
    header, line, length = top[at], layout.body.lines[0], int(layout.body.lengths[0])
    layout.body = layout.body[1:]
    layout.leave_out("second_header", range(_descriptions(layout.body, top[at:], request)))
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


def _descriptions(body: Grid, top: list[list[str]], request: Request) -> int:
    """How many rows below the names describe the columns, as questions or units do."""
    header, *rows = top
    for at, row in enumerate(rows[:3]):
        if row[0].startswith('{"ImportId"'):  # Qualtrics
            return at + 1
    if len(rows) < 3:
        return 0
    if header[0] == "StartDate" and rows[0][0] == "Start Date":  # its workbooks have no such row
        return 1
    if not rows[0][0] and {"Response", "Open-Ended Response"} & set(rows[0]):  # SurveyMonkey
        return int(header[0].replace("_", " ").lower() == "respondent id")
    columns = [(name, first, rest) for name, first, *rest in zip(*top, strict=True) if first]
    codes = [code for name in [*header, *request.named] for code in request.missing(name)]
    if meant_by(codes, rows[0]) or any(_is_answer(first, rest) for _, first, rest in columns):
        return 0
    unlike = [(name, rest) for name, first, rest in columns if _is_unlike(name, first, rest)]
    # Units differ, while a respondent who would not say repeats one word.
    units = {first for _, first, rest in columns if _holds_numbers(rest)}
    questions = sum(first.endswith("?") for _, first, _ in columns)
    if len(unlike) == len(columns) and (len(units) > 1 or 2 * questions >= len(columns) > 1):
        return 1
    worded = [name for name, rest in unlike if not _holds_numbers(rest)]
    if 2 * len(unlike) > len(columns) and worded and not request.is_text(worded[0]):
        cells = listing([first for _, first, _ in columns], 3)
        raise request.question(body, [0], f"{cells}, may describe the columns", worded[:1])
    return 0


def _is_answer(text: str, rest: list[str]) -> bool:
    declines = is_no_answer(text) and text.count(" ") < 4 and not text.endswith("?")
    return declines or text in rest or text in GAPS_AMONG_NUMBERS or is_number(text)


def _is_unlike(name: str, text: str, rest: list[str]) -> bool:
    """Whether a cell is a question, its column's name again, or of another form than the rest."""
    values = [each for each in rest if each]
    if _holds_numbers(values):
        return not _DIGIT.search(text[:2])
    return bool(values) and (
        spelling_key(text) == spelling_key(name.replace("_", " "))
        or (text[-1] in "?:" and not any(each[-1] in "?:" for each in values))
        or (not _DIGIT.search(text) and all(map(_DIGIT.search, values)))
        or text.count(" ") > 1 + max(each.count(" ") for each in values)
        or min(Counter(values).values()) > 2  # the only label that occurs once
    )


def _holds_numbers(texts: list[str]) -> bool:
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
    rows, named, count = last.cells(), sum(map(bool, header)), 0
    # After an empty line, in a table that has no others.
    set_off = np.cumsum(np.diff(last.lines, prepend=last.lines[:1]) > 1) > 0
    set_off &= set_off.sum() <= min(_MOST_NOTES, len(rows) / 2)
    for at in range(len(rows) - 1, max(0, len(rows) - 1 - _MOST_NOTES), -1):
        if not _is_note(rows[at], rows[:at], header, set_off[at], last.lengths[at] < named):
            break
        count += 1
    return range(len(body) - count, len(body))


def _is_note(
    row: list[str], above: list[list[str]], header: list[str], set_off: bool, is_short: bool
) -> bool:
    """A name may be long or have a colon, so the row's place or the rest of it must speak too."""
    (at, text), *others = ((at, cell) for at, cell in enumerate(row) if cell)
    column = [cells[at] for cells in above if sum(map(bool, cells)) > 1]
    if not any(header[place] for place, _ in [(at, text), *others]):
        return not any(column)  # beside the table
    if sum(map(bool, header)) < 2 or text in column or not _PROSE.match(text):
        return False
    # Commas may have split a note, and set a year apart.
    if any(is_number(x) and not _YEAR.fullmatch(x) for _, x in others):
        return False
    is_alone = is_short or not others
    for form in [_CAPTION.match, _SENTENCE.fullmatch] if is_alone else [_CAPTION.match]:
        if form(text) and not any(map(form, column)):
            return True
    is_prose = text.count(" ") > 2 or (not others and (": " in text or text[0] in "*#"))
    is_foreign = is_short or all(_DIGIT.search(each) for each in column if each)
    return is_alone and ((set_off and (is_short or " " in text)) or (is_foreign and is_prose))


def _has_row_names(body: Grid, header: list[str], length: int) -> bool:
    """Whether the one name that the header lacks is the first, and not the last."""
    has_heading = not body.quotes_names and _ROW_HEADING.fullmatch(header[0])
    if has_heading or not (body.lengths == length + 1).all():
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
            f"{body.lengths[first]} and the header has {named}. Mend that line, leave it out with ",
            Mention("skip"),
            ", or name the character between cells with the option ",
            Mention("separator"),
            ".",
        )
