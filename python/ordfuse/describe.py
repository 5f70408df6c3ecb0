"""Table one: the description of a sample that opens a paper."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.paper import Numbers, Publishable
from ordfuse.model.data.columns import (
    Coded,
    Codes,
    Column,
    Floats,
    Level,
    natural_order,
    numeric_value,
)
from ordfuse.model.data.imputations import table_of
from ordfuse.model.data.labels import is_stray
from ordfuse.model.data.provenance import Remark
from ordfuse.model.design.drawing import Drawn, Roles
from ordfuse.model.design.survey import sample_notes
from ordfuse.model.factors import as_factor, orders_by_column
from ordfuse.model.levels.bins import BinRule
from ordfuse.model.levels.kinds import Order, listed_levels
from ordfuse.model.levels.off_scale import off_scale_by_column, with_those_read
from ordfuse.model.levels.orders import Orders, scale_of, split_auto
from ordfuse.model.levels.tidying import learn_columns
from ordfuse.model.spec import complete_rows
from ordfuse.options import checked, takes_options
from ordfuse.presentation import Document, formats, paper

_COLUMNS = ["variable", "level", "group", "n", "missing", "percent"]
_STATISTICS = ["mean", "sd", "median", "min", "max", "q1", "q3"]
_EVERYONE = "all"
_MOST_LEVELS = 50  # text with more distinct values is counted, not listed
_MOST_CODES = 12  # with more distinct numbers, a column is a measurement
_MOST_GROUPS = 30


@dataclass(frozen=True, repr=False, eq=False)
class TableOne(Publishable):
    """`table` has one row per group and numeric variable, or per group and level.

    `percent` is among the group's rows that have a value, and `missing` counts those that do not.
    Under a design, `std_error` is that of the percent or the mean.
    """

    __module__ = "ordfuse"

    table: pd.DataFrame
    sizes: dict[str, int]  # rows per group, beginning with all rows
    by: str | None = None
    notes: tuple[str, ...] = ()  # on how the table was read and sampled
    weighted: bool = False

    def summary(self) -> Document:
        """The table as text."""
        return self._summary({})

    def _summary(self, headings: Mapping[str, str]) -> Document:
        lines = [
            ["" if place else headings.get(name, name), label, *cells]
            for name, own in self._variables()
            for place, (label, cells) in enumerate(own)
        ]
        shown = pd.DataFrame(lines, columns=["variable", "", *self._groups])
        return Document(self._title).table(shown, right=self._groups).bullets(self.notes)

    @property
    def _groups(self) -> list[str]:
        return [f"{group} (n = {formats.count(size)})" for group, size in self.sizes.items()]

    @property
    def _title(self) -> str:
        return "Table one" if self.by is None else f"Table one, by {self.by}"

    def _variables(self) -> Iterator[tuple[str, list[tuple[str, list[str]]]]]:
        for name, rows in self.table.groupby("variable", sort=False):
            yield str(name), _lines(rows, self.weighted)

    def _paper(self) -> paper.PaperTable:
        rows = []
        for name, lines in self._variables():
            rows.append(paper.Row(name, [""] * len(self.sizes)))
            rows += [paper.Row(label, cells, "level") for label, cells in lines]
        notes = ["A level has its count and its percent of the rows with a value.", *self.notes]
        columns = list(map(paper.Column, self._groups))
        return paper.PaperTable(self._title, columns, rows, [" ".join(notes)])

    def _numbers(self) -> Numbers:
        return Numbers("data", self.table)


@takes_options("table_one")
def table_one(
    data: Any, by: str | None = None, *, columns: Sequence[str] | None = None, **options: Any
) -> TableOne:
    """Counts and percents per level; mean, SD, quartiles and range per number; missing values.

    Args:
        by: A column whose levels are described apart, beside all rows together.
        columns: The columns to describe; by default all but `by` and those of the design.
    """
    given, survey, _ = checked("table_one", options)
    table = table_of(data, survey.imputation)
    orders, auto = split_auto(orders_by_column(given.ordinal), table, table.names)
    rules, aside = given.bins or {}, with_those_read(given.off_scale, table.reading)
    for name in [*orders, *rules, *off_scale_by_column(given.off_scale)]:
        table.require(name)
    frequency = given.weight_kind == "frequency"
    scales = Orders(orders, aside, auto)
    roles = Roles(table, survey, given.weights, frequency, given.cluster, orders=scales)
    if columns is None:
        columns = [name for name in table.names if name not in roles.names]
    names = [
        x for x in dict.fromkeys([columns] if isinstance(columns, str) else columns) if x != by
    ]
    if not names or not len(table.index):
        raise OrdfuseError("The table has no rows or no columns to describe.")

    known = {name: listed_levels(order) for name, order in orders.items()}
    needed = dict.fromkeys([*names, *filter(None, [by, given.weights])])
    read, reading = learn_columns(table, needed, known, roles.names)
    kept, inside = needed.keys() - {given.weights}, roles.subset()
    unbinned = {name: column for name, column in read.items() if name not in rules}
    scales = scales.found(unbinned, own=unbinned)
    reading = reading.adding(x for x in scales.remarks if x.kind != "no_order")
    orders, aside = _listing_orders(unbinned, scales), scales.off_scale
    read, rows, gaps = complete_rows(read, len(table.index), roles.optional, kept, inside)
    if not rows.any():
        raise OrdfuseError(f"No row has a value of {', '.join(gaps)}.")
    sample = _Sample(
        roles.drawn(read, rows, as_survey=True), int(rows.sum()), frequency, table.imputations
    )

    def as_described(name: str) -> tuple[Any, ...]:
        levels = orders.get(name), rules.get(name), aside.get(name, ())
        return name, read[name], *levels, sample.drawn.weights, frequency

    groups = {_EVERYONE: np.arange(sample.rows)}
    if by is not None:
        groups |= _groups(by, as_factor(*as_described(by)))
    records = []
    for name in names:
        if name not in {*orders, *rules, *aside} and not reading.column(name).text:
            read[name], said = _numbers(name, read[name])
            reading = reading.adding(said)
        values = _values(*as_described(name))
        for group, own in groups.items():
            records += [
                {"variable": name, "group": group} | x for x in sample.describe(values, own)
            ]
    tally = sample.drawn.tally(table.imputations, frequency)
    extremes = sample.drawn.sizes(table.imputations, frequency)
    notes = [*reading.notes(), *sample_notes(survey, table.imputations, extremes)]
    notes += [f"{formats.counted(n, 'row')} without {x} did not count." for x, n in gaps.items()]
    notes += [] if tally is None else [tally.in_words(roles.survey)]
    if weighted := not sample.drawn.is_unweighted and not frequency:
        notes.append("Counts are of rows. Percents, means, SDs and quartiles are weighted.")
    headings = _COLUMNS + _STATISTICS + ["std_error"] * (tally is not None)
    sizes = {group: sample.count(own) for group, own in groups.items()}
    return TableOne(pd.DataFrame(records, columns=headings), sizes, by, tuple(notes), weighted)


@dataclass(frozen=True)
class _Sample:
    drawn: Drawn
    rows: int
    frequency: bool
    imputations: int

    @cached_property
    def _copies(self) -> Floats | None:
        weights = self.drawn.weights
        return weights if weights is None or self.frequency else (weights > 0).astype(np.float64)

    def count(self, rows: Codes) -> int:
        total = len(rows) if self._copies is None else self._copies[rows].sum()
        return round(total / self.imputations)

    def describe(self, values: pd.Series[Any], group: Codes) -> list[dict[str, Any]]:
        """`group` has the places of its rows."""
        has_value = values.notna().to_numpy()[group]
        rows = group if has_value.all() else group[has_value]
        tally: dict[str, Any] = {"n": self.count(rows), "missing": self.count(group[~has_value])}
        weights = np.ones(len(rows)) if self.drawn.weights is None else self.drawn.weights[rows]
        if isinstance(values.dtype, pd.CategoricalDtype):
            codes, labels = values.cat.codes.to_numpy()[rows], values.cat.categories
            copies = None if self._copies is None else self._copies[rows]
            counts = np.bincount(codes, copies, len(labels)) / self.imputations
            percents = 100 * np.bincount(codes, weights, len(labels)) / (weights.sum() or np.nan)
            errors = self._errors(rows, weights, (100.0 * (codes == x) for x in range(len(labels))))
            return [
                tally | {"level": str(label), "n": round(n), "percent": percent} | next(errors, {})
                for label, n, percent in zip(labels, counts, percents, strict=True)
            ] or [tally]
        if values.dtype.kind != "f" or not weights.any():
            return [tally]
        numbers = values.to_numpy()[rows]
        counted = slice(None) if weights.all() else weights > 0
        with np.errstate(invalid="ignore", divide="ignore"):  # an infinite value has no SD
            statistics = self._statistics(numbers[counted], weights[counted], tally["n"])
        described = dict(zip(_STATISTICS, statistics, strict=True))
        return [tally | described | next(self._errors(rows, weights, [numbers]), {})]

    def _statistics(self, values: Floats, weights: Floats, count: int) -> list[Any]:
        mean = np.average(values, weights=weights)
        variance = np.average((values - mean) ** 2, weights=weights) * np.divide(count, count - 1)
        if self.drawn.is_unweighted:
            q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
        else:
            q1, median, q3 = _core.quantiles(values, weights, [0.25, 0.5, 0.75])
        return [mean, np.sqrt(variance), median, values.min(), values.max(), q1, q3]

    @cached_property
    def _units(self) -> tuple[Codes, Drawn]:
        """Each row's unit, and how the units were drawn. A cluster counts only by its totals."""
        clusters = self.drawn.clusters
        if clusters is None or self.frequency:
            return np.arange(self.rows), self.drawn
        tables = np.arange(self.rows) // (self.rows // self.imputations)
        units = clusters + tables * (clusters.max() + 1)
        members = np.empty(units.max() + 1, np.int64)
        members[units] = np.arange(self.rows)
        return units, self.drawn.roles_at(members)

    def _errors(
        self, rows: Codes, weights: Floats, columns: Iterable[Floats]
    ) -> Iterator[dict[str, float]]:
        """Of each mean: a regression on a constant, in which the other rows have no weight."""
        if (self.drawn.clusters is None and self.drawn.survey is None) or not weights.any():
            return
        units, drawn = self._units
        own, count = units[rows], int(units.max()) + 1
        totals: Any = np.bincount(own, weights, count)
        constant = _core.Design(count, [], [{"predictors": []}])
        others = {"frequency": self.frequency, "imputations": self.imputations}
        for values in columns:
            with np.errstate(invalid="ignore"):
                means = np.bincount(own, weights * values, count) / np.where(totals, totals, 1)
            try:
                frame = replace(drawn, weights=totals).for_engine(constant, means, **others)
                found = _core.fit(frame, [{"family": {"loss": "squared"}}])[0].covariance()
            except (_core.Refusal, ValueError):  # one cluster, an infinite value or an empty table
                yield {}
            else:
                root = np.frombuffer(found["within"]["bytes"] + found["between"]["bytes"])
                yield {"std_error": float(np.linalg.norm(root))}


def _listing_orders(columns: Mapping[str, Column], scales: Orders) -> dict[str, Order]:
    """Answers are listed in their order, unless a categorical has put them in one of its own."""
    orders = dict(scales.given)
    for name, column in columns.items():
        if name in orders or not isinstance(column, Coded) or column.origin == "ordered":
            continue
        alphabets = (sorted(column.levels, key=key) for key in (str, natural_order))
        if column.origin != "text" and column.levels not in alphabets:
            continue
        if scale := scale_of(column, scales.off_scale.get(name, ())):
            orders[name] = [*scale.order, *scale.off_scale]
    return orders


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
    return {prefix + label: np.flatnonzero(levels.codes == code) for code, label in labels.items()}


def _numbers(name: str, column: Column) -> tuple[Column, list[Remark]]:
    """A measurement with stray text, which counts as missing. A few values are listed instead."""
    if not isinstance(column, Coded) or column.origin != "text":
        return column, []
    numbers = [numeric_value(level) for level in column.levels]
    counts = {str(level): rows for level, rows in column.counts().items()}
    words = [str(x) for x, number in zip(column.levels, numbers, strict=True) if number is None]
    if len(numbers) - len(words) <= _MOST_CODES or not is_stray(words, counts):
        return column, []
    remark = Remark("stray", name, tuple(words), sum(counts[word] for word in words))
    return np.array([*numbers, None], dtype=np.float64)[column.codes], [remark]


def _values(
    name: str,
    column: Column,
    order: Order | None,
    bins: BinRule | None,
    off_scale: Sequence[Level | None],
    weights: Floats | None,
    frequency: bool,
) -> pd.Series[Any]:
    """Floats, a categorical, or plain objects where there are too many levels to list."""
    if order is None and bins is None and not off_scale:
        if not isinstance(column, Coded):
            return pd.Series(column)
        if len(column.levels) > _MOST_LEVELS and column.origin != "ordered":
            return pd.Series(column.codes).where(column.codes >= 0).astype(object)
    return pd.Series(as_factor(name, column, order, bins, off_scale, weights, frequency))


def _lines(rows: pd.DataFrame, weighted: bool) -> list[tuple[str, list[str]]]:
    """One variable's lines: a label, and a cell per group."""
    cells: list[tuple[str, list[str]]] = []
    per_group = rows.drop_duplicates("group")
    if rows["level"].notna().any():
        for level, counts in rows.groupby("level", sort=False):
            parts = zip(counts["n"], counts["percent"], _errors(counts), strict=True)
            shares = [f"{formats.count(n)} ({formats.percent(x / 100)}{se})" for n, x, se in parts]
            cells.append((str(level), shares))
    elif rows["min"].notna().any():
        ends, label = (["q1", "q3"], "quartiles") if weighted else (["min", "max"], "min, max")
        shown = [formats.numbers(row) for row in rows[["mean", "median", *ends]].to_numpy()]
        spreads = zip(shown, map(formats.number, rows["sd"]), _errors(rows), strict=True)
        cells.append(("mean (SD)", [f"{row[0]} ({sd}{se})" for row, sd, se in spreads]))
        cells.append((f"median [{label}]", ["{1} [{2}, {3}]".format(*row) for row in shown]))
    else:
        cells.append(("with a value", list(map(formats.count, per_group["n"]))))
    if per_group["missing"].any():
        cells.append(("(missing)", list(map(formats.count, per_group["missing"]))))
    return cells


def _errors(rows: pd.DataFrame) -> list[str]:
    errors = rows["std_error"] if "std_error" in rows else np.full(len(rows), np.nan)
    return ["" if np.isnan(error) else f", SE {formats.number(error, 2)}" for error in errors]
