"""Times the main public calls of whichever ordfuse Python imports, and compares two such runs.

    PYTHONPATH=old/python python benches/calls.py run before.json
    python benches/calls.py run after.json
    python benches/calls.py compare before.json after.json

A time is the least of several, since other work only ever adds to it. Give `compare` several runs
of each version, joined by commas, and it takes the least of those too. Its exit status is 1 if a
call is more than 10% slower, or missing.
"""

import argparse
import gc
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import ordfuse
import realistic
import workloads

TABLES = ("survey", "wide", "million")
ALLOWANCE = 1.10
MOST_RUNS = 25

# What to make off the clock, and what to time on it.
Call = tuple[Callable, Callable]


def table(name: str, rows: int | None) -> tuple[str, pd.DataFrame]:
    if name == "survey":  # 9,000 tied readings
        study = realistic.study("survey", 0)
        formula, frame = study.formula, study.frame.round({"y": 1}).iloc[:rows]
    else:
        work = workloads.speed("wide" if name == "wide" else "registry", rows=rows)
        formula, frame = work.formula, work.frame
    # Noisy enough that no level has only one outcome.
    noise = frame["y"].to_numpy()[::-1]
    return formula, frame.assign(event=frame["y"] > noise)


def calls(name: str, formula: str, frame: pd.DataFrame, file: Path) -> Iterator[tuple[str, Call]]:
    """Each view is timed with a new fit, since a version may do its work at either moment."""
    fits = {
        "rq": partial(ordfuse.rq, formula, frame),
        "ols": partial(ordfuse.ols, formula, frame),
        "fuse": partial(ordfuse.fuse, formula, frame),
        "fuse squared": partial(ordfuse.fuse, formula, frame, loss="squared"),
        "fuse logistic": partial(ordfuse.fuse, "event" + formula[1:], frame, loss="logistic"),
    }
    views = {"": lambda fit: fit, " + print": str}
    more = {" + tidy": lambda fit: fit.tidy(), " + save": lambda fit: fit.save(file)}
    for label, fit in fits.items():
        for suffix, view in (views if " " in label else views | more).items():
            yield label + suffix, (lambda fit=fit: fit, lambda fit, view=view: view(fit()))
    fuse, draws = fits["fuse"], 20 if name == "survey" else 2
    yield "predict", (fuse, lambda fit: fit.predict(frame))
    yield "fuse + predict mean", (lambda: fuse, lambda fit: fit().predict(frame, interval="mean"))
    # On the wide table, release 0.1.0 takes minutes or more for one draw with the quantile loss.
    resampled = fits["fuse squared"] if name == "wide" else fuse
    yield f"stability, {draws} draws", (resampled, lambda fit: fit.stability(draws))
    folds = 5 if name == "survey" else 2
    compare = partial(ordfuse.compare, formula, folds=folds, repeats=1)
    yield f"compare, {folds} folds", (lambda: frame, compare)


def least_seconds(call: Call, budget: float) -> float:
    prepare, timed = call
    times, deadline = [], time.perf_counter() + budget
    while not times or (time.perf_counter() < deadline and len(times) < MOST_RUNS):
        subject = prepare()
        gc.collect()
        started = time.perf_counter()
        timed(subject)
        times.append(time.perf_counter() - started)
    return min(times)


def run(options: argparse.Namespace) -> int:
    print(f"{Path(ordfuse.__file__).parent}, {os.cpu_count()} cores")
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.json")
        for _, call in calls("warm-up", *table("survey", 500), file):  # imports are not timed
            least_seconds(call, 0)
        gc.freeze()  # so that a collection need not walk through them
        for name in options.tables:
            for label, call in calls(name, *table(name, options.rows), file):
                if options.only in label:
                    key = f"{name}: {label}"
                    seconds[key] = least_seconds(call, options.budget)
                    print(f"{key:36}{seconds[key]:9.4f} s", flush=True)
    options.file.write_text(json.dumps({"rows": options.rows, "seconds": seconds}, indent=1))
    return 0


def compare(options: argparse.Namespace) -> int:
    sides = {
        side: [json.loads(Path(name).read_text()) for name in getattr(options, side).split(",")]
        for side in ("before", "after")
    }
    if len({each["rows"] for runs in sides.values() for each in runs}) > 1:
        sys.exit("These runs were made with different --rows.")
    least = {side: pd.DataFrame([x["seconds"] for x in runs]).min() for side, runs in sides.items()}
    times = pd.DataFrame(least, least["before"].index).eval("ratio = after / before")
    failed = ~(times["ratio"] <= ALLOWANCE)
    print(times.round(4).assign(verdict=failed.map({True: "SLOWER", False: ""})).to_string())
    print(f"{failed.sum()} of {len(times)} calls are over {ALLOWANCE - 1:.0%} slower, or missing.")
    return int(failed.any())


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    timing, comparing = commands.add_parser("run"), commands.add_parser("compare")
    timing.set_defaults(command=run)
    timing.add_argument("file", type=Path)
    timing.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    timing.add_argument("--only", default="", help="the calls whose names hold this text")
    timing.add_argument("--rows", type=int, help="of each table, for a quick trial")
    timing.add_argument("--budget", type=float, default=0.8, help="seconds to repeat a call for")
    comparing.set_defaults(command=compare)
    comparing.add_argument("before")
    comparing.add_argument("after")
    options = parser.parse_args()
    return options.command(options)


if __name__ == "__main__":
    sys.exit(main())
