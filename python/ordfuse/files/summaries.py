"""Rows that hold totals, means or other summaries of the rest, known by their arithmetic.

Each number that equals a summary of its column might do so by chance. A row is left out when all
those chances together are tiny, or small and the row looks unlike the others too.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.cells import Cells
from ordfuse.files.numbers import GAPS_AMONG_NUMBERS, is_number
from ordfuse.model.columns import Codes, Floats

# The greatest chance at which a row is a summary, by what sets it apart.
_PLAIN, _GAPPED, _LABELLED, _WORDED = 1e-5, 1e-3, 1e-2, 0.2
_BEYOND_DOUBT = 1e-7
_LINK = 0.02  # the same for one subtotal in a chain
_MOST_AT_END = 8
_NEARBY_ROWS = 100
_FEWEST_ROWS = 3
_FEW_VALUES = 12  # on a scale or in a design, an ordinary row often holds the mean
_BLOCKS = (100, 5_000)  # how far to look for a subtotal, first near and then far
_DIGIT = re.compile(r"\d")
_STATISTIC = re.compile(r"(mean|average|median|sd|min|max|n):?", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|合计|总计", re.IGNORECASE)


@np.errstate(all="ignore")  # an infinite number equals no summary
def summary_rows(columns: Sequence[Cells]) -> list[int]:
    """The positions of subtotals, and of summaries in the first row or the last few."""
    table = _Table(columns)
    found = table.subtotals() if table.numeric else []
    rows = np.arange(len(columns[0].grid), dtype=np.int32)
    rows = np.delete(rows, found) if found else rows
    while table.numeric and (more := table.footer(rows) or table.heading(rows)):
        found += more
        rows = rows[~np.isin(rows, more)]
    _refuse_total(columns, int(rows[-1]))
    return found


class _Table:
    def __init__(self, columns: Sequence[Cells]) -> None:
        self.columns = columns
        self.numeric = [column for column in columns if column.mostly_numbers]

    def footer(self, rows: Codes) -> list[int]:
        """A summary of the rows above it, with the odd rows around it, such as Min and Max."""
        near = rows[-_NEARBY_ROWS:]
        ends = range(1, min(_MOST_AT_END, len(rows) - _FEWEST_ROWS) + 1)
        bars = self._bars(near, len(near) - len(ends), len(near))[::-1]
        for size in ends:
            others = [_Others(column, rows[:-size]) for column in self.numeric]
            for back in range(size, 0, -1):
                if self._chance(rows[-back], others, bars[back - 1] > _PLAIN) < bars[back - 1]:
                    odd = (x for x in range(1, back) if bars[x - 1] >= _LABELLED)
                    return [int(rows[-x]) for x in (*odd, *range(back, size + 1))]
                if bars[back - 1] < _LABELLED:
                    break
        return []

    def heading(self, rows: Codes) -> list[int]:
        if len(rows) <= _FEWEST_ROWS:
            return []
        (bar,) = self._bars(rows[:_NEARBY_ROWS], 0, 1)
        others = [_Others(column, rows[1:]) for column in self.numeric]
        return [int(rows[0])] if self._chance(rows[0], others, bar > _PLAIN) < bar else []

    def subtotals(self) -> list[int]:
        """Rows that each sum up the block above them. One alone may be chance, but not a chain."""
        found: list[int] = []
        together, start = 1.0, 0
        while hit := self._next_subtotal(start, 1 if found else 2):
            found.append(hit[0])
            together, start = together * hit[1], hit[0] + 1
        return found if len(found) > 1 and together < _BEYOND_DOUBT else []

    def _next_subtotal(self, start: int, fewest: int) -> tuple[int, float] | None:
        for size in _BLOCKS:
            filled: Any = 0
            close: Any = 0
            for column in self.numeric:
                values = column.rough(slice(start, start + size))
                totals = np.nancumsum(values) - values
                counts = np.maximum(np.cumsum(~np.isnan(values)) - 1, 1)
                slack = column.steps(slice(start, start + size)) / 2 + 1e-9 * np.abs(values)
                summed = np.abs(values - totals) <= slack * np.sqrt(counts)
                filled = filled + ~np.isnan(values)
                close = close + (
                    (summed | (np.abs(values - totals / counts) <= slack)) & (values != 0)
                )
            likely = np.flatnonzero((2 * close >= filled) & (close > 0))
            for at in likely[likely >= fewest][:_MOST_AT_END].tolist():
                block = np.arange(start, start + at)
                others = [_Others(column, block) for column in self.numeric]
                # Each row of the block had its own chance to end it.
                if (chance := at * self._chance(start + at, others, False)) < _LINK:
                    return start + at, chance if at > 1 else 1.0  # rows repeat for many reasons
        return None

    def _chance(self, row: int, others: list[_Others], odd: bool) -> float:
        """That an ordinary row would agree as well with one kind of summary."""
        filled = [each for each in others if each.has_number(row)]
        sums = [each.as_sum(row) for each in filled]
        if (chance := math.prod(x for x in sums if x is not None)) < _BEYOND_DOUBT:
            return chance  # the other columns may hold rates, which nothing here gives
        kinds: list[Callable[[_Others], float | None]] = [
            lambda each: each.as_sum(row) or each.as_spot(row, each.mean)
        ]
        if odd:
            kinds.append(lambda each: each.as_spot(row, each.median))
            kinds.append(lambda each: each.as_spot(row, each.sd))
        half = len(filled) // 2
        summed = _together(filled, lambda each: each.as_sum(row), half)
        chance = min(summed, *(_together(filled, kind, half if odd else 0) for kind in kinds))
        # Means may be weighted by a column that the row adds up or, in an odd row, by any.
        adding = [each for each, found in zip(filled, sums, strict=True) if found]
        weights = others if odd and len(others[0].rows) <= _BLOCKS[-1] else adding
        return min([chance, *(len(weights) * _as_weighted(row, filled, by) for by in weights)])

    def _bars(self, rows: Codes, start: int, stop: int) -> list[float]:
        """For some of these rows, how small a chance must be."""
        jumps = np.diff(self.columns[0].grid.lines[rows], prepend=0) > 1
        set_off = jumps[1:].sum() <= 2  # by an empty line, where few rows are
        bars = [_GAPPED if at and jumps[at] and set_off else _PLAIN for at in range(start, stop)]
        for column in self.columns:
            texts = column.texts_at(rows)
            others = texts[:start] + texts[stop:]
            if len(others) < len(texts) // 2:  # a short table, most of which is under suspicion
                others = texts[: max(_FEWEST_ROWS, len(texts) // 2)]
            for at, text in enumerate(texts[start:stop]):
                if not text or (text not in GAPS_AMONG_NUMBERS and texts.count(text) == 1):
                    bars[at] = max(bars[at], _bar(text, others, column.mostly_numbers))
        return bars


def _bar(text: str, others: list[str], among_numbers: bool) -> float:
    """By a cell that is empty, or else the only one with its text."""
    if not text:
        return _GAPPED if all(others) else _PLAIN
    if among_numbers:
        return _PLAIN if is_number(text) else _WORDED
    levels = 4 * sum(rows == 1 for rows in Counter(others).values()) <= len(others)
    numbered = all(_DIGIT.search(each) for each in others if each != text)  # as identifiers are
    odd = levels or (numbered and not _DIGIT.search(text)) or _STATISTIC.fullmatch(text)
    return _LABELLED if odd else _PLAIN


def _as_weighted(row: int, filled: list[_Others], by: _Others) -> float:
    def kind(each: _Others) -> float | None:
        mean = each.mean if each is by else each.weighted_mean(by)
        return each.as_sum(row) or each.as_spot(row, mean)

    return _together(filled, kind, 0) if by.values.min(initial=0) >= 0 else 1.0


def _together(
    filled: list[_Others], kind: Callable[[_Others], float | None], most_misses: int
) -> float:
    chance, misses = 1.0, 0
    for each in filled:
        found = kind(each)
        chance, misses = chance * (found or 1.0), misses + (found is None)
        if misses > most_misses:
            return 1.0
    return chance * math.comb(len(filled), misses)


class _Others:
    """The numbers in some rows of a column, against which one other row is held."""

    def __init__(self, column: Cells, rows: Codes) -> None:
        self._column, self.rows = column, rows

    @cached_property
    def values(self) -> Floats:
        first, last = int(self.rows[0]), int(self.rows[-1])
        whole = last - first + 1 == len(self.rows)  # a slice copies nothing
        return _finite(self._column.rough(slice(first, last + 1) if whole else self.rows))

    @cached_property
    def mean(self) -> float:
        return float(self.values.sum() / len(self.values))

    @cached_property
    def median(self) -> float:
        return float(np.median(self.values)) if len(self.values) else math.nan

    @cached_property
    def sd(self) -> float:
        return float(self.values.std(ddof=1)) if len(self.values) > 1 else 0.0

    def weighted_mean(self, by: _Others) -> float:
        values, weights = (each._column.rough(self.rows) for each in (self, by))
        both = np.isfinite(values * weights)
        return float(values[both] @ weights[both] / weights[both].sum())

    def has_number(self, row: int) -> bool:
        return math.isfinite(self._value(row))

    def as_sum(self, row: int) -> float | None:
        """The chance of being this near the sum, or None if the row's number is not."""
        value = self._value(row)
        if len(self.rows) > _BLOCKS[-1] and abs(value) <= np.abs(self._some).max(initial=0):
            return None  # the total of so many rows is unlike any of them, or does little harm
        # The rows may have been rounded after they were added up.
        slack = (
            self._step_of(row) / 2 + (self._step < 1) * self._step * math.sqrt(len(self.values)) / 2
        )
        if not len(self.values) or abs(value - self.values.sum()) > slack + 1e-9 * abs(value):
            return None
        outlying = abs(value) > np.abs(self.values).max()
        spread = max(abs(value), 2.5 * self.sd, slack) * (len(self.values) if outlying else 1)
        return min(1.0, 2 * slack / spread + 1e-12)

    def as_spot(self, row: int, spot: float) -> float | None:
        """The same for a summary that lies among the values, such as their mean."""
        value, step = self._value(row), self._step_of(row)
        slack = step / 2 + 1e-9 * abs(value)
        if not (len(self.values) and abs(value - spot) <= slack):
            return None
        if step >= self._step and len(np.unique(self.values)) <= min(
            _FEW_VALUES, 0.6 * len(self.values)
        ):
            return 1.0
        as_near = float(np.mean(np.abs(self.values - spot) <= slack))
        return min(1.0, max(as_near, 2 * slack / max(2.5 * self.sd, slack)))

    @cached_property
    def _some(self) -> Floats:
        return _finite(self._column.rough(self.rows[:: len(self.rows) // _NEARBY_ROWS + 1]))

    @cached_property
    def _step(self) -> float:
        return float(self._column.steps(self.rows[:_NEARBY_ROWS]).min())

    def _value(self, row: int) -> float:
        return float(self._column.rough(slice(row, row + 1))[0])

    def _step_of(self, row: int) -> float:
        return float(self._column.steps(slice(row, row + 1))[0])


def _finite(values: Floats) -> Floats:
    finite = np.isfinite(values)
    return values if finite.all() else values[finite]


def _refuse_total(columns: Sequence[Cells], last: int) -> None:
    """A total may not add up, as when small counts are withheld. It is still no observation."""
    for column in columns:
        *above, text = column.texts_at(np.arange(max(0, last - _NEARBY_ROWS), last + 1))
        if _TOTAL.fullmatch(text) and text not in above:
            line = int(column.grid.lines[last])
            raise OrdfuseError(
                f"{column.grid.unit.capitalize()} {line} starts with {text!r}: it is a summary, "
                "not an observation. Delete it, or leave it out with ",
                Mention("skip", [line]),
                ".",
            )
        if text:
            return
