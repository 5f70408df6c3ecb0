"""Time and memory of `ordfuse.read` beside `pandas.read_csv`, on the million-row registry CSV.

Each call runs in a process of its own, after the imports and a read of the file's first lines.

    python benches/reading.py [--rows 1000000] [--repeats 5]
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import pandas as pd

import ordfuse
import workloads
from running import markdown

READERS = {"pandas.read_csv": lambda: pd.read_csv, "ordfuse.read": lambda: ordfuse.read}


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2**20 if sys.platform == "darwin" else peak / 2**10


def measure(reader: str, path: Path) -> dict[str, float]:
    read = READERS[reader]()
    with path.open() as file:
        path.with_name("head.csv").write_text("".join(islice(file, 2_000)))
    read(path.with_name("head.csv"))
    before, clock, cpu = peak_megabytes(), time.perf_counter(), time.process_time()
    read(path)
    return {
        "seconds": time.perf_counter() - clock,
        "CPU seconds": time.process_time() - cpu,
        "added MB": peak_megabytes() - before,
        "process MB": peak_megabytes(),
    }


def in_own_process(*words: object) -> str:
    """A child starts with its parent's peak memory, so the parent must hold no table."""
    command = [sys.executable, __file__, *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--write", help=argparse.SUPPRESS)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.write:
        workloads.speed("registry", rows=given.rows).frame.to_csv(given.write, index=False)
    elif given.measure:
        print(json.dumps(measure(given.measure[0], Path(given.measure[1]))))
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "registry.csv"
            in_own_process("--write", path, "--rows", given.rows)
            runs = [
                {"reader": reader, **json.loads(in_own_process("--measure", reader, path))}
                for _ in range(given.repeats)
                for reader in READERS
            ]
        medians = pd.DataFrame(runs).groupby("reader", sort=False).median()
        medians.loc["ratio"] = medians.iloc[1] / medians.iloc[0]
        print(markdown(medians.map("{:.2f}".format).reset_index().to_dict("records")))


if __name__ == "__main__":
    main()
