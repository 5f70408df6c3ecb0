"""A spline or polynomial as one curve, and as one line of a summary."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Floats
from ordfuse.model.levels.variables import Numeric
from ordfuse.model.terms import Term
from ordfuse.presentation import Document, formats
from ordfuse.results.fitted import Fitted
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import after_selection, factors, hypotheses

_POINTS = 100


def drawable(spec: ModelSpec) -> dict[str, tuple[Term, Numeric]]:
    """The curves that no other term changes."""
    alone = (x for x in spec.terms if x.kind == "curve" and x.name not in spec.overlapping)
    return {
        term.name: (term, number)
        for term in alone
        if term.width and isinstance(number := term.variables[0], Numeric)
    }


def of_regression(fit: RegressionRecord, level: float) -> pd.DataFrame:
    holds = not fit.is_conditional
    return _table(fit, fit.spec, lambda x: factors.contrasts(lambda: fit, x, level, holds))


def of_fused(fit: FusedRecord, level: float) -> pd.DataFrame:
    return _table(fit, fit.merged_spec, lambda x: after_selection.contrasts(fit, x, level))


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


def _table(fit: Fitted, spec: ModelSpec, tested: Callable[[Floats], Any]) -> pd.DataFrame:
    names, values, matrices = list[str](), [np.empty(0)], [np.empty((0, spec.columns))]
    for name, (term, number) in drawable(spec).items():
        grid, matrix, _ = along(term, number, spec)
        names += [name] * len(grid)
        values.append(grid)
        matrices.append(matrix)
    found = tested(np.vstack(matrices))
    table = pd.DataFrame({"term": pd.Series(names, dtype=str), "value": np.concatenate(values)})
    table["effect"] = found["estimate"]
    table[factors.INTERVAL] = np.column_stack([found[end] for end in factors.INTERVAL])
    return fit.scale.with_effects_shown(table)


def lines(fit: RegressionRecord | FusedRecord) -> Document:
    """A test of each term that has a curve, in place of its coefficients."""
    spec = fit.coef_spec
    rows = [(x.name, *test(fit, x)) for x in spec.terms if x.has_curve and x.width]
    if not rows:
        return Document()
    table = pd.DataFrame(rows, columns=["curve", "df", "p"])
    document = Document().table(table, formats={"df": formats.count, "p": formats.p_value})
    advice = 'A curve is tested as a whole. The plot "curves" shows its shape.'
    return document.paragraphs([advice] if drawable(spec) else [])


def test(fit: RegressionRecord | FusedRecord, term: Term) -> tuple[float, float]:
    """The degrees of freedom and the p-value of a curve as a whole."""
    try:
        tested = fit.reported if isinstance(fit, FusedRecord) else fit
        row = hypotheses.term_tests(tested, [term.name]).iloc[0]
    except OrdfuseError:  # the summary says elsewhere why there are no errors
        return term.width, math.nan
    return row["df"], math.nan if tested.estimate.shrunken else row["p_value"]
