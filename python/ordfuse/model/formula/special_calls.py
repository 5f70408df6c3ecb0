"""A formula's calls that give no one column: bases, `offset`, `cbind`, `Surv` and `strata`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ordfuse.errors import OrdfuseError, suggestion
from ordfuse.model.formula.bases import ARGUMENTS, Argument, BasisCall
from ordfuse.model.formula.expression import Expression, read_call
from ordfuse.model.syntax import split_call

_SEVERAL = ("knots", "Boundary.knots")
_TRUTH = {"TRUE": True, "True": True, "T": True, "FALSE": False, "False": False, "F": False}


@dataclass(frozen=True)
class Times:
    exit: Expression
    entry: Expression | None = None

    @property
    def expressions(self) -> list[Expression]:
        return [*filter(None, [self.entry]), self.exit]


def read_surv(text: str) -> tuple[Times, Expression] | None:
    """The times and the event, if this is a call of `Surv`. Its arguments have R's names."""
    function, arguments = split_call(text)
    if function != "Surv":
        return None
    names = {2: ["time", "event"], 3: ["time", "time2", "event"]}.get(len(arguments), [])
    given = {name: value for name, value in arguments if name in names}
    unnamed = (value for name, value in arguments if not name)
    given |= zip([name for name in names if name not in given], unnamed, strict=False)
    if not names or len(given) < len(names):
        raise OrdfuseError(
            f"Write Surv(time, event) or Surv(entry, exit, event), and not {text[:200]}. Only "
            "censoring on the right can be fitted."
        )
    *times, event = (_number(given[name]) for name in names)
    return Times(*times[::-1]), event


def read_strata(text: str) -> list[Expression]:
    """The arguments, if this is a call of `strata`."""
    function, arguments = split_call(text)
    return [read_call(value)[0] for _, value in arguments] if function == "strata" else []


def read_basis(text: str) -> tuple[Expression, BasisCall] | None:
    """The number behind `ns(age, 3)` or the like, and the rest of the call."""
    called, arguments = split_call(text)
    if (function := next((name for name in ARGUMENTS if name == called), None)) is None:
        return None
    (keyword, number), *rest = arguments
    names = ARGUMENTS[function]
    given = {name.replace("boundary_", "Boundary."): value for name, value in rest if name}
    for name in (given.keys() | {keyword}) - {*names, "", "x"}:
        hint = suggestion(name, names) or f" It has {', '.join(names)}."
        raise OrdfuseError(f"{function}() has no argument {name!r}.{hint}")
    unnamed = [value for name, value in rest if not name]
    given |= zip([x for x in names if x not in given and x != "raw"], unnamed, strict=False)
    if len(given) < len(rest) or keyword not in ("", "x"):
        raise OrdfuseError(f"{function}() does not take these arguments: {text!r}.")
    constants = tuple((x, _constant(x, given[x], text)) for x in names if x in given)
    return _number(number), BasisCall(text, function, constants)


def read_numbers(text: str, function: str, count: int) -> list[Expression] | None:
    """The arguments, if this is a call of that function."""
    name, arguments = split_call(text)
    if name != function:
        return None
    if len(arguments) != count:
        raise OrdfuseError(f"{function}() takes {count} here, and {text!r} has {len(arguments)}.")
    return [_number(value) for _, value in arguments]


def _number(text: str) -> Expression:
    expression, as_factor = read_call(text)
    if as_factor:
        raise OrdfuseError(f"{text} is a factor, and a number is needed here.")
    return expression


def _constant(name: str, value: str, text: str) -> Argument:
    if value in _TRUTH and name not in (*_SEVERAL, "df", "degree"):
        return (_TRUTH[value],)
    function, items = split_call(value)
    parts = [part for _, part in items] if function == "c" and name in _SEVERAL else [value]
    expressions = [Expression(part, is_column=False) for part in parts]
    if not any(each.columns for each in expressions):
        numbers = tuple(each.constant() for each in expressions)
        if np.isfinite(numbers).all():
            return numbers
    wanted = "numbers, as in c(30, 50)" if name in _SEVERAL else "one constant"
    raise OrdfuseError(f"In {text}, {name} must be {wanted}, and not {value}.")
