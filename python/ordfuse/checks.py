"""What an option's value must be. Each check takes its name and value, and returns it plain."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from ordfuse.errors import Mention, OrdfuseError, listing


def choose(option: str, value: object, valid: Collection[str]) -> str:
    if isinstance(value, str) and value in valid:
        return value
    known = listing(list(valid), 20)
    raise OrdfuseError(Mention(option, value), f" is not known. Choose from {known}.")


def whole_number(option: str, value: object, least: int = 0, most: int = 2**63 - 1) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise _must(option, f"be a whole number, {least} or more, not {value!r}")
    if int(value) > most:
        raise OrdfuseError(Mention(option), f" is limited to {most:,}, not {value:,}.")
    return int(value)


def number_below(option: str, value: object, limit: float = math.inf) -> float:
    if isinstance(value, Real) and 0 <= float(value) < limit:
        return float(value)
    span = "a finite number, 0 or more" if math.isinf(limit) else f"from 0 to below {limit}"
    raise _must(option, f"be {span}, not {value!r}")


def confidence_level(level: object) -> float:
    if isinstance(level, Real) and 0 < float(level) < 1:
        return float(level)
    raise _must("level", f"lie between 0 and 1, such as 0.95, not {level!r}")


def quantile_levels(option: str, tau: object) -> float | tuple[float, ...]:
    """One quantile, or several in ascending order."""
    several = isinstance(tau, Iterable) and not isinstance(tau, str)
    given = list(tau) if isinstance(tau, Iterable) and several else [tau]
    taus = [float(each) for each in given if isinstance(each, Real)]
    if not taus or len(taus) < len(given) or not all(0 < each < 1 for each in taus):
        raise _must(option, f"lie strictly between 0 and 1, as the median's 0.5 does, not {tau!r}")
    if len(set(taus)) < len(taus):
        raise OrdfuseError(Mention(option), f" lists a quantile twice: {tau!r}.")
    return tuple(sorted(taus)) if several else taus[0]


def yes_or_no(option: str, value: Any) -> bool:
    if value in (True, False):
        return bool(value)
    raise _must(option, f"be true or false, not {value!r}")


def column_name(option: str, name: object) -> str:
    if isinstance(name, str):
        return name
    raise _must(option, f"be the name of a column, not {type(name).__name__}")


def column_names(option: str, names: object) -> tuple[str, ...]:
    if isinstance(names, Iterable):
        return (names,) if isinstance(names, str) else tuple(map(str, names))
    raise OrdfuseError(
        Mention(option), " must be a list of column names, as in ", Mention(option, ["district"])
    )


def condition(option: str, text: object) -> str:
    if isinstance(text, str):
        return text
    raise OrdfuseError(Mention(option), " must be text, as in ", Mention(option, "age >= 40"), ".")


def factors(option: str, given: Any) -> tuple[float, ...]:
    values: list[Any] = list(given) if isinstance(given, Iterable) else [None]
    if all(isinstance(x, Real) and 0 <= float(x) < math.inf for x in values) and any(values):
        return tuple(map(float, values))
    raise _must(option, "be a list of numbers, 0 or more and not all 0")


def step_weights(option: str, given: Any) -> tuple[float, ...]:
    """An infinite weight holds its step at zero."""
    weights: list[Any] = list(given) if isinstance(given, Iterable) else [None]
    if all(isinstance(weight, Real) and float(weight) >= 0 for weight in weights):
        return tuple(map(float, weights))
    raise _must(option, "be a list of numbers, 0 or more, one per step")


def directions(option: str, given: object) -> dict[str, str]:
    if not isinstance(given, Mapping):
        example = Mention(option, {"age": "increasing"})
        raise OrdfuseError(Mention(option), " must be a dict, as in ", example, ".")
    for name, direction in given.items():
        if direction not in ("increasing", "decreasing"):
            wrong = Mention(option, {name: direction})
            raise OrdfuseError(wrong, " is not known. Choose 'increasing' or 'decreasing'.")
    return {str(name): direction for name, direction in given.items()}


def kept_boundaries(option: str, given: object) -> dict[str, Any]:
    """Per predictor, "all" or a list of labels."""
    if not isinstance(given, Mapping):
        example = Mention(option, {"education": "all", "age": ["60+"]})
        raise OrdfuseError(Mention(option), " must be a dict, as in ", example, ".")
    found: dict[str, Any] = {}
    for name, levels in given.items():
        several = isinstance(levels, Iterable) and not isinstance(levels, str)
        labels = [str(level) for level in (levels if several else [levels])]
        found[str(name)] = "all" if labels == ["all"] else labels
    return found


def wrong_value(option: str, rule: str, value: object) -> OrdfuseError:
    return _must(option, f"{rule}, not {value!r}")


def _must(option: str, rule: str) -> OrdfuseError:
    return OrdfuseError(Mention(option), f" must {rule}.")
