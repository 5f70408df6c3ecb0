"""One description of a result, from which the terminal, the notebook and the report all draw."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import pandas as pd

from ordfuse.presentation import formats as default_formats
from ordfuse.presentation.blocks import Block, Bullets, Heading, Paragraph, Table
from ordfuse.presentation.terminal import printable

CellFormat = Callable[[Any], str]


class Document:
    """Headings, paragraphs, lists and tables. Whatever is put in is text, never markup.

    The methods that add a part return the document, so that calls can be chained.
    """

    def __init__(self, title: str | None = None) -> None:
        self.blocks: list[Block] = []
        if title is not None:
            self.heading(title, level=1)

    def heading(self, text: str, level: int = 2) -> Document:
        self.blocks.append(Heading(printable(text), level))
        return self

    def paragraph(self, text: str) -> Document:
        return self.paragraphs([text])

    def paragraphs(self, texts: Iterable[str]) -> Document:
        self.blocks += [Paragraph(printable(text)) for text in texts]
        return self

    def bullets(self, items: Iterable[str]) -> Document:
        """Add a list, unless it is empty."""
        if lines := [printable(item) for item in items]:
            self.blocks.append(Bullets(lines))
        return self

    def table(
        self,
        frame: pd.DataFrame,
        *,
        formats: Mapping[str, CellFormat] | None = None,
        right: Collection[str] = (),
        missing: str = default_formats.MISSING,
    ) -> Document:
        """Add the columns of `frame`, without its index.

        Numbers are formatted by their type, or by the column's entry in `formats`, and stand on
        the right, as do the text columns named in `right`. Empty column names hide the header.
        """
        header, columns, to_right = [], [], []
        for name, column in frame.items():
            cells = _cells(column.dropna(), (formats or {}).get(str(name)))
            columns.append([missing if gap else printable(next(cells)) for gap in column.isna()])
            header.append(printable(str(name)))
            to_right.append(name in right or column.dtype.kind in "iuf")
        rows = [list(row) for row in zip(*columns, strict=True)]
        self.blocks.append(Table(header, rows, to_right))
        return self

    def extend(self, other: Document) -> Document:
        self.blocks.extend(other.blocks)
        return self

    def text(self) -> str:
        """Plain text for a terminal."""
        parts = [block.text() for block in self.blocks[:1]]
        for before, block in pairwise(self.blocks):
            follows_heading = isinstance(before, Heading) and not isinstance(block, Heading)
            parts += ["\n" if follows_heading else "\n\n", block.text()]
        return "".join(parts)

    def html(self, top_level: int = 3) -> str:
        """An HTML fragment whose title is a heading of `top_level`."""
        body = "\n".join(block.html(top_level) for block in self.blocks)
        # The two other classes stop a notebook from typesetting "$5 to $10" as mathematics.
        return f'<div class="ordfuse tex2jax_ignore mathjax_ignore">\n{body}\n</div>'

    def __contains__(self, text: str) -> bool:
        """Whether the document says `text`, wherever its lines break."""
        return " ".join(text.split()) in " ".join(self.text().split())

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()


class Summarized:
    """Makes a result print, and display in a notebook, as its `summary()`."""

    def summary(self) -> Document:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()


def _cells(values: pd.Series, cell_format: CellFormat | None) -> Iterator[str]:
    if cell_format is not None:
        return map(cell_format, values)
    if values.dtype.kind == "f":
        return iter(default_formats.numbers(values))
    return map(default_formats.count if values.dtype.kind in "iu" else str, values)
