"""A model keeps how its file was read, and every command says what the reader did."""

import csv
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordfuse


@pytest.fixture
def survey():
    rng = np.random.default_rng(5)
    bmi, grade = rng.normal(27, 4, 200).round(1), rng.integers(1, 5, 200)
    table = pd.DataFrame(
        {"y": (bmi + 5 * (grade > 2) + rng.normal(size=200)).round(2), "bmi": bmi, "grade": grade}
    ).assign(gene=rng.choice(["AA", "Aa", "aa"], 200), sex=rng.choice(["male", "female"], 200))
    table.loc[:2, "bmi"] = -99
    table.to_csv("survey.csv", index=False)
    return table


def test_predict_reads_missing_codes_and_text_as_the_fit_did(command, survey):
    words = ["--missing", "-99,Refused", "--text", "gene", "--save", "m.json"]
    command("ols", "survey.csv", "y ~ bmi + gene", *words)
    Path("new.csv").write_text("bmi,gene\n-99.0,AA\nRefused,Aa\n25,aa\n25,Aa\n")
    printed = command("predict", "m.json", "new.csv", "--json")
    expected = ordfuse.ols("y ~ bmi + gene", survey[3:]).predict(
        {"bmi": [25] * 2, "gene": ["aa", "Aa"]}
    )
    assert [row["fit"] for row in printed["predictions"]] == [
        None,
        None,
        *map(pytest.approx, expected),
    ]
    assert printed["notes"] == [
        "bmi: '-99', 'Refused' was read as missing in 2 rows, as in the fit."
    ]
    assert command("predict", "m.json", "new.csv").splitlines()[1] == "-99.0,AA,"
    assert command.err.splitlines() == printed["notes"]


@pytest.mark.parametrize("call", [ordfuse.ols, ordfuse.rq, ordfuse.fuse])
def test_a_table_from_read_hands_its_codes_to_the_model(command, survey, call):
    table = ordfuse.read("survey.csv", missing=[-99], text=["gene"])
    fit = call("y ~ bmi + grade", table[table["sex"] == "male"], ordinal=["grade"])
    fit.save("m.json")
    for model in (fit, ordfuse.load("m.json"), pickle.loads(pickle.dumps(fit))):
        assert model.predict(survey).isna().tolist() == [True] * 3 + [False] * 197
    scored = command("predict", "m.json", "survey.csv", "--json")["predictions"]
    assert [row["fit"] is None for row in scored[:4]] == [True, True, True, False]
    assert "survey.csv" not in Path("m.json").read_text()


def test_a_code_that_the_user_has_since_made_a_value_is_a_value(survey):
    table = ordfuse.read("survey.csv", missing={"grade": [0]}, text=["gene"])
    fit = ordfuse.ols("y ~ grade", table.assign(grade=table["grade"] - 1))
    assert fit.predict({"grade": [0]}).notna().all()


def test_a_table_from_read_can_be_written_by_pandas(survey):
    table = ordfuse.read("survey.csv", missing=[-99], text=["gene"])
    table.to_parquet("a.parquet")
    pd.testing.assert_frame_equal(ordfuse.read("a.parquet"), table)


def test_a_named_encoding_and_marks_settle_only_what_a_new_file_leaves_open(command):
    rows = "y:x:g\n1,5:1,250:низкий\n2,5:2,750:высокий\n2:3,125:низкий\n4:1,500:высокий\n"
    Path("a.txt").write_text(rows, encoding="cp1251")
    named = ["--encoding", "cp1251", "--separator", ":", "--decimal", ","]
    command("ols", "a.txt", "y ~ x + g", *named, "--save", "m.json")
    expected = ordfuse.load("m.json").predict({"x": [1.25], "g": ["низкий"]}).tolist()
    Path("same.txt").write_text("x:g\n1,250:низкий\n", encoding="cp1251")
    Path("other.csv").write_text("x,g\n1.250,низкий\n", encoding="utf-8")
    for path in ("same.txt", "other.csv"):
        scored = command("predict", "m.json", path, "--json")["predictions"]
        assert [row["fit"] for row in scored] == expected


def test_an_unseen_code_is_not_taken_for_one_with_a_leading_zero(command):
    Path("a.csv").write_text("y,icd\n1,0310\n2,0310\n4,4280\n6,4280\n")
    command("ols", "a.csv", "y ~ icd", "--save", "m.json")
    Path("b.csv").write_text("id,icd\n1,310\n")
    command("predict", "m.json", "b.csv", "--unseen", "error", status=1)
    assert "never saw: '310'" in command.err


def test_a_model_with_no_predictor_scores_any_file(command, survey):
    command("ols", "survey.csv", "y ~ 1", "--save", "m.json")
    Path("new.csv").write_text("a,b\n1,x\n2,3\n4,5\n")
    scored = command("predict", "m.json", "new.csv", "--json")["predictions"]
    assert [row["fit"] for row in scored] == pytest.approx([survey["y"].mean()] * 3)


ODD = ["007", "1.50", "1e5", "NA", "+49301", "12345678901234567890", "2024-01-31", "TRUE", "None"]


def test_columns_that_pass_through_are_written_as_they_came(command, survey):
    table = survey.assign(**{f"c{at}": cell for at, cell in enumerate(ODD)})
    table = table.assign(
        y=table["y"].map("{:.3f}".format), grade=table["grade"].map("{:02}".format)
    )
    table.to_csv("a.csv", index=False)
    came = list(csv.reader(Path("a.csv").read_text().splitlines()))
    words = ["--ordinal", "grade", "--missing", "-99", "--save", "m.json", "--merged", "b.csv"]
    command("fuse", "a.csv", "y ~ grade + bmi", *words)
    scored = list(csv.reader(io.StringIO(command("predict", "m.json", "a.csv"))))
    assert [row[:-1] for row in scored] == came
    merged = list(csv.reader(Path("b.csv").read_text().splitlines()))
    assert [row[:2] + row[3:] for row in merged] == [row[:2] + row[3:] for row in came]
    assert {row[2] for row in merged[4:]} == {"01 + 02", "03 + 04"}
    command("predict", "m.json", "a.csv", "--output", "c.parquet")
    assert pd.read_parquet("c.parquet").loc[0, ["c0", "c1", "c5"]].tolist() == ["007", 1.5, ODD[5]]


@pytest.mark.parametrize(
    "words",
    [
        ["fuse", "y ~ grade + sex", "--ordinal", "grade"],
        ["fuse", "y ~ grade + sex", "--ordinal", "grade", "--tau", "0.3,0.7"],
        ["rq", "y ~ sex"],
        ["rq", "y ~ sex", "--tau", "0.3,0.7"],
        ["ols", "y ~ sex"],
        ["compare", "y ~ grade + sex", "--ordinal", "grade", "--folds", "2", "--repeats", "1"],
        ["describe", "--columns", "y,sex"],
        pytest.param(["crosscheck", "y ~ sex", "--model", "ols"], marks=pytest.mark.r("jsonlite")),
    ],
    ids=" ".join,
)
def test_every_command_says_what_the_reader_did(command, survey, words):
    survey.loc[0, "sex"] = "MALE"
    Path("a.csv").write_text("Our survey\n" + survey.to_csv(index=False))
    said = ["Left out above the column names: line 1.", "sex: respelt in 1 row: 'MALE' as 'male'."]
    printed = " ".join(command(words[0], "a.csv", *words[1:]).split())
    notes = json.dumps(command(words[0], "a.csv", *words[1:], "--json")["notes"])
    assert all(sentence in printed and sentence in notes for sentence in said)


def test_a_clean_file_needs_no_word(read, command, survey):
    table = read(survey.drop(columns="gene").to_csv(index=False))
    assert (read.said, table.attrs) == ("", {})
    assert command("ols", "data.csv", "y ~ bmi + sex", "--json")["notes"] == []


def test_a_remark_on_another_column_is_not_the_models(read):
    table = read("y,x,g\n1,1,low\n2,3,Low\n4,4,low\n")
    assert read.said
    assert ordfuse.ols("y ~ x", table).spec.notes() == []
