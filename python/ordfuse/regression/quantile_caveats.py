"""Where the rows cannot carry a quantile: too few of them, or too many on one value."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordfuse.errors import OrdfuseError, listing
from ordfuse.model import ModelFrame
from ordfuse.model.columns import Codes, Floats
from ordfuse.model.terms import Term
from ordfuse.model.variables import Factor
from ordfuse.presentation import formats

_TAIL = 0.025
# A share of the rows on the fit, beyond those that any fit passes through, that shows a grid.
_SNAPPED = 0.05


@dataclass(frozen=True, eq=False)
class ThinLevel:
    """A level, or a combination of levels, with too few rows to bracket its quantile."""

    name: str
    rows: NDArray[np.int64]


def rows_needed(tau: float) -> int:
    """The fewest rows whose range holds their quantile with 95% confidence."""
    return math.ceil(min(math.log(_TAIL) / math.log1p(-min(tau, 1 - tau)), 1e18))


def require_rows(frame: ModelFrame, tau: float, rank: int) -> None:
    """Refuse a table with less than a row beyond the quantile for each coefficient."""
    size = _sizes(frame, np.zeros(frame.rows, dtype=np.intp))[0]
    needed = max(rows_needed(tau), math.ceil(min(rank / min(tau, 1 - tau) - 1e-6, 1e18)))
    if size < needed:
        worth = "" if size == frame.nobs else f", whose weights make them worth {size:,.0f}"
        nearer = "" if tau == 0.5 else ", or a tau nearer 0.5"
        raise OrdfuseError(
            f"too few rows lie beyond the {tau} quantile. For "
            f"{formats.counted(rank, 'coefficient')} it takes {needed:,} rows, and there are "
            f"{frame.nobs:,}{worth}. Use more rows or fewer terms{nearer}."
        )


def thin_levels(frame: ModelFrame, tau: float) -> list[ThinLevel]:
    """Of every term, counting a numeric column with two values as a factor."""
    found: dict[str, ThinLevel] = {}
    for term in frame.spec.terms:
        parts = list(_level_codes(frame, term)) if term.columns.stop > term.columns.start else []
        if not parts:
            continue
        shape = [len(names) for _, names in parts]
        cells = np.ravel_multi_index([codes for codes, _ in parts], shape)
        sizes = _sizes(frame, cells)
        for cell in np.flatnonzero((sizes > 0) & (sizes < rows_needed(tau))):
            places = zip(parts, np.unravel_index(cell, shape), strict=True)
            name = " with ".join(names[place] for (_, names), place in places)
            found[name] = ThinLevel(name, np.flatnonzero(cells == cell).astype(np.int64))
    return list(found.values())


def on_thin_levels(levels: Sequence[ThinLevel], tau: float) -> list[str]:
    """Why some estimates have no interval."""
    if not levels:
        return []
    return [
        f"Too few rows in {listing([level.name for level in levels])}: this quantile takes "
        f"{rows_needed(tau):,} in a level. Estimates that rest on such a level get no interval."
    ]


def on_ties(frame: ModelFrame, tau: float, coef: Floats) -> list[str]:
    """What tied responses do to the exact optimum."""
    response, weights = frame.response, frame.weights
    fitted = frame.sample.design.times(coef)
    rounding = 1e-10 * float(np.ptp(fitted)) + 1e-14 * np.abs(response)
    on_fit = np.abs(response - fitted) <= rounding
    repeats = np.average(on_fit, weights=weights) * frame.nobs - len(np.unique(response[on_fit]))
    if on_fit.all() or repeats - 2 * len(coef) < _SNAPPED * frame.nobs:
        return []
    if len(coef) > 1 and np.ptp(fitted) <= rounding[on_fit].min():
        value = float(response[on_fit][0])
        below, up_to = (
            float(np.average(side, weights=weights))
            for side in (response < value, response <= value)
        )
        return [point_mass_note(frame.spec.response, value, below, up_to)]
    return [
        f"{frame.spec.response} has many tied values, and the exact {tau} quantile sits on them, "
        "so estimates move in jumps."
    ]


def on_interpolation(response: str) -> str:
    """What the tests of a fit to a tied response are about."""
    return (
        f"Standard errors, p-values and intervals are those of the interpolated quantile, which "
        f"spreads each tied value of {response} over its interval. An interval is stretched "
        "where needed to hold the exact estimate too."
    )


def point_mass_note(response: str, value: float, below: float, up_to: float) -> str:
    """For a value that holds the quantile everywhere, given the shares below and up to it."""
    sides = [f"below {math.floor(100 * below) / 100}"] if below >= 0.01 else []
    sides += [f"above {math.ceil(100 * up_to) / 100}"] if up_to <= 0.99 else []
    advice = f" The fit becomes informative for tau {' or '.join(sides)}." if sides else ""
    return (
        f"{response} is {value:g} in {formats.percent(up_to - below, 0)} of rows, and that value "
        f"holds this quantile at every level, so no effect can show.{advice}"
    )


def _level_codes(frame: ModelFrame, term: Term) -> Iterator[tuple[NDArray[Any], list[str]]]:
    """For each of the term's variables that has levels, the rows' codes and the levels' names."""
    for variable in term.variables:
        name, values = variable.name, frame.values[variable.name]
        if isinstance(variable, Factor):
            groups = frame.spec.groups_of(name)
            labels = variable.labels if groups is None else variable.group_labels(groups)
            codes = values if groups is None else np.array(groups)[values]
            yield codes, [f"{name} {label}" for label in labels]
        elif ((high := values == variable.high) | (values == variable.low)).all():
            yield high.astype(np.intp), [f"{name} {end:g}" for end in (variable.low, variable.high)]


def _sizes(frame: ModelFrame, cells: Codes) -> Floats:
    """How many equally weighted rows each cell is worth."""
    if frame.weights is None or frame.frequency:
        return np.bincount(cells, frame.weights).astype(np.float64)
    weights = frame.weights / frame.weights.max()
    sums, squares = np.bincount(cells, weights), np.bincount(cells, weights**2)
    sizes: Floats = np.round(sums**2 / np.where(squares > 0, squares, 1), 6)
    return sizes
