"""The options keep their names and defaults, and each of their values has an effect of its own."""

import itertools

import numpy as np
import pandas as pd
import pytest

import ordfuse

ROWS = 1000
RNG = np.random.default_rng(0)
CODES = np.tile(np.arange(4), ROWS // 4)
DATA = pd.DataFrame(
    {
        "g": CODES,
        "y": 3 * (CODES >= 2) + RNG.normal(size=ROWS),
        "x": RNG.normal(size=ROWS),
        "w": RNG.integers(2, 4, ROWS),
        "site": np.arange(ROWS) // 10,
        "day": RNG.permutation(ROWS),
    }
)
LEFT_OUT = "(left out)"
WEIGHTS = [
    ("weights", [LEFT_OUT, "w"], {}),
    ("weight_kind", ["sampling", "frequency"], {"weights": "w"}),
]


def check_values(fit_with, figures, option, values):
    """The first value is the default, and no two give the same figures."""
    fits = [fit_with() if value is LEFT_OUT else fit_with(**{option: value}) for value in values]
    assert figures(fits[0]) == figures(fit_with())
    for first, second in itertools.combinations(range(len(fits)), 2):
        assert figures(fits[first]) != figures(fits[second]), (values[first], values[second])
    return fits


@pytest.mark.parametrize(
    ("option", "values", "others"),
    [
        *WEIGHTS,
        ("tau", [0.5, 0.4], {}),
        ("loss", ["quantile", "squared"], {}),
        ("penalty", ["adaptive", "lasso", "scad", "subset"], {}),
        ("select", ["ebic", "bic", "aic", "sic", "cv"], {}),
        ("lam", [LEFT_OUT, 0.05], {}),
        ("penalty_weights", [LEFT_OUT, [10, 1, 10]], {"lam": 0.05}),
        ("penalize", ["steps", "all"], {}),
        ("ties", ["spread", "exact"], {}),
        ("inference", ["unmerged", "split"], {}),
        ("seed", [0, 1], {"inference": "split"}),
        ("se", ["robust", "nid", "iid", "kernel", "bootstrap"], {}),
        ("se", ["classical", "HC0", "HC1", "HC2", "HC3"], {"loss": "squared"}),
    ],
    ids=str,
)
def test_fuse(option, values, others):
    def fit_with(**options):
        data = DATA.round({"y": 1})  # so that there are ties
        return ordfuse.fuse("y ~ g + x", data, ordinal={"g": "sorted"}, **others, **options)

    def figures(fit):
        # Numbers only: a label that repeats the option would prove nothing.
        tables = fit.effects(), fit.tidy(), fit.glance()
        return [table.select_dtypes("number").fillna(0).to_numpy().tolist() for table in tables]

    for fit in check_values(fit_with, figures, option, values):
        effects = fit.effects()
        assert " ".join(effects) == "predictor level group n effect unmerged conf_low conf_high"
        np.testing.assert_allclose(effects.effect, [0, 0, 3, 3], atol=0.35)


@pytest.mark.parametrize(
    ("call", "option", "values", "others"),
    [
        *((call, *each) for call in ("rq", "ols") for each in WEIGHTS),
        *((call, "cluster", [LEFT_OUT, "site"], {}) for call in ("rq", "ols")),
        ("rq", "se", ["robust", "nid", "iid", "kernel", "bootstrap"], {}),
        ("rq", "draws", [500, 200], {"se": "bootstrap"}),
        ("rq", "seed", [0, 1], {"se": "bootstrap"}),
        ("ols", "se", ["classical", "HC0", "HC1", "HC2", "HC3", "HAC"], {}),
        ("ols", "time", [LEFT_OUT, "day"], {"se": "HAC"}),
        ("ols", "lags", [6, 2], {"se": "HAC"}),
    ],
    ids=str,
)
def test_a_regression(call, option, values, others):
    def fit_with(**options):
        return getattr(ordfuse, call)("y ~ g + x", DATA, bins={"g": [2]}, **others, **options)

    for fit in check_values(fit_with, lambda fit: fit.se.tolist(), option, values):
        columns = "term estimate std_error statistic p_value conf_low conf_high"
        assert " ".join(fit.tidy()) == columns
        np.testing.assert_allclose(fit.coef, [0, 3, 0], atol=0.2)
        # Two equal groups with standard normal errors; a median's variance is π/2 times a mean's.
        variance = 4 / fit.nobs * (np.pi / 2 if call == "rq" else 1)
        assert fit.se.iloc[1] == pytest.approx(variance**0.5, rel=0.25)
        predicted = fit.predict(DATA, interval="observation")
        assert " ".join(predicted) == "fit lower upper extrapolated"
        inside = DATA.y.between(predicted.lower, predicted.upper)
        assert inside.mean() == pytest.approx(0.95, abs=0.02)


def test_every_method_reaches_one_optimum_and_no_other_is_taken():
    """A method leaves no trace in a result, so only the refusal shows that the option is read."""
    fits = [ordfuse.rq("y ~ g + x", DATA, method=x) for x in ("auto", "simplex", "interior")]
    np.testing.assert_allclose([fit.coef for fit in fits], [fits[0].coef] * 3, atol=1e-10)
    with pytest.raises(ordfuse.OrdfuseError, match="'auto', 'simplex', 'interior'"):
        ordfuse.rq("y ~ g + x", DATA, method="br")
