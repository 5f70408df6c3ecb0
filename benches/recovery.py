"""How often each method finds exactly the true groups.

python benches/recovery.py [default] [tails] [methods] [peers] [nominal] [wide] [rent]
                           [--draws 1000] [--first-seed 0]

The peers, rqPen and smurf, are slow: they get the first --peer-draws draws, if R has them.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stirling2

import ordfuse
import real_tables
import realistic
import workloads

TARGETS = dict.fromkeys(["normal", "heavy", "outliers", "rounded", "zeros", "stray"], 95)
TARGETS |= {"cauchy": 90, "uneven": 90, "small": 68, "correlated": 95}
COMPARED = ["normal", "heavy", "cauchy", "outliers", "small"]
METHODS = {
    "LAD-TD-ADLASSO (default)": {},
    'select="ebic"': {"select": "ebic"},
    'select="bic"': {"select": "bic"},
    'select="sic"': {"select": "sic"},
    "LAD-TD-LASSO": {"penalty": "lasso"},
    "quantile SCAD": {"penalty": "scad"},
    "quantile subset": {"penalty": "subset"},
    "TD-ADLASSO": {"loss": "squared"},
    "TD-LASSO": {"loss": "squared", "penalty": "lasso"},
    "squared SCAD": {"loss": "squared", "penalty": "scad"},
    "TD-BIC": {"loss": "squared", "penalty": "subset", "select": "bic"},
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
        command = ["Rscript", Path(__file__).with_name("recovery_peers.R"), peer, *files]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = np.array([line.split()[1:] for line in output.splitlines() if line[:1] == "@"], float)
    truths = [np.concatenate(list(draw.true_steps.values())) != 0 for draw in draws]
    return 100 * (lines[:, 1:] == truths).all(axis=1).mean(), 1e3 * np.median(lines[:, 0])


def show_rows(rows):
    """One row per method, from its results on the compared studies."""
    table = {name: [each[0] for each in row] + [row[0][1]] for name, row in rows.items()}
    print(pd.DataFrame(table, [*COMPARED, "ms on normal"]).T.round(1).to_string())


def default(seeds, _):
    found = {study: recovery(study, seeds)[0] for study in TARGETS}
    print(pd.DataFrame({"percent": found, "target": TARGETS}).T.round(1).to_string())


def tails(seeds, _):
    for tau in (0.1, 0.9):
        found = {x: recovery("normal", seeds, tau=tau, select=x)[0] for x in ("auto", "ebic")}
        print(f"normal at tau {tau}: {found['auto']:.1f}, and {found['ebic']:.1f} by ebic alone")


def methods(seeds, _):
    show_rows({k: [recovery(s, seeds, **v) for s in COMPARED] for k, v in METHODS.items()})


def peers(seeds, options):
    rows = {}
    for peer in ("rqPen", "smurf"):
        probe = ["Rscript", "-e", f"library({peer})"]
        if shutil.which("Rscript") and not subprocess.run(probe, capture_output=True).returncode:
            rows[peer] = [peer_recovery(peer, s, seeds[: options.peer_draws]) for s in COMPARED]
        else:
            print(f"{peer} is not installed")
    if rows:
        show_rows(rows)


def nominal(seeds, _):
    for loss in ("quantile", "squared"):
        for groups in (1, 3):
            right = []
            for seed in seeds:
                rng = np.random.default_rng([groups, seed])
                effects, codes = rng.permutation(25) % groups, rng.integers(0, 25, 5_000)
                y = effects[codes] + rng.normal(size=5_000)
                table = pd.DataFrame({"y": y, "x": pd.Categorical(codes)})
                found = ordfuse.fuse("y ~ x", table, loss=loss, merge_nominal=["x"]).groups["x"]
                true = [np.flatnonzero(effects == effect).tolist() for effect in range(groups)]
                right.append(sorted(map(sorted, found)) == sorted(true))
            print(f"{loss}, 25 unordered levels in {groups} groups: {np.mean(right):.1%}")


def wide(seeds, _):
    for loss in ("quantile", "squared"):
        right = []
        for seed in seeds:
            draw = workloads.scarce(seed)
            true = np.array(list(draw.true_steps.values())) != 0
            fit = ordfuse.fuse(draw.formula, draw.frame, loss=loss)
            kept = np.array(list(kept_steps(fit).values()))
            right.append(kept[true].all() and kept[~true].sum() <= 2)
        print(f"{loss}, 400 steps on 200 rows, all 5 kept, at most 2 false: {np.mean(right):.1%}")


def rent(*_):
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
        print(
            f"{name}: {steps} steps, {districts} groups of districts, SSE {model.loss:.3f}, "
            f"score {score:.1f}, plain BIC {bic:.1f}"
        )


def main():
    parts = {part.__name__: part for part in (default, tails, methods, peers, nominal, wide, rent)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--draws", type=int, default=1_000)
    parser.add_argument("--peer-draws", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in options.parts or ["default"]:
        with real_tables.if_at_hand(name):
            parts[name](range(options.first_seed, options.first_seed + options.draws), options)


if __name__ == "__main__":
    main()
