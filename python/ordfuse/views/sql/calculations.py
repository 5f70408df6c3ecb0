"""A formula's calculations and curves in SQL. A condition is 1, 0 or NULL, as it is in Python."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import Floats, Level, positions
from ordfuse.model.formula import conditions
from ordfuse.model.formula.expression import Call, Expression, Name, logarithm
from ordfuse.model.levels.variables import Numeric
from ordfuse.views.sql.columns import Source, decimal, double


def _logarithm_to(base: int) -> str:
    """A ratio of logarithms can fall just short of a whole number, and so of a cut."""
    ratio = f"LN({{0}}) / LN({base}e0)"
    whole = f"FLOOR({ratio} + 0.5)"
    return f"CASE WHEN POWER({base}e0, {whole}) = {{0}} THEN {whole} ELSE {ratio} END"


_FUNCTIONS: dict[object, str] = {
    np.log: "LN({0})", np.log1p: "LN(1 + {0})",
    np.log2: _logarithm_to(2), np.log10: _logarithm_to(10),
    logarithm: "(LN({0}) / LN({1}))", np.exp: "EXP({0})", np.expm1: "(EXP({0}) - 1)",
    np.sqrt: "SQRT({0})", np.square: "POWER({0}, 2)", np.power: "POWER({0}, {1})",
    np.abs: "ABS({0})", np.sin: "SIN({0})", np.cos: "COS({0})", np.arcsinh: "ASINH({0})",
    np.floor: "FLOOR({0})", np.ceil: "CEIL({0})", np.negative: "(-{0})", np.positive: "{0}",
    np.add: "({0} + {1})", np.subtract: "({0} - {1})", np.multiply: "({0} * {1})",
    # A condition is an integer, and some databases would divide it as one.
    np.divide: "(1e0 * {0} / {1})", np.floor_divide: "FLOOR(1e0 * {0} / {1})",
    np.mod: "({0} - {1} * FLOOR(1e0 * {0} / {1}))",
    # Databases round a half away from zero, and their LEAST passes over a NULL.
    np.round: "CASE WHEN {0} - FLOOR({0}) = 0.5 THEN 2 * FLOOR({0} / 2e0 + 0.5) "
    "ELSE FLOOR({0} + 0.5) END",
    np.minimum: "CASE WHEN {0} < {1} THEN {0} WHEN {0} >= {1} THEN {1} END",
    np.maximum: "CASE WHEN {0} > {1} THEN {0} WHEN {0} <= {1} THEN {1} END",
    np.logical_not: "CAST({0} = 0 AS INT)",
    np.logical_and: "CAST({0} <> 0 AND {1} <> 0 AS INT)",
    np.logical_or: "CAST({0} <> 0 OR {1} <> 0 AS INT)",
}  # fmt: skip
_SIGNS = {function: sign.replace("==", "=") for sign, function in conditions.COMPARISONS.items()}
_LONGEST = 1_000_000  # characters; a function that repeats its operand doubles it at each nesting
_HIGHEST_DEGREE = 15  # beyond it, a sum of powers loses the ninth digit
_TERMS_PER_BRACKET = 50


def case(branches: Sequence[tuple[str, str]], otherwise: str = "NULL") -> str:
    whens = " ".join(f"WHEN {test} THEN {result}" for test, result in branches)
    ending = "" if otherwise == "NULL" else f"ELSE {otherwise}"
    return f"CASE {whens} {ending} END" if branches else otherwise


def total(terms: Sequence[str]) -> str:
    """Their sum. A database nests each +, so a long one is bracketed to stay within its depth."""
    if len(terms) <= _TERMS_PER_BRACKET:
        return " + ".join(terms) or "0e0"
    starts = range(0, len(terms), _TERMS_PER_BRACKET)
    return total([f"({total(terms[at : at + _TERMS_PER_BRACKET])})" for at in starts])


def where_present(source: Source, value: str) -> str:
    """A value that was computed from the source, or NULL if that is missing."""
    return value if type(source) is Source else case([(source.is_missing, "NULL")], value)


def calculation(
    expression: Expression, column: Callable[[str], Source], orders: Mapping[str, Sequence[Level]]
) -> Source:
    stack: list[Source | float] = []
    for step in expression.steps:
        match step:
            case Name(name, None):
                stack.append(column(name))
            case Name(name, str(label), sign):
                if sign in conditions.BY_ORDER and name not in orders:
                    raise refusal(expression.text, f"the model does not hold the order of {name}")
                stack.append(Source(_compared(column(name), sign, label, orders.get(name, ()))))
            case Call(function, count):
                stack[-count:] = [_applied(function, stack[-count:])]
            case float():
                stack.append(step)
        if isinstance(stack[-1], Source) and len(stack[-1].sql) > _LONGEST:
            raise refusal(expression.text, "it is nested too deeply")
    assert isinstance(stack[0], Source)  # an expression reads some column
    return stack[0]


def refusal(what: str, reason: str) -> OrdfuseError:
    return OrdfuseError(
        f"{what[:200]} cannot be written as SQL: {reason}. Compute it as a column of the table, "
        "and fit the model on that."
    )


def _compared(column: Source, sign: str, label: str, order: Sequence[Level]) -> str:
    if sign not in conditions.BY_ORDER:
        equal, unequal = ("1", "0") if sign == "==" else ("0", "1")
        return case([(column.is_missing, "NULL"), (column.is_among([label]), equal)], unequal)
    holds = conditions.COMPARISONS[sign](np.arange(len(order)), positions([label], list(order))[0])
    sides = {x: [y for y, z in zip(order, holds, strict=True) if z == x] for x in (1, 0)}
    return case([(column.is_among(levels), str(x)) for x, levels in sides.items() if levels])


def _applied(function: conditions.Function, operands: list[Source | float]) -> Source | float:
    if all(isinstance(x, float) for x in operands):
        with np.errstate(all="ignore"):
            return float(function(*operands))
    # A column meets a fraction in its own type, so that a short float can equal it.
    has_fraction = any(isinstance(x, float) and x % 1 for x in operands)
    as_stored = has_fraction and (function in _SIGNS or function is conditions.is_in)
    first, *others = texts = [
        where_present(x, x.number if as_stored else x.double)
        if isinstance(x, Source)
        else (
            f"({number})" if (number := (decimal if as_stored else double)(x))[0] == "-" else number
        )
        for x in operands
    ]
    if function in _SIGNS:
        return Source(f"CAST({first} {_SIGNS[function]} {others[0]} AS INT)")
    if function is conditions.is_in:
        return Source(case([(f"{first} IN ({', '.join(others)})", "1")], "0"))
    if function is conditions.any_true:
        return Source(case([(f"1 IN ({', '.join(texts)})", "1")], "0"))
    return Source(_FUNCTIONS[function].format(*texts))


def curve(number: Numeric, source: Source, coef: Floats) -> str:
    """A basis times its coefficients, as a polynomial between each two knots."""
    basis = number.basis
    assert basis is not None
    if basis.degree > _HIGHEST_DEGREE:
        raise refusal(number.name, f"its degree is above {_HIGHEST_DEGREE}")

    def piece(low: float, high: float, degree: int) -> str:
        """In powers of a variable that runs from -1 to 1, which keeps their digits."""
        fitted = Chebyshev.interpolate(lambda x: coef @ basis.columns(x), degree, [low, high])
        powers = np.asarray(fitted.convert([low, high], Polynomial).coef, np.float64)
        x = f"({source.double} - {double((low + high) / 2)}) / {double((high - low) / 2)}"
        return total([double(c) + f" * POWER({x}, {k})" * (k > 0) for k, c in enumerate(powers)])

    ends = sorted(set(basis.knots)) or [number.low, max(number.high, number.low + 1e-9)]
    pieces = [(*pair, basis.degree) for pair in pairwise(ends)]
    if basis.function == "ns":  # which is a line beyond its outer knots
        span = ends[-1] - ends[0]
        pieces = [(ends[0] - span, ends[0], 1), *pieces, (ends[-1], ends[-1] + span, 1)]
    branches = [(source.is_below(each[1]), piece(*each)) for each in pieces[:-1]]
    return case([(source.is_missing, "NULL"), *branches], piece(*pieces[-1]))
