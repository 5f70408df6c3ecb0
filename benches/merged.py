"""How well the merged effects hold: their intervals, their error, and their predictions.

    python benches/merged.py [intervals] [others] [unselected] [error] [public]
                             [--draws 1000] [--seed 0]

The exit status is 1 if a figure misses its target.
"""

import sys
from collections.abc import Iterable, Iterator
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
        ("normal", "small", "uneven", "rounded", "weak", "trend", "faint", "bystander"),
    ),
    "logistic": ({"loss": "logistic"}, ("normal", "weak", "trend", "faint")),
}
OTHERS = {
    'select="cv"': ({"select": "cv"}, ("normal", "faint")),
    'select="sic"': ({"select": "sic"}, ("normal", "faint")),
    'select="predictive"': ({"select": "predictive"}, ("normal", "weak", "faint")),
    "lam=0.001": ({"lam": 0.001}, ("normal", "faint")),
    "merge_nominal": ({}, ("districts", "classes")),
}
WIDEST, WIDEST_ON_NORMAL, WIDEST_OF_OTHERS = 1.45, 1.05, 1.85
FOLDS, REPEATS = 5, 10


def held(name: str, seed: int, options: dict) -> np.ndarray:
    draw = population.draw(name, seed, **options)
    return effects_held(draw, ordfuse.fuse(draw.formula, draw.frame, **draw.options))


def effects_held(draw: population.Population, fit: ordfuse.FusedFit) -> np.ndarray:
    """Per merged effect: whether our interval holds, whether the usual one does, and the widths."""
    table, names, rows = fit.group_effects(), list(fit.coef.index), []
    for predictor, own in table.groupby("predictor", sort=False):
        columns = np.array([x.startswith(f"{predictor}[") for x in names])
        compare = np.less_equal if draw.frame[predictor].cat.ordered else np.equal
        levels = 1.0 * np.array([columns & compare(columns.cumsum(), x) for x in range(len(own))])
        rows += list(levels - levels[(own["effect"] == 0) & own["p_value"].isna()][0])
    table, rows = table[np.any(rows, axis=1)], [row for row in rows if row.any()]
    if not rows:
        return np.empty((0, 3))
    truth, usual = np.array(rows) @ draw.coefficients(fit), fit.refit.contrasts(rows)
    bounds = [each[["conf_low", "conf_high"]].to_numpy() for each in (table, usual)]
    holds = [(low <= truth) & (truth <= high) for low, high in (x.T for x in bounds)]
    return np.column_stack([*holds, np.diff(bounds[0])[:, 0] / np.diff(bounds[1])[:, 0]])


def summed_up(found: Iterable[np.ndarray]) -> np.ndarray:
    """The percents of our intervals and of the usual ones that hold, and the ratio of widths."""
    rows = np.vstack(list(found))
    return rows[~np.isnan(rows[:, 2])].mean(axis=0) * [100, 100, 1]


def in_a_cell(figures: np.ndarray) -> str:
    return "{:.1f} ({:.1f}), {:.2f}".format(*figures)


def is_met(figures: np.ndarray, widest: float = WIDEST) -> bool:
    return 93 <= figures[0] <= 98 and figures[2] <= widest


def intervals(seeds: range, only: str) -> Iterator[Line]:
    for name in (*STUDIES, "bystander"):
        cases = {x: own for x, (own, studies) in LOSSES.items() if name in studies}
        row, verdicts = {}, []
        with if_at_hand(name):
            for label in (label for label in cases if only in f"{label} {name}"):
                figures = summed_up(held(name, seed, cases[label]) for seed in seeds)
                row[label] = in_a_cell(figures)
                verdicts.append(is_met(figures, WIDEST_ON_NORMAL if name == "normal" else WIDEST))
        if row:
            yield {"study": name} | row, all(verdicts)


def others(seeds: range, only: str) -> Iterator[Line]:
    for label, (options, studies) in OTHERS.items():
        for name in (name for name in studies if only in f"{label} {name}"):
            figures = summed_up(held(name, seed, options) for seed in seeds)
            row = {"option": f"`{label}`", "study": name, "intervals": in_a_cell(figures)}
            yield row, figures[0] >= 93 and figures[2] < WIDEST_OF_OTHERS


def unselected(seeds: range, only: str) -> Iterator[Line]:
    """The largest ratio, in any draw, of a standard error to the usual one."""
    ratios = []
    with if_at_hand("bystander"):
        for seed in seeds:
            study = realistic.bystander(seed)
            cut = study.frame["income"].cat.categories[6]
            free = ordfuse.fuse(study.formula, study.frame, **study.options)
            kept = ordfuse.fuse(study.formula, study.frame, keep={"income": [cut]}, **study.options)
            step = [group[0] for group in kept.groups["income"]].index(cut)
            ratios.append([(x.se / x.refit.se).iloc[at] for x, at in ((free, -1), (kept, step))])
        largest = np.max(ratios, axis=0)
        row = dict(zip(["`z`", "a step in `keep`"], map("{:.3f}".format, largest), strict=True))
        yield {"study": "bystander"} | row, largest.max() <= 1.02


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
        is_good = ratios["predictive"] <= 0.85
        is_good &= name not in ("weak", "trend") or ratios["auto"] <= 1.25
        yield {"study": name} | cells, is_good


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
            row["boundaries"] = table["parameters"]["TD+LAD"] - 1 - _other_columns(study)
            row["coefficients"] = table["parameters"]["predictive"] / table["parameters"]["LAD"]
            fuse = partial(ordfuse.fuse, study.formula, study.frame)
            row["time"] = seconds(partial(fuse, select="predictive")) / seconds(fuse)
            rows[name] = row
    table = pd.DataFrame(rows).T
    table.loc["mean"] = mean = table.mean()
    wins = (table["predictive"].drop("mean") < 0).sum()
    is_good = wins >= len(rows) - 1 and mean["predictive"] <= -0.4 and mean["coefficients"] <= 2 / 3
    for name, row in table.iterrows():
        cells = {f'`"{x}"`': f"{row[x]:+.2f}" for x in ("ebic", "auto", "predictive")}
        cells["the default's boundaries"] = f"{row['boundaries']:.1f}"
        shares = {
            "predictive coefficients, over the unmerged": f"{row['coefficients']:.2f}",
            "predictive time, over the default's": f"{row['time']:.2f}",
        }
        yield {"table": name} | cells | shares, (is_good or name != "mean") and row["time"] <= 2


def _other_columns(study: realistic.Study) -> int:
    return int((~workloads.Workload(study.frame).step_matrix()[1]).sum())


if __name__ == "__main__":
    sys.exit(run(by_name(intervals, others, unselected, error, public), __doc__))
