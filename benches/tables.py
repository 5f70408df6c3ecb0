"""Whether a crude model's intervals hold on borrowed groups, and Table 1's tests keep their level.

    python benches/tables.py [crude] [tests] [--draws 1000] [--seed 0]

The exit status is 1 if a figure misses its target.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import ordfuse
from running import Line, by_name, run

EFFECTS = {
    "a clear step": [0, 0, 0, 0.8, 0.8],
    "a weak step": [0, 0, 0, 0.25, 0.25],
    "a slope": [0, 0.08, 0.16, 0.24, 0.32],
}


def confounded(seed: int, rows: int, effects: list[float], loss: str) -> pd.DataFrame:
    """`z` raises both the level of `x` and the response."""
    rng = np.random.default_rng([400, seed])
    z = rng.standard_normal(rows)
    codes = np.digitize(0.5 * z + rng.standard_normal(rows), [-0.9, -0.3, 0.3, 0.9])
    linear = np.take(effects, codes) + 0.5 * z
    mean = linear if loss == "squared" else expit(2 * linear)
    y = rng.normal(mean) if loss == "squared" else rng.binomial(1, mean)
    return pd.DataFrame({"y": y, "x": pd.Categorical(codes, ordered=True), "z": z, "mean": mean})


def crude(seeds: range, only: str) -> Iterator[Line]:
    """The percent of intervals that hold the population's crude contrast of the chosen groups."""
    for name in (name for name in EFFECTS if only in name):
        row: dict[str, object] = {"effect": name}
        for loss, call in (("squared", ordfuse.ols), ("logistic", ordfuse.glm)):
            population = confounded(2**31, 2_000_000, EFFECTS[name], loss)
            sums = population.groupby("x", observed=True)["mean"].agg(["sum", "size"])
            held = {loss: [], f"{loss}, without the allowance": []}
            for seed in seeds:
                data = confounded(seed, 1000, EFFECTS[name], loss)
                fit = ordfuse.fuse("y ~ x + z", data, loss=loss)
                if "x" in fit.dropped_out:
                    continue
                means = [np.divide(*sums.loc[levels].sum()) for levels in fit.groups["x"]]
                truth = np.array(means if loss == "squared" else logit(means))
                rating = ordfuse.table(fit, predictors=["x"], adjust={"Crude": []}).rating
                ours = rating.query("model == 'Crude'").dropna(subset="conf_low")
                usual = call("y ~ x", fit.transform(data)).effects().iloc[1:]
                for kind, found in zip(held, (ours, usual), strict=True):
                    gaps = truth[1:] - truth[0]
                    held[kind] += list((found["conf_low"] < gaps) & (gaps < found["conf_high"]))
            row |= {kind: 100 * float(np.mean(each)) for kind, each in held.items()}
        yield row, min(row["squared"], row["logistic"]) >= 93


def unrelated(seed: int, imputations: int) -> list[pd.DataFrame]:
    """15 strata of 4 clusters. All columns vary by cluster, and none depends on `group`."""
    rng, rows = np.random.default_rng([401, seed]), 900
    unit = rng.integers(0, 60, rows)
    spread = 0.3 if imputations == 1 else 0.0
    x, u, v = spread * rng.standard_normal((3, 60))[:, unit] + rng.standard_normal((3, rows))
    table = pd.DataFrame({"x": x, "kind": np.digitize(u, [-0.5, 0.5]), "psu": unit})
    table = table.assign(group=np.digitize(v, [-0.5, 0.5]), stratum=unit // 4)
    table = table.assign(w=rng.lognormal(0, 0.5, rows)).astype({"kind": "category"})
    if imputations == 1:
        return [table]
    # A third is missing at random, and is imputed by the approximate Bayesian bootstrap.
    gaps, tables = rng.random(rows) < 1 / 3, []
    for _ in range(imputations):
        donors = np.arange(rows)
        for members in (table["group"].to_numpy() == group for group in range(3)):
            known = np.flatnonzero(members & ~gaps)
            donors[members & gaps] = rng.choice(rng.choice(known, len(known)), sum(members & gaps))
        tables.append(table.assign(x=x[donors], kind=table["kind"].array[donors]))
    return tables


def tests(seeds: range, only: str) -> Iterator[Line]:
    """The percent of p-values below 0.05, where the groups do not differ."""
    design = {"weights": "w", "strata": "stratum", "cluster": "psu"}
    cases = {
        "a design": (1, design),
        "the same, with the design ignored": (1, {}),
        "10 imputed tables": (10, {}),
        "those under a design": (10, design),
    }
    for name, (imputations, options) in cases.items():
        if only not in name:
            continue
        found = []
        for tables in (unrelated(seed, imputations) for seed in seeds):
            data = tables if imputations > 1 else tables[0]
            one = ordfuse.table_one(data, "group", columns=["x", "kind"], p_values=True, **options)
            found.append(one.table["p_value"].iloc[[0, -1]] < 0.05)
        means, shares = 100 * np.mean(found, axis=0)
        is_met = "ignored" in name or all(3 <= x <= 7 for x in (means, shares))
        yield {"rows": name, "a number": means, "a factor": shares}, is_met


if __name__ == "__main__":
    sys.exit(run(by_name(crude, tests), __doc__))
