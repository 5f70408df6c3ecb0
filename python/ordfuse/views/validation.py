"""A validation's figures and tables, as text."""

from __future__ import annotations

import math
from collections.abc import Iterator

import pandas as pd

from ordfuse.presentation import Document, formats
from ordfuse.presentation.document import CellFormat
from ordfuse.results.validation import ValidationRecord
from ordfuse.views.factors import levels_of

# In standard errors. Among dozens of groups, two would often be passed by chance.
_CLEAR = 3
_MOST_GROUPS = 6
_MOST_IN_REPORT = 200
_FORMATS: dict[str, CellFormat] = {
    "tau": str,
    "trials": formats.count,
    "below": formats.percent,
    "equal": formats.percent,
    "z": "{:+.1f}".format,
}


def summary(result: ValidationRecord) -> Document:
    document = Document(f"Validation of {result.subject}").extend(figures(result))
    if len(result.specs) == 1:
        document.heading("Lift and calibration, by prediction").extend(table(result, result.lift))
    return document.extend(misfits(result))


def figures(result: ValidationRecord) -> Document:
    """The rows, and a line for each figure or for each of several quantiles."""
    rows = f"{formats.counted(result.figures['n'].iloc[0], 'row')} scored."
    document = Document().paragraph(" ".join([rows, *result.notes]))
    lines = [dict(_lines(result, found)) for _, found in result.figures.iterrows()]
    if len(lines) == 1:
        return document.table(pd.DataFrame(lines[0].items(), columns=["", ""]))
    by_tau = pd.DataFrame(lines).rename(columns=str.strip)
    by_tau.insert(0, "tau", result.figures["tau"].map(str))
    return document.table(by_tau, right=list(by_tau.columns))


def _lines(result: ValidationRecord, found: pd.Series[float]) -> Iterator[tuple[str, str]]:
    yield _loss_name(result), formats.number(found["loss"])
    yield "  of a constant", formats.number(found["constant_loss"])
    yield "  explained", _percent(found["explained"])
    error = found["std_error"]
    if result.tau is not None:
        yield "rows below", formats.percent(found["share_below"])
        yield "  standard error", formats.percent(error)
        if result.figures["share_equal"].any():
            yield "rows equal", formats.percent(found["share_equal"])
    elif result.has_ratios:
        yield "actual over expected", formats.number(found["actual_over_expected"])
        yield "  standard error", formats.number(error / (found["predicted"] or math.nan), 2)
    else:
        yield "observed less predicted", formats.number(found["observed"] - found["predicted"], 2)
        yield "  standard error", formats.number(error, 2)
    for key, name in (("gini", "Gini"), ("auc", "AUC")):
        if pd.notna(found.get(key)):
            yield name, f"{round(found[key], 3) + 0.0:.3f}"  # adding 0 turns -0 to 0


def _percent(share: float) -> str:
    """A wild prediction can make this share negative without limit."""
    return f"{formats.number(100 * share, 3)}%" if share < -1 else formats.percent(share)


def _loss_name(result: ValidationRecord) -> str:
    if result.tau is not None:
        return "mean check loss"
    if result.scale.loss.outcome == "yes_no":
        return "log loss"
    return "mean squared error" if result.scale.ratio_of is None else "mean deviance"


def misfits(result: ValidationRecord) -> Document:
    """The groups that are clearly off their predictions, the clearest first."""
    groups = result.by_level
    if groups.empty:
        return Document()
    clear = groups[groups["z"].abs() > _CLEAR].sort_values("z", key=abs, ascending=False)
    document = Document().paragraph(
        f"Groups more than {_CLEAR} standard errors from their prediction: "
        f"{formats.count(len(clear)) if len(clear) else 'none'} of {formats.count(len(groups))}."
        + (f" These {_MOST_GROUPS} are the clearest." if len(clear) > _MOST_GROUPS else "")
    )
    return document.extend(table(result, clear.head(_MOST_GROUPS))) if len(clear) else document


def by_level(result: ValidationRecord) -> Document:
    """Each factor's table. One of very many groups keeps the largest."""
    document = Document()
    for name, rows in result.by_level.groupby("predictor", sort=False):
        document.heading(str(name))
        if len(rows) > _MOST_IN_REPORT:
            document.paragraph(f"The {_MOST_IN_REPORT} largest of {len(rows):,} groups.")
        largest = rows.nlargest(_MOST_IN_REPORT, result.size).sort_index()
        document.extend(table(result, largest, "predictor"))
    return document


def glossary(result: ValidationRecord) -> Iterator[str]:
    yield (
        f"The {_loss_name(result)} is lower for better predictions. The constant is one value for "
        "all these rows, taken from them, and explained is the share of its loss that is saved."
    )
    if result.tau is not None:
        yield (
            "The share of rows below their prediction should be tau, or reach it with the equal "
            "rows. Observed is the mean prediction, moved as far as it takes to make that so."
        )
    if "gini" in result.figures:
        yield "Gini is twice the area above the Lorenz curve and under the diagonal: 0 by chance."
    if "auc" in result.figures:
        yield "AUC is how often an event gets a higher prediction than a non-event: 0.5 by chance."
    yield "z is the gap between the rows and their prediction, in standard errors."


def table(result: ValidationRecord, rows: pd.DataFrame, *known: str) -> Document:
    """Some rows of `lift` or `by_level`, in the columns that mean something for this response.

    The `known` columns are left out too.
    """
    hidden = {
        "tau": len(result.specs) == 1,
        "actual_over_expected": not result.has_ratios,
        "share_equal": "share_equal" in rows and not rows["share_equal"].any(),
        **dict.fromkeys(["actual", "expected", "weight", "std_error", *known], True),
    }
    shown = with_short_labels(result, rows)[[name for name in rows if not hidden.get(str(name))]]
    names = {"n": "rows", "actual_over_expected": "actual/expected"}
    shown = shown.rename(columns=names | {"share_below": "below", "share_equal": "equal"})
    return Document().table(shown, formats=_FORMATS)


def with_short_labels(result: ValidationRecord, rows: pd.DataFrame) -> pd.DataFrame:
    """Groups of many unordered levels get the names that they have in the fit's summary."""
    if "group" not in rows:
        return rows
    short: dict[tuple[str, str], str] = {}
    for spec in result.specs:
        for term in (x for x in spec.terms if x.kind == "nominal" and x.name in spec.factors):
            if spec.groups_of(term.name) is not None:
                levels = levels_of(term, spec)
                keys = ((term.name, label) for label in levels.labels)
                short |= dict(zip(keys, levels.short_labels, strict=True))
    named = zip(rows["predictor"], rows["group"], strict=True)
    return rows.assign(group=[short.get(key, key[1]) for key in named])
