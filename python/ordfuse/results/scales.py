"""What a model's coefficients mean. Each loss names one of these scales in rust/family/mod.rs."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ordfuse import _core
from ordfuse.model import ModelSpec
from ordfuse.model.columns import Floats
from ordfuse.presentation import formats


@dataclass(frozen=True)
class Scale:
    """In the words, `{tau}`, `{response}` and `{event}` stand for the model's own."""

    title: str
    subject: str
    describe_fit: Callable[[Mapping[str, float], ModelSpec], list[str]]
    # How a new observation gets its interval: from the outer quantiles, normal errors, or not.
    observation: Literal["quantiles", "normal"] | None = None
    # For coefficients that are logarithms: of what, and the least ratio that is worth noting.
    ratio_of: str | None = None
    notable_ratio: float = 1.5
    is_yes_or_no: bool = False

    @property
    def effect(self) -> str:
        return "effect" if self.ratio_of is None else f"{self.ratio_of} ratio"

    def shown(self, effects: Any) -> Floats:
        """Effects as they are reported: logarithms as ratios."""
        values: Floats = np.asarray(effects, dtype=np.float64)
        with np.errstate(over="ignore"):
            return values if self.ratio_of is None else np.exp(values)


def _quantile_fit(figures: Mapping[str, float], spec: ModelSpec) -> list[str]:
    if math.isnan(explained := figures["pseudo_r1"]):
        return ["The response is constant, so pseudo-R¹ is undefined."]
    baseline = "a constant" if spec.has_intercept else "predicting 0 (no intercept)"
    return [
        f"Check loss {formats.number(figures['loss'])}. Pseudo-R¹ {formats.number(explained)}: "
        f"the share of the loss that the model saves over {baseline}."
    ]


def _least_squares_fit(figures: Mapping[str, float], spec: ModelSpec) -> list[str]:
    text = {name: formats.number(value) for name, value in figures.items()}
    if math.isnan(figures["r_squared"]):
        return ["The response is constant, so R² is undefined and there is nothing to test."]
    if figures["loss"] == 0:
        return ["The fit is exact: every residual is 0, so there is nothing to test."]
    uncentred = "" if spec.has_intercept else " (uncentred, as there is no intercept)"
    lines = [
        f"R² {text['r_squared']}{uncentred}, adjusted {text['adj_r_squared']}. Residual SD "
        f"{text['residual_sd']} on {formats.count(figures['df_residual'])} degrees of freedom.",
        f"AIC {figures['aic']:.1f}, BIC {figures['bic']:.1f}, leave-one-out RMSE "
        f"{formats.number(math.sqrt(figures['loo_mse']))}.",
    ]
    if not math.isnan(figures["statistic"]):
        lines.append(
            f"All terms together: F {text['statistic']} on {formats.count(figures['df'])} df, "
            f"p {formats.p_value(figures['p_value'])}."
        )
    return lines


def _deviance_fit(figures: Mapping[str, float], spec: ModelSpec) -> list[str]:
    line = f"McFadden's pseudo-R² {formats.number(figures['pseudo_r_squared'])}."
    if not math.isnan(figures["aic"]):
        line += f" AIC {figures['aic']:.1f}, BIC {figures['bic']:.1f}."
    return [line]


_SCALES = {
    "quantile": Scale(
        "Quantile regression at {tau}",
        "the {tau} quantile of {response}",
        _quantile_fit,
        "quantiles",
    ),
    "mean": Scale("Least squares", "the mean of {response}", _least_squares_fit, "normal"),
    "log_odds": Scale(
        "Logistic regression for the odds of {event}",
        "the odds of {response} = {event}",
        _deviance_fit,
        ratio_of="odds",
        is_yes_or_no=True,
    ),
}
_MEDIAN = Scale("Median regression", "the median of {response}", _quantile_fit, "quantiles")


def scale_of(loss: str, tau: float = 0.5) -> Scale:
    name = dict(_core.LOSSES)[loss]
    return _MEDIAN if (name, tau) == ("quantile", 0.5) else _SCALES[name]
