"""Files that store their columns' types: Parquet, SPSS, Stata and SAS."""

from __future__ import annotations

import base64
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.formats.dates import as_shown
from ordfuse.files.values.from_stored import StoredColumn
from ordfuse.model.data.columns import Floats, as_level, widened
from ordfuse.model.data.table import from_arrow, with_signed_codes

PARQUET = (".parquet", ".pq")
STATISTICAL = {
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".dta": ("Stata", "read_dta"),
    ".xpt": ("SAS", "read_xport"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
}


def read_parquet(path: Path) -> list[StoredColumn]:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.read_table(path)
        fields = [each.with_type(with_signed_codes(each.type)) for each in table.schema]
        frame = table.cast(pa.schema(fields, table.schema.metadata)).to_pandas()
        about = pyarrow.parquet.read_metadata(path) if path.is_file() else None
        written, undeclared = _written_schema(about) or table.schema, _without_dictionary(about)
    except (pa.ArrowException, OSError, ValueError, TypeError) as error:
        raise OrdfuseError(f"{path} cannot be read as Parquet: {error}") from error
    is_data = any(name and name not in frame for name in frame.index.names)
    frame = frame.reset_index(drop=not is_data, allow_duplicates=True)
    columns = [StoredColumn(values) for _, values in frame.items()]
    for column in columns:
        name = str(column.values.name)
        kind = written.field(name).type if written.get_field_index(name) >= 0 else pa.null()
        if isinstance(column.values.dtype, pd.CategoricalDtype):
            if column.values.cat.ordered and name in undeclared:
                column.values, column.remark = column.values.cat.as_unordered(), "unordered"
        elif pa.types.is_dictionary(kind):  # Parquet gives back the levels of text only
            levels = pd.Categorical(from_arrow(table[name]).convert_dtypes(), ordered=kind.ordered)
            column.values = pd.Series(levels.rename_categories(as_level), name=name)
            column.remark = "ascending" if kind.ordered else None
        elif pa.types.is_integer(kind) and column.values.dtype.kind == "f":
            column.values = from_arrow(table[name]).rename(name)
    return columns


def _without_dictionary(about: Any) -> set[str]:
    """The columns whose levels Arrow can only list as they first occur."""
    if about is None or not about.num_row_groups:
        return set()
    chunks = map(about.row_group(0).column, range(about.num_columns))
    return {x.path_in_schema for x in chunks if not any("DICTIONARY" in way for way in x.encodings)}


def _written_schema(about: Any) -> Any:
    """The Arrow types that the table had before it was written, if the writer noted them."""
    noted = about and about.metadata
    if not noted or b"ARROW:schema" not in noted:
        return None
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(noted[b"ARROW:schema"])))


def read_statistical(path: Path, encoding: str | None) -> list[StoredColumn]:
    """Values that the file declares missing are missing."""
    try:
        import pyreadstat
    except ImportError as error:
        raise OrdfuseError(f"Reading {path} needs a package: pip install pyreadstat") from error
    program, reader = STATISTICAL[path.suffix.lower()]
    load = partial(getattr(pyreadstat, reader), str(path), encoding=encoding)
    try:
        frame, about = load(disable_datetime_conversion=True)
        declared = load(metadataonly=True, user_missing=True)[1] if program == "SPSS" else about
    except UnicodeError as error:
        said = f"The text in {path} is in another encoding. Name it, as with "
        raise OrdfuseError(said, Mention("encoding", "windows-1252"), ".") from error
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OrdfuseError(f"{path} cannot be read as a file of {program}: {error}") from error
    return [_column(frame[name], about, declared, program) for name in frame.columns]


def _column(values: pd.Series[Any], about: Any, declared: Any, program: str) -> StoredColumn:
    name = values.name
    storage, form = about.readstat_variable_types[name], about.original_variable_types.get(name)
    if storage == "string":
        values = values.where(values != "")  # these programs store a missing text as an empty one
    elif storage == "float":
        values = pd.Series(widened(values.to_numpy(np.float32)), name=name)
    elif program == "SAS" and 1 < (size := about.variable_storage_width[name]) < 8:
        values = pd.Series(_untruncated(values.to_numpy(np.float64), size), name=name)
    elif values.dtype == object:  # whole numbers with a gap
        values = values.astype(np.float64)
    spans = declared.missing_ranges.get(name, [])
    codes = tuple(str(as_level(span["lo"])) for span in spans if span["lo"] == span["hi"])
    ordered = about.variable_measure.get(name) == "ordinal"
    column = StoredColumn(values, about.variable_value_labels.get(name, {}), ordered, codes)
    try:
        column.values = values if storage == "string" else as_shown(values, program, form or "")
    except OverflowError:
        column.fault = "a date that is out of range"
    return column


def _untruncated(stored: Floats, size: int) -> Floats:
    """SAS cuts a number off after `size` bytes. Each becomes the shortest decimal cut to it."""
    low = np.abs(stored)
    lost = np.spacing(low) * 256.0 ** (8 - size)
    typed = np.where(low % 1 == 0, low, np.nan)
    for decimals in range(1, 16):
        short = np.round(low + lost / 2, decimals)
        typed = np.where(np.isnan(typed) & (low <= short) & (short < low + lost), short, typed)
    return np.where(np.isnan(typed), stored, np.copysign(typed, stored))
