"""A regression's printed summary. The estimates are shown even without standard errors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import pandas as pd

from ordfuse.errors import OrdfuseError, listing
from ordfuse.presentation import Document, formats
from ordfuse.results import wording
from ordfuse.results.fitted import Fitted
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import inference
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
    document.extend(_coefficients(fit, f"{_rows(fit)} "))
    return document.bullets([*_describe_fit(fit), *_aliased(fit), *_notes(fit), *fit.spec.notes()])


def quantiles_summary(fits: Sequence[RegressionRecord]) -> Document:
    document = Document(f"Quantile regression: {fits[0].spec.formula}").extend(quantiles_body(fits))
    return document.extend(describe_findings(findings(nearest_the_median(fits))))


def quantiles_body(fits: Sequence[RegressionRecord]) -> Document:
    """Each quantile's coefficients, then what holds for all."""
    document = Document().paragraph(_rows(fits[0]))
    for fit in fits:
        document.heading(f"tau = {fit.tau}").extend(_coefficients(fit))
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
    if scale.ratio_of is not None:
        table[scale.effect] = scale.shown(tidy["estimate"])
    bounds = scale.shown(tidy[["conf_low", "conf_high"]])
    table["95% interval"] = pd.Series([formats.interval(low, high) for low, high in bounds])
    table["p"] = tidy["p_value"]
    method = f"{lead}Standard errors: {wording.remark(covariance.method, fit.spec)}."
    return (
        Document()
        .paragraph(method)
        .table(table, formats={"p": formats.p_value}, right=["95% interval"])
    )


def _describe_fit(fit: RegressionRecord) -> list[str]:
    scale = fit.scale
    logarithms = f"Estimates are log {scale.ratio_of}; the intervals are for the {scale.effect}s."
    return [logarithms] * (scale.ratio_of is not None) + scale.describe_fit(fit.figures, fit.spec)


def _notes(fit: RegressionRecord) -> list[str]:
    return [wording.remark(note, fit.spec) for note in fit.notes]


def _aliased(fit: RegressionRecord) -> list[str]:
    names = [name for name, lost in zip(fit.spec.column_names, fit.aliased, strict=True) if lost]
    note = f"Aliased, so without an estimate: {listing(names)}. Earlier terms say the same."
    return [note] if names else []
