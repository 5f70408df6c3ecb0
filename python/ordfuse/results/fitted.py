"""What the records of all models share: a spec, settings, and perhaps the rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.losses import LOSSES, QUANTILE
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.options import Settings
from ordfuse.results import wording
from ordfuse.results.fields import Note, Unsaved
from ordfuse.results.scales import Scale, scale_of

Role: TypeAlias = Literal["fixed", "ordinal", "nominal", "optional"]
_Part = TypeVar("_Part")
_SIGNS = {"increasing": 1, "decreasing": -1}
_FOR_ENGINE = (
    "penalty", "select", "lam", "min_rows", "ties", "share_groups", "method", "se", "draws", "lags",
    "contaminate", "seed",
)  # fmt: skip


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    spec: ModelSpec
    settings: Settings
    rows: Annotated[ModelFrame | None, Unsaved()] = field(default=None, repr=False)

    @property
    def frame(self) -> ModelFrame:
        if self.rows is None:
            raise OrdfuseError(
                "A saved model holds none of the fitted rows, and this needs them. "
                "Fit the model again, or keep it with pickle."
            )
        return self.rows

    @property
    def coef_spec(self) -> ModelSpec:
        """That of the coefficients which the user gets."""
        return self.spec

    @cached_property
    def scale(self) -> Scale:
        return scale_of(self.settings, self.spec)

    @property
    def tau(self) -> float | None:
        """None unless a quantile is fitted."""
        return self.settings.tau if self.scale.loss is QUANTILE else None

    @property
    def title(self) -> str:
        return self._in_words(self.scale.title)

    @property
    def subject(self) -> str:
        """What the model describes, such as "the median of sbp"."""
        return self._in_words(self.scale.subject)

    def subject_as(self, labels: Mapping[str, str]) -> str:
        """The same with the response's label, if it has one."""
        return self._in_words(self.scale.subject, labels)

    def response_as(self, labels: Mapping[str, str]) -> str:
        """The name of what the effects are on, or its label if it has one."""
        response = self.scale.percent_of or self.spec.response
        return labels.get(response, response)

    def _in_words(self, words: str, labels: Mapping[str, str] | None = None) -> str:
        response = self.response_as(labels or {})
        parameters = self.scale.loss.values_in(self.settings)
        return words.format(response=response, event=self.spec.event, **parameters)

    def _part(
        self, parts: Any, name: str, compute: Callable[[], _Part], lacking: str = ""
    ) -> _Part:
        """Computed on first use. One that cannot be had is kept as the note that says why."""
        if name not in parts:
            try:
                parts[name] = compute()
            except _core.Refusal as refused:
                parts[name] = Note(**refused.args[0])
        part: _Part | Note = parts[name]
        if isinstance(part, Note):
            raise wording.refusal(part, self.spec, lacking)
        return part


def roles(spec: ModelSpec, settings: Settings) -> list[Role]:
    """Per term. A zero step does not make levels equal where they also interact."""
    uses = Counter(name for coding in spec.codings for name in coding.variables)
    found: list[Role] = []
    for term in spec.terms:
        if (
            len(term.variables) != 1
            or uses[term.name] > 1
            or term.coding.full
            or term.name in spec.off_scale_terms
        ):
            found.append("fixed")
        elif term.name in (settings.merge_nominal or ()):
            found.append("nominal")
        elif term.kind == "ordinal":
            found.append("ordinal")
        else:
            may_drop = settings.penalize == "all" and (settings.keeps_whole or not term.has_curve)
            found.append("optional" if may_drop else "fixed")
    return found


def interacting(spec: ModelSpec, settings: Settings) -> list[str]:
    """The factors that would be merged if they were in no interaction."""
    factors = (x for term in spec.terms if term.kind == "interaction" for x in term.factors)
    nominal = settings.merge_nominal or ()
    return list(dict.fromkeys(x.name for x in factors if x.ordered or x.name in nominal))


def family_of(settings: Settings) -> dict[str, str | float]:
    return LOSSES[settings.loss].for_engine(settings)


def for_engine(spec: ModelSpec, settings: Settings) -> dict[str, Any]:
    signs = [_SIGNS.get((settings.monotone or {}).get(term.name, ""), 0) for term in spec.terms]
    terms = [{"role": x, "sign": y} for x, y in zip(roles(spec, settings), signs, strict=True)]
    options = {name: getattr(settings, name) for name in _FOR_ENGINE}
    return options | {"family": family_of(settings), "terms": terms}
