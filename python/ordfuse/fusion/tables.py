"""A fused fit's tables, in the user's own labels."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.checks import whole_number
from ordfuse.errors import OrdfuseError
from ordfuse.model.columns import Floats
from ordfuse.model.table import Table
from ordfuse.model.terms import Term
from ordfuse.presentation import progress
from ordfuse.regression.covariance import check_level

if TYPE_CHECKING:
    from ordfuse.fusion.fit import FusedFit

UNDECIDED = "too few rows to tell"
_INTERVAL = ["conf_low", "conf_high"]
_IQR_PER_SD = 1.349
_NOTABLE_ODDS_RATIO = 1.5
_DRAWS_PER_TICK = 8


def effects(fit: FusedFit, level: float) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    before, after = [np.empty((0, fit.spec.columns))], [np.empty((0, fit.merged_spec.columns))]
    for term, merged in fit.merging_terms:
        factor, groups = term.factors[0], merged.groups
        labels = factor.group_labels(groups)
        cells = zip(factor.levels, groups, factor.counts, strict=True)
        rows += [(term.name, name, labels[group], count) for name, group, count in cells]
        before.append(level_contrasts(term, fit.spec.columns))
        after.append(level_contrasts(merged, fit.merged_spec.columns)[list(groups)])
    table = pd.DataFrame(rows, columns=["predictor", "level", "group", "n"])
    table["level"] = pd.Series([row[1] for row in rows], dtype=object)  # whole numbers stay whole
    table["effect"] = combinations(np.vstack(after), fit.coef)
    unmerged = contrasts(fit, "unmerged", np.vstack(before), level)
    table["unmerged"] = unmerged["estimate"]
    split = fit.settings.inference == "split"
    table[_INTERVAL] = (contrasts(fit, "refit", np.vstack(after), level) if split else unmerged)[
        _INTERVAL
    ]
    if fit.settings.loss == "logistic":
        names = ["odds_ratio", "odds_ratio_unmerged", "odds_ratio_low", "odds_ratio_high"]
        table[names] = odds(table[["effect", "unmerged", *_INTERVAL]])
    return table


def boundaries(fit: FusedFit, level: float) -> pd.DataFrame:
    table, columns = _neighbours(fit)
    unmerged = contrasts(fit, "unmerged", picks(columns, fit.spec.columns), level)
    table[["unmerged", *_INTERVAL]] = unmerged[["estimate", *_INTERVAL]]
    low, high = unmerged[_INTERVAL].to_numpy().T
    small = (-fit.margin <= low) & (high <= fit.margin)
    cases = [table["kept"], small & (low <= 0) & (high >= 0), small]
    table["verdict"] = np.select(cases, ["kept", "equal", "small difference"], UNDECIDED)
    return table


def stability(fit: FusedFit, fusion: _core.Fusion, draws: int, seed: int) -> pd.DataFrame:
    draws, seed = whole_number("draws", draws, least=1), whole_number("seed", seed)
    table, columns = _neighbours(fit)
    if not columns:
        raise OrdfuseError("Stability is for boundaries between ordered levels; this fit has none.")
    kept = np.zeros(fit.spec.columns, dtype=np.int64)
    with progress("Bootstrap draws", draws) as advance:
        for first in range(0, draws, _DRAWS_PER_TICK):
            batch = min(_DRAWS_PER_TICK, draws - first)
            kept += fusion.stability(first, batch, seed)
            advance(batch)
    return table.drop(columns="step").assign(share=kept[columns] / draws)


def tidy(fit: FusedFit, level: float) -> pd.DataFrame:
    check_level(level)
    if fit.settings.inference == "split":
        return fit.refit.tidy(level)
    table = pd.DataFrame({"term": fit.coef.index, "estimate": fit.coef.to_numpy()})
    table[["std_error", "statistic", "p_value", *_INTERVAL]] = math.nan
    if fit.settings.loss == "logistic":
        table["odds_ratio"] = odds(table["estimate"])
    return table


def glance(fit: FusedFit) -> pd.DataFrame:
    settings = fit.settings
    row = {
        "nobs": fit.nobs,
        "tau": math.nan if fit.tau is None else fit.tau,
        "penalty": settings.penalty,
        "select": settings.select if settings.lam is None else "given",
        "lam": fit.lam,
        "score": fit.choice.score,
        "steps": sum(term.width for term, _ in fit.merging_terms),
        "steps_kept": sum(merged.width for _, merged in fit.merging_terms),
        "parameters": fit.choice.aliased.count(False),
        "loss": fit.loss,
    }
    return pd.DataFrame([row])


def transform(fit: FusedFit, data: Any) -> Any:
    table = Table(data)
    merged_columns = {}
    for _, merged in fit.merging_terms:
        factor, groups = merged.factors[0], merged.groups
        columns, complete = fit.spec.complete_columns(table, factor.expression.columns)
        codes = np.full(len(complete), -1)
        codes[complete] = np.array(groups)[
            factor.encode(factor.expression.evaluate(columns), groups)
        ]
        labels = pd.Index(factor.group_labels(groups))
        merged_columns[factor.name] = pd.Categorical.from_codes(codes, labels, merged.steps)
    return table.with_columns(merged_columns)


def contrasts(fit: FusedFit, model: str, matrix: Floats, level: float) -> pd.DataFrame:
    """Estimates and intervals from `fit.unmerged` or `fit.refit`, NaN where it has none."""
    check_level(level)
    table = pd.DataFrame(math.nan, range(len(matrix)), ["estimate", *_INTERVAL])
    try:
        regression = getattr(fit, model)
        table["estimate"] = combinations(matrix, regression.coef)
        estimable = ~matrix[:, regression.aliased].any(axis=1)
        table.loc[estimable] = regression.contrasts(matrix, level).loc[estimable, table.columns]
    except OrdfuseError:
        pass  # the summary gives the reason
    table.loc[~matrix.any(axis=1)] = 0.0
    return table


def summed_loss(fit: FusedFit) -> float:
    """From the fit's own coefficients, which ridge and monotone steps keep off the refit's."""
    if fit.settings.loss == "quantile":
        return fit.refit.loss
    frame = fit.estimating_frame
    linear = fit.merged_spec.build_design(frame.values, frame.rows).times(np.array(fit.choice.coef))
    if fit.settings.loss == "squared":
        losses = (frame.response - linear) ** 2
    else:
        losses = np.logaddexp(0, (1 - 2 * frame.response) * linear)
    return float(losses.sum() if frame.weights is None else losses @ frame.weights)


def equivalence_margin(fit: FusedFit) -> float:
    """A third of the residuals' standard deviation, measured so that outliers do not count."""
    if fit.settings.loss == "logistic":
        return math.log(_NOTABLE_ODDS_RATIO)
    residuals, weights = fit.residuals.to_numpy(), fit.frame.weights
    order = np.argsort(residuals)
    shares = np.cumsum(np.ones(len(order)) if weights is None else weights[order])
    low, high = residuals[order[np.searchsorted(shares, shares[-1] * np.array([0.25, 0.75]))]]
    typical = float(np.average(np.abs(residuals), weights=weights))
    # Where most residuals are equal, their quartiles differ by no more than rounding or spreading.
    return (
        float(high - low) / _IQR_PER_SD if not fit.choice.point_mass and high > low else typical
    ) / 3


def picks(columns: list[int], width: int) -> Floats:
    """The contrasts that each pick one coefficient."""
    matrix = np.zeros((len(columns), width))
    matrix[np.arange(len(columns)), columns] = 1
    return matrix


def odds(log_odds: Any) -> Floats:
    """Logistic effects as odds ratios."""
    with np.errstate(over="ignore"):
        return np.exp(np.asarray(log_odds, dtype=np.float64))


def level_contrasts(term: Term, columns: int) -> Floats:
    """Each level's effect against the first, as a row of weights on the coefficients."""
    matrix = np.zeros((term.width + 1, columns))
    matrix[1:, term.columns] = (np.tri if term.steps else np.eye)(term.width)
    return matrix


def combinations(matrix: Floats, coef: pd.Series[float]) -> Floats:
    """`matrix @ coef`, NaN only in the rows that use an aliased coefficient."""
    aliased = coef.isna().to_numpy()
    values = (matrix * np.where(aliased, 0, coef)).sum(axis=1)  # equal rows give equal bits
    return np.where(matrix[:, aliased].any(axis=1), math.nan, values + 0.0)


def _neighbours(fit: FusedFit) -> tuple[pd.DataFrame, list[int]]:
    """The ordinals' boundaries, and their columns in the unmerged design."""
    rows, columns, coef = [], [], fit.coef.to_numpy()
    for term, merged in fit.merging_terms:
        if term.name in fit.settings.merge_nominal:
            continue  # its neighbours were chosen by the data, which no interval here allows for
        levels, groups = term.factors[0].levels, merged.groups
        for at in range(term.width):
            kept = groups[at] != groups[at + 1]
            step = coef[merged.columns.start + groups[at]] if kept else 0.0
            rows.append((term.name, levels[at], levels[at + 1], kept, step))
            columns.append(term.columns.start + at)
    table = pd.DataFrame(
        rows, columns=["predictor", "lower", "upper", "kept", "step"], dtype=object
    )
    return table.astype({"predictor": str, "kept": bool, "step": float}), columns
