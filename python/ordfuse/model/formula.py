"""A formula's response and terms, by R's rules.

formulaic supplies the tokens and the syntax tree. The expansion is ours, so that it can stop at a
limit and so that formulaic's evaluator, which runs Python text, is never reached.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, TypeAlias

import pandas as pd

from ordfuse.errors import OrdfuseError
from ordfuse.model.expression import Expression, read_call
from ordfuse.model.limits import MAX_FORMULA_LENGTH, MAX_INTERACTION_ORDER, MAX_NESTING, MAX_TERMS

SOURCES = "ordfuse.sources"

_EXAMPLE = 'such as "sbp ~ education + age"'
_TOO_MANY = f"The formula expands to more than {MAX_TERMS:,} terms. Use fewer interactions."
_TOO_DEEP = f"The formula is nested more than {MAX_NESTING} deep."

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


def formula_columns(text: str) -> list[str]:
    """The columns that a formula names."""
    return list(parse_formula(text).mentioned)


@lru_cache(maxsize=128)
def _parse(text: str, available: tuple[str, ...]) -> Formula:
    tree = _syntax_tree(text)
    if _symbol(tree) != "~" or len(tree.args) != 2:
        raise OrdfuseError(f"A formula needs a response, a ~ and predictors, {_EXAMPLE}.")
    left, right = tree.args
    if _symbol(left) or left.kind.value == "value":
        raise OrdfuseError(
            "The left of ~ must be one column or one call, such as log(y) or I(a - b). "
            "Put a name with spaces or signs in back-quotes."
        )
    response = _read_leaf(left)[0]
    in_response = set(response.columns)
    expansion = _Expansion([name for name in available if name not in in_response])
    terms = sorted(expansion.terms(right, 0, True), key=len)
    found = expansion.found
    used = sorted({position for term in terms for position in term})
    if any(found[position][0].tree == response.tree for position in used):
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
        expansion.has_intercept,
        tuple(dict.fromkeys(mentioned)),
    )


def _syntax_tree(text: str) -> Any:
    if len(text) > MAX_FORMULA_LENGTH:
        raise OrdfuseError(f"The formula is longer than {MAX_FORMULA_LENGTH:,} characters.")
    # The package first: threads that enter its import through a submodule see it half made.
    import formulaic  # noqa: F401
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultOperatorResolver
    from formulaic.parser.algos import tokenize, tokens_to_ast

    try:
        tokens = list(tokenize(text))
        brackets = (1 if t.token in "([" else -1 for t in tokens if t.kind is t.Kind.CONTEXT)
        if max(accumulate(brackets), default=0) > MAX_NESTING:
            raise OrdfuseError(_TOO_DEEP)
        if len(tokens) > 4 * MAX_TERMS:
            raise OrdfuseError(_TOO_MANY)
        return tokens_to_ast(tokens, DefaultOperatorResolver())
    # formulaic trips over some mismatched brackets before it can word an error of its own.
    except (FormulaicError, AttributeError, IndexError) as error:
        reason = str(error).partition("\n")[0] if isinstance(error, FormulaicError) else ""
        raise OrdfuseError(
            f"Cannot read the formula {text[:200]!r}. {reason[:200] or 'Check its brackets.'} "
            "A name with spaces or signs goes in back-quotes: `blood pressure`."
        ) from error


def _symbol(node: Any) -> str:
    """The operator at a node, or "" at a leaf."""
    return str(node.operator.symbol) if hasattr(node, "operator") else ""


def _read_leaf(token: Any) -> tuple[Expression, bool]:
    if token.kind.value == "python":
        return read_call(token.token)
    return Expression(token.token), False


class _Expansion:
    """Walks the right-hand side, collecting predictors and the last word on the intercept."""

    def __init__(self, dot: list[str]) -> None:
        self.found: list[tuple[Expression, bool]] = []
        self.has_intercept = True
        self._dot = dot
        self._positions: dict[object, int] = {}

    def terms(self, node: Any, depth: int, adding: bool) -> _Terms:
        if depth > MAX_NESTING:
            raise OrdfuseError(_TOO_DEEP)
        # A long sum leans left: walk down it in a loop, so that its length is not a depth.
        pending = []
        while _symbol(node) and len(node.args) == 2:
            pending.append((_symbol(node), node.args[1]))
            node = node.args[0]
        if _symbol(node) in ("+", "-"):
            pending.append((_symbol(node), node.args[0]))
            terms: _Terms = {}
        else:
            terms = self._leaf(node, adding)
        for symbol, right in reversed(pending):
            if symbol in ("^", "**"):
                terms = _power(terms, right)
            else:
                operand = self.terms(right, depth + 1, adding != (symbol == "-"))
                terms = _combine(symbol, terms, operand)
        return terms

    def _leaf(self, node: Any, adding: bool) -> _Terms:
        if _symbol(node):
            raise OrdfuseError(f"{_symbol(node)!r} is out of place in the formula.")
        if node.kind.value != "value":
            return {self._term(*_read_leaf(node)): None}
        if node.token == ".":
            return self._dot_terms
        if node.token not in ("0", "1"):
            raise OrdfuseError(
                f"{node.token[:200]} cannot be a term. Put arithmetic inside I(), as in I(2 * x), "
                "and a column's name in back-quotes."
            )
        self.has_intercept = (node.token == "1") == adding
        return {}

    @cached_property
    def _dot_terms(self) -> _Terms:
        return _limited(dict.fromkeys(self._term(Expression(name), False) for name in self._dot))

    def _term(self, expression: Expression, as_factor: bool) -> frozenset[int]:
        position = self._positions.setdefault((expression.tree, as_factor), len(self.found))
        if position == len(self.found):
            self.found.append((expression, as_factor))
        return frozenset([position])


def _combine(symbol: str, left: _Terms, right: _Terms) -> _Terms:
    if symbol == "+":
        return _limited(left | right)
    if symbol == "-":
        return {term: None for term in left if term not in right}
    if symbol not in (":", "*", "/", "in"):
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


def _power(base: _Terms, exponent: Any) -> _Terms:
    text = "" if _symbol(exponent) else exponent.token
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
        terms = _limited(terms | _product(terms, base))
    return terms


def _limited(terms: _Terms) -> _Terms:
    if len(terms) > MAX_TERMS:
        raise OrdfuseError(_TOO_MANY)
    return terms
