"""From columns of text cells to numbers, labels, dates and truth values."""

from __future__ import annotations

import contextlib
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.files import numbers
from ordfuse.files.labels import level_key, match_levels, usual_spellings
from ordfuse.files.writing import unguarded

# How programs write a gap. Among numbers these are always gaps; among labels they may be labels.
_GAPS = {"NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "#N/A", "#NULL!", "<NA>", "."}
_GAPS_AMONG_NUMBERS = _GAPS | {"None"}
_TRUTH = {"true": True, "false": False}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_PLAIN_NUMBERS = re.compile(r"[0-9eE+\-.\n]*")
_IDENTIFIER = re.compile(r"^ *(0\d|\d{16}|\+)", re.MULTILINE)  # a number would lose characters
_MOST_BANDS = 20  # with more distinct values than this, "12 kg" is a measurement and not a level
_EVIDENCE_ROWS = 5_000


class Column:
    """A column of cells as its distinct texts, so that each is looked at only once."""

    def __init__(self, cells: pd.Series[Any], missing: Sequence[Hashable] = ()) -> None:
        self.name = str(cells.name)
        self._lines = cells.index
        self._codes, distinct = pd.factorize(cells.fillna(""))
        self._texts = [
            unguarded(unicodedata.normalize("NFC", t.strip())) for t in distinct.tolist()
        ]
        self.texts = [text for text in dict.fromkeys(self._texts) if text]
        if gaps := {level_key(str(code)) for code in missing}:
            self.texts = [text for text in self.texts if gaps.isdisjoint(_keys(text))]

    @cached_property
    def values(self) -> list[str]:
        """The texts that are not gaps if this is a numeric column."""
        return [text for text in self.texts if text not in _GAPS_AMONG_NUMBERS]

    @cached_property
    def words(self) -> list[str]:
        """The values that are not numbers."""
        return [text for text in self.values if not numbers.is_number(text)]

    def counts(self, texts: Sequence[str]) -> dict[str, int]:
        rows = pd.Series(np.bincount(self._codes)).groupby(np.array(self._texts, object)).sum()
        return dict(zip(texts, rows.loc[list(texts)], strict=True))

    def locate(self, text: str) -> str:
        line = self._lines[int(np.argmax(self._codes == self._texts.index(text)))]
        return f"Column {self.name!r} has {text[:60]!r} on line {line}"

    def expand(self, values: Mapping[str, object], dtype: Any = None) -> pd.Series[Any]:
        """Every row's value. A text that `values` lacks is missing."""
        distinct = pd.Series([values.get(text, np.nan) for text in self._texts], dtype=dtype)
        return distinct.take(self._codes).reset_index(drop=True)


@dataclass
class CellReader:
    """Converts the columns of one file, which shed light on each other."""

    table: pd.DataFrame
    decimal: str | None
    separator: str | None = None  # None in a workbook
    written_by_r: bool = False

    def as_found(self, cells: pd.Series[Any], missing: Sequence[Hashable]) -> pd.Series[Any]:
        """The type that the cells have in common, or an error if a few of them have another."""
        if (plain := self._plain_numbers(cells, missing)) is not None:
            return plain
        column = Column(cells, missing)
        if not column.words:
            return self._as_numbers(column)
        _refuse_stray_words(column)
        if all(text.lower() in _TRUTH for text in column.values):
            truth = column.expand({text: _TRUTH[text.lower()] for text in column.values}, "boolean")
            return truth if truth.hasnans else truth.astype(bool)
        if all(map(_ISO_DATE.fullmatch, column.values)):
            with contextlib.suppress(ValueError):
                dates = pd.to_datetime(column.values, format="ISO8601")
                return column.expand(dict(zip(column.values, dates, strict=True)), dates.dtype)
        return column.expand(usual_spellings(column.counts(self._labels(column)), column.name))

    def as_text(self, column: Column) -> pd.Series[Any]:
        return column.expand({text: text for text in self._labels(column)})

    def as_levels(self, column: Column, levels: Sequence[Hashable]) -> pd.Series[Any]:
        """Cells spelled as in `levels`. The others stay as they are, for the model to name."""
        matched = match_levels(column.texts, levels)
        rest = [text for text in column.texts if text not in matched and text not in _GAPS]
        if rest and all(map(numbers.is_number, rest)):  # such as 17,5 for the level 17.5
            spelled = [repr(value) for value in self._parse(column, rest)]
            found = match_levels(spelled, levels)
            matched |= {t: found[s] for t, s in zip(rest, spelled, strict=True) if s in found}
        return column.expand({text: text for text in rest} | matched, object)

    def as_bystander(self, cells: pd.Series[Any]) -> pd.Series[Any]:
        """A column that is only passed along: numbers where nothing is lost, else the cells."""
        numeric = not _IDENTIFIER.search("\n".join(cells.dropna().tolist()))
        if numeric and (plain := self._plain_numbers(cells, ())) is not None:
            return plain
        column = Column(cells)
        if numeric and not column.words:
            with contextlib.suppress(OrdfuseError):
                return self._as_numbers(column)
        return column.expand({text: text for text in column.texts})

    def _plain_numbers(
        self, cells: pd.Series[Any], missing: Sequence[Hashable]
    ) -> pd.Series[Any] | None:
        """The quick way for the usual column, whose numbers are in Python's own notation."""
        present = ~cells.isin(["", None, *_GAPS_AMONG_NUMBERS]).to_numpy()
        texts = cells.to_numpy()[present]
        joined = "\n".join(texts)
        if not _PLAIN_NUMBERS.fullmatch(joined) or ("." in joined and not self._has_point(texts)):
            return None
        whole = present.all() and not any(mark in joined for mark in ".eE")
        try:
            values = pd.Series(texts.astype(np.int64 if whole else float), np.flatnonzero(present))
        except (ValueError, OverflowError):
            return None
        codes = [key for code in missing if isinstance(key := level_key(str(code)), float)]
        return values[~values.isin(codes)].reindex(range(len(cells)))

    def _as_numbers(self, column: Column) -> pd.Series[Any]:
        values = self._parse(column, column.values)
        found = column.expand(dict(zip(column.values, values, strict=True)), float)
        if not found.hasnans and all(text.lstrip("+-").isdecimal() for text in column.values):
            with contextlib.suppress(OverflowError):
                return column.expand({text: int(text) for text in column.values}, np.int64)
        return found

    @property
    def _implies_point(self) -> bool:
        return self.decimal is None and self.separator in (",", None)

    def _has_point(self, texts: Iterable[str]) -> bool:
        """Whether the points in these numbers are decimal ones."""
        if self.decimal is not None or self._implies_point:
            return self.decimal != ","
        return "." in map(numbers.proven_mark, texts)

    def _parse(self, column: Column, texts: Sequence[str]) -> list[float]:
        # Between commas, "1,2" is as likely to be two ticked boxes as a number.
        with_comma = (text for text in texts if numbers.proven_mark(text) == ",")
        if self._implies_point and (odd := next(with_comma, None)):
            raise OrdfuseError(
                f"{column.locate(odd)}. If that is a number, give ',' as the option `decimal`; "
                "if it is a label, name the column in the option `text`."
            )
        return numbers.parse_numbers(
            texts, decimal=self.decimal, marks_in_file=self._marks_in_file, locate=column.locate
        )

    @cached_property
    def _numeric_columns(self) -> list[Column]:
        columns = (Column(cells) for _, cells in self.table.head(_EVIDENCE_ROWS).items())
        return [column for column in columns if column.values and not column.words]

    def _marks_in_file(self) -> set[str]:
        marks = {numbers.proven_mark(t) for column in self._numeric_columns for t in column.values}
        usual = set() if self.separator == ";" else {"."}  # semicolons go with either mark
        return {mark for mark in marks if mark} or usual

    def _labels(self, column: Column) -> list[str]:
        """A word such as NA is a gap among labels too, if the file writes its gaps that way."""
        if _GAPS.isdisjoint(column.texts):
            return column.texts
        gaps = {text for other in self._numeric_columns for text in _GAPS & {*other.texts}}
        if self.written_by_r:
            gaps.add("NA")
        return [text for text in column.texts if text not in gaps]


def _keys(text: str) -> set[str | float]:
    """The codes that a cell matches: -99,0 is the code -99."""
    if "," in text and numbers.proven_mark(text) == ",":
        return {level_key(text), level_key(text.replace(",", "."))}
    return {level_key(text)}


def _refuse_stray_words(column: Column) -> None:
    words, counts = column.words, column.counts(column.values)
    advice = f"If {column.name!r} holds labels, name it in the option `text`, "
    advice += "or list its levels in the option `ordinal`."
    if len(words) > _MOST_BANDS and 2 * sum(map(numbers.has_unit, words)) > len(words):
        example = next(filter(numbers.has_unit, words))
        raise OrdfuseError(f"{column.locate(example)}. Remove the unit from its numbers. {advice}")
    if all(map(numbers.is_accounting_negative, words)):
        raise OrdfuseError(f"{column.locate(words[0])}. Write it with a leading minus. {advice}")
    share_of_words = sum(counts[word] for word in words) / sum(counts.values())
    distinct_numbers = len(counts) - len(words)
    if share_of_words < 0.2 or distinct_numbers > len(words):
        raise OrdfuseError(
            f"{column.locate(words[0])}, among numbers. Mend that cell, or name its text in the "
            f"option `missing`. {advice}"
        )
