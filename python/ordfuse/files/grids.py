"""CSV files and workbooks as grids of text cells, indexed by the line numbers that a user sees.

A cell past the end of a short line is missing; an empty cell is "".
"""

import csv
import io
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.files.header import SEARCHED_ROWS, may_hold

# With more candidates, short Western labels are taken for other scripts.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# A table of symbols and codes is not prose: no encoding is refused for looking untidy.
_ANY_UNTIDINESS = 100.0
_SEPARATORS = [",", ";", "\t", "|"]
_SAMPLE_LINES = 60
_MOST_EMPTINESS = 20  # cells per character, so that one very long line cannot fill the memory


def decode(path: Path, encoding: str | None) -> str:
    """The text of a file."""
    import charset_normalizer

    content = path.read_bytes()
    advice = "Save it as UTF-8 CSV, or name its encoding with the option `encoding`."
    if encoding is not None:
        try:
            text = content.decode(encoding)
        except (UnicodeError, LookupError) as error:
            raise OrdfuseError(f"{path} cannot be read as {encoding!r}. {advice}") from error
    else:
        match = charset_normalizer.from_bytes(
            content, cp_isolation=_ENCODINGS, threshold=_ANY_UNTIDINESS
        ).best()
        if match is None:
            raise OrdfuseError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. {advice}")
        text = str(match)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise OrdfuseError(f"{path} is not plain text: line {line} has a NUL character. {advice}")
    return text.removeprefix("\ufeff")


def find_separator(text: str) -> str:
    from clevercsv import Detector

    sample = "\n".join(text[:200_000].splitlines()[:_SAMPLE_LINES]) + "\n"
    dialect = Detector().detect(sample, delimiters=_SEPARATORS)
    if dialect is None:
        raise OrdfuseError(
            "The character between the file's cells is unclear. "
            "Name it with the option `separator`."
        )
    return dialect.delimiter or ","


def delimited_grid(text: str, separator: str) -> pd.DataFrame:
    if len(separator) != 1 or separator in '"\r\n':
        raise OrdfuseError(f"`separator` must be one character, such as ';', not {separator!r}.")
    # Strict, because an unclosed quote would otherwise swallow the rest of the file.
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        # Tuples, unlike lists, are not scanned again and again by the garbage collector.
        rows = {reader.line_num: tuple(row) for row in reader}  # noqa: B035 (it advances)
    except csv.Error as error:
        raise OrdfuseError(
            f"A quotation mark is out of place on or before line {reader.line_num} ({error})."
        ) from error
    width = max(map(len, rows.values()), default=0)
    if len(rows) * width > _MOST_EMPTINESS * (len(text) + 10_000):
        raise OrdfuseError(f"The file is not a table: only a few lines have its {width:,} cells.")
    padded = [row + (None,) * (width - len(row)) for row in rows.values()]
    return pd.DataFrame(np.array(padded, dtype=object), index=list(rows), dtype=object)


def workbook_grid(
    path: Path, sheet: str | int | None, wanted: Collection[str], decimal: str
) -> pd.DataFrame:
    """The sheet with this name or number, or else the only one with a table of those columns."""
    from python_calamine import CalamineError

    def grid(name: str, most_rows: int | None = None) -> pd.DataFrame:
        cells = pd.read_excel(
            book, name, header=None, nrows=most_rows, dtype=object, na_filter=False
        )
        cells.index += 1
        return cells.map(_cell_text, decimal=decimal).astype(object)

    try:
        book = pd.ExcelFile(io.BytesIO(path.read_bytes()), engine="calamine")
        names = [str(name) for name in book.sheet_names]
        if sheet is None and len(names) > 1:
            fitting = [name for name in names if may_hold(grid(name, SEARCHED_ROWS), wanted)]
            names = fitting if len(fitting) == 1 else names
        return grid(_choose(names, sheet, path))
    except CalamineError as error:
        raise OrdfuseError(f"{path} cannot be read as a workbook: {error}.") from error


def _choose(names: list[str], sheet: str | int | None, path: Path) -> str:
    if sheet is None and len(names) == 1:
        return names[0]
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if name := sheet if sheet in names else numbered.get(str(sheet)):
        return str(name)
    problem = "has several sheets" if sheet is None else f"has no sheet {sheet!r}"
    raise OrdfuseError(
        f"{path} {problem}. With the option `sheet`, choose one of "
        f"{', '.join(map(repr, names))}, by its name or its number from 1."
    )


def _cell_text(cell: object, decimal: str) -> str:
    # The shortest spelling of a float gives it back exactly.
    if isinstance(cell, float):
        return repr(cell).replace(".", decimal)
    return str(cell)
