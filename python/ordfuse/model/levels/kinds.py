"""Deciding what a column is: a number, an unordered factor, or an ordinal and in which order."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any, TypeAlias

import numpy as np

from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.model.data.columns import (
    FOR_STRAYS,
    Coded,
    Codes,
    Column,
    Floats,
    Level,
    as_coded,
    as_level,
    as_numbers,
    count_rows,
    looked_up,
    natural_order,
    numeric_value,
    positions,
)
from ordfuse.model.data.labels import is_padded, is_stray
from ordfuse.model.formula.expression import Expression
from ordfuse.model.formula.parser import Predictor
from ordfuse.model.levels.bins import BinRule, make_bins
from ordfuse.model.levels.variables import Factor, Numeric, Variable
from ordfuse.model.limits import MAX_LEVELS, MOST_NAMED
from ordfuse.model.row_roles import row_repeats
from ordfuse.model.syntax import written

Order: TypeAlias = str | Iterable[Any]

# Text that is all numbers passes for codes up to this many levels, and for measurements beyond.
_MOST_TEXT_CODES = 60
_MOST_BANDS = 12


def learn_variable(
    predictor: Predictor,
    column: Column,
    order: Order | None = None,
    bins: BinRule | None = None,
    weights: Floats | None = None,
    frequency: bool = False,
) -> tuple[Variable, Floats | Codes]:
    """A complete column's description, and its numbers or codes.

    A row of weight 0 gets the code -1 if no other row has its level.
    """
    repeats = row_repeats(weights, frequency)
    name, expression = predictor.name, predictor.expression
    cuts, low, high = None, -math.inf, math.inf
    ordered = order is not None or not predictor.as_factor
    if not isinstance(column, Coded) or bins is not None:
        column = as_numbers(name, column)
        low, high = expression.finite_range(column)
        counting = column if repeats is None else column[repeats > 0]
        if repeats is not None:
            low, high = expression.finite_range(counting)
        if bins is not None:
            if order is not None and not (isinstance(order, str) and order == "sorted"):
                raise OrdfuseError(
                    f"{name!r} is in both ",
                    Mention("bins"),
                    " and ",
                    Mention("ordinal"),
                    ". Bins are ordered already.",
                )
            cuts, labels = make_bins(
                name, bins, counting, None if weights is None else weights[weights > 0]
            )
            column = Coded(np.searchsorted(cuts, column, "right"), list(labels), "ordered")
            order = None
        elif order is None and not predictor.as_factor:
            return Numeric(name, expression, low, high), column
        else:
            low, high = -math.inf, math.inf
    coded = as_coded(name, column)
    if len(coded.levels) > MAX_LEVELS:
        coded = _without_unused(name, coded)
    if order is not None:
        coded = in_order(name, coded, order)
    elif coded.origin in ("text", "dates"):
        if not predictor.as_factor:
            _refuse_disguised_numbers(name, coded)
        coded = _rearranged(coded, sorted(coded.levels, key=natural_order))
    if len(set(map(str, coded.levels))) < len(coded.levels):
        raise OrdfuseError(f"{name!r} holds the same level as a number and as text. Use one type.")
    counts = count_rows(coded.codes, len(coded.levels), repeats)
    observed = tuple(place for place, count in enumerate(counts) if count)
    factor = Factor(
        name,
        expression,
        ordered and coded.origin == "ordered",
        tuple(coded.levels),
        observed,
        tuple(counts[place] for place in observed),
        cuts,
        low,
        high,
        names_ranges=True,
    )
    return factor, looked_up(factor.code_table(), coded.codes)


def listed_levels(order: Order | None) -> list[Level]:
    """The levels that an order spells out, if it is a list that can be read twice."""
    return (
        [as_level(x) for x in order]
        if isinstance(order, Collection) and not isinstance(order, str)
        else []
    )


def two_outcomes(response: Expression, column: Column) -> tuple[Floats, str]:
    """A yes/no response as 0 and 1, and the label of the outcome that counts as 1."""
    name, term, coded = response.text, response.written, as_coded(response.text, column)
    outcomes = [coded.levels[place] for place in np.flatnonzero(coded.used())]
    if len(outcomes) != 2:
        fault = f"A logistic fit needs a response with two values, but {name!r} has "
        middle, advice = outcomes[len(outcomes) // 2], ""
        if len(outcomes) > 2 and isinstance(middle, str):
            sign = ">=" if coded.origin == "ordered" else "=="
            advice = f" Write a condition on the left, such as I({term} {sign} {middle!r})."
        elif len(outcomes) > 2:
            advice = (
                f" For a threshold, write I({term} >= {middle}) on the left; for successes out of "
                f"trials, cbind({term}, failures)."
            )
        raise OrdfuseError(f"{fault}{listing(outcomes, 3)}.{advice}")
    event = max(outcomes, key=natural_order) if coded.origin == "text" else outcomes[1]
    return (coded.codes == coded.levels.index(event)).astype(np.float64), str(event)


def _rearranged(coded: Coded, levels: list[Level]) -> Coded:
    return Coded(positions(coded.levels, levels)[coded.codes], levels, coded.origin)


def _without_unused(name: str, coded: Coded) -> Coded:
    used = coded.used()
    if used.sum() > MAX_LEVELS:
        if coded.origin == "text":
            _refuse_stray_text(name, coded)
        raise OrdfuseError(
            f"{name!r} has {used.sum():,} levels, and the limit is {MAX_LEVELS:,}. Leave out an "
            "identifier; give a measurement as numbers, or cut it with ",
            Mention("bins"),
            ".",
        )
    levels = [coded.levels[place] for place in np.flatnonzero(used)]
    return Coded((np.cumsum(used) - 1)[coded.codes], levels, coded.origin)


def in_order(name: str, coded: Coded, order: Order) -> Coded:
    if isinstance(order, str) and order == "sorted":
        levels = _by_value(name, coded)
    elif isinstance(order, str | Set | Mapping) or not isinstance(order, Iterable):
        raise OrdfuseError(
            f"The order of {name!r} must be a list of its levels, lowest first, 'sorted' or 'auto'."
        )
    else:
        levels = [as_level(level) for level in order]
        if len(levels) > MAX_LEVELS:
            raise OrdfuseError(f"The order of {name!r} has more than {MAX_LEVELS:,} levels.")
        if repeated := [level for place, level in enumerate(levels) if level in levels[:place]]:
            raise OrdfuseError(f"The order of {name!r} repeats {listing(repeated)}.")
    found = positions(coded.levels, levels)
    if found.min(initial=0) < 0:
        lacking = [coded.levels[place] for place in np.flatnonzero((found < 0) & coded.used())]
        if lacking:
            raise OrdfuseError(
                f"{name!r} has values that its order lacks: {listing(lacking, MOST_NAMED)}. ",
                "Add them to the order, set them to missing, or name them in ",
                Mention("off_scale"),
                ".",
            )
    return Coded(found[coded.codes], levels, "ordered")


def _by_value(name: str, coded: Coded) -> list[Level]:
    if coded.origin == "dates":
        return coded.levels
    if coded.numbers is not None:
        return [coded.levels[at] for at in np.argsort(coded.checked_numbers(name, ranked=True))]
    text = {place for place, level in enumerate(coded.levels) if numeric_value(level) is None}
    if text and (used := [coded.levels[at] for at in np.flatnonzero(coded.used()) if at in text]):
        raise OrdfuseError(
            f"'sorted' orders by numeric value, but {name!r} has {listing(used, MOST_NAMED)}. ",
            "List its levels from lowest to highest instead.",
        )
    return sorted((x for at, x in enumerate(coded.levels) if at not in text), key=natural_order)


def _refuse_stray_text(name: str, coded: Coded) -> None:
    counts = {str(level): rows for level, rows in coded.counts().items()}
    words = [text for text in counts if numeric_value(text) is None]
    # A table declares its column to be text, so a few bands such as "3+" may stand beside "2".
    bands = len(counts) <= _MOST_BANDS and all(any(map(str.isdigit, word)) for word in words)
    rare = sum(counts[word] for word in words) <= max(1, len(coded.codes) // 10)
    if len(counts) > len(words) + 1 and is_stray(words, counts) and (rare or not bands):
        as_factor = [f" For a factor, write C({written(name)})."] * (len(counts) <= MAX_LEVELS)
        fault = f"{name!r} holds numbers and also the text {listing(words, MOST_NAMED)}. "
        raise OrdfuseError(fault, FOR_STRAYS, *as_factor)


def _refuse_disguised_numbers(name: str, coded: Coded) -> None:
    term = written(name)
    if coded.origin == "dates":
        raise OrdfuseError(
            f"{name!r} holds dates or times. Convert it to a number, write C({term}) for a "
            "factor, or give ",
            Mention("ordinal", {name: "sorted"}),
            ".",
        )
    _refuse_stray_text(name, coded)
    numbers = [numeric_value(level) for level in coded.levels]
    if None not in numbers and (
        len(numbers) > _MOST_TEXT_CODES or any(number and number % 1 for number in numbers)
    ):
        raise OrdfuseError(
            f"{name!r} holds numbers with leading zeros, which may be codes. Write C({term}) for "
            f"a factor, or I(1 * {term}) for a number."
            if any(map(is_padded, coded.levels))
            else f"{name!r} holds numbers stored as text. Convert the column, "
            f"or write C({term}) for a factor."
        )
