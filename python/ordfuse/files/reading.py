"""From a file to a DataFrame."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.formats import parquet, statistical, workbooks
from ordfuse.files.formats.delimited import delimited_grid, find_separator
from ordfuse.files.formats.text import utf8_text
from ordfuse.files.grid import Grid
from ordfuse.files.layout.header import match_names
from ordfuse.files.layout.summaries import summary_rows
from ordfuse.files.layout.table import ROW_NAMES, find_table
from ordfuse.files.request import Request, as_list
from ordfuse.files.values import from_stored
from ordfuse.files.values.cells import Cells, columns_of
from ordfuse.files.values.from_text import Converter
from ordfuse.model.data.imputations import TABLE_NUMBERS
from ordfuse.model.data.provenance import ColumnReading, Reading, Remark, warn_of
from ordfuse.model.data.table import Table
from ordfuse.model.design.survey import has_prefix
from ordfuse.model.levels.off_scale import off_scale_by_column
from ordfuse.model.levels.orders import Order, Orders, listed_levels, named_orders
from ordfuse.model.levels.predictors import Rules, as_factor
from ordfuse.model.levels.tidying import learn_columns
from ordfuse.options import ReadOptions

_STORED = (*parquet.SUFFIXES, *statistical.READERS)
_NOT_FOR = {
    "skip": _STORED,
    "decimal": _STORED,
    "separator": (*_STORED, *workbooks.SUFFIXES),
    "encoding": (*parquet.SUFFIXES, *workbooks.SUFFIXES),
}
# Summary rows are sought in the file's first columns, whichever are needed, and in as many others.
_SEARCHED_COLUMNS = 30


def read(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    ordinal: Mapping[str, Order] | Sequence[str] | str | None = None,
    off_scale: Mapping[str, object] | None = None,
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
    outside = off_scale_by_column(off_scale)
    needed = None if columns is None else as_list(columns)
    named, auto = named_orders(ordinal)
    file = read_file(path, Request(options, needed, named, outside, auto))
    table = file.table
    table.index = pd.RangeIndex(len(table))
    named, auto = named_orders(ordinal, Table(table), table.columns)
    orders = _make_ordinals(file, Orders(named, outside, auto))
    reading = file.reading.adding(x for x in orders.remarks if x.kind != "no_order")
    by_name = {column.name: column for column in reading.columns}
    for name, levels in orders.off_scale.items():
        labels = tuple(level if level is None else str(level) for level in levels)
        by_name[name] = replace(reading.column(name), off_scale=labels)
    replace(reading, columns=tuple(by_name.values())).attach(table)
    warn_of(reading.remarks, stacklevel=2)
    return table


def _make_ordinals(file: FileTable, orders: Orders) -> Orders:
    """Make ordered categoricals in place. Returns the orders, with those that "auto" found."""
    table = file.table
    orders = orders.found_in(table)
    for name, order in orders.given.items():
        if not (isinstance(order, str) and is_ordered(table[name])):
            values = learn_columns(Table(table), [name], {name: listed_levels(order)})[0][name]
            off_scale = [level for level in orders.off_scale.get(name, ()) if level is not None]
            with file.reading.naming_encoding():
                table[name] = as_factor(name, values, Rules(order, None, off_scale))
    return orders


def is_ordered(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


@dataclass(frozen=True)
class FileTable:
    """Both tables are indexed by the file's line or row numbers."""

    table: pd.DataFrame  # the needed columns, which carry `reading`
    reading: Reading
    original: pd.DataFrame  # every column as it came, if that was asked for
    names: Sequence[str] = ()  # of all the file's columns


def read_file(path: str | os.PathLike[str], request: Request) -> FileTable:
    """The file's table, with labels spelled as the request has them."""
    file, options = Path(path).expanduser(), request.options
    suffix = file.suffix.lower()
    if options.sheet is not None and suffix not in workbooks.SUFFIXES:
        raise OrdfuseError(f"{file} is not a workbook, so it has no sheet {options.sheet!r}.")
    for option, suffixes in _NOT_FOR.items():
        if suffix in suffixes and as_list(getattr(options, option)):
            raise OrdfuseError(Mention(option), f" does not apply to a {suffix} file. Drop it.")
    if suffix == ".gz" and Path(file.stem).suffix.lower() in (*workbooks.SUFFIXES, *_STORED):
        raise OrdfuseError(f"Unpack {file} first: only text is read through gzip.")
    try:
        if not file.exists():
            raise OrdfuseError(f"There is no file {file}.")
        if suffix in parquet.SUFFIXES:
            return _from_stored(parquet.read_parquet(file), request)
        if suffix in statistical.READERS:
            return _from_stored(statistical.read_statistical(file, options.encoding), request)
        if suffix in workbooks.SUFFIXES:
            sheet, remarks = workbooks.read_sheet(file, request)
            return _from_grid(sheet.grid, request, remarks, sheet)
        text, remarks = utf8_text(file, options.encoding, request.fitted.encoding)
        separator = options.separator or find_separator(text, request.fitted.separator)
        grid = delimited_grid(text, separator)
        del text  # the grid has a copy
        with Reading(remarks=tuple(remarks)).naming_encoding():
            return _from_grid(grid, request, remarks)
    except OSError as error:
        raise OrdfuseError(f"Cannot read {file}: {error.strerror}.") from error


def _from_grid(
    grid: Grid, request: Request, remarks: list[Remark], sheet: workbooks.Worksheet | None = None
) -> FileTable:
    layout, decimal = find_table(grid, request), request.options.decimal
    names, needed, renamed = _select(layout.names, request, Remark("row_names") in layout.remarks)

    searched = dict(list(names.items())[:_SEARCHED_COLUMNS]) | needed
    cells = columns_of(layout.body, searched, decimal)
    summaries, doubtful = summary_rows(list(cells.values())[: 2 * _SEARCHED_COLUMNS], request)
    if doubtful:
        lines = layout.body.lines[doubtful].tolist()
        layout.remarks.append(Remark.on_lines("doubtful", lines, grid.unit))
    if len(summaries):
        layout.leave_out("summary", summaries)
        cells = columns_of(layout.body, needed, decimal)

    body, remarks = layout.body, [*remarks, *layout.remarks, *renamed]
    if sheet is not None:
        remarks += sheet.check_columns(body, needed)
    converter = Converter(body, request)
    columns = converter.convert_all(cells.pop(position) for position in needed)  # pop frees them
    as_text = request.original == "text" and sheet is None
    original = [
        converter.as_it_came(Cells(name, body, position, decimal), as_text).rename(name)
        for position, name in names.items()
        if request.original
    ]
    readings = [ColumnReading(x, request.missing(x), request.is_text(x)) for x in needed.values()]
    reading = _reading(readings, remarks + converter.remarks, request)
    index = pd.Index(body.lines.astype(np.int64), name=body.unit, copy=False)
    return _assemble(columns, original, index, reading, names)


def _from_stored(stored: list[from_stored.StoredColumn], request: Request) -> FileTable:
    in_file = {position: str(column.values.name) for position, column in enumerate(stored)}
    names, needed, remarks = _select(in_file, request)
    columns, readings = [], []
    for position, name in needed.items():
        values, reading, more_remarks = from_stored.convert(name, stored[position], request)
        columns.append(values)
        readings.append(reading)
        remarks += more_remarks
    original = [
        from_stored.as_it_came(stored[position]).rename(name)
        for position, name in names.items()
        if request.original
    ]
    index = pd.RangeIndex(1, len(stored[0].values) + 1, name="row")
    return _assemble(columns, original, index, _reading(readings, remarks, request), names)


def _select(
    in_file: Mapping[int, str], request: Request, has_row_names: bool = False
) -> tuple[dict[int, str], dict[int, str], list[Remark]]:
    """By position, all names as the user spells them, and the needed ones. Also the remarks."""
    named = request.named
    names = dict(zip(in_file, match_names(list(in_file.values()), named), strict=True))
    if request.columns is None:
        named += [name for name in names.values() if not (has_row_names and name == ROW_NAMES)]
        match_names(list(names.values()), named)  # no name may stand twice
    wanted, prefix = set(named), request.prefix
    if request.in_command:
        wanted |= {*TABLE_NUMBERS, "_mi_id"}  # which show that the file holds imputed tables
    needed = {
        position: name
        for position, name in names.items()
        if name in wanted or (prefix and has_prefix(name, prefix))
    }
    if not (needed or request.original):
        raise OrdfuseError("No column of the file was asked for.")
    renamed = [Remark("renamed", x, (in_file[at],)) for at, x in needed.items() if x != in_file[at]]
    return names, needed, renamed


def _reading(columns: list[ColumnReading], remarks: list[Remark], request: Request) -> Reading:
    special = tuple(column for column in columns if column != ColumnReading(column.name))
    distinct, options = tuple(dict.fromkeys(remarks)), request.options
    return Reading(special, distinct, options.encoding, options.separator, options.decimal)


def _assemble(
    columns: list[pd.Series],
    original: list[pd.Series],
    index: pd.Index,
    reading: Reading,
    names: Mapping[int, str],
) -> FileTable:
    table = pd.DataFrame({column.name: column for column in columns}, copy=False)
    table.index = index
    reading.attach(table)
    whole = pd.concat(original, axis=1).set_axis(index) if original else pd.DataFrame()
    return FileTable(table, reading, whole, list(names.values()))
