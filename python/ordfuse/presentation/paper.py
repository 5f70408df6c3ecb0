"""A table as a journal prints it, in no format yet. All that it holds is text, never markup."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal
from unicodedata import east_asian_width

import pandas as pd

from ordfuse.presentation.document import Document

# Widths are counted in digits, which have one width in any font.
_GUTTER = 2
_LEAST_FOR_LABELS = 22, 15  # before the intervals go below, and before the table is cut
_WIDTHS = dict.fromkeys(" .,:;()[]ilt", 0.7) | dict.fromkeys("%<>=+mw", 1.7)
_BOLD = 1.1


def length(text: str) -> float:
    """About how wide its longest line is set."""

    def of(sign: str) -> float:
        return _WIDTHS.get(sign, 2 if east_asian_width(sign) in "WF" else 1 + sign.isupper() / 2)

    return max(sum(map(of, line)) for line in text.split("\n"))


@dataclass(frozen=True)
class Column:
    heading: str
    span: str = ""  # the heading over it and its neighbours, such as a model's name
    stacks: bool = False  # what its cells have in brackets may go on a line below


@dataclass(frozen=True)
class Row:
    label: str
    cells: Sequence[str]
    # A level stands below its variable, and the totals below a rule.
    kind: Literal["variable", "level", "total"] = "variable"

    @property
    def indented(self) -> str:
        return f"  {self.label}" if self.kind == "level" else self.label

    @property
    def label_width(self) -> float:
        return length(self.label) * (_BOLD if self.kind == "variable" else 1) + 2 * (
            self.kind == "level"
        )


@dataclass(frozen=True)
class PaperTable:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    notes: Sequence[str]
    shared: int = 0  # how many columns, at the left, every panel repeats
    label_room: float = 40  # a longer label wraps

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
    def widths(self) -> list[float]:
        """Of the labels, and then of each column, which then needs to wrap nothing."""
        widths = [
            max(cells, _BOLD * length(column.heading)) + _GUTTER
            for column, cells in zip(self.columns, self._cell_widths, strict=True)
        ]
        for name, places in self.spans:
            lack = max(_BOLD * length(name) + _GUTTER - sum(widths[at] for at in places), 0)
            for at in places:
                widths[at] += lack / len(places)
        labels = max((row.label_width for row in self.rows), default=0)
        return [min(labels, self.label_room) + _GUTTER, *widths]

    @property
    def _cell_widths(self) -> list[float]:
        return [max(map(length, x)) for x in zip(*(row.cells for row in self.rows), strict=True)]

    def fitted(self, room: float) -> list[PaperTable]:
        """The table within this width, or failing that its panels.

        First the headings wrap, and then the labels. Then the intervals go below their estimates.
        """
        if sum(self.widths) <= room:
            return [self]
        for table, least in zip(
            (self.wrapped(), self.stacked().wrapped()), _LEAST_FOR_LABELS, strict=True
        ):
            labels, *widths = table.widths
            if (left := room - sum(widths)) >= min(labels, least):
                return [replace(table, label_room=min(left - _GUTTER, self.label_room))]
        return list(self.wrapped().panels(room))

    def wrapped(self) -> PaperTable:
        """With line breaks in the headings that are wider than their cells."""
        widths, columns = self._cell_widths, []
        for span, places in self.spans:
            span = _wrap(span, sum(widths[at] + _GUTTER for at in places) - _GUTTER)
            for at in places:
                heading = _wrap(self.columns[at].heading, widths[at])
                columns.append(replace(self.columns[at], heading=heading, span=span))
        return replace(self, columns=columns)

    def stacked(self) -> PaperTable:
        """With each interval or standard error in a row of its own, below its estimate."""
        rows = []
        for row in self.rows:
            pairs = zip(self.columns, row.cells, strict=True)
            parts = [x.partition(" (") if column.stacks else (x, "", "") for column, x in pairs]
            rows.append(replace(row, cells=[upper for upper, _, _ in parts]))
            if any(lower := [(bracket + rest).lstrip() for _, bracket, rest in parts]):
                rows.append(Row("", lower, "level"))
        return replace(self, rows=rows)

    def panels(self, room: float) -> Iterator[PaperTable]:
        """Cut between spans, or within one that is too wide. The last has the notes."""
        labels, *widths = self.widths
        panels, pieces = list[list[int]](), list[Sequence[int]]()
        for _, span in self.spans[self.shared :]:
            is_whole = labels + sum(widths[at] for at in span) <= room
            pieces += [span] if is_whole else [[at] for at in span]
        for places in pieces:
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
        return replace(
            self,
            title=change(self.title),
            columns=[Column(change(x.heading), change(x.span), x.stacks) for x in self.columns],
            rows=[Row(change(x.label), list(map(change, x.cells)), x.kind) for x in self.rows],
            notes=list(map(change, self.notes)),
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


def _wrap(heading: str, width: float) -> str:
    """What it has in brackets stays on one line, the last."""
    words, bracket, rest = heading.partition(" (")
    if _BOLD * length(heading) <= width:
        return heading
    lines = textwrap.wrap(words, max(int(width) + 2, 8), break_long_words=False)
    return "\n".join([*lines, (bracket + rest).lstrip()]).strip()
