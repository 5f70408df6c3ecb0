"""The record of `fuse_model`. To the engine, another package's fit is least squares."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.losses import LOGISTIC, SQUARED
from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Level
from ordfuse.model.foreign.matching import ForeignFit
from ordfuse.options import Settings
from ordfuse.results import wording
from ordfuse.results.estimates import Covariance, Estimate
from ordfuse.results.fields import from_engine
from ordfuse.results.fusion import Evidence, FusedRecord, Selection
from ordfuse.results.regression import Origin, RegressionRecord
from ordfuse.results.scales import Scale
from ordfuse.results.steering import for_engine

_SETTINGS = Settings(loss=SQUARED.name)
# The families and links whose coefficients are logarithms: of what, and the model's subject.
_RATIOS = {
    ("binomial", "logit"): ("odds", "the odds of {response}"),
    ("ordinal", "logit"): ("odds", "the odds of a higher level of {response}"),
    ("binomial", "log"): ("risk", "the risk of {response}"),
    ("count", "log"): ("rate", "the rate of {response}"),
    ("hazard", "log"): ("hazard", "the hazard"),
    ("time", "log"): ("time", "the time to the event"),
    ("", "log"): ("mean", "the mean of {response}"),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class ForeignRecord(FusedRecord):
    """Its terms are the ordinals alone, and it has no rows."""

    fitted_by: str
    family: str
    link: str
    crossed: list[str]  # the ordinals that stay whole
    # Per factor whose term names its reference: that level, whose name its group must then keep.
    named_references: dict[str, Level]
    has_refit: bool = True

    @cached_property
    def scale(self) -> Scale:
        ratio_of, subject = _RATIOS.get((self.family, self.link), (None, "{response}"))
        return Scale(LOGISTIC if ratio_of == "odds" else SQUARED, self.fitted_by, subject, ratio_of)

    def residual_spread(self) -> float:
        """The standard deviation of one row that would give the steps their standard errors."""
        errors, spreads = self.unmerged.estimates.errors(), []
        for term, _ in self.merging_terms:
            shares = 1 / np.array(term.factors[0].counts)
            spreads.append(errors[term.columns] / np.sqrt(shares[1:] + shares[:-1]))
        return float(np.median(np.concatenate(spreads)))


def choose_groups(spec: ModelSpec, fit: ForeignFit) -> ForeignRecord:
    """The groups. Their refit to second order stands in until the package has made its own."""
    if fit.link != "identity" and (fit.family, fit.link) not in _RATIOS:
        # Under some links, such as the inverse, the response falls as that rises.
        spec = replace(spec, response=f"the linear predictor of {spec.response}")
    with wording.explained(spec):
        (engine,) = _core.fuse(_frame(spec, fit, {}), None, [for_engine(spec, _SETTINGS)])
        refit = _regression(engine.refit(), spec.merged(engine.groups()), "refit")
    return ForeignRecord(
        spec=spec,
        settings=_SETTINGS,
        selection=Selection(**engine.selection()),
        refit=refit,
        fitted_by=fit.name,
        family=fit.family,
        link=fit.link,
        crossed=[name for name, contrasts in fit.contrasts.items() if contrasts is None],
        named_references={
            name: x.levels[x.reference]
            for name, x in spec.factors.items()
            if (own := fit.contrasts[name]) and own.names(x.levels[x.reference])
        },
    )


def with_refit(record: ForeignRecord, fit: ForeignFit, refit: ForeignFit | None) -> ForeignRecord:
    """The whole record. Only a model with no group left can do without its `refit`."""
    if refit is not None and refit.rows != fit.rows:
        raise OrdfuseError(
            f"The model was fitted to {fit.rows:,} rows, and on merged levels to {refit.rows:,}. "
            "Choose its rows beforehand."
        )
    if refit is not None and refit.other_coefficients != fit.other_coefficients:
        raise OrdfuseError(
            "On merged levels the model has other coefficients than before, so its effects mean "
            "something else. Leave out any term that is collinear with an ordinal."
        )
    spec, merged, settings = record.spec, record.merged_spec, for_engine(record.spec, _SETTINGS)
    with wording.explained(spec):
        before, after = _frame(spec, fit, {}), _frame(merged, refit or fit, record.named_references)
        (own,) = _core.fit(after, [for_engine(merged, _SETTINGS)])
        engine = _core.Fused(before, None, settings, vars(record.selection), own, None)
        record = replace(record, refit=_regression(own, merged, "refit"))
        record.parts["unmerged"] = _regression(engine.unmerged(), spec, "unmerged")
        record.parts["evidence"] = Evidence.of(engine, record)
    return record


def _frame(spec: ModelSpec, fit: ForeignFit, named: Mapping[str, Level]) -> _core.Frame:
    terms = [{"steps": term.steps, "groups": list(term.groups)} for term in spec.terms]
    return _core.Frame.of_estimates(*fit.steps(spec, named), fit.df, fit.size, terms)


def _regression(engine: _core.Regression, spec: ModelSpec, origin: Origin) -> RegressionRecord:
    return RegressionRecord(
        spec=spec,
        settings=_SETTINGS,
        estimate=from_engine(Estimate, engine.estimate()),
        origin=origin,
        parts={"covariance": from_engine(Covariance, engine.covariance()), "findings": []},
    )
