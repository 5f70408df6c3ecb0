"""Columns as a workbook. What a spreadsheet's numbers and dates cannot hold is written as text."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from ordfuse.errors import OrdfuseError

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS, _MOST_DIGITS = 1_048_575, 16_384, 32_767, 15
# Excel has no earlier year, and counts a 29 February 1900 that other programs do not.
_FIRST_DAY = date(1900, 3, 1)
_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def workbook(names: Sequence[str], columns: Sequence[Sequence[Any]]) -> bytes:
    """A gap is None, and becomes an empty cell."""
    import xlsxwriter

    rows = max(map(len, columns), default=0)
    if rows > _MOST_ROWS or len(names) > _MOST_COLUMNS:
        raise OrdfuseError(
            f"A sheet cannot hold {rows:,} rows by {len(names):,} columns. Write CSV or Parquet."
        )
    content = io.BytesIO()
    book = xlsxwriter.Workbook(content, {"in_memory": True})
    sheet, plain = book.add_worksheet("data"), book.add_format()
    styles = {kind: book.add_format({"num_format": form}) for kind, form in _FORMATS.items()}
    for place, (name, cells) in enumerate(zip(names, columns, strict=True)):
        as_text = any(map(_would_change, cells))  # the whole column, so that it has one type
        for row, cell in enumerate([name, *cells]):
            if cell is None:
                continue
            if isinstance(cell, bool | np.bool_):
                sheet.write_boolean(row, place, cell)
            elif not as_text and isinstance(cell, Real | Decimal) and math.isfinite(cell):
                sheet.write_number(row, place, float(cell))
            elif not as_text and isinstance(cell, tuple(styles)):
                style = next(style for kind, style in styles.items() if isinstance(cell, kind))
                sheet.write_datetime(row, place, cell, style)
            elif len(text := str(cell)) > _MOST_CHARACTERS:
                raise OrdfuseError(
                    f"Column {name[:50]!r} has a text of {len(text):,} characters, and a sheet's "
                    f"cell holds {_MOST_CHARACTERS:,}. Write CSV or Parquet."
                )
            elif text.startswith("<r>"):  # in one piece, the library would take it for its own XML
                sheet.write_rich_string(row, place, text[0], plain, text[1:])
            else:
                sheet.write_string(row, place, text)
    book.close()
    return content.getvalue()


def _would_change(cell: object) -> bool:
    if isinstance(cell, Integral):
        return bool(abs(int(cell)) >= 10**_MOST_DIGITS)
    if isinstance(cell, Decimal):
        return len(cell.normalize().as_tuple().digits) > _MOST_DIGITS
    if isinstance(cell, timedelta):
        return cell < timedelta(0)
    if isinstance(cell, datetime | time) and (cell.tzinfo or cell.microsecond % 1000):
        return True
    return isinstance(cell, date) and date(cell.year, cell.month, cell.day) < _FIRST_DAY
