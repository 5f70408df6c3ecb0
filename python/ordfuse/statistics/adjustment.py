"""A model with fewer terms, on the rows and the groups of a fuller one."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.model.data.columns import Floats
from ordfuse.model.terms import Term
from ordfuse.results import wording
from ordfuse.results.fusion import FusedRecord, ModelRecord
from ordfuse.results.regression import RegressionRecord
from ordfuse.results.steering import for_engine


def sources_of(term: Term) -> set[str]:
    """The user's columns from which it is computed."""
    variables = [*term.variables, *(factor for factor, _ in term.sides)]
    return {name for each in variables for name in each.expression.sources}


def is_main_effect(term: Term) -> bool:
    return len(term.variables) == 1


def reduced(fit: ModelRecord, sources: Collection[str]) -> RegressionRecord:
    """The fit on the intercept and the main effects of these columns alone.

    Where the same rows chose the groups, a step that only just stayed is an overestimate here too,
    since the two fits' errors are correlated. So the covariance gains what the merged fit's gained.
    """
    full = fit.refit if isinstance(fit, FusedRecord) else fit
    mains = (x for x in full.spec.terms if is_main_effect(x) or x.kind == "intercept")
    terms = [term for term in mains if sources_of(term) <= set(sources)]
    variables = {x.name: x for term in terms for x in term.variables}
    spec = replace(full.spec, variables=variables, codings=tuple(x.coding for x in terms), pairs=())
    frame = replace(full.frame, spec=spec, values={x: full.frame.values[x] for x in variables})
    settings = replace(fit.settings, keep=None, penalty_weights=None, min_rows=0, monotone=None)
    with wording.explained(spec):
        (engine,) = _core.fit(frame.engine, [for_engine(spec, settings)])
    if not isinstance(fit, FusedRecord) or fit.is_split:
        return RegressionRecord.of(engine, frame, settings, full.origin)
    record = RegressionRecord.of(engine, frame, settings, "refit")  # which has no intervals
    with suppress(OrdfuseError):
        columns = [at for term in terms for at in range(term.columns.start, term.columns.stop)]
        usual = record.covariance.about_the_estimate()
        widened = replace(usual, within=np.hstack([_allowance(fit)[columns], usual.within]))
        record = RegressionRecord.of(engine, frame, settings, "reduced")
        record.parts["covariance"] = widened
    return record


def _allowance(fit: FusedRecord) -> Floats:
    """The root of what the choice of groups adds, which the engine puts before the usual root."""
    root = fit.evidence.covariance.within
    return root[:, : root.shape[1] - fit.refit.covariance.within.shape[1]]
