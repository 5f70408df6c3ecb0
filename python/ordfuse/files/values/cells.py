"""One column of a grid, held as its distinct texts so that each is looked at only once."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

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

_SAMPLE = 1_000
_LONG = 50_000
_SHORT = 10**12


class Cells:
    """`decimal` is the mark that the user named."""

    def __init__(self, name: str, grid: Grid, at: int, decimal: str | None) -> None:
        self.name, self.grid, self.at, self._decimal = name, grid, at, decimal
        self.text = grid.column(at)

    @cached_property
    def _distinct(self) -> tuple[Codes, list[str]]:
        encoded = pc.dictionary_encode(self.text, null_encoding="encode")
        texts = [_tidy(text) for text in encoded.chunks[-1].dictionary.to_pylist()]
        codes = [np.asarray(chunk.indices) for chunk in encoded.chunks]
        return np.concatenate(codes, dtype=np.min_scalar_type(-len(texts)), casting="unsafe"), texts

    @cached_property
    def texts(self) -> list[str]:
        """Those that are not empty."""
        return [text for text in dict.fromkeys(self._distinct[1]) if text]

    @cached_property
    def counts(self) -> dict[str, int]:
        codes, texts = self._distinct
        counts = dict.fromkeys(texts, 0)
        for text, rows in zip(texts, np.bincount(codes).tolist(), strict=True):
            counts[text] += rows
        return counts

    def texts_at(self, rows: Codes) -> list[str]:
        """Those of a few rows, in ascending order."""
        stretch = self.text[rows[0] : rows[-1] + 1]  # `take` joins all the chunks that it is given
        return [_tidy(text) for text in stretch.take(rows - rows[0]).to_pylist()]

    def rows_with(self, wanted: Iterable[str]) -> Codes:
        (codes, texts), chosen = self._distinct, set(wanted)
        return np.flatnonzero(np.array([text in chosen for text in texts])[codes])

    def place(self, text: str) -> str:
        line = self.grid.lines[self.rows_with([text])[0]]
        return f"{text[:60]!r} on {self.grid.unit} {line}"

    def locate(self, text: str) -> str:
        return f"Column {self.name!r} has {self.place(text)}"

    def expand(self, values: Mapping[str, object], dtype: Any = None) -> pd.Series[Any]:
        """Every row's value. A text that `values` lacks is missing."""
        codes, texts = self._distinct
        gap = pd.NA if dtype == "Int64" else np.nan  # a NaN would take the others through floats
        distinct = pd.Series([values.get(text, gap) for text in texts], dtype=dtype)
        if isinstance(distinct.dtype, np.dtype):
            return pd.Series(distinct.to_numpy()[codes], dtype=distinct.dtype, copy=False)
        return pd.Series(distinct.array.take(codes), copy=False)

    @cached_property
    def sample(self) -> list[str]:
        """The distinct values in the first rows."""
        texts = dict.fromkeys(map(_tidy, pc.unique(self.text[:_SAMPLE]).to_pylist()))
        return [text for text in texts if text and text not in GAPS_AMONG_NUMBERS]

    @cached_property
    def may_hold_codes(self) -> bool:
        """Whether it has few enough values for a factor. The first rows rule out most."""
        return len(self.sample) < 0.8 * _SAMPLE and len(self._distinct[1]) <= MAX_LEVELS

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that the first rows show, if any."""
        return next(filter(None, map(numbers.proven_mark, self.sample)), None)

    @cached_property
    def plain(self) -> NDArray[Any] | None:
        """The quick way for a long column of numbers that can be read in one way only."""
        return self.cast()

    def cast(self) -> NDArray[Any] | None:
        if len(self.text) < _SAMPLE or not self.sample:
            return None
        if self.mark and (self._decimal not in (None, self.mark) or self.may_hold_codes):
            return None
        if any(map(numbers.has_leading_zero, self.sample)):
            return None
        with contextlib.suppress(pa.ArrowInvalid):
            return _cast(self.text, self.mark)
        with contextlib.suppress(pa.ArrowInvalid):
            if all(map(numbers.is_number, self.sample)):
                text = pc.utf8_trim_whitespace(self.text)
                gaps = pc.is_in(text, pa.array(["", *GAPS_AMONG_NUMBERS]))
                return _cast(pc.if_else(gaps, None, text), self.mark)
        return None

    @cached_property
    def mostly_numbers(self) -> bool:
        texts = self.texts_at(np.arange(min(len(self.text), _SAMPLE // 10)))
        values = [text for text in texts if text and text not in GAPS_AMONG_NUMBERS]
        return 2 * sum(map(numbers.is_number, values)) > len(values)

    def rough(self, rows: Codes) -> Floats:
        """These rows' numbers by the likelier decimal mark, and NaN for other cells."""
        if self.plain is not None:
            return np.asarray(self.plain[rows], dtype=np.float64)
        return self._rough[self._distinct[0][rows]]

    @cached_property
    def _rough(self) -> Floats:
        mark = self._decimal or self.mark or "."
        return np.array([numbers.value_of(text, mark) for text in self._distinct[1]])


def cast_together(columns: Collection[Cells]) -> None:
    """Work out `plain` on all cores. Before Python 3.12, a cached property takes them in turn."""
    long = [column for column in columns if len(column.text) > _LONG]
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        for column, values in zip(long, threads.map(Cells.cast, long), strict=True):
            column.plain = values


def _whole_numbers(text: Any, as_floats: bool) -> NDArray[Any] | None:
    """None unless they are written in the usual way, since Arrow also takes 007 and 0x1F."""
    whole = text.cast(pa.int64())
    values = np.asarray(whole)
    low, high = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
    if not -_SHORT < low <= high < _SHORT:
        exact = not as_floats or max(-int(low), int(high)) < EXACT_BELOW
        return values if exact and whole.cast(pa.string()).equals(text) else None
    # Any other way to write a short number is longer, so it is enough to count the characters.
    sizes = np.abs(values) if low < 0 else values
    powers = (10**power for power in range(1, len(str(int(max(-low, high))))))
    usual = sum(np.count_nonzero(sizes >= power) for power in powers)
    usual += len(text) - text.null_count + (np.count_nonzero(values < 0) if low < 0 else 0)
    return values if usual == (pc.sum(pc.binary_length(text)).as_py() or 0) else None


def _decimals(text: Any, mark: str) -> NDArray[Any] | None:
    if mark == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    values = np.asarray(text.cast(pa.float64()))
    return values if np.count_nonzero(np.isfinite(values)) == len(text) - text.null_count else None


def _cast(text: Any, mark: str | None) -> NDArray[Any] | None:
    """Chunk by chunk, since a chunk fits in the processor's cache."""
    memory = pa.allocate_buffer(8 * len(text), MEMORY)  # which splitting has just given back
    as_floats = bool(mark or text.null_count)
    values, start = np.frombuffer(memory, np.float64 if as_floats else np.int64), 0
    for chunk in text.chunks:
        found = _whole_numbers(chunk, as_floats) if mark is None else _decimals(chunk, mark)
        if found is None:
            return None
        values[start : start + len(chunk)] = found
        start += len(chunk)
    return values


def _tidy(text: str | None) -> str:
    return unguarded(trimmed(text or ""))
