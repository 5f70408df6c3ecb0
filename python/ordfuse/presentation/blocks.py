"""The parts of a document. Each holds printable text, and renders for a terminal and as HTML."""

from dataclasses import dataclass
from html import escape

from ordfuse.presentation import terminal

_SIDES = {False: "left", True: "right;white-space:nowrap"}  # figures stand on the right


@dataclass(frozen=True)
class Heading:
    content: str
    level: int

    def text(self) -> str:
        return self.content

    def html(self, top_level: int) -> str:
        tag = f"h{min(top_level + self.level - 1, 6)}"
        return f"<{tag}>{escape(self.content)}</{tag}>"


@dataclass(frozen=True)
class Paragraph:
    content: str

    def text(self) -> str:
        return terminal.wrap(self.content)

    def html(self, top_level: int) -> str:
        return f"<p>{escape(self.content)}</p>"


@dataclass(frozen=True)
class Bullets:
    items: list[str]

    def text(self) -> str:
        return "\n".join(terminal.wrap(item, "- ") for item in self.items)

    def html(self, top_level: int) -> str:
        return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in self.items) + "</ul>"


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    right: list[bool]

    def text(self) -> str:
        return terminal.align(self.header, self.rows, self.right)

    def html(self, top_level: int) -> str:
        head = f"<thead>{self._html_row(self.header, 'th')}</thead>" if any(self.header) else ""
        body = "\n".join(self._html_row(row, "td") for row in self.rows)
        return f"<table>{head}<tbody>\n{body}\n</tbody></table>"

    def _html_row(self, cells: list[str], tag: str) -> str:
        tagged = (
            f'<{tag} style="text-align:{_SIDES[right]}">{escape(cell)}</{tag}>'
            for cell, right in zip(cells, self.right, strict=True)
        )
        return f"<tr>{''.join(tagged)}</tr>"


Block = Heading | Paragraph | Bullets | Table
