"""`select="predictive"`."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import ordfuse
import population
import realistic
from ordfuse import OrdfuseError


@pytest.mark.parametrize("seed", range(4))
def test_the_coefficients_are_the_posterior_mean_on_the_groups(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 10, 1500)
    y = rng.normal(0.15, 0.2, 10).cumsum()[codes] + rng.normal(size=1500)
    table = pd.DataFrame({"y": y, "a": pd.Categorical(codes, ordered=True)})
    full = ordfuse.ols("y ~ a", table)
    estimate, covariance = full.coef.to_numpy(), full.cov.to_numpy()

    def marginal(logs):
        return covariance[1:, 1:] + np.exp(logs[0]) * np.eye(9) + np.exp(logs[1])

    def deviance(logs):
        """Less the lift of the steps' variance, and of the trend's over that of its estimate."""
        information = np.linalg.inv(marginal([logs[0], -np.inf])).sum()
        lift = 0.3 * (sum(logs) + np.log(information))
        return -stats.multivariate_normal.logpdf(estimate[1:], cov=marginal(logs)) - lift

    best = optimize.minimize(deviance, [-3, -3], bounds=[(-20, 3)] * 2).x
    mean = estimate - covariance[:, 1:] @ np.linalg.solve(marginal(best), estimate[1:])
    fit = ordfuse.fuse("y ~ a", table, loss="squared", select="predictive")
    smooth = pd.Series(population.step_design(table) @ mean)
    expected = smooth.groupby(fit.transform(table).a, observed=True).transform("mean")
    np.testing.assert_allclose(fit.fitted, expected, atol=2e-3)
    assert len(fit.groups["a"]) > 1


@pytest.mark.parametrize(
    "options", [{}, {"tau": 0.2}, {"loss": "squared"}, {"loss": "logistic"}], ids=str
)
def test_it_is_nearer_the_truth_than_the_unmerged_fit(options):
    errors = np.zeros(2)
    for seed in range(25):
        draw = population.draw("trend", seed, **options)
        fit = ordfuse.fuse(draw.formula, draw.frame, select="predictive", **options)
        for at, model in enumerate((fit, fit.unmerged)):
            design = population.step_design(draw.frame if at else fit.transform(draw.frame))
            errors[at] += np.var(design @ model.coef - draw.centre)
    assert errors[0] < 0.85 * errors[1]


def test_it_obeys_signs(survey):
    table = survey.assign(y=survey.y - 3 * (survey.school == "college"))
    fit = ordfuse.fuse("y ~ school", table, select="predictive", monotone={"school": "increasing"})
    assert (fit.coef.iloc[1:] > 0).all()


def test_it_says_what_it_is_and_has_no_path(survey):
    fit = ordfuse.fuse("y ~ school + z", survey, select="predictive")
    assert "The effects are shrunk" in fit.summary()
    with pytest.raises(OrdfuseError, match="no path"):
        _ = fit.path
    with pytest.raises(OrdfuseError, match="no optimum to check"):
        ordfuse.crosscheck(fit)


def test_it_needs_fewer_rows_than_levels(survey):
    fit = ordfuse.fuse("y ~ school + income + z", survey.head(6), select="predictive")
    assert fit.spec.columns > 6 and np.isfinite(fit.coef).all()


def towns(levels, rows, seed=0):
    rng = np.random.default_rng(seed)
    town = rng.permutation(np.arange(rows) % levels)
    truth = rng.normal(0, 0.4, levels)[town]
    return pd.DataFrame({"town": pd.Categorical(town), "truth": truth, "y": rng.normal(truth)})


@pytest.mark.parametrize("seed", range(3))
def test_unordered_levels_get_buhlmanns_credibility(seed):
    table = towns(300, 2400, seed)
    means = table.groupby("town", observed=True)["y"].transform("mean")
    within = ((table["y"] - means) ** 2).sum() / (2400 - 300)
    credibility = 1 - within / 8 / (means.var(ddof=0) * 300 / 299)
    fit = ordfuse.fuse("y ~ town", table, loss="squared", select="predictive")
    slope, _ = np.polyfit(means, fit.fitted, 1)
    assert slope == pytest.approx(credibility, abs=0.015)
    np.testing.assert_allclose(fit.fitted, means.mean() + slope * (means - means.mean()), atol=1e-6)
    # Two levels are independent, and each has the posterior variance Z·σ²/n.
    np.testing.assert_allclose(fit.se.iloc[1:], np.sqrt(2 * credibility * within / 8), rtol=0.03)


def test_a_factor_of_thousands_of_levels_is_merged_and_more_are_refused(tmp_path):
    table = towns(6000, 60_000)
    fit = ordfuse.fuse("y ~ town", table, loss="squared", select="predictive")
    assert len(fit.coef) < 200 and sum(map(len, fit.groups["town"])) == 6000
    best = 1 / (1 / 0.4**2 + 10)  # the posterior variance, were the prior known
    assert np.mean((fit.fitted - table["truth"]) ** 2) < 1.05 * best
    fit.save(tmp_path / "model.json")
    np.testing.assert_array_equal(ordfuse.load(tmp_path / "model.json").predict(table), fit.fitted)
    assert "town" in fit.summary() and len(fit.effects()) == 6000
    with pytest.raises(OrdfuseError, match="20,001 levels, and the limit is 20,000"):
        ordfuse.fuse("y ~ town", towns(20_001, 60_000), select="predictive")
    with pytest.raises(OrdfuseError, match=r"limit is 1,000.*'predictive' takes 20,000"):
        ordfuse.fuse("y ~ town", table, merge_nominal=["town"])
    with pytest.raises(OrdfuseError, match="as an identifier has"):
        ordfuse.fuse("y ~ town", towns(500, 500), select="predictive")


@pytest.mark.parametrize("merge", [[], ["town"]])
@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson", "gamma", "tweedie"])
def test_fitted_totals_balance_even_with_levels_that_have_no_events(loss, merge):
    table, rng = towns(200, 1000), np.random.default_rng(1)
    counts = rng.poisson(np.exp(table["truth"] - 1.5))
    y = {"logistic": 1 * (counts > 0), "gamma": counts + rng.random(1000)}.get(loss, counts)
    table = table.assign(y=y, w=rng.uniform(0.2, 3, 1000))
    options = {"loss": loss, "weights": "w", "merge_nominal": merge}
    fit = ordfuse.fuse("y ~ town", table, select="predictive", **options)
    assert table["w"] @ fit.fitted == pytest.approx(table["w"] @ table["y"], rel=1e-9)
    assert np.isfinite(fit.tidy()[["estimate", "conf_low"]]).all(axis=None)


def test_a_level_off_the_scale_is_shrunk_toward_the_average_and_not_the_reference():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(2000)})
    table["y"] = 10 * table["x"] + rng.normal(size=2000)
    table.loc[0] = np.nan, 5.5
    fit = ordfuse.fuse("y ~ x", table, bins="auto", loss="squared", select="predictive")
    assert table["y"].mean() - 0.05 < fit.fitted[0] < 5.55


def test_a_property_of_the_clusters_is_shrunk_by_their_noise():
    sizes = np.zeros(2)
    for seed in range(10):
        study = realistic.study("clustered", seed)
        for at, cluster in enumerate([None, "psu"]):
            options = {"select": "predictive", "loss": "squared", "cluster": cluster}
            effects = ordfuse.fuse(study.formula, study.frame, **options).effects()
            sizes[at] += effects.query("predictor == 'region'")["effect"].var()
    assert sizes[1] < sizes[0] / 2


def test_its_file_holds_little_and_answers_alike(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 4)), columns=list("abcd"))
    table["y"] = np.sin(table["a"]) + table["b"] ** 2 / 3 + rng.normal(size=3000)
    fit = ordfuse.fuse("y ~ .", table, bins="auto", select="predictive")
    fit.predict(table, "observation")  # which computes large parts
    fit.save(tmp_path / "model.json")
    loaded = ordfuse.load(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 100_000
    assert str(loaded) == str(fit)
    pd.testing.assert_frame_equal(loaded.predict(table, "mean"), fit.predict(table, "mean"))


@pytest.mark.parametrize(
    "option", [{"lam": 0.1}, {"penalty": "lasso"}, {"ties": "exact"}, {"inference": "split"}]
)
def test_an_option_that_it_would_ignore_is_refused(survey, option):
    with pytest.raises(OrdfuseError, match=f"'predictive' does not go with {next(iter(option))}"):
        ordfuse.fuse("y ~ school", survey, select="predictive", **option)
