"""The columns that stand before the effects: rows, cases, time at risk and rates."""

from collections.abc import Sequence

from ordfuse.model import ModelSpec
from ordfuse.presentation import formats
from ordfuse.results.fusion import ModelRecord
from ordfuse.results.totals import WHOLE, has_cases

TIME = "Time at risk"
_RATES_PER = (1, 1_000, 100_000, 100_000_000)


def of_levels(fit: ModelRecord, name: str, codes: Sequence[int]) -> dict[str, str]:
    """By heading, the cells for these levels of a factor together. Only a rate is weighted."""
    spec, cells = fit.spec, {}
    if has_cases(spec) and fit.totals:
        cases, size, weighted_cases, weighted_size = fit.totals[name][list(codes)].sum(axis=0)
        is_count = spec.outcome == "count" and spec.event is None
        cells["Events" if is_count else "Cases"] = _total(cases if is_count else round(cases))
        if spec.outcome == "trials":
            cells["Trials"] = _total(size)
        elif time_name(spec):
            per = rate_per(fit)
            rate = per * weighted_cases / weighted_size
            places = max(formats.decimals(per * _rate(fit), 3), formats.decimals(rate or 1, 1))
            cells |= {TIME: _total(size), f"Rate{per_words(per)}": f"{rate:,.{places}f}"}
    return cells


def of_all(fit: ModelRecord) -> dict[str, str]:
    """The same for all the rows, without the rate."""
    return dict(list(of_levels(fit, WHOLE, [0]).items())[:2])


def time_name(spec: ModelSpec) -> str | None:
    """What the time at risk is measured by, if there is one."""
    return spec.exposure if spec.survival is None else spec.survival.times.exit.text


def rate_per(fit: ModelRecord) -> int:
    """How many units of time a rate is for, so that it has a digit before the point."""
    return next((per for per in _RATES_PER if per * _rate(fit) >= 1), _RATES_PER[-1])


def per_words(per: int) -> str:
    return f" per {per:,}" * (per > 1)


def _rate(fit: ModelRecord) -> float:
    *_, cases, size = fit.totals[WHOLE][0]
    return float(cases / size) or 1.0


def _total(value: float) -> str:
    return formats.count(value) if value % 1 == 0 else f"{value:,.{formats.decimals(value, 3)}f}"
