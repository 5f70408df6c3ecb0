"""Expressions such as `log(income + 1)`: column names, constants and a fixed set of functions."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from ordfuse.errors import Mention, OrdfuseError, listing, suggestion
from ordfuse.model.bases import ARGUMENTS
from ordfuse.model.columns import Coded, Column, Floats, as_numbers, positions
from ordfuse.model.syntax import Token, postfix
from ordfuse.presentation.formats import counted

_AS_FACTOR = ("C", "factor", "as.factor")
_AS_IS = ("I", *_AS_FACTOR)
_UNARY: dict[str, Callable[..., Any]] = {
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp,
    "expm1": np.expm1, "sqrt": np.sqrt, "square": np.square, "abs": np.abs, "sin": np.sin,
    "cos": np.cos, "asinh": np.arcsinh, "arcsinh": np.arcsinh, "floor": np.floor, "ceil": np.ceil,
    "ceiling": np.ceil, "round": np.round,
}  # fmt: skip


def logarithm(x: Any, base: Any) -> Any:
    return np.log(x) / np.log(base)


_BINARY: dict[str, Callable[..., Any]] = {
    "log": logarithm, "power": np.power,
    "pmin": np.minimum, "minimum": np.minimum, "pmax": np.maximum, "maximum": np.maximum,
}  # fmt: skip
_PREFIXES: dict[str, Callable[..., Any]] = {"-": np.negative, "+": np.positive, "!": np.logical_not}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power,
    "%/%": np.floor_divide, "//": np.floor_divide, "%%": np.mod, "%": np.mod, "<": np.less,
    "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal,
    "!=": np.not_equal, "&": np.logical_and, "|": np.logical_or,
}  # fmt: skip
FUNCTIONS = sorted({*_AS_IS, "Q", *_UNARY, *_BINARY}, key=str.casefold)
_TERMS_ALONE = (*ARGUMENTS, "offset")
_TRUTH = {"TRUE": 1.0, "True": 1.0, "FALSE": 0.0, "False": 0.0}


@dataclass(frozen=True)
class Name:
    """A column's values, or with a label, whether each of them is that label."""

    name: str
    label: str | None = None


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    operands: int


Step: TypeAlias = Name | Call | float


@dataclass(frozen=True)
class Expression:
    """A column's name, or a calculation as the user wrote it."""

    text: str
    is_column: bool = True
    computed_from: tuple[str, ...] = ()  # for a column that R computed, such as I(x^2)

    @property
    def steps(self) -> tuple[Step, ...]:
        """In postfix order. Equal for expressions that differ only in spelling."""
        return (Name(self.text),) if self.is_column else _parse(self.text)[0]

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it reads."""
        return list(dict.fromkeys(step.name for step in self.steps if isinstance(step, Name)))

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
            values: Column = _evaluate(self.steps, columns)
        if not isinstance(values, Coded) and values.dtype == np.bool_:
            return Coded(values.astype(np.int8), [False, True], "categories")
        return values

    def constant(self) -> float:
        """Its value, if it reads no column."""
        with np.errstate(all="ignore"):
            return float(_evaluate(self.steps, {}))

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
    steps, as_factor = _parse(text)
    match steps:
        case [Name(name, None)]:
            return Expression(name), as_factor
    expression = Expression(text, is_column=False)
    if not expression.columns:
        raise OrdfuseError(f"{text!r} in the formula uses no column of the table.")
    return expression, as_factor


@lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[tuple[Step, ...], bool]:
    tokens = postfix(text, open_calls=True)
    # From the outside in, so that an error names the call that the user should change.
    meanings = [_meaning(token, text[:200]) for token in reversed(tokens)][::-1]
    steps: list[Step | str] = []
    as_factor = False
    for token, meaning in zip(tokens, meanings, strict=True):
        as_factor = meaning is None and (as_factor or token.text in _AS_FACTOR)
        match steps[-2:], meaning:
            case [*_, str(column)], None if token.text == "Q":
                steps[-1] = Name(column)
            case [Name(name, None), str(label)] | [str(label), Name(name, None)], Call() if (
                token.text in ("==", "!=")
            ):
                steps[-2:] = [Name(name, label), *[Call(np.logical_not, 1)] * (token.text == "!=")]
            case _, None if token.text == "Q":
                raise OrdfuseError(f"Q() takes a column's name in quotes: {text[:200]!r}.")
            case _ if meaning is not None:
                steps.append(meaning)
    for step in steps:
        if isinstance(step, str):
            raise OrdfuseError(
                f"The text {step!r} can only be compared with a column, by == or !=."
            )
    return tuple(step for step in steps if not isinstance(step, str)), as_factor


def _meaning(token: Token, text: str) -> Step | str | None:
    """None for a call that computes nothing."""
    match token:
        case Token("word", word) if word in _TRUTH:
            return _TRUTH[word]
        case Token("word" | "quoted", name):
            return Name(name)
        case Token("number", digits) if math.isfinite(float(digits)):
            return float(digits)
        case Token("text", quoted):
            with suppress(SyntaxError, ValueError):  # an escape that means nothing
                return str(ast.literal_eval(quoted))
        case Token("sign", sign, 1) if sign in _PREFIXES:
            return Call(_PREFIXES[sign], 1)
        case Token("sign", sign, 2) if sign in _OPERATORS:
            return Call(_OPERATORS[sign], 2)
        case Token("call", name, operands):
            return _function(re.sub(r"^(np|numpy|math)\.", "", name), operands, text)
    raise OrdfuseError(
        f"{token.text[:50]!r} is not allowed in {text!r}. A formula takes column names, "
        f"arithmetic, comparisons and, without named arguments, {', '.join(FUNCTIONS)}."
    )


def _function(name: str, operands: int, text: str) -> Call | None:
    if name in _TERMS_ALONE:
        raise OrdfuseError(f"{name}() can only be a term of its own, on the right of ~: {text!r}.")
    if name not in FUNCTIONS:
        raise OrdfuseError(
            f"A formula cannot call {name!r}.{suggestion(name, FUNCTIONS)} Write powers "
            "as I(x^2), and anything else as a column of the table. The functions are "
            f"{', '.join([*FUNCTIONS, *_TERMS_ALONE])}."
        )
    if operands == 1 and name in (*_AS_IS, "Q"):
        return None
    if function := {1: _UNARY, 2: _BINARY}.get(operands, {}).get(name):
        return Call(function, operands)
    hint = [" For another reference level, use ", Mention("reference"), "."] * (name in _AS_FACTOR)
    raise OrdfuseError(f"{name}() does not take these arguments: {text!r}.", *hint)


def _evaluate(steps: tuple[Step, ...], columns: Mapping[str, Column]) -> Any:
    stack: list[Any] = []
    for step in steps:
        match step:
            case Name(name, None):
                stack.append(as_numbers(name, columns[name]))
            case Name(name, str(label)):
                stack.append(_has_level(name, columns[name], label))
            case Call(function, operands):
                arguments = [np.asarray(each, dtype=np.float64) for each in stack[-operands:]]
                result = function(*arguments)
                # A comparison would turn an undefined value, such as log(-1), into a plain False.
                undefined = np.isnan(arguments[0]) | np.isnan(arguments[-1])
                if undefined.any():
                    result = np.where(undefined, np.nan, result)
                stack[-operands:] = [result]
            case _:
                stack.append(step)
    return stack[0]


def _has_level(name: str, column: Column, label: str) -> Any:
    if not isinstance(column, Coded):
        raise OrdfuseError(f"{name!r} is numeric, so it cannot equal the text {listing([label])}.")
    return column.codes == positions([label], column.levels)[0]
