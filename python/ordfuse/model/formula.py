"""A formula's response and terms, by R's rules."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import TypeAlias

import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.model.expression import Expression, read_call
from ordfuse.model.limits import MAX_INTERACTION_ORDER, MAX_TERMS
from ordfuse.model.syntax import Token, postfix

SOURCES = "ordfuse.sources"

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


@dataclass(frozen=True)
class Formula:
    """Main effects come first, then interactions by their order."""

    response: Expression
    predictors: tuple[Predictor, ...]
    terms: tuple[tuple[str, ...], ...]
    has_intercept: bool
    mentioned: tuple[str, ...]  # every column named, also in a term that was taken out again

    def with_sources(self, data: object) -> Formula:
        """With what a table from R says, in its `attrs`, of how its columns were computed."""
        known = data.attrs.get(SOURCES, {}) if isinstance(data, pd.DataFrame) else {}
        predictors = (
            replace(each, expression=replace(each.expression, computed_from=known[each.name]))
            if each.name in known
            else each
            for each in self.predictors
        )
        return replace(self, predictors=tuple(predictors))


def parse_formula(text: object, available: tuple[str, ...] = ()) -> Formula:
    """`available` holds the columns for which `.` stands, the response aside."""
    if not isinstance(text, str):
        raise OrdfuseError(f"The formula must be text {_EXAMPLE}, not {type(text).__name__}.")
    return _parse(text, available if "." in text else ())


@lru_cache(maxsize=128)
def _parse(text: str, available: tuple[str, ...]) -> Formula:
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
    response = _read_leaf(left)[0]
    in_response = set(response.columns)
    expansion = _Expansion([name for name in available if name not in in_response])
    expanded, intercept = expansion.terms(right)
    terms = sorted(expanded, key=len)
    found = expansion.found
    used = sorted({position for term in terms for position in term})
    if any(found[position][0].steps == response.steps for position in used):
        raise OrdfuseError(f"{response.text!r} is the response, so it cannot be a predictor too.")
    plain = {found[position][0].text for position in used if not found[position][1]}
    predictors = {}
    for position in used:
        expression, as_factor = found[position]
        name = (
            f"C({expression.text})" if as_factor and expression.text in plain else expression.text
        )
        predictors[position] = Predictor(name, expression, as_factor)
    if len({response.text, *(each.name for each in predictors.values())}) <= len(predictors):
        raise OrdfuseError("A column has the name of a call in the formula. Rename the column.")
    mentioned = [*response.columns, *(name for each, _ in found for name in each.columns)]
    return Formula(
        response,
        tuple(predictors.values()),
        tuple(tuple(predictors[position].name for position in sorted(term)) for term in terms),
        intercept is not False,
        tuple(dict.fromkeys(mentioned)),
    )


def _read_leaf(token: Token) -> tuple[Expression, bool]:
    return read_call(token.text) if token.kind == "calculation" else (Expression(token.text), False)


class _Expansion:
    """Works through the right-hand side, and collects its predictors."""

    def __init__(self, dot: list[str]) -> None:
        self.found: list[tuple[Expression, bool]] = []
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
        if token.kind not in ("number", "text"):
            return {self._term(*_read_leaf(token)): None}, None
        if token.text not in ("0", "1"):
            raise OrdfuseError(
                f"{token.text[:200]} cannot be a term. Put arithmetic inside I(), as in I(2 * x), "
                "and a column's name in back-quotes."
            )
        return {}, token.text == "1"

    @cached_property
    def _dot_terms(self) -> _Terms:
        return _limited(dict.fromkeys(self._term(Expression(name), False) for name in self._dot))

    def _term(self, expression: Expression, as_factor: bool) -> frozenset[int]:
        position = self._positions.setdefault((expression.steps, as_factor), len(self.found))
        if position == len(self.found):
            self.found.append((expression, as_factor))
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
