"""A formula's response and terms, by R's rules."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import TypeAlias

import pandas as pd

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.formula.bases import Basis, BasisCall
from ordfuse.model.formula.expression import Expression, read_call
from ordfuse.model.formula.notations import refuse_bars
from ordfuse.model.formula.special_calls import (
    Times,
    read_basis,
    read_numbers,
    read_strata,
    read_surv,
)
from ordfuse.model.limits import MAX_FORMULA_LENGTH, MAX_INTERACTION_ORDER, MAX_TERMS
from ordfuse.model.syntax import Token, postfix

SOURCES, BASES = "ordfuse.sources", "ordfuse.bases"

_EXAMPLE = 'such as "sbp ~ education + age"'
_DOT = Token("word", ".")
_POWER = Token("sign", "^", 2)
_TOO_MANY = f"The formula expands to more than {MAX_TERMS:,} terms. Use fewer interactions."

# An ordered set of terms, each a set of positions in the list of predictors.
_Terms: TypeAlias = dict[frozenset[int], None]


@dataclass(frozen=True)
class Predictor:
    """One variable on the right of a formula."""

    name: str
    expression: Expression
    as_factor: bool
    basis: BasisCall | Basis | None = None


@dataclass(frozen=True)
class Formula:
    """Main effects come first, then interactions by their order."""

    response: Expression
    predictors: tuple[Predictor, ...]
    terms: tuple[tuple[str, ...], ...]
    has_intercept: bool
    mentioned: tuple[str, ...]  # every column named, also in a term that was taken out again
    offsets: tuple[Expression, ...] = ()
    failures: Expression | None = None  # with the response for successes, from cbind()
    times: Times | None = None  # with the response for the event, from Surv()
    strata: tuple[Expression, ...] = ()  # of the baseline hazard

    @property
    def expressions(self) -> list[Expression]:
        outcome = [self.response, *filter(None, [self.failures]), *self.offsets]
        outcome += [*(self.times.expressions if self.times else ()), *self.strata]
        return [*outcome, *(predictor.expression for predictor in self.predictors)]

    @property
    def ranked(self) -> list[str]:
        """The columns that it compares with a label by their order."""
        return [name for each in self.expressions for name in each.ranked]

    def other_uses(self, name: str) -> list[str]:
        """The terms and predictors, beside its main effect, that have this predictor in them."""
        uses = [":".join(term) for term in self.terms if len(term) > 1 and name in term]
        uses += [x.name for x in self.predictors if x.name != name and name in x.expression.sources]
        return uses + [x.name for x in self.predictors if x.name == f"{name} (off scale)"]

    def without(self, names: Collection[str] = (), terms: Collection[object] = ()) -> Formula:
        """Without these predictors, wherever they are, and without these terms."""
        kept = (term for term in self.terms if term not in terms and set(term).isdisjoint(names))
        predictors = (each for each in self.predictors if each.name not in names)
        return replace(self, predictors=tuple(predictors), terms=tuple(kept))

    def with_sources(self, data: object) -> Formula:
        """With what a table from R says, in its `attrs`, of how its columns were computed."""
        attrs = data.attrs if isinstance(data, pd.DataFrame) else {}
        sources, bases = attrs.get(SOURCES, {}), attrs.get(BASES, {})
        predictors = (
            replace(
                each,
                expression=replace(each.expression, computed_from=sources.get(each.name, ())),
                basis=bases.get(each.name, each.basis),
            )
            for each in self.predictors
        )
        return replace(self, predictors=tuple(predictors)) if sources or bases else self


def parse_formula(text: object, available: tuple[str, ...] = ()) -> Formula:
    """`available` holds the columns for which `.` stands, the response aside."""
    if not isinstance(text, str):
        raise OrdfuseError(f"The formula must be text {_EXAMPLE}, not {type(text).__name__}.")
    return _parse(text, available if "." in text else ())


@lru_cache(maxsize=128)
def _parse(text: str, available: tuple[str, ...]) -> Formula:
    if "|" in text and len(text) <= MAX_FORMULA_LENGTH:
        refuse_bars(text)
    tokens = postfix(text, open_calls=False)
    if tokens[-1] != Token("sign", "~", 2):
        raise OrdfuseError(f"A formula needs a response, a ~ and predictors, {_EXAMPLE}.")
    left, *right = tokens[:-1]
    # An operator on the left would be the one that finds too few operands on the right.
    lacks_operand = min(accumulate(1 - token.operands for token in right)) < 1
    if lacks_operand or left.kind in ("number", "text") or left == _DOT:
        raise OrdfuseError(
            "The left of ~ must be one column or one call, such as log(y) or I(a - b). "
            "Put a name with spaces or signs in back-quotes."
        )
    pair = read_numbers(left.text, "cbind", 2) if left.kind == "calculation" else None
    times, event = (left.kind == "calculation" and read_surv(left.text)) or (None, None)
    response, *failures = pair or [event or _read_leaf(left).expression]
    strata = [x for token in right if token.kind == "calculation" for x in read_strata(token.text)]
    if strata and times is None:
        raise OrdfuseError(
            "strata() in a formula is for Cox's model, with Surv() on the left. For a survey's "
            "strata, use the option ",
            Mention("strata"),
            ".",
        )
    no_terms = (response, *failures, *(times.expressions if times else ()))
    in_response = [name for each in (*no_terms, *strata) for name in each.columns]
    expansion = _Expansion([name for name in available if name not in in_response])
    expanded, intercept = expansion.terms(right)
    terms = sorted((x for x in expanded if not x & (expansion.offsets | expansion.strata)), key=len)
    found = expansion.found
    if any(len(term) > 1 and term & expansion.strata for term in expanded):
        raise OrdfuseError(
            "strata() cannot be in an interaction. For an effect that differs by stratum, write "
            "x + x:s + strata(s)."
        )
    kept = (found[at].name for at in sorted(expansion.strata) if {at} in map(set, expanded))
    strata = [x for text in kept for x in read_strata(text)]
    if any(len(term) > 1 and term & expansion.offsets for term in expanded):
        raise OrdfuseError("An offset has no coefficient, so it cannot be in an interaction.")
    offsets = [
        found[at].expression for at in sorted(expansion.offsets) if {at} in map(set, expanded)
    ]
    used = sorted({position for term in terms for position in term})
    if any(found[position].expression.steps == response.steps for position in used):
        raise OrdfuseError(f"{response.text!r} is the response, so it cannot be a predictor too.")
    plain = {found[position].name for position in used if not found[position].as_factor}
    predictors = {position: found[position] for position in used}
    for position, each in predictors.items():
        if each.as_factor and each.name in plain:
            predictors[position] = replace(each, name=f"C({each.name})")
    if len({response.text, *(each.name for each in predictors.values())}) <= len(predictors):
        raise OrdfuseError("A column has the name of a call in the formula. Rename the column.")
    mentioned = [*in_response, *(name for each in found for name in each.expression.columns)]
    return Formula(
        response,
        tuple(predictors.values()),
        tuple(tuple(predictors[position].name for position in sorted(term)) for term in terms),
        intercept is not False and times is None,
        tuple(dict.fromkeys(mentioned)),
        tuple(offsets),
        next(iter(failures), None),
        times,
        tuple(dict.fromkeys(strata)),
    )


def _read_leaf(token: Token) -> Predictor:
    if token.kind != "calculation":
        return Predictor(token.text, Expression(token.text), False)
    expression, as_factor = read_call(token.text)
    return Predictor(expression.text, expression, as_factor)


class _Expansion:
    """Works through the right-hand side, and collects its predictors."""

    def __init__(self, dot: list[str]) -> None:
        self.found: list[Predictor] = []
        self.offsets: set[int] = set()  # places in `found`
        self.strata: set[int] = set()
        self._dot = dot
        self._positions: dict[object, int] = {}

    def terms(self, tokens: list[Token]) -> tuple[_Terms, bool | None]:
        """The terms, and the last word on the intercept if there is any."""
        if len(tokens) > 4 * MAX_TERMS:
            raise OrdfuseError(_TOO_MANY)
        stack: list[tuple[_Terms, bool | None]] = []
        for token, following in zip(tokens, [*tokens[1:], None], strict=True):
            if following == _POWER:
                stack[-1] = _power(stack[-1][0], token), stack[-1][1]
            elif not token.operands:
                stack.append(self._leaf(token))
            elif token != _POWER:
                right, last = stack.pop()
                left, earlier = stack.pop() if token.operands == 2 else ({}, None)
                intercept = earlier if last is None else last != (token.text == "-")
                stack.append((_combine(token.text, left, right), intercept))
        return stack[0]

    def _leaf(self, token: Token) -> tuple[_Terms, bool | None]:
        if token == _DOT:
            return self._dot_terms, None
        if token.kind == "calculation" and (offset := read_numbers(token.text, "offset", 1)):
            term = self._term(Predictor(token.text, offset[0], False), "offset")
            self.offsets |= term
            return {term: None}, None
        if token.kind == "calculation" and (strata := read_strata(token.text)):
            term = self._term(Predictor(token.text, strata[0], False), tuple(strata))
            self.strata |= term
            return {term: None}, None
        if token.kind == "calculation" and (basis := read_basis(token.text)):
            number, call = basis
            predictor = Predictor(token.text, number, False, call)
            return {self._term(predictor, (call.function, call.arguments)): None}, None
        if token.kind not in ("number", "text"):
            return {self._term(_read_leaf(token)): None}, None
        if token.text not in ("0", "1"):
            raise OrdfuseError(
                f"{token.text[:200]} cannot be a term. Put arithmetic inside I(), as in I(2 * x), "
                "and a column's name in back-quotes."
            )
        return {}, token.text == "1"

    @cached_property
    def _dot_terms(self) -> _Terms:
        return _limited({self._term(_read_leaf(Token("word", name))): None for name in self._dot})

    def _term(self, predictor: Predictor, use: object = None) -> frozenset[int]:
        key = predictor.expression.steps, predictor.as_factor, use
        position = self._positions.setdefault(key, len(self.found))
        if position == len(self.found):
            self.found.append(predictor)
        return frozenset([position])


def _combine(symbol: str, left: _Terms, right: _Terms) -> _Terms:
    if symbol == "+":
        return _limited(left | right)
    if symbol == "-":
        return {term: None for term in left if term not in right}
    if symbol not in (":", "*", "/", "%in%"):
        raise OrdfuseError(f"{symbol!r} has no meaning in an ordfuse formula.")
    if not left or not right:
        raise OrdfuseError(f"{symbol!r} needs a predictor on each side.")
    if symbol == ":":
        return _product(left, right)
    if symbol == "*":
        return _limited(left | right | _product(left, right))
    if symbol == "/":
        return _limited(left | _product({frozenset().union(*left): None}, right))
    return _product(left, {frozenset().union(*right): None})


def _product(left: _Terms, right: _Terms) -> _Terms:
    # Pairs may coincide, as in (a + b)^2, but not so often that this many fit the limit.
    if len(left) * len(right) > MAX_INTERACTION_ORDER * MAX_TERMS:
        raise OrdfuseError(_TOO_MANY)
    terms = _limited({first | second: None for first in left for second in right})
    if max(map(len, terms), default=0) > MAX_INTERACTION_ORDER:
        raise OrdfuseError(f"An interaction may join at most {MAX_INTERACTION_ORDER} predictors.")
    return terms


def _power(base: _Terms, exponent: Token) -> _Terms:
    text = exponent.text if exponent.kind == "number" else ""
    if text not in map(str, range(1, MAX_INTERACTION_ORDER + 1)):
        raise OrdfuseError(
            f"In a formula, ^ takes a whole number from 1 to {MAX_INTERACTION_ORDER} and gives "
            "interactions. For a power, write I(x^2)."
        )
    if len(base) == 1:
        # R would silently fit x alone, which is never what was meant.
        raise OrdfuseError(f"In a formula, ^ gives interactions. For a power, write I(x^{text}).")
    terms = base
    for _ in range(int(text) - 1):
        terms = _product(base, terms)
    return terms


def _limited(terms: _Terms) -> _Terms:
    if len(terms) > MAX_TERMS:
        raise OrdfuseError(_TOO_MANY)
    return terms
