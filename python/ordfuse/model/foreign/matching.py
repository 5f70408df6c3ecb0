"""From another package's coefficients, in whatever coding, to the steps between levels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordfuse.errors import Mention, OrdfuseError, listing
from ordfuse.model.data.columns import Flags, Floats, Level, positions
from ordfuse.model.data.provenance import Reading
from ordfuse.model.data.table import Table
from ordfuse.model.levels.orders import Orders
from ordfuse.model.levels.predictors import Rules, with_gaps
from ordfuse.model.levels.tidying import learn_columns
from ordfuse.model.levels.variables import Factor, Variable
from ordfuse.model.spec import ModelSpec
from ordfuse.model.terms import Coding
from ordfuse.options import Columns

CROSSED = "is also in an interaction, or in another part of the model"
# A step of a logarithm or a probit that could be this large is one on its way to infinity.
_LARGEST_STEP = 10


@dataclass(frozen=True, eq=False)
class Contrasts:
    """How a fit codes one predictor, at each level that has fitted rows."""

    levels: list[Level]
    counts: list[int]
    matrix: pd.DataFrame  # a row for each level, and the design's columns by name
    term: str = ""  # as the formula has it

    @property
    def reference(self) -> Level | None:
        """The level that has no coefficient, under treatment contrasts."""
        without = np.flatnonzero(~self.matrix.to_numpy().any(axis=1))
        return self.levels[without[0]] if len(without) == 1 else None

    def names(self, level: Level) -> bool:
        """Whether the term asks for this reference, as C(grade, Treatment('low')) does."""
        return level == self.reference and str(level) in self.term.partition(",")[2]


@dataclass(frozen=True, eq=False, kw_only=True)
class ForeignFit:
    name: str  # of the function or class that fitted it
    response: str
    family: str  # "binomial", "ordinal", "count", "hazard", "time", or "" for any other
    link: str  # "" if it is not known
    coef: pd.Series[float]  # NaN or absent where aliased
    covariance: Floats
    inverse: Floats  # of the information, up to a factor
    df: float
    rows: int
    size: float  # the N of the criterion: the observations, or the events
    contrasts: Mapping[str, Contrasts | None]  # None where a predictor has no one effect per level

    @property
    def other_coefficients(self) -> int:
        own = [x for each in self.contrasts.values() if each for x in each.matrix.columns]
        return int(self.coef.drop(own, errors="ignore").count())

    def steps(self, spec: ModelSpec, named: Mapping[str, Level]) -> tuple[Floats, Floats, Floats]:
        """The coefficients of the spec's terms, with their `covariance` and `inverse`.

        `named` has the label of each reference group that went by another than its own.
        """
        if not self.coef.index.is_unique:
            twice = listing(self.coef.index[self.coef.index.duplicated()].tolist())
            raise OrdfuseError(f"The fit has several coefficients named {twice}. Rename a column.")
        parts = [np.empty((0, len(self.coef)))]
        for name, factor in spec.factors.items():
            groups = spec.groups_of(name) or range(len(factor.observed))
            labels: list[Level] = [
                *factor.group_labels(groups),
                *(x.level for x in factor.off_scale),
            ]
            on_scale, reference = max(groups) + 1, groups[factor.reference]
            labels[reference] = named.get(name, labels[reference])
            if len(labels) > 1:
                effects = self._effects(name, labels)
                parts += [
                    np.diff(effects[:on_scale], axis=0),
                    effects[on_scale:] - effects[reference],
                ]
        used = np.vstack(parts).any(axis=0)
        matrix, block = np.vstack(parts)[:, used], np.ix_(used, used)
        coef = matrix @ self.coef.to_numpy()[used]
        covariance, inverse = (
            matrix @ x[block] @ matrix.T for x in (self.covariance, self.inverse)
        )
        variances = np.minimum(np.diag(covariance), np.diag(inverse))
        if (lacking := ~(np.isfinite(covariance + inverse).all(axis=1) & (variances > 0))).any():
            raise OrdfuseError(
                f"The fit has no standard error for {listing(_named(spec, lacking))}. Check that "
                "it converged."
            )
        is_huge = np.abs(coef) + np.sqrt(np.diag(covariance)) > _LARGEST_STEP
        if self.family and self.link != "identity" and is_huge.any():
            raise OrdfuseError(
                f"The fit has no finite estimate of {listing(_named(spec, is_huge))}, as when all "
                "the rows of a level have one outcome. Join that level to a neighbour first."
            )
        return coef, covariance, inverse

    def _effects(self, name: str, labels: list[Level]) -> Floats:
        """For each of these levels, the combination of the coefficients that is its effect."""
        contrasts = self.contrasts.get(name)
        places = positions(labels, contrasts.levels if contrasts else [])
        if contrasts is None or sorted(places) != list(range(len(contrasts.levels))):
            fitted = listing(contrasts.levels) if contrasts else "none"
            raise OrdfuseError(
                f"{name!r} has the levels {listing(labels)}, but the fit has {fitted}. It must "
                "take the column as it comes."
            )
        matrix = contrasts.matrix.reindex(columns=self.coef.index, fill_value=0).to_numpy(float)
        effects: Floats = matrix[places] * self.coef.notna().to_numpy()
        own = effects[:, effects.any(axis=0)]
        if (rank := np.linalg.matrix_rank(np.c_[np.ones(len(labels)), own])) < len(labels):
            raise OrdfuseError(
                f"The fit's coefficients cannot be matched to the levels of {name!r}: it estimates "
                f"{rank - 1} of their {len(labels) - 1} differences. Enter it as a factor, and "
                "leave out any term or fixed effect that is collinear with it."
            )
        return effects


def _named(spec: ModelSpec, flags: Flags) -> list[str]:
    return [spec.column_names[at] for at in np.flatnonzero(flags)]


@dataclass(frozen=True, eq=False)
class Ordinals:
    """A table's ordered columns. Which of them a model has is known only once it is fitted."""

    factors: dict[str, Factor]
    columns: dict[str, pd.Categorical[str]]  # with only the levels that have rows
    named: list[str]  # in the option `ordinal`
    reading: Reading

    @classmethod
    def of(cls, data: pd.DataFrame, options: Columns) -> Ordinals:
        table = Table(data)
        orders = Orders.of_options(options, table, table.names)
        table.require(*orders.given, *orders.off_scale)
        named, orders = list(orders.given), orders.found_in(data)
        ordered = [str(x) for x, kind in data.dtypes.items() if getattr(kind, "ordered", False)]
        names = [name for name in table.names if name in orders.given or name in ordered]
        read, reading = learn_columns(table, names, orders.spellings(names))
        factors, columns = {}, {}
        for name, column in read.items():
            order = orders.given[name] if name in orders.given else orders.of(name, column)
            rules = Rules(order, None, orders.off_scale.get(name, ()))
            factors[name], codes = with_gaps(name, column, rules)
            levels: pd.Index = pd.Index(factors[name].all_levels)
            columns[name] = pd.Categorical.from_codes(codes, levels, ordered=True)
        return cls(factors, columns, named, reading.adding(orders.remarks))

    @property
    def names(self) -> set[str]:
        """Also those in which "auto" found no order, since a model that has them should say so."""
        return {*self.factors, *(x.column for x in self.reading.remarks if x.kind == "no_order")}

    def unfitted(self, fit: ForeignFit) -> dict[str, list[Level]]:
        """The levels whose rows the fit has all left out."""
        found = {}
        for name, factor in self.factors.items():
            levels, contrasts = factor.all_levels, fit.contrasts.get(name)
            if contrasts and (positions(contrasts.levels, levels) >= 0).all():
                found[name] = [x for x in levels if x not in contrasts.levels]
        return {name: levels for name, levels in found.items() if levels}

    def spec(self, fit: ForeignFit) -> ModelSpec:
        """The ordinals that have one effect per level in the fit, against its own references."""
        merging = {x: y for x, y in fit.contrasts.items() if y and x in self.factors}
        crossed = [name for name in fit.contrasts if name in self.factors and name not in merging]
        for name in self.named if merging else [*self.named, *crossed]:
            if name not in merging and name != fit.response.partition(" = ")[0]:
                fault = CROSSED if name in crossed else "has no coefficients in the fit"
                raise OrdfuseError(f"The levels of {name!r} cannot be merged: it {fault}.")
        variables: dict[str, Variable] = {}
        for name, contrasts in merging.items():
            factor = self.factors[name]
            places = positions(factor.all_levels, contrasts.levels)
            factor = factor.with_counts([contrasts.counts[at] for at in places])
            is_reference = [contrasts.levels[at] == contrasts.reference for at in places]
            code = int(np.argmax(is_reference[: len(factor.observed)]))
            variables |= (factor.against(code, keep_order=True) if code else factor).variables
        if not any(len(self.factors[name].observed) > 1 for name in merging):
            raise OrdfuseError(
                "There is nothing to merge: no predictor of the fit is ordinal. Give the order of "
                "its levels with ",
                Mention("ordinal"),
                ".",
            )
        codings = tuple(Coding((name,)) for name in variables)
        reading = self.reading.about(fit.contrasts)
        return ModelSpec(
            "", fit.response, False, variables, codings, fit.rows, {}, 0, reading=reading
        )
