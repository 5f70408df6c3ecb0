"""`ns`, `bs`, `poly` and `scale`: the columns that R makes of one number."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from ordfuse.errors import OrdfuseError, listing
from ordfuse.model.data.columns import Floats
from ordfuse.model.limits import MAX_BASIS_COLUMNS

Function: TypeAlias = Literal["ns", "bs", "poly", "scale"]
Argument: TypeAlias = tuple[float, ...]

# Each function's arguments after the first, in R's order.
ARGUMENTS: dict[Function, tuple[str, ...]] = {
    "ns": ("df", "knots", "intercept", "Boundary.knots"),
    "bs": ("df", "knots", "degree", "intercept", "Boundary.knots"),
    "poly": ("degree", "raw"),
    "scale": ("center", "scale"),
}


@dataclass(frozen=True)
class Basis:
    """All that is needed to make the same columns of new values."""

    function: Function
    degree: int = 1
    knots: tuple[float, ...] = ()  # a spline's, between its two boundary knots
    intercept: bool = False  # whether a spline's columns span a constant
    # A polynomial's recurrence: p[k+1] = (x - centres[k]) p[k] - (norms[k] / norms[k-1])² p[k-1].
    centres: tuple[float, ...] = ()  # none for plain powers
    norms: tuple[float, ...] = ()  # the length of each, from the constant on

    @property
    def width(self) -> int:
        if self.function in ("poly", "scale"):
            return self.degree
        return len(self.knots) + self.intercept + (self.degree if self.function == "bs" else 1) - 2

    def columns(self, x: Floats) -> list[Floats]:
        if self.function in ("ns", "bs"):
            return list(np.ascontiguousarray(self._spline(x).T))
        if not self.centres:
            return [x**power for power in range(1, self.degree + 1)]
        found = [np.zeros_like(x), np.full_like(x, 1 / self.norms[0])]
        for k, centre in enumerate(self.centres):
            back = self.norms[k] / self.norms[k - 1] if k else 0.0
            step = self.norms[k] / self.norms[k + 1]
            found.append(((x - centre) * found[-1] - back * found[-2]) * step)
        return found[2:]

    def _spline(self, x: Floats) -> Floats:
        from scipy.interpolate import BSpline

        ends = [self.knots[0], self.knots[-1]]
        knots = np.sort([*self.knots, *ends * self.degree])
        weights = np.eye(len(knots) - self.degree - 1)[:, (not self.intercept) :]
        if self.function == "bs":
            return np.asarray(BSpline(knots, weights, self.degree)(x))
        bends = BSpline(knots, weights, 3)(ends, nu=2) + 0.0  # the sign of a zero steers the QR
        natural = BSpline(knots, weights @ np.linalg.qr(bends.T, "complete")[0][:, 2:], 3)
        values: Floats = natural(x.clip(ends[0], ends[1]))
        for end, beyond in zip(ends, (x < ends[0], x > ends[1]), strict=True):
            values[beyond] += np.outer(x[beyond] - end, natural(end, nu=1))
        return values

    def check(self) -> None:
        """Raise ValueError if the fields, as read from a file, contradict each other."""
        if self.function in ("ns", "bs"):
            is_whole = len(self.knots) >= 2 and list(self.knots) == sorted(self.knots)
        else:
            lengths = len(self.centres), len(self.norms)
            is_whole = lengths in ((0, 0), (self.degree, self.degree + 1)) and all(self.norms)
        if not (is_whole and self.degree >= 1 and 1 <= self.width <= MAX_BASIS_COLUMNS):
            raise ValueError(f"the basis of {self.function}() is inconsistent")


@dataclass(frozen=True)
class BasisCall:
    """A basis as the formula asks for it, before it is learnt. TRUE and FALSE come as bools."""

    text: str
    function: Function
    arguments: tuple[tuple[str, Argument], ...]

    def learn(self, x: Floats, repeats: Floats | None) -> Basis:
        """The basis from every value that is there, also in rows that are left out, as in R."""
        values, places = np.unique(x, return_inverse=True)
        counts = np.bincount(places, repeats).astype(np.float64)
        values, counts = values[counts > 0], counts[counts > 0]
        if len(values) < 2:
            raise self._error("needs a number that varies")
        learner = {"poly": self._polynomial, "scale": self._scaled}.get(self.function, self._spline)
        return learner(dict(self.arguments), values, counts)

    def _spline(self, given: Mapping[str, Argument], values: Floats, counts: Floats) -> Basis:
        intercept = bool(given.get("intercept", (False,))[0])
        degree = self._whole(given, "degree", 3)
        ends = sorted(given.get("Boundary.knots", (values[0], values[-1])))
        if len(ends) != 2 or ends[0] == ends[1]:
            raise self._error("needs two different Boundary.knots")
        least = intercept + (degree if self.function == "bs" else 1)
        inner = np.sort(given.get("knots", ()))
        if "knots" not in given and (count := self._whole(given, "df", least, least) - least):
            inside = (ends[0] <= values) & (values <= ends[1])
            inner = self._at_quantiles(values[inside], counts[inside], count, ends)
        if len(inner) + least > MAX_BASIS_COLUMNS:
            raise self._error(f"has more than {MAX_BASIS_COLUMNS} columns")
        if stray := [float(x) for x in inner if not ends[0] < x < ends[1]]:
            raise self._error(f"has knots that are not inside {ends[0]:g} to {ends[1]:g}", stray)
        knots = tuple(map(float, [ends[0], *inner, ends[1]]))
        return Basis(self.function, degree, knots, intercept)

    def _at_quantiles(
        self, values: Floats, counts: Floats, count: int, ends: list[float]
    ) -> Floats:
        if len(values) < 2:
            raise self._error("has too few values between its Boundary.knots")
        places = (counts.sum() - 1) * np.arange(1, count + 1) / (count + 1)
        below, above = (
            values[np.searchsorted(np.cumsum(counts), at, "right")]
            for at in (np.floor(places), np.ceil(places))
        )
        knots: Floats = below + (places % 1) * (above - below)
        for end in ends:  # a knot on a boundary moves an eighth of the way to the next, as in R
            if (others := knots[knots != end]).size == 0:
                fault = f"has all its knots at {end:g}, where most values lie."
                raise self._error(f"{fault} Give knots")
            knots[knots == end] += (others[np.abs(others - end).argmin()] - end) / 8
        return knots

    def _polynomial(self, given: Mapping[str, Argument], values: Floats, counts: Floats) -> Basis:
        degree = self._whole(given, "degree", 1)
        if given.get("raw", (False,))[0]:
            return Basis("poly", degree)
        if degree >= len(values):
            raise self._error(f"needs more than {degree} different values")
        centres, norms = [], [math.sqrt(counts.sum())]
        last, current, back = np.zeros_like(values), np.full_like(values, 1 / norms[0]), 0.0
        for _ in range(degree):
            centres.append(float(counts @ (values * current**2)))
            following = (values - centres[-1]) * current - back * last
            back = math.sqrt(counts @ following**2)
            last, current = current, following / back
            norms.append(norms[-1] * back)
        if not 0 < norms[-1] < math.inf:
            raise self._error("overflows. Lower its degree, or rescale the number")
        return Basis("poly", degree, centres=tuple(centres), norms=tuple(norms))

    def _scaled(self, given: Mapping[str, Argument], values: Floats, counts: Floats) -> Basis:
        centre, spread = (given.get(name, (True,))[0] for name in ("center", "scale"))
        if centre is True:
            centre = np.average(values, weights=counts)
        if isinstance(spread, bool):
            squares = counts @ (values - centre) ** 2
            spread = math.sqrt(squares / (counts.sum() - 1)) if spread else 1.0
        if not spread > 0:
            raise self._error("needs a scale above 0")
        return Basis("scale", centres=(float(centre),), norms=(1.0, float(spread)))

    def _whole(self, given: Mapping[str, Argument], name: str, usual: int, least: int = 1) -> int:
        value = given.get(name, (usual,))[0]
        if not (least <= value <= MAX_BASIS_COLUMNS and value % 1 == 0):
            raise self._error(f"needs a whole {name} from {least} to {MAX_BASIS_COLUMNS}")
        return int(value)

    def _error(self, fault: str, values: list[float] | None = None) -> OrdfuseError:
        return OrdfuseError(f"{self.text} {fault}{f': {listing(values)}' if values else ''}.")
