"""Solve many awkward random problems by both solvers, and some of them by HiGHS too.

python benches/degenerate.py [--problems 100000] [--highs-every 50] [--rows N] [--first-seed 0]
"""

import argparse
import sys
import time
from pathlib import Path

import ordfuse
from running import markdown

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "engine"))
from problems import random_problem

TOLERANCE = 1e-9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=100_000)
    parser.add_argument("--highs-every", type=int, default=50)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    failures, compared, worst, slowest = 0, 0, 0.0, 0.0
    for seed in range(options.first_seed, options.first_seed + options.problems):
        problem = random_problem(seed, options.rows)
        started = time.perf_counter()
        try:
            fits = [problem.fit(method) for method in ("simplex", "interior")]
        except ordfuse.OrdfuseError as error:
            failures += 1
            print(f"seed {seed}: {error}")
            continue
        slowest = max(slowest, time.perf_counter() - started)
        objectives = [problem.objective(fit.coef) for fit in fits]
        if seed % options.highs_every == 0:
            compared += 1
            objectives.append(problem.highs())
        # A perfect fit has an objective of zero, so it is measured against the response.
        size = max(min(objectives), 1e-4 * abs(problem.y).mean(), 1e-300)
        excess = (max(objectives[:2]) - min(objectives)) / size
        worst = max(worst, excess)
        if excess > TOLERANCE:
            failures += 1
            print(f"seed {seed}: objectives {objectives}")
    counts = {"problems": options.problems, "also by HiGHS": compared, "failures": failures}
    extremes = {"largest relative excess": f"{worst:.0e}", "slowest, s": f"{slowest:.2f}"}
    print(markdown([counts | extremes]))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
