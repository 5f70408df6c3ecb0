"""Whether a row's numbers are the sums, the means or other statistics of a block of rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from ordfuse.files.values.cells import Cells
from ordfuse.model.data.columns import Codes, Flags, Floats


class Agreement(NamedTuple):
    """Each array has an entry per column of one row, or per row and column of several."""

    values: Floats  # the row's own numbers
    digits: Floats  # log10 of the odds against so close a match by chance; NaN if nothing matches
    is_sum: Flags  # the value is its block's sum, and exceeds every value in the block
    near_sum: Flags  # likewise, but to within a tenth


def agreement_with_blocks(
    marked: Codes, data: Codes, columns: list[Cells], is_word: bool, direction: int
) -> Agreement:
    """Compare each marked row with its likeliest block of the rows `data`.

    `direction` is 1 for blocks above their summaries, and -1 for those below, in which case the
    result starts from the last row. It stops early where too few rows agree. `is_word` says that
    the rows are labelled Total or the like.
    """
    data_before = data.searchsorted(marked)
    if direction < 0:
        marked, data, data_before = marked[::-1], data[::-1], len(data) - data_before[::-1]
    compared: list[Agreement] = []
    hits = np.zeros(len(columns))
    for row, spans in zip(marked, _blocks(data_before.tolist(), len(data)), strict=True):
        values = np.array([column.numbers_at(row) for column in columns])
        blocks = [np.array([x.numbers_at(data[a:b]) for x in columns]) for a, b in spans if a < b]
        tried = [
            _compare(values, block, is_word and block.shape[1] == len(data))
            for block in blocks or [np.full((len(columns), 1), np.nan)]
        ]
        best = max(tried, key=lambda each: np.nansum(each.digits + 1) + each.near_sum.mean())
        compared.append(best)
        hits += (best.digits > 0.5) | best.near_sum
        if len(compared) > 2 * hits.max() + (10 if is_word else 2):
            break
    return Agreement(*map(np.array, zip(*compared, strict=True)))


def _blocks(data_before: list[int], size: int) -> Iterator[set[tuple[int, int]]]:
    """Per summary, the stretches of the `size` rows of data that it may summarise.

    One is the stretch since the last summary, and at either end one is the whole table. Subtotals
    nest: of several in a row, the second may reach back to the last that came second, and so on.
    """
    starts: dict[int, int] = defaultdict(int)  # by depth
    for end, in_a_row in groupby(data_before):
        whole = [(0, size)] if end in (0, size) else []
        depths = range(len(list(in_a_row)))
        for depth in depths:
            yield {(starts[0], end), (starts[depth], end), *whole}
        starts.update(dict.fromkeys(depths, end))


def _compare(values: Floats, block: Floats, is_footer: bool) -> Agreement:
    """One row against one block, which has a line of numbers for each column.

    A footer, below the whole table, may also hold a median, a mean weighted by another column, an
    SD, an extreme or a count.
    """
    low, high = np.fmin.reduce(block, 1), np.fmax.reduce(block, 1)
    total, count = np.nansum(block, 1), np.isfinite(block).sum(1)
    unit, block_unit = _last_digit(values), _last_digit(block[:, :20]).min(axis=1)
    # The rows may have been rounded after they were added up, or the total alone.
    slack = np.maximum(block_unit * np.sqrt(count + 1), np.where(unit < 1, unit, 0))
    slack = np.where(block_unit < 1, slack, 1)
    adds_up = np.abs(values - total) <= slack / 2

    mean = total / count
    centres, others = [mean], []
    if is_footer:
        middle = np.array([count - 1, count]).T // 2
        median = np.take_along_axis(np.sort(block), middle, axis=1).mean(axis=1)
        weights = np.nan_to_num(block)
        centres += [median, *(weights @ weights.T / total[:, None])]
        sd = np.sqrt(np.nansum((block.T - mean) ** 2, axis=0) / (count - 1))
        others = [sd, low, high, count]
    rounds_to = np.abs(values - np.array(centres + others)) <= 0.501 * unit
    # In a designed experiment the centre point lies midway between just two settings.
    has_inner_values = ((low < block.T) & (high > block.T)).any(axis=0) | (count == 2)
    is_centre = rounds_to[: len(centres)].any(axis=0) & has_inner_values

    exceeds = (np.abs(values) > np.maximum(high, -low)) & (low < high)
    is_sum = adds_up & exceeds
    near_sum = exceeds & (np.abs(values - total) < np.abs(values) / 10)
    # A match is worth the block's range over the tolerance, and each term of a sum doubles that.
    digits = np.log10(np.maximum((high - low) / np.where(adds_up, slack, unit), 1))
    digits *= adds_up | is_centre
    digits += is_sum * np.log10(2) * (np.abs(block) > 0).sum(1)
    digits[~(adds_up | rounds_to.any(axis=0))] = np.nan
    return Agreement(values, digits, is_sum, near_sum)


def _last_digit(values: Floats) -> Floats:
    """The unit of each number's last decimal, such as 0.01 for 2.75, up to its twelfth digit."""
    scaled = np.abs(values)[..., None] * 10.0 ** np.arange(20)
    is_whole = ~(np.abs(np.round(scaled) - scaled) > 1e-12 * scaled)
    return np.asarray(np.fmax(10.0 ** -is_whole.argmax(axis=-1), 1e-11 * np.abs(values)))


def chains_of_sums(column: Cells, rows: Codes) -> Iterator[Codes]:
    """Sets of rows that cut the whole table into blocks, and are each about the sum of theirs."""
    for inward, tolerance in product((rows[::-1], rows), (1e-9, 0.01)):
        sums: list[int] = []
        step = idle = 0  # an idle row sums too little to tell, but may add up subtotals
        while step < len(inward) - 1 and idle <= 3 + len(sums) / 2:
            value = float(column.numbers_at(inward[step]))
            length = _rows_summing_to(value, column, inward[step + 1 :], tolerance)
            sums.append(inward[step])
            step += length + 1
            idle += length < 2 or value < 10
        if sums and step >= len(inward):
            of_sums = column.numbers_at(np.array(sums)).sum()
            tiers = of_sums / (np.nansum(column.numbers_at(rows)) - of_sums)
            if np.isclose(tiers, [1, 2, 3], 0.01).any():  # each tier counts every row once more
                yield np.sort(sums)


def _rows_summing_to(value: float, column: Cells, rows: Codes, tolerance: float) -> int:
    """How many of the first `rows` add up most nearly to `value`; 0 if none come near."""
    for size in 100, 10_000, len(rows):  # most blocks are short
        running = np.nancumsum(column.numbers_at(rows[:size]))
        if not 0 <= running[-1] <= value:
            break
    misses = np.abs(running - value)[::-1]
    return len(running) - int(misses.argmin()) if misses.min() <= tolerance * value else 0
