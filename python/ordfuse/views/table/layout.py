"""Several models' cells as the rows and columns of one table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby
from typing import TypeAlias

from ordfuse.errors import OrdfuseError
from ordfuse.model.terms import INTERCEPT
from ordfuse.presentation import formats
from ordfuse.presentation.paper import Column, PaperTable, Row
from ordfuse.results.fusion import FusedRecord
from ordfuse.views.table import cells, counts
from ordfuse.views.table.cells import Entry, Key
from ordfuse.views.table.models import Model, predictor_of
from ordfuse.views.table.notes import footnotes
from ordfuse.views.table.style import FEW, Style

_Counts: TypeAlias = dict[str, dict[Key, str]]  # by heading and row

_FITS = {"r_squared": "R²", "pseudo_r_squared": "Pseudo-R²", "pseudo_r1": "Pseudo-R¹"}


def paper(models: Mapping[str, Model], style: Style) -> PaperTable:
    if style.has_stars and style.predictors is None:
        style = replace(style, predictors=_without_fixed_effects(models.values()))
    entries = {name: cells.entries(model, style) for name, model in models.items()}
    keys = _in_order(entries.values(), style)
    shared, own = ({}, {}) if style.has_stars else _counts(entries)
    shows_p = style.p_values
    if shows_p is None:
        shows_p = len(models) <= FEW and not style.has_stars
    columns = [(Column(style.label(heading)), by_row) for heading, by_row in shared.items()]
    places = {}  # of the models' columns of effects
    for name, model in models.items():
        found, interval = entries[name], f"({100 * style.level:g}% CI)"
        columns += [(Column(style.label(x), name), y) for x, y in own.get(name, {}).items()]
        effect = {"effect": "difference"}.get(model.fit.scale.effect, model.fit.scale.effect)
        heading = "Coefficient (SE)" if style.has_stars else f"{effect.capitalize()} {interval}"
        places[name] = len(columns)
        columns.append((Column(heading, name, True), {x: y.effect for x, y in found.items()}))
        if shows_p and any(entry.p for entry in found.values()):
            columns.append((Column("p", name), {x: y.p for x, y in found.items()}))
        if any(entry.average for entry in found.values()):
            column = Column(f"{cells.average_unit(model.fit)[0]} {interval}", name, True)
            columns.append((column, {x: y.average for x, y in found.items()}))

    def under_effects(by_model: Mapping[str, str]) -> list[str]:
        by_place = {places[name]: cell for name, cell in by_model.items()}
        return [by_place.get(at, "") for at in range(len(columns))]

    rows, names = [], _names(models.values(), style)
    for predictor, own_keys in groupby(keys, lambda key: key[0]):
        for key in own_keys:
            line = [by_row.get(key, "") for _, by_row in columns]
            is_level = key[1] is not None
            label = names.get(predictor, style.label(predictor)) if key[1] is None else key[1]
            rows.append(Row(label, line, "level" if is_level else "variable"))
        trends = {x: y.trends.get(predictor, math.nan) for x, y in models.items()}
        line = under_effects({name: cells.p_cell(p) for name, p in trends.items()})
        if any(line) and not style.has_stars:
            rows.append(Row("p for trend", line, "level"))
    shown = {predictor for predictor, _ in keys}
    feet = {
        name: _included(model, shown, names) if style.has_stars else {}
        for name, model in models.items()
    }
    hidden = dict.fromkeys(chain(*feet.values()), "No")
    feet = {name: hidden | feet[name] | _totals(model, style) for name, model in models.items()}
    for label in dict.fromkeys(chain(*feet.values())):
        if any(line := under_effects({name: x.get(label, "") for name, x in feet.items()})):
            rows.append(Row(label, line, "total"))
    responses = dict.fromkeys(x.fit.response_as(style.labels) for x in models.values())
    title = f"Regression of {' and '.join(responses)}" if style.title is None else style.title
    headings = {column.heading for column, _ in columns}
    notes = footnotes(models, shown, headings, style)
    if len(models) > FEW:
        notes += [f"The counts under “{name}” are of its rows." for name in own if own[name]]
    table = PaperTable(title, [column for column, _ in columns], rows, notes, len(shared))
    return table.stacked() if style.has_stars else table


def _in_order(entries: Iterable[Mapping[Key, Entry]], style: Style) -> list[Key]:
    """The table's rows. A level that only a later model has follows its neighbour there."""
    levels: dict[str, list[str | None]] = {}
    for model in entries:
        place = 0
        for predictor, level in model:
            known = levels.setdefault(predictor, [])
            if level not in known:
                known.insert(place + 1 if level is not None else 0, level)
            place = known.index(level)
    order = [x for x in dict.fromkeys(style.predictors or levels) if x != INTERCEPT] + [INTERCEPT]
    return [(predictor, level) for predictor in order for level in levels.get(predictor, ())]


def _counts(entries: Mapping[str, Mapping[Key, Entry]]) -> tuple[_Counts, dict[str, _Counts]]:
    """The columns of counts on which all models agree, and by model the others.

    A model does not repeat those of the one before it. Of many models, only the first has its own.
    """
    by_model: dict[str, _Counts] = {name: {} for name in entries}
    for name, found in entries.items():
        for key, entry in found.items():
            for heading, cell in entry.counts.items():
                by_model[name].setdefault(heading, {})[key] = cell
    counted = {name: each for name, each in by_model.items() if each}
    shared: _Counts = {}
    for heading in next(iter(counted.values()), ()):
        if (joined := _joined([each.get(heading, {}) for each in counted.values()])) is None:
            break
        shared[heading] = joined
    own, last = dict[str, _Counts](), _Counts()
    for name, each in counted.items():
        others = {heading: column for heading, column in each.items() if heading not in shared}
        both = {x: y for x in others if (y := _joined([last.get(x, {}), others[x]]))}
        if both.keys() == others.keys() == last.keys() and any(
            last[x].keys() & others[x] for x in last
        ):
            last |= both
        elif not own or len(entries) <= FEW:
            own[name] = last = others
    return shared, own


def _joined(columns: Sequence[Mapping[Key, str]]) -> dict[Key, str] | None:
    """As one column, unless one is empty or two disagree."""
    joined = dict(chain(*(column.items() for column in columns)))
    return joined if all(x and x.items() <= joined.items() for x in columns) else None


def _names(models: Iterable[Model], style: Style) -> dict[str, str]:
    """The predictors' labels. A curve has its number's, and a pair those of its two sides."""
    names = {}
    for term in chain(*(model.fit.coef_spec.terms for model in models)):
        along = {x.name: x.along for x in term.variables if x.kind == "numeric" and x.width > 1}
        sides = [style.labels.get(along.get(x, x), style.label(x)) for x in term.predictors]
        names[predictor_of(term)] = (
            predictor_of(term) if sides == term.predictors else " × ".join(sides)
        )
    return names | dict(style.labels)


def _without_fixed_effects(models: Iterable[Model]) -> list[str]:
    """All predictors but the unordered factors that have many levels."""
    return [
        name
        for model in models
        for name, lines in model.rating.groupby("predictor", sort=False).size().items()
        if isinstance(name, str)
        and not (name in model.fit.spec.factors and lines > cells.MOST_LEVELS)
    ]


def _included(model: Model, shown: set[str], names: Mapping[str, str]) -> dict[str, str]:
    """Whether the model has each predictor that is not shown."""
    terms = model.adjusting(term for term in model.fit.coef_spec.terms if term.predictors)
    words = {predictor_of(term): "Dropped out" for term in terms}
    words |= {predictor_of(term): "Yes" for term in terms if term.width}
    return {names[name]: word for name, word in words.items() if name not in shown}


def _totals(model: Model, style: Style) -> dict[str, str]:
    fit = model.fit
    rows = style.labels.get("Rows", "Observations" if style.has_stars else "Rows")
    totals = {rows: formats.count(fit.spec.nobs)}
    if not style.has_stars:
        totals |= {style.label(heading): cell for heading, cell in counts.of_all(fit).items()}
    elif len(records := {fit} if model.reduced is None else {*model.reduced.values()}) == 1:
        with suppress(OrdfuseError):
            figures = records.pop().on_all_rows.figures.items()
            totals |= {_FITS[x]: f"{y:.3f}" for x, y in figures if x in _FITS and y >= 0}
    if isinstance(fit, FusedRecord) and model.reduced is None:
        totals["Test of fit, p"] = cells.p_cell(fit.p_value_of_fit)
    return totals
