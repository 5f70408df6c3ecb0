"""How well the merged effects hold: their intervals, their error, and their predictions.

    python benches/merged.py [intervals] [fallback] [error] [public] [--draws 1000] [--seed 0]

The exit status is 1 if a figure misses its target.
"""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import ordfuse
import population
import realistic
import workloads
from real_tables import if_at_hand
from running import Line, by_name, run, seconds

STUDIES = ("normal", "cauchy", "small", "uneven", "rounded", "weak", "trend", "faint")
LOSSES = {
    "median": ({}, STUDIES),
    "tau 0.1": ({"tau": 0.1}, STUDIES),
    "squared": (
        {"loss": "squared"},
        ("normal", "small", "uneven", "rounded", "weak", "trend", "faint"),
    ),
    "logistic": ({"loss": "logistic"}, ("normal", "weak", "trend", "faint")),
}
FALLBACKS = {
    'select="cv"': {"select": "cv"},
    'select="sic"': {"select": "sic"},
    'select="predictive"': {"select": "predictive"},
    "lam=0.001": {"lam": 0.001},
}
FOLDS, REPEATS = 5, 10


def held(name: str, seed: int, options: dict) -> np.ndarray:
    draw = population.draw(name, seed, **options)
    return effects_held(draw, ordfuse.fuse(draw.formula, draw.frame, **draw.options))


def effects_held(draw: population.Population, fit: ordfuse.FusedFit) -> np.ndarray:
    """Per merged effect: whether our interval holds, whether the usual one does, and the widths."""
    table, names, rows = fit.group_effects(), list(fit.coef.index), []
    for predictor, own in table.groupby("predictor", sort=False):
        steps = np.array([x.startswith(f"{predictor}[") for x in names])
        levels = np.array([steps & (steps.cumsum() <= at) for at in range(len(own))], dtype=float)
        rows += list(levels - levels[(own["effect"] == 0) & own["p_value"].isna()][0])
    table, rows = table[np.any(rows, axis=1)], [row for row in rows if row.any()]
    if not rows:
        return np.empty((0, 3))
    truth, usual = np.array(rows) @ draw.coefficients(fit), fit.refit.contrasts(rows)
    bounds = [each[["conf_low", "conf_high"]].to_numpy() for each in (table, usual)]
    holds = [(low <= truth) & (truth <= high) for low, high in (x.T for x in bounds)]
    return np.column_stack([*holds, np.diff(bounds[0])[:, 0] / np.diff(bounds[1])[:, 0]])


def coverage(name: str, seeds: range, options: dict) -> np.ndarray:
    """The percents of our intervals and of the usual ones that hold, and the ratio of widths."""
    found = np.vstack([held(name, seed, options) for seed in seeds])
    return found[~np.isnan(found[:, 2])].mean(axis=0) * [100, 100, 1]


def intervals(seeds: range, only: str) -> Iterator[Line]:
    for name in STUDIES:
        row, is_met = {}, True
        for label, (options, studies) in LOSSES.items():
            if name in studies and only in f"{label} {name}":
                share, usual, width = coverage(name, seeds, options)
                row[label] = f"{share:.1f} ({usual:.1f}), {width:.2f}"
                widest = 1.1 if (label, name) == ("median", "normal") else 1.35
                is_met &= 93 <= share <= 98 and width <= widest
        if row:
            yield {"study": name} | row, is_met


def fallback(seeds: range, only: str) -> Iterator[Line]:
    """The simultaneous intervals are to hold at least 95%."""
    for label, options in FALLBACKS.items():
        if only in label:
            found = {name: coverage(name, seeds, options) for name in ("normal", "faint")}
            cells = {name: "{:.1f} ({:.1f}), {:.2f}".format(*x) for name, x in found.items()}
            yield {"option": f"`{label}`"} | cells, all(x[0] >= 95 for x in found.values())


def error(seeds: range, only: str) -> Iterator[Line]:
    """The variance over the rows of the ordinals' fitted effects less their true ones."""
    for name in (*workloads.STUDIES, "correlated", "trend", "faint"):
        if only not in name:
            continue
        errors = dict.fromkeys(["unmerged", "ebic", "auto", "predictive"], 0.0)
        for seed in seeds:
            draw = population.draw(name, seed)
            numbers = draw.frame.get("z0", 0.0)
            fits = {x: ordfuse.fuse(draw.formula, draw.frame, select=x) for x in list(errors)[1:]}
            for select, fit in {"unmerged": fits["auto"].unmerged, **fits}.items():
                slope = fit.coef.get("z0", 0.0)
                errors[select] += np.var(fit.fitted - draw.centre - (slope - 1) * numbers)
        ratios = {select: value / errors["unmerged"] for select, value in errors.items()}
        cells = {f'`"{select}"`': f"{ratios[select]:.2f}" for select in list(ratios)[1:]}
        is_met = ratios["predictive"] <= 0.85
        is_met &= name not in ("weak", "trend") or ratios["auto"] <= 1.25
        yield {"study": name} | cells, is_met


def public(seeds: range, only: str) -> Iterator[Line]:
    """Held-out absolute error over the unmerged fit's, with everything redone in each fold."""
    rows = {}
    for name in realistic.PUBLIC:
        with if_at_hand(name):
            study, row = realistic.public(name), {}
            options = {"folds": FOLDS, "repeats": REPEATS, "seed": seeds.start}
            for select in ("ebic", "auto"):
                table = ordfuse.compare(study.formula, study.frame, select=select, **options).table
                row[select] = 100 * (table["mae"]["TD+LAD"] / table["mae"]["LAD"] - 1)
            row["predictive"] = 100 * (table["mae"]["predictive"] / table["mae"]["LAD"] - 1)
            row["coefficients"] = table["parameters"]["predictive"] / table["parameters"]["LAD"]
            fuse = partial(ordfuse.fuse, study.formula, study.frame)
            row["time"] = seconds(partial(fuse, select="predictive")) / seconds(fuse)
            rows[name] = row
    table = pd.DataFrame(rows).T
    table.loc["mean"] = mean = table.mean()
    wins = (table["predictive"].drop("mean") < 0).sum()
    is_met = wins >= len(rows) - 1 and mean["predictive"] <= -0.4 and mean["coefficients"] <= 2 / 3
    for name, row in table.iterrows():
        cells = {f'`"{x}"`': f"{row[x]:+.2f}" for x in ("ebic", "auto", "predictive")}
        shares = {f"its share of the {x}": f"{row[x]:.2f}" for x in ("coefficients", "time")}
        yield {"table": name} | cells | shares, (is_met or name != "mean") and row["time"] <= 2


if __name__ == "__main__":
    sys.exit(run(by_name(intervals, fallback, error, public), __doc__))
