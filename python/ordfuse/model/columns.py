"""A column's values in one of two forms: an array of numbers, or codes with their levels."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordfuse import _core
from ordfuse.errors import OrdfuseError, listing

Level: TypeAlias = bool | int | float | str
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.integer[Any]]

_NUMBER_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
_DATE_OBJECTS = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "period", "time")


@dataclass(frozen=True)
class Coded:
    """Positions in `levels`, with -1 for a missing value."""

    codes: Codes
    levels: list[Level]
    origin: Literal["ordered", "categories", "text", "dates"]

    def __getitem__(self, rows: Flags | Codes) -> Coded:
        return replace(self, codes=self.codes[rows])

    def used(self) -> Flags:
        """Which levels occur. No value may be missing."""
        return np.bincount(self.codes, minlength=len(self.levels)) > 0


Column: TypeAlias = Floats | Coded


def read_column(name: str, series: pd.Series[Any]) -> Column:
    """The values of a series, sharing no memory with it."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        return _core.shared_copy(np.asarray(series.values, dtype=np.float64))
    values = series.array
    if isinstance(values, pd.Categorical):
        levels = [as_level(value) for value in values.categories.tolist()]
        return Coded(values.codes.copy(), levels, "ordered" if values.ordered else "categories")
    content = pd.api.types.infer_dtype(series, skipna=True)
    if dtype.kind in "fiu" or content in _NUMBER_OBJECTS:
        return series.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    try:
        codes, distinct = pd.factorize(series, sort=content in _DATE_OBJECTS)
    except (TypeError, NotImplementedError) as error:
        raise OrdfuseError(f"Column {name!r} must hold single numbers or labels.") from error
    levels = [as_level(value) for value in distinct.tolist()]
    return Coded(codes, levels, "dates" if content in _DATE_OBJECTS else "text")


def missing_rows(column: Column) -> Flags | None:
    """Where values are missing, or None after one quick pass if none is."""
    if isinstance(column, Coded):
        return column.codes < 0 if column.codes.min(initial=0) < 0 else None
    return np.isnan(column) if math.isnan(column.min(initial=0.0)) else None


def as_level(value: object) -> Level:
    """A value as JSON and R can hold it. Whole numbers lose the ".0" that a gap gave them."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool) or type(value) is int:
        return value
    if isinstance(value, Real | Decimal) and math.isfinite(number := float(value)):
        return int(number) if number.is_integer() and abs(number) < 1e16 else number
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def numeric_value(level: Level) -> float | None:
    """The finite number that a level is or spells."""
    try:
        number = float(level)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_coded(name: str, column: Column) -> Coded:
    """Numbers as levels, in ascending order."""
    if isinstance(column, Coded):
        return column
    codes, distinct = pd.factorize(column, sort=True)
    if np.abs(distinct).max(initial=0) >= 2**53:
        raise OrdfuseError(
            f"{name!r} has numbers too long to be told apart as levels. Give them as text."
        )
    return Coded(codes, [as_level(value) for value in distinct.tolist()], "categories")


def as_numbers(name: str, column: Column) -> Floats:
    """A complete column as numbers. True and False count as 1 and 0."""
    if not isinstance(column, Coded):
        return column
    used = column.used()
    text = [x for x, seen in zip(column.levels, used, strict=True) if seen and isinstance(x, str)]
    if text:
        unreadable = [level for level in text if numeric_value(level) is None]
        raise OrdfuseError(
            f"{name!r} must be numeric, but it holds text: {listing(unreadable or text, 3)}. "
            "Convert it to numbers, with a missing value where there is no number."
        )
    numbers = np.array([0.0 if isinstance(x, str) else float(x) for x in column.levels])
    return numbers[column.codes]


def positions(levels: list[Level], among: list[Level]) -> Codes:
    """Where each level stands in `among`, or -1. The number 2 matches the text "2" and "2.0"."""
    exact = {level: place for place, level in enumerate(among)}
    found = [exact.get(level, -1) for level in levels]
    if -1 in found:
        spelled = {_spelling(level): place for level, place in exact.items()}
        for position, level in enumerate(levels):
            place = spelled.get(_spelling(level), -1)
            # Two different texts, such as "01" and "1", stay two levels.
            if found[position] < 0 <= place and type(level) is not type(among[place]):
                found[position] = place
    return np.array(found, dtype=np.intp)


def _spelling(level: Level) -> float | str:
    number = None if isinstance(level, bool) else numeric_value(level)
    return str(level).casefold() if number is None else number


def as_pandas(column: Column) -> Floats | pd.Categorical[Any]:
    """The values for a DataFrame."""
    if not isinstance(column, Coded):
        return column
    levels: pd.Index[Any] = pd.Index(column.levels)
    return pd.Categorical.from_codes(column.codes, levels, ordered=column.origin == "ordered")
