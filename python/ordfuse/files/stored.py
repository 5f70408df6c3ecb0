"""Files that store their columns' types: Parquet, SPSS, Stata and SAS."""

from __future__ import annotations

import base64
import contextlib
import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ordfuse.errors import OrdfuseError
from ordfuse.model.columns import as_level, widened
from ordfuse.model.provenance import Kind
from ordfuse.model.table import from_arrow

PARQUET = (".parquet", ".pq")
STATISTICAL = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".xpt": "read_xport",
    ".sas7bdat": "read_sas7bdat",
}

# pyreadstat makes times of day of these formats, and so drops the whole days.
_DURATION = re.compile(r"[DM]?TIME|HHMM|HOUR|MMSS|%tcHH")
_DATE = re.compile(r"DATE|YM|YY|YR|^%-?[td]|8601")


@dataclass
class StoredColumn:
    """`fault` matters only if the column is needed."""

    values: pd.Series[Any]
    labels: dict[Any, str] = field(default_factory=dict)
    ordered: bool = False
    missing: tuple[str, ...] = ()  # the codes that the file declares missing, and has blanked
    remark: Kind | None = None
    fault: str | None = None


def optional_module(name: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise OrdfuseError(f"{purpose} needs the package {name}: pip install {name}") from error


def read_parquet(path: Path) -> list[StoredColumn]:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.read_table(path)
        frame = table.to_pandas()
        written = _written_schema(path) or table.schema
    except (pa.ArrowException, OSError, ValueError, TypeError) as error:
        raise OrdfuseError(f"{path} cannot be read as Parquet: {error}") from error
    frame = frame.reset_index(drop=not any(frame.index.names))
    columns = [StoredColumn(values) for _, values in frame.items()]
    for column in columns:
        name = str(column.values.name)
        if written.get_field_index(name) < 0 or isinstance(
            column.values.dtype, pd.CategoricalDtype
        ):
            continue
        kind = written.field(name).type
        if pa.types.is_dictionary(kind):  # Parquet gives back the levels of text only
            levels = pd.Categorical(from_arrow(table[name]).convert_dtypes(), ordered=kind.ordered)
            column.values = pd.Series(levels.rename_categories(as_level), name=name)
            column.remark = "ascending" if kind.ordered else None
        elif pa.types.is_integer(kind) and column.values.dtype.kind == "f":
            column.values = from_arrow(table[name]).rename(name)
    return columns


def _written_schema(path: Path) -> Any:
    """The Arrow types that the table had before it was written, if the writer noted them."""
    import pyarrow.parquet

    noted = pyarrow.parquet.read_metadata(path).metadata if path.is_file() else None
    if not noted or b"ARROW:schema" not in noted:
        return None
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(noted[b"ARROW:schema"])))


def read_statistical(path: Path, encoding: str | None) -> list[StoredColumn]:
    """Values that the file declares missing are missing."""
    pyreadstat = optional_module("pyreadstat", "Reading SPSS, Stata and SAS files")
    reader = STATISTICAL[path.suffix.lower()]

    def load(**settings: Any) -> Any:
        return getattr(pyreadstat, reader)(str(path), encoding=encoding, **settings)

    try:
        frame, about = load(disable_datetime_conversion=True)
        declared = load(metadataonly=True, user_missing=True)[1] if reader == "read_sav" else about
        columns = {name: _column(frame[name], about, declared) for name in frame.columns}
        formats = about.original_variable_types
        _convert_dates(load, {x: columns[x] for x in columns if _DATE.search(formats.get(x) or "")})
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise OrdfuseError(
            f"{path} cannot be read as an SPSS, Stata or SAS file: {error}"
        ) from error
    return list(columns.values())


def _column(values: pd.Series[Any], about: Any, declared: Any) -> StoredColumn:
    name = values.name
    storage, form = about.readstat_variable_types[name], about.original_variable_types.get(name)
    if storage == "string":
        values = values.where(values != "")  # these programs store a missing text as an empty one
    elif storage == "float":
        values = pd.Series(widened(values.to_numpy(np.float32)), name=name)
    elif values.dtype == object:  # whole numbers with a gap
        values = values.astype(np.float64)
    if storage != "string" and _DURATION.match(form or ""):
        with contextlib.suppress(ValueError, OverflowError):  # of centuries: left as seconds
            values = pd.to_timedelta(values, unit="ms" if form.startswith("%") else "s")
    spans = declared.missing_ranges.get(name, [])
    return StoredColumn(
        values,
        about.variable_value_labels.get(name, {}),
        about.variable_measure.get(name) == "ordinal",
        tuple(str(as_level(span["lo"])) for span in spans if span["lo"] == span["hi"]),
    )


def _convert_dates(load: Callable[..., Any], columns: dict[str, StoredColumn]) -> None:
    """One date out of range stops pyreadstat, so the column that has it is sought by halves."""
    names = [name for name, column in columns.items() if column.values.dtype.kind in "fiu"]
    try:
        for name, dates in load(usecols=names)[0].items() if names else ():
            columns[name].values = dates
    except (OverflowError, ValueError):
        if len(names) == 1:
            columns[names[0]].fault = "a date that is out of range"
            return
        for half in names[::2], names[1::2]:
            _convert_dates(load, {name: columns[name] for name in half})
