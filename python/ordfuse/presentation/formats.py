"""Numbers as text. Only an exact zero prints as 0, and only a whole share as 100%."""

import math
from collections.abc import Iterable, Sequence

from ordfuse.errors import listing

MISSING = "n/a"
_FULL_DIGITS = 17
_MOST_DECIMALS = 7  # beyond these, a table's cells get an exponent


def number(value: float, digits: int = 4) -> str:
    """At least `digits` significant digits, with an exponent only for extreme sizes."""
    if math.isnan(value):
        return MISSING
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    return f"{value:.{decimals(value, digits)}f}"


def numbers(values: Iterable[float]) -> list[str]:
    """A column, with the same decimals throughout unless its sizes differ too much for that."""
    column = list(values)
    finite = [value for value in column if math.isfinite(value) and value != 0]
    if not finite:
        return [number(value) for value in column]
    smallest, largest = min(map(abs, finite)), max(map(abs, finite))
    if smallest < 1e-4 or largest >= 1e12 or largest > 1e4 * smallest:
        return [number(value) for value in column]
    places = max(decimals(largest, 4), decimals(smallest, 3))
    spread = max(finite) - min(finite)
    if spread > 1e-12 * largest:  # values far from zero must still be told apart
        places = max(places, decimals(spread, 2))
    return [
        f"{value:.{places}f}" if math.isfinite(value) and value != 0 else number(value)
        for value in column
    ]


def interval(low: float, high: float, digits: int = 3) -> str:
    """`low to high`, with enough digits to show how far apart they are."""
    if math.isnan(low) or math.isnan(high):
        return MISSING
    if -math.inf < low < high < math.inf:
        needed = _magnitude(max(abs(low), abs(high))) - _magnitude(high - low) + 2
        digits = min(max(digits, needed), _FULL_DIGITS)
    return f"{number(low, digits)} to {number(high, digits)}"


def paper_decimals(rows: Iterable[Sequence[float]], is_ratio: bool) -> int:
    """The decimals for a column of estimates, each with the ends of its interval.

    Ratios get two and differences three digits of the largest, or more if an interval needs them.
    """
    rows = list(rows)
    sizes = [abs(x) for row in rows for x in row if math.isfinite(x) and x != 0]
    if not sizes:
        return 0
    usual = max(2, decimals(max(sizes), 2)) if is_ratio else decimals(max(sizes), 3)
    narrow = (decimals((high - low) / 3, 1) for _, low, high in rows if 0 < high - low < math.inf)
    return min(max([usual, *narrow]), _MOST_DECIMALS + 1)


def with_interval(values: Sequence[float], places: int, is_ratio: bool, unit: str = "") -> str:
    """`1.64 (1.24 to 2.16)`. Rounding puts no end on the value of no effect, and no ratio at 0."""

    def shown(value: float, misleading: Sequence[int]) -> str:
        if not math.isfinite(value) or abs(value) >= 1e9 or places > _MOST_DECIMALS:
            return number(value, 3) + unit
        for needed in range(places, 13):
            if value in misleading or round(value, needed) not in misleading:
                return f"{round(value, needed) + 0.0:,.{needed}f}{unit}"  # adding 0 turns -0 to 0
        return number(value, 1) + unit

    estimate = shown(float(values[0]), [0] if is_ratio else [])
    low, high = (shown(float(end), [0, 1] if is_ratio else [0]) for end in values[1:])
    if math.isnan(values[0]):
        return MISSING
    return estimate if math.isnan(values[1]) else f"{estimate} ({low} to {high})"


def count(value: float) -> str:
    """A number of rows, or a sum of weights, with thousands marked."""
    return f"{value:,.0f}" if float(value).is_integer() else number(value)


def counted(value: float, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2,500 rows`."""
    return f"{count(value)} {noun if value == 1 else plural or noun + 's'}"


def some(names: Sequence[str], most: int = 8) -> str:
    """`a, b, c and 20 more`."""
    return listing(names, most, str)


def joined(items: Iterable[object], most: int = 12, comma: str = ",") -> str:
    """`a, b and c`, or `a, b and 20 more`."""
    names = list(map(str, items))
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    last = " and " if comma == "," else f"{comma} and "
    return last.join(filter(None, [f"{comma} ".join(names[:-1]), *names[-1:]]))


def percent(share: float, decimals: int = 1) -> str:
    """A share as a percentage that rounding never turns into none or all."""
    if math.isnan(share):
        return MISSING
    value, step = 100 * share, 10.0**-decimals
    if 0 < value < step:
        return f"<{step:.{decimals}f}%"
    if 100 - step < value < 100:
        return f">{100 - step:.{decimals}f}%"
    return f"{value:.{decimals}f}%"


def p_value(value: float) -> str:
    """A p-value that rounding never moves across a customary threshold."""
    if math.isnan(value):
        return MISSING
    if value < 0.001:
        return "<0.001"
    for places in range(3, _FULL_DIGITS):
        text = f"{value:.{places}f}"
        if float(text) == value or float(text) not in (0.01, 0.05, 0.1):
            break
    return text


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def decimals(value: float, digits: int) -> int:
    """How many decimals show this many significant digits of the value."""
    return max(0, digits - 1 - _magnitude(value))
