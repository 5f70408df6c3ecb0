"""What the summary says, when it stays quiet, and what predictions are flagged."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordfuse
import real_tables
from ordfuse import OrdfuseError


def clean(rows, seed):
    rng = np.random.default_rng(seed)
    x, z, g = rng.normal(size=rows), rng.uniform(size=rows), rng.permutation(rows) % 3
    data = pd.DataFrame({"x": x, "z": z, "g": pd.Categorical(g), "t": np.arange(rows)})
    data["noise"], data["w"] = rng.normal(size=rows), rng.lognormal(0, 0.7, rows)
    return data.assign(y=2 * x + z + g + data["noise"])


def kinds(data, formula="y ~ x + z + g", **options):
    return [finding.kind for finding in ordfuse.ols(formula, data, **options).findings()]


@pytest.mark.parametrize(
    ("number", "expected"),
    [(1, []), (2, [("curvature", ())]), (3, [("outlier", (2,))]), (4, [("leverage", (7,))])],
)
def test_anscombe(number, expected):
    fit = ordfuse.ols(f"y{number} ~ x{number}", real_tables.plain("anscombe"))
    assert [(finding.kind, finding.rows) for finding in fit.findings()] == expected
    named = [word for word in ("curvature", "outlier", "leverage") if word in str(fit).lower()]
    assert named == [kind for kind, _ in expected]


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("rows", [15, 60, 1000])
def test_clean_data_rarely_raise_a_finding(rows, weights):
    alarms = [bool(kinds(clean(rows, seed), time="t", weights=weights)) for seed in range(150)]
    assert np.mean(alarms) <= 0.1


def test_each_fault_is_named_until_its_remedy_is_applied():
    data = clean(1000, 0)
    curved = data.assign(y=data["y"] + 0.5 * data["x"] ** 2)
    assert "curvature" in kinds(curved)
    assert kinds(curved, "y ~ x + I(x**2) + z + g") == []

    fanned = data.assign(y=data["y"] + data["noise"] * data["z"])
    assert kinds(fanned) == ["unequal variance"]
    assert kinds(fanned, se="HC3") == []

    drifting = data.assign(y=data["y"] + data["noise"].shift(fill_value=0)).sample(
        frac=1, random_state=0
    )
    assert kinds(drifting, time="t") == ["serial dependence"]
    assert kinds(drifting, time="t", se="HAC") == []

    assert kinds(data.assign(twin=data["x"] + data["w"] / 20), "y ~ x + twin")[-1] == "collinearity"
    assert kinds(data.assign(y=data["y"] + 20 * (data["t"] % 7 == 0))) == ["normality"]
    data.loc[3, ["x", "y"]] = [60, 120]
    assert kinds(data) == ["leverage"]


def test_an_outlier_is_not_taken_for_curvature():
    data = clean(100, 0)
    data.loc[data["y"].idxmax(), "y"] = 1000
    fit = ordfuse.ols("y ~ x + z + g", data)
    assert fit.diagnostics().tests.set_index("test").loc["RESET", "p_value"] < 0.001
    assert "curvature" not in kinds(data)
    assert "outlier" in kinds(data)


def test_a_sorted_file_is_not_a_time_series():
    assert kinds(clean(500, 0).sort_values("noise")) == []


def test_tiny_departures_in_many_rows_are_not_reported():
    data = clean(300_000, 0)
    data["y"] += 0.02 * data["x"] ** 2 + 0.05 * data["noise"] * data["z"]
    data["y"] += 0.03 * data["noise"] ** 2 + 0.02 * data["noise"].shift(fill_value=0)
    data.loc[0, "y"] += 10
    diagnostics = ordfuse.ols("y ~ x + z + g", data, time="t").diagnostics()
    assert (diagnostics.tests["p_value"].dropna() < 1e-6).sum() == 4
    assert diagnostics.findings == []


def test_influence_equals_refitting_without_the_row():
    data = clean(40, 1)
    fit = ordfuse.ols("y ~ x + g", data)
    changes = fit.diagnostics().dfbetas(most_influential=3)
    assert list(changes.index) == list(fit.diagnostics().rows["cooks_distance"].nlargest(3).index)
    for row, change in changes.iterrows():
        without = ordfuse.ols("y ~ x + g", data.drop(row))
        scale = fit.se / fit.glance().loc[0, "sigma"] * without.glance().loc[0, "sigma"]
        assert_allclose(change, (fit.coef - without.coef) / scale)


def test_the_worked_example():
    """n = 50, s = 2, a mean of 10 and Sxx = 200, at x = 12."""
    x = 10 + 2 * np.tile([-1.0, 1.0], 25)
    noise = np.append(np.tile([2.0, 2.0, -2.0, -2.0], 12), [0, 0])
    fit, new = ordfuse.ols("y ~ x", pd.DataFrame({"x": x, "y": 3 * x + noise})), {"x": [12.0]}
    for interval, half_width in [("mean", 0.80), ("observation", 4.10)]:
        row = fit.predict(pd.DataFrame(new), interval).iloc[0]
        assert row["upper"] - row["fit"] == pytest.approx(half_width, abs=0.005)
    with pytest.raises(OrdfuseError, match="'mean', 'observation'"):
        fit.predict(pd.DataFrame(new), "confidence")
    with pytest.raises(OrdfuseError, match="between 0 and 1"):
        fit.predict(pd.DataFrame(new), "mean", level=95)


@pytest.mark.parametrize("spread", [0.3, 0])
def test_extrapolation_inside_every_range_is_flagged(spread):
    data = clean(200, 0)
    fit = ordfuse.ols("y ~ x + twin", data.assign(twin=data["x"] + spread * data["z"]))
    new = pd.DataFrame({"x": [1, 1, 9, np.nan], "twin": [1 + spread / 2, -1, 9, 0]}, index=[4] * 4)
    found = fit.predict(new, "mean")
    assert list(found["extrapolated"]) == [False, True, True, False]
    assert list(found["fit"].isna()) == [False, False, False, True]
    assert found.index.equals(new.index)
