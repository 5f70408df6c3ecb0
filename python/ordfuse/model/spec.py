"""Everything about a model's terms that outlives its rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from ordfuse import _core
from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.losses import Outcome
from ordfuse.model.data.columns import (
    Level,
    Values,
    for_engine,
)
from ordfuse.model.data.provenance import Reading
from ordfuse.model.design.drawing import Tally, sample_notes
from ordfuse.model.formula.expression import Expression
from ordfuse.model.levels.tidying import compared_labels
from ordfuse.model.levels.variables import Factor, Variable
from ordfuse.model.limits import MAX_SHRUNKEN_LEVELS
from ordfuse.model.survival import Survival
from ordfuse.model.terms import Coding, Term
from ordfuse.options import Survey
from ordfuse.presentation.formats import counted


@dataclass(frozen=True)
class ModelSpec:
    """A model's variables and terms, and a tally of the rows that they were learnt from."""

    formula: str
    response: str
    has_intercept: bool
    variables: dict[str, Variable]
    codings: tuple[Coding, ...]
    nobs: int  # rows with weight, or the sum of frequency weights
    dropped: dict[str, int]  # missing values by column; a row may count under several
    dropped_rows: int
    weightless_rows: int = 0
    weights: str | None = None
    weight_kind: Literal["sampling", "frequency"] = "sampling"
    cluster: str | None = None
    time: str | None = None
    event: str | None = None  # the outcome that counts as 1 in a yes/no response
    reading: Reading = Reading()  # noqa: RUF009 (frozen)
    survey: Survey = Survey()  # noqa: RUF009 (frozen)
    tally: Tally | None = None
    imputations: int = 1  # the counts of rows are those of one table
    outcome: Outcome = "number"
    offsets: tuple[Expression, ...] = ()
    exposure: str | None = None
    trials: str | None = None
    rows_at_no_risk: int = 0  # left out, with no exposure or no trials
    # Of the response, if its levels are ordered, and of columns as in I(health >= "Fair").
    orders: dict[str, tuple[Level, ...]] = field(default_factory=dict)
    outside_orders: dict[str, tuple[Level | None, ...]] = field(default_factory=dict)  # off_scale
    gaps_in_no_list: dict[str, int] = field(default_factory=dict)  # of the columns before %in%
    sizes: tuple[int, int] | None = None  # the least and most rows, if imputed tables differ
    non_event: str | None = None  # the outcome beside `event`
    is_raw: bool = False  # the table was taken as it came, by bins="auto"
    pairs: tuple[tuple[str, ...], ...] = ()  # the formula's interactions that became corners
    directions: dict[str, str] = field(default_factory=dict)  # what monotone="auto" came to
    averages_unseen: bool = False  # a level that it never saw gets its factor's average effect
    survival: Survival | None = None

    @cached_property
    def terms(self) -> list[Term]:
        """One per term of the engine's design, in its order."""
        terms: list[Term] = []
        for coding in self.codings:
            terms.append(Term(coding, self.variables, terms[-1].columns.stop if terms else 0))
        return terms

    @property
    def columns(self) -> int:
        """The number of coefficients."""
        return int(self.terms[-1].columns.stop) if self.terms else 0

    @cached_property
    def column_names(self) -> list[str]:
        """One name per coefficient."""
        return [name for term in self.terms for name in term.column_names]

    @cached_property
    def factors(self) -> dict[str, Factor]:
        """The predictors that have levels, without the companions of off-scale levels."""
        named = self.variables.items()
        return {name: x for name, x in named if isinstance(x, Factor) and x.companion_of is None}

    @property
    def off_scale_terms(self) -> list[str]:
        """The names of the terms that hold the coefficients of off-scale levels."""
        return [factor.companion.name for factor in self.factors.values() if factor.off_scale]

    def kept_gaps(self, even_empty: bool = False) -> list[str]:
        """The columns whose missing values are a level, which as a rule must have had rows."""
        return [
            factor.expression.text
            for factor in self.factors.values()
            for level in (*factor.off_scale, *(factor.off_scale_empty if even_empty else ()))
            if level.is_missing
        ]

    @cached_property
    def source_columns(self) -> list[str]:
        """The columns that prediction reads."""
        return list(dict.fromkeys(name for each in self.expressions for name in each.columns))

    @cached_property
    def expressions(self) -> list[Expression]:
        exposure = [] if self.exposure is None else [Expression(self.exposure)]
        return [*(each.expression for each in self.variables.values()), *self.offsets, *exposure]

    @cached_property
    def overlapping(self) -> set[str]:
        """The terms that share a source with another, as powers and interactions do."""
        companions = self.off_scale_terms
        terms = (term for term in self.terms if term.name not in companions)
        sources = {x.name: {s for v in x.variables for s in v.expression.sources} for x in terms}
        uses = Counter(name for names in sources.values() for name in names)
        return {term for term, names in sources.items() if any(uses[name] > 1 for name in names)}

    def tied_to(self, name: str) -> list[str]:
        """The other predictors that come from a column of this one, and so change with it."""
        sources, skipped = {*self.variables[name].expression.sources}, (name, *self.off_scale_terms)
        others = (x for x in self.variables.values() if x.name not in skipped)
        return [x.name for x in others if sources.intersection(x.expression.sources)]

    def spellings(self) -> dict[str, Collection[Level]]:
        """Per column, the labels that the model knows: its levels, or those in the formula."""
        known = compared_labels(self.expressions) | self.orders
        for factor in self.factors.values():
            if factor.cuts is None and factor.expression.is_column:
                known[factor.expression.text] = factor.declared
        if self.survival is not None:
            strata = zip(self.survival.strata, self.survival.levels, strict=True)
            known = {each.text: levels for each, levels in strata if each.is_column} | known
        return known

    @contextmanager
    def naming_rates(self, columns: Collection[str]) -> Iterator[None]:
        """Adds advice to an error, if new rows with these columns lack the exposure."""
        try:
            yield
        except OrdfuseError as error:
            with suppress(OrdfuseError):
                if set(self.source_columns) - {*self.per_unit.source_columns, *columns}:
                    advice = " A count needs its exposure. For the rate per unit, predict with "
                    error.args += (advice, Mention("scale", "rate"), ".")
            raise

    def check(self) -> None:
        """Raise ValueError or LookupError if the fields, as read from a file, do not agree."""
        for name, variable in self.variables.items():
            if name != variable.name or not variable.expression.columns:
                raise ValueError(f"the predictor {name!r} is inconsistent")
            if not isinstance(variable, Factor) and variable.basis is not None:
                variable.basis.check()
        for factor in self.factors.values():
            factor.check()
            if factor.off_scale and Coding((factor.companion.name,)) not in (
                replace(coding, groups=None) for coding in self.codings
            ):
                raise ValueError(f"the off-scale levels of {factor.name!r} have no term")
        for term in self.terms:
            if (
                term.unmerged_width > MAX_SHRUNKEN_LEVELS
                or len(term.groups) != term.unmerged_width + 1
                or term.groups[0] != 0
                or sorted(set(term.groups)) != list(range(len(set(term.groups))))
                or term.coding.baseline_of not in (None, *self.factors)
                or len(term.sides) != (2 if term.coding.corner else 0)
                or not all(0 <= x.start < x.stop <= len(of.all_levels) for of, x in term.sides)
            ):
                raise ValueError(f"the term {':'.join(term.coding.variables)!r} is inconsistent")

    def merged(self, groups: Sequence[Sequence[int]]) -> ModelSpec:
        """The model on merged levels."""
        pairs = zip(self.codings, groups, strict=True)
        return replace(self, codings=tuple(replace(c, groups=tuple(g)) for c, g in pairs))

    @cached_property
    def per_unit(self) -> ModelSpec:
        """The model for one unit of exposure. A lone offset stands for an exposure."""
        if self.exposure is not None:
            return replace(self, exposure=None)
        if self.outcome in ("count", "amount") and len(self.offsets) == 1:
            return replace(self, offsets=())
        raise OrdfuseError(
            Mention("scale", "rate"),
            " needs a model that was fitted with ",
            Mention("exposure"),
            ".",
        )

    @cached_property
    def whole_groups(self) -> dict[str, tuple[int, ...] | None]:
        """`groups_of` each factor, unless a corner cuts one: then a group does not place a row."""
        return {x: None if self.cuts_a_group(x) else self.groups_of(x) for x in self.factors}

    def groups_of(self, name: str) -> tuple[int, ...] | None:
        """A factor's merged codes, if it is merged and no other term tells its levels apart."""
        codings = [coding for coding in self.codings if name in coding.variables]
        alone = len(codings) == 1 and codings[0].variables == (name,) and not codings[0].full
        return codings[0].groups if alone else None

    def cuts_a_group(self, name: str) -> bool:
        """Whether a corner tells apart some levels of this factor that its main effect merges."""
        groups = self.groups_of(name) or ()
        sides = (x for term in self.terms if term.width for of, x in term.sides if of.name == name)
        return any(
            not set(groups[x.start : x.stop]).isdisjoint([*groups[: x.start], *groups[x.stop :]])
            for x in sides
        )

    def build_design(self, values: Mapping[str, Values], rows: int) -> _core.Design:
        """The engine's design, from each variable's numbers or codes."""
        columns = [
            (for_engine(values[name]), len(each.observed))
            if isinstance(each, Factor)
            else each.for_engine(values[name])
            for name, each in self.variables.items()
        ]
        try:
            return _core.Design(rows, columns, self._plans)
        except _core.Refusal as refused:
            name = self.terms[refused.args[0]["facts"]["term"]].name
            raise OrdfuseError(f"The product {name} overflows. Rescale its columns.") from None

    @cached_property
    def _plans(self) -> list[dict[str, object]]:
        """The terms as the engine takes them."""
        place = {name: at for at, name in enumerate(self.variables)}
        companions = {
            factor.companion.name: (place[name], factor.reference)
            for name, factor in self.factors.items()
            if factor.off_scale
        }
        return [
            {
                "predictors": [place[name] for name in term.coding.variables],
                "full": [place[name] for name in term.coding.full],
                "steps": term.steps,
                "groups": term.coding.groups,
                "overlaps": term.name in self.overlapping,
                "off_scale_of": companions.get(term.name),
                "corner": [
                    {"predictor": place[factor.name], "start": codes.start, "stop": codes.stop}
                    for factor, codes in term.sides
                ]
                or None,
            }
            for term in self.terms
        ]

    def design_line(self) -> list[str]:
        """The design in one sentence, or none for rows that were drawn one by one."""
        return [] if self.tally is None else [self.tally.in_words(self.survey)]

    def notes(self) -> list[str]:
        """What a summary should say of the reading, of rows left out and of empty levels."""
        notes = self.reading.notes()
        notes += sample_notes(self.survey, self.imputations, self.sizes)
        if self.event is None and (order := self.orders.get(self.response)):
            numbers = [f"{level} = {number}" for number, level in enumerate(order, 1)]
            shown = numbers if len(numbers) <= 12 else [*numbers[:2], "…", numbers[-1]]
            notes.append(f"{self.response} was fitted on its levels' numbers: {', '.join(shown)}.")
        for name, count in self.gaps_in_no_list.items():
            notes.append(
                f"{name} is missing in {counted(count, 'fitted row')}, where %in% is false, as in "
                "R. With == and |, the condition would be missing there."
            )
        if self.dropped_rows:
            causes = ", ".join(f"{name} {count:,}" for name, count in self.dropped.items())
            notes.append(
                f"{counted(self.dropped_rows, 'row')} left out for missing values: {causes}."
            )
        if self.rows_at_no_risk and self.survival is not None:
            rows = counted(self.rows_at_no_risk, "row")
            notes.append(f"{rows} left out with an exit at the entry, and so no time at risk.")
        elif self.rows_at_no_risk:
            nothing = "an amount of 0" if self.outcome == "amount" else "no events"
            cause = "no trials" if self.exposure is None else f"{self.exposure} 0 and {nothing}"
            notes.append(f"{counted(self.rows_at_no_risk, 'row')} left out with {cause}.")
        if self.weightless_rows:
            notes.append(f"{counted(self.weightless_rows, 'row')} with weight 0 did not count.")
        empty = [f"{name} {listing(x.empty)}" for name, x in self.factors.items() if x.empty]
        if empty:
            notes.append(f"These levels are empty, with no rows: {'; '.join(empty)}.")
        for name, factor in self.factors.items():
            if len(factor.all_levels) == 1:
                notes.append(f"{name} has only one level, so it has no effect to estimate.")
        return notes
