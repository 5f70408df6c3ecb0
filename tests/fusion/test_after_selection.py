"""The intervals and tests of merged effects."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import merged
import ordfuse
import population
from ordfuse import OrdfuseError

FORMULA = "y ~ school + income + sex + z"
BOUNDS = ["conf_low", "conf_high"]


def two_levels(z, rows=2000):
    """A table whose one step has exactly this t statistic."""
    noise = np.tile(stats.norm.ppf((np.arange(rows // 2) + 0.5) / (rows // 2)), 2)
    level = np.repeat([0, 1], rows // 2)
    error = np.sqrt((noise**2).sum() / (rows - 2) * 4 / rows)
    table = {"y": noise + z * error * level, "a": pd.Categorical(level, ordered=True)}
    return pd.DataFrame(table), error


@pytest.mark.parametrize("z", [2.9, 3.3, 4.0, 5.5, 9.0, -3.1])
def test_one_step_gets_the_variance_of_the_closed_form(z):
    """The prior's variance is then (z² − 1) times the step's, so its bias is 1/z errors."""
    data, error = two_levels(z)
    doubt = stats.norm.cdf(2 + np.sqrt(np.log(len(data))) - abs(z))
    fit = ordfuse.fuse("y ~ a", data, loss="squared")
    assert fit.se.iloc[1] == pytest.approx(error * np.sqrt(1 + doubt * (0.5 + z**-2)), rel=1e-6)
    # The mean of all rows is known whatever the step.
    overall = np.array([1, 0.5])
    assert overall @ fit.cov @ overall == pytest.approx(overall @ fit.refit.cov @ overall)


def test_a_shrunken_step_has_its_usual_variance_plus_its_squared_bias():
    data, error = two_levels(9.0)
    fit = ordfuse.fuse("y ~ a", data, loss="squared", select="predictive")
    bias = 9 * error - fit.coef.iloc[1]
    assert 0 < bias < error / 9
    assert fit.se.iloc[1] == pytest.approx(np.hypot(error, bias), rel=1e-3)


def test_a_predictive_fit_shows_no_p_values(survey):
    fit = ordfuse.fuse(FORMULA.replace("z", "ns(z, 3)"), survey, select="predictive")
    assert fit.tidy().p_value.isna().all() and fit.group_effects().p_value.isna().all()
    assert np.isnan(fit.glance().lack_of_fit[0])
    assert not re.search(r"<0\.001|\bp \d", str(fit))
    assert fit.tidy()[BOUNDS].notna().all(axis=None)


@pytest.mark.parametrize("seed", range(5))
def test_what_was_not_selected_keeps_its_usual_error(seed):
    draw = population.draw("weak", seed)
    fit = ordfuse.fuse(draw.formula, draw.frame, keep={"age": [3]})
    ratios = (fit.se / fit.refit.se).round(12)
    kept = fit.boundaries().query("kept").reset_index(drop=True)
    (place,) = kept.index[(kept.predictor == "age") & (kept.upper == 3)]
    assert ratios["z0"] == ratios.iloc[1 + place] == 1
    assert ratios.max() > 1.1


@pytest.mark.parametrize("options", [{}, {"tau": 0.3}, {"loss": "squared"}], ids=str)
def test_clear_steps_get_the_usual_intervals(draw, options):
    fit = ordfuse.fuse(FORMULA, draw(rows=6000), **options)
    ours, usual = fit.tidy(), fit.refit.tidy()
    gaps = (ours[BOUNDS] - usual[BOUNDS]).abs().max(axis=1) / usual.std_error
    assert gaps.max() < 0.15


@pytest.mark.parametrize(
    ("study", "options", "draws"),
    [
        ("faint", {"loss": "squared"}, 250),
        ("weak", {}, 80),
        ("faint", {"select": "sic"}, 150),
        ("classes", {}, 12),
    ],
)
def test_they_hold_where_steps_are_near_the_bar(study, options, draws):
    found = np.vstack([merged.held(study, seed, options) for seed in range(900, 900 + draws)])
    ours, usual, _ = found.mean(axis=0)
    assert ours > 0.93
    assert ours > usual + 0.02


def test_a_mean_under_unequal_spread_gets_robust_errors(draw):
    table = draw(rows=3000)
    noise = np.random.default_rng(1).normal(size=3000)
    table["y"] = table.signal + noise * np.where(table.school == "doctorate", 4, 0.5)
    fit = ordfuse.fuse("y ~ school + sex + z", table, loss="squared")
    robust = ordfuse.ols("y ~ school + sex + z", fit.transform(table), se="HC3")
    assert fit.se.iloc[2] == pytest.approx(robust.se.iloc[2], rel=0.05)
    assert "Standard errors: robust (HC3)" in ordfuse.table(fit).summary()
    asked = ordfuse.fuse("y ~ school + sex + z", table, loss="squared", se="classical")
    assert asked.se.iloc[2] == pytest.approx(asked.refit.se.iloc[2], rel=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"select": "cv"},
        {"select": "predictive"},
        {"lam": 0.001},
        {"loss": "squared", "penalty": "ridge"},
        {"merge_nominal": ["income"], "select": "aic"},
        {"tau": 0.8, "ties": "exact"},
        {"inference": "split"},
        {"penalty": "adaptive_group"},
        {"cluster": "site"},
    ],
    ids=str,
)
@pytest.mark.parametrize("seed", range(3))
def test_every_interval_and_test_follows_from_one_covariance(draw, options, seed):
    table = draw(seed, rows=700).assign(site=np.arange(700) % 35)
    table["y"] = (table.y - 0.7 * table.signal + 0.1 * table.income.cat.codes).round(1)
    fit = ordfuse.fuse(FORMULA, table, **options)
    tidy, t = fit.tidy(), stats.t.isf(0.025, fit.df)
    np.testing.assert_allclose(tidy.conf_high - tidy.estimate, t * tidy.std_error)
    np.testing.assert_allclose(tidy.estimate - tidy.conf_low, t * tidy.std_error)
    if options.get("select") != "predictive":
        p_values = 2 * stats.t.sf(np.abs(tidy.estimate / tidy.std_error), fit.df)
        np.testing.assert_allclose(tidy.p_value, p_values)
    top, steps = (
        fit.group_effects().query("predictor == 'school'").iloc[-1],
        fit.cov.filter(like="school"),
    )
    variance = steps.filter(like="school", axis=0).to_numpy().sum()
    assert top.conf_high - top.effect == pytest.approx(t * np.sqrt(variance))
    np.testing.assert_allclose(np.diag(fit.cov), tidy.std_error**2)
    assert list(fit.cov.index) == list(fit.cov) == list(fit.coef.index)
    assert np.linalg.eigvalsh(fit.cov).min() > 0
    narrow = fit.tidy(0.8)
    assert ((narrow.conf_low >= tidy.conf_low) & (narrow.conf_high <= tidy.conf_high)).all()
    pd.testing.assert_series_equal(narrow.std_error, tidy.std_error)


def test_group_effects_stand_against_the_reference_group(survey):
    fit = ordfuse.fuse(FORMULA, survey, reference={"school": "college"})
    table = fit.group_effects()
    assert list(table) == ["predictor", "group", "n", "effect", *BOUNDS, "p_value"]
    school, steps = table[table.predictor == "school"], fit.tidy().iloc[1:3]
    assert school.n.sum() == len(survey)
    assert (school.iloc[1][["effect", *BOUNDS]] == 0).all()
    np.testing.assert_allclose(school.iloc[0][BOUNDS].astype(float), -steps[BOUNDS[::-1]].iloc[0])
    np.testing.assert_allclose(school.iloc[2][BOUNDS].astype(float), steps[BOUNDS].iloc[1])
    low, high = (f"{x:.3g}" for x in school.iloc[2][BOUNDS])
    assert f"higher for doctorate ({low} to {high})" in fit.headline()[0]


def test_one_rare_level_leaves_the_other_intervals(survey):
    fit = ordfuse.fuse(FORMULA, survey.drop(survey.index[survey.school == "none"][1:]))
    assert fit.group_effects()[BOUNDS].notna().all(axis=None)
    assert fit.effects().query("predictor == 'school'").conf_low.isna().tolist() == [
        True,
        *[False] * 4,
    ]


def test_without_an_unmerged_fit_there_are_none_and_the_reason_is_given():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 5, (80, 30))).add_prefix("x")
    names = list(table)
    fit = ordfuse.fuse(
        "y ~ .", table.assign(y=8 * (table.x0 >= 2) + rng.normal(size=80)), ordinal=names
    )
    assert np.isnan(fit.lack_of_fit)
    assert fit.tidy()[[*BOUNDS, "std_error", "p_value"]].isna().all(axis=None)
    with pytest.raises(OrdfuseError, match="121 coefficients for 80 rows"):
        _ = fit.cov


@pytest.mark.parametrize("unordered", [[], ["g"]])
@pytest.mark.parametrize("loss", ["squared", "quantile"])
def test_an_exact_fit_is_saved_and_opens(tmp_path, loss, unordered):
    # Powers of two leave residuals of exactly zero, and so errors of zero.
    level = np.arange(64) % 4
    table = pd.DataFrame({"a": level, "y": np.array([0.0, 0, 4, 16])[level]})
    table["g"] = np.repeat(list("pqrs"), 16)
    fit = ordfuse.fuse("y ~ a + g", table, ordinal=["a"], loss=loss, merge_nominal=unordered)
    fit.save(tmp_path / "model.json")
    again = ordfuse.load(tmp_path / "model.json")
    assert again.groups["a"] == [[0, 1], [2], [3]]
    np.testing.assert_allclose(again.predict(table), table["y"], atol=1e-9)
