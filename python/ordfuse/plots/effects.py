"""The numbers behind the plots of effects, in one form for merged and ordinary fits."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.fusion import FusedFit
from ordfuse.fusion.tables import combinations, level_contrasts, picks
from ordfuse.model import ModelSpec
from ordfuse.model.terms import Term
from ordfuse.regression import Regression
from ordfuse.regression.covariance import check_level


def has_levels(term: Term, spec: ModelSpec) -> bool:
    """Whether this is a factor with a reference level, whose effects no other term changes."""
    uses = sum(term.name in coding.variables for coding in spec.codings)
    return term.kind in ("ordinal", "nominal") and not term.coding.full and uses == 1


def term_effects(fit: FusedFit | Regression, level: float) -> dict[str, pd.DataFrame]:
    """Per term: `label`, `estimate`, `conf_low` and `conf_high`, NaN where none would hold.

    A factor has a row for each level, the first at 0. Other terms have one for each column.
    """
    check_level(level)
    spec = fit.merged_spec if isinstance(fit, FusedFit) else fit.spec
    coef, tables = fit.coef, {}
    for term in spec.terms:
        if term.kind == "intercept" or not term.unmerged_width:
            continue
        if has_levels(term, spec):
            labels = term.factors[0].labels
            matrix = level_contrasts(term, spec.columns)[list(term.groups)]
        else:
            labels = Term(replace(term.coding, groups=None), spec.variables, 0).column_names
            own = picks(list(range(term.columns.start, term.columns.stop)), spec.columns)
            matrix = np.vstack([np.zeros(spec.columns), own])[list(term.groups[1:])]
        estimates = combinations(matrix, coef)
        table = _intervals(fit, matrix, level).where(pd.Series(~np.isnan(estimates)), axis=0)
        tables[term.name] = table.assign(label=labels, estimate=estimates)
    return tables


def _intervals(fit: FusedFit | Regression, matrix: Any, level: float) -> pd.DataFrame:
    try:
        split = isinstance(fit, FusedFit) and fit.settings.inference == "split"
        model = fit.refit if isinstance(fit, FusedFit) and split else fit
        if isinstance(model, Regression) and not model.conditional:
            return model.contrasts(matrix, level)[["conf_low", "conf_high"]]
    except OrdfuseError:
        pass  # the summary gives the reason
    return pd.DataFrame(np.nan, range(len(matrix)), ["conf_low", "conf_high"])
