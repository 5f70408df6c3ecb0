"""Tables written for a spreadsheet, where a label must never become a formula."""

from __future__ import annotations

import io
import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.files.atomic import write_atomically
from ordfuse.files.numbers import is_number
from ordfuse.files.stored import optional_module

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")

_FORMULA_START = re.compile(r"\s*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")
_SHEET_ROWS = 1_048_576


def write(table: pd.DataFrame, path: str | os.PathLike[str]) -> Path:
    """Write the columns of `table` in the format of the file's extension, all or nothing."""
    return write_atomically(path, encode(table, Path(path)))


def check_format(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise OrdfuseError(f"Cannot write {path}: its name must end in {', '.join(SUFFIXES)}.")


def encode(table: pd.DataFrame, path: Path) -> bytes:
    """What `write` would put in the file."""
    check_format(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        return _workbook(table)
    if suffix == ".parquet":
        pyarrow = optional_module("pyarrow", "Writing Parquet")
        try:
            return table.to_parquet(index=False)
        except (pyarrow.ArrowException, ValueError) as error:
            raise OrdfuseError(f"This table cannot be stored as Parquet: {error}") from error
    text = delimited(table, "\t" if suffix == ".tsv" else ",")
    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def delimited(table: pd.DataFrame, separator: str = ",") -> str:
    """CSV text. A label that a spreadsheet would evaluate gets an apostrophe in front."""
    columns = [_guarded_column(values) for _, values in table.items()]
    header = [str(_guarded(name)) for name in table.columns]
    return pd.concat(columns, axis=1).to_csv(
        sep=separator, index=False, header=header, lineterminator="\n"
    )


def unguarded(text: str) -> str:
    """The label that `delimited` was given."""
    return text[1:] if text.startswith("'") and _FORMULA_START.match(text, 1) else text


def _guarded(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = re.sub("\r\n?", "\n", cell)  # older Pythons leave a lone CR unquoted, ending the row
    return "'" + text if _FORMULA_START.match(text) and not is_number(text) else text


def _guarded_column(values: pd.Series[Any]) -> pd.Series[Any]:
    values = values.reset_index(drop=True)
    if values.dtype.kind == "f" and values.abs().max() < 1e15 and not (values % 1).any():
        return values.astype("Int64")  # 175 and not 175.0, also beside missing values
    return values.map(_guarded, na_action="ignore") if values.dtype.kind == "O" else values


def _workbook(table: pd.DataFrame) -> bytes:
    if len(table) >= _SHEET_ROWS:
        raise OrdfuseError(f"A sheet cannot hold {len(table):,} rows. Write CSV or Parquet.")
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="xlsxwriter") as writer:
        sheet = writer.book.add_worksheet("data")
        # Left to itself, the writer makes formulas and links of text that looks like them.
        sheet.add_write_handler(
            str, lambda sheet, row, column, text, *style: sheet.write_string(row, column, text)
        )
        try:
            table.to_excel(writer, sheet_name="data", index=False)
        except ValueError as error:
            raise OrdfuseError(f"This table cannot be stored as a workbook: {error}") from error
    return content.getvalue()
