"""The options keep their names, and each finds the planted answer."""

import numpy as np
import pandas as pd
import pytest

import ordfuse

CODES = np.tile(np.arange(4), 250)
NOISE = np.random.default_rng(0).normal(size=1000)
DATA = pd.DataFrame(
    {"g": CODES, "y": 3 * (CODES >= 2) + NOISE, "w": 2, "site": np.arange(1000) // 10}
).assign(day=range(1000))
SHARED = [{"weights": "w"}, {"weights": "w", "weight_kind": "frequency"}]


def each(option, values):
    return [{option: value} for value in values.split()]


@pytest.mark.parametrize(
    "options",
    [
        *SHARED,
        *each("loss", "quantile squared"),
        *each("penalty", "adaptive lasso scad subset"),
        *each("select", "ebic bic sic"),
        *each("penalize", "steps all"),
        *each("ties", "spread exact"),
        *each("inference", "unmerged split"),
        {"lam": 0.05, "penalty_weights": [10, 1, 10]},
        {"monotone": {"g": "increasing"}},
    ],
    ids=str,
)
def test_fuse(options):
    fit = ordfuse.fuse("y ~ g", DATA, ordinal={"g": "sorted"}, **options)
    assert fit.groups == {"g": [[0, 1], [2, 3]]}
    effects = fit.effects()
    assert " ".join(effects) == "predictor level group n effect unmerged conf_low conf_high"
    np.testing.assert_allclose(effects.effect, [0, 0, 3, 3], atol=0.3)


@pytest.mark.parametrize(
    ("call", "options"),
    [
        *(("rq", x) for x in each("method", "auto simplex interior")),
        *(("rq", x) for x in each("se", "robust nid iid kernel bootstrap")),
        *(("ols", x) for x in each("se", "classical HC0 HC1 HC2 HC3")),
        ("ols", {"se": "HAC", "time": "day"}),
        *((call, x) for call in ("rq", "ols") for x in [*SHARED, {"cluster": "site"}]),
    ],
    ids=str,
)
def test_a_regression(call, options):
    fit = getattr(ordfuse, call)("y ~ g", DATA, bins={"g": [2]}, **options)
    assert " ".join(fit.tidy()) == "term estimate std_error statistic p_value conf_low conf_high"
    np.testing.assert_allclose(fit.coef, [0, 3], atol=0.2)
    # Two equal groups with standard normal errors; a median's variance is π/2 times a mean's.
    variance = 4 / fit.nobs * (np.pi / 2 if call == "rq" else 1)
    assert fit.se.iloc[1] == pytest.approx(variance**0.5, rel=0.25)
    predicted = fit.predict(DATA, interval="observation")
    assert " ".join(predicted) == "fit lower upper extrapolated"
    assert DATA.y.between(predicted.lower, predicted.upper).mean() == pytest.approx(0.95, abs=0.02)
