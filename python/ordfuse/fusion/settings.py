"""The options of `fuse`, checked, and what they make of each term."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from ordfuse import _core
from ordfuse.checks import choose, whole_number
from ordfuse.errors import Mention, OrdfuseError, listing, suggestion
from ordfuse.model import ModelSpec
from ordfuse.regression import quantile_errors

Role: TypeAlias = Literal["fixed", "ordinal", "nominal", "optional"]

LOSSES = ("quantile", "squared", "logistic")
PENALTIES = ("adaptive", "lasso", "scad", "subset", "ridge")
CRITERIA = ("ebic", "bic", "aic", "sic", "cv")
_MEAN_ERRORS = ("classical", "HC0", "HC1", "HC2", "HC3")
_SIGNS = {"increasing": 1, "decreasing": -1}


@dataclass(frozen=True)
class Settings:
    """How levels are merged, at one quantile. The engine checks which methods go together."""

    tau: float = 0.5
    loss: str = "quantile"
    penalty: str = "adaptive"
    select: str = "ebic"
    lam: float | None = None
    penalty_weights: tuple[float, ...] | None = None
    penalize: str = "steps"
    ties: str = "spread"
    inference: str = "unmerged"
    monotone: dict[str, str] = field(default_factory=dict)
    merge_nominal: tuple[str, ...] = ()
    share_groups: bool = False
    seed: int = 0
    se: str | None = None

    def __post_init__(self) -> None:
        choose("loss", self.loss, LOSSES)
        choose("penalty", self.penalty, PENALTIES)
        choose("select", self.select, CRITERIA)
        choose("penalize", self.penalize, ("steps", "all"))
        choose("ties", self.ties, ("spread", "exact"))
        choose("inference", self.inference, ("unmerged", "split"))
        for name, direction in self.monotone.items():
            choose(f"monotone[{name!r}]", direction, _SIGNS)
        whole_number("seed", self.seed)
        if self.se is not None:
            choose(
                "se", self.se, quantile_errors.KINDS if self.loss == "quantile" else _MEAN_ERRORS
            )
        if self.penalty == "ridge" and self.inference == "split":
            others = [penalty for penalty in PENALTIES if penalty != "ridge"]
            raise OrdfuseError(
                "penalty='ridge' chooses no groups, so inference='split' has nothing to confirm. "
                f"It goes with the penalties {listing(others)}."
            )

    def roles(self, spec: ModelSpec) -> list[Role]:
        """Per term. A zero step does not make levels equal where they also interact."""
        uses = Counter(name for coding in spec.codings for name in coding.variables)
        roles: list[Role] = []
        for term in spec.terms:
            if len(term.variables) != 1 or uses[term.name] > 1 or term.coding.full:
                roles.append("fixed")
            elif term.name in self.merge_nominal:
                roles.append("nominal")
            elif term.kind == "ordinal":
                roles.append("ordinal")
            else:
                roles.append("optional" if self.penalize == "all" else "fixed")
        return roles

    def for_engine(self, spec: ModelSpec) -> _core.FusionSettings:
        """The settings for this model's terms; an error if they do not suit it."""
        roles = self.roles(spec)
        self._check_names(spec, roles)
        weights = None if self.penalty_weights is None else np.array(self.penalty_weights)
        if weights is not None:
            pairs = zip(spec.terms, roles, strict=True)
            widths = {term.name: term.unmerged_width for term, role in pairs if role != "fixed"}
            if len(weights) != sum(widths.values()):
                raise OrdfuseError(
                    f"penalty_weights has {len(weights)} values, but the model has "
                    f"{sum(widths.values())} penalised steps: "
                    f"{', '.join(f'{width} of {name}' for name, width in widths.items())}. "
                    "An empty level has no step."
                )
        return _core.FusionSettings(
            roles,
            signs=[_SIGNS.get(self.monotone.get(term.name, ""), 0) for term in spec.terms],
            loss=self.loss,
            tau=self.tau,
            penalty=self.penalty,
            select=self.select,
            lam=self.lam,
            penalty_weights=weights,
            spread_ties=self.ties == "spread",
            seed=self.seed,
        )

    def _check_names(self, spec: ModelSpec, roles: list[Role]) -> None:
        role_of = {term.name: role for term, role in zip(spec.terms, roles, strict=True)}
        for option, names in (("monotone", self.monotone), ("merge_nominal", self.merge_nominal)):
            for name in names:
                if name not in spec.variables:
                    raise OrdfuseError(
                        f"{option} names {name!r}, which is not a predictor in the formula."
                        + suggestion(name, spec.variables)
                    )
        for name in self.monotone:
            if role_of.get(name) != "ordinal":
                raise OrdfuseError(
                    f"monotone needs an ordinal that is in no interaction, and {name!r} is not "
                    "one. Give its order with ordinal=, or cut it with bins=."
                )
        if all(role == "fixed" for role in roles):
            raise _nothing_to_merge(spec, self)

    def interacting(self, spec: ModelSpec) -> list[str]:
        """The factors that would be merged if they were in no interaction."""
        names = (
            factor.name
            for term in spec.terms
            if term.kind == "interaction"
            for factor in term.factors
            if factor.ordered or factor.name in self.merge_nominal
        )
        return list(dict.fromkeys(names))


def _nothing_to_merge(spec: ModelSpec, settings: Settings) -> OrdfuseError:
    interacting = settings.interacting(spec)
    reason = (
        f"a predictor in an interaction is not merged ({listing(interacting)})"
        if interacting
        else "no predictor is ordinal"
    )
    unordered = [term.name for term in spec.terms if term.kind == "nominal"]
    if unordered and not interacting:
        reason += f" (the levels of {listing(unordered)} have no order)"
    return OrdfuseError(
        f"There is nothing to merge: {reason}. Name the ordinals, lowest level first, as in ",
        Mention("ordinal", {"education": ["primary", "secondary", "college"], "income": "sorted"}),
        "; cut a number, as in ",
        Mention("bins", {"age": [30, 40, 50]}),
        "; or merge unordered levels with ",
        Mention("merge_nominal", ["district"]),
        ".",
    )


def read_lam(lam: object) -> float | None:
    """The penalty's size."""
    if lam is None:
        return None
    if isinstance(lam, Real) and 0 <= float(lam) < math.inf:
        return float(lam)
    raise OrdfuseError(f"lam must be a finite number, 0 or more, not {lam!r}.")


def read_penalty_weights(given: Any) -> tuple[float, ...] | None:
    """One weight per step. An infinite one holds its step at zero."""
    if given is None:
        return None
    try:
        weights = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        weights = np.array(np.nan)
    if weights.ndim != 1 or not (weights >= 0).all():
        raise OrdfuseError("penalty_weights must be a list of numbers, 0 or more, one per step.")
    return tuple(weights.tolist())


def read_monotone(given: object) -> dict[str, str]:
    """Each constrained predictor's direction."""
    if given is None or isinstance(given, Mapping):
        return {str(name): direction for name, direction in (given or {}).items()}
    raise OrdfuseError("monotone must be a dict such as {'age': 'increasing'}.")


def read_merge_nominal(given: object) -> tuple[str, ...]:
    """The unordered factors to merge."""
    if given is None or isinstance(given, str):
        return () if given is None else (given,)
    if isinstance(given, Iterable):
        return tuple(map(str, given))
    raise OrdfuseError("merge_nominal must be a list of column names, such as ['district'].")
