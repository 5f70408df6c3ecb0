"""Expressions such as `log(income + 1)`: column names, constants and a fixed set of functions.

Python's parser reads the text, but nothing is compiled or run: the syntax tree is rebuilt from
the few node types below, and any other is refused.
"""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from ordfuse.errors import OrdfuseError, listing, suggestion
from ordfuse.model.columns import Coded, Column, Floats, Level, as_numbers, positions
from ordfuse.model.limits import MAX_FORMULA_LENGTH, MAX_NESTING
from ordfuse.presentation.formats import counted

_AS_FACTOR = ("C", "factor", "as.factor")
_AS_IS = ("I", *_AS_FACTOR)
_UNARY: dict[str, Callable[..., Any]] = {
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp,
    "expm1": np.expm1, "sqrt": np.sqrt, "square": np.square, "abs": np.abs, "sin": np.sin,
    "cos": np.cos, "asinh": np.arcsinh, "arcsinh": np.arcsinh, "floor": np.floor, "ceil": np.ceil,
    "ceiling": np.ceil, "round": np.round,
}  # fmt: skip
_BINARY: dict[str, Callable[..., Any]] = {
    "log": lambda x, base: np.log(x) / np.log(base), "power": np.power,
    "pmin": np.minimum, "minimum": np.minimum, "pmax": np.maximum, "maximum": np.maximum,
}  # fmt: skip
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.USub: np.negative,
    ast.UAdd: np.positive, ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater,
    ast.GtE: np.greater_equal, ast.Eq: np.equal, ast.NotEq: np.not_equal,
    ast.And: np.logical_and, ast.Or: np.logical_or,
}  # fmt: skip
FUNCTIONS = sorted({*_AS_IS, "Q", *_UNARY, *_BINARY}, key=str.casefold)

# R's spellings. & and | bind as in R, more loosely than a comparison.
_SPELLINGS = {"^": "**", "&": " and ", "|": " or ", "%%": "%", "%/%": "//"}
_TRUTH = {"TRUE": "1", "True": "1", "FALSE": "0", "False": "0"}
_PIECES = re.compile(
    r"""(?P<constant>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"""
    r"|`(?P<quoted>[^`]*)`|(?P<word>[\w.]+)|%/?%|[\^&|\s#]"
)


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    arguments: tuple[Node, ...]


Node: TypeAlias = Name | Call | float | str


@dataclass(frozen=True)
class Expression:
    """A column's name, or a calculation as the user wrote it."""

    text: str
    is_column: bool = True
    computed_from: tuple[str, ...] = ()  # for a column that R computed, such as I(x^2)

    @property
    def tree(self) -> Node:
        """Equal for expressions that differ only in spelling."""
        return Name(self.text) if self.is_column else _parse(self.text)[0]

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it reads."""
        return [self.text] if self.is_column else list(dict.fromkeys(_names(self.tree)))

    @property
    def sources(self) -> list[str]:
        """The user's variables behind it. Terms that share one overlap by construction."""
        return list(self.computed_from) or self.columns

    def evaluate(self, columns: Mapping[str, Column]) -> Column:
        """Its values on complete columns. A comparison gives the levels False and True."""
        if self.is_column:
            return columns[self.text]
        for name in self.columns:
            if not isinstance(column := columns[name], Coded):
                Expression(name).finite_range(column)
        with np.errstate(all="ignore"):  # the caller reports what is not finite
            values: Column = _evaluate(self.tree, columns)
        if not isinstance(values, Coded) and values.dtype == np.bool_:
            return Coded(values.astype(np.int8), [False, True], "categories")
        return values

    def finite_range(self, values: Floats) -> tuple[float, float]:
        """The least and greatest of its values, all of which must be finite."""
        low, high = float(values.min(initial=math.inf)), float(values.max(initial=-math.inf))
        if len(values) and not (math.isfinite(low) and math.isfinite(high)):
            rows = counted(int((~np.isfinite(values)).sum()), "row")
            if self.is_column:
                raise OrdfuseError(
                    f"Column {self.text!r} is infinite in {rows}. "
                    "Correct those values or set them to missing."
                )
            raise OrdfuseError(
                f"{self.text} is infinite or undefined in {rows}. "
                f"Look in {listing(self.columns)} for zeros or negative values."
            )
        return low, high


def read_call(text: str) -> tuple[Expression, bool]:
    """The expression for a call in a formula, and whether `C()` asks for it as a factor."""
    tree, as_factor = _parse(text)
    if isinstance(tree, Name):
        return Expression(tree.name), as_factor
    expression = Expression(text, is_column=False)
    if not expression.columns:
        raise OrdfuseError(f"{text!r} in the formula uses no column of the table.")
    return expression, as_factor


@lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[Node, bool]:
    if len(text) > MAX_FORMULA_LENGTH:
        raise OrdfuseError(f"An expression is longer than {MAX_FORMULA_LENGTH:,} characters.")
    # Placeholders let `class`, `stack.loss` and back-quoted names through Python's parser.
    names: dict[str, str] = {}

    def respell(piece: re.Match[str]) -> str:
        if piece["constant"] or piece["word"] in _TRUTH:
            return piece["constant"] or _TRUTH[piece["word"]]
        if piece.lastgroup is None:
            return " " if piece[0].isspace() else _SPELLINGS.get(piece[0], "?")
        placeholder = f"_{len(names)}_"
        names[placeholder] = piece[piece.lastgroup]
        return f" {placeholder} "

    try:
        body = ast.parse(_PIECES.sub(respell, text).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise OrdfuseError(f"Cannot read {text[:200]!r} in the formula.") from error
    outer = body.func if isinstance(body, ast.Call) else None
    as_factor = isinstance(outer, ast.Name) and names.get(outer.id) in _AS_FACTOR
    return _rebuild(body, names, text[:200], 0), as_factor


def _rebuild(node: ast.expr, names: Mapping[str, str], text: str, depth: int) -> Node:
    if depth > MAX_NESTING:
        raise OrdfuseError(f"{text!r} is nested more than {MAX_NESTING} deep. Make it a column.")

    def call(function: Callable[..., Any], *arguments: ast.expr) -> Call:
        return Call(function, tuple(_rebuild(x, names, text, depth + 1) for x in arguments))

    match node:
        case ast.Name(id=placeholder) if placeholder in names:
            return Name(names[placeholder])
        case ast.Constant(value=str(label)):
            return label
        case ast.Constant(value=int(number) | float(number)) if abs(number) < 1e308:
            return float(number)
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return call(_OPERATORS[type(op)], operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return call(_OPERATORS[type(op)], left, right)
        case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _OPERATORS:
            return call(_OPERATORS[type(op)], left, right)
        case ast.BoolOp(op=op, values=[left, *rest]):
            return call(_OPERATORS[type(op)], left, ast.BoolOp(op, rest) if rest[1:] else rest[0])
        case ast.Call(func=ast.Name(id=placeholder), args=arguments, keywords=keywords):
            name = re.sub(r"^(np|numpy|math)\.", "", names.get(placeholder, ""))
            if name not in FUNCTIONS:
                raise OrdfuseError(
                    f"A formula cannot call {name!r}.{suggestion(name, FUNCTIONS)} Write powers "
                    "as I(x^2), and anything else as a column of the table. The functions are "
                    f"{', '.join(FUNCTIONS)}."
                )
            match arguments if not keywords else None:
                case [ast.Constant(value=str(column))] if name == "Q":
                    return Name(column)
                case [only] if name in _AS_IS:
                    return _rebuild(only, names, text, depth + 1)
                case [only] if name in _UNARY:
                    return call(_UNARY[name], only)
                case [first, second] if name in _BINARY:
                    return call(_BINARY[name], first, second)
            hint = " For another reference level, put it first in a Categorical." * (
                name in _AS_FACTOR
            )
            raise OrdfuseError(f"{name}() does not take these arguments: {text!r}.{hint}")
    raise OrdfuseError(
        f"{text!r} is not allowed in a formula, which takes column names, arithmetic, comparisons "
        f"and the functions {', '.join(FUNCTIONS)}."
    )


def _names(node: Node) -> Iterator[str]:
    if isinstance(node, Name):
        yield node.name
    elif isinstance(node, Call):
        for argument in node.arguments:
            yield from _names(argument)


def _evaluate(node: Node, columns: Mapping[str, Column]) -> Any:
    if isinstance(node, Name):
        return columns[node.name]
    if not isinstance(node, Call):
        return node
    match node.arguments:
        case (Name(name), str(label)) | (str(label), Name(name)):
            if node.function in (np.equal, np.not_equal):
                return node.function(_has_level(name, columns[name], label), True)
    arguments = [_numbers(argument, columns) for argument in node.arguments]
    result = node.function(*arguments)
    # A comparison would turn an undefined value, such as log(-1), into a plain False.
    undefined = np.isnan(arguments[0]) | np.isnan(arguments[-1])
    return np.where(undefined, np.nan, result) if undefined.any() else result


def _numbers(node: Node, columns: Mapping[str, Column]) -> Any:
    if isinstance(node, str):
        raise OrdfuseError(f"The text {node!r} can only be compared with a column, by == or !=.")
    if isinstance(node, Name):
        return as_numbers(node.name, columns[node.name])
    return np.asarray(_evaluate(node, columns), dtype=np.float64)


def _has_level(name: str, column: Column, label: Level) -> Any:
    if not isinstance(column, Coded):
        raise OrdfuseError(f"{name!r} is numeric, so it cannot equal the text {listing([label])}.")
    return column.codes == positions([label], column.levels)[0]
