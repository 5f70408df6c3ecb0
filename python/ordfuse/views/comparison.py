"""A comparison's mean scores and paired differences, and what they say in words."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ordfuse.errors import listing
from ordfuse.presentation import Document, formats
from ordfuse.results.comparison import ComparisonRecord

MEASURES = {"mae": "MAE", "mse": "MSE", "check_loss": "check loss"}
_PAIRS = (
    ("TD+LAD", "LAD"),
    ("TD+OLS", "OLS"),
    ("LAD", "OLS"),
    ("TD+LAD", "OLS"),
    ("predictive", "LAD"),
)


def scores(result: ComparisonRecord) -> pd.DataFrame:
    return pd.DataFrame(map(vars, result.scores))


def table(result: ComparisonRecord) -> pd.DataFrame:
    rows = []
    for tau in result.taus:
        for model in result.models:
            weights, row = _values(result, model, tau, "weight"), {"tau": tau}
            row |= {
                x: np.average(_values(result, model, tau, x), weights=weights) for x in MEASURES
            }
            row["parameters"] = _values(result, model, tau, "parameters").mean()
            for measure in MEASURES:
                difference = _difference(result, model, "OLS", tau, measure)
                row[f"{measure}_diff"], row[f"{measure}_diff_se"] = difference
            rows.append(row)
    means = pd.DataFrame(rows, pd.Index(result.models * len(result.taus), name="model"))
    return means if len(result.taus) > 1 else means.drop(columns="tau")


def differences(result: ComparisonRecord) -> pd.DataFrame:
    rows = [
        (tau, model, against, measure, *_difference(result, model, against, tau, measure))
        for tau in result.taus
        for model, against in _pairs(result)
        for measure in MEASURES
    ]
    columns = ["tau", "model", "against", "measure", "difference", "std_error"]
    return pd.DataFrame(rows, columns=columns)


def measures(tau: float) -> list[str]:
    """The scores that suit this quantile, the main one first."""
    return ["mae", "mse"] if tau == 0.5 else ["check_loss"]


def critical(result: ComparisonRecord) -> float:
    """The standard errors that a 95% interval for a difference spans on each side."""
    from scipy.special import stdtrit

    return float(stdtrit(len(_values(result, "OLS", result.taus[0], "mae")) - 1, 0.975))


def headline(result: ComparisonRecord) -> list[str]:
    sentences = []
    for tau in result.taus:
        where = "" if result.taus == [0.5] else f" at tau = {tau}"
        full, merged = (_values(result, x, tau, "parameters").mean() for x in ("LAD", "TD+LAD"))
        regression = "Median regression" if tau == 0.5 else f"Quantile regression{where}"
        sentences += [
            f"Merging{where} takes the model from {full:.1f} to {merged:.1f} parameters on "
            f"average. It {_verdict(result, 'TD+LAD', 'LAD', tau, 'the full model')}",
            f"{regression} {_verdict(result, 'LAD', 'OLS', tau, 'least squares')}",
        ]
        if "predictive" in result.models:
            kept = _values(result, "predictive", tau, "parameters").mean()
            sentences.append(
                f"Shrinking and then merging{where} keeps {kept:.1f} parameters. "
                f"It {_verdict(result, 'predictive', 'LAD', tau, 'the full model')}"
            )
    return sentences


def body(result: ComparisonRecord) -> Document:
    """The rows and the folds, the scores and the paired differences."""
    settings, all_means = result.settings, table(result)
    design = (
        f"{formats.counted(result.spec.nobs, 'row')} in {settings.folds} folds, "
        f"{formats.counted(settings.repeats, 'repeat')}, seed {settings.seed}."
    )
    document = Document().paragraph(" ".join([design, *result.spec.notes()]))
    document.paragraphs(result.spec.design_line())
    for tau in result.taus:
        if result.taus != [0.5]:
            document.heading(f"tau = {tau}")
        means = all_means[all_means["tau"] == tau] if len(result.taus) > 1 else all_means
        means = means[[*measures(tau), "parameters"]].rename(columns=MEASURES)
        document.table(means.reset_index(), formats={"parameters": "{:.1f}".format})
        pairs = pd.DataFrame({"difference": [f"{a} less {b}" for a, b in _pairs(result)]})
        for measure in measures(tau):
            pairs[f"{MEASURES[measure]} (standard error)"] = [
                f"{_signed(gap)} ({formats.number(error, 2)})"
                for gap, error in (
                    _difference(result, *pair, tau, measure) for pair in _pairs(result)
                )
            ]
        document.table(pairs, right=list(pairs.columns[1:]))
    return document


def notes(result: ComparisonRecord) -> Iterator[str]:
    """What the models are, and how the rows were treated."""
    settings, spec = result.settings, result.spec
    yield (
        "OLS is least squares and LAD is quantile regression, on all levels. TD+OLS and TD+LAD "
        "are the same on the groups that fuse finds, anew in each training set."
    )
    if "predictive" in result.models:
        yield "predictive is quantile regression with its steps shrunk and then merged."
    if result.taus != [0.5]:
        yield (
            "Each quantile is scored with its own check loss. Away from the median, least "
            "squares predicts its mean plus that quantile of its training residuals."
        )
    if settings.contaminate:
        yield (
            f"In each training set, the {100 * settings.contaminate:g}% of rows highest above the "
            "least-squares fit had two standard deviations added. Test rows were not changed."
        )
    if spec.weights is not None:
        yield f"Fits and scores use the {spec.weight_kind} weights in {spec.weights}."
    if spec.tally is not None and (spec.cluster or spec.survey.replicates):
        yield "Each fold holds whole clusters."
    if result.unscored:
        yield (
            f"{formats.count(result.unscored)} of {formats.count(spec.nobs * settings.repeats)} "
            f"test rows had a level of {listing(result.unscored_terms)} that their training set "
            "lacked. They are left out of the scores of all models."
        )
    yield "The standard errors allow for the overlap between training sets (Nadeau and Bengio)."


def summary(result: ComparisonRecord) -> Document:
    document = Document(f"Cross-validation: {result.spec.formula}").extend(body(result))
    return document.bullets(headline(result)).heading("Notes").bullets(notes(result))


def _pairs(result: ComparisonRecord) -> list[tuple[str, str]]:
    return [pair for pair in _PAIRS if pair[0] in result.models]


def _values(result: ComparisonRecord, model: str, tau: float, measure: str) -> np.ndarray:
    """By fold."""
    return np.array(
        [getattr(x, measure) for x in result.scores if (x.model, x.tau) == (model, tau)]
    )


def _difference(
    result: ComparisonRecord, model: str, other: str, tau: float, measure: str
) -> tuple[float, float]:
    """The mean over folds and its standard error."""
    gaps = _values(result, model, tau, measure) - _values(result, other, tau, measure)
    weights = _values(result, model, tau, "weight")
    mean = float(np.average(gaps, weights=weights))
    if len(gaps) < 2:
        return mean, math.nan
    # Folds share training rows, so more repeats must not drive the error toward zero.
    inflation = 1 / len(gaps) + 1 / (result.settings.folds - 1)
    return mean, math.sqrt(inflation * np.var(weights / weights.mean() * (gaps - mean), ddof=1))


def _verdict(result: ComparisonRecord, model: str, other: str, tau: float, rival: str) -> str:
    measure = measures(tau)[0]
    difference, error = _difference(result, model, other, tau, measure)
    judged = "better" if difference < 0 else "worse"
    if not abs(difference) > critical(result) * error:
        judged = "not clearly better or worse"
    return (
        f"predicts {judged} than {rival} ({model} less {other}: {MEASURES[measure]} "
        f"{_signed(difference)}, standard error {formats.number(error, 2)})."
    )


def _signed(difference: float) -> str:
    return ("+" if difference > 0 else "") + formats.number(difference, 2)
