"""Tables for a paper, read back by other programs' readers."""

import json
import re
import zipfile
from html.parser import HTMLParser

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

import ordfuse
from ordfuse import OrdfuseError
from ordfuse.cli import main
from ordfuse.presentation import formats

GRADES = ["low", "mid", "gap", "high", "top"]
CELL = re.compile(r"(-?[\d,.]+)%? \((-?[\d,.]+)%? to (-?[\d,.]+)%?\)")
AWKWARD = ["=1+1", "<b>x</b> & y", r"\input{a}$_%#~^", "[1] * 2--3", "<r>ab</r>", "≥5 \x07"]


@pytest.fixture(scope="module")
def data():
    rng, rows = np.random.default_rng(0), 3000
    codes = rng.choice([0, 1, 3, 4], rows)
    table = pd.DataFrame(
        {
            "grade": pd.Categorical.from_codes(codes, GRADES, ordered=True),
            "idle": pd.Categorical(rng.integers(1, 4, rows), ordered=True),
            "town": rng.choice(["east", "north", "west"], rows),
            "x": rng.normal(size=rows),
            "age": rng.integers(20, 61, rows),
            "years": rng.uniform(0.5, 2, rows),
            "psu": np.arange(rows) % 40,
            "stratum": np.arange(rows) % 10,
        }
    )
    signal = 1.0 * (codes == 4) - 0.8 * (codes == 0) + 0.3 * table["x"] + (table["age"] / 60) ** 2
    return table.assign(
        y=5 + signal + rng.normal(size=rows),
        ill=(signal + rng.logistic(size=rows) > 1).astype(int),
        claims=rng.poisson(table["years"] * np.exp(signal - 1)),
    )


class Cells(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.rows, self.tags, self.inside = [], set(), False
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.inside = tag in ("td", "th")
        if tag == "tr":
            self.rows.append([])
        elif self.inside:
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.inside = False

    def handle_data(self, text):
        if self.inside:
            self.rows[-1][-1] += text


def rows_of(path):
    if path.suffix == ".docx":
        tables = docx.Document(path).tables
        return [[cell.text for cell in row.cells] for table in tables for row in table.rows]
    if path.suffix == ".xlsx":
        return [[x or "" for x in row] for row in openpyxl.load_workbook(path)["table"].values]
    if path.suffix == ".html":
        return Cells(path.read_text("utf-8")).rows
    text = re.sub(r"\\textbf\{(.*?)\} &", r"\1 &", path.read_text("utf-8"))
    text = re.sub(r"\\quad |\\midrule ", "", text).replace(r"\textless{}", "<")
    return [[x.strip() for x in line[:-2].split("&")] for line in text.split("\n") if " & " in line]


def by_label(table, path):
    return {row[0]: row[1:] for row in rows_of(table.save(path))}


@pytest.mark.parametrize("ending", [".docx", ".tex", ".html", ".xlsx"])
def test_each_format_has_the_odds_ratios_of_statsmodels(data, tmp_path, ending):
    fit = ordfuse.glm("ill ~ grade + x", data, reference={"grade": "mid"})
    plain = data.assign(grade=data["grade"].astype(str))
    peer = smf.logit("ill ~ C(grade, Treatment('mid')) + x", plain).fit(disp=False)
    ratios = np.exp(peer.conf_int().assign(estimate=peer.params))
    rows = by_label(ordfuse.table(fit), tmp_path / f"table{ending}")
    for label in ("low", "high", "top", "x"):
        low, high, estimate = ratios[ratios.index.str.endswith((f"{label}]", label))].iloc[0]
        assert rows[label][2] == f"{estimate:.2f} ({low:.2f} to {high:.2f})"
    ill = data["ill"][data["grade"] == "mid"]
    assert rows["mid"][:3] == [str(len(ill)), str(ill.sum()), "Reference"]
    assert rows["top"][3] == "<0.001"
    assert rows["Rows"][2] == "3,000"
    assert not {"gap", "Intercept"} & rows.keys()


def test_merged_levels_share_the_cell_of_their_group(data, tmp_path):
    fit = ordfuse.fuse("y ~ grade + idle + x", data)
    rows = by_label(ordfuse.table(fit), tmp_path / "table.html")
    assert rows["mid"][1] == rows["high"][1] != rows["top"][1]
    assert rows["idle"][1] == "Dropped out"
    expected = fit.group_effects().iloc[1][["effect", "conf_low", "conf_high"]].tolist()
    shown = list(map(float, CELL.fullmatch(rows["mid"][1]).groups()))
    assert shown == pytest.approx(expected, abs=0.005)


def test_models_with_other_terms_and_rows_stand_side_by_side(data, tmp_path):
    fits = {
        "Crude": ordfuse.ols("y ~ town", data[data["town"] != "north"]),
        "Adjusted": ordfuse.rq("y ~ town + x", data, tau=[0.25, 0.75]),
    }
    rows = rows_of(ordfuse.table(fits, p_values=False).save(tmp_path / "table.html"))
    assert rows[0][2:] == ["Crude", "Adjusted, τ = 0.25", "Adjusted, τ = 0.75"]
    assert [row[0] for row in rows[2:]] == ["town", "east", "north", "west", "x", "Rows"]
    assert rows[4][2] == "" and CELL.fullmatch(rows[4][3])
    differing = ordfuse.table([ordfuse.ols("y ~ town", part) for part in (data, data[:999])])
    rows = rows_of(differing.save(tmp_path / "table.html"))
    assert rows[0][1:] == ["(1) Mean of y", "(2) Mean of y"]
    assert rows[1].count("n") == 2


def test_the_footnote_has_the_method_and_the_design(data, tmp_path):
    fit = ordfuse.fuse("y ~ grade + x", data, weights="years", strata="stratum", cluster="psu")
    path = ordfuse.table(fit, predictors=["grade"]).save(tmp_path / "table.docx")
    notes = " ".join(paragraph.text for paragraph in docx.Document(path).paragraphs)
    for words in (
        "Adjusted for x.",
        "adaptive lasso",
        "10 strata, 40 clusters",
        "Weighted by years",
    ):
        assert words in notes
    assert "x" not in [row[0] for row in rows_of(path)]


def test_a_refit_shows_no_interval_that_ignores_the_selection(data):
    text = ordfuse.table(ordfuse.fuse("y ~ grade + x", data).refit).summary()
    assert not CELL.search(text.text())
    assert "the same rows chose the groups" in text


def test_the_command_line_writes_a_whole_rating_table(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.to_csv("policies.csv", index=False)
    words = ["fuse", "policies.csv", "claims ~ grade + town + x", "--exposure", "years"]
    words += ["--ordinal", f"grade={','.join(GRADES)}", "--save", "model.json", "--output"]
    assert main([*words, "rates.xlsx"]) == main([*words, "rates.docx"]) == 0
    rating, card = (
        pd.read_excel("rates.xlsx", engine="openpyxl"),
        ordfuse.load("model.json").scorecard(),
    )
    for name in ("effect", "rate_ratio", "conf_low"):
        np.testing.assert_allclose(rating[name], card[name])
    assert [tuple(json.loads(x)) for x in rating["levels"].fillna("[]")] == list(card["levels"])
    towns = rating[(rating["predictor"] == "town") & (rating["n"] > 0)]
    np.testing.assert_allclose(towns["exposure"], data.groupby("town")["years"].sum())
    counts = ["n", "Events", "Time at risk", "Rate per 1,000"]
    assert rows_of(tmp_path / "rates.docx")[1] == ["", *counts, "Rate ratio (95% CI)", "p"]
    assert main(["describe", "policies.csv", "--output", "one.tex"]) == 0
    assert main(["predict", "model.json", "policies.csv", "--output", "new.docx"]) == 1


@pytest.mark.parametrize("ending", [".docx", ".tex", ".html", ".xlsx"])
def test_labels_stay_text(tmp_path, ending):
    table = pd.DataFrame({"=kind": pd.Categorical(AWKWARD * 9, AWKWARD), "y": np.arange(54.0) % 7})
    fit = ordfuse.ols("y ~ `=kind`", table)
    results = [ordfuse.table({AWKWARD[1]: fit}, title=AWKWARD[2]), ordfuse.table_one(table)]
    for path in (result.save(tmp_path / f"table{ending}") for result in results):
        if ending == ".tex":
            text = path.read_text("utf-8")
            assert r"\textbackslash{}input\{a\}\$\_\%\#\textasciitilde{}\textasciicircum{}" in text
            assert "{[}1] {*} 2-{}-3" in text
            assert text.isascii() and r"\input" not in text
            continue
        labels = [row[0] for row in rows_of(path)]
        assert {"=kind", *AWKWARD[:-1], r"≥5 \x07"} <= set(labels)
        if ending == ".html":
            assert not Cells(path.read_text("utf-8")).tags & {"b", "r"}
        if ending == ".xlsx":
            with zipfile.ZipFile(path) as book:
                assert not any(b"<f>" in book.read(name) for name in book.namelist())


def latex_with(labels, path):
    table = pd.DataFrame({"kind": list(labels) * 3, "y": np.arange(3.0 * len(labels))})
    return ordfuse.table(ordfuse.ols("y ~ kind", table), title=labels[-1]).save(path)


def test_greek_letters_and_signs_become_mathematics_in_latex(tmp_path):
    text = latex_with(["TNF-α", "Δ ≥ −1", "CO₂", "ok"], tmp_path / "a.tex").read_text("utf-8")
    assert text.isascii()
    assert r"TNF-\ensuremath{\alpha}" in text
    assert r"\ensuremath{\Delta} \ensuremath{\geq} \ensuremath{-}1" in text


def test_pdflatex_is_told_of_each_character_that_it_may_lack(tmp_path):
    labels = ["Αθήνα", "«Wałęsa»", "₹5 ✓", "Stage Ⅱ 😀", "大学"]
    text = latex_with(labels, tmp_path / "a.tex").read_text("utf-8")
    defined = dict(re.findall(r"def\\csname u8:\\detokenize\{(.)\}\\endcsname(.*)", text))
    assert all(label in text for label in labels)  # as XeLaTeX and LuaLaTeX want them
    assert defined.keys() == {x for x in text if x > "\xff"} | {"«", "»"}
    assert "U+5927" in defined["大"]
    assert r"\theta" in defined["θ"]
    assert r"\fontencoding{T1}" in defined["ę"]
    assert defined["Ⅱ"].startswith("{II}")
    assert r"\addtocontents{lot}" in text


def test_many_models_go_on_in_further_panels(data, tmp_path):
    table = ordfuse.table(ordfuse.rq("y ~ town + x", data, tau=[at / 20 for at in range(1, 20)]))
    for ending in (".docx", ".tex"):
        rows = [row for row in rows_of(table.save(tmp_path / f"table{ending}")) if row[0] == "x"]
        assert len(rows) > 1
        assert sum(bool(CELL.fullmatch(cell)) for row in rows for cell in row) == 19


def test_table_one_is_written_as_it_prints(data, tmp_path):
    one = ordfuse.table_one(data, "ill", columns=["town", "x"])
    rows = by_label(one, tmp_path / "one.docx")
    east = data["town"] == "east"
    assert rows["east"][0] == f"{east.sum():,} ({east.mean():.1%})"
    assert rows[""][2] == f"1 (n = {data['ill'].sum():,})"
    numbers = pd.read_excel(one.save(tmp_path / "one.xlsx"), "data", engine="openpyxl")
    np.testing.assert_allclose(numbers["mean"], one.table["mean"])


@settings(max_examples=300, derandomize=True, database=None)
@given(st.lists(st.floats(1e-4, 1e6), min_size=3, max_size=3, unique=True), st.booleans())
def test_rounding_moves_no_end_onto_or_across_no_effect(values, is_ratio):
    low, estimate, high = np.sort(values) - (not is_ratio)
    places = formats.paper_decimals([(estimate, low, high)], is_ratio)
    text = formats.with_interval((estimate, low, high), min(places, 7), is_ratio)
    shown = [float(x.replace(",", "")) for x in re.split(r" \(| to ", text[:-1])]
    if "e" not in text:
        assert np.sign(np.subtract(shown[1:], is_ratio)).tolist() == [
            np.sign(end - is_ratio) for end in (low, high)
        ]
    assert shown == pytest.approx([estimate, low, high], abs=10.0 ** -min(places, 7))


def test_bad_input_is_refused_by_name(data, tmp_path):
    fit = ordfuse.ols("y ~ town", data)
    for call, words in [
        (lambda: ordfuse.table([]), "from 1 to"),
        (lambda: ordfuse.table([fit, data]), "not a DataFrame"),
        (lambda: ordfuse.table(fit, predictors=["twon"]), "Did you mean 'town'"),
        (lambda: ordfuse.table(fit, labels={"age": "Age"}), "labels names 'age'"),
        (lambda: ordfuse.table(fit, level=95), "level"),
        (lambda: ordfuse.table(fit).save(tmp_path / "table.pdf"), "must end in .docx"),
    ]:
        with pytest.raises(OrdfuseError, match=words):
            call()
    assert not list(tmp_path.iterdir())


def test_the_footnotes_open_with_the_verdict(data):
    fits = {
        "Mean": ordfuse.fuse("y ~ grade + x", data, loss="squared"),
        "Plain": ordfuse.ols("y ~ grade + x", data),
    }
    for order in (fits, dict(reversed(fits.items()))):
        notes = str(ordfuse.table(order, labels={"grade": "Grade"})).split("\n- ")
        assert notes[1].startswith("Mean: Grade: y rises")


def test_a_predictive_fit_has_no_p_values(data):
    fit = ordfuse.fuse("y ~ grade + poly(age, 2) + x", data, loss="squared", select="predictive")
    text = str(ordfuse.table({"Shrunk": fit}))
    assert "Curve" in text
    assert not re.search(r"\bp\b|<0\.001", text)


def test_a_found_number_has_a_row_for_each_group_and_a_corner_has_its_own(policies):
    fit = ordfuse.fuse("claims ~ age * power", policies, bins="auto", loss="poisson")
    table = ordfuse.table(fit)
    lines = [line.strip() for line in str(table).splitlines()]
    for row in fit.group_effects().query("predictor != 'power'").itertuples():
        (line,) = (x for x in lines if x.startswith(f"{row.group}  "))
        assert f"{row.n:,}" in line
        assert (f"{row.rate_ratio:.2f} (" if row.effect else "Reference") in line
    assert ["power", "Only", "in", "corners"] in [line.split() for line in lines]
    assert "applies where both conditions hold" in table.summary()
    assert "dropped out" not in table.summary()
