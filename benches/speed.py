"""Times ordfuse beside its peers, checks their objectives, and sets the ratios against the targets.

ordfuse is timed from the DataFrame, through the public call with default settings. Each peer gets
every core and a ready matrix: of dummies, sparse if it takes that, or for a penalty of steps.
statsmodels always computes its covariance, so against it ordfuse does too. All run in processes of
their own. Memory is the peak beyond the loaded input (Linux only).
Peers that are not installed are named and left out: quantreg, conquer
and rqPen in the R on PATH; statsmodels, scikit-learn and pyqreg (`pyqreg2` for NumPy 2) here.

    python benches/speed.py                                # everything
    python benches/speed.py rq fuse                        # the main table
    python benches/speed.py rq --tables survey wide --tau 0.9 --order response
    python benches/speed.py rq fuse --peers                # ordfuse alone
"""

import argparse
import contextlib
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import workloads
from real_tables import if_at_hand
from running import figure, markdown
from speed_race import EXACT, FAR_SLOWER, Race
from speed_timing import Timing

PARTS = ("rq", "fuse", "exact-path", "bootstrap", "ols", "scaling", "import")
RQ_TARGETS = {"survey": 12, "diamonds": 10, "ratings": 15, "wide": 10, "dense": 18, "registry": 150}
FUSE_TARGETS = {"survey": 5, "diamonds": 10, "ratings": 20, "wide": 1.5, "registry": 5}
# The likely winners go first, so that the rest can be cut off early.
QUANTREG = [f"quantreg {method}" for method in ("pfn", "pfnb", "sfn", "fn", "br")]
SOLVERS = ["pyqreg ipm", *QUANTREG, "pyqreg preproc", "conquer", "statsmodels", "sklearn"]
BOOTSTRAPS = [f"boot.rq {method}" for method in ("pwxy", "pxy", "pwy sfn", "pwy", "wxy", "xy")]


class Scoreboard:
    """The figures that have a target, for the closing table."""

    def __init__(self, tau: float):
        self.rows = []
        self.wrong = []
        self.smoothed = ""  # conquer's time on the last table
        self.allowance = 1 if tau == 0.5 else 2  # the targets are halved away from the median

    def ratio(self, label: str, ours: Timing, peers: list[Timing], target: float) -> None:
        row = {"call": label, "ordfuse": _time(ours), "MB": f"{ours.megabytes:.0f}"}
        if ours.runs and peers:
            peer = min(peers, key=lambda timing: timing.seconds)
            ratio, target = peer.seconds / ours.seconds, target / self.allowance
            row["fastest peer"] = f"{peer.name}, {_time(peer)}"
            row["times faster"] = f"{'' if peer.runs else 'over '}{figure(ratio)}"
            row |= {"aim": f"{target:g}"} | ({} if ratio >= target else {"target": "missed"})
        self.rows.append(row)

    def ceiling(self, label: str, value: float, most: float, unit: str) -> None:
        row = {"call": label, "ordfuse": figure(value) + unit, "aim": f"{most:.3g}{unit} at most"}
        self.rows.append(row | ({} if value <= most else {"target": "missed"}))


def _time(timing: Timing) -> str:
    if timing.runs:
        return f"{figure(timing.seconds)} s"
    return f"over {timing.cut_off_at:.3g} s" if timing.cut_off_at else timing.failure


def show(timing: Timing, remark=lambda timing: "") -> None:
    line = f"  {timing.name + ' ' + timing.version:<26}{_time(timing):>13}"
    if timing.runs:
        runs = f"median of {len(timing.runs)}" if len(timing.runs) > 1 else "one run"
        line += f"  {runs:<12}{timing.megabytes:>6.0f} MB  {remark(timing)}"
        line += f"  (a later run {timing.failure})" if timing.failure else ""
    print(line, flush=True)


def solve(race: Race, board: Scoreboard, task: str, names: list[str], loss) -> tuple:
    """Races an exact fit. Returns our timing and those of the peers that are exact or cut off."""
    ours = race.ours(task)
    show(ours, lambda timing: f"loss {loss(timing):.6f}")
    if not ours.runs:
        board.wrong.append(f"ordfuse {task} gave no answer")
        return ours, []
    optimum = loss(ours)

    def excess(timing: Timing) -> float:
        return loss(timing) / optimum - 1

    def remark(timing: Timing) -> str:
        return f"loss {excess(timing):+.1e} of ours, {'' if is_exact(timing) else 'in'}exact"

    def is_exact(timing: Timing) -> bool:
        return excess(timing) <= EXACT

    def note(timing: Timing) -> None:
        show(timing, remark)
        if timing.name == "conquer":
            board.smoothed = _time(timing)

    board.smoothed = ""
    peers = race.peers(names, note, is_exact)
    for peer in peers:
        if peer.runs and excess(peer) < -EXACT:
            board.wrong.append(f"{peer.name} reached a lower loss than ordfuse {task}")
    return ours, peers


def lead(ours: Timing, peers: list[Timing]) -> float:
    return min((peer.seconds for peer in peers), default=np.inf) / ours.seconds


def race_table(table: str, race: Race, parts: set[str], board: Scoreboard) -> None:
    fusing = "fuse" in parts and table in FUSE_TARGETS
    exact_path = "exact-path" in parts and table == "survey"
    bootstrap = "bootstrap" in parts and table == "survey"
    ols = "ols" in parts and table == "registry"
    if not ("rq" in parts or fusing or exact_path or bootstrap or ols):
        return
    print(f"\n{table}: {len(race.y):,} rows, {race.write_matrix(dummies=True)} columns")

    def show_loss(timing: Timing) -> None:
        show(timing, lambda _: f"chosen model's loss {race.check_loss(timing):.6f}")

    if "rq" in parts or (fusing and table == "registry"):
        names = SOLVERS if "rq" in parts else QUANTREG
        ours, solvers = solve(race, board, "rq", names, race.check_loss)
        if "rq" in parts:
            label, peers = f"rq, {table}", [x for x in solvers if x.name != "statsmodels"]
            if rivals := [x for x in solvers if x.name == "statsmodels" and x.runs]:
                with_errors = race.ours("errors")
                if lead(with_errors, rivals) < lead(ours, peers):
                    label, ours, peers = f"rq with errors, {table}", with_errors, rivals
            board.ratio(label, ours, peers, RQ_TARGETS[table])
            board.rows[-1]["conquer, approximate"] = board.smoothed
    if ols:
        board.ratio("ols, registry", *solve(race, board, "ols", ["lm.fit"], race.squared_loss), 20)
    if (fusing or exact_path) and table != "registry":
        race.write_matrix()  # the penalty is on steps
    if fusing or exact_path:
        fused = race.ours("fuse")
        show_loss(fused)
    if fusing and table == "registry":
        single_fits = [peer for peer in solvers if peer.name in QUANTREG]
        board.ratio("fuse, registry, against one fit", fused, single_fits, FUSE_TARGETS[table])
    elif fusing:
        paths = race.peers(["rqPen huber"], show_loss)
        board.ratio(
            f"fuse, {table}, against an approximate path", fused, paths, FUSE_TARGETS[table]
        )
    if exact_path:
        paths = race.peers(["rqPen fn", "rqPen br"], show_loss)
        board.ratio("fuse, survey, against an exact path", fused, paths, 10)
    if bootstrap:

        def show_errors(timing: Timing) -> None:
            show(timing, lambda _: f"median standard error {np.median(timing.answer):.3f}")

        ours = race.ours("bootstrap")
        show_errors(ours)
        board.ratio("500 bootstrap draws, survey", ours, race.peers(BOOTSTRAPS, show_errors), 10)


def scaling(folder: Path, options: argparse.Namespace, board: Scoreboard) -> None:
    most = options.rows or 1_000_000
    timings = []
    for rows in (most // 10, most):
        print(f"\nregistry: {rows:,} rows")
        race = Race(workloads.speed("registry", options.seed, rows), folder, options)
        timings.append([race.ours("rq"), race.ours("fuse")])
        for timing in timings[-1]:
            show(timing)
    for small, large in zip(*timings, strict=True):
        label = f"{small.name.split()[1]}, ten times the rows"
        if small.runs and large.runs:
            board.ceiling(f"{label}, time", large.seconds / small.seconds, 12, "×")
            board.ceiling(f"{label}, memory", large.megabytes / small.megabytes, 12, "×")
        else:
            board.wrong.append(f"{small.name} gave no answer")


def import_time(runs: int, board: Scoreboard) -> None:
    code = (
        "from time import perf_counter as now; start = now(); import pandas; between = now();"
        "import ordfuse; imported = now(); ordfuse.rq('y ~ 1', {'y': [1.0, 2.0, 3.0]});"
        "print(between - start, imported - between, now() - imported)"
    )
    times = [subprocess.check_output([sys.executable, "-c", code]).split() for _ in range(runs)]
    pandas, ours, first_fit = np.median(np.array(times, dtype=float), axis=0)
    print(f"\nimport: pandas {pandas:.3g} s, then ordfuse {ours:.2g} s.", end=" ")
    print(f"The first fit takes {first_fit:.2g} s more, to load what it needs.")
    board.ceiling("import, on top of pandas", 100 * ours / pandas, 100 / 3, "%")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    add("--tables", nargs="+", choices=list(RQ_TARGETS), default=list(RQ_TARGETS))
    add("--peers", nargs="*", help="only these packages or methods, such as quantreg, pfn, rqPen")
    add("--tau", type=float, default=0.5)
    add("--seed", type=int, default=0, help="of the simulated tables")
    add("--rows", type=int, help="of the simulated tables")
    add("--order", choices=["given", "response", "predictor"], default="given", help="of the rows")
    add("--runs", type=int, default=5)
    add("--limit", type=float, default=60, help="seconds for one run (default: 60)")
    add("--budget", type=float, default=30, help="seconds for one peer's runs (default: 30)")
    add("--full", action="store_true", help="make every run of every peer, up to --limit")
    options = parser.parse_args()
    known = {
        word for name in (*SOLVERS, *BOOTSTRAPS, "rqPen huber lm.fit") for word in name.split()
    }
    if unknown := (set(options.parts) - set(PARTS)) | (set(options.peers or ()) - known):
        parser.error(f"no such part or peer: {', '.join(sorted(unknown))}")
    return options


def race_all(options: argparse.Namespace, board: Scoreboard) -> None:
    parts = set(options.parts or PARTS)
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores;", end=" ")
    print(f"tau {options.tau}, seed {options.seed}, row order: {options.order}")
    print(f"A peer is exact if its loss is within {EXACT:g} of ours.")
    if not options.full:
        print(
            f"A peer over {FAR_SLOWER} times slower than the best exact one so far is cut off"
            f" or not repeated, and repeats stop at {options.budget:g} s a peer (see --full)."
        )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for table in options.tables:
            with if_at_hand(table):
                race = Race(workloads.speed(table, options.seed, options.rows), folder, options)
                race_table(table, race, parts, board)
        if "scaling" in parts:
            scaling(folder, options, board)
    if "import" in parts:
        import_time(options.runs, board)


def main() -> int:
    options = parse_options()
    board = Scoreboard(options.tau)
    with contextlib.redirect_stdout(sys.stderr):  # each peer's line
        race_all(options, board)
    print(markdown(board.rows), *(f"WRONG: {line}" for line in board.wrong), sep="\n")
    return 1 if board.wrong else 0


if __name__ == "__main__":
    sys.exit(main())
