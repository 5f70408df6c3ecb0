"""Whether the intervals of `averages()` cover after merging, and `subgroups()` keeps its size.

    python benches/standardised.py [coverage] [interaction] [--draws 500] [--seed 0] [--only risk]

The exit status is 1 if a figure misses its target.
"""

import sys
from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

import ordfuse
from running import Line, by_name, run

# Income has a clear step and a doubtful one, and age rises a little at every level.
EFFECTS = {"income": np.array([0, 0, 0.6, 0.6, 0.8, 0.8]), "age": 0.1 * np.arange(5)}
# By what is averaged: its options, and its value at a linear predictor.
KINDS = {
    "mean": ({"loss": "squared"}, lambda linear: linear),
    "median": ({}, lambda linear: linear),
    "risk": ({"loss": "logistic"}, lambda linear: expit(2 * linear - 2.5)),
    "rate": ({"exposure": "years"}, lambda linear: np.exp(linear - 1.5)),
    "Cox's risk": ({}, lambda linear: -np.expm1(-np.exp(linear - 1.5))),  # by time 1
}
STRATA = {"independent": 0, "30 strata": 30, "15 strata": 15}  # of two PSUs each
ROWS = 3_000


def predictors(rng: np.random.Generator, psu: np.ndarray) -> pd.DataFrame:
    """They are correlated, and partly a property of the PSU. Sex interacts with nothing."""

    def latent() -> np.ndarray:
        return 0.3 * rng.standard_normal(psu.max() + 1)[psu] + 0.91**0.5 * rng.normal(size=len(psu))

    common, columns = latent(), {}
    for name, effects in EFFECTS.items():
        cuts = ndtri(np.arange(1, len(effects)) / len(effects))
        columns[name] = np.searchsorted(cuts, 0.6 * common + 0.8 * latent())
    frame = pd.DataFrame(columns | {"x": common, "sex": 1 * (latent() > 0.3 * common)})
    return frame.assign(years=rng.uniform(0.5, 2, len(psu)))


def linear(frame: pd.DataFrame) -> np.ndarray:
    by_levels = sum(effects[frame[name]] for name, effects in EFFECTS.items())
    return np.asarray(by_levels + 0.3 * frame["x"] + 0.2 * frame["sex"])


@cache
def truth(kind: str, name: str) -> np.ndarray:
    """Each level's standardised mean in the population."""
    population = predictors(np.random.default_rng(400), np.arange(1_000_000))
    at_levels = (population.assign(**{name: x}) for x in range(len(EFFECTS[name])))
    return np.array([KINDS[kind][1](linear(rows)).mean() for rows in at_levels])


def fitted(kind: str, strata: int, seed: int) -> ordfuse.FusedFit:
    rng = np.random.default_rng([401, seed])
    psu = rng.integers(0, 2 * strata, ROWS) if strata else np.arange(ROWS)
    frame, (options, mean) = predictors(rng, psu), KINDS[kind]
    noise = 0.2 * rng.standard_normal(psu.max() + 1)[psu] + 0.96**0.5 * rng.standard_normal(ROWS)
    centre, response = mean(linear(frame)), "y"
    if kind == "risk":
        frame["y"] = 1 * (ndtr(noise) < centre)
    elif kind == "rate":
        frame["y"] = rng.poisson(frame["years"] * centre * np.exp(0.5 * noise - 0.125))
    elif kind == "Cox's risk":
        death, response = np.log(ndtr(noise)) / np.log1p(-centre), "Surv(years, y)"
        frame = frame.assign(y=1 * (death < frame["years"]), years=frame["years"].clip(upper=death))
    else:
        frame["y"] = centre + noise
    if strata:
        frame = frame.assign(stratum=psu // 2, psu=psu, weight=rng.lognormal(0, 0.5, ROWS))
        options = options | {"strata": "stratum", "cluster": "psu", "weights": "weight"}
    ordinal = dict.fromkeys(EFFECTS, "sorted")
    return ordfuse.fuse(f"{response} ~ income + age + x + sex", frame, ordinal=ordinal, **options)


def cases(only: str) -> Iterator[tuple[str, str]]:
    return (case for case in product(KINDS, STRATA) if only in ", ".join(case))


def coverage(seeds: range, only: str) -> Iterator[Line]:
    """In percent. A group's truth is the mean of its levels' truths, which are equally common."""
    for kind, design in cases(only):
        held: dict[str, list[bool]] = {}
        for seed in seeds:
            fit = fitted(kind, STRATA[design], seed)
            for name, groups in fit.groups.items():
                table = fit.averages(name, time=1 if kind == "Cox's risk" else None)
                true = np.array([truth(kind, name)[levels].mean() for levels in groups])
                inside = (table["conf_low"] <= true) & (true <= table["conf_high"])
                held.setdefault(f"{name}: averages", []).extend(inside)
                gaps = true - true[0]
                inside = (table["difference_low"] <= gaps) & (gaps <= table["difference_high"])
                held.setdefault(f"{name}: differences", []).extend(inside[1:])
        row = {heading: 100 * float(np.mean(each)) for heading, each in held.items()}
        yield {"average": kind, "rows": design} | row, all(93 <= x <= 98 for x in row.values())


def interaction(seeds: range, only: str) -> Iterator[Line]:
    """The percent of tests that reject at 5%, among the predictors that did not drop out."""
    for kind, design in cases(only):
        fits = (fitted(kind, STRATA[design], seed) for seed in seeds)
        tests = pd.concat(fit.subgroups("sex").tests for fit in fits)
        row = (
            100 * (tests["p_value"] < 0.05).groupby(tests["predictor"], sort=False).mean()
        ).to_dict()
        yield {"model for": kind, "rows": design} | row, all(3 <= x <= 7 for x in row.values())


if __name__ == "__main__":
    sys.exit(run(by_name(coverage, interaction), __doc__, draws=500))
