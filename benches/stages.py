"""What each stage and special case of the selection earns, by turning it off.

    python benches/stages.py [--draws 300] [--first-seed 0] [NAME ...]

Each is tried on the studies where it should matter most. A cell is the percent of draws with
exactly the true groups, then the engine's milliseconds for a fit: with everything, then without it.
"""

import argparse
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

import workloads
from ordfuse import _core
from ordfuse.api.settings import prepare
from ordfuse.errors import OrdfuseError
from ordfuse.results.fitted import for_engine
from recovery import is_right
from workloads import Workload

SQUARED, LOGISTIC = {"loss": "squared"}, {"loss": "logistic"}
SUBSET = {"loss": "squared", "penalty": "subset"}


def absurd(seed: int) -> Workload:
    """One response is a missing code that was never declared."""
    draw = workloads.study("normal", seed)
    draw.frame.loc[0, "y"] = 1e20
    return draw


def separated(seed: int) -> Workload:
    """Yes or no, with a rare top level in which nobody says no."""
    draw, rng = workloads.study("normal", seed), np.random.default_rng(seed)
    frame = draw.frame
    linear = sum(np.r_[0, x.cumsum()][frame[name].cat.codes] for name, x in draw.true_steps.items())
    frame["y"] = 2 * (linear - linear.mean()) + rng.logistic(size=len(frame)) > 0
    frame["region"] = frame["region"].clip(upper=5)
    frame.loc[frame.index[frame["y"]][:2], "region"] = 6
    return draw


def repeated(seed: int) -> Workload:
    """The last predictor is there twice, so that its steps are collinear."""
    draw = workloads.study("normal", seed)
    return Workload(
        draw.frame.assign(again=draw.frame["bmi"]), draw.true_steps | {"again": np.zeros(5)}
    )


STUDIES: dict[str, Callable[[int], Workload]] = {
    "scarce": workloads.scarce, "absurd": absurd, "separated": separated, "repeated": repeated,
}  # fmt: skip

# The change to rust/tuning.rs, and the studies with their options.
TRIALS: dict[str, tuple[dict[str, Any], list[tuple[str, dict[str, Any]]]]] = {
    "screen": ({"shortlist": 0}, [("normal", {}), ("small", {}), ("scarce", {})]),
    "walk": (
        {"skip": ["walk"]},
        [
            *((x, {}) for x in ("normal", "small", "cauchy", "zeros", "scarce")),
            ("separated", LOGISTIC),
            ("scarce", SQUARED),
        ],
    ),
    "polish": ({"skip": ["polish"]}, [("normal", {}), ("small", {}), ("cauchy", {})]),
    "recalibrate": ({"skip": ["recalibrate"]}, [("scarce", {})]),
    "confirm": ({"skip": ["confirm"]}, [("uneven", {}), ("stray", {}), ("zeros", {})]),
    "prove": ({"skip": ["prove"]}, [("small", SUBSET), ("weak", SUBSET)]),
    "thin groups": ({"rows_beyond": 0}, [("stray", {}), ("stray", {"tau": 0.9})]),
    "point masses": ({"point_masses": False}, [("zeros", {})]),
    "absurd responses": ({"wild": 1e300}, [("absurd", {})]),
    "scarce rows": ({"rows_per_column": 0}, [("scarce", {}), ("scarce", SQUARED)]),
    "diverging pilot": ({"diverging_price": 0}, [("separated", LOGISTIC)]),
    "collinear pilot": ({"collinear_price": 0}, [("repeated", {}), ("repeated", SQUARED)]),
}


def outcome(
    study: str, seed: int, options: dict[str, Any], tuning: dict[str, Any]
) -> tuple[bool, float]:
    draw = STUDIES[study](seed) if study in STUDIES else workloads.study(study, seed)
    frame, (settings,), _ = prepare("fuse", draw.formula, draw.frame, options)
    engine, by_name = frame.engine, for_engine(frame.spec, settings) | {"tuning": tuning}
    started = time.process_time()
    try:
        ((_, _, refit),) = _core.fuse(engine, None, [by_name])
    except (_core.Refusal, OrdfuseError):
        return False, time.process_time() - started
    seconds = time.process_time() - started
    terms = zip(frame.spec.terms, refit.groups(), strict=True)
    return is_right(
        {term.name: np.diff(codes) != 0 for term, codes in terms}, draw.true_steps
    ), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(TRIALS))
    parser.add_argument("--draws", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.draws)

    def cell(study: str, options: dict[str, Any], tuning: dict[str, Any]) -> str:
        right, seconds = np.mean([outcome(study, seed, options, tuning) for seed in seeds], axis=0)
        return f"{right:6.1%} {1e3 * seconds:7.1f} ms"

    with_all = cache(lambda study, options: cell(study, dict(options), {}))
    for name in given.names or TRIALS:
        tuning, studies = TRIALS[name]
        for study, options in studies:
            both = with_all(study, tuple(options.items())), cell(study, options, tuning)
            label = " ".join([study, *map(str, options.values())])
            print(f"{name:18}{label:24}{both[0]}   {both[1]}", flush=True)


if __name__ == "__main__":
    main()
