"""A comparison's mean scores and paired differences, and what they say in words."""

from __future__ import annotations

from collections.abc import Iterator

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


def table(result: ComparisonRecord) -> pd.DataFrame:
    rows = []
    for tau in result.taus:
        for model in result.models:
            row = {"tau": tau} | {x: result.mean(model, tau, x) for x in MEASURES}
            row["parameters"] = result.by_fold(model, tau, "parameters").mean()
            for measure in MEASURES:
                difference = result.difference(model, "OLS", tau, measure)
                row[f"{measure}_diff"], row[f"{measure}_diff_se"] = difference
            rows.append(row)
    means = pd.DataFrame(rows, pd.Index(result.models * len(result.taus), name="model"))
    return means if len(result.taus) > 1 else means.drop(columns="tau")


def differences(result: ComparisonRecord) -> pd.DataFrame:
    rows = [
        (tau, model, against, measure, *result.difference(model, against, tau, measure))
        for tau in result.taus
        for model, against in _pairs(result)
        for measure in MEASURES
    ]
    columns = ["tau", "model", "against", "measure", "difference", "std_error"]
    return pd.DataFrame(rows, columns=columns)


def measures(tau: float) -> list[str]:
    """The scores that suit this quantile, the main one first."""
    return ["mae", "mse"] if tau == 0.5 else ["check_loss"]


def headline(result: ComparisonRecord) -> list[str]:
    sentences = []
    for tau in result.taus:
        where = "" if result.taus == [0.5] else f" at tau = {tau}"
        full, merged = (result.by_fold(x, tau, "parameters").mean() for x in ("LAD", "TD+LAD"))
        regression = "Median regression" if tau == 0.5 else f"Quantile regression{where}"
        sentences += [
            f"Merging{where} takes the model from {full:.1f} to {merged:.1f} parameters on "
            f"average. It {_verdict(result, 'TD+LAD', 'LAD', tau, 'the full model')}",
            f"{regression} {_verdict(result, 'LAD', 'OLS', tau, 'least squares')}",
        ]
        if "predictive" in result.models:
            kept = result.by_fold("predictive", tau, "parameters").mean()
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
            gaps = (result.difference(*pair, tau, measure) for pair in _pairs(result))
            cells = [f"{_signed(gap)} ({formats.number(error, 2)})" for gap, error in gaps]
            pairs[f"{MEASURES[measure]} (standard error)"] = cells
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


def _verdict(result: ComparisonRecord, model: str, other: str, tau: float, rival: str) -> str:
    measure = measures(tau)[0]
    difference, error = result.difference(model, other, tau, measure)
    judged = "better" if difference < 0 else "worse"
    if not abs(difference) > result.critical * error:
        judged = "not clearly better or worse"
    return (
        f"predicts {judged} than {rival} ({model} less {other}: {MEASURES[measure]} "
        f"{_signed(difference)}, standard error {formats.number(error, 2)})."
    )


def _signed(difference: float) -> str:
    return ("+" if difference > 0 else "") + formats.number(difference, 2)
