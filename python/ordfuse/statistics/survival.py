"""The baseline hazard of Cox's model, and each row's risk of an event by a given time."""

from __future__ import annotations

import numpy as np

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.applying import complete_columns
from ordfuse.model.data.columns import Flags, Floats
from ordfuse.model.data.table import Table
from ordfuse.presentation import formats
from ordfuse.results.baseline import FEWEST_EVENTS
from ordfuse.results.regression import RegressionRecord

_TIME = Mention("time")


def checked_time(fit: RegressionRecord, time: object, in_every_stratum: bool = False) -> float:
    if (survival := fit.spec.survival) is None:
        raise OrdfuseError(_TIME, " is for Cox's model, whose formula has Surv() on its left.")
    clock = survival.times.exit.text
    if time is None:
        raise OrdfuseError(
            "A risk is that of an event by some time. Give ", _TIME, f", in {clock}."
        )
    if isinstance(time, bool) or not isinstance(time, int | float | np.number) or not time >= 0:
        raise OrdfuseError(_TIME, f" must be one number of 0 or more, and not {time!r}.")
    is_unknown = np.isnan(log_hazards(fit, float(time)))
    if is_unknown.all():
        ends = [curve.times[-1] for curve in fit.baselines if curve.times]
        if fit.rows is None and not ends:
            raise OrdfuseError(
                f"A baseline is saved only with {FEWEST_EVENTS} events or more, so this model "
                "gives no risks. Keep it with pickle."
            )
        last = max(ends) if fit.rows is None else fit.follow_up[1]
        reason = f" lies beyond the follow-up, which ends where {clock} is {last:,.10g}."
        raise OrdfuseError(Mention("time", time), reason)
    if in_every_stratum and is_unknown.any():
        strata = formats.counted(int(is_unknown.sum()), "stratum", "strata")
        reason = f" lies beyond the follow-up of {strata} of the baseline. Take an earlier one."
        raise OrdfuseError(Mention("time", time), reason)
    return float(time)


def log_hazards(fit: RegressionRecord, time: float) -> Floats:
    """By stratum, the log of the baseline's cumulative hazard; NaN where it is not known."""
    if fit.rows is not None:
        return fit.baseline_at([time])[0][:, 0]
    return np.array([curve.at(time) for curve in fit.baselines])


def log_baseline(fit: RegressionRecord, new: Table | None, time: float, unseen: str) -> Floats:
    """That of each row's stratum. Without strata, one value stands for all rows."""
    survival, by_stratum = fit.spec.survival, log_hazards(fit, time)
    assert survival is not None
    if new is None or not survival.strata:
        return by_stratum[survival.stratum_of({} if new is not None else fit.frame.sources)]
    columns, complete, *_ = complete_columns(fit.spec, new, survival.strata, unseen)
    strata = survival.stratum_of(columns)
    _refuse_unseen(fit, strata < 0, unseen)
    values = np.full(len(complete), np.nan)
    values[complete] = np.append(by_stratum, np.nan)[strata]
    return values


def _refuse_unseen(fit: RegressionRecord, rows: Flags, unseen: str) -> None:
    if unseen == "error" and rows.any() and fit.spec.survival is not None:
        names = " and ".join(each.text for each in fit.spec.survival.strata)
        raise OrdfuseError(
            f"The fit had no rows in the stratum of {names} of "
            f"{formats.counted(int(rows.sum()), 'new row')}, and so has no baseline there. "
            "Leave those rows empty with ",
            Mention("unseen", "nan"),
            ".",
        )
