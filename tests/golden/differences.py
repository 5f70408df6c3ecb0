"""Compares members with their recorded values."""

import math
from fnmatch import fnmatchcase

from golden.members import REFUSED

RELATIVE = 1e-7
NOISE = 1e-11  # the tables are on the scale of 1, so this much is a rounded zero


def differences(recorded, actual, ignored=()):
    """A line for each recorded member that differs, unless it matches an `ignored` pattern."""
    lines = []
    for name, expected in recorded.items():
        found = actual.get(name, _instead(name, actual))
        if not _same(expected, found) and not any(fnmatchcase(name, x) for x in ignored):
            lines.append(f"{name}\n    recorded: {expected}\n    now:      {found}")
    return lines


def _instead(name, actual):
    refused = (key for key, value in actual.items() if value == REFUSED)
    if any(key == "call" or name.startswith(f"{key}.") for key in refused):
        return REFUSED
    return {key: x for key, x in actual.items() if key.startswith(f"{name}.")} or "<absent>"


def _same(expected, found, floor=0.0):
    if isinstance(expected, list):
        if not isinstance(found, list) or len(found) != len(expected):
            return False
        # An entry near zero carries the rounding of its larger neighbours.
        sizes = [abs(x) for x in expected if isinstance(x, float) and math.isfinite(x)]
        floor = RELATIVE * min(max(sizes, default=0), 1) / 100
        return all(_same(*pair, floor) for pair in zip(expected, found, strict=True))
    if isinstance(expected, float) and isinstance(found, int | float):
        close = math.isclose(expected, found, rel_tol=RELATIVE, abs_tol=max(floor, NOISE))
        return close or (math.isnan(expected) and math.isnan(found))
    return expected == found
