"""How often each method finds exactly the true groups.

    python benches/recovery.py [default] [methods] [peers] [hard] [rent] [--draws 1000] [--seed 0]

The peers are slow, so give them few draws. They need an R with rqPen and one with smurf, which the
variable SMURF_RSCRIPT may name. The exit status is 1 if a figure misses its target.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stirling2

import ordfuse
import real_tables
import realistic
import workloads
from running import by_name, figure, run

TARGETS = dict.fromkeys(["normal", "heavy", "outliers", "rounded", "zeros", "stray"], 95)
TARGETS |= {"cauchy": 90, "uneven": 90, "small": 68, "correlated": 95}
COMPARED = ["normal", "heavy", "cauchy", "outliers", "small"]
METHODS = {
    "the default": {},
    "LAD-TD-ADLASSO, as published": {"penalize": "all", "select": "sic", "ties": "exact"},
    '`select="ebic"`': {"select": "ebic"},
    '`select="bic"`': {"select": "bic"},
    '`penalty="lasso"`': {"penalty": "lasso"},
    '`penalty="scad"`': {"penalty": "scad"},
    '`penalty="subset"`': {"penalty": "subset"},
    '`loss="squared"`': {"loss": "squared"},
    "least squares, subsets by BIC": {"loss": "squared", "penalty": "subset", "select": "bic"},
}


def kept_steps(fit):
    """Per predictor, whether each pair of neighbouring levels is in different groups."""
    numbered = {
        name: [index for index, group in enumerate(groups) for _ in group]
        for name, groups in fit.groups.items()
    }
    return {name: np.diff(numbers) != 0 for name, numbers in numbered.items()}


def is_right(kept, true_steps):
    # A level beyond the true steps, as in `stray`, has no effect.
    return all(
        np.array_equal(np.flatnonzero(kept[name]), np.flatnonzero(steps))
        for name, steps in true_steps.items()
    )


def recovery(study, seeds, **options):
    """The percent of draws with the true groups, and the median milliseconds of a fit."""
    right, seconds = [], []
    for seed in seeds:
        draw = (realistic if study in realistic.STUDIES else workloads).study(study, seed)
        started = time.perf_counter()
        fit = ordfuse.fuse(draw.formula, draw.frame, **options)
        seconds.append(time.perf_counter() - started)
        right.append(is_right(kept_steps(fit), draw.true_steps))
    return 100 * np.mean(right), 1e3 * np.median(seconds)


def peer_recovery(peer, study, seeds):
    draws = [workloads.study(study, seed) for seed in seeds]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{seed}.csv") for seed in seeds]
        for draw, file in zip(draws, files, strict=True):
            draw.frame.to_csv(file, index=False)
        rscript = os.environ.get(f"{peer.upper()}_RSCRIPT", "Rscript")
        command = [rscript, Path(__file__).with_name("recovery_peers.R"), peer, *files]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = np.array([line.split()[1:] for line in output.splitlines() if line[:1] == "@"], float)
    truths = [np.concatenate(list(draw.true_steps.values())) != 0 for draw in draws]
    return 100 * (lines[:, 1:] == truths).all(axis=1).mean(), 1e3 * np.median(lines[:, 0])


def compared(method, results):
    shares = {study: each[0] for study, each in zip(COMPARED, results, strict=True)}
    return {"method": method} | shares | {"milliseconds a fit": figure(results[0][1])}, True


def default(seeds, only):
    for study, target in TARGETS.items():
        if only in study:
            share = recovery(study, seeds)[0]
            yield {"study": study, "true groups, %": share, "aim": target}, share >= target
    for tau in (tau for tau in (0.1, 0.9) if only in "normal"):
        share = recovery("normal", seeds, tau=tau)[0]
        yield {"study": f"normal, at τ = {tau}", "true groups, %": share}, True


def methods(seeds, only):
    for method, options in METHODS.items():
        if only in method:
            yield compared(method, [recovery(study, seeds, **options) for study in COMPARED])


def peers(seeds, only):
    for peer in (peer for peer in ("rqPen", "smurf") if only in peer):
        yield compared(peer, [peer_recovery(peer, study, seeds) for study in COMPARED])


def unordered(seed, loss, groups):
    rng = np.random.default_rng([groups, seed])
    effects, codes = rng.permutation(25) % groups, rng.integers(0, 25, 5_000)
    table = pd.DataFrame({"y": effects[codes] + rng.normal(size=5_000), "x": pd.Categorical(codes)})
    found = ordfuse.fuse("y ~ x", table, loss=loss, merge_nominal=["x"]).groups["x"]
    true = [np.flatnonzero(effects == effect).tolist() for effect in range(groups)]
    return sorted(map(sorted, found)) == sorted(true)


def scarce(seed, loss):
    draw = workloads.scarce(seed)
    true = np.array(list(draw.true_steps.values())) != 0
    kept = np.array(list(kept_steps(ordfuse.fuse(draw.formula, draw.frame, loss=loss)).values()))
    return kept[true].all() and kept[~true].sum() <= 2


def hard(seeds, only):
    tasks = {
        "25 unordered levels with no effect, 5,000 rows: one group": partial(unordered, groups=1),
        "The same in three groups a standard deviation apart": partial(unordered, groups=3),
        "400 steps on 200 rows, t(3) noise: all five real ones, and at most two false": scarce,
    }
    for task, is_solved in tasks.items():
        if only in task:
            losses = ("quantile", "squared")
            shares = {x: 100 * np.mean([is_solved(seed, x) for seed in seeds]) for x in losses}
            yield {"task": task} | shares, True


def rent(*_):
    with real_tables.if_at_hand("rent"):
        yield from against_vignette()


def against_vignette():
    table = real_tables.real("rent").astype({"area": "category"})
    published = real_tables.source("rent")["published_clusters"]["clusters"]
    formula = "rentm ~ " + " + ".join([*published, "warm", "central", "tiles", "kitchen"])
    merged = table.copy()
    for name, groups in published.items():
        group_of = {level: f"g{index}" for index, group in enumerate(groups) for level in group}
        merged[name] = table[name].astype(object).map(group_of)
    options = {"loss": "squared", "merge_nominal": ["area"], "penalize": "all", "select": "ebic"}
    ours = ordfuse.fuse(formula + " + bathextra", table, **options)
    rows, candidates = len(table), len(ours.unmerged.coef) - 1
    for name, model, groups in [
        ("smurf", ordfuse.ols(formula, merged), published),
        ("ordfuse", ours.refit, ours.groups),
    ]:
        steps, districts = len(model.coef) - 1, len(groups["area"])
        bic = rows * np.log(model.loss / rows) + steps * np.log(rows)
        score = bic + steps * np.log(candidates) + 2 * np.log(stirling2(25, districts))
        sizes = {"groups from": name, "steps": steps, "groups of districts": districts}
        yield sizes | {"squared error": model.loss, "extended BIC": score, "BIC": bic}, True


if __name__ == "__main__":
    sys.exit(run(by_name(default, methods, peers, hard, rent), __doc__))
