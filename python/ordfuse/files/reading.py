"""From a file to a DataFrame."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.formats import stored
from ordfuse.files.formats.delimited import delimited_grid, find_separator
from ordfuse.files.formats.text import utf8_text
from ordfuse.files.formats.workbooks import Worksheet, read_sheet
from ordfuse.files.grid import Grid
from ordfuse.files.layout.header import match_names
from ordfuse.files.layout.summaries import summary_rows
from ordfuse.files.layout.table import ROW_NAMES, lay_out
from ordfuse.files.request import Order, Request, listed
from ordfuse.files.values import from_stored
from ordfuse.files.values.cells import Cells, cast_together
from ordfuse.files.values.from_text import Converter
from ordfuse.model.data.imputations import TABLE_NUMBERS
from ordfuse.model.data.provenance import ColumnReading, Reading, Remark, warn_of
from ordfuse.model.data.table import Table
from ordfuse.model.design.survey import has_prefix
from ordfuse.model.factors import as_factor, orders_by_column
from ordfuse.model.levels.kinds import listed_levels
from ordfuse.model.levels.off_scale import off_scale_by_column
from ordfuse.model.levels.orders import Orders, split_auto, without_auto
from ordfuse.model.levels.tidying import learn_columns
from ordfuse.options import ReadOptions

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_STORED = (*stored.PARQUET, *stored.STATISTICAL)
_NOT_FOR = {
    "skip": _STORED,
    "decimal": _STORED,
    "separator": (*_STORED, *_WORKBOOKS),
    "encoding": (*stored.PARQUET, *_WORKBOOKS),
}
_WITNESSES = 30  # the first columns, which show a summary row whichever columns are wanted


def read(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    ordinal: Mapping[str, Order] | Sequence[str] | str | None = None,
    off_scale: Mapping[str, Any] | None = None,
    missing: Sequence[Hashable] | Mapping[str, Sequence[Hashable]] = (),
    text: Sequence[str] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    skip: Sequence[int] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, SPSS, Stata or SAS file. What is ambiguous is an error.

    One warning tells of a guessed encoding, of respelt labels and of rows that were not data.
    A model fitted to the table repeats that in its notes, and reads new rows the same way.

    Args:
        columns: The columns to read, in any letter case. Faults in the others do not matter.
        ordinal: Per column, its levels from low to high, or "sorted" for the order of its numbers
            or of the codes behind its value labels. It becomes an ordered categorical. "auto" does
            that for each column of bands or of common English answers, as in `fuse`.
        off_scale: Per column, levels outside its order, as in `fuse`. Models of the table obey it.
        missing: Codes that mean a missing value, for all columns or per column.
        text: Columns to keep as labels, exactly as they are spelled.
        sheet: A workbook's sheet, by name or by number from 1. Needed if several could be meant.
        encoding: That of a text file, if it is not found.
        separator: The character between cells, if not comma, semicolon, tab or bar.
        decimal: "." or ",", where the numbers leave it open.
        skip: The lines, or a sheet's rows, to leave out, by number from 1.
    """
    options = ReadOptions(missing, text, sheet, encoding, separator, decimal, skip)
    orders, aside = orders_by_column(ordinal), off_scale_by_column(off_scale)
    wanted = None if columns is None else listed(columns)
    named, auto = without_auto(orders)
    file = read_file(path, Request(options, wanted, named, off_scale=aside, auto=auto))
    table = file.table
    table.index = pd.RangeIndex(len(table))
    orders, auto = split_auto(orders, Table(table), table.columns)
    unsettled = [x for x in table.columns if auto or isinstance(orders.get(x), str)]
    texts = [x for x in unsettled if x in orders or table[x].dtype.kind == "O"]
    scales = Orders(orders, aside, auto).found(learn_columns(Table(table), texts, {})[0], own=texts)
    orders, aside = scales.given, scales.off_scale
    said = [each for each in scales.remarks if each.kind != "no_order"]
    reading = file.reading.adding(said)
    for name, order in orders.items():
        if not (isinstance(order, str) and is_ordered(table[name])):
            values = learn_columns(Table(table), [name], {name: listed_levels(order)})[0][name]
            off = [level for level in aside.get(name, ()) if level is not None]
            with file.reading.naming_encoding():
                table[name] = as_factor(name, values, order, None, off)
    how = {each.name: each for each in reading.columns}
    for name, levels in aside.items():
        labels = tuple(level if level is None else str(level) for level in levels)
        how[name] = replace(reading.column(name), off_scale=labels)
    replace(reading, columns=tuple(how.values())).attach(table)
    warn_of(reading.remarks, stacklevel=2)
    return table


def is_ordered(column: pd.Series[Any]) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


@dataclass(frozen=True)
class FileTable:
    """Both tables are indexed by the file's line or row numbers."""

    table: pd.DataFrame  # the needed columns, which carry `reading`
    reading: Reading
    original: pd.DataFrame  # every column as it came, if that was asked for
    names: Sequence[str] = ()  # of all its columns


def read_file(path: str | os.PathLike[str], request: Request) -> FileTable:
    """The file's table, with labels spelled as the request has them."""
    file, options = Path(path).expanduser(), request.options
    suffix = file.suffix.lower()
    if options.sheet is not None and suffix not in _WORKBOOKS:
        raise OrdfuseError(f"{file} is not a workbook, so it has no sheet {options.sheet!r}.")
    for option, suffixes in _NOT_FOR.items():
        if suffix in suffixes and listed(getattr(options, option)):
            raise OrdfuseError(Mention(option), f" does not apply to a {suffix} file. Drop it.")
    if suffix == ".gz" and Path(file.stem).suffix.lower() in (*_WORKBOOKS, *_STORED):
        raise OrdfuseError(f"Unpack {file} first: only text is read through gzip.")
    try:
        if not file.exists():
            raise OrdfuseError(f"There is no file {file}.")
        if suffix in stored.PARQUET:
            return _from_stored(stored.read_parquet(file), request)
        if suffix in stored.STATISTICAL:
            return _from_stored(stored.read_statistical(file, options.encoding), request)
        if suffix in _WORKBOOKS:
            sheet, picked = read_sheet(file, options.sheet, request.named, options.decimal or ".")
            remarks = [Remark("sheet", "", (sheet.name,))] * picked
            return _from_grid(sheet.grid, request, remarks, sheet)
        text, assumed = utf8_text(file, options.encoding, request.fitted.encoding)
        separator = options.separator or find_separator(text, request.fitted.separator)
        grid = delimited_grid(text, separator)
        del text  # the grid has a copy
        remarks = [Remark("encoding", "", (assumed,))] if assumed else []
        with Reading(remarks=tuple(remarks)).naming_encoding():
            return _from_grid(grid, request, remarks)
    except OSError as error:
        raise OrdfuseError(f"Cannot read {file}: {error.strerror}.") from error


def _from_grid(
    grid: Grid, request: Request, remarks: list[Remark], sheet: Worksheet | None = None
) -> FileTable:
    layout, decimal = lay_out(grid, request), request.options.decimal
    names, needed, renamed = _select(layout.names, request, Remark("row_names") in layout.remarks)

    def cells_of(places: Sequence[int]) -> dict[int, Cells]:
        found = {at: Cells(names[at], layout.body, at, decimal) for at in places}
        cast_together(found.values())
        return found

    cells = cells_of(list(dict.fromkeys([*list(names)[:_WITNESSES], *needed])))
    summaries, doubtful = summary_rows(list(cells.values())[: 2 * _WITNESSES], request)
    if lines := layout.body.lines[doubtful].tolist():
        layout.remarks.append(Remark.on_lines("doubtful", lines, grid.unit))
    if len(summaries):
        layout.leave_out("summary", summaries)
        cells = cells_of(needed)
    body, wanted = layout.body, [names[at] for at in needed]
    converter = Converter(body, request)
    remarks = [*remarks, *layout.remarks, *renamed]
    if sheet is not None:
        remarks += [x for at in needed for x in _of_sheet(sheet, body, at, names[at])]
    table = converter.convert_all(cells.pop(at) for at in needed)
    as_text = request.original == "text" and sheet is None
    passed = (Cells(names[at], body, at, decimal) for at in names if request.original)
    original = [converter.pass_along(each, as_text).rename(each.name) for each in passed]
    how = [ColumnReading(x, request.missing(x), request.is_text(x)) for x in wanted]
    index = pd.Index(body.lines.astype(np.int64), name=body.unit, copy=False)
    file = _assemble(table, original, index, how, remarks + converter.remarks, request)
    return replace(file, names=list(names.values()))


def _of_sheet(sheet: Worksheet, body: Grid, at: int, name: str) -> list[Remark]:
    """Of one needed column's formulas and merged cells."""
    if len(uncomputed := body.lines[np.asarray(body.column(at).is_null())]):
        raise OrdfuseError(
            f"Column {name!r} has a formula with no stored value in row {uncomputed[0]}. "
            "Open the workbook in a spreadsheet program and save it again."
        )
    rows = int(np.isin(sheet.filled.get(at, []), body.lines).sum())
    return [Remark("merged", name, rows=rows)] if rows else []


def _from_stored(columns: list[from_stored.StoredColumn], request: Request) -> FileTable:
    found = {at: str(column.values.name) for at, column in enumerate(columns)}
    names, needed, remarks = _select(found, request)
    table, how = [], []
    for at in needed:
        values, reading, said = from_stored.convert(names[at], columns[at], request)
        table.append(values)
        how.append(reading)
        remarks += said
    passed = names if request.original else {}
    original = [from_stored.pass_along(columns[at]).rename(x) for at, x in passed.items()]
    index = pd.RangeIndex(1, len(columns[0].values) + 1, name="row")
    file = _assemble(table, original, index, how, remarks, request)
    return replace(file, names=list(names.values()))


def _select(
    found: Mapping[int, str], request: Request, has_row_names: bool = False
) -> tuple[dict[int, str], list[int], list[Remark]]:
    """The columns under the user's names, and the places of those that must be sound."""
    named = request.named
    names = dict(zip(found, match_names(list(found.values()), named), strict=True))
    if request.columns is None:
        named += [name for name in names.values() if not (has_row_names and name == ROW_NAMES)]
        match_names(list(names.values()), named)  # no name may stand twice
    of_imputations = (*TABLE_NUMBERS, "_mi_id") if request.hints else ()
    wanted, prefix = {*named, *of_imputations}, request.prefix
    needed = [at for at, x in names.items() if x in wanted or (prefix and has_prefix(x, prefix))]
    if not (needed or request.original):
        raise OrdfuseError("No column of the file was asked for.")
    renamed = [at for at in needed if names[at] != found[at]]
    return names, needed, [Remark("renamed", names[at], (found[at],)) for at in renamed]


def _assemble(
    columns: list[pd.Series[Any]],
    original: list[pd.Series[Any]],
    index: pd.Index[Any],
    how: list[ColumnReading],
    remarks: list[Remark],
    request: Request,
) -> FileTable:
    special, given = tuple(x for x in how if x != ColumnReading(x.name)), request.options
    said = tuple(dict.fromkeys(remarks))
    reading = Reading(special, said, given.encoding, given.separator, given.decimal)
    table = pd.DataFrame({column.name: column for column in columns}, copy=False)
    table.index = index
    reading.attach(table)
    whole = pd.concat(original, axis=1).set_axis(index) if original else pd.DataFrame()
    return FileTable(table, reading, whole)
