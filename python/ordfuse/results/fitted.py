"""What the records of all models share: a spec, settings, and perhaps the rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Generic, Literal, TypeAlias, TypeVar

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.losses import LOSSES, QUANTILE
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.options import Settings
from ordfuse.results import wording
from ordfuse.results.fields import Note, Unsaved
from ordfuse.results.scales import Scale, scale_of
from ordfuse.results.totals import Totals, totals_of

Role: TypeAlias = Literal["fixed", "ordinal", "nominal", "optional"]
_Value = TypeVar("_Value")
# How the error opens, where one of these parts is refused.
_LACKING = {
    "covariance": "There are no standard errors",
    "evidence": "The merged effects have no intervals",
    "joint": "There is no joint covariance",
}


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
        """The terms of the coefficients that the user gets: the merged ones, after `fuse`."""
        return self.spec

    @property
    def is_split(self) -> bool:
        """Whether half of the rows chose the groups, and the other half estimates them."""
        return self.settings.inference == "split"

    @cached_property
    def totals(self) -> Totals:
        """From the rows, or as they were saved. A file may lack them."""
        return vars(self)["parts"].get("totals", {}) if self.rows is None else totals_of(self.rows)

    @cached_property
    def scale(self) -> Scale:
        return scale_of(self.settings, self.spec)

    @property
    def tau(self) -> float | None:
        """None unless a quantile is fitted."""
        return self.settings.tau if self.scale.loss is QUANTILE else None

    @property
    def title(self) -> str:
        return self._in_words(self.scale.title, {})

    @property
    def subject(self) -> str:
        """What the model describes, such as "the median of sbp"."""
        return self.subject_as({})

    def subject_as(self, labels: Mapping[str, str]) -> str:
        """The same with the response's label, if it has one."""
        return self._in_words(self.scale.subject, labels)

    def response_as(self, labels: Mapping[str, str]) -> str:
        """The name of what the effects are on, or its label if it has one."""
        response = self.scale.percent_of or self.spec.response
        return labels.get(response, response)

    def _in_words(self, words: str, labels: Mapping[str, str]) -> str:
        response = self.response_as(labels)
        parameters = self.scale.loss.values_in(self.settings)
        return words.format(response=response, event=self.spec.event, **parameters)


class Part(Generic[_Value]):
    """A property that is computed once and kept in the record's `parts`, which are saved."""

    def __init__(self, compute: Callable[..., _Value]) -> None:
        self.name, self.compute = compute.__name__, compute

    def __get__(self, record: Fitted, owner: object = None) -> _Value:
        return self.of(record)

    def of(self, record: Any) -> _Value:
        if self.name not in record.parts:
            try:
                record.parts[self.name] = self.compute(record)
            except _core.Refusal as refused:  # the note that says why is kept in its place
                record.parts[self.name] = Note(**refused.args[0])
        part: _Value | Note = record.parts[self.name]
        if isinstance(part, Note):
            raise wording.refusal(part, record.spec, _LACKING.get(self.name, ""))
        return part


def roles(spec: ModelSpec, settings: Settings) -> list[Role]:
    """What selection may do to each term. A factor that also interacts cannot merge."""
    uses = Counter(name for coding in spec.codings for name in coding.variables)
    by_term: list[Role] = []
    for term in spec.terms:
        if term.kind == "corner":
            by_term.append("optional")
        elif (
            len(term.variables) != 1
            or uses[term.name] > 1
            or term.coding.full
            or term.name in spec.off_scale_terms
        ):
            by_term.append("fixed")
        elif term.name in (settings.merge_nominal or ()):
            by_term.append("nominal")
        elif term.kind == "ordinal":
            by_term.append("ordinal")
        else:
            may_drop = settings.penalize == "all" and (settings.keeps_whole or not term.has_curve)
            by_term.append("optional" if may_drop else "fixed")
    return by_term


def interacting(spec: ModelSpec, settings: Settings) -> list[str]:
    """The factors that would be merged if they were in no interaction."""
    factors = (x for term in spec.terms if term.kind == "interaction" for x in term.factors)
    nominal = settings.merge_nominal or ()
    return list(dict.fromkeys(x.name for x in factors if x.ordered or x.name in nominal))


def family_of(settings: Settings) -> _core.Family:
    return LOSSES[settings.loss].for_engine(settings)
