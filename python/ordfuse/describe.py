"""Table one: the description of a sample that opens a paper."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.bins import BinRule
from ordfuse.model.columns import Coded, Column, Level
from ordfuse.model.factors import as_factor, orders_by_column
from ordfuse.model.levels import Order, listed_levels
from ordfuse.model.off_scale import off_scale_by_column, with_those_read
from ordfuse.model.table import Table
from ordfuse.model.tidying import learn_columns
from ordfuse.presentation import Document, Summarized, formats

_COLUMNS = ["variable", "level", "group", "n", "missing", "percent"]
_STATISTICS = ["mean", "sd", "median", "min", "max"]
_EVERYONE = "all"
_MOST_LEVELS = 50  # text with more distinct values is counted, not listed
_MOST_GROUPS = 30


@dataclass(frozen=True, repr=False, eq=False)
class TableOne(Summarized):
    """`table` has one row per group and numeric variable, or per group and level.

    `percent` is among the group's rows that have a value, and `missing` counts those that do not.
    """

    __module__ = "ordfuse"

    table: pd.DataFrame
    sizes: dict[str, int]  # rows per group, beginning with all rows
    by: str | None = None
    notes: tuple[str, ...] = ()  # on how the table was read

    def summary(self) -> Document:
        lines = [
            line
            for name, rows in self.table.groupby("variable", sort=False)
            for line in _lines(str(name), rows)
        ]
        groups = [f"{group} (n = {formats.count(size)})" for group, size in self.sizes.items()]
        shown = pd.DataFrame(lines, columns=["variable", "", *groups])
        title = "Table one" if self.by is None else f"Table one, by {self.by}"
        return Document(title).table(shown, right=groups).bullets(self.notes)


def table_one(
    data: Any,
    by: str | None = None,
    *,
    columns: Sequence[str] | None = None,
    ordinal: Mapping[str, Order] | Sequence[str] | None = None,
    bins: Mapping[str, BinRule] | None = None,
    off_scale: Mapping[str, Any] | None = None,
) -> TableOne:
    """Counts and percents per level; mean, SD, median and range per number; missing values.

    Args:
        by: A column whose levels are described apart, beside all rows together.
        columns: The columns to describe; by default all but `by`.
        ordinal, bins, off_scale: As in `fuse`.
    """
    table, orders, rules = Table(data), orders_by_column(ordinal), bins or {}
    aside = with_those_read(off_scale, table.reading)
    for name in [*orders, *rules, *off_scale_by_column(off_scale)]:
        table.require(name)
    chosen = [columns] if isinstance(columns, str) else table.names if columns is None else columns
    names = [name for name in dict.fromkeys(chosen) if name != by]
    if not names or not len(table.index):
        raise OrdfuseError("The table has no rows or no columns to describe.")

    known = {name: listed_levels(order) for name, order in orders.items()}
    read, reading = learn_columns(table, names if by is None else [*names, by], known)
    groups = {_EVERYONE: np.ones(len(table.index), dtype=np.bool_)}
    if by is not None:
        groups |= _groups(
            by, as_factor(by, read[by], orders.get(by), rules.get(by), aside.get(by, ()))
        )
    records = []
    for name in names:
        values = _values(name, read[name], orders.get(name), rules.get(name), aside.get(name, ()))
        for group, rows in groups.items():
            records += [{"variable": name, "group": group} | r for r in _describe(values[rows])]
    sizes = {group: int(rows.sum()) for group, rows in groups.items()}
    described = pd.DataFrame(records, columns=_COLUMNS + _STATISTICS)
    return TableOne(described, sizes, by, tuple(reading.notes()))


def _groups(by: str, levels: pd.Categorical) -> dict[str, Any]:
    levels = levels.remove_unused_categories()
    if len(levels.categories) > _MOST_GROUPS:
        raise OrdfuseError(
            f"{by!r} has {len(levels.categories):,} values, and table one has room for "
            f"{_MOST_GROUPS} groups. Cut it with ",
            Mention("bins"),
            ".",
        )
    labels = {code: str(level) for code, level in enumerate(levels.categories)}
    if levels.isna().any():
        labels[-1] = f"{by} missing"
    prefix = f"{by}: " if _EVERYONE in labels.values() else ""
    return {prefix + label: levels.codes == code for code, label in labels.items()}


def _values(
    name: str,
    column: Column,
    order: Order | None,
    bins: BinRule | None,
    off_scale: Sequence[Level | None],
) -> pd.Series[Any]:
    """Floats, a categorical, or plain objects where there are too many levels to list."""
    if order is None and bins is None and not off_scale:
        if not isinstance(column, Coded):
            return pd.Series(column)
        if len(column.levels) > _MOST_LEVELS and column.origin != "ordered":
            return pd.Series(column.codes).where(column.codes >= 0).astype(object)
    return pd.Series(as_factor(name, column, order, bins, off_scale))


def _describe(values: pd.Series[Any]) -> list[dict[str, Any]]:
    present = values.dropna()
    tally = {"n": len(present), "missing": len(values) - len(present)}
    if isinstance(values.dtype, pd.CategoricalDtype):
        counts = present.value_counts(sort=False)
        percents = 100 * counts / len(present)
        return [
            tally | {"level": str(level), "n": count, "percent": percent}
            for level, count, percent in zip(counts.index, counts, percents, strict=True)
        ] or [tally]
    if values.dtype.kind != "f" or present.empty:
        return [tally]
    with np.errstate(invalid="ignore"):  # an infinite value has no SD, and shows in the range
        statistics = present.agg(["mean", "std", "median", "min", "max"])
    return [tally | dict(zip(_STATISTICS, statistics, strict=True))]


def _lines(name: str, rows: pd.DataFrame) -> Iterator[list[str]]:
    """One variable's lines: its name, a label, and a cell per group."""
    cells: list[tuple[str, list[str]]] = []
    per_group = rows.drop_duplicates("group")
    if rows["level"].notna().any():
        for level, counts in rows.groupby("level", sort=False):
            pairs = zip(counts["n"], counts["percent"], strict=True)
            shares = [f"{formats.count(n)} ({formats.percent(share / 100)})" for n, share in pairs]
            cells.append((str(level), shares))
    elif rows["min"].notna().any():
        shown = [formats.numbers(row) for row in rows[["mean", "median", "min", "max"]].to_numpy()]
        spreads = zip(shown, map(formats.number, rows["sd"]), strict=True)
        cells.append(("mean (SD)", [f"{row[0]} ({sd})" for row, sd in spreads]))
        cells.append(("median [min, max]", ["{1} [{2}, {3}]".format(*row) for row in shown]))
    else:
        cells.append(("with a value", list(map(formats.count, per_group["n"]))))
    if per_group["missing"].any():
        cells.append(("(missing)", list(map(formats.count, per_group["missing"]))))
    for place, (label, values) in enumerate(cells):
        yield ["" if place else name, label, *values]
