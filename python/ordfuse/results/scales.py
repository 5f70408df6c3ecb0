"""What a model's coefficients mean. Each loss names one of these scales in rust/family/mod.rs."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Floats
from ordfuse.model.formula.response import logged
from ordfuse.model.outcome import Outcome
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
    outcome: Outcome = "number"
    # The subject if the response is a logarithm, for the scales that then report in percent.
    subject_if_logged: str | None = None
    percent_of: str | None = None
    log_of_base: float = 1.0

    @property
    def effect(self) -> str:
        if self.percent_of is not None:
            return "% change"
        return "effect" if self.ratio_of is None else f"{self.ratio_of} ratio"

    @property
    def effect_on(self) -> str:
        """Opens the label of an axis, before the subject."""
        return "% change in" if self.percent_of else "Ratio of" if self.ratio_of else "Effect on"

    @property
    def column(self) -> str | None:
        """What tables call the shown effects, where those are not the coefficients."""
        return "percent" if self.percent_of else self.ratio_of and f"{self.ratio_of}_ratio"

    def shown(self, effects: Any) -> Floats:
        """Effects as they are reported: logarithms as ratios, or as changes in percent."""
        values: Floats = np.asarray(effects, dtype=np.float64)
        with np.errstate(over="ignore"):
            if self.percent_of is not None:
                return 100 * np.expm1(self.log_of_base * values)
            return values if self.ratio_of is None else np.exp(values)

    def with_shown(self, table: pd.DataFrame, endings: Mapping[str, str]) -> pd.DataFrame:
        """Adds these columns as they are shown, each named by `column` and its ending."""
        if self.column is not None:
            table[[self.column + x for x in endings.values()]] = self.shown(table[list(endings)])
        return table

    def with_effects_shown(self, table: pd.DataFrame) -> pd.DataFrame:
        """The same for `effect` and its interval."""
        return self.with_shown(table, {"effect": "", "conf_low": "_low", "conf_high": "_high"})

    def change(self, effect: float) -> str:
        """An effect in words, such as "12% higher"."""
        size = formats.number(abs(float(self.shown(effect))), 3)
        if self.ratio_of is not None:
            return f"{size} times as high"
        unit = "%" if self.percent_of else ""
        return f"{size}{unit} {'higher' if effect > 0 else 'lower'}" if effect else "the same"

    def span(self, low: float, high: float) -> str:
        """The interval that follows those words. It repeats them only if it lies on both sides."""
        if self.ratio_of is not None:
            return self.intervals([(low, high)])[0]
        if low < 0 < high:
            return f"{self.change(low)} to {self.change(high)}"
        return self._between(*sorted(np.abs(self.shown([low, high]))))

    def intervals(self, bounds: Any) -> list[str]:
        return [self._between(low, high) for low, high in self.shown(bounds)]

    def _between(self, low: float, high: float) -> str:
        text = formats.interval(low, high)
        return text.replace(" to ", "% to ") + "%" if self.percent_of and " to " in text else text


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
    ]
    if not math.isnan(figures["aic"]):
        lines.append(
            f"AIC {figures['aic']:.1f}, BIC {figures['bic']:.1f}, leave-one-out RMSE "
            f"{formats.number(math.sqrt(figures['loo_mse']))}."
        )
    if not math.isnan(figures["statistic"]):
        lines.append(
            f"All terms together: F {text['statistic']} on {formats.count(figures['df'])} df, "
            f"p {formats.p_value(figures['p_value'])}."
        )
    return lines


def _deviance_fit(figures: Mapping[str, float], spec: ModelSpec) -> list[str]:
    name = "McFadden's pseudo-R²" if spec.outcome == "yes_no" else "Share of deviance explained"
    line = f"{name} {formats.number(figures['pseudo_r_squared'])}."
    if not math.isnan(figures["aic"]):
        line += f" AIC {figures['aic']:.1f}, BIC {figures['bic']:.1f}."
    if not math.isnan(dispersion := figures.get("dispersion", math.nan)):
        nominal = ", where 1 means no overdispersion" * (spec.outcome != "amount")
        line += f" Pearson's dispersion {formats.number(dispersion, 3)}{nominal}."
    return [line]


_SCALES = {
    "quantile": Scale(
        "Quantile regression at {tau}",
        "the {tau} quantile of {response}",
        _quantile_fit,
        "quantiles",
        subject_if_logged="the {tau} quantile of {response}",
    ),
    "mean": Scale(
        "Least squares",
        "the mean of {response}",
        _least_squares_fit,
        "normal",
        subject_if_logged="the geometric mean of {response}",
    ),
    "log_odds": Scale(
        "Logistic regression for the odds of {event}",
        "the odds of {response} = {event}",
        _deviance_fit,
        ratio_of="odds",
        outcome="yes_no",
    ),
    "log_rate": Scale(
        "Poisson regression",
        "the rate of {response}",
        _deviance_fit,
        ratio_of="rate",
        notable_ratio=1.25,
        outcome="count",
    ),
    "log_mean": Scale(
        "Gamma regression",
        "the mean of {response}",
        _deviance_fit,
        ratio_of="mean",
        notable_ratio=1.25,
        outcome="amount",
    ),
}
_SCALE_OF_LOSS = {
    "quantile": "quantile",
    "squared": "mean",
    "logistic": "log_odds",
    "poisson": "log_rate",
    "gamma": "log_mean",
}
_MEDIAN = replace(
    _SCALES["quantile"],
    title="Median regression",
    subject="the median of {response}",
    subject_if_logged="the median of {response}",
)


def scale_of(loss: str, tau: float = 0.5, spec: ModelSpec | None = None) -> Scale:
    name = _SCALE_OF_LOSS[loss]
    scale = _MEDIAN if (name, tau) == ("quantile", 0.5) else _SCALES[name]
    if spec is None:
        return scale
    if spec.outcome == "trials":
        return replace(scale, title="Logistic regression", subject="the odds of {response}")
    if spec.outcome == "count" and spec.event is not None:
        ratio_of = "risk" if spec.exposure is None and not spec.offsets else "rate"
        return replace(
            scale, subject=f"the {ratio_of} of {{response}} = {{event}}", ratio_of=ratio_of
        )
    if scale.subject_if_logged is None or (log := logged(spec.response)) is None:
        return scale
    return replace(scale, subject=scale.subject_if_logged, percent_of=log[0], log_of_base=log[1])
