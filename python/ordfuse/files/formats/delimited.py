"""From text with separators to a grid."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.files.formats.text import Text
from ordfuse.files.grid import MEMORY, Grid, check_size
from ordfuse.files.values.numbers import GAPS
from ordfuse.model.data.columns import Codes
from ordfuse.model.limits import MAX_FILE_CELLS, MAX_LINE_BYTES

_SEPARATORS = [",", ";", "\t", "|"]
_STAND_IN = "\x1f"  # for a separator of several bytes
_SAMPLE_LINES = 60
_SAMPLE_BYTES = 20_000
_MOST_EMPTINESS = 20  # cells per byte, so that one very long line cannot fill the memory
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_QUOTED_GAP = re.compile(f'"({"|".join(map(re.escape, sorted(GAPS)))})"'.encode())


def find_separator(text: Text, fitted: str | None) -> str:
    """The character between cells. `fitted`, the one named for a model's own file, may be it."""
    sample = _head(text, _SAMPLE_LINES, _SAMPLE_BYTES).decode()
    by_r = [" "] if re.match(r'"[^"]*" "', sample) else []  # as write.table does by default
    candidates = [sign for sign in (*_SEPARATORS, *by_r, *(fitted or "")) if sign in sample]
    if candidates in ([], [","]):  # nothing to choose, and the import takes a fifth of a second
        return ","
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=candidates)
    if dialect is None:
        cause = "The character between the file's cells is unclear. Name it with the option "
        raise OrdfuseError(cause, Mention("separator"), ".")
    return dialect.delimiter or ","


def delimited_grid(text: Text, separator: str) -> Grid:
    """Lines may differ in length, as titles and notes do."""
    if not separator.isascii():  # Arrow splits at a single byte
        text = bytes(text).replace(separator.encode(), _STAND_IN.encode())
        grid = delimited_grid(text, _STAND_IN)
        stored = [pc.replace_substring(column, _STAND_IN, separator) for column in grid.stored]
        return replace(grid, stored=stored)
    if separator == " ":  # any number of them, as in aligned columns
        text = re.sub(f"(?<![^ \r\n])(?:({_QUOTED})| +)".encode(), rb"\1", bytes(text))
    gaps, line_count = None, 0
    if text.find(b'"') >= 0:
        text = _well_quoted(bytes(text), separator)
        gaps, line_count = _gap_words(text), text.count(b"\n") + (not text.endswith(b"\n"))
    columns, rows, lengths = _columns(text, separator, gaps)
    lines = np.arange(1, len(rows) + 1, dtype=np.int32)
    if line_count > len(rows):  # a quoted cell spans lines
        breaks = sum(np.asarray(pc.count_substring(x, "\n").fill_null(0)) for x in columns)
        lines[1:] += np.cumsum(np.asarray(breaks)[rows[:-1]])
    gap_word = gaps[0] if gaps and len(gaps) == 1 else "NA"
    quotes_names = re.match(rb'"[^\n]*\n"', text[:MAX_LINE_BYTES]) is not None
    return Grid(columns, rows, lines, lengths, separator, gap_word, quotes_names)


def _gap_words(text: bytes) -> list[str]:
    """The words that are gaps where they are bare. R quotes the label "NA", but not the gap."""
    quoted = {word.decode() for word in _QUOTED_GAP.findall(text)}
    return sorted(quoted | {"NA"} if text.startswith(b'"') else quoted)


def _columns(
    text: Text, separator: str, gaps: list[str] | None
) -> tuple[list[pa.ChunkedArray], Codes, Codes]:
    """The columns, each row's position in them, and each row's number of cells.

    Arrow reads rows of one length at a time. So those of the usual length come first in the
    columns, and then the others, from the shortest to the longest, padded with empty cells.
    """
    usual = _usual_length(text, separator)
    table, others = _split(text or b"\n", separator, usual, gaps, len(text) > MAX_LINE_BYTES)
    lengths = np.full(len(table) + sum(map(len, others.values())), usual, dtype=np.int32)
    width = max([usual, *others])
    check_size(len(lengths), width, MAX_FILE_CELLS)
    if len(lengths) * width > _MOST_EMPTINESS * (len(text) + 10_000):
        raise OrdfuseError(f"The file is not a table: only a few lines have its {width:,} cells.")
    tables, rows = [table], np.arange(len(lengths), dtype=np.int32)
    for length, lines in sorted(others.items()):
        lengths[list(lines)] = length
        tables.append(_split("\n".join([*lines.values(), ""]).encode(), separator, length, gaps)[0])
    if others:
        rows[np.argsort(np.where(lengths == usual, 0, lengths), kind="stable")] = rows.copy()
    return _stacked(tables, width), rows, lengths


def _split(
    text: Text, separator: str, length: int, gaps: list[str] | None, threads: bool = False
) -> tuple[pa.Table, dict[int, dict[int, str]]]:
    """The rows of this length as text columns, and the others by their length and position.

    `gaps` are the words that are gaps unless quoted, and None if nothing in the text is quoted.
    """
    others: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others[row.actual_columns][row.number - 1] = row.text
        return "skip"

    names = list(map(str, range(length)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(
                use_threads=threads, block_size=MAX_LINE_BYTES, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=False if gaps is None else '"',
                newlines_in_values=gaps is not None,
                ignore_empty_lines=False,
                invalid_row_handler=None if threads else set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=gaps or [],
                strings_can_be_null=bool(gaps),
                quoted_strings_can_be_null=False,
            ),
            MEMORY,
        )
    except pa.ArrowInvalid as error:
        if threads:  # which do not count rows, and so cannot set one aside
            return _split(text, separator, length, gaps)
        raise OrdfuseError(
            f"The file cannot be split into rows of at most {MAX_LINE_BYTES:,} bytes ({error})."
        ) from error
    return table, others


def _head(text: Text, lines: int, size: int) -> bytes:
    """The first lines, of which only the very first may be cut short."""
    matches = list(islice(re.finditer(rb"[^\r\n]+", text[:size]), lines))
    if len(matches) > 1 and matches[-1].end() == size:
        matches.pop()
    head = b"\n".join(match[0] for match in matches)
    return head.decode(errors="ignore").encode() + b"\n"


def _usual_length(text: Text, separator: str) -> int:
    """The length of row that has most of the cells at the top. A wrong one only costs time."""
    table, others = _split(_head(text, _SAMPLE_LINES, MAX_LINE_BYTES // 2), separator, 1, [])
    check_size(1, max(others, default=1), MAX_FILE_CELLS)
    cells = Counter({1: len(table)} | {length: length * len(x) for length, x in others.items()})
    return cells.most_common(1)[0][0]


def _stacked(tables: list[pa.Table], width: int) -> list[pa.ChunkedArray]:
    pieces = []
    for table in tables:
        empty = [pa.repeat("", len(table))] if table.num_columns < width else []
        pieces.append([x.chunks for x in table.columns] + [empty] * (width - table.num_columns))
    return [
        pa.chunked_array([chunk for chunks in column for chunk in chunks], pa.string())
        for column in zip(*pieces, strict=True)
    ]


def _well_quoted(text: bytes, separator: str) -> bytes:
    """The text without spaces before its quotes, or an error if a quote is not closed.

    Arrow sees no quote after a space, and would let an unclosed one swallow rows.
    """
    end = rf"\x{ord(separator):02x}\r\n"
    spaces = "" if separator == " " else " *"
    whole = pa.array([text], pa.large_binary())
    if spaces and pc.match_substring_regex(whole, f'(^|[{end}]) +"')[0].as_py():
        text = re.sub(f"(?<![^{end}]) *({_QUOTED})".encode(), rb"\1", text)
        whole = pa.array([text], pa.large_binary())
    cell = f'(?:{_QUOTED}{spaces}|[^"{end}][^{end}]*|)'
    if not pc.match_substring_regex(whole, f"^(?:{cell}[{end}])*{cell}$")[0].as_py():
        rest = pc.replace_substring_regex(whole, f"^(?:{cell}[{end}])*", "", max_replacements=1)
        line = len(text[: len(text) - len(rest[0].as_py()) + 1].splitlines())
        raise OrdfuseError(f"A quotation mark on line {line} is not closed at the end of its cell.")
    return text
