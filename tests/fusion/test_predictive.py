"""`select="predictive"`."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import ordfuse
import population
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
        return -stats.multivariate_normal.logpdf(estimate[1:], cov=marginal(logs))

    best = optimize.minimize(deviance, [-3, -3], bounds=[(-20, 3)] * 2).x
    mean = estimate - covariance[:, 1:] @ np.linalg.solve(marginal(best), estimate[1:])
    fit = ordfuse.fuse("y ~ a", table, loss="squared", select="predictive")
    smooth = pd.Series(population.step_design(table) @ mean)
    expected = smooth.groupby(fit.transform(table).a, observed=True).transform("mean")
    np.testing.assert_allclose(fit.fitted, expected, atol=2e-3)
    assert 1 < len(fit.groups["a"]) < 10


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


def test_with_too_few_rows_to_shrink_it_says_so(survey):
    fit = ordfuse.fuse("y ~ school + income + z", survey.head(14), select="predictive")
    assert "not shrunk" in fit.summary()


@pytest.mark.parametrize(
    "option", [{"lam": 0.1}, {"penalty": "lasso"}, {"ties": "exact"}, {"inference": "split"}]
)
def test_an_option_that_it_would_ignore_is_refused(survey, option):
    with pytest.raises(OrdfuseError, match=f"'predictive' does not go with {next(iter(option))}"):
        ordfuse.fuse("y ~ school", survey, select="predictive", **option)
