"""What an analysis needs of a file, and what the user says of it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal, TypeAlias

import pandas as pd

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.grid import Grid
from ordfuse.model.data.columns import as_level
from ordfuse.model.data.provenance import Reading, Remark
from ordfuse.options import ReadOptions

Order: TypeAlias = Sequence[Hashable] | str


@dataclass(frozen=True)
class Request:
    """`original` also asks for every column as it came: as its very text, or with types."""

    options: ReadOptions
    columns: Sequence[str] | None  # None for all
    levels: Mapping[str, Order] = field(default_factory=dict)
    hints: Collection[str] = ()  # with all columns needed, those that the user has spelled out
    fitted: Reading = field(default_factory=Reading)  # how a model's own file was read
    original: Literal["text", "typed"] | None = None
    off_scale: Mapping[str, Sequence[Hashable]] = field(default_factory=dict)
    prefix: str | None = None  # the numbered columns with it are needed too
    strict: Collection[str] | None = None  # if given, the other columns may mix numbers and text
    auto: bool = False  # labels that show an order, such as 1, 2 and 3+, are no stray text

    def __post_init__(self) -> None:
        separator, skip = self.options.separator, self.options.skip
        if self.options.decimal not in (None, ".", ","):
            raise _must("decimal", "'.' or ','", self.options.decimal)
        if separator is not None and not (
            isinstance(separator, str) and len(separator) == 1 and separator not in '"\r\n\0'
        ):
            raise _must("separator", "one character, such as ';'", separator)
        if not isinstance(self.options.encoding, str | None):
            raise _must("encoding", "a name, such as 'gbk'", self.options.encoding)
        if not isinstance(skip, Collection) or not all(
            isinstance(line, Integral) and int(line) > 0 for line in skip
        ):
            raise _must("skip", "a list of line numbers from 1, such as [2, 3]", skip)

    @property
    def named(self) -> list[str]:
        """Every column that the user has spelled out."""
        names = [*(self.columns or ()), *self.hints, *self.levels, *self.off_scale]
        return list(dict.fromkeys([*names, *listed(self.options.text), *filter(None, self.codes)]))

    @property
    def codes(self) -> dict[str, list[Any]]:
        """The user's missing-value codes by column. The key "" stands for every column."""
        given = self.options.missing
        pairs = given.items() if isinstance(given, Mapping) else [("", given)]
        return {column: listed(codes) for column, codes in pairs}

    def missing(self, column: str) -> tuple[str, ...]:
        codes = [str(as_level(x)) for key in (column, "") for x in self.codes.get(key, ())]
        return tuple(dict.fromkeys([*codes, *self.fitted.column(column).missing]))

    def on_missing(self, column: str, rows: int) -> list[Remark]:
        """Codes that a model brought along are news to the user."""
        if not rows or not self.fitted.column(column).missing:
            return []
        return [Remark("coded_missing", column, self.missing(column), rows)]

    def aside(self, column: str) -> list[str]:
        """The column's off-scale labels or codes."""
        return [str(level) for level in self.off_scale.get(column, ()) if level is not None]

    def remedy(self, option: str, more: Iterable[Any]) -> Mention:
        """An option with more items, and with those that it has, since it is typed anew."""
        return Mention(option, list(dict.fromkeys([*listed(getattr(self.options, option)), *more])))

    def question(self, grid: Grid, rows: list[int], doubt: str, names: list[str]) -> OrdfuseError:
        """Of rows that may not be data. The user keeps them by calling their labels text."""
        lines = sorted(set(grid.lines[rows].tolist()))
        more = f", and so may {len(lines) - 1:,} more" * (len(lines) > 1)
        said = f"{grid.unit.capitalize()} {grid.lines[rows[0]]}, with {doubt}{more}. If so, give "
        drop, keep = self.remedy("skip", lines), self.remedy("text", names)
        return OrdfuseError(said, drop, "; to keep every row, give ", keep, ".")

    def is_text(self, column: str) -> bool:
        return column in listed(self.options.text) or self.fitted.column(column).text


def listed(items: Any) -> list[Any]:
    """One name or code on its own is a list of one."""
    if items is None:
        return []
    return list(items) if pd.api.types.is_list_like(items) else [items]


def _must(option: str, rule: str, value: object) -> OrdfuseError:
    return OrdfuseError(Mention(option), f" must be {rule}, not {value!r}.")
