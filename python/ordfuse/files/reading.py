"""From a file to a DataFrame."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.files import grids, stored
from ordfuse.files.cells import CellReader, Column
from ordfuse.files.header import cut_out_table, match_names
from ordfuse.model.factors import as_factor, orders_by_column
from ordfuse.options import ReadOptions

Codes = Sequence[Hashable]
Order = Sequence[Hashable] | str

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SPSS_AND_STATA = (".sav", ".zsav", ".dta")


def read(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    ordinal: Mapping[str, Order] | Sequence[str] | None = None,
    missing: Codes | Mapping[str, Codes] = (),
    text: Sequence[str] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet, SPSS or Stata file. What is ambiguous is an error.

    Args:
        columns: The columns to read, in any letter case. Faults in the others do not matter.
        ordinal: Per column, its levels from low to high, or "sorted" for the order of its numbers
            or of the codes behind its value labels. It becomes an ordered categorical.
        missing: Codes that mean a missing value, for all columns or per column.
        text: Columns to keep as labels, exactly as they are spelled.
        sheet: A workbook's sheet, by name or by number from 1. Needed if several could be meant.
        encoding: Needed unless the text is UTF-8, UTF-16 or Windows-1252.
        separator: The character between cells, if not comma, semicolon, tab or bar.
        decimal: "." or ",", where the numbers leave it open.
    """
    wanted = None if columns is None else _listed(columns)
    options = ReadOptions(missing, _listed(text), sheet, encoding, separator, decimal)
    orders = orders_by_column(ordinal)
    table = read_table(path, options, Request(wanted, orders))
    for name, order in orders.items():
        table[name] = _ordered(table[name], order)
    return table


def _missing_in(options: ReadOptions, column: str) -> list[Any]:
    """The column's missing-value codes. In a mapping, the key "" stands for every column."""
    if isinstance(options.missing, Mapping):
        return _listed(options.missing.get(column, ())) + _listed(options.missing.get("", ()))
    return _listed(options.missing)


def _columns_named(options: ReadOptions) -> list[str]:
    per_column = options.missing if isinstance(options.missing, Mapping) else ()
    return [*options.text, *filter(None, per_column)]


@dataclass(frozen=True)
class Request:
    """What an analysis needs of the file."""

    columns: Sequence[str] | None  # None for all
    levels: Mapping[str, Order] = field(default_factory=dict)
    keep_others: bool = False  # pass the other columns along, unchecked
    hints: Collection[str] = ()  # with all columns needed, those that the user has spelled out


def read_table(
    path: str | os.PathLike[str], options: ReadOptions, request: Request
) -> pd.DataFrame:
    """The file's table, with labels spelled as the request has them."""
    file = Path(path).expanduser()
    suffix = file.suffix.lower()
    if options.decimal not in (None, ".", ","):
        raise OrdfuseError(f"`decimal` must be '.' or ',', not {options.decimal!r}.")
    if options.sheet is not None and suffix not in _WORKBOOKS:
        raise OrdfuseError(f"{file} is not a workbook, so it has no sheet {options.sheet!r}.")
    if not file.exists():
        raise OrdfuseError(f"There is no file {file}.")
    try:
        if suffix in (".parquet", ".pq"):
            return _from_stored(stored.read_parquet(file), options, request)
        if suffix in _SPSS_AND_STATA:
            return _from_stored(stored.read_spss_or_stata(file, options.encoding), options, request)
        if suffix in _WORKBOOKS:
            wanted = _named(options, request)
            grid = grids.workbook_grid(file, options.sheet, wanted, options.decimal or ".")
            return _from_grid(grid, options, request)
        return _from_text(grids.decode(file, options.encoding), options, request)
    except OSError as error:
        raise OrdfuseError(f"Cannot read {file}: {error.strerror}.") from error


def _from_text(text: str, options: ReadOptions, request: Request) -> pd.DataFrame:
    separator = options.separator or grids.find_separator(text)
    grid = grids.delimited_grid(text, separator)
    # R quotes every label, so there a bare NA is a gap.
    mark = re.escape(separator)
    by_r = text.startswith('"') and bool(re.search(rf"(?m)(^|{mark})NA({mark}|\r?$)", text))
    return _from_grid(grid, options, request, separator, by_r)


def _from_grid(
    grid: pd.DataFrame,
    options: ReadOptions,
    request: Request,
    separator: str | None = None,
    written_by_r: bool = False,
) -> pd.DataFrame:
    table, needed = _select(cut_out_table(grid, _named(options, request)), options, request)
    reader = CellReader(table, options.decimal, separator, written_by_r)

    def convert(name: str, cells: pd.Series[Any]) -> pd.Series[Any]:
        if name not in needed:
            return reader.as_bystander(cells)
        missing, order = _missing_in(options, name), request.levels.get(name, "")
        if not isinstance(order, str):
            return reader.as_levels(Column(cells, missing), order)
        if name in options.text:
            return reader.as_text(Column(cells, missing))
        return reader.as_found(cells, missing)

    return _assemble(
        [
            convert(str(name), cells).rename(str(name))
            for name, cells in table.items()
            if name in needed or request.keep_others
        ]
    )


def _from_stored(file: stored.StoredTable, options: ReadOptions, request: Request) -> pd.DataFrame:
    table, needed = _select(file.frame, options, request)

    def convert(at: int, name: str) -> pd.Series[Any]:
        values, labels = table.iloc[:, at], file.value_labels.get(at, {})
        order = request.levels.get(name)
        listed = None if order is None or isinstance(order, str) else order
        if name in needed:
            values = stored.without_missing(values, _missing_in(options, name), labels)
        by_code = listed is not None and not any(isinstance(level, str) for level in listed)
        if labels and not by_code:
            ordered = at in file.ordered or order is not None
            as_levels = name in options.text or name not in needed
            values = stored.with_labels(values, labels, ordered=ordered, as_levels=as_levels)
        elif name in options.text:
            values = values.astype("category")
        return values if listed is None else stored.spelled_as(values, listed)

    return _assemble(
        [
            convert(at, name)
            for at, name in enumerate(table.columns)
            if name in needed or request.keep_others
        ]
    )


def _named(options: ReadOptions, request: Request) -> list[str]:
    names = [*(request.columns or ()), *request.hints, *request.levels, *_columns_named(options)]
    return list(dict.fromkeys(names))


def _select(
    table: pd.DataFrame, options: ReadOptions, request: Request
) -> tuple[pd.DataFrame, set[str]]:
    """The table under the user's names, and the names of the columns that must be sound."""
    named = _named(options, request)
    table = match_names(table, named)
    if request.columns is None:
        return match_names(table, set(table.columns)), set(table.columns)
    return table, set(named)


def _assemble(columns: list[pd.Series[Any]]) -> pd.DataFrame:
    if not columns:
        raise OrdfuseError("No column of the file was asked for.")
    return pd.concat(columns, axis=1)


def _ordered(values: pd.Series[Any], order: Order) -> pd.Series[Any]:
    name, dtype = str(values.name), values.dtype
    if isinstance(order, str) and isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return values
    return pd.Series(as_factor(name, values, order), values.index)


def _listed(items: Any) -> list[Any]:
    """One name or code on its own is a list of one."""
    return list(items) if pd.api.types.is_list_like(items) else [items]
