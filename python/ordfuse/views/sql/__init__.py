"""A model's prediction as one SQL expression."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from ordfuse import _core
from ordfuse.checks import choose
from ordfuse.errors import OrdfuseError

try:
    import sqlglot
    from sqlglot import exp
except ImportError as error:
    raise OrdfuseError("Writing SQL needs a package: pip install sqlglot") from error

from ordfuse.model import ModelSpec
from ordfuse.model.data.columns import Floats
from ordfuse.model.formula.expression import Expression, read_call
from ordfuse.model.levels.tidying import compared_labels
from ordfuse.model.levels.variables import Factor, Variable
from ordfuse.model.terms import Term
from ordfuse.results.fitted import family_of
from ordfuse.results.fusion import ModelRecord
from ordfuse.views import lookup
from ordfuse.views.sql.calculations import calculation, case, curve, refusal, total, where_present
from ordfuse.views.sql.columns import Column, Source, double

_STANDARD = "standard"
_NOT_SQL = ("", "dax", "prql", "solr", "tableau")
_MEANS = {"identity": "{}", "log": "EXP({})", "logit": "1 / (1 + EXP(-({})))"}


def to_sql(fit: ModelRecord, dialect: str, computed: Mapping[str, str]) -> str:
    """`computed` has the code behind each column that R made for the fit, such as log(x)."""
    dialects = [each.value for each in sqlglot.Dialects if each.value not in _NOT_SQL]
    choose("dialect", dialect, [_STANDARD, *dialects])
    spec, estimate = fit.coef_spec, fit.estimates.point
    writer = _Writer(spec, computed)
    linear = writer.terms(estimate.coef) + [writer.number(each) for each in spec.offsets]
    text = _MEANS[_core.link(family_of(fit.settings))].format(total(linear))
    if spec.exposure is not None:
        text = f"{writer.number(Expression(spec.exposure))} * {text}"
    if estimate.undetermined is not None:  # where separation leaves the prediction infinite
        squares = [f"POWER({total(writer.terms(x))}, 2)" for x in estimate.undetermined.T]
        text = case([(f"{total(squares)} <= 1", text)])
    tree = sqlglot.parse_one(text)
    for cast in tree.find_all(exp.Cast) if dialect == _STANDARD else ():
        if cast.is_type("double"):  # sqlglot's own DOUBLE is not the standard's name
            cast.set(
                "to", exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="DOUBLE PRECISION")
            )
    return tree.sql(None if dialect == _STANDARD else dialect, copy=False, pretty=True)


class _Writer:
    def __init__(self, spec: ModelSpec, computed: Mapping[str, str]) -> None:
        self.spec, self.column = spec, cache(self._column)
        self.raw = {each: _from_raw_columns(each, computed) for each in spec.expressions}

    def source(self, expression: Expression) -> Source:
        return calculation(self.raw[expression], self.column, self.spec.orders)

    def number(self, expression: Expression) -> str:
        source = self.source(expression)
        return where_present(source, source.double)

    def terms(self, coef: Floats) -> list[str]:
        companions = self.spec.off_scale_terms
        terms = (x for x in self.spec.terms if x.name not in companions)
        return [self._term(x, coef) for x in terms if x.width or x.kind != "corner"]

    def _term(self, term: Term, coef: Floats) -> str:
        table = lookup.by_cell(term, self.spec, coef.__getitem__)
        if term.kind == "corner":
            return self._corner(term.sides, double(float(table)))
        if term.kind not in ("ordinal", "nominal"):
            return self._product(lookup.axes_of(term), table)
        factor, effects = term.factors[0], lookup.with_keyless(term, self.spec, table)
        keys = lookup.first_codes(factor, self.spec)
        return self._case(factor, keys, lambda key: double(effects[key]))

    def _corner(self, sides: Sequence[tuple[Factor, range]], effect: str) -> str:
        for factor, codes in reversed(sides):
            results = ["0e0", effect, "0e0", "0e0"]  # the last two are for NOTHING and OTHER
            effect = self._case(factor, lookup.inside(factor, codes), results.__getitem__)
        return effect

    def _product(self, axes: Sequence[Variable], table: Floats) -> str:
        """The sum over a term's cells, each times its numbers."""
        if not axes or np.isnan(table).all():
            return double(table.flat[0])
        first, *others = axes
        if isinstance(first, Factor):
            cells = [self._product(others, each) for each in table] + ["NULL"] * 2
            return self._case(first, range(len(table)), cells.__getitem__)
        source = self.source(first.expression)
        if first.basis is None:
            return f"{self._product(others, table[0])} * {self.number(first.expression)}"
        if not others:
            return curve(first, source, table)
        columns = zip(np.eye(first.width), table, strict=True)
        products = [f"{curve(first, source, x)} * {self._product(others, y)}" for x, y in columns]
        return f"({total(products)})"

    def _case(self, factor: Factor, keys: Sequence[int], result: Callable[[int], str]) -> str:
        """One branch for the missing values, then those for listed levels, then the ranges."""
        source, parts = self.source(factor.expression), lookup.parts_of(factor, self.spec, keys)
        ranges = [part for part in parts if part.has_range]
        otherwise = result(ranges.pop().key if (has_ranges := bool(ranges)) else lookup.OTHER)
        branches = [(source.is_missing, result(x.key)) for x in parts if None in x.levels]
        for part in parts:
            listed = [x for x in part.levels if x is not None and not part.spans(x)]
            if listed and (has_ranges or result(part.key) != otherwise):
                branches.append((source.is_among(listed), result(part.key)))
        if has_ranges and factor.cuts is None and source.is_no_number:
            branches.append((source.is_no_number, result(lookup.OTHER)))
        return case(
            branches + [(source.is_below(x.high), result(x.key)) for x in ranges], otherwise
        )

    def _column(self, name: str) -> Column:
        spec, reading = self.spec, self.spec.reading.column(name)
        levels = [*compared_labels(self.raw.values()).get(name, ()), *spec.orders.get(name, ())]
        missing = list(reading.missing)
        for factor in spec.factors.values():
            if self.raw[factor.expression] == Expression(name):
                aside = (*factor.off_scale, *factor.off_scale_empty)
                levels += [x.level for x in aside if not x.is_missing]
                levels += factor.declared if factor.cuts is None else ()
                if any(
                    isinstance(level, str) for level in levels
                ):  # `predict` takes this label too
                    missing += [str(x.level) for x in aside if x.is_missing]
        return Column(exp.column(name, quoted=True).sql(), levels, missing, reading.text)


def _from_raw_columns(expression: Expression, computed: Mapping[str, str]) -> Expression:
    if (code := computed.get(expression.text)) is None:
        return expression
    try:
        return read_call(code)[0]
    except OrdfuseError:
        raise refusal(code, "only R can compute it") from None
