"""The part of R's grammar that formulas use. Text becomes tokens, and nothing is ever run.

The tokens come in postfix order, each after its operands, so a sum of any length is no nesting.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from ordfuse.errors import OrdfuseError
from ordfuse.model.limits import MAX_FORMULA_LENGTH, MAX_NESTING

# From the loosest to the tightest, as in R's ?Syntax. Python's // and % bind as they do in Python.
_RANKS = (
    "=",
    "~",
    "|",
    "&",
    "!",
    "< <= > >= == !=",
    "+ -",
    "* / // %",
    "%% %/% %in%",
    ":",
    "",
    "^",
)
_RANK = {sign: rank for rank, signs in enumerate(_RANKS) for sign in signs.split()}
_PREFIX = {"~": _RANK["~"], "!": _RANK.pop("!"), "+": _RANK[":"], "-": _RANK[":"]}

_LETTER = r"(?:[\w.]|[^\x00-\x7f\s])"
_TOKEN = re.compile(
    r"""(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`(?P<quoted>[^`]*)`"""
    rf"|(?P<number>(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?!{_LETTER})"
    rf"|(?P<word>{_LETTER}+)"
    # x<-z assigns in R, so it is refused here. x<-1 can only be meant as a comparison.
    r"|(?P<sign>%[\w/*]*%|<-(?![0-9.])|[<>=!]=|\*\*|//|\S)"
)
_CALL_OR_KEYWORD = re.compile(r"\s*(\(|=(?!=))")


class Token(NamedTuple):
    """A "calculation" is a call, or what stands in braces, that was left as it was written."""

    kind: str  # a group of _TOKEN, "call" or "calculation"
    text: str
    operands: int = 0


def postfix(text: str, *, open_calls: bool) -> list[Token]:
    """Without `open_calls`, each outermost call is one token."""
    if len(text) > MAX_FORMULA_LENGTH:
        raise OrdfuseError(f"The formula is longer than {MAX_FORMULA_LENGTH:,} characters.")
    parser = _Parser(text, open_calls)
    parser.expression(0, 0)
    parser.expect("")
    return parser.tokens


def split_call(text: str) -> tuple[str, list[tuple[str, str]]]:
    """The function and each argument with its keyword, or "" if the text is not one call."""
    tokens = list(_TOKEN.finditer(text))
    if not tokens or (last := postfix(text, open_calls=True)[-1]).kind != "call":
        return "", []
    if tokens[0][0] == "(":
        return "", []
    inside = text[tokens[0 if tokens[0][0] == "[" else 1].end() : tokens[-1].start()]
    parts = (["", *split_at(argument, "=")] for argument in split_at(inside, ","))
    return last.text, [(keyword, value) for *_, keyword, value in parts]


def written(name: str) -> str:
    """A column's name as a formula takes it."""
    token = _TOKEN.fullmatch(name)
    return name if token and token["word"] else f"`{name}`"


def renamed(text: str, names: Mapping[str, str]) -> str:
    """A formula or condition with other names for some of its columns."""

    def respelt(token: re.Match[str]) -> str:
        name = token["word"] or token["quoted"]
        is_column = token["quoted"] or not _CALL_OR_KEYWORD.match(text, token.end())
        return written(names[name]) if name in names and is_column else token[0]

    return _TOKEN.sub(respelt, text)


def numbers_as_names(formula: str) -> str:
    """With back-quotes around each whole number that could only be a column's, as in 7 ~ C(2) + 3.

    On the right, 0 and 1 are the intercept. A power, and a number in a calculation, stay numbers.
    """
    tokens = list(_TOKEN.finditer(formula))
    texts, calls, end, parts = ["", *(x[0] for x in tokens), ""], list[bool](), 0, []
    for token, before, after in zip(tokens, texts, texts[2:], strict=False):
        if token["sign"] in ("(", "[", "{"):
            calls.append(token[0] != "(" or re.match(_LETTER, before) is not None)
        elif token["sign"] in (")", "]", "}"):
            del calls[-1:]
        elif token["number"] and token[0].isdecimal():
            is_term = not any(calls) and before not in ("^", "**")
            is_term &= after == "~" or token[0] not in ("0", "1")
            if is_term or (sum(calls) == 1 and calls[-1] and before + after == "()"):
                parts += [formula[end : token.start()], f"`{token[0]}`"]
                end = token.end()
    return "".join([*parts, formula[end:]])


def split_at(text: str, sign: str) -> list[str]:
    """The parts between those of this sign that are in no brackets. None is empty."""
    parts, depth, start = [], 0, 0
    for token in _TOKEN.finditer(text):
        if depth == 0 and token["sign"] == sign:
            parts.append(text[start : token.start()].strip())
            start = token.end()
        depth += (token["sign"] in ("(", "[", "{")) - (token["sign"] in (")", "]", "}"))
    return [part for part in (*parts, text[start:].strip()) if part]


class _Parser:
    def __init__(self, text: str, open_calls: bool) -> None:
        self.tokens: list[Token] = []
        self._text = text
        self._open_calls = open_calls
        self._ahead = list(_TOKEN.finditer(text))[::-1]

    @property
    def _next(self) -> str:
        return self._ahead[-1][0].replace("**", "^") if self._ahead else ""

    def expression(self, least: int, depth: int) -> None:
        """An operand, and every operator after it whose rank is at least `least`."""
        self._operand(depth)
        while (rank := _RANK.get(sign := self._next, -1)) >= least:
            self._ahead.pop()
            to_right = sign == "^"  # a^b^c is a^(b^c)
            self.expression(rank + (not to_right), depth + to_right)
            self.tokens.append(Token("sign", sign, 2))
            if rank == _RANK["<"] == _RANK.get(self._next):
                raise self._unexpected("Join two comparisons with &.")

    def expect(self, sign: str) -> int:
        """Pass over `sign`, which is "" for the end, and say where it ends."""
        if self._next != sign:
            raise self._unexpected()
        return self._ahead.pop().end() if sign else len(self._text)

    def _operand(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise OrdfuseError(f"The formula is nested more than {MAX_NESTING} deep.")
        sign, first = self._next, len(self.tokens)
        if not self._ahead or (self._ahead[-1]["sign"] and sign not in (*_PREFIX, *"({[")):
            raise self._unexpected()
        found = self._ahead.pop()
        if sign in _PREFIX:
            self.expression(_PREFIX[sign] + 1, depth + 1)
            self.tokens.append(Token("sign", sign, 1))
        elif sign in ("(", "{"):
            self.expression(0, depth + 1)
            end = self.expect(")" if sign == "(" else "}")
            if sign == "{":
                self._close(first, self._text[found.end() : end - 1].strip())
        elif sign == "[" or (found["word"] and self._next == "("):  # Python's [1, 2] is c(1, 2)
            self._ahead += [found] * (sign == "[")
            operands = 0
            while not operands or self._next == ",":
                self._ahead.pop()
                self.expression(0, depth + 1)
                operands += 1
            self.tokens.append(Token("call", found["word"] or "c", operands))
            self._close(first, self._text[found.start() : self.expect("]" if sign == "[" else ")")])
        else:
            assert found.lastgroup is not None
            self.tokens.append(Token(found.lastgroup, found[found.lastgroup]))

    def _close(self, first: int, written: str) -> None:
        if not self._open_calls:
            self.tokens[first:] = [Token("calculation", written)]

    def _unexpected(self, hint: str = "") -> OrdfuseError:
        cause = f"{self._next[:50]!r} is out of place" if self._ahead else "it ends too early"
        if self._next in ("&", "|"):
            hint = 'Write one & for "and", and one | for "or".'
        elif self._next in ("and", "or", "in"):
            hint = 'Write & for "and", | for "or", and %in% for "in".'
        hint = hint or "A name with spaces or signs goes in back-quotes: `blood pressure`."
        return OrdfuseError(f"Cannot read the formula {self._text[:200]!r}: {cause}. {hint}")
