"""A regression's checks, as tables and as text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordfuse.checks import whole_number
from ordfuse.errors import OrdfuseError, listing
from ordfuse.presentation import Document, formats
from ordfuse.results import wording
from ordfuse.results.regression import RegressionRecord
from ordfuse.statistics import prediction

_ROWS_NAMED = 5
# What each of the engine's tests checks, and its name.
_TESTS = {
    "reset": ("curvature", "RESET"),
    "breusch_pagan": ("unequal variance", "Breusch-Pagan"),
    "durbin_watson": ("serial correlation", "Durbin-Watson"),
    "breusch_godfrey": ("serial dependence", "Breusch-Godfrey"),
    "jarque_bera": ("normality", "Jarque-Bera"),
    "proportional_hazards": ("proportional hazards", "Grambsch-Therneau"),
}


@dataclass(frozen=True)
class Finding:
    """A reason to doubt a fit. `rows` has the labels of those concerned, the worst first."""

    __module__ = "ordfuse"

    kind: str
    message: str
    remedy: str
    rows: tuple[object, ...] = ()
    row_noun: str = "row"

    def __str__(self) -> str:
        noun = f"{self.row_noun}s" if len(self.rows) > 1 else self.row_noun
        where = f" See {noun} {listing(self.rows, _ROWS_NAMED)}." if self.rows else ""
        return f"{self.message}{where} {self.remedy}"


def findings(fit: RegressionRecord, with_rows: bool = True) -> list[Finding]:
    worded = [wording.finding(note, fit.spec) for note in fit.findings]
    if fit.rows is None or not with_rows:
        return [Finding(*each) for each in worded]
    index, places = fit.rows.index, (each["rows"] for each in fit.checks["findings"])
    noun = "line" if index.name == "line" else "row"
    labels = (tuple(index[each].tolist()) for each in places)
    return [Finding(*each, rows, noun) for each, rows in zip(worded, labels, strict=True)]


def describe_findings(doubts: Sequence[Finding]) -> Document:
    if not doubts:
        return Document().paragraph("The checks found nothing that matters.")
    return Document().heading("Checks").bullets(map(str, doubts))


def rows(fit: RegressionRecord) -> pd.DataFrame:
    fit = fit.checked
    fitted = prediction.fitted(fit).to_numpy()
    columns = {"fitted": fitted, "residual": fit.frame.response - fitted}
    with wording.explained(fit.spec):
        return pd.DataFrame(columns | dict(fit.engine.row_measures()), index=fit.frame.index)


def dfbetas(fit: RegressionRecord, most_influential: int | None) -> pd.DataFrame:
    fit = fit.checked
    places = np.arange(fit.frame.rows, dtype=np.int64)
    if most_influential is not None:
        count = whole_number("most_influential", most_influential, least=1)
        distances = dict(fit.engine.row_measures()).get("cooks_distance", places)
        places = places[np.argsort(-distances)[:count]]
    if (changes := fit.engine.dfbetas(places)) is None:
        kind = "A quantile fit" if fit.spec.survival is None else "Cox's model"
        raise OrdfuseError(f"{kind} has no closed form for leaving out a row.")
    return pd.DataFrame(changes, fit.frame.index[places], fit.spec.column_names, copy=False)


def collinearity(fit: RegressionRecord) -> pd.DataFrame:
    inflated = [
        (term.name, gvif, fit.estimate.aliased[term.columns].count(False))
        for term, gvif in zip(fit.spec.terms, fit.checks["inflation"], strict=True)
        if term.kind != "intercept" and not np.isnan(gvif)
    ]
    table = pd.DataFrame(inflated, columns=["term", "gvif", "df"])
    return table.assign(se_inflation=table["gvif"] ** (0.5 / table["df"]))


def tests(fit: RegressionRecord) -> pd.DataFrame:
    made = [
        (*_TESTS[x["name"]], x["statistic"], x["df"], x["p_value"]) for x in fit.checks["tests"]
    ]
    table = pd.DataFrame(made, columns=["check", "test", "statistic", "df", "p_value"])
    if fit.spec.survival is not None:
        terms = (x["term"] for x in fit.checks["tests"])
        table.insert(2, "term", ["all" if x is None else fit.spec.terms[x].name for x in terms])
    return table


def details(fit: RegressionRecord) -> Document:
    """The tests and the collinearity."""
    document, made, overlap = Document(), tests(fit), collinearity(fit)
    if len(made):
        cells = {"statistic": formats.number, "df": formats.count, "p_value": formats.p_value}
        document.heading("Tests").table(made, formats=cells)
    if len(overlap) > 1:
        document.heading("Variance inflation").table(overlap)
    if fit.spec.survival is None:
        given, scaled = map(formats.number, fit.condition_numbers)
        document.paragraph(f"Condition number {given}, or {scaled} with the columns scaled.")
    if fit.spec.time is None and "serial dependence" in set(made["check"]):
        document.paragraph(
            "The serial tests follow the table's order, so a sorted table fails them. "
            "If the rows have an order in time, name its column as time."
        )
    return document


def summary(fit: RegressionRecord) -> Document:
    document = Document(f"Diagnostics: {fit.spec.formula}")
    return document.extend(describe_findings(findings(fit))).extend(details(fit))
