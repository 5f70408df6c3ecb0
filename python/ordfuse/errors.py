"""The one exception that ordfuse raises on purpose, and the wording that its messages share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Mention:
    """An option named in a message, perhaps with a value, which each front end spells its way."""

    option: str
    value: object = None

    def __str__(self) -> str:
        return self.option if self.value is None else f"{self.option}={self.value!r}"


FUSE_MODEL = Mention("fuse_model")  # a call, which also has another name in each front end

# How a note spells an option. An error is spelled where it is caught, by `spelled`.
SPELLING: ContextVar[Callable[[Mention], str]] = ContextVar("spelling", default=str)


@contextmanager
def spelling_options(spell: Callable[[Mention], str]) -> Iterator[None]:
    """Within this block, notes spell options in a front end's own way."""
    token = SPELLING.set(spell)
    try:
        yield
    finally:
        SPELLING.reset(token)


class OrdfuseError(ValueError):
    """Input that ordfuse cannot use, or a result that it cannot vouch for.

    The message is made of the arguments, which are texts and mentions of options.
    """

    @property
    def option(self) -> str | None:
        """The first option that the message names."""
        return next((part.option for part in self.args if isinstance(part, Mention)), None)

    def spelled(self, spell: Callable[[Mention], str]) -> str:
        """The message, with its options in another language."""
        return "".join(spell(part) if isinstance(part, Mention) else part for part in self.args)

    def __str__(self) -> str:
        return self.spelled(str)


class UnknownOptionError(OrdfuseError, TypeError):
    """A TypeError too, as for any function that is given a keyword that it lacks."""


class SeparationError(OrdfuseError):
    """The predictors give some rows' outcome without fail, so an estimate is infinite."""


def raise_together(errors: Iterable[OrdfuseError]) -> None:
    """One error for all of these, if there are any. A remedy that they share is given once."""
    by_remedy: dict[str, list[OrdfuseError]] = {}
    for error in {str(error): error for error in errors}.values():
        # A first argument that ends in a space after its full stop is a cause on its own.
        remedy = error.args[1:] if str(error.args[0]).endswith(". ") else error.args
        by_remedy.setdefault("".join(map(str, remedy)), []).append(error)
    parts: list[object] = []
    for *earlier, last in by_remedy.values():
        parts += [" ", *(error.args[0] for error in earlier), *last.args]
    if parts:
        raise OrdfuseError(*parts[1:])


class Causes(list[OrdfuseError]):
    """Each `with` block's error is kept, so that one message can name them all."""

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, OrdfuseError):
            self.append(error)
        return isinstance(error, OrdfuseError)


def listing(values: Sequence[_Value], most: int = 8, show: Callable[[_Value], str] = repr) -> str:
    """The first few values, quoted, and how many more there are."""
    shown = ", ".join(map(show, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or "" if none is near."""
    from difflib import get_close_matches

    folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
