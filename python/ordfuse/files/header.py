"""Where the table lies in a grid, and which of its columns the user means."""

import difflib
import re
from collections.abc import Collection, Sequence

import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.files.labels import spelling_key
from ordfuse.files.writing import unguarded

SEARCHED_ROWS = 200
_NUMBER_BUT_NO_YEAR = r"(?!(?:19|20)\d\d$)[+-]?\d+(?:[.,]\d+)?"
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|合计|总计", re.IGNORECASE)


def cut_out_table(grid: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    """The rows below the header, under its names, without empty rows."""
    grid = grid[_has_content(grid)]
    if grid.empty:
        raise OrdfuseError("The file is empty.")
    top = grid.head(SEARCHED_ROWS).fillna("").map(str.strip)
    line = _line_naming(top, wanted) or _first_full_line(top)
    names = [unguarded(name) for name in top.loc[line].to_numpy()]
    body = grid[grid.index > line]
    if body.empty:
        raise OrdfuseError(f"The file has no rows below its column names on line {line}.")
    _check_row_lengths(body, names, cells_in_header=int(grid.loc[[line]].count().sum()))
    _refuse_total_row(body)

    kept = [at for at, name in enumerate(names) if name or _has_content(body.iloc[:, [at]]).any()]
    return body.iloc[:, kept].set_axis([names[at] or f"column {at + 1}" for at in kept], axis=1)


def may_hold(top: pd.DataFrame, wanted: Collection[str]) -> bool:
    """Whether the top of a grid looks like a table, and one with those columns."""
    if len(wanted) > 1:
        return not top.empty and _line_naming(top, wanted) is not None
    return bool(((top != "").sum(axis=1) > 1).sum() > 1)


def match_names(table: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    """The table with the wanted columns spelled as the user spells them."""
    found = [str(name) for name in table.columns]
    names = list(found)
    for name in wanted:
        places = [at for at, each in enumerate(found) if each == name] or [
            at
            for at, each in enumerate(found)
            if _name_key(each) == _name_key(name) and each not in wanted
        ]
        if not places:
            raise OrdfuseError(f"The file has no column {name!r}. {_suggestion(name, found)}")
        if len(places) > 1:
            raise OrdfuseError(f"The file has {len(places)} columns named {name!r}. Rename one.")
        names[places[0]] = name
    return table.set_axis(names, axis=1)


def _name_key(name: str) -> str:
    return spelling_key(name.replace("_", " "))


def _suggestion(name: str, found: Sequence[str]) -> str:
    by_key = {_name_key(each): each for each in found}
    if close := difflib.get_close_matches(_name_key(name), by_key, n=1):
        return f"Did you mean {by_key[close[0]]!r}?"
    return f"Its columns are {', '.join(map(repr, found[:20]))}{', ...' * (len(found) > 20)}."


def _has_content(grid: pd.DataFrame) -> "pd.Series[bool]":
    """Per row, whether any cell holds something. Most rows are settled by their first cell."""
    blank = grid.index
    for _, cells in grid.items():
        blank = blank[cells.loc[blank].fillna("").str.strip() == ""]
        if blank.empty:
            break
    return pd.Series(~grid.index.isin(blank), grid.index)


def _line_naming(top: pd.DataFrame, wanted: Collection[str]) -> int | None:
    """The first line with the most of the wanted names, if it has over half of them."""
    keys = set(map(_name_key, wanted))
    if len(keys) < 2:  # one name alone may be the title
        return None
    hits = top.apply(lambda row: len(keys.intersection(map(_name_key, row))), axis=1)
    return int(top.index[int(hits.argmax())]) if 2 * hits.max() > len(keys) else None


def _first_full_line(top: pd.DataFrame) -> int:
    """Titles and notes are narrower than the table: they stop short of its last busy column."""
    filled = top != ""
    shares = filled.tail(len(top) // 2 + 1).mean()
    busy = filled.loc[:, shares >= min(0.5, shares.max())]
    full = busy.iloc[:, -1] & (2 * busy.sum(axis=1) >= busy.shape[1])
    line = int(top.index[int(full.argmax())])
    cells = pd.Series(top.loc[line].to_numpy(), dtype=object)
    numbers = cells[cells != ""].str.fullmatch(_NUMBER_BUT_NO_YEAR)
    if numbers.mean() >= 0.5 or (numbers.any() and line != top.index[0]):
        raise OrdfuseError(
            f"No row with a name for every column was found: line {line} already holds data. "
            "Put the column names above it."
        )
    return line


def _check_row_lengths(body: pd.DataFrame, names: list[str], cells_in_header: int) -> None:
    """A row with a cell too many or too few has its values under the wrong names."""
    last_named = max(at for at, name in enumerate(names) if name)
    wrong = body.iloc[:, last_named].isna() | _has_content(body.iloc[:, cells_in_header:])
    if wrong.any():
        first = body[wrong].head(1)
        raise OrdfuseError(
            f"Line {first.index[0]} does not have one cell per column: it has "
            f"{first.count().sum()} and the header has {last_named + 1}. Mend or delete that line, "
            "or name the character between cells with the option `separator`."
        )


def _refuse_total_row(body: pd.DataFrame) -> None:
    for _, cells in body.items():
        if last := (cells.iloc[-1] or "").strip():
            if _TOTAL.fullmatch(last) and (cells == cells.iloc[-1]).sum() == 1:
                raise OrdfuseError(
                    f"Line {body.index[-1]} starts with {last!r}: it is a summary, not an "
                    "observation. Delete that line."
                )
            return
