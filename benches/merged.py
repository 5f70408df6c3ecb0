"""How well the merged effects hold: their intervals, their error, and their predictions.

    python benches/merged.py [intervals] [fallback] [error] [public] [--draws 1000] [--seed 0]

The exit status is 1 if a figure misses its target.
"""

import argparse
import sys
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

import ordfuse
import population
import realistic
import workloads
from real_tables import if_at_hand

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

Line = tuple[str, bool]  # what to print, and whether it meets its target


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


def coverage(label: str, name: str, seeds: range, options: dict) -> tuple[str, float, float]:
    found = np.vstack([held(name, seed, options) for seed in seeds])
    lacking = np.isnan(found[:, 2])
    ours, usual, width = found[~lacking].mean(axis=0) * [100, 100, 1]
    text = f"{label:<22}{name:<10} held {ours:5.1f}%, usual {usual:5.1f}%, width {width:4.2f}"
    return f"{text}, of {len(found):,} with {lacking.sum()} lacking", ours, width


def intervals(seeds: range, only: str) -> Iterator[Line]:
    for label, (options, studies) in LOSSES.items():
        for name in (name for name in studies if only in f"{label} {name}"):
            text, share, width = coverage(label, name, seeds, options)
            widest = 1.1 if (label, name) == ("median", "normal") else 1.35
            yield text, 93 <= share <= 98 and width <= widest


def fallback(seeds: range, only: str) -> Iterator[Line]:
    """The simultaneous intervals are to hold at least 95%."""
    for label, options in FALLBACKS.items():
        for name in (name for name in ("normal", "faint") if only in f"{label} {name}"):
            text, share, _ = coverage(label, name, seeds, options)
            yield text, share >= 95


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
        text = ", ".join(f"{select} {ratios[select]:.2f}" for select in list(ratios)[1:])
        is_met = ratios["predictive"] <= 0.85
        is_met &= name not in ("weak", "trend") or ratios["auto"] <= 1.25
        yield f"{name:<12}{text}", is_met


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
            row["time"] = _seconds(study, "predictive") / _seconds(study, "auto")
            row["lack of fit"] = ordfuse.fuse(study.formula, study.frame).lack_of_fit
            rows[name] = row
    table = pd.DataFrame(rows).T
    table.loc["mean"] = mean = table.mean()
    wins = (table["predictive"].drop("mean") < 0).sum()
    is_met = wins >= len(rows) - 1 and mean["predictive"] <= -0.4 and mean["coefficients"] <= 2 / 3
    yield table.round(3).to_string(), is_met and table["time"].max() <= 2


def _seconds(study: realistic.Study, select: str) -> float:
    times = []
    for _ in range(9):
        started = time.perf_counter()
        ordfuse.fuse(study.formula, study.frame, select=select)
        times.append(time.perf_counter() - started)
    return min(times)


def run(parts: dict, description: str) -> int:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first draw")
    parser.add_argument("--only", default="", help="the lines whose name contains this")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    seeds, verdicts = range(options.seed, options.seed + options.draws), []
    for part in options.parts or parts:
        for text, is_met in parts[part](seeds, options.only):
            print(text + "  MISSED" * (not is_met), flush=True)
            verdicts.append(is_met)
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(run({x.__name__: x for x in (intervals, fallback, error, public)}, __doc__))
