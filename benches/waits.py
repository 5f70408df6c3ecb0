"""What users wait for around a fit, each as a ratio within one run.

    python benches/waits.py [around] [quantiles] [memory] [r] [huge] [--seed 0] [--only TEXT]

The table is `registry` unless a line names another. `quantiles` and `r` need R with quantreg and
the R package, and `memory` and `huge` need Linux. The exit status is 1 if a figure misses its
target.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import ordfuse
import workloads
from running import Line, by_name, figure, race, run, seconds

HERE = Path(__file__).parent
PERCENTILES = [at / 100 for at in range(1, 100)]


def at_most(label: str, own: float, base: float, most: float) -> Line:
    times = {"s": figure(own), "over s": figure(base), "ratio": figure(own / base)}
    return {"wait": label} | times | {"aim": most}, own <= most * base


def output_of(*command: object) -> list[float]:
    done = subprocess.run(list(map(str, command)), cwd=HERE, stdout=subprocess.PIPE, check=True)
    return list(map(float, done.stdout.split()))


def around(seeds: range, only: str) -> Iterator[Line]:
    work = workloads.speed("registry", seeds[0])
    table, formula = work.frame, work.formula
    with tempfile.TemporaryDirectory() as folder:
        file, model = Path(folder, "registry.csv"), Path(folder, "model.json")
        orders = [
            x for name in table.select_dtypes("category") for x in ("--ordinal", f"{name}=sorted")
        ]

        def process(*words: object) -> float:
            command = [sys.executable, *map(str, words)]
            return seconds(lambda: subprocess.run(command, capture_output=True, check=True), 3)

        def fuse(**options: object) -> ordfuse.FusedFit:
            return ordfuse.fuse(formula, table, **options)

        def rq(**options: object) -> ordfuse.Regression:
            return ordfuse.rq(formula, table, **options)

        def command() -> tuple[float, float]:
            table.to_csv(file, index=False)
            reading = process("-c", f"import pandas; pandas.read_csv({str(file)!r})")
            return process("-m", "ordfuse", "fuse", file, formula, *orders), reading

        one, merging, fit = seconds(rq), seconds(fuse, 3), fuse()
        twentieths = PERCENTILES[4::5]
        races = {
            "`ordfuse fuse` on a CSV, over `pandas.read_csv`": (command, 4),
            "`fuse`, with its test of fit, over `rq`": (lambda: (merging, one), 4),
            '`select="cv"` over `fuse`': (
                lambda: (seconds(lambda: fuse(select="cv"), 1), merging),
                12,
            ),
            "`fuse` and `save` over `fuse`": (
                lambda: (seconds(lambda: fuse().save(model), 2), merging),
                3,
            ),
            "19 quantiles over one": (lambda: (seconds(lambda: rq(tau=twentieths), 3), one), 6),
            "`predict` over `rq`": (lambda: (seconds(lambda: fit.predict(table)), one), 0.5),
        }
        for label, (times, most) in races.items():
            if only in label:
                yield at_most(label, *times(), most)


def quantiles(seeds: range, only: str) -> Iterator[Line]:
    for name, rows in (("diamonds", None), ("dense", 50_000)):
        work = workloads.speed(name, seeds[0], rows)
        own = seconds(lambda work=work: ordfuse.rq(work.formula, work.frame, tau=PERCENTILES), 3)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "matrix.csv")
            np.savetxt(file, np.c_[work.frame["y"], work.step_matrix()[0]], delimiter=",")
            (peer,) = output_of("Rscript", "waits_peers.R", "percentiles", file)
        yield race(f"99 quantiles on {name}, against `pfnb`", own, peer, 20)


def r(seeds: range, only: str) -> Iterator[Line]:
    work = workloads.speed("registry", seeds[0])
    with tempfile.TemporaryDirectory() as folder:
        work.frame.to_csv(file := Path(folder, "registry.csv"), index=False)
        in_r = output_of("Rscript", "waits_peers.R", "bridge", file, sys.executable)
    for call, own in zip((ordfuse.rq, ordfuse.fuse), in_r, strict=True):
        in_python = seconds(lambda call=call: call(work.formula, work.frame), 3)
        yield at_most(f"`{call.__name__}` from R over Python", own, in_python, 1.5)


_LARGE = """
import re, sys, time, ordfuse, workloads
def held(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
work = workloads.speed("registry", int(sys.argv[2]), int(sys.argv[1]))
ordfuse.fuse(work.formula, work.frame.head(50_000))
open("/proc/self/clear_refs", "w").write("5")
before, started = held("VmRSS"), time.perf_counter()
ordfuse.fuse(work.formula, work.frame)
print(time.perf_counter() - started, (held("VmHWM") - before) / len(work.frame))
"""


def memory(seeds: range, only: str) -> Iterator[Line]:
    time, each = output_of(sys.executable, "-c", _LARGE, 10**7, seeds[0])
    row = {"rows": 10**7, "`fuse`, s": figure(time), "bytes a row": round(each), "aim": 60}
    yield row, each <= 60


def huge(seeds: range, only: str) -> Iterator[Line]:
    times = [output_of(sys.executable, "-c", _LARGE, 10**x, seeds[0])[0] for x in (8, 7)]
    yield at_most("`fuse` on 100 million rows over ten million", *times, 12)


if __name__ == "__main__":
    sys.exit(run(by_name(around, quantiles, memory, r, huge), __doc__))
