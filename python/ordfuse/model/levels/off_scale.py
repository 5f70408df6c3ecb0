"""Levels outside a factor's order, such as "Refused" or the missing values."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ordfuse.checks import as_dict, as_list
from ordfuse.errors import Mention, OrdfuseError, suggestion
from ordfuse.model.data.columns import (
    Coded,
    Codes,
    Column,
    Flags,
    Level,
    as_level,
    missing_rows,
    numeric_value,
)
from ordfuse.model.data.labels import meant_by
from ordfuse.model.levels.tidying import coded_as
from ordfuse.options import MISSING


@dataclass(frozen=True)
class OffScale:
    level: Level
    is_missing: bool = False  # then `level` is only its label
    count: int = 0

    @property
    def as_given(self) -> Level | None:
        return None if self.is_missing else self.level

    def rows(self, column: Column) -> Flags:
        if self.is_missing and not isinstance(column, Coded):
            return np.isnan(column)
        found = coded_as(column, [str(self.level)])
        gaps = missing_rows(column) if self.is_missing else None
        return found if gaps is None else found | gaps


def off_scale_by_column(given: object) -> dict[str, list[Level | None]]:
    """The option as lists. One level on its own is a list of one, and NaN is None."""
    given = as_dict("off_scale", {} if given is None else given, {"income": ["Refused", None]})
    found = {
        str(name): [None if _is_gap(level) else as_level(level) for level in as_list(levels)]
        for name, levels in given.items()
    }
    return {name: levels for name, levels in found.items() if levels}


def _is_gap(level: object) -> bool:
    return level is None or (isinstance(level, float) and np.isnan(level))


def learn_off_scale(
    name: str, column: Column, given: Sequence[Level | None], may_be_absent: bool
) -> list[OffScale]:
    """The given levels, as the column spells them."""
    found = []
    known = column.levels if isinstance(column, Coded) else []
    for level in given:
        if level is None:
            label = f"({MISSING})" if meant_by([MISSING], known) else MISSING
            found.append(OffScale(label, is_missing=True))
        elif (rows := OffScale(level).rows(column)).any():
            at = rows.argmax()
            value = known[column.codes[at]] if isinstance(column, Coded) else column[at]
            found.append(OffScale(as_level(value)))
        elif may_be_absent or meant_by([level], known):
            found.append(OffScale(level))
        else:  # after a slip, the level that was meant would be ranked with the others
            hint = suggestion(str(level), map(str, known))
            raise OrdfuseError(Mention("off_scale"), f": {name!r} has no level {level!r}.{hint}")
    return list(dict.fromkeys(found))


def off_scale_places(column: Column, levels: Sequence[OffScale]) -> Codes:
    """Each row's place in `levels`, or -1."""
    places = np.full(len(column), -1, dtype=np.int16)
    for place, each in enumerate(levels):
        places[each.rows(column)] = place
    return places


def on_scale(column: Column, rows: Flags, levels: Collection[OffScale], binned: bool) -> Column:
    """These rows, as if the column had never had the off-scale levels."""
    column = column[rows]
    if not isinstance(column, Coded):
        return column
    one_of_each = replace(column, codes=np.arange(len(column.levels)))
    column = column.with_only(off_scale_places(one_of_each, list(levels)) < 0)
    if binned and column.numbers is None:  # a word among numbers has made text of them all
        numbers = [numeric_value(level) for level in column.levels]
        if None not in numbers:
            return np.array(numbers, dtype=np.float64)[column.codes]
    return column
