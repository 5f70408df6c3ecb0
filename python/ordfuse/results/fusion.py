"""The record of `fuse` at one quantile, or with another loss."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal, TypeAlias

import numpy as np
from typing_extensions import TypedDict

from ordfuse import _core
from ordfuse.errors import OrdfuseError
from ordfuse.model import ModelFrame, ModelSpec
from ordfuse.model.data.columns import Floats
from ordfuse.model.limits import MAX_LEVELS
from ordfuse.model.terms import Term
from ordfuse.results import wording
from ordfuse.results.estimates import Covariance, Estimate, Estimates
from ordfuse.results.fields import Matrix, Note, Unsaved, Vector, from_engine
from ordfuse.results.fitted import Fitted, Part, Role, roles
from ordfuse.results.levels import level_scores, observed_by_group
from ordfuse.results.regression import RegressionRecord
from ordfuse.results.steering import for_engine
from ordfuse.results.totals import Totals, check_totals

_SMALL = 10_000_000  # rows times coefficients
_CONE_COST = 10  # of a quantile under a group penalty, in fits under the lasso
# A step below this share of the residuals' standard deviation is not worth noting.
_NOTABLE_SHARE = 1 / 3


@dataclass(frozen=True)
class Selection:
    lam: float | None
    score: float | None
    steps: int
    orders: list[list[int] | None]
    penalized_pilot: bool
    proven_best: bool | None
    added: list[int] = field(default_factory=list)
    unconfirmed: int = 0
    parted: int = 0
    joined: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Shape:
    """The shape of an ordinal's effect. rust/fused/shapes.rs has the fields."""

    term: int
    verdict: Literal["steps", "gradual", "unclear", "none"]
    is_faint: bool = False
    curve: list[float] = field(default_factory=list)
    ranges: list[tuple[int, int, int]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the unmerged fit says of the merged one. rust/fused/evidence.rs has the fields."""

    lack_of_fit: float
    untested: int
    dropped: list[tuple[int, float]]
    shapes: list[Shape]
    covariance: Covariance

    @classmethod
    def of(cls, engine: _core.Fused, fit: Fitted) -> Evidence:
        fields = dict(engine.evidence(level_scores(fit)))
        fields["covariance"] = from_engine(Covariance, fields["covariance"])
        fields["shapes"] = [Shape(**shape) for shape in fields["shapes"]]
        return cls(**fields)


@dataclass(frozen=True, eq=False)
class Penalized:
    lam: float
    objective: float
    coef: Vector
    weights: Vector


@dataclass(frozen=True, eq=False)
class Path:
    lam: list[float]
    steps: list[int]
    loss: list[float]
    score: list[float]
    coef: Matrix


class FusedParts(TypedDict, total=False):
    unmerged: RegressionRecord | Note
    evidence: Evidence | Note
    observed: dict[str, list[float]]
    totals: Totals
    margin: float
    penalized: Penalized | Note
    path: Path | Note


@dataclass(frozen=True, eq=False, kw_only=True)
class FusedRecord(Fitted):
    """`spec` is the model before merging. The model that the user gets is `refit`, and no other."""

    selection: Selection
    refit: RegressionRecord
    parts: FusedParts = field(default_factory=lambda: FusedParts())
    # After a split, how many of each row's observations chose the groups.
    half: Annotated[Floats | None, Unsaved()] = field(default=None, repr=False)

    @cached_property
    def groups(self) -> list[Sequence[int]]:
        """Per term, each code's merged code."""
        return [term.groups for term in self.refit.spec.terms]

    @cached_property
    def merged_spec(self) -> ModelSpec:
        return self.spec.merged(self.groups)

    @property
    def coef_spec(self) -> ModelSpec:
        return self.merged_spec

    @cached_property
    def roles(self) -> list[Role]:
        return roles(self.spec, self.settings)

    @cached_property
    def merging_terms(self) -> list[tuple[Term, Term]]:
        """Each factor whose levels could merge, before and after."""
        terms = zip(self.spec.terms, self.merged_spec.terms, self.roles, strict=True)
        return [(term, merged) for term, merged, role in terms if role in ("ordinal", "nominal")]

    @property
    def merging_ordinals(self) -> list[tuple[Term, Term]]:
        """Only these have boundaries, since the data chose a nominal's neighbours."""
        return [pair for pair in self.merging_terms if pair[0].kind == "ordinal"]

    @property
    def dropped_out(self) -> list[str]:
        return [term.name for term in self.merged_spec.terms if not (term.width or term.sides)]

    @property
    def corners(self) -> list[Term]:
        """Those that stayed."""
        return [term for term in self.merged_spec.terms if term.sides and term.width]

    @property
    def is_shrunken(self) -> bool:
        return self.refit.estimate.shrunken

    @property
    def has_own_errors(self) -> bool:
        """Whether the refit's covariance holds as it is, with nothing from the unmerged fit."""
        return self.is_split or self.refit.estimate.has_priors

    @property
    def is_small(self) -> bool:
        """Whether dozens of further fits take no more than a moment."""
        is_cone = self.tau is not None and self.settings.penalty.endswith("group")
        return self.spec.nobs * self.spec.columns * (_CONE_COST if is_cone else 1) <= _SMALL

    @property
    def has_merged(self) -> bool:
        """By rank, since leaving out a column that was aliased changes nothing."""
        return self.refit.rank < self.unmerged.rank

    @property
    def is_revised(self) -> bool:
        """Whether the groups are no longer those that the criterion chose."""
        choice = self.selection
        return bool(self.is_repaired or choice.unconfirmed or choice.joined)

    @property
    def is_repaired(self) -> bool:
        """Whether the groups were changed until the test of fit passed."""
        return bool(self.selection.added or self.selection.parted)

    @property
    def is_smoothed(self) -> bool:
        """Whether the penalty shrinks the steps and merges none."""
        return self.settings.penalty == "ridge"

    @cached_property
    def on_all_rows(self) -> RegressionRecord:
        """The regression that predicts: the refit, also on the rows that chose its groups."""
        if not self.is_split:
            return self.refit
        rows = None if self.rows is None else self.rows.merged(self.groups)
        return replace(self.refit, spec=self.merged_spec, rows=rows, parts={})

    @cached_property
    def kept_in_draws(self) -> dict[tuple[int, int], Floats]:
        """By the number of bootstrap draws and their seed, how many kept each column."""
        return {}

    @cached_property
    def engine(self) -> _core.Fused:
        frame, settings = self.frame, for_engine(self.spec, self.settings)
        split, selection = halves(frame, self.half), vars(self.selection)
        known = self.parts.get("unmerged")
        unmerged = known.engine if isinstance(known, RegressionRecord) else None
        return _core.Fused(frame.engine, split, settings, selection, self.refit.engine, unmerged)

    @property
    def _searched(self) -> _core.Fused:
        if self.selection.lam is None:  # which is the reason to give, even without rows
            raise _core.Refusal({"kind": "no_lambda"})
        return self.engine

    @Part
    def unmerged(self) -> RegressionRecord:
        is_fine = any(x.search == "grid" for x in self.spec.factors.values())
        if self.refit.estimate.has_priors and (is_fine or self.spec.columns > MAX_LEVELS):
            raise _core.Refusal({"kind": "too_fine"})
        return RegressionRecord.of(self.engine.unmerged(), self.frame, self.settings, "unmerged")

    @Part
    def evidence(self) -> Evidence:
        _ = self.unmerged.covariance  # which says why, if there is none
        if self.rows is None:
            raise OrdfuseError(
                "This model was saved before merged effects had intervals. Fit it again."
            )
        return Evidence.of(self.engine, self)

    @cached_property
    def covariance(self) -> Covariance:
        """The covariance of the merged coefficients, which allows for the choice of groups."""
        return (
            self.refit if self.has_own_errors else self.evidence
        ).covariance.about_the_estimate()

    @property
    def estimates(self) -> Estimates:
        refit = self.refit
        return Estimates(refit.spec, refit.estimate, lambda: self.covariance, "allowed for")

    @property
    def unmerged_estimates(self) -> Estimates:
        """Where the unmerged model cannot be fitted, all its coefficients count as aliased."""
        with suppress(OrdfuseError):
            return self.unmerged.estimates
        unknown = Estimate(np.zeros(self.spec.columns), [True] * self.spec.columns, math.nan)
        return Estimates(self.spec, unknown, lambda: self.unmerged.covariance)

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """Each ordinal's shape, which is unclear if the unmerged fit has no standard errors."""
        try:
            shapes = self.evidence.shapes
        except OrdfuseError:
            terms = enumerate(zip(self.merged_spec.terms, self.roles, strict=True))
            ordinals = ((at, term) for at, (term, role) in terms if role == "ordinal")
            shapes = [Shape(at, "unclear" if term.width else "none") for at, term in ordinals]
        return {self.spec.terms[shape.term].name: shape for shape in shapes}

    @Part
    def observed(self) -> dict[str, list[float]]:
        """Per factor and group, the response's own quantile, mean or rate. It takes the rows."""
        return {} if self.rows is None else observed_by_group(self)

    @property
    def lack_of_fit(self) -> float:
        """The p-value against the unmerged fit; NaN beside a one-outcome level or a point mass."""
        if self.selection.joined or self.refit.estimate.point_mass:
            return math.nan
        try:
            return self.evidence.lack_of_fit
        except OrdfuseError:
            return math.nan

    @property
    def p_value_of_fit(self) -> float:
        """`lack_of_fit` where it may be shown: not after a repair, nor for a predictive fit."""
        is_shown = self.estimates.shows_p_values and not self.is_repaired
        return self.lack_of_fit if is_shown else math.nan

    @Part
    def margin(self) -> float:
        """The size of step below which two levels count as equal."""
        if self.scale.ratio_of is not None:
            return math.log(self.scale.loss.notable_ratio)
        return _NOTABLE_SHARE * self.residual_spread()

    def residual_spread(self) -> float:
        return self.on_all_rows.engine.residual_spread()

    @Part
    def penalized(self) -> Penalized:
        return from_engine(Penalized, self._searched.penalized())

    @Part
    def path(self) -> Path:
        if self.rows is None and not self.is_small:
            raise OrdfuseError(
                "A model this large is saved with its path only if `path` was used before `save`."
            )
        return from_engine(Path, self._searched.path())

    @cached_property
    def penalized_names(self) -> list[str]:
        """The penalised fit's columns: a merged nominal has steps along its sorted levels."""
        names = list(self.spec.column_names)
        for term, order in zip(self.spec.terms, self.selection.orders, strict=True):
            if order is not None:
                labels = term.factors[0].labels
                steps = [f"{term.name}[{labels[b]} vs {labels[a]}]" for a, b in pairwise(order)]
                names[term.columns] = steps
        return names

    def complete(self) -> None:
        """Computes the parts while the rows are there. A large fit skips its path and bands."""
        if self.refit.estimate.has_priors:
            _ = self.observed
            return self.refit.complete(self.refit.spec.nobs * self.refit.spec.columns <= _SMALL)
        extras = ("path",) if self.is_small else ()
        self.refit.complete(with_bands=self.is_small or self.is_split)
        for name in ("evidence", "observed", "margin", "penalized", *extras):
            with suppress(OrdfuseError):
                getattr(self, name)
        with suppress(OrdfuseError):
            self.unmerged.complete()

    def check(self) -> None:
        """Raises one of the errors that opening a file catches, if the fields do not agree."""
        self.spec.check()
        self.merged_spec.check()
        self.refit.check()
        check_totals(self.parts.get("totals", {}), self.spec)
        columns = len(self.penalized_names)
        agree = [self.merged_spec.column_names == self.refit.spec.column_names, bool(self.subject)]
        for part in self.parts.values():
            if isinstance(part, Note):
                wording.refusal(part, self.spec)
            elif isinstance(part, RegressionRecord):
                part.check()
                agree.append(part.spec.columns == self.spec.columns)
            elif isinstance(part, Evidence):
                replace(self.refit, parts={"covariance": part.covariance}).check()
                agree += [0 <= term < len(self.spec.terms) for term, _ in part.dropped]
                for shape in part.shapes:
                    steps = self.spec.terms[shape.term].width
                    agree.append(len(shape.curve) in (0, steps + 1))
                    agree += [0 <= step < steps for each in shape.ranges for step in each]
            elif isinstance(part, Penalized):
                agree.append(len(part.coef) == len(part.weights) == columns)
            elif isinstance(part, Path):
                agree += [np.shape(part.coef) == (len(x), columns) for x in vars(part).values()]
        if not all(agree):
            raise ValueError("its parts do not match its terms")


ModelRecord: TypeAlias = RegressionRecord | FusedRecord


def before_merging(fit: ModelRecord) -> RegressionRecord:
    return fit.unmerged if isinstance(fit, FusedRecord) else fit


def halves(frame: ModelFrame, half: Floats | None) -> tuple[_core.Frame, _core.Frame] | None:
    """After a split, the rows that choose the groups and those that estimate their effects."""
    return None if half is None else (frame.part(half).engine, frame.part(half, others=True).engine)
