"""What calamine does not tell of a sheet, from the XML of an .xlsx or .ods file."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from ordfuse.errors import OrdfuseError
from ordfuse.files.grid import check_size
from ordfuse.model.limits import MAX_FILE_BYTES, MAX_SHEET_CELLS

Place = tuple[int, int]  # a row and a column, from 0

# Parsing is slow. These searches pass the sheets in which every formula plainly has its value.
_MAY_BE_ZERO = rb"f(?<=[<:]f)[\s/>](?![^<]*(</f>)?<v>[\s0.]*[^<\s0.])"
_MAY_BE_BLANK = rb'f(?<=[<:]f)[\s/>](?![^<]*(</f>)?<v>[^<\s]|(?<=t="str"><f.)[^<]*(</f>)?<v)'
_SPARSE_FROM = 200_000  # cells in the rectangle that a sheet spans
_ODF_END = b"</table:table></office:spreadsheet></office:body></office:document-content>"


@dataclass
class Sheet:
    """calamine fills the whole rectangle around a sheet's cells, so a sparse one is closed up."""

    workbook: bytes
    rows: list[int] = field(default_factory=list)  # if closed up, what each row had been
    columns: list[int] = field(default_factory=list)
    uncomputed: list[Place] = field(default_factory=list)  # formulas with no stored value
    merged: list[tuple[Place, Place]] | None = None  # first and last cells, unless calamine knows


def xlsx_sheet(workbook: bytes, name: str) -> Sheet:
    """A workbook of another format stays as it is."""
    if not (settings := _member(workbook, "xl/workbook.xml")):
        return Sheet(workbook)
    book = ElementTree.fromstring(settings)
    xml = _member(workbook, part := _part_of(workbook, book, name))
    # Some writers store 0 for every formula, and ask the spreadsheet to compute them on opening.
    unopened = any(x.get("fullCalcOnLoad") in ("1", "true") for x in book.iterfind("{*}calcPr"))
    letters = set(re.findall(rb""" r=["']([A-Z]+)""", xml))
    numbers = re.findall(rb"""row\s[^>]*?\br=["'](\d+)""", xml)
    columns = {xl_cell_to_rowcol(f"{each.decode()}1")[1] for each in letters}
    is_dense = numbers and not _is_sparse({int(each) - 1 for each in numbers}, columns or {0})
    if is_dense and not re.search(_MAY_BE_ZERO if unopened else _MAY_BE_BLANK, xml):
        return Sheet(workbook)

    rows, columns, computed, zeros, blank = set(), set(), set(), [], []
    for (row, column), cell in _cells(x for _, x in ElementTree.iterparse(io.BytesIO(xml))):
        rows.add(row)
        columns.add(column)
        if len(cell) and cell[0].tag.rpartition("}")[2] == "f":
            value = cell.findtext("{*}v", cell.findtext("{*}is"))
            if unopened and re.fullmatch(r"[\s0.]*", value or ""):
                zeros.append((row, column))
            else:
                computed.add(column)
            if value is None or not (value.strip() or cell.get("t") in ("str", "inlineStr")):
                blank.append((row, column))
        cell.clear()
    uncomputed = [*blank, *(place for place in zeros if place[1] not in computed)]
    if not (rows and _is_sparse(rows, columns)):
        return Sheet(workbook, uncomputed=uncomputed)
    down, across = ({old: new for new, old in enumerate(sorted(x))} for x in (rows, columns))
    tree = ElementTree.fromstring(xml)
    for (row, column), cell in _cells(tree.iter()):
        cell.set("r", xl_rowcol_to_cell(down[row], across[column]))
    closed = _replaced(workbook, part, ElementTree.tostring(tree))
    return Sheet(closed, list(down), list(across), uncomputed)


def _is_sparse(rows: set[int], columns: set[int]) -> bool:
    check_size(len(rows), len(columns), MAX_SHEET_CELLS)
    return (max(rows) + 1) * (max(columns) + 1) > max(_SPARSE_FROM, 2 * len(rows) * len(columns))


def _cells(elements: Iterable[ElementTree.Element]) -> Iterator[tuple[Place, ElementTree.Element]]:
    """A row or a cell that does not give its place follows the one before it."""
    row = -1
    for line in (each for each in elements if each.tag.endswith("}row")):
        row, column = _count(line.attrib, "r", row + 2) - 1, -1
        for cell in line.iterfind("{*}c"):
            place = re.fullmatch("[A-Z]+[1-9][0-9]*", cell.get("r", ""))
            row, column = xl_cell_to_rowcol(place[0]) if place else (row, column + 1)
            yield (row, column), cell


def ods_sheets(workbook: bytes) -> dict[str, Sheet]:
    """Those of an .ods file, each alone and without the empty rows that calamine would load."""
    xml, sheets, head = _member(workbook, "content.xml"), {}, b""
    merged: list[tuple[Place, Place]]
    for tag, given, at in _tags(xml):
        if tag == "table:table":
            sheet = sheets[given["table:name"]] = Sheet(b"", merged=(merged := []))
            head, top, width, left = head or xml[:at], 0, 0, 0
            kept = [head, b"<table:table table:name=%b>" % quoteattr(given["table:name"]).encode()]
        elif tag == "table:table-row" and head:
            start, left, right = at, 0, 0
            height = _count(given, "table:number-rows-repeated")
        elif tag in ("table:table-cell", "table:covered-table-cell") and head:
            if (span := _count(given, "table:number-rows-spanned")) > 1:
                merged.append(((top, left), (top + span - 1, left)))
            kind, has_formula = given.get("office:value-type"), "table:formula" in given
            if has_formula and kind != "string" and not any(x.endswith("value") for x in given):
                sheet.uncomputed.append((top, left))
            left += _count(given, "table:number-columns-repeated")
            right = left if kind or has_formula else right
        elif tag == "/table:table-row" and head:
            if right:
                check_size(len(sheet.rows) + height, width := max(width, right), MAX_SHEET_CELLS)
                sheet.rows += range(top, top + height)
                kept.append(xml[start:at] + b"</table:table-row>")
            top += height
        elif tag == "/table:table":
            sheet.workbook = _replaced(workbook, "content.xml", b"".join([*kept, _ODF_END]))
    return sheets


def _tags(xml: bytes) -> Iterator[tuple[str, dict[str, str], int]]:
    """Each tag's name, its attributes and its offset."""
    parser, size = expat.ParserCreate(), 1 << 16
    found: list[tuple[str, dict[str, str], int]] = []
    parser.StartElementHandler = lambda x, y: found.append((x, y, parser.CurrentByteIndex))
    parser.EndElementHandler = lambda tag: found.append((f"/{tag}", {}, parser.CurrentByteIndex))
    for start in range(0, len(xml), size):
        parser.Parse(xml[start : start + size], start + size >= len(xml))
        yield from found
        found.clear()


def _count(attributes: dict[str, str], name: str, default: int = 1) -> int:
    return int(text[:9]) if (text := attributes.get(name, "")).isdecimal() else default


def _replaced(workbook: bytes, part: str, xml: bytes) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive, zipfile.ZipFile(content, "w") as copy:
        for member in archive.namelist():
            copy.writestr(member, xml if member == part else _member(workbook, member))
    return content.getvalue()


def _member(workbook: bytes, name: str) -> bytes:
    """Empty if there is none."""
    archive = zipfile.ZipFile(io.BytesIO(workbook)) if workbook.startswith(b"PK") else None
    if archive is None or name not in archive.namelist():
        return b""
    if archive.getinfo(name).file_size > MAX_FILE_BYTES:
        raise OrdfuseError(f"The workbook unpacks past the limit of {MAX_FILE_BYTES:,} bytes.")
    return archive.read(name)


def _part_of(workbook: bytes, book: ElementTree.Element, name: str) -> str:
    sheet = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[name]
    (link,) = (value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(_member(workbook, "xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"
