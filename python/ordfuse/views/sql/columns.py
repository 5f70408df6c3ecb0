"""A table's raw columns in SQL, read as `predict` reads them, whatever types the database has.

All text here is in sqlglot's own dialect, which quotes the names and the labels.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sqlglot import exp

from ordfuse.model.data.columns import Level, as_level, numeric_value
from ordfuse.model.data.labels import is_blank, level_key, match_levels

_TRUTH = {"true": 1, "false": 0}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MOST_DECIMAL_DIGITS = 15


def double(value: float) -> str:
    """With an exponent, without which databases take a number for an integer or a decimal."""
    text = repr(float(value))
    return "NULL" if math.isnan(value) else text if "e" in text else f"{text.removesuffix('.0')}e0"


def decimal(value: float) -> str:
    """A number to compare with. As a decimal, 5.7 equals the 5.7 in a column of 4-byte floats."""
    text = np.format_float_positional(value, trim="-")
    return text if len(text) <= _MOST_DECIMAL_DIGITS else double(value)


def is_in(operand: str, values: Iterable[str]) -> str:
    first, *others = dict.fromkeys(values)
    return f"{operand} IN ({', '.join([first, *others])})" if others else f"{operand} = {first}"


def _quoted(text: str) -> str:
    return exp.Literal.string(text).sql()


@dataclass(frozen=True)
class Source:
    """A number that is computed, and NULL where it is missing."""

    sql: str

    @property
    def is_missing(self) -> str:
        return f"{self.sql} IS NULL"

    @property
    def is_no_number(self) -> str | None:
        """None if it is always a number."""
        return None

    @property
    def number(self) -> str:
        """The value to compare, where it is not missing."""
        return self.sql

    @property
    def double(self) -> str:
        """The value to compute with, where it is not missing."""
        return self.sql

    def is_among(self, levels: Collection[Level]) -> str:
        numbers = (float(_TRUTH.get(str(level).lower(), level)) for level in levels)
        return is_in(self.number, map(decimal, numbers))

    def is_below(self, cut: float) -> str:
        before = float(np.nextafter(cut, -math.inf))
        if len(repr(before)) <= _MOST_DECIMAL_DIGITS < len(repr(cut)):
            return f"{self.number} <= {decimal(before)}"
        return f"{self.number} < {decimal(cut)}"


@dataclass(frozen=True)
class Column(Source):
    """A column. It is compared as text if the model knows any text or truth value of it."""

    levels: Collection[Level]
    missing: Collection[Level]  # codes
    is_verbatim: bool  # its labels stay as they are spelled

    @cached_property
    def _is_text(self) -> bool:
        return any(isinstance(x, str | bool) for x in self.levels) or any(
            isinstance(level_key(code), str) for code in self.missing
        )

    @cached_property
    def _text(self) -> str:
        text = f"CAST({self.sql} AS TEXT)"
        has_spaces = any(isinstance(x, str) and x != x.strip() for x in self.levels)
        return text if self.is_verbatim or has_spaces else f"TRIM({text})"

    @cached_property
    def is_missing(self) -> str:
        # A database may hold a missing number as NaN, or after an import as blank text.
        is_number = all(numeric_value(level) is not None for level in self.levels)
        gaps = [""] * (not self.is_verbatim and not any(map(is_blank, self.levels)))
        gaps += ["nan", "NaN"] * is_number * (not self.is_verbatim)
        text = f"COALESCE(TRIM(CAST({self.sql} AS TEXT)), '')"
        tests = [is_in(text, map(_quoted, gaps)) if gaps else f"{self.sql} IS NULL"]
        return " OR ".join(tests + ([self.is_among(self.missing)] if self.missing else []))

    @property
    def is_no_number(self) -> str | None:
        return f"LTRIM(LTRIM({self._text}, '-'), '0123456789.') <> ''" if self._is_text else None

    @property
    def number(self) -> str:
        # Adding 0 keeps a short float short, and makes SQLite read a number that it holds as text.
        return self.double if self._is_text else f"{self.sql} + 0"

    @property
    def double(self) -> str:
        return f"CAST({self.sql} AS DOUBLE)"

    def is_among(self, levels: Collection[Level]) -> str:
        if not self._is_text:
            return super().is_among(levels)
        by_operand = defaultdict[str, list[str]](list)
        for level in levels:
            operand, spellings = self._spellings[str(level)]
            by_operand[operand] += map(_quoted, spellings)
        return " OR ".join(is_in(*pair) for pair in by_operand.items())

    @cached_property
    def _spellings(self) -> dict[str, tuple[str, list[str]]]:
        """Per label, what to compare with which texts.

        The column is put in lower case only where `predict` takes the label in any case, and only
        for ASCII, since databases differ on other letters. Other labels list their usual cases.
        """
        known = dict.fromkeys(map(str, [*self.levels, *self.missing]))
        mixed = {
            x: "".join(c.upper() if at % 2 else c.lower() for at, c in enumerate(x)) for x in known
        }
        cases = {x: [x.lower(), x.upper(), x.title(), x.capitalize()] for x in known}
        tried = {y for x in known for y in (mixed[x], mixed[x].swapcase(), *cases[x], *_printed(x))}
        meant = match_levels(tried, known)
        found = {}
        for x in known:
            printed = [y for y in _printed(x) if y not in known and meant.get(y, x) == x]
            if self.is_verbatim:
                found[x] = self._text, [x, *printed]
            elif x.isascii() and meant.get(mixed[x]) == meant.get(mixed[x].swapcase()) == x:
                found[x] = f"LOWER({self._text})", [x.lower(), *printed]
            else:
                found[x] = self._text, [x, *(y for y in cases[x] if meant.get(y) == x), *printed]
        return found


def _printed(label: str) -> list[str]:
    """The texts that databases make of the number, truth value or date that a label spells."""
    if _DATE.fullmatch(label):
        return [f"{label} 00:00:00"]
    number = _TRUTH.get(label.lower(), level_key(label))
    if (
        isinstance(number, str)
        or re.match(r"0\d", label)
        or abs(number) >= 10**_MOST_DECIMAL_DIGITS
    ):
        return []
    return [str(as_level(number)), str(float(number))]
