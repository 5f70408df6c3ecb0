"""Tables written for a spreadsheet, where a label must never become a formula."""

from __future__ import annotations

import codecs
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
_PART = 100_000  # rows, whose texts stay in the processor's cache
# For Arrow's quick pass: all that `guarded` could change, and the numbers among those.
_SIGNS = "=+-@\uff1d\uff0b\uff0d\uff20\t\r"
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
    return text if text.isascii() else codecs.BOM_UTF8 + text


def delimited(table: pd.DataFrame, separator: str = ",") -> bytes:
    """CSV as UTF-8. A label that a spreadsheet would evaluate gets an apostrophe in front."""
    special, is_alone = f'"\n{separator}', table.shape[1] == 1  # an empty line would be no row

    def cells(values: pd.Series) -> pa.Array:
        texts = _texts(values)
        if not (is_alone or _has_any(texts, special)):
            return texts
        needs_quotes = pc.match_substring_regex(texts, f"[{special}]" + "|^$" * is_alone)
        return _changed(texts, needs_quotes, lambda text: '"' + text.replace('"', '""') + '"')

    def lines(rows: pd.DataFrame) -> bytes:
        *first, last = (cells(values) for _, values in rows.items())
        ended = pc.binary_join_element_wise(last, pa.scalar("", _TEXT), pa.scalar("\n", _TEXT))
        return _bytes(pc.binary_join_element_wise(*first, ended, pa.scalar(separator, _TEXT)))

    header = pd.DataFrame([list(table.columns)], dtype=object)
    parts = [table.iloc[start : start + _PART] for start in range(0, len(table), _PART)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return b"".join(pool.map(lines, [header, *parts]))


def _bytes(texts: pa.Array) -> bytes:
    """The texts end to end."""
    _, offsets, content = texts.buffers()
    start, end = np.frombuffer(offsets, np.int64)[[texts.offset, texts.offset + len(texts)]]
    return bytes(content[start:end])


def _has_any(texts: pa.Array, signs: str) -> bool:
    """A search of all the bytes at once, which spares most columns a search of each text."""
    content = _bytes(texts)
    return any(sign.encode() in content for sign in signs)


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
    if not _has_any(texts, _SIGNS):
        return texts
    suspects = pc.match_substring_regex(texts, _SUSPECT)
    negatives = pc.match_substring_regex(texts.filter(suspects), _NEGATIVE)
    return _changed(texts, pc.replace_with_mask(suspects, suspects, pc.invert(negatives)), guarded)


def _changed(texts: pa.Array, chosen: pa.BooleanArray, change: Callable[[str], str]) -> pa.Array:
    """The texts, with `change` applied to the chosen ones. It is called once per distinct text."""
    if not pc.any(chosen).as_py():
        return texts
    coded = texts.filter(chosen).dictionary_encode()
    changed = pa.array(list(map(change, coded.dictionary.to_pylist())), _TEXT)
    return pc.replace_with_mask(texts, chosen, changed.take(coded.indices))
