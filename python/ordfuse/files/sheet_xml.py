"""What calamine does not tell of a sheet, from the XML of an .xlsx or .ods file."""

from __future__ import annotations

import html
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
_ODF_TABLE = re.compile(rb"(<table:table\s[^>]*?)(?:/>|>(.*?)</table:table>)", re.DOTALL)
_ODF_ROW = re.compile(rb"<table:table-row(\s[^>]*?)?(?:/>|>(.*?)</table:table-row>)", re.DOTALL)
_ODF_CELL = re.compile(rb"""<table:(?:covered-)?table-cell\b((?:[^>"]|"[^"]*")*)>(<text:p)?""")
_SPARSE_FROM = 200_000  # cells in the rectangle that a sheet spans


@dataclass
class Sheet:
    """calamine fills the whole rectangle around a sheet's cells, so a sparse one is closed up."""

    workbook: bytes
    rows: list[int] | None = None  # if it was closed up, what each row and column had been
    columns: list[int] | None = None
    uncomputed: list[Place] = field(default_factory=list)  # formulas with no stored value
    merged: list[tuple[Place, Place]] | None = None  # first and last cells, unless calamine knows


def sheet_names(workbook: bytes) -> list[str]:
    """Those of an .ods file, which calamine tells only after it has loaded every cell."""
    if not workbook.startswith(b"PK"):
        return []
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        xml = _member(archive, "content.xml") if "content.xml" in archive.namelist() else b""
    return [_odf_name(each[1]) for each in _ODF_TABLE.finditer(xml)]


def prepared(workbook: bytes, name: str) -> Sheet:
    if not workbook.startswith(b"PK"):
        return Sheet(workbook)
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _xlsx(workbook, archive, name)
        if "content.xml" in archive.namelist():
            return _ods(archive, name)
    return Sheet(workbook)


def _xlsx(workbook: bytes, archive: zipfile.ZipFile, name: str) -> Sheet:
    part = _part_of(archive, name)
    xml = _member(archive, part)
    uncomputed = _uncomputed(xml, _member(archive, "xl/workbook.xml"))
    letters = set(re.findall(rb' r="([A-Z]+)', xml))
    columns = sorted(xl_cell_to_rowcol(f"{each.decode()}1")[1] for each in letters)
    rows = sorted({int(number) - 1 for number in re.findall(rb'row r="(\d+)', xml)})
    check_size(len(rows), len(columns), MAX_SHEET_CELLS)
    spanned = (rows[-1] + 1) * (columns[-1] + 1) if rows and columns else 0
    if spanned <= max(_SPARSE_FROM, 2 * len(rows) * len(columns)):
        return Sheet(workbook, uncomputed=uncomputed)
    new_row = {old + 1: b"%d" % new for new, old in enumerate(rows, 1)}
    new_name = {_letters(old): _letters(new) for new, old in enumerate(columns)} | {b"": b""}
    xml = _CELL.sub(lambda cell: cell[1] + new_name[cell[2]] + new_row[int(cell[3])], xml)
    return Sheet(_replaced(archive, part, xml), rows, columns, uncomputed)


def _ods(archive: zipfile.ZipFile, name: str) -> Sheet:
    """Without its empty rows, and without the other sheets, all of which calamine would load."""
    xml = _member(archive, "content.xml")
    tables = list(_ODF_TABLE.finditer(xml))
    table = {_odf_name(each[1]): each for each in tables}[name]
    kept, uncomputed, merged = [], [], []
    rows: list[int] = []
    top = width = 0
    for row in _ODF_ROW.finditer(table[2] or b""):
        left = right = 0
        for cell, text in _ODF_CELL.findall(row[2] or b""):
            if (span := _count(cell, b"rows-spanned")) > 1:
                merged.append(((top, left), (top + span - 1, left)))
            has_value, has_formula = text or b"value" in cell, b"table:formula=" in cell
            if has_formula and not (text or re.search(rb'value=|type="string', cell)):
                uncomputed.append((top, left))
            left += _count(cell, b"columns-repeated")
            right = left if has_value or has_formula else right
        height, width = _count(row[1] or b"", b"rows-repeated"), max(width, right)
        if right:
            check_size(len(rows) + height, width, MAX_SHEET_CELLS)
            rows += range(top, top + height)
            kept.append(row[0])
        top += height
    parts = [xml[: tables[0].start()], table[1], b">", *kept, b"</table:table>"]
    closed = _replaced(archive, "content.xml", b"".join(parts) + xml[tables[-1].end() :])
    return Sheet(closed, rows, None, uncomputed, merged)


def _odf_name(tag: bytes) -> str:
    found = re.search(rb"""table:name=(["'])(.*?)\1""", tag)
    return html.unescape(found[2].decode(errors="replace")) if found else ""


def _count(attributes: bytes, what: bytes) -> int:
    found = what in attributes and re.search(what + rb"""=["'](\d{1,9})""", attributes)
    return int(found[1]) if found else 1


def _replaced(archive: zipfile.ZipFile, part: str, xml: bytes) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as copy:
        for member in archive.namelist():
            copy.writestr(member, xml if member == part else _member(archive, member))
    return content.getvalue()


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
