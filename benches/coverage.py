"""How often the default 95% intervals hold the truth.

    python benches/coverage.py [effects] [rq] [split] [prediction] [edge]
                               [--draws 1000] [--seed 0]

Each line gives the share over all intervals of all draws, and the lowest and highest share among
the single coefficients. The exit status is 1 if a share over all intervals misses its target.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import ordfuse
import population
import realistic
import workloads
from running import Line, run

TARGET = (93.0, 97.0)
# On a point mass most estimates are exactly right, so only the lower limit applies.
AT_LEAST = (93.0, 100.0)
NEW_ROWS = 200


@dataclass(frozen=True)
class Case:
    name: str
    draw: Callable[[int], pd.Series]  # per interval: 1 if it holds, 0 if not, NaN if there is none
    target: tuple[float, float] = TARGET
    same_intervals: bool = True  # whether a label means the same in every draw


def holds(truth, low, high, labels=None) -> pd.Series:
    truth, low, high = (np.asarray(each, dtype=float) for each in (truth, low, high))
    return pd.Series(np.where(np.isnan(low), np.nan, (low <= truth) & (truth <= high)), labels)


def level_effects(study, name: str) -> np.ndarray:
    return np.concatenate([[0.0], np.cumsum(study.true_steps[name])])


def true_medians(study, rows: pd.DataFrame) -> np.ndarray:
    effects = (level_effects(study, name)[rows[name].cat.codes] for name in study.true_steps)
    return sum(effects) + rows["z0"].to_numpy()


def effects(name: str, seed: int) -> pd.Series:
    study = workloads.study(name, seed)
    table = ordfuse.fuse(study.formula, study.frame).unmerged.effects()
    table = table[table["predictor"].duplicated()]  # each first level is the reference
    labels = list(zip(table["predictor"], table["level"], strict=True))
    truth = [level_effects(study, predictor)[level - 1] for predictor, level in labels]
    return holds(truth, table["conf_low"], table["conf_high"], labels)


def fan(rows: int, seed: int, design: str = "plain") -> pd.DataFrame:
    """y = 1 + 2x + group + (0.5 + x + group / 2)·noise: its spread grows eightfold."""
    rng = np.random.default_rng([rows, seed])
    x, group = rng.uniform(0, 2.5, rows), rng.integers(0, 3, rows)
    noise, cluster = rng.standard_normal(rows), np.arange(rows) // 20
    if design == "clustered":  # half of the variance, and the group, are shared by 20 rows
        noise, group = (noise + rng.standard_normal(rows)[cluster]) / np.sqrt(2), group[cluster]
    y = 1 + 2 * x + group + (0.5 + x + group / 2) * noise
    table = pd.DataFrame({"y": y, "x": x, "group": group, "cluster": cluster})
    if design == "weighted":  # rows with low noise are sampled a third as often
        table["weight"] = np.where(noise < -0.5, 3.0, 1.0)
        table = table[rng.random(rows) < 1 / table["weight"]]
    return table


def fan_coefficients(tau: float) -> np.ndarray:
    return np.array([1, 2, 1, 1]) + stats.norm.ppf(tau) * np.array([0.5, 1, 0.5, 0.5])


def fit_fan(table: pd.DataFrame, tau: float, **options):
    return ordfuse.rq("y ~ x + group", table, tau=tau, ordinal={"group": "sorted"}, **options)


def rq_fan(rows: int, tau: float, design: str, seed: int) -> pd.Series:
    options = {"clustered": {"cluster": "cluster"}, "weighted": {"weights": "weight"}}
    table = fit_fan(fan(rows, seed, design), tau, **options.get(design, {})).tidy()
    return holds(fan_coefficients(tau), table["conf_low"], table["conf_high"], table["term"])


def rq_uneven(tau: float, seed: int) -> pd.Series:
    study = workloads.study("uneven", seed)
    spread = stats.norm.ppf(tau) * np.geomspace(0.3, 3, 6)
    steps = {**study.true_steps, "region": np.diff(spread)}
    truth = np.concatenate([spread[:1], *steps.values(), [1.0]])
    table = ordfuse.rq(study.formula, study.frame, tau=tau).tidy()
    return holds(truth, table["conf_low"], table["conf_high"], table["term"])


def split(name: str, seed: int) -> pd.Series:
    draw = population.draw(name, seed)
    fit = ordfuse.fuse(draw.formula, draw.frame, inference="split", seed=seed)
    truth = draw.coefficients(fit)
    table = fit.tidy()
    return holds(truth, table["conf_low"], table["conf_high"])


def predict_fan(rows: int, tau: float, interval: str, seed: int) -> pd.Series:
    table = fan(rows + NEW_ROWS, seed)
    new = table[rows:]
    bounds = fit_fan(table[:rows], tau).predict(new, interval)
    design = np.column_stack([np.ones(NEW_ROWS), new["x"], new["group"] >= 1, new["group"] >= 2])
    truth = new["y"] if interval == "observation" else design @ fan_coefficients(tau)
    return holds(truth, bounds["lower"], bounds["upper"])


def predict_study(name: str, interval: str, seed: int) -> pd.Series:
    study = workloads.study(name, seed)
    rows = len(study.frame) - len(study.frame) // 20
    new = study.frame[rows:]
    bounds = ordfuse.fuse(study.formula, study.frame[:rows]).predict(new, interval)
    truth = new["y"] if interval == "observation" else true_medians(study, new)
    return holds(truth, bounds["lower"], bounds["upper"])


def edge(seed: int) -> pd.Series:
    """The interval that other tools would make of the estimate and its standard error."""
    study = realistic.edge(seed)
    fit = ordfuse.rq(study.formula, study.frame)
    estimate, margin = fit.coef[["g"]], 1.96 * fit.se[["g"]]
    return holds(0, estimate - margin, estimate + margin)


def effects_cases() -> Iterator[Case]:
    for name in workloads.STUDIES:
        yield Case(name, partial(effects, name), AT_LEAST if name == "zeros" else TARGET)


def rq_cases() -> Iterator[Case]:
    for tau in (0.1, 0.5):
        for rows in (200, 1000, 5000):
            yield Case(f"fan, {rows:,} rows, tau {tau}", partial(rq_fan, rows, tau, "plain"))
        for design in ("weighted", "clustered"):
            yield Case(f"fan, {design}, tau {tau}", partial(rq_fan, 2000, tau, design))
        yield Case(f"uneven, tau {tau}", partial(rq_uneven, tau))
    yield Case("fan, 5,000 rows, tau 0.98", partial(rq_fan, 5000, 0.98, "plain"))


def split_cases() -> Iterator[Case]:
    for name in ("normal", "weak", "heavy", "small"):
        yield Case(name, partial(split, name), same_intervals=False)


def prediction_cases() -> Iterator[Case]:
    for interval in ("mean", "observation"):
        for rows, tau in [(200, 0.5), (1000, 0.5)] + [(1000, 0.1)] * (interval == "mean"):
            draw = partial(predict_fan, rows, tau, interval)
            yield Case(f"{interval}: rq, fan, {rows:,} rows, tau {tau}", draw, same_intervals=False)
        for name in ("weak", "small", "uneven"):
            draw = partial(predict_study, name, interval)
            yield Case(f"{interval}: fuse, {name}", draw, same_intervals=False)


PARTS = {
    "effects": effects_cases,
    "rq": rq_cases,
    "split": split_cases,
    "prediction": prediction_cases,
    "edge": lambda: [Case("estimate ± 1.96 errors, on a rounding edge", edge, AT_LEAST)],
}


def measure(cases: Callable[[], Iterator[Case]], seeds: range, only: str) -> Iterator[Line]:
    for case in (case for case in cases() if only in case.name):
        results = pd.concat(map(case.draw, seeds))
        share, by_label = 100 * results.mean(), 100 * results.groupby(level=0).mean()
        row = {"case": case.name, "intervals that hold, %": share}
        if case.same_intervals:
            row["worst to best coefficient"] = f"{by_label.min():.1f} to {by_label.max():.1f}"
        if results.hasnans:
            row["no interval"] = 100 * results.isna().mean()
        yield row, case.target[0] <= share <= case.target[1]


if __name__ == "__main__":
    sys.exit(run({name: partial(measure, cases) for name, cases in PARTS.items()}, __doc__))
