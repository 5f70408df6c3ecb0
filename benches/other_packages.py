"""`fuse_model` against `fuse`, and its intervals on an ordinal response.

    python benches/other_packages.py [same] [ordinal] [--draws 1000] [--seed 0]

The exit status is 1 if a figure misses its target.
"""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

import merged
import ordfuse
import population
from recovery import is_right, kept_steps
from running import Line, by_name, run

# By study, the steps in log odds of two ordinals. A third has no effect.
STEPS = {
    "clear": ([0, 1, 0, 0], [0, 0, -1]),
    "weak": ([0, 0.4, 0, 0], [0, 0, -0.4]),
    "trend": ([0.15] * 4, [0, 0, -1]),
}


def least_squares(formula: str, table: pd.DataFrame) -> object:
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": table["psu"]}} if "psu" in table else {}
    return smf.ols(formula, table).fit(use_t=True, **errors)


def same(seeds: range, only: str) -> Iterator[Line]:
    for name in ("normal", "small", "correlated", "weak", "trend", "faint", "clustered"):
        if only not in name:
            continue
        alike = []
        for draw in (population.draw(name, seed, loss="squared") for seed in seeds):
            ours = ordfuse.fuse(draw.formula, draw.frame, **draw.options)
            theirs = ordfuse.fuse_model(partial(least_squares, draw.formula), draw.frame)
            alike.append(theirs.groups == ours.groups)
        yield {"study": name, "the same groups": (share := 100 * np.mean(alike))}, share >= 95


def _proportional_odds(table: pd.DataFrame) -> object:
    model = OrderedModel.from_formula("y ~ a + b + c", table, distr="logit")
    return model.fit(method="lbfgs", disp=0)


def _held(fit: ordfuse.FusedModel, linear: np.ndarray) -> np.ndarray:
    """As `merged.effects_held`. A group's true effect is the projection of the true `linear`."""
    model, effects = fit.model, fit.group_effects().dropna(subset="p_value")
    design = np.c_[model.model.exog, np.ones(len(linear))] if len(effects) else np.ones((1, 1))
    truth = np.linalg.lstsq(design, linear[: len(design)], rcond=None)[0][:-1]
    bounds = (
        effects[["conf_low", "conf_high"]].to_numpy(),
        model.conf_int().to_numpy()[: len(truth)],
    )
    holds = [(low <= truth) & (truth <= high) for low, high in (x.T for x in bounds)]
    return np.column_stack([*holds, np.diff(bounds[0])[:, 0] / np.diff(bounds[1])[:, 0]])


def ordinal(seeds: range, only: str) -> Iterator[Line]:
    for name in (name for name in STEPS if only in name):
        steps, right, held = dict(zip("abc", [*STEPS[name], [0] * 3], strict=True)), [], []
        for rng in (np.random.default_rng([800, seed]) for seed in seeds):
            codes = {x: rng.integers(0, len(steps[x]) + 1, 1000) for x in steps}
            linear = sum(np.r_[0, np.cumsum(steps[x])][codes[x]] for x in steps)
            table = pd.DataFrame({x: pd.Categorical(codes[x], ordered=True) for x in steps})
            table["y"] = np.digitize(linear + rng.logistic(size=len(table)), [-1, 0.3, 1.5])
            fit = ordfuse.fuse_model(_proportional_odds, table)
            right.append(is_right(kept_steps(fit), steps))
            held.append(_held(fit, linear))
        figures = merged.summed_up(held)
        row = {"the true groups": 100 * np.mean(right), "intervals": merged.in_a_cell(figures)}
        yield {"study": name} | row, merged.is_met(figures)


if __name__ == "__main__":
    sys.exit(run(by_name(same, ordinal), __doc__))
