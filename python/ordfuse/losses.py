"""The table of losses: their parameters, what they take, and their words.

rust/family/mod.rs has the same losses under the same names.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ordfuse import checks
from ordfuse.declarations import option
from ordfuse.errors import OrdfuseError
from ordfuse.presentation.formats import counted

Outcome: TypeAlias = Literal["number", "yes_no", "trials", "count", "amount", "survival"]
_MEAN_ERRORS = ("classical", "HC0", "HC1", "HC2", "HC3")


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """The options that belong to one loss each."""

    tau: float = option(
        0.5,
        "The quantile, or a list of them.",
        "fuse compare sklearn rq",
        "TAU,...",
        checks.quantile_levels,
    )
    power: float = option(
        1.5,
        "Tweedie's variance is proportional to this power of the mean, between 1 and 2.",
        "fuse compare sklearn glm",
        "NUMBER",
        checks.variance_power,
    )


@dataclass(frozen=True, kw_only=True)
class Loss:
    """In its texts, `{response}`, `{event}` and each `{parameter}` stand for a model's own."""

    name: str
    parameters: tuple[str, ...] = ()
    call: str = "glm"  # that fits it without merging
    family: str | None = None  # its name in glm
    outcome: Outcome = "number"  # the kind of response
    check_response: Callable[[str, NDArray[np.float64]], None] | None = None
    errors: tuple[str, ...] = _MEAN_ERRORS  # the choices of `se`
    # How a new observation gets its interval: from the outer quantiles, normal errors, or not.
    observation: Literal["quantiles", "normal"] | None = None
    r_family: str = "stats::gaussian()"  # R code, in which se="quasi" fills `{quasi}`
    model: str  # completes "We modelled ... by", and opens the title
    end_of_title: str = ""
    subject: str
    subject_if_logged: str | None = None  # if given, a logged response has effects in percent
    # For coefficients that are logarithms: of what, and the least ratio that is worth noting.
    ratio_of: str | None = None
    notable_ratio: float = 1.25

    def values_in(self, settings: Parameters) -> dict[str, float]:
        return {name: getattr(settings, name) for name in self.parameters}

    def for_engine(self, settings: Parameters) -> dict[str, str | float]:
        return {"loss": self.name, **self.values_in(settings)}


def _above_zero(response: str, amounts: NDArray[np.float64]) -> None:
    if rows := int((amounts <= 0).sum()):
        instead = "" if amounts.min() < 0 else ", or use Tweedie's"
        raise OrdfuseError(
            f"{response!r} is 0 or negative in {counted(rows, 'row')}. A gamma model is for "
            f"amounts above 0: leave those rows out{instead}."
        )


def _not_negative(response: str, amounts: NDArray[np.float64]) -> None:
    if rows := int((amounts < 0).sum()):
        raise OrdfuseError(
            f"{response!r} is negative in {counted(rows, 'row')}. A Tweedie model is for amounts "
            "of 0 or more: correct those rows, or leave them out."
        )


_TABLE = (
    QUANTILE := Loss(
        name="quantile",
        parameters=("tau",),
        call="rq",
        errors=("robust", "nid", "iid", "kernel", "bootstrap"),
        observation="quantiles",
        model="quantile regression",
        end_of_title=" at {tau}",
        subject="the {tau} quantile of {response}",
        subject_if_logged="the {tau} quantile of {response}",
    ),
    SQUARED := Loss(
        name="squared",
        call="ols",
        observation="normal",
        model="least squares",
        subject="the mean of {response}",
        subject_if_logged="the geometric mean of {response}",
    ),
    LOGISTIC := Loss(
        name="logistic",
        family="binomial",
        outcome="yes_no",
        errors=(*_MEAN_ERRORS, "quasi"),
        r_family="stats::{quasi}binomial()",
        model="logistic regression",
        end_of_title=" for the odds of {event}",
        subject="the odds of {response} = {event}",
        ratio_of="odds",
        notable_ratio=1.5,
    ),
    POISSON := Loss(
        name="poisson",
        family="poisson",
        outcome="count",
        errors=(*_MEAN_ERRORS, "quasi"),
        r_family="stats::{quasi}poisson()",
        model="Poisson regression",
        subject="the rate of {response}",
        ratio_of="rate",
    ),
    Loss(
        name="gamma",
        family="gamma",
        outcome="amount",
        check_response=_above_zero,
        r_family="stats::Gamma('log')",
        model="gamma regression",
        subject="the mean of {response}",
        ratio_of="mean",
    ),
    Loss(
        name="tweedie",
        parameters=("power",),
        family="tweedie",
        outcome="amount",
        check_response=_not_negative,
        r_family="mgcv::Tweedie({power}, 'log')",
        model="Tweedie regression with power {power}",
        subject="the mean of {response}",
        ratio_of="mean",
    ),
    COX := Loss(
        name="cox",
        call="cox",
        outcome="survival",
        errors=("classical", "HC0"),
        r_family="stats::poisson()",
        model="Cox regression",
        subject="the hazard of {response} = {event}",
        ratio_of="hazard",
    ),
)
LOSSES = {loss.name: loss for loss in _TABLE}
FAMILIES = {loss.family: loss for loss in _TABLE if loss.family}
# What loss="auto" fits, by the kind of response.
AUTOMATIC = {
    "number": QUANTILE,
    "yes_no": LOGISTIC,
    "trials": LOGISTIC,
    "count": POISSON,
    "survival": COX,
}


def implied_by(options: Collection[str]) -> Loss | None:
    """The loss whose parameter is among these options."""
    return next((loss for loss in _TABLE if set(loss.parameters) & set(options)), None)
