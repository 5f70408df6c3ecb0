"""From columns of text to numbers, labels, dates and truth values."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.grid import Grid
from ordfuse.files.request import Request
from ordfuse.files.values import numbers
from ordfuse.files.values.apostrophes import unguarded
from ordfuse.files.values.cells import Cells
from ordfuse.files.values.numbers import GAPS, GAPS_AMONG_NUMBERS, Notation
from ordfuse.model.data import labels
from ordfuse.model.data.columns import EXACT_BELOW
from ordfuse.model.data.provenance import Kind, Remark
from ordfuse.model.levels.answer_scales import find_scale
from ordfuse.model.limits import MOST_NAMED

_TRUTH = {"true": True, "false": False}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_WHOLE = re.compile(r"[+-]?[0-9]{1,300}")
_BAND = re.compile(r"\d+-")  # as in the ages 20-, 30- and 40-
_IDENTIFIER = r"^ *(0\d|\d{16}|\+)"  # a number would lose characters
_MOST_BANDS = 20  # with more distinct values than this, "12 kg" is a measurement and not a level
_EVIDENCE_COLUMNS = 500
_OR_ORDER = (", or list the levels in the option ", Mention("ordinal"), ".")


class Converter:
    """Converts the columns of one file, which shed light on each other."""

    def __init__(self, grid: Grid, request: Request) -> None:
        self._grid, self._request = grid, request
        marks = request.options.decimal, request.fitted.decimal
        self._notation = Notation(*marks, grid.separator, lambda: self._marks_in_file)
        self.remarks: list[Remark] = []
        self._strays: dict[str, list[str]] = {}
        self._coded: list[str] = []  # the columns with codes that differ only in case
        self._faults: list[str | Mention] = []

    def convert_all(self, columns: Iterable[Cells]) -> list[pd.Series[Any]]:
        """The columns that an analysis reads, or one error with the faults of them all."""
        table, others = [], []
        for cells in columns:
            try:
                table.append(self._convert(cells).rename(cells.name))
            except OrdfuseError as error:
                others += [" ", *error.args]
        if self._strays:
            as_text = self._request.remedy("text", [*self._strays, *self._coded])
            given = {name: codes for name, codes in self._request.codes.items() if codes}
            codes = given | {x: [*given.get(x, ()), *words] for x, words in self._strays.items()}
            self._faults += [" ", "Mend those cells, leave their rows out with ", Mention("skip")]
            self._faults += [", or read them as missing with ", Mention("missing", codes)]
            self._faults += [". If they are labels like the rest, give ", as_text, *_OR_ORDER]
        if faults := self._faults + others:
            raise OrdfuseError(*faults[1:])
        return table

    def _convert(self, cells: Cells) -> pd.Series[Any]:
        order = self._request.levels.get(cells.name, "")
        if not isinstance(order, str):
            return self._as_levels(cells, order)
        if self._request.is_text(cells.name):
            kept = self._labels(cells, self._present(cells), as_spelled=True)
            return cells.expand({text: text for text in kept})
        words = [x for x in self._request.aside(cells.name) if not numbers.is_number(x)]
        if words and (aside := labels.meant_by(words, cells.texts)):  # they are no stray words
            return self._beside(cells, self._present(cells), aside)
        if cells.plain is not None:
            return self._as_plain(cells, self._request.missing(cells.name))
        return self._as_found(cells, self._present(cells))

    def _beside(self, cells: Cells, texts: list[str], words: list[str]) -> pd.Series[Any]:
        """With `words` as they are, and the other texts in their own type."""
        own = {word: word for word in words}
        rest = self._as_found(cells, [text for text in texts if text not in own])
        return rest.astype(object).where(rest.notna(), cells.expand(own, object))

    def pass_along(self, cells: Cells, as_text: bool) -> pd.Series[Any]:
        """A column as it came: its very text, or else numbers where that loses nothing."""
        text = cells.text.fill_null(self._grid.gap_word)
        if not (as_text or pc.any(pc.match_substring_regex(text, _IDENTIFIER)).as_py()):
            with contextlib.suppress(OrdfuseError):
                if cells.plain is not None:
                    return self._as_plain(cells, ())
                if all(map(numbers.is_number, values := _values(cells.texts))):
                    return self._as_numbers(cells, values)
        elif cells.mark == "," and pc.all(pc.match_substring_regex(text, r"^-?\d*,?\d*$")).as_py():
            with contextlib.suppress(OrdfuseError):  # the written file has decimal points
                self._notation.allow_comma(cells.sample[0], cells.locate)
                text = pc.replace_substring(text, ",", ".")
                self._remark("decimal", cells, [","])
        # Before pyarrow 24, if_else with a scalar garbles the texts of a sliced array.
        gaps = pc.if_else(pc.equal(text, ""), pa.nulls(len(text), text.type), text)
        spelled = pd.Series(pd.arrays.ArrowStringArray(gaps))
        if (guarded := np.asarray(pc.starts_with(text, "'"), dtype=np.bool_)).any():
            spelled[guarded] = spelled[guarded].map(unguarded)
        return spelled

    def _present(self, cells: Cells) -> list[str]:
        """The texts that are no code for a missing value. -99,0 is the code -99."""
        if not (codes := self._request.missing(cells.name)):
            return cells.texts
        pointed = {x: x.replace(",", ".") for x in cells.texts if numbers.proven_mark(x) == ","}
        meant = set(labels.meant_by(codes, [*cells.texts, *pointed.values()]))
        gaps = {text for text in cells.texts if text in meant or pointed.get(text) in meant}
        self.remarks += self._request.on_missing(cells.name, sum(cells.counts[x] for x in gaps))
        return [text for text in cells.texts if text not in gaps]

    def _as_found(self, cells: Cells, texts: list[str]) -> pd.Series[Any]:
        """The type that the cells have in common, or an error if a few of them have another."""
        values = _values(texts)
        if not (words := [text for text in values if not numbers.is_number(text)]):
            return self._as_numbers(cells, values)
        strict = self._request.strict is None or cells.name in self._request.strict
        is_scale = self._request.auto and find_scale(values) is not None
        if strict and not is_scale and (found := _written_number(values, words)):
            said = f"{cells.locate(found[0])}. {found[1]} If the column holds labels, give "
            raise OrdfuseError(said, self._request.remedy("text", [cells.name]), *_OR_ORDER)
        if not is_scale and labels.is_stray(words, {text: cells.counts[text] for text in values}):
            if strict:
                places = ", ".join(map(cells.place, words[:MOST_NAMED]))
                places += f" and {len(words) - MOST_NAMED:,} more" * (len(words) > MOST_NAMED)
                self._faults += [" ", f"Column {cells.name!r} has {places}, among numbers."]
                self._strays[cells.name] = words
            return self._beside(cells, texts, words)
        if all(text.lower() in _TRUTH for text in values):
            truth = cells.expand({text: _TRUTH[text.lower()] for text in values}, "boolean")
            return truth if truth.hasnans else truth.astype(bool)
        if all(map(_ISO_DATE.fullmatch, values)):
            with contextlib.suppress(ValueError):
                dates = pd.to_datetime(values, format="ISO8601")
                return cells.expand(dict(zip(values, dates, strict=True)), dates.dtype)
        counts = {text: cells.counts[text] for text in self._labels(cells, texts)}
        usual, codes = labels.usual_spellings(counts)
        if codes and strict:
            said = f"Column {cells.name!r} has both {codes[0][0]!r} and {codes[0][1]!r}. "
            said += "If they are one level, spell them alike; if not, give "
            self._coded.append(cells.name)
            raise OrdfuseError(said, self._request.remedy("text", self._coded), ".")
        self.remarks += Remark.on_spellings(cells.name, usual, counts)
        return cells.expand(usual)

    def _as_levels(self, cells: Cells, levels: Sequence[Hashable]) -> pd.Series[Any]:
        """Cells spelled as in `levels`. The others stay as they are, for the model to name."""
        texts = self._present(cells)
        matched = labels.match_levels(texts, levels)
        self.remarks += Remark.on_spellings(cells.name, matched, cells.counts)
        rest = [text for text in texts if text not in matched and text not in GAPS]
        if rest and all(numbers.is_number(x) and not x.isdecimal() for x in rest):
            # Such as 17,5 for the level 17.5.
            spelled = [repr(value) for value in self._parse(cells, rest)]
            found = labels.match_levels(spelled, levels)
            matched |= {x: found[y] for x, y in zip(rest, spelled, strict=True) if y in found}
        return cells.expand({text: text for text in rest} | matched, object)

    def _as_plain(self, cells: Cells, missing: Collection[str]) -> pd.Series[Any]:
        if cells.mark == ",":
            self._notation.allow_comma(next(x for x in cells.sample if "," in x), cells.locate)
            self._remark("decimal", cells, [","])
        values = pd.Series(cells.plain, copy=False)
        codes = [key for key in map(labels.level_key, missing) if not isinstance(key, str)]
        if not codes or not (gaps := values.isin(codes)).any():
            return values
        self.remarks += self._request.on_missing(cells.name, int(gaps.sum()))
        return values.mask(gaps)

    def _as_numbers(self, cells: Cells, values: list[str]) -> pd.Series[Any]:
        plain = {text: labels.plain_signs(text) for text in values}
        if not all(map(_WHOLE.fullmatch, plain.values())):
            parsed = dict(zip(values, self._parse(cells, values), strict=True))
            zeros = {value for text, value in parsed.items() if numbers.has_leading_zero(text)}
            if not any(parsed[x] in zeros for x in values if not numbers.has_leading_zero(x)):
                self._remark_on_twins(cells, parsed)
                return cells.expand(parsed, float)
            self._remark("padded", cells)  # 038.9 beside 38.9
            return cells.expand({text: text for text in values})
        whole = {text: int(digits) for text, digits in plain.items()}
        largest = max(map(abs, whole.values()), default=0)
        if padded := any(map(labels.is_padded, values)) and all(map(str.isdecimal, values)):
            self._remark("padded", cells)
        if padded or largest >= 2**63:
            return cells.expand({text: text for text in values})
        if len(cells.counts) == len(values):  # no gap
            return cells.expand(whole, np.int64)
        return cells.expand(whole, "Int64" if largest >= EXACT_BELOW else float)

    def _parse(self, cells: Cells, texts: Sequence[str]) -> list[float]:
        mark = self._notation.decimal_mark(texts, cells.locate)
        values = [numbers.value_of(text, mark) for text in texts]
        for text, value in zip(texts, values, strict=True):
            if math.isnan(value):
                said = f"{cells.locate(text)}, but the column's decimal mark is {mark!r}."
                raise OrdfuseError(f"{said} Write all its numbers the same way.")
        signs = set("".join(texts))
        if self._notation.named is None:
            unproven = self._grid.separator not in (",", None) and not self._marks_in_file
            if mark in signs and (mark == "," or unproven):
                self._remark("decimal", cells, [mark])
            if thousands := sorted(signs & set(".,' ") - {mark}):
                self._remark("thousands", cells, thousands)
        return values

    def _labels(self, cells: Cells, texts: list[str], as_spelled: bool = False) -> list[str]:
        """A word such as NA is a gap among labels too, if the file writes its gaps that way."""
        if not (words := GAPS.intersection(texts)):
            return texts
        if all(map(numbers.is_number, _values(texts))):
            gaps = words
        else:
            gaps = frozenset() if as_spelled else words & self._gaps_in_file
        kinds: dict[Kind, Collection[str]] = {"gap": gaps, "label": words - gaps}
        for kind, found in kinds.items():
            if found:
                self._remark(kind, cells, sorted(found), sum(cells.counts[x] for x in found))
        return [text for text in texts if text not in gaps]

    def _remark_on_twins(self, cells: Cells, parsed: Mapping[str, float]) -> None:
        """250.1 and 250.10 are one measurement, but two diagnoses."""
        first: dict[float, str] = {}
        for text in sorted(parsed) if cells.may_hold_codes else ():
            if (twin := first.setdefault(parsed[text], text)) != text and text.startswith(twin):
                return self._remark("one_number", cells, [twin, text])

    def _remark(self, kind: Kind, cells: Cells, values: Sequence[str] = (), rows: int = 0) -> None:
        self.remarks.append(Remark(kind, cells.name, tuple(values), rows))

    @cached_property
    def _numeric_columns(self) -> list[Cells]:
        places = range(min(self._grid.width, _EVIDENCE_COLUMNS))
        columns = (Cells("", self._grid, at, None) for at in places)
        return [x for x in columns if x.sample and all(map(numbers.is_number, x.sample))]

    @cached_property
    def _marks_in_file(self) -> set[str]:
        return {column.mark for column in self._numeric_columns if column.mark}

    @cached_property
    def _gaps_in_file(self) -> set[str]:
        texts = (pc.utf8_trim_whitespace(column.text) for column in self._numeric_columns)
        gaps = (text.filter(pc.is_in(text, pa.array(sorted(GAPS)))) for text in texts)
        return {word for found in gaps for word in pc.unique(found).to_pylist()}


def _values(texts: list[str]) -> list[str]:
    """The texts that are not gaps if this is a column of numbers."""
    return [text for text in texts if text not in GAPS_AMONG_NUMBERS]


def _written_number(values: list[str], words: list[str]) -> tuple[str, str] | None:
    """One of the numbers that are written with a unit or as in accounts, and what to do."""
    if len(words) > _MOST_BANDS and 2 * sum(map(numbers.has_unit, words)) > len(words):
        return next(filter(numbers.has_unit, words)), "Remove the unit from its numbers."
    bands = len(words) == len(values) and all(_BAND.fullmatch(word) for word in words)
    if not bands and all(map(numbers.is_accounting_negative, words)):
        return words[0], "Write it with a leading minus."
    return None
