"""A table as a journal prints it, in no format yet. All that it holds is text, never markup."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

import pandas as pd

from ordfuse.presentation.document import Document

_GUTTER = 2
_SHORT, _SLACK = 8, 3  # a count or a p-value has no space at which to wrap, so it gets more room
_WIDEST_LABEL = 40  # a longer one is wrapped


@dataclass(frozen=True)
class Column:
    heading: str
    span: str = ""  # the heading over it and its neighbours, such as a model's name


@dataclass(frozen=True)
class Row:
    label: str
    cells: Sequence[str]
    # A level stands below its variable, and the totals below a rule.
    kind: Literal["variable", "level", "total"] = "variable"

    @property
    def indented(self) -> str:
        return f"  {self.label}" if self.kind == "level" else self.label


@dataclass(frozen=True)
class PaperTable:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    notes: Sequence[str]
    shared: int = 0  # how many columns, at the left, every panel repeats

    @property
    def spans(self) -> list[tuple[str, range]]:
        """Each upper heading with its columns. A column without one stands alone."""
        runs = groupby(range(len(self.columns)), lambda at: self.columns[at].span or at)
        places = (list(run) for _, run in runs)
        return [(self.columns[x[0]].span, range(x[0], x[-1] + 1)) for x in places]

    @property
    def headings(self) -> list[str]:
        """The lower headings, starting with an empty one over the labels."""
        return ["", *(column.heading for column in self.columns)]

    @property
    def has_spans(self) -> bool:
        return any(column.span for column in self.columns)

    @property
    def first_total(self) -> int | None:
        return next((at for at, row in enumerate(self.rows) if row.kind == "total"), None)

    @property
    def widths(self) -> list[int]:
        """The width in characters of the labels, and then of each column."""
        labels = max((len(row.indented) for row in self.rows), default=0)
        widths = [
            max([len(column.heading), *(len(row.cells[at]) for row in self.rows)])
            for at, column in enumerate(self.columns)
        ]
        widths.insert(0, min(labels, _WIDEST_LABEL))
        return [width + _GUTTER + (_SLACK if width <= _SHORT else 0) for width in widths]

    def panels(self, room: int) -> Iterator[PaperTable]:
        """Cut between spans into tables of about `room` characters. The last has the notes."""
        labels, *widths = self.widths
        panels: list[list[int]] = []
        for _, places in self.spans[self.shared :]:
            if not panels or labels + sum(widths[at] for at in [*panels[-1], *places]) > room:
                panels.append(list(range(self.shared)))
            panels[-1] += places
        for panel in panels:
            yield replace(
                self,
                title=self.title if panel is panels[0] else f"{self.title} (continued)",
                columns=[self.columns[at] for at in panel],
                rows=[replace(row, cells=[row.cells[at] for at in panel]) for row in self.rows],
                notes=self.notes if panel is panels[-1] else (),
            )

    def map(self, change: Callable[[str], str]) -> PaperTable:
        """A copy with `change` applied to every text, as a format needs it."""
        return PaperTable(
            change(self.title),
            [Column(change(column.heading), change(column.span)) for column in self.columns],
            [Row(change(row.label), list(map(change, row.cells)), row.kind) for row in self.rows],
            list(map(change, self.notes)),
            self.shared,
        )

    def document(self) -> Document:
        """The table for a terminal or a notebook."""
        spans = [name if x == places[0] else "" for name, places in self.spans for x in places]
        headings = self.headings
        lines = [[row.indented, *row.cells] for row in self.rows]
        if self.has_spans:
            headings, lines = ["", *spans], [headings, *lines]
        shown = pd.DataFrame(lines, columns=headings)
        return Document(self.title).table(shown).bullets(self.notes)
