"""A comparison's mean scores and paired differences, and what they say in words."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from ordfuse.presentation import Document, formats
from ordfuse.results import wording
from ordfuse.results.comparison import ComparisonRecord

MEASURES = {"mae": "MAE", "mse": "MSE", "check_loss": "check loss", "deviance": "mean deviance"}
_PAIRS = (
    ("TD+LAD", "LAD"),
    ("TD+OLS", "OLS"),
    ("LAD", "OLS"),
    ("TD+LAD", "OLS"),
    ("predictive", "LAD"),
    ("merged", "unmerged"),
    ("predictive", "unmerged"),
    ("predictive", "merged"),
)


def scores(result: ComparisonRecord) -> pd.DataFrame:
    columns = ["repeat", "fold", "tau", "model", "weight", *result.measures, "parameters"]
    return _with_tau_if_any(pd.DataFrame(map(vars, result.scores))[columns], result)


def table(result: ComparisonRecord) -> pd.DataFrame:
    rows = []
    for tau in result.taus:
        for model in result.models:
            row = {"tau": tau} | {x: result.mean(model, tau, x) for x in result.measures}
            row["parameters"] = result.by_fold(model, tau, "parameters").mean()
            for measure in result.measures:
                difference = result.difference(model, result.models[0], tau, measure)
                row[f"{measure}_diff"], row[f"{measure}_diff_se"] = difference
            rows.append(row)
    means = pd.DataFrame(rows, pd.Index(result.models * len(result.taus), name="model"))
    return means if len(result.taus) > 1 else means.drop(columns="tau")


def differences(result: ComparisonRecord) -> pd.DataFrame:
    rows = [
        (tau, model, against, measure, *result.difference(model, against, tau, measure))
        for tau in result.taus
        for model, against in pairs(result)
        for measure in result.measures
    ]
    columns = ["tau", "model", "against", "measure", "difference", "std_error"]
    return _with_tau_if_any(pd.DataFrame(rows, columns=columns), result)


def measures(result: ComparisonRecord, tau: float) -> list[str]:
    """The scores that suit this loss and quantile, the main one first."""
    if result.tau is None:
        return result.measures
    return ["mae", "mse"] if tau == 0.5 else ["check_loss"]


def pairs(result: ComparisonRecord) -> list[tuple[str, str]]:
    """The models to set against each other, of those that have scores."""
    scored = {model for model in result.models if not result.failures(model)}
    return [pair for pair in _PAIRS if scored.issuperset(pair)]


def headline(result: ComparisonRecord) -> list[str]:
    return [*_failures(result), *(x for tau in result.taus for x in _verdicts(result, tau))]


def body(result: ComparisonRecord) -> Document:
    """The rows and the folds, the scores and the paired differences."""
    settings, all_means, compared = result.settings, table(result), pairs(result)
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
        means = means[[*measures(result, tau), "parameters"]].rename(columns=MEASURES)
        document.table(means.reset_index(), formats={"parameters": "{:.1f}".format})
        gaps = pd.DataFrame({"difference": [f"{a} less {b}" for a, b in compared]})
        for measure in measures(result, tau):
            found = (result.difference(*pair, tau, measure) for pair in compared)
            cells = [f"{_signed(gap)} ({formats.number(error, 2)})" for gap, error in found]
            gaps[f"{MEASURES[measure]} (standard error)"] = cells
        if compared:
            document.table(gaps, right=list(gaps.columns[1:]))
    return document


def notes(result: ComparisonRecord) -> Iterator[str]:
    """What the models are, and how the rows were treated."""
    settings, spec = result.settings, result.spec
    model = result.scale.loss.model.format(**result.scale.loss.values_in(settings))
    if result.tau is None:
        named = f"unmerged is {model} on all levels. merged is"
    else:
        named = f"OLS is least squares and LAD is {model}, on all levels. TD+OLS and TD+LAD are"
    yield f"{named} the same on the groups that fuse finds, anew in each training set."
    if "predictive" in result.models:
        shrunken = "the same" if result.tau is None else model
        yield f"predictive is {shrunken} with its steps shrunk and then merged."
    if result.measures == ["deviance"]:
        exposure = f", whose exposure is in {spec.exposure}" if spec.exposure else ""
        yield f"The deviance is averaged over the test rows{exposure}. Lower is better."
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
            f"test rows had {result.why_unscored}. They are left out of the scores of all models."
        )
    yield "The standard errors allow for the overlap between training sets (Nadeau and Bengio)."


def summary(result: ComparisonRecord) -> Document:
    document = Document(f"Cross-validation: {result.spec.formula}").extend(body(result))
    return document.bullets(headline(result)).heading("Notes").bullets(notes(result))


def _with_tau_if_any(frame: pd.DataFrame, result: ComparisonRecord) -> pd.DataFrame:
    return frame.drop(columns="tau") if result.tau is None else frame


def _failures(result: ComparisonRecord) -> Iterator[str]:
    if (note := result.refusal) is None:
        return
    for model in filter(result.failures, result.models):
        sets = f"{result.failures(model)} of {formats.counted(result.folds_scored, 'training set')}"
        yield f"The {model} model cannot be fitted to {sets}, so it has no score."
    # The usual errors end in advice that is meant for a single fit.
    if note.kind == "too_wide":
        yield "In the first such set, there are too few rows for a coefficient at every level."
    elif note.kind == "separation":
        yield f"In the first such set: {wording.remark(note, result.spec)}"
    else:
        yield str(wording.refusal(note, result.spec, "In the first such set"))


def _verdicts(result: ComparisonRecord, tau: float) -> Iterator[str]:
    full, merged = ("unmerged", "merged") if result.tau is None else ("LAD", "TD+LAD")
    where, compared = "" if result.taus == [0.5] else f" at tau = {tau}", pairs(result)
    sizes = {x: f"{result.by_fold(x, tau, 'parameters').mean():.1f}" for x in result.models}
    if (merged, full) in compared:
        yield (
            f"Merging{where} takes the model from {sizes[full]} to {sizes[merged]} parameters on "
            f"average. It {_verdict(result, merged, full, tau, 'the full model')}"
        )
    if ("LAD", "OLS") in compared:
        regression = "Median regression" if tau == 0.5 else f"Quantile regression{where}"
        yield f"{regression} {_verdict(result, 'LAD', 'OLS', tau, 'least squares')}"
    if rival := next((other for model, other in compared if model == "predictive"), None):
        named = "the full model" if rival == full else "merging alone"
        yield (
            f"Shrinking and then merging{where} keeps {sizes['predictive']} parameters. "
            f"It {_verdict(result, 'predictive', rival, tau, named)}"
        )


def _verdict(result: ComparisonRecord, model: str, other: str, tau: float, rival: str) -> str:
    measure = measures(result, tau)[0]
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
