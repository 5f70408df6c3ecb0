"""The sentences that say how far a fused fit can be trusted."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from ordfuse.errors import OrdfuseError, listing
from ordfuse.presentation import formats
from ordfuse.results import wording
from ordfuse.results.fitted import interacting
from ordfuse.results.fusion import FusedRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.views import diagnostics, inference
from ordfuse.views.effects import UNDECIDED, boundaries, effects

_MOST_LINES = 8
_PENALTIES = {
    "adaptive": "adaptive lasso",
    "lasso": "lasso",
    "scad": "SCAD",
    "subset": "best subset",
    "ridge": "ridge",
}
_CRITERIA = {
    "ebic": "extended BIC",
    "bic": "BIC",
    "aic": "AIC",
    "sic": "Schwarz's criterion",
    "cv": "cross-validation",
}


def point_mass(fit: FusedRecord) -> list[str]:
    """Why no effect can show, if one value holds the quantile everywhere."""
    mass = fit.refit.estimate.point_mass
    if mass is None:
        return []
    advice = "To model whether it has that value, use a yes-or-no response with loss='logistic'."
    return [f"{wording.remark(mass, fit.spec)} {advice}"]


def undecided_merges(fit: FusedRecord) -> list[str]:
    """The merges that do not show their levels to be equal."""
    if fit.refit.estimate.point_mass or _why_no_intervals(lambda: fit.unmerged):
        return []
    table = boundaries(fit)
    runs: dict[str, list[list[object]]] = {}
    for row in table[table["verdict"] == UNDECIDED].itertuples():
        own = runs.setdefault(str(row.predictor), [])
        if not own or own[-1][-1] != row.lower:
            own.append([row.lower])
        own[-1].append(row.upper)
    lines = [f"{name}: {'; '.join(map(_describe_run, own))}" for name, own in runs.items()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"and some in {len(lines) - _MOST_LINES + 1} more predictors"]
    return lines


def notable_step(fit: FusedRecord) -> str:
    """What separates an "equal" merge from an undecided one."""
    if fit.scale.ratio_of is not None:
        article = "an" if fit.scale.effect[0] in "aeiou" else "a"
        return f"{article} {fit.scale.effect} of {fit.scale.notable_ratio:g}"
    step = formats.number(float(fit.scale.shown(fit.margin)), 2) + "%" * bool(fit.scale.percent_of)
    return f"a step of {step} (a third of the residual spread)"


def findings(fit: FusedRecord) -> list[str]:
    """What the refit's checks found."""
    try:
        return [str(finding) for finding in diagnostics.findings(fit.refit)]
    except OrdfuseError as error:
        return [str(error)]


def about_the_fit(fit: FusedRecord) -> Iterator[str]:
    """What is unusual about these estimates."""
    choice, estimate = fit.selection, fit.refit.estimate
    if estimate.interpolated and estimate.point_mass is None:
        yield (
            f"{fit.spec.response} has many tied values, so the effects are interpolated "
            "quantiles. ties='exact' gives those of the values as recorded."
        )
    if aliased := [name for name, value in inference.coef(fit.refit).items() if math.isnan(value)]:
        yield f"No estimate for {listing(aliased)}: aliased with earlier terms."
    if choice.proven_best is not None:
        yield (
            "These groups are the best of all subsets of the steps."
            if choice.proven_best
            else "There are too many steps to try every subset: these groups are the best that a "
            "search found, and are not proven best."
        )
    if reason := _why_no_intervals(lambda: fit.for_intervals):
        yield f"Without intervals, any merge may only mean too few rows to tell. {reason}"
        return
    table = effects(fit)
    one_outcome = ", has only one outcome" if fit.scale.is_yes_or_no else ""
    lacking = table[table["conf_low"].isna()]
    if levels := [f"{row.predictor} {row.level}" for row in lacking.itertuples()]:
        yield (
            f"No interval for {listing(levels)}: that level, or the first level with which it is "
            f"compared, has too few rows{one_outcome} or is aliased with other terms."
        )


def about_the_method(fit: FusedRecord) -> Iterator[str]:
    """What was asked for, and where the intervals come from."""
    settings = fit.settings
    for name in interacting(fit.spec, settings):
        yield f"{name} is not merged, because it is also in an interaction."
    for name, direction in (settings.monotone or {}).items():
        yield f"The effect of {name} is held {direction}."
    if fit.is_smoothed:
        yield "Ridge shrinks the steps between levels and merges none."
    if fit.is_split:
        rows = fit.refit.spec.nobs
        yield (
            f"{formats.counted(fit.spec.nobs - rows, 'row')} chose the groups. The other "
            f"{formats.count(rows)} gave the effects, with intervals that hold for this model."
        )
    else:
        yield (
            "These effects come from the rows that shaped the model, so they have no p-values. "
            "The intervals in effects() and boundaries() are those of the model before merging."
        )
    if settings.select == "cv" and settings.lam is None:
        yield "In cross-validation, a level with no rows to train on takes a neighbour's effect."


def method(fit: FusedRecord, with_lambda: bool) -> str:
    """The loss, the penalty and the rule that chose its size."""
    settings, lam = fit.settings, fit.selection.lam
    how = "as given" if settings.lam is not None else f"chosen by {_CRITERIA[settings.select]}"
    size = f", lambda {formats.number(lam, 3)}" if with_lambda and lam >= 0 else ""
    pilot = ", from a penalised pilot fit" if fit.selection.penalized_pilot else ""
    return f"Method: {settings.loss} loss, {_PENALTIES[settings.penalty]}{size}, {how}{pilot}."


def _why_no_intervals(model: Callable[[], RegressionRecord]) -> str | None:
    try:
        _ = model().covariance
    except OrdfuseError as error:
        return str(error)
    return None


def _describe_run(levels: list[object]) -> str:
    first, last = levels[0], levels[-1]
    return f"{first} with {last}" if len(levels) == 2 else f"each pair from {first} up to {last}"
