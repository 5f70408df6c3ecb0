import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordfuse
from ordfuse.statistics.across_quantiles import bands

TAUS = [0.25, 0.5, 0.75]
WAYS = [
    {},
    {"se": "kernel"},
    {"se": "iid"},
    {"se": "bootstrap", "draws": 400},
    {"weights": "w"},
    {"cluster": "psu"},
    {"weights": "w", "strata": "fuel"},
]


@pytest.mark.parametrize("options", WAYS)
def test_the_joint_covariance_has_each_quantiles_own_and_a_bridge_between(policies, options):
    fit = ordfuse.rq("y ~ band + x", policies, tau=TAUS, **options)
    for tau in TAUS:
        assert_allclose(fit.cov.loc[tau, tau], fit[tau].cov, rtol=1e-7, atol=1e-12)
    correlations = fit.cov.to_numpy() / np.outer(*[fit.se.to_numpy().ravel("F")] * 2)
    assert np.diag(correlations, 5).mean() == pytest.approx(3**-0.5, abs=0.08)
    assert np.diag(correlations, 10).mean() == pytest.approx(1 / 3, abs=0.1)


@pytest.mark.parametrize("options", WAYS)
def test_a_slope_that_grows_with_the_quantile_is_told_from_one_that_does_not(policies, options):
    table = policies.assign(
        y=policies["x"] + (policies["y"] - 0.2 * policies["x"]) * policies["years"]
    )
    tests = ordfuse.rq("y ~ years + x", table, tau=TAUS, **options).test_equal_slopes()
    assert tests["term"].tolist() == ["years", "x", "all"]
    assert (tests["p_value"] < 0.002).tolist() == [True, False, True]


def test_the_test_and_the_band_hold_their_level():
    rejected, held = [], []
    for seed in range(150):
        rng = np.random.default_rng([15, seed])
        x = rng.normal(size=600)
        fit = ordfuse.rq("y ~ x", {"x": x, "y": x + rng.normal(size=600)}, tau=TAUS)
        rejected.append(fit.test_equal_slopes()["p_value"].iloc[-1] < 0.2)
        low, high = bands(fit.records, np.array([[0.0, 1.0]]), 0.8)[0].T
        held.append((low < 1).all() and (high > 1).all())
    assert 0.11 < np.mean(rejected) < 0.29
    assert 0.71 < np.mean(held) < 0.89


def test_the_plot_has_a_band_around_the_intervals(policies):
    fit = ordfuse.rq("y ~ x", policies, tau=TAUS)
    (band,) = fit.plot().findobj(lambda each: each.get_gid() == "band")
    corners, rows = band.get_paths()[0].vertices, fit.tidy().query("term == 'x'")
    for row in rows.itertuples():
        width = np.ptp(corners[corners[:, 0] == row.tau, 1])
        assert 1.1 < width / (row.conf_high - row.conf_low) < 1.222  # Bonferroni's


def test_merged_saved_and_pooled_fits_have_the_test(policies, tmp_path):
    expected = ordfuse.rq("y ~ band + x", policies, tau=TAUS).test_equal_slopes()
    ordfuse.fuse("y ~ band + x", policies, tau=TAUS).save(tmp_path / "fit.json")
    pd.testing.assert_frame_equal(ordfuse.load(tmp_path / "fit.json").test_equal_slopes(), expected)
    pooled = ordfuse.rq("y ~ band + x", [policies, policies], tau=TAUS).test_equal_slopes()
    assert_allclose(pooled["statistic"], expected["statistic"])


def test_a_factor_in_place_of_the_intercept_is_no_slope(policies):
    fits = (ordfuse.rq(f"y ~ {x} + fuel + x", policies, tau=TAUS) for x in (0, 1))
    pd.testing.assert_frame_equal(*(fit.test_equal_slopes() for fit in fits), rtol=1e-5)


def test_one_quantile_has_no_test(policies):
    with pytest.raises(ordfuse.OrdfuseError, match="two or more quantiles"):
        ordfuse.rq("y ~ x", policies, tau=[0.5]).test_equal_slopes()
