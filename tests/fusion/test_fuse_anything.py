"""Awkward little tables under every method: a finite answer or an error that we worded."""

import os

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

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


def separable(table):
    """Whether some direction of the unmerged model moves no row away from its own outcome."""
    design = pd.get_dummies(table[["a", "b", "g"]]).assign(x=table.x / table.x.abs().max())
    signed = design.to_numpy(float) * np.where(table.y, 1, -1)[:, None]
    return linprog(-signed.sum(axis=0), -signed, np.zeros(len(table)), bounds=(-1, 1)).fun < -1e-6


def fair_refusals(table, options):
    """The reasons that this table really gives."""
    logistic = options.get("loss") == "logistic"
    # Rows fall into folds by chance, so a few more than ten can leave one empty.
    if options.get("select") == "cv" and len(table) < 30:
        yield "enough rows"
    if logistic and table.y.nunique() == 1:
        yield "two values"
    if logistic and separable(table):
        yield from ("only one outcome", "Separation")


@pytest.mark.parametrize("seed", range(int(os.environ.get("ORDFUSE_AWKWARD_TABLES", 180))))
def test_an_awkward_table_gets_an_answer_or_a_true_reason(seed):
    table, options = awkward(seed)
    counted = table[table.w > 0] if "weights" in options else table
    try:
        fit = ordfuse.fuse("y ~ a + b + g + x", table, **options)
    except ordfuse.OrdfuseError as error:
        assert any(reason in str(error) for reason in fair_refusals(counted, options))
        return
    assert np.isfinite(fit.fitted[counted.index]).all()
    for name in "ab":
        present = sorted(set(counted[name]))
        assert [x for group in fit.groups[name] for x in group if x in present] == present
    nobs = table.w.sum() if options.get("weight_kind") == "frequency" else len(counted)
    assert f"{nobs:,} row" in fit.summary()
    if options.get("loss") == "squared" or "tau" in options:
        assert_between_the_extremes(fit, table, options)
    if options.get("penalty") != "subset":
        assert np.isfinite(fit.penalized.objective)
        assert fit.path.lam.is_monotonic_decreasing


def assert_between_the_extremes(fit, table, options):
    """No grouping fits better than all levels do, nor any optimum worse than a constant."""
    shared = {key: options[key] for key in ("tau", "weights", "weight_kind") if key in options}
    regress = ordfuse.rq if "tau" in options else ordfuse.ols
    full, constant = (regress(x, table, **shared).loss for x in ("y ~ a + b + g + x", "y ~ 1"))
    slack = 1e-7 * constant + 1e-12 * table.y.abs().max()
    assert fit.loss >= full - slack
    # A fit to a spread response is no optimum for the response as given.
    if "tau" not in options or table.y.is_unique or options.get("ties") == "exact":
        assert fit.loss <= constant + slack
