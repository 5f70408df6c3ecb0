"""A table for a paper, written as Word, LaTeX, Excel or HTML."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ordfuse.files.paper import markup, workbook
from ordfuse.files.writing import tables
from ordfuse.files.writing.atomic import write_atomically
from ordfuse.presentation import Summarized, printable
from ordfuse.presentation.endings import require_ending
from ordfuse.presentation.paper import PaperTable

SUFFIXES = (".docx", ".tex", ".html", ".htm", ".xlsx")
ALL_SUFFIXES = tuple(dict.fromkeys(SUFFIXES + tables.SUFFIXES))  # the others hold numbers alone


@dataclass(frozen=True)
class Numbers:
    """What lies behind a table, for a spreadsheet."""

    name: str
    table: pd.DataFrame
    notes: Sequence[str] = ()


class Publishable(Summarized):
    """A result that is a table for a paper."""

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write it in the format of the file's ending, and return the path.

        `.docx`, `.tex` and `.html` hold the table as it is printed. `.xlsx` holds that and, on a
        second sheet, its numbers. `.csv`, `.tsv` and `.parquet` hold the numbers alone.
        """
        return write_atomically(path, encode(self, Path(path)))

    def _paper(self) -> PaperTable:
        raise NotImplementedError

    def _numbers(self) -> Numbers:
        raise NotImplementedError


def encode(result: Publishable, path: Path, numbers_first: bool = False) -> bytes:
    """The file's content. `numbers_first` makes the numbers a workbook's first sheet."""
    require_ending(path, ALL_SUFFIXES)
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        return tables.encode(result._numbers().table, path)
    table = result._paper().map(printable)
    if suffix == ".docx":
        from ordfuse.files.paper import word  # its library is slow to import

        return word.encode(table)
    if suffix == ".xlsx":
        numbers = result._numbers()
        return workbook.encode(table, numbers.name, numbers.table, numbers.notes, numbers_first)
    return (markup.latex if suffix == ".tex" else markup.html)(table).encode()
