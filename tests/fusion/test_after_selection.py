"""The intervals and tests of merged effects."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import merged
import ordfuse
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


@pytest.mark.parametrize("z", [2.9, 3.3, 4.0, 5.5, -3.1])
def test_one_step_gets_the_interval_of_a_normal_that_had_to_clear_the_bar(z):
    data, error = two_levels(z)
    bar = np.sqrt(np.log(len(data)))

    def below(truth):
        def density(x):
            return stats.norm.pdf(x - truth) * stats.norm.cdf((abs(x) - bar) / 0.3)

        lower = integrate.quad(density, truth - 3.5, z)[0]
        return lower / (lower + integrate.quad(density, z, truth + 3.5)[0])

    expected = [
        optimize.brentq(lambda x, p=p: below(x) - p, z - 3.499, z + 3.499) for p in (0.95, 0.05)
    ]
    row = ordfuse.fuse("y ~ a", data, loss="squared").group_effects(0.9).iloc[1]
    np.testing.assert_allclose(row[BOUNDS].astype(float) / error, expected, atol=0.01)
    if abs(z) < 3.5:
        assert row.p_value == pytest.approx(2 * min(below(0), 1 - below(0)), rel=0.05)


@pytest.mark.parametrize("options", [{}, {"tau": 0.3}, {"loss": "squared"}], ids=str)
def test_clear_steps_get_the_usual_intervals(draw, options):
    fit = ordfuse.fuse(FORMULA, draw(rows=6000), **options)
    ours, usual = fit.tidy(), fit.refit.tidy()
    gaps = (ours[BOUNDS] - usual[BOUNDS]).abs().max(axis=1) / usual.std_error
    assert gaps.max() < 0.15


@pytest.mark.parametrize(
    ("study", "options", "draws"),
    [("faint", {"loss": "squared"}, 250), ("weak", {}, 80), ("faint", {"select": "sic"}, 25)],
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
    assert "Standard errors: robust (HC3)" in fit.summary()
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
    ],
    ids=str,
)
@pytest.mark.parametrize("seed", range(3))
def test_errors_and_tests_never_promise_more_than_the_interval(draw, options, seed):
    table = draw(seed, rows=700)
    table["y"] = (table.y - 0.8 * table.signal + 0.1 * table.income.cat.codes).round(1)
    fit = ordfuse.fuse(FORMULA, table, **options)
    tidy = fit.tidy()
    reach = stats.t.isf(0.025, fit.df) * tidy.std_error * (1 + 1e-9)
    assert (tidy.estimate - reach <= tidy.conf_low).all()
    assert (tidy.estimate + reach >= tidy.conf_high).all()
    excludes = (tidy.conf_low > 0) | (tidy.conf_high < 0)
    assert (tidy.p_value[excludes] < 0.0505).all()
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
