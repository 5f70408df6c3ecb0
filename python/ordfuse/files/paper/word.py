"""Word's own table, with a journal's three rules."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Inches, Pt, RGBColor
from docx.table import Table, _Cell, _Row

from ordfuse.presentation.paper import PaperTable

_POINTS, _SMALL = 9, 8  # the second is for notes, and for a table that needs its page turned
_MARGIN = Inches(0.75)


def encode(table: PaperTable) -> bytes:
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = table.title[:255], "", ""
    page: Any = document.sections[0]
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
    size, space = _POINTS, 1.5
    if sum(table.wrapped().widths) * Pt(size / 2) > page.page_width - 2 * _MARGIN:
        page.orientation, size, space = WD_ORIENT.LANDSCAPE, _SMALL, 0.75
        page.page_width, page.page_height = page.page_height, page.page_width
    for name, points in (("Normal", size), ("Caption", size + 2)):
        style = document.styles[name]
        style.font.name, style.font.size = "Times New Roman", Pt(points)
        style.font.color.rgb = RGBColor(0, 0, 0)
        style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(space)
        style.paragraph_format.line_spacing = 1
    room, digit = page.page_width - 2 * _MARGIN, Pt(size / 2)
    for panel in table.fitted(room / digit):
        caption = document.add_paragraph(panel.title, "Caption").paragraph_format
        caption.keep_with_next, caption.space_before, caption.space_after = True, Pt(12), Pt(6)
        _add_table(document, panel, min(1.4 * digit, room / sum(panel.widths)))
        for note in panel.notes:
            document.add_paragraph().add_run(note).font.size = Pt(_SMALL)
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def _add_table(document: Document, table: PaperTable, unit: float) -> None:
    """`unit` is the length of one digit of its widths."""
    grid = document.add_table(0, len(table.columns) + 1)
    grid.autofit = False
    grid._tbl.tblPr.insert_element_before(margins := OxmlElement("w:tblCellMar"), "w:tblLook")
    for side in ("w:left", "w:right"):  # of 3 points, which leaves some of the gutter to spare
        margins.append(OxmlElement(side, {qn("w:w"): "60", qn("w:type"): "dxa"}))
    for column, width in zip(grid.columns, table.widths, strict=True):
        column.width = Emu(int(width * unit))
    headings = table.headings
    if table.has_spans:
        top = _add_row(grid, [""] * len(headings), is_header=True)
        _rule(top, "top")
        for name, places in (span for span in table.spans if span[0]):
            cell = top[places[0] + 1].merge(top[places[-1] + 1])
            cell.paragraphs[0].add_run(name).bold = True
            _rule([cell], "bottom")
    lower = _add_row(grid, headings, is_header=True)
    if not table.has_spans:
        _rule(lower, "top")
    _rule(lower, "bottom")
    first_total = table.first_total
    cells: Sequence[_Cell] = ()
    for number, row in enumerate(table.rows):
        cells = _add_row(grid, [row.label, *row.cells])
        label = cells[0].paragraphs[0]
        label.paragraph_format.left_indent = Pt(9 if row.kind == "level" else 0)
        label.paragraph_format.keep_with_next = row.kind == "variable"
        for run in label.runs:
            run.bold = row.kind == "variable"
        if number == first_total:
            _rule(cells, "top")
    _rule(cells, "bottom")


def _add_row(grid: Table, texts: list[str], is_header: bool = False) -> Sequence[_Cell]:
    row: _Row = grid.add_row()  # type: ignore[no-untyped-call]
    properties = row._tr.get_or_add_trPr()
    properties.append(OxmlElement("w:cantSplit"))
    if is_header:  # it repeats on each page
        properties.append(OxmlElement("w:tblHeader"))
    cells = row.cells
    for place, (cell, text) in enumerate(zip(cells, texts, strict=True)):
        paragraph = cell.paragraphs[0]
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER if place else WD_ALIGN_PARAGRAPH.LEFT
        if is_header:
            cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
        if text:
            paragraph.add_run(text).bold = is_header
    return cells


def _rule(cells: Sequence[_Cell], side: str) -> None:
    """Draw a line along one side of these cells, for which python-docx has no call."""
    for cell in cells:
        properties = cell._tc.get_or_add_tcPr()
        if (borders := properties.find(qn("w:tcBorders"))) is None:
            properties.insert_element_before(borders := OxmlElement("w:tcBorders"), "w:vAlign")
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))
