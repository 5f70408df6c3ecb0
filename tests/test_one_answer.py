"""Two ways to ask one question get one answer, and the default is never a useless one."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import ordfuse
import realistic
from ordfuse import OrdfuseError


def table(rows=1500):
    rng = np.random.default_rng(0)
    codes, x = rng.integers(0, 4, rows), rng.normal(size=rows)
    y = (codes >= 2) + x / 2 + rng.logistic(size=rows)
    grade = pd.Categorical(codes, ordered=True)
    return pd.DataFrame({"y": y, "event": (y > 2) * 1, "grade": grade, "x": x, "high": codes >= 2})


def test_an_estimate_over_its_error_does_not_reject_a_true_null_on_a_rounding_edge():
    """In about half of these draws the exact estimate is a whole rounding step from 0."""
    draws = [realistic.edge(seed) for seed in range(300)]
    rows = pd.DataFrame([ordfuse.rq(x.formula, x.frame).tidy().iloc[1] for x in draws])
    assert (rows["estimate"] != 0).mean() > 0.3
    rejects = (rows["estimate"] / rows["std_error"]).abs() > stats.norm.isf(0.025)
    assert rejects.mean() <= 0.07
    assert (rows["p_value"][rejects] < 0.051).all()


def test_the_covariance_has_the_errors_that_are_shown():
    draw = realistic.edge(0)
    fit = ordfuse.rq(draw.formula, draw.frame)
    np.testing.assert_allclose(np.sqrt(np.diag(fit.cov)), fit.tidy()["std_error"])
    np.testing.assert_allclose(fit.se, fit.tidy()["std_error"])


@pytest.mark.parametrize("values", [(0, 1), (False, True), (1, 2), ("no", "yes")])
def test_a_response_with_two_values_is_logistic_by_default(values):
    data = table()
    fit = ordfuse.fuse("event ~ grade + x", data.assign(event=np.array(values)[data["event"]]))
    assert fit.groups == {"grade": [[0, 1], [2, 3]]}
    peer = smf.logit("event ~ high + x", data).fit(disp=False)
    np.testing.assert_allclose(fit.coef, peer.params, rtol=1e-7)


def test_a_quantile_of_two_values_has_no_tests_and_no_intervals():
    data = table()
    with pytest.warns(UserWarning, match="only two values"):
        tidy = ordfuse.rq("event ~ grade", data).tidy()
    assert tidy["estimate"].tolist() == [0, 0, 0, 0]
    assert tidy.drop(columns=["term", "estimate"]).isna().all(axis=None)
    for options in ({"loss": "quantile"}, {"tau": 0.5}):
        fit = ordfuse.fuse("event ~ grade", data, **options)
        assert fit.effects()["conf_low"][1:].isna().all()
        assert "only two values" in fit.summary()


def test_a_ridge_fit_is_checked_as_the_smoother_that_it_is():
    data = table(200)
    fit = ordfuse.fuse("y ~ grade + x", data, loss="squared", penalty="ridge", lam=0.3)
    steps = data["grade"].cat.codes.to_numpy()[:, None] >= [1, 2, 3]
    design = np.column_stack([np.ones(200), steps, data["x"]])
    ridge = np.diag(2 * 200 * 0.3 * np.r_[0, fit.penalized.weights.iloc[1:4], 0])
    hat = design @ np.linalg.solve(design.T @ design + ridge, design.T)
    rows = fit.diagnostics().rows
    np.testing.assert_allclose(rows["fitted"], hat @ data["y"])
    np.testing.assert_allclose(rows["leverage"], np.diag(hat))
    assert rows["leverage"].sum() < 4


def test_quantile_bins_split_the_population_that_the_weights_stand_for():
    data = pd.DataFrame({"x": np.arange(400.0), "w": np.repeat([3.0, 1.0], [100, 300])})
    data["y"] = np.sin(data["x"])
    fit = ordfuse.ols("y ~ x", data, bins={"x": "quantiles:4"}, weights="w")
    bands = np.searchsorted(fit.spec.factors["x"].cuts, data["x"], "right")
    np.testing.assert_allclose(np.bincount(bands, data["w"]) / 600, 0.25, atol=0.01)


def test_columns_equal_to_eight_digits_are_kept_or_the_summary_says_why_not():
    data = table().assign(near=lambda t: t["x"] * (1 + 1e-8 * np.cos(t.index)))
    mean, median = ordfuse.ols("y ~ x + near", data), ordfuse.rq("y ~ x + near", data)
    assert mean.coef.notna().all()
    assert median.coef.isna().tolist() == [False, False, True]
    assert "inf" not in str(median).replace("influen", "")
    assert "digits" in median.summary()


def test_an_error_knows_its_option():
    with pytest.raises(OrdfuseError) as raised:
        ordfuse.fuse("y ~ grade", table(), loss="squared", tau=0.9)
    assert raised.value.option == "tau"
    assert raised.value.spelled(lambda x: f"--{x.option}").startswith(
        "--tau does not go with --loss"
    )
