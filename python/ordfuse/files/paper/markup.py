"""LaTeX and HTML, through pandas' Styler."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

from ordfuse.files.paper import tex_text
from ordfuse.presentation.paper import PaperTable

if TYPE_CHECKING:
    from pandas.io.formats.style import Styler

_LINE = 118  # characters in \footnotesize, between margins of an inch
_PAGE = 42  # rows
_CSS = """body { font: 15px/1.4 Georgia, serif; margin: 2em; }
table { border-collapse: collapse; border-top: 2px solid; border-bottom: 2px solid; }
caption { font-weight: bold; text-align: left; padding-bottom: 0.5em; }
th, td { padding: 0.1em 0.7em; text-align: center; white-space: nowrap; }
thead th:not(:empty), thead tr:last-child th { border-bottom: 1px solid; }
.col0 { text-align: left; white-space: normal; }
.variable { font-weight: bold; } td.level { padding-left: 1.8em; } .ruled { border-top: 1px solid; }
p { font-size: 13px; margin: 0.3em 0; max-width: 60em; }"""


def latex(table: PaperTable) -> str:
    """A table to be included in a document, cut into panels if it is too wide."""
    panels = "\\addtocounter{table}{-1}\n".join(map(_latex_panel, table.panels(_LINE)))
    return f"% Needs \\usepackage{{booktabs,longtable}}\n{panels}"


def _latex_panel(given: PaperTable) -> str:
    table, is_long = given.map(tex_text.escaped), len(given.rows) > _PAGE
    forms = {"variable": r"\textbf{%s}", "level": r"\quad %s", "total": "%s"}
    labels = [forms[row.kind] % row.label for row in table.rows]
    if table.first_total is not None:
        labels[table.first_total] = rf"\midrule {labels[table.first_total]}"
    longest = max(len(row.label) for row in given.rows)
    first = "l" if longest <= given.widths[0] else f"p{{{given.widths[0] * 0.45:.0f}em}}"
    body = _styler(table, labels).to_latex(
        column_format=first + "c" * len(table.columns),
        hrules=True,
        multicol_align="c",
        environment="longtable" if is_long else None,
        caption=table.title if is_long else None,
    )
    notes = "".join(rf"\par {note}" + "\n" for note in table.notes)
    notes = rf"\noindent\parbox{{\linewidth}}{{{notes}}}" + "\n"
    defined = tex_text.definitions(table.title + body + notes)
    if of_title := tex_text.definitions(table.title):  # the list of tables is read before this file
        defined += rf"\addtocontents{{lot}}{{\detokenize{{{of_title}}}}}" + "\n"
    if defined:
        defined = f"% pdfLaTeX prints the code of a character that it lacks.\n{defined}"
    if is_long:
        return f"\\begingroup\\footnotesize\n{defined}{body}{notes}\\endgroup\n"
    opening = f"\\begin{{table}}[htbp]\n{defined}\\centering\\footnotesize\n"
    return f"{opening}\\caption{{{table.title}}}\n{body}\\par\\smallskip\n{notes}\\end{{table}}\n"


def html(table: PaperTable) -> str:
    """A page that needs nothing else."""
    table = table.map(escape)
    styler = _styler(table, [row.label for row in table.rows])
    classes = pd.DataFrame("", styler.index, styler.columns)
    classes.iloc[:, 0] = [row.kind for row in table.rows]
    if table.first_total is not None:
        classes.iloc[table.first_total] = "ruled"
    styler.set_td_classes(classes)
    styler.set_caption(table.title)
    notes = "".join(f"<p>{note}</p>\n" for note in table.notes)
    return (
        f'<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n<title>{table.title}</title>\n'
        f"<style>\n{_CSS}\n</style>\n{styler.to_html(table_uuid='table')}{notes}</html>\n"
    )


def _styler(table: PaperTable, labels: list[str]) -> Styler:
    """A Styler needs headings that differ, so it gets numbers and shows them as the texts."""
    lines = [[label, *row.cells] for label, row in zip(labels, table.rows, strict=True)]
    headings = table.headings
    frame = pd.DataFrame(lines, dtype=object)
    texts: dict[int, Any] = {0: headings.__getitem__}  # by level, from a number to its text
    if table.has_spans:
        spans = [0, *(places[0] + 1 for _, places in table.spans for _ in places)]
        frame.columns = pd.MultiIndex.from_arrays([spans, range(len(headings))])
        upper = ["", *(column.span for column in table.columns)]
        texts = {0: upper.__getitem__, 1: headings.__getitem__}
    return frame.style.hide().format_index(texts, axis="columns")
