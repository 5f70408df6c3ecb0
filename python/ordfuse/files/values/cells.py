"""One column of a grid, held as its distinct texts so that each is looked at only once."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ordfuse.files.grid import MEMORY, Grid
from ordfuse.files.values import numbers
from ordfuse.files.values.apostrophes import unguarded
from ordfuse.files.values.numbers import GAPS_AMONG_NUMBERS
from ordfuse.model.data.columns import EXACT_BELOW, Codes, Floats
from ordfuse.model.data.labels import trimmed
from ordfuse.model.limits import MAX_LEVELS

if TYPE_CHECKING:
    from pandas._typing import Dtype

_SAMPLE = 1_000  # the first rows, which show what kind of column it is
_THREADS_FROM = 50_000  # rows
_SHORT = 10**12  # below this, hexadecimal with its 0x is longer than decimal


class Cells:
    """The column at `position` in the grid. `decimal` is the mark that the user named, if any."""

    def __init__(self, name: str, grid: Grid, position: int, decimal: str | None) -> None:
        self.name, self.grid, self.position, self._decimal = name, grid, position, decimal
        self.text = grid.column(position)

    @cached_property
    def _distinct(self) -> tuple[Codes, list[str]]:
        """Each row's code, and each code's text. Tidying may give two codes the same text."""
        encoded = pc.dictionary_encode(self.text, null_encoding="encode")
        texts = [_tidy(text) for text in encoded.chunks[-1].dictionary.to_pylist()]
        codes = [np.asarray(chunk.indices) for chunk in encoded.chunks]
        return np.concatenate(codes, dtype=np.min_scalar_type(-len(texts)), casting="unsafe"), texts

    @cached_property
    def texts(self) -> list[str]:
        """The distinct texts that are not empty."""
        return [text for text in dict.fromkeys(self._distinct[1]) if text]

    @cached_property
    def counts(self) -> dict[str, int]:
        codes, texts = self._distinct
        counts = dict.fromkeys(texts, 0)
        for text, rows in zip(texts, np.bincount(codes).tolist(), strict=True):
            counts[text] += rows
        return counts

    def count(self, texts: Iterable[str]) -> int:
        return sum(self.counts[text] for text in texts)

    def texts_at(self, rows: Codes) -> list[str]:
        """The texts of a few rows, which must ascend."""
        stretch = self.text[rows[0] : rows[-1] + 1]  # `take` joins all the chunks that it is given
        return [_tidy(text) for text in stretch.take(rows - rows[0]).to_pylist()]

    def rows_with(self, wanted: Iterable[str]) -> Codes:
        codes, texts = self._distinct
        chosen = set(wanted)
        return np.flatnonzero(np.array([text in chosen for text in texts])[codes])

    def quote(self, text: str) -> str:
        """For a message: the text, and the first line that has it."""
        line = self.grid.lines[self.rows_with([text])[0]]
        return f"{text[:60]!r} on {self.grid.unit} {line}"

    def locate(self, text: str) -> str:
        return f"Column {self.name!r} has {self.quote(text)}"

    def expand(self, values: Mapping[str, object], dtype: Dtype | None = None) -> pd.Series:
        """Every row's value. A text that `values` lacks is missing."""
        codes, texts = self._distinct
        gap = pd.NA if dtype == "Int64" else np.nan  # a NaN would take the others through floats
        distinct = pd.Series([values.get(text, gap) for text in texts], dtype=dtype)
        if isinstance(distinct.dtype, np.dtype):
            return pd.Series(distinct.to_numpy()[codes], dtype=distinct.dtype, copy=False)
        return pd.Series(distinct.array.take(codes), copy=False)

    def expand_texts(self, texts: Iterable[str]) -> pd.Series:
        """Every row's text, if it is one of these. The others are missing."""
        return self.expand({text: text for text in texts})

    @cached_property
    def sample(self) -> list[str]:
        """The distinct texts in the first rows, without gaps."""
        texts = map(_tidy, pc.unique(self.text[:_SAMPLE]).to_pylist())
        return numbers.without_gaps(dict.fromkeys(texts))

    @cached_property
    def may_hold_codes(self) -> bool:
        """Whether it has few enough values for a factor. The first rows rule out most."""
        return len(self.sample) < 0.8 * _SAMPLE and len(self._distinct[1]) <= MAX_LEVELS

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that the first rows show, if any."""
        return next(filter(None, map(numbers.proven_mark, self.sample)), None)

    @cached_property
    def all_numbers(self) -> NDArray[np.number] | None:
        """A long column cast by Arrow, which is quick; None unless its numbers leave no doubt."""
        return self.cast()

    def cast(self) -> NDArray[np.number] | None:
        if len(self.text) < _SAMPLE or not self.sample:
            return None
        if self.mark and (self._decimal not in (None, self.mark) or self.may_hold_codes):
            return None
        if any(map(numbers.has_leading_zero, self.sample)):
            return None
        with contextlib.suppress(pa.ArrowInvalid):
            return _cast(self.text, self.mark)
        with contextlib.suppress(pa.ArrowInvalid):  # perhaps only for spaces or gaps
            if all(map(numbers.is_number, self.sample)):
                text = pc.utf8_trim_whitespace(self.text)
                gaps = pc.is_in(text, pa.array(["", *GAPS_AMONG_NUMBERS]))
                return _cast(pc.if_else(gaps, None, text), self.mark)
        return None

    @cached_property
    def mostly_numbers(self) -> bool:
        values = numbers.without_gaps(self.texts_at(np.arange(min(len(self.text), _SAMPLE // 10))))
        return 2 * sum(map(numbers.is_number, values)) > len(values)

    def numbers_at(self, rows: Codes) -> Floats:
        """These rows' numbers by the likelier decimal mark, and NaN for other cells."""
        if self.all_numbers is not None:
            return np.asarray(self.all_numbers[rows], dtype=np.float64)
        return self._likely_values[self._distinct[0][rows]]

    @cached_property
    def _likely_values(self) -> Floats:
        mark = self._decimal or self.mark or "."
        return np.array([numbers.value_of(text, mark) for text in self._distinct[1]])


def columns_of(grid: Grid, names: Mapping[int, str], decimal: str | None) -> dict[int, Cells]:
    """These columns by their positions, with `all_numbers` of long ones worked out on all cores."""
    columns = {position: Cells(name, grid, position, decimal) for position, name in names.items()}
    if len(grid) > _THREADS_FROM:
        # Before Python 3.12, threads would take turns at the cached property itself.
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            cast = threads.map(Cells.cast, columns.values())
            for column, values in zip(columns.values(), cast, strict=True):
                column.all_numbers = values
    return columns


def _whole_numbers(text: pa.Array, as_floats: bool) -> NDArray[np.number] | None:
    """The values, if all are written in the usual way. Arrow also takes 007 and 0x1F."""
    whole = text.cast(pa.int64())
    values = np.asarray(whole)
    low, high = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
    if not -_SHORT < low <= high < _SHORT:
        exact = not as_floats or max(-int(low), int(high)) < EXACT_BELOW
        return values if exact and whole.cast(pa.string()).equals(text) else None
    # Any other way to write a short number is longer, so it is enough to count the characters.
    sizes, minus_signs = (np.abs(values), np.count_nonzero(values < 0)) if low < 0 else (values, 0)
    usual = len(text) - text.null_count + minus_signs  # with one digit each
    for power in range(1, len(str(int(max(-low, high))))):
        usual += np.count_nonzero(sizes >= 10**power)
    return values if usual == (pc.sum(pc.binary_length(text)).as_py() or 0) else None


def _decimals(text: pa.Array, mark: str) -> NDArray[np.number] | None:
    if mark == ",":  # a point must then make the cast fail
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    values = np.asarray(text.cast(pa.float64()))
    return values if np.count_nonzero(np.isfinite(values)) == len(text) - text.null_count else None


def _cast(text: pa.ChunkedArray, mark: str | None) -> NDArray[np.number] | None:
    """Whole numbers, or decimals with `mark`. It goes by chunks, which fit in the CPU's cache."""
    memory = pa.allocate_buffer(8 * len(text), MEMORY)  # which splitting has just given back
    as_floats = bool(mark or text.null_count)
    values, start = np.frombuffer(memory, np.float64 if as_floats else np.int64), 0
    for chunk in text.chunks:
        cast = _whole_numbers(chunk, as_floats) if mark is None else _decimals(chunk, mark)
        if cast is None:
            return None
        values[start : start + len(chunk)] = cast
        start += len(chunk)
    return values


def _tidy(text: str | None) -> str:
    return unguarded(trimmed(text or ""))
