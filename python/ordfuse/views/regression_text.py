"""A regression's printed summary. The estimates are shown even without standard errors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from ordfuse.errors import OrdfuseError, listing
from ordfuse.model import ModelSpec
from ordfuse.model.columns import Flags, Floats
from ordfuse.model.response import logged
from ordfuse.model.variables import Numeric
from ordfuse.presentation import Document, formats
from ordfuse.results import wording
from ordfuse.results.fitted import Fitted
from ordfuse.results.regression import RegressionRecord
from ordfuse.results.scales import Scale
from ordfuse.views import factors, inference
from ordfuse.views.diagnostics import describe_findings, findings

_Fit = TypeVar("_Fit", bound=Fitted)


def nearest_the_median(fits: Sequence[_Fit]) -> _Fit:
    return min(fits, key=lambda fit: abs(fit.settings.tau - 0.5))


def summary(fit: RegressionRecord) -> Document:
    caveat = ", conditional on the groups" if fit.is_conditional else ""
    document = Document(f"{fit.title}{caveat}: {fit.spec.formula}")
    return document.extend(body(fit)).extend(describe_findings(findings(fit)))


def body(fit: RegressionRecord) -> Document:
    document = Document()
    if fit.is_conditional:
        shaped = "how far to shrink the steps" if fit.settings.penalty == "ridge" else "the groups"
        document.paragraph(
            f"The same rows chose {shaped}, and this table ignores that: its intervals are too "
            "narrow and its p-values too small. For intervals that hold, see effects()."
        )
    document.extend(_coefficients(fit, f"{_rows(fit)} ")).extend(_levels(fit))
    return document.bullets([*_describe_fit(fit), *_aliased(fit), *_notes(fit), *fit.spec.notes()])


def quantiles_summary(fits: Sequence[RegressionRecord]) -> Document:
    document = Document(f"Quantile regression: {fits[0].spec.formula}").extend(quantiles_body(fits))
    return document.extend(describe_findings(findings(nearest_the_median(fits))))


def quantiles_body(fits: Sequence[RegressionRecord]) -> Document:
    """Each quantile's coefficients, then what holds for all."""
    document = Document().paragraph(_rows(fits[0]))
    for fit in fits:
        document.heading(f"tau = {fit.tau}").extend(_coefficients(fit)).extend(_levels(fit))
        document.bullets([*_describe_fit(fit), *_notes(fit)])
    return document.bullets([*_aliased(nearest_the_median(fits)), *fits[0].spec.notes()])


def _rows(fit: RegressionRecord) -> str:
    spec = fit.spec
    weighted = f", with {spec.weight_kind} weights {spec.weights}" if spec.weights else ""
    return f"{formats.counted(spec.nobs, 'row')}{weighted}."


def _coefficients(fit: RegressionRecord, lead: str = "") -> Document:
    try:
        covariance, tidy, scale = fit.covariance, inference.tidy(fit, 0.95), fit.scale
    except OrdfuseError as error:
        return Document().paragraph(f"{lead}{error}").table(inference.coef(fit).reset_index())
    table = tidy[["term", "estimate", "std_error"]].rename(columns={"std_error": "std. error"})
    if fit.tau is not None and covariance.shift is not None:
        table["interpolated"] = tidy["estimate"] + covariance.shift
    bounds = tidy[factors.INTERVAL].to_numpy()
    intervals = _intervals(scale, bounds)
    if scale.column is not None:
        table[scale.effect] = scale.shown(tidy["estimate"])
    if scale.percent_of is not None:
        changes = _are_changes(fit.spec)
        table[scale.effect] = np.where(
            changes, formats.numbers(table[scale.effect].where(changes)), ""
        )
        intervals = np.where(changes, intervals, [formats.interval(*x) for x in bounds]).tolist()
    table["95% interval"] = pd.Series(intervals)
    table["p"] = tidy["p_value"]
    method = f"{lead}Standard errors: {wording.remark(covariance.method, fit.spec)}."
    return (
        Document()
        .paragraph(method)
        .table(table, formats={"p": formats.p_value}, right=[scale.effect, "95% interval"])
    )


def _intervals(scale: Scale, bounds: Floats) -> list[str]:
    texts = [formats.interval(low, high) for low, high in scale.shown(bounds)]
    if scale.percent_of is None:
        return texts
    return [text.replace(" to ", "% to ") + "%" if " to " in text else text for text in texts]


def _are_changes(spec: ModelSpec) -> Flags:
    """Per coefficient. A baseline is no change, and an elasticity is a percentage as it stands."""
    return np.array(
        [
            term.kind != "intercept"
            and not (term.kind == "nominal" and term.coding.full)
            and not any(isinstance(x, Numeric) and logged(x.name) for x in term.variables)
            for term in spec.terms
            for _ in range(term.width)
        ]
    )


def _levels(fit: RegressionRecord) -> Document:
    """Steps do not show a reference, so an ordinal that states one gets a table against it."""
    stated = {name: x for name, x in fit.spec.factors.items() if x.states_reference or x.off_scale}
    if not stated or fit.origin == "refit":
        return Document()
    against = "; ".join(f"{name} {x.levels[x.reference]!r}" for name, x in stated.items())
    document = Document().paragraph(f"Reference levels: {against}.")
    table = factors.effects(fit, 0.95)
    table = table[table["predictor"].isin([name for name, x in stated.items() if x.has_steps])]
    if table.empty:
        return document
    place = table.groupby("predictor").cumcount()
    is_reference = place == [stated[name].reference for name in table["predictor"]]
    effects = formats.numbers(fit.scale.shown(table["effect"]))
    intervals = _intervals(fit.scale, table[factors.INTERVAL].to_numpy())
    cells = {
        "rows": [formats.count(count) for count in table["n"]],
        fit.scale.effect: np.where(is_reference, "reference", effects),
        "95% interval": np.where(is_reference, "", intervals),
    }
    names = {
        "predictor": table["predictor"].where(place == 0, ""),
        "level": table["level"].map(str),
    }
    return document.table(pd.DataFrame(names | cells), right=list(cells))


def _describe_fit(fit: RegressionRecord) -> list[str]:
    scale = fit.scale
    lines = scale.describe_fit(fit.figures, fit.spec)
    if scale.percent_of is not None:
        return [f"Estimates are for {fit.spec.response}; percentages are of {fit.subject}.", *lines]
    logarithms = f"Estimates are log {scale.ratio_of}; the intervals are for the {scale.effect}s."
    return [logarithms] * (scale.ratio_of is not None) + lines


def _notes(fit: RegressionRecord) -> list[str]:
    return [wording.remark(note, fit.spec) for note in fit.notes]


def _aliased(fit: RegressionRecord) -> list[str]:
    names = [name for name, lost in zip(fit.spec.column_names, fit.aliased, strict=True) if lost]
    note = f"Aliased, so without an estimate: {listing(names)}. Earlier terms say the same."
    return [note] if names else []
