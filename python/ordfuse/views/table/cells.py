"""One model's cells, in a row for each predictor and each level."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from ordfuse.model import ModelSpec
from ordfuse.model.terms import Term
from ordfuse.presentation import formats
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.results.groups import groups_of
from ordfuse.results.levels import has_levels
from ordfuse.statistics.averages import averages, what_is_averaged
from ordfuse.views import curves, fusion_caveats
from ordfuse.views.factors import levels_of
from ordfuse.views.scorecard import shortened
from ordfuse.views.table import counts
from ordfuse.views.table.models import Model
from ordfuse.views.table.style import STARS, Style

Key: TypeAlias = tuple[str, str | None]  # a predictor, and its level or None for its own row

MOST_LEVELS = 30  # a factor with more has a row for each group, as has a number with found cuts
_WORDS = {"reference": "Reference", "dropped": ""}


@dataclass(frozen=True)
class Entry:
    effect: str = ""
    p: str = ""
    counts: Mapping[str, str] = field(default_factory=dict)  # by heading
    average: str = ""


def entries(model: Model, style: Style) -> dict[Key, Entry]:
    fit, rating, found = model.fit, model.rating, dict[Key, Entry]()
    acting = fusion_caveats.still_acting(fit) if isinstance(fit, FusedRecord) else {}
    has_intercept = any(term.kind == "intercept" for term in fit.coef_spec.terms)
    for name, lines in rating[rating["role"] != "other"].groupby("predictor", sort=False):
        predictor, role = str(name), lines["role"].iloc[0]
        if role == "baseline":
            if not (has_intercept and (style.intercept or len(rating) == 1)):
                continue
        elif style.predictors is not None and predictor not in style.predictors:
            continue
        record = fit if model.reduced is None else model.reduced[predictor]
        terms = {term.name: term for term in record.coef_spec.terms}
        gone = "Only in corners" if predictor in acting else "Dropped out"
        found[predictor, None] = Entry(gone * (role == "dropped" and model.reduced is None))
        if role in ("curve", "column") and terms[predictor].has_curve:
            df, p_value = curves.test(record, terms[predictor])
            curve = f"Curve, {formats.count(df)} df" + _stars(p_value) * style.has_stars
            found[predictor, None] = Entry(curve, p_cell(p_value))
            continue
        effects = (_coefficients if style.has_stars else _effects)(record, lines, style.digits)
        cells = [_WORDS.get(x, cell) for x, cell in zip(lines["role"], effects, strict=True)]
        shown = list(zip(cells, map(p_cell, lines["p_value"]), strict=True))
        if predictor in fit.spec.factors:
            is_averaged = (
                style.has_averages(predictor) and model.reduced is None and role != "dropped"
            )
            means = _averages(fit, predictor, style) if is_averaged else None
            sizes = fit.spec.factors[predictor].all_counts
            for label, codes, line in _levels(terms[predictor], record.coef_spec, lines):
                if n := sum(sizes[code] for code in codes):
                    tally = {"n": formats.count(n)} | counts.of_levels(fit, predictor, codes)
                    # A corner may cut a group, whose levels then have no one average.
                    mean, *others = {means[code] for code in codes} if means else [""]
                    found[predictor, label] = Entry(*shown[line], tally, "" if others else mean)
        elif role == "corner" or (role == "column" and terms[predictor].kind == "interaction"):
            for label, n, pair in zip(lines["group"], lines["n"], shown, strict=True):
                tally = {} if n is pd.NA else {"n": formats.count(n)}
                if tally or role != "corner":  # a corner's further lines only say where it holds
                    found[predictor, None if label == predictor else label] = Entry(*pair, tally)
        else:
            found[predictor, None] = Entry(shown[0][0] or "Dropped out", shown[0][1])
    return found


def _levels(
    term: Term, spec: ModelSpec, lines: pd.DataFrame
) -> list[tuple[str, Sequence[int], int]]:
    """A factor's rows in the declared order: each one's label, its codes, and its group's line."""
    factor = spec.factors[term.name]
    if factor.search or len(factor.observed) > MOST_LEVELS:
        if (lines["role"] == "dropped").any():
            return []
        labels = lines["group"]
        if has_levels(term, spec):
            levels = levels_of(term, spec)
            labels = labels.map(dict(zip(levels.labels, levels.short_labels, strict=True)))
        return list(zip(map(shortened, labels), lines["codes"], range(len(lines)), strict=True))
    line_of = {code: line for line, codes in enumerate(lines["codes"]) for code in codes}
    places = [*factor.observed, *[len(factor.declared)] * len(factor.off_scale)]
    codes = sorted(line_of, key=lambda code: (places[code], code))
    return [(str(factor.all_levels[code]), [code], line_of[code]) for code in codes]


def _effects(fit: ModelRecord, lines: pd.DataFrame, digits: int | None) -> list[str]:
    """Each effect of one predictor with its interval, all with the same decimals."""
    scale, values = fit.scale, lines[["estimate", "conf_low", "conf_high"]].to_numpy()
    in_percent = lines["is_change"].to_numpy() & (scale.percent_of is not None)
    is_ratio = scale.ratio_of is not None
    values = np.where((in_percent | is_ratio)[:, None], scale.shown(values), values)
    if digits is None:
        digits = formats.paper_decimals(values[~lines["role"].isin(_WORDS)].tolist(), is_ratio)
    rows = zip(values.tolist(), in_percent.tolist(), strict=True)
    return [formats.with_interval(row, digits, is_ratio, "%" * unit) for row, unit in rows]


def _coefficients(fit: ModelRecord, lines: pd.DataFrame, digits: int | None) -> list[str]:
    """Each with its stars and its standard error, of which the least has two digits or more."""
    errors, has_error = np.full(len(lines), np.nan), lines["conf_low"].notna().to_numpy()
    if has_error.any():
        errors[has_error] = fit.estimates.std_errors(np.vstack(list(lines["weights"][has_error])))
    if digits is None:
        sizes = errors[errors > 0] if (errors > 0).any() else lines["estimate"].abs()
        least = min((x for x in sizes if x > 0), default=1.0)
        digits = max(formats.decimals(least, 2), min(formats.decimals(least, 4), 3))

    def shown(value: float) -> str:
        return formats.with_interval([value, math.nan, math.nan], digits, is_ratio=False)

    rows = zip(lines["estimate"], lines["p_value"], errors, strict=True)
    return [shown(x) + _stars(p) + (f" ({shown(se)})" if se > 0 else "") for x, p, se in rows]


def _stars(p_value: float) -> str:
    return "*" * sum(p_value < limit for limit in STARS)


def average_unit(fit: ModelRecord) -> tuple[str, int]:
    """The heading of the standardised figures, and the factor by which they are shown."""
    kind = what_is_averaged(fit).partition(" ")[0]
    if kind == "risk":
        return "Standardised risk, %", 100
    if kind == "rate" and counts.time_name(fit.spec):
        per = counts.rate_per(fit) if counts.of_all(fit) else 1
        return f"Standardised rate{counts.per_words(per)}", per
    return f"Standardised {kind}", 1


def _averages(fit: ModelRecord, name: str, style: Style) -> list[str]:
    """Each level's standardised risk, rate or mean, with its interval."""
    time = style.time if fit.spec.survival else None
    table, groups = averages(fit, name, style.level, time), groups_of(fit, name)
    assert groups is not None
    rows = (average_unit(fit)[1] * table[["average", "conf_low", "conf_high"]]).to_numpy().tolist()
    digits = formats.paper_decimals(rows, is_ratio=False)
    return [formats.with_interval(rows[at], digits, is_ratio=False) for at in groups.of_level]


def p_cell(value: float) -> str:
    return "" if math.isnan(value) else formats.p_value(value)
