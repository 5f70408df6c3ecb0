"""Cox's model: whether merging finds the groups, whether its intervals and tests hold, and speed.

    python benches/cohorts.py [merging] [speed] [growth] [--draws 1000] [--seed 0]

`speed` needs lifelines and R. The exit status is 1 if a figure misses its target.
"""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

import ordfuse
import realistic
from recovery import is_right, kept_steps
from running import Line, by_name, figure, race, run, seconds

SCALE, SHAPE, HORIZON = 2_000, 1.5, 1_500  # of Weibull times in days; when risks are taken
_COXPH = """d <- read.csv(commandArgs(TRUE)[1])
d[1:6] <- lapply(d[1:6], factor)
cat(system.time(survival::coxph(survival::Surv(days, died) ~ ., d))[["elapsed"]])"""


class Cohort:
    """People drawn from a population with six correlated ordinals. About half of them die."""

    def __init__(self, seed: int, rows: int = 3_242, is_sampled: bool = False) -> None:
        study, rng = realistic.study("correlated", seed), np.random.default_rng([310, seed])
        self.population, self.steps = study.frame.drop(columns="y"), study.true_steps
        self.formula = study.formula.replace("y ~", "Surv(days, died) ~")
        self.centre = self.linear(self.population).mean()
        table = self.population.sample(rows, replace=True, random_state=rng, ignore_index=True)
        psu, noise = rng.integers(0, 60, rows), rng.standard_normal(rows)
        if is_sampled:  # times are correlated within a PSU, and each one's distribution stays
            noise = 0.3 * rng.standard_normal(60)[psu] + 0.91**0.5 * noise
        waited = -log_ndtr(noise) / np.exp(self.linear(table) - self.centre)
        death, lost = SCALE * waited ** (1 / SHAPE), rng.uniform(0, 3_650, rows)
        self.table = table.assign(days=np.ceil(np.minimum(death, lost)), died=1 * (death < lost))
        self.options = {}
        if is_sampled:
            weights = rng.lognormal(0, 0.5, rows)
            self.table = self.table.assign(stratum=psu // 2, psu=psu, weight=weights)
            self.options = {"strata": "stratum", "cluster": "psu", "weights": "weight"}
        self.sex = rng.integers(0, 2, rows)

    def effects(self, name: str) -> np.ndarray:
        return np.r_[0, np.cumsum(self.steps[name])]

    def linear(self, table: pd.DataFrame) -> np.ndarray:
        return sum(self.effects(name)[table[name].cat.codes] for name in self.steps)

    def risks(self, name: str) -> np.ndarray:
        """Each level's standardised risk in the population."""
        others = self.linear(self.population) - self.effects(name)[self.population[name].cat.codes]
        relative = np.exp(others - self.centre + self.effects(name)[:, None])
        return -np.expm1(-relative * (HORIZON / SCALE) ** SHAPE).mean(axis=1)

    def by_group(self, name: str, groups: list[list[int]], of_levels: np.ndarray) -> np.ndarray:
        rows = np.bincount(self.population[name].cat.codes, minlength=len(of_levels))
        places = [np.array(levels) - 1 for levels in groups]
        return np.array([np.average(of_levels[x], weights=rows[x] + 1e-9) for x in places])


def _holds(table: pd.DataFrame, truth: np.ndarray) -> list[bool]:
    return list((table["conf_low"] <= truth) & (truth <= table["conf_high"]))


def merging(seeds: range, only: str) -> Iterator[Line]:
    """In percent. The hazards are proportional, and sex interacts with nothing."""
    for design in (x for x in ("independent", "30 strata") if only in x):
        right, effects, risks, interactions, drifts = [], [], [], [], []
        for seed in seeds:
            cohort = Cohort(seed, is_sampled=design != "independent")
            fit = ordfuse.fuse(cohort.formula, cohort.table, **cohort.options)
            right.append(is_right(kept_steps(fit), cohort.steps))
            for name, own in fit.group_effects().groupby("predictor"):
                truth = cohort.by_group(name, fit.groups[name], cohort.effects(name))
                is_other = own["p_value"].notna().to_numpy()
                effects += _holds(own[is_other], (truth - truth[~is_other][0])[is_other])
                truth = cohort.by_group(name, fit.groups[name], cohort.risks(name))
                risks += _holds(fit.averages(name, time=HORIZON), truth)
            interactions += list(fit.subgroups(cohort.sex).tests["p_value"] < 0.05)
            drifts += list(fit.diagnostics().tests["p_value"][:-1] < 0.05)
        shares = [100 * float(np.mean(x)) for x in (right, effects, risks, interactions, drifts)]
        names = ["the true groups", "hazard ratios hold", "risks hold"]
        names += ["interaction rejected", "proportional hazards rejected"]
        is_met = all(93 <= x <= 98 for x in shares[1:3]) and all(3 <= x <= 7 for x in shares[3:])
        row = {"rows": design} | dict(zip(names, shares, strict=True))
        yield row, is_met and (shares[0] >= 75 or design != "independent")


def speed(seeds: range, _: str) -> Iterator[Line]:
    """A million rows. Every fit has its errors, and beside `coxph` its concordance too."""
    from lifelines import CoxPHFitter

    cohort = Cohort(seeds[0], 1_000_000)
    table, formula = cohort.table, cohort.formula

    def whole(call: Callable) -> float:
        def fit() -> object:
            result = call(formula, table)
            return result.se, getattr(result, "refit", result).glance()

        return seconds(fit, 5)

    cox, fuse = whole(ordfuse.cox), whole(ordfuse.fuse)
    bare = seconds(lambda: ordfuse.cox(formula, table).se, 5)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(file := Path(folder, "cohort.csv"), index=False)
        done = subprocess.run(["Rscript", "-e", _COXPH, file], stdout=subprocess.PIPE, check=True)
    dummies = pd.get_dummies(table, drop_first=True, dtype=float)
    lifelines = seconds(lambda: CoxPHFitter().fit(dummies, "days", "died"), 1)
    yield race("`cox`, against `coxph`", cox, float(done.stdout), 20)
    yield race("`cox`, against lifelines", bare, lifelines, 20)
    yield race("`fuse`, against one `coxph`", fuse, float(done.stdout), 5)


def _measured(formula: str, table: pd.DataFrame) -> tuple[float, float]:
    """The seconds that `fuse` takes, and the megabytes by which it raises its process's peak."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    taken = seconds(lambda: ordfuse.fuse(formula, table).se, 1)
    return taken, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3


def growth(seeds: range, _: str) -> Iterator[Line]:
    """Each fit runs in a process of its own. Without ties, every event has a risk set."""
    for rows, has_ties in product((250_000, 1_000_000, 4_000_000), (True, False)):
        cohort = Cohort(seeds[0], rows)
        if not has_ties:
            cohort.table["days"] -= np.random.default_rng(0).random(rows)
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            taken, megabytes = pool.apply(_measured, (cohort.formula, cohort.table))
        row = {"rows": rows, "times": "whole days" if has_ties else "all different"}
        yield row | {"seconds": figure(taken), "MB": round(megabytes)}, True


if __name__ == "__main__":
    sys.exit(run(by_name(merging, speed, growth), __doc__))
