"""Whether a text is a number, and which, with a point or a comma as its decimal mark."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from ordfuse.model.data.labels import plain_signs

# How programs write a gap. Among numbers these are always gaps; among labels they may be labels.
GAPS = frozenset("NA N/A n/a na NaN nan NULL null #N/A #NULL! <NA> .".split())  # noqa: SIM905
GAPS_AMONG_NUMBERS = GAPS | {"None"}

_OTHER_MARK = {".": ",", ",": "."}


def _pattern(decimal: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{_OTHER_MARK[decimal]} ']\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf(?:inity)?)", re.ASCII | re.I)


_NUMBER = {mark: _pattern(mark) for mark in _OTHER_MARK}
_TO_PYTHON = {mark: str.maketrans(mark, ".", other + " '") for mark, other in _OTHER_MARK.items()}
_WITH_UNIT = re.compile(r"[$€£¥] ?-?[\d.,]+|-?[\d.,]+( ?[%$€£¥]| [^\W\d][\w/]{0,5})")
_PERIOD = re.compile(r"(1[5-9]|20)\d\d [A-Z]\w+")  # 1998 Q1, 1960 Jan
_ACCOUNTING = re.compile(r"\([\d.,]+\)|[\d.,]+-")


def is_number(text: str) -> bool:
    text = plain_signs(text)
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text))


def without_gaps(texts: Iterable[str]) -> list[str]:
    """The texts that would be no gaps in a column of numbers."""
    return [text for text in texts if text and text not in GAPS_AMONG_NUMBERS]


def are_numbers(texts: Iterable[str]) -> bool:
    """Whether there are numbers, and nothing else but gaps."""
    values = without_gaps(texts)
    return bool(values) and all(map(is_number, values))


def has_leading_zero(text: str) -> bool:
    return text[:1] == "0" and text[1:2].isdigit()


def has_unit(text: str) -> bool:
    return bool(_WITH_UNIT.fullmatch(plain_signs(text))) and not _PERIOD.fullmatch(text)


def is_accounting_negative(text: str) -> bool:
    return _ACCOUNTING.fullmatch(text) is not None


def proven_mark(text: str) -> str | None:
    """The decimal mark that this number must have: "," for 1,5 and 1.234.567; None for 1,234."""
    marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(plain_signs(text))]
    return marks[0] if len(marks) == 1 else None


def value_of(text: str, mark: str) -> float:
    """The number that the text is with this decimal mark, or else NaN."""
    text = plain_signs(text)
    return float(text.translate(_TO_PYTHON[mark])) if _NUMBER[mark].fullmatch(text) else math.nan
