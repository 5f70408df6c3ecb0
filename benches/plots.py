"""Seconds to draw the plots and to write the report, for a fit to a million rows.

Usage: python benches/plots.py
"""

import io
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ordfuse
import ordfuse.views.report  # so that no plot is charged with importing matplotlib
import workloads


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{name:12}{time.perf_counter() - start:6.1f}")


def main() -> None:
    registry = workloads.speed("registry")
    for kind in ("staircase", "density", "residuals", "report"):
        fit = ordfuse.fuse(registry.formula, registry.frame)  # anew, so that nothing is cached
        with tempfile.TemporaryDirectory() as folder, timed(kind):
            if kind == "report":
                fit.report(Path(folder) / "report.html")
            else:
                fit.plot(kind).savefig(io.BytesIO(), format="png")


if __name__ == "__main__":
    main()
