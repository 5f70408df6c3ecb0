"""Several models' scorecards as the rows and cells of one table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from ordfuse.model import ModelSpec
from ordfuse.model.terms import INTERCEPT, Term
from ordfuse.presentation import formats
from ordfuse.presentation.paper import Column, PaperTable, Row
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.results.levels import has_levels
from ordfuse.views import curves, fusion_caveats
from ordfuse.views.factors import levels_of
from ordfuse.views.scorecard import shortened
from ordfuse.views.table.notes import footnotes

Key: TypeAlias = tuple[str, str | None]  # a predictor, and its level or None for its own row

_MOST_WITH_P = 3
_MOST_LEVELS = 30  # a factor with more has a row for each group, as has a number with found cuts


@dataclass(frozen=True)
class Style:
    """The options of `ordfuse.table`."""

    title: str | None
    level: float
    predictors: Sequence[str] | None
    labels: Mapping[str, str]
    intercept: bool
    p_values: bool | None
    digits: int | None


@dataclass(frozen=True)
class _Entry:
    effect: str = ""
    p: str = ""
    n: str = ""


def paper(
    fits: Mapping[str, ModelRecord], ratings: Mapping[str, pd.DataFrame], style: Style
) -> PaperTable:
    entries = {name: _entries(fit, ratings[name], style) for name, fit in fits.items()}
    keys = _in_order(entries.values(), style)
    counts = [{model[key].n for model in entries.values() if key in model} - {""} for key in keys]
    shares_counts = all(len(each) <= 1 for each in counts)
    shows_p = len(fits) <= _MOST_WITH_P if style.p_values is None else style.p_values
    columns: list[tuple[Column, list[str], list[str]]] = []  # each with its cells and its totals
    if shares_counts and any(counts):
        columns.append((Column("n"), ["".join(each) for each in counts], []))
    for name, fit in fits.items():
        column = [entries[name].get(key, _Entry()) for key in keys]
        if not shares_counts:
            columns.append((Column("n", name), [entry.n for entry in column], []))
        effect = {"effect": "difference"}.get(fit.scale.effect, fit.scale.effect)
        heading = f"{effect.capitalize()} ({100 * style.level:g}% CI)"
        columns.append((Column(heading, name), [entry.effect for entry in column], _totals(fit)))
        if shows_p and any(entry.p for entry in column):
            columns.append((Column("p", name), [entry.p for entry in column], []))
    rows = [
        Row(
            style.labels.get(predictor, predictor) if level is None else level,
            [cells[at] for _, cells, _ in columns],
            "variable" if level is None else "level",
        )
        for at, (predictor, level) in enumerate(keys)
    ]
    for at, label in enumerate(("Rows", "Test of fit, p")):
        if any(cells := ["".join(totals[at : at + 1]) for *_, totals in columns]):
            rows.append(Row(label, cells, "total"))
    responses = dict.fromkeys(fit.response_as(style.labels) for fit in fits.values())
    title = f"Regression of {' and '.join(responses)}" if style.title is None else style.title
    shown = {predictor for predictor, _ in keys}
    printed = {name: x[x["predictor"].isin(shown)] for name, x in ratings.items()}
    notes = footnotes(fits, printed, style.labels)
    return PaperTable(title, [x[0] for x in columns], rows, notes, shares_counts and any(counts))


def _totals(fit: ModelRecord) -> list[str]:
    p_value = fit.p_value_of_fit if isinstance(fit, FusedRecord) else math.nan
    return [formats.count(fit.spec.nobs), _p(p_value)]


def _in_order(entries: Iterable[Mapping[Key, _Entry]], style: Style) -> list[Key]:
    """The table's rows. A level that only a later model has follows its neighbour there."""
    levels: dict[str, list[str | None]] = {}
    for model in entries:
        place = 0
        for predictor, level in model:
            known = levels.setdefault(predictor, [])
            if level not in known:
                known.insert(place + 1 if level is not None else 0, level)
            place = known.index(level)
    order = [x for x in style.predictors or levels if x != INTERCEPT]
    order += [INTERCEPT] * (INTERCEPT in levels)
    return [(predictor, level) for predictor in order for level in levels[predictor]]


def _entries(fit: ModelRecord, rating: pd.DataFrame, style: Style) -> dict[Key, _Entry]:
    entries: dict[Key, _Entry] = {}
    terms = {term.name: term for term in fit.coef_spec.terms}
    acting = fusion_caveats.still_acting(fit) if isinstance(fit, FusedRecord) else {}
    for name, lines in rating[rating["role"] != "other"].groupby("predictor", sort=False):
        predictor, role = str(name), lines["role"].iloc[0]
        is_wanted = style.intercept or len(rating) == 1
        if role == "baseline" and not (
            is_wanted and any(x.kind == "intercept" for x in terms.values())
        ):
            continue
        gone = "Only in corners" if predictor in acting else "Dropped out"
        entries[predictor, None] = _Entry(gone * (role == "dropped"))
        if role in ("curve", "column") and terms[predictor].has_curve:
            df, p_value = curves.test(fit, terms[predictor])
            entries[predictor, None] = _Entry(f"Curve, {formats.count(df)} df", _p(p_value))
            continue
        cells = zip(_cells(fit, lines, style.digits), map(_p, lines["p_value"]), strict=True)
        shown = [_Entry(*pair) for pair in cells]
        if predictor in fit.spec.factors:
            by_level = _levels(terms[predictor], fit.coef_spec, lines, shown)
            entries |= {(predictor, level): entry for level, entry in by_level}
        elif role == "corner" or (role == "column" and terms[predictor].kind == "interaction"):
            for label, n, entry in zip(lines["group"], lines["n"], shown, strict=True):
                count = "" if n is pd.NA else formats.count(n)
                key = predictor, None if label == predictor else label
                if count or role != "corner":  # a corner's further lines only say where it holds
                    entries[key] = replace(entry, n=count)
        else:
            entries[predictor, None] = replace(shown[0], effect=shown[0].effect or "Dropped out")
    return entries


def _levels(
    term: Term, spec: ModelSpec, lines: pd.DataFrame, shown: list[_Entry]
) -> list[tuple[str, _Entry]]:
    """Each level that had rows, in the declared order, with its group's entry."""
    factor = spec.factors[term.name]
    if factor.search or len(factor.observed) > _MOST_LEVELS:
        if (lines["role"] == "dropped").any():
            return []
        labels = lines["group"]
        if has_levels(term, spec):
            levels = levels_of(term, spec)
            labels = labels.map(dict(zip(levels.labels, levels.short_labels, strict=True)))
        rows = list(zip(map(shortened, labels), lines["n"], shown, strict=True))
    else:
        of_code = {x: y for codes, y in zip(lines["codes"], shown, strict=True) for x in codes}
        places = [*factor.observed, *[len(factor.declared)] * len(factor.off_scale)]
        codes = sorted(of_code, key=lambda code: (places[code], code))
        rows = [(str(factor.all_levels[x]), factor.all_counts[x], of_code[x]) for x in codes]
    return [(label, replace(entry, n=formats.count(n))) for label, n, entry in rows if n]


def _cells(fit: ModelRecord, lines: pd.DataFrame, digits: int | None) -> list[str]:
    """Each effect of one predictor with its interval, all with the same decimals."""
    scale, values = fit.scale, lines[["estimate", "conf_low", "conf_high"]].to_numpy()
    in_percent = lines["is_change"].to_numpy() & (scale.percent_of is not None)
    is_ratio = scale.ratio_of is not None
    values = np.where((in_percent | is_ratio)[:, None], scale.shown(values), values)
    has_cell = ~lines["role"].isin(["reference", "dropped"]).to_numpy()
    if digits is None:
        digits = formats.paper_decimals(values[has_cell].tolist(), is_ratio)
    words = {"reference": "Reference", "dropped": ""}
    return [
        words[role] if role in words else formats.with_interval(row, digits, is_ratio, "%" * unit)
        for role, row, unit in zip(lines["role"], values.tolist(), in_percent.tolist(), strict=True)
    ]


def _p(value: float) -> str:
    return "" if math.isnan(value) else formats.p_value(value)
