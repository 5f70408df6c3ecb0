"""From a workbook to the grid of one sheet.

A merged cell gives its value to each of its rows, except in .xlsb. An .xls stores a formula that
was never computed as empty text, which is then missing.
"""

from __future__ import annotations

import io
import zlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.formats import sheet_xml
from ordfuse.files.grid import Grid, check_size
from ordfuse.files.layout.header import may_hold
from ordfuse.files.request import Request
from ordfuse.model.data.columns import EXACT_BELOW
from ordfuse.model.data.provenance import Remark
from ordfuse.model.limits import MAX_SHEET_CELLS

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

# The releases of calamine for Python 3.10 always load merged cells, and have no word for it.
_CAN_ASK = hasattr(calamine, "MergedCellsNotLoaded")
_DAMAGE = (calamine.CalamineError, BadZipFile, zlib.error, ParseError, ExpatError, KeyError)


@dataclass(frozen=True)
class Worksheet:
    """A null in its grid is a formula with no stored value."""

    grid: Grid
    filled: dict[int, list[int]]  # by the column's position, the rows filled from a merged cell

    def check_columns(self, body: Grid, names: Mapping[int, str]) -> list[Remark]:
        """Remarks on these columns' merged cells, or an error for a formula with no value."""
        remarks = []
        for position, name in names.items():
            if len(lines := body.lines[np.asarray(body.column(position).is_null())]):
                raise OrdfuseError(
                    f"Column {name!r} has a formula with no stored value in row {lines[0]}. "
                    "Open the workbook in a spreadsheet program and save it again."
                )
            if rows := int(np.isin(self.filled.get(position, []), body.lines).sum()):
                remarks.append(Remark("merged", name, rows=rows))
        return remarks


def read_sheet(path: Path, request: Request) -> tuple[Worksheet, list[Remark]]:
    """The sheet that the user named, or else the only one with a table of the named columns."""
    sheet, decimal = request.options.sheet, request.options.decimal or "."
    content = path.read_bytes()
    open_workbook = cache(lambda workbook: calamine.load_workbook(io.BytesIO(workbook)))

    @cache
    def load(name: str) -> Worksheet:
        source = in_ods.get(name) or sheet_xml.xlsx_sheet(content, name)
        return _worksheet(open_workbook(source.workbook), source, name, decimal)

    try:
        in_ods = sheet_xml.ods_sheets(content)
        names = list(in_ods) or open_workbook(content).sheet_names
        if sheet is None and len(names) > 1:
            fitting = [name for name in names if may_hold(load(name).grid, request.named)]
            if len(fitting) == 1:
                return load(fitting[0]), [Remark("sheet", "", (fitting[0],))]
        return load(_choose(names, sheet, path)), []
    except _DAMAGE as error:
        raise OrdfuseError(f"{path} cannot be read as a workbook: {error}.") from error


def _choose(names: list[str], sheet: str | int | None, path: Path) -> str:
    if sheet is None and len(names) == 1:
        return names[0]
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if sheet in names:
        return str(sheet)
    if str(sheet) in by_number:
        return by_number[str(sheet)]
    problem = "has several sheets" if sheet is None else f"has no sheet {sheet!r}"
    choice = f", choose one of {', '.join(map(repr, names))}, by its name or its number from 1."
    raise OrdfuseError(f"{path} {problem}. With the option ", Mention("sheet"), choice)


def _worksheet(
    book: calamine.CalamineWorkbook, source: sheet_xml.Sheet, name: str, decimal: str
) -> Worksheet:
    asked = {"load_merged_cells": source.merged is None} if _CAN_ASK else {}
    sheet = book.get_sheet_by_name(name, **asked)
    last_row, last_column = sheet.end or (0, 0)
    check_size(last_row + 1, last_column + 1, MAX_SHEET_CELLS)
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False) or [[""]]
    # The numbers that the rows and columns had before the sheet was closed up.
    rows = source.rows or range(MAX_SHEET_CELLS)
    columns = (source.columns or range(len(cells[0])))[: len(cells[0])]
    for row, column in source.uncomputed:
        down, across = bisect_left(rows, row), bisect_left(columns, column)
        if across < len(columns):
            check_size(down + 1, len(columns), MAX_SHEET_CELLS)
            cells += [[""] * len(columns) for _ in range(len(cells), down + 1)]
            cells[down][across] = None
    merged = sheet.merged_cell_ranges if source.merged is None else source.merged
    filled = _fill_down(cells, rows[: len(cells)], columns, merged or [])

    used = [down for down, row in enumerate(cells) if row.count("") < len(row)] or [0]
    stored = [
        pa.chunked_array([[_cell_text(cell, decimal) for cell in column]], pa.string())
        for column in zip(*(cells[down] for down in used), strict=True)
    ]
    lines, lengths = np.array([rows[down] + 1 for down in used]), np.full(len(used), len(stored))
    return Worksheet(Grid(stored, np.arange(len(used)), lines, lengths), filled)


def _fill_down(
    cells: list[list[object]],
    rows: Sequence[int],
    columns: Sequence[int],
    merged: Sequence[tuple[sheet_xml.Place, sheet_xml.Place]],
) -> dict[int, list[int]]:
    """Copy a cell merged over several rows into each that is not empty, and return those rows."""
    filled = defaultdict(list)
    for (top, left), (bottom, _) in merged:
        first, across = bisect_left(rows, top), bisect_left(columns, left)
        if top in rows[first : first + 1] and left in columns:
            for down in range(first + 1, bisect_right(rows, bottom)):
                if cells[first][across] != "" and any(cell != "" for cell in cells[down]):
                    cells[down][across] = cells[first][across]
                    filled[across].append(rows[down] + 1)
    return filled


def _cell_text(cell: object, decimal: str) -> str | None:
    if not isinstance(cell, float):
        return None if cell is None else str(cell)
    if cell.is_integer() and abs(cell) < EXACT_BELOW:
        return str(int(cell))
    return repr(cell).replace(".", decimal)  # the shortest spelling gives it back exactly
