"""How a table was read: what the reader was told, and what it assumed, respelt or left out.

A table carries this in its `attrs`, and a model keeps the part that concerns its columns.
"""

from __future__ import annotations

import json
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, TypeAlias

import pandas as pd

from ordfuse.errors import SPELLING, Mention, OrdfuseError, listing
from ordfuse.options import AUTO
from ordfuse.presentation.formats import counted

Kind: TypeAlias = Literal[
    "encoding", "sheet", "title", "skipped", "second_header", "repeated_header", "summary", "note",
    "row_names", "renamed", "merged", "respelt", "gap", "label", "coded_missing", "decimal",
    "thousands", "padded", "ascending", "codes", "one_number", "unordered", "original",
    "doubtful", "stray", "ordered", "off_scale", "no_answer", "no_order", "scale", "further_scale",
    "all_missing", "date", "identifier",
]  # fmt: skip

_ATTRIBUTE = "ordfuse_reading"
_MOST_LISTED = 8
_MOST_IN_ORDER = 20
_SENTENCES: dict[Kind, str] = {
    "encoding": "The file is not UTF-8, and was read as {first}. If its labels look wrong, name "
    "its encoding.",
    "sheet": "The table was taken from the sheet {values}.",
    "title": "Left out above the column names: {lines}.",
    "skipped": "Left out as asked: {lines}.",
    "second_header": "Left out as descriptions of the columns: {lines}.",
    "repeated_header": "Left out as repeats of the column names: {lines}.",
    "summary": "Left out as totals or other summaries of the rows: {lines}.",
    "doubtful": "Kept, but like totals or other summaries of the rows: {lines}.",
    "stray": "{column}: text among its numbers was counted as missing in {rows}: {values}.",
    "note": "Left out as notes: {lines}.",
    "row_names": "The first cell of each row has no column name, and was taken for a row name.",
    "renamed": "{column} is the file's column {values}.",
    "merged": "{column}: merged cells gave their value to {rows} below.",
    "respelt": "{column}: respelt in {rows}: {pairs}.",
    "gap": "{column}: {values} was read as missing in {rows}, as elsewhere in the file.",
    "label": "{column}: {values} was read as a label in {rows}, and not as missing.",
    "coded_missing": "{column}: {values} was read as missing in {rows}, as in the fit.",
    "decimal": "{column}: {values} was read as the decimal mark.",
    "thousands": "{column}: {values} was read as a mark between thousands.",
    "padded": "{column}: its leading zeros were kept, so it holds codes and not numbers.",
    "one_number": "{column}: {values} were read as one number. If they are two codes, read the "
    "column as text.",
    "ascending": "{column}: Parquet keeps no order for levels that are numbers, so they ascend.",
    "unordered": "{column}: the file has lost the order of its levels, so they have none.",
    "original": "Left out as the table before imputation: the rows in which {first} is 0.",
    "codes": "{column} was fitted on the codes behind its labels.",
    "ordered": "{column}: ordered as {order}.",
    "off_scale": "{column}: {values} kept apart, off the scale.",
    "no_answer": "{column}: {values} counted as missing, with no place on the scale.",
    "no_order": "{column}: no order was found. If there is one, list the levels in {option}.",
    "scale": "{column}: like a scale, but left unordered and so unmerged. Add {auto}.",
    "further_scale": "{column}: like a scale, but left unordered and so unmerged. Add {each_auto}.",
    "all_missing": "{column}: left out, with no values.",
    "date": "{column}: left out as dates. To use one, make a number of it, such as the month.",
    "identifier": "{column}: left out as an identifier, with another value in nearly every row.",
}
LEFT_OUT = ("all_missing", "date", "identifier")  # the columns that bins="auto" cannot use
# Many questions share a scale, and so one sentence.
_SHARED = ("ordered", "off_scale", "no_order", "scale", "further_scale", *LEFT_OUT)
# What the file itself settles is said in a summary, but is not worth a warning.
_ROUTINE = ("sheet", "title", "skipped", "renamed", "decimal", "thousands", "padded", "one_number")


@dataclass(frozen=True)
class Remark:
    """One thing that was assumed, respelt or left out."""

    kind: Kind
    column: str = ""  # "" if it concerns the whole file
    values: tuple[str, ...] = ()
    rows: int = 0
    lines: tuple[int, ...] = ()  # the first few

    @classmethod
    def on_lines(cls, kind: Kind, lines: Sequence[int], unit: str) -> Remark:
        """`unit` is "line" or "row"."""
        return cls(kind, "", (unit,), len(lines), tuple(map(int, sorted(lines)[:_MOST_LISTED])))

    @classmethod
    def on_spellings(
        cls, column: str, spellings: Mapping[str, object], counts: Mapping[str, int]
    ) -> list[Remark]:
        """One remark on the texts that `spellings` changes into other texts, or none."""
        worded = {text: new for text, new in spellings.items() if isinstance(new, str)}
        changed = sorted(text for text, new in worded.items() if text != new and counts[text])
        pairs = tuple(each for text in changed for each in (text, str(spellings[text])))
        return [cls("respelt", column, pairs, sum(counts[x] for x in changed))] if changed else []

    def __str__(self) -> str:
        return self.said_of([self.column])

    def said_of(self, columns: Sequence[str]) -> str:
        spell, order = SPELLING.get(), self.values
        if len(order) > _MOST_IN_ORDER:
            order = (*order[:3], "…", *order[-2:])
        first = "".join(self.values[:1])
        lines = f"{first}{'s' * (self.rows > 1)} {', '.join(map(str, self.lines))}"
        more = self.rows - len(self.lines)
        pairs = zip(self.values[::2], self.values[1::2], strict=False)
        return _SENTENCES[self.kind].format(
            column=", ".join(columns),
            order=" < ".join(order),
            option=spell(Mention("ordinal")),
            auto=spell(Mention("ordinal", AUTO)),
            each_auto=spell(Mention("ordinal", dict.fromkeys(columns, AUTO))),
            first=first,
            values=listing(self.values),
            rows=counted(self.rows, "row"),
            lines=f"{lines} and {more:,} more" if more > 0 else lines,
            pairs=", ".join(f"{old!r} as {new!r}" for old, new in pairs),
        )


@dataclass(frozen=True)
class ColumnReading:
    """How one column was read."""

    name: str
    missing: tuple[str, ...] = ()  # codes for a missing value
    text: bool = False  # its labels stay as they are spelled
    codes: tuple[tuple[str, float], ...] = ()  # each value label, and the number behind it
    off_scale: tuple[str | None, ...] = ()  # a model takes these as if it had been given them


@dataclass(frozen=True)
class Reading:
    """How a table was read. The encoding and the two marks are those that the user named."""

    columns: tuple[ColumnReading, ...] = ()
    remarks: tuple[Remark, ...] = ()
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None

    def column(self, name: str) -> ColumnReading:
        return next((each for each in self.columns if each.name == name), ColumnReading(name))

    def about(self, names: Collection[str]) -> Reading:
        """The part that concerns these columns, or tells why others are not among them."""
        named = {"", *names}
        return replace(
            self,
            columns=tuple(each for each in self.columns if each.name in names),
            remarks=tuple(x for x in self.remarks if x.column in named or x.kind in LEFT_OUT),
        )

    def adding(self, remarks: Iterable[Remark]) -> Reading:
        return replace(self, remarks=(*self.remarks, *remarks))

    def refuse_merged_codes(self, name: str) -> None:
        """For a column of labels: 2 and 2.0 are one label, but 2.1 and 2.10 may be two."""
        for each in self.remarks:
            if each.kind == "one_number" and each.column == name and not each.values[0].isdecimal():
                raise OrdfuseError(
                    f"Column {name!r} has both {each.values[0]!r} and {each.values[1]!r}. If they "
                    "are one level, spell them alike; if not, name the column in the option ",
                    Mention("text"),
                    " when the file is read.",
                )

    def notes(self) -> list[str]:
        return _sentences(self.remarks)

    @contextmanager
    def naming_encoding(self) -> Iterator[None]:
        """Adds a guessed encoding to an error, since an unknown name may only be garbled."""
        try:
            yield
        except OrdfuseError as error:
            error.args += tuple(f" {each}" for each in self.remarks if each.kind == "encoding")
            raise

    def attach(self, table: pd.DataFrame) -> None:
        """As JSON text, because pandas copies `attrs` at every step and writes it to Parquet."""
        table.attrs.pop(_ATTRIBUTE, None)
        if self != Reading():
            table.attrs[_ATTRIBUTE] = json.dumps(asdict(self))

    @classmethod
    def of(cls, table: object) -> Reading:
        """What `attach` left on this table, if anything."""
        if not isinstance(table, pd.DataFrame) or _ATTRIBUTE not in table.attrs:
            return cls()
        fields = _frozen(json.loads(table.attrs[_ATTRIBUTE]))
        fields["columns"] = tuple(ColumnReading(**each) for each in fields["columns"])
        fields["remarks"] = tuple(Remark(**each) for each in fields["remarks"])
        return cls(**fields)


def warn_of(remarks: Iterable[Remark], stacklevel: int) -> None:
    """One warning for a call that has no summary to say these things in."""
    if doubtful := _sentences(remark for remark in remarks if remark.kind not in _ROUTINE):
        warnings.warn(" ".join(doubtful), stacklevel=stacklevel + 1)


def _sentences(remarks: Iterable[Remark]) -> list[str]:
    columns: dict[Remark, list[str]] = {}
    for each in remarks:
        key = replace(each, column="") if each.kind in _SHARED else each
        columns.setdefault(key, []).append(each.column)
    return [remark.said_of(list(dict.fromkeys(names))) for remark, names in columns.items()]


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(each) for key, each in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
