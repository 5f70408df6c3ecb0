"""Expressions such as `log(income + 1)`: column names, constants and a fixed set of functions."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError, listing, suggestion
from ordfuse.model.data.columns import (
    Coded,
    Column,
    Flags,
    Floats,
    as_level,
    as_numbers,
    unknown_rows,
)
from ordfuse.model.formula import conditions
from ordfuse.model.formula.bases import ARGUMENTS
from ordfuse.model.limits import MAX_LEVELS
from ordfuse.model.syntax import Token, postfix, written
from ordfuse.presentation.formats import counted

_AS_FACTOR = ("C", "factor", "as.factor")
_AS_IS = ("I", *_AS_FACTOR)
_UNARY: dict[str, conditions.Function] = {
    "log": np.log, "log2": np.log2, "log10": np.log10, "log1p": np.log1p, "exp": np.exp,
    "expm1": np.expm1, "sqrt": np.sqrt, "square": np.square, "abs": np.abs, "sin": np.sin,
    "cos": np.cos, "asinh": np.arcsinh, "arcsinh": np.arcsinh, "floor": np.floor, "ceil": np.ceil,
    "ceiling": np.ceil, "round": np.round,
}  # fmt: skip


def logarithm(x: Floats, base: Floats) -> Floats:
    return np.log(x) / np.log(base)


_BINARY: dict[str, conditions.Function] = {
    "log": logarithm, "power": np.power,
    "pmin": np.minimum, "minimum": np.minimum, "pmax": np.maximum, "maximum": np.maximum,
}  # fmt: skip
_PREFIXES: dict[str, conditions.Function] = {
    "-": np.negative,
    "+": np.positive,
    "!": np.logical_not,
}
_OPERATORS: dict[str, conditions.Function] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power,
    "%/%": np.floor_divide, "//": np.floor_divide, "%%": np.mod, "%": np.mod,
    "&": np.logical_and, "|": np.logical_or, **conditions.COMPARISONS,
}  # fmt: skip
FUNCTIONS = sorted({*_AS_IS, "Q", *_UNARY, *_BINARY}, key=str.casefold)
_TERMS_ALONE = (*ARGUMENTS, "offset")
_TRUTH = {"TRUE": 1.0, "True": 1.0, "FALSE": 0.0, "False": 0.0}


@dataclass(frozen=True)
class Name:
    """A column's values, or with a label, how each of them compares with that label."""

    name: str
    label: str | None = None
    sign: str = "=="


@dataclass(frozen=True)
class Call:
    function: conditions.Function
    operands: int


Step: TypeAlias = Name | Call | float
# While parsing: a calculation, a text, or the values of c().
_Operand: TypeAlias = list[Step] | str | tuple[str | float, ...]


@dataclass(frozen=True)
class Expression:
    """A column's name, or a calculation as the user wrote it."""

    text: str
    is_column: bool = True
    computed_from: tuple[str, ...] = ()  # for a column that R computed, such as I(x^2)

    @property
    def steps(self) -> tuple[Step, ...]:
        """Its steps in postfix order, which are equal if only the spelling differs."""
        return (Name(self.text),) if self.is_column else _parse(self.text)[0]

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it reads."""
        if self.is_column:
            return [self.text]
        return list(dict.fromkeys(step.name for step in self.steps if isinstance(step, Name)))

    @property
    def written(self) -> str:
        """Its text as a formula takes it."""
        return written(self.text) if self.is_column else self.text

    @property
    def ranked(self) -> list[str]:
        """The columns that it compares with a label by their order."""
        return [x.name for x in self.steps if isinstance(x, Name) and x.sign in conditions.BY_ORDER]

    @property
    def looked_up(self) -> list[str]:
        """The columns that stand before %in%."""
        return [
            first.name
            for at, step in enumerate(self.steps)
            if isinstance(step, Call) and step.function in conditions.MEMBERSHIPS
            if isinstance(first := self.steps[at - step.operands], Name)
        ]

    @property
    def sources(self) -> list[str]:
        """The user's variables behind it. Terms that share one overlap by construction."""
        return list(self.computed_from) or self.columns

    def evaluate(self, columns: Mapping[str, Column]) -> Column:
        """Its values, in rows where none is `missing`. A condition gives False and True."""
        if self.is_column:
            return columns[self.text]
        for name in self.columns:
            if not isinstance(column := columns[name], Coded) and np.isinf(column).any():
                Expression(name).finite_range(column[~np.isnan(column)])
        values = _evaluate(self.steps, columns)
        # What is undefined, such as log(-1) > 0, stays NaN for the caller to report.
        if _is_condition(self.steps[-1]) and not np.isnan(values).any():
            return Coded(values.astype(np.int8), [False, True], "categories")
        return values

    def missing(self, columns: Mapping[str, Column], among: Flags) -> Flags:
        """Which of these rows have no value for want of one in a column. NA | TRUE has one."""
        found = np.zeros_like(among)
        for name in self.columns:
            if (gaps := unknown_rows(columns[name])) is not None:
                found |= gaps & among
        if not self.is_column and found.any():
            with_gaps = {name: columns[name][found] for name in self.columns}
            found[found] = np.isnan(_evaluate(self.steps, with_gaps))
        return found

    def constant(self) -> float:
        """Its value, if it reads no column."""
        return float(_evaluate(self.steps, {}))

    def finite_range(self, values: Floats) -> tuple[float, float]:
        """The least and greatest of its values, all of which must be finite."""
        low, high = _core.extremes(values)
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
    stack: list[_Operand] = []
    as_factor = False
    for token, meaning in zip(tokens, meanings, strict=True):
        asks_for_factor = token.text in _AS_FACTOR or (as_factor and token.text == "I")
        as_factor = meaning is None and asks_for_factor
        operands = [stack.pop() for _ in range(token.operands)][::-1]
        stack.append(_applied(token, meaning, operands, text[:200]))
    return tuple(_steps(stack[0])), as_factor


def _applied(
    token: Token, meaning: Step | str | None, operands: list[_Operand], text: str
) -> _Operand:
    match token.text, operands:
        case _, []:
            assert meaning is not None
            return meaning if isinstance(meaning, str) else [meaning]
        case "Q", [str(column)]:
            return [Name(column)]
        case "Q", _:
            raise OrdfuseError(f"Q() takes a column's name in quotes: {text!r}.")
        case sign, [[Name(name, None)], str(label)] if sign in conditions.COMPARISONS:
            return [Name(name, label, sign)]
        case sign, [str(label), [Name(name, None)]] if sign in conditions.COMPARISONS:
            return [Name(name, label, conditions.BY_ORDER.get(sign, sign))]
        case "c", _:
            return tuple(value for each in operands for value in _listed(each, text))
        case ":", _:
            return _sequence(*(_listed(each, text) for each in operands))
        case "%in%", [left, right]:
            return _membership(_steps(left), _listed(right, text))
        case _ if meaning is None:
            return operands[0]
    steps, *others = map(_steps, operands)
    assert isinstance(meaning, Call)
    steps += [*(step for each in others for step in each), meaning]
    return steps


def _steps(operand: _Operand) -> list[Step]:
    if isinstance(operand, str):
        raise OrdfuseError(f"The text {operand!r} can only be compared with a column.")
    if isinstance(operand, tuple):
        raise OrdfuseError("A list, such as c(1, 2) or 1:3, can only follow %in%.")
    return operand


def _listed(operand: _Operand, text: str) -> tuple[str | float, ...]:
    if not isinstance(operand, list):
        return (operand,) if isinstance(operand, str) else operand
    if names := [step.name for step in operand if isinstance(step, Name)]:
        raise OrdfuseError(
            f"A list in {text!r} holds the name {names[0]!r}. It takes numbers, or labels in "
            'quotes, as in x %in% c("a", "b").'
        )
    return (float(_evaluate(tuple(operand), {})),)


def _sequence(*ends: tuple[str | float, ...]) -> tuple[float, ...]:
    match ends:
        case [[float(first)], [float(last)]] if abs(last - first) < MAX_LEVELS:
            step = math.copysign(1, last - first)
            return tuple(first + step * at for at in range(int(abs(last - first)) + 1))
    raise OrdfuseError(f"In a list, : takes two numbers less than {MAX_LEVELS:,} apart.")


def _membership(left: list[Step], listed: tuple[str | float, ...]) -> list[Step]:
    numbers = [value for value in listed if not isinstance(value, str)]
    if len(numbers) == len(listed):
        return [*left, *numbers, Call(conditions.is_in, 1 + len(numbers))]
    match left:
        case [Name(name, None)]:
            labels = [Name(name, str(as_level(value))) for value in listed]
            return [*labels, Call(conditions.any_true, len(labels))]
    raise OrdfuseError("A list of labels can only be compared with a column.")


def _meaning(token: Token, text: str) -> Step | str | None:
    """A token's step or text. None for I() and the like, and for what makes or reads a list."""
    match token:
        case Token("call", "c") | Token("sign", ":" | "%in%"):
            return None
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
    advice = " For another reference level, use ", Mention("reference"), "."
    hint = advice if name in _AS_FACTOR else ()
    raise OrdfuseError(f"{name}() does not take these arguments: {text!r}.", *hint)


def _is_condition(step: Step) -> bool:
    if isinstance(step, Name):
        return step.label is not None
    return isinstance(step, Call) and step.function in conditions.LOGICAL


def _evaluate(steps: tuple[Step, ...], columns: Mapping[str, Column]) -> Floats:
    """The steps' result, with NaN where it is missing or undefined."""
    stack: list[Floats | float] = []
    for step in steps:
        match step:
            case Name(name, None):
                stack.append(as_numbers(name, columns[name]))
            case Name(name, str(label), sign):
                stack.append(conditions.compare_with_label(name, columns[name], sign, label))
            case Call(function, operands):
                arguments = [np.asarray(each, dtype=np.float64) for each in stack[-operands:]]
                with np.errstate(all="ignore"):  # the caller reports what is not finite
                    stack[-operands:] = [
                        conditions.three_valued(function, arguments)
                        if _is_condition(step)
                        else function(*arguments)
                    ]
            case float():
                stack.append(step)
    return np.asarray(stack[0])
