"""What each stage and constant of the default selection earns, by turning it off.

    python benches/stages.py [--draws 300] [--seed 0] [--only TEXT]

Each is tried on the studies where it should matter most, by the measure that it is there for. The
columns give that measure with it and without; the standard error of their difference; the percent
of draws whose groups change; and the time of a fit without it, over that with it.

The polish's factor and slack gain nothing on average. They stay because a nearly separated yes/no
fit can stall far from its best groups without them. The pilot for a diverging fit only saves time.
"""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

import merged
import ordfuse
import population
import realistic
import workloads
from ordfuse import _core
from recovery import is_right, kept_steps
from running import Line, run
from workloads import Workload

SQUARED, LASSO, PREDICTIVE = {"loss": "squared"}, {"penalty": "lasso"}, {"select": "predictive"}


def absurd(seed: int) -> Workload:
    """One response is a missing code that was never declared."""
    draw = workloads.study("normal", seed)
    draw.frame.loc[0, "y"] = 1e20
    return draw


def separated(seed: int, rows: int = 2) -> Workload:
    """Yes or no, with a top level of these `rows` in which nobody says no."""
    draw, rng = workloads.study("normal", seed), np.random.default_rng(seed)
    frame = draw.frame
    linear = sum(np.r_[0, x.cumsum()][frame[name].cat.codes] for name, x in draw.true_steps.items())
    frame["y"] = 2 * (linear - linear.mean()) + rng.logistic(size=len(frame)) > 0
    frame["region"] = frame["region"].clip(upper=5)
    frame.loc[frame.index[frame["y"]][:rows], "region"] = 6
    return draw


def scarce_yes(seed: int) -> Workload:
    """Yes or no, with so many columns that together they nearly separate the outcomes."""
    draw = workloads.scarce(seed, rows=150, predictors=20, real=8)
    draw.frame["y"] = draw.frame["y"] > draw.frame["y"].median()
    return draw


def repeated(seed: int) -> Workload:
    """The last predictor is there twice, so that its steps are collinear."""
    draw = workloads.study("normal", seed)
    return Workload(
        draw.frame.assign(again=draw.frame["bmi"]), draw.true_steps | {"again": np.zeros(5)}
    )


def beside_slopes(seed: int) -> Workload:
    """Three predictors act gradually. Only the groups of the three others are judged."""
    draw = realistic.study("trend", seed)
    return Workload(draw.frame, {x: draw.true_steps[x] for x in ("sex", "age", "bmi")})


def on_a_grid(seed: int) -> population.Population:
    """Rounded to a grid of which the steps are no multiple."""
    draw = population.draw("correlated", seed)
    return replace(draw, frame=draw.frame.assign(y=(draw.frame["y"] / 0.8).round() * 0.8))


STUDIES: dict[str, Callable[[int], Any]] = {
    **{name: partial(workloads.study, name) for name in workloads.STUDIES},
    **{name: partial(realistic.study, name) for name in realistic.STUDIES},
    "scarce": partial(workloads.scarce, rows=100, predictors=20, real=8),
    "scarce yes": scarce_yes,
    "absurd": absurd,
    "rare yes": separated,
    "all yes": partial(separated, rows=40),
    "repeated": repeated,
    "beside slopes": beside_slopes,
    "on a grid": on_a_grid,
    "weak line": partial(realistic.shape, "weak line", levels=5),
}


def error(draw: population.Population, fit: ordfuse.FusedFit) -> float:
    numbers = (fit.coef.get("z0", 1.0) - 1) * draw.frame.get("z0", 0.0)
    return 1e3 * np.var(fit.fitted - draw.centre - numbers)


def covered(draw: population.Population, fit: ordfuse.FusedFit) -> float:
    holds = merged.effects_held(draw, fit)[:, 0]
    return 100 * holds.mean() if len(holds) else np.nan


RIGHT, FITTED, STEPS = "true groups, %", "fitted, %", "called steps, %"
ERROR, COVERED, STEP_COUNT = "squared error × 1000", "intervals that hold, %", "coefficients"
SCORE = "criterion reached"
MEASURES: dict[str, Callable[[Any, ordfuse.FusedFit], float]] = {
    RIGHT: lambda draw, fit: 100 * is_right(kept_steps(fit), draw.true_steps),
    FITTED: lambda *_: 100,
    STEPS: lambda _, fit: 100 * (fit.shapes()["shape"][0] == "steps"),
    STEP_COUNT: lambda _, fit: len(fit.coef),
    SCORE: lambda _, fit: fit.glance()["score"].item(),
    ERROR: error,
    COVERED: covered,
}


class Trial(NamedTuple):
    turned_off: str
    tuning: dict[str, Any]  # the change to rust/tuning.rs
    measure: str
    study: str
    options: dict[str, Any] | None = None


TRIALS = [
    Trial("the path: only its two ends", {"ratio": 1e-9}, RIGHT, "small"),
    Trial("the path: only its two ends", {"ratio": 1e-9}, RIGHT, "scarce"),
    Trial("a shortlist of segments", {"shortlist": 1}, RIGHT, "scarce"),
    Trial("the polish", {"skip": ["polish"]}, RIGHT, "small"),
    Trial("the polish", {"skip": ["polish"]}, RIGHT, "normal", LASSO),
    Trial("the polish", {"skip": ["polish"]}, RIGHT, "scarce", SQUARED),
    Trial("its factor of 2", {"misprediction": 1 + 1e-9}, SCORE, "scarce yes"),
    Trial("its slack", {"slack": 0}, SCORE, "scarce yes"),
    Trial("the rank-score test", {"skip": ["rank_test"]}, RIGHT, "uneven"),
    Trial("the rank-score test", {"skip": ["rank_test"]}, RIGHT, "stray"),
    Trial("the least rows of a group", {"rows_beyond": 0}, RIGHT, "stray", {"tau": 0.9}),
    Trial("joining separated levels", {"skip": ["join_separated"]}, FITTED, "all yes"),
    Trial("the design's test", {"skip": ["design_test"]}, RIGHT, "clustered"),
    Trial("its leniency", {"leniency": 1}, RIGHT, "survey"),
    Trial("its leniency", {"leniency": 1}, RIGHT, "clustered"),
    Trial("parting unordered levels", {"skip": ["part_levels"]}, ERROR, "classes"),
    Trial("adding steps", {"skip": ["add_steps"]}, ERROR, "trend"),
    Trial("adding steps", {"skip": ["add_steps"]}, RIGHT, "normal"),
    Trial("their level of 0.01, for 0.05", {"fit_level": 0.05}, RIGHT, "normal"),
    Trial("steps added for their z alone", {"worthwhile": np.inf}, ERROR, "trend"),
    Trial("those only in a term that misfits", {"repair_level": 1}, RIGHT, "beside slopes"),
    Trial("robust errors for unequal spread", {"uneven_level": 0}, COVERED, "uneven", SQUARED),
    Trial("point masses", {"point_masses": False}, RIGHT, "zeros"),
    Trial("interpolating on a coarse grid", {"coarse": np.inf}, ERROR, "on a grid"),
    Trial("winsorising absurd responses", {"wild": 1e300}, RIGHT, "absurd"),
    Trial("the pilot for scarce rows", {"rows_per_column": 0}, RIGHT, "scarce"),
    Trial("its price of 1, for 0.1", {"scarce_price": 0.1}, RIGHT, "scarce"),
    Trial("the pilot for a diverging fit", {"diverging_price": 0}, RIGHT, "rare yes"),
    Trial("the pilot for collinear steps", {"collinear_price": 0}, RIGHT, "repeated", SQUARED),
    Trial("merging after shrinking", {"merging_price": 1e-9}, STEP_COUNT, "weak", PREDICTIVE),
    Trial("merging after shrinking", {"merging_price": 1e-9}, ERROR, "weak", PREDICTIVE),
    Trial("the priors' lift", {"lift": 0}, ERROR, "faint", PREDICTIVE),
    Trial("the intervals' doubt", {"doubt_reach": -np.inf}, COVERED, "faint"),
    Trial("its share of the variance", {"doubt_variance": 0}, COVERED, "faint"),
    Trial("the verdict's margin", {"verdict_margin": 0}, STEPS, "weak line"),
]


def outcome(trial: Trial, draw: Any, tuning: dict[str, Any]) -> dict[str, Any]:
    def tuned(frame, halves, settings, fuse=_core.fuse):
        return fuse(frame, halves, [{**each, "tuning": tuning} for each in settings])

    options, started = getattr(draw, "options", {}) | (trial.options or {}), time.process_time()
    try:
        with mock.patch.object(_core, "fuse", tuned):
            fit = ordfuse.fuse(draw.formula, draw.frame, **options)
    except ordfuse.OrdfuseError:
        return {"measure": 0 if trial.measure in (RIGHT, FITTED) else np.nan, "groups": ""}
    found = {"seconds": time.process_time() - started, "groups": str(fit.groups)}
    return found | {"measure": MEASURES[trial.measure](draw, fit)}


def compared(trial: Trial, seeds: range) -> dict[str, Any]:
    needs_truth = trial.measure in (ERROR, COVERED) and trial.study != "on a grid"
    make = partial(population.draw, trial.study) if needs_truth else STUDIES[trial.study]
    pairs = [(outcome(trial, x, {}), outcome(trial, x, trial.tuning)) for x in map(make, seeds)]
    on, off = (
        pd.DataFrame(side, columns=["measure", "groups", "seconds"])
        for side in zip(*pairs, strict=True)
    )
    return {
        "with": on["measure"].mean(),
        "without": off["measure"].mean(),
        "±": (on["measure"] - off["measure"]).sem(),
        "groups change": 100 * (on["groups"] != off["groups"]).mean(),
        "time": f"{off['seconds'].mean() / on['seconds'].mean():.2f}".replace("nan", ""),
    }


def stages(seeds: range, only: str) -> Iterator[Line]:
    for trial in (trial for trial in TRIALS if only in trial.turned_off):
        study = ", ".join([trial.study, *map(str, (trial.options or {}).values())])
        row = {"turned off": trial.turned_off, "study": study, "measure": trial.measure}
        yield row | compared(trial, seeds), True


if __name__ == "__main__":
    sys.exit(run({"stages": stages}, __doc__, draws=300))
