"""Any text as LaTeX that pdfLaTeX, XeLaTeX and LuaLaTeX all compile, with no further package."""

from __future__ import annotations

import re
import unicodedata

from pylatexenc.latexencode import get_builtin_uni2latex_dict

_FAULTY = "ɛΐϒ⊏⊐♭♮♯⟿"  # the library's commands for these stop pdfLaTeX
_COMMANDS = {chr(x): y for x, y in get_builtin_uni2latex_dict().items() if chr(x) not in _FAULTY}
# TeX's own signs, and those that it prints as others.
_ESCAPES = {sign: "\\" + sign for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after the end of a row, these two would be its arguments
    "*": "{*}",
}
# A Greek letter that is not part of a word, and the usual signs. Few text fonts have them.
_MATHEMATICS = re.compile(
    r"(?<![\u0386-\u03ce])[\u0391-\u03a9\u03b1-\u03c9](?![\u0386-\u03ce])|[\u2070-\u208e−≤≥≠≈∞]"
)
# pdfLaTeX has these only in the font encoding T1, which is not its default.
_NEEDS_T1 = "«»‹›‚„ÐðÞþĐđŊŋĄąĘęĮįŲųǪǫ˛"  # noqa: RUF001


def escaped(text: str) -> str:
    """The text as LaTeX. Other scripts stay as they are, for `definitions` to deal with."""
    text = unicodedata.normalize("NFC", text).translate(str.maketrans(_ESCAPES))
    text = re.sub(r"([-',])(?=\1)", r"\1{}", text)  # no ligature
    return _MATHEMATICS.sub(lambda sign: _COMMANDS.get(sign[0], sign[0]), text)


def definitions(latex: str) -> str:
    """A line for each character that pdfLaTeX may lack. The other engines do not read them."""
    beyond_latin_1 = (x for x in sorted(set(latex)) if x > "\xff" or x in _NEEDS_T1)
    return "".join(f"{_definition(character)}\n" for character in beyond_latin_1)


def _definition(character: str) -> str:
    """Defines the character as its command if the document has that, or else its code point."""
    name = rf"u8:\detokenize{{{character}}}"
    define = rf"\expandafter\def\csname {name}\endcsname"
    plain = unicodedata.normalize("NFKC", character)  # such as II for the Roman numeral
    shown = escaped(plain if plain.isascii() else f"[U+{ord(character):04X}]")
    if character in _NEEDS_T1:
        command = _COMMANDS.get(character, shown)
        return rf"{define}{{{{\fontencoding{{T1}}\selectfont{command}}}}}"
    if command := _COMMANDS.get(character):
        for macro in re.findall(r"\\(?!ensuremath)[A-Za-z]+", command):
            command = rf"\ifdefined{macro} {command}\else {shown}\fi"
        shown = command
    return rf"\ifcsname {name}\endcsname\else{define}{{{shown}}}\fi"
