"""Which row of a grid names the columns, and which of them the user means."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np

from ordfuse.errors import Mention, OrdfuseError, listing, suggestion
from ordfuse.files.grid import Grid
from ordfuse.model.data.labels import spelling_key

_NUMBER_BUT_NO_YEAR = re.compile(r"(?!(?:19|20)\d\d$)[+-]?\d+(?:[.,]\d+)?")
_SEARCHED_ROWS = 200
_SEARCHED_CELLS = 500_000


class NoColumnError(OrdfuseError):
    """The file lacks the column `name`, and has the columns `in_file`."""

    name: str
    in_file: Sequence[str]


def top_rows(grid: Grid) -> list[list[str]]:
    """The cells among which the header is sought."""
    return grid[: min(_SEARCHED_ROWS, _SEARCHED_CELLS // grid.width)].cells()


def find_header(grid: Grid, top: list[list[str]], wanted: Collection[str]) -> int:
    """The header's position in a grid that has no empty rows."""
    words = [name for name in wanted if not _NUMBER_BUT_NO_YEAR.fullmatch(name)]
    if len(words) < len(wanted):  # a column's number is likelier a value in some row than a name
        with suppress(OrdfuseError):
            return find_header(grid, top, words)
    named = _row_naming(top, wanted)
    if named is not None:
        return named
    # R's write.table gives the rows' names no heading, so that its header is one cell short.
    if len(top) > 1 and grid.lengths[0] + 1 == grid.lengths[1] > 2 and _numbers_in(top[1]):
        return 0
    row = _first_full_row(top)
    numbers = _numbers_in(top[row])
    if 2 * numbers >= sum(map(bool, top[row])) or (numbers and row):
        raise OrdfuseError(
            f"No row with a name for every column was found: {grid.unit} {grid.lines[row]} "
            "already holds data. Put the column names above it, or leave it out with ",
            Mention("skip"),
            ".",
        )
    return row


def may_hold(grid: Grid, wanted: Collection[str]) -> bool:
    """Whether the top of a grid looks like a table, and one with those columns."""
    top = top_rows(grid)
    if len(wanted) > 1:
        return _row_naming(top, wanted) is not None
    return sum(sum(map(bool, row)) > 1 for row in top) > 1


def match_names(in_file: Sequence[str], wanted: Collection[str]) -> list[str]:
    """The file's names, with the wanted ones spelled as the user spells them."""
    exact, alike, asked = defaultdict(list), defaultdict(list), set(wanted)
    for position, name in enumerate(in_file):
        exact[name].append(position)
        if name not in asked:
            alike[_name_key(name)].append(position)
    names = list(in_file)
    for name in wanted:
        positions = exact[name] or alike.pop(_name_key(name), [])
        if not positions:
            hint = suggestion(name, in_file) or f" Its columns are {listing(in_file, 20)}."
            error = NoColumnError(f"The file has no column {name!r}.{hint}")
            error.name, error.in_file = name, in_file
            raise error
        if len(positions) > 1:
            raise OrdfuseError(f"The file has {len(positions)} columns named {name!r}. Rename one.")
        names[positions[0]] = name
    return names


def columns_meant(name: str, in_file: Sequence[str]) -> list[int]:
    """The positions of the columns that have this name, or else this number, or else this part.

    A part starts where a word does, so that "age" is never taken for "wage".
    """
    key, keys = _name_key(name), list(map(_name_key, in_file))
    if name in in_file:
        return [in_file.index(name)]
    if key in keys:
        return [position for position, other in enumerate(keys) if other == key]
    if name.isascii() and name.isdecimal():
        return [position for position in range(len(in_file)) if str(position + 1) == name]
    part = re.compile(rf"(?<![a-z\d]){re.escape(key)}")
    return [position for position, other in enumerate(keys) if key and part.search(other)]


def _name_key(name: str) -> str:
    return spelling_key(name.replace("_", " "))


def _numbers_in(row: list[str]) -> int:
    return sum(_NUMBER_BUT_NO_YEAR.fullmatch(cell) is not None for cell in row)


def _row_naming(top: list[list[str]], wanted: Collection[str]) -> int | None:
    """The first row with the most of the wanted names, if it has over half of them."""
    keys = set(map(_name_key, wanted))
    if len(keys) < 2:  # one name alone may be the title
        return None
    best, most = None, len(keys) // 2
    for row, cells in enumerate(top):
        hits = len(keys.intersection(map(_name_key, cells)))
        if hits == len(keys):
            return row
        if hits > most:
            best, most = row, hits
    return best


def _first_full_row(top: list[list[str]]) -> int:
    """The first row that fills the last busy column, and half of them. A title is narrower.

    A column is busy if it is mostly filled in the lower half of `top`.
    """
    filled = np.array([list(map(bool, row)) for row in top])
    shares = filled[(len(top) - 1) // 2 :].mean(axis=0)
    busy = filled[:, shares >= min(0.5, shares.max())]
    return int(np.argmax(busy[:, -1] & (2 * busy.sum(axis=1) >= busy.shape[1])))
