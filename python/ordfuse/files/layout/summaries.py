"""Rows that hold totals or other summaries of the rest.

A row is left out only where its label and its numbers both say so, and then with every row that is
labelled alike. Where just one of the two does, the user is asked or the row is kept.

Subtotals may stand above or below their blocks, and may be nested. Labels are sought in the first
and last 100 rows, and a level in `ordinal` is no summary's word. A file with no text keeps its
sums, with a warning. Means, and subtotals that do not add up, are kept unnoticed unless a known
word labels them. benches/kept_rows.py measures all this.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ordfuse.files.layout.sums import Agreement, agreement_with_blocks, chains_of_sums
from ordfuse.files.request import Request
from ordfuse.files.values.cells import Cells
from ordfuse.files.values.numbers import GAPS, is_number
from ordfuse.model.data.columns import Codes, Flags
from ordfuse.model.data.labels import match_levels
from ordfuse.model.levels.orders import listed_levels

# The kinds of label, as in "Total", "North total", "SD", a gap among names, and any name.
_Label: TypeAlias = Literal["only_total", "has_total", "statistic", "unusual", "ordinary"]
# The weaker the label, the more digits of the row's numbers must agree with a summary.
_DIGITS = {"only_total": 2, "has_total": 3, "statistic": 3, "unusual": 3, "ordinary": 5}
_TOTAL = (
    r"(grand |sub[ -]?|sous-)?tota(ls?|le|lt|al)|sum|sum+a|(zwischen|gesamt)?summe|overall|mean"
    r"|(ins)?gesamt(ergebnis)?|итого|всего|[合总總小][计計]"
)
_SUMMARY = re.compile(rf"\b({_TOTAL}|average|avg|median|all)\b", re.I)
_SPREAD = r"^(s[de]|std.*|min(imum)?|max(imum)?|n|count)$"
_WORDS: dict[_Label, re.Pattern[str]] = {  # the widest first, so that related rows go together
    "statistic": re.compile(f"{_SUMMARY.pattern}|{_SPREAD}", re.I),
    "has_total": re.compile(rf"\b({_TOTAL})\b", re.I),
    "only_total": re.compile(rf"^\W*({_TOTAL})\W*$|sub[ -]?total", re.I),
}
_NEAR_END = 100  # labels are sought in so many rows at each end of the table
_AT_END = 4  # so many rows count as its top, and as its bottom


class _Candidates(NamedTuple):
    """Rows that are labelled alike, and so are summaries all together or not at all."""

    rows: Codes
    column: Cells | None  # with their labels; None if the file has only numbers
    label: _Label


@np.errstate(all="ignore")  # an infinite number equals no summary
def summary_rows(columns: Sequence[Cells], request: Request) -> tuple[Codes, list[int]]:
    """The rows to leave out, and the doubtful ones that are kept since no label can settle them."""
    grid = columns[0].grid
    kept = np.ones(len(grid), dtype=np.bool_)
    while True:  # a grand total may add up only once the subtotals have gone
        summaries, doubts = _next_summaries(columns, kept, request)
        if summaries is None:
            break
        kept[summaries] = False
    unsettled = {row: x for row, x in doubts.items() if x and not request.is_text(x.name)}
    if unsettled:
        row, column = next(iter(unsettled.items()))
        (text,) = column.texts_at(np.array([row]))
        cell = repr(text) if text else "a gap"
        doubt = f"{cell} in column {column.name!r}, may be a total or another summary of the rows"
        names = [labels.name for labels in unsettled.values()]
        raise request.doubtful_rows(grid, [row, *doubts], doubt, names)
    return np.flatnonzero(~kept), sorted(doubts)


def _next_summaries(
    columns: Sequence[Cells], kept: Flags, request: Request
) -> tuple[Codes | None, dict[int, Cells | None]]:
    """Some kept rows that are summaries; or None, and each doubtful row with its label's column."""
    rows = np.flatnonzero(kept)
    numeric = [column for column in columns if column.mostly_numbers]
    first_text = next((column for column in columns if not column.mostly_numbers), None)
    chains = chain.from_iterable(chains_of_sums(column, rows) for column in numeric)
    by_sums = (_Candidates(sums, first_text, "ordinary") for sums in chains)
    doubts: dict[int, Cells | None] = {}
    for marked, column, label in chain(_by_label(columns, rows, request), by_sums):
        marked, compared = marked[kept[marked]], numeric
        if label == "unusual" and column and column.mostly_numbers:
            # A column of numbers is a key only to the columns after it.
            compared = [other for other in numeric if other.position > column.position]
        all_agree, suspects = _judge(marked, rows, compared, label)
        if all_agree and label != "ordinary":
            return marked, {}
        if label == "statistic" and rows[-1] in marked and not kept[rows[-1] - 1]:
            suspects = marked[-1:]  # the last row, below a total: perhaps an SD of another kind
        for row in suspects.tolist():
            doubts.setdefault(row, column)
    return None, doubts


def _by_label(columns: Sequence[Cells], rows: Codes, request: Request) -> Iterator[_Candidates]:
    """Rows with a word such as Total, or with a label that is unlike most of its column."""
    # Max or N may be a name, and so starts a search only once some summary has been found.
    starts_search = _SUMMARY if len(rows) == len(columns[0].grid) else _WORDS["statistic"]
    for column in columns:
        bottom, top = column.texts_at(rows[-_NEAR_END:])[::-1], column.texts_at(rows[:_NEAR_END])
        if any(map(starts_search.search, [*bottom[:_AT_END], " ".join([*bottom, *column.sample])])):
            levels = match_levels(column.texts, listed_levels(request.orders.get(column.name)))
            texts = set(column.texts).difference(levels)
            for label, words in _WORDS.items():
                yield _Candidates(column.rows_with(filter(words.search, texts)), column, label)
        for unusual in chain(_unusual_rows(column, bottom), _unusual_rows(column, top)):
            yield _Candidates(unusual, column, "unusual")


def _unusual_rows(column: Cells, texts: list[str]) -> Iterator[Codes]:
    """For each trait that is rare among `texts`, from one end of the column, all rows with it."""
    counts = Counter(texts)
    for trait_of in [_form] if column.mostly_numbers else [_form, _is_repeated]:
        traits = [trait_of(text, counts[text]) for text in texts]
        for trait in dict.fromkeys(traits[:_AT_END] if column.mostly_numbers else traits):
            if 2 * traits.count(trait) > len(traits):
                continue
            if column.all_numbers is not None:  # in which only a gap is unusual
                yield np.flatnonzero(np.isnan(column.all_numbers))
            else:
                alike = (x for x, count in column.counts.items() if trait_of(x, count) == trait)
                yield column.rows_with(alike)


def _form(text: str, count: int) -> object:
    """Whether the text is a number, and whether it has a digit. None for a gap."""
    return (is_number(text), any(map(str.isdigit, text))) if text and text not in GAPS else None


def _is_repeated(text: str, count: int) -> object:
    return count > 1


def _judge(marked: Codes, rows: Codes, numeric: list[Cells], label: _Label) -> tuple[bool, Codes]:
    """Whether all the `marked` rows summarise the other `rows`, and those of them that may."""
    is_word = label in _WORDS
    has_long_run = (marked[_AT_END:] - marked[:-_AT_END] == _AT_END).any()
    if (has_long_run and not is_word) or not (0 < len(marked) < len(rows) and numeric):
        return False, marked[:0]
    data = np.delete(rows, rows.searchsorted(marked))
    at_end = marked[0] in rows[:_AT_END] or marked[-1] in rows[-_AT_END:]
    recurs = int(np.sum(np.diff(marked) > 1)) > 1  # in three places or more
    is_total = label in ("only_total", "has_total") and (at_end or len(marked) > 1)
    like_subtotals = recurs and len(data) > 2 * len(marked)
    case = _Case(label, len(marked), at_end, is_total, like_subtotals)

    # Totals may not add up, as when small counts are withheld. But a category of that name would
    # be frequent, or strewn among the other rows, now alone and now in runs.
    is_category = 2 * len(marked) > len(data) or len(set(np.diff(marked[1:-1]) == 1)) > 1
    suspect = np.full(len(marked), is_total and label == "only_total" and not is_category)
    if at_end or is_word or recurs:
        for direction in (1, -1):  # summaries below their blocks, and above them
            agreement = agreement_with_blocks(marked, data, numeric, is_word, direction)
            rows_agree, enough_columns = case.all_rows_agree(agreement)
            if rows_agree and enough_columns:
                return True, marked
            suspect[::direction] |= case.suspects(agreement) | (rows_agree and len(marked) > 1)
    return False, marked[suspect]


@dataclass(frozen=True)
class _Case:
    """The label and the places of some rows, which decide what their numbers must show."""

    label: _Label
    rows: int
    at_end: bool  # one of them is at the table's top or bottom
    is_total: bool  # they are called totals, and are not just one row in the middle
    like_subtotals: bool  # they are few, and recur down the table

    def all_rows_agree(self, agreement: Agreement) -> tuple[bool, bool]:
        """Whether some columns show every row to be a summary, and whether few enough deny it."""
        filled = ~np.isnan(agreement.values)
        agrees = (~np.isnan(agreement.digits) == filled).all(axis=0)  # per column, in every row
        support, against = agrees & self._telling(agreement).any(axis=0), np.sum(~agrees)
        rows_agree = bool(
            self.at_end
            and len(agreement.values) == self.rows
            and filled[:, support].any(axis=1).all()
            and np.nansum(agreement.digits[:, support]) >= _DIGITS[self.label]
        )
        if agreement.is_sum[:, support].any():  # rates and row numbers may stand beside sums
            return rows_agree, self.is_total or self.rows == 1 or support.sum() > against
        return rows_agree, against <= (support.sum() if self.label == "only_total" else 0)

    def suspects(self, agreement: Agreement) -> Flags:
        """Per row, whether it may be a summary, where only some rows or some columns agree."""
        digits, near_sum = agreement.digits, agreement.near_sum
        means_count = self.at_end and (self.label in _WORDS or self.rows > 1)
        telling = self._telling(agreement) & (agreement.is_sum | ((digits >= 2) & means_count))
        telling &= 2 * telling.sum(axis=0) >= self.rows
        shows = digits.sum(axis=0, where=telling) >= _DIGITS[self.label]  # per column
        if self.is_total or self.like_subtotals:
            shows |= 4 * (near_sum & self._varies(agreement)).sum(axis=0) > 3 * self.rows
        all_or_none = self.is_total or (self.label != "ordinary" and not near_sum[:, shows].any())
        suspects = np.full(self.rows, all_or_none and shows.any())
        suspects[: len(digits)] |= ((digits >= 0) | near_sum)[:, shows].any(axis=1)
        return suspects

    def _telling(self, agreement: Agreement) -> Flags:
        """Per row and column, whether the agreement is more than a likely coincidence."""
        is_close = (agreement.digits >= 1) & (self.label != "ordinary")
        return (agreement.is_sum | is_close) & self._varies(agreement)

    def _varies(self, agreement: Agreement) -> Flags:
        """Per column, whether the rows differ in it. The waves 1, 2 and 3 add up in every block."""
        low, high = np.fmin.reduce(agreement.values), np.fmax.reduce(agreement.values)
        return np.asarray((low < high) | (self.rows == 1))
