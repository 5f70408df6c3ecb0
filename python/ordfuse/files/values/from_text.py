"""From columns of text to numbers, labels, dates and truth values."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordfuse.errors import Causes, Mention, OrdfuseError, listing, raise_together
from ordfuse.files.grid import Grid
from ordfuse.files.request import Request
from ordfuse.files.values import numbers
from ordfuse.files.values.apostrophes import unguarded
from ordfuse.files.values.cells import Cells
from ordfuse.files.values.notation import Notation
from ordfuse.files.values.numbers import GAPS, without_gaps
from ordfuse.model.data import labels
from ordfuse.model.data.columns import EXACT_BELOW
from ordfuse.model.data.provenance import Kind, Remark
from ordfuse.model.levels.answer_scales import find_scale
from ordfuse.model.limits import MOST_NAMED

_TRUTH = {"true": True, "false": False}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_WHOLE = re.compile(r"[+-]?[0-9]{1,300}")
_BAND = re.compile(r"\d+-")  # as in the ages 20-, 30- and 40-
_IDENTIFIER = r"^ *(0\d|\d{16}|\+)"  # as a number it would lose characters
_MOST_BANDS = 20  # with more distinct values than this, "12 kg" is a measurement and not a level
_OR_ORDER = (", or list the levels in the option ", Mention("ordinal"), ".")


class Converter:
    """Converts the columns of one file, and gathers the remarks and the faults of them all."""

    def __init__(self, grid: Grid, request: Request) -> None:
        self._grid, self._request, self._notation = grid, request, Notation(grid, request)
        self.remarks: list[Remark] = []
        self._strays: dict[Cells, list[str]] = {}  # by column, the words among its numbers
        self._case_codes: list[str] = []  # the columns with codes that differ only in case

    def convert_all(self, columns: Iterable[Cells]) -> list[pd.Series]:
        """The columns that an analysis reads, or one error with the faults of them all."""
        table, faults = [], Causes()
        for cells in columns:
            with faults:
                table.append(self._convert(cells).rename(cells.name))
        raise_together([self._stray_words_error(), *faults] if self._strays else faults)
        return table

    def as_it_came(self, cells: Cells, as_text: bool) -> pd.Series:
        """A column for an output: its very text, or else numbers where that loses nothing."""
        text = cells.text.fill_null(self._grid.gap_word)
        if not (as_text or pc.any(pc.match_substring_regex(text, _IDENTIFIER)).as_py()):
            with contextlib.suppress(OrdfuseError):
                if cells.all_numbers is not None:
                    return self._as_cast_numbers(cells, ())
                if all(map(numbers.is_number, values := without_gaps(cells.texts))):
                    return self._as_numbers(cells, values)
        elif cells.mark == "," and pc.all(pc.match_substring_regex(text, r"^-?\d*,?\d*$")).as_py():
            with contextlib.suppress(OrdfuseError):  # the written file has decimal points
                self._notation.check_comma(cells, cells.sample[0])
                text = pc.replace_substring(text, ",", ".")
                self._remark("decimal", cells, [","])
        # Before pyarrow 24, if_else with a scalar garbles the texts of a sliced array.
        if pc.any(gaps := pc.equal(pc.binary_length(text), 0)).as_py():
            text = pc.if_else(gaps, pa.nulls(len(text), text.type), text)
        column = pd.Series(pd.arrays.ArrowStringArray(text))
        if (guarded := np.asarray(pc.starts_with(text, "'").fill_null(False))).any():
            column[guarded] = column[guarded].map(unguarded)
        return column

    def _convert(self, cells: Cells) -> pd.Series:
        order = self._request.orders.get(cells.name, "")
        if not isinstance(order, str):
            return self._as_levels(cells, order)
        if self._request.is_text(cells.name):
            kept = self._without_gap_words(cells, self._without_codes(cells), as_spelled=True)
            return cells.expand_texts(kept)
        words = [x for x in self._request.off_scale_labels(cells.name) if not numbers.is_number(x)]
        if words and (off_scale := labels.meant_by(words, cells.texts)):  # they are no stray words
            return self._with_words(cells, self._without_codes(cells), off_scale)
        if cells.all_numbers is not None:
            return self._as_cast_numbers(cells, self._request.missing(cells.name))
        return self._as_common_type(cells, self._without_codes(cells))

    def _without_codes(self, cells: Cells) -> list[str]:
        """The column's texts that are no code for a missing value. -99,0 is the code -99."""
        if not (codes := self._request.missing(cells.name)):
            return cells.texts
        pointed = {x: x.replace(",", ".") for x in cells.texts if numbers.proven_mark(x) == ","}
        meant = set(labels.meant_by(codes, [*cells.texts, *pointed.values()]))
        gaps = {text for text in cells.texts if text in meant or pointed.get(text) in meant}
        self.remarks += self._request.remarks_on_missing(cells.name, cells.count(gaps))
        return [text for text in cells.texts if text not in gaps]

    def _without_gap_words(self, cells: Cells, texts: list[str], as_spelled: bool) -> list[str]:
        """Among labels, a word such as NA is a gap only if the file writes its gaps that way."""
        if not (words := GAPS.intersection(texts)):
            return texts
        if all(map(numbers.is_number, without_gaps(texts))):
            gaps = words
        else:
            gaps = frozenset() if as_spelled else words & self._notation.gap_words
        if gaps:
            self._remark("gap", cells, sorted(gaps), cells.count(gaps))
        if kept := words - gaps:
            self._remark("label", cells, sorted(kept), cells.count(kept))
        return [text for text in texts if text not in gaps]

    def _as_common_type(self, cells: Cells, texts: list[str]) -> pd.Series:
        """Numbers, truth values, dates or labels, whichever all of `texts` are."""
        values = without_gaps(texts)
        if not (words := [text for text in values if not numbers.is_number(text)]):
            return self._as_numbers(cells, values)
        strict = self._request.strict is None or cells.name in self._request.strict
        if not (self._request.auto and find_scale(values) is not None):
            if strict:
                self._refuse_decorated_numbers(cells, values, words)
            if labels.is_stray(words, {text: cells.counts[text] for text in values}):
                if strict:
                    self._strays[cells] = words
                return self._with_words(cells, texts, words)
        if all(text.lower() in _TRUTH for text in values):
            truth = cells.expand({text: _TRUTH[text.lower()] for text in values}, "boolean")
            return truth if truth.hasnans else truth.astype(bool)
        if all(map(_ISO_DATE.fullmatch, values)):
            with contextlib.suppress(ValueError):
                dates = pd.to_datetime(values, format="ISO8601")
                return cells.expand(dict(zip(values, dates, strict=True)), dates.dtype)
        return self._as_labels(cells, texts, strict)

    def _with_words(self, cells: Cells, texts: list[str], words: list[str]) -> pd.Series:
        """A mixed column, with `words` as they are and the other texts in their common type."""
        kept = {word: word for word in words}
        rest = self._as_common_type(cells, [text for text in texts if text not in kept])
        return rest.astype(object).where(rest.notna(), cells.expand(kept, object))

    def _as_labels(self, cells: Cells, texts: list[str], strict: bool) -> pd.Series:
        """Each label in its most frequent spelling."""
        texts = self._without_gap_words(cells, texts, as_spelled=False)
        counts = {text: cells.counts[text] for text in texts}
        usual, codes = labels.usual_spellings(counts)
        if codes and strict:
            self._case_codes.append(cells.name)
            raise OrdfuseError(
                f"Column {cells.name!r} has both {codes[0][0]!r} and {codes[0][1]!r}. If they are "
                "one level, spell them alike; if not, give ",
                self._request.remedy("text", self._case_codes),
                ".",
            )
        self.remarks += Remark.on_spellings(cells.name, usual, counts)
        return cells.expand(usual)

    def _as_levels(self, cells: Cells, levels: Iterable[Hashable]) -> pd.Series:
        """Cells spelled as in `levels`. The others stay as they are, for the model to name."""
        texts = self._without_codes(cells)
        matched = labels.match_levels(texts, levels)
        self.remarks += Remark.on_spellings(cells.name, matched, cells.counts)
        rest = [text for text in texts if text not in matched and text not in GAPS]
        if rest and all(numbers.is_number(x) and not x.isdecimal() for x in rest):
            # Such as 17,5 for the level 17.5.
            pointed = {text: repr(value) for text, value in self._parse(cells, rest).items()}
            by_value = labels.match_levels(list(pointed.values()), levels)
            matched |= {text: by_value[x] for text, x in pointed.items() if x in by_value}
        return cells.expand({text: text for text in rest} | matched, "category")

    def _as_cast_numbers(self, cells: Cells, missing: Collection[str]) -> pd.Series:
        """A long column that Arrow could cast, without the codes in `missing`."""
        if cells.mark == ",":
            self._notation.check_comma(cells, next(x for x in cells.sample if "," in x))
            self._remark("decimal", cells, [","])
        values = pd.Series(cells.all_numbers, copy=False)
        codes = [key for key in map(labels.level_key, missing) if not isinstance(key, str)]
        if not codes or not (gaps := values.isin(codes)).any():
            return values
        self.remarks += self._request.remarks_on_missing(cells.name, int(gaps.sum()))
        return values.mask(gaps)

    def _as_numbers(self, cells: Cells, texts: list[str]) -> pd.Series:
        """Whole numbers exactly, and others as floats. Codes such as 007 stay text."""
        plain = {text: labels.plain_signs(text) for text in texts}
        if not all(map(_WHOLE.fullmatch, plain.values())):
            return self._as_decimals(cells, texts)
        if any(map(labels.is_padded, texts)) and all(map(str.isdecimal, texts)):
            self._remark("padded", cells)
            return cells.expand_texts(texts)
        whole = {text: int(digits) for text, digits in plain.items()}
        largest = max(map(abs, whole.values()), default=0)
        if largest >= 2**63:
            return cells.expand_texts(texts)
        if len(cells.counts) == len(texts):  # no gap
            return cells.expand(whole, np.int64)
        return cells.expand(whole, "Int64" if largest >= EXACT_BELOW else float)

    def _as_decimals(self, cells: Cells, texts: list[str]) -> pd.Series:
        values = self._parse(cells, texts)
        padded = {value for text, value in values.items() if numbers.has_leading_zero(text)}
        if any(values[text] in padded for text in texts if not numbers.has_leading_zero(text)):
            self._remark("padded", cells)  # 038.9 beside 38.9
            return cells.expand_texts(texts)
        if cells.may_hold_codes and (twins := _twins(values)):
            self._remark("one_number", cells, twins)
        return cells.expand(values, float)

    def _parse(self, cells: Cells, texts: Sequence[str]) -> dict[str, float]:
        """Each text's value by the column's decimal mark, with remarks on the marks assumed."""
        mark = self._notation.decimal_mark(cells, texts)
        values = {text: numbers.value_of(text, mark) for text in texts}
        for text, value in values.items():
            if math.isnan(value):
                cause = f"{cells.locate(text)}, but the column's decimal mark is {mark!r}."
                raise OrdfuseError(f"{cause} Write all its numbers the same way.")
        if self._notation.named is None:
            signs = set("".join(texts))
            unproven = self._grid.separator not in (",", None) and not self._notation.marks
            if mark in signs and (mark == "," or unproven):
                self._remark("decimal", cells, [mark])
            if thousands := sorted(signs & set(".,' ") - {mark}):
                self._remark("thousands", cells, thousands)
        return values

    def _remark(self, kind: Kind, cells: Cells, values: Sequence[str] = (), rows: int = 0) -> None:
        self.remarks.append(Remark(kind, cells.name, tuple(values), rows))

    def _refuse_decorated_numbers(self, cells: Cells, values: list[str], words: list[str]) -> None:
        """Refuse a column whose `words` are numbers with a unit, or negatives as in accounts."""
        are_bands = len(words) == len(values) and all(map(_BAND.fullmatch, words))
        if len(words) > _MOST_BANDS and 2 * sum(map(numbers.has_unit, words)) > len(words):
            text, advice = (
                next(filter(numbers.has_unit, words)),
                "Remove the unit from its numbers.",
            )
        elif not are_bands and all(map(numbers.is_accounting_negative, words)):
            text, advice = words[0], "Write it with a leading minus."
        else:
            return
        cause = f"{cells.locate(text)}. {advice} If the column holds labels, give "
        raise OrdfuseError(cause, self._request.remedy("text", [cells.name]), *_OR_ORDER)

    def _stray_words_error(self) -> OrdfuseError:
        causes = ""
        codes = {name: given for name, given in self._request.given_codes.items() if given}
        for cells, words in self._strays.items():
            places = listing(words, MOST_NAMED, cells.quote)
            causes += f"Column {cells.name!r} has {places}, among numbers. "
            codes[cells.name] = [*codes.get(cells.name, ()), *words]
        as_text = [*(cells.name for cells in self._strays), *self._case_codes]
        return OrdfuseError(
            f"{causes}Mend those cells, leave their rows out with ",
            Mention("skip"),
            ", or read them as missing with ",
            Mention("missing", codes),
            ". If they are labels like the rest, give ",
            self._request.remedy("text", as_text),
            *_OR_ORDER,
        )


def _twins(values: Mapping[str, float]) -> list[str]:
    """Two texts for one number, or none. 250.1 and 250.10 are one measurement, but two codes."""
    shortest: dict[float, str] = {}
    for text in sorted(values):
        twin = shortest.setdefault(values[text], text)
        if twin != text and text.startswith(twin):
            return [twin, text]
    return []
