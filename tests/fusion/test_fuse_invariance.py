"""What must not change the groups. The steps are faint, so that many choices are close calls."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import ordfuse

FORMULA = "y ~ a + b + c + z"
SEEDS = range(6)


def faint(seed, tied=False, rows=401):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.integers(0, 5, rows) for name in "abc"})
    signal = sum((rng.normal(0, 0.4, 5) * (rng.random(5) < 0.6)).cumsum()[table[x]] for x in "abc")
    table["z"] = rng.integers(0, 2, rows) if tied else rng.normal(size=rows)
    table["y"] = (signal + table.z + rng.standard_t(4, rows)).round(0 if tied else 15)
    return table.astype(dict.fromkeys("abc", pd.CategoricalDtype(range(5), ordered=True)))


def fuse(table, formula=FORMULA, **options):
    return ordfuse.fuse(formula, table, **options)


every_case = pytest.mark.parametrize(
    ("seed", "tied", "options"),
    [
        (seed, tied, options)
        for seed in SEEDS
        for tied, options in [
            (False, {}),
            (True, {}),
            (True, {"tau": 0.8}),
            (False, {"loss": "squared"}),
        ]
    ],
    ids=str,
)


@every_case
def test_the_order_of_rows_and_terms(seed, tied, options):
    table = faint(seed, tied)
    fit, shuffled = fuse(table, **options), fuse(table.sample(frac=1, random_state=1), **options)
    assert shuffled.groups == fit.groups
    np.testing.assert_allclose(shuffled.coef, fit.coef, atol=1e-8)
    assert fuse(table, "y ~ z + c + b + a", **options).groups == fit.groups


@pytest.mark.parametrize("options", [{"inference": "split"}, {"select": "cv"}], ids=str)
def test_the_order_of_rows_where_chance_divides_them(options):
    table = faint(0)
    fit, shuffled = fuse(table, **options), fuse(table.sample(frac=1, random_state=1), **options)
    assert shuffled.groups == fit.groups
    np.testing.assert_allclose(shuffled.coef, fit.coef, atol=1e-8)


@every_case
def test_the_units_of_the_response_and_predictors(seed, tied, options):
    table = faint(seed, tied)
    groups = fuse(table, **options).groups
    for column in ("y", "z"):
        for scale, shift in [(1e-12, 0), (1e14, 0), (3.7, -20), (1, 1e9)]:
            changed = table.assign(**{column: table[column] * scale + shift})
            assert fuse(changed, **options).groups == groups, (column, scale, shift)


@every_case
def test_the_names_of_levels(seed, tied, options):
    table, names = faint(seed, tied), ["z", "10", "None", "2", "a"]
    renamed = fuse(table.assign(a=table.a.cat.rename_categories(names)), **options).groups
    renamed["a"] = [[names.index(level) for level in group] for group in renamed["a"]]
    assert renamed == fuse(table, **options).groups


@every_case
def test_frequency_weights_are_repeated_rows(seed, tied, options):
    table = faint(seed, tied, rows=200).assign(w=np.random.default_rng(seed).integers(0, 4, 200))
    weighted = fuse(table, weights="w", weight_kind="frequency", **options)
    repeated = fuse(table.loc[table.index.repeat(table.w)], **options)
    assert (weighted.groups, weighted.nobs) == (repeated.groups, repeated.nobs)
    pd.testing.assert_frame_equal(weighted.effects(), repeated.effects(), atol=1e-7)


@every_case
def test_the_scale_of_sampling_weights(seed, tied, options):
    weights = np.random.default_rng(seed).uniform(-1e4, 1e5, 401).clip(0)
    table = faint(seed, tied).assign(large=weights, small=weights / 1000)
    large, small = fuse(table, weights="large", **options), fuse(table, weights="small", **options)
    assert large.groups == small.groups
    assert large.loss == pytest.approx(1000 * small.loss)
    pd.testing.assert_frame_equal(large.effects(), small.effects(), atol=1e-7)


@pytest.mark.parametrize("seed", SEEDS)
def test_reversed_levels_and_a_negated_response(seed):
    table, tau = faint(seed), 0.3137  # no count of rows times this is whole: the optimum is unique
    fit = fuse(table, tau=tau)
    backwards = fuse(table, tau=tau, ordinal={"a": [4, 3, 2, 1, 0]})
    assert [group[::-1] for group in backwards.groups["a"][::-1]] == fit.groups["a"]
    np.testing.assert_allclose(backwards.fitted, fit.fitted, atol=1e-8)
    mirrored = fuse(table.assign(y=-table.y), tau=1 - tau)
    assert mirrored.groups == fit.groups
    np.testing.assert_allclose(mirrored.coef, -fit.coef, atol=1e-8)


@pytest.mark.parametrize("seed", SEEDS)
def test_how_wild_a_wild_response_is(seed):
    table = faint(seed)
    large, huge = (fuse(table.assign(y=np.r_[wild, table.y[1:]])) for wild in (1e3, 1e15))
    assert huge.groups == large.groups
    np.testing.assert_allclose(huge.coef, large.coef, atol=1e-8)


def test_a_lone_outlier_does_not_buy_its_own_group():
    table = faint(0)
    table["a"] = table.a.cat.add_categories(5)
    table.loc[0, ["a", "y"]] = 5, 50.0
    assert fuse(table).groups["a"][-1] != [5]


def test_survey_weights_that_sum_to_millions():
    table = ordfuse.datasets.load("nhefs")
    table["survey_weight"] = np.random.default_rng(0).lognormal(10, 0.8, len(table))
    table["thousands"] = table.survey_weight / 1000
    large, small = (
        fuse(table, "sbp ~ education + income + age + sex", bins={"age": "width:10"}, weights=name)
        for name in ("survey_weight", "thousands")
    )
    assert large.groups == small.groups
    assert large.loss == pytest.approx(1000 * small.loss)
    pd.testing.assert_frame_equal(large.effects(), small.effects(), atol=1e-7)


def test_the_python_thread_that_runs_the_fit():
    tables = [faint(seed) for seed in SEEDS]
    with ThreadPoolExecutor(3) as pool:
        summaries = list(pool.map(lambda table: str(fuse(table)), tables))
    assert summaries == [str(fuse(table)) for table in tables]


def test_a_difference_of_rounded_readings_is_as_tied_as_the_readings():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 5, 4_000)
    before = rng.integers(500, 900, 4_000)
    change = np.round(0.6 * (level >= 2) + rng.normal(size=4_000))
    table = {"g": level, "clean": change / 10, "computed": (before + change) / 10 - before / 10}
    clean, computed = (ordfuse.fuse(f"{y} ~ g", table, ordinal=["g"]) for y in list(table)[1:])
    assert computed.groups == clean.groups == {"g": [[0, 1], [2, 3, 4]]}
    np.testing.assert_allclose(computed.coef, clean.coef, atol=1e-3)
    np.testing.assert_allclose(computed.unmerged.se, clean.unmerged.se, rtol=0.05)
