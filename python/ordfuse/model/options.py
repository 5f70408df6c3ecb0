"""Wording for input that is not one of the things on offer."""

from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real

from ordfuse.errors import OrdfuseError


def choose(option: str, value: object, valid: Collection[str]) -> str:
    """`value`, if it is one of `valid`."""
    if isinstance(value, str) and value in valid:
        return value
    raise OrdfuseError(f"{option}={value!r} is not known. Choose from {listing(list(valid), 20)}.")


def quantile_levels(tau: object) -> list[float]:
    """One quantile level or several, ascending."""
    given = list(tau) if isinstance(tau, Iterable) and not isinstance(tau, str) else [tau]
    taus = [float(each) for each in given if isinstance(each, Real)]
    if not taus or len(taus) < len(given) or not all(0 < each < 1 for each in taus):
        raise OrdfuseError(
            f"tau must lie strictly between 0 and 1, such as 0.5 for the median, not {tau!r}."
        )
    if len(set(taus)) < len(taus):
        raise OrdfuseError(f"tau lists a quantile twice: {tau!r}.")
    return sorted(taus)


def whole_number(option: str, value: object, least: int = 0) -> int:
    """`value`, if it is an integer that the engine can hold."""
    if isinstance(value, Integral) and least <= int(value) < 2**63:
        return int(value)
    raise OrdfuseError(f"{option} must be a whole number, {least} or more, not {value!r}.")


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
