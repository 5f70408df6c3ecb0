"""Conditions, which are true, false or unknown as in R: 1, 0 or NaN."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ordfuse.errors import OrdfuseError, listing, suggestion
from ordfuse.model.data.columns import Coded, Column, Flags, Floats, Values, positions

Function: TypeAlias = Callable[..., Values]  # row by row; it gives numbers, or true and false

COMPARISONS: dict[str, Function] = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
    "==": np.equal, "!=": np.not_equal,
}  # fmt: skip
BY_ORDER = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}  # each with its operands exchanged


def is_in(value: Floats, *listed: Floats) -> Flags:
    """R's %in%, by which a missing value is in no list."""
    return np.isin(value, listed)


def any_true(*conditions: Floats) -> Flags:
    """%in% for a list of labels, each of which has been compared with the column."""
    return np.asarray(np.any([each == 1 for each in conditions], axis=0))


MEMBERSHIPS = (is_in, any_true)
LOGICAL = (*COMPARISONS.values(), np.logical_not, np.logical_and, np.logical_or, *MEMBERSHIPS)


def three_valued(function: Function, operands: list[Floats]) -> Floats:
    """A function of `LOGICAL`: unknown if an operand is, unless the other operand decides it."""
    result = function(*operands)
    if function in MEMBERSHIPS:
        return result
    unknown = np.isnan(operands[0]) | np.isnan(operands[-1])
    if function is np.logical_and:  # NumPy takes NaN for true
        unknown = unknown & result
    elif function is np.logical_or:
        unknown = unknown & ~(np.abs(operands[0]) > 0) & ~(np.abs(operands[1]) > 0)
    return np.where(unknown, np.nan, result) if unknown.any() else result


def compare_with_label(name: str, column: Column, sign: str, label: str) -> Floats:
    """Each row's comparison: unknown if it is missing, or has no place in a needed order."""
    if not isinstance(column, Coded):
        if not np.isnan(column).all():
            raise OrdfuseError(
                f"{name!r} is numeric, so it cannot be compared with the text {label!r}. "
                "Write a number without quotes."
            )
        return column  # a column of nothing but gaps comes as numbers
    if sign in BY_ORDER:
        places, order = column.ranks(), list(column.order or ())
        if (place := positions([label], order)[0] + 1) == 0:
            hint = suggestion(label, map(str, order)) or f" It has {listing(order, 12)}."
            raise OrdfuseError(f"The order of {name!r} has no level {label!r}.{hint}")
    else:
        places = np.arange(len(column.levels), dtype=np.float64)
        place = positions([label], column.levels)[0]
    by_level = np.where(np.isnan(places), np.nan, COMPARISONS[sign](places, place))
    return np.append(by_level, np.nan)[column.codes]
