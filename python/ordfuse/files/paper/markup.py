"""LaTeX and HTML, through pandas' Styler."""

from __future__ import annotations

import re
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

from ordfuse.files.paper import tex_text
from ordfuse.presentation.paper import PaperTable

if TYPE_CHECKING:
    from pandas.io.formats.style import Styler

# Per size of type in points, how many digits fit between margins of an inch.
_LINE = {8: 110, 7: 117, 6: 128}
_PAGE = 580  # points, for the rows and the notes
_CSS = """body { font: 15px/1.4 Georgia, serif; margin: 2em; }
table { border-collapse: collapse; border-top: 2px solid; border-bottom: 2px solid; }
caption { font-weight: bold; text-align: left; padding-bottom: 0.5em; }
th, td { padding: 0.1em 0.7em; text-align: center; white-space: nowrap; }
thead th:not(:empty), thead tr:last-child th { border-bottom: 1px solid; }
.col0 { text-align: left; min-width: 12em; } th { vertical-align: bottom; }
.col0, th { white-space: normal; text-wrap: balance; }
.variable { font-weight: bold; } td.level { padding-left: 1.8em; } .ruled { border-top: 1px solid; }
p { font-size: 13px; margin: 0.3em 0; max-width: 60em; }"""


def latex(table: PaperTable) -> str:
    """A table to be included in a document, cut into panels if it is too wide."""
    panels = table.fitted(_LINE[7] + _saved(table))
    if len(panels) > 1 and len(smallest := table.fitted(_LINE[6] + _saved(table))) == 1:
        panels = smallest
    body = "\\addtocounter{table}{-1}\n".join(map(_latex_panel, panels))
    return f"% Needs \\usepackage{{booktabs,longtable}}\n{body}"


def _saved(table: PaperTable) -> float:
    """The digits by which its gutters, of 6 points, are narrower than `widths` has them."""
    return len(table.columns) / 2


def _latex_text(text: str) -> str:
    lines = "".join(rf"{tex_text.escaped(line)}\cr " for line in text.split("\n"))
    stacked = rf"\vbox{{\halign{{\hfil\strut#\hfil\cr {lines}}}}}"
    return stacked if "\n" in text else tex_text.escaped(text)


def _latex_panel(given: PaperTable) -> str:
    table, width = given.map(_latex_text), sum(given.widths) - _saved(given)
    points = next((size for size, line in _LINE.items() if width <= line + 0.01), min(_LINE))
    lines = len(given.rows) + sum(1 + len(note) // _LINE[6] for note in given.notes)
    is_long = lines * (points + 1.5) > _PAGE
    gutter = 5 if width + 2 * _saved(given) < _LINE[8] else 3
    size = rf"\fontsize{{{points}}}{{{points + 1.5}}}\selectfont\tabcolsep={gutter}pt\relax"
    forms = {"variable": r"\textbf{%s}", "level": r"\quad %s", "total": "%s"}
    labels = [forms[row.kind] % row.label for row in table.rows]
    first = "l"
    if any(row.label_width > given.label_room for row in given.rows):
        first = f"p{{{given.label_room:.1f}\\fontcharwd\\font`0}}"
        labels = [rf"\raggedright\hangindent=1.5em {label}" for label in labels]
    if table.first_total is not None:
        labels[table.first_total] = rf"\midrule {labels[table.first_total]}"
    body = _styler(table, labels).to_latex(
        column_format=first + "c" * len(table.columns),
        hrules=True,
        multicol_align="c",
        environment="longtable" if is_long else None,
        caption=table.title if is_long else None,
    )
    rules = "".join(rf"\cmidrule(lr){{{x[0] + 2}-{x[-1] + 2}}}" for name, x in table.spans if name)
    body = re.sub(r"\\toprule\n.*\n", lambda top: top[0] + f"{rules}\n" * bool(rules), body)
    notes = "".join(rf"\par {note}" + "\n" for note in table.notes)
    notes = rf"\noindent\parbox{{\linewidth}}{{{notes}}}" + "\n"
    defined = tex_text.definitions(table.title + body + notes)
    if of_title := tex_text.definitions(table.title):  # the list of tables is read before this file
        defined += rf"\addtocontents{{lot}}{{\detokenize{{{of_title}}}}}" + "\n"
    if defined:
        defined = f"% pdfLaTeX prints the code of a character that it lacks.\n{defined}"
    if is_long:
        return f"\\begingroup{size}\n{defined}{body}{notes}\\endgroup\n"
    opening = f"\\begin{{table}}[htbp]\n{defined}\\centering{size}\n"
    body = f"\\makebox[\\linewidth]{{%\n{body}}}"  # so in a narrow column it juts out evenly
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
