"""Awkward little tables under every method: a finite answer or an error that we worded."""

import os

import numpy as np
import pandas as pd
import pytest

import ordfuse

METHODS = [
    {},
    {"select": "sic"},
    {"select": "cv"},
    {"select": "aic", "penalize": "all"},
    {"penalty": "lasso", "lam": 0.01},
    {"lam": 0.0},
    {"penalty": "scad"},
    {"penalty": "subset"},
    {"ties": "exact"},
    {"monotone": {"a": "increasing"}},
    {"merge_nominal": ["g"]},
    {"loss": "squared"},
    {"loss": "squared", "penalty": "ridge"},
    {"loss": "squared", "penalty": "scad", "monotone": {"b": "decreasing"}},
    {"loss": "squared", "penalty": "subset", "merge_nominal": ["g"]},
    {"loss": "logistic"},
    {"loss": "logistic", "penalty": "ridge"},
    {"loss": "logistic", "select": "cv"},
]
REFUSALS = "two values|only one outcome|Separation|enough rows for"


def awkward(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([3, 8, 20, 60, 400, 3_000]))
    a, b, g = (
        rng.choice(5, rows, p=rng.dirichlet(np.full(5, rng.choice([0.3, 9])))) for _ in "abg"
    )
    b = a if rng.random() < 0.1 else b
    x = rng.normal(size=rows) * 10.0 ** rng.choice([0, 0, -12, 14])
    signal, noise = (a > 1) * rng.choice([0.0, 1, 30]) + (g == 2), rng.standard_t(2, rows)
    responses = [
        signal + noise,
        np.round(signal + noise),
        np.maximum(signal + noise - 1, 0),
        signal,
    ]
    options = dict(METHODS[seed % len(METHODS)])
    y = responses[rng.integers(4)] * 10.0 ** rng.choice([0, 0, -12, 14])
    if options.get("loss") == "logistic":
        y = signal + noise > 0.5
    elif "loss" not in options:
        options["tau"] = rng.choice([0.5, 0.5, 0.02, 0.9])
    if kind := [None, "frequency", "sampling"][rng.integers(3)]:
        options |= {"weights": "w", "weight_kind": kind}
    table = pd.DataFrame({"y": y, "x": x, "w": np.r_[1, rng.integers(0, 5, rows - 1)]})
    table["g"] = pd.Categorical(g)
    table["a"], table["b"] = (pd.Categorical(codes, ordered=True) for codes in (a, b))
    return table, options


@pytest.mark.parametrize("seed", range(int(os.environ.get("ORDFUSE_AWKWARD_TABLES", 180))))
def test_an_awkward_table_gets_an_answer_or_a_reason(seed):
    table, options = awkward(seed)
    try:
        fit = ordfuse.fuse("y ~ a + b + g + x", table, **options)
    except ordfuse.OrdfuseError as error:
        with pytest.raises(ordfuse.OrdfuseError, match=REFUSALS):
            raise error
        return
    assert np.isfinite(fit.fitted[table.w > 0]).all()
    assert "a" in str(fit)
    if options.get("penalty") != "subset":
        assert np.isfinite(fit.penalized.objective)
        assert fit.path.lam.is_monotonic_decreasing
