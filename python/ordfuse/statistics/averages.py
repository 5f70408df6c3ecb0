"""Standardised risks, rates and means. rust/model/averages.rs has the method."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from ordfuse import _core
from ordfuse.checks import confidence_level
from ordfuse.errors import Mention, OrdfuseError, listing, suggestion
from ordfuse.model.data.columns import Floats
from ordfuse.model.outcome import read_offset
from ordfuse.results import wording
from ordfuse.results.estimates import critical, lengths
from ordfuse.results.fitted import Fitted, family_of
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.results.groups import groups_of
from ordfuse.statistics import survival


def averages(
    fit: ModelRecord, predictor: str, level: float = 0.95, time: float | None = None
) -> pd.DataFrame:
    """Per group, the mean prediction with every row set to it, and that less the reference's."""
    level, spec = confidence_level(level), fit.coef_spec
    names = [name for name in spec.variables if name not in spec.off_scale_terms]
    if not isinstance(predictor, str) or predictor not in names:
        hint = suggestion(str(predictor), names) or f" Its predictors are {listing(names, 20)}."
        raise OrdfuseError(f"{predictor!r} is not a predictor of this model.{hint}")
    if (groups := groups_of(fit, predictor)) is None:
        reason = f"Averages are by level, and {predictor!r} is a number. Fit again with "
        raise OrdfuseError(reason, Mention("bins"), " for it.")
    if others := spec.tied_to(predictor):
        raise OrdfuseError(
            f"{predictor!r} cannot change while {listing(others)} stays as it is, since they come "
            "from one column. Keep only one of them in the formula."
        )
    refit = fit.refit if isinstance(fit, FusedRecord) else fit
    if spec.survival is not None or time is not None:
        time = survival.checked_time(refit, time, in_every_stratum=True)
    offset = refit.frame.offset
    if _is_rate(fit):
        offset = read_offset(spec.per_unit.offsets, None, refit.frame.sources)
    levels = groups.first_levels
    with wording.explained(spec):
        place, reference = list(spec.variables).index(predictor), levels[groups.reference]
        found = refit.engine.averages(place, levels, reference, offset, time)
    means, gaps = zip(*found, strict=True)
    (average, difference), fullest = map(_values, (means, gaps)), means[np.argmax(groups.counts)]
    margin = _margins(fit, means, level, np.array(fullest["gradient"]))
    low, high = _inside_range(fit, average, margin)
    margin = _margins(fit, gaps, level, np.zeros(spec.columns))
    table = {"group": groups.labels, "n": groups.counts, "average": average}
    table |= {"conf_low": low, "conf_high": high, "difference": difference}
    table |= {"difference_low": difference - margin, "difference_high": difference + margin}
    return pd.DataFrame(table)


def what_is_averaged(fit: Fitted, time: float | None = None) -> str:
    """Such as "risk of death = 1", or "average of conditional medians of sbp"."""
    spec = fit.spec
    response = spec.response if spec.event is None else f"{spec.response} = {spec.event}"
    if spec.survival is not None and time is not None:
        return f"risk of {response} until {spec.survival.times.exit.text} = {time:g}"
    if fit.tau is not None:
        quantiles = "medians" if fit.tau == 0.5 else f"{fit.tau} quantiles"
        return f"average of conditional {quantiles} of {response}"
    if _is_rate(fit):
        return f"rate of {response} per unit of {spec.exposure or 'exposure'}"
    return f"{'risk' if _is_risk(fit) else 'mean'} of {response}"


def _is_rate(fit: Fitted) -> bool:
    with suppress(OrdfuseError):
        return fit.spec.per_unit is not None
    return False


def _is_risk(fit: Fitted) -> bool:
    return (fit.spec.event is not None or fit.spec.outcome == "trials") and not _is_rate(fit)


def _values(averages: Sequence[_core.Average]) -> Floats:
    return np.array([np.mean(x["values"]) for x in averages])


def _margins(
    fit: ModelRecord, averages: Sequence[_core.Average], level: float, common: Floats
) -> Floats:
    """How far each interval reaches to either side, by Rubin's rules if tables were imputed.

    It is NaN for a thin level. That is judged without the `common` part of the gradients, in which
    another predictor's thin level has only its small share.
    """
    covariance = None
    with suppress(OrdfuseError):
        if fit.estimates.selection != "ignored":
            covariance = fit.covariance.about_the_estimate()
    if covariance is None:
        return np.full(len(averages), np.nan)
    gradients, tables = np.array([x["gradient"] for x in averages]), fit.spec.imputations
    within = lengths(covariance.within, gradients) ** 2 + [x["variance"] for x in averages]
    between, df = np.zeros(len(averages)), np.full(len(averages), covariance.df)
    if tables > 1:
        between = (1 + 1 / tables) * np.var([x["values"] for x in averages], axis=1, ddof=1)
        df = _core.pooled_df(between / np.maximum(within + between, 1e-300), df[0], tables, 1)
    is_lacking = (within < 0) | (lengths(covariance.nonestimable, gradients - common) > 1)
    return critical(df, level) * np.sqrt(np.where(is_lacking, np.nan, within + between))


@np.errstate(all="ignore")
def _inside_range(fit: ModelRecord, average: Floats, margin: Floats) -> tuple[Floats, Floats]:
    """By the delta method, a risk's interval is that of its odds, and a rate's that of its log."""
    if _is_risk(fit):
        risk = np.where((average > 0) & (average < 1), average, np.nan)
        ratio = np.exp(margin / (risk * (1 - risk)))
        return risk / (risk + (1 - risk) * ratio), risk / (risk + (1 - risk) / ratio)
    if _core.link(family_of(fit.settings)) == "log":
        return average * np.exp(-margin / average), average * np.exp(margin / average)
    return average - margin, average + margin
