"""A merged fit prints on one screen, with each group's rows and its observed response."""

import numpy as np
import pandas as pd
import pytest

import ordfuse
import realistic
from ordfuse.cli import main


def line_of(fit, label):
    return next(line for line in str(fit).splitlines() if label in line).partition(label)[2].split()


def test_the_demo_fits_on_a_screen_and_keeps_no_bump_in_income(capsys):
    assert main(["demo"]) == 0
    text = capsys.readouterr().out
    assert len(text.splitlines()) <= 32
    assert "income: dropped out" in text and "age: sbp rises gradually" in text


@pytest.mark.parametrize(
    ("response", "options", "statistic"),
    [
        ("y", {}, lambda rows: rows["y"].median()),
        ("log(cost)", {}, lambda rows: rows["cost"].median()),
        ("y", {"loss": "squared", "weights": "w"}, lambda x: np.average(x["y"], weights=x["w"])),
        ("log(cost)", {"loss": "squared"}, lambda rows: np.exp(np.log(rows["cost"]).mean())),
        ("I(y > 4)", {}, lambda rows: 100 * (rows["y"] > 4).mean()),
        ("count", {"exposure": "w"}, lambda rows: rows["count"].sum() / rows["w"].sum()),
    ],
)
def test_a_group_shows_its_rows_and_what_was_observed(survey, response, options, statistic):
    data = survey.assign(cost=np.exp(survey["y"] / 3), w=survey["age"] / 50)
    data["count"] = np.random.default_rng(0).poisson(data["w"] * np.exp(data["signal"] / 2))
    data.loc[data.index[:40], "school"] = None
    fit = ordfuse.fuse(
        f"{response} ~ school + sex + z", data, off_scale={"school": [None]}, **options
    )
    groups = {
        "none + primary": data["school"].isin(["none", "primary"]),
        "missing": data["school"].isna(),
        "  m  ": data["sex"] == "m",
    }
    for label, is_in in groups.items():
        rows, observed = line_of(fit, label)[:2]
        assert int(rows.replace(",", "")) == is_in.sum()
        assert float(observed.rstrip("%")) == pytest.approx(statistic(data[is_in]), rel=6e-3)


@pytest.mark.parametrize("merges", [True, False])
def test_hundreds_of_levels_print_in_a_page(merges):
    data = realistic.classes(0).frame.assign(x=lambda d: pd.Categorical(d.index % 5, ordered=True))
    fit = ordfuse.fuse("y ~ model + x", data, loss="squared", merge_nominal=["model"] * merges)
    lines = str(fit).splitlines()
    assert len(lines) <= 60 and max(map(len, lines)) <= 110
    assert ("less clear effects" in fit.summary()) != merges
    assert all(len(sentence) < 700 for sentence in fit.headline())


def test_a_hundred_predictors_print_in_a_page():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 5, (5000, 100))).add_prefix("x")
    y = (table.iloc[:, :40] >= 2).sum(axis=1) + rng.normal(size=5000)
    fit = ordfuse.fuse("y ~ .", table.assign(y=y), ordinal=list(table), loss="squared")
    assert len(str(fit).splitlines()) <= 66


@pytest.mark.parametrize("select", ["auto", "ebic", "predictive"])
@pytest.mark.parametrize("least", [0, 5])
def test_a_quantile_that_is_zero_at_every_level_shows_no_effect(select, least):
    rng = np.random.default_rng(0)
    level = rng.integers(0, 8, 1500)
    excess = 0.3 * level - 2 + rng.normal(size=1500)
    data = pd.DataFrame({"y": (excess > 0) * (least + excess), "x": level})
    assert (data.groupby("x")["y"].quantile(0.3) == 0).all()
    fit = ordfuse.fuse("y ~ x", data, ordinal=["x"], tau=0.3, select=select)
    assert fit.coef.tolist() == [0] and np.isnan(fit.lack_of_fit)
    assert "no effect can show" in fit.summary() and "point to" not in fit.summary()


def test_effects_within_one_value_of_a_rating_are_called_interpolated():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 8, 3000)
    data = pd.DataFrame({"y": np.round(2.8 + 0.06 * level + rng.normal(0, 0.6, 3000)), "x": level})
    fit = ordfuse.fuse("y ~ x", data, ordinal=["x"])
    assert len(fit.groups["x"]) > 1
    assert "interpolated" in fit.summary() and "no effect can show" not in fit.summary()


def test_a_corner_reads_as_a_rule_and_has_its_interval(policies):
    fit = ordfuse.fuse("claims ~ age * power", policies, bins="auto", loss="poisson")
    corner, rule = fit.group_effects().iloc[-1], "age under 30 and power 9 or more"
    rows = len(policies.query("age < 30 and power >= 9"))
    assert list(corner[["predictor", "group", "n"]]) == ["age × power", rule, rows]
    assert corner["rate_ratio_low"] < np.exp(0.7) < corner["rate_ratio_high"]
    said = f"{rule}: × {np.exp(fit.coef[rule]):.2f} (95% interval"
    assert said in fit.summary()
    assert any(line.startswith(said) for line in fit.headline())
    assert "power: no effect but through corners" in fit.summary()
    assert "dropped out" not in fit.summary()
    assert "too few rows to tell" not in fit.summary()


def test_a_long_predictive_fit_has_a_line_for_each_predictor_by_importance(policies):
    options = {"bins": "auto", "select": "predictive", "loss": "squared"}
    fit = ordfuse.fuse("y ~ power + area + age", policies, **options)
    card = fit.scorecard().query("n > 0")
    lines = [line.split() for line in str(fit).splitlines()[5:8]]
    assert [line[0] for line in lines] == ["age", "area", "power"]
    areas = card[card["predictor"] == "area"].sort_values("effect")
    assert lines[1][1] == "60"
    for row, (effect, *place) in zip(
        areas.iloc[[0, -1]].itertuples(), (lines[1][2:5], lines[1][5:]), strict=True
    ):
        assert float(effect) == pytest.approx(row.effect, rel=0.005)
        assert " ".join(place) == row.group
    assert "scorecard()" in fit.summary()
    assert len(str(fit).splitlines()) < 20
