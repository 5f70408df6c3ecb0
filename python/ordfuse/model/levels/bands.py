"""Labels that are bands of a number, such as "20-29 years": their order, and a run's name."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ordfuse.model.data.labels import plain_signs

_CURRENCIES = "$£€¥"
_NUMBER = r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_UNIT = r"(?P<unit>(?: [^\W\d_][^\d<>+(),]*?)?)"
_LOW, _HIGH = (rf"(?P<{end}>[{_CURRENCIES}]? ?{_NUMBER}[k%]?)" for end in ("low", "high"))
_BELOW = r"(?P<below><|under|below|less than|fewer than|younger than)"
_ABOVE = r"(?P<above>>|over|above|more than|more|greater than|older than)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?:{_ABOVE} ?)?{_LOW} ?(?:-|to) ?(?:{_BELOW} ?)?{_HIGH}{_UNIT}",
        rf"(?:<=|≤|up to|at most) ?{_HIGH}{_UNIT}",
        rf"{_HIGH}{_UNIT} (?:or|and|&) (?:less|fewer|under|below|younger|lower)",
        rf"{_BELOW} ?{_HIGH}{_UNIT}",
        rf"(?:>=|≥|at least) ?{_LOW}{_UNIT}",
        rf"{_LOW}{_UNIT} (?:or|and|&) (?:more|over|above|older|higher|up)",
        rf"{_LOW} ?(?:\+| plus){_UNIT}",
        rf"{_ABOVE} ?{_LOW}{_UNIT}",
        rf"(?={_HIGH}){_LOW}{_UNIT}",  # one value, as 0 is before 1-2
    )
]
_INTERVAL = re.compile(r"([\[(]\s*(?:-inf|[-+.\de]+)),\s*((?:inf|[-+.\de]+)\s*[\])])", re.I)
_GROUPED_FROM = 10_000  # smaller numbers may be years
# How questionnaires word a band, and the same in one of the forms above.
_REWORDINGS = (
    (r"^(none|never|zero)$", "0"),
    (r"^(aged?|ages|from) | (old|of age)\b", ""),
    ("₹", "$"),
    (r"^between (.+) and ", r"\1 to "),
    (r"\bonce\b", "1 time"),
    (r"\btwice\b", "2 times"),
    (r"(?<=than )(an?|one)\b", "1"),
    (r"(?<=\d)( (?:or|and) (?:more|less|fewer|over))( .+)", r"\2\1"),
    (r"(?<=\d)(?=[a-z]{2}|[ghm]\b)", " "),
)
_MULTIPLE = re.compile(r" (hundred|thousand|[mb]illion|mil|[mb]n?|lakh|lac|crore|k)\b")
_POINTED_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}\.\d{3}(?!\d)")


@dataclass(frozen=True)
class _Band:
    """Its ends as they are written, or "" where it has none."""

    low: str
    high: str
    excludes_low: bool
    excludes_high: bool
    unit: str

    @property
    def span(self) -> tuple[float, float]:
        return _value(self.low, -math.inf), _value(self.high, math.inf)


def range_name(labels: Sequence[str], scale: Sequence[str]) -> str | None:
    """What these neighbours cover, if they are bands. `scale` has all of the factor's labels."""
    intervals = [found for label in labels if (found := _INTERVAL.fullmatch(label))]
    if len(intervals) == len(labels):
        ends = [_value(end, math.nan) for found in intervals for end in found.groups()]
        return f"{intervals[0][1]}, {intervals[-1][2]}" if ends == sorted(ends) else None
    bands = [band for label in labels if (band := _band(label))]
    if len(bands) < len(labels) or all(band.low == band.high for band in bands):
        return None
    if bands[0].span > bands[-1].span:
        bands.reverse()
    ends = [end for band in bands for end in band.span]
    units = {band.unit.casefold().removesuffix("s") for band in bands if band.unit}
    if len(units) > 1 or any(a > b for a, b in pairwise(ends)):
        return None
    first, last = bands[0], bands[-1]
    sizes = (abs(end) for band in map(_band, scale) if band for end in band.span)
    grouped = any(_GROUPED_FROM <= size < math.inf for size in sizes)
    low, high = (_with_commas(end) if grouped else end for end in (first.low, last.high))
    unit = max((band.unit for band in bands), key=len)
    if low and high:
        return f"{'>' * first.excludes_low}{low} to {'<' * last.excludes_high}{high}{unit}"
    if high:
        return f"{'<' if last.excludes_high else 'up to '}{high}{unit}"
    if low:
        return f">{low}{unit}" if first.excludes_low else f"{low}+{unit}"
    return None


def band_order(labels: Sequence[str]) -> list[int] | None:
    """Their positions from lowest to highest, if they are bands in one unit that do not overlap.

    The labels are in lower case. Neighbours may share an end, as 0-10 and 10-20 do.
    """
    intervals = [found for label in labels if (found := _INTERVAL.fullmatch(label))]
    spans = [(_value(x[1], math.nan), _value(x[2], math.nan)) for x in intervals]
    if not intervals:
        bands = [band for label in labels if (band := _band(_reworded(label)))]
        units = {re.sub(r"s\b", "", band.unit) for band in bands if band.unit}
        signs = {sign for label in labels for sign in label if sign in f"{_CURRENCIES}₹%"}
        # 1.000 may be a thousand.
        if len(units) > 1 or len(signs) > 1 or any(map(_POINTED_THOUSANDS.search, labels)):
            return None
        # Beside 100-500, "1-2 million" has no unit that the other band left out.
        if any(map(_MULTIPLE.match, units)) and not all(band.unit for band in bands):
            return None
        spans = [band.span for band in bands]
    if len(set(spans)) < len(labels) or all(low == high for low, high in spans):  # plain codes
        return None
    order = sorted(range(len(spans)), key=spans.__getitem__)
    ends = [end for at in order for end in spans[at]]
    return order if all(a <= b for a, b in pairwise(ends)) else None


def _reworded(label: str) -> str:
    for pattern, replacement in _REWORDINGS:
        label = re.sub(pattern, replacement, label)
    return label


def _band(label: str) -> _Band | None:
    text = " ".join(plain_signs(label).split())
    for form in _FORMS:
        if found := form.fullmatch(text):
            part = found.groupdict("").get
            low, high = (part(end, "").replace(" ", "") for end in ("low", "high"))
            if low and high:  # "$1-2k" says each sign once
                high = low[0] + high if low[0] in _CURRENCIES and high[0] != low[0] else high
                if low[-1].isdigit() and _value(low + high[-1], 0) <= _value(high, 0):
                    low += high[-1].strip("0123456789")
            return _Band(low, high, bool(part("above")), bool(part("below")), found["unit"])
    return None


def _value(end: str, otherwise: float) -> float:
    try:
        number = float(end.replace(",", "").strip(f"{_CURRENCIES}%kK[]() "))
    except ValueError:
        return otherwise
    return number * 1000 if end[-1] in "kK" else number


def _with_commas(end: str) -> str:
    return re.sub(r"(?<![.\d])[1-9]\d{3,}", lambda digits: f"{int(digits[0]):,}", end)
