"""What each stage and special case of the selection earns, by turning it off.

    python benches/stages.py [--draws 300] [--seed 0] [--only NAME]

Each is tried on the studies where it should matter most. The columns give the share of draws with
exactly the true groups, with it and without; the shares in which the groups and λ change; and the
engine's time without it, over that with it.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import realistic
import workloads
from ordfuse import _core
from ordfuse.api.settings import prepare
from ordfuse.errors import OrdfuseError
from ordfuse.results.steering import for_engine
from recovery import is_right
from running import Line, run
from workloads import Workload

SQUARED, LOGISTIC, LASSO = {"loss": "squared"}, {"loss": "logistic"}, {"penalty": "lasso"}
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


STUDIES: dict[str, Callable[[int], Any]] = {
    "scarce": partial(workloads.scarce, rows=100, predictors=20, real=8),
    "crowded": partial(workloads.scarce, rows=100, predictors=20, real=12),
    "correlated": partial(realistic.study, "correlated"),
    "large": partial(workloads.speed, "registry", rows=10_000),
    "absurd": absurd,
    "separated": separated,
    "repeated": repeated,
}

# The change to rust/tuning.rs, and the studies with their options.
TRIALS: dict[str, tuple[dict[str, Any], list[tuple[str, dict[str, Any]]]]] = {
    "screen": ({"shortlist": 0}, [("normal", {}), ("large", {})]),
    "polish": (
        {"skip": ["polish"]},
        [("small", {}), ("correlated", {}), ("normal", LASSO), ("scarce", SQUARED)],
    ),
    "confirm": ({"skip": ["confirm"]}, [("uneven", {}), ("stray", {})]),
    "prove": ({"skip": ["prove"]}, [("small", SUBSET), ("weak", SUBSET)]),
    "thin groups": ({"rows_beyond": 0}, [("stray", {"tau": 0.9})]),
    "point masses": ({"point_masses": False}, [("zeros", {})]),
    "absurd responses": ({"wild": 1e300}, [("absurd", {})]),
    "scarce rows": ({"rows_per_column": 0}, [("scarce", {}), ("scarce", SQUARED)]),
    "diverging pilot": ({"diverging_price": 0}, [("separated", LOGISTIC)]),
    "collinear pilot": ({"collinear_price": 0}, [("repeated", {}), ("repeated", SQUARED)]),
}


def outcome(draw: Any, options: dict[str, Any], tuning: dict[str, Any]) -> dict[str, Any]:
    frame, (settings,), _ = prepare("fuse", draw.formula, draw.frame, options | {"select": "ebic"})
    engine, by_name = frame.engine, for_engine(frame.spec, settings) | {"tuning": tuning}
    started = time.process_time()
    try:
        ((selection, *_, refit),) = _core.fuse(engine, None, [by_name])
    except (_core.Refusal, OrdfuseError):
        return {"right": False, "ms": np.nan, "groups": "", "lam": ""}
    ms, groups = 1e3 * (time.process_time() - started), refit.groups()
    kept = {x.name: np.diff(codes) != 0 for x, codes in zip(frame.spec.terms, groups, strict=True)}
    right = is_right(kept, draw.true_steps)
    return {"right": right, "ms": ms, "groups": str(groups), "lam": str(selection["lam"])}


def trial(study: str, options: dict[str, Any], tuning: dict[str, Any], seeds: range) -> dict:
    make = STUDIES.get(study, partial(workloads.study, study))
    pairs = [(outcome(x, options, {}), outcome(x, options, tuning)) for x in map(make, seeds)]
    on, off = (pd.DataFrame(side) for side in zip(*pairs, strict=True))
    changed = (on[["groups", "lam"]] != off[["groups", "lam"]]).mean()
    return {
        "with": 100 * on["right"].mean(),
        "without": 100 * off["right"].mean(),
        "groups change": 100 * changed["groups"],
        "λ changes": 100 * changed["lam"],
        "time": f"{off['ms'].mean() / on['ms'].mean():.2f}",
    }


def stages(seeds: range, only: str) -> Iterator[Line]:
    for name, (tuning, studies) in TRIALS.items():
        for study, options in studies if only in name else ():
            label = ", ".join([study, *map(str, options.values())])
            yield {"turned off": name, "study": label} | trial(study, options, tuning, seeds), True


if __name__ == "__main__":
    sys.exit(run({"stages": stages}, __doc__, draws=300))
