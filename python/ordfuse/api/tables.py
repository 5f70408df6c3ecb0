"""`table`: models side by side, for a paper."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import pandas as pd

from ordfuse.api import base
from ordfuse.api.subgroups import Subgroups
from ordfuse.checks import (
    choose,
    column_names,
    confidence_level,
    printed_names,
    whole_number,
    yes_or_no,
)
from ordfuse.errors import Mention, OrdfuseError, suggestion
from ordfuse.files.paper import Numbers, Publishable
from ordfuse.presentation import Document
from ordfuse.presentation.paper import PaperTable
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.statistics.adjustment import sources_of
from ordfuse.views import scorecard
from ordfuse.views.table import subgroups
from ordfuse.views.table.counts import time_name
from ordfuse.views.table.layout import paper
from ordfuse.views.table.models import Model, main_effects
from ordfuse.views.table.style import HEADINGS, LAYOUTS, Style

_MOST_MODELS = 200


class Table(Publishable):
    """Models side by side. It prints, displays in a notebook, and is saved as a paper's table."""

    __module__ = "ordfuse"

    def __init__(self, models: Mapping[str, Model], style: Style) -> None:
        self._ratings = {name: model.rating for name, model in models.items()}
        fits = [model.fit for model in models.values()]
        known = [x for each in self._ratings.values() for x in each["predictor"]]
        _require_known("predictors", style.predictors or (), known)
        _require_known(
            "labels", list(style.labels), [*known, *chain(*map(_names, fits)), *HEADINGS]
        )
        if not isinstance(style.averages, bool):
            factors = [name for fit in fits for name in fit.spec.factors]
            _require_known("averages", style.averages, factors, "no factor of the models")
        self._printed = paper(models, style)
        self._how = list(dict.fromkeys(x for fit in fits for x in scorecard.how_to_read(fit)))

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

    def __init__(self, result: Subgroups, style: Style) -> None:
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
    adjust: Mapping[str, Sequence[str]] | None = None,
    averages: bool | Sequence[str] = False,
    time: float | None = None,
    layout: str = "medicine",
    intercept: bool = False,
    p_values: bool | None = None,
    level: float = 0.95,
    digits: int | None = None,
) -> Table:
    """Models side by side: each level under its predictor, with its counts, effect and interval.

    The models of `adjust` have main effects alone, and each predictor that is shown is in one of
    its own. They need the fitted rows, and a fit that is not shrunk. Counts are unweighted, and
    rates weighted. A column of counts on which all models agree is printed once. A factor with over
    30 levels has a row for each group. Rounding never puts the end of an interval on 1 or 0.

    In Word and LaTeX no figure wraps; what does not fit goes on in a further table. For a character
    that it lacks, pdfLaTeX prints the code point, and XeLaTeX or LuaLaTeX the character.

    Args:
        fits: A result of `fuse`, `rq`, `ols`, `glm` or `cox`, a list of them, or a dict by their
            headings. Several quantiles get a column each. Or one result of `subgroups`.
        title: By default, what was fitted.
        predictors: Those to show, in this order. The footnote names the others.
        labels: Per column or term, the name to print. "Rows", "Cases", "Events", "Trials" and
            "Time at risk" take one too, such as "Person-years".
        adjust: Less adjusted models to show before each fit, on its rows and its groups. Per
            heading, the predictors to adjust for, as in {"Crude": [], "Model 2": ["age", "sex"]}.
        averages: Adds each fit's standardised risks, rates or means, as `averages()` gives them,
            for these factors or for all.
        time: For Cox's model, those are the risks of an event by this time.
        layout: "medicine", or "economics" for coefficients with stars, standard errors in brackets,
            and a row for each predictor that is not shown.
        intercept: Adds the row of the baseline, which has every factor at its reference.
        p_values: By default they are shown for up to three models.
        level: Of the intervals.
        digits: Decimals. By default, as many as the intervals call for.
    """
    style = Style(
        None if title is None else str(title),
        confidence_level(level),
        None if predictors is None else list(dict.fromkeys(column_names("predictors", predictors))),
        printed_names("labels", labels),
        yes_or_no("intercept", intercept),
        None if p_values is None else yes_or_no("p_values", p_values),
        None if digits is None else whole_number("digits", digits, most=15),
        averages if isinstance(averages, bool) else column_names("averages", averages),
        choose("layout", layout, LAYOUTS) == "economics",
        time,
    )
    match fits:
        case (Subgroups() as result) | [Subgroups() as result]:
            if adjust or averages or style.has_stars:
                raise OrdfuseError(
                    "A table of subgroups has one layout, and no other models or averages."
                )
            return _BySubgroup(result, style)
    if not isinstance(adjust := {} if adjust is None else adjust, Mapping):
        raise OrdfuseError("Give ", Mention("adjust", {"Model 1": ["age", "sex"]}), " by heading.")
    lists = {
        str(heading): column_names("adjust", () if x is None else x)
        for heading, x in adjust.items()
    }
    named = list(_named(fits, style.labels))
    if not 0 < len(named) <= _MOST_MODELS:
        raise OrdfuseError(f"A table takes from 1 to {_MOST_MODELS} models, not {len(named):,}.")
    if lists and len(named) == 1 and not isinstance(fits, Mapping):
        named = [("Fully adjusted" if any(lists.values()) else "Adjusted", named[0][1])]
    columns = []
    for name, fit in named:
        model = Model.of(fit, style.level)
        for heading, names in lists.items():
            less = model.less_adjusted(_sources(fit, names), style.predictors, style.level)
            columns.append((heading if len(named) == 1 else f"{name}, {heading}", less))
        columns.append((name, model))
    uses = Counter(name for name, _ in columns)
    numbered = {
        name if uses[name] == 1 and name else f"({number}) {name}".strip(): model
        for number, (name, model) in enumerate(columns, 1)
    }
    return Table(numbered, style)


def _sources(fit: ModelRecord, names: Sequence[str]) -> set[str]:
    """The columns behind these names in `adjust`, if the fit can have less adjusted models."""
    if isinstance(fit, FusedRecord) and (fit.is_shrunken or fit.is_smoothed):
        reason = (
            " sets unshrunken models beside the fit, whose own effects are shrunk. Leave it out."
        )
        raise OrdfuseError(Mention("adjust"), reason)
    if not (fit.spec.has_intercept or fit.spec.survival):
        raise OrdfuseError(Mention("adjust"), " needs a model with an intercept.")
    known = {term.name: sources_of(term) for term in main_effects(fit)}
    known |= {name: {name} for name in chain(*known.values())}
    _require_known("adjust", names, list(known), "no main effect of the model")
    return set(chain(*(known[name] for name in names)))


def _names(fit: ModelRecord) -> Iterator[str]:
    """What a table may print of this fit's columns, beside its predictors."""
    spec = fit.spec
    yield from filter(None, [fit.response_as({}), spec.weights, time_name(spec)])
    yield from chain(spec.variables, spec.dropped, *(each.sources for each in spec.expressions))
    yield from (each.text for each in (spec.survival.strata if spec.survival else ()))


def _named(fits: object, labels: Mapping[str, str]) -> Iterator[tuple[str, ModelRecord]]:
    listed = fits if isinstance(fits, list | tuple) else [fits]
    for name, fit in fits.items() if isinstance(fits, Mapping) else ((None, x) for x in listed):
        if not isinstance(fit, base.Model):
            raise OrdfuseError(
                f"A table takes fits, such as those of fuse or glm, and not a {type(fit).__name__}."
            )
        for record in fit.records:
            if name is None:
                subject = record.subject_as(labels).removeprefix("the ")
                yield subject[0].upper() + subject[1:], record
            else:
                quantile = f", τ = {record.tau}" if isinstance(fit, base.ByQuantile) else ""
                yield f"{name}{quantile}", record


def _require_known(
    option: str, names: Sequence[str], known: Sequence[str], fault: str = "in none of the models"
) -> None:
    for name in (name for name in names if name not in known):
        reason = f" names {name!r}, which is {fault}."
        raise OrdfuseError(Mention(option), reason + suggestion(name, known))
