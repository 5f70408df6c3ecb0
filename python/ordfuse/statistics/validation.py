"""A model's predictions for new rows, against their responses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ordfuse import _core
from ordfuse.errors import OrdfuseError, listing
from ordfuse.model import ModelSpec, NewRows, apply
from ordfuse.model.data.columns import Flags
from ordfuse.model.data.table import Table
from ordfuse.model.responses import (
    Responses,
    read_clusters,
    read_responses,
    sampling_columns,
    scored_columns,
    without_exposure,
)
from ordfuse.presentation.formats import counted
from ordfuse.results.fitted import family_of
from ordfuse.results.fusion import ModelRecord
from ordfuse.results.validation import ValidationRecord
from ordfuse.statistics.prediction import linear_predictor

_UNSEEN = "(unseen)"


def validate(fits: Sequence[ModelRecord], new: object) -> ValidationRecord:
    """All quantiles are scored on the same rows, and sorted in each as `predict` sorts them."""
    first, models = fits[0], [fit.on_all_rows for fit in fits]
    if first.spec.survival is not None:
        raise OrdfuseError(
            "validate needs each row's whole response, and a censored time is only a bound. "
            "Cox's model has its concordance in glance(), and its risks in predict()."
        )
    spec, needed = first.spec, scored_columns(first.spec)
    table = Table(new, lambda _: [*needed, *sampling_columns(spec)])
    table.require(*needed)
    unseen = "average" if spec.averages_unseen else "nan"
    coded = [apply(without_exposure(model.spec), table, unseen) for model in models]
    pairs = zip(models, coded, strict=True)
    linear = np.array([rows.expand(linear_predictor(model, rows)) for model, rows in pairs])
    has_prediction = ~np.isnan(linear).any(axis=0)
    responses = read_responses(spec, table, has_prediction)
    left_out = list(_left_out(coded, has_prediction, responses))
    if not responses.used.any():
        raise OrdfuseError(
            " ".join(["The table has no row that can be scored.", *left_out, *responses.notes])
        )
    if first.scale.loss.check_response is not None:
        first.scale.loss.check_response(spec.response, responses.values)
    linear = linear[:, responses.used]
    if len(fits) > 1:
        linear.sort(axis=0)

    clusters = read_clusters(spec, table, responses.used)
    frame = responses.engine(spec.weight_kind == "frequency", clusters)
    sizes = {"exposure": responses.log_exposure, "trials": responses.trials}
    sizes["weight"] = responses.weights if spec.weight_kind == "sampling" else None
    size = next((name for name, column in sizes.items() if column is not None), "n")
    figures, lift, by_level = [], [], []
    for model, rows, values in zip(models, coded, linear, strict=True):
        groups = list(_groups(model.spec, rows, responses.used))
        factors = [(codes, len(labels)) for _, codes, labels in groups]
        found = _core.validate(frame, family_of(model.settings), values, factors)
        tau = {"tau": np.nan if model.tau is None else model.tau}
        cells = partial(_cells, size=size, is_mean=model.tau is None)
        total = cells(found["total"])
        figures.append(tau | _figures(model, found, total))
        bins = (cells(each) for each in found["lift"] if each["n"])
        lift += [{**tau, "bin": at, **each} for at, each in enumerate(bins, 1)]
        for (name, _, labels), sums in zip(groups, found["by_level"], strict=True):
            named = ((x, y) for x, y in zip(labels, sums, strict=True) if x is not None and y["n"])
            by_level += [{**tau, "predictor": name, "group": x, **cells(y)} for x, y in named]
    return ValidationRecord(
        spec=spec,
        settings=first.settings,
        figures=pd.DataFrame(figures),
        lift=pd.DataFrame(lift),
        by_level=pd.DataFrame(by_level, columns=["tau", "predictor", "group", *total]),
        specs=[model.spec for model in models],
        size=size,
        notes=[
            *left_out,
            *_caveats(spec, coded[0], responses, clusters is not None),
            *responses.notes,
        ],
    )


def _groups(
    spec: ModelSpec, rows: NewRows, used: Flags
) -> Iterator[tuple[str, NDArray[np.uint16], Sequence[str | None]]]:
    """Per factor and corner, the used rows' groups and their labels. None is not to be shown."""
    codes = {}
    for name, factor in spec.factors.items():
        codes[name] = factor.joined(rows.values)[used[rows.complete]].astype(np.uint16)
        if name in rows.unseen:
            codes[name][rows.unseen[name][used]] = len(factor.all_levels)
        groups = spec.groups_of(name)
        labels = factor.labels if groups is None else factor.group_labels(groups)
        others = [*(str(each.level) for each in factor.off_scale), _UNSEEN]
        places = [*(groups or range(len(labels))), *range(len(labels), len(labels) + len(others))]
        yield name, np.array(places, np.uint16)[codes[name]], [*labels, *others]
    for term in spec.terms:
        if term.coding.corner is not None and term.width:
            inside = np.all([x.holds(codes[x.factor]) for x in term.coding.corner.sides], axis=0)
            yield " × ".join(term.predictors), inside.astype(np.uint16), [None, term.name]


def _cells(group: _core.Group, size: str, is_mean: bool) -> dict[str, float]:
    """A group's line in a table."""
    cells = {"n": round(group["n"])} | ({} if size == "n" else {size: group["size"]})
    cells |= {"observed": group["observed"], "predicted": group["predicted"]}
    actual, expected = group["actual"], group["expected"]
    if is_mean:
        cells |= {"actual": actual, "expected": expected, "actual_over_expected": _ratio(group)}
    else:
        cells["share_below"] = actual / group["size"]
        cells["share_equal"] = group["equal"] / group["size"]
    return cells | {"std_error": group["std_error"], "z": group["z"]}


def _ratio(group: _core.Group) -> float:
    return group["actual"] / (group["expected"] or np.nan)


def _figures(
    fit: ModelRecord, found: _core.Validation, total: dict[str, float]
) -> dict[str, float]:
    loss, constant = found["loss"], found["constant_loss"]
    compared = ["observed", "predicted"] if fit.tau is None else ["share_below", "share_equal"]
    figures = {
        "n": total["n"],
        "loss": loss,
        "constant_loss": constant,
        "explained": 1 - loss / (constant or np.nan),
        "actual_over_expected": _ratio(found["total"]),
        **{name: total[name] for name in (*compared, "std_error")},
        "gini": None if fit.scale.percent_of else found["gini"],  # a logarithm has no true zero
        "auc": found["auc"],
    }
    return {name: value for name, value in figures.items() if value is not None}


def _left_out(
    coded: Sequence[NewRows], has_prediction: Flags, responses: Responses
) -> Iterator[str]:
    """Each row that is not scored is in one of these counts."""
    unseen = [(name, x & ~has_prediction) for rows in coded for name, x in rows.unseen.items()]
    lost = np.any([np.zeros_like(has_prediction), *(rows for _, rows in unseen)], axis=0)
    complete = np.all([rows.complete for rows in coded], axis=0)
    missing = int((~complete & ~lost).sum() + has_prediction.sum() - responses.used.sum())
    gaps = ", ".join(f"{name} {x:,}" for name, x in (coded[0].gaps | responses.gaps).items())
    names = listing(list(dict.fromkeys(name for name, rows in unseen if rows.any())))
    causes = {
        f"for missing values: {gaps}": missing - responses.idle,
        f"for a level of {names} that the fit had no rows of": int(lost.sum()),
        "where the fit gives no finite prediction": int((complete & ~has_prediction & ~lost).sum()),
        "with no exposure, trials or weight": responses.idle,
    }
    return (f"{counted(rows, 'row')} left out {cause}." for cause, rows in causes.items() if rows)


def _caveats(
    spec: ModelSpec, rows: NewRows, responses: Responses, has_clusters: bool
) -> Iterator[str]:
    averaged = ((name, int((at & responses.used).sum())) for name, at in rows.unseen.items())
    if where := ", ".join(f"{name} {count:,}" for name, count in averaged if count):
        yield f"Rows at a level that the fit never saw got its predictor's average effect: {where}."
    if responses.weights is not None:
        yield f"The rows have the {spec.weight_kind} weights in {spec.weights}."
    elif spec.weights is not None:
        yield f"The table lacks the fit's weights ({spec.weights!r}), so its rows count equally."
    if spec.event is not None and responses.values.min() == responses.values.max():
        yield f"{'Every' if responses.values[0] else 'No'} row has {spec.response} = {spec.event}."
    if spec.survey.subset is not None:
        yield f"The fit's subset, {spec.survey.subset}, was not applied to these rows."
    if has_clusters:
        yield f"The standard errors allow for the clusters in {spec.cluster}."
    elif spec.tally is not None:
        yield "The standard errors take the rows as independent, unlike those of the fit."
