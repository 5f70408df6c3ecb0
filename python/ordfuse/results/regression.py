"""The record of one fitted linear predictor, whatever its loss. The engine documents the fields."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from ordfuse import _core
from ordfuse.errors import OrdfuseError, listing
from ordfuse.model import ModelFrame
from ordfuse.model.formula.response import log_to_undo
from ordfuse.options import Settings
from ordfuse.results import wording
from ordfuse.results.baseline import Baseline, candidate_times
from ordfuse.results.estimates import Covariance, Estimate, Estimates
from ordfuse.results.fields import Figure, Matrix, Note, Vector, field_of, from_engine
from ordfuse.results.fitted import Fitted, Part
from ordfuse.results.steering import for_engine
from ordfuse.results.totals import Totals, check_totals

# Each level takes fits of its own, so a saved model can hold only some.
_SAVED_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
_MOST_SAVED_ERRORS = 100  # coefficients of a predictive model, whose covariance has their square
_COUNTS = ("df", "df_residual", "events")

# The call, the part of a result of fuse, or a less adjusted model on that one's groups.
Origin = Literal["rq", "ols", "glm", "cox", "unmerged", "refit", "reduced"]


@dataclass(frozen=True, eq=False)
class Extent:
    root: Matrix
    reach: float
    dependencies: Matrix


@dataclass(frozen=True, eq=False)
class Band:
    level: float
    outer: Matrix | None
    reach: float
    median: Vector
    gap_slopes: Vector
    gap_floor: float
    gap_power: float
    stretch: tuple[float, float]
    nonestimable: Matrix


@dataclass(frozen=True, eq=False)
class Joint:
    """The covariance of all quantiles' coefficients, which the lowest one's record keeps."""

    taus: list[float]
    covariance: Covariance


class Parts(TypedDict, total=False):
    joint: Joint | Note
    covariance: Covariance | Note
    figures: dict[Figure, int | float] | Note
    extent: Extent | Note
    notes: list[Note] | Note
    findings: list[Note] | Note
    bands: list[Band]
    smearing: tuple[float, float] | Note
    baselines: list[Baseline] | Note
    totals: Totals


@dataclass(frozen=True, eq=False, kw_only=True)
class RegressionRecord(Fitted):
    """The estimate is there from the start. `parts` gains the others as they are asked for."""

    estimate: Estimate
    origin: Origin
    parts: Parts = field(default_factory=lambda: Parts())

    @classmethod
    def of(
        cls, engine: _core.Regression, frame: ModelFrame, settings: Settings, origin: Origin
    ) -> RegressionRecord:
        estimate = from_engine(Estimate, engine.estimate())
        record = cls(
            spec=frame.spec, settings=settings, rows=frame, estimate=estimate, origin=origin
        )
        vars(record)["engine"] = engine  # a cache and no field, so that `replace` drops it
        return record

    @cached_property
    def engine(self) -> _core.Regression:
        """Made from the estimate. What steered the choice of groups does not apply to it."""
        monotone = self.settings.monotone if self.origin == "refit" else None
        unsteered = replace(self.settings, keep=None, penalty_weights=None, min_rows=0)
        settings = for_engine(self.spec, replace(unsteered, monotone=monotone))
        fields = asdict(self.estimate).items()
        estimate = {name: x.tolist() if isinstance(x, np.ndarray) else x for name, x in fields}
        return _core.Regression(self.frame.engine, settings, estimate)

    @property
    def estimates(self) -> Estimates:
        selection: Literal["ignored", "none"] = "ignored" if self.is_conditional else "none"
        return Estimates(self.spec, self.estimate, lambda: self.covariance, selection)

    @property
    def on_all_rows(self) -> RegressionRecord:
        return self

    @property
    def rank(self) -> int:
        return self.estimate.aliased.count(False)

    @cached_property
    def checked(self) -> RegressionRecord:
        """The fit that the diagnostics describe: itself, or that to the first imputed table."""
        if self.spec.imputations == 1 or self.rows is None:
            return self
        coef = self.estimate.imputed[0] if self.estimate.imputed else self.estimate.coef
        estimate = replace(self.estimate, coef=np.array(coef), imputed=None)
        first = self.rows.first_table
        return replace(self, spec=first.spec, rows=first, estimate=estimate, parts={})

    @property
    def is_conditional(self) -> bool:
        """Whether the same rows shaped the model, so that its tests do not hold."""
        return self.origin == "refit" and not self.is_split

    @Part
    def covariance(self) -> Covariance:
        if self.rows is None and "covariance" not in self.saved_parts:
            raise OrdfuseError(
                f"A predictive model of over {_MOST_SAVED_ERRORS} coefficients is saved without "
                "their covariance. For intervals, keep the fit with pickle."
            )
        return from_engine(Covariance, self.engine.covariance())

    @Part
    def figures(self) -> dict[Figure, float]:
        figures = self.engine.figures()
        return {name: int(x) if name in _COUNTS and x.is_integer() else x for name, x in figures}

    @Part
    def extent(self) -> Extent:
        return from_engine(Extent, self.engine.extent())

    @Part
    def notes(self) -> list[Note]:
        return [Note(**note) for note in self.engine.notes()]

    @cached_property
    def checks(self) -> _core.Checks:
        with wording.explained(self.spec):
            return self.checked.engine.checks()

    @cached_property
    def condition_numbers(self) -> tuple[float, float]:
        with wording.explained(self.spec):
            return self.checked.engine.condition_numbers()

    @Part
    def findings(self) -> list[Note]:
        return [Note(**finding["note"]) for finding in self.checks["findings"]]

    @Part
    def smearing(self) -> tuple[float, float]:
        """For a logged response: how far its mean lies above the fit, and the error of that."""
        return self.engine.smearing(log_to_undo(self.spec.response) or 1.0)

    def baseline_at(self, times: Sequence[float]) -> tuple[Matrix, Matrix]:
        """By stratum and time, the log of the cumulative hazard and the events so far."""
        with wording.explained(self.spec):
            fields = self.engine.baseline(times)
        return field_of(fields["log_hazards"]), field_of(fields["events"])

    @property
    def follow_up(self) -> tuple[float, float]:
        """The first entry and the last exit."""
        entries, exits = self.frame.ends(self.frame.case_weights > 0)
        return 0.0 if entries is None else entries.min(), exits.max()

    @Part
    def baselines(self) -> list[Baseline]:
        """Each stratum's, as coarse as it is saved."""
        frame = self.frame.first_table
        of_events = frame.ends(frame.case_weights * frame.response > 0)[1]
        times = candidate_times(*self.follow_up, of_events)
        by_stratum = zip(*self.baseline_at(times.tolist()), strict=True)
        return [Baseline.coarsened(times, *stratum) for stratum in by_stratum]

    def band(self, level: float) -> Band:
        try:
            known = self._bands([level])
        except _core.Refusal as refused:
            lacking = "There is no interval for an observation"
            raise wording.refusal(Note(**refused.args[0]), self.spec, lacking) from None
        if level in known:
            return known[level]
        if self.rows is None:
            held = f"only at {listing(sorted(known))}" if known else "nor at any other"
            raise OrdfuseError(
                f"This saved model has no interval for an observation at level {level}, {held}. "
                "Other levels need the rows: fit the model again."
            )
        raise OrdfuseError(
            f"At level {level}, an interval for an observation takes "
            f"{math.ceil(2 / (1 - level) - 1 - 1e-6):,} equally weighted rows, so that one can be "
            "expected in each tail. Use more rows or a lower level."
        )

    def _bands(self, levels: Iterable[float]) -> dict[float, Band]:
        bands = self.parts.setdefault("bands", [])
        wanted = sorted(set(levels) - {band.level for band in bands})
        if wanted and self.rows is not None:
            made = zip(wanted, self.engine.bands(wanted), strict=True)
            bands += [from_engine(Band, {**x, "level": level}) for level, x in made if x]
        return {band.level: band for band in bands}

    @property
    def saved_parts(self) -> tuple[str, ...]:
        """A predictive model is saved to be deployed, so it does without what is large."""
        parts: tuple[str, ...] = ("figures", "covariance", "bands", "extent", "notes", "findings")
        if self.estimate.has_priors:
            parts = parts[:3] if self.spec.columns <= _MOST_SAVED_ERRORS else parts[:1]
        if self.spec.survival is not None:
            return *parts, "baselines"
        is_logged = self.scale.loss.observation == "normal" and log_to_undo(self.spec.response)
        return (*parts, "smearing") if is_logged else parts

    def complete(self, with_bands: bool = True) -> None:
        """Computes every part that is saved, while the rows are there."""
        for name in self.saved_parts:
            with suppress(OrdfuseError, _core.Refusal):
                if name != "bands":
                    getattr(self, name)
                elif with_bands and self.scale.loss.observation == "quantiles":
                    self._bands(_SAVED_LEVELS)

    def check(self) -> None:
        """Raises one of the errors that opening a file catches, if the fields do not agree."""
        self.spec.check()
        check_totals(self.parts.get("totals", {}), self.spec)
        if self.spec.columns > _core.MAX_COLUMNS:
            raise ValueError("it has too many coefficients")
        estimate = self.estimate
        roots = [part for part in self.parts.values() if isinstance(part, Covariance | Extent)]
        for part in [estimate, *roots, *self.parts.get("bands", ())]:
            for name, array in vars(part).items():
                if isinstance(array, np.ndarray) or name == "aliased":
                    by_column = array.T if name == "outer" else array
                    if len(by_column) != self.spec.columns or not np.isfinite(array).all():
                        raise ValueError(f"its {name} does not match its terms")
        for note in filter(None, [estimate.point_mass, estimate.separation]):
            wording.remark(note, self.spec)
        _ = self.subject
        if isinstance(covariance := self.parts.get("covariance"), Covariance):
            wording.remark(covariance.method, self.spec)
            if max(covariance.between.shape[1], 1) != self.spec.imputations:
                raise ValueError("its covariance does not match its imputations")
        if isinstance(joint := self.parts.get("joint"), Joint) and (
            len(joint.covariance.root) != len(joint.taus) * self.spec.columns
        ):
            raise ValueError("its joint covariance does not match its terms")
        for name, word in (("notes", wording.remark), ("findings", wording.finding)):
            if isinstance(notes := self.parts.get(name), list):
                for note in notes:
                    word(note, self.spec)


def joint_covariance(fits: Sequence[RegressionRecord]) -> Covariance:
    """The covariance of all of a result's quantiles, the lowest one's coefficients first."""

    @Part
    def joint(_: RegressionRecord) -> Joint:
        fields = _core.joint_covariance([fit.engine for fit in fits])
        return Joint([fit.settings.tau for fit in fits], from_engine(Covariance, fields))

    return joint.of(fits[0]).covariance
