"""Amounts with exact zeros. What they share with counts and costs is tested beside those."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.sklearn import FusedRegressor

FORMULA = "paid ~ band + zone + x"
TWEEDIE = {"loss": "tweedie", "exposure": "years"}


@pytest.mark.parametrize("power", [1.01, 1.5, 1.99])
def test_estimates_and_errors_are_those_of_statsmodels(policies, power):
    x = np.column_stack([np.ones(len(policies)), policies["fuel"] == "petrol", policies["x"]])
    family = sm.families.Tweedie(var_power=power)
    theirs = sm.GLM(policies["paid"], x, family, exposure=policies["years"]).fit(tol=1e-13)
    options = {"family": "tweedie", "power": power, "exposure": "years", "se": "classical"}
    fit = ordfuse.glm("paid ~ fuel + x", policies, **options)
    assert_allclose(fit.coef, theirs.params, rtol=1e-7)
    assert_allclose(fit.se, theirs.bse, rtol=1e-7)
    figures = fit.glance().iloc[0]
    assert_allclose([figures["deviance"], figures["dispersion"]], [theirs.deviance, theirs.scale])
    assert np.isnan(figures["aic"])


def test_a_pure_premium_weighs_rows_by_exposure_and_a_total_by_a_power_of_it(policies):
    table = policies.assign(premium=policies["paid"] / policies["years"])
    table["damped"] = table["years"] ** (2 - 1.3)
    total = ordfuse.glm("paid ~ band + x", table, power=1.3, exposure="years")
    damped = ordfuse.glm("premium ~ band + x", table, power=1.3, weights="damped")
    assert_allclose(total.coef, damped.coef)
    assert_allclose(total.predict(table, scale="rate"), damped.fitted)
    premium = ordfuse.glm("premium ~ band", table, power=1.3, weights="years")
    sums = table.groupby("band", observed=True)[["paid", "years"]].transform("sum")
    assert_allclose(premium.fitted, sums["paid"] / sums["years"])


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("select", ["auto", "predictive"])
def test_the_unit_of_the_amounts_changes_no_ratio(policies, unit, select):
    fit = ordfuse.fuse(FORMULA, policies, select=select, **TWEEDIE)
    table = policies.assign(paid=unit * policies["paid"])
    other = ordfuse.fuse(FORMULA, table, select=select, **TWEEDIE)
    assert other.groups == fit.groups
    assert_allclose(other.fitted, unit * fit.fitted, rtol=1e-8)


def test_intervals_hold_for_sums_of_gamma_claims():
    rng, held = np.random.default_rng(0), []
    band = pd.Categorical(np.arange(2000) % 4, ordered=True)
    root = np.exp(0.7 * (band > 1) / 2)
    for _ in range(200):
        table = pd.DataFrame({"band": band, "paid": rng.gamma(rng.poisson(root / 3), 3 * root)})
        row = ordfuse.fuse("paid ~ band", table, loss="tweedie").effects().iloc[-1]
        held.append(row["conf_low"] < 0.7 < row["conf_high"])
    assert 0.91 <= np.mean(held) <= 0.99


@pytest.mark.parametrize("power", [1.1, 1.5, 1.99])
def test_a_level_with_only_zeros_is_merged_or_named(policies, power):
    table = policies.assign(paid=policies["paid"] * (policies["band"] != "a"))
    fit = ordfuse.fuse(FORMULA, table, power=power, exposure="years")
    named = "paid has only zeros where band = 'a'"
    assert fit.groups["band"][0][:2] == ["a", "b"]
    assert named in fit.summary()
    with pytest.raises(OrdfuseError, match=named):
        ordfuse.glm(FORMULA, table, power=power)


def test_a_level_with_only_zeros_is_no_reference(policies):
    table = policies.assign(paid=policies["paid"] * (policies["band"] != "a"))
    fit = ordfuse.fuse(FORMULA, table, **TWEEDIE)
    factor = fit.spec.factors["band"]
    assert factor.levels[factor.reference] == "b"


def test_a_rare_claim_is_no_outlier_and_a_wild_one_is():
    rng = np.random.default_rng(0)
    paid = (rng.random(2000) < 0.03) * rng.uniform(900, 1100, 2000)
    table = pd.DataFrame({"paid": paid, "g": rng.choice(["a", "b"], 2000)})
    assert "Far from the fit" not in ordfuse.glm("paid ~ g", table, family="tweedie").summary()
    table.loc[0, "paid"] = 1e5
    assert "Far from the fit: 1 value" in ordfuse.glm("paid ~ g", table, family="tweedie").summary()


def test_the_regressor_is_fuse(policies):
    x = policies[["band", "zone", "x", "years"]]
    estimator = FusedRegressor(power=1.3, bins={}, **TWEEDIE).fit(x, policies["paid"])
    fit = ordfuse.fuse(FORMULA, policies, power=1.3, select="predictive", **TWEEDIE)
    assert_allclose(estimator.predict(x), fit.fitted)
    assert "Tweedie regression with power 1.3" in fit.methods()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("x ~ band", {}, "'x' is negative in"),
        ("I(0 * paid) ~ band", {}, "has only zeros, so its log means are infinite"),
        (FORMULA, {"power": 2}, "power must lie strictly between"),
        (FORMULA, {"power": "1.5"}, "power must lie strictly between"),
        (FORMULA, {"power": 1.2, "loss": "poisson"}, "It goes with loss='tweedie' only"),
        (FORMULA, {"tau": 0.3}, "It goes with loss='quantile' only"),
    ],
)
def test_bad_input_is_named(policies, formula, options, message):
    with pytest.raises(OrdfuseError, match=message):
        ordfuse.fuse(formula, policies, **TWEEDIE | options)
