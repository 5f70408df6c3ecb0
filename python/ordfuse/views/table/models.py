"""What each column of effects shows: a user's fit, or less adjusted models on its groups."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.model.terms import Term
from ordfuse.results.fusion import ModelRecord, before_merging
from ordfuse.statistics.adjustment import is_main_effect, reduced, sources_of
from ordfuse.views import scorecard, shapes
from ordfuse.views.factors import pair_of


@dataclass(frozen=True, eq=False)
class Model:
    fit: ModelRecord
    rating: pd.DataFrame
    trends: Mapping[str, float]  # each ordinal's p-value
    # If it is less adjusted than `fit`: for which columns, and each predictor's own regression.
    adjusted_for: set[str] | None = None
    reduced: Mapping[str, ModelRecord] | None = None

    @classmethod
    def of(cls, fit: ModelRecord, level: float) -> Model:
        return cls(fit, scorecard.with_roles(fit, level), _trends(fit) if _has_trends(fit) else {})

    def adjusting(self, terms: Iterable[Term]) -> list[Term]:
        """Those of the fit's terms that are in this column, whichever predictor it shows."""
        if (sources := self.adjusted_for) is None:
            return list(terms)
        return [term for term in terms if is_main_effect(term) and sources_of(term) <= sources]

    def less_adjusted(
        self, sources: set[str], shown: Collection[str] | None, level: float
    ) -> Model:
        """Each main effect that is shown, in a model with no other columns than these."""
        fitted, fit = cache(reduced), self.fit
        ratings, trends, records = [], {}, dict[str, ModelRecord]()
        for term in (x for x in main_effects(fit) if shown is None or x.name in shown):
            columns = frozenset(sources | sources_of(term))
            if term.width or any(factor.off_scale for factor in term.factors):
                records[term.name] = record = fitted(fit, columns)
                rating = scorecard.with_roles(record, level)
            else:  # it dropped out, and Cox's model would have nothing to fit
                records[term.name], rating = fit, self.rating
            ratings.append(rating[rating["predictor"] == term.name])
            if term.name in self.trends:
                with suppress(OrdfuseError, KeyError):
                    trends[term.name] = _trends(fitted(before_merging(fit), columns))[term.name]
        rating = pd.concat(ratings or [self.rating.iloc[:0]], ignore_index=True)
        return Model(fit, rating, trends, sources, records)


def predictor_of(term: Term) -> str:
    """What the scorecard calls it."""
    return pair_of(term) if term.sides else ":".join(term.predictors) or term.name


def main_effects(fit: ModelRecord) -> list[Term]:
    companions = fit.spec.off_scale_terms
    return [x for x in fit.coef_spec.terms if is_main_effect(x) and x.name not in companions]


def _has_trends(fit: ModelRecord) -> bool:
    """Not for a predictive fit, nor for a merged fit's `refit`, which has lost its levels."""
    is_refit = getattr(fit, "origin", None) == "refit"
    has_ordinals = any(x.kind == "ordinal" and x.width > 1 for x in fit.spec.terms)
    return has_ordinals and fit.estimates.shows_p_values and not is_refit


def _trends(fit: ModelRecord) -> dict[str, float]:
    return {name: p_value for name, p_value in shapes.trend_p_values(fit).items() if p_value >= 0}
