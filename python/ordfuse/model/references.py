"""Which level of each factor the others are compared with."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ordfuse.errors import Mention, OrdfuseError, listing, suggestion
from ordfuse.model.data.columns import Level, as_level, as_numbers, numeric_value
from ordfuse.model.data.labels import match_levels
from ordfuse.model.frame import ModelFrame
from ordfuse.model.levels.bins import WHO_LABELS
from ordfuse.model.levels.variables import Factor, Numeric
from ordfuse.model.spec import ModelSpec
from ordfuse.model.syntax import written
from ordfuse.options import LARGEST

_OPTION = Mention("reference")


def rows_needed(taus: Iterable[float]) -> int:
    """The fewest rows whose range holds each quantile with 95% confidence; 2 for a mean."""
    return max((math.ceil(math.log(0.025) / math.log1p(-min(x, 1 - x))) for x in taus), default=2)


def with_references(frame: ModelFrame, option: object, needed: int) -> ModelFrame:
    """The rows with each factor's reference: as given, or its first level with `needed` rows."""
    if isinstance(option, Mapping):
        frame, option = _with_curves_against(frame, {str(x): y for x, y in option.items()})
    spec = frame.spec
    given, chosen = _by_factor(option, spec), {}
    for name, factor in spec.factors.items():
        if not _has_reference(name, spec):
            continue
        is_sound = partial(_has_enough, frame, factor, needed)
        if name not in given:
            usual = [WHO_LABELS[1]] if factor.declared == WHO_LABELS else []
            codes = [factor.levels.index(x) for x in usual if x in factor.levels]
            if spec.is_raw and spec.averages_unseen:  # its first level may be a handful of rows
                middle = np.searchsorted(np.cumsum(factor.counts), sum(factor.counts) / 2)
                codes.append(int(middle if factor.ordered else np.argmax(factor.counts)))
            codes += range(len(factor.observed))
            chosen[name] = next(filter(is_sound, codes), codes[0])
            continue
        chosen[name] = code = _code_of(factor, given[name])
        # The engine counts the off-scale rows here, and would not see that the level is thin.
        is_thin = factor.off_scale and not is_sound(code)
        if is_thin and any(map(is_sound, range(len(factor.counts)))):
            raise OrdfuseError(
                _OPTION,
                f": {name!r} has too few rows at {factor.levels[code]!r} to compare its "
                "off-scale levels with. Choose a fuller level.",
            )
    return frame.against({name: code for name, code in chosen.items() if code or name in given})


def _with_curves_against(
    frame: ModelFrame, given: dict[str, object]
) -> tuple[ModelFrame, dict[str, object]]:
    """Sets the references of curves, named by term, number or column. Also returns the others."""
    spec, variables, taken = frame.spec, dict(frame.spec.variables), set[str]()
    for curve in (x for x in spec.variables.values() if isinstance(x, Numeric) and x.width > 1):
        columns = curve.expression.columns
        names = [curve.name, curve.along, *columns * (len(columns) == 1)]
        if (name := next((x for x in names if x in given and x not in spec.factors), None)) is None:
            continue
        if curve.name in spec.overlapping or curve.name not in [x.name for x in spec.terms]:
            reason = f" names {name!r}, which is in several terms, so it has no one curve."
            raise OrdfuseError(_OPTION, f"{reason} Leave it out.")
        if (value := numeric_value(as_level(given[name]))) is not None and name not in names[:2]:
            found = curve.expression.evaluate({name: np.array([value])})
            value = float(as_numbers(name, found)[0])
        if value is None or not curve.low <= value <= curve.high:
            span = f"{curve.along} runs from {curve.low:g} to {curve.high:g} in the fitted rows"
            raise OrdfuseError(_OPTION, f": {given[name]!r} is not on the curve, where {span}.")
        variables[curve.name] = replace(curve, reference=value)
        taken.add(name)
    if taken:
        frame = replace(frame, spec=replace(spec, variables=variables))
    return frame, {name: level for name, level in given.items() if name not in taken}


def _has_reference(name: str, spec: ModelSpec) -> bool:
    return any(name in x.variables and name not in x.full for x in spec.codings)


def _by_factor(option: object, spec: ModelSpec) -> dict[str, object]:
    if isinstance(option, str) and option == LARGEST:
        return dict.fromkeys(spec.factors, LARGEST)
    if not isinstance(option, Mapping | None):
        example = Mention("reference", {"sex": "female"})
        raise OrdfuseError(_OPTION, f" must be {LARGEST!r} or a dict, as in ", example, ".")
    given = {str(name): level for name, level in (option or {}).items()}
    for name in given:
        if name not in (*spec.variables, *spec.source_columns):
            hint = suggestion(name, spec.factors)
            reason = f" names {name!r}, which is not a predictor in the formula.{hint}"
            raise OrdfuseError(_OPTION, reason)
        if name not in spec.factors:
            reason = f" names {name!r}, which is no factor or curve. Cut the plain column with "
            curve = f", or fit ns({written(name)}, 3)."
            raise OrdfuseError(_OPTION, reason, Mention("bins"), curve)
        if not _has_reference(name, spec):
            reason = f" names {name!r}, but this formula gives each of its levels a coefficient."
            raise OrdfuseError(_OPTION, f"{reason} Add the intercept or its main effect.")
    return given


def level_named(factor: Factor, wanted: object) -> Level | None:
    """The level with this label, the bin with this lower cut, or the WHO class with this name."""
    text = str(as_level(wanted))
    levels = [*factor.declared, *(each.level for each in factor.off_scale)]
    if (level := match_levels([text], levels).get(text)) is not None or factor.cuts is None:
        return level
    if (cut := numeric_value(text)) in factor.cuts:
        return factor.declared[factor.cuts.index(cut) + 1]
    names = WHO_LABELS if factor.declared == WHO_LABELS else ()
    return next((x for x in names if x.casefold().startswith(f"{text} (".casefold())), None)


def _code_of(factor: Factor, wanted: object) -> int:
    level, aside = level_named(factor, wanted), [each.level for each in factor.off_scale]
    if level is None and wanted == LARGEST:
        return int(np.argmax(factor.counts))
    if level is not None and level in factor.levels:
        return factor.levels.index(level)
    fault = f"has no level {wanted!r}" if level is None else f"has no rows at {level!r}"
    raise OrdfuseError(
        _OPTION,
        f": {factor.name!r} {f'has {level!r} off its scale' if level in aside else fault}. "
        f"Choose from {listing(factor.levels, 12)}, or {LARGEST!r}.",
    )


def _has_enough(frame: ModelFrame, factor: Factor, needed: int, code: int) -> bool:
    """Whether this level can have an interval."""
    sampled, outcome = frame.weights is not None and not frame.frequency, frame.spec.outcome
    may_separate = not frame.response.all() if outcome == "amount" else outcome != "number"
    if not may_separate and not (sampled and needed > 2):
        return factor.counts[code] >= needed
    frame = frame.first_table
    rows = np.flatnonzero(factor.joined(frame.values) == code)
    weights = np.ones(len(rows)) if frame.weights is None else frame.weights[rows]
    if may_separate:
        responses = frame.response[rows[weights > 0]]
        if outcome == "amount":
            return bool(factor.counts[code] >= needed and responses.any())
        return bool(responses.any() and (outcome in ("count", "survival") or (responses < 1).any()))
    weights = weights / (weights.max(initial=0) or 1)
    return bool(weights.sum() ** 2 > (needed - 5e-7) * (weights @ weights))
