"""Columns as a workbook. What a spreadsheet's numbers and dates cannot hold is written as text."""

from __future__ import annotations

import io
import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordfuse.errors import OrdfuseError

if TYPE_CHECKING:
    from xlsxwriter.worksheet import Worksheet

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS, _MOST_DIGITS = 1_048_575, 16_384, 32_767, 15
# Excel has no earlier year, and counts a 29 February 1900 that other programs do not.
_FIRST_DAY = date(1900, 3, 1)
_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


class Book:
    """XlsxWriter's workbook, in which text is never taken for anything else."""

    def __init__(self) -> None:
        import xlsxwriter

        self._content = io.BytesIO()
        self._book = xlsxwriter.Workbook(self._content, {"in_memory": True})
        self.style = cache(lambda **properties: self._book.add_format(properties))

    def sheet(self, name: str) -> Worksheet:
        return self._book.add_worksheet(name)

    def content(self) -> bytes:
        self._book.close()
        return self._content.getvalue()

    def write_text(
        self, sheet: Worksheet, row: int, column: int, text: str, **style: object
    ) -> None:
        if len(text) > _MOST_CHARACTERS:
            raise OrdfuseError(
                f"The text {text[:50]!r}... has {len(text):,} characters, and a sheet's cell "
                f"holds {_MOST_CHARACTERS:,}. Write CSV or Parquet."
            )
        formats = [self.style(**style)] if style else []
        if text.startswith("<r>"):  # in one piece, the library would take it for its formats XML
            sheet.write_rich_string(row, column, text[0], self.style(), text[1:], *formats)
        elif text or not formats:
            sheet.write_string(row, column, text, *formats)
        else:
            sheet.write_blank(row, column, None, *formats)

    def write_columns(self, sheet: Worksheet, table: pd.DataFrame, **header: object) -> None:
        """Write the table from the top left, with `header` as the style of its names."""
        rows, columns = table.shape
        if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
            raise OrdfuseError(
                f"A sheet cannot hold {rows:,} rows by {columns:,} columns. Write CSV or Parquet."
            )
        for column, (name, values) in enumerate(table.items()):
            self.write_text(sheet, 0, column, str(name), **header)
            cells = cells_of(values)
            as_text = any(map(_would_change, cells))  # the whole column, so that it has one type
            for row, cell in enumerate(cells, 1):
                if cell is None:
                    continue
                if isinstance(cell, bool | np.bool_):
                    sheet.write_boolean(row, column, cell)
                elif not as_text and isinstance(cell, Real | Decimal) and math.isfinite(cell):
                    sheet.write_number(row, column, float(cell))
                elif not as_text and isinstance(cell, tuple(_FORMATS)):
                    form = next(form for kind, form in _FORMATS.items() if isinstance(cell, kind))
                    sheet.write_datetime(row, column, cell, self.style(num_format=form))
                else:
                    self.write_text(sheet, row, column, str(cell))


def workbook(table: pd.DataFrame) -> bytes:
    book = Book()
    book.write_columns(book.sheet("data"), table)
    return book.content()


def floats_of(values: pd.Series) -> NDArray[np.floating]:
    """The floats in NumPy's type of the same width, which prints a float32 as it was typed."""
    return np.asarray(values.to_numpy(getattr(values.dtype, "numpy_dtype", None), na_value=np.nan))


def cells_of(values: pd.Series) -> list[object]:
    """The values as Python's own objects, with None for a gap."""
    is_float = values.dtype.kind == "f"
    cells = [float(str(x)) for x in floats_of(values)] if is_float else values.array
    return [None if pd.isna(cell) is True else cell for cell in cells]


def _would_change(cell: object) -> bool:
    """Whether a spreadsheet's number or date could not hold this value."""
    if isinstance(cell, Integral):
        return bool(abs(int(cell)) >= 10**_MOST_DIGITS)
    if isinstance(cell, Decimal):
        return len(cell.normalize().as_tuple().digits) > _MOST_DIGITS
    if isinstance(cell, timedelta):
        return cell < timedelta(0)
    if isinstance(cell, datetime | time) and (cell.tzinfo or cell.microsecond % 1000):
        return True
    return isinstance(cell, date) and date(cell.year, cell.month, cell.day) < _FIRST_DAY
