"""A spline or polynomial as one curve, and as one line of a summary."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Floats
from ordfuse.model.levels.variables import Numeric
from ordfuse.model.terms import Term
from ordfuse.presentation import Document, formats
from ordfuse.results.estimates import INTERVAL
from ordfuse.results.fusion import ModelRecord
from ordfuse.statistics import hypotheses

_POINTS = 100


def drawable(spec: ModelSpec) -> dict[str, tuple[Term, Numeric]]:
    """The curves that no other term changes."""
    alone = (x for x in spec.terms if x.kind == "curve" and x.name not in spec.overlapping)
    return {
        term.name: (term, number)
        for term in alone
        if term.width and isinstance(number := term.variables[0], Numeric)
    }


def along(
    term: Term, number: Numeric, spec: ModelSpec, grid: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Values, the weights that compare each with the curve's origin, and the weights there."""
    assert number.basis is not None
    grid = np.linspace(number.low, number.high, _POINTS) if grid is None else grid
    values = np.union1d(grid, np.array([number.origin]))
    matrix = np.zeros((len(values), spec.columns))
    matrix[:, term.columns] = np.transpose(number.basis.columns(values))
    at_origin = matrix[values == number.origin][0]
    return values, matrix - at_origin, at_origin


def table(fit: ModelRecord, level: float) -> pd.DataFrame:
    spec = fit.coef_spec
    names, values, matrices = list[str](), [np.empty(0)], [np.empty((0, spec.columns))]
    for name, (term, number) in drawable(spec).items():
        grid, matrix, _ = along(term, number, spec)
        names += [name] * len(grid)
        values.append(grid)
        matrices.append(matrix)
    effects = fit.estimates.effects(np.vstack(matrices), level)
    points = pd.DataFrame({"term": pd.Series(names, dtype=str), "value": np.concatenate(values)})
    points[["effect", *INTERVAL]] = effects[["estimate", *INTERVAL]]
    return fit.scale.with_effects_shown(points)


def lines(fit: ModelRecord) -> Document:
    """A test of each term that has a curve, in place of its coefficients."""
    spec = fit.coef_spec
    rows = [(x.name, *test(fit, x)) for x in spec.terms if x.has_curve and x.width]
    if not rows:
        return Document()
    tests = pd.DataFrame(rows, columns=["curve", "df", "p"])
    document = Document().table(tests, formats={"df": formats.count, "p": formats.p_value})
    advice = 'A curve is tested as a whole. The plot "curves" shows its shape.'
    return document.paragraphs([advice] if drawable(spec) else [])


def test(fit: ModelRecord, term: Term) -> tuple[float, float]:
    """The degrees of freedom and the p-value of a curve as a whole."""
    try:
        row = hypotheses.term_tests(fit.estimates, [term.name]).iloc[0]
    except OrdfuseError:  # the summary says elsewhere why there are no errors
        return term.width, math.nan
    return row["df"], row["p_value"] if fit.estimates.shows_p_values else math.nan
