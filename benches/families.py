"""Counts, amounts with zeros, the group lasso and the tests across quantiles.

    python benches/families.py [counts] [amounts] [groups] [slopes] [tweedie] [speed] [held_out]
                               [--draws 1000] [--seed 0]

The last three need glum. The last two need the optional table claims, and for smurf an R that has
it, which the variable SMURF_RSCRIPT may name. The exit status is 1 if a figure misses its target.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import xlogy

import merged
import ordfuse
import population
import realistic
import workloads
from real_tables import if_at_hand
from recovery import is_right, kept_steps
from running import Line, by_name, race, run, seconds
from surveys import holds

TAUS = [0.25, 0.5, 0.75]
FOLDS = 5


def counts(seeds: range, only: str) -> Iterator[Line]:
    right, of_glm, of_merged = [], [], []
    for seed in seeds:
        draw, true = population.draw("counts", seed), realistic.study("counts", seed).true_steps
        fit = ordfuse.fuse(draw.formula, draw.frame, **draw.options)
        right.append(is_right(kept_steps(fit), true))
        of_glm.append(holds(fit.unmerged.tidy(), np.concatenate([[np.log(0.5)], *true.values()])))
        of_merged.append(merged.effects_held(draw, fit))
    shares, figures = (
        [100 * np.mean(np.hstack(x)) for x in (right, of_glm)],
        merged.summed_up(of_merged),
    )
    row = dict(zip(["the true groups", "`glm`'s intervals hold"], shares, strict=True))
    is_met = shares[0] >= 93 and 93 <= shares[1] <= 97 and merged.is_met(figures)
    yield {"study": "counts"} | row | {"merged intervals": merged.in_a_cell(figures)}, is_met


def _policies(rows: int, claims: float, seed: int) -> pd.DataFrame:
    """Gamma claims, about `claims` a policy. Their sum's log mean steps up by 0.7 within `a`."""
    rng = np.random.default_rng([700, seed])
    codes, years = rng.integers(0, 8, (4, rows)), rng.uniform(0.2, 1.8, rows)
    table = pd.DataFrame({x: pd.Categorical(codes[j], ordered=True) for j, x in enumerate("abcd")})
    root = np.exp(0.35 * (codes[0] > 3))
    paid = rng.gamma(rng.poisson(claims * years * root), 1000 * root)
    return table.assign(years=years, paid=paid)


def amounts(seeds: range, only: str) -> Iterator[Line]:
    for rows, claims in ((2000, 1.0), (20_000, 0.07)):
        found = []
        for seed in seeds:
            table = _policies(rows, claims, seed)
            fit = ordfuse.fuse("paid ~ a + b + c + d", table, loss="tweedie", exposure="years")
            steps, top = (
                fit.unmerged.tidy().iloc[1:],
                fit.effects().query("predictor == 'a'").iloc[-1],
            )
            is_true = fit.groups["a"] == [[0, 1, 2, 3], [4, 5, 6, 7]] and len(fit.coef) == 2
            of_glm = np.mean(holds(steps, 0.7 * (np.arange(len(steps)) == 3)))
            found.append([is_true, of_glm, top["conf_low"] < 0.7 < top["conf_high"]])
        shares = 100 * np.mean(found, axis=0)
        names = ["the true groups", "`glm`'s intervals hold", "merged intervals hold"]
        row = {"rows": rows, "zeros, %": 100 * (table["paid"] == 0).mean()}
        yield row | dict(zip(names, shares, strict=True)), all(93 <= x <= 97 for x in shares[1:])


def tweedie(seeds: range, only: str) -> Iterator[Line]:
    for rows in (5000, 1_000_000):
        yield _tweedie_against_glum(_policies(rows, 0.07, seeds[0]))


def _tweedie_against_glum(table: pd.DataFrame) -> Line:
    from glum import GeneralizedLinearRegressor, TweedieDistribution

    levels, logs = table[list("abcd")], np.log(table["years"])
    peer = GeneralizedLinearRegressor(family=TweedieDistribution(1.5), alpha=0, drop_first=True)
    theirs = seconds(lambda: peer.fit(levels, table["paid"], offset=logs), 3)
    glm = partial(ordfuse.glm, "paid ~ a + b + c + d", table, family="tweedie", exposure="years")
    row, is_met = race(f"`glm` on {len(table):,} rows, against glum", seconds(glm, 3), theirs, 1)
    # It is timed at its default tolerance, and checked at a tight one.
    peer.set_params(gradient_tol=1e-10).fit(levels, table["paid"], offset=logs)
    gap = np.abs(glm().fitted / peer.predict(levels, offset=logs) - 1).max()
    return {**row, "fitted means differ by": f"{gap:.0e}"}, is_met and gap < 1e-6


def groups(seeds: range, only: str) -> Iterator[Line]:
    for name in (name for name in ("normal", "heavy") if only in name):
        draws = (workloads.study(name, seed) for seed in seeds)
        fits = (ordfuse.fuse(x.formula, x.frame, penalty="adaptive_group") for x in draws)
        share = 100 * np.mean([fit.dropped_out == ["region"] for fit in fits])
        yield {"study": name, "exactly the five real predictors": share}, share >= 95


def slopes(seeds: range, only: str) -> Iterator[Line]:
    """The noise is the same everywhere, so no slope differs between the quantiles."""
    cases = [(name, TAUS) for name in ("normal", "heavy", "small", "clustered", "survey")]
    for name, taus in [*cases, ("normal", [0.1, 0.5, 0.9])]:
        if only not in name:
            continue
        p_values = []
        for draw in (population.draw(name, seed) for seed in seeds):
            fit = ordfuse.rq(draw.formula, draw.frame, tau=taus, **draw.options)
            p_values.append(fit.test_equal_slopes()["p_value"].to_numpy())
        rejected = 100 * np.mean(np.array(p_values) < 0.05, axis=0)
        shares = {"a term": rejected[:-1].mean()}
        if not np.isnan(p_values[0][-1]):
            shares["all terms"] = rejected[-1]
        row = {"study": name, "quantiles": ", ".join(map(str, taus))} | shares
        yield row, all(3 <= share <= 7 for share in shares.values())


def deviance(y: np.ndarray, fitted: np.ndarray) -> float:
    return float(2 * np.sum(xlogy(y, y / fitted) - y + fitted))


def _claims() -> tuple[realistic.Study, np.ndarray]:
    study = realistic.public("claims")
    return study, workloads.Workload(study.frame.drop(columns="years")).step_matrix()[0]


def speed(seeds: range, only: str) -> Iterator[Line]:
    with if_at_hand("claims"):
        yield from _against_peers(*_claims())


def held_out(seeds: range, only: str) -> Iterator[Line]:
    with if_at_hand("claims"):
        yield from _held_out(*_claims(), seeds[0])


def _against_peers(study: realistic.Study, steps: np.ndarray) -> Iterator[Line]:
    from glum import GeneralizedLinearRegressor

    table, formula = study.frame, study.formula
    y, logs, levels = table["y"], np.log(table["years"]), table.drop(columns=["y", "years"])
    path = GeneralizedLinearRegressor(family="poisson", l1_ratio=1, alpha_search=True, n_alphas=30)
    plain = GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True)
    fuse = seconds(lambda: ordfuse.fuse(formula, table, **study.options))
    glm = seconds(lambda: ordfuse.glm(formula, table, family="poisson", exposure="years"))
    # Only columns of steps give glum our penalty. Its users give it categoricals, for speed.
    for name, columns in ("steps", steps), ("categoricals", levels):
        of_path = seconds(lambda columns=columns: path.fit(columns, y, offset=logs), 2)
        yield race(f"Poisson `fuse`, against glum's 30 lassos on {name}", fuse, of_path, 25)
    yield race("Poisson `fuse`, against smurf at one penalty", fuse, _smurf(table), 1)
    yield race("`glm`, against glum", glm, seconds(lambda: plain.fit(levels, y, offset=logs)), 3)


def _smurf(table: pd.DataFrame) -> float:
    with tempfile.TemporaryDirectory() as folder:
        codes = table.apply(lambda x: x.cat.codes if x.dtype == "category" else x)
        codes.to_csv(file := Path(folder, "claims.csv"), index=False)
        script = Path(__file__).with_name("families_peers.R")
        command = [os.environ.get("SMURF_RSCRIPT", "Rscript"), script, file]
        return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _held_out(study: realistic.Study, steps: np.ndarray, seed: int) -> Iterator[Line]:
    from glum import GeneralizedLinearRegressorCV

    table, found = study.frame, []
    y, years = table["y"].to_numpy(), table["years"].to_numpy()
    folds = np.random.default_rng([600, seed]).permutation(len(table)) % FOLDS
    for test in (folds == fold for fold in range(FOLDS)):
        fit = ordfuse.fuse(study.formula, table[~test], select="predictive", **study.options)
        lasso = GeneralizedLinearRegressorCV(family="poisson", l1_ratio=1, n_alphas=30, cv=5)
        lasso.fit(steps[~test], y[~test], offset=np.log(years[~test]))
        predictions = [x.predict(table[test]).to_numpy() for x in (fit, fit.unmerged)]
        predictions.append(lasso.predict(steps[test]) * years[test])
        sizes = [len(fit.coef) - 1, steps.shape[1], np.count_nonzero(lasso.coef_)]
        found.append([[deviance(y[test], x) for x in predictions], sizes])
    deviances, sizes = np.sum(found, axis=0) / [[1], [FOLDS]]
    for at, name in enumerate(('`select="predictive"`', "all levels", "glum's lasso, by CV")):
        is_met = at == 0 or (deviances[0] <= deviances[at] and sizes[0] < sizes[at])
        yield {"model": name, "slopes": sizes[at], "held-out deviance": deviances[at]}, is_met


if __name__ == "__main__":
    sys.exit(run(by_name(counts, amounts, groups, slopes, tweedie, speed, held_out), __doc__))
