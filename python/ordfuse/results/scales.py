"""What a model's coefficients mean, and how its effects are reported."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ordfuse.losses import LOSSES, QUANTILE, Loss
from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Floats
from ordfuse.model.formula.response import logged
from ordfuse.options import Settings
from ordfuse.presentation import formats


@dataclass(frozen=True)
class Scale:
    """A loss's words, as they apply to one model."""

    loss: Loss
    title: str
    subject: str
    ratio_of: str | None
    # If the response is a logarithm and effects are in percent: of what, and to which base.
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
    def verb(self) -> str:
        return "are" if self.ratio_of == "odds" else "is"

    @property
    def column(self) -> str | None:
        """What tables call the shown effects, where those are not the coefficients."""
        return "percent" if self.percent_of else self.ratio_of and f"{self.ratio_of}_ratio"

    def shown(self, effects: ArrayLike) -> Floats:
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
        """Adds `effect` and its interval as they are shown."""
        return self.with_shown(table, {"effect": "", "conf_low": "_low", "conf_high": "_high"})

    def change(self, effect: float) -> str:
        """An effect in words, such as "12% higher"."""
        size = formats.number(abs(float(self.shown(effect))), 3)
        if self.ratio_of is not None:
            return f"{size} times as high"
        unit = "%" if self.percent_of else ""
        return f"{size}{unit} {'higher' if effect > 0 else 'lower'}" if effect else "the same"

    def signed(self, effect: float) -> str:
        """An effect as what it does to a prediction: "× 1.30", "+12.0%" or "-0.450"."""
        text = formats.number(float(self.shown(effect)), 3)
        if self.ratio_of is not None:
            return f"× {text}"
        return "+" * bool(effect > 0) + text + ("%" if self.percent_of else "")

    def span(self, low: float, high: float) -> str:
        """The interval to follow `change`. It says "lower" and "higher" only if it spans 0."""
        if self.ratio_of is not None:
            return self.intervals([(low, high)])[0]
        if low < 0 < high:
            return f"{self.change(low)} to {self.change(high)}"
        return self._between(*sorted(np.abs(self.shown([low, high]))))

    def intervals(self, bounds: ArrayLike) -> list[str]:
        return [self._between(low, high) for low, high in self.shown(bounds)]

    def _between(self, low: float, high: float) -> str:
        text = formats.interval(low, high)
        return text.replace(" to ", "% to ") + "%" if self.percent_of and " to " in text else text


def scale_of(settings: Settings, spec: ModelSpec) -> Scale:
    loss = LOSSES[settings.loss]
    model, if_logged = loss.model[0].upper() + loss.model[1:], loss.subject_if_logged
    scale = Scale(loss, model + loss.end_of_title, loss.subject, loss.ratio_of)
    if loss is QUANTILE and settings.tau == 0.5:
        if_logged = "the median of {response}"
        scale = replace(scale, title="Median regression", subject=if_logged)
    if spec.outcome == "trials":
        return replace(scale, title=model, subject="the odds of {response}")
    if spec.outcome == "survival" and spec.event in ("1", "True"):
        return replace(scale, subject="the hazard of {response}")
    if spec.outcome == "count" and spec.event is not None:
        ratio_of = "risk" if spec.exposure is None and not spec.offsets else "rate"
        subject = f"the {ratio_of} of {{response}} = {{event}}"
        return replace(scale, subject=subject, ratio_of=ratio_of)
    if if_logged is None or (log := logged(spec.response)) is None:
        return scale
    return replace(scale, subject=if_logged, percent_of=log[0], log_of_base=log[1])
