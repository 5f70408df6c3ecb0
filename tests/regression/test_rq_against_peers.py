"""Quantile fits and their uncertainty against quantreg, known optima and closed forms."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import ordfuse
import real_tables

LOSSES = {
    "survey": 57542.923077,
    "diamonds": 2779.906494,
    "ratings": 149390.0,
    "dense": 110190.164230,
    "wide": 2597.107743,
    "registry": 550542.023859,
}


@pytest.fixture
def engel():
    return real_tables.plain("engel")


def fan(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 2, rows)
    return pd.DataFrame({"x": x, "y": 1 + 2 * x + (0.5 + x) * rng.normal(size=rows)})


def true_errors(table, tau, weights=1.0):
    """The asymptotic sandwich of `fan`, from its known density."""
    x = np.column_stack([np.ones(len(table)), table.x])
    density = stats.norm.pdf(stats.norm.ppf(tau)) / (0.5 + table.x.to_numpy())
    bread = np.linalg.inv((x.T * density * weights) @ x)
    return np.sqrt(tau * (1 - tau) * np.diag(bread @ (x.T * weights**2) @ x @ bread))


@pytest.mark.parametrize("name", LOSSES)
def test_the_benchmark_tables_reach_their_known_losses(workloads, name):
    work = workloads.speed(name)
    assert ordfuse.rq(work.formula, work.frame).loss == pytest.approx(LOSSES[name], abs=1e-6)


@pytest.mark.r("quantreg")
@pytest.mark.parametrize("source", ["engel", "simulated"])
def test_the_textbook_errors_are_those_of_quantreg(engel, source):
    rng = np.random.default_rng(1)
    table = engel.rename(columns={"foodexp": "y"})
    if source == "simulated":
        table = fan(700).assign(z=rng.normal(size=700), v=rng.exponential(size=700))
    table.insert(0, "w", rng.uniform(1, 3, len(table)))
    table.insert(0, "y", table.pop("y"))
    command = ["Rscript", str(Path(__file__).with_name("rq_reference.R"))]
    run = subprocess.run(
        command, input=table.to_csv(index=False), capture_output=True, text=True, check=True
    )
    lines = [line.split() for line in run.stdout.splitlines()]
    assert len(lines) == 18
    for weighted, tau, se, *errors in lines:
        fit = ordfuse.rq(
            "y ~ . - w",
            table,
            tau=float(tau),
            se={"ker": "kernel"}.get(se, se),
            weights="w" if weighted == "TRUE" else None,
        )
        expected = np.array(errors, dtype=float)
        np.testing.assert_allclose(fit.se, expected, rtol=1e-6, err_msg=f"{weighted} {tau} {se}")


def test_pseudo_r1_is_that_of_statsmodels(engel):
    peer = smf.quantreg("foodexp ~ income", engel).fit(q=0.5, p_tol=1e-10)
    glance = ordfuse.rq("foodexp ~ income", engel).glance()
    assert glance.pseudo_r1[0] == pytest.approx(peer.prsquared, abs=1e-6)


def test_pseudo_r1_without_an_intercept_is_against_zero():
    table = fan(50)
    fit = ordfuse.rq("y ~ 0 + x", table)
    assert fit.glance().pseudo_r1[0] == pytest.approx(1 - fit.loss / (table.y.abs().sum() / 2))
    assert "no intercept" in fit.summary()


@pytest.mark.parametrize("tau", [0.02, 0.1, 0.5, 0.98])
@pytest.mark.parametrize("se", ["robust", "bootstrap"])
def test_errors_have_the_size_that_the_true_density_gives(tau, se):
    table = fan(200_000 if se == "robust" else 20_000)
    options = {"draws": 100} if se == "bootstrap" else {}
    fit = ordfuse.rq("y ~ x", table, tau=tau, se=se, **options)
    np.testing.assert_allclose(fit.se, true_errors(table, tau), rtol=0.3 if options else 0.2)


def test_sampling_weights_get_the_weighted_sandwich():
    table = fan(40_000).assign(w=np.random.default_rng(1).lognormal(0, 0.8, 40_000))
    fit = ordfuse.rq("y ~ x", table, weights="w")
    np.testing.assert_allclose(fit.se, true_errors(table, 0.5, table.w.to_numpy()), rtol=0.1)


@pytest.mark.parametrize("se", ["robust", "bootstrap"])
@pytest.mark.parametrize("tied", [False, True])
def test_copies_of_a_row_add_nothing_within_a_cluster(se, tied):
    table = fan(3000).rename_axis("id").reset_index()
    table["y"] = table.y.round(1) if tied else table.y
    fit = ordfuse.rq("y ~ x", pd.concat([table] * 4), cluster="id", se=se)
    np.testing.assert_allclose(fit.se, true_errors(table, 0.5), rtol=0.2)
    assert "3,000 clusters" in fit.summary()


@pytest.mark.parametrize("tau", [0.1, 0.5])
def test_intervals_hold_under_unequal_variance(tau):
    truth = np.array([1, 2]) + stats.norm.ppf(tau) * np.array([0.5, 1])
    tables = [ordfuse.rq("y ~ x", fan(400, seed), tau=tau).tidy() for seed in range(300)]
    held = np.mean([(each.conf_low <= truth) & (truth <= each.conf_high) for each in tables])
    assert 0.92 <= held <= 0.98


def test_an_observation_gets_the_outer_conditional_quantiles():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 30_000)
    fit = ordfuse.rq("y ~ x", pd.DataFrame({"x": x, "y": x * rng.exponential(size=len(x))}))
    new = pd.DataFrame({"x": [1.2, 2.8]})
    bounds = fit.predict(new, "observation", level=0.9)
    expected = np.outer(new.x, stats.expon.ppf([0.05, 0.95]))
    np.testing.assert_allclose(bounds[["lower", "upper"]], expected, rtol=0.08)


@pytest.mark.parametrize("rows", [150, 1000])
def test_observation_intervals_hold_with_few_rows_per_coefficient(rows):
    held = []
    for seed in range(40):
        table = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows + 500, 13)))
        table.columns = ["y", *"abcdefghijkl"]
        bounds = ordfuse.rq("y ~ .", table[:rows]).predict(table[rows:], "observation")
        held.append(table.y[rows:].between(bounds.lower, bounds.upper).mean())
    assert 0.94 <= np.mean(held) <= 0.965


def test_the_interval_for_the_quantile_follows_from_the_covariance(engel):
    fit = ordfuse.rq("foodexp ~ income", engel)
    bounds = fit.predict(pd.DataFrame({"income": [1000.0, 9000.0]}), "mean")
    x = np.array([1, 1000.0])
    margin = stats.t.ppf(0.975, 233) * np.sqrt(x @ fit.cov.to_numpy() @ x)
    assert bounds.upper[0] - bounds.fit[0] == pytest.approx(margin)
    assert bounds.extrapolated.tolist() == [False, True]
