"""Least squares on awkward input: scale, aliasing, weights and too little information."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import ordfuse
from ordfuse import OrdfuseError

FORMULA = "y ~ x + z + g"


def draw(rows=300, seed=0):
    """`x` is on a binary grid, so that adding 1e9 to it rounds nothing."""
    rng = np.random.default_rng(seed)
    x, z = np.round(rng.normal(size=rows) * 1024) / 1024, rng.normal(size=rows)
    g = rng.integers(0, 4, rows)
    return pd.DataFrame(
        {
            "y": np.round((1 + x - z + g + rng.normal(size=rows)) * 1024) / 1024,
            "x": x,
            "z": z,
            "g": np.array(list("abcd"))[g],
            "w": rng.integers(0, 4, rows),
            "site": rng.integers(0, 25, rows),
            "t": np.arange(rows),
        }
    )


def assert_same_checks(one, other, rtol=1e-8):
    assert_frame_equal(one.term_tests(), other.term_tests(), rtol=rtol)
    assert_frame_equal(one.diagnostics().tests, other.diagnostics().tests, rtol=rtol)
    assert_frame_equal(one.diagnostics().collinearity, other.diagnostics().collinearity, rtol=rtol)


@pytest.mark.parametrize("rows", [300, 30_000])
@pytest.mark.parametrize("se", ["classical", "HC3"])
@pytest.mark.parametrize(
    ("column", "scale", "shift"),
    [(name, *change) for name in "xy" for change in [(1e-12, 0), (1e14, 0), (1, 1e9)]],
)
def test_units_change_no_test(column, scale, shift, se, rows):
    data = draw(rows)
    moved = data.assign(**{column: data[column] * scale + shift})
    plain, fit = (ordfuse.ols(FORMULA, table, se=se) for table in (data, moved))
    unit = scale if column == "y" else 1 / scale
    assert_allclose(fit.coef["x"], plain.coef["x"] * unit, rtol=1e-10)
    assert_allclose(fit.se["x"], plain.se["x"] * unit, rtol=1e-6)
    assert_same_checks(fit, plain, rtol=1e-4)

    expected, found = plain.predict(data, "mean"), fit.predict(moved, "mean")
    width = (expected["upper"] - expected["lower"]) * (scale if column == "y" else 1)
    assert_allclose(found["upper"] - found["lower"], width, rtol=1e-4)
    assert not found["extrapolated"].any()


@pytest.mark.parametrize("rows", [300, 30_000])
@pytest.mark.parametrize(
    ("extra", "aliased"),
    [
        (lambda d: d["x"], "extra"),
        (lambda d: 0.1 * d["x"] - 3 * d["z"] + 7, "extra"),
        (lambda d: d["z"] + 1e9, "extra"),
        (lambda d: np.where(d["t"] % 2, 0.3, 0.1 + 0.2), "extra"),
        (lambda d: d["x"] * 0, "extra"),
        (lambda d: np.where(d["g"] < "c", "early", "late"), "extra[late]"),
    ],
)
def test_the_later_term_is_aliased(extra, aliased, rows):
    data = draw(rows).assign(extra=extra)
    plain, fit = (ordfuse.ols(f, data, se="HC2") for f in (FORMULA, f"{FORMULA} + extra"))
    table = fit.tidy().set_index("term")
    assert table.loc[aliased].isna().all()
    assert_frame_equal(table.drop(aliased), plain.tidy().set_index("term"), rtol=1e-8)
    assert_frame_equal(fit.glance(), plain.glance(), rtol=1e-8)
    assert f"without an estimate: '{aliased}'" in fit.summary()
    assert not fit.predict(data, "mean")["extrapolated"].any()


def test_a_nearly_repeated_column_is_kept_with_all_its_digits():
    data = draw(30_000)
    data["near"] = data["x"] + 1e-7 * data["z"]
    plain, fit = ordfuse.ols("y ~ x + z", data), ordfuse.ols("y ~ x + near", data)
    assert_allclose(fit.coef["near"] * 1e-7, plain.coef["z"], rtol=1e-8)
    assert_allclose(fit.se["near"] * 1e-7, plain.se["z"], rtol=1e-7)


def test_a_factor_stands_in_for_the_intercept():
    data = draw().assign(x=lambda d: d["x"] + 1e9, is_a=lambda d: (d["g"] == "a") * 1.0)
    expected = ordfuse.ols("y ~ x + g", data).fitted
    assert_allclose(ordfuse.ols("y ~ 0 + x + g", data).fitted, expected, atol=1e-5)
    repeated = ordfuse.ols("y ~ 0 + is_a + z + g", data)
    assert list(repeated.coef.index[repeated.coef.isna()]) == ["g[a]"]
    assert_allclose(repeated.fitted, ordfuse.ols("y ~ z + g", data).fitted, atol=1e-10)


@pytest.mark.parametrize(
    "options",
    [{}, {"se": "HC1"}, {"se": "HC3"}, {"cluster": "site"}, {"se": "HAC"}],
    ids=str,
)
def test_frequency_weights_are_repeated_rows(options):
    data = draw()
    repeated = ordfuse.ols(FORMULA, data.loc[data.index.repeat(data["w"])], time="t", **options)
    fit = ordfuse.ols(FORMULA, data, weights="w", weight_kind="frequency", time="t", **options)
    assert_frame_equal(fit.tidy(), repeated.tidy(), rtol=1e-8)
    assert_frame_equal(fit.glance(), repeated.glance(), rtol=1e-8)
    assert_same_checks(fit, repeated)
    rows = repeated.diagnostics().rows
    assert_frame_equal(fit.diagnostics().rows.loc[rows.index], rows, rtol=1e-8)


def test_sampling_weights_have_no_scale_and_default_to_a_sandwich():
    data, formula = ordfuse.datasets.load("nhefs"), "sbp ~ age + bmi + education"
    data["survey_weight"] = np.random.default_rng(0).lognormal(10, 0.8, len(data))
    data.loc[::9, "survey_weight"] = 0
    smaller = data.assign(survey_weight=data["survey_weight"] / 1000)[data["survey_weight"] > 0]
    fit = ordfuse.ols(formula, data, weights="survey_weight")
    other = ordfuse.ols(formula, smaller, weights="survey_weight", se="HC1")
    assert_frame_equal(fit.tidy(), other.tidy(), rtol=1e-8)
    assert_same_checks(fit, other)
    assert_frame_equal(*(each.predict(data.head(), "observation") for each in (fit, other)))


def test_intercept_only():
    data = draw()
    fit = ordfuse.ols("y ~ 1", data)
    assert_allclose([fit.coef.item(), fit.se.item()], [data["y"].mean(), data["y"].sem()])
    assert fit.glance().loc[0, "r_squared"] == 0
    assert fit.findings() == []
    assert fit.term_tests().empty
    assert "Condition number 1.000" in fit.diagnostics().summary()


@pytest.mark.parametrize("rows", [30, 30_000])
@pytest.mark.parametrize("se", ["classical", "HC3"])
def test_constant_response_and_perfect_fit_say_so(rows, se):
    data = draw(rows)
    constant = ordfuse.ols(FORMULA, data.assign(y=0.1), se=se)
    assert_allclose(constant.coef, [0.1, 0, 0, 0, 0, 0], atol=1e-15)
    assert np.isnan(constant.glance().loc[0, "r_squared"])
    assert "The response is constant" in constant.summary()

    perfect = ordfuse.ols(FORMULA, data.assign(y=0.3 + 0.7 * data["z"]), se=se)
    assert (perfect.loss, perfect.glance().loc[0, "r_squared"]) == (0, 1)
    assert (perfect.se == 0).all()
    assert perfect.tidy()["p_value"].isna().all()
    assert "The fit is exact" in perfect.summary()


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        (1, {}, "no spare degrees of freedom"),
        (3, {}, "no spare degrees of freedom"),
        (3, {"se": "HC3"}, "no spare degrees of freedom"),
        (50, {"cluster": "one"}, "one cluster of 'one'"),
        (50, {"se": "HAC", "time": "one"}, "too few for Newey-West"),
    ],
)
def test_estimates_remain_where_standard_errors_cannot(rows, options, reason, tmp_path):
    data = draw(rows).assign(one=1)
    fit = ordfuse.ols("y ~ x + z", data, **options)
    design = np.column_stack([np.ones(rows), data["x"], data["z"]])
    assert_allclose(fit.predict(data), design @ np.linalg.lstsq(design, data["y"], rcond=None)[0])
    for ask in (lambda: fit.se, lambda: fit.cov, fit.tidy, lambda: fit.predict(data, "mean")):
        with pytest.raises(OrdfuseError, match=reason):
            ask()
    assert reason in fit.summary()
    assert ("a coefficient for every row" in fit.summary()) == (rows <= 3)
    fit.save(tmp_path / "model.json")
    assert reason in ordfuse.load(tmp_path / "model.json").summary()


@pytest.mark.parametrize("se", ["HC0", "HC3"])
def test_a_level_with_one_row_gets_no_tiny_robust_error(se):
    data = draw()
    data.loc[5, "g"] = "e"
    classical, fit = ordfuse.ols(FORMULA, data), ordfuse.ols(FORMULA, data, se=se)
    assert_allclose(fit.se["g[e]"], classical.se["g[e]"], rtol=0.02)
    row = fit.diagnostics().rows.loc[5]
    assert row["leverage"] == 1
    assert row[["studentized", "cooks_distance"]].isna().all()
    assert [(each.kind, each.rows) for each in fit.findings()] == [("leverage", (5,))]


def test_clusters_that_are_the_levels_give_no_standard_error_of_zero():
    fit = ordfuse.ols("y ~ g", draw(), cluster="g")
    assert fit.se.isna().all()
    assert fit.term_tests()["p_value"].isna().all()
    assert "lies within one cluster" in fit.summary()


def test_more_restrictions_than_clusters_give_no_test():
    fit = ordfuse.ols(FORMULA, draw().assign(site=lambda d: d["site"] % 3), cluster="site")
    with pytest.warns(UserWarning, match="too few clusters to test g"):
        assert list(fit.term_tests()["p_value"].isna()) == [False, False, True]
    assert "Only 3 clusters" in fit.summary()


def test_nested_fits_may_be_coded_differently():
    data = draw().assign(late=lambda d: d["g"] > "b")
    larger, smaller = ordfuse.ols(FORMULA, data), ordfuse.ols("y ~ I(x - z) + late", data)
    expected = (smaller.loss - larger.loss) / 3 / (larger.loss / (300 - 6))
    assert_allclose(smaller.test_against(larger).loc[0, ["df", "statistic"]], [3, expected])
    robust = ordfuse.ols(FORMULA, data, se="HC3")
    dropped = robust.test_against(ordfuse.ols("y ~ x + z", data))
    assert_allclose(dropped["statistic"], robust.term_tests()["statistic"].iloc[-1])
    with pytest.raises(OrdfuseError, match="not a smaller model nested"):
        larger.test_against(ordfuse.ols("y ~ t", data))
    with pytest.raises(OrdfuseError, match="same rows"):
        larger.test_against(ordfuse.ols("y ~ x", data.iloc[1:]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"se": "robust"}, "Choose from 'classical'"),
        ({"se": "classical", "cluster": "site"}, "does not go with cluster"),
        ({"lags": 2}, "se='HAC'"),
        ({"se": "HAC", "lags": -1}, "whole number"),
    ],
)
def test_options_that_make_no_sense(options, message):
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.ols(FORMULA, draw(), **options)


def test_saved_and_pickled_fits_behave_alike(tmp_path):
    data = draw().set_index(pd.Index([f"patient {row}" for row in range(300)]))
    data.loc["patient 7", "y"] = 1e4
    fit = ordfuse.ols(FORMULA, data, cluster="site")
    assert "patient 7" in fit.summary()
    fit.save(path := tmp_path / "model.json")
    assert "patient" not in path.read_text()
    loaded, unpickled = ordfuse.load(path), pickle.loads(pickle.dumps(fit))
    for copy in (loaded, unpickled):
        expected = fit.predict(data, "observation")
        assert_frame_equal(copy.predict(data, "observation"), expected, check_exact=True)
        assert_frame_equal(copy.tidy(), fit.tidy(), check_exact=True)
        assert "1 outlier" in copy.summary()
    assert_frame_equal(unpickled.diagnostics().rows, fit.diagnostics().rows)
    with pytest.raises(OrdfuseError, match="none of the fitted rows"):
        loaded.diagnostics()
