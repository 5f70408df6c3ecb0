"""Rows that hold totals or other summaries of the rest.

A row is left out only where its label and its numbers both say so, and then with every row that is
labelled alike. Where just one of the two does, the user is asked or the row is kept.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, product
from typing import Any

import numpy as np

from ordfuse.files.request import Request
from ordfuse.files.values.cells import Cells
from ordfuse.files.values.numbers import GAPS, is_number
from ordfuse.model.data.columns import Codes, Flags, Floats
from ordfuse.model.data.labels import match_levels
from ordfuse.model.levels.kinds import listed_levels

Marked = tuple[Codes, Cells, str]  # some rows, the column that marks them, and their look
# How a row may look, and the digits in which its numbers must then agree with a summary.
_DIGITS = {"summary": 2, "total": 3, "statistic": 3, "odd": 3, "plain": 5}
_TOTAL = (
    r"(grand |sub[ -]?|sous-)?tota(ls?|le|lt|al)|sum|sum+a|(zwischen|gesamt)?summe|overall|mean"
    r"|(ins)?gesamt(ergebnis)?|итого|всего|[合总總小][计計]"
)
_ANY = re.compile(rf"\b({_TOTAL}|average|avg|median|all)\b", re.I)
_WORDS = {  # the widest first, so that rows which belong together go together
    "statistic": re.compile(rf"{_ANY.pattern}|^(s[de]|std.*|min(imum)?|max(imum)?|n|count)$", re.I),
    "total": re.compile(rf"\b({_TOTAL})\b", re.I),
    "summary": re.compile(rf"^\W*({_TOTAL})\W*$|sub[ -]?total", re.I),
}
_NEAR, _END = 100, 4  # the rows at each end whose labels are compared, and those that end it


@np.errstate(all="ignore")  # an infinite number equals no summary
def summary_rows(columns: Sequence[Cells], request: Request) -> tuple[Codes, list[int]]:
    """The rows to leave out, and the doubtful ones that are kept."""
    numeric = [column for column in columns if column.mostly_numbers]
    label = next((column for column in columns if not column.mostly_numbers), None)
    grid, kept = columns[0].grid, np.ones(len(columns[0].grid), dtype=np.bool_)
    while True:  # a grand total may add up only once the subtotals have gone
        rows, doubts = np.flatnonzero(kept), dict[int, Cells | None]()
        sums = ((x, label, "plain") for each in numeric for x in _sum_chains(each, rows))
        for marked, column, look in chain(_labelled(columns, rows, request), sums):
            own = marked[kept[marked]]
            # A column of numbers is a key only to the columns after it.
            after = column.at if column and column.mostly_numbers and look == "odd" else -1
            agree, suspects = _judge(own, rows, [x for x in numeric if x.at > after], look)
            if agree and look != "plain":
                kept[own] = False
                break
            if look == "statistic" and rows[-1] in own and not kept[rows[-1] - 1]:
                suspects = own[-1:]  # below a total, such as an SD of another kind
            doubts |= {row: column for row in suspects.tolist() if row not in doubts}
        else:
            break
    if unsettled := [(row, x) for row, x in doubts.items() if x and not request.is_text(x.name)]:
        (row, column), names = unsettled[0], [x.name for _, x in unsettled]
        cell = repr(text) if (text := column.texts_at(np.array([row]))[0]) else "a gap"
        doubt = f"{cell} in column {column.name!r}, may be a total or another summary of the rows"
        raise request.question(grid, [row, *doubts], doubt, names)
    return np.flatnonzero(~kept), sorted(doubts)


def _labelled(columns: Sequence[Cells], rows: Codes, request: Request) -> Iterator[Marked]:
    """Sets of rows with a word such as Total, or with a label that is unlike most of its column."""
    sign = _ANY if len(rows) == len(columns[0].grid) else _WORDS["statistic"]  # Max may be a name
    for column in columns:
        ends = column.texts_at(rows[-_NEAR:])[::-1], column.texts_at(rows[:_NEAR])
        if any(map(sign.search, [*ends[0][:_END], " ".join([*ends[0], *column.sample])])):
            levels = match_levels(column.texts, listed_levels(request.levels.get(column.name)))
            for look, words in _WORDS.items():
                yield (
                    column.rows_with(filter(words.search, {*column.texts} - {*levels})),
                    column,
                    look,
                )
        for texts, kind in product(ends, [_form] if column.mostly_numbers else [_form, _repeats]):
            counts = Counter(texts)
            kinds = [kind(text, counts[text]) for text in texts]
            near = kinds[:_END] if column.mostly_numbers else kinds
            for rare in dict.fromkeys(x for x in near if 2 * kinds.count(x) <= len(kinds)):
                if column.plain is not None:  # a long column of numbers, and so a gap
                    yield np.flatnonzero(np.isnan(column.plain)), column, "odd"
                else:
                    alike = (x for x, count in column.counts.items() if kind(x, count) == rare)
                    yield column.rows_with(alike), column, "odd"


def _form(text: str, _: int) -> object:
    """Whether it is a number, and has a digit. None for a gap."""
    return (is_number(text), any(map(str.isdigit, text))) if text and text not in GAPS else None


def _repeats(_: str, count: int) -> object:
    return count > 1


def _judge(own: Codes, rows: Codes, numeric: list[Cells], look: str) -> tuple[bool, Codes]:
    """Whether all the rows `own` summarise the other `rows`, and those of them that may."""
    is_stretch = (own[_END:] - own[:-_END] == _END).any() and look not in _WORDS
    if is_stretch or not (0 < len(own) < len(rows) and numeric):
        return False, own[:0]
    data, is_worded = np.delete(rows, rows.searchsorted(own)), look in _WORDS
    at_end = own[0] in rows[:_END] or own[-1] in rows[-_END:]
    recurs = np.count_nonzero(np.diff(own) > 1) > 1  # in three places or more
    # Totals may not add up, as when small counts are withheld. A category is strewn among the rest.
    is_strewn = len(set(np.diff(own[1:-1]) == 1)) > 1 or 2 * len(own) > len(data)
    is_total = look in ("summary", "total") and (at_end or len(own) > 1)
    suspect = np.full(len(own), is_total and look == "summary" and not is_strewn)
    for step in (1, -1) if at_end or is_worded or recurs else ():  # below or above blocks
        values, digits, is_sum, is_large = _agreement(own, data, numeric, is_worded, step)
        filled = ~np.isnan(values)
        # The waves 1, 2 and 3 add up in every block, and a year is the mean of its block.
        varies = (np.fmin.reduce(values) < np.fmax.reduce(values)) | (len(own) == 1)
        telling = (is_sum | ((digits >= 1) & (look != "plain"))) & varies
        agrees = (np.isnan(digits) != filled).all(axis=0)
        support, against = agrees & telling.any(axis=0), np.sum(~agrees)
        if is_sum[:, support].any():  # rates and row numbers may stand beside sums
            enough = is_total or len(own) == 1 or support.sum() > against
        else:
            enough = against <= (support.sum() if look == "summary" else 0)
        is_agreed = len(values) == len(own) and filled[:, support].any(axis=1).all() and at_end
        is_agreed &= np.nansum(digits[:, support]) >= _DIGITS[look]
        if is_agreed and enough:
            return True, own
        # Some of the rows may agree, or some of the columns.
        telling &= is_sum | ((digits >= 2) & at_end & (is_worded or len(own) > 1))
        telling &= 2 * telling.sum(axis=0) >= len(own)
        shown = digits.sum(axis=0, where=telling) >= _DIGITS[look]
        if is_total or (recurs and len(data) > 2 * len(own)):
            shown |= 4 * (is_large & varies).sum(axis=0) > 3 * len(own)
        if is_total or (look != "plain" and not is_large[:, shown].any()):
            suspect |= shown.any()
        suspect[::step][: len(values)] |= ((digits >= 0) | is_large)[:, shown].any(axis=1)
        suspect |= is_agreed and len(own) > 1
    return False, own[suspect]


def _agreement(own: Codes, data: Codes, numeric: list[Cells], worded: bool, step: int) -> list[Any]:
    """For each row and column: its number, and what `_compare` finds in its likeliest block."""
    places = data.searchsorted(own) if step > 0 else len(data) - data.searchsorted(own)[::-1]
    found, hits, data = [], np.zeros(len(numeric)), data[::step]
    for row, spans in zip(own[::step], _spans(places.tolist(), len(data)), strict=True):
        values = np.array([each.rough(row) for each in numeric])
        blocks = [np.array([x.rough(data[a:b]) for x in numeric]) for a, b in spans if a < b]
        blocks = blocks or [values[:, None] * np.nan]
        tried = [_compare(values, x, worded and x.shape[1] == len(data)) for x in blocks]
        found.append((values, *max(tried, key=lambda x: np.nansum(x[0] + 1) + x[2].mean())))
        hits += (found[-1][1] > 0.5) | found[-1][3]
        if len(found) > 2 * hits.max() + (10 if worded else 2):  # an ordinary label
            break
    return list(map(np.array, zip(*found, strict=True)))


def _spans(places: list[int], size: int) -> Iterator[set[tuple[int, int]]]:
    """The stretches of data that each row may summarise. `places` counts the data before each.

    Of several rows together, the second reaches back to the last row that came second, and so on.
    """
    starts: dict[int, int] = defaultdict(int)
    for place, together in groupby(places):
        depths, whole = range(len(list(together))), [(0, size)] * (place in (0, size))
        yield from ({(starts[0], place), (starts[depth], place), *whole} for depth in depths)
        starts.update(dict.fromkeys(depths, place))


def _compare(values: Floats, block: Floats, is_footer: bool) -> tuple[Floats, Flags, Flags]:
    """Per column, the digits in which a value agrees with a summary of its block, or NaN.

    Also whether it exceeds all the block's values and is their sum, and whether it nearly is.
    """
    low, high = np.fmin.reduce(block, 1), np.fmax.reduce(block, 1)
    total, count = np.nansum(block, 1), np.isfinite(block).sum(1)
    step, finest = _last_digit(values), _last_digit(block[:, :20]).min(axis=1)
    # The rows may have been rounded after they were added up, or the total alone.
    slack = np.where(finest < 1, np.maximum(finest * np.sqrt(count + 1), step * (step < 1)), 1)
    adds_up = np.abs(values - total) <= slack / 2
    centres, others = [total / count], []
    if is_footer:  # which may hold other statistics too
        weights, middle = np.nan_to_num(block), np.array([count - 1, count]).T // 2
        median = np.take_along_axis(np.sort(block), middle, axis=1).mean(axis=1)
        centres += [median, *(weights @ weights.T / total[:, None])]
        sd = np.sqrt(np.nansum((block.T - centres[0]) ** 2, axis=0) / (count - 1))
        others = [sd, low, high, count]
    near = np.abs(values - np.array(centres + others)) <= 0.501 * step
    # The centre of a design lies midway between its two settings.
    is_spread = ((low < block.T) & (high > block.T)).any(axis=0) | (count == 2)
    exceeds = (np.abs(values) > np.maximum(high, -low)) & (low < high)
    digits = np.log10(np.maximum((high - low) / np.where(adds_up, slack, step), 1))
    digits *= adds_up | (near[: len(centres)].any(axis=0) & is_spread)
    digits += (adds_up & exceeds) * np.log10(2) * (np.abs(block) > 0).sum(1)
    is_large = exceeds & (np.abs(values - total) < np.abs(values) / 10)
    return np.where(adds_up | near.any(axis=0), digits, np.nan), adds_up & exceeds, is_large


def _last_digit(values: Floats) -> Any:
    """What the last decimal of each number is worth, up to its twelfth digit."""
    scaled = np.abs(values)[..., None] * 10.0 ** np.arange(20)
    exact = ~(np.abs(np.round(scaled) - scaled) > 1e-12 * scaled)
    return np.fmax(10.0 ** -exact.argmax(axis=-1), 1e-11 * np.abs(values))


def _sum_chains(column: Cells, rows: Codes) -> Iterator[Codes]:
    """Rows that cut the whole table into blocks, and are each about the sum of theirs."""
    for inward, tolerance in product((rows[::-1], rows), (1e-9, 0.01)):
        found, at, idle = list[int](), 0, 0  # an idle row has no block, but may add up subtotals
        while at < len(inward) - 1 and idle <= 3 + len(found) / 2:
            value = float(column.rough(inward[at]))
            for size in _NEAR, _NEAR**2, len(inward):
                sums = np.nancumsum(column.rough(inward[at + 1 : at + 1 + size]))
                if not 0 <= sums[-1] <= value:
                    break
            misses = np.abs(sums - value)[::-1]
            length = len(sums) - int(misses.argmin()) if misses.min() <= tolerance * value else 0
            found.append(inward[at])
            at, idle = at + length + 1, idle + (length < 2 or value < 10)
        if found and at >= len(inward):  # each tier of subtotals counts every row once more
            own = column.rough(np.array(found)).sum()
            if np.isclose(own / (np.nansum(column.rough(rows)) - own), [1, 2, 3], 0.01).any():
                yield np.sort(found)
