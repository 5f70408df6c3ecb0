"""`table`: models side by side, for a paper."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from ordfuse.api.base import ByQuantile, Model
from ordfuse.api.subgroups import Subgroups
from ordfuse.checks import column_names, confidence_level, whole_number, yes_or_no
from ordfuse.errors import Mention, OrdfuseError, suggestion
from ordfuse.files.paper import Numbers, Publishable
from ordfuse.presentation import Document
from ordfuse.presentation.paper import PaperTable
from ordfuse.results.fusion import ModelRecord
from ordfuse.views import scorecard
from ordfuse.views.table import layout, subgroups

_MOST_MODELS = 200


class Table(Publishable):
    """Models side by side. It prints, displays in a notebook, and is saved as a paper's table."""

    __module__ = "ordfuse"

    def __init__(self, fits: Mapping[str, ModelRecord], style: layout.Style) -> None:
        self._ratings = {name: scorecard.with_roles(fit, style.level) for name, fit in fits.items()}
        known = [x for each in self._ratings.values() for x in each["predictor"]]
        responses = [fit.response_as({}) for fit in fits.values()]
        _require_known("predictors", style.predictors or (), known)
        _require_known("labels", list(style.labels), [*known, *responses])
        self._printed = layout.paper(fits, self._ratings, style)
        self._how = list(dict.fromkeys(x for y in fits.values() for x in scorecard.how_to_read(y)))

    @property
    def rating(self) -> pd.DataFrame:
        """Each model's `scorecard()`, whatever is shown. Several have a column `model`."""
        table = scorecard.for_users(pd.concat(self._ratings, names=["model"]))
        return table.reset_index("model", drop=len(self._ratings) == 1).reset_index(drop=True)

    def summary(self) -> Document:
        """The table as text."""
        return self._printed.document()

    def _paper(self) -> PaperTable:
        return self._printed

    def _numbers(self) -> Numbers:
        return Numbers("rating", scorecard.for_files(self.rating), self._how)


class _BySubgroup(Table):
    """Its numbers are the result's `effects`."""

    def __init__(self, result: Subgroups, style: layout.Style) -> None:
        record, known = result.record, list(result.effects["predictor"])
        _require_known("predictors", style.predictors or (), known)
        _require_known(
            "labels", list(style.labels), [*known, record.response_as({}), record.column]
        )
        if style.level not in (0.95, record.level):
            raise OrdfuseError(
                "Give ", Mention("level"), " to subgroups, which makes the intervals."
            )
        self._result, self._printed = result, subgroups.paper(record, style)

    @property
    def rating(self) -> pd.DataFrame:
        return self._result.effects

    def _numbers(self) -> Numbers:
        return Numbers("effects", self.rating)


def table(
    fits: object,
    *,
    title: str | None = None,
    predictors: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    intercept: bool = False,
    p_values: bool | None = None,
    level: float = 0.95,
    digits: int | None = None,
) -> Table:
    """Models side by side: each level under its predictor, with its effect and interval.

    Args:
        fits: A result of `fuse`, `rq`, `ols` or `glm`, a list of them, or a dict by their
            headings. Several quantiles get a column each. Or one result of `subgroups`.
        title: By default, what was fitted.
        predictors: Those to show, in this order. The footnote still has the whole formula.
        labels: Per predictor or response, the name to print.
        intercept: Adds the row of the baseline, which has every factor at its reference.
        p_values: By default they are shown for up to three models.
        level: Of the intervals.
        digits: Decimals. By default, as many as the intervals call for.
    """
    if not isinstance(labels or {}, Mapping):
        raise OrdfuseError("Give ", Mention("labels", {"bmi": "Body mass index"}), " by name.")
    style = layout.Style(
        None if title is None else str(title),
        confidence_level(level),
        None if predictors is None else list(dict.fromkeys(column_names("predictors", predictors))),
        {str(name): str(label) for name, label in (labels or {}).items()},
        yes_or_no("intercept", intercept),
        None if p_values is None else yes_or_no("p_values", p_values),
        None if digits is None else whole_number("digits", digits, most=15),
    )
    match fits:
        case (Subgroups() as result) | [Subgroups() as result]:
            return _BySubgroup(result, style)
    named = list(_named(fits, style.labels))
    if not 0 < len(named) <= _MOST_MODELS:
        raise OrdfuseError(f"A table takes from 1 to {_MOST_MODELS} models, not {len(named):,}.")
    uses = Counter(name for name, _ in named)
    numbered = {
        name if uses[name] == 1 and name else f"({number}) {name}".strip(): fit
        for number, (name, fit) in enumerate(named, 1)
    }
    return Table(numbered, style)


def _named(fits: object, labels: Mapping[str, str]) -> Iterator[tuple[str, ModelRecord]]:
    listed = fits if isinstance(fits, list | tuple) else [fits]
    for name, fit in fits.items() if isinstance(fits, Mapping) else ((None, x) for x in listed):
        if not isinstance(fit, Model):
            raise OrdfuseError(
                f"A table takes results of fuse, rq, ols or glm, and not a {type(fit).__name__}."
            )
        for record in fit.records:
            if name is None:
                subject = record.subject_as(labels).removeprefix("the ")
                yield subject[0].upper() + subject[1:], record
            else:
                quantile = f", τ = {record.tau}" if isinstance(fit, ByQuantile) else ""
                yield f"{name}{quantile}", record


def _require_known(option: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in (name for name in names if name not in known):
        reason = f" names {name!r}, which is in none of the models."
        raise OrdfuseError(Mention(option), reason + suggestion(name, known))
