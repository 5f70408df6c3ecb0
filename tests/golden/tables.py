"""Small seeded tables.

They draw only on `random.random`, whose sequence Python promises to keep, and are rounded so that
the last digit of a library function cannot matter.
"""

import functools
import math
import random
from statistics import NormalDist

import numpy as np
import pandas as pd

GRADES = ["none", "low", "mid", "high", "top"]
AGE_CUTS = [20, 40, 60]


class Draws:
    def __init__(self, seed, rows):
        self._random, self._rows = random.Random(seed), rows

    def uniform(self):
        return np.array([self._random.random() for _ in range(self._rows)])

    def codes(self, levels):
        return (levels * self.uniform()).astype(int)

    def normal(self):
        return np.array([NormalDist().inv_cdf(u) for u in self.uniform()]).round(6)


def survey(seed, rows=300):
    """`y` has steps in grade, age and town, and none in dose. `event` is its yes/no twin."""
    draw = Draws(seed, rows)
    grade, dose, town, site = draw.codes(5), draw.codes(3), draw.codes(3), draw.codes(24)
    age, x = (1 + 78 * draw.uniform()).round(1), draw.normal().round(3)
    centre = np.array([0, 0.1, 1.2, 1.2, 1.65])[grade] + 0.9 * (age >= 40) - 0.35 * (age >= 60)
    centre += 0.8 * (town == 1) + 0.5 * x
    noise = draw.normal() * (0.6 + 0.7 * draw.uniform()) + 0.3 * draw.normal()[site]
    chance = np.array([1 / (1 + math.exp(2.2 - 1.5 * each)) for each in centre])
    return pd.DataFrame(
        {
            "y": (centre + noise).round(6),
            "event": (draw.uniform() < chance).astype(int),
            "grade": pd.Categorical.from_codes(grade, GRADES, ordered=True),
            "dose": np.array([5, 10, 20])[dose],
            "age": age,
            "town": np.array(["east", "north", "west"], dtype=object)[town],
            "x": x,
            "bmi": (15 + 29 * draw.uniform()).round(1),
            "w": ((0.5 + 3 * draw.uniform()) * (draw.uniform() > 0.06)).round(3),
            "count": draw.codes(4),
            "site": site,
            "month": np.argsort(draw.uniform()) // 2,
        }
    )


def _tied(table):
    return table.assign(y=table.y.round())


def _point_mass(table):
    return table.assign(y=(table.y - 1).clip(lower=0).round(6))


def _thin(table):
    """One wild row at the top level, three at the lowest, and none at a level between."""
    codes = table.grade.cat.codes.to_numpy().clip(1, 3)
    codes = np.where(codes > 1, codes + 1, codes)
    codes[:4] = [5, 0, 0, 0]
    levels = [*GRADES[:2], "unused", *GRADES[2:]]
    grade = pd.Categorical.from_codes(codes, levels, ordered=True)
    return table.assign(grade=grade, y=table.y + 25 * (table.index == 0))


def _aliased(table):
    return table.assign(twice=2 * table.x, copy=table.grade)


def _nearly_collinear(table):
    return table.assign(near=table.x + 1e-8 * Draws(1, len(table)).normal())


def _separated(table):
    return table.assign(event=table.event.where(table.grade != "top", 1))


def _gaps(table):
    at = table.index
    holed = table.assign(y=table.y.mask(at % 17 == 9), grade=table.grade.mask(at % 23 == 2))
    return holed.set_axis([f"p{row}" for row in at])


def _misfit(table):
    """Something for each diagnostic: a bend, a fan, drift, outliers and a far-out row."""
    y = table.y * (1 + table.x.abs()) + table.x * table.x + table.month / 25
    y += 40 * (table.index % 140 == 70)
    return table.assign(y=y.round(6), bmi=table.bmi.mask(table.index == 7, 400), old=table.age + y)


def _wide(table):
    """More steps than rows."""
    draw = Draws(2, 30)
    items = {f"q{j}": draw.codes(5) for j in range(10)}
    y = 4 * (items["q0"] > 1) - 3 * (items["q1"] > 2) + draw.normal() / 2
    items = {name: pd.Categorical(codes, range(5), ordered=True) for name, codes in items.items()}
    return table.head(30).assign(y=y, event=(y > 1).astype(int), **items)


def _sampled(table):
    """Responses for every loss, a design with its jackknife, and a slope that steps fit badly."""
    draw, centre = Draws(3, len(table)), table.y.clip(-1, 4)
    years, tried = (0.5 + draw.uniform()).round(2), 1 + draw.codes(9)
    mean = np.array([math.exp(each / 3) for each in centre])
    weights = table.w + 0.25
    return table.assign(
        y=(table.y + table.dose / 25).round(6),
        years=years,
        visits=(3 * years * mean * draw.uniform()).astype(int),
        cost=(mean * (0.2 + draw.uniform())).round(4),
        tried=tried,
        won=(tried * (centre + 1 + 2 * draw.uniform()) / 7).astype(int),
        w=weights,
        stratum=table.site // 6,
        sites=30,
        **{f"rep{k + 1}": weights * (table.site != k) * 24 / 23 for k in range(24)},
    )


def _gradual(table):
    return table.assign(y=(table.y / 2 + table.age / 60 + table.grade.cat.codes / 9).round(6))


def _districts(table):
    """Many unordered levels of unequal size, of which a few differ."""
    codes = (14 * Draws(4, len(table)).uniform() ** 2).astype(int)
    y = table.y + 0.45 * (codes % 3 == 1) + 1.5 * (codes == 6)
    return table.assign(town=[f"t{code:02}" for code in codes], y=y.round(6))


def _cornered(table):
    """The young in the higher grades differ, and some ages are missing."""
    y = table.y + 1.5 * ((table.age < 30) & (table.grade > "mid"))
    return _sampled(table.assign(y=y, age=table.age.mask(table.index % 19 == 3)))


def imputed(table):
    """Three copies, which differ in some of their grades and in `x`."""

    def copy(number):
        draw = Draws(number, len(table))
        grade = table.grade.mask(table.index % 9 == 0, np.array(GRADES)[draw.codes(5)])
        return table.assign(copy=number, grade=grade, x=table.x + draw.normal().round(2) / 4)

    return pd.concat(map(copy, [11, 12, 13]), ignore_index=True)


_CHANGES = {
    "continuous": lambda table: table,
    "tied": _tied,
    "point_mass": _point_mass,
    "binary": lambda table: table.assign(y=table.event),
    "thin": _thin,
    "aliased": _aliased,
    "nearly_collinear": _nearly_collinear,
    "separated": _separated,
    "gaps": _gaps,
    "misfit": _misfit,
    "wide": _wide,
    "tiny": lambda table: table.head(5),
    "exact": lambda table: table.assign(y=2 * table.x + (table.grade > "low")),
    "sampled": _sampled,
    "sampled_tied": lambda table: _tied(_sampled(table)),
    "gradual": lambda table: _gradual(_sampled(table)),
    "gradual_tied": lambda table: _tied(_gradual(_sampled(table))),
    "districts": lambda table: _districts(_sampled(table)),
    "cornered": _cornered,
}


@functools.cache
def table(name, rows=300):
    return _CHANGES[name](survey(list(_CHANGES).index(name), rows))


def new_rows(data):
    """Rows to predict: three ordinary ones, one far outside the data and one with a gap."""
    rows = data.iloc[-5:].copy()
    rows["x"] = [*rows.x.iloc[:3], 9.0, np.nan]
    return rows
