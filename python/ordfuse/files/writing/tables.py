"""Tables written for a spreadsheet, where a label must never become a formula."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordfuse.errors import OrdfuseError
from ordfuse.files.values.apostrophes import guarded
from ordfuse.files.writing.workbook import floats_of, workbook
from ordfuse.presentation.endings import require_ending

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")

_TEXT = pa.large_string()
# For Arrow's quick pass: all that `guarded` could change, and the numbers among those.
_SUSPECT = r"^[\pZ\pC]*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|^[\pZ\pC]*\t|\r"
_NEGATIVE = r"^-\d+(\.\d+)?(e[+-]\d+)?$"


def encode(table: pd.DataFrame, path: Path) -> bytes:
    """The columns of `table` in the format of the file's extension."""
    require_ending(path, SUFFIXES)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        return workbook(table)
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

    special = f'["\n{separator}]'
    if table.shape[1] == 1:
        special += "|^$"  # an empty line would be no row

    def cells(values: pd.Series) -> pa.Array:
        texts = pa.concat_arrays([_texts(pd.Series([values.name], dtype=object)), _texts(values)])
        needs_quotes = pc.match_substring_regex(texts, special)
        return _changed(texts, needs_quotes, lambda text: '"' + text.replace('"', '""') + '"')

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = list(pool.map(cells, [values for _, values in table.items()]))
    lines = pc.binary_join_element_wise(*columns, pa.scalar(separator, _TEXT))
    return "\n".join([*lines.to_pylist(), ""])


def _texts(values: pd.Series) -> pa.Array:
    """The values as guarded texts, in which a gap is empty."""
    if values.dtype.kind == "f":
        numbers = floats_of(values)
        whole = np.isnan(numbers) | ((np.abs(numbers) < 1e15) & (np.floor(numbers) == numbers))
        array = pa.array(numbers, from_pandas=True)
        return (array.cast(pa.int64()) if whole.all() else array).cast(_TEXT).fill_null("")
    if not isinstance(values.dtype, pd.StringDtype):
        values = values.astype(object if values.dtype.kind != "M" else values.dtype)
        values = values.astype(str).where(values.notna())
    texts = pa.table({"": values}).column(0).cast(_TEXT).combine_chunks().fill_null("")
    suspects = pc.match_substring_regex(texts, _SUSPECT)
    negatives = pc.match_substring_regex(texts, _NEGATIVE)
    return _changed(texts, pc.and_not(suspects, negatives), guarded)


def _changed(texts: pa.Array, chosen: pa.BooleanArray, change: Callable[[str], str]) -> pa.Array:
    """The texts, with `change` applied to the chosen ones. It is called once per distinct text."""
    if not pc.any(chosen).as_py():
        return texts
    coded = texts.filter(chosen).dictionary_encode()
    changed = pa.array(list(map(change, coded.dictionary.to_pylist())), _TEXT)
    return pc.replace_with_mask(texts, chosen, changed.take(coded.indices))
