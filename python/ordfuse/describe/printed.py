"""Table one as it prints."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordfuse.files.paper import Numbers, Publishable
from ordfuse.presentation import Document, formats, paper


def _smd(value: float) -> str:
    return formats.MISSING if math.isnan(value) else f"{value:.3f}".replace("inf", "∞")


# The columns that compare the groups, each with its heading and its format.
_COMPARISONS = {"smd": ("SMD", _smd), "p_value": ("p", formats.p_value)}


@dataclass(frozen=True, repr=False, eq=False)
class TableOne(Publishable):
    """`table` has one row per group and numeric variable, or per group and level.

    `percent` is among the group's rows that have a value, and `missing` counts those that do not.
    Under a design, `std_error` is that of the percent or the mean. With several groups, all rows
    of a variable have its standardised mean difference `smd`, and any `p_value`.
    """

    __module__ = "ordfuse"

    table: pd.DataFrame
    sizes: dict[str, int]  # rows per group, beginning with all rows
    by: str | None = None
    notes: tuple[str, ...] = ()  # on how the table was read, sampled and compared
    weighted: bool = False
    labels: Mapping[str, str] | None = None
    title: str | None = None

    def summary(self) -> Document:
        """The table as text."""
        return self._summary({})

    def _summary(self, prefixes: Mapping[str, str]) -> Document:
        lines = []
        for name, ((label, cells), *others), compared in self._variables():
            lines.append([prefixes.get(name, "") + self._label(name), label, *cells, *compared])
            lines += [["", label, *cells, *[""] * len(compared)] for label, cells in others]
        shown = pd.DataFrame(lines, columns=["variable", "", *self._headings])
        return Document(self._title).table(shown, right=self._headings).bullets(self.notes)

    @property
    def _headings(self) -> list[str]:
        groups = [f"{group} (n = {formats.count(size)})" for group, size in self.sizes.items()]
        return groups + [heading for x, (heading, _) in _COMPARISONS.items() if x in self.table]

    @property
    def _title(self) -> str:
        by = "" if self.by is None else f", by {self._label(self.by)}"
        return f"Table one{by}" if self.title is None else self.title

    def _label(self, name: str) -> str:
        return (self.labels or {}).get(name, name)

    def _variables(self) -> Iterator[tuple[str, list[tuple[str, list[str]]], list[str]]]:
        """Each one's name, its lines, and its cells that compare the groups."""
        for name, rows in self.table.groupby("variable", sort=False):
            compared = [show(rows[x].iloc[0]) for x, (_, show) in _COMPARISONS.items() if x in rows]
            yield str(name), _lines(rows, self.weighted), compared

    def _paper(self) -> paper.PaperTable:
        rows = []
        for name, lines, compared in self._variables():
            rows.append(paper.Row(self._label(name), [""] * len(self.sizes) + compared))
            rows += [paper.Row(x, cells + [""] * len(compared), "level") for x, cells in lines]
        notes = ["A level has its count and its percent of the rows with a value.", *self.notes]
        whole, *others = self._headings
        spans = [self._label(self.by or "")] * (len(self.sizes) - 1) + [""] * len(_COMPARISONS)
        columns = [paper.Column(whole.capitalize()), *map(paper.Column, others, spans)]
        return paper.PaperTable(self._title, columns, rows, [" ".join(notes)])

    def _numbers(self) -> Numbers:
        return Numbers("data", self.table)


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
        figures = rows[["mean", "median", *ends, "sd"]].to_numpy().tolist()
        shown = [[_number(x, rows["sd"].iloc[0]) for x in row] for row in figures]
        spreads = zip(shown, _errors(rows), strict=True)
        cells.append(("mean (SD)", [f"{row[0]} ({row[-1]}{se})" for row, se in spreads]))
        cells.append((f"median [{label}]", ["{1} [{2}, {3}]".format(*row) for row in shown]))
    else:
        cells.append(("with a value", list(map(formats.count, per_group["n"]))))
    if per_group["missing"].any():
        cells.append(("(missing)", list(map(formats.count, per_group["missing"]))))
    return cells


def _number(value: float, spread: float) -> str:
    """With the same decimals in all groups, which show two or three digits of the whole's SD."""
    if not (1e-4 < spread < 1e12 and (value == 0 or 1e-4 < abs(value) < 1e12)):
        return formats.number(value)
    return f"{value:.{max(formats.decimals(spread / 3, 2), formats.decimals(value or 1, 1))}f}"


def _errors(rows: pd.DataFrame) -> list[str]:
    errors = rows["std_error"] if "std_error" in rows else np.full(len(rows), np.nan)
    return ["" if np.isnan(error) else f", SE {formats.number(error, 2)}" for error in errors]
