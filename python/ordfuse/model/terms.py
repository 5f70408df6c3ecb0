"""Terms: which columns a main effect or an interaction gets, and what they are called."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Literal, TypeAlias

import numpy as np

from ordfuse.model.data.columns import Codes, Flags, Values
from ordfuse.model.formula.parser import Formula
from ordfuse.model.levels.variables import Factor, Variable
from ordfuse.model.limits import MAX_LEVELS

INTERCEPT = "Intercept"
Kind: TypeAlias = Literal[
    "intercept", "numeric", "curve", "ordinal", "nominal", "interaction", "corner"
]


@dataclass(frozen=True)
class Side:
    """The rows of a factor with a code from `start` to before `stop`, among `all_levels`."""

    factor: str
    start: int
    stop: int

    def holds(self, codes: Codes) -> Flags:
        return (self.start <= codes) & (codes < self.stop)


@dataclass(frozen=True)
class Corner:
    """The rows that are on both of two sides. It adds its effect to the two main effects."""

    sides: tuple[Side, ...]
    rows: int
    sign: int = 0  # to which its effect is held, so that a monotone predictor stays so


@dataclass(frozen=True)
class Coding:
    """How one term is coded: all of a `Term` that cannot be worked out from its variables."""

    variables: tuple[str, ...]  # none for a column of ones
    full: tuple[str, ...] = ()  # the factors with a column for every level, the first included
    baseline_of: str | None = None  # a column of ones that stands for this factor's first level
    groups: tuple[int, ...] | None = None  # after merging: each code's merged code
    cells: tuple[int, ...] | None = None  # the combinations of several factors that had rows
    corner: Corner | None = None  # in place of variables


class Term:
    """A block of the design's columns."""

    def __init__(self, coding: Coding, known: Mapping[str, Variable], start: int) -> None:
        self.coding = coding
        self.variables = [known[name] for name in coding.variables]
        self.factors = [each for each in self.variables if isinstance(each, Factor)]
        self._known = known
        # Products of steps are no single run of codes, so several factors use indicators.
        self.steps = len(self.factors) == 1 and self.factors[0].has_steps and not coding.full
        self.unmerged_width = math.prod(map(self.width_of, self.variables))
        self.width = self.unmerged_width if coding.groups is None else max(coding.groups)
        self.columns = slice(start, start + self.width)

    @property
    def groups(self) -> Sequence[int]:
        """Each code's merged code."""
        return self.coding.groups or range(self.unmerged_width + 1)

    @property
    def sides(self) -> list[tuple[Factor, range]]:
        """Of a corner, each factor with its codes there."""
        sides = self.coding.corner.sides if self.coding.corner else ()
        pairs = ((self._known[side.factor], range(side.start, side.stop)) for side in sides)
        return [(factor, codes) for factor, codes in pairs if isinstance(factor, Factor)]

    @property
    def predictors(self) -> list[str]:
        """The names of those that its value depends on. Off-scale levels count as their factor."""
        owners = ((isinstance(x, Factor) and x.companion_of) or x.name for x in self.variables)
        return [*owners, *(factor.name for factor, _ in self.sides)]

    @property
    def name(self) -> str:
        """The term as a formula would have it, or a corner's rule."""
        if self.coding.corner is not None:
            return " and ".join(factor.in_words(codes) for factor, codes in self.sides)
        if self.coding.baseline_of is not None:
            return self.column_names[0]
        ones = f"({INTERCEPT})" if INTERCEPT in self._known else INTERCEPT
        return ":".join(self.coding.variables) or ones

    @property
    def has_curve(self) -> bool:
        """Whether a spline or polynomial is in it, whose coefficients mean nothing one by one."""
        return any(not isinstance(each, Factor) and each.width > 1 for each in self.variables)

    @property
    def kind(self) -> Kind:
        """An "intercept" is any column of ones, also the first level's in a model without one."""
        if self.coding.corner is not None:
            return "corner"
        if len(self.variables) != 1:
            return "interaction" if self.variables else "intercept"
        if not self.factors:
            return "curve" if self.has_curve else "numeric"
        return "ordinal" if self.steps else "nominal"

    @property
    def column_names(self) -> list[str]:
        """One name per column."""
        groups = self.coding.groups
        if self.coding.baseline_of is not None:
            factor = self._known[self.coding.baseline_of]
            assert isinstance(factor, Factor)
            return [f"{factor.name}[{factor.labels[0]}]"]
        if groups is not None and self.kind in ("ordinal", "nominal") and not self.coding.full:
            return self._contrast_names(self.factors[0], self.factors[0].group_labels(groups))
        parts = {
            x.name: self._contrast_names(x, x.labels) if isinstance(x, Factor) else x.column_names
            for x in self.variables
        }
        # As in R, the first variable changes fastest; but any factor does so before a basis.
        order = [x.name for x in sorted(self.variables, key=lambda x: x.kind != "factor")][::-1]
        cells = (dict(zip(order, x, strict=True)) for x in product(*map(parts.__getitem__, order)))
        names = [":".join(map(cell.__getitem__, parts)) or self.name for cell in cells]
        if groups is None:
            return names
        return [names[groups.index(code) - 1] for code in range(1, max(groups) + 1)]

    def width_of(self, variable: Variable) -> int:
        if not isinstance(variable, Factor):
            return variable.width
        return len(variable.observed) - (variable.name not in self.coding.full)

    def _contrast_names(self, factor: Factor, labels: list[str]) -> list[str]:
        if self.steps:
            labels = [f"{upper} vs {lower}" for lower, upper in pairwise(labels)]
        elif factor.name not in self.coding.full:
            labels = labels[1:]
        return [f"{factor.companion_of or factor.name}[{label}]" for label in labels]

    def cell_codes(self, values: Mapping[str, Values]) -> Codes:
        """One number for each combination of the factors' levels."""
        sizes = [len(factor.observed) for factor in self.factors]
        return np.ravel_multi_index([values[factor.name] for factor in self.factors], sizes)


def crossed(variables: Mapping[str, Variable], codings: Sequence[Coding]) -> dict[str, Variable]:
    """The variables, marked so that an ordinal's main effect has the coding of its interactions."""
    marked = dict(variables)
    for term in (Term(coding, variables, 0) for coding in codings if len(coding.variables) > 1):
        if not term.steps:
            marked |= {x.name: replace(x, is_crossed=True) for x in term.factors if x.ordered}
    return marked


def is_always_merged(term: Term) -> bool:
    """Whether this is an unordered factor with too many levels for each to have a coefficient."""
    return term.kind == "nominal" and not term.coding.full and term.unmerged_width >= MAX_LEVELS


def plan_codings(
    formula: Formula, variables: Mapping[str, Variable], merge_nominal: Collection[str]
) -> list[Coding]:
    """Each term's coding. As in R, a factor drops a level if an earlier term spans the rest."""
    codings = [Coding(())] if formula.has_intercept else []
    has_baseline = formula.has_intercept or formula.times is not None
    sets = [set(term) for term in formula.terms]
    for place, term in enumerate(formula.terms):
        factors = [name for name in term if isinstance(variables[name], Factor)]
        if len(term) > 1:
            spanned = [x for x in factors if any(map((sets[place] - {x}).issubset, sets[:place]))]
            if factors and not has_baseline:
                spanned, has_baseline = [x for x in spanned if x != factors[0]], True
            codings.append(Coding(term, tuple(name for name in factors if name not in spanned)))
        elif factors and not has_baseline:
            has_baseline = True
            factor = variables[term[0]]
            if term[0] in merge_nominal or (isinstance(factor, Factor) and factor.ordered):
                codings += [Coding((), baseline_of=term[0]), Coding(term)]
            else:
                codings.append(Coding(term, full=term))
        else:
            codings.append(Coding(term))
        if isinstance(first := variables[term[0]], Factor) and first.off_scale:
            codings.append(Coding((first.companion.name,)))
    return codings
