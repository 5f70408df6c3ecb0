"""What `fuse` hands back: groups, tables, predictions and the summary."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf

import ordfuse
from ordfuse import OrdfuseError

FORMULA = "y ~ school + income + age + sex + z"
BINS = {"age": [30, 40, 50, 60]}
GROUPS = {
    "school": [["none", "primary"], ["secondary", "college"], ["doctorate"]],
    "income": [[1, 2, 3, 10]],
    "age": [["<30", "30 to <40", "40 to <50"], ["50 to <60", "60+"]],
}


def fuse(table, formula=FORMULA, **options):
    return ordfuse.fuse(formula, table, bins=BINS, **options)


def test_groups_and_refit(survey):
    before = survey.copy()
    fit = fuse(survey)
    assert fit.groups == GROUPS
    assert fit.dropped_out == ["income"]
    again = ordfuse.rq(FORMULA, fit.transform(survey))
    assert fit.loss == pytest.approx(again.loss, rel=1e-10)
    pd.testing.assert_series_equal(fit.coef, again.coef, check_names=False, atol=1e-8)
    np.testing.assert_array_equal(fit.predict(survey), fit.fitted)
    np.testing.assert_array_equal(fit.refit.predict(survey), fit.fitted)
    np.testing.assert_array_equal(fit.refit.predict(fit.transform(survey)), fit.fitted)
    np.testing.assert_allclose(fit.fitted + fit.residuals, survey.y, atol=1e-12)
    pd.testing.assert_frame_equal(survey, before)


def test_effects_and_boundaries_carry_the_unmerged_intervals(survey):
    fit = fuse(survey, "y ~ school + z + age", loss="squared")
    banded = survey.assign(age=pd.cut(survey.age, [0, 30, 40, 50, 60, 99], right=False))
    full = smf.ols("y ~ school + z + age", banded).fit()
    merged = smf.ols("y ~ school + z + age", fit.transform(survey)).fit()
    effects = fit.effects(0.9)
    assert list(effects) == [
        "predictor",
        "level",
        "group",
        "n",
        "effect",
        "unmerged",
        "conf_low",
        "conf_high",
    ]
    school = effects[effects.predictor == "school"]
    assert school.n.tolist() == survey.school.value_counts(sort=False).tolist()
    np.testing.assert_allclose(school.effect, np.r_[0, merged.params.iloc[1:3]][[0, 0, 1, 1, 2]])
    levels = np.eye(len(full.params))[:5] * (np.arange(5) > 0)[:, None]
    against_group = full.t_test(levels - np.average(levels[:2], 0, school.n[:2]))
    np.testing.assert_allclose(school.unmerged, against_group.effect)
    np.testing.assert_allclose(school[["conf_low", "conf_high"]], against_group.conf_int(0.1))
    step = fit.boundaries().iloc[2]
    assert (step.lower, step.upper, step.kept, step.step) == ("secondary", "college", False, 0)
    expected = full.t_test("school[T.college] - school[T.secondary]").conf_int()[0]
    np.testing.assert_allclose([step.conf_low, step.conf_high], expected)


def test_a_merge_is_either_equal_or_undecided(draw):
    table = draw(rows=8000)
    table = table.drop(table.index[table.income == 10][25:])
    fit = fuse(table)
    verdicts = fit.boundaries().set_index(["predictor", "upper"]).verdict
    assert verdicts["school"].tolist() == ["equal", "kept", "equal", "kept"]
    assert verdicts["income"].tolist() == ["equal", "equal", "too few rows to tell"]
    assert "merged pairs of levels, 1 has too few rows to tell: see boundaries()." in fit.summary()


def test_a_merged_step_that_is_clear_but_small_is_not_called_equal(draw):
    table = draw(rows=8000)
    fit = fuse(table.assign(y=table.y + 0.2 * (table.income >= 3)), lam=0.05)
    assert fit.boundaries().query("predictor == 'income'").verdict.iloc[1] == "small difference"


def test_no_default_output_ignores_the_selection(survey):
    fit = fuse(survey)
    assert "conditional on the groups" in str(fit.refit).lower()
    for kind in ("mean", "observation"):
        ours, unmerged = fit.predict(survey, kind), fit.unmerged.predict(survey, kind)
        assert list(ours) == ["fit", "lower", "upper", "extrapolated"]
        np.testing.assert_array_equal(ours.fit, fit.fitted)
        np.testing.assert_array_equal(ours.lower, np.minimum(unmerged.lower, ours.fit))
        np.testing.assert_array_equal(ours.upper, np.maximum(unmerged.upper, ours.fit))


def test_the_summary_names_groups_and_what_was_left_out(survey):
    survey.loc[:9, "z"] = np.nan
    summary = fuse(survey).summary()
    rows = survey.dropna().school.isin(["none", "primary"]).sum()
    assert f"school none + primary {rows} " in summary
    assert "10 rows left out for missing values: z 10" in summary
    assert "income: dropped out, with no effect clear enough to keep" in summary


def test_results_stay_on_a_repeating_index(survey):
    survey.index = np.arange(len(survey)) % 7
    survey.iloc[0, survey.columns.get_loc("age")] = np.nan
    fit = fuse(survey)
    assert fit.residuals.index.equals(survey.index[1:])
    for result in (
        fit.predict(survey),
        fit.predict(survey, "mean").lower,
        fit.transform(survey).age,
    ):
        assert result.index.equals(survey.index)
        assert result.isna().tolist() == [True] + [False] * (len(survey) - 1)


def test_transform_keeps_the_kind_of_table(survey):
    fit = fuse(survey)
    merged = fit.transform(survey)
    assert list(merged.age.cat.categories) == ["<50", "50+"]
    assert merged.age.cat.ordered
    assert (merged.age == "50+").equals(survey.age >= 50)
    polars = fit.transform(pl.from_pandas(survey.astype({"income": int})))
    assert polars["school"].dtype == pl.Enum(merged.school.cat.categories)
    assert polars["school"].to_list() == merged.school.tolist()
    arrow = fit.transform(pa.Table.from_pandas(survey))
    assert isinstance(arrow, pa.Table)
    assert arrow.to_pandas().age.equals(merged.age)


def test_empty_levels(survey):
    order = ["a", "none", "b", "primary", "c", "secondary", "college", "doctorate", "d"]
    fit = fuse(survey, ordinal={"school": order})
    assert fit.groups["school"] == [["none", "b", "primary"], *GROUPS["school"][1:]]
    assert fit.empty == {"school": list("abcd")}
    assert "empty, with no rows: school 'a', 'b', 'c', 'd'" in fit.summary()
    row = survey.head(1)
    assert fit.predict(row.assign(school="b")).equals(fit.predict(row.assign(school="none")))
    for level in ("a", "c", "d", "never declared"):
        with pytest.raises(OrdfuseError, match=f"'{level}'"):
            fit.predict(row.assign(school=level))


def test_labels_stay_text(survey):
    labels = ["<b>a, b</b>", "$5 [x]", 'é "q"', "高中", "None"]
    table = survey.assign(school=survey.school.cat.rename_categories(labels).astype(object))
    table = table.rename(columns={"school": "class", "y": "blood pressure"})
    fit = ordfuse.fuse("`blood pressure` ~ class + z", table, ordinal={"class": labels})
    assert fit.groups == {"class": [labels[:2], labels[2:4], labels[4:]]}
    assert all(label in str(fit) for label in labels)
    assert "<b>" not in fit._repr_html_()


def test_an_ordinal_in_an_interaction_is_not_merged(survey):
    fit = fuse(survey, "y ~ school + income * z + age")
    assert fit.groups == {**GROUPS, "income": [[1], [2], [3], [10]]}
    assert "income is not merged" in fit.summary()


def test_without_an_intercept_the_first_level_is_free(survey):
    fit, usual = fuse(survey.assign(y=survey.y + 50), FORMULA + " - 1"), fuse(survey)
    assert fit.groups == GROUPS
    assert fit.coef["school[none]"] == pytest.approx(usual.coef["Intercept"] + 50)


def test_the_path_runs_down_from_the_empty_model(survey):
    fit = fuse(survey)
    assert fit.path.lam.is_monotonic_decreasing
    assert fit.path.steps.iloc[0] == 0 < fit.path.steps.iloc[-1]
    assert fit.path_coef.shape == (len(fit.path), len(fit.penalized.coef))
    assert fit.penalized.lam == fit.lam
    assert fit.glance().loc[0, ["nobs", "steps", "steps_kept"]].tolist() == [1500, 11, 3]


def test_stability_is_seeded_and_silent(draw, capsys):
    fit = fuse(draw(rows=600))
    stability = fit.stability(draws=20, seed=1)
    assert stability.share[stability.kept].min() > 0.8 > stability.share[~stability.kept].max()
    pd.testing.assert_frame_equal(stability, pickle.loads(pickle.dumps(fit)).stability(20, 1))
    assert capsys.readouterr() == ("", "")


def test_a_fit_outlives_changes_to_the_table(survey):
    fit, expected = fuse(survey), str(fuse(survey))
    survey.loc[:, ["y", "z", "age"]] = 0.0
    survey.loc[:, "school"] = "none"
    assert str(fit) == expected


def test_a_point_mass_is_reported(survey):
    spending = np.where(np.arange(len(survey)) % 4, 0, np.exp(survey.y))
    assert "informative for tau above 0.75" in fuse(survey.assign(y=spending)).summary()


def test_more_steps_than_rows_gives_groups_without_intervals():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 5, (80, 30))).add_prefix("x")
    names = list(table)
    table["y"] = 8 * (table.x0 >= 2) + rng.normal(size=80)
    fit = ordfuse.fuse("y ~ .", table, ordinal=names)
    assert fit.groups["x0"] == [[0, 1], [2, 3, 4]]
    assert fit.effects().query("level > 0")[["unmerged", "conf_low"]].isna().all(axis=None)
    assert "121 coefficients for 80 rows" in fit.summary()
    with pytest.raises(OrdfuseError, match="inference='split'"):
        fit.predict(table, "mean")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 2]}, "name of a column"),
        ({"formula": "y ~ shool"}, "Did you mean 'school'"),
        ({"formula": "sex ~ school", "loss": "quantile"}, "response 'sex' must be numeric"),
        ({"formula": "y ~ sex + z"}, "nothing to merge.*'sex' have no order.*ordinal="),
        ({"formula": "y ~ school * z"}, "nothing to merge.*interaction"),
        ({"formula": "log(z) ~ school"}, r"log\(z\)"),
        ({"ordinal": {"school": ["none", "primary", "college"]}}, "'secondary', 'doctorate'"),
        *(({"tau": tau}, "between 0 and 1") for tau in (0, 1, -1, np.nan, "0.5", [], [0.5, 2])),
        ({"tau": [0.5, 0.5]}, "twice"),
        ({"tau": 0.9, "loss": "squared"}, "loss='quantile' only"),
        ({"loss": "huber"}, "'quantile', 'squared', 'logistic'"),
        ({"loss": "logistic"}, "two values"),
        ({"penalty": "ridge"}, "every other loss"),
        ({"select": "BIC"}, "'bic'"),
        ({"lam": -1}, "lam must"),
        ({"penalty_weights": [1, 1]}, "2 values.*11 penalised steps"),
        ({"penalty_weights": [-1] * 11}, "0 or more"),
        ({"monotone": {"school": "up"}}, "'decreasing' or 'auto'"),
        ({"monotone": {"sex": "increasing"}}, "needs an ordinal"),
        ({"merge_nominal": ["sx"]}, "Did you mean 'sex'"),
        ({"seed": -1}, "seed must"),
    ],
)
def test_bad_input_is_named(survey, options, message):
    with pytest.raises(OrdfuseError, match=message):
        fuse(survey, **options)
