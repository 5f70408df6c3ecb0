"""`bins="auto"`: cuts from the data, and tables as they come."""

import numpy as np
import pandas as pd
import pytest

import ordfuse
from ordfuse import OrdfuseError

AUTO = {"bins": "auto"}
PREDICTIVE = AUTO | {"select": "predictive"}


def with_jump(seed=0, rows=3000, at=47.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.uniform(18, 90, rows), "noise": rng.lognormal(size=rows)})
    return table.assign(y=rng.normal(1.0 * (table["age"] >= at)))


def candidates(values, **options):
    table = pd.DataFrame({"x": values, "y": np.random.default_rng(0).normal(size=len(values))})
    return ordfuse.fuse("y ~ x", table, loss="squared", **PREDICTIVE, **options).spec.factors["x"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tau": 0.8},
        {"loss": "squared"},
        {"loss": "logistic"},
        {"loss": "poisson"},
        {"loss": "gamma"},
        {"loss": "tweedie"},
        {"cluster": "site", "weights": "w"},
        {"inference": "split"},
    ],
    ids=str,
)
def test_a_threshold_is_found_with_a_range_that_holds_it(options):
    table, rng = with_jump(at=47.3), np.random.default_rng(1)
    amounts = rng.poisson(np.exp(table["y"] / 2))
    by_loss = {"logistic": table["y"] > 0.5, "poisson": amounts, "tweedie": 2.5 * amounts}
    y = (by_loss | {"gamma": np.exp(table["y"] / 2)}).get(options.get("loss"), table["y"])
    table = table.assign(y=y, site=table.index % 80, w=rng.uniform(1, 2, len(table)))
    fit = ordfuse.fuse("y ~ age + noise", table, **AUTO, **options)
    assert fit.shapes()["shape"].tolist() == ["steps", "none"]
    (cut,) = fit.boundaries().query("kept").itertuples()
    assert 42 < cut.cut_low < 47.3 < cut.cut_high < 53


def test_a_slope_is_not_called_a_threshold():
    table = with_jump(at=99).eval("y = y + age / 50")
    fit = ordfuse.fuse("y ~ age", table, bins={"age": "auto"})
    assert fit.shapes()["shape"].item() == "gradual"


@pytest.mark.parametrize("scale", [1e-9, 1.0, -3.0, 1e12])
def test_cuts_are_round_and_part_the_rows_evenly(scale):
    factor = candidates(scale * np.random.default_rng(0).lognormal(size=20_000))
    assert 110 < len(factor.cuts) < 128 and not factor.empty
    assert all(float(f"{cut:.3g}") == cut for cut in factor.cuts)
    assert max(factor.counts) < 2.1 * 20_000 / 120
    assert max(factor.counts[0], factor.counts[-1]) < 20_000 / 120 / 5


def test_a_number_with_few_values_has_the_roundest_cut_between_each_two():
    assert candidates(np.tile([-3, 0.5, 1, 17, 23, 1200], 50)).cuts == (0, 1, 10, 20, 1000)


def test_a_rare_value_gets_no_bin_of_its_own_where_cuts_are_tested():
    x = np.repeat(np.arange(8), [3, 7, 42, 900, 900, 60, 4, 2])
    table = pd.DataFrame({"x": x, "y": np.random.default_rng(0).normal(size=len(x))})
    fit = ordfuse.fuse("y ~ x", table, bins="auto")
    assert fit.spec.factors["x"].counts == (52, 900, 900, 66)


def test_a_value_that_many_rows_share_has_its_own_bin_and_uses_up_no_others():
    values = np.r_[np.zeros(9000), np.random.default_rng(0).exponential(size=3000)]
    factor = candidates(values)
    assert factor.counts[0] == 9000 and len(factor.cuts) > 110


@pytest.mark.parametrize("options", [AUTO, PREDICTIVE], ids=str)
def test_the_order_and_the_repeats_of_rows_change_nothing(options):
    table = with_jump(rows=800).assign(count=np.arange(800) % 3)
    repeated = table.loc[table.index.repeat(table["count"])].sample(frac=1, random_state=0)
    formula, options = "y ~ age + noise", options | {"loss": "squared"}
    counted = ordfuse.fuse(formula, table, weights="count", weight_kind="frequency", **options)
    pd.testing.assert_series_equal(counted.coef, ordfuse.fuse(formula, repeated, **options).coef)


@pytest.mark.parametrize("options", [AUTO, PREDICTIVE], ids=str)
def test_missing_values_are_a_level_of_every_column(options):
    table = with_jump().assign(town=np.resize(["a", "b", "c", None], 3000))
    table.loc[::10, ["age", "y"]] = table.loc[::10, ["age", "y"]] + [np.nan, 3]
    fit = ordfuse.fuse("y ~ .", table, **options)
    assert fit.nobs == 3000
    assert fit.fitted[table["age"].isna()].mean() == pytest.approx(3.6, abs=0.2)
    named = ordfuse.fuse("y ~ .", table, bins={"age": "auto"})
    assert named.spec.dropped == {"town": 750}


def test_missing_values_with_one_outcome_are_left_out_unless_they_are_shrunk():
    table = with_jump().eval("y = y > 0.5")
    table.loc[table.index[table["y"]][:3], "noise"] = np.nan
    assert "3 rows left out for missing values" in ordfuse.fuse("y ~ .", table, **AUTO).summary()
    assert ordfuse.fuse("y ~ .", table, **PREDICTIVE).nobs == 3000


@pytest.mark.parametrize("options", [AUTO, PREDICTIVE], ids=str)
def test_columns_that_tell_nothing_are_left_out_and_named(options):
    table = with_jump()
    more = table.assign(
        number=np.random.default_rng(0).permutation(4000)[:3000],
        name=[f"policy {row}" for row in range(3000)],
        day=pd.date_range("2020", periods=3000),
        empty=np.nan,
    )
    fit = ordfuse.fuse("y ~ .", more, **options)
    pd.testing.assert_series_equal(
        fit.predict(table), ordfuse.fuse("y ~ .", table, **options).predict(table)
    )
    text = " ".join(str(fit).split())
    assert all(f"{x}: left out" in text for x in ("number, name", "day", "empty"))
    assert "only one level" in ordfuse.fuse("y ~ .", table.assign(same=7), **options).summary()
    assert "number" in ordfuse.fuse("y ~ . + number", more, **options).groups
    for name, message in {
        "name": "identifier",
        "day": "dates",
        "empty": "'empty' in 3,000",
    }.items():
        with pytest.raises(OrdfuseError, match=message):
            ordfuse.fuse(f"y ~ age + {name}", more, **options)


def test_a_calculation_keeps_its_slope():
    fit = ordfuse.fuse("y ~ age + log(noise)", with_jump(), **AUTO)
    assert list(fit.groups) == ["age"] and "log(noise)" in fit.coef


def test_imputed_tables_share_their_cuts():
    tables = [with_jump().assign(noise=with_jump(seed)["noise"]) for seed in range(3)]
    for options in (AUTO, PREDICTIVE):
        fitted = ordfuse.fuse("y ~ age + noise", tables, **options).predict(tables[0])
        assert np.mean((fitted - (tables[0]["age"] >= 47)) ** 2) < 0.02


@pytest.mark.parametrize("bins", ["auto", {"age": "auto"}], ids=str)
def test_a_plain_regression_cannot_find_cuts(bins):
    with pytest.raises(OrdfuseError, match="leaves the cuts to the merging"):
        ordfuse.ols("y ~ age", with_jump(), bins=bins)


@pytest.mark.parametrize("select", ["auto", "predictive"])
@pytest.mark.parametrize(("sign", "way"), [(1, "increasing"), (-1, "decreasing")])
def test_a_monotone_effect_can_follow_its_trend(sign, way, select):
    table = with_jump().eval(f"y = {sign} * (y - 0.4 * (age > 80))")
    found, given = (
        ordfuse.fuse("y ~ age", table, monotone={"age": x}, select=select, **AUTO)
        for x in ("auto", way)
    )
    pd.testing.assert_series_equal(found.coef, given.coef)
    assert len(found.coef) > 1 and f"held {way}" in found.summary()
