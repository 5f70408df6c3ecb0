"""Groups, intervals and speed under survey designs.

    python benches/surveys.py [groups] [population] [imputed] [speed] [large]
                              [--draws 1000] [--seed 0]

`population` and `speed` need R with survey and quantreg, and `speed` the optional table nhanes.
The exit status is 1 if a figure misses its target.
"""

import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import merged
import ordfuse
import population
import realistic
import workloads
from real_tables import if_at_hand, real
from recovery import is_right, kept_steps
from running import Line, by_name, race, run, seconds

API_FORMULA = "api00 ~ ell + meals + stype"
STRATA, CLUSTERS = 10, 8  # of districts, and those drawn from each
NHANES = "education + income + age + bmi + sex + race"


def holds(table: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
    return ((table["conf_low"] <= truth) & (truth <= table["conf_high"])).to_numpy()


def groups(seeds: range, only: str) -> Iterator[Line]:
    for name in (name for name in ("clustered", "survey") if only in name):
        right, split, of_rq, of_merged = [], [], [], []
        for seed in seeds:
            draw = population.draw(name, seed)
            fit = ordfuse.fuse(draw.formula, draw.frame, **draw.options)
            true = realistic.study(name, seed).true_steps
            right.append(is_right(kept_steps(fit), true))
            split.append(len(fit.groups["region"]) > 1)
            of_rq.append(holds(fit.unmerged.tidy(), np.concatenate([[0], *true.values()])))
            of_merged.append(merged.effects_held(draw, fit))
        shares = [100 * np.mean(np.hstack(x)) for x in (right, split, of_rq)]
        headings, figures = (
            ["true groups", "`region` split", "`rq`'s intervals hold"],
            merged.summed_up(of_merged),
        )
        row = dict(zip(headings, shares, strict=True)) | {
            "merged intervals": merged.in_a_cell(figures)
        }
        is_met = shares[0] >= 88 and shares[1] <= 5 and 93 <= shares[2] <= 97
        yield {"study": name} | row, is_met and merged.is_met(figures)


def schools() -> pd.DataFrame:
    """California's schools, in clusters of at most 15 within a district and strata by poverty."""
    code = "data(api, package = 'survey'); write.csv(apipop)"
    text = subprocess.run(["Rscript", "-e", code], capture_output=True, check=True).stdout
    table = pd.read_csv(io.BytesIO(text))[["api00", "ell", "meals", "stype", "dnum"]].dropna()
    part = table.groupby("dnum").cumcount() // 15
    table["cluster"] = table.assign(part=part).groupby(["dnum", "part"]).ngroup()
    poverty = table.groupby("cluster")["meals"].mean().rank(method="first")
    table["stratum"] = table["cluster"].map(pd.qcut(poverty, STRATA, labels=False))
    table["clusters"] = table.groupby("stratum")["cluster"].transform("nunique")
    return table


def sample_of(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """With jackknife weights, of which the prefix is jk."""
    rng = np.random.default_rng([400, seed])
    by_stratum = table.groupby("stratum")["cluster"].unique()
    drawn = np.concatenate([rng.choice(own, CLUSTERS, replace=False) for own in by_stratum])
    rows = table[table["cluster"].isin(drawn)]
    weights, replicates = rows["clusters"].to_numpy() / CLUSTERS, {}
    for place, cluster in enumerate(drawn):
        factors = np.where(rows["stratum"] == place // CLUSTERS, CLUSTERS / (CLUSTERS - 1), 1)
        replicates[f"jk{place + 1}"] = weights * factors * (rows["cluster"].to_numpy() != cluster)
    return pd.concat([rows.assign(weight=weights), pd.DataFrame(replicates, rows.index)], axis=1)


def population_of_schools(seeds: range, only: str) -> Iterator[Line]:
    table, taus = schools(), [0.25, 0.5, 0.9]
    truth = ordfuse.rq(API_FORMULA, table, tau=taus).tidy()["estimate"].to_numpy()
    scales = [(CLUSTERS - 1) / CLUSTERS] * (STRATA * CLUSTERS)
    designs = {
        "linearised": {"strata": "stratum", "cluster": "cluster", "fpc": "clusters"},
        "jackknife": {"replicates": "jk", "replicate_kind": "jkn", "replicate_scales": scales},
    }
    found = {name: [] for name in designs}
    for seed in seeds:
        rows = sample_of(table, seed)
        for name, design in designs.items():
            fit = ordfuse.rq(API_FORMULA, rows, tau=taus, weights="weight", **design)
            found[name].append(holds(fit.tidy(), truth).reshape(len(taus), -1))
    for name, held in found.items():
        shares = dict(zip(taus, 100 * np.mean(held, axis=0), strict=True))
        cells = {f"τ = {tau}": f"{x.mean():.1f} ({x.min():.1f})" for tau, x in shares.items()}
        yield {"errors": name} | cells, all(92 <= x.mean() <= 97 for x in shares.values())


def imputations(draw: population.Population, seed: int, count: int = 5) -> list[pd.DataFrame]:
    """A third of the responses go missing, and are drawn again from a Bayesian linear model."""
    rng, y = np.random.default_rng([500, seed]), draw.frame["y"].to_numpy()
    design, seen = population.step_design(draw.frame), rng.random(len(y)) > 1 / 3
    inverse = np.linalg.inv(design[seen].T @ design[seen])
    coef = inverse @ design[seen].T @ y[seen]
    squares, tables = ((y - design @ coef)[seen] ** 2).sum(), []
    for _ in range(count):
        variance = squares / rng.chisquare(seen.sum() - len(coef))
        means = design @ rng.multivariate_normal(coef, variance * inverse, method="cholesky")
        tables.append(draw.frame.assign(y=np.where(seen, y, rng.normal(means, variance**0.5))))
    return tables


def imputed(seeds: range, only: str) -> Iterator[Line]:
    for loss in ("quantile", "squared"):
        right, held = [], []
        for seed in seeds:
            draw = population.draw("normal", seed, loss=loss)
            fit = ordfuse.fuse(draw.formula, imputations(draw, seed), loss=loss)
            right.append(is_right(kept_steps(fit), workloads.study("normal", seed).true_steps))
            held.append(merged.effects_held(draw, fit))
        figures = merged.summed_up(held)
        row = {"loss": loss, "true groups": 100 * np.mean(right)}
        yield row | {"merged intervals": merged.in_a_cell(figures)}, merged.is_met(figures)


def against_survey() -> Iterator[Line]:
    table = real("nhanes").dropna(subset=["sbp", "diabetes", *NHANES.split(" + ")])
    table = table[table["survey_weight"] > 0].reset_index(drop=True)
    units = table.groupby(["stratum", "psu"]).ngroup().to_numpy()
    factors = np.random.default_rng(0).choice([0.5, 1.5], (units.max() + 1, 80))[units]
    replicates = pd.DataFrame(factors * table[["survey_weight"]].to_numpy(), columns=range(1, 81))
    table = pd.concat([table, replicates.add_prefix("rep")], axis=1)
    design = {"weights": "survey_weight", "strata": "stratum", "cluster": "psu"}
    fay = {"weights": "survey_weight", "replicates": "rep", "replicate_kind": "fay"}
    weights = ["survey_weight", *(f"rep{number}" for number in replicates)]
    ours = [
        seconds(lambda: ordfuse.glm(f"diabetes ~ {NHANES}", table, **design).tidy()),
        seconds(lambda: ordfuse.rq(f"sbp ~ {NHANES}", table, **fay).tidy()),
        seconds(lambda: [ordfuse.rq(f"sbp ~ {NHANES}", table, weights=x) for x in weights], 3),
    ]
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(file := Path(folder, "nhanes.csv"), index=False)
        command = ["Rscript", Path(__file__).with_name("surveys_peers.R"), file, NHANES]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    svyglm, refits = map(float, output.split())
    yield race("`glm` on NHANES, against `svyglm`", ours[0], svyglm, 10)
    yield race("`rq` with no refit, against 80 by `withReplicates`", ours[1], refits, 30)
    yield race("`rq` with those 80 refits, against the same", ours[2], refits, 10)


_ON_REGISTRY = """
import re, sys, time, numpy as np, ordfuse, workloads
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e3
work = workloads.speed("registry")
psu = np.random.default_rng(1).integers(0, 2000, len(work.frame))
table = work.frame.assign(psu=psu % 4, stratum=psu // 4)
design = {"strata": "stratum", "cluster": "psu"} if sys.argv[1] == "design" else {}
ordfuse.fuse(work.formula, table.head(50_000), **design)
open("/proc/self/clear_refs", "w").write("5")
before, times = peak(), []
for _ in range(3):
    started = time.perf_counter()
    ordfuse.fuse(work.formula, table, **design)
    times.append(time.perf_counter() - started)
print(min(times), peak() - before)
"""


def speed(seeds: range, only: str) -> Iterator[Line]:
    with if_at_hand("nhanes"):
        yield from against_survey()


def large(seeds: range, only: str) -> Iterator[Line]:
    found = []
    for which in ("plain", "design"):
        command = [sys.executable, "-c", _ON_REGISTRY, which]
        done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=True)
        found.append(np.array(done.stdout.split(), dtype=float))
    for name, (time, memory) in zip(("none", "500 strata of 4 PSUs"), found, strict=True):
        is_met = time <= 2 * found[0][0] and memory <= 2 * found[0][1]
        yield {"design": name, "`fuse`, s": f"{time:.2f}", "MB": round(memory)}, is_met


if __name__ == "__main__":
    parts = by_name(groups, imputed, speed, large) | {"population": population_of_schools}
    sys.exit(run(parts, __doc__))
