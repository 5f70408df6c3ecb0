"""Rows that hold words about the table: questions or units below its header, notes at its end.

A row below the header goes if every cell is unlike its column and it holds units or questions, or
if Qualtrics or SurveyMonkey wrote it. If only most cells are unlike, the user is asked. A row with
a number, a missing code or a word such as "Refused" is data.
"""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ordfuse.errors import listing
from ordfuse.files.grid import Grid
from ordfuse.files.request import Request
from ordfuse.files.values.numbers import GAPS_AMONG_NUMBERS, are_numbers, is_number
from ordfuse.model.data.answer_codes import is_no_answer
from ordfuse.model.data.labels import meant_by, spelling_key

_MOST_NOTES = 30
_NEARBY_ROWS = 100  # the last rows, with which a note is compared
_LETTER = re.compile(r".*[^\W\d]")
_YEAR = re.compile(r"(19|20)\d\d\.?")
_DIGIT = re.compile(r"\d")
_CAPTION = re.compile(r"©|((data )?sources?|(foot)?notes?|quelle|fuente|fonte) ?: ", re.IGNORECASE)
_SENTENCE = re.compile(r"([*#]+ |[†‡]).*|\S+ .+ [a-z]{3,}\.", re.DOTALL)  # or a footnote


class _Column(NamedTuple):
    name: str
    first: str  # the cell below the name, which is not empty
    rest: list[str]  # some cells below that

    def starts_with_an_answer(self) -> bool:
        first = self.first
        declines = is_no_answer(first) and first.count(" ") < 4 and not first.endswith("?")
        return declines or first in self.rest or first in GAPS_AMONG_NUMBERS or is_number(first)

    def starts_oddly(self) -> bool:
        """Whether the first cell is a question, the name again, or unlike the rest in form."""
        first, values = self.first, [text for text in self.rest if text]
        if are_numbers(values):
            return not _DIGIT.search(first[:2])
        return bool(values) and (
            spelling_key(first) == spelling_key(self.name.replace("_", " "))
            or (first[-1] in "?:" and not any(text[-1] in "?:" for text in values))
            or (not _DIGIT.search(first) and all(map(_DIGIT.search, values)))
            or first.count(" ") > 1 + max(text.count(" ") for text in values)
            or min(Counter(values).values()) > 2  # the only label that occurs once
        )


def description_rows(body: Grid, top: list[list[str]], request: Request) -> range:
    """The first rows of `body`, if they describe the columns. `top` starts with the header."""
    header, *rows = top
    if count := _rows_of_survey_tool(header, rows):
        return range(count)
    if len(rows) < 3:
        return range(0)
    columns = [_Column(name, first, rest) for name, first, *rest in zip(*top, strict=True) if first]
    codes = [code for name in [*header, *request.named] for code in request.missing(name)]
    if meant_by(codes, rows[0]) or any(column.starts_with_an_answer() for column in columns):
        return range(0)
    odd = [column for column in columns if column.starts_oddly()]
    # Units differ, while a respondent who would not say repeats one word.
    units = {column.first for column in columns if are_numbers(column.rest)}
    questions = sum(column.first.endswith("?") for column in columns)
    if len(odd) == len(columns) and (len(units) > 1 or 2 * questions >= len(columns) > 1):
        return range(1)
    of_labels = [column.name for column in odd if not are_numbers(column.rest)]
    if 2 * len(odd) > len(columns) and of_labels and not request.is_text(of_labels[0]):
        cells = listing([column.first for column in columns], 3)
        raise request.doubtful_rows(body, [0], f"{cells}, may describe the columns", of_labels[:1])
    return range(0)


def _rows_of_survey_tool(header: list[str], rows: list[list[str]]) -> int:
    """How many rows of descriptions Qualtrics or SurveyMonkey has put below the header."""
    for count, row in enumerate(rows[:3], 1):
        if row[0].startswith('{"ImportId"'):  # Qualtrics' last such row, which its workbooks lack
            return count
    if len(rows) < 3:
        return 0
    is_qualtrics = header[0] == "StartDate" and rows[0][0] == "Start Date"
    is_survey_monkey = (
        header[0].replace("_", " ").lower() == "respondent id"
        and not rows[0][0]
        and ("Response" in rows[0] or "Open-Ended Response" in rows[0])
    )
    return int(is_qualtrics or is_survey_monkey)


def note_rows(body: Grid, header: list[str]) -> range:
    """The last rows of `body`, if they hold sentences and not values."""
    last = body[-_NEARBY_ROWS:]
    rows = last.cells()
    is_short = last.lengths < sum(map(bool, header))
    # A few rows are set off by an empty line, in a table that has no others.
    is_set_off = np.cumsum(np.diff(last.lines, prepend=last.lines[:1]) > 1) > 0
    is_set_off &= is_set_off.sum() <= min(_MOST_NOTES, len(rows) / 2)
    notes = 0
    for row in reversed(range(1, len(rows))[-_MOST_NOTES:]):
        if not _is_note(rows[row], rows[:row], header, is_set_off[row], is_short[row]):
            break
        notes += 1
    return range(len(body) - notes, len(body))


def _is_note(
    row: list[str], above: list[list[str]], header: list[str], is_set_off: bool, is_short: bool
) -> bool:
    """A name may be long or have a colon, so the row's place or shape must speak for a note too."""
    filled = [position for position, cell in enumerate(row) if cell]
    text, *others = (row[position] for position in filled)
    column = [cells[filled[0]] for cells in above if sum(map(bool, cells)) > 1]
    if not any(header[position] for position in filled):  # it stands beside the table
        return not any(column)
    if sum(map(bool, header)) < 2 or text in column or not _LETTER.match(text):
        return False
    # Commas may have split a note, and set a year apart.
    if any(is_number(cell) and not _YEAR.fullmatch(cell) for cell in others):
        return False
    if _CAPTION.match(text) and not any(map(_CAPTION.match, column)):
        return True
    if others and not is_short:
        return False
    if _SENTENCE.fullmatch(text) and not any(map(_SENTENCE.fullmatch, column)):
        return True
    if is_set_off and (is_short or " " in text):
        return True
    is_prose = text.count(" ") > 2 or (not others and (": " in text or text[0] in "*#"))
    return is_prose and (is_short or all(_DIGIT.search(cell) for cell in column if cell))
