"""A regression's printed summary."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from ordfuse.errors import OrdfuseError, listing
from ordfuse.presentation import Document, formats
from ordfuse.regression.diagnostics import describe_findings

if TYPE_CHECKING:
    from ordfuse.regression.base import Regression


def summarize(fit: Regression) -> Document:
    """The estimates are shown even where there are no standard errors."""
    spec = fit.spec
    caveat = ", conditional on the groups" if fit.conditional else ""
    document = Document(f"{fit.title}{caveat}: {spec.formula}")
    if fit.conditional:
        document.paragraph(
            "The same rows chose the groups, and this table ignores that: its intervals are too "
            "narrow and its p-values too small. For intervals that hold, see effects()."
        )
    rows = formats.counted(fit.nobs, "row")
    if spec.weights is not None:
        rows += f", with {spec.weight_kind} weights {spec.weights}"
    try:
        table = fit.coefficient_table()
    except OrdfuseError as error:
        document.paragraph(f"{rows}. {error}").table(fit.coef.reset_index())
    else:
        document.paragraph(f"{rows}. Standard errors: {fit.covariance.label}.").extend(table)
    document.bullets([*fit.describe_fit(), *aliased_note(fit), *fit.notes()])
    return document.extend(describe_findings(fit.findings()))


def coefficient_table(tidy: pd.DataFrame, extra: dict[str, object] | None = None) -> Document:
    """`tidy()` for reading. `extra` columns stand before the interval."""
    table = pd.DataFrame(
        {
            "term": tidy["term"],
            "estimate": tidy["estimate"],
            "std. error": tidy["std_error"],
            **(extra or {}),
            "95% interval": list(map(formats.interval, tidy["conf_low"], tidy["conf_high"])),
            "p": tidy["p_value"],
        }
    )
    return Document().table(table, formats={"p": formats.p_value}, right=["95% interval"])


def aliased_note(fit: Regression) -> list[str]:
    """Why some coefficients have no estimate."""
    names = list(fit.coef.index[fit.aliased])
    if not names:
        return []
    return [f"Aliased, so without an estimate: {listing(names)}. Earlier terms say the same."]
