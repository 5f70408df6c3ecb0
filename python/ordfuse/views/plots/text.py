"""Users' labels on a plot: broken into lines, and set in fonts that have their characters."""

import functools
import textwrap
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from rich.cells import cell_len

from ordfuse.presentation import printable

_TAIL = 8  # characters kept from the end of a label that is too long


def wrapped(label: object, width: int, most_lines: int) -> str:
    """Lines of at most `width` narrow characters. What does not fit goes from the middle."""
    text = printable(str(label))
    if cell_len(text) <= width:
        return text
    width = width * len(text) // cell_len(text)
    lines = textwrap.wrap(text, width)
    if len(lines) > most_lines:  # long labels often differ only at the end
        last = " ".join(lines[most_lines - 1 :])[: width - _TAIL - 1]
        lines[most_lines - 1 :] = [f"{last}…{text[-_TAIL:]}"]
    return "\n".join(lines)


def line_width(text: str) -> int:
    """Of the widest line, in narrow characters."""
    return max(map(cell_len, text.split("\n")))


def fonts_for(characters: frozenset[str]) -> list[str]:
    """Installed font families that have the characters which matplotlib's own font lacks."""
    default = font_manager.findfont(font_manager.FontProperties())
    return _covering(_lacking(font_manager.get_font(default), characters - {"\n"}))


@functools.lru_cache(maxsize=32)
def _covering(missing: frozenset[str]) -> list[str]:
    families = []
    # Asks the system, as matplotlib's own list is not renewed when a font is installed.
    for path in sorted(font_manager.findSystemFonts() if missing else [], key=_plainest_first):
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        if font.scalable and (rest := _lacking(font, missing)) != missing:
            font_manager.fontManager.addfont(path)
            families.append(font.family_name)
            if not (missing := rest):
                break
    return families


def _lacking(font: FT2Font, characters: frozenset[str]) -> frozenset[str]:
    return frozenset(each for each in characters if not font.get_char_index(ord(each)))


def _plainest_first(path: str) -> tuple[bool, bool, bool, str]:
    name = Path(path).stem.lower()
    return "lastresort" in name, "sans" not in name, "regular" not in name, path
