"""Table one: the description of a sample that opens a paper."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.checks import as_list
from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.paper import Numbers, Publishable
from ordfuse.model.data.columns import Coded, Codes, Column, Floats, natural_order, numeric_value
from ordfuse.model.data.imputations import table_of
from ordfuse.model.data.labels import is_stray
from ordfuse.model.data.provenance import Remark
from ordfuse.model.design.drawing import Drawn, sample_notes
from ordfuse.model.design.roles import Roles
from ordfuse.model.levels.bins import NEEDS_MERGING
from ordfuse.model.levels.off_scale import off_scale_by_column
from ordfuse.model.levels.orders import Order, Orders, by_column, says, scale_of
from ordfuse.model.levels.predictors import Rules, as_factor
from ordfuse.model.levels.tidying import learn_columns
from ordfuse.options import AUTO, checked, takes_options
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
            for name, lines in self._variables()
            for place, (label, cells) in enumerate(lines)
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
    data: object, by: str | None = None, *, columns: Sequence[str] | None = None, **options: object
) -> TableOne:
    """Counts and percents per level; mean, SD, quartiles and range per number; missing values.

    Args:
        by: A column whose levels are described apart, beside all rows together.
        columns: The columns to describe; by default all but `by` and those of the design.
    """
    given, survey, _ = checked("table_one", options)
    table = table_of(data, survey.imputation)
    if says(given.bins, AUTO):
        raise OrdfuseError(Mention("bins", AUTO), NEEDS_MERGING)
    orders, bins = Orders.of_options(given, table, table.names), by_column("bins", given.bins)
    for name in [*orders.given, *bins, *off_scale_by_column(given.off_scale)]:
        table.require(name)
    roles = Roles(table, given, survey, orders)
    if columns is None:
        columns = [name for name in table.names if name not in roles.names]
    names = [name for name in dict.fromkeys(map(str, as_list(columns))) if name != by]
    if not names or not len(table.index):
        raise OrdfuseError("The table has no rows or no columns to describe.")

    needed = dict.fromkeys([*names, *filter(None, [by, given.weights])])
    read, reading = learn_columns(table, needed, orders.spellings(needed), roles.names)
    unbinned = {name: column for name, column in read.items() if name not in bins}
    orders = orders.found(unbinned, predictors=unbinned)
    reading = reading.adding(x for x in orders.remarks if x.kind != "no_order")
    listed = _listing_orders(unbinned, orders)
    rules = {x: Rules(listed.get(x), bins.get(x), orders.off_scale.get(x, ())) for x in needed}
    read, rows, gaps = roles.complete_rows(read, (), kept=needed.keys() - {given.weights})
    if not rows.any():
        raise OrdfuseError(f"No row has a value of {', '.join(gaps)}.")
    sample = _Sample(**vars(roles.drawn(read, rows, as_survey=True)))

    groups: dict[str, Codes] = {_EVERYONE: np.arange(sample.rows)}
    if by is not None:
        groups |= _groups(by, as_factor(by, read[by], rules[by], sample.weights, sample.frequency))
    records = []
    for name in names:
        if rules[name].are_empty and not reading.column(name).text:
            read[name], said = _numbers(name, read[name])
            reading = reading.adding(said)
        values = _values(name, read[name], rules[name], sample)
        for group, members in groups.items():
            lines = sample.describe(values, members)
            records += [{"variable": name, "group": group, **line} for line in lines]
    notes = [*reading.notes(), *sample_notes(survey, sample.imputations, sample.sizes())]
    notes += [f"{formats.counted(n, 'row')} without {x} did not count." for x, n in gaps.items()]
    headings = _COLUMNS + _STATISTICS
    if (tally := sample.tally()) is not None:
        notes.append(tally.in_words(roles.survey))
        headings.append("std_error")
    if weighted := not (sample.is_unweighted or sample.frequency):
        notes.append("Counts are of rows. Percents, means, SDs and quartiles are weighted.")
    sizes = {group: sample.size_of(members) for group, members in groups.items()}
    return TableOne(pd.DataFrame(records, columns=headings), sizes, by, tuple(notes), weighted)


class _Sample(Drawn):
    @cached_property
    def _copies(self) -> Floats | None:
        return self.repeats

    def size_of(self, rows: Codes) -> int:
        return self.per_table(len(rows) if self._copies is None else self._copies[rows].sum())

    def describe(self, values: pd.Series, group: Codes) -> list[Mapping[str, object]]:
        """The table's lines for one variable in one group, which has the places of its rows."""
        has_value = values.notna().to_numpy()[group]
        rows = group if has_value.all() else group[has_value]
        tally = {"n": self.size_of(rows), "missing": self.size_of(group[~has_value])}
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        if isinstance(values.dtype, pd.CategoricalDtype):
            codes, labels = values.cat.codes.to_numpy()[rows], values.cat.categories
            copies = None if self._copies is None else self._copies[rows]
            counts = map(self.per_table, np.bincount(codes, copies, len(labels)))
            percents = 100 * np.bincount(codes, weights, len(labels)) / (weights.sum() or np.nan)
            errors = self._errors(rows, weights, (100.0 * (codes == x) for x in range(len(labels))))
            return [
                {**tally, "level": str(label), "n": n, "percent": percent, **next(errors, {})}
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

    def _statistics(self, values: Floats, weights: Floats, count: int) -> list[float]:
        mean = np.average(values, weights=weights)
        variance = np.average((values - mean) ** 2, weights=weights) * np.divide(count, count - 1)
        if self.is_unweighted:
            q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
        else:
            q1, median, q3 = _core.quantiles(values, weights, [0.25, 0.5, 0.75])
        return [mean, np.sqrt(variance), median, values.min(), values.max(), q1, q3]

    @cached_property
    def _units(self) -> tuple[Codes, Drawn]:
        """Each row's unit, and how the units were drawn. A cluster counts only by its totals."""
        if self.clusters is None or self.frequency:
            return np.arange(self.rows), self
        by_table = self.clusters[self.rows_by_table()]
        units = (by_table + np.arange(len(by_table))[:, None] * (by_table.max() + 1)).ravel()
        members = np.empty(units.max() + 1, np.int64)
        members[units] = np.arange(self.rows)
        return units, self.at(members)

    def _errors(
        self, rows: Codes, weights: Floats, columns: Iterable[Floats]
    ) -> Iterator[dict[str, float]]:
        """Each column's standard error of the mean, from a regression on a constant.

        So it is pooled, replicated and refused as a model's is. The other rows have no weight.
        """
        if (self.clusters is None and self.survey is None) or not weights.any():
            return
        unit_of_row, drawn = self._units
        units = unit_of_row[rows]
        totals = np.bincount(units, weights, drawn.rows).astype(np.float64)
        sampling = replace(drawn, weights=totals).sampling()
        constant = _core.Design(drawn.rows, [], [{"predictors": []}])
        for values in columns:
            with np.errstate(invalid="ignore"):
                means = np.bincount(units, weights * values, drawn.rows) / np.where(
                    totals, totals, 1
                )
            try:
                frame = _core.Frame(constant, means, sampling, imputations=self.imputations)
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


def _groups(by: str, levels: pd.Categorical) -> dict[str, Codes]:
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


def _values(name: str, column: Column, rules: Rules, drawn: Drawn) -> pd.Series:
    """Floats, a categorical, or plain objects where there are too many levels to list."""
    if rules.are_empty:
        if not isinstance(column, Coded):
            return pd.Series(column)
        if len(column.levels) > _MOST_LEVELS and column.origin != "ordered":
            return pd.Series(column.codes).where(column.codes >= 0).astype(object)
    return pd.Series(as_factor(name, column, rules, drawn.weights, drawn.frequency))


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
