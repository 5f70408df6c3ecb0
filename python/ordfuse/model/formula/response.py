"""A transformed response, such as log(price), and the way back to its own units.

A quantile passes through any nesting of increasing functions. A mean passes only through a change
of unit and one logarithm, by Duan's smearing.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np

from ordfuse.errors import OrdfuseError
from ordfuse.model.formula.expression import Call, Name, Step, logarithm, read_call

_Inverse: TypeAlias = Callable[[Any], Any]  # of an array or a series
_CALL = re.compile(r"[\w.]+\((.*?)(?:,\s*[\d.]+\s*)?\)", re.DOTALL)
_LOG_OF_BASE: dict[object, float] = {np.log: 1.0, np.log2: math.log(2), np.log10: math.log(10)}
_CURVES: dict[object, _Inverse] = {
    np.sqrt: lambda y: np.maximum(y, 0) ** 2,
    np.arcsinh: np.sinh,
    np.exp: np.log,
    np.expm1: np.log1p,
}


@dataclass(frozen=True)
class Undoing:
    """One increasing function, undone."""

    inverse: _Inverse
    is_linear: bool = False
    log_of_base: float | None = None  # if it is a logarithm


@lru_cache(maxsize=128)
def undoings(response: str) -> tuple[Undoing, ...] | None:
    """The inverses of an increasing function of one column, outermost first; otherwise None."""
    stack: list[float | tuple[Undoing, ...]] = []  # for the column, what has been done to it
    for step in _steps(response):
        if not isinstance(step, Call):
            if isinstance(step, Name) and step.label is not None:
                return None
            stack.append(() if isinstance(step, Name) else step)
            continue
        operands = stack[-step.operands :]
        done = [each for each in operands if isinstance(each, tuple)]
        if not done:
            with np.errstate(all="ignore"):
                stack[-step.operands :] = [float(step.function(*operands))]
        elif len(done) == 1 and (undoing := _undoing(step.function, operands)):
            stack[-step.operands :] = [(undoing, *done[0])]
        else:
            return None
    return stack[0] if isinstance(stack[0], tuple) else None


@lru_cache(maxsize=128)
def logged(response: str) -> tuple[str, float] | None:
    """What the response is the logarithm of, and the natural logarithm of the base.

    None also for log(y + 1), since a percentage of y + 1 would pass for one of y.
    """
    *inner, last = _steps(response)
    if not isinstance(last, Call) or not (call := _CALL.fullmatch(response)):
        return None
    base = _undoing(last.function, [(), *inner[-1:]][: last.operands])
    shifted = any(isinstance(x, Call) and x.function in (np.add, np.subtract) for x in inner)
    if base is None or base.log_of_base is None or shifted or last.function is np.log1p:
        return None
    is_named_log = "log" in response.split("(")[0]
    return (call[1].strip().strip("`"), base.log_of_base) if is_named_log else None


def log_to_undo(response: str) -> float | None:
    """The natural logarithm of the base, if the response is the log of a line in one column."""
    steps = undoings(response)
    return steps[0].log_of_base if steps and all(x.is_linear for x in steps[1:]) else None


def _steps(response: str) -> tuple[Step, ...]:
    """The steps of its text, since R sends a column that it has computed and named "log(price)"."""
    try:
        return read_call(response)[0].steps if _CALL.fullmatch(response) else (Name(response),)
    except OrdfuseError:  # a function that only R knows, or a column with brackets in its name
        return (Name(response, "unknown"),)


def _undoing(function: object, operands: Sequence[object]) -> Undoing | None:
    """The inverse of one call, whose operands are constants and, as a tuple, the column."""
    match operands:
        case [_] if function in _LOG_OF_BASE:
            return _exponential(_LOG_OF_BASE[function])
        case [_] if function is np.log1p:
            return Undoing(np.expm1, log_of_base=1.0)
        case [_] if function in _CURVES:
            return Undoing(_CURVES[function])
        case [_, float(base)] if function is logarithm and base > 1:
            return _exponential(math.log(base))
        case [_, float(power)] if function is np.power and 0 < power < 1:
            return Undoing(lambda y: np.maximum(y, 0) ** (1 / power))
        case [_, float(shift)] | [float(shift), _] if function is np.add:
            return Undoing(partial(np.add, -shift), is_linear=True)
        case [_, float(shift)] if function is np.subtract:
            return Undoing(partial(np.add, shift), is_linear=True)
        case [_, float(size)] | [float(size), _] if function is np.multiply and size > 0:
            return Undoing(lambda y: y / size, is_linear=True)
        case [_, float(size)] if function is np.divide and size > 0:
            return Undoing(partial(np.multiply, size), is_linear=True)
    return None


def _exponential(log_of_base: float) -> Undoing:
    return Undoing(lambda y: np.exp(y * log_of_base), log_of_base=log_of_base)
