"""Word's own table, with a journal's three rules."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Inches, Pt, RGBColor
from docx.table import Table, _Cell, _Row

from ordfuse.presentation.paper import PaperTable

_POINTS = 9
_CHARACTER = Pt(4.2)  # the width of a usual one, at that size
_MARGIN = Inches(0.75)


def encode(table: PaperTable) -> bytes:
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = table.title[:255], "", ""
    for name, points in (("Normal", _POINTS), ("Caption", _POINTS + 2)):
        style = document.styles[name]
        style.font.name, style.font.size = "Times New Roman", Pt(points)
        style.font.color.rgb = RGBColor(0, 0, 0)
        style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(1.5)
        style.paragraph_format.line_spacing = 1
    page: Any = document.sections[0]
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
    if sum(table.widths) * _CHARACTER > page.page_width - 2 * _MARGIN:
        page.orientation = WD_ORIENT.LANDSCAPE
        page.page_width, page.page_height = page.page_height, page.page_width
    room = page.page_width - 2 * _MARGIN
    for panel in table.panels(room // _CHARACTER):
        caption = document.add_paragraph(panel.title, "Caption").paragraph_format
        caption.keep_with_next, caption.space_before, caption.space_after = True, Pt(12), Pt(6)
        _add_table(document, panel, room)
        for note in panel.notes:
            document.add_paragraph().add_run(note).font.size = Pt(_POINTS - 1)
    content = io.BytesIO()
    document.save(content)
    return content.getvalue()


def _add_table(document: Document, table: PaperTable, room: int) -> None:
    grid = document.add_table(0, len(table.columns) + 1)
    grid.autofit = False
    widths = table.widths
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Emu(int(width * min(1.4 * _CHARACTER, room / sum(widths))))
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
        if text:
            paragraph.add_run(text).bold = is_header
    return cells


def _rule(cells: Sequence[_Cell], side: str) -> None:
    """Draw a line along one side of these cells, for which python-docx has no call."""
    for cell in cells:
        properties = cell._tc.get_or_add_tcPr()
        if (borders := properties.find(qn("w:tcBorders"))) is None:
            properties.append(borders := OxmlElement("w:tcBorders"))
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))
