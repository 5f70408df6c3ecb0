"""What calamine does not tell of a sheet, from the XML of an .xlsx or .ods file.

calamine reads a formula with no stored value as an empty cell. It also fills the whole rectangle
around a sheet's cells, so that one far-away note could exhaust the memory. Such a sheet is closed
up before calamine sees it: its empty rows go, and in .xlsx its empty columns too.
"""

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
    workbook: bytes  # what calamine is to load
    rows: list[int] = field(default_factory=list)  # if closed up, the row that each had been
    columns: list[int] = field(default_factory=list)  # likewise
    uncomputed: list[Place] = field(default_factory=list)  # formulas with no stored value
    merged: list[tuple[Place, Place]] | None = None  # first and last cells; None if calamine knows


def xlsx_sheet(workbook: bytes, name: str) -> Sheet:
    """The named sheet. A workbook of another format stays as it is."""
    if not (settings := _member(workbook, "xl/workbook.xml")):
        return Sheet(workbook)
    book = ElementTree.fromstring(settings)
    member = _member_with_sheet(workbook, book, name)
    xml = _member(workbook, member)
    # Some writers store 0 for every formula, and ask the spreadsheet to compute them on opening.
    unopened = any(x.get("fullCalcOnLoad") in ("1", "true") for x in book.iterfind("{*}calcPr"))
    if _is_plainly_dense(xml) and not re.search(_MAY_BE_ZERO if unopened else _MAY_BE_BLANK, xml):
        return Sheet(workbook)

    rows, columns, uncomputed = _scan(xml, unopened)
    if not (rows and _is_sparse(rows, columns)):
        return Sheet(workbook, uncomputed=uncomputed)
    new_rows = {old: new for new, old in enumerate(sorted(rows))}
    new_columns = {old: new for new, old in enumerate(sorted(columns))}
    tree = ElementTree.fromstring(xml)
    for (row, column), cell in _cells(tree.iter()):
        cell.set("r", xl_rowcol_to_cell(new_rows[row], new_columns[column]))
    closed_up = _replaced(workbook, member, ElementTree.tostring(tree))
    return Sheet(closed_up, list(new_rows), list(new_columns), uncomputed)


def _scan(xml: bytes, unopened: bool) -> tuple[set[int], set[int], list[Place]]:
    """The rows and the columns that have cells, and the formulas with no stored value.

    In an unopened workbook, 0 is no value unless some formula in its column has another.
    """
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
    return rows, columns, blank + [(row, column) for row, column in zeros if column not in computed]


def _is_plainly_dense(xml: bytes) -> bool:
    """Whether the cells' addresses, found without parsing, show that the sheet is not sparse."""
    letters = set(re.findall(rb""" r=["']([A-Z]+)""", xml))
    columns = {xl_cell_to_rowcol(f"{column.decode()}1")[1] for column in letters}
    rows = {int(row) - 1 for row in re.findall(rb"""row\s[^>]*?\br=["'](\d+)""", xml)}
    return bool(rows) and not _is_sparse(rows, columns or {0})


def _is_sparse(rows: set[int], columns: set[int]) -> bool:
    check_size(len(rows), len(columns), MAX_SHEET_CELLS)
    return (max(rows) + 1) * (max(columns) + 1) > max(_SPARSE_FROM, 2 * len(rows) * len(columns))


def _cells(elements: Iterable[ElementTree.Element]) -> Iterator[tuple[Place, ElementTree.Element]]:
    """Each cell with its place. A row or a cell without an address follows the one before it."""
    row = -1
    for line in (element for element in elements if element.tag.endswith("}row")):
        row, column = _count(line.attrib, "r", row + 2) - 1, -1
        for cell in line.iterfind("{*}c"):
            address = re.fullmatch("[A-Z]+[1-9][0-9]*", cell.get("r", ""))
            row, column = xl_cell_to_rowcol(address[0]) if address else (row, column + 1)
            yield (row, column), cell


def _member_with_sheet(workbook: bytes, book: ElementTree.Element, name: str) -> str:
    sheet = {sheet.get("name"): sheet for sheet in book.iterfind(".//{*}sheet")}[name]
    (link_id,) = (value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(_member(workbook, "xl/_rels/workbook.xml.rels"))
    target = {link.get("Id"): link.attrib["Target"] for link in links}[link_id]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def ods_sheets(workbook: bytes) -> dict[str, Sheet]:
    """The sheets of an .ods file, each as a workbook of its own. Another format has none."""
    xml = _member(workbook, "content.xml")
    sheets: dict[str, Sheet] = {}
    preamble = b""  # all that comes before the first sheet
    for tag, attributes, offset in _tags(xml):
        if tag == "table:table":
            name, preamble = attributes["table:name"], preamble or xml[:offset]
            merged: list[tuple[Place, Place]] = []
            sheet = sheets[name] = Sheet(b"", merged=merged)
            kept = [preamble, b"<table:table table:name=%b>" % quoteattr(name).encode()]
            row = column = width = 0
        elif not sheets:
            continue
        elif tag == "table:table-row":
            row_offset, height = offset, _count(attributes, "table:number-rows-repeated")
            column = filled_to = 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            if (span := _count(attributes, "table:number-rows-spanned")) > 1:
                merged.append(((row, column), (row + span - 1, column)))
            kind, has_formula = attributes.get("office:value-type"), "table:formula" in attributes
            if has_formula and kind != "string" and not _has_value(attributes):
                sheet.uncomputed.append((row, column))
            column += _count(attributes, "table:number-columns-repeated")
            if kind or has_formula:
                filled_to = column
        elif tag == "/table:table-row":
            if filled_to:
                width = max(width, filled_to)
                check_size(len(sheet.rows) + height, width, MAX_SHEET_CELLS)
                sheet.rows += range(row, row + height)
                kept.append(xml[row_offset:offset] + b"</table:table-row>")
            row += height
        elif tag == "/table:table":
            sheet.workbook = _replaced(workbook, "content.xml", b"".join([*kept, _ODF_END]))
    return sheets


def _has_value(attributes: dict[str, str]) -> bool:
    return any(name.endswith("value") for name in attributes)


def _tags(xml: bytes) -> Iterator[tuple[str, dict[str, str], int]]:
    """Each tag's name, its attributes and its offset in bytes, which ElementTree does not give."""
    parser, size = expat.ParserCreate(), 1 << 16
    tags: list[tuple[str, dict[str, str], int]] = []
    parser.StartElementHandler = lambda tag, xs: tags.append((tag, xs, parser.CurrentByteIndex))
    parser.EndElementHandler = lambda tag: tags.append((f"/{tag}", {}, parser.CurrentByteIndex))
    for start in range(0, len(xml), size):
        parser.Parse(xml[start : start + size], start + size >= len(xml))
        yield from tags
        tags.clear()


def _count(attributes: dict[str, str], name: str, default: int = 1) -> int:
    text = attributes.get(name, "")
    return int(text[:9]) if text.isdecimal() else default


def _replaced(workbook: bytes, member: str, xml: bytes) -> bytes:
    """A copy of the workbook's archive, with `xml` as that member."""
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive, zipfile.ZipFile(content, "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, xml if name == member else _member(workbook, name))
    return content.getvalue()


def _member(workbook: bytes, name: str) -> bytes:
    """One file of the workbook's archive; empty if it has no such file, or is no archive."""
    archive = zipfile.ZipFile(io.BytesIO(workbook)) if workbook.startswith(b"PK") else None
    if archive is None or name not in archive.namelist():
        return b""
    if archive.getinfo(name).file_size > MAX_FILE_BYTES:
        raise OrdfuseError(f"The workbook unpacks past the limit of {MAX_FILE_BYTES:,} bytes.")
    return archive.read(name)
