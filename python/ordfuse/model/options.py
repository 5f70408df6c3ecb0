"""Wording for input that is not one of the things on offer."""

from collections.abc import Collection, Iterable, Sequence

from ordfuse.errors import OrdfuseError


def choose(option: str, value: object, valid: Collection[str]) -> str:
    """`value`, if it is one of `valid`."""
    if isinstance(value, str) and value in valid:
        return value
    raise OrdfuseError(f"{option}={value!r} is not known. Choose from {listing(list(valid), 20)}.")


def listing(values: Sequence[object], most: int = 8) -> str:
    """The first few values, quoted."""
    shown = ", ".join(map(repr, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or "" if none is near."""
    from difflib import get_close_matches

    folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
