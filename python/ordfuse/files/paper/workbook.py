"""A workbook with a table as it is printed, and its numbers on a sheet of their own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from ordfuse.files.writing.workbook import Book, cells_of
from ordfuse.presentation import formats, printable
from ordfuse.presentation.paper import PaperTable

if TYPE_CHECKING:
    from xlsxwriter.worksheet import Worksheet

_WIDEST = 45
_LINE_HEIGHT = 13


def encode(
    table: PaperTable, name: str, numbers: pd.DataFrame, notes: Sequence[str], numbers_first: bool
) -> bytes:
    book = Book()
    names = [name, "table"] if numbers_first else ["table", name]
    sheets = {name: book.sheet(name) for name in names}
    _add_printed(book, sheets["table"], table)
    _add_numbers(book, sheets[name], numbers)
    if notes:  # not below the numbers, where a program would read them as rows
        sheets["notes"] = book.sheet("notes")
        _add_notes(book, sheets["notes"], [*map(printable, notes), *table.notes], 0, [100])
    for sheet in sheets.values():
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
    return book.content()


def _add_printed(book: Book, sheet: Worksheet, table: PaperTable) -> None:
    widths, top = table.widths, 2 + table.has_spans
    sheet.hide_gridlines(2)
    sheet.freeze_panes(top, 1)
    book.write_text(sheet, 0, 0, table.title, bold=True)
    heading = {"bold": True, "align": "center", "text_wrap": True}
    for name, places in [("", range(-1, 0)), *table.spans] if table.has_spans else ():
        style = heading | {"top": 1, "bottom": int(bool(name))}
        if len(places) > 1:
            sheet.merge_range(1, places[0] + 1, 1, places[-1] + 1, "", book.style(**style))
        book.write_text(sheet, 1, places[0] + 1, name, **style)
    rules = {"top": int(not table.has_spans), "bottom": 1}
    for place, text in enumerate(table.headings):
        sheet.set_column(place, place, widths[place])
        book.write_text(sheet, top - 1, place, text, **heading, **rules)
    first_total = table.first_total
    for at, row in enumerate(table.rows):
        rules = {"top": int(at == first_total), "bottom": int(at == len(table.rows) - 1)}
        label = {"bold": row.kind == "variable", "indent": int(row.kind == "level")}
        book.write_text(sheet, top + at, 0, row.label, text_wrap=True, **label, **rules)
        for place, text in enumerate(row.cells, 1):
            book.write_text(sheet, top + at, place, text, align="center", **rules)
    _add_notes(book, sheet, table.notes, top + len(table.rows), widths)


def _add_notes(
    book: Book, sheet: Worksheet, notes: Sequence[str], top: int, widths: list[float]
) -> None:
    """A merged cell does not grow with its text, so its height is estimated."""
    style = {"font_size": 9, "text_wrap": True, "valign": "top"}
    sheet.set_column(0, 0, widths[0])
    for row, note in enumerate(notes, top):
        if len(widths) > 1:
            sheet.merge_range(row, 0, row, len(widths) - 1, "", book.style(**style))
        sheet.set_row(row, _LINE_HEIGHT * math.ceil(len(note) / (1.15 * sum(widths))))
        book.write_text(sheet, row, 0, note, **style)


def _add_numbers(book: Book, sheet: Worksheet, numbers: pd.DataFrame) -> None:
    book.write_columns(sheet, numbers, bold=True, bottom=1, bg_color="#EEEEEE")
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(numbers), numbers.shape[1] - 1)
    for place, (name, column) in enumerate(numbers.items()):
        longest = max((len(str(x)) for x in cells_of(column) if isinstance(x, str)), default=9)
        width = min(max(longest, len(str(name)) + 2) + 2, _WIDEST)
        sheet.set_column(place, place, width, book.style(num_format=_number_format(column)))


def _number_format(column: pd.Series) -> str:
    """Excel's format that shows three digits of the smallest number. The cells keep them all."""
    if column.dtype.kind != "f":
        return "#,##0" if column.dtype.kind in "iu" else "General"
    if str(column.name).partition("_")[0] in ("low", "high"):  # a rounded cut would mislead
        return "General"
    if column.name == "p_value":
        return '[<0.001]"<0.001";0.000'
    sizes = column.abs()[lambda sizes: (sizes > 0) & (sizes < math.inf)]
    decimals = formats.decimals(sizes.min(), 3) if len(sizes) else 0
    return "General" if decimals > 6 else f"#,##{0:.{decimals}f}"
