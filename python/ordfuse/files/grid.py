"""A text file or a sheet as columns of text, with the line numbers that a user sees."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import Codes, Flags
from ordfuse.model.data.labels import trimmed
from ordfuse.model.limits import MAX_FILE_COLUMNS

# Arrow's default allocator asks for huge pages, which a virtual machine is slow to hand out.
MEMORY = pa.jemalloc_memory_pool() if "jemalloc" in pa.supported_memory_backends() else None


@dataclass(frozen=True)
class Grid:
    """Choosing rows copies no text. A null is a word such as NA that is certainly a gap."""

    stored: list[pa.ChunkedArray]  # the columns, with the rows that were left out too
    rows: Codes  # positions in `stored`
    lines: Codes  # the number of each row in the file, from 1
    lengths: Codes  # the cells that each row came with
    separator: str | None = None  # None in a workbook
    gap_word: str = "NA"  # how the file wrote its nulls
    quotes_names: bool = False  # whether the header and the first row start with a quote, as in R

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | Flags | Codes) -> Grid:
        return replace(
            self, rows=self.rows[rows], lines=self.lines[rows], lengths=self.lengths[rows]
        )

    @property
    def width(self) -> int:
        return len(self.stored)

    @property
    def unit(self) -> str:
        return "row" if self.separator is None else "line"

    def column(self, position: int) -> pa.ChunkedArray:
        span, rows = self._span
        stretch = self.stored[position][span]
        return stretch if rows is None else stretch.take(rows)

    def cells(self) -> list[list[str]]:
        """The texts row by row, without spaces around them. This is slow for many rows."""
        columns = (self.column(position).to_pylist() for position in range(self.width))
        return [
            [self.gap_word if cell is None else trimmed(cell) for cell in row]
            for row in zip(*columns, strict=True)
        ]

    def has_content(self, positions: range) -> Flags:
        """Per row, whether one of these columns holds something. The first settles most rows."""
        filled = np.zeros(len(self), dtype=np.bool_)
        for position in positions:
            cells = (self[~filled] if filled.any() else self).column(position)
            blank = pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)).fill_null(False)
            if not pc.any(blank).as_py():
                return np.ones(len(self), dtype=np.bool_)
            filled[~filled] = ~np.asarray(blank, dtype=np.bool_)
        return filled

    @cached_property
    def _span(self) -> tuple[slice, Codes | None]:
        """The stretch of `stored` that holds the rows, and their positions unless they fill it."""
        first, last = (int(self.rows.min()), int(self.rows.max())) if len(self) else (0, -1)
        whole = last - first + 1 == len(self) and (self.rows[:-1] < self.rows[1:]).all()
        return slice(first, last + 1), None if whole else self.rows - first


def check_size(rows: int, columns: int, most_cells: int) -> None:
    if columns > MAX_FILE_COLUMNS:
        raise OrdfuseError(
            f"The file has a line of {columns:,} cells or more, and the limit is "
            f"{MAX_FILE_COLUMNS:,} columns. Are its rows on lines of their own?"
        )
    if rows * columns > most_cells:
        raise OrdfuseError(
            f"The file spans {rows:,} rows and {columns:,} columns, and the limit is "
            f"{most_cells:,} cells. Save the table alone, or as Parquet."
        )
