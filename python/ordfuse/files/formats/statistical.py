"""From an SPSS, Stata or SAS file to columns with their types and value labels."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.formats.dates import as_shown
from ordfuse.files.values.from_stored import StoredColumn
from ordfuse.model.data.columns import Floats, as_level, widened

if TYPE_CHECKING:
    from pyreadstat import metadata_container

READERS = {
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".dta": ("Stata", "read_dta"),
    ".xpt": ("SAS", "read_xport"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
}


def read_statistical(path: Path, encoding: str | None) -> list[StoredColumn]:
    """Values that the file declares missing are missing."""
    try:
        import pyreadstat
    except ImportError as error:
        raise OrdfuseError(f"Reading {path} needs a package: pip install pyreadstat") from error
    program, reader = READERS[path.suffix.lower()]
    load = partial(getattr(pyreadstat, reader), str(path), encoding=encoding)
    try:
        frame, metadata = load(disable_datetime_conversion=True)
        if program == "SPSS":  # pyreadstat either blanks the declared codes or lists them
            metadata.missing_ranges = load(metadataonly=True, user_missing=True)[1].missing_ranges
    except UnicodeError as error:
        cause = f"The text in {path} is in another encoding. Name it, as with "
        raise OrdfuseError(cause, Mention("encoding", "windows-1252"), ".") from error
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OrdfuseError(f"{path} cannot be read as a file of {program}: {error}") from error
    return [_column(frame[name], metadata, program) for name in frame.columns]


def _column(values: pd.Series, metadata: metadata_container, program: str) -> StoredColumn:
    name = values.name
    storage = metadata.readstat_variable_types[name]
    if storage == "string":
        values = values.where(values != "")  # these programs store a missing text as an empty one
    elif storage == "float":
        values = pd.Series(widened(values.to_numpy(np.float32)), name=name)
    elif program == "SAS" and 1 < (size := metadata.variable_storage_width[name]) < 8:
        values = pd.Series(_untruncated(values.to_numpy(np.float64), size), name=name)
    elif values.dtype == object:  # whole numbers with a gap
        values = values.astype(np.float64)
    spans = metadata.missing_ranges.get(name, [])
    codes = tuple(str(as_level(span["lo"])) for span in spans if span["lo"] == span["hi"])
    ordered = metadata.variable_measure.get(name) == "ordinal"
    column = StoredColumn(values, metadata.variable_value_labels.get(name, {}), ordered, codes)
    try:
        if storage != "string":
            display_format = metadata.original_variable_types.get(name) or ""
            column.values = as_shown(values, program, display_format)
    except OverflowError:
        column.fault = "a date that is out of range"
    return column


def _untruncated(stored: Floats, size: int) -> Floats:
    """The numbers as they were typed, before SAS cut them off after `size` bytes.

    Each is the shortest decimal among the doubles that begin with its stored bytes.
    """
    low = np.abs(stored)
    lost = np.spacing(low) * 256.0 ** (8 - size)
    typed = np.where(low % 1 == 0, low, np.nan)
    for decimals in range(1, 16):
        short = np.round(low + lost / 2, decimals)
        typed = np.where(np.isnan(typed) & (low <= short) & (short < low + lost), short, typed)
    return np.where(np.isnan(typed), stored, np.copysign(typed, stored))
