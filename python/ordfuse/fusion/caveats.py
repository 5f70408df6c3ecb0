"""The sentences that say how far a fused fit can be trusted."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ordfuse.errors import OrdfuseError, listing
from ordfuse.fusion.tables import UNDECIDED
from ordfuse.presentation import formats
from ordfuse.regression.quantile_caveats import point_mass_note

if TYPE_CHECKING:
    from ordfuse.fusion.fit import FusedFit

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


def point_mass(fit: FusedFit) -> list[str]:
    """Why no effect can show, if one value holds the quantile everywhere."""
    mass = fit.choice.point_mass
    if mass is None:
        return []
    advice = "To model whether it has that value, use a yes-or-no response with loss='logistic'."
    return [f"{point_mass_note(fit.spec.response, *mass)} {advice}"]


def undecided_merges(fit: FusedFit) -> list[str]:
    """The merges that do not show their levels to be equal."""
    if fit.choice.point_mass or _why_no_intervals(fit, "unmerged"):
        return []
    boundaries = fit.boundaries()
    runs: dict[str, list[list[object]]] = {}
    for row in boundaries[boundaries["verdict"] == UNDECIDED].itertuples():
        own = runs.setdefault(str(row.predictor), [])
        if not own or own[-1][-1] != row.lower:
            own.append([row.lower])
        own[-1].append(row.upper)
    lines = [f"{name}: {'; '.join(map(_describe_run, own))}" for name, own in runs.items()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"and some in {len(lines) - _MOST_LINES + 1} more predictors"]
    return lines


def notable_step(fit: FusedFit) -> str:
    """What separates an "equal" merge from an undecided one."""
    if fit.settings.loss == "logistic":
        return f"an odds ratio of {math.exp(fit.margin):.2g}"
    return f"a step of {formats.number(fit.margin, 2)} (a third of the residual spread)"


def findings(fit: FusedFit) -> list[str]:
    """What the refit's checks found."""
    try:
        return [str(finding) for finding in fit.refit.findings()]
    except OrdfuseError as error:
        return [str(error)]


def about_the_fit(fit: FusedFit) -> Iterator[str]:
    """What is unusual about these estimates."""
    choice = fit.choice
    if choice.interpolated and choice.point_mass is None:
        yield (
            f"{fit.spec.response} has many tied values, so the effects are interpolated "
            "quantiles. ties='exact' gives those of the values as recorded."
        )
    if aliased := [name for name, value in fit.coef.items() if math.isnan(value)]:
        yield f"No estimate for {listing(aliased)}: aliased with earlier terms."
    if choice.proven_best is not None:
        yield (
            "These groups are the best of all subsets of the steps."
            if choice.proven_best
            else "There are too many steps to try every subset: these groups are the best that a "
            "search found, and are not proven best."
        )
    split = fit.settings.inference == "split"
    if reason := _why_no_intervals(fit, "refit" if split else "unmerged"):
        yield f"Without intervals, any merge may only mean too few rows to tell. {reason}"
        return
    effects = fit.effects()
    one_outcome = ", has only one outcome" if fit.settings.loss == "logistic" else ""
    lacking = effects[effects["conf_low"].isna()]
    if levels := [f"{row.predictor} {row.level}" for row in lacking.itertuples()]:
        yield (
            f"No interval for {listing(levels)}: that level, or the first level with which it is "
            f"compared, has too few rows{one_outcome} or is aliased with other terms."
        )


def about_the_method(fit: FusedFit) -> Iterator[str]:
    """What was asked for, and where the intervals come from."""
    settings = fit.settings
    for name in settings.interacting(fit.spec):
        yield f"{name} is not merged, because it is also in an interaction."
    for name, direction in settings.monotone.items():
        yield f"The effect of {name} is held {direction}."
    if settings.penalty == "ridge":
        yield "Ridge shrinks the steps between levels and merges none."
    if settings.inference == "split":
        rows = fit.choice.estimating_rows
        yield (
            f"{formats.counted(fit.nobs - rows, 'row')} chose the groups. The other "
            f"{formats.count(rows)} gave the effects, with intervals that hold for this model."
        )
    else:
        yield (
            "These effects come from the rows that shaped the model, so they have no p-values. "
            "The intervals in effects() and boundaries() are those of the model before merging."
        )
    if settings.select == "cv" and settings.lam is None:
        yield "In cross-validation, a level with no rows to train on takes a neighbour's effect."


def method(fit: FusedFit, with_lambda: bool) -> str:
    """The loss, the penalty and the rule that chose its size."""
    settings = fit.settings
    how = "as given" if settings.lam is not None else f"chosen by {_CRITERIA[settings.select]}"
    size = f", lambda {formats.number(fit.lam, 3)}" if with_lambda and fit.lam >= 0 else ""
    pilot = ", from a penalised pilot fit" if fit.choice.penalized_pilot else ""
    return f"Method: {settings.loss} loss, {_PENALTIES[settings.penalty]}{size}, {how}{pilot}."


def _why_no_intervals(fit: FusedFit, model: str) -> str | None:
    try:
        _ = getattr(fit, model).se
    except OrdfuseError as error:
        return str(error)
    return None


def _describe_run(levels: list[object]) -> str:
    first, last = levels[0], levels[-1]
    return f"{first} with {last}" if len(levels) == 2 else f"each pair from {first} up to {last}"
