"""The scorecard, read as a person would, and the SQL, run in two databases, against `predict`."""

import json
import math
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.cli import main
from ordfuse.sklearn import FusedRegressor

GRADES = ["none", "low", "mid", "gap", "high", "top"]
CUTS = [-0.7, 0.00001, 0.1 + 0.2, 1 / 3, 0.7, 50]
STEERED = {
    "bins": {"x": CUTS, "age": [10, 30, 45]},
    "ordinal": {"rooms": "sorted"},
    "off_scale": {"age": [-99, None], "grade": ["Refused"], "rooms": [9, None]},
    "reference": {"grade": "high"},
}


@pytest.fixture(scope="module")
def data():
    rng, rows = np.random.default_rng(0), 1500
    grades = rng.choice(["low", "mid", "high", "top", "Refused"], rows)
    table = pd.DataFrame(
        {
            "grade": pd.Categorical(grades, [*GRADES, "Refused"], ordered=True),
            "rooms": rng.choice([1, 2, 4, 6, 9, 12, np.nan], rows),
            "size": pd.Categorical(rng.choice([1, 2, 10], rows), ordered=True),
            "town": rng.choice(["East", "North", "West", "Évry"], rows),
            "flag": rng.random(rows) < 0.4,
            "x": rng.normal(size=rows),
            "age": rng.choice([*range(20, 61), -99, np.nan], rows),
            "k": rng.integers(1, 40, rows),
            "years": rng.uniform(0.5, 2, rows),
        }
    )
    signal = (grades == "top") + (table.rooms > 3) + (table.x >= 0.3) + table.age.isna() - 1
    signal += 0.7 * (table.town == "West") + 0.5 * table.flag + (table["size"] == 10) + table.k / 50
    return table.assign(
        y=signal + rng.normal(size=rows),
        yes=rng.random(rows) < expit(signal - 1),
        claims=rng.poisson(table.years * np.exp(signal / 2)),
        cost=rng.gamma(3, np.exp(signal / 2)),
    )


@pytest.fixture(scope="module")
def new(data):
    """Fitted rows, in each of which one value is replaced by one at an edge."""
    on_cuts = [np.nextafter(cut, cut + side) for cut in CUTS for side in (-1, 0, 1)]
    edges = {
        "grade": [*GRADES, None],
        "rooms": [0, 1.5, 2.9, 3, 3.1, 4.9, 5, 5.1, 8.5, 9, 9.5, 100, None],
        "town": [" east", "WEST ", "évry", "ÉVRY", "", " ", None],
        "x": [*on_cuts, -60, 60, None],
        "age": [5, 10, 30, 45, -99, None],
        "k": [-20, 100, None],
        "years": [0, None],
    }
    rows = data[:200].astype({"grade": object, "k": float}).copy()
    for at, (name, value) in enumerate((name, x) for name, xs in edges.items() for x in xs):
        rows.loc[at, name] = value
    return rows


def predicted(fit, rows):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*respelt")
        return fit.predict(rows, unseen="nearest").to_numpy()


def in_duckdb(sql, rows):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("t", rows)
        return database.execute(f"SELECT {sql} FROM t").fetchall()


def in_sqlite(sql, rows):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("t", database, index=False)
        return database.execute(f"SELECT {sql} FROM t").fetchall()


def check_sql(fit, rows, expected=None):
    expected = predicted(fit, rows) if expected is None else np.array(expected, float)
    for dialect, run in (("duckdb", in_duckdb), ("sqlite", in_sqlite)):
        for sql in (fit.to_sql(), fit.to_sql(dialect)):
            found = [value for (value,) in run(sql, rows)]
            assert [value is None for value in found] == np.isnan(expected).tolist()
            np.testing.assert_allclose(np.array(found, float), expected, rtol=1e-10, atol=1e-10)


def holds(value, low, high, levels, listed_elsewhere):
    is_number = isinstance(value, int | float) and value not in listed_elsewhere
    return value in levels or (is_number and low <= value < high)


def add_up(card, rows, column="effect"):
    """Each row's sum, by the rule in the manual."""
    lines, totals = card.to_dict("records"), []
    listed = {
        name: {x for xs in part["levels"] for x in xs} for name, part in card.groupby("predictor")
    }
    for row in rows.astype(object).where(rows.notna(), None).to_dict("records"):
        taken = lines[:1]
        for name in listed.keys() & row.keys():
            own = [x for x in lines if x["predictor"] == name]
            if own[0]["group"] != "per unit":
                own = [
                    x
                    for x in own
                    if holds(row[name], x["low"], x["high"], x["levels"], listed[name])
                ] or [x for x in own if x["group"] == "all other levels"]
            assert len(own) == 1
            taken += own
        for line in (x for x in lines[1:] if x["predictor"] not in row):
            sides = [
                [line[f"{x}_{at}"] for x in ("predictor", "low", "high", "levels")]
                for at in (1, 2, 3)
                if isinstance(line.get(f"predictor_{at}"), str)
            ]
            if all(holds(row[name], *side, listed[name]) for name, *side in sides):
                taken.append(line)
        times = [x["per"].split(" * ") if isinstance(x.get("per"), str) else [] for x in taken]
        numbers = [np.array([row[name] for name in names], float).prod() for names in times]
        totals.append(np.dot([x[column] for x in taken], numbers))
    return np.array(totals)


def tidied(rows):
    """A scorecard has one spelling of each label."""
    return rows.assign(town=rows["town"].str.strip().str.title().replace("", None))


FACTORS = "grade + rooms + size + town + flag + x + age + k"
MODELS = {
    "median": ("fuse", f"y ~ {FACTORS}", {"merge_nominal": ["town"]}),
    "predictive": ("fuse", f"y ~ {FACTORS}", {"loss": "squared", "select": "predictive"}),
    "split": ("fuse", f"y ~ 0 + {FACTORS}", {"loss": "squared", "inference": "split"}),
    "dropping": ("fuse", f"y ~ {FACTORS} + years", {"loss": "squared", "penalize": "all"}),
    "logistic": ("fuse", f"yes ~ {FACTORS}", {}),
    "poisson": ("fuse", f"claims ~ {FACTORS}", {"exposure": "years"}),
    "gamma": ("glm", f"cost ~ {FACTORS}", {"family": "gamma"}),
    "no intercept": ("ols", f"y ~ 0 + town + {FACTORS}", {}),
    "interactions": ("ols", f"y ~ {FACTORS} + size * town * flag + size:k + k:years", {}),
}


@pytest.fixture(scope="module", params=MODELS)
def fit(request, data):
    call, formula, options = MODELS[request.param]
    return getattr(ordfuse, call)(formula, data, **STEERED, **options)


def test_the_sql_of_a_saved_model_gives_every_prediction(fit, new, tmp_path):
    fit.save(tmp_path / "model.json")
    assert ordfuse.load(tmp_path / "model.json").to_sql() == fit.to_sql()
    check_sql(fit, new)


def test_the_scorecard_adds_up_to_every_prediction(fit, new, tmp_path):
    card = fit.scorecard()
    assert list(card)[:6] == ["predictor", "group", "low", "high", "n", "effect"]
    total = add_up(card, tidied(new))
    if "odds_ratio" in card:
        odds_against = 50 * 2 ** ((add_up(card, tidied(new), "points") - 600) / 20)
        np.testing.assert_allclose(1 / (1 + odds_against), total := expit(total))
    elif ratio := {"rate_ratio", "mean_ratio"} & set(card):
        np.testing.assert_allclose(card[ratio.pop()], np.exp(card["effect"]))
        total = np.exp(total) * (new["years"] if "exposure" in card else 1)
    np.testing.assert_allclose(total, predicted(fit, new), atol=1e-12)
    assert ("points" in card) == ("odds_ratio" in card)
    assert set(card.groupby("predictor")["n"].sum()) <= {0, fit.nobs}
    fit.save(tmp_path / "model.json")
    loaded = ordfuse.load(tmp_path / "model.json").scorecard()
    lost = ["exposure"] if fit.record.settings.select == "predictive" else []
    pd.testing.assert_frame_equal(loaded, card.drop(columns=lost, errors="ignore"))


def test_corners_of_every_kind_of_side(data, new):
    rows = data.assign(x=data["x"].round(1))
    rows["y"] += 4 * (rows["x"] >= 0.7) * (rows["town"] == "East")
    rows["y"] += 4 * rows["age"].isna() * (rows["k"] < 15) + 4 * (rows["age"] == -99) * rows["flag"]
    rows["y"] += 4 * (rows["rooms"] > 4) * rows["grade"].isin(["high", "top"])
    fit = ordfuse.fuse(
        f"y ~ {FACTORS}",
        rows,
        bins="auto",
        pairs="auto",
        select="predictive",
        loss="squared",
        ordinal={"rooms": "sorted"},
        off_scale={"age": [-99], "grade": ["Refused"]},
    )
    card = fit.scorecard()
    corners = card.dropna(subset="predictor_1")
    assert {*corners["predictor_1"], *corners["predictor_2"]} >= {"x", "town", "age", "rooms"}
    table = pd.concat([new, new.assign(town="Hull"), new.assign(k=3, flag=True, grade="top")])
    check_sql(fit, table)
    np.testing.assert_allclose(add_up(card, tidied(table)), predicted(fit, table), atol=1e-12)
    counted = add_up(card.assign(effect=1.0 * (card.index == corners.index[0])), rows)
    assert counted.sum() == corners["n"].iloc[0]
    assert corners["group"].iloc[0] in ordfuse.table(fit).summary()


def test_thousands_of_levels_fit_a_query_and_a_workbook(tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 3000, 15_000)
    rows = pd.DataFrame({"shop": [f"The shop at number {code}" for code in codes]})
    rows["y"] = 3 * (codes % 8 == 0) + rng.normal(size=len(rows))
    fit = ordfuse.fuse("y ~ shop", rows, bins="auto", select="predictive", loss="squared")
    check_sql(fit, rows[:100])
    sheets = pd.read_excel(ordfuse.table(fit).save(tmp_path / "a.xlsx"), None, engine="openpyxl")
    rating = sheets["rating"].dropna(subset="levels")
    effects = {x: y for xs, y in rating[["levels", "effect"]].to_numpy() for x in json.loads(xs)}
    np.testing.assert_allclose(
        rows["shop"].map(effects) + sheets["rating"]["effect"][0], fit.fitted
    )
    assert rating["n"].sum() == len(rows)
    assert len(sheets["table"]) < rows["shop"].nunique() / 10


def test_an_unseen_level_gets_the_mean_over_the_fitted_rows(data):
    rows = data.dropna()[["grade", "rooms", "town", "flag", "x", "y"]]
    aside = {"rooms": [-99, None], "town": [None]}
    rooms = [1, 2, 4, 6, 9, 12]
    fit = ordfuse.ols("y ~ .", rows, ordinal={"rooms": rooms}, off_scale=aside)
    unseen = [("grade", "odd"), ("town", "South"), ("town", None), ("rooms", -99), ("rooms", None)]
    first = rows.iloc[0].to_dict()
    table = pd.DataFrame([first | {name: value} for name, value in unseen])
    expected = [fit.predict(pd.DataFrame(first | {x: rows[x]})).mean() for x, _ in unseen]
    check_sql(fit, table, expected)
    np.testing.assert_allclose(add_up(fit.scorecard(), table), expected)


def test_an_estimator_and_its_sql_agree(data):
    X = data[["grade", "size", "town", "x"]]
    estimator = FusedRegressor(loss="squared").fit(X, data["y"])
    rows = X[:4].assign(grade=["none", "odd", "gap", "top"], town=["Hull", "North", "East", "West"])
    rows = rows.assign(size=[0, 6, 7, 2])
    check_sql(estimator.fit_, rows, estimator.predict(rows))


@pytest.mark.parametrize("order", [[12, 9, 6, 4, 2, 1], [4, 1, 5, 12, 2, 6, 9], "text"], ids=str)
def test_levels_that_are_numbers_in_any_order_or_as_text(data, order):
    rows, values = data.dropna(), np.arange(0, 14, 0.25)
    if order == "text":
        rows, order = rows.astype({"rooms": int}).astype({"rooms": str}), "sorted"
    fit = ordfuse.fuse("y ~ rooms", rows, ordinal={"rooms": order}, loss="squared")
    assert 1 < len(fit.groups["rooms"]) < 6
    table = pd.DataFrame({"rooms": values})
    check_sql(fit, table)
    np.testing.assert_allclose(add_up(fit.scorecard(), table), predicted(fit, table))
    if order == "sorted":
        expected = [*predicted(fit, {"rooms": [4, 7]}), fit.fitted.mean(), np.nan]
        check_sql(fit, pd.DataFrame({"rooms": ["4", " 7", "10-19", ""]}), expected)


@pytest.mark.parametrize(
    "terms",
    [
        "log(years) + I(x^2) + sqrt(abs(x)) + log10(years) + log2(years) + log(years, 3)",
        "log1p(years) + expm1(-years) + asinh(x) + sin(x) + cos(x) + square(years) + exp(-k / 7)",
        "I(k / 7) + I(k %/% 7) + I(k %% -7) + round(k / 2) + floor(x) + ceil(-years) + I(2 - -x*k)",
        "pmin(x, 0.5) + pmax(x, k / 40) + I(flag * x) + I((k > 9) / ((k > 3) + (k < 30)))",
        "I(x >= 0.7) + I(k > 9 | age < 30) + I(k < 20 & !flag) + I(k %in% c(1, 7)) + C(k %% 2)",
        'I(town == "East") + I(town != "Évry") + I(town %in% c("West", "East")):x + I(flag==TRUE)',
        'I(grade >= "mid") + I(x * (grade < "top")) + offset(k / 10)',
        "ns(x, 4) + bs(k, 6) + poly(years, 5) + scale(age)",
        "bs(k, degree = 1, knots = c(9, 20)) + poly(x, 3, raw = TRUE) + ns(exp(years), 1)",
        "ns(k, 3) * size + poly(years, 2):ns(x, 2) + town:flag:x",
    ],
)
def test_calculations_and_curves(data, new, terms):
    fit = ordfuse.ols(f"y ~ {terms}", data)
    check_sql(fit, new[new["years"] != 0])


def test_a_power_of_the_base_lies_on_the_cut_of_its_logarithm():
    rows = pd.DataFrame({"x": [*10.0 ** np.arange(-3, 16), *2.0 ** np.arange(-3, 40)]})
    fit = ordfuse.ols("y ~ floor(log10(x)) + floor(log2(x))", rows.assign(y=rows.index))
    check_sql(fit, rows)


def test_a_curve_has_exact_rows_at_its_whole_numbers(data):
    fit = ordfuse.ols("y ~ town + ns(k, 3)", data)
    card = fit.scorecard().replace({"predictor": {"ns(k, 3)": "k"}})
    np.testing.assert_allclose(add_up(card, data[:50]), fit.fitted[:50])


def test_what_has_no_prediction_is_null(data):
    rows = data[(data["town"] != "West") | ~data["flag"]]
    fit = ordfuse.ols("y ~ town * flag", rows)
    table = pd.DataFrame({"town": ["West", "West", "South"], "flag": [True, False, True]})
    assert np.isnan(predicted(fit, table)).tolist() == [True, False, True]
    check_sql(fit, table)
    np.testing.assert_allclose(add_up(fit.scorecard(), table), predicted(fit, table))
    aliased = ordfuse.ols("y ~ k + twice", data.assign(twice=2 * data["k"]))
    check_sql(aliased, table := pd.DataFrame({"k": [1, 2], "twice": [5, 0]}))
    np.testing.assert_allclose(add_up(aliased.scorecard(), table), predicted(aliased, table))


@pytest.mark.parametrize("empty", ["East", "West"])
def test_a_prediction_that_separation_leaves_infinite_is_null(data, empty):
    rows = data.assign(claims=data["claims"] * (data["town"] != empty))
    fit = ordfuse.fuse("claims ~ town + x", rows, loss="poisson", merge_nominal=["town"]).unmerged
    assert np.isnan(predicted(fit, rows[:30])).tolist() == list(rows["town"][:30] == empty)
    check_sql(fit, rows[:30])


def test_short_floats_decimals_and_nan_lie_where_python_puts_them():
    cuts = np.unique(np.round(np.random.default_rng(0).normal(size=60) * 50, 4)).tolist()
    rows = pd.DataFrame({"x": [-999, *cuts] * 3}).assign(
        y=lambda t: t["x"].rank(), z=lambda t: t["x"][::-1].to_numpy()
    )
    fit = ordfuse.ols(f"y ~ x + I(z >= {cuts[7]})", rows, bins={"x": cuts})
    for kind in ("FLOAT", "DECIMAL(9, 4)", "DOUBLE"):
        typed = f"(SELECT CAST(x AS {kind}) x, CAST(z AS {kind}) z FROM rows)"
        found = duckdb.sql(f"SELECT {fit.to_sql()} FROM {typed}").fetchall()
        np.testing.assert_allclose(np.ravel(found), fit.fitted, atol=1e-10)
    assert duckdb.sql(f"SELECT {fit.to_sql()} FROM (SELECT 'NaN'::DOUBLE x, 1 z)").fetchall()[
        0
    ] == (None,)
    imported = pd.concat([rows.astype(str), pd.DataFrame({"x": [""], "z": ["1"]})])
    found = np.array(in_sqlite(fit.to_sql(), imported), float).ravel()
    np.testing.assert_allclose(found, [*fit.fitted, np.nan], atol=1e-10)


def test_the_readers_missing_codes_are_gaps(data, tmp_path):
    rows = data[["y", "k", "x", "town"]].copy()
    rows.loc[:4, "k"], rows.loc[5:9, "x"], rows.loc[10:14, "town"] = -9, -9, "unknown"
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for missing in ([-9, "unknown"], {"k": [-9], "x": [-9], "town": ["unknown"]}):
        table = ordfuse.read(tmp_path / "rows.csv", missing=missing)
        fit = ordfuse.ols("y ~ k + I(x^2) + town", table, bins={"k": [9]}, off_scale={"k": [None]})
        assert np.isnan(predicted(fit, rows[:30])).sum() == 10
        check_sql(fit, rows[:30])


def test_case_and_spaces_count_where_they_do_in_predict():
    labels = ["AA", "Aa", "aa", "NY", "m", "New York", "01", "1", "7", "2020-01-02"]
    rows = pd.DataFrame({"g": pd.Categorical(labels * 3), "y": np.arange(30.0) % 10})
    fit = ordfuse.ols("y ~ C(g)", rows)
    texts = [*labels, "aA", " Aa", "ny", "Ny", "M", " nEw yORK ", "7.0", "007", "new"]
    expected = np.nan_to_num([predicted(fit, {"g": [text]})[0] for text in texts], nan=4.5)
    check_sql(fit, pd.DataFrame({"g": texts}), expected)


AWKWARD = st.lists(st.sampled_from([*"'\"\\%_`[]{};?:@ \nßİΣa", "--", "/*", "$$"]), max_size=5)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(AWKWARD.map("".join), st.lists(AWKWARD.map("".join), min_size=2, max_size=6, unique=True))
def test_names_and_labels_stay_text(name, labels):
    rows = pd.DataFrame({f"x{name}": pd.Categorical(labels * 3, labels, ordered=True)})
    rows["y"] = np.arange(len(rows)) % len(labels) + 0.1 * np.arange(len(rows))
    fit = ordfuse.ols("y ~ .", rows, ordinal={f"x{name}": labels})
    check_sql(fit, rows, fit.fitted)
    for dialect in ("postgres", "mysql", "bigquery", "tsql", "snowflake"):
        tree = sqlglot.parse_one(fit.to_sql(dialect), dialect)
        assert {column.name for column in tree.find_all(sqlglot.exp.Column)} == {f"x{name}"}


def test_a_thousand_terms_stay_within_a_databases_depth():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1200, 46))).add_prefix("x").rename(columns={"x0": "y"})
    fit = ordfuse.ols(f"y ~ ({' + '.join(rows.columns[1:])})^2", rows)
    assert len(fit.coef) > 1000
    found = in_sqlite(fit.to_sql(), rows[:5])
    np.testing.assert_allclose(np.ravel(found), fit.fitted[:5], atol=1e-9)


def test_what_cannot_be_written_is_named(data):
    with pytest.raises(OrdfuseError, match=r"poly\(x, 16\) cannot be written as SQL"):
        ordfuse.ols("y ~ poly(x, 16)", data).to_sql()
    with pytest.raises(OrdfuseError, match="nested too deeply"):
        ordfuse.ols(f"y ~ {'round(' * 12}x{')' * 12}", data).to_sql()
    with pytest.raises(OrdfuseError, match=r"'excel'.* is not known"):
        ordfuse.ols("y ~ x", data).to_sql("excel")
    with pytest.raises(OrdfuseError, match=r"fit\[0.1\].to_sql"):
        ordfuse.rq("y ~ x", data, tau=[0.1, 0.9]).to_sql()


def test_without_the_extra_the_message_names_it():
    code = "import sys, ordfuse; sys.modules['sqlglot'] = None\n"
    code += "ordfuse.ols('y ~ x', {'x': [1, 2, 4], 'y': [1, 3, 2]}).to_sql()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "OrdfuseError: Writing SQL needs a package: pip install sqlglot" in done.stderr


def test_the_commands(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fit = ordfuse.fuse("y ~ grade + x", data, tau=[0.1, 0.9], bins={"x": [0.3]})
    fit.save("model.json")
    assert main(["sql", "model.json"]) == 1
    assert "--tau" in capsys.readouterr().err
    assert main(["sql", "model.json", "--tau", "0.9", "--dialect", "sqlite"]) == 0
    assert capsys.readouterr().out == fit[0.9].to_sql("sqlite") + "\n"
    assert main(["scorecard", "model.json", "--json", "--output", "card.csv"]) == 0
    printed, card = json.loads(capsys.readouterr().out)["scorecard"], fit.scorecard()
    assert [tuple(row["levels"]) for row in printed] == list(card["levels"])
    numbers = ["tau", "low", "high", "effect"]
    np.testing.assert_allclose(pd.read_csv("card.csv")[numbers], card[numbers])
    assert main(["scorecard", "model.json", "--output", "card.xlsx"]) == 0
    assert "all other levels" in capsys.readouterr().out
    assert pd.read_excel("card.xlsx", engine="openpyxl")["high"].max() == math.inf
