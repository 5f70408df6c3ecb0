"""What calamine does not tell of a sheet, from the XML of an .xlsx or .ods file."""

from __future__ import annotations

import io
import re
import zipfile
from dataclasses import dataclass, field
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from ordfuse.errors import OrdfuseError
from ordfuse.files.grid import check_size
from ordfuse.model.limits import MAX_FILE_BYTES, MAX_SHEET_CELLS

Place = tuple[int, int]  # a row and a column, from 0

_CELL = re.compile(rb"""(<(?:\w+:)?(?:c|row)\b[^>]*? r=["'])([A-Z]*)(\d+)""")
_FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)
_ODF_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_SPARSE_FROM = 200_000  # cells in the rectangle that a sheet spans


@dataclass
class Sheet:
    """calamine fills the whole rectangle around a sheet's cells, so a sparse one is closed up."""

    workbook: bytes
    rows: list[int] | None = None  # if it was closed up, what each row and column had been
    columns: list[int] | None = None
    uncomputed: list[Place] = field(default_factory=list)  # formulas with no stored value


def prepared_xlsx(workbook: bytes, name: str) -> Sheet:
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        part = _part_of(archive, name)
        xml = _member(archive, part)
        sheet = Sheet(workbook, uncomputed=_uncomputed(xml, _member(archive, "xl/workbook.xml")))
        letters = set(re.findall(rb' r="([A-Z]+)', xml))
        columns = sorted(xl_cell_to_rowcol(f"{each.decode()}1")[1] for each in letters)
        rows = sorted({int(number) - 1 for number in re.findall(rb'row r="(\d+)', xml)})
        check_size(len(rows), len(columns), MAX_SHEET_CELLS)
        spanned = (rows[-1] + 1) * (columns[-1] + 1) if rows and columns else 0
        if spanned <= max(_SPARSE_FROM, 2 * len(rows) * len(columns)):
            return sheet
        new_row = {old + 1: b"%d" % new for new, old in enumerate(rows, 1)}
        new_name = {_letters(old): _letters(new) for new, old in enumerate(columns)} | {b"": b""}
        xml = _CELL.sub(lambda cell: cell[1] + new_name[cell[2]] + new_row[int(cell[3])], xml)
        closed = io.BytesIO()
        with zipfile.ZipFile(closed, "w") as copy:
            for member in archive.namelist():
                copy.writestr(member, xml if member == part else _member(archive, member))
    return Sheet(closed.getvalue(), rows, columns, sheet.uncomputed)


def merged_in_ods(workbook: bytes, name: str) -> list[tuple[Place, Place]]:
    """The first and last cell of each range that is merged downwards."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        xml = _member(archive, "content.xml")
    if b"number-rows-spanned" not in xml:
        return []
    tables = ElementTree.fromstring(xml).iter(f"{_ODF_TABLE}table")
    table = next(each for each in tables if each.get(f"{_ODF_TABLE}name") == name)
    ranges, top = [], 0
    for row in table.iter(f"{_ODF_TABLE}table-row"):
        left = 0
        for cell in row:
            if (span := int(cell.get(f"{_ODF_TABLE}number-rows-spanned", 1))) > 1:
                ranges.append(((top, left), (top + span - 1, left)))
            left += int(cell.get(f"{_ODF_TABLE}number-columns-repeated", 1))
        top += int(row.get(f"{_ODF_TABLE}number-rows-repeated", 1))
    return ranges


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > MAX_FILE_BYTES:
        raise OrdfuseError(f"The workbook unpacks past the limit of {MAX_FILE_BYTES:,} bytes.")
    return archive.read(name)


def _part_of(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(_member(archive, "xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = {each.get("name"): each for each in sheets}[name]
    (link,) = (value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(_member(archive, "xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _uncomputed(xml: bytes, settings: bytes) -> list[Place]:
    formulas = _FORMULA.findall(xml) if re.search(rb"[<:]f[ >/]", xml) else []
    # Some writers store 0 for every formula, and ask the spreadsheet to compute them on opening.
    unopened = b'fullCalcOnLoad="1"' in settings and all(x in (b"", b"0") for _, x in formulas)
    return [
        xl_cell_to_rowcol(place[1].decode())
        for cell, value in formulas
        if unopened or not (value or b't="str"' in cell)  # a formula may give empty text
        if (place := re.search(rb'\br="(\w+)"', cell))
    ]


def _letters(column: int) -> bytes:
    return str(xl_col_to_name(column)).encode()
