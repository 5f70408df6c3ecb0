"""A column's values in one of two forms: an array of numbers, or codes with their levels."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray

from ordfuse import _core
from ordfuse.errors import OrdfuseError, listing
from ordfuse.model.data.answer_codes import refuse_non_answers
from ordfuse.model.data.labels import is_padded
from ordfuse.model.limits import MOST_NAMED
from ordfuse.model.syntax import written

Level: TypeAlias = bool | int | float | str
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.integer]
Values: TypeAlias = NDArray[Any]  # one for each row: numbers, codes or flags
Origin: TypeAlias = Literal["ordered", "categories", "text", "dates"]

EXACT_BELOW = 2**53  # from here on, a float cannot tell neighbouring whole numbers apart

FOR_STRAYS = "Correct those cells or set them to missing, and then convert the column to numbers."

_FEW_LEVELS = 100  # their codes take one byte, with room for levels off the scale
_NUMBER_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
_MIXED_OBJECTS = ("mixed", "mixed-integer")
_DATE_OBJECTS = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "period", "time")


@dataclass(frozen=True)
class Coded:
    """Positions in `levels`, with -1 for a missing value."""

    codes: Codes
    levels: list[Level]
    origin: Origin
    numbers: tuple[float, ...] | None = None  # the code behind each level that is a value label
    order: tuple[Level, ...] | None = None  # lowest first, where a formula or subset needs one

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Flags | Codes) -> Coded:
        return replace(self, codes=self.codes[rows])

    def used(self) -> Flags:
        """Which levels occur. No value may be missing."""
        return np.array(count_rows(self.codes, len(self.levels))) > 0

    def used_levels(self) -> list[Level]:
        return list(compress(self.levels, self.used()))

    def counts(self) -> dict[Level, int]:
        """Rows per level."""
        rows = np.bincount(self.codes[self.codes >= 0], minlength=len(self.levels))
        return dict(zip(self.levels, rows.tolist(), strict=True))

    def ranks(self) -> Floats:
        """Each level's number in `order`, from 1; NaN if it has no place there."""
        places = positions(self.levels, list(self.order or ()))
        return np.where(places < 0, np.nan, places + 1.0)

    def recoded(self, places: Codes, levels: list[Level], origin: Origin) -> Coded:
        """With each old level at its place in `levels`. The place -1 makes it missing."""
        return Coded(looked_up(np.append(places, -1), self.codes), levels, origin)

    def arranged(self, levels: list[Level], origin: Origin) -> Coded:
        """The same values as positions in `levels`. A value that is not among them is missing."""
        return self.recoded(positions(self.levels, levels), levels, origin)

    def with_only(self, kept: Flags) -> Coded:
        """The column with these of its levels. The rows of the others are missing."""
        levels = list(compress(self.levels, kept))
        column = self.recoded(np.where(kept, np.cumsum(kept) - 1, -1), levels, self.origin)
        return replace(column, numbers=self.numbers and tuple(compress(self.numbers, kept)))

    def to_pandas(self) -> pd.Categorical:
        levels: pd.Index = pd.Index(self.levels)
        return pd.Categorical.from_codes(self.codes, levels, ordered=self.origin == "ordered")

    def checked_numbers(self, name: str, ranked: bool) -> Floats:
        """The codes behind the labels. Raises if one that occurs stands for no answer."""
        numbers = np.array(self.numbers, dtype=np.float64)
        pairs = zip(numbers.tolist(), self.levels, strict=True)
        labels = {code: str(level) for code, level in pairs if numeric_value(level) != code}
        refuse_non_answers(name, labels, numbers[self.used()].tolist(), ranked=ranked)
        return numbers


Column: TypeAlias = Floats | Coded


def _coded(codes: Codes, distinct: pd.Index | ExtensionArray, origin: Origin) -> Coded:
    """A column with its own copy of the codes, which the engine shares if the levels are few."""
    values = widened(distinct.to_numpy()) if distinct.dtype.type is np.float32 else distinct
    is_few = len(distinct) <= _FEW_LEVELS
    codes = _core.shared_copy(codes.astype(np.int8, copy=False)) if is_few else codes.copy()
    return Coded(codes, [as_level(value) for value in values.tolist()], origin)


def looked_up(table: Codes, codes: Codes) -> Codes:
    """`table[codes]` in few bytes, or `codes` themselves if the table changes none."""
    if len(codes) > len(table) and codes.dtype == np.int8:
        met = np.arange(int(codes.min()), int(codes.max()) + 1)
        if (table[met] == met).all():
            return codes
    narrow: Codes = table.astype(np.int8 if table.max(initial=0) < _FEW_LEVELS else np.int32)
    return narrow[codes]


def renumbered(codes: Codes) -> NDArray[np.int64]:
    """Codes from 0 without gaps, in the same order."""
    if codes.max(initial=0) > 4 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    return (np.cumsum(np.bincount(codes) > 0, dtype=np.int64) - 1)[codes]  # faster than sorting


def row_repeats(weights: Floats | None, frequency: bool) -> Floats | None:
    """How many observations each row stands for; None if every row stands for one."""
    if weights is None or frequency:
        return weights
    return None if weights.min(initial=1.0) > 0 else (weights > 0).astype(np.float64)


def count_rows(codes: Codes, levels: int, repeats: Floats | None = None) -> list[int]:
    """Rows per level, each counted `repeats` times. No code may be missing."""
    if repeats is None and codes.dtype == np.int8:
        return _core.count_codes(codes, levels)
    return [int(count) for count in np.bincount(codes, repeats, levels).tolist()]


def for_engine(codes: Codes) -> Codes:
    """The codes in one of the two widths that the engine takes."""
    if codes.dtype in (np.int8, np.uint16):
        return codes
    return codes.astype(np.int16, copy=False).view(np.uint16)


def read_column(name: str, series: pd.Series) -> Column:
    """The values of a series, sharing no memory with it."""
    dtype = series.dtype
    if dtype.kind == "f":  # a nullable or a sparse column names the type that it holds
        held = np.dtype(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype.type)))
        if held.itemsize < 8:
            return widened(series.to_numpy(held, na_value=np.nan))
    if isinstance(dtype, np.dtype) and dtype.kind in "fiu":
        # A field of a packed record array is not aligned, which the engine's view must be.
        return _core.shared_copy(np.require(series.to_numpy(), np.float64, "A"))
    values = series.array
    if isinstance(values, pd.Categorical):
        origin: Origin = "ordered" if values.ordered else "categories"
        return _coded(values.codes, values.categories, origin)
    if dtype.kind in "fiu":
        return series.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    is_text = isinstance(dtype, pd.StringDtype)
    content = "string" if is_text else pd.api.types.infer_dtype(series, skipna=True)
    if content in _NUMBER_OBJECTS or (content in _MIXED_OBJECTS and _all_numbers(series)):
        codes, cells = pd.factorize(series.to_numpy(dtype=object))
        try:
            return np.array([*map(_as_typed, cells), np.nan], dtype=np.float64)[codes]
        except OverflowError as error:
            reason = "has a number too large to compute with. If it is a code, give it as text."
            raise OrdfuseError(f"Column {name!r} {reason}") from error
    try:
        codes, distinct = pd.factorize(series, sort=content in _DATE_OBJECTS)
    except (TypeError, NotImplementedError) as error:
        raise OrdfuseError(f"Column {name!r} must hold single numbers or labels.") from error
    return _coded(codes, distinct, "dates" if content in _DATE_OBJECTS else "text")


def widened(narrow: NDArray[np.floating]) -> Floats:
    """Short floats as they were typed: 5.7, and not the 5.6999998 that a float32 holds."""
    import pyarrow

    if narrow.itemsize < 4:
        return narrow.astype(str).astype(np.float64)
    # Arrow prints the shortest decimal that gives the float32 back, many times faster than NumPy.
    typed = pyarrow.array(np.require(narrow, np.float32, ["A", "C"])).cast("string").cast("float64")
    return np.array(typed)


def _as_typed(value: object) -> object:
    return float(str(value)) if isinstance(value, np.float32 | np.float16) else value


def _all_numbers(series: pd.Series) -> bool:
    return all(isinstance(x, Real | Decimal) and not isinstance(x, bool) for x in series.dropna())


def missing_rows(column: Column) -> Flags | None:
    """Where values are missing, or None after one quick pass if none is."""
    if isinstance(column, Coded):
        return column.codes < 0 if column.codes.min(initial=0) < 0 else None
    return np.isnan(column) if math.isnan(_core.extremes(column)[0]) else None


def unknown_rows(column: Column) -> Flags | None:
    """As `missing_rows`, with the levels that have no place in the order that is needed."""
    if isinstance(column, Coded) and column.order is not None:
        column = np.append(column.ranks(), np.nan)[column.codes]
    return missing_rows(column)


def as_level(value: object) -> Level:
    """A value as JSON and R can hold it. Whole numbers lose the ".0" that a gap gave them."""
    if isinstance(value, np.generic):
        value = np.asarray(_as_typed(value)).item()
    if isinstance(value, bool) or type(value) is int or type(value) is str:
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


def natural_order(level: Level) -> tuple[bool, float, str, str]:
    """A key that sorts numbers by value, and then text by the alphabet."""
    number = numeric_value(level)
    return number is None, number or 0.0, str(level).casefold(), str(level)


def as_coded(name: str, column: Column) -> Coded:
    """Numbers as levels, in ascending order."""
    if isinstance(column, Coded):
        return column
    low, high = _core.extremes(column)
    if 0 <= low <= high < _FEW_LEVELS and ((small := column.astype(np.int8)) == column).all():
        # The usual answer codes, which are counted several times sooner than hashed.
        is_met = np.array(_core.count_codes(small, int(high) + 1)) > 0
        levels = pd.Index(np.flatnonzero(is_met), dtype=float)
        return _coded(looked_up(np.cumsum(is_met) - 1, small), levels, "categories")
    codes, distinct = pd.factorize(column, sort=True)
    if np.abs(distinct).max(initial=0) >= EXACT_BELOW:
        raise OrdfuseError(
            f"{name!r} has numbers too long to be told apart as levels. Give them as text."
        )
    return _coded(codes, pd.Index(distinct), "categories")


def as_numbers(name: str, column: Column) -> Floats:
    """True and False count as 1 and 0, and a missing value is NaN."""
    if not isinstance(column, Coded):
        return column
    if (gaps := missing_rows(column)) is not None:
        values = np.full(len(column), np.nan)
        values[~gaps] = as_numbers(name, column[~gaps])
        return values
    if column.numbers is not None:
        return column.checked_numbers(name, ranked=False)[column.codes]
    used = column.used_levels()
    text = [level for level in used if isinstance(level, str)]
    # A file's 007 is kept as text, in case it is a code.
    if text and not (any(map(is_padded, text)) and all(map(str.isdecimal, text))):
        words = [level for level in text if numeric_value(level) is None]
        shown = listing(words, MOST_NAMED) if words else listing(text, 3)
        advice = FOR_STRAYS if words else "Convert the column to numbers."
        if len(words) == len(used):
            sign = ">=" if column.origin == "ordered" else "=="
            example = f"I({written(name)} {sign} {words[-1]!r})"
            shown, advice = listing(words), f"Compare it with one of its levels, as in {example}."
        raise OrdfuseError(f"{name!r} must be numeric, but it holds text: {shown}. ", advice)
    numbers = [numeric_value(x) or 0.0 if isinstance(x, str) else float(x) for x in column.levels]
    return np.array(numbers)[column.codes]


def positions(levels: list[Level], among: list[Level]) -> Codes:
    """Where each level stands in `among`, or -1. The number 2 matches the text "2" and "2.0"."""
    exact = {level: place for place, level in enumerate(among)}
    found = [exact.get(level, -1) for level in levels]
    if -1 in found:
        spelled = {_spelling(level): place for level, place in exact.items()}
        written = {str(level): place for level, place in exact.items()}
        for position, level in enumerate(levels):
            place = written.get(str(level), spelled.get(_spelling(level), -1))
            # Two different texts, such as "01" and "1", stay two levels.
            if found[position] < 0 <= place and type(level) is not type(among[place]):
                found[position] = place
    return np.array(found, dtype=np.intp)


def _spelling(level: Level) -> float | str:
    number = None if isinstance(level, bool) else numeric_value(level)
    return str(level).casefold() if number is None else number
