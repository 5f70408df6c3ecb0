"""Times every public call, through Python, the command line and R, beside the cost of one fit.

    python benches/calls.py [--rows 2000 1000000] [--through python command r] [--only TEXT]
    python benches/calls.py --save before.json; python benches/calls.py --against before.json

The table is unlike those of the other benches: text labels, skewed levels, gaps, weights and
clusters. A view is timed on a new fit, without that fit's own time. A time is the least of several,
since other work only ever adds to it. With --against, the exit status is 1 if a call has become
more than 10% slower.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ordfuse
from running import figure, markdown

ALLOWANCE = 1.10
MOST_RUNS = 15
RIGHT = "education + income + age + health + region + sex + hours"
ORDERED = {"education": 7, "income": 14, "age": 12, "health": 5}

# What to make off the clock, and what to time on it.
Call = tuple[Callable[[], Any], Callable[[Any], object]]


def households(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    psu = rng.integers(0, 200, rows)
    columns: dict[str, Any] = {"psu": psu, "stratum": psu // 4, "weight": rng.gamma(4, 50, rows)}
    signal = 0.1 * rng.standard_normal(200)[psu]
    for name, levels in ORDERED.items():
        codes = rng.choice(levels, rows, p=rng.dirichlet(np.full(levels, 6.0)))
        signal += np.cumsum(rng.choice([0, 0, 0.3], levels))[codes] - 0.05 * levels
        labels = [f"{name} {at:02}" for at in range(levels)]
        columns[name] = pd.Categorical.from_codes(codes, labels, ordered=True)
    hours, years = rng.normal(38, 8, rows), rng.uniform(0.2, 2, rows)
    return pd.DataFrame(columns).assign(
        region=rng.choice(list("ABCDEFGH"), rows),
        sex=rng.choice(["female", "male"], rows),
        hours=np.where(rng.random(rows) < 0.02, np.nan, hours),
        years=years,
        pay=signal + 0.02 * hours + (1 + signal**2 / 4) * rng.standard_t(5, rows),
        ill=rng.random(rows) < 1 / (1 + np.exp(1 - signal)),
        visits=rng.poisson(years * np.exp(signal / 2)),
        cost=rng.gamma(2, np.exp(signal / 2)),
    )


def in_python(table: pd.DataFrame, folder: Path) -> Iterator[tuple[str, Call]]:
    def fit(call: str, response: str = "pay", right: str = RIGHT, **options: Any) -> Any:
        return partial(getattr(ordfuse, call), f"{response} ~ {right}", table, **options)

    design = {"weights": "weight", "cluster": "psu", "strata": "stratum"}
    rates = {"exposure": "years"}
    fits = {
        "rq": fit("rq"),
        "ols": fit("ols"),
        "glm": fit("glm", "ill"),
        "fuse": fit("fuse"),
        "rq, 9 quantiles": fit("rq", tau=[at / 10 for at in range(1, 10)]),
        "rq, spline": fit("rq", right=RIGHT.replace("hours", "ns(hours, 4)")),
        "rq, survey": fit("rq", **design),
        "glm, poisson": fit("glm", "visits", family="poisson", **rates),
        "glm, survey": fit("glm", "ill", **design),
        "fuse, survey": fit("fuse", **design),
        "fuse, squared": fit("fuse", loss="squared"),
        "fuse, logistic": fit("fuse", "ill", loss="logistic"),
        "fuse, poisson": fit("fuse", "visits", loss="poisson", **rates),
        "fuse, gamma": fit("fuse", "cost", loss="gamma"),
        "fuse, predictive": fit("fuse", select="predictive"),
        "fuse, cv": fit("fuse", select="cv"),
        "fuse, nominal": fit("fuse", merge_nominal=["region"]),
        "fuse, group": fit("fuse", penalty="adaptive_group"),
        "cox": fit("cox", "Surv(years, ill)"),
        "fuse, cox": fit("fuse", "Surv(years, ill)"),
        "fuse, tweedie": fit("fuse", "visits", loss="tweedie", power=1.5),
        "fuse, raw": fit("fuse", bins="auto", select="predictive"),
        "fuse, raw, pairs": fit("fuse", bins="auto", select="predictive", pairs="auto"),
        "fuse, cuts": fit("fuse", bins="auto"),
        "compare, 5 folds": fit("compare", folds=5, repeats=1),
        "table_one": partial(ordfuse.table_one, table, "sex"),
        "table_one, survey": partial(ordfuse.table_one, table, "sex", **design),
    }
    views = {
        "summary": str,
        "predict": lambda fit: fit.predict(table),
        "predict mean": lambda fit: fit.predict(table, interval="mean"),
        "save": lambda fit: fit.save(folder / "model.json"),
        "plot": lambda fit: fit.plot().savefig(folder / "plot.png"),
        "report": lambda fit: fit.report(folder / "report.html"),
    }
    for label, call in fits.items():
        yield label, (lambda call=call: call, lambda call: call())
        if label in ("rq", "ols", "fuse"):
            yield from ((f"{label}: {name}", (call, view)) for name, view in views.items())
        elif not label.startswith(("compare", "table_one")):
            yield f"{label}: summary", (call, str)
    yield "fuse: predict observation", (fits["fuse"], lambda x: x.predict(table, "observation"))
    yield "fuse: transform", (fits["fuse"], lambda fit: fit.transform(table))
    yield "fuse: table", (fits["fuse"], lambda x: ordfuse.table(x).save(folder / "table.docx"))
    yield "fuse: validate", (fits["fuse"], lambda fit: fit.validate(table))
    yield "fuse: averages", (fits["fuse"], lambda fit: fit.averages("income"))
    yield "fuse: subgroups", (fits["fuse"], lambda fit: fit.subgroups("sex"))
    yield "fuse: methods", (fits["fuse"], lambda fit: fit.methods())
    yield "fuse, logistic: averages", (fits["fuse, logistic"], lambda x: x.averages("income"))
    yield "fuse, cox: averages", (fits["fuse, cox"], lambda x: x.averages("income", time=1))
    yield "fuse, cox: diagnostics", (fits["fuse, cox"], lambda fit: fit.diagnostics().tests)
    yield "fuse, raw: scorecard", (fits["fuse, raw"], lambda fit: fit.scorecard())
    yield "fuse, raw: SQL", (fits["fuse, raw"], lambda fit: fit.to_sql())
    yield "fuse, raw: save", (fits["fuse, raw"], views["save"])
    yield "fuse: path", (fits["fuse"], lambda fit: fit.path)
    yield "fuse: stability, 20 draws", (fits["fuse"], lambda fit: fit.stability(20))
    yield (
        "rq, 9 quantiles: equal slopes",
        (fits["rq, 9 quantiles"], lambda x: x.test_equal_slopes()),
    )


def by_command(table: pd.DataFrame, file: Path, folder: Path) -> Iterator[tuple[str, Call]]:
    orders = [f"--ordinal={name}={','.join(table[name].cat.categories)}" for name in ORDERED]
    model, formula = folder / "saved.json", f"pay ~ {RIGHT}"
    commands = {
        "rq": ["rq", file, formula, *orders],
        "ols": ["ols", file, formula, *orders],
        "fuse": ["fuse", file, formula, *orders],
        "fuse --save": ["fuse", file, formula, *orders, "--save", model],
        "predict": ["predict", model, file, "--output", folder / "scored.csv"],
        "validate": ["validate", model, file],
        "cox": ["cox", file, f"Surv(years, ill) ~ {RIGHT}", *orders],
        "describe": ["describe", file, "--by", "sex"],
    }

    def run(words: list[object]) -> None:
        command = [sys.executable, "-m", "ordfuse", *map(str, words)]
        subprocess.run(command, capture_output=True, check=True)

    for label, words in commands.items():
        if label in ("predict", "validate") and not model.exists():
            run(commands["fuse --save"])
        yield f"command {label}", (lambda words=words: words, run)


def in_r(file: Path) -> dict[str, float]:
    script = Path(__file__).with_suffix(".R")
    command = ["Rscript", script, file, sys.executable, RIGHT, *ORDERED]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {f"R {x.split('=')[0]}": float(x.split("=")[1]) for x in lines.splitlines()}


def least_seconds(call: Call, budget: float) -> float:
    prepare, timed = call
    times, deadline = [], time.perf_counter() + budget
    while not times or (time.perf_counter() < deadline and len(times) < MOST_RUNS):
        subject = prepare()
        started = time.perf_counter()
        timed(subject)
        times.append(time.perf_counter() - started)
    return min(times)


def measured(rows: int, options: argparse.Namespace, folder: Path) -> pd.Series:
    table, file = households(rows, options.seed), folder / "households.csv"
    calls = dict(in_python(table, folder))
    wanted = {x: calls[x] for x in calls if x == "rq" or "python" in options.through}
    if set(options.through) != {"python"}:
        table.to_csv(file, index=False)
    if "command" in options.through:
        wanted |= dict(by_command(table, file, folder))
    chosen = [label for label in wanted if options.only in label or label == "rq"]
    seconds = {label: least_seconds(wanted[label], options.budget) for label in chosen}
    return pd.Series(seconds | (in_r(file) if "r" in options.through else {}))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    ways = ["python", "command", "r"]
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000, 1_000_000])
    parser.add_argument("--through", nargs="+", choices=ways, default=ways)
    parser.add_argument("--only", default="", help="the calls whose names hold this text")
    parser.add_argument("--slowest", type=int, help="print only this many")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budget", type=float, default=0.5, help="seconds to repeat a call for")
    parser.add_argument("--save", type=Path)
    parser.add_argument("--against", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        ordfuse.fuse(f"pay ~ {RIGHT}", households(500, 0)).report(Path(folder, "a.html"), draws=0)
        found = pd.DataFrame({f"{x:,}": measured(x, options, Path(folder)) for x in options.rows})
    found = found.sort_values(found.columns[-1], ascending=False)
    if options.save:
        found.to_json(options.save)
    shown = found.map(figure).add_suffix(" rows, s")
    shown["in fits of `rq`"] = (found / found.loc["rq"]).iloc[:, -1].map(figure)
    ratios = found / (
        pd.DataFrame(json.loads(options.against.read_text())) if options.against else found
    )
    if options.against:
        shown = shown.join(ratios.map("{:.2f}".format).add_suffix(" over before"))
    print(markdown(shown.reset_index(names="call").to_dict("records")[: options.slowest]))
    return int((ratios > ALLOWANCE).any(axis=None))


if __name__ == "__main__":
    sys.exit(main())
