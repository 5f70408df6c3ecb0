"""What an analysis needs of a file, and what the user says of it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from ordfuse import checks
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.grid import Grid
from ordfuse.model.data.columns import as_level
from ordfuse.model.data.provenance import Reading, Remark
from ordfuse.model.levels.orders import Order
from ordfuse.options import ReadOptions

# How the file's own columns pass into an output: as their very text, or with numbers as numbers.
Original: TypeAlias = Literal["text", "typed"]


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    columns: Sequence[str] | None  # those that are needed; None for all
    orders: Mapping[str, Order] = field(default_factory=dict)
    off_scale: Mapping[str, Sequence[Hashable]] = field(default_factory=dict)
    auto: bool = False  # labels that show an order, such as 1, 2 and 3+, are no stray text
    in_command: Collection[str] = ()  # the columns that a command names, also if it needs all
    prefix: str | None = None  # of numbered columns that are needed too, as replicate weights are
    strict: Collection[str] | None = None  # if given, the other columns may mix numbers and text
    fitted: Reading = field(default_factory=Reading)  # how a model's own file was read
    original: Original | None = None  # asks also for every column as it came

    @property
    def named(self) -> list[str]:
        """Every column that the user has spelled out, in whichever option."""
        names = [*(self.columns or ()), *self.in_command, *self.orders, *self.off_scale]
        names += [*as_list(self.options.text), *filter(None, self.given_codes)]
        return list(dict.fromkeys(names))

    @property
    def given_codes(self) -> dict[str, list[object]]:
        """The option `missing`, by column. The key "" stands for every column."""
        given = self.options.missing
        by_column = given if isinstance(given, Mapping) else {"": given}
        return {column: as_list(codes) for column, codes in by_column.items()}

    def missing(self, column: str) -> tuple[str, ...]:
        """The codes for a missing value in this column, from the user and from the model."""
        codes = [str(as_level(x)) for key in (column, "") for x in self.given_codes.get(key, ())]
        return tuple(dict.fromkeys([*codes, *self.fitted.column(column).missing]))

    def remarks_on_missing(self, column: str, rows: int) -> list[Remark]:
        """A remark if a model's codes blanked these rows, since the user did not name them."""
        if not rows or not self.fitted.column(column).missing:
            return []
        return [Remark("coded_missing", column, self.missing(column), rows)]

    def off_scale_labels(self, column: str) -> list[str]:
        return [str(level) for level in self.off_scale.get(column, ()) if level is not None]

    def is_text(self, column: str) -> bool:
        return column in as_list(self.options.text) or self.fitted.column(column).text

    def remedy(self, option: str, more: Iterable[object]) -> Mention:
        """The option for the user to paste: the items that it has, and then `more`."""
        items = [*as_list(getattr(self.options, option)), *more]
        return Mention(option, list(dict.fromkeys(items)))

    def doubtful_rows(
        self, grid: Grid, rows: list[int], doubt: str, label_columns: list[str]
    ) -> OrdfuseError:
        """The error for rows that may not be data, with a way to drop them and one to keep them."""
        lines = sorted(set(grid.lines[rows].tolist()))
        cause = f"{grid.unit.capitalize()} {grid.lines[rows[0]]}, with {doubt}"
        if len(lines) > 1:
            cause += f", and so may {len(lines) - 1:,} more"
        drop, keep = self.remedy("skip", lines), self.remedy("text", label_columns)
        return OrdfuseError(f"{cause}. If so, give ", drop, "; to keep every row, give ", keep, ".")


def as_list(items: Any) -> list[Any]:
    """One name or code on its own is a list of one."""
    return [] if items is None else checks.as_list(items)
