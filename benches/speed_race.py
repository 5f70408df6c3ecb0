"""One table, laid out for every contender, and the rules by which they race on it."""

import math
import pickle
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from speed_timing import Timing, measure

EXACT = 1e-8  # how far above the optimum, relatively, a loss may be and still count as exact
FAR_SLOWER = 1.5  # a peer this many times slower than the best so far cannot change a ratio
LEAST_LIMIT = 2.0  # seconds; leaves room for a first run that loads code
QUICK = 0.5  # seconds; a run this short is always repeated


class Race:
    def __init__(self, workload, folder: Path, options: Namespace):
        frame = workload.frame
        if options.order != "given":
            predictor = frame.columns.drop("y")[0]
            key = "y" if options.order == "response" else predictor
            frame = frame.sort_values(key, kind="stable", ignore_index=True)
        self.workload = type(workload)(frame)
        self.y = frame["y"].to_numpy(float)
        self.folder = folder
        self.options = options
        (folder / "table").write_bytes(pickle.dumps((workload.formula, frame)))

    def write_matrix(self, dummies: bool = False) -> int:
        """Writes the peers' input column by column, intercept first. Returns the column count."""
        frame = self.workload.frame
        if dummies:
            factors = frame.select_dtypes("category")
            frame = frame.assign(**{name: factors[name].cat.as_unordered() for name in factors})
        slopes, is_step = type(self.workload)(frame).step_matrix()
        self.y.tofile(self.folder / "y")
        is_step.astype(float).tofile(self.folder / "is_step")
        with (self.folder / "x").open("wb") as file:
            for column in (np.ones(len(self.y)), *slopes.T):
                file.write(column.tobytes())
        return 1 + len(is_step)

    def check_loss(self, timing: Timing) -> float:
        residuals = self.y - timing.answer
        return math.fsum(residuals * (self.options.tau - (residuals < 0)))

    def squared_loss(self, timing: Timing) -> float:
        return math.fsum((self.y - timing.answer) ** 2)

    def ours(self, task: str) -> Timing:
        options = self.options

        def again(timing: Timing) -> bool:
            return len(timing.runs) < options.runs

        return measure(f"ordfuse {task}", self.folder, options.tau, options.limit, again)

    def peers(
        self,
        names: Sequence[str],
        show: Callable[[Timing], None],
        counts: Callable[[Timing], bool] = lambda timing: True,
    ) -> list[Timing]:
        """Times the chosen peers. Returns those whose answer `counts` and those cut off."""
        options, best, ranked = self.options, math.inf, []

        def again(timing: Timing) -> bool:
            runs = timing.runs
            close = min(runs) <= max(QUICK, FAR_SLOWER * best)
            affordable = sum(runs) + runs[-1] <= options.budget
            return len(runs) < options.runs and (options.full or (close and affordable))

        for name in names:
            if options.peers is not None and not {name, *name.split()} & set(options.peers):
                continue
            limit = options.limit
            if not options.full:
                limit = min(limit, max(LEAST_LIMIT, FAR_SLOWER * best))
            timing = measure(name, self.folder, options.tau, limit, again)
            show(timing)
            if timing.runs and counts(timing):
                best = min(best, timing.seconds)
                ranked.append(timing)
            elif not timing.runs and timing.cut_off_at:
                ranked.append(timing)
        return ranked
