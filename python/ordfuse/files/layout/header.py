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
    """The file lacks the column `name`, and has the columns `found`."""

    name: str
    found: Sequence[str]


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
    at = _first_full_row(top)
    numbers = _numbers_in(top[at])
    if 2 * numbers >= sum(map(bool, top[at])) or (numbers and at):
        said = f"No row with a name for every column was found: {grid.unit} {grid.lines[at]} "
        said += "already holds data. Put the column names above it, or leave it out with "
        raise OrdfuseError(said, Mention("skip"), ".")
    return at


def may_hold(grid: Grid, wanted: Collection[str]) -> bool:
    """Whether the top of a grid looks like a table, and one with those columns."""
    top = top_rows(grid)
    if len(wanted) > 1:
        return _row_naming(top, wanted) is not None
    return sum(sum(map(bool, row)) > 1 for row in top) > 1


def match_names(found: Sequence[str], wanted: Collection[str]) -> list[str]:
    """The file's names, with the wanted ones spelled as the user spells them."""
    exact, alike, asked = defaultdict(list), defaultdict(list), set(wanted)
    for at, name in enumerate(found):
        exact[name].append(at)
        if name not in asked:
            alike[_name_key(name)].append(at)
    names = list(found)
    for name in wanted:
        places = exact[name] or alike.pop(_name_key(name), [])
        if not places:
            hint = suggestion(name, found) or f" Its columns are {listing(found, 20)}."
            error = NoColumnError(f"The file has no column {name!r}.{hint}")
            error.name, error.found = name, found
            raise error
        if len(places) > 1:
            raise OrdfuseError(f"The file has {len(places)} columns named {name!r}. Rename one.")
        names[places[0]] = name
    return names


def columns_meant(name: str, found: Sequence[str]) -> list[int]:
    """The places of the columns that have this name, or else this number, or else this part.

    A part starts where a word does, so that "age" is never taken for "wage".
    """
    key, keys = _name_key(name), list(map(_name_key, found))
    if name in found:
        return [found.index(name)]
    if key in keys:
        return [at for at, each in enumerate(keys) if each == key]
    if name.isascii() and name.isdecimal():
        return [at for at in range(len(found)) if str(at + 1) == name]
    part = re.compile(rf"(?<![a-z\d]){re.escape(key)}")
    return [at for at, each in enumerate(keys) if key and part.search(each)]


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
    for at, row in enumerate(top):
        if most < len(keys) and (hits := len(keys.intersection(map(_name_key, row)))) > most:
            best, most = at, hits
    return best


def _first_full_row(top: list[list[str]]) -> int:
    """Titles and notes are narrower than the table: they stop short of its last busy column."""
    filled = np.array([list(map(bool, row)) for row in top])
    shares = filled[(len(top) - 1) // 2 :].mean(axis=0)
    busy = filled[:, shares >= min(0.5, shares.max())]
    return int(np.argmax(busy[:, -1] & (2 * busy.sum(axis=1) >= busy.shape[1])))
