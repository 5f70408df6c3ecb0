"""How an option is declared: as a field of a dataclass, with its default, help and check."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from functools import cache, partial
from typing import TypeVar

from ordfuse import checks

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Declaration:
    default: object
    help: str
    calls: Collection[str]
    form: str | None  # how the command line takes the value: a key of `cli.values.FORMS`
    choices: Collection[str]
    check: Callable[[str, object], object] | None

    def checked(self, name: str, value: object) -> object:
        if value is None and self.default is None:
            return None
        if self.choices:
            return checks.choose(name, value, self.choices)
        return value if self.check is None else self.check(name, value)


def option(
    default: _Value,
    help: str,
    calls: str,
    form: str | None = None,
    check: Callable[[str, object], object] | None = None,
    choices: str = "",
) -> _Value:
    """A dataclass field that is an option of these calls."""
    declaration = Declaration(default, help, calls.split(), form, choices.split(), check)
    return field(default=default, metadata={"declaration": declaration})


def choice(choices: str, help: str, calls: str) -> str:
    """An option that is one of these words, by default the first."""
    return option(choices.split()[0], help, calls, choices=choices)


def column(help: str, calls: str) -> str | None:
    return option(None, help, calls, "COLUMN", checks.column_name)


def whole(default: _Value, help: str, calls: str, least: int = 0, most: int = 2**63 - 1) -> _Value:
    return option(default, help, calls, "N", partial(checks.whole_number, least=least, most=most))


def number(default: _Value, help: str, calls: str, limit: float = math.inf) -> _Value:
    return option(default, help, calls, "NUMBER", partial(checks.number_below, limit=limit))


@cache
def declared(options: type, call: str | None = None) -> dict[str, Declaration]:
    """A dataclass's options, or those of them that one call takes."""
    by_name = {each.name: each.metadata["declaration"] for each in fields(options)}
    return {name: each for name, each in by_name.items() if call is None or call in each.calls}
