"""The terms and rules that a formula comes to: what "auto" stands for, and which are pairs."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ordfuse.losses import Outcome
from ordfuse.model.data.columns import Coded, Column, Floats, Level, missing_rows, numeric_value
from ordfuse.model.data.labels import meant_by
from ordfuse.model.data.provenance import Kind, Remark
from ordfuse.model.formula.parser import Formula, parse_formula
from ordfuse.model.levels.bins import BinRule, Candidates
from ordfuse.model.levels.orders import Orders, says
from ordfuse.model.levels.predictors import Rules
from ordfuse.options import AUTO

# With their finer tails, the bins then fit one byte, which the engine reads fastest.
_FINE_BINS = 120
_MOST_TESTED_BINS = 100
_ROWS_PER_TESTED_BIN = 20
_FEWEST_IDS = 50
# Dates that came as text, such as 2021-08-31, 31/8/21, 31 Aug 2021 or August 31, 2021.
_YEAR, _MONTH = r"(19|20)\d\d", r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"({_YEAR}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]{_YEAR}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[- ]?{_MONTH}[- ]?(\d\d){{1,2}}|{_MONTH} \d\d?,? {_YEAR})([ T]\d\d?:.*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Merging:
    """How the levels are going to be merged."""

    nominal: Collection[str] = ()
    shrinks: bool = False
    finds_corners: bool = True  # in the place of an interaction in the formula
    tail: float = 0.5  # the share of the rows on the thinner side of a quantile

    def candidates(
        self, rows: float, mean: float, outcome: Outcome | None, numbers: int
    ) -> Candidates:
        """How finely to cut each of so many `numbers`, given the `mean` response.

        Shrinking can afford thin bins, but the tests of steps need a standard error for every one.
        """
        if self.shrinks:
            return Candidates(_FINE_BINS, is_fine=True)
        rarer = {"yes_no": min(mean, 1 - mean), "count": mean, "survival": mean}.get(
            outcome or "", 1.0
        )
        worth = 2 * rows * min(self.tail, rarer)  # in rows that are as telling as a median's
        most = min(math.sqrt(worth), worth / _ROWS_PER_TESTED_BIN / math.sqrt(max(numbers, 1)))
        least = _ROWS_PER_TESTED_BIN * rows / max(worth, 1)
        return Candidates(int(np.clip(most, 4, _MOST_TESTED_BINS)), is_fine=False, least_rows=least)


@dataclass(frozen=True)
class Plan:
    """The terms that a model gets, and the rules for their columns."""

    formula: Formula
    bins: Mapping[str, BinRule]
    orders: Orders
    pairs: tuple[tuple[str, ...], ...] = ()
    added_gaps: tuple[str, ...] = ()  # the columns whose missing values "auto" makes a level
    left_out: tuple[Remark, ...] = ()

    @property
    def searched(self) -> list[str]:
        """The numbers whose cuts are to be found."""
        return [x.name for x in self.formula.predictors if says(self.bins.get(x.name), AUTO)]

    def off_scale(self, name: str) -> list[Level | None]:
        return [*self.orders.off_scale.get(name, ()), *[None] * (name in self.added_gaps)]

    @property
    def kept_gaps(self) -> set[str]:
        return {x.name for x in self.formula.predictors if None in self.off_scale(x.name)}

    def rules(
        self, merging: Merging | None, rows: float, mean: float, outcome: Outcome | None
    ) -> dict[str, Rules]:
        """By predictor, for so many `rows` with this `mean` response."""
        bins: dict[str, BinRule | Candidates] = dict(self.bins)
        if merging is not None and (searched := self.searched):
            bins |= dict.fromkeys(searched, merging.candidates(rows, mean, outcome, len(searched)))
        shrinks = merging is not None and merging.shrinks
        return {
            name: Rules(self.orders.given.get(name), bins.get(name), self.off_scale(name), shrinks)
            for name in (predictor.name for predictor in self.formula.predictors)
        }

    def for_merging(
        self, text: str, columns: Mapping[str, Column], merging: Merging, is_raw: bool
    ) -> Plan:
        """With what "auto" stands for, and with the pairs taken out of the formula's terms."""
        formula, bins, given = self.formula, dict(self.bins), self.orders.given
        plain = [x for x in formula.predictors if x.expression.is_column and x.basis is None]
        # R sends log(x) as a column, and it stays a slope as it does here.
        plain = [
            x for x in plain if not x.expression.computed_from or isinstance(columns[x.name], Coded)
        ]
        faults = {x.name: fault_of(columns[x.expression.text]) for x in plain if is_raw}
        # A column is left out only if a dot brought it in, and not if the formula names it.
        named = [*parse_formula(text, ("",)).mentioned, *given, *merging.nominal]
        left_out = [Remark(why, name) for name, why in faults.items() if why and name not in named]
        formula = formula.without([remark.column for remark in left_out])
        plain = [
            x for x in plain if x in formula.predictors and faults.get(x.name) != "all_missing"
        ]

        names = [x.name for x in plain if not x.as_factor]
        numbers = [x for x in names if is_raw and _holds_numbers(columns[x], self.off_scale(x))]
        numbers = [x for x in numbers if x not in (*given, *merging.nominal)]
        labelled = {x: column for x in names if isinstance(column := columns[x], Coded)}
        ordered = [name for name, column in labelled.items() if column.origin == "ordered"]
        merges = {*numbers, *bins, *given, *merging.nominal, *ordered}.intersection(names)
        pairs = (
            _pairs_in(formula, merges | labelled.keys(), merges) if merging.finds_corners else []
        )
        formula = formula.without(terms=pairs)

        alone = [x.name for x in plain if not formula.other_uses(x.name)]
        bins |= {name: AUTO for name in numbers if name in alone}
        takes_gaps = (name for name in alone if is_raw or says(bins.get(name), AUTO))
        added = tuple(name for name in takes_gaps if None not in self.off_scale(name))
        return Plan(formula, bins, self.orders, tuple(pairs), added, tuple(left_out))

    def without_infinite_gaps(
        self, columns: Mapping[str, Column], response: Floats, outcome: Outcome
    ) -> Plan:
        """Missing values that all have one outcome can be no level, so their rows are left out."""

        def is_finite(name: str) -> bool:
            if outcome == "number" or (gaps := missing_rows(columns[name])) is None:
                return True
            return bool(response[gaps].any() and not (outcome == "yes_no" and response[gaps].all()))

        return replace(self, added_gaps=tuple(filter(is_finite, self.added_gaps)))


def fault_of(column: Column) -> Kind | None:
    """Why nothing could be learnt from this column about new rows, if so."""
    gaps = missing_rows(column)
    present = column if gaps is None else column[~gaps]
    if not len(present):
        return "all_missing"
    if isinstance(present, Coded):
        like_dates = all(map(_DATE.fullmatch, map(str, present.levels)))
        if present.origin == "dates" or (like_dates and present.origin != "ordered"):
            return "date"
        is_distinct = present.origin != "ordered" and present.used().sum() > 0.9 * len(present)
    else:
        # So many whole measurements in so narrow a range would have some ties.
        first = present[: 10 * _FEWEST_IDS]
        is_narrow = np.ptp(present) < 5 * len(present) and (first % 1 == 0).all()
        is_distinct = is_narrow and all(len(np.unique(x)) == len(x) for x in (first, present))
    return "identifier" if is_distinct and len(present) >= _FEWEST_IDS else None


def _holds_numbers(column: Column, off_scale: Collection[Level | None]) -> bool:
    """Also text that is all numbers, but for some words that are off its scale."""
    if not isinstance(column, Coded):
        return True
    words = [level for level in column.levels if numeric_value(level) is None]
    return column.origin == "text" and bool(words) and words == meant_by(off_scale, words)


def _pairs_in(
    formula: Formula, factors: Collection[str], merging: Collection[str]
) -> list[tuple[str, ...]]:
    """The interactions that are left to the search for corners.

    Each is of two `factors`, one of which is `merging`, with main effects and no other product.
    """
    pairs: list[tuple[str, ...]] = [
        term
        for term in formula.terms
        if len(term) == 2
        and all(name in factors and (name,) in formula.terms for name in term)
        and any(name in merging for name in term)
    ]
    while True:
        in_others = {name for x in formula.terms if len(x) > 1 and x not in pairs for name in x}
        if (apart := [pair for pair in pairs if in_others.isdisjoint(pair)]) == pairs:
            return pairs
        pairs = apart
