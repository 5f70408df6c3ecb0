"""What an option's value must be. Each check takes its name and value, and returns it plain."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real

from ordfuse.errors import Mention, OrdfuseError, listing


def choose(option: str, value: object, valid: Collection[str]) -> str:
    if isinstance(value, str) and value in valid:
        return value
    known = listing(list(valid), 20)
    raise OrdfuseError(Mention(option, value), f" is not known. Choose from {known}.")


def whole_number(option: str, value: object, least: int = 0, most: int = 2**63 - 1) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise wrong_value(option, f"be a whole number, {least} or more", value)
    if int(value) > most:
        raise OrdfuseError(Mention(option), f" is limited to {most:,}, not {value:,}.")
    return int(value)


def number_below(option: str, value: object, limit: float = math.inf) -> float:
    if isinstance(value, Real) and 0 <= float(value) < limit:
        return float(value)
    span = "a finite number, 0 or more" if math.isinf(limit) else f"from 0 to below {limit}"
    raise wrong_value(option, f"be {span}", value)


def confidence_level(level: object) -> float:
    if isinstance(level, Real) and 0 < float(level) < 1:
        return float(level)
    raise wrong_value("level", "lie between 0 and 1, such as 0.95", level)


def variance_power(option: str, power: object) -> float:
    if isinstance(power, Real) and 1 < float(power) < 2:
        return float(power)
    raise wrong_value(option, "lie strictly between Poisson's 1 and gamma's 2", power)


def quantile_levels(option: str, tau: object) -> float | tuple[float, ...]:
    """One quantile, or several in ascending order."""
    taus = _numbers(as_list(tau))
    if not taus or not all(0 < level < 1 for level in taus):
        raise wrong_value(option, "lie strictly between 0 and 1, as the median's 0.5 does", tau)
    if len(set(taus)) < len(taus):
        raise OrdfuseError(Mention(option), f" lists a quantile twice: {tau!r}.")
    return taus[0] if isinstance(tau, Real) else tuple(sorted(taus))


def yes_or_no(option: str, value: object) -> bool:
    if value in (True, False):
        return bool(value)
    raise wrong_value(option, "be true or false", value)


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


def printed_names(option: str, labels: object) -> dict[str, str]:
    if not isinstance(labels := {} if labels is None else labels, Mapping):
        raise OrdfuseError("Give ", Mention(option, {"bmi": "Body mass index"}), " by name.")
    return {str(name): str(label) for name, label in labels.items()}


def condition(option: str, text: object) -> str:
    if isinstance(text, str):
        return text
    raise OrdfuseError(Mention(option), " must be text, as in ", Mention(option, "age >= 40"), ".")


def factors(option: str, given: object) -> tuple[float, ...]:
    values = _numbers(given)
    if values and any(values) and all(0 <= value < math.inf for value in values):
        return values
    raise _must(option, "be a list of numbers, 0 or more and not all 0")


def step_weights(option: str, given: object) -> tuple[float, ...]:
    """An infinite weight holds its step at zero."""
    weights = _numbers(given)
    if weights is not None and all(weight >= 0 for weight in weights):
        return weights
    raise _must(option, "be a list of numbers, 0 or more, one per step")


def directions(option: str, given: object) -> dict[str, str]:
    by_name = as_dict(option, given, {"age": "increasing"})
    for name, direction in by_name.items():
        if direction not in ("increasing", "decreasing", "auto"):
            wrong = Mention(option, {name: direction})
            raise OrdfuseError(wrong, " is not known. Choose 'increasing', 'decreasing' or 'auto'.")
    return {str(name): str(direction) for name, direction in by_name.items()}


def pairs(option: str, given: object) -> str | tuple[tuple[str, ...], ...]:
    """ "auto", "none", or pairs of names. A pair may be written as in a formula, "age:power"."""
    if as_list(given) == ["auto"]:
        return "auto"
    given = [] if as_list(given) == ["none"] else given
    each = (x.split(":") if isinstance(x, str) else as_list(x) for x in as_list(given))
    listed = tuple(tuple(map(str, pair)) for pair in each)
    if all(len(pair) == len(set(pair)) == 2 for pair in listed):
        return listed
    example = Mention(option, ["age:power"])
    raise OrdfuseError(
        Mention(option), " must be 'auto', 'none' or pairs of predictors, as in ", example, "."
    )


def kept_boundaries(option: str, given: object) -> dict[str, str | list[str]]:
    """Per predictor, "all" or a list of labels."""
    kept: dict[str, str | list[str]] = {}
    for name, levels in as_dict(option, given, {"education": "all", "age": ["60+"]}).items():
        labels = list(map(str, as_list(levels)))
        kept[str(name)] = "all" if labels == ["all"] else labels
    return kept


def encoding(option: str, name: object) -> str:
    if isinstance(name, str):
        return name
    raise wrong_value(option, "be a name, such as 'gbk'", name)


def separator(option: str, given: object) -> str:
    if isinstance(given, str) and len(given) == 1 and given not in '"\r\n\0':
        return given
    raise wrong_value(option, "be one character, such as ';'", given)


def decimal_mark(option: str, given: object) -> str:
    if given in (".", ","):
        return str(given)
    raise wrong_value(option, "be '.' or ','", given)


def line_numbers(option: str, given: object) -> object:
    if isinstance(given, Collection) and all(isinstance(x, Integral) and int(x) > 0 for x in given):
        return given
    raise wrong_value(option, "be a list of line numbers from 1, such as [2, 3]", given)


def as_dict(option: str, given: object, example: object) -> Mapping[object, object]:
    if isinstance(given, Mapping):
        return given
    raise OrdfuseError(Mention(option), " must be a dict, as in ", Mention(option, example), ".")


def as_list(given: object) -> list[object]:
    """A text or another single value is a list of one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _numbers(given: object) -> tuple[float, ...] | None:
    """The items of a list or the like, if they are all numbers."""
    if not isinstance(given, Iterable):
        return None
    items = list(given)
    return tuple(map(float, items)) if all(isinstance(item, Real) for item in items) else None


def wrong_value(option: str, rule: str, value: object) -> OrdfuseError:
    return _must(option, f"{rule}, not {value!r}")


def _must(option: str, rule: str) -> OrdfuseError:
    return OrdfuseError(Mention(option), f" must {rule}.")
