"""Tables written for a spreadsheet, where a label must never become a formula."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ordfuse.errors import OrdfuseError
from ordfuse.files.atomic import write_atomically
from ordfuse.files.numbers import is_number
from ordfuse.files.workbook_writing import workbook

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")

_FORMULA_START = re.compile(r"\s*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")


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
        return workbook(list(map(str, table.columns)), [_cells(x) for _, x in table.items()])
    if suffix == ".parquet":
        try:
            return table.to_parquet(index=False)
        except (pa.ArrowException, ValueError) as error:
            raise OrdfuseError(f"This table cannot be stored as Parquet: {error}") from error
    text = delimited(table, "\t" if suffix == ".tsv" else ",")
    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def delimited(table: pd.DataFrame, separator: str = ",") -> str:
    """CSV text. A label that a spreadsheet would evaluate gets an apostrophe in front."""
    columns = [_guarded_column(values) for _, values in table.items()]
    header = [_guarded(str(name)) for name in table.columns]
    return pd.concat(columns, axis=1).to_csv(
        sep=separator, index=False, header=header, lineterminator="\n"
    )


def unguarded(text: str) -> str:
    """The label that `delimited` was given."""
    return text[1:] if text.startswith("'") and _FORMULA_START.match(text, 1) else text


def _guarded(label: str) -> str:
    text = re.sub("\r\n?", "\n", label)  # older Pythons leave a lone CR unquoted, ending the row
    return "'" + text if _FORMULA_START.match(text) and not is_number(text) else text


def _guarded_column(values: pd.Series[Any]) -> pd.Series[Any]:
    if values.dtype.kind == "f":
        numbers = _floats(values)
        whole = np.isnan(numbers) | ((np.abs(numbers) < 1e15) & (np.floor(numbers) == numbers))
        return pd.Series(numbers, dtype="Int64" if whole.all() else None)  # 175 and not 175.0
    if values.dtype.kind in "iubM":
        return values.reset_index(drop=True)
    guarded = cache(_guarded)
    return pd.Series([None if x is None else guarded(str(x)) for x in _cells(values)], dtype=object)


def _floats(values: pd.Series[Any]) -> Any:
    """In NumPy's type of the same width, which prints a float32 as it was typed."""
    return values.to_numpy(getattr(values.dtype, "numpy_dtype", None), na_value=np.nan)


def _cells(values: pd.Series[Any]) -> list[Any]:
    """Python's own values, whatever held them, with None for a gap."""
    cells = [float(str(x)) for x in _floats(values)] if values.dtype.kind == "f" else values.array
    return [None if pd.isna(cell) is True else cell for cell in cells]
