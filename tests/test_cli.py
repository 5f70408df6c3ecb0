"""Each command gives what the Python call gives, and fails with one message."""

import inspect
import io
import json
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import ordfuse
from ordfuse.cli import main
from ordfuse.sklearn import FusedRegressor

LEVELS = ["None", "=1+1", "<script>", "[red]a, b\x1b[2J"]
ORDER = 'grade=None,=1+1,<script>,"[red]a, b\x1b[2J"'
FUSE = ["fuse", "data.csv", "y ~ grade + x", "--ordinal", ORDER]
TRUE_GROUPS = {"grade": [LEVELS[:2], LEVELS[2:]]}


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    rng = np.random.default_rng(1)
    code, x = rng.integers(4, size=400), rng.normal(size=400)
    table = pd.DataFrame(
        {
            "id": [f"{row:04}" for row in range(400)],
            "y": 3.0 * (code >= 2) + x + rng.normal(size=400),
            "grade": np.array(LEVELS)[code],
            "code": code + 1,
            "x": x,
            "w": rng.integers(1, 4, size=400),
        }
    )
    monkeypatch.chdir(tmp_path)
    table.to_csv("data.csv", index=False)
    return table


@pytest.fixture
def run(capsys):
    def run(*words):
        status = main(words)
        printed = capsys.readouterr()
        assert status == 0, printed.err
        if "--json" in words:
            return json.loads(printed.out, parse_constant=pytest.fail)
        return printed.out

    return run


@pytest.fixture
def refusal(capsys, tmp_path):
    def refusal(*words):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        try:
            status = main(words)
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        assert status != 0
        assert (printed.out, printed.err.count("\n")) == ("", 1)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
        return printed.err

    return refusal


def test_the_demo_runs_as_a_program():
    command = [sys.executable, "-m", "ordfuse", "demo", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    result = json.loads(done.stdout)
    assert list(result["groups"]) == ["education", "income", "age", "bmi"]
    assert result["nobs"] == len(ordfuse.datasets.load("nhefs").dropna())
    assert done.stderr == ""


def test_fuse_finds_the_groups_and_prints_labels_as_text(run):
    result = run(*FUSE, "--json", "--stability", "10")
    assert (result["groups"], result["nobs"]) == (TRUE_GROUPS, 400)
    assert result["stability"][1]["share"] == 1
    text = run(*FUSE)
    assert "\x1b" not in text
    assert r"[red]a, b\x1b[2J" in text


@pytest.mark.parametrize("order", ["code", "code=sorted", "code=1,2,3,4"])
def test_numeric_codes_and_the_dot(run, order):
    result = run("fuse", "data.csv", "y ~ . - id - grade - w", "--ordinal", order, "--json")
    assert result["groups"] == {"code": [[1, 2], [3, 4]]}


def test_sorted_follows_the_codes_behind_value_labels(run, data):
    labels = {"code": dict(enumerate(["none", "some", "much", "all"], 1))}
    pyreadstat.write_dta(data[["y", "code", "x"]], "data.dta", variable_value_labels=labels)
    result = run("fuse", "data.dta", "y ~ code + x", "--ordinal", "code=sorted", "--json")
    assert result["groups"] == {"code": [["none", "some"], ["much", "all"]]}


@pytest.mark.parametrize(
    ("command", "words", "options"),
    [
        ("ols", "--se HC3 --bins x=-1,0.5", {"se": "HC3", "bins": {"x": [-1, 0.5]}}),
        ("ols", "--cluster code --weights w", {"cluster": "code", "weights": "w"}),
        ("ols", "--se HAC --time id --lags 2", {"se": "HAC", "time": "id", "lags": 2}),
        ("rq", "--tau 0.8 --se nid --method simplex", {"tau": 0.8, "se": "nid"}),
        ("rq", "--tau 0.2,0.8", {"tau": [0.2, 0.8]}),
        ("rq", "--se bootstrap --draws 50 --seed 3", {"se": "bootstrap", "draws": 50, "seed": 3}),
        (
            "fuse",
            "--bins x=quantiles:5 --loss squared --monotone x=increasing --merge-nominal grade",
            {
                "bins": {"x": {"quantiles": 5}},
                "loss": "squared",
                "monotone": {"x": "increasing"},
                "merge_nominal": ["grade"],
            },
        ),
        (
            "fuse",
            "--bins x=0,1 --penalty lasso --lam 0.1 --penalty-weights 0.1,9 --weights w "
            "--weight-kind frequency",
            {
                "bins": {"x": [0, 1]},
                "penalty": "lasso",
                "lam": 0.1,
                "penalty_weights": [0.1, 9],
                "weights": "w",
                "weight_kind": "frequency",
            },
        ),
        (
            "fuse",
            "--bins x=0,1 --tau 0.3,0.7 --share-groups",
            {"bins": {"x": [0, 1]}, "tau": [0.3, 0.7], "share_groups": True},
        ),
    ],
)
def test_options_reach_the_python_call(run, data, command, words, options):
    result = run(command, "data.csv", "y ~ grade + x", *words.split(), "--json")
    expected = getattr(ordfuse, command)(
        "y ~ grade + x", data.astype({"id": int}), **options
    ).tidy()
    found = pd.DataFrame(result["coefficients"]).astype(expected.dtypes)
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("command", ["fuse", "rq", "ols", "compare"])
def test_the_options_are_the_keywords_of_the_python_call(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    analysis = capsys.readouterr().out.partition("analysis:")[2].partition("output:")[0]
    flags = {name.replace("-", "_") for name in re.findall(r"(?m)^  --([\w-]+)", analysis)}
    keywords = inspect.signature(getattr(ordfuse, command)).parameters
    of_results = {"averages", "subgroups", *["time"] * (command == "fuse")}
    assert flags - of_results == set(keywords) - {"formula", "data"}


def test_the_main_table_is_printed_and_written(run, data):
    effects = ordfuse.fuse("y ~ grade + x", data, ordinal={"grade": LEVELS}).effects()
    assert f"{effects['conf_high'][3]:.3f}" in run(*FUSE, "--effects", "--output", "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), effects, check_dtype=False)


def test_estimates_remain_without_standard_errors(run):
    Path("two.csv").write_text("y,x\n1,0\n3,1\n")
    result = run("ols", "two.csv", "y ~ x", "--json")
    assert result["coef"] == pytest.approx({"Intercept": 1, "x": 2})
    assert "no standard errors" in result["notes"][0]


def test_describe_and_compare(run, data):
    described = run("describe", "data.csv", "--by", "w", "--columns", "y", "--json")
    assert described["table"][0]["mean"] == pytest.approx(data["y"].mean())
    compared = run("compare", *FUSE[1:], "--folds", "3", "--repeats", "1", "--json")
    expected = ordfuse.compare("y ~ grade + x", data, ordinal={"grade": LEVELS}, folds=3, repeats=1)
    assert {row["model"]: row["mae"] for row in compared["table"]} == dict(expected.table["mae"])


def test_the_merged_table_keeps_other_columns_and_holds_no_formula(run):
    run(*FUSE, "--merged", "merged.csv", "--plot", "plot.png")
    merged = pd.read_csv("merged.csv", dtype=str, keep_default_na=False)
    assert merged["id"][7] == "0007"
    assert merged["grade"].nunique() == 2
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    run(*FUSE, "--save", "model.json")
    assert ",'=1+1," in run("predict", "model.json", "data.csv")


def test_a_level_seen_only_in_incomplete_rows_is_left_empty(run, data):
    data.loc[0, ["y", "code", "x"]] = [None, 5, 100]
    data.to_csv("data.csv", index=False)
    levels = ["--ordinal", "code", "--bins", "x=0,50"]
    run("fuse", "data.csv", "y ~ code + x", *levels, "--merged", "merged.csv")
    gaps = pd.read_csv("merged.csv")[["code", "x"]].isna()
    assert gaps.sum().tolist() == gaps.iloc[0].tolist() == [1, 1]


def test_predict_scores_a_differently_saved_file_to_the_last_bit(run, data):
    run(*FUSE, "--save", "model.json")
    new = data.head(30).assign(grade=data["grade"].str.upper(), fit=1)
    new.loc[3, "x"] = None
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    printed = run("predict", "model.json", "new.csv")
    scored = pd.read_csv(io.StringIO(printed), dtype=str)
    fit = ordfuse.fuse("y ~ grade + x", data, ordinal={"grade": LEVELS})
    expected = fit.predict(new.assign(grade=data["grade"]))
    np.testing.assert_array_equal(scored["new_fit"].astype(float), expected)
    rows = run("predict", "model.json", "new.csv", "--interval", "mean", "--json")["predictions"]
    assert rows[0]["lower"] < rows[0]["fit"] < rows[0]["upper"]
    assert rows[3]["fit"] is None


def test_one_command_takes_a_survey_to_a_report(run):
    survey = ordfuse.datasets.load("nhefs")
    survey.assign(survey_weight=1000 * survey["age"]).to_csv("survey.csv", index=False)
    levels = survey["education"].cat.categories
    education = f"education={','.join(levels)}"
    text = run(
        *("fuse", "survey.csv", "sbp ~ education + age + bmi + sex"),
        *("--ordinal", education, "--bins", "age=width:10", "--bins", "bmi=who"),
        *("--weights", "survey_weight", "--report", "report.html"),
    )
    assert levels[-1] in text
    assert levels[-1] in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["ols", "data.csv", "y ~ grdae"], "Did you mean 'grade'"),
        (["ols", "absent.csv", "y ~ x"], "no file absent.csv"),
        (["ols", "data.csv", "y ~ open('made', 'w')"], "open"),
        (["rq", "data.csv", "y ~ x", "--tau", "2"], "tau"),
        (["rq", "data.csv", "y ~ x", "--tau", "half"], "not a list of numbers"),
        (["fuse", "data.csv", "y ~ x", "--ordinal", "code"], "not in the formula"),
        (["fuse", "data.csv", "y ~ x"], "--bins x=auto"),
        ([*FUSE[:3], "--ordinal", "grade=None,=1+1", "--save", "m.json"], "<script>"),
        ([*FUSE, "--ordinal", "grade=a,b"], "given twice"),
        ([*FUSE, "--report", "data.csv"], "would overwrite"),
        ([*FUSE, "--merged", "./data.csv"], "would overwrite"),
        ([*FUSE, "--report", "out", "--save", "out"], "also given to --report"),
        ([*FUSE, "--save", "m.json", "--merged", "absent/out.csv"], "no folder"),
        ([*FUSE, "--save", "m.json", "--merged", "out.doc"], ".xlsx"),
        (["predict", "data.csv", "data.csv"], "model"),
        (["predict", "m.csv", "data.csv", "--output", "m.csv"], "would overwrite"),
        (["crosscheck", "data.csv", "y ~ x", "--model", "ols", "--tau", "0.2"], "--tau"),
    ],
)
def test_an_error_is_one_message_and_changes_no_file(refusal, words, cause):
    assert cause in refusal(*words)


def test_an_input_is_not_overwritten_under_another_name(refusal):
    Path("link.csv").symlink_to("data.csv")
    assert "would overwrite" in refusal("describe", "data.csv", "--output", "link.csv")


def test_a_message_names_the_option_that_mends_it(run, refusal):
    Path("gaps.csv").write_text("y,x\n1,1\n2,Refused\n4,3\n-9,4\n5,5\n")
    assert "with --missing x=Refused." in refusal("ols", "gaps.csv", "y ~ x")
    words = ["--missing", "-9,-8", "--missing", "x=Refused", "--json"]
    assert run("ols", "gaps.csv", "y ~ x", *words)["missing"] == {"y": 1, "x": 1}


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(y=t.y * 1e-12, x=t.x * 1e14),
        lambda t: t.assign(y=t.y + 1e9, x=t.x + 1e9),
        lambda t: t.assign(y=t.y.mask(t.index == 0, 1e15)),
        lambda t: t.assign(y=t.y.round()),
        lambda t: t.sort_values("y"),
    ],
    ids=["units", "offsets", "wild", "tied", "sorted"],
)
def test_hard_numbers_reach_the_same_groups_through_a_file(run, data, change):
    change(data).to_csv("data.csv", index=False)
    assert run(*FUSE, "--json")["groups"] == TRUE_GROUPS


@pytest.mark.parametrize(
    ("change", "words", "cause"),
    [
        (lambda t: t.assign(x=t.x.mask(t.index == 5, np.inf)), ["y ~ x"], "'x'"),
        (lambda t: t.assign(w=t.w - 1), ["y ~ log(w)"], "log(w)"),
        (lambda t: t.assign(w=t.w - 2), ["y ~ x", "--weights", "w"], "'w' are negative"),
        (lambda t: pd.concat([t] * 3).assign(x=range(1200)), ["y ~ C(x)"], "1,000"),
    ],
    ids=["infinity", "log of zero", "negative weights", "identifier"],
)
def test_hard_values_in_a_file_are_named(refusal, data, change, words, cause):
    change(data).to_csv("data.csv", index=False)
    assert cause in refusal("rq", "data.csv", *words)


def test_aliased_terms_weights_and_gaps_through_a_file(run, data):
    gaps = data.assign(twice=2 * data.x, w=data.w.mask(data.index < 3), id=None)
    gaps.to_csv("data.csv", index=False)
    counted = ["--weights", "w", "--weight-kind", "frequency"]
    result = run("rq", "data.csv", "y ~ x + twice", *counted, "--json")
    repeated = ordfuse.rq("y ~ x", data.loc[data.index[3:].repeat(data.w[3:])])
    assert (result["missing"], result["nobs"]) == ({"w": 3}, repeated.nobs)
    _, slope, twice = result["coefficients"]
    assert slope["std_error"] == pytest.approx(repeated.se["x"])
    assert (twice["estimate"], twice["p_value"]) == (None, None)


def test_a_finding_points_to_the_line_of_the_file(run, data):
    data.loc[9, "y"] = 1e3
    data.to_csv("data.csv", index=False)
    assert "See line 11." in " ".join(run("ols", "data.csv", "y ~ code + x").split())


def test_a_warning_is_one_plain_line(data, capsys):
    data.assign(code=data["code"].mask(data.index == 0, 9)).to_csv("data.csv", index=False)
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        assert main(["ols", "data.csv", "y ~ C(code)", "--save", "model.json"]) == 0
    warning, written = capsys.readouterr().err.splitlines()
    assert warning.startswith("ordfuse: ") and "9" in warning
    assert written == "Wrote model.json"


def test_a_bad_ending_is_refused_before_any_file_is_written(refusal):
    assert "not as .xlsx" in refusal(*FUSE, "--report", "a.html", "--save", "a.xlsx")


def test_piped_output_is_utf8_under_any_code_page(run):
    Path("towns.csv").write_text("y,town\n" + "1,Łódź\n2,Köln\n4,Łódź\n" * 3, encoding="utf-8")
    run("ols", "towns.csv", "y ~ town", "--save", "model.json")
    for words in ["predict", "model.json", "towns.csv"], ["describe", "towns.csv"]:
        printed = subprocess.check_output(
            [sys.executable, "-m", "ordfuse", *words],
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        )
        assert "Łódź" in printed.decode() and "Köln" in printed.decode()


def test_rates_are_predicted_without_the_exposure(run, refusal):
    Path("counts.csv").write_text("n,years,g\n1,2,a\n3,2,b\n2,4,a\n5,3,b\n")
    Path("new.csv").write_text("g\na\nb\n")
    run("glm", "counts.csv", "n ~ g", "--family=poisson", "--exposure=years", "--save=m.json")
    assert refusal("predict", "m.json", "new.csv").count("--scale rate") == 1
    assert "--scale rate" not in refusal("predict", "m.json", "absent.csv")
    rates = run("predict", "m.json", "new.csv", "--scale", "rate", "--json")["predictions"]
    assert [row["fit"] for row in rates] == pytest.approx([3 / 6, 8 / 5])


@pytest.fixture
def raw():
    """A table with a corner, gaps, and three columns that say nothing of new rows."""
    rng, rows = np.random.default_rng(2), 1500
    table = pd.DataFrame(
        {
            "id": np.arange(rows),
            "start": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(90, size=rows), "D"),
            "blank": np.nan,
            "age: years": rng.integers(18, 60, rows).astype(float),
            "power": rng.integers(4, 15, rows),
            "town": rng.choice(["north", "south", "east"], rows),
        }
    )
    young, strong = table["age: years"] < 30, table["power"] >= 9
    table["y"] = 2.0 * young + strong + 3 * (young & strong) + (table["town"] == "east")
    table["y"] += rng.normal(size=rows)
    table.loc[:59, "age: years"] = table.loc[50:99, "town"] = np.nan
    table.to_csv("raw.csv", index=False)
    return table


@pytest.mark.parametrize(
    ("formula", "words", "options"),
    [
        ("y ~ .", "--bins auto --pairs auto", {"bins": "auto", "pairs": "auto"}),
        (
            "y ~ .",
            "--bins auto --pairs age:5,power:town --select predictive",
            {
                "bins": "auto",
                "pairs": [("age: years", "power"), ("power", "town")],
                "select": "predictive",
            },
        ),
        (
            "y ~ `age: years` * power",
            "--bins age=auto --bins power=auto --monotone power=auto",
            {"bins": {"age: years": "auto", "power": "auto"}, "monotone": {"power": "auto"}},
        ),
    ],
)
def test_a_raw_table_gives_the_fit_of_the_python_call(run, raw, formula, words, options):
    command = ["fuse", "raw.csv", formula, *words.split()]
    result, fit = run(*command, "--json"), ordfuse.fuse(formula, raw, **options)
    assert fit.record.corners
    assert (result["nobs"], result["notes"]) == (len(raw), fit.spec.notes())
    coef = {row["term"]: row["estimate"] for row in result["coefficients"]}
    assert coef == pytest.approx(fit.coef.to_dict())
    text = run(*command, "--effects", "--merged", "merged.csv", "--output", "effects.csv")
    assert "Boundaries" not in text
    assert all(label in text for label in fit.group_effects()["group"])
    merged = pd.read_csv("merged.csv")["age: years"]
    assert merged.tolist() == fit.transform(raw)["age: years"].tolist()


def test_an_interaction_can_stay_whole(run, raw):
    words = "--bins age=30 --bins power=9 --pairs none --json"
    result = run("fuse", "raw.csv", "y ~ `age: years` + power * town", *words.split())
    assert sum("]:town[" in row["term"] for row in result["coefficients"]) == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("fuse --bins auto --bins x=0", "alone stands for every column"),
        ("fuse --bins auto --pairs x", "as in --pairs age:power"),
        ("fuse --bins auto --pairs auto,x:code", "as in --pairs age:power"),
        ("fuse --ordinal code --pairs x:code", "--bins x=auto"),
        ("ols --bins auto", "--bins auto"),
    ],
)
def test_auto_and_pairs_are_refused_in_the_words_of_the_command(refusal, words, cause):
    command, *options = words.split()
    assert cause in refusal(command, "data.csv", "y ~ x + code", *options)


@pytest.mark.parametrize(
    "form", ["%d/%m/%y", "%d.%m.%Y %H:%M", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y"]
)
def test_a_dot_leaves_out_dates_in_any_spelling(run, raw, form):
    raw[["y", "power", "start"]].to_csv("raw.csv", index=False, date_format=form)
    (note,) = run("fuse", "raw.csv", "y ~ .", "--bins", "auto", "--json")["notes"]
    assert note.startswith("start: left out as dates")


def test_an_unseen_level_is_scored_as_the_estimator_does(run, raw):
    columns = ["age: years", "power", "town"]
    estimator = FusedRegressor().fit(raw[columns], raw["y"])
    estimator.fit_.save("estimator.json")
    new = pd.DataFrame([[20, 9, "east"], [20, 9, "west"], [20, None, "east"]], columns=columns)
    new.to_csv("new.csv", index=False)
    result = run("predict", "estimator.json", "new.csv", "--json")
    assert [row["fit"] for row in result["predictions"]] == pytest.approx(estimator.predict(new))
    assert sorted(result["notes"]) == [
        "Given the average effect, as the fit had no rows at their power: line 4.",
        "Given the average effect, as the fit had no rows at their town: line 3.",
    ]
    run("fuse", "raw.csv", "y ~ .", "--bins", "auto", "--save", "tested.json")
    for words in (["tested.json"], ["estimator.json", "--unseen", "nan"]):
        result = run("predict", words[0], "new.csv", *words[1:], "--json")
        assert [row["fit"] is None for row in result["predictions"]] == [False, True, True]


def test_thousands_of_levels_have_short_groups_that_predict(run, capsys):
    rng = np.random.default_rng(3)
    codes = np.r_[1500, rng.integers(1500, size=15_000)]  # the first has one row
    y = rng.normal(size=1501)[codes] + rng.normal(size=len(codes))
    table = pd.DataFrame({"y": y, "zone": [f"z{code}" for code in codes]})
    table.to_csv("zones.csv", index=False)
    words = ["--select", "predictive", "--loss", "squared", "--merged", "merged.csv"]
    assert main(["fuse", "zones.csv", "y ~ zone", *words, "--save", "m.json"]) == 0
    assert "One row alone" not in capsys.readouterr().err
    assert pd.read_csv("merged.csv")["zone"].str.len().max() < 40
    by_level, by_group = (
        run("predict", "m.json", x, "--json") for x in ("zones.csv", "merged.csv")
    )
    assert by_level == by_group
