"""From a workbook to the grid of one sheet."""

from __future__ import annotations

import io
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files import sheet_xml
from ordfuse.files.grid import Grid, check_size
from ordfuse.files.header import may_hold
from ordfuse.model.columns import EXACT_BELOW
from ordfuse.model.limits import MAX_SHEET_CELLS

# The releases of calamine for Python 3.10 always load merged cells, and have no word for it.
_CAN_ASK = hasattr(calamine, "MergedCellsNotLoaded")
_DAMAGE = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ParseError, KeyError)


@dataclass(frozen=True)
class Worksheet:
    """The last two give row numbers by the column's place in the grid."""

    grid: Grid
    name: str
    filled: dict[int, list[int]]  # from a merged cell above
    uncomputed: dict[int, list[int]]  # formulas with no stored value


def read_sheet(
    path: Path, sheet: str | int | None, wanted: Collection[str], decimal: str
) -> tuple[Worksheet, bool]:
    """The sheet with this name or number, or else the only one with a table of those columns.

    Also whether it was picked from several.
    """
    content = path.read_bytes()
    load = cache(lambda name: _worksheet(content, name, decimal))
    try:
        names = calamine.load_workbook(io.BytesIO(content)).sheet_names
        if sheet is None and len(names) > 1:
            fitting = [name for name in names if may_hold(load(name).grid, wanted)]
            if len(fitting) == 1:
                return load(fitting[0]), True
        return load(_choose(names, sheet, path)), False
    except _DAMAGE as error:
        raise OrdfuseError(f"{path} cannot be read as a workbook: {error}.") from error


def _choose(names: list[str], sheet: str | int | None, path: Path) -> str:
    if sheet is None and len(names) == 1:
        return names[0]
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if name := sheet if sheet in names else numbered.get(str(sheet)):
        return str(name)
    problem = "has several sheets" if sheet is None else f"has no sheet {sheet!r}"
    raise OrdfuseError(
        f"{path} {problem}. With the option ",
        Mention("sheet"),
        f", choose one of {', '.join(map(repr, names))}, by its name or its number from 1.",
    )


def _worksheet(content: bytes, name: str, decimal: str) -> Worksheet:
    parts = zipfile.ZipFile(io.BytesIO(content)).namelist() if content[:2] == b"PK" else []
    is_ods = "content.xml" in parts
    is_xlsx = "xl/workbook.xml" in parts
    source = sheet_xml.prepared_xlsx(content, name) if is_xlsx else sheet_xml.Sheet(content)
    asked = {"load_merged_cells": not is_ods} if _CAN_ASK else {}
    sheet = calamine.load_workbook(io.BytesIO(source.workbook)).get_sheet_by_name(name, **asked)
    last_row, last_column = sheet.end or (0, 0)
    check_size(last_row + 1, last_column + 1, MAX_SHEET_CELLS)
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False) or [[""]]
    rows = (source.rows or range(len(cells)))[: len(cells)]
    columns = (source.columns or range(len(cells[0])))[: len(cells[0])]

    merged = sheet_xml.merged_in_ods(content, name) if is_ods else sheet.merged_cell_ranges
    filled = _fill_down(cells, rows, columns, merged or [])
    uncomputed = defaultdict(list)
    for row, column in source.uncomputed:
        down, across = bisect_left(rows, row), bisect_left(columns, column)
        uncomputed[across].append(row + 1)
        if down < len(rows) and across < len(columns):
            cells[down][across] = ""

    stored = [
        pa.chunked_array([[_cell_text(cell, decimal) for cell in column]], pa.string())
        for column in zip(*cells, strict=True)
    ]
    lengths = np.full(len(rows), len(stored))
    grid = Grid(stored, np.arange(len(rows)), np.array(rows) + 1, lengths)
    return Worksheet(grid, name, filled, uncomputed)


def _fill_down(
    cells: list[list[Any]],
    rows: Sequence[int],
    columns: Sequence[int],
    merged: Sequence[tuple[sheet_xml.Place, sheet_xml.Place]],
) -> dict[int, list[int]]:
    """A cell merged over several rows belongs to each of them that holds anything else."""
    filled = defaultdict(list)
    for (top, left), (bottom, _) in merged:
        if top in rows and left in columns:
            first, across = bisect_left(rows, top), bisect_left(columns, left)
            for down in range(first + 1, bisect_right(rows, bottom)):
                if cells[first][across] != "" and any(cell != "" for cell in cells[down]):
                    cells[down][across] = cells[first][across]
                    filled[across].append(rows[down] + 1)
    return filled


def _cell_text(cell: object, decimal: str) -> str:
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer() and abs(cell) < EXACT_BELOW:
        return str(int(cell))
    return repr(cell).replace(".", decimal)  # the shortest spelling gives it back exactly
